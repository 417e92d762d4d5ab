//! A window on the iteration spaces of two nests, for drawing.
//!
//! Each nest shows at most two of its loops. A point stands for every iteration with those two values, so the solver
//! projects the other loops away and only the window is enumerated.

mod projection;
mod setting;
mod sketch;

use fusescope_dependence::nest_pair::NestPair;
use fusescope_dependence::unit::{PolyStatements, Units};
use fusescope_interp::symbol_values;
use fusescope_ir::{Condition, Id, Index, NestId};
use fusescope_legality::frame::Frame;
use fusescope_poly::{Range, Solver};

use crate::Analysis;
use crate::report::{Candidate, DependenceKind, Witness};
use projection::Projection;

/// The most values that a window shows along one axis.
pub const LARGEST_WINDOW: usize = 32;

/// The iterations of two nests, and the dependences between them.
#[derive(Clone, Debug)]
pub struct Spaces {
    /// The source's, then the destination's.
    pub grids: [Grid; 2],
    /// Sorted by destination.
    pub arrows: Vec<Arrow>,
    /// The buffers that arrows name.
    pub buffers: Vec<String>,
    /// The values that symbols and the loops around both nests have in this picture.
    pub values: Vec<(String, i64)>,
    /// The first pair that fusion would flip at those values.
    pub witness: Option<Witness>,
    /// Its source and destination among the grids' points, if the windows hold both.
    pub witness_points: Option<[usize; 2]>,
    pub repaired: Repaired,
    budget: u64,
}

/// What the candidate's repair does to the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repaired {
    /// There is no repair, or none that moves these two nests.
    Unchanged,
    /// Points move to their [`Point::after`].
    Moved,
    /// Points stay, and each destination iteration runs the source points that it needs first.
    Recomputed,
}

/// The part of one nest that is shown.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The loops that can be axes, outermost first.
    pub loops: Vec<Axis>,
    pub window: Window,
    /// Those in the window that run, row by row.
    pub points: Vec<Point>,
    /// The repair makes the loop along the columns the outer one, so [`Point::after`] has them as rows.
    pub is_transposed: bool,
    accesses: Vec<Reach>,
    /// Where the plan splits the nest: along the rows (0) or the columns (1), and before which value.
    cuts: Vec<(usize, i64)>,
}

/// A loop, with the least and greatest value that it takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    pub name: String,
    pub first: i64,
    pub last: i64,
    pub step: i64,
}

/// Every pair is `[row, column]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// Among the grid's loops. Without one, there is a single row, at 0.
    pub rows: Option<usize>,
    pub columns: usize,
    /// The first values that are shown.
    pub origin: [i64; 2],
    /// How many values are shown.
    pub size: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    /// The values of the two loops, which is also when it runs if the nests are fused as they stand.
    pub at: [i64; 2],
    /// When it runs after the repair.
    pub after: [i64; 2],
}

/// Some iteration at one point must run before some iteration at another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrow {
    /// Among the points of each grid.
    pub source: usize,
    pub destination: usize,
    /// `None` if both only read.
    pub kind: Option<DependenceKind>,
    /// Among [`Spaces::buffers`].
    pub buffer: usize,
    pub exact: bool,
    /// Fused as they stand, the destination would run first.
    pub backward: bool,
    /// It still would after the repair.
    pub backward_after: bool,
}

/// The elements that one access touches at one point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touched {
    pub buffer: String,
    pub writes: bool,
    pub line: u32,
    /// The least and greatest subscript in each dimension; `None` where it depends on data.
    pub ranges: Vec<Option<[i64; 2]>>,
}

/// One access, and the iterations in which it happens at each point.
#[derive(Clone, Debug)]
struct Reach {
    access: Touched,
    iterations: Condition,
    element: Vec<Option<Index>>,
}

impl Analysis {
    /// The picture of a candidate of one of `functions`. Without `windows`, they are placed to show the witness.
    pub fn spaces(
        &self,
        function: usize,
        candidate: &Candidate,
        windows: Option<[Window; 2]>,
    ) -> Result<Spaces, String> {
        let (program, budget) = (self.program(function), self.options.budget);
        let stmts = PolyStatements::new(program);
        let units = Units::new(&stmts);
        let [source, destination] = [candidate.source, candidate.destination].map(|id| units.of(NestId::new(id)));
        let (source, destination) = source.zip(destination).ok_or("one of the nests does nothing")?;
        let solver = self.solver();
        let frame = Frame::new(NestPair::new(program, source, destination), &solver);
        let sizes = symbol_values(program, &self.options.params);
        let draw = || {
            let setting = setting::choose(&frame, candidate, &sizes, &solver)?;
            let projection = Projection::new(&frame, &setting.values, &solver);
            let mut spaces = sketch::sketch(&projection, candidate, &setting, windows, budget)?;
            let splits = self.functions[function].plan.splits.iter().filter(|_| !candidate.details.splits.is_empty());
            for (grid, nest) in spaces.grids.iter_mut().zip([candidate.source, candidate.destination]) {
                for split in splits.clone().filter(|split| split.lies_in(program, NestId::new(nest))) {
                    let at = split.at.as_ref().and_then(|at| at.evaluate(&|var| setting.values.get(&var).copied()));
                    grid.cuts.extend(grid.axis_of(&split.variable).zip(at));
                }
            }
            Ok(spaces)
        };
        frame.is_complete.and_then(|()| draw()).map_err(|why| why.to_string())
    }
}

impl Grid {
    /// How many of the plan's cuts through the nest lie before a point.
    pub fn part(&self, point: usize) -> usize {
        self.cuts.iter().filter(|&&(axis, at)| self.points[point].at[axis] >= at).count()
    }

    pub fn is_split(&self) -> bool {
        !self.cuts.is_empty()
    }

    fn axis_of(&self, variable: &str) -> Option<usize> {
        let shown = [self.window.rows, Some(self.window.columns)];
        shown.iter().position(|it| it.is_some_and(|position| self.loops[position].name == variable))
    }
}

impl Spaces {
    /// The arrows into one point of the destination. Their sources are the slice that it needs.
    pub fn arrows_into(&self, destination: usize) -> &[Arrow] {
        let position = |point: usize| self.arrows.partition_point(|arrow| arrow.destination < point);
        &self.arrows[position(destination)..position(destination + 1)]
    }

    /// What one point of the source (0) or the destination (1) reads and writes.
    pub fn touched(&self, side: usize, point: usize) -> Vec<Touched> {
        let (grid, solver) = (&self.grids[side], Solver::new(self.budget));
        let here = |reach: &Reach| {
            let iterations = projection::at_point(&reach.iterations, side, grid.points[point].at);
            let range = |subscript: &Option<Index>| {
                let Range { min, max } = solver.range(&iterations, subscript.as_ref()?).ok()??;
                Some([min?, max?])
            };
            let ranges = || reach.element.iter().map(range).collect();
            (solver.is_satisfiable(&iterations) != Ok(false))
                .then(|| Touched { ranges: ranges(), ..reach.access.clone() })
        };
        let mut all: Vec<Touched> = grid.accesses.iter().filter_map(here).collect();
        all.dedup();
        all
    }
}

/// `%t[3, 0..=63, ?]`.
impl std::fmt::Display for Touched {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let subscripts = self.ranges.iter().map(|range| match range {
            Some([min, max]) if min == max => min.to_string(),
            Some([min, max]) => format!("{min}..={max}"),
            None => "?".to_owned(),
        });
        match self.ranges.len() {
            0 => f.write_str(&self.buffer),
            _ => write!(f, "{}[{}]", self.buffer, fusescope_words::joined(subscripts)),
        }
    }
}
