//! A file as MLIR's affine passes see it: affine loops and guards around affine accesses, and nothing else. Each
//! memref value is a buffer of its own, whatever it holds or views, and every other index is an unknown symbol.

use fusescope_ir::source::OpId;
use fusescope_ir::{
    Access, AccessKind, Branch, Buffer, BufferId, BufferKind, Condition, Index, Loop, LoopOrigin, Node, Program,
    ScalarType, Statement, Subscript, Value, VarId, VariableKind,
};
use fusescope_mlir::{AffineExpr, AffineOp, Operation, Tree, ValueId};
use rustc_hash::FxHashMap;

use super::accesses::AffineAccess;
use crate::range::ValueRanges;

/// Its statements have accesses and no bodies. A loop or a guard that is not affine is left out with all that it holds.
pub fn outline(tree: &Tree) -> Program {
    let (program, indices, buffers, limits) = Default::default();
    let mut outliner = Outliner { tree, ranges: ValueRanges::of(tree), program, indices, buffers, limits };
    let body = outliner.block(tree.chunks.iter().flat_map(|chunk| &chunk.operations).copied());
    Program { body, ..outliner.program }
}

struct Outliner<'t> {
    tree: &'t Tree,
    ranges: ValueRanges<'t>,
    program: Program,
    /// `None` for the result of a map that is not affine.
    indices: FxHashMap<ValueId, Option<Index>>,
    buffers: FxHashMap<ValueId, BufferId>,
    /// What the range analysis knows of each symbol.
    limits: FxHashMap<VarId, Condition>,
}

