//! What each pass of another compiler did to each function: its nests, their price, and whether it kept the results.

mod diff;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};

use fusescope_lower::document::Document;
use fusescope_verify::{self as verify, Event};
use fusescope_words::{counted, runs};

pub use diff::{Change, DiffLine, diff};
pub use fusescope_verify::{Outcome, Source, Verdict, is_dump};

use crate::report::{self, Candidate};
use crate::{Analysis, Options, Progress};

#[derive(Debug)]
pub struct Pipeline {
    /// Of the dump, or of the second file.
    pub name: String,
    /// In the order of the text.
    pub steps: Vec<Step>,
    /// What cannot be read, each with its file and line.
    pub errors: Vec<String>,
}

/// One function, as one pass left it.
#[derive(Debug)]
pub struct Step {
    /// `None` for the compiler's input.
    pub pass: Option<String>,
    pub function: String,
    /// Where the function stands: its source, its chunk there, its first line and its bytes.
    pub file: usize,
    pub chunk: usize,
    pub line: u32,
    pub span: Range<usize>,
    /// The step before it, of the same function.
    pub previous: Option<usize>,
    /// `None` where there is nothing earlier to compare with.
    pub verdict: Option<Verdict>,
    pub state: State,
    /// What became of the nests that are no longer there, in words.
    pub fused: Option<String>,
}

/// A function as the compiler left it, priced with none of our fusions.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// The outermost nests, those in them, and so on, each with its fingerprint.
    tiers: Vec<Vec<(usize, String)>>,
    /// `None` while a size is unknown.
    pub seconds: Option<f64>,
    pub machine: Option<String>,
    /// The pairs that our own plan would still fuse.
    pub missed: Vec<[usize; 2]>,
    /// The time after that plan.
    pub seconds_if_fused: Option<f64>,
}

/// A part of a source that holds whole functions.
struct Part {
    pass: Option<String>,
    file: usize,
    /// `None` for a whole file, which counts its own chunks.
    chunk: Option<usize>,
    line: u32,
    range: Range<usize>,
    /// It shows what a pass is given, which the pass before has shown, unless the dump leaves that out.
    is_before: bool,
}

impl Step {
    pub fn is_unchanged(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.is_unchanged)
    }

    pub fn result(&self) -> Option<Outcome> {
        self.verdict.as_ref().map(|verdict| verdict.result)
    }
}

impl Pipeline {
    /// The sources are a dump, a program and its dump, or two programs. `None` if `watch` calls a halt.
    pub fn new(
        sources: &[Source],
        options: &Options,
        watch: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Option<Self> {
        let (last, parts) = (sources.last()?, parts(sources));
        let mut pipeline = Self { name: last.name.to_owned(), steps: Vec::new(), errors: Vec::new() };
        let total = 2 * parts.len();
        let mut verdicts = pipeline.verdicts(sources, options, &mut |chunk| watch(Progress { done: chunk, total }))?;
        let mut latest = BTreeMap::new();
        for (done, part) in (parts.len()..).zip(&parts) {
            let text = &sources[part.file].text[part.range.clone()];
            let document = Document::read(text, options.may_alias);
            for function in document.functions.iter().filter(|it| crate::selects(options, &it.program.name, it.chunk)) {
                watch(Progress { done, total }).continue_value()?;
                let (name, chunk) = (&function.program.name, part.chunk.unwrap_or(function.chunk));
                // The chunks of two programs pair up; those of a dump follow each other.
                let history = (name.clone(), if parts[parts.len() - 1].chunk.is_none() { chunk } else { 0 });
                let judged = verdicts.get_mut(&(chunk, name.clone())).filter(|_| part.file + 1 == sources.len());
                let (verdict, previous) = (judged.and_then(Vec::pop), latest.get(&history).copied());
                if part.is_before && verdict.is_none() && previous.is_some() {
                    continue;
                }
                let before = previous.map(|at: usize| &pipeline.steps[at].state);
                let kept = before.filter(|_| verdict.as_ref().is_some_and(|it| it.is_unchanged));
                let state = kept.cloned().unwrap_or_else(|| State::of(text, name, function.chunk, options));
                let pass = match &verdict {
                    Some(verdict) if part.is_before => verdict.pass.clone().or(Some("passes that are left out".into())),
                    _ => part.pass.clone().filter(|_| !part.is_before),
                };
                let at = function.program.at;
                let span = part.range.start + at.span.start as usize..part.range.start + at.span.end as usize;
                let (file, line, fused) =
                    (part.file, part.line + at.line - 1, before.and_then(|it| it.fused_into(&state)));
                latest.insert(history, pipeline.steps.len());
                pipeline.steps.push(Step {
                    pass,
                    function: name.clone(),
                    file,
                    chunk,
                    line,
                    span,
                    previous,
                    verdict,
                    state,
                    fused,
                });
            }
        }
        Some(pipeline)
    }

    /// By chunk and function, with namesakes in reverse order.
    fn verdicts(
        &mut self,
        sources: &[Source],
        options: &Options,
        watch: &mut dyn FnMut(usize) -> ControlFlow<()>,
    ) -> Option<BTreeMap<(usize, String), Vec<Verdict>>> {
        let function = options.function.as_deref().map(|name| name.trim_start_matches('@').to_owned());
        let options = verify::Options { function, params: options.params.clone(), ..Default::default() };
        let mut verdicts: BTreeMap<_, Vec<Verdict>> = BTreeMap::new();
        let mut take = |event| match event {
            Event::Verdict(verdict) => {
                let chunk = verdict.chunk;
                verdicts.entry((chunk, verdict.function.clone())).or_default().insert(0, verdict);
                watch(chunk)
            }
            Event::Error { file, diagnostic } => {
                self.errors.push(format!("{}:{}: {}", sources[file].name, diagnostic.line, diagnostic.message));
                ControlFlow::Continue(())
            }
            _ => ControlFlow::Continue(()),
        };
        match *sources {
            [first, second] if !is_dump(second.text) => verify::files(&[first, second], &options, &mut take),
            _ => verify::dump(sources, &options, &mut take),
        }
        .continue_value()?;
        Some(verdicts)
    }

    /// The first step that changes a result.
    pub fn culprit(&self) -> Option<usize> {
        self.steps.iter().position(|step| step.result() == Some(Outcome::Differs))
    }
}

/// The pass that made each chunk of a dump. Any other text has none.
pub fn passes(text: &str) -> BTreeMap<usize, String> {
    let sections = if is_dump(text) { verify::sections(text, 0) } else { Vec::new() };
    sections
        .into_iter()
        .map(|it| (it.chunk, format!("{} {}", if it.is_before { "before" } else { "after" }, it.pass)))
        .collect()
}

fn parts(sources: &[Source]) -> Vec<Part> {
    let of_source = |(file, source): (usize, &Source)| {
        if file + 1 < sources.len() || !is_dump(source.text) {
            let pass = (file > 0).then(|| source.name.to_owned());
            return vec![Part { pass, file, chunk: None, line: 1, range: 0..source.text.len(), is_before: false }];
        }
        let part = |it: verify::Section| {
            let (line, range, is_before) = (it.piece.line, it.piece.range, it.is_before);
            Part { pass: Some(it.pass), file, chunk: Some(it.chunk), line, range, is_before }
        };
        verify::sections(source.text, file).into_iter().map(part).collect()
    };
    sources.iter().enumerate().flat_map(of_source).collect()
}

impl State {
    fn of(text: &str, function: &str, chunk: usize, options: &Options) -> Self {
        let (function, chunk) = (Some(function.to_owned()), Some(chunk));
        let analysis = Analysis::new("", text, &Options { function, chunk, decisions: Vec::new(), ..options.clone() });
        analysis.functions.first().map(|it| Self::of_report(&it.report)).unwrap_or_default()
    }

