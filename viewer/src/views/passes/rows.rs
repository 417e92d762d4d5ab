//! One row for each function after each pass.

use egui::Color32;
use fusescope_analysis::pipeline::{Outcome, Pipeline, Step};
use fusescope_words as words;

use crate::paint::table::{Cell, Column, Row};
use crate::paint::theme::Theme;

pub const COLUMNS: [Column; 6] = [
    Column::Text("Pass", 170.0),
    Column::Text("Function", 110.0),
    Column::Figure("Nests", 66.0),
    Column::Figure("Time", 68.0),
    Column::Text("Verify", 116.0),
    Column::Rest("What the pass did", 420.0),
];

/// The sign, word and colour of `verify`'s result.
pub fn result(step: &Step, theme: &Theme) -> (&'static str, Color32) {
    match step.result() {
        _ if step.is_unchanged() => ("changed nothing", theme.weak),
        Some(Outcome::Proved) => ("✓ proved", theme.good),
        Some(Outcome::Differs) => ("✗ differs", theme.bad),
        Some(Outcome::Unknown) => ("? unknown", theme.keyword),
        None if step.pass.is_some() => ("not judged", theme.caution),
        None => ("as given", theme.weak),
    }
}

/// Each is of its step's position. A pass that changed nothing is dimmed.
pub fn all(pipeline: &Pipeline) -> Vec<Row<usize>> {
    let row = |(position, step): (usize, &Step)| {
        let name = words::printable(step.name());
        let cells = [
            Cell::new(&name),
            Cell::new(format!("@{}", words::printable(&step.function))),
            Cell::new(step.state.nests()),
            Cell::figure(step.state.seconds, words::duration),
            Cell::of(|theme| result(step, theme)),
            Cell::new(step.fused.clone().unwrap_or_default()),
        ];
        let dimmed = |cell: Cell| if step.is_unchanged() { cell.hued(|theme| theme.faint) } else { cell };
        Row { of: position, name: format!("Step {position}: {name}"), cells: cells.map(dimmed).into() }
    };
    pipeline.steps.iter().enumerate().map(row).collect()
}