impl Outliner<'_> {
    fn block(&mut self, ops: impl Iterator<Item = OpId>) -> Vec<Node> {
        let tree = self.tree;
        ops.flat_map(|op| self.operation(&tree[op]).unwrap_or_default()).collect()
    }

    fn operation(&mut self, op: &Operation) -> Option<Vec<Node>> {
        let index = match &*op.name {
            "affine.for" | "affine.parallel" => return self.loops(op),
            "affine.if" => return Some(vec![self.branch(op)?]),
            "memref.alloc" | "memref.alloca" => {
                return Some(vec![Node::Allocate(self.buffer(*op.results.first()?, op)?)]);
            }
            "affine.apply" => self.map(op, "map", &mut &op.operands[..])?.pop()?,
            "arith.constant" | "index.constant" => Some(op.attribute("value")?.as_integer()?.into()),
            _ if let Some(access) = AffineAccess::new(op) => return self.access(access),
            _ => return Some(self.block(op.children())),
        };
        self.indices.insert(*op.results.first()?, index);
        None
    }

    fn variable(&mut self, value: ValueId, kind: VariableKind) -> VarId {
        let var = self.program.new_variable(&*self.tree[value].name, kind);
        self.indices.insert(value, Some(var.into()));
        var
    }

    fn index(&mut self, value: ValueId) -> Option<Index> {
        if let Some(known) = self.indices.get(&value) {
            return known.clone();
        }
        let symbol = self.variable(value, VariableKind::Defined);
        let ends = self.ranges.get(value).map(|range| range.signed_ends().map(i32::try_from));
        if let Some([Ok(min), Ok(max)]) = ends {
            let (lower, upper) = (i64::from(min).into(), (i64::from(max) + 1).into());
            self.limits.insert(symbol, Condition::within(&symbol.into(), &lower, &upper));
        }
        Some(symbol.into())
    }

    fn expression(&mut self, expr: &AffineExpr, inputs: (&[ValueId], &[ValueId])) -> Option<Index> {
        let (op, left, right) = match expr {
            AffineExpr::Dim(position) => return self.index(*inputs.0.get(*position)?),
            AffineExpr::Symbol(position) => return self.index(*inputs.1.get(*position)?),
            AffineExpr::Constant(value) => return Some((*value).into()),
            AffineExpr::Binary(op, left, right) => {
                (op, self.expression(left, inputs)?, self.expression(right, inputs)?)
            }
        };
        let index = match (op, left.as_constant(), right.as_constant()) {
            (AffineOp::Add, ..) => left + right,
            (AffineOp::Mul, Some(factor), _) => right * factor,
            (AffineOp::Mul, _, factor) => left * factor?,
            (AffineOp::Mod, _, divisor) => left.modulo(divisor?),
            (AffineOp::FloorDiv, _, divisor) => left.floor_div(divisor?),
            (AffineOp::CeilDiv, _, divisor) => left.ceil_div(divisor?),
        };
        (!index.is_overflowed()).then_some(index)
    }

    /// The results of the map in the attribute `name`, which takes its operands from the front of `operands`.
    fn map(&mut self, op: &Operation, name: &str, operands: &mut &[ValueId]) -> Option<Vec<Option<Index>>> {
        let map = op.attribute(name)?.as_map()?;
        let inputs = (operands.split_off(..map.dims)?, operands.split_off(..map.symbols)?);
        Some(map.results.iter().map(|expr| self.expression(expr, inputs)).collect())
    }

    /// For each loop of the operation, the choices of its `lower` or `upper` bound.
    fn bounds(&mut self, op: &Operation, side: &str, operands: &mut &[ValueId]) -> Option<Vec<Vec<Index>>> {
        let groups = op.attribute(&format!("{side}BoundsGroups"));
        let name = if groups.is_some() { format!("{side}BoundsMap") } else { format!("{side}BoundMap") };
        let results: Vec<Index> = self.map(op, &name, operands)?.into_iter().collect::<Option<_>>()?;
        let sizes = groups.map_or(Some(vec![results.len() as i64]), |groups| groups.integers())?;
        let mut rest = &results[..];
        let group = |size: i64| Some(rest.split_off(..size as usize).filter(|group| !group.is_empty())?.to_vec());
        sizes.into_iter().map(group).collect()
    }

    fn loops(&mut self, op: &Operation) -> Option<Vec<Node>> {
        let operands = &mut &op.operands[..];
        let (lower, upper) = (self.bounds(op, "lower", operands)?, self.bounds(op, "upper", operands)?);
        let single_step = op.attribute("step").and_then(|step| Some(vec![step.as_integer()?]));
        let steps = single_step.or_else(|| op.attribute("steps")?.integers())?;
        let mut loops = Vec::new();
        for (((counter, lower), upper), step) in op.body(0)?.arguments.iter().zip(lower).zip(upper).zip(steps) {
            let (var, step) = (self.variable(*counter, VariableKind::Loop), (step > 0).then_some(step)?);
            let (lower, upper) = (Index::max_of(lower), Index::min_of(upper));
            loops.push(Loop { step, ..Loop::new(var, lower, upper, Vec::new(), op.at, LoopOrigin::Written) });
        }
        Some(nested(loops, self.block(op.children())))
    }

    fn branch(&mut self, op: &Operation) -> Option<Node> {
        let set = op.attribute("condition")?.as_set()?;
        let parts = set.constraints.iter().map(|constraint| {
            let index = self.expression(&constraint.expr, op.operands.split_at_checked(set.dims)?)?;
            Some(if constraint.is_equality { Condition::zero(index) } else { Condition::at_least_zero(index) })
        });
        let condition = Condition::all(parts.collect::<Option<Vec<_>>>()?);
        let [then, otherwise] =
            [0, 1].map(|region| self.block(op.body(region).into_iter().flat_map(|block| &block.operations).copied()));
        Some(Node::If(Branch { condition, then, otherwise, at: op.at }))
    }

    fn buffer(&mut self, memref: ValueId, user: &Operation) -> Option<BufferId> {
        if let Some(buffer) = self.buffers.get(&memref) {
            return Some(*buffer);
        }
        let (name, extents) = (self.tree[memref].name.to_string(), self.tree.type_of(memref).shape()?);
        let buffer =
            self.program.buffers.push(Buffer::new(name, ScalarType::Index, vec![], BufferKind::Local, user.at));
        for (dimension, extent) in extents.iter().enumerate() {
            let unknown = || self.program.new_variable("?", VariableKind::Extent(buffer, dimension)).into();
            let extent = extent.map_or_else(unknown, Index::from);
            self.program.buffers[buffer].shape.push(extent);
        }
        self.buffers.insert(memref, buffer);
        Some(buffer)
    }

    fn access(&mut self, access: AffineAccess) -> Option<Vec<Node>> {
        let (op, buffer) = (access.op, self.buffer(access.memref, access.op)?);
        let mut subscripts = self.map(op, "map", &mut &op.operands[1 + usize::from(access.is_write)..])?;
        let value = if access.is_write { &op.operands } else { &op.results }.first()?;
        let widths = self.tree.type_of(*value).shape().filter(|_| access.is_vector()).unwrap_or_default();
        let mut lanes = Vec::new();
        for (subscript, width) in subscripts.iter_mut().rev().zip(widths.iter().rev()) {
            let lane = self.program.new_variable("lane", VariableKind::Loop);
            *subscript = subscript.take().map(|first| first + lane);
            lanes.push(Loop::new(lane, 0.into(), (*width)?.into(), Vec::new(), op.at, LoopOrigin::Lanes));
        }
        let mut limits = Vec::new();
        for subscript in subscripts.iter().flatten() {
            subscript.for_each_var(&mut |var| limits.extend(self.limits.get(&var).cloned()));
        }
        let subscripts = subscripts.into_iter().map(|it| it.map_or(Subscript::Computed(Value(0)), Subscript::Affine));
        let kind = if access.is_write { AccessKind::Write } else { AccessKind::Read };
        let access = Access { kind, buffer, subscripts: subscripts.collect(), when: None, at: op.at };
        let then = nested(lanes, vec![Node::Statement(Statement::new(op.at, Vec::new(), vec![access], Vec::new()))]);
        Some(vec![Node::If(Branch { condition: Condition::all(limits), then, otherwise: Vec::new(), at: op.at })])
    }
}

fn nested(loops: Vec<Loop>, body: Vec<Node>) -> Vec<Node> {
    loops.into_iter().rfold(body, |body, outer| vec![Node::Loop(Loop { body, ..outer })])
}
