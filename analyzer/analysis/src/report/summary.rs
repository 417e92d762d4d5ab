//! The answer in brief: where a function's time goes, and what would gain most.

use schemars::JsonSchema;
use serde::Serialize;

use fusescope_words::counted;

use super::{Function, Kernel, Nest, Plan};

/// Where the time goes, and what to do next. It is empty while a size is unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Summary {
    /// What bounds the time, and whether more fusion can help, in whole sentences.
    pub conclusion: Option<String>,
    /// The plan's kernels, with those of repeated layers together, the costliest first.
    pub hot_spots: Vec<HotSpot>,
    /// The few changes that could gain most, the largest gain first.
    pub advice: Vec<Advice>,
}

/// Kernels or loops of one structure and one label.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct HotSpot {
    /// Their positions among the plan's kernels. There is one at least.
    pub kernels: Vec<usize>,
    /// Their predicted time in all.
    pub seconds: f64,
}

/// A change that could save time.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Advice {
    /// The most that it is predicted to save, in all the places that it is about.
    pub seconds: f64,
    /// In how many layers the finding repeats.
    pub count: usize,
    /// Two nests, if it is about their fusion; otherwise the nest where it would gain most.
    pub nests: Vec<usize>,
    /// What costs the time.
    pub finding: String,
    /// What to change.
    pub change: String,
}

/// Memory traffic, by what is moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Traffic {
    /// Arguments that are only read, and constants: inputs and weights.
    pub inputs: u64,
    /// Results, and arguments that are written.
    pub outputs: u64,
    /// What one kernel or loop hands to another.
    pub temporaries: u64,
}

/// What the whole machine can do at best.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Peaks {
    /// Its cores or multiprocessors.
    pub units: u64,
    /// From its memory.
    pub bytes_per_second: f64,
    /// From its last cache.
    pub cache_bytes_per_second: f64,
    /// In f32. A multiply-add counts as two.
    pub operations_per_second: f64,
    /// The time to start a kernel.
    pub launch_seconds: f64,
}

/// Outermost nests that repeat one layer several times in a row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Repeat {
    /// The first nest of the first layer.
    pub first: usize,
    /// The nests in one layer.
    pub length: usize,
    /// The layers.
    pub count: usize,
    /// The nests amid the first layer that belong to no layer, sorted. What all layers need, such as a tensor of zeros,
    /// is made only there.
    pub shared: Vec<usize>,
}

impl Repeat {
    /// The nests of all its layers, and the shared ones.
    pub fn nests(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.length * self.count + self.shared.len()
    }

    pub(crate) fn shared_before(&self, nest: usize) -> usize {
        self.shared.partition_point(|&it| it < nest)
    }

    /// The nest at this position of the first layer.
    pub(crate) fn nest_at(&self, position: usize) -> usize {
        self.shared.iter().fold(self.first + position, |nest, &shared| nest + usize::from(shared <= nest))
    }
}

impl Traffic {
    /// The sum of the three.
    pub fn total(&self) -> u64 {
        self.inputs.saturating_add(self.outputs).saturating_add(self.temporaries)
    }

    /// Each part with its name.
    pub fn parts(&self) -> [(&'static str, u64); 3] {
        [("inputs and weights", self.inputs), ("outputs", self.outputs), ("temporaries", self.temporaries)]
    }
}

impl Peaks {
    /// The time that no form of this kernel can beat.
    pub(crate) fn least_seconds(&self, kernel: &Kernel) -> f64 {
        let memory = kernel.bytes as f64 / self.bytes_per_second;
        memory.max(kernel.operations as f64 / self.operations_per_second).min(kernel.seconds)
    }
}

impl Plan {
    /// The nests in each loop of the fused program, outer loops first. Unlike `groups`, it leaves out dropped nests.
    pub fn loops(&self) -> Vec<Vec<usize>> {
        let is_kept = |nest: &usize| self.removed.binary_search(nest).is_err();
        let loops = self.groups.iter().chain(&self.inner).map(|it| it.iter().copied().filter(is_kept).collect());
        let mut loops: Vec<Vec<usize>> = loops.filter(|nests: &Vec<usize>| !nests.is_empty()).collect();
        loops.dedup();
        loops
    }

    /// `kernel`, or `loop` if it is priced as loops on one core.
    pub(crate) fn unit(&self) -> &'static str {
        if self.kernels.iter().flatten().any(|it| it.shape != "loop") { "kernel" } else { "loop" }
    }
}

impl Function {
    /// Such as `5 nests → 3 loops`, with inner nests counted. Kernels are named where they are not one to a loop.
    pub fn headline(&self) -> String {
        let (loops, dropped) = (self.plan.loops(), self.plan.removed.len());
        let nests = counted(self.nests.len(), "nest");
        let kernels = self.plan.kernels.as_ref().filter(|_| self.plan.unit() == "kernel").map_or(loops.len(), Vec::len);
        let mut left = counted(loops.len(), "loop");
        if kernels != loops.len() {
            left += &format!(" in {}", counted(kernels, "kernel"));
        }
        let shares_kernels = self.plan.kernels.iter().flatten().any(|it| it.rescaled && it.nests.len() > 1);
        match (shares_kernels || loops.iter().any(|nests| nests.len() > 1), dropped) {
            _ if self.nests.is_empty() => "no loop nests".to_owned(),
            (false, 0) => format!("{nests}, none fused"),
            (_, 0) => format!("{nests} → {left}"),
            _ => format!("{nests} → {left} ({dropped} dropped)"),
        }
    }

    /// The outermost nest around a nest, or that nest itself.
    pub fn outermost(&self, nest: usize) -> &Nest {
        let nest = &self.nests[nest];
        nest.parent.map_or(nest, |parent| self.outermost(parent))
    }

    /// For each nest, the predicted time of the kernels that it names, with those of the nests inside it.
    pub fn seconds_by_nest(&self) -> Vec<f64> {
        let mut seconds = vec![0.0; self.nests.len()];
        for kernel in self.plan.kernels.iter().flatten() {
            let around = std::iter::successors(kernel.main, |&nest| self.nests[nest].parent);
            around.for_each(|nest| seconds[nest] += kernel.seconds);
        }
        seconds
    }

    /// The repeated layers that hold an outermost nest, and its counterpart in the first of them.
    pub fn repeat_of(&self, nest: usize) -> Option<(&Repeat, usize)> {
        let repeat = self.repeats.get(self.repeats.partition_point(|it| it.nests().end <= nest))?;
        let position = nest.checked_sub(repeat.first)? - repeat.shared_before(nest);
        repeat.shared.binary_search(&nest).is_err().then(|| (repeat, repeat.nest_at(position % repeat.length)))
    }
}
