//! How the elements that an access reaches become an operand of a `linalg.generic`.

use fusescope_ir::{Atom, BufferId, Index, Loop, VarId};

/// A buffer is reshaped, then sliced, and then indexed by a map without divisions, which compilers can tile.
#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    pub buffer: BufferId,
    /// In the buffer's own shape.
    pub subscripts: Vec<Index>,
    pub reshaped: Option<Vec<Index>>,
    pub slice: Option<Vec<Range>>,
    pub map: Vec<Index>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub offset: Index,
    pub size: Index,
    pub stride: i64,
}

impl Operand {
    /// `None` if the elements must be extracted one by one. Every loop counts from 0 in steps of 1.
    pub fn new(buffer: BufferId, shape: &[Index], subscripts: &[Index], loops: &[&Loop]) -> Option<Self> {
        let operand = |reshaped, (slice, map)| Self { buffer, subscripts: subscripts.to_vec(), reshaped, slice, map };
        let direct = sliced(shape, subscripts, loops).map(|found| operand(None, found));
        if direct.as_ref().is_some_and(|direct| !direct.has_window()) {
            return direct;
        }
        let through_reshape = unflattened(shape, subscripts, loops).and_then(|(shape, subscripts)| {
            sliced(&shape, &subscripts, loops).map(|found| operand(Some(shape), found))
        });
        through_reshape.or(direct)
    }

    fn has_window(&self) -> bool {
        self.map.iter().any(|result| result.terms().len() > 1)
    }

    pub fn uses(&self, var: VarId) -> bool {
        self.map.iter().any(|result| result.uses(var))
    }

    /// Whether the loops that it uses reach each element of the buffer exactly once.
    pub fn is_whole(&self) -> bool {
        let is_first_use =
            |(position, result): (usize, &Index)| result.as_var().is_none() || !self.map[..position].contains(result);
        self.slice.is_none() && !self.has_window() && self.map.iter().enumerate().all(is_first_use)
    }
}

/// The slice, unless that is everything, and the map into it.
fn sliced(shape: &[Index], subscripts: &[Index], loops: &[&Loop]) -> Option<(Option<Vec<Range>>, Vec<Index>)> {
    let (mut ranges, mut map) = (Vec::new(), Vec::new());
    for (extent, subscript) in shape.iter().zip(subscripts) {
        let used: Vec<&&Loop> = loops.iter().filter(|it| subscript.uses(it.var)).collect();
        if !used.iter().all(|it| subscript.is_linear_in(it.var) && subscript.coefficient(it.var) > 0) {
            return None;
        }
        let moving = used
            .iter()
            .fold(Index::default(), |sum, it| sum.plus_scaled(&it.var.into(), subscript.coefficient(it.var)));
        let offset = subscript - &moving;
        let (range, result) = match used[..] {
            [] => (Range { offset, size: 1.into(), stride: 1 }, moving),
            [only] => {
                (Range { offset, size: only.upper.clone(), stride: subscript.coefficient(only.var) }, only.var.into())
            }
            _ => (Range { size: extent - &offset, offset, stride: 1 }, moving),
        };
        ranges.push(range);
        map.push(result);
    }
    let is_all =
        |(range, extent): (&Range, &Index)| *range == Range { offset: 0.into(), size: extent.clone(), stride: 1 };
    Some(((!ranges.iter().zip(shape).all(is_all)).then_some(ranges), map))
}

/// A shape of as many elements in which each loop has a dimension of its own, and the subscripts there.
fn unflattened(shape: &[Index], subscripts: &[Index], loops: &[&Loop]) -> Option<(Vec<Index>, Vec<Index>)> {
    let (mut position, mut room) = (Index::default(), 1i64);
    for (extent, subscript) in shape.iter().zip(subscripts).rev() {
        position = position.plus_scaled(subscript, room);
        room = room.checked_mul(extent.as_constant()?)?;
    }
    let position = position.rejoined();
    let mut strides = Vec::new();
    for (atom, stride) in position.terms() {
        let Atom::Var(var) = atom else { return None };
        let trips = loops.iter().find(|it| it.var == *var)?.upper.as_constant()?;
        strides.extend((trips != 1).then_some((*stride, *var, trips)));
    }
    strides.sort_unstable_by(|a, b| b.cmp(a));
    let (mut rest, mut extents, mut subscripts) = (position.constant_term(), Vec::new(), Vec::new());
    for (stride, var, trips) in strides {
        if stride <= 0 || rest < 0 || room % stride != 0 || rest / stride + trips > room / stride {
            return None;
        }
        extents.push(Index::from(room / stride));
        subscripts.push(Index::from(var) + rest / stride);
        (room, rest) = (stride, rest % stride);
    }
    if room > 1 {
        extents.push(room.into());
        subscripts.push(rest.into());
    }
    (!extents.is_empty()).then_some((extents, subscripts))
}
