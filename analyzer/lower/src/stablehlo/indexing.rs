//! Operations that read or write where their operands say.

use fusescope_ir::{BinaryOp, Index, ScalarType};
use fusescope_mlir::{Operation, ValueId};

use super::dynamic::listed;
use super::{Numbers, combined};
use crate::arrays::{others, picked};
use crate::build::{Scalar, Source, View};
use crate::guards::Test;
use crate::operands::{integers, leading, result};
use crate::table::short_name;
use crate::{Lowered, Lowering, malformed, require};

/// An element of `owner` as an `index`. One too large for that is as far outside as any other.
fn as_index(this: &mut Lowering, element: Scalar, owner: ValueId) -> Lowered<Scalar> {
    let (ty, is_unsigned) = (this.ir[element].ty, this.is_unsigned(owner));
    require(!ty.is_float(), "its indices are not integers")?;
    let largest = this.ir.constant(1 << 62, ty);
    let element =
        if is_unsigned && ty.bits() == 64 { this.ir.binary(BinaryOp::MinUI, element, largest) } else { element };
    Ok(this.ir.convert(element, ScalarType::Index, is_unsigned))
}

/// Where a box starts, once it is moved to lie inside the whole.
fn corner(this: &mut Lowering, starts: &[ValueId], whole: &View, sizes: &[Index]) -> Lowered<Vec<Scalar>> {
    require([starts.len(), sizes.len()] == [whole.rank(); 2], "its indices and sizes do not match its operand's rank")?;
    let start = |((start, extent), size): ((&ValueId, &Index), &Index)| {
        let element = this.only_element(&this.view(*start)?)?;
        let index = as_index(this, element, *start)?;
        moved_inside(this, index, extent, size)
    };
    starts.iter().zip(&whole.shape).zip(sizes).map(start).collect()
}

fn moved_inside(this: &mut Lowering, start: Scalar, extent: &Index, size: &Index) -> Lowered<Scalar> {
    match (extent - size).as_constant() {
        Some(0) => Ok(this.ir.index(0)),
        room => require(room.is_none_or(|room| room > 0), "its slice is larger than its operand")
            .map(|()| this.clamped(start, &(extent - size))),
    }
}

fn sums(this: &mut Lowering, starts: &[Scalar], offsets: &[Scalar]) -> Vec<Scalar> {
    let one = this.ir.index(1);
    starts.iter().zip(offsets).map(|(start, offset)| this.ir.plus_product(*start, *offset, one)).collect()
}

fn slice_sizes(this: &mut Lowering, op: &Operation) -> Lowered<Vec<Index>> {
    this.checked_shape(&integers(op, "slice_sizes")?.into_iter().map(Index::from).collect::<Vec<_>>())
}

pub fn dynamic_slice(this: &mut Lowering, op: &Operation) -> Lowered {
    let (([whole], starts), sizes) = (leading(op)?, slice_sizes(this, op)?);
    let whole = this.view(whole)?;
    if this.views(starts)?.iter().all(|start| matches!(start.source, Source::Splat(_))) {
        let corner = corner(this, starts, &whole, &sizes)?;
        if corner.iter().all(|start| this.ir.as_affine(*start).is_some()) {
            let sliced = this.spaced(&whole, &corner, &vec![1; sizes.len()], sizes);
            return this.give(op, sliced);
        }
    }
    let sliced = this.tabulate(result(op)?, sizes.clone(), |this, at| {
        let corner = corner(this, starts, &whole, &sizes)?;
        let from = sums(this, &corner, at);
        Ok(this.ir.read(&whole, &from))
    })?;
    this.give(op, sliced)
}

pub fn dynamic_update_slice(this: &mut Lowering, op: &Operation) -> Lowered {
    let ([whole, part], starts) = leading(op)?;
    let (part, target) = (this.view(part)?, this.updatable(op, whole, result(op)?)?);
    this.sweep(&part.shape, |this, at| {
        let corner = corner(this, starts, &target, &part.shape)?;
        let to = sums(this, &corner, at);
        this.copy_element(&part, at, &target, &to)
    })?;
    this.give(op, target)
}

/// What a gather and a scatter share: a batch of windows into a whole, each where a vector of indices puts it.
struct Windows {
    indices: View,
    owner: ValueId,
    /// The dimension of the indices that holds each vector. At their rank, a vector is one number.
    vector_dimension: usize,
    /// The dimensions of the batch of windows that run within a window, and those that choose one.
    within: Vec<usize>,
    batch: Vec<usize>,
    /// The dimension of the whole for each of `within`, and for each entry of a vector.
    spanned: Vec<usize>,
    indexed: Vec<usize>,
    /// Dimensions of the whole that follow one of the indices.
    batching: Vec<(usize, usize)>,
    whole_rank: usize,
}

impl Windows {
    /// `fields` names, in order: the window's dimensions in the batch, those of the whole that it drops, the batching
    /// dimensions of the whole and of the indices, and the dimensions that are indexed.
    fn of(
        this: &Lowering,
        op: &Operation,
        name: &str,
        fields: [&str; 5],
        whole: &View,
        owner: ValueId,
    ) -> Lowered<Self> {
        let numbers = Numbers::of(op, name, &[&fields[..], &["index_vector_dim"]].concat())?;
        let (indices, whole_rank) = (this.view(owner)?, whole.rank());
        let vector_dimension = numbers.dimensions("index_vector_dim", indices.rank() + 1)?.pop().unwrap_or(0);
        let (dropped, own) = (numbers.dimensions(fields[1], whole_rank)?, numbers.dimensions(fields[2], whole_rank)?);
        let (followed, indexed) =
            (numbers.dimensions(fields[3], indices.rank())?, numbers.dimensions(fields[4], whole_rank)?);
        let spanned = others(whole_rank, &[&dropped[..], &own].concat());
        let rank = spanned.len() + others(indices.rank(), &[vector_dimension]).len();
        let within = numbers.dimensions(fields[0], rank)?;
        let length = indices.shape.get(vector_dimension).map_or(Some(1), Index::as_constant);
        let fits = within.len() == spanned.len()
            && own.len() == followed.len()
            && !followed.contains(&vector_dimension)
            && length == Some(indexed.len() as i64);
        require(fits, "its dimension numbers do not match its operands")?;
        let (batch, batching) = (others(rank, &within), own.into_iter().zip(followed).collect());
        Ok(Self { indices, owner, vector_dimension, within, batch, spanned, indexed, batching, whole_rank })
    }

