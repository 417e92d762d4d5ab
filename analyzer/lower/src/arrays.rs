//! What the dialects of whole-tensor operations share: broadcasts, reshapes, padding and work on each element.

use fusescope_ir::{BinaryOp, BufferKind, FloatPredicate, Index, IntPredicate, ScalarType};
use fusescope_mlir::{Operation, Signedness, Type, ValueId};

use super::build::{Axis, Scalar, Source, View};
use super::guards::Test;
use super::operands::{leading, result, senseless};
use super::{Lowered, Lowering, malformed, require, unmodelled};

/// No stride, window or amount of padding is larger, so that sums and products of them fit 64 bits.
const LARGEST_AMOUNT: i64 = 1 << 31;

/// What is put before, between and after the elements of one dimension. A negative edge removes elements.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Padding {
    pub low: i64,
    pub interior: i64,
    pub high: i64,
}

/// How a window slides along one dimension.
#[derive(Clone)]
pub struct Window {
    pub size: Index,
    pub stride: i64,
    pub dilation: i64,
}

impl Window {
    /// How many places it takes within an extent.
    pub fn count(&self, extent: &Index) -> Index {
        let count = (extent - (&self.size - 1) * self.dilation - 1).floor_div(self.stride) + 1;
        count.as_constant().map_or(count.clone(), |count| count.max(0).into())
    }
}

/// An attribute that lists `count` amounts of at least `least`. Where it is absent, each is `default`.
pub fn amounts(op: &Operation, name: &str, count: usize, least: i64, default: Option<i64>) -> Lowered<Vec<i64>> {
    let given = op.attribute(name).map_or(default.map(|default| vec![default; count]), |given| given.integers());
    checked_amounts(given, count, least).ok_or_else(|| senseless(name))
}

pub fn checked_amounts(given: Option<Vec<i64>>, count: usize, least: i64) -> Option<Vec<i64>> {
    let range = least.max(-LARGEST_AMOUNT)..=LARGEST_AMOUNT;
    given.filter(|all| all.len() == count && all.iter().all(|amount| range.contains(amount)))
}

pub fn picked<T: Clone>(all: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|position| all[*position].clone()).collect()
}

/// The dimensions below `rank` that are not among those `taken`.
pub fn others(rank: usize, taken: &[usize]) -> Vec<usize> {
    (0..rank).filter(|dimension| !taken.contains(dimension)).collect()
}

