//! Why two nests do or do not fuse, in plain words.

mod costs;
mod render;
mod section;

use std::ops::ControlFlow;
use std::sync::Arc;

use fusescope_ir::source::Location;
use fusescope_ir::{Id, NestId};
use fusescope_lower::document::Document;
use fusescope_words::{counted, listed};

use crate::report::{self, Candidate, Diagnostic, Verdict};
use crate::{Analysis, Options, Turn, plans, with_assessor};

/// The answer to "why did these two nests not fuse?"
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The answer in one sentence.
    pub summary: String,
    /// One for each depth, outermost first. Empty if the nests do not stand side by side.
    pub sections: Vec<Section>,
    /// What the plan does with the nests, and the costs that decided it.
    pub plan: Vec<Note>,
}

/// The fusion at one depth.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Section {
    /// How many loops the nests would share, counted from the function's outermost loop.
    pub depth: usize,
    /// Whether the fused program is the same program.
    pub verdict: Verdict,
    /// The verdict in a few words.
    pub headline: String,
    /// The operations that matter.
    pub marks: Vec<Mark>,
    /// The problem, the repair, the slice and its insert point.
    pub notes: Vec<Note>,
}

/// A place in the source, and what happens there.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mark {
    /// The bytes of the operation.
    pub span: std::ops::Range<usize>,
    /// Where it starts.
    pub line: u32,
    /// What it does.
    pub label: String,
    /// Whether the verdict is about this operation above all.
    pub primary: bool,
}

/// A paragraph.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Note {
    /// Such as `problem`, `repair` or `slice`.
    pub topic: &'static str,
    /// Whole sentences.
    pub text: String,
}

/// Why there is no explanation.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ExplainError {
    /// The input has errors. These are its diagnostics.
    #[error("the input has errors")]
    Input(Vec<Diagnostic>),
    /// The question names a function, a nest or a depth that the input lacks.
    #[error("{0}")]
    Question(String),
}

impl Mark {
    fn new(at: Location, label: String, primary: bool) -> Self {
        Self { span: at.span.range(), line: at.line, label, primary }
    }
}

impl Note {
    fn new(topic: &'static str, text: impl Into<String>) -> Self {
        Self { topic, text: text.into() }
    }
}

/// Which of the selected functions is the one that has both nests.
fn function_with(
    document: &Document,
    (selected, diagnostics): (&[usize], &[Diagnostic]),
    nests: [usize; 2],
) -> Result<usize, ExplainError> {
    let errors = || diagnostics.iter().filter(|it| it.is_error());
    if errors().any(|it| it.kind != report::DiagnosticKind::Options) {
        return Err(ExplainError::Input(diagnostics.to_vec()));
    }
    let (function, last) = (|at: &usize| &document.functions[selected[*at]], nests[0].max(nests[1]));
    let fitting: Vec<usize> = (0..selected.len()).filter(|it| function(it).program.nests.len() > last).collect();
    match (errors().next(), &fitting[..]) {
        (Some(error), _) => Err(ExplainError::Question(error.message.clone())),
        (_, [only]) => Ok(*only),
        (_, []) if selected.len() == 1 => Ok(0),
        (_, []) => Err(ExplainError::Question(format!("no function has a nest {last}"))),
        _ => {
            let names =
                fitting.iter().take(4).map(function).map(|it| format!("@{} (chunk {})", it.program.name, it.chunk));
            let names = listed(names.chain((fitting.len() > 4).then(|| "others".to_owned())));
            Err(ExplainError::Question(format!("{names} have these nests; pick one with --func or --chunk")))
        }
    }
}

/// Plans the one function that has both nests, and judges no other pair.
pub fn alone(
    text: &Arc<String>,
    options: &Options,
    [source, destination]: [usize; 2],
    depth: Option<usize>,
) -> Result<Explanation, ExplainError> {
    let document = Document::read_shared(text, &options.reading());
    let (selected, diagnostics) = plans::select(&document, options);
    let only = vec![selected[function_with(&document, (&selected, &diagnostics), [source, destination])?]];
    let go_on = &mut |_| ControlFlow::Continue(());
    let analysis = Analysis::of_functions("", document, (only, diagnostics), options, Turn::Question, go_on);
    analysis.expect("nothing cancels it").explain(0, source, destination, depth)
}

impl Analysis {
    /// The one of `functions` that has both nests.
    pub fn function_with(&self, source: usize, destination: usize) -> Result<usize, ExplainError> {
        let selected: Vec<usize> = self.functions.iter().map(|it| it.position).collect();
        function_with(&self.document, (&selected, &self.diagnostics), [source, destination])
    }

