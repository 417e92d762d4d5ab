//! The totals that close a run over several files. Their size does not grow with the number of files.

use std::fmt;

use fusescope_analyzer::Report;
use fusescope_words::{bytes, counted, duration, printable};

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
    seconds_before: f64,
    seconds_after: f64,
    /// The largest first.
    missed: Vec<Missed>,
}

/// A fusion that is possible and would save time, but that the plan does not make.
struct Missed {
    seconds: f64,
    what: String,
}

impl Summary {
    pub fn of(report: &Report, failed: bool) -> Self {
        let mut summary = Self { files: 1, failed: failed.into(), ..Self::default() };
        for function in &report.functions {
            let plan = &function.plan;
            let (bytes_before, bytes_after) = plan.bytes_before.zip(plan.bytes_after).unwrap_or_default();
            let (seconds_before, seconds_after) = plan.seconds_before.zip(plan.seconds_after).unwrap_or_default();
            let missed = function.missed_gains().into_iter().filter_map(|(seconds, candidate, outcome)| {
                let (source, destination) = (candidate.source, candidate.destination);
                let place = format!("{}:{}", report.file, function.nests.get(destination)?.line);
                let why = outcome.refusal.as_deref()?;
                let what = printable(&format!("{place} @{}, nests {source} and {destination}: {why}", function.name));
                Some(Missed { seconds, what })
            });
            summary.add(Self {
                nests: function.nests.iter().filter(|nest| nest.parent.is_none()).count(),
                groups: plan.groups.len(),
                bytes_before,
                bytes_after,
                seconds_before,
                seconds_after,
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
        self.seconds_before += other.seconds_before;
        self.seconds_after += other.seconds_after;
        self.missed.extend(other.missed);
        self.missed.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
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
            let (before, after) = (duration(self.seconds_before), duration(self.seconds_after));
            writeln!(f, "predicted time, where sizes are known: {before} before, {after} after")?;
        }
        if !self.missed.is_empty() {
            writeln!(f, "largest missed gains:")?;
        }
        self.missed.iter().try_for_each(|missed| writeln!(f, "  {:>11}  {}", duration(missed.seconds), missed.what))
    }
}