    fn rank(&self) -> usize {
        self.within.len() + self.batch.len()
    }

    /// The element of the whole for one of the batch of windows. `adjust` sees each start, with its dimension.
    fn place<'a>(
        &self,
        this: &mut Lowering<'a>,
        at: &[Scalar],
        mut adjust: impl FnMut(&mut Lowering<'a>, usize, Scalar) -> Lowered<Scalar>,
    ) -> Lowered<Vec<Scalar>> {
        let (mut starts, mut entry) = (vec![this.ir.index(0); self.whole_rank], picked(at, &self.batch));
        let mut offsets = starts.clone();
        entry.insert(self.vector_dimension, this.ir.index(0));
        for (number, dimension) in (0..).zip(&self.indexed) {
            entry[self.vector_dimension] = this.ir.index(number);
            let element = this.ir.read(&self.indices, &entry[..self.indices.rank()]);
            let start = as_index(this, element, self.owner)?;
            starts[*dimension] = adjust(this, *dimension, start)?;
        }
        self.batching.iter().for_each(|(own, followed)| offsets[*own] = entry[*followed]);
        self.spanned.iter().zip(&self.within).for_each(|(own, within)| offsets[*own] = at[*within]);
        Ok(sums(this, &starts, &offsets))
    }
}

pub fn gather(this: &mut Lowering, op: &Operation) -> Lowered {
    let ([whole, indices], rest) = leading(op)?;
    let whole = this.view(whole)?;
    let sizes = match (short_name(op), rest) {
        ("gather", []) => slice_sizes(this, op)?,
        ("dynamic_gather", &[list]) => listed(this, list, whole.rank()).and_then(|sizes| this.sizes(&sizes))?,
        _ => return Err(malformed("it has the wrong number of operands")),
    };
    require(sizes.len() == whole.rank(), "its sizes do not match its operand's rank")?;
    let fields = [
        "offset_dims",
        "collapsed_slice_dims",
        "operand_batching_dims",
        "start_indices_batching_dims",
        "start_index_map",
    ];
    let windows = Windows::of(this, op, "dimension_numbers", fields, &whole, indices)?;
    let mut shape = vec![Index::default(); windows.rank()];
    for (own, chooser) in windows.batch.iter().zip(others(windows.indices.rank(), &[windows.vector_dimension])) {
        shape[*own] = windows.indices.shape[chooser].clone();
    }
    windows.within.iter().zip(&windows.spanned).for_each(|(own, spanned)| shape[*own] = sizes[*spanned].clone());
    let gathered = this.tabulate(result(op)?, shape, |this, at| {
        let inside = |this: &mut Lowering, dimension: usize, start| {
            moved_inside(this, start, &whole.shape[dimension], &sizes[dimension])
        };
        let from = windows.place(this, at, inside)?;
        Ok(this.ir.read(&whole, &from))
    })?;
    this.give(op, gathered)
}

/// Updates happen in row-major order. A window that is partly outside is left out whole, as XLA does.
pub fn scatter<'a>(this: &mut Lowering<'a>, op: &'a Operation) -> Lowered {
    let count = op.results.len();
    require(count > 0 && op.operands.len() == 2 * count + 1, "its operands do not match its results")?;
    let (wholes, updates) = (this.views(&op.operands[..count])?, this.views(&op.operands[count + 1..])?);
    #[rustfmt::skip]
    let fields = [
        "update_window_dims", "inserted_window_dims", "input_batching_dims", "scatter_indices_batching_dims",
        "scatter_dims_to_operand_dims",
    ];
    let windows = Windows::of(this, op, "scatter_dimension_numbers", fields, &wholes[0], op.operands[count])?;
    require(updates[0].rank() == windows.rank(), "its dimension numbers do not match its updates")?;
    let (mut targets, mut sizes) = (Vec::new(), vec![Index::from(1); windows.whole_rank]);
    for position in 0..count {
        this.common_shape(&wholes[position], &wholes[0])?;
        this.common_shape(&updates[position], &updates[0])?;
        targets.push(this.updatable(op, op.operands[position], op.results[position])?);
    }
    windows
        .spanned
        .iter()
        .zip(&windows.within)
        .for_each(|(own, within)| sizes[*own] = updates[0].shape[*within].clone());
    this.sweep(&updates[0].shape, |this, at| {
        let mut inside = Test::default();
        let to = windows.place(this, at, |this, dimension, start| {
            inside.require_within(&mut this.ir, start, &(&wholes[0].shape[dimension] - &sizes[dimension] + 1));
            Ok(start)
        })?;
        this.when(inside, |this| {
            let old = targets.iter().map(|target| (target, &to[..])).chain(updates.iter().map(|update| (update, at)));
            let arguments: Vec<Scalar> = old.map(|(view, at)| this.ir.read(view, at)).collect();
            let new = combined(this, op, 0, &arguments)?;
            this.write_each(&targets, &to, &new)
        })
    })?;
    this.define_all(&op.results, targets)
}
