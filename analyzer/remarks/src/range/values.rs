//! The range of every integer value of a file.

use fusescope_ir::{BinaryOp, IntPredicate};
use fusescope_mlir::{Attribute, Block, Operation, Tree, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::arithmetic::{self, NoWrap};
use super::{IntegerRange, affine, gpu};

/// A vector's or a tensor's range holds for each of its elements.
pub struct ValueRanges<'t> {
    tree: &'t Tree,
    known: FxHashMap<ValueId, IntegerRange>,
    /// Loop-carried values that were seen to leave their initial range. Nothing is known of them from then on.
    growing: FxHashSet<ValueId>,
}

impl<'t> ValueRanges<'t> {
    pub fn of(tree: &'t Tree) -> Self {
        let mut ranges = Self { tree, known: FxHashMap::default(), growing: FxHashSet::default() };
        tree.chunks.iter().flat_map(|chunk| &chunk.operations).for_each(|op| ranges.visit(&tree[*op]));
        ranges
    }

    /// `None` unless the value is an integer of at most 64 bits.
    pub fn get(&self, value: ValueId) -> Option<IntegerRange> {
        self.known.get(&value).copied().or_else(|| self.bits(value).map(IntegerRange::full))
    }

    fn bits(&self, value: ValueId) -> Option<u32> {
        self.tree.type_of(value).element().scalar().filter(|ty| !ty.is_float()).map(|ty| ty.bits())
    }

    fn set(&mut self, value: ValueId, range: Option<IntegerRange>) {
        match range.filter(|range| Some(range.bits) == self.bits(value)) {
            Some(range) => self.known.insert(value, range),
            None => self.known.remove(&value),
        };
    }

    fn visit_inside(&mut self, op: &'t Operation) {
        let tree = self.tree;
        op.children().for_each(|child| self.visit(&tree[child]));
    }

    fn visit(&mut self, op: &'t Operation) {
        let body = op.body(0).filter(|_| op.is_understood());
        match (&*op.name, body) {
            ("affine.for" | "scf.for" | "affine.parallel" | "scf.parallel" | "scf.forall", Some(body)) => {
                self.visit_loop(op, body);
            }
            ("affine.if" | "scf.if", Some(_)) => self.visit_branch(op),
            ("gpu.launch", Some(body)) => {
                for (position, argument) in body.arguments.iter().enumerate() {
                    self.set(*argument, gpu::launch_argument(op, position, |value| self.get(value)));
                }
                self.visit_inside(op);
            }
            _ => {
                self.visit_inside(op);
                for (position, result) in op.results.iter().enumerate().filter(|_| op.is_understood()) {
                    self.set(*result, self.bits(*result).and_then(|bits| self.result(op, position, bits)));
                }
            }
        }
    }

    fn yielded(&self, block: &Block, position: usize) -> Option<IntegerRange> {
        self.get(*self.tree[*block.operations.last()?].operands.get(position)?)
    }

    fn visit_branch(&mut self, op: &'t Operation) {
        self.visit_inside(op);
        let condition =
            op.operands.first().filter(|_| op.dialect() == "scf").and_then(|it| self.get(*it)?.as_constant());
        for (position, result) in op.results.iter().enumerate() {
            let [yes, no] = [0, 1].map(|region| self.yielded(op.body(region)?, position));
            self.set(*result, select(condition, yes, no));
        }
    }

    fn visit_loop(&mut self, op: &'t Operation, body: &Block) {
        let counters = affine::loop_variables(op, &|value| self.get(value)).unwrap_or_default();
        body.arguments.iter().zip(counters).for_each(|(variable, range)| self.set(*variable, range));
        let carried = if op.name.ends_with(".for") { body.arguments.get(1..).unwrap_or_default() } else { &[] };
        let initial = &op.operands[op.operands.len().saturating_sub(carried.len())..];
        loop {
            for (argument, initial) in carried.iter().zip(initial) {
                self.set(*argument, self.get(*initial).filter(|_| !self.growing.contains(argument)));
            }
            self.visit_inside(op);
            let grown = carried.iter().enumerate().filter(|(position, argument)| {
                let Some(range) = self.known.get(argument) else { return false };
                self.yielded(body, *position).is_none_or(|next| range.union(next) != *range)
            });
            let grown: Vec<ValueId> = grown.map(|(_, argument)| *argument).collect();
            if grown.is_empty() {
                break;
            }
            self.growing.extend(grown);
        }
        for (position, (result, initial)) in op.results.iter().zip(initial).enumerate() {
            self.set(*result, select(None, self.get(*initial), self.yielded(body, position)));
        }
    }

