//! An analysis, indexed for the views.

use std::ops::ControlFlow;
use std::sync::Arc;

use fusescope_analysis::{Analysis, settings};
use fusescope_analyzer::report::{self, Candidate, DiagnosticKind};
use fusescope_analyzer::{Options, Target};
use fusescope_cost::Hardware;
use fusescope_ir::{NestId, Program};
use fusescope_planner::{self as fusion, Plan, Settings};

use super::caption::Caption;
use super::job::Watch;
use super::pairs::Pairs;
use super::view::{Fusion, Selection};

pub struct Model {
    /// Of the text that was analysed.
    pub revision: u64,
    pub analysis: Analysis,
    digests: Vec<Digest>,
}

struct Digest {
    pairs: Pairs,
    captions: Vec<Caption>,
    /// For each nest, the last of the plan's outer and inner groups that holds it.
    group_of: Vec<Option<usize>>,
}

impl Model {
    pub fn new(name: &str, text: &str, revision: u64, options: &Options, watch: &Watch) -> Result<Self, String> {
        let analysis =
            Analysis::watched(name, text, options, &mut |progress| watch.go_on(progress.done, progress.total));
        let analysis = analysis.ok_or("cancelled")?;
        let digest = |function: usize| {
            let report = &analysis.functions[function].report;
            let mut group_of = vec![None; report.nests.len()];
            for (group, nests) in report.plan.groups.iter().chain(&report.plan.inner).enumerate() {
                nests.iter().for_each(|&nest| group_of[nest] = Some(group));
            }
            Digest {
                pairs: Pairs::new(report, &group_of),
                captions: Caption::all(report, analysis.program(function)),
                group_of,
            }
        };
        let digests = (0..analysis.functions.len()).map(digest).collect();
        Ok(Self { revision, analysis, digests })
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

    /// Kernels come from a plan for a GPU, whatever the target on screen. This may plan again, so it is slow.
    pub fn gpu_plan(&self, kernels: fusescope_mapping::Target) -> Plan {
        let machine = self.analysis().options.machine.clone().filter(|it| !Hardware::of(it).is_cpu);
        fusion::plan(
            self.program(),
            &Settings { target: Target::Gpu, machine, kernels: Some(kernels), ..self.settings() },
        )
    }

    pub fn settings(&self) -> Settings {
        let analysis = self.analysis();
        settings(&analysis.options, &analysis.document.functions[self.position()])
    }

    pub fn pairs(&self) -> &Pairs {
        &self.model.digests[self.function].pairs
    }

    pub fn caption(&self, nest: usize) -> &Caption {
        &self.model.digests[self.function].captions[nest]
    }

    /// The nests that share a loop with this one, itself included, and the number of that loop.
    pub fn group(&self, nest: usize) -> Option<(usize, &[usize])> {
        let (plan, group) = (&self.report().plan, self.model.digests[self.function].group_of[nest]?);
        Some((group, plan.groups.get(group).unwrap_or_else(|| &plan.inner[group - plan.groups.len()])))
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
        let mut owners = Vec::new();
        for nest in 0..self.report().nests.len() {
            let ids = self.statements(nest);
            owners.resize(owners.len().max(ids.end as usize), None);
            owners[ids.start as usize..ids.end as usize].fill(Some(nest));
        }
        owners
    }

    pub fn outermost(&self, nest: usize) -> usize {
        self.report().nests[nest].parent.map_or(nest, |parent| self.outermost(parent))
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
            Selection::Fusion(old) => fusion(old),
        };
        adopted.unwrap_or_default()
    }
}
