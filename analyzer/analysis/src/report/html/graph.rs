//! The plan's loops in a column, with an arc for each dependence between two of them.

use std::collections::BTreeMap;

use fusescope_words::{counted, duration, runs, shortened};

use super::{escaped, label};
use crate::layers::{DrawnLoop, drawn_loops};
use crate::report::{Candidate, Function, Verdict};

const ROW: f64 = 30.0;
const BOX: f64 = 24.0;
/// The room for the arcs.
const LEFT: f64 = 130.0;
const WIDTH: f64 = 800.0;
const MOST_BOXES: usize = 300;

/// Of the loops that could fuse with one, only the nearest get an arc. A shared constant would hide all else.
const MOST_ARCS: usize = 2;

pub fn figure(function: &Function) -> Option<String> {
    let (mut loops, mut rows) = (drawn_loops(function, true), vec![None; function.nests.len()]);
    for (row, it) in loops.iter().enumerate() {
        it.nests.iter().chain(it.twins.iter().flatten()).for_each(|&nest| _ = rows[nest].get_or_insert(row));
    }
    let most = loops.iter().map(|it| it.seconds).reduce(f64::max)?.max(f64::MIN_POSITIVE);
    let left_out = loops.split_off(loops.len().min(MOST_BOXES)).len();
    let mut marks = arcs(function, &rows, loops.len()) + &layers(&loops);
    marks.extend(loops.iter().enumerate().map(|(row, it)| it.mark(function, row, most)));
    let more = if left_out > 0 { format!(" {} are left out.", counted(left_out, "later loop")) } else { String::new() };
    let legend = format!(
        "A box is a loop of the plan, and its bar is its time. A dashed frame is a layer that repeats. An arc is a \
         dependence between loops that <b class=\"apart\">could fuse</b> (solid; the nearest two), <b class=\"illegal\">cannot</b> \
         (dashed), or <b class=\"unknown\">may not</b> (dotted).{more}"
    );
    Some(super::figure("graph", [LEFT + WIDTH + 60.0, loops.len() as f64 * ROW + 4.0], &marks, &legend))
}

fn middle(row: usize) -> f64 {
    (row as f64 + 0.5) * ROW + 2.0
}

impl DrawnLoop {
    fn mark(&self, function: &Function, row: usize, most: f64) -> String {
        let (y, name) = (middle(row), &function.nests[self.main].name);
        let rect = |class: &str, width: f64| {
            format!(
                "<rect x=\"{LEFT}\" y=\"{}\" width=\"{width:.1}\" height=\"{BOX}\" rx=\"5\" class=\"{class}\"/>\n",
                y - BOX / 2.0
            )
        };
        let time = match self.seconds {
            _ if function.plan.removed.contains(&self.main) => "dropped".to_owned(),
            0.0 => String::new(),
            seconds => duration(seconds),
        };
        let parts = [
            format!("<title>{}</title>\n", escaped(&format!("nests {}: {name}", runs(&self.nests)))),
            rect("box", WIDTH) + &rect("time", WIDTH * self.seconds / most),
            label(LEFT + 8.0, y, "weak", &shortened(&runs(&self.nests), 18)),
            label(LEFT + 160.0, y, "name", &shortened(name, 76)),
            label(LEFT + WIDTH - 8.0, y, "end", &time),
        ];
        format!("<g>\n{}</g>\n", parts.concat())
    }
}

fn layers(loops: &[DrawnLoop]) -> String {
    let (mut marks, mut row) = (String::new(), 0);
    for layer in loops.chunk_by(|a, b| a.repeat == b.repeat) {
        let (top, height) = (middle(row) - ROW / 2.0, layer.len() as f64 * ROW);
        row += layer.len();
        let Some(twins @ 1..) = layer.iter().map(|it| it.twins.len()).max() else { continue };
        let (x, width) = (LEFT - 4.0, WIDTH + 56.0);
        marks +=
            &format!("<rect x=\"{x}\" y=\"{top}\" width=\"{width}\" height=\"{height}\" rx=\"7\" class=\"layer\"/>\n");
        marks += &label(LEFT + WIDTH + 26.0, top + height / 2.0, "middle", &format!("×{}", twins + 1));
    }
    marks
}

/// `rows` gives the box of each nest.
fn arcs(function: &Function, rows: &[Option<usize>], shown: usize) -> String {
    let mut arcs: BTreeMap<[usize; 2], &Candidate> = BTreeMap::new();
    for candidate in function.pairs().map(Candidate::foremost).filter(|it| !it.sibling) {
        let (Some(from), Some(to)) = (rows[candidate.source], rows[candidate.destination]) else { continue };
        if from < to && to < shown {
            let known = arcs.entry([from, to]).or_insert(candidate);
            *known = if candidate.verdict > known.verdict { candidate } else { known };
        }
    }
    let arc = |([from, to], it): ([usize; 2], &Candidate)| {
        let class = match it.verdict {
            Verdict::Legal | Verdict::Repairable => "apart",
            Verdict::Illegal => "illegal",
            Verdict::Unknown => "unknown",
        };
        let bend = LEFT - (22.0 * ((to - from) as f64).sqrt()).min(1.3 * LEFT);
        let (start, end) = (middle(from) + 4.0, middle(to) - 4.0);
        let title = escaped(&format!("nests {} and {}: {}", it.source, it.destination, it.verdict));
        format!(
            "<path d=\"M{LEFT} {start} C{bend:.1} {start} {bend:.1} {end} {LEFT} {end}\" class=\"edge {class}\"><title>{title}</title></path>\n"
        )
    };
    let mut drawn = vec![0; shown];
    let is_telling = |([_, to], it): &([usize; 2], &Candidate)| {
        drawn[*to] += 1;
        drawn[*to] <= MOST_ARCS || !it.verdict.is_possible()
    };
    arcs.into_iter().rev().filter(is_telling).map(arc).collect()
}
