//! Drops the variables that nothing reads, of which compilers would warn.

use std::collections::HashSet;

use super::{ExprKind, Kernel, Slot, Stmt};

impl Kernel {
    pub fn drop_unused_variables(&mut self) {
        loop {
            let mut read = HashSet::new();
            let mut note = |kind: &ExprKind| {
                if let ExprKind::Variable(slot) = kind {
                    read.insert(*slot);
                }
            };
            self.visit(&mut |expr| note(&expr.kind), &mut |_| {});
            if !sweep(&mut self.body, &read) {
                return;
            }
        }
    }
}

/// Tells whether anything was dropped.
fn sweep(block: &mut Vec<Stmt>, read: &HashSet<Slot>) -> bool {
    let (length, mut changed) = (block.len(), false);
    block.retain_mut(|statement| {
        match statement {
            Stmt::Let(slot, _) | Stmt::Var(slot, _) | Stmt::Set(slot, _) => return read.contains(slot),
            Stmt::For(inner) => changed |= sweep(&mut inner.body, read),
            Stmt::If(_, then, otherwise) => changed |= sweep(then, read) | sweep(otherwise, read),
            Stmt::Store(..) | Stmt::Prefetch(_) | Stmt::Barrier | Stmt::Line(_) => {}
        }
        true
    });
    changed || block.len() < length
}
