//! From text to a report: reads, plans and describes each function.

mod advice;
pub mod api;
mod candidate;
pub mod compare;
mod decisions;
mod describe;
mod describe_plan;
pub mod effect;
pub mod explain;
mod findings;
pub mod inspect;
pub mod layers;
pub mod loops;
mod options;
pub mod pipeline;
mod plans;
mod repeats;
pub mod report;
pub mod roofline;
pub mod samples;
pub mod session;
pub mod space;

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

pub use decisions::successors;
pub use fusescope_raise::{Form, Llvm};
pub use options::{Decision, NestName, Options, selects, settings};
pub use plans::{Planned, Plans};

use crate::candidate::{Assessor, Verdicts};
use crate::report::{Diagnostic, FORMAT, Report};
use fusescope_dependence::carried::classify;
use fusescope_dependence::unit::{PolyStatements, Units};
use fusescope_ir::Program;
use fusescope_ir::threads;
use fusescope_lower::document::Document;
use fusescope_planner::{self as fusion, Plan, Trials};

/// Everything that is known of one input.
#[derive(Debug)]
pub struct Analysis {
    pub name: String,
    pub options: Options,
    /// The loops of the analysed functions have their modes.
    pub document: Document,
    /// Those that the options select.
    pub functions: Vec<Analyzed>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug)]
pub struct Analyzed {
    /// Among the document's functions.
    pub position: usize,
    pub plan: Plan,
    pub report: report::Function,
    /// What makes [`Analysis::revised`] quick.
    verdicts: Option<Arc<Verdicts>>,
    trials: Trials,
}

/// Whether an analysis is the only one of its text.
#[derive(Clone, Copy)]
enum Turn<'a> {
    Only,
    First,
    After(&'a Analysis),
    /// It is made for one explanation, and lists no candidates.
    Question,
}

/// How far an analysis has come, in steps of no fixed size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

impl Analysis {
    pub fn new(name: &str, text: &str, options: &Options) -> Self {
        Self::of_shared(name, &Arc::new(text.to_owned()), options)
    }

    /// With no copy of the text.
    pub fn of_shared(name: &str, text: &Arc<String>, options: &Options) -> Self {
        Self::made(name, text, options, Turn::Only, &mut |_| ControlFlow::Continue(())).expect("nothing cancels it")
    }

    /// `None` if `watch` calls a halt.
    pub fn watched(
        name: &str,
        text: &str,
        options: &Options,
        watch: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Option<Self> {
        Self::made(name, &Arc::new(text.to_owned()), options, Turn::First, watch)
    }

    /// What [`Self::watched`] gives for the same text and other options. What those leave alone is not worked out again.
    pub fn revised(&self, options: &Options, watch: &mut dyn FnMut(Progress) -> ControlFlow<()>) -> Option<Self> {
        let judging = |it: &Options| (it.may_alias, it.assume_pure.clone(), it.budget, it.solver);
        let turn = if judging(options) == judging(&self.options) { Turn::After(self) } else { Turn::First };
        Self::made(&self.name, &self.document.tree.shared_text(), options, turn, watch)
    }

    fn made(
        name: &str,
        text: &Arc<String>,
        options: &Options,
        turn: Turn,
        watch: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Option<Self> {
        let document = Document::read_shared(text, &options.reading());
        let chosen = plans::select(&document, options);
        Self::of_functions(name, document, chosen, options, turn, watch)
    }

    fn of_functions(
        name: &str,
        mut document: Document,
        (selected, mut diagnostics): (Vec<usize>, Vec<Diagnostic>),
        options: &Options,
        turn: Turn,
        watch: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Option<Self> {
        // Planning counts for as many steps as there are nests, and so do the candidates.
        let nests = |document: &Document, position: usize| document.functions[position].program.nests.len();
        let total = selected.iter().map(|&position| 2 * nests(&document, position)).sum();
        let (mut functions, mut done) = (Vec::new(), 0);
        for position in selected {
            watch(Progress { done, total }).continue_value()?;
            let solver = options.new_solver();
            classify(&mut document.functions[position].program, &solver);
            let function = &document.functions[position];
            let mut steps = done + nests(&document, position)..;
            done = steps.start + nests(&document, position);
            let mut step = || watch(Progress { done: steps.next().unwrap_or(done).min(done), total });
            let (settings, planned) = (options.settings(function), OnceLock::new());
            let earlier = match turn {
                Turn::After(earlier) => earlier.functions.iter().find(|it| it.position == position),
                Turn::Only | Turn::First | Turn::Question => None,
            };
            let verdicts = earlier.and_then(|it| it.verdicts.clone());
            let verdicts = verdicts.or_else(|| matches!(turn, Turn::First | Turn::After(_)).then(Arc::default));
            let make = || {
                let mut trials = earlier.map(|it| it.trials.clone()).unwrap_or_default();
                (fusion::plan_after(&mut trials, &function.program, &settings), trials)
            };
            let plan = || &planned.get_or_init(make).0;
            let report = threads::beside(
                nests(&document, position),
                || _ = plan(),
                || {
                    with_assessor(&document, position, plan, options, |assessor| {
                        let candidates = match turn {
                            Turn::Question => Vec::new(),
                            _ => assessor.candidates(verdicts.as_deref(), &mut step).continue_value()?,
                        };
                        Some(describe::function(&document, function, options, plan(), assessor, candidates))
                    })
                },
            );
            let (report, (plan, trials)) = report.1.zip(planned.into_inner())?;
            diagnostics.extend(findings::of_plan(&function.program, &plan, &report.decisions));
            diagnostics.extend(findings::of_function(function, &report, &solver));
            functions.push(Analyzed { position, plan, report, verdicts, trials });
        }
        diagnostics.sort_by_key(|diagnostic| (diagnostic.line, diagnostic.column));
        Some(Self { name: name.to_owned(), options: options.clone(), document, functions, diagnostics })
    }

    /// The original program of one of `functions`.
    pub fn program(&self, function: usize) -> &Program {
        &self.document.functions[self.functions[function].position].program
    }

    pub fn report(&self) -> Report {
        let functions = self.functions.iter().map(|function| function.report.clone()).collect();
        Report { format: FORMAT, file: self.name.clone(), functions, diagnostics: self.diagnostics.clone() }
    }

    pub fn into_report(self) -> Report {
        let functions = self.functions.into_iter().map(|function| function.report).collect();
        Report { format: FORMAT, file: self.name, functions, diagnostics: self.diagnostics }
    }
}

pub(crate) fn with_assessor<'a, T>(
    document: &Document,
    position: usize,
    plan: impl Fn() -> &'a Plan,
    options: &Options,
    ask: impl FnOnce(&Assessor) -> T,
) -> T {
    let stmts = PolyStatements::new(&document.functions[position].program);
    let units = Units::new(&stmts);
    ask(&Assessor::new(&document.tree, &units, || plan(), &options.new_solver()))
}