    fn of_report(report: &report::Function) -> Self {
        let mut tiers = Vec::new();
        for nest in &report.nests {
            let tier = std::iter::successors(nest.parent, |&parent| report.nests[parent].parent).count();
            tiers.resize(tiers.len().max(tier + 1), Vec::new());
            tiers[tier].push((nest.id, nest.fingerprint.clone()));
        }
        let missed = report.pairs().map(Candidate::foremost).filter(|it| it.plan.as_ref().is_some_and(|it| it.fused));
        Self {
            tiers,
            seconds: report.plan.seconds_before,
            machine: report.plan.machine.clone(),
            missed: missed.map(|it| [it.source, it.destination]).collect(),
            seconds_if_fused: report.plan.seconds_after,
        }
    }

    /// `3`, or with inner nests `1 + 4`.
    pub fn nests(&self) -> String {
        let counts: Vec<String> = self.tiers.iter().map(|tier| tier.len().to_string()).collect();
        if counts.is_empty() { "0".to_owned() } else { counts.join(" + ") }
    }

    /// Nests are matched by their content, so this tells which changed, and not which went into which. It speaks of the
    /// outermost tier whose count has changed, since two nests that share only their outer loop become inner ones.
    fn fused_into(&self, later: &Self) -> Option<String> {
        let lacking = |ours: &Self, theirs: &Self, tier: usize| {
            let prints: BTreeSet<_> = theirs.tiers.get(tier).into_iter().flatten().map(|nest| &nest.1).collect();
            let nests = ours.tiers.get(tier).into_iter().flatten();
            nests.filter(|nest| !prints.contains(&nest.1)).map(|nest| nest.0).collect::<Vec<_>>()
        };
        let changes = (0..self.tiers.len()).map(|tier| (lacking(self, later, tier), lacking(later, self, tier).len()));
        let changes: Vec<_> = changes.filter(|(gone, _)| !gone.is_empty()).collect();
        let (gone, new) = changes.iter().find(|(gone, new)| gone.len() != *new).or(changes.last())?;
        let gone_ones = format!("nest{} {}", if gone.len() == 1 { "" } else { "s" }, runs(gone));
        Some(match *new {
            0 => format!("removed {gone_ones}"),
            count if count == gone.len() => format!("rewrote {gone_ones}"),
            count => format!("made {} of {gone_ones}", counted(count, "nest")),
        })
    }
}
