//! The rows of the tables of kernels and of buffers.

use std::sync::Arc;

use fusescope_analysis::inspect::{BufferUse, Role};
use fusescope_analyzer::report::Kernel;
use fusescope_words as words;

use crate::paint::format;
use crate::paint::table::{Cell, Column, Row};
use crate::state::model::Subject;
use crate::state::runs::Run;

const KERNEL_COLUMNS: [Column; 10] = [
    Column::Text("Nest", 42.0),
    Column::Rest("Kernel", 460.0),
    Column::Figure("Count", 46.0),
    Column::Text("Shape", 62.0),
    Column::Figure("Grid", 70.0),
    Column::Figure("Bytes", 68.0),
    Column::Figure("Ops", 46.0),
    Column::Text("Bound", 58.0),
    Column::Figure("Share", 44.0),
    Column::Figure("Predicted", 70.0),
];

/// The column that kernels are sorted by at first, and that of buffers.
pub const PREDICTED: usize = 9;
pub const SIZE: usize = 3;

pub const BUFFER_COLUMNS: [Column; 6] = [
    Column::Text("Buffer", 170.0),
    Column::Text("Role", 80.0),
    Column::Text("Shape", 170.0),
    Column::Figure("Size", 80.0),
    Column::Figure("After fusion", 90.0),
    Column::Rest("Nests", 260.0),
];

/// What a row selects, and the nests whose selection lights it.
pub struct Entry {
    pub main: Option<usize>,
    pub nests: Vec<usize>,
}

pub struct Rows {
    pub kernels: Vec<Row<Entry>>,
    pub buffers: Vec<Row<Entry>>,
    /// The title of each run's column.
    runs: Vec<String>,
}

impl Rows {
    /// With `folds`, kernels of one structure and one line of the model share a row. Each run is of this subject.
    pub fn new(subject: &Subject, folds: bool, runs: &[Arc<Run>]) -> Self {
        let (report, prices) = (subject.report(), subject.plan().forecast.as_ref().map_or(&[][..], |it| &it.after));
        let times: Vec<_> = runs.iter().map(|run| run.seconds_of(prices)).collect();
        let kernels = report.plan.kernels.as_deref().unwrap_or_default();
        let spots = report.summary.hot_spots.iter();
        let spots = spots.flat_map(|spot| spot.kernels.chunks(if folds { usize::MAX } else { 1 }));
        Self {
            kernels: spots.map(|spot| kernel_row(subject, kernels, spot, &times)).collect(),
            buffers: subject.buffers().iter().map(buffer_row).collect(),
            runs: runs.iter().map(|run| format!("Run {}", run.number)).collect(),
        }
    }

    pub fn kernel_columns(&self) -> Vec<Column<'_>> {
        KERNEL_COLUMNS.into_iter().chain(self.runs.iter().map(|title| Column::Figure(title, 68.0))).collect()
    }
}

/// The figures are those of all the kernels at the positions `spot`.
fn kernel_row(subject: &Subject, kernels: &[Kernel], spot: &[usize], times: &[Vec<Option<f64>>]) -> Row<Entry> {
    let (first, all) = (&kernels[spot[0]], || spot.iter().map(|&at| &kernels[at]));
    let sum = |figure: fn(&Kernel) -> f64| Some(all().map(figure).sum());
    let grid = (first.shape != "loop").then_some(first.groups as f64 * first.threads as f64);
    let seconds = sum(|it| it.seconds);
    let cells = [
        Cell::figure(first.main.map(|nest| nest as f64), |nest| nest.to_string()),
        Cell::new(&first.name),
        Cell::new(format!("×{}", spot.len())).ranked(spot.len() as f64),
        Cell::new(&first.shape),
        Cell::figure(grid, |_| format!("{}×{}", first.groups, first.threads)),
        Cell::figure(sum(|it| it.bytes as f64), |bytes| words::bytes(bytes as u64)),
        Cell::figure(sum(|it| it.operations as f64), words::with_prefix),
        Cell::new(first.bound.to_string()).hued(|theme| theme.bound(first.bound)),
        Cell::figure(seconds.map(|seconds| subject.share(seconds)), words::percent),
        Cell::figure(seconds, words::duration),
    ];
    let measured = times.iter().map(|run| Cell::figure(spot.iter().map(|&at| run[at]).sum(), words::duration));
    Row {
        of: Entry { main: first.main, nests: all().flat_map(|it| it.nests.iter().chain(&it.main)).copied().collect() },
        name: format!("Kernel of nests {}", format::elide(&words::runs(&first.nests), 60)),
        cells: cells.into_iter().chain(measured).collect(),
    }
}

pub fn role_name(role: Role) -> &'static str {
    match role {
        Role::Input => "input",
        Role::Weight => "weight",
        Role::Output => "output",
        Role::Temporary => "temporary",
    }
}

fn buffer_row(buffer: &BufferUse) -> Row<Entry> {
    let size = |bytes: Option<u64>| Cell::figure(bytes.map(|it| it as f64), |bytes| words::bytes(bytes as u64));
    let after = match (buffer.bytes_after, buffer.bytes) {
        (Some(0), _) => Cell::new("gone").ranked(0.0).hued(|theme| theme.good),
        (Some(after), Some(before)) if after < before => size(Some(after)).hued(|theme| theme.good),
        (after, _) => size(after),
    };
    let cells = vec![
        Cell::new(words::printable(&buffer.name)),
        Cell::new(role_name(buffer.role)),
        Cell::new(&buffer.shape),
        size(buffer.bytes),
        after,
        Cell::new(format::elide(&words::runs(&buffer.nests), 120)),
    ];
    let of = Entry { main: buffer.nests.first().copied(), nests: buffer.nests.clone() };
    Row { of, name: format!("Buffer {}", buffer.name), cells }
}
