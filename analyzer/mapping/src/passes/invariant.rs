//! Computes a cheap scalar of the function's inputs where it is used, which saves it a kernel of its own.

use std::collections::{BTreeSet, HashMap};

use fusescope_ir::{BufferId, Node, Program, Statement, accesses, walk_mut};

use super::{merge, prune};

const LONGEST_STATEMENT: usize = 24;

/// Leaves the first computation in place, for dead code removal to drop. Tells whether anything changed.
pub fn sink(program: &Program, body: &mut [Node]) -> bool {
    let mut stores: HashMap<BufferId, usize> = HashMap::new();
    for access in accesses(body).into_iter().filter(|access| access.is_write()) {
        *stores.entry(program.storage_class(access.buffer)).or_default() += 1;
    }
    let mut sources: HashMap<BufferId, Statement> = HashMap::new();
    let mut changed = false;
    for top in body {
        walk_mut(std::slice::from_mut(top), &mut |node| {
            if let Node::Statement(user) = node {
                changed |= inline(program, &sources, user);
            }
        });
        let Node::Statement(statement) = top else { continue };
        for (position, store) in statement.accesses.iter().enumerate().filter(|(_, access)| access.is_write()) {
            let is_scalar = store.subscripts.is_empty() && store.when.is_none();
            if !is_scalar || !program.buffers[store.buffer].is_temporary() || stores[&store.buffer] > 1 {
                continue;
            }
            let source = prune::keeping(statement, |access| access == position);
            let mut loads = source.accesses.iter().filter(|access| !access.is_write());
            let is_steady = loads.all(|load| !stores.contains_key(&program.storage_class(load.buffer)));
            if is_steady && source.body.len() <= LONGEST_STATEMENT {
                sources.insert(store.buffer, source);
            }
        }
    }
    changed
}

fn inline(program: &Program, sources: &HashMap<BufferId, Statement>, user: &mut Statement) -> bool {
    let read = user.accesses.iter().map(|access| access.buffer);
    let used: BTreeSet<BufferId> = read.filter(|buffer| sources.contains_key(buffer)).collect();
    if used.is_empty() {
        return false;
    }
    let run: Vec<Statement> = used.iter().map(|buffer| sources[buffer].clone()).chain([user.clone()]).collect();
    if let Some(Node::Statement(joined)) = merge::join(program, &run) {
        let kept = prune::keeping(&joined, |access| !used.contains(&joined.accesses[access].buffer));
        *user = Statement { id: user.id, at: user.at, ..kept };
    }
    true
}
