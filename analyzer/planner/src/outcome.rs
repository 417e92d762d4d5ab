//! What became of a pair of nests, and why.

use serde::Serialize;

use fusescope_ir::NestId;

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The earlier nest.
    pub source: NestId,
    pub destination: NestId,
    /// How the pair was fused, or the best way that was weighed. Empty if there is none.
    pub strategies: Vec<Strategy>,
    /// How many loops they share in the plan, below those that stood around both. 0 if they stay apart.
    pub depth: usize,
    pub figures: Figures,
    /// `None` if they were fused.
    pub refusal: Option<Refusal>,
}

/// A way to bring two nests into one loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Strategy {
    /// Iteration by iteration.
    Align,
    /// One nest runs some iterations behind the other.
    Shift,
    /// An inner loop is brought outside first.
    Interchange,
    /// One loop runs backwards.
    Reverse,
    /// One loop is cut into strips, so that both advance at the same rate.
    Tile,
    /// Each iteration of the consumer computes the slice of the producer that it needs.
    Recompute,
    /// The producer's expression is computed at each use.
    Inline,
    /// No dependence links the nests; they read the same data.
    Sibling,
    /// A nest's range is cut, or its statements are distributed, so that a part of it can fuse.
    Split,
    /// A sum is corrected whenever the running maximum that it needs grows. That changes rounding.
    Rescale,
}

/// The cost model's view of one fusion. A figure is `None` while a size that it needs is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Figures {
    /// The time that the fusion saves; negative if it loses some. Those of the fused pairs add up to the plan's saving.
    /// `None`, too, for a pair that has no fusion to price.
    pub seconds_saved: Option<f64>,
    /// Memory traffic that the fusion saves; negative if it adds some.
    pub bytes_saved: Option<i64>,
    /// Scalar operations that are done again.
    pub extra_work: Option<u64>,
    /// Bytes that must stay near the processor from one fused iteration to the next.
    pub footprint: Option<u64>,
    /// Bytes of cache or shared memory that the footprint is held against.
    pub capacity: u64,
    /// Iterations of the outer loop that can run at once, in the less parallel nest.
    pub parallelism_before: Option<u64>,
    /// The same for the fused loop.
    pub parallelism_after: Option<u64>,
    /// Bytes of accesses that no longer walk memory element by element.
    pub strided_bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    Forbidden,
    /// Only pinned fusions were asked for.
    NotPinned,
    /// What starts on this line must run after the source and before the destination.
    Between {
        line: u32,
    },
    /// The nest holds a call, an opaque operation or a bound that depends on data, on this line.
    Rigid {
        line: u32,
    },
    /// No shift, interchange, reversal or recomputation keeps the dependences and lets the loops overlap.
    Dependence,
    /// Each could fuse with the other, but not along the loop that it shares with its other partners.
    OtherFusions,
    Parallelism,
    /// A contraction keeps a kernel of its own shape.
    KernelShape,
    /// A contraction would gain next to nothing, and become loops.
    NamedOperation,
    Footprint,
    Stride,
    Recomputation,
    Vectorization,
    /// It is predicted to take longer, for no one of the reasons above.
    Slower,
    Budget,
    /// The checker could not confirm the fused program.
    Unconfirmed,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Between { line } => {
                return write!(f, "line {line} must run after one nest and before the other");
            }
            Self::Rigid { line } => {
                return write!(f, "the loops around line {line} must stay as they are");
            }
            Self::Forbidden => "a decision forbids it",
            Self::NotPinned => "it is not pinned",
            Self::Dependence => "no shift, interchange, reversal or recomputation keeps the dependences in order",
            Self::OtherFusions => "it does not fit the fusions that gain more",
            Self::Parallelism => "the fused loop would give up parallelism that the device needs",
            Self::KernelShape => "a contraction would lose its tiled kernel",
            Self::NamedOperation => "a contraction would gain next to nothing, and no longer be a named operation",
            Self::Footprint => "the data that the fused loop reuses would no longer fit in fast memory",
            Self::Stride => "the new loop order would walk memory with a stride, which costs more than it saves",
            Self::Recomputation => "computing the values again would cost more than the traffic it saves",
            Self::Vectorization => "the fused loop would no longer vectorise, which costs more than it saves",
            Self::Slower => "fused, they are predicted to take longer",
            Self::Budget => "the solver's budget ran out",
            Self::Unconfirmed => "the checker could not confirm the fused program",
        })
    }
}

impl std::fmt::Display for Strategy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Align => "align",
            Self::Shift => "shift",
            Self::Interchange => "interchange",
            Self::Reverse => "reverse",
            Self::Tile => "tile",
            Self::Recompute => "recompute",
            Self::Inline => "inline",
            Self::Sibling => "sibling",
            Self::Split => "split",
            Self::Rescale => "rescale",
        })
    }
}

impl Figures {
    /// The cost model saturates, and a figure that has is unknown.
    #[doc(hidden)]
    pub fn without_overflow(self) -> Self {
        let figures = self;
        let known = |figure: Option<u64>| figure.filter(|&it| it < u64::MAX);
        Figures {
            seconds_saved: figures.seconds_saved.filter(|it| it.is_finite()),
            bytes_saved: figures.bytes_saved.filter(|it| ![i64::MIN, i64::MAX].contains(it)),
            extra_work: known(figures.extra_work),
            footprint: known(figures.footprint),
            parallelism_before: known(figures.parallelism_before),
            parallelism_after: known(figures.parallelism_after),
            strided_bytes: known(figures.strided_bytes),
            ..figures
        }
    }
}
