//! Reductions and products of vectors.

use fusescope_ir::{BinaryOp, Index, LoopOrigin, ScalarType};
use fusescope_mlir::{Attribute, Container, Operation};

use crate::arith::{Elementwise, binary_named};
use crate::build::{Scalar, View};
use crate::linalg::Indexing;
use crate::memref::picked_dimensions;
use crate::operands::{dimensions, leading, operands, result, senseless};
use crate::{Lowered, Lowering, malformed, require};

/// A reduction of a box of terms along some of its dimensions, in row-major order.
struct Fold<'v> {
    kind: BinaryOp,
    extents: Vec<Index>,
    /// For each dimension of the result, the box's dimension that it is.
    kept: Vec<usize>,
    start: &'v View,
    /// In the box's shape.
    mask: Option<View>,
}

/// The operation that `kind` names, which is `add` by default.
fn combining(op: &Operation, ty: ScalarType) -> Lowered<BinaryOp> {
    let name = match op.attribute("kind").map_or(Some("add"), Attribute::keyword) {
        Some("add") if ty.is_float() => Some("addf"),
        Some("mul") if ty.is_float() => Some("mulf"),
        other => other,
    };
    name.and_then(binary_named).filter(|kind| kind.is_reduction()).ok_or_else(|| senseless("kind"))
}

fn multiplying(ty: ScalarType) -> BinaryOp {
    if ty.is_float() { BinaryOp::MulF } else { BinaryOp::MulI }
}

/// LLVM unrolls a contraction one parallel loop at a time: the batch loops, then those of the left operand, then those
/// of the right. If that ever leaves a product of matrices, or of a matrix and a vector, with its reduction innermost,
/// it sums the products from zero and adds the accumulator to that. Otherwise the sum starts from the accumulator.
fn adds_accumulator_last(is_reduction: &[bool], mut operands: [Vec<usize>; 3]) -> bool {
    let mut loops: Vec<usize> = (0..is_reduction.len()).collect();
    loop {
        let [left, right, kept] = &operands;
        let has =
            |operand: &[usize], all: &[usize]| operand.len() == all.len() && all.iter().all(|at| operand.contains(at));
        let is_product = match loops[..] {
            [m, n, k] => has(left, &[m, k]) && has(right, &[n, k]) && has(kept, &[m, n]),
            [m, k] => {
                [(left, right), (right, left)].iter().any(|(a, b)| has(a, &[m, k]) && has(b, &[k])) && has(kept, &[m])
            }
            _ => false,
        };
        if is_product {
            return true;
        }
        let is_shared = |at: &&usize| left.contains(at) && right.contains(at);
        let batch = loops.iter().filter(is_shared).find(|at| !is_reduction[**at]);
        let Some(&unrolled) = batch.or_else(|| left.iter().chain(right).find(|at| !is_shared(at))) else {
            return false;
        };
        operands.iter_mut().chain([&mut loops]).for_each(|list| list.retain(|at| *at != unrolled));
    }
}