    fn result(&self, op: &Operation, position: usize, bits: u32) -> Option<IntegerRange> {
        let operand = |position: usize| self.get(*op.operands.get(position)?);
        let integer = |name: &str| op.attribute(name)?.as_integer().map(i128::from);
        let pair = || operand(0).zip(operand(1)).filter(|(a, b)| a.bits == b.bits);
        match &*op.name {
            "arith.constant" => {
                let value = op.attribute("value")?;
                let values = value.as_integer().map(|value| vec![value]).or_else(|| value.integers())?;
                values.into_iter().map(|value| IntegerRange::constant(bits, value.into())).reduce(IntegerRange::union)
            }
            "arith.extsi" | "arith.trunci" | "arith.index_cast" => Some(arithmetic::cast(operand(0)?, bits, true)),
            "arith.extui" | "arith.index_castui" => Some(arithmetic::cast(operand(0)?, bits, false)),
            "arith.cmpi" => {
                use IntPredicate::*;
                let predicates = [Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge];
                let (a, b) = pair()?;
                Some(arithmetic::compare(*predicates.get(usize::try_from(integer("predicate")?).ok()?)?, a, b))
            }
            "arith.select" => select(operand(0)?.as_constant(), operand(1), operand(2)),
            "memref.dim" | "tensor.dim" => self.extent(op),
            "test.with_bounds" => {
                let end = |name| Some(IntegerRange::constant(bits, integer(name)?));
                let (umin, umax, smin, smax) =
                    (end("umin")?.umin, end("umax")?.umin, end("smin")?.smin, end("smax")?.smin);
                Some(IntegerRange { bits, umin, umax, smin, smax })
            }
            "test.reflect_bounds"
            | "vector.broadcast"
            | "vector.shape_cast"
            | "vector.transpose"
            | "vector.extract"
            | "gpu.subgroup_broadcast" => operand(0),
            _ if op.dialect() == "gpu" => gpu::id_or_size(self.tree, op),
            _ if op.dialect() == "affine" => affine::result(op, position, &|value| self.get(value)),
            name => {
                let flags = match op.attribute("overflowFlags") {
                    Some(Attribute::Other(flags)) => flags,
                    _ => "",
                };
                let (no_wrap, (a, b)) =
                    (NoWrap { unsigned: flags.contains("nuw"), signed: flags.contains("nsw") }, pair()?);
                Some(arithmetic::binary(binary_op(name)?, a, b, no_wrap))
            }
        }
    }

    fn extent(&self, dim: &Operation) -> Option<IntegerRange> {
        let [source, dimension] = dim.operands[..] else { return None };
        let (unknown, dimension) = (IntegerRange::wrapped(64, 0, i64::MAX.into()), self.get(dimension)?);
        let Some(shape) = self.tree.type_of(source).shape() else { return Some(unknown) };
        let extents = (0..).zip(shape).filter(|(at, _)| (dimension.smin..=dimension.smax).contains(at));
        let ranges = extents.map(|(_, extent)| extent.map_or(unknown, |size| IntegerRange::constant(64, size.into())));
        ranges.reduce(IntegerRange::union)
    }
}

fn select(condition: Option<i128>, yes: Option<IntegerRange>, no: Option<IntegerRange>) -> Option<IntegerRange> {
    match condition {
        Some(0) => no,
        Some(_) => yes,
        None => Some(yes?.union(no?)),
    }
}

fn binary_op(name: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    #[rustfmt::skip]
    let names = [
        ("addi", AddI), ("subi", SubI), ("muli", MulI), ("divui", DivUI), ("divsi", DivSI), ("ceildivui", CeilDivUI),
        ("ceildivsi", CeilDivSI), ("floordivsi", FloorDivSI), ("remui", RemUI), ("remsi", RemSI), ("maxui", MaxUI),
        ("minui", MinUI), ("maxsi", MaxSI), ("minsi", MinSI), ("andi", And), ("ori", Or), ("xori", Xor),
        ("shli", ShiftLeft), ("shrui", ShiftRightUnsigned), ("shrsi", ShiftRightSigned),
    ];
    let name = name.strip_prefix("arith.")?;
    names.into_iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}
