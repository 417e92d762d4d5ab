//! What values stand for, and checked access to an operation's operands and attributes.

use fusescope_ir::{BufferId, Index, ScalarType};
use fusescope_mlir::{AffineMap, Attribute, Block, Container, DYNAMIC, Layout, Operation, Type, ValueId};

use super::build::{Scalar, View};
use super::{DEEPEST, Lowered, Lowering, Refusal, malformed, require, unmodelled};

#[derive(Clone)]
pub enum Item {
    Scalar(Scalar),
    Shaped(View),
    /// Of a type that is not modelled. If it may be memory, a buffer stands for that.
    Other(Option<BufferId>),
}

impl<'a> Lowering<'a> {
    pub fn item(&self, value: ValueId) -> Item {
        self.items.get(&value).cloned().unwrap_or(Item::Other(None))
    }

    pub fn name(&self, value: ValueId) -> &'a str {
        &self.tree[value].name
    }

    fn unusable(&self, value: ValueId, wanted: &str) -> Refusal {
        match self.item(value) {
            Item::Other(_) => self.unmodelled_type(value),
            _ => malformed(format!("{} is not {wanted}", self.name(value))),
        }
    }

    pub fn unmodelled_type(&self, value: ValueId) -> Refusal {
        unmodelled(format!("the type of {} is not modelled", self.name(value)))
    }

    pub fn scalar(&self, value: ValueId) -> Lowered<Scalar> {
        match self.items.get(&value) {
            Some(Item::Scalar(scalar)) => Ok(*scalar),
            _ => Err(self.unusable(value, "a scalar")),
        }
    }

    pub fn scalar_of_type(&self, value: ValueId, ty: ScalarType) -> Lowered<Scalar> {
        Some(self.scalar(value)?).filter(|scalar| self.ir[*scalar].ty == ty).ok_or_else(|| self.mistyped(value, ty))
    }

    pub fn mistyped(&self, value: ValueId, wanted: ScalarType) -> Refusal {
        malformed(format!("{} should have the element type {wanted}", self.name(value)))
    }

    pub fn indices(&self, values: &[ValueId]) -> Lowered<Vec<Scalar>> {
        values.iter().map(|value| self.scalar_of_type(*value, ScalarType::Index)).collect()
    }

    pub fn view(&self, value: ValueId) -> Lowered<View> {
        match self.items.get(&value) {
            Some(Item::Shaped(view)) => Ok(view.clone()),
            _ => Err(self.unusable(value, "a memref, a tensor or a vector")),
        }
    }

    /// A shaped value, or a scalar as one of rank 0.
    pub fn view_or_scalar(&self, value: ValueId) -> Lowered<View> {
        self.scalar(value).map(|scalar| self.ir.splat(scalar, Vec::new())).or_else(|_| self.view(value))
    }

    pub fn is(&self, value: ValueId, container: Container) -> bool {
        self.tree.type_of(value).container() == Some(container)
    }

    /// A view that may be written through.
    pub fn memory(&self, value: ValueId) -> Lowered<View> {
        let view = self.view(value)?;
        let is_memory = self.is(value, Container::MemRef) && view.buffer().is_some();
        if is_memory { Ok(view) } else { Err(self.unusable(value, "a memref")) }
    }

    /// The element type of a value whose type is modelled.
    pub fn element(&self, value: ValueId) -> Lowered<ScalarType> {
        let ty = self.tree.type_of(value);
        let is_known = |element: &ScalarType| !(self.reading.is_first_release && matches!(element, ScalarType::F8(_)));
        ty.element()
            .scalar()
            .filter(|element| is_dense(ty) && is_known(element))
            .ok_or_else(|| self.unmodelled_type(value))
    }

    /// The extents of a value's type, with `?` as `None`.
    pub fn declared_shape(&self, value: ValueId) -> Lowered<&'a [Option<i64>]> {
        self.element(value)?;
        self.tree.type_of(value).shape().ok_or_else(|| unmodelled(format!("{} has no rank", self.name(value))))
    }

    /// The extents of a value's type, with each `?` taken from `sizes`.
    pub fn shape_from(&mut self, value: ValueId, sizes: &[ValueId]) -> Lowered<Vec<Index>> {
        let declared = self.declared_shape(value)?.iter().map(|extent| extent.unwrap_or(DYNAMIC));
        let extents = self.mixed(&declared.collect::<Vec<_>>(), sizes)?;
        self.sizes(&extents)
    }

    pub fn sizes(&mut self, extents: &[Scalar]) -> Lowered<Vec<Index>> {
        let shape: Vec<Index> = extents.iter().map(|extent| self.ir.bound(*extent)).collect();
        let mut known = shape.iter().filter_map(Index::as_constant);
        require(known.clone().all(|extent| extent >= 0), "it has a negative size")?;
        require(known.try_fold(8, i64::checked_mul).is_some(), "its size overflows 64 bits")?;
        Ok(shape)
    }

    /// A list of constants, in which each [`DYNAMIC`] stands for the next of `values`.
    pub fn mixed(&mut self, entries: &[i64], values: &[ValueId]) -> Lowered<Vec<Scalar>> {
        let wanted = entries.iter().filter(|entry| **entry == DYNAMIC).count();
        require(wanted == values.len(), "its dynamic sizes or offsets do not match its operands")?;
        let mut dynamic = self.indices(values)?.into_iter();
        let mut given = |entry: i64| if entry == DYNAMIC { dynamic.next() } else { None };
        Ok(entries.iter().map(|entry| given(*entry).unwrap_or_else(|| self.ir.index(*entry))).collect())
    }

    pub fn bind(&mut self, value: ValueId, item: Item) {
        match &item {
            Item::Scalar(scalar) => self.ir.suggest_name(*scalar, &self.tree[value].name),
            Item::Shaped(view) => {
                if let Some(last) = view.buffer().and_then(|buffer| self.temporaries.get_mut(&buffer)) {
                    *last = self.usage.of(value).last.max(*last);
                }
            }
            Item::Other(_) => {}
        }
        self.items.insert(value, item);
    }

    /// Binds a value after checking that the item has its type, so that later stages may rely on types.
    pub fn define(&mut self, value: ValueId, item: Item) -> Lowered {
        let (ty, element) = (self.tree.type_of(value), self.element(value)?);
        let fits = match &item {
            Item::Scalar(scalar) => ty.scalar() == Some(self.ir[*scalar].ty),
            Item::Shaped(view) if view.step_count() > DEEPEST => {
                return Err(unmodelled(format!("it ends a chain of more than {DEEPEST} views")));
            }
            Item::Shaped(view) => {
                require(!view.shape.iter().any(Index::is_overflowed), "its size overflows 64 bits")?;
                ty.container().is_some() && view.element == element && ty.shape().is_none_or(|shape| agree(shape, view))
            }
            Item::Other(_) => false,
        };
        if !fits {
            return Err(malformed(format!("the type of {} does not follow from its operands", self.name(value))));
        }
        self.bind(value, item);
        Ok(())
    }

    /// Defines the operation's only result.
    pub fn give(&mut self, op: &Operation, item: impl Into<Item>) -> Lowered {
        self.define(result(op)?, item.into())
    }

    pub fn define_all(&mut self, values: &[ValueId], items: impl IntoIterator<Item: Into<Item>>) -> Lowered {
        let items: Vec<Item> = items.into_iter().map(Into::into).collect();
        require(values.len() == items.len(), "it has the wrong number of results or block arguments")?;
        values.iter().zip(items).try_for_each(|(value, item)| self.define(*value, item))
    }
}