impl Lowering<'_> {
    pub fn views(&self, values: &[ValueId]) -> Lowered<Vec<View>> {
        values.iter().map(|value| self.view(*value)).collect()
    }

    /// Whether the elements of a value are truths or integers without a sign.
    pub fn is_unsigned(&self, value: ValueId) -> bool {
        matches!(self.tree.type_of(value).element(), Type::Integer(1, _) | Type::Integer(_, Signedness::Unsigned))
    }

    /// The shape of a value whose type gives all of it.
    pub fn fixed_shape(&mut self, value: ValueId) -> Lowered<Vec<Index>> {
        if self.declared_shape(value)?.contains(&None) {
            return Err(unmodelled(format!("the `?` sizes of {} do not follow from its operands", self.name(value))));
        }
        self.shape_from(value, &[])
    }

    /// The same extents, unless they make no sense.
    pub fn checked_shape(&mut self, shape: &[Index]) -> Lowered<Vec<Index>> {
        require(!shape.iter().any(Index::is_overflowed), "its size overflows 64 bits")?;
        let extents = self.ir.indices(shape);
        self.sizes(&extents)
    }

    /// Storage that no value of the source stands for.
    pub fn scratch(&mut self, name: &str, element: ScalarType, shape: Vec<Index>) -> View {
        let buffer = self.ir.allocate(name, element, shape, BufferKind::Local);
        self.ir.view(buffer)
    }

    /// The only element of a tensor.
    pub fn only_element(&mut self, view: &View) -> Lowered<Scalar> {
        require(view.shape.iter().all(|extent| *extent == 1.into()), "an operand of it must have one element")?;
        let origin = vec![self.ir.index(0); view.rank()];
        Ok(self.ir.read(view, &origin))
    }

    /// A view whose dimension `places[k]` is the operand's `k`, or repeats it if that has one element.
    pub fn stretched(&mut self, view: &View, shape: &[Index], places: &[usize]) -> Lowered<View> {
        require(places.len() == view.rank(), "its dimensions do not match its operand's rank")?;
        let (mut axes, mut repeats) = (Vec::new(), false);
        for (extent, place) in view.shape.iter().zip(places) {
            let is_unit = *extent == 1.into();
            if !is_unit {
                self.common_extent(extent, &shape[*place])?;
            }
            repeats |= *extent != shape[*place];
            axes.push(self.ir.axis(0, (!is_unit).then_some(*place)));
        }
        repeats |= others(shape.len(), places).iter().any(|added| shape[*added] != 1.into());
        let is_reshape = !repeats && places.is_sorted();
        Ok(if is_reshape { self.ir.reshaped(view, shape.to_vec()) } else { view.mapped(shape.to_vec(), axes) })
    }

    /// The elements from each start on, a stride apart.
    pub fn spaced(&mut self, view: &View, starts: &[Scalar], strides: &[i64], shape: Vec<Index>) -> View {
        let is_all = starts.iter().all(|start| self.ir.as_integer(*start) == Some(0)) && shape == view.shape;
        if is_all && strides.iter().all(|stride| *stride == 1) {
            return view.clone();
        }
        let axis = |(position, (start, stride)): (usize, (&Scalar, &i64))| Axis {
            offset: *start,
            strides: vec![(position, self.ir.index(*stride))],
        };
        view.mapped(shape, starts.iter().zip(strides).enumerate().map(axis).collect())
    }

    pub fn reversed(&mut self, view: &View, dimensions: &[usize]) -> View {
        let step = |dimension| if dimensions.contains(&dimension) { -1 } else { 1 };
        let strides: Vec<i64> = (0..view.rank()).map(step).collect();
        let start = |(extent, stride): (&Index, &i64)| if *stride < 0 { extent - 1 } else { Index::default() };
        let starts = self.ir.indices(&view.shape.iter().zip(&strides).map(start).collect::<Vec<_>>());
        self.spaced(view, &starts, &strides, view.shape.clone())
    }

    /// Gives the result the operand's elements under a new shape. Where that merges the dimensions of a slice, a
    /// transpose or a broadcast, the elements are copied first, as in linalg: a view would divide in every subscript.
    pub fn give_reshaped(&mut self, op: &Operation, view: &View, shape: Vec<Index>) -> Lowered {
        let sizes = |shape: &[Index]| -> Option<Vec<i64>> {
            let mut size = 1i64;
            shape.iter().map(|extent| size.checked_mul(extent.as_constant()?).inspect(|next| size = *next)).collect()
        };
        let only_splits = sizes(&view.shape)
            .zip(sizes(&shape))
            .is_some_and(|(old, new)| old.iter().all(|size| *size == 1 || new.contains(size)));
        let is_direct = view.is_whole || view.buffer().is_none() || only_splits;
        let source = if is_direct { view.clone() } else { self.duplicate(result(op)?, view)? };
        let reshaped = self.same_elements(&source, shape)?;
        self.give(op, reshaped)
    }

    /// A tensor among copies of the only element of `fill`, in storage that `allocate` makes for a shape.
    pub fn padded(
        &mut self,
        (view, fill): (&View, &View),
        padding: &[Padding],
        allocate: impl FnOnce(&mut Self, Vec<Index>) -> View,
    ) -> Lowered<View> {
        require(padding.len() == view.rank(), "its padding does not match its operand's rank")?;
        if padding.iter().all(|padding| *padding == Padding::default()) {
            return Ok(view.clone());
        }
        let span = |extent: &Index, gap: i64| match gap {
            0 => extent.clone(),
            _ => Index::max_of([extent * (gap + 1) - gap, 0.into()]),
        };
        let spans: Vec<Index> = view.shape.iter().zip(padding).map(|(extent, it)| span(extent, it.interior)).collect();
        let shape: Vec<Index> = spans.iter().zip(padding).map(|(span, it)| span + it.low + it.high).collect();
        let shape = self.checked_shape(&shape)?;
        let target = allocate(self, shape);
        self.sweep(&target.shape, |this, at| {
            let (mut from, mut inside) = (Vec::new(), Test::default());
            for ((coordinate, padding), span) in at.iter().zip(padding).zip(&spans) {
                let [zero, low, period] = [0, padding.low, padding.interior + 1].map(|amount| this.ir.index(amount));
                let offset = this.ir.exact(BinaryOp::SubI, *coordinate, low);
                inside.require_within(&mut this.ir, offset, span);
                let (position, rest) =
                    if padding.interior == 0 { (offset, zero) } else { this.ir.split(offset, period) };
                let is_element = this.ir.compare(IntPredicate::Eq, rest, zero);
                inside.require(&mut this.ir, is_element);
                from.push(position);
            }
            this.assign(&target, at, inside, |this, is_inside| {
                if is_inside { Ok(this.ir.read(view, &from)) } else { this.only_element(fill) }
            })
        })?;
        Ok(target)
    }

    /// The same, for an operation's own use.
    pub fn padded_input(&mut self, view: &View, fill: &View, padding: &[Padding]) -> Lowered<View> {
        self.padded((view, fill), padding, |this, shape| this.scratch("%padded", view.element, shape))
    }

    /// The coordinate at an offset within the window at a place.
    pub fn in_window(&mut self, window: &Window, place: Scalar, offset: Scalar) -> Scalar {
        let [zero, stride, dilation] = [0, window.stride, window.dilation].map(|amount| self.ir.index(amount));
        let start = self.ir.plus_product(zero, place, stride);
        self.ir.plus_product(start, offset, dilation)
    }

    pub fn write_checked(&mut self, target: &View, at: &[Scalar], value: Scalar) -> Lowered {
        require(self.ir[value].ty == target.element, "its element types differ")?;
        self.ir.write(target, at, value);
        Ok(())
    }

    /// Writes one value to the same place of each target.
    pub fn write_each(&mut self, targets: &[View], at: &[Scalar], values: &[Scalar]) -> Lowered {
        require(targets.len() == values.len(), "what its region returns does not match its results")?;
        targets.iter().zip(values).try_for_each(|(target, value)| self.write_checked(target, at, *value))
    }

    /// Replaces an element by a function of it.
    pub fn update(
        &mut self,
        target: &View,
        at: &[Scalar],
        next: impl FnOnce(&mut Self, Scalar) -> Lowered<Scalar>,
    ) -> Lowered {
        let old = self.ir.read(target, at);
        let new = next(self, old)?;
        self.write_checked(target, at, new)
    }

    /// Adds the product of two factors, which have its type, to an element.
    pub fn add_product(&mut self, target: &View, at: &[Scalar], [left, right]: [Scalar; 2]) -> Lowered {
        let [multiply, add] = match target.element {
            ScalarType::BOOL => [BinaryOp::And, BinaryOp::Or],
            ty if ty.is_float() => [BinaryOp::MulF, BinaryOp::AddF],
            _ => [BinaryOp::MulI, BinaryOp::AddI],
        };
        self.update(target, at, |this, old| {
            let product = this.combine(multiply, left, right)?;
            this.combine(add, old, product)
        })
    }

    /// Gives the result a function of what `element_at` reads. If all the operands are splats, so is the result.
    pub fn give_pointwise(
        &mut self,
        op: &Operation,
        shape: Vec<Index>,
        operands: &[View],
        element_at: impl Fn(&mut Self, &[Scalar]) -> Lowered<Scalar>,
    ) -> Lowered {
        let is_uniform = operands.iter().all(|view| matches!(view.source, Source::Splat(_)));
        if is_uniform || self.is_in_combiner && shape.is_empty() {
            let origin = vec![self.ir.index(0); shape.len()];
            let element = element_at(self, &origin)?;
            return self.give(op, self.ir.splat(element, shape));
        }
        let computed = self.tabulate_from(result(op)?, shape, operands, element_at)?;
        self.give(op, computed)
    }

    /// The element that a broadcast puts `at` a place of `shape`, where the view's dimension `k` is `places[k]`. A
    /// dimension of one element is repeated, even if only the run knows that it has one.
    pub fn read_stretched(&mut self, view: &View, shape: &[Index], places: &[usize], at: &[Scalar]) -> Scalar {
        let coordinate = |(own, place): (&Index, &usize)| match self.ir.index(own - 1) {
            _ if self.ir.unified(own) == self.ir.unified(&shape[*place]) => at[*place],
            last if *own == 1.into() => last,
            last => self.ir.exact(BinaryOp::MinSI, at[*place], last),
        };
        let from: Vec<Scalar> = view.shape.iter().zip(places).map(coordinate).collect();
        self.ir.read(view, &from)
    }

    /// Gives the result a function of the first `N` of at most `most` operands, which broadcast as in NumPy.
    pub fn broadcasting<const N: usize>(
        &mut self,
        op: &Operation,
        most: usize,
        function: impl Fn(&mut Self, [Scalar; N]) -> Lowered<Scalar>,
    ) -> Lowered {
        require(op.operands.len() <= most, "it has too many operands")?;
        let (views, all) = (self.views(&leading::<N>(op)?.0)?, self.views(&op.operands)?);
        let mut shape = vec![Index::from(1); views.iter().map(View::rank).max().unwrap_or(0)];
        for view in &views {
            for (whole, own) in shape.iter_mut().rev().zip(view.shape.iter().rev()) {
                *whole = match (whole.as_constant(), own.as_constant()) {
                    (_, Some(1)) => continue,
                    (Some(1), _) => own.clone(),
                    (None, None) => Index::max_of([self.ir.unified(whole), self.ir.unified(own)]),
                    (Some(_), None) => continue,
                    (_, Some(_)) => self.common_extent(own, whole)?,
                };
            }
        }
        let shape = self.checked_shape(&shape)?;
        self.give_pointwise(op, shape.clone(), &all, |this, at| {
            let elements = std::array::from_fn(|position| {
                let places: Vec<usize> = (shape.len() - views[position].rank()..shape.len()).collect();
                this.read_stretched(&views[position], &shape, &places, at)
            });
            function(this, elements)
        })
    }

    /// The shape of views that must all have the same one.
    pub fn shape_of_all<'v>(&mut self, views: impl IntoIterator<Item = &'v View>) -> Lowered<Vec<Index>> {
        let mut views = views.into_iter();
        let mut first = views.next().cloned().ok_or_else(|| malformed("it has no operands"))?;
        for view in views {
            first.shape = self.common_shape(view, &first)?;
        }
        Ok(first.shape)
    }

    /// An integer `index` between 0 and `last`.
    pub fn clamped(&mut self, mut value: Scalar, last: &Index) -> Scalar {
        let limits =
            [(IntPredicate::Sge, BinaryOp::MaxSI, 0.into()), (IntPredicate::Sle, BinaryOp::MinSI, last.clone())];
        for (predicate, choice, limit) in limits {
            let limit = self.ir.index(limit);
            let is_within = self.ir.compare(predicate, value, limit);
            if !self.ir.as_condition(is_within).is_some_and(|condition| condition.is_true()) {
                value = self.ir.binary(choice, value, limit);
            }
        }
        value
    }

    /// A float without its fraction, or the nearest integer of the type if it has no such one. A NaN becomes 0.
    pub fn saturated(&mut self, value: Scalar, ty: ScalarType, is_unsigned: bool) -> Scalar {
        let float = if self.ir[value].ty == ScalarType::F64 { ScalarType::F64 } else { ScalarType::F32 };
        let value = self.ir.convert(value, float, false);
        let end = 1i128 << (ty.bits() - u32::from(!is_unsigned));
        let least = if is_unsigned { 0 } else { -end };
        let mut result = self.ir.convert(value, ty, is_unsigned);
        let cases =
            [(FloatPredicate::Ole, least, least), (FloatPredicate::Oge, end, end - 1), (FloatPredicate::Uno, 0, 0)];
        for (predicate, limit, instead) in cases {
            let (limit, instead) = (self.number(limit as f64, float), self.ir.constant(instead as u64, ty));
            let is_beyond = self.ir.compare_floats(predicate, value, limit);
            result = self.ir.select(is_beyond, instead, result);
        }
        result
    }

    pub fn is_not_zero(&mut self, value: Scalar) -> Scalar {
        let ty = self.ir[value].ty;
        let zero = self.ir.constant(0, ty);
        match ty {
            ScalarType::BOOL => value,
            _ if ty.is_float() => self.ir.compare_floats(FloatPredicate::Une, value, zero),
            _ => self.ir.compare(IntPredicate::Ne, value, zero),
        }
    }

    /// `1 / (1 + exp(-x))`
    pub fn logistic(&mut self, value: Scalar) -> Lowered<Scalar> {
        use fusescope_ir::UnaryOp::{Exp, NegF};
        let (one, negated) = (self.number(1.0, self.ir[value].ty), self.function_of(NegF, value)?);
        let power = self.function_of(Exp, negated)?;
        let sum = self.combine(BinaryOp::AddF, power, one)?;
        self.combine(BinaryOp::DivF, one, sum)
    }
}