    /// Explains two nests of one of `functions`, at one depth or at each. The slice is that of `source`.
    pub fn explain(
        &self,
        function: usize,
        source: usize,
        destination: usize,
        depth: Option<usize>,
    ) -> Result<Explanation, ExplainError> {
        let report = &self.functions[function].report;
        if let Some(id) = [source, destination].into_iter().find(|&id| id >= report.nests.len()) {
            let has = counted(report.nests.len(), "nest");
            return Err(ExplainError::Question(format!(
                "there is no nest {id}: @{} has {has}, numbered from 0",
                report.name
            )));
        }
        if source == destination {
            return Err(ExplainError::Question(format!("nest {source} is named twice; name two different nests")));
        }
        let candidates = self.candidates_for(function, source, destination);
        let (Some(first), Some(last)) = (candidates.first(), candidates.last()) else {
            return Ok(apart(report, source, destination));
        };
        if let Some(depth) = depth.filter(|depth| !(first.depth..=last.depth).contains(depth)) {
            let depths = listed(first.depth..=last.depth);
            let message = format!("nests {source} and {destination} have no depth {depth} to fuse at, only {depths}");
            return Err(ExplainError::Question(message));
        }
        let heads = [first.source, first.destination].map(|id| self.program(function).nests[NestId::new(id)].at);
        let asked = candidates.iter().filter(|it| depth.is_none_or(|depth| it.depth == depth));
        Ok(Explanation {
            summary: summary(report, &candidates),
            sections: asked
                .map(|it| section::section(it, report, self.document.text(), heads, source > destination))
                .collect(),
            plan: costs::notes(report, &candidates),
        })
    }

    fn candidates_for(&self, function: usize, source: usize, destination: usize) -> Vec<Candidate> {
        let analyzed = &self.functions[function];
        let listed = analyzed.report.candidates_of(source, destination);
        if !listed.is_empty() {
            return listed.to_vec();
        }
        with_assessor(
            &self.document,
            analyzed.position,
            || &analyzed.plan,
            &self.options,
            |assessor| match assessor.engine.siblings(NestId::new(source), NestId::new(destination)) {
                Some(pair) if source < destination => assessor.candidates_of(pair),
                Some(pair) => assessor.forward_candidates_of(pair),
                None => Vec::new(),
            },
        )
    }
}

fn both(report: &report::Function, first: usize, second: usize) -> String {
    let [first, second] = [first, second].map(|id| match &report.nests[id] {
        nest if nest.module.is_some() || nest.model_line.is_some() => {
            format!("nest {id} (line {}; {})", nest.line, nest.name)
        }
        nest => format!("nest {id} (line {})", nest.line),
    });
    format!("In @{}, {first} and {second}", report.name)
}

fn summary(report: &report::Function, candidates: &[Candidate]) -> String {
    let clauses = candidates.chunk_by(|a, b| a.verdict == b.verdict).map(|alike| {
        let can = match alike[0].verdict {
            Verdict::Legal => "can fuse as they stand",
            Verdict::Repairable => "can fuse after a repair",
            Verdict::Illegal => "cannot fuse",
            Verdict::Unknown => "cannot be shown to fuse safely",
        };
        let plural = if alike.len() == 1 { "" } else { "s" };
        format!("{can} at depth{plural} {}", listed(alike.iter().map(|it| it.depth)))
    });
    let relaxed = candidates.iter().find(|it| it.relaxed_repair.is_some());
    let relaxed = relaxed.map(|it| format!(" Rescaling would fuse them at depth {}, but changes rounding.", it.depth));
    format!(
        "{} {}.{}",
        both(report, candidates[0].source, candidates[0].destination),
        clauses.collect::<Vec<_>>().join("; they "),
        relaxed.unwrap_or_default()
    )
}

/// For nests that are not siblings.
fn apart(report: &report::Function, first: usize, second: usize) -> Explanation {
    let lineage = |id: usize| {
        let mut ids: Vec<usize> = std::iter::successors(Some(id), |&id| report.nests[id].parent).collect();
        ids.reverse();
        ids
    };
    let fork = lineage(first).into_iter().zip(lineage(second)).find(|(a, b)| a != b);
    let why = match fork {
        None => "cannot fuse: one stands inside the other.".to_owned(),
        Some(fork) if fork == (first, second) => "have nothing to fuse: one of them computes nothing.".to_owned(),
        Some((a, b)) => {
            format!("do not stand side by side. Nests {a} and {b} would have to fuse first: ask about those.")
        }
    };
    let together = report.plan.inner.iter().any(|group| group.contains(&first) && group.contains(&second));
    let plan = together.then(|| Note::new("plan", "The plan does that, and then fuses these two."));
    Explanation {
        summary: format!("{} {why}", both(report, first, second)),
        sections: Vec::new(),
        plan: plan.into_iter().collect(),
    }
}
