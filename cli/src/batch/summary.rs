//! The totals that close a run over several files. Their size does not grow with the number of files.

use std::cmp::Reverse;
use std::fmt;

use fusescope_analyzer::Report;
use fusescope_words::{bytes, counted, printable};

const MISSED_SHOWN: usize = 5;

#[derive(Default)]
pub struct Summary {
    pub files: usize,
    pub failed: usize,
    nests: usize,
    groups: usize,
    /// Over the functions whose sizes are known.
    bytes_before: u64,
    bytes_after: u64,
    /// The largest first.
    missed: Vec<Missed>,
}

/// A fusion that is possible and would save traffic, but that the plan does not make.
struct Missed {
    bytes: u64,
    what: String,
}

impl Summary {
    pub fn of(report: &Report, failed: bool) -> Self {
        let mut summary = Self { files: 1, failed: failed.into(), ..Self::default() };
        for function in &report.functions {
            let plan = &function.plan;
            let (bytes_before, bytes_after) = plan.bytes_before.zip(plan.bytes_after).unwrap_or_default();
            let missed = function.missed().filter_map(|(candidate, outcome)| {
                let bytes = u64::try_from(outcome.figures.bytes_saved?).ok().filter(|&bytes| bytes > 0)?;
                let (source, destination) = (candidate.source, candidate.destination);
                let place = format!("{}:{}", report.file, function.nests.get(destination)?.line);
                let why = outcome.refusal.as_deref()?;
                let what = printable(&format!("{place} @{}, nests {source} and {destination}: {why}", function.name));
                Some(Missed { bytes, what })
            });
            summary.add(Self {
                nests: function.nests.iter().filter(|nest| nest.parent.is_none()).count(),
                groups: plan.groups.len(),
                bytes_before,
                bytes_after,
                missed: missed.collect(),
                ..Self::default()
            });
        }
        summary
    }

    pub fn add(&mut self, other: Self) {
        self.files += other.files;
        self.failed += other.failed;
        self.nests += other.nests;
        self.groups += other.groups;
        self.bytes_before = self.bytes_before.saturating_add(other.bytes_before);
        self.bytes_after = self.bytes_after.saturating_add(other.bytes_after);
        self.missed.extend(other.missed);
        self.missed.sort_by_key(|missed| Reverse(missed.bytes));
        self.missed.truncate(MISSED_SHOWN);
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (files, nests) = (counted(self.files, "file"), counted(self.nests, "outermost nest"));
        writeln!(f, "{files}, {} failed: {nests} in {}", self.failed, counted(self.groups, "group"))?;
        if self.bytes_before > 0 {
            let (before, after) = (bytes(self.bytes_before), bytes(self.bytes_after));
            writeln!(f, "modelled traffic, where sizes are known: {before} before, {after} after")?;
        }
        if !self.missed.is_empty() {
            writeln!(f, "largest missed gains:")?;
        }
        self.missed.iter().try_for_each(|missed| writeln!(f, "  {:>11}  {}", bytes(missed.bytes), missed.what))
    }
}
