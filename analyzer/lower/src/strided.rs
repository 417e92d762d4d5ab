//! `memref.extract_strided_metadata` and `memref.reinterpret_cast`, which see a memref as a base, an offset and strides.
//!
//! A program has no layouts. Where a buffer is all of its base, in row-major order, a cast is a view of the flat
//! buffer. Otherwise the cast's offset and strides are solved for coordinates in the memref whose layout they came from.

use std::rc::Rc;

use fusescope_ir::{BufferId, Index};
use fusescope_mlir::{AffineExpr, AffineOp, Container, DYNAMIC, Layout, Operation, ValueId};

use super::build::{Axis, Scalar, View};
use super::operands::{Item, integers, leading, map, operands, result, senseless};
use super::usage::viewed;
use super::{Lowered, Lowering, Refusal, require, unmodelled};

/// A memref, and where its elements lie in its base. `None` is a number that only the run knows.
struct Strided {
    view: View,
    offset: Option<Scalar>,
    strides: Vec<Option<Scalar>>,
}

/// A number of elements: `plain + factors · (the offset, then each stride)` of one memref.
#[derive(Clone)]
pub struct Distance {
    plain: Scalar,
    unknown: Option<(Rc<Strided>, Vec<Scalar>)>,
}

impl From<Scalar> for Distance {
    fn from(plain: Scalar) -> Self {
        Self { plain, unknown: None }
    }
}

fn unsolved() -> Refusal {
    unmodelled("its elements are not known to be elements of the memref that its base came from")
}

