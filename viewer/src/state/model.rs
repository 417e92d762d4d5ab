//! An analysis, indexed for the views.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use fusescope_analysis::inspect::{BufferUse, Role};
use fusescope_analysis::{Analysis, Progress, layers, pipeline, settings};
use fusescope_analyzer::Options;
use fusescope_analyzer::report::{self, Candidate, DiagnosticKind};
use fusescope_ir::{Id, NestId, Program};
use fusescope_planner::{Plan, Settings};

use super::caption::Caption;
use super::job::Watch;
use super::pairs::Pairs;
use super::view::{Fusion, Selection};
use crate::paint::format;

pub struct Model {
    /// Of the text that was analysed.
    pub revision: u64,
    pub analysis: Analysis,
    /// In a dump, when each chunk was printed, such as `after cse`.
    pub passes: BTreeMap<usize, String>,
    digests: Vec<Digest>,
}

struct Digest {
    pairs: Pairs,
    captions: Vec<Caption>,
    /// The nests in each loop of the plan.
    loops: Vec<Vec<usize>>,
    /// For each nest, the last of those loops that holds it.
    group_of: Vec<Option<usize>>,
    seconds: Vec<f64>,
    buffers: Vec<BufferUse>,
    /// For each nest, the inputs and weights among those buffers that it reads.
    inputs: Vec<Vec<usize>>,
}

impl Digest {
    fn new(analysis: &Analysis, function: usize) -> Self {
        let report = &analysis.functions[function].report;
        let (loops, buffers) = (report.plan.loops(), analysis.buffers(function));
        let (mut group_of, mut inputs) = (vec![None; report.nests.len()], vec![Vec::new(); report.nests.len()]);
        for (group, nests) in loops.iter().enumerate() {
            nests.iter().for_each(|&nest| group_of[nest] = Some(group));
        }
        for (position, buffer) in buffers.iter().enumerate().filter(|(_, it)| it.role <= Role::Weight) {
            buffer.nests.iter().for_each(|&nest| inputs[nest].push(position));
        }
        let (pairs, captions) = (Pairs::new(report, &group_of), Caption::all(report, analysis.program(function)));
        Self { pairs, captions, loops, group_of, seconds: report.seconds_by_nest(), buffers, inputs }
    }
}

impl Model {
    pub fn new(
        name: &str,
        text: &str,
        revision: u64,
        options: &Options,
        earlier: Option<&Self>,
        watch: &Watch,
    ) -> Result<Self, String> {
        let go_on = &mut |progress: Progress| watch.go_on(progress.done, progress.total);
        let analysis = match earlier.filter(|earlier| earlier.revision == revision) {
            Some(earlier) => earlier.analysis.revised(options, go_on),
            None => Analysis::watched(name, text, options, go_on),
        };
        let analysis = analysis.ok_or("cancelled")?;
        let digests = (0..analysis.functions.len()).map(|function| Digest::new(&analysis, function)).collect();
        Ok(Self { revision, analysis, passes: pipeline::passes(text), digests })
    }

    /// Such as `@f`, or in a dump `@f after cse`.
    pub fn function_name(&self, function: usize) -> String {
        let report = &self.analysis.functions[function].report;
        let pass = self.passes.get(&report.chunk).map(|when| format!(" {when}")).unwrap_or_default();
        format!("@{}{pass}", format::elide(&report.name, 40))
    }

    pub fn input_errors(&self) -> usize {
        self.analysis.diagnostics.iter().filter(|it| it.is_error() && it.kind == DiagnosticKind::Input).count()
    }
}

impl Watch {
    pub fn go_on(&self, done: usize, total: usize) -> ControlFlow<()> {
        self.report(done, total);
        if self.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// One function of one model. It is cheap to clone and to compare, so it keys all that is derived from it.
#[derive(Clone)]
pub struct Subject {
    pub model: Arc<Model>,
    pub function: usize,
}

impl PartialEq for Subject {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.model, &other.model) && self.function == other.function
    }
}

impl Subject {
    pub fn new(model: &Arc<Model>, function: usize) -> Option<Self> {
        (function < model.digests.len()).then(|| Self { model: model.clone(), function })
    }

    pub fn analysis(&self) -> &Analysis {
        &self.model.analysis
    }

    pub fn report(&self) -> &report::Function {
        &self.analysis().functions[self.function].report
    }

    pub fn program(&self) -> &Program {
        self.analysis().program(self.function)
    }

