//! The runs of the kernels, which are kept so that two can be compared.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use fusescope_analyzer::{Machine, Options};
use fusescope_codegen::Error;
use fusescope_cost::Price;
use fusescope_interp::Inputs;
use fusescope_ir::StatementId;
use fusescope_planner::Settings;
use fusescope_run::{RunOptions, RunReport};

use super::job::{Job, Watch, Work};
use super::model::Subject;

const SEED: u64 = 0;

pub struct Run {
    /// Counted from 1.
    pub number: usize,
    pub report: RunReport,
    /// The sizes and scalars that nothing had set.
    pub chosen: Vec<(String, String)>,
    /// The device, as it was measured.
    pub machine: Option<Machine>,
    pub is_exact: bool,
    /// One for each of the report's kernels.
    pub prices: Vec<Price>,
    pub titles: Vec<String>,
    /// The revision of the text, and the function in it.
    program: (u64, usize),
    pub options: Options,
}

/// Runs never change, so their numbers tell them apart.
impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

#[derive(Default)]
pub struct Runs {
    pub job: Job<usize, Run>,
    /// For the next run.
    pub options: RunOptions,
    asked: Option<(Subject, RunOptions)>,
    /// Why the last run has no result.
    pub failure: Option<String>,
    /// The oldest first.
    pub kept: Vec<Arc<Run>>,
    pub shown: Option<Arc<Run>>,
    pub compared: Option<Arc<Run>>,
}

impl Runs {
    pub fn start(&mut self, ctx: &egui::Context, subject: &Subject) {
        self.job.reset();
        (self.asked, self.failure) = (Some((subject.clone(), self.options.clone())), None);
        self.update(ctx);
    }

    /// A new run is compared with the one that was on screen.
    pub fn update(&mut self, ctx: &egui::Context) {
        if let Some((_, outcome)) = self.job.take() {
            self.asked = None;
            match outcome.map(Arc::new) {
                Ok(run) => {
                    self.kept.push(run.clone());
                    self.compared = self.shown.replace(run);
                }
                Err(why) => self.failure = Some(why),
            }
        }
        let (Some((subject, options)), number) = (&self.asked, self.kept.len() + 1) else { return };
        self.job.request(ctx, number, || {
            let (subject, options) = (subject.clone(), options.clone());
            move |watch: &Watch| Run::new(number, &subject, options, watch)
        });
    }

    /// The run on screen, and the one that it is compared with.
    pub fn pair(&self) -> [Option<Arc<Run>>; 2] {
        [self.shown.clone(), self.compared.clone().filter(|_| self.compared != self.shown)]
    }
}

impl Run {
    fn new(number: usize, subject: &Subject, options: RunOptions, watch: &Watch) -> Result<Self, String> {
        let (program, settings) = (subject.program(), Settings { machine: None, ..subject.settings() });
        let inputs = Inputs::choose(program, &subject.analysis().options.params, Vec::new(), SEED);
        let inputs = inputs.map_err(|error| format!("line {}: {error}", error.at.line))?;
        let options = RunOptions { bench: true, ..options };
        let run = fusescope_run::run(program, &settings, &inputs, &options, &mut |it| watch.go_on(it.done, it.total));
        let (run, title) = (run.map_err(kernel_error)?, program.titles());
        let title = |price: &Price| title(&price.statements).map_or("scalar code".to_owned(), ToString::to_string);
        Ok(Self {
            number,
            report: run.report,
            chosen: inputs.chosen,
            machine: run.machine,
            is_exact: options.exact,
            titles: run.prices.iter().map(title).collect(),
            prices: run.prices,
            program: (subject.model.revision, subject.function),
            options: subject.analysis().options.clone(),
        })
    }

    /// Whether it ran this text at these sizes.
    pub fn is_of(&self, subject: &Subject) -> bool {
        self.program == (subject.model.revision, subject.function)
            && self.options.params == subject.analysis().options.params
    }

    pub fn has_text_of(&self, other: &Self) -> bool {
        self.program == other.program
    }

    /// Whether nothing that bears on it has changed since. It always plans for its device.
    pub fn is_current(&self, subject: &Subject) -> bool {
        let (target, machine) = (self.options.target, self.options.machine.clone());
        let mut options = subject.analysis().options.clone();
        (options.target, options.machine) = (target, machine);
        self.is_of(subject) && options == self.options
    }

    /// For each of some kernels of the same text, the time of this run's kernel that has the very same statements.
    pub fn seconds_of(&self, kernels: &[Price]) -> Vec<Option<f64>> {
        let key = |price: &Price| {
            let mut statements: Vec<StatementId> = price.statements.clone();
            statements.sort_unstable();
            statements.dedup();
            (statements, price.is_loop())
        };
        let mut times: HashMap<_, VecDeque<f64>> = HashMap::new();
        for (price, kernel) in self.prices.iter().zip(self.report.per_kernel.iter().flatten()) {
            times.entry(key(price)).or_default().push_back(kernel.ms / 1e3);
        }
        let mut wanted: HashMap<_, usize> = HashMap::new();
        kernels.iter().for_each(|price| *wanted.entry(key(price)).or_default() += 1);
        // Statements that take one kernel here and two there have no time that belongs to either.
        times.retain(|key, times| wanted.get(key) == Some(&times.len()));
        kernels.iter().map(|price| times.get_mut(&key(price))?.pop_front()).collect()
    }
}

pub fn kernel_error(error: Error) -> String {
    match error {
        Error::Refused { message, at } => format!("line {}: {message}", at.line),
        other => other.to_string(),
    }
}
