//! The passes that the checker cannot follow, since they make new statements. `split`, `stage`, `pack`,
//! `rescale`, `online` and `widen` also change how reductions round.
//! Each relies only on marks that the checker has proved, and is tested against the interpreter.

pub mod accumulate;
pub mod blocks;
pub mod gather;
mod invariant;
mod merge;
pub mod online;
pub mod overlap;
pub mod pack;
pub mod prune;
pub mod rescale;
pub mod rows;
pub mod split;
pub mod stage;
pub mod widen;

use std::collections::BTreeSet;

use fusescope_ir::{Node, Program, allocations};

/// Leaves a program without calls and dead code, and with its cheap scalars computed where they are used.
pub fn prepare(program: &mut Program) {
    let mut body = without_calls(std::mem::take(&mut program.body));
    let outputs = prune::outputs(program);
    prune::dead_code(&mut body, |buffer| outputs.contains(&buffer));
    if invariant::sink(program, &mut body) {
        prune::dead_code(&mut body, |buffer| outputs.contains(&buffer));
    }
    program.body = body;
}

fn without_calls(block: Vec<Node>) -> Vec<Node> {
    let mut done = Vec::with_capacity(block.len());
    for mut node in block {
        node.blocks_mut().for_each(|inner| *inner = without_calls(std::mem::take(inner)));
        match node {
            Node::Call(call) => done.extend(call.body),
            node => done.push(node),
        }
    }
    done
}

/// Joins the statements of a kernel's body, and drops the private buffers that this leaves unread.
pub fn tidy(program: &Program, body: &mut Vec<Node>) {
    merge::statements(program, body);
    let private: BTreeSet<_> = allocations(body).into_iter().collect();
    prune::dead_code(body, |buffer| !private.contains(&buffer));
}