impl Lowering<'_> {
    fn fold(
        &mut self,
        op: &Operation,
        fold: Fold,
        term: impl Fn(&mut Self, &[Scalar]) -> Lowered<Scalar>,
    ) -> Lowered<View> {
        let Fold { kind, extents, kept, start, mask } = fold;
        require(kept.iter().map(|at| &extents[*at]).eq(&start.shape), "its accumulator does not match its operands")?;
        require(mask.as_ref().is_none_or(|mask| mask.shape == extents), "its mask does not match its operands")?;
        let reduced: Vec<usize> = (0..extents.len()).filter(|at| !kept.contains(at)).collect();
        let inner: Vec<Index> = reduced.iter().map(|at| extents[*at].clone()).collect();
        let step = |this: &mut Self, old: Scalar, outer: &[Scalar], inner: &[Scalar]| {
            let mut at = vec![old; extents.len()];
            kept.iter()
                .zip(outer)
                .chain(reduced.iter().zip(inner))
                .for_each(|(position, value)| at[*position] = *value);
            let term = term(this, &at)?;
            let new = this.combine(kind, old, term)?;
            let is_set = mask.as_ref().map(|mask| this.ir.read(mask, &at));
            Ok(is_set.map_or(new, |is_set| this.ir.select(is_set, new, old)))
        };
        if let (Some(outer), Some(inner)) = (self.few_lanes(&start.shape), self.few_lanes(&inner)) {
            let lanes = outer.iter().map(|outer| {
                let first = self.ir.read(start, outer);
                inner.iter().try_fold(first, |old, inner| step(self, old, outer, inner))
            });
            let lanes = lanes.collect::<Lowered<_>>()?;
            return Ok(self.ir.lanes(lanes, start.element, start.shape.clone()));
        }
        let sums = self.vector_register(result(op)?, start.element, start.shape.clone());
        self.loops(start.shape.iter().enumerate(), LoopOrigin::Lanes, |this, outer| {
            this.copy_element(start, outer, &sums, outer)?;
            this.loops((outer.len()..).zip(&inner), LoopOrigin::Lanes, |this, inner| {
                let old = this.ir.read(&sums, outer);
                step(this, old, outer, inner).map(|new| this.ir.write(&sums, outer, new))
            })
        })?;
        Ok(sums)
    }

    pub(super) fn reduction(&mut self, op: &Operation, mask: Option<View>) -> Lowered {
        let ([source], accumulator) = leading(op)?;
        let source = self.view(source)?;
        let (kind, all) = (combining(op, source.element)?, 0..source.rank());
        let reduced = match &*op.name {
            "vector.reduction" => all.clone().collect(),
            _ => dimensions(op, "reduction_dims", source.rank())?,
        };
        let kept: Vec<usize> = all.filter(|at| !reduced.contains(at)).collect();
        let start = match accumulator {
            [] => {
                let identity = self.identity(kind, source.element);
                self.ir.splat(identity, kept.iter().map(|at| source.shape[*at].clone()).collect())
            }
            [given] => self.view_or_scalar(*given)?,
            _ => return Err(malformed("it has too many operands")),
        };
        let fold = Fold { kind, extents: source.shape.clone(), kept, start: &start, mask };
        let reduced = self.fold(op, fold, |this, at| Ok(this.ir.read(&source, at)))?;
        self.give_lanes(op, reduced)
    }

    pub(super) fn contract(&mut self, op: &Operation, mask: Option<View>) -> Lowered {
        let ([left, right, start], indexing) = (operands(op)?, Indexing::written(op)?);
        let views = [self.view(left)?, self.view(right)?, self.view_or_scalar(start)?];
        let picks: Option<Vec<Vec<usize>>> = indexing.maps.iter().map(|map| picked_dimensions(&map.results)).collect();
        let is_known = |picks: &Vec<Vec<usize>>| picks.iter().flatten().all(|at| *at < indexing.is_reduction.len());
        let picks: Option<[Vec<usize>; 3]> = picks.filter(is_known).and_then(|picks| picks.try_into().ok());
        let [left, right, kept] = picks.ok_or_else(|| senseless("indexing_maps"))?;
        let (ty, extents) = (views[2].element, self.loop_extents(&indexing, &views)?);
        let kind = combining(op, ty)?;
        let is_added_last = || adds_accumulator_last(&indexing.is_reduction, [&left, &right, &kept].map(Vec::clone));
        let starts_at_zero = kind == BinaryOp::AddF && mask.is_none() && is_added_last();
        let zero = self.number(0.0, ty);
        let start = if starts_at_zero { self.ir.splat(zero, views[2].shape.clone()) } else { views[2].clone() };
        let fold = Fold { kind, extents, kept, start: &start, mask };
        let mut sums = self.fold(op, fold, |this, at| {
            let [left, right] = [(&views[0], &left), (&views[1], &right)].map(|(view, picks)| {
                let factor = this.ir.read(view, &picks.iter().map(|position| at[*position]).collect::<Vec<_>>());
                this.ir.convert(factor, ty, false)
            });
            this.combine(multiplying(ty), left, right)
        })?;
        if starts_at_zero {
            sums = self.tabulate(result(op)?, start.shape, |this, at| {
                let (sum, old) = (this.ir.read(&sums, at), this.ir.read(&views[2], at));
                this.combine(kind, sum, old)
            })?;
        }
        self.give_lanes(op, sums)
    }

    pub(super) fn outer_product(&mut self, op: &Operation) -> Lowered {
        let ([left, right], accumulator) = leading(op)?;
        let (left, right) = (self.view(left)?, self.view_or_scalar(right)?);
        let (ty, shape) = (left.element, [&left.shape[..], &right.shape].concat());
        let (kind, start) = (combining(op, ty)?, accumulator.first().map(|start| self.view(*start)).transpose()?);
        require(
            start.as_ref().is_none_or(|start| start.shape == shape),
            "its accumulator does not match its operands",
        )?;
        require(self.is(result(op)?, Container::Vector), "its result is not a vector")?;
        let product = self.tabulate(result(op)?, shape, |this, at| {
            let (a, b) = (this.ir.read(&left, &at[..left.rank()]), this.ir.read(&right, &at[left.rank()..]));
            match start.as_ref().map(|start| this.ir.read(start, at)) {
                Some(old) if kind == BinaryOp::AddF => this.apply(Elementwise::VectorFma, &[a, b, old], ty),
                Some(old) => this.combine(multiplying(ty), a, b).and_then(|product| this.combine(kind, product, old)),
                None => this.combine(multiplying(ty), a, b),
            }
        })?;
        self.give(op, product)
    }
}
