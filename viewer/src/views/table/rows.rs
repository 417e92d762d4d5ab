//! The table's rows, and their order.

use fusescope_analyzer::report::{Candidate, Verdict};
use fusescope_words as words;

use crate::paint::format;
use crate::state::job::Watch;
use crate::state::model::Subject;
use crate::state::pairs::{Fate, Pair};
use crate::state::view::Fusion;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Heading {
    #[default]
    Nests,
    Depth,
    Verdict,
    Plan,
    Strategy,
    Saved,
    Extra,
    Why,
}

/// Each with its title and its width.
pub const HEADINGS: [(Heading, &str, f32); 8] = [
    (Heading::Nests, "Nests", 84.0),
    (Heading::Depth, "Depth", 52.0),
    (Heading::Verdict, "Verdict", 94.0),
    (Heading::Plan, "Plan", 78.0),
    (Heading::Strategy, "Strategy", 120.0),
    (Heading::Saved, "Time saved", 88.0),
    (Heading::Extra, "Extra work", 80.0),
    (Heading::Why, "Why", 620.0),
];

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Order {
    pub by: Heading,
    pub descending: bool,
}

pub struct Row {
    pub fusion: Fusion,
    pub verdict: Verdict,
    /// `None` at depths other than the one that the plan chose or weighed.
    pub fate: Option<Fate>,
    saved: Option<f64>,
    extra: Option<u64>,
    /// One for each heading.
    pub cells: [String; 8],
    /// All that a filter looks through, in lower case.
    words: String,
}

pub fn all(subject: &Subject, watch: &Watch) -> Result<Vec<Row>, String> {
    let (pairs, mut rows) = (&subject.pairs().all, Vec::new());
    for (done, (pair, depths)) in pairs.iter().zip(subject.report().pairs()).enumerate() {
        watch.go_on(done, pairs.len()).continue_value().ok_or("cancelled")?;
        let explanation =
            subject.analysis().explain(subject.function, pair.fusion.source, pair.fusion.destination, None);
        let sections = explanation.map_err(|error| error.to_string())?.sections;
        rows.extend(
            depths.iter().zip(sections).map(|(candidate, section)| Row::new(pair, candidate, section.headline)),
        );
    }
    Ok(rows)
}

impl Row {
    fn new(pair: &Pair, candidate: &Candidate, headline: String) -> Self {
        let is_planned = candidate.depth == pair.fusion.depth;
        let outcome = candidate.plan.as_ref().filter(|_| is_planned && candidate.verdict.is_possible());
        let planned = outcome.map(|it| &it.strategies).filter(|strategies| !strategies.is_empty());
        let strategies = planned.or(candidate.repair.as_ref().map(|repair| &repair.strategies));
        let (saved, extra) = outcome.map_or((None, None), |it| (it.figures.seconds_saved, it.figures.extra_work));
        let fate = is_planned.then_some(pair.fate);
        let why = match pair.reason.as_ref().filter(|_| fate == Some(Fate::Declined)) {
            Some(refusal) => format!("{refusal}; {headline}"),
            None => headline,
        };
        let cells = [
            format!("{} → {}", candidate.source, candidate.destination),
            candidate.depth.to_string(),
            candidate.verdict.to_string(),
            fate.map_or("", |fate| if fate == Fate::Fused { "fused" } else { "apart" }).to_owned(),
            words::joined(strategies.into_iter().flatten()),
            saved.map(words::duration).unwrap_or_default(),
            extra.map(|count| format!("{} ops", format::count(count))).unwrap_or_default(),
            why,
        ];
        Self {
            fusion: Fusion { depth: candidate.depth, ..pair.fusion },
            words: format!("{} {}", cells[4..].join(" "), candidate.buffers.join(" ")).to_lowercase(),
            verdict: candidate.verdict,
            fate,
            saved,
            extra,
            cells,
        }
    }

    /// A number names a nest, and a verdict or `fused` or `apart` means that column. Any other word may be anywhere.
    fn has(&self, word: &str) -> bool {
        match word {
            "legal" | "repairable" | "illegal" | "unknown" => self.cells[2] == word,
            "fused" | "apart" => self.cells[3] == word,
            _ => word.parse().map_or_else(|_| self.words.contains(word), |nest| self.fusion.nests().contains(&nest)),
        }
    }
}

/// The positions of the rows that have every word of the filter.
pub fn arrange(rows: &[Row], filter: &str, order: Order) -> Vec<usize> {
    let filter = filter.to_lowercase();
    let mut shown: Vec<usize> =
        (0..rows.len()).filter(|&row| filter.split_whitespace().all(|it| rows[row].has(it))).collect();
    shown.sort_by(|&a, &b| {
        let (a, b) = if order.descending { (&rows[b], &rows[a]) } else { (&rows[a], &rows[b]) };
        match order.by {
            Heading::Nests => a.fusion.nests().cmp(&b.fusion.nests()),
            Heading::Depth => a.fusion.depth.cmp(&b.fusion.depth),
            Heading::Verdict => a.verdict.cmp(&b.verdict),
            Heading::Saved => a.saved.unwrap_or(0.0).total_cmp(&b.saved.unwrap_or(0.0)),
            Heading::Extra => a.extra.cmp(&b.extra),
            text => a.cells[text as usize].cmp(&b.cells[text as usize]),
        }
    });
    shown
}
