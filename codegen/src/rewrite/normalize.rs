//! The first rewrite: no calls, no dead code, loops that count from 0, and buffers whose shapes hold no loop variable.

use std::collections::HashMap;

use fusescope_dependence::carried::classify;
use fusescope_ir::interval::{Interval, Intervals};
use fusescope_ir::{Branch, Index, Loop, LoopMode, Node, ParameterKind, Program, ScalarType, VarId, VariableKind};
use fusescope_poly::{DEFAULT_BUDGET, Solver};

use super::band::Axis;
use super::{Draft, bound, invariant, prune};

impl Draft {
    /// The tables of `fused`, and its body in normal form.
    pub fn new(fused: &Program, exact: bool) -> (Self, Vec<Node>) {
        let mut program = fused.clone();
        let outputs = prune::outputs(&program);
        if prune::dead_code(&mut program.body, |buffer| outputs.contains(&buffer)) {
            // An unused result, such as the position of a maximum, may have been all that kept a loop sequential.
            classify(&mut program, &Solver::new(DEFAULT_BUDGET));
        }
        let body = std::mem::take(&mut program.body);
        let mut draft = Self { ranges: symbol_ranges(&program), program, exact };
        let mut body = Normalizer { draft: &mut draft, values: HashMap::new(), around: Vec::new() }.block(body);
        if invariant::sink(&draft.program, &mut body) {
            prune::dead_code(&mut body, |buffer| outputs.contains(&buffer));
        }
        (draft, body)
    }
}

fn symbol_ranges(program: &Program) -> Intervals {
    let mut ranges = Intervals::default();
    for (var, variable) in program.variables.iter() {
        match variable.kind {
            VariableKind::Extent(..) => ranges.set(var, Interval { min: 0, max: i64::MAX }),
            VariableKind::Parameter(position) => {
                if let ParameterKind::Scalar(ScalarType::Int(bits @ ..64)) = program.parameters[position].kind {
                    ranges.set(var, Interval { min: -1 << (bits - 1), max: (1 << (bits - 1)) - 1 });
                }
            }
            VariableKind::Loop | VariableKind::Defined => {}
        }
    }
    ranges
}

struct Normalizer<'a> {
    draft: &'a mut Draft,
    /// Each old loop variable in terms of the new ones.
    values: HashMap<VarId, Index>,
    around: Vec<Axis>,
}

impl Normalizer<'_> {
    fn index(&self, index: &Index) -> Index {
        self.draft.reduced(&index.substitute(&|var| self.values.get(&var).cloned()))
    }

    fn block(&mut self, block: Vec<Node>) -> Vec<Node> {
        block.into_iter().flat_map(|node| self.node(node)).collect()
    }

    fn node(&mut self, node: Node) -> Vec<Node> {
        match node {
            Node::Loop(inner) => self.counted(inner),
            Node::If(branch) => self.branch(branch),
            Node::Call(call) => self.block(call.body),
            Node::Statement(mut statement) => {
                statement.instance.clear();
                statement.map_indices(&|index| self.index(index));
                vec![Node::Statement(statement)]
            }
            Node::Allocate(buffer) => {
                let shape = self.draft.buffer(buffer).shape.iter();
                let shape = shape.map(|extent| self.roomy(&self.index(extent))).collect();
                self.draft.program.buffers[buffer].shape = shape;
                vec![node]
            }
            Node::Define(_) | Node::Opaque(_) => vec![node],
        }
    }

    /// An extent that is enough in every iteration.
    fn roomy(&self, extent: &Index) -> Index {
        if self.around.is_empty() {
            return extent.clone();
        }
        self.draft.most(extent).map_or_else(|| bound::ceiling(extent, &self.around), Index::from)
    }

    fn counted(&mut self, mut inner: Loop) -> Vec<Node> {
        let count = self.index(&inner.trip_count());
        if self.draft.ranges.of(&count).max <= 0 {
            return Vec::new();
        }
        let axis = self.draft.axis(self.draft.name(inner.var).to_owned(), count);
        self.values.insert(inner.var, self.index(&inner.lower).plus_scaled(&axis.var.into(), inner.step));
        if let LoopMode::Reduction(reductions) = &mut inner.mode {
            let subscripts = reductions.iter_mut().flat_map(|reduction| &mut reduction.element);
            subscripts.for_each(|subscript| *subscript = self.index(subscript));
        }
        self.around.push(axis.clone());
        let body = self.block(inner.body);
        self.around.pop();
        vec![Node::Loop(Loop { var: axis.var, lower: 0.into(), upper: axis.count, step: 1, body, ..inner })]
    }

    fn branch(&mut self, branch: Branch) -> Vec<Node> {
        let condition = self.draft.simplified(&branch.condition.map_indices(&|index| self.index(index)));
        if condition.is_true() {
            return self.block(branch.then);
        }
        if self.draft.ranges.prove(&condition.negated()) {
            return self.block(branch.otherwise);
        }
        let (then, otherwise) = (self.block(branch.then), self.block(branch.otherwise));
        vec![Node::If(Branch { condition, then, otherwise, at: branch.at })]
    }
}
