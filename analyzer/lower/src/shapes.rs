//! What memrefs and tensors share: extents, elements, casts, slices and reshapes.

use fusescope_ir::{BinaryOp, Index, VarId, VariableKind};
use fusescope_mlir::{DYNAMIC, Operation, ValueId};

use super::build::{Axis, Scalar, View};
use super::operands::{attribute, integers, leading, operands, result, senseless};
use super::{Lowered, Lowering, malformed, require, unmodelled};

/// A box of evenly spaced elements.
pub struct Slice {
    pub offsets: Vec<Scalar>,
    pub sizes: Vec<Scalar>,
    pub strides: Vec<Scalar>,
    /// Only a size that is written as 1 may be dropped from the shape, not an operand that happens to be 1.
    is_unit: Vec<bool>,
}

impl Lowering<'_> {
    /// The operations that both dialects have. `None` for any other.
    pub fn shaped(&mut self, op: &Operation, name: &str) -> Option<Lowered> {
        Some(match name {
            "dim" => self.dim(op),
            "rank" => self.rank(op),
            "cast" | "memory_space_cast" => self.shape_cast(op),
            "subview" | "extract_slice" => self.extract_slice(op),
            "collapse_shape" => self.collapse_shape(op),
            "expand_shape" => self.expand_shape(op),
            "reshape" => self.reshape(op),
            _ => return None,
        })
    }

    fn dim(&mut self, op: &Operation) -> Lowered {
        let [source, position] = operands(op)?;
        let (view, position) = (self.ranked(source)?, self.indices(&[position])?[0]);
        let extents = self.ir.indices(&view.shape);
        if let Some(known) = self.ir.as_integer(position) {
            require((0..extents.len() as i64).contains(&known), "it asks for a dimension that does not exist")?;
        }
        let extents = self.ir.lanes(extents, fusescope_ir::ScalarType::Index, vec![(view.rank() as i64).into()]);
        let extent = self.ir.read(&extents, &[position]);
        self.give(op, extent)
    }

    fn rank(&mut self, op: &Operation) -> Lowered {
        let [source] = operands(op)?;
        let rank = self.ranked(source)?.rank();
        let rank = self.ir.index(rank as i64);
        self.give(op, rank)
    }

    fn ranked(&self, value: ValueId) -> Lowered<View> {
        self.declared_shape(value).and_then(|_| self.view(value))
    }

    fn shape_cast(&mut self, op: &Operation) -> Lowered {
        let [source] = operands(op)?;
        let view = self.view(source)?;
        require(
            self.tree.type_of(source).container() == self.tree.type_of(result(op)?).container(),
            "it changes kind",
        )?;
        match self.tree.type_of(result(op)?).shape() {
            // An unranked argument is a buffer of rank 1.
            Some(shape) if shape.len() != view.rank() && self.declared_shape(source).is_err() => self.reshape(op),
            // What a loop carries must keep the extents that it came with.
            Some(shape) if shape.len() == view.rank() && self.ir.level() == 0 => {
                let known = |(declared, old): (&Option<i64>, &Index)| {
                    old.as_constant().or(*declared).map_or(old.clone(), Index::from)
                };
                let refined = self.ir.with_extents(&view, shape.iter().zip(&view.shape).map(known).collect());
                self.give(op, refined)
            }
            _ => self.give(op, view),
        }
    }

    /// Gives the first operand the result's shape.
    fn reshape(&mut self, op: &Operation) -> Lowered {
        let ([source], rest) = leading(op)?;
        let mut extents = Vec::new();
        for (position, declared) in (0..).zip(self.declared_shape(result(op)?)?) {
            extents.push(match (declared, rest) {
                (Some(extent), _) => self.ir.index(*extent),
                (None, [shape]) => {
                    let position = self.ir.index(position);
                    let extent = self.element_of(*shape, &[position])?;
                    require(!self.ir[extent].ty.is_float(), "its shape is not made of integers")?;
                    self.ir.convert(extent, fusescope_ir::ScalarType::Index, false)
                }
                (None, _) => return Err(unmodelled("the extents of an unranked value are not known")),
            });
        }
        let shape = self.sizes(&extents)?;
        let view = self.view(source)?;
        self.ir.find_products(&view.shape, &extents, &shape);
        let view = self.same_elements(&view, shape)?;
        self.give(op, view)
    }

    pub fn same_elements(&mut self, view: &View, shape: Vec<Index>) -> Lowered<View> {
        let count =
            |shape: &[Index]| shape.iter().try_fold(1, |count: i64, next| count.checked_mul(next.as_constant()?));
        let is_even = count(&view.shape).zip(count(&shape)).is_none_or(|(old, new)| old == new);
        require(is_even, "it changes the number of elements")?;
        Ok(self.ir.reshaped(view, shape))
    }

    fn collapse_shape(&mut self, op: &Operation) -> Lowered {
        let view = self.view(operands::<1>(op)?[0])?;
        let counts = reassociation(op, view.rank())?;
        let mut rest = &view.shape[..];
        let groups: Vec<&[Index]> = counts.iter().filter_map(|count| rest.split_off(..*count)).collect();
        let extents: Vec<Scalar> = groups.iter().map(|group| self.ir.product(group)).collect();
        let shape = self.sizes(&extents)?;
        shape.iter().zip(groups).for_each(|(product, merged)| self.ir.note_product(product, merged));
        self.give_regrouped(op, &view, shape, counts.iter().map(|count| (*count, 1)).collect())
    }

    fn expand_shape(&mut self, op: &Operation) -> Lowered {
        let ([source], given) = leading(op)?;
        let (view, declared) = (self.view(source)?, self.declared_shape(result(op)?)?);
        let counts = reassociation(op, declared.len())?;
        require(counts.len() == view.rank(), "its `reassociation` does not match its operand's rank")?;
        let shape = if given.is_empty() {
            self.inferred_shape(&view, declared, &counts)?
        } else {
            let entries = integers(op, "static_output_shape")?;
            require(entries.len() == declared.len(), "its `static_output_shape` does not match its result")?;
            let extents = self.mixed(&entries, given)?;
            self.sizes(&extents)?
        };
        self.give_regrouped(op, &view, shape, counts.iter().map(|count| (1, *count)).collect())
    }

    /// The shape of an expansion that leaves each `?` to follow from the operand.
    fn inferred_shape(&mut self, view: &View, mut declared: &[Option<i64>], counts: &[usize]) -> Lowered<Vec<Index>> {
        let mut extents: Vec<Scalar> = Vec::new();
        for (whole, group) in view.shape.iter().zip(counts.iter().filter_map(|count| declared.split_off(..*count))) {
            require(group.iter().filter(|extent| extent.is_none()).count() <= 1, "its output shape is ambiguous")?;
            let known: Vec<Index> = group.iter().flatten().map(|extent| Index::from(*extent)).collect();
            let (whole, part) = (self.ir.index(whole), self.ir.product(&known));
            for extent in group {
                extents.push(match extent {
                    Some(extent) => self.ir.index(*extent),
                    None => self.ir.exact(BinaryOp::FloorDivSI, whole, part),
                });
            }
        }
        extents.extend(declared.iter().map(|extent| self.ir.index(extent.unwrap_or(1))));
        self.sizes(&extents)
    }

    fn give_regrouped(
        &mut self,
        op: &Operation,
        view: &View,
        shape: Vec<Index>,
        groups: Vec<(usize, usize)>,
    ) -> Lowered {
        let is_constant = view.shape.iter().chain(&shape).all(|extent| extent.as_constant().is_some());
        let regrouped = match is_constant || groups.is_empty() {
            true => self.same_elements(view, shape)?,
            false => self.ir.regrouped(view, shape, &groups),
        };
        self.give(op, regrouped)
    }

    /// The slice that an operation describes after its first `skipped` operands.
    pub fn slice(&mut self, op: &Operation, skipped: usize) -> Lowered<Slice> {
        let is_unit = integers(op, "static_sizes")?.into_iter().map(|size| size == 1).collect();
        let mut rest = op.operands.get(skipped..).unwrap_or_default();
        let mut list = |name: &str| {
            let entries = integers(op, name)?;
            let given = rest.split_off(..entries.iter().filter(|entry| **entry == DYNAMIC).count());
            self.mixed(&entries, given.ok_or_else(|| senseless(name))?)
        };
        Ok(Slice {
            offsets: list("static_offsets")?,
            sizes: list("static_sizes")?,
            strides: list("static_strides")?,
            is_unit,
        })
    }

    /// For each dimension of a slice, its position in a value's shape, unless that drops it.
    pub fn kept_dimensions(&self, slice: &Slice, parent: &View, value: ValueId) -> Lowered<Vec<Option<usize>>> {
        let ranks = [slice.offsets.len(), slice.sizes.len(), slice.strides.len()];
        require(ranks == [parent.rank(); 3], "its offsets, sizes and strides do not match its operand's rank")?;
        let declared = self.declared_shape(value)?;
        let (mut next, mut surplus) =
            (0, parent.rank().checked_sub(declared.len()).ok_or_else(|| malformed("it adds dimensions"))?);
        let mut kept = Vec::new();
        for is_unit in &slice.is_unit {
            let is_dropped = surplus > 0 && *is_unit && declared.get(next) != Some(&Some(1));
            kept.push((!is_dropped).then_some(next));
            if is_dropped { surplus -= 1 } else { next += 1 }
        }
        require(surplus == 0, "it drops a dimension whose size is not 1")?;
        Ok(kept)
    }

    /// The slice of `parent`, with the rank of `value`.
    pub fn sliced(&mut self, parent: &View, slice: &Slice, value: ValueId) -> Lowered<View> {
        let kept = self.kept_dimensions(slice, parent, value)?;
        let sizes: Vec<Scalar> =
            slice.sizes.iter().zip(&kept).filter_map(|(size, kept)| kept.and(Some(*size))).collect();
        let axes = kept.iter().zip(&slice.offsets).zip(&slice.strides).map(|((kept, offset), stride)| Axis {
            offset: *offset,
            strides: kept.map(|position| (position, *stride)).into_iter().collect(),
        });
        Ok(parent.mapped(self.sizes(&sizes)?, axes.collect()))
    }

    fn extract_slice(&mut self, op: &Operation) -> Lowered {
        let (parent, slice) = (self.view(leading::<1>(op)?.0[0])?, self.slice(op, 1)?);
        let view = self.sliced(&parent, &slice, result(op)?)?;
        self.give(op, view)
    }

    /// The view whose dimension `k` is this one's `order[k]`.
    pub fn transposed(&mut self, view: &View, order: &[usize]) -> View {
        let axes = (0..view.rank()).map(|old| self.ir.axis(0, order.iter().position(|source| *source == old)));
        view.mapped(order.iter().map(|old| view.shape[*old].clone()).collect(), axes.collect())
    }

    /// A load that the source spells out.
    pub fn element_of(&mut self, shaped: ValueId, coordinates: &[Scalar]) -> Lowered<Scalar> {
        let view = self.view(shaped)?;
        check_rank(&view, coordinates)?;
        let element = self.ir.read(&view, coordinates);
        self.ir.keep(element);
        Ok(element)
    }

    pub fn set_element(&mut self, view: &View, coordinates: &[Scalar], value: ValueId) -> Lowered {
        check_rank(view, coordinates)?;
        let value = self.scalar_of_type(value, view.element)?;
        self.ir.write(view, coordinates, value);
        Ok(())
    }

    /// The shape of two views that must have the same one.
    pub fn common_shape(&mut self, first: &View, second: &View) -> Lowered<Vec<Index>> {
        require(first.rank() == second.rank(), "the ranks of its operands differ")?;
        first.shape.iter().zip(&second.shape).map(|(first, second)| self.common_extent(first, second)).collect()
    }

    /// The better known of two extents that must be equal, or else the second. Where the operation always runs and
    /// both are extents of arguments, they become one symbol.
    pub fn common_extent(&mut self, first: &Index, second: &Index) -> Lowered<Index> {
        if let (Some(first), Some(second)) = (first.as_constant(), second.as_constant())
            && first != second
        {
            return Err(malformed(format!("its operands have the extents {first} and {second} where they must agree")));
        }
        let is_extent = |var: &VarId| matches!(self.ir.program.variables[*var].kind, VariableKind::Extent(..));
        if let ([Some(first), Some(second)], 0) =
            ([first, second].map(|it| it.as_var().filter(is_extent)), self.ir.level())
        {
            self.ir.equate(first, second);
        }
        let is_product = |extent| self.ir.factors(extent).len() > 1;
        let is_better =
            first.as_constant().is_some() || is_product(first) && !is_product(second) && second.as_constant().is_none();
        Ok(if is_better { first } else { second }.clone())
    }

    pub fn have_one_shape(&self, first: &View, second: &View) -> bool {
        let unified = |extent: &Index| self.ir.unified(extent);
        first.shape.iter().map(unified).eq(second.shape.iter().map(unified))
    }
}

pub fn check_rank(view: &View, coordinates: &[Scalar]) -> Lowered {
    match (coordinates.len(), view.rank()) {
        (given, rank) if given == rank => Ok(()),
        (given, rank) => Err(malformed(format!("it has {given} subscripts for a value of rank {rank}"))),
    }
}

/// How many consecutive dimensions each group holds. There is no group where the other side has rank 0.
fn reassociation(op: &Operation, rank: usize) -> Lowered<Vec<usize>> {
    attribute(op, "reassociation", |groups| {
        let groups: Vec<Vec<i64>> = groups.as_array()?.iter().map(|group| group.integers()).collect::<Option<_>>()?;
        let is_in_order = groups.is_empty() || groups.iter().flatten().copied().eq(0..rank as i64);
        (is_in_order && !groups.contains(&Vec::new())).then(|| groups.iter().map(Vec::len).collect())
    })
}