impl Lowering<'_> {
    /// Whether a memref's buffer is all of its base, in row-major order. A tensor's is if the memref says so.
    fn is_row_major(&self, memref: ValueId, buffer: BufferId) -> bool {
        let origin = self.memref_origin(buffer).unwrap_or_else(|| viewed(self.tree, memref));
        self.tree.type_of(origin).as_shaped().is_some_and(|shaped| shaped.layout == Layout::Identity)
    }

    /// The memref that is all of a buffer, unless a tensor is.
    pub fn memref_origin(&self, buffer: BufferId) -> Option<ValueId> {
        self.origins.buffers.get(&buffer).copied().filter(|origin| self.is(*origin, Container::MemRef))
    }

    fn strided(&mut self, memref: ValueId, view: View) -> Lowered<Strided> {
        let is_dense = view.as_buffer().is_some_and(|buffer| self.is_row_major(memref, buffer));
        let rank = self.declared_shape(memref)?.len();
        require(rank == view.rank(), "the rank of its operand does not follow from that operand's own")?;
        match self.tree.type_of(memref).as_shaped().map(|shaped| &shaped.layout).filter(|_| !is_dense) {
            None | Some(Layout::Identity) => {
                let strides = (1..=rank).map(|inner| Some(self.ir.product(&view.shape[inner..]))).collect();
                Ok(Strided { view, offset: Some(self.ir.index(0)), strides })
            }
            Some(Layout::Strided { strides, offset }) if strides.len() == rank => {
                let strides = strides.iter().map(|stride| stride.map(|stride| self.ir.index(stride))).collect();
                Ok(Strided { view, offset: offset.map(|offset| self.ir.index(offset)), strides })
            }
            _ => Err(unmodelled("the layout of its operand is not given as strides")),
        }
    }

    pub fn strided_metadata(&mut self, op: &Operation) -> Lowered {
        let [memref] = operands(op)?;
        let strided = Rc::new(self.strided(memref, self.memory(memref)?)?);
        let (rank, buffer) = (strided.view.rank(), strided.view.buffer().ok_or_else(unsolved)?);
        require(op.results.len() == 2 + 2 * rank, "its results do not match its operand's rank")?;
        let (base, sizes) = (op.results[0], &op.results[2..2 + rank]);
        if self.is_row_major(memref, buffer) {
            let whole = self.ir.view(buffer);
            let corner = (0..whole.rank()).map(|_| self.ir.axis(0, None)).collect();
            self.define(base, whole.mapped(Vec::new(), corner).into())?;
        } else {
            // Its own element may be none of the buffer's.
            self.bind(base, Item::Other(Some(buffer)));
        }
        let extents = self.ir.indices(&strided.view.shape);
        self.define_all(sizes, extents)?;
        let values = [&op.results[1]].into_iter().chain(&op.results[2 + rank..]);
        for (position, (value, known)) in values.zip([&strided.offset].into_iter().chain(&strided.strides)).enumerate()
        {
            if let Some(known) = known {
                self.define(*value, (*known).into())?;
                continue;
            }
            let factors = (0..=rank).map(|other| self.ir.index(i64::from(other == position))).collect();
            let plain = self.ir.index(0);
            self.bind_distance(*value, Distance { plain, unknown: Some((strided.clone(), factors)) });
        }
        Ok(())
    }

    fn bind_distance(&mut self, value: ValueId, distance: Distance) {
        self.distances.insert(value, distance);
        self.bind(value, Item::Other(None));
    }

    fn distance(&self, value: ValueId) -> Lowered<Distance> {
        self.distances.get(&value).cloned().map_or_else(|| Ok(self.indices(&[value])?[0].into()), Ok)
    }

    pub fn is_distance_arithmetic(&self, op: &Operation) -> bool {
        !self.distances.is_empty()
            && matches!(&*op.name, "affine.apply" | "arith.addi" | "arith.muli")
            && op.operands.iter().any(|operand| self.distances.contains_key(operand))
    }

    pub fn distance_arithmetic(&mut self, op: &Operation) -> Lowered {
        let inputs = op.operands.iter().map(|operand| self.distance(*operand)).collect::<Lowered<Vec<_>>>()?;
        let distance = match (&*op.name, &inputs[..]) {
            ("arith.addi", [left, right]) => self.combine_distances(AffineOp::Add, left, right)?,
            ("arith.muli", [left, right]) => self.combine_distances(AffineOp::Mul, left, right)?,
            _ => {
                let map = map(op, "map")?;
                let [only] = &map.results[..] else { return Err(senseless("map")) };
                self.distance_expression(only, map.dims, &inputs)?
            }
        };
        self.bind_distance(result(op)?, distance);
        Ok(())
    }

    fn distance_expression(&mut self, expr: &AffineExpr, dims: usize, inputs: &[Distance]) -> Lowered<Distance> {
        let input = |position: usize| inputs.get(position).cloned().ok_or_else(|| senseless("map"));
        match expr {
            AffineExpr::Dim(position) => input(*position),
            AffineExpr::Symbol(position) => input(dims + position),
            AffineExpr::Constant(value) => Ok(self.ir.index(*value).into()),
            AffineExpr::Binary(op, left, right) => {
                let left = self.distance_expression(left, dims, inputs)?;
                let right = self.distance_expression(right, dims, inputs)?;
                self.combine_distances(*op, &left, &right)
            }
        }
    }

    fn combine_distances(&mut self, op: AffineOp, left: &Distance, right: &Distance) -> Lowered<Distance> {
        let (zero, one) = (self.ir.index(0), self.ir.index(1));
        let unknown = match (op, &left.unknown, &right.unknown) {
            (_, None, None) => return self.affine_operation(op, left.plain, right.plain).map(Distance::from),
            (AffineOp::Add | AffineOp::Mul, None, Some(_)) => return self.combine_distances(op, right, left),
            (AffineOp::Add, Some(only), None) => only.clone(),
            (AffineOp::Add, Some((of, first)), Some((other, second))) if Rc::ptr_eq(of, other) => {
                (of.clone(), first.iter().zip(second).map(|(a, b)| self.ir.plus_product(*a, *b, one)).collect())
            }
            (AffineOp::Mul, Some((of, factors)), None) => {
                (of.clone(), factors.iter().map(|factor| self.ir.plus_product(zero, right.plain, *factor)).collect())
            }
            _ => return Err(unmodelled("it is not a sum of multiples of one memref's offset and strides")),
        };
        let plain = match op {
            AffineOp::Add => self.ir.plus_product(left.plain, right.plain, one),
            _ => self.ir.plus_product(zero, right.plain, left.plain),
        };
        Ok(Distance { plain, unknown: Some(unknown) })
    }

    /// Its offset and strides count from the start of the base, whatever view the operand is.
    pub fn reinterpret_cast(&mut self, op: &Operation) -> Lowered {
        let ([source], mut given) = leading(op)?;
        let buffer = self.item(source).buffer().filter(|_| self.is(source, Container::MemRef));
        let buffer = buffer.ok_or_else(|| self.unmodelled_type(source))?;
        let mut list = |name: &str| {
            let entry = |entry: i64| match entry {
                DYNAMIC => self.distance(*given.split_off_first().ok_or_else(|| senseless(name))?),
                _ => Ok(self.ir.index(entry).into()),
            };
            integers(op, name)?.into_iter().map(entry).collect::<Lowered<Vec<Distance>>>()
        };
        let (offsets, sizes, strides) = (list("static_offsets")?, list("static_sizes")?, list("static_strides")?);
        let [offset] = &offsets[..] else { return Err(senseless("static_offsets")) };
        require(sizes.len() == strides.len(), "its sizes do not match its strides")?;
        let sizes = sizes.iter().map(|size| size.unknown.is_none().then_some(size.plain).ok_or_else(unsolved));
        let shape = self.sizes(&sizes.collect::<Lowered<Vec<_>>>()?)?;
        let layout = offsets.iter().chain(&strides).find_map(|distance| Some(distance.unknown.as_ref()?.0.clone()));
        let view = match (layout, self.memref_origin(buffer)) {
            (Some(strided), _) if strided.view.buffer() == Some(buffer) => {
                self.solved(&strided, offset, shape, &strides)?
            }
            (None, _) if self.is_row_major(source, buffer) => self.flat_view(buffer, offset.plain, shape, &strides)?,
            (None, Some(origin)) => {
                let strided = Rc::new(self.strided(origin, self.ir.view(buffer))?);
                self.solved(&strided, offset, shape, &strides)?
            }
            _ => return Err(unsolved()),
        };
        self.give(op, view)
    }

    fn flat_view(
        &mut self,
        buffer: BufferId,
        offset: Scalar,
        shape: Vec<Index>,
        strides: &[Distance],
    ) -> Lowered<View> {
        let base = self.ir.view(buffer);
        let is_single = self.ir.as_integer(offset) == Some(0) && shape.iter().all(|extent| *extent == 1.into());
        if base.rank() == 0 && !is_single {
            return Err(unmodelled("its operand is a pointer to elements that no type describes"));
        }
        // Nothing needs the extent of the flat view.
        let flat = self.ir.regrouped(&base, vec![Index::from(i64::MAX)], &[(base.rank(), 1)]);
        let strides = strides.iter().map(|stride| stride.plain).enumerate().collect();
        Ok(flat.mapped(shape, vec![Axis { offset, strides }]))
    }

    /// The view of a memref that has this offset and these strides in the memref's base.
    fn solved(
        &mut self,
        of: &Rc<Strided>,
        offset: &Distance,
        shape: Vec<Index>,
        strides: &[Distance],
    ) -> Lowered<View> {
        let corner = self.steps(of, offset, true)?;
        let mut axes: Vec<Axis> = corner.into_iter().map(|offset| Axis { offset, strides: Vec::new() }).collect();
        for (position, stride) in strides.iter().enumerate().filter(|(position, _)| shape[*position] != 1.into()) {
            for (axis, step) in axes.iter_mut().zip(self.steps(of, stride, false)?) {
                axis.strides.extend((self.ir.as_integer(step) != Some(0)).then_some((position, step)));
            }
        }
        // Beyond the end of a row lies a gap, or an element that has other coordinates too.
        let stays =
            axes.iter().zip(&of.view.shape).skip(1).all(|(axis, extent)| self.stays_below(axis, &shape, extent));
        if stays { Ok(of.view.mapped(shape, axes)) } else { Err(unsolved()) }
    }

    /// How far along each dimension of a memref a distance leads: from the base's start, or else from an element.
    fn steps(&mut self, of: &Rc<Strided>, distance: &Distance, is_from_start: bool) -> Lowered<Vec<Scalar>> {
        let (zero, minus_one) = (self.ir.index(0), self.ir.index(-1));
        let mut steps = match &distance.unknown {
            None => vec![zero; of.strides.len() + 1],
            Some((own, factors)) if Rc::ptr_eq(own, of) => factors.clone(),
            Some(_) => return Err(unsolved()),
        };
        if self.ir.as_integer(steps.remove(0)) != Some((is_from_start && of.offset.is_none()).into()) {
            return Err(unsolved());
        }
        let start = of.offset.filter(|_| is_from_start).unwrap_or(zero);
        let mut rest = self.ir.plus_product(distance.plain, start, minus_one);
        let constant = |(position, stride): (usize, &Option<Scalar>)| Some((self.ir.as_integer((*stride)?)?, position));
        let mut known: Vec<(i64, usize)> = of.strides.iter().enumerate().filter_map(constant).collect();
        known.retain(|(stride, position)| *stride > 0 && of.view.shape[*position] != 1.into());
        known.sort_unstable();
        for (stride, position) in known.into_iter().rev() {
            let divisor = self.ir.index(stride);
            (steps[position], rest) = if stride == 1 { (rest, zero) } else { self.ir.split(rest, divisor) };
        }
        if self.ir.as_integer(rest) == Some(0) { Ok(steps) } else { Err(unsolved()) }
    }

    /// Whether every coordinate that an axis gives, over a shape, is surely below an extent and not negative.
    fn stays_below(&self, axis: &Axis, shape: &[Index], extent: &Index) -> bool {
        let first = self.ir.as_affine(axis.offset).filter(|first| self.ir.is_never_negative(first));
        let Some(first) = first.cloned() else { return false };
        let last = axis.strides.iter().try_fold(first, |last, (position, step)| {
            Some(last.plus_scaled(&(&shape[*position] - 1), self.ir.as_integer(*step).filter(|step| *step > 0)?))
        });
        let is_below = |choice: &Index| self.ir.is_never_negative(&self.ir.unified(&(extent - choice - 1)));
        last.is_some_and(|last| last.min_choices().iter().any(is_below))
    }
}
