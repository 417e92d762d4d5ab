//! When each iteration of some nests runs, once they share loops.

use fusescope_ir::{Index, VarId};

/// The loop that a nest gives to a fused loop. Its iteration `var` runs at `(scale · var + offset) floordiv strip`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LoopChoice {
    /// How many of the nest's own loops stand around it.
    pub position: usize,
    pub var: VarId,
    /// Negative if the loop runs backwards.
    pub scale: i64,
    /// Uses no variable that the nests bind.
    pub offset: Index,
    pub strip: i64,
}

/// One fused loop: a choice for each nest. Only a loop that runs once may have none for some.
pub type Dimension = Vec<Option<LoopChoice>>;

/// `{ nest[i] -> [t0, t1, …] }`. Instances with equal times run in their original order. A statement that stands
/// before or after a chosen loop runs before or after the whole fused loop.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Schedule {
    /// Outermost first.
    pub dimensions: Vec<Dimension>,
}

impl LoopChoice {
    /// The loop as it stands.
    pub fn plain(position: usize, var: VarId) -> Self {
        Self { position, var, scale: 1, offset: 0.into(), strip: 1 }
    }

    pub fn is_reversed(&self) -> bool {
        self.scale < 0
    }

    pub fn time(&self) -> Index {
        self.time_of(&self.var.into())
    }

    pub fn time_of(&self, value: &Index) -> Index {
        self.offset.plus_scaled(value, self.scale).floor_div(self.strip)
    }

    pub fn renamed(&self, new: &impl Fn(VarId) -> VarId) -> Self {
        Self { var: new(self.var), offset: self.offset.rename(new), ..*self }
    }
}

impl Schedule {
    pub fn depth(&self) -> usize {
        self.dimensions.len()
    }

    /// The choices of one nest, outermost first.
    pub fn of(&self, nest: usize) -> impl Iterator<Item = &LoopChoice> {
        self.dimensions.iter().filter_map(move |dimension| dimension[nest].as_ref())
    }

    /// Whether a nest's iterations change their order among themselves.
    pub fn reorders(&self, nest: usize) -> bool {
        let mut choices = self.of(nest).enumerate();
        choices.any(|(depth, it)| it.position != depth || it.is_reversed())
            || self.of(nest).zip(self.of(nest).skip(1)).any(|(outer, _)| outer.strip > 1)
    }

    /// That of the first and the last nest alone.
    pub fn of_ends(&self) -> Self {
        let ends = |dimension: &Dimension| vec![dimension[0].clone(), dimension[dimension.len() - 1].clone()];
        Self { dimensions: self.dimensions.iter().map(ends).collect() }
    }

    pub fn prefix(&self, depth: usize) -> Self {
        Self { dimensions: self.dimensions[..depth].to_vec() }
    }

    pub fn renamed(&self, new: &impl Fn(VarId) -> VarId) -> Self {
        let renamed = |dimension: &Dimension| dimension.iter().map(|it| Some(it.as_ref()?.renamed(new))).collect();
        Self { dimensions: self.dimensions.iter().map(renamed).collect() }
    }
}