    pub fn plan(&self) -> &Plan {
        &self.analysis().functions[self.function].plan
    }

    /// Among the document's functions.
    pub fn position(&self) -> usize {
        self.analysis().functions[self.function].position
    }

    pub fn settings(&self) -> Settings {
        let analysis = self.analysis();
        settings(&analysis.options, &analysis.document.functions[self.position()])
    }

    fn digest(&self) -> &Digest {
        &self.model.digests[self.function]
    }

    pub fn pairs(&self) -> &Pairs {
        &self.digest().pairs
    }

    pub fn caption(&self, nest: usize) -> &Caption {
        &self.digest().captions[nest]
    }

    pub fn loops(&self) -> &[Vec<usize>] {
        &self.digest().loops
    }

    pub fn buffers(&self) -> &[BufferUse] {
        &self.digest().buffers
    }

    /// The positions among [`Self::buffers`] of the inputs and weights that some nests read, sorted.
    pub fn inputs(&self, nests: &[usize]) -> Vec<usize> {
        let mut inputs: Vec<usize> = nests.iter().flat_map(|&nest| &self.digest().inputs[nest]).copied().collect();
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    /// The nests that share a loop with this one, itself included, and the number of that loop.
    pub fn group(&self, nest: usize) -> Option<(usize, &[usize])> {
        self.digest().group_of[nest].map(|group| (group, &self.loops()[group][..]))
    }

    /// The nest that names some nests.
    pub fn main_nest(&self, nests: &[usize]) -> usize {
        layers::main_nest(self.report(), &self.digest().seconds, nests)
    }

    /// Selects the fused loop that holds a nest, or the nest if it stands alone.
    pub fn loop_of(&self, nest: usize) -> Selection {
        match self.group(nest) {
            Some((_, [_, _, ..])) => Selection::Group(nest),
            _ => Selection::Nest(nest),
        }
    }

    /// Unlike [`Selection::nests`], all of a group.
    pub fn selected(&self, selection: Selection) -> Vec<usize> {
        match selection {
            Selection::Group(nest) if let Some((_, nests)) = self.group(nest) => nests.to_vec(),
            _ => selection.nests(),
        }
    }

    /// A time's share of the plan's.
    pub fn share(&self, seconds: f64) -> f64 {
        self.report().plan.seconds_after.filter(|all| *all > 0.0).map_or(0.0, |all| seconds / all)
    }

    pub fn candidate(&self, fusion: Fusion) -> Option<&Candidate> {
        self.report().candidates_of(fusion.source, fusion.destination).iter().find(|it| it.depth == fusion.depth)
    }

    /// The ids of a nest's statements, in the original program and in a fused one.
    pub fn statements(&self, nest: usize) -> std::ops::Range<u32> {
        self.program().nests[NestId(nest as u32)].statements.clone()
    }

    /// For each statement, the innermost nest around it.
    pub fn owners(&self) -> Vec<Option<usize>> {
        self.program().owners().into_iter().map(|nest| nest.map(Id::position)).collect()
    }

    pub fn outermost(&self, nest: usize) -> usize {
        self.report().outermost(nest).id
    }

    /// The innermost nest on a line, counted from 1.
    pub fn nest_at(&self, line: u32) -> Option<usize> {
        self.report().nests.iter().rposition(|nest| (nest.line..=nest.end_line).contains(&line))
    }

    /// What a selection that was made in `earlier` means here.
    pub fn adopt(&self, selection: Selection, earlier: Option<&Subject>) -> Selection {
        let nests = &self.report().nests;
        let find = |id: usize| {
            let print = earlier.and_then(|earlier| earlier.report().nests.get(id)).map(|nest| &nest.fingerprint);
            nests.iter().position(|nest| Some(&nest.fingerprint) == print).or((id < nests.len()).then_some(id))
        };
        let fusion = |old: Fusion| {
            let moved = Fusion { source: find(old.source)?, destination: find(old.destination)?, ..old };
            let pair = self.pairs().find(moved.source, moved.destination)?;
            Some(Selection::Fusion(if self.candidate(moved).is_some() { moved } else { pair.fusion }))
        };
        let adopted = match selection {
            Selection::Nothing => None,
            Selection::Nest(nest) => find(nest).map(Selection::Nest),
            Selection::Group(nest) => find(nest).map(|nest| self.loop_of(nest)),
            Selection::Fusion(old) => fusion(old),
        };
        adopted.unwrap_or_default()
    }
}
