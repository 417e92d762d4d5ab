//! Memrefs, tensors and vectors as ways to reach the elements of something else.

use std::rc::Rc;

use fusescope_ir::{BufferId, Index, IntPredicate, ScalarType};

use super::{Builder, Scalar};

#[derive(Clone)]
pub struct View {
    pub source: Source,
    pub element: ScalarType,
    pub shape: Vec<Index>,
    /// From the view's coordinates to the source's. The last step is taken first.
    steps: Vec<Rc<Step>>,
    /// It has every element of the source, in the source's row-major order.
    pub is_whole: bool,
}

#[derive(Clone, PartialEq)]
pub enum Source {
    Buffer(BufferId),
    /// Every element is this.
    Splat(Scalar),
    /// The elements of a short vector, as a source of rank 1.
    Lanes(Rc<[Scalar]>),
    /// True where each coordinate is below its end.
    Mask(Rc<[Scalar]>),
}

/// One coordinate of a parent: `offset + Σ stride · the child's coordinate at a position`.
pub struct Axis {
    pub offset: Scalar,
    pub strides: Vec<(usize, Scalar)>,
}

enum Step {
    Linear(Vec<Axis>),
    /// Each coordinate is a row-major position in a group of the parent's dimensions, which have these extents.
    Unflatten(Vec<Vec<Index>>),
}

impl View {
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn buffer(&self) -> Option<BufferId> {
        match self.source {
            Source::Buffer(buffer) => Some(buffer),
            _ => None,
        }
    }

    /// The buffer of which it is all, in the buffer's own shape.
    pub fn as_buffer(&self) -> Option<BufferId> {
        self.buffer().filter(|_| self.steps.is_empty())
    }

    /// Whether both were made by the same steps from one source.
    pub fn is_same(&self, other: &View) -> bool {
        self.source == other.source && self.steps.iter().map(Rc::as_ptr).eq(other.steps.iter().map(Rc::as_ptr))
    }

    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// A view of this one, whose coordinates `axes` gives.
    pub fn mapped(&self, shape: Vec<Index>, axes: Vec<Axis>) -> View {
        self.through(Step::Linear(axes), shape)
    }

    fn through(&self, step: Step, shape: Vec<Index>) -> View {
        let mut steps = self.steps.clone();
        steps.extend((!matches!(self.source, Source::Splat(_))).then(|| Rc::new(step)));
        View { source: self.source.clone(), element: self.element, shape, steps, is_whole: false }
    }
}

impl Builder {
    pub fn view(&self, buffer: BufferId) -> View {
        let (element, shape) = (self.program.buffers[buffer].element, self.program.buffers[buffer].shape.clone());
        View { source: Source::Buffer(buffer), element, shape, steps: Vec::new(), is_whole: true }
    }

    pub fn splat(&self, value: Scalar, shape: Vec<Index>) -> View {
        View { source: Source::Splat(value), element: self[value].ty, shape, steps: Vec::new(), is_whole: false }
    }

    /// There must be one lane for each element of the shape, in row-major order.
    pub fn lanes(&mut self, lanes: Vec<Scalar>, element: ScalarType, shape: Vec<Index>) -> View {
        let (source, count) = (Source::Lanes(lanes.as_slice().into()), vec![Index::from(lanes.len() as i64)]);
        let flat = View { source, element, shape: count, steps: Vec::new(), is_whole: true };
        self.reshaped(&flat, shape)
    }

    /// There must be one end for each dimension, or one if there is none.
    pub fn mask(&mut self, ends: Vec<Scalar>, shape: Vec<Index>) -> View {
        let (source, element) = (Source::Mask(ends.into()), ScalarType::BOOL);
        let mask = View { source, element, shape, steps: Vec::new(), is_whole: false };
        if mask.rank() == 0 { mask.mapped(Vec::new(), vec![self.axis(0, None)]) } else { mask }
    }

    /// Whether nothing has given it a value.
    pub fn is_empty(&self, view: &View) -> bool {
        matches!(view.source, Source::Splat(value) if self.is_undefined(value))
    }

    /// The axis that starts at `offset` and follows the child's coordinate at `position`, if there is one.
    pub fn axis(&mut self, offset: impl Into<Index>, position: Option<usize>) -> Axis {
        let one = self.index(1);
        Axis { offset: self.index(offset), strides: position.map(|position| (position, one)).into_iter().collect() }
    }

    /// The same view, with extents that are known to equal its own.
    pub fn with_extents(&mut self, view: &View, shape: Vec<Index>) -> View {
        self.regrouped(view, shape, &vec![(1, 1); view.rank()])
    }

    /// The same elements, in the same row-major order, under another shape.
    pub fn reshaped(&mut self, view: &View, shape: Vec<Index>) -> View {
        // Starting again from the buffer keeps a chain of reshapes from piling up divisions.
        let base = view.buffer().filter(|_| view.is_whole).map(|buffer| self.view(buffer));
        let (from, groups) = match base.and_then(|base| Some((matching_groups(&base.shape, &shape)?, base))) {
            Some((groups, base)) => (base, groups),
            None => (view.clone(), matching_groups(&view.shape, &shape).unwrap_or(vec![(view.rank(), shape.len())])),
        };
        self.regrouped(&from, shape, &groups)
    }

