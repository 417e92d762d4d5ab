//! Drops all that no store needs.

use rustc_hash::FxHashSet;

use crate::code::{Kernel, Op, Slot, Stmt, Value};

#[derive(Default)]
struct Needed {
    values: FxHashSet<Value>,
    slots: FxHashSet<Slot>,
}

impl Kernel {
    pub(crate) fn drop_unused(&mut self) {
        let mut needed = Needed::default();
        // A variable that is read at the top of a loop needs what the end of that loop sets.
        loop {
            let known = needed.values.len();
            needed.mark(self, &self.body);
            if needed.values.len() == known {
                break;
            }
        }
        needed.sweep(&mut self.body);
    }
}

impl Needed {
    /// Whether the block does anything.
    fn mark(&mut self, kernel: &Kernel, block: &[Stmt]) -> bool {
        let mut has_effect = false;
        for statement in block.iter().rev() {
            let operands = match statement {
                Stmt::Let(value) if self.values.contains(value) => statement.operands(kernel),
                Stmt::Set(all) => all.iter().filter(|it| self.slots.contains(&it.0)).map(|it| it.1).collect(),
                Stmt::Store(..) => statement.operands(kernel),
                _ => {
                    let effects = statement.blocks().iter().filter(|inner| self.mark(kernel, inner)).count();
                    if effects > 0 { statement.operands(kernel) } else { Vec::new() }
                }
            };
            has_effect |= !operands.is_empty();
            for value in operands {
                self.values.insert(value);
                if let Op::Current(slot) = kernel.values[value].op {
                    self.slots.insert(slot);
                }
            }
        }
        has_effect
    }

    fn sweep(&self, block: &mut Vec<Stmt>) {
        block.retain_mut(|statement| match statement {
            Stmt::Let(value) => self.values.contains(value),
            Stmt::Set(all) => {
                all.retain(|it| self.slots.contains(&it.0));
                !all.is_empty()
            }
            Stmt::Store(..) | Stmt::Barrier => true,
            Stmt::For(_, _, body) => {
                self.sweep(body);
                !is_idle(body)
            }
            Stmt::If(_, arms) => {
                arms.iter_mut().for_each(|arm| self.sweep(arm));
                !arms.iter().all(|arm| is_idle(arm))
            }
        });
    }
}

fn is_idle(block: &[Stmt]) -> bool {
    block.iter().all(|statement| matches!(statement, Stmt::Barrier))
}
