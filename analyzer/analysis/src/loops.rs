//! The loops of a function as written and as planned, each with its kind, for those who draw them.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use fusescope_dependence::{LoopKind, carried};
use fusescope_ir::{Loop, Node, Program, Table, VarId, Variable, accesses, any_node, walk};
use fusescope_poly::Solver;

use crate::Analysis;

/// By each loop's variable.
pub type LoopKinds = HashMap<VarId, LoopKind>;

impl Analysis {
    /// One like that which made the analysis.
    pub fn solver(&self) -> Solver {
        self.options.new_solver()
    }

    /// The kinds of the loops of these nests of one of `functions`, or of all its loops if there are no nests.
    pub fn written_loops(&self, function: usize, nests: &[usize]) -> LoopKinds {
        let program = self.program(function);
        let heads = program.nest_loops();
        let mut loops = if nests.is_empty() { loops_in(&program.body) } else { Vec::new() };
        nests.iter().for_each(|&nest| loops.extend([heads[nest]].into_iter().chain(loops_in(&heads[nest].body))));
        kinds(program, loops, &self.solver())
    }

    /// The part of the fused program that holds these statements, or all of it if there are none, and its loops' kinds.
    pub fn planned_loops(&self, function: usize, statements: &[Range<u32>]) -> (Program, LoopKinds) {
        let mut fused = Program::clone(&self.functions[function].plan.fused);
        if !statements.is_empty() {
            let is_wanted = |node: &Node| matches!(node, Node::Statement(it) if statements.iter().any(|ids| ids.contains(&it.id.0)));
            fused
                .body
                .retain(|node| matches!(node, Node::Allocate(_)) || any_node(std::slice::from_ref(node), &is_wanted));
            let touched: BTreeSet<_> = accesses(&fused.body).iter().map(|access| access.buffer).collect();
            fused.body.retain(|node| !matches!(node, Node::Allocate(buffer) if !touched.contains(buffer)));
        }
        tell_apart(&fused.body, &mut fused.variables, &mut Vec::new());
        let solver = self.solver();
        carried::classify(&mut fused, &solver);
        let kinds = kinds(&fused, loops_in(&fused.body), &solver);
        (fused, kinds)
    }
}

/// A fused loop takes its name from one of its nests, and a loop inside it may have had the same.
fn tell_apart(block: &[Node], variables: &mut Table<VarId, Variable>, around: &mut Vec<String>) {
    for node in block {
        let outside = around.len();
        if let Node::Loop(inner) = node {
            let name = &mut variables[inner.var].name;
            while around.contains(name) {
                name.push('\'');
            }
            around.push(name.clone());
        }
        node.blocks().into_iter().for_each(|inner| tell_apart(inner, variables, around));
        around.truncate(outside);
    }
}

fn loops_in(block: &[Node]) -> Vec<&Loop> {
    let mut loops = Vec::new();
    walk(block, &mut |node| loops.extend(node.as_loop()));
    loops
}

fn kinds(program: &Program, loops: Vec<&Loop>, solver: &Solver) -> LoopKinds {
    loops.into_iter().map(|it| (it.var, carried::kind(program, it, solver))).collect()
}