    /// Like [`reshaped`](Self::reshaped), where each group says how many dimensions of the view and of the new shape
    /// hold the same elements.
    pub fn regrouped(&mut self, view: &View, shape: Vec<Index>, groups: &[(usize, usize)]) -> View {
        if view.shape == shape {
            return view.clone();
        }
        let (mut old, mut first, mut extents, mut axes) = (&view.shape[..], 0, Vec::new(), Vec::new());
        for &(old_count, new_count) in groups {
            extents.push(old[..old_count].to_vec());
            old = &old[old_count..];
            let (zero, mut stride, mut strides) = (self.index(0), self.index(1), Vec::new());
            for position in (first..first + new_count).rev().filter(|position| shape[*position] != 1.into()) {
                strides.push((position, stride));
                let extent = self.index(&shape[position]);
                stride = self.plus_product(zero, stride, extent);
            }
            axes.push(Axis { offset: zero, strides });
            first += new_count;
        }
        let reshaped = view.through(Step::Unflatten(extents), Vec::new()).mapped(shape, axes);
        View { is_whole: view.is_whole, ..reshaped }
    }

    /// The source's coordinates of an element.
    pub fn resolve(&mut self, view: &View, coordinates: &[Scalar]) -> Vec<Scalar> {
        let mut coordinates = coordinates.to_vec();
        for step in view.steps.iter().rev() {
            coordinates = match &**step {
                Step::Linear(axes) => axes.iter().map(|axis| self.along(axis, &coordinates)).collect(),
                Step::Unflatten(groups) => {
                    coordinates.iter().zip(groups).flat_map(|(flat, extents)| self.unflatten(*flat, extents)).collect()
                }
            };
        }
        coordinates
    }

    fn subscripts(&mut self, view: &View, coordinates: &[Scalar]) -> Vec<Scalar> {
        self.resolve(view, coordinates).into_iter().map(|coordinate| self.subscript(coordinate, false)).collect()
    }

    fn along(&mut self, axis: &Axis, coordinates: &[Scalar]) -> Scalar {
        let terms = axis.strides.iter();
        terms.fold(axis.offset, |sum, (position, stride)| self.plus_product(sum, coordinates[*position], *stride))
    }

    fn unflatten(&mut self, mut flat: Scalar, extents: &[Index]) -> Vec<Scalar> {
        let mut coordinates = vec![self.index(0); extents.len()];
        let outermost = extents.iter().position(|extent| *extent != 1.into()).unwrap_or(0);
        for (position, extent) in extents.iter().enumerate().skip(outermost).rev() {
            if position == outermost {
                coordinates[position] = flat;
            } else if *extent != 1.into() {
                let extent = self.index(extent);
                (flat, coordinates[position]) = self.split(flat, extent);
            }
        }
        coordinates
    }

    pub fn read(&mut self, view: &View, coordinates: &[Scalar]) -> Scalar {
        let coordinates = self.subscripts(view, coordinates);
        match &view.source {
            Source::Buffer(buffer) => self.load(*buffer, coordinates),
            Source::Splat(value) => *value,
            Source::Lanes(lanes) => self.pick(lanes, coordinates[0], view.element),
            Source::Mask(ends) => {
                let within = coordinates.iter().zip(ends.iter()).fold(None, |all, (coordinate, end)| {
                    let is_below = self.compare(IntPredicate::Slt, *coordinate, *end);
                    Some(self.both(all, is_below))
                });
                within.unwrap_or_else(|| self.truth(true))
            }
        }
    }

    fn pick(&mut self, lanes: &[Scalar], position: Scalar, ty: ScalarType) -> Scalar {
        let mut picked = self.undefined(ty);
        if let Some(position) = self.as_integer(position) {
            return lanes.get(position as usize).copied().unwrap_or(picked);
        }
        for (number, lane) in (0..).zip(lanes) {
            let number = self.index(number);
            let is_wanted = self.compare(IntPredicate::Eq, position, number);
            picked = self.select(is_wanted, *lane, picked);
        }
        picked
    }

    /// The view's source must be a buffer.
    pub fn write(&mut self, view: &View, coordinates: &[Scalar], value: Scalar) {
        let subscripts = self.subscripts(view, coordinates);
        if let Source::Buffer(buffer) = view.source {
            self.store(buffer, subscripts, value);
        }
    }

    /// The level of the innermost value that the view is made of, its buffer aside.
    pub fn view_level(&self, view: &View) -> usize {
        let mut values = match &view.source {
            Source::Buffer(_) => Vec::new(),
            Source::Splat(value) => vec![*value],
            Source::Lanes(values) | Source::Mask(values) => values.to_vec(),
        };
        let mut extents: Vec<&Index> = view.shape.iter().collect();
        for step in &view.steps {
            match &**step {
                Step::Unflatten(groups) => extents.extend(groups.iter().flatten()),
                Step::Linear(axes) => {
                    for axis in axes {
                        values.extend(axis.strides.iter().map(|stride| stride.1).chain([axis.offset]));
                    }
                }
            }
        }
        let levels = values.into_iter().map(|value| self[value].level);
        levels.chain(extents.into_iter().map(|extent| self.level_of(extent))).max().unwrap_or(0)
    }
}

/// Cuts two shapes into the shortest runs of dimensions that surely have equally many elements.
fn matching_groups(old: &[Index], new: &[Index]) -> Option<Vec<(usize, usize)>> {
    let (mut old, mut new, mut groups) = (old, new, Vec::new());
    let is_unit = |shape: &[Index]| usize::from(shape.first() == Some(&1.into()));
    while !old.is_empty() || !new.is_empty() {
        let mut group = (is_unit(old), is_unit(new));
        if old.first() == new.first() {
            group = (1, 1);
        } else if group == (0, 0) {
            let (mut old_size, mut new_size) = (1i64, 1i64);
            while group == (0, 0) || old_size != new_size {
                let (shape, count, size) = if old_size <= new_size {
                    (old, &mut group.0, &mut old_size)
                } else {
                    (new, &mut group.1, &mut new_size)
                };
                *size = size.checked_mul(shape.get(*count)?.as_constant()?)?;
                *count += 1;
            }
        }
        (old, new) = (&old[group.0..], &new[group.1..]);
        groups.push(group);
    }
    Some(groups)
}
