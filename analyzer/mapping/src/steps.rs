//! What a program is mapped to.

use fusescope_ir::{BufferId, Condition, Define, Index, StatementId};
use fusescope_transform::{Axis, Band};

use crate::tile_form::TileForm;
use crate::{Target, Variant, WGSL_GROUPS};

/// Threads that run at once in a kernel with private buffers in device memory, and the fewest groups for them.
const SCRATCH_THREADS: i64 = 1 << 17;
const SCRATCH_GROUPS: i64 = 64;

/// What the host does.
pub enum HostStep {
    Allocate(BufferId),
    /// With the statements that the kernel came from.
    Launch(Task, Vec<StatementId>),
    Loop(Axis, Vec<HostStep>),
    If(Condition, Vec<HostStep>, Vec<HostStep>),
    Read(Define),
}

/// One kernel. Each point of its band goes to a team of threads.
pub struct Task {
    pub band: Band,
    pub style: Style,
    /// In a work-group; a multiple of `team`.
    pub threads: i64,
    pub team: i64,
    /// Neighbouring iterations that a thread takes as one vector: of the band's last axis if it works alone, and
    /// otherwise of the loops whose arrays the team keeps in registers.
    pub lanes: i64,
    /// What runs in its place if the sizes of a launch allow.
    pub variant: Option<Box<Variant>>,
    /// If it has one, that takes the place of threads, teams and lanes.
    pub form: Option<Box<TileForm>>,
}

impl Task {
    /// Each thread works alone.
    pub(crate) fn in_threads(band: Band, style: Style, threads: i64, lanes: i64) -> Self {
        Self { band, style, threads, team: 1, lanes, variant: None, form: None }
    }

    /// With the threads of a team, and the teams of a work-group.
    pub(crate) fn in_teams(band: Band, style: Style, [team, teams]: [i64; 2], lanes: i64) -> Self {
        Self {
            band,
            style,
            threads: team * teams,
            team,
            lanes: if team > 1 { lanes } else { 1 },
            variant: None,
            form: None,
        }
    }

    pub(crate) fn with_style(mut self, style: Style) -> Self {
        self.variant.iter_mut().for_each(|variant| variant.task.style = style);
        Self { style, ..self }
    }

    /// The points of the band that a team takes as one.
    pub fn point_lanes(&self) -> i64 {
        if self.team == 1 { self.lanes } else { 1 }
    }

    /// How many such points lie along each axis.
    pub fn point_counts(&self) -> Vec<Index> {
        chunk_counts(&self.band.axes, self.point_lanes())
    }

    /// The points that each team takes in turn.
    pub fn rounds(&self, target: &Target) -> i64 {
        if self.style == Style::Pointwise && self.threads > 1 { target.turns() } else { 1 }
    }

    pub fn points_per_group(&self, target: &Target) -> i64 {
        self.threads / self.team * self.rounds(target)
    }

    /// Each group needs a slot of every private buffer in device memory, so such a kernel loops over its points.
    pub fn most_groups_with_scratch(&self) -> i64 {
        if self.threads == 1 { SCRATCH_GROUPS } else { (SCRATCH_THREADS / self.threads).min(WGSL_GROUPS) }
    }
}

/// The extents of a box whose last axis goes in chunks of `lanes`.
pub fn chunk_counts(axes: &[Axis], lanes: i64) -> Vec<Index> {
    let mut counts: Vec<_> = axes.iter().map(|axis| Index::max_of([axis.count.clone(), 0.into()])).collect();
    counts.last_mut().into_iter().for_each(|last| *last = last.ceil_div(lanes));
    counts
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Pointwise,
    /// Pointwise, in tiles through which inputs are transposed.
    Transposed,
    Stencil,
    Rows,
    Columns,
    Partials,
    Tiles,
    /// Tiles of attention, with a running maximum.
    Rescaled,
    /// Rows of a softmax, with a running maximum.
    RescaledRows,
    /// Strips of rows, with partial sums of their columns.
    RowsAndColumns,
    Single,
}

impl Style {
    pub fn is_rescaled(self) -> bool {
        matches!(self, Self::Rescaled | Self::RescaledRows)
    }

    /// As the manifest spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pointwise | Self::Transposed => "pointwise",
            Self::Stencil => "stencil",
            Self::Rows | Self::RescaledRows | Self::RowsAndColumns => "rows",
            Self::Columns => "columns",
            Self::Partials => "partials",
            Self::Tiles | Self::Rescaled => "tiles",
            Self::Single => "single",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Pointwise => "every point is independent",
            Self::Transposed => "every point is independent, and inputs are transposed a tile at a time",
            Self::Stencil => "a thread takes several rows, which share their loads",
            Self::Rows => "the loops over each row are spread over threads or vectors",
            Self::Columns => "each point runs its inner loops in order",
            Self::Partials => "partial results of a reduction, which the next kernel combines",
            Self::Tiles => "a contraction in tiles, with the work before and after it",
            Self::Rescaled => "attention in tiles, whose sums are rescaled whenever their maximum grows",
            Self::RescaledRows => "each row in chunks, whose sum is rescaled whenever its maximum grows",
            Self::RowsAndColumns => {
                "strips of rows, and their part of each column's sum, which the next kernel combines"
            }
            Self::Single => "one work-group runs it all",
        }
    }
}

pub fn ceil_div(count: i64, divisor: i64) -> i64 {
    count.saturating_add(divisor - 1).div_euclid(divisor)
}

/// The least power of two that is not below `count`, but at most `limit`.
pub fn power_of_two(count: i64, limit: i64) -> i64 {
    (count.clamp(1, limit) as u64).next_power_of_two() as i64
}