impl Item {
    /// The buffer that holds its elements, or stands for them.
    pub fn buffer(&self) -> Option<BufferId> {
        match self {
            Self::Shaped(view) => view.buffer(),
            Self::Other(stand_in) => *stand_in,
            Self::Scalar(_) => None,
        }
    }
}

impl From<Scalar> for Item {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl From<View> for Item {
    fn from(view: View) -> Self {
        Self::Shaped(view)
    }
}

fn agree(declared: &[Option<i64>], view: &View) -> bool {
    let agrees =
        |(declared, actual): (&Option<i64>, &Index)| declared.zip(actual.as_constant()).is_none_or(|(a, b)| a == b);
    declared.len() == view.rank() && declared.iter().zip(&view.shape).all(agrees)
}

/// Whether every element has a place of its own, and their number is not left to the hardware.
fn is_dense(ty: &Type) -> bool {
    let Some(shaped) = ty.as_shaped() else { return true };
    let is_sparse = matches!(&shaped.space, Some(Attribute::Other(text)) if text.starts_with("#sparse_tensor"));
    let is_sized = shaped.container != Container::Vector || ty.shape().is_some_and(|shape| !shape.contains(&None));
    shaped.scalable.is_empty() && !is_sparse && is_sized
}

/// Whether a memref's layout is known to put two of its elements in one place.
pub fn overlaps_itself(ty: &Type) -> bool {
    let (Some(shaped), Some(shape)) = (ty.as_shaped(), ty.shape()) else { return false };
    let Layout::Strided { strides, .. } = &shaped.layout else { return false };
    let known = strides.iter().zip(shape).filter_map(|(stride, extent)| Some(((*stride)?.unsigned_abs(), *extent)));
    let mut axes: Vec<(u64, u64)> = known.map(|(stride, extent)| (stride, extent.unwrap_or(2) as u64)).collect();
    axes.retain(|axis| axis.1 > 1);
    axes.sort_unstable();
    let mut reach = 0u64;
    axes.into_iter().any(|(stride, extent)| {
        let overlaps = stride <= reach;
        reach = reach.saturating_add(stride.saturating_mul(extent - 1));
        overlaps
    })
}

pub fn operands<const N: usize>(op: &Operation) -> Lowered<[ValueId; N]> {
    op.operands[..].try_into().map_err(|_| malformed(format!("it needs {N} operands")))
}

/// The first operands, and the rest.
pub fn leading<const N: usize>(op: &Operation) -> Lowered<([ValueId; N], &[ValueId])> {
    let split = op.operands.split_first_chunk().map(|(first, rest)| (*first, rest));
    split.ok_or_else(|| malformed("it has too few operands"))
}

pub fn segments<const N: usize>(op: &Operation) -> Lowered<[&[ValueId]; N]> {
    op.segments().and_then(|segments| segments.try_into().ok()).ok_or_else(|| senseless("operandSegmentSizes"))
}

pub fn result(op: &Operation) -> Lowered<ValueId> {
    match op.results[..] {
        [only] => Ok(only),
        _ => Err(malformed("it needs one result")),
    }
}

pub fn body(op: &Operation, region: usize) -> Lowered<&Block> {
    op.body(region).ok_or_else(|| unmodelled("its region is not one block"))
}

pub fn senseless(attribute: &str) -> Refusal {
    malformed(format!("its `{attribute}` is missing or makes no sense"))
}

pub fn attribute<'a, T>(op: &'a Operation, name: &str, read: impl FnOnce(&'a Attribute) -> Option<T>) -> Lowered<T> {
    op.attribute(name).and_then(read).ok_or_else(|| senseless(name))
}

pub fn integers(op: &Operation, name: &str) -> Lowered<Vec<i64>> {
    attribute(op, name, Attribute::integers)
}

pub fn map<'a>(op: &'a Operation, name: &str) -> Lowered<&'a AffineMap> {
    attribute(op, name, Attribute::as_map)
}

/// A dimension below `rank`.
pub fn dimension(op: &Operation, name: &str, rank: usize) -> Lowered<usize> {
    attribute(op, name, |value| usize::try_from(value.as_integer()?).ok().filter(|dimension| *dimension < rank))
}

/// Different dimensions below `rank`.
pub fn dimensions(op: &Operation, name: &str, rank: usize) -> Lowered<Vec<usize>> {
    let mut is_free = vec![true; rank];
    let mut take =
        |entry: i64| usize::try_from(entry).ok().filter(|at| is_free.get_mut(*at).is_some_and(std::mem::take));
    integers(op, name)?.into_iter().map(|entry| take(entry).ok_or_else(|| senseless(name))).collect()
}

pub fn permutation(op: &Operation, name: &str, rank: usize) -> Lowered<Vec<usize>> {
    Some(dimensions(op, name, rank)?).filter(|all| all.len() == rank).ok_or_else(|| senseless(name))
}
