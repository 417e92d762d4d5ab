//! A pipeline in words.

use std::collections::BTreeMap;

use fusescope_words::{counted, duration, joined, listed, printable, wrap};

use super::{Outcome, Pipeline, Source, Step};
use crate::report::table::Table;

/// The columns that prose is wrapped to.
const WIDTH: usize = 100;

const MOST_NAMED: usize = 6;

impl Step {
    pub fn name(&self) -> &str {
        self.pass.as_deref().unwrap_or("the input")
    }

    /// `verify`'s word on it.
    pub fn judgement(&self) -> String {
        match &self.verdict {
            None if self.pass.is_none() => String::new(),
            None => "not judged: nothing earlier is given".to_owned(),
            Some(verdict) if verdict.is_unchanged => "changed nothing".to_owned(),
            Some(verdict) if verdict.result == Outcome::Differs => format!("differs: {}", verdict.headline()),
            Some(verdict) => verdict.headline(),
        }
    }

    /// What our own plan would still fuse, said so that nobody takes it for the compiler's.
    pub fn missed(&self) -> Option<String> {
        let pairs = self.state.missed.iter().map(|[source, destination]| format!("{source} -> {destination}"));
        let more = self.state.missed.len().checked_sub(MOST_NAMED).filter(|more| *more > 0);
        let pairs = joined(pairs.take(MOST_NAMED).chain(more.map(|more| format!("{more} more"))));
        let time =
            self.state.seconds_if_fused.map(|it| format!(", which would leave {}", duration(it))).unwrap_or_default();
        (!pairs.is_empty()).then(|| format!("fusescope would still fuse {pairs}{time}"))
    }
}

impl Pipeline {
    /// Which pass is at fault, in whole sentences.
    pub fn conclusion(&self) -> String {
        let with = |result| self.steps.iter().filter(move |step| step.result() == Some(result));
        let mut unknown: Vec<&str> = with(Outcome::Unknown).map(Step::name).collect();
        unknown.dedup();
        let unknown = listed(unknown.into_iter().take(MOST_NAMED));
        let unjudged =
            self.steps.iter().find(|step| step.verdict.is_none() && step.pass.is_some() && step.previous.is_none());
        let lead = match self.culprit().map(|at| &self.steps[at]) {
            Some(step) => {
                let witness = step.verdict.as_ref().map(|it| it.headline()).unwrap_or_default();
                return format!("{} breaks @{}: {witness}.", step.name(), step.function);
            }
            None if self.steps.is_empty() => return "There is no function with a body.".to_owned(),
            None if !unknown.is_empty() => format!("It cannot be told whether the results are kept by {unknown}."),
            None if with(Outcome::Proved).next().is_none() => "No pass could be judged.".to_owned(),
            None => {
                format!("No pass that was judged is at fault: {}.", counted(with(Outcome::Proved).count(), "proof"))
            }
        };
        match unjudged {
            Some(step) => format!("{lead} The first, {}, is not judged without the compiler's input.", step.name()),
            None => lead,
        }
    }

    /// One for each function, with its heading.
    pub(crate) fn tables(&self) -> Vec<(String, Table)> {
        let mut functions: BTreeMap<&str, Vec<&Step>> = BTreeMap::new();
        self.steps.iter().for_each(|step| functions.entry(&step.function).or_default().push(step));
        let table = |(name, steps): (&str, Vec<&Step>)| {
            let machine = steps.iter().find_map(|step| step.state.machine.as_ref());
            let time = machine.map_or("time".to_owned(), |machine| format!("time on {machine}"));
            let mut rows = vec![["chunk", "pass", "nests", &time, "verify"].map(str::to_owned).into()];
            for step in steps {
                let chunk = step.pass.as_ref().map(|_| step.chunk.to_string()).unwrap_or_default();
                let (nests, time) = (step.state.nests(), step.state.seconds.map_or("?".into(), duration));
                rows.push(vec![chunk, step.name().to_owned(), nests, time, step.judgement()]);
                let is_news =
                    |_: &String| step.previous.is_none_or(|at| self.steps[at].state.missed != step.state.missed);
                let notes = [step.fused.as_ref().map(|it| format!("the pass {it}")), step.missed().filter(is_news)];
                rows.extend(notes.into_iter().flatten().map(|note| [vec![String::new(); 4], vec![note]].concat()));
            }
            (format!("{}: @{name}", self.name), Table::new("as each pass left it", rows))
        };
        functions.into_iter().map(table).collect()
    }

    /// The conclusion, the passes, and the first witness in its sources.
    pub fn text(&self, sources: &[Source], colour: bool) -> String {
        let mut text = wrap(&self.conclusion(), WIDTH) + "\n";
        text.extend(
            self.tables().into_iter().map(|(title, table)| format!("\n{}\n{}", printable(&title), table.text())),
        );
        if let Some((step, verdict)) =
            self.culprit().map(|at| &self.steps[at]).and_then(|it| Some((it, it.verdict.as_ref()?)))
        {
            let title = printable(&format!("@{} after {}", step.function, step.name()));
            text += &format!("\n{}\n", verdict.render(&title, sources, colour));
        }
        text
    }
}
