//! The table's rows, and their filter.

use fusescope_analyzer::report::{Candidate, Verdict};
use fusescope_words as words;

use crate::paint::table::{Cell, Column, Order, Row};
use crate::state::job::Watch;
use crate::state::model::Subject;
use crate::state::pairs::{Fate, Pair};
use crate::state::view::Fusion;

pub const COLUMNS: [Column; 8] = [
    Column::Text("Nests", 84.0),
    Column::Text("Depth", 52.0),
    Column::Text("Verdict", 94.0),
    Column::Text("Plan", 78.0),
    Column::Text("Strategy", 120.0),
    Column::Figure("Time saved", 88.0),
    Column::Figure("Extra work", 80.0),
    Column::Rest("Why", 620.0),
];

pub struct Entry {
    pub fusion: Fusion,
    verdict: Verdict,
    /// `None` at depths other than the one that the plan chose or weighed.
    fate: Option<Fate>,
    /// All that a filter looks through, in lower case.
    words: String,
}

pub fn all(subject: &Subject, watch: &Watch) -> Result<Vec<Row<Entry>>, String> {
    let (pairs, mut rows) = (&subject.pairs().all, Vec::new());
    for (done, (pair, depths)) in pairs.iter().zip(subject.report().pairs()).enumerate() {
        watch.go_on(done, pairs.len()).continue_value().ok_or("cancelled")?;
        let explanation =
            subject.analysis().explain(subject.function, pair.fusion.source, pair.fusion.destination, None);
        let sections = explanation.map_err(|error| error.to_string())?.sections;
        rows.extend(depths.iter().zip(sections).map(|(candidate, it)| row(done, pair, candidate, it.headline)));
    }
    Ok(rows)
}

/// `position` is the pair's.
fn row(position: usize, pair: &Pair, candidate: &Candidate, headline: String) -> Row<Entry> {
    let (is_planned, verdict) = (candidate.depth == pair.fusion.depth, candidate.verdict);
    let outcome = candidate.plan.as_ref().filter(|_| is_planned && verdict.is_possible());
    let planned = outcome.map(|it| &it.strategies).filter(|strategies| !strategies.is_empty());
    let strategies = planned.or(candidate.repair.as_ref().map(|repair| &repair.strategies));
    let (saved, extra) = outcome.map_or((None, None), |it| (it.figures.seconds_saved, it.figures.extra_work));
    let fate = is_planned.then_some(pair.fate);
    let why = match pair.reason.as_ref().filter(|_| fate == Some(Fate::Declined)) {
        Some(refusal) => format!("{refusal}; {headline}"),
        None => headline,
    };
    let nests = format!("{} → {}", candidate.source, candidate.destination);
    let cells = vec![
        Cell::new(&nests).ranked(position as f64),
        Cell::figure(Some(candidate.depth as f64), |depth| depth.to_string()),
        Cell::of(|theme| theme.verdict(verdict)).ranked(verdict as u8 as f64),
        Cell::of(|theme| match fate {
            Some(Fate::Fused) => theme.fate(Fate::Fused),
            Some(fate) => ("apart", theme.fate(fate).1),
            None => ("other depth", theme.weak),
        }),
        Cell::new(words::joined(strategies.into_iter().flatten())),
        Cell::figure(saved, words::duration).ranked(saved.unwrap_or(0.0)),
        Cell::figure(extra.map(|count| count as f64), |count| format!("{} ops", words::with_prefix(count))),
        Cell::new(why).hued(|theme| theme.weak),
    ];
    let texts = cells[4..].iter().map(|cell| &cell.text).chain(&candidate.buffers);
    let words = texts.map(|text| text.to_lowercase() + " ").collect();
    let fusion = Fusion { depth: candidate.depth, ..pair.fusion };
    Row { of: Entry { fusion, verdict, fate, words }, name: format!("{nests} at depth {}", fusion.depth), cells }
}

impl Entry {
    /// A number names a nest, and a verdict or `fused` or `apart` means that column. Any other word may be anywhere.
    fn has(&self, word: &str) -> bool {
        match word {
            "legal" | "repairable" | "illegal" | "unknown" => self.verdict.to_string() == word,
            "fused" | "apart" => self.fate.is_some_and(|fate| (fate == Fate::Fused) == (word == "fused")),
            _ => word.parse().map_or_else(|_| self.words.contains(word), |nest| self.fusion.nests().contains(&nest)),
        }
    }
}

/// The positions of the rows that have every word of the filter.
pub fn arrange(rows: &[Row<Entry>], filter: &str, order: Order) -> Vec<usize> {
    let filter = filter.to_lowercase();
    order.arrange(rows, |row| filter.split_whitespace().all(|word| row.of.has(word)))
}
