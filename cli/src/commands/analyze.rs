use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::thread;

use clap::{Args, ValueEnum};
use fusescope_analysis::Analysis;
use fusescope_analysis::pipeline::{Pipeline, Source, is_dump};
use fusescope_analysis::session::{Session, is_session_path};
use fusescope_analyzer::report::{DiagnosticKind, Report, Severity};
use fusescope_analyzer::{Decision, NestName};
use fusescope_words::{counted, printable};
use indicatif::ProgressBar;

use crate::batch::baseline::{Baseline, Regressions};
use crate::batch::files::{self, Entry};
use crate::batch::ordered;
use crate::batch::summary::Summary;
use crate::console;
use crate::failure::{Failure, Result};
use crate::input::{Flags, Form, Input, name_of};

const EXAMPLES: &str = "\
Examples:
  fusescope analyze blur.mlir
  fusescope analyze blur.mlir --format dot | dot -Tsvg > blur.svg
  fusescope analyze model.mlir --target gpu --format html > model.html
  fusescope analyze dump.txt --before blur.mlir    what each pass of a compiler did
  fusescope analyze blur.mlir --forbid 0,1 --save blur.ron
  fusescope analyze kernels/ --format json > baseline.jsonl
  fusescope analyze kernels/ --baseline baseline.jsonl --deny out-of-bounds,opaque";

/// Report where the time goes and what to change, with nests, dependences, candidates and the plan
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Analyze {
    /// MLIR text, a .ron session, - for standard input, or a folder, which means every .mlir file under it
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to print the reports
    #[arg(long, default_value = "text")]
    format: Format,
    /// Print the whole text report, where a large function is otherwise summed up
    #[arg(long)]
    full: bool,
    /// What a compiler was given: print what it did to make PATH, which is its output or its dump
    #[arg(long, value_name = "FILE")]
    before: Option<PathBuf>,
    /// Whether to plan loops or kernels [default: what suits --machine, or a session's, or cpu]
    #[arg(long)]
    target: Option<Form>,
    /// Price kernels as `emit --exact` makes them: with no rescaling, and reductions in their order
    #[arg(long)]
    exact: bool,
    /// Save the one input, with these options and decisions, as a session
    #[arg(long, value_name = "S.ron")]
    save: Option<PathBuf>,
    /// How many files to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Make these findings errors
    #[arg(long, value_name = "FINDING", value_delimiter = ',')]
    deny: Vec<Finding>,
    /// Fail if a fusion is lost, or traffic or time grows, against this earlier `--format json` output
    #[arg(long, value_name = "REPORT")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// For reading
    Text,
    /// One object a line for each file; `fusescope schema` describes it
    Json,
    /// The graph of nests, for Graphviz
    Dot,
    /// One page that needs no network, with the graph and the roofline
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
enum Finding {
    /// An access can leave its buffer
    #[value(alias = "bounds")]
    OutOfBounds,
    /// A fusion cannot be decided
    Unknown,
    /// An operation is not modelled
    Opaque,
    /// A pin or a forbid is refused, or no longer applies
    Decision,
}

impl Finding {
    fn kind(self) -> DiagnosticKind {
        match self {
            Self::OutOfBounds => DiagnosticKind::OutOfBounds,
            Self::Unknown => DiagnosticKind::Unknown,
            Self::Opaque => DiagnosticKind::Opaque,
            Self::Decision => DiagnosticKind::Decision,
        }
    }
}

/// All that is kept of a file while it waits for its turn to be printed.
struct Finished {
    result: String,
    messages: String,
    summary: Summary,
    in_baseline: bool,
}

impl Analyze {
    pub fn execute(&self) -> Result {
        let entries = files::find(&self.paths);
        if let Some(path) = &self.save {
            check_save(path, entries.len())?;
        }
        if entries.len() != 1 && (self.format == Format::Html || self.before.is_some()) {
            return Err(Failure::Usage(format!("--format html and --before take one file, not {}", entries.len())));
        }
        if self.before.is_some() && !matches!(self.format, Format::Text | Format::Html) {
            return Err(Failure::Usage(
                "--before prints text or html; `verify --format json` has its verdicts".to_owned(),
            ));
        }
        let before = self.before.as_deref().map(|path| self.flags.open(path, None)).transpose()?;
        let baseline = self.baseline.as_deref().map(|path| Baseline::read(path, entries.len())).transpose()?;
        let jobs = self.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let several = entries.len() > 1;
        let bar = if several { console::progress_bar(entries.len(), "analysing") } else { ProgressBar::hidden() };
        let print = |text: &str, has_failed| match console::print(text) {
            Err(Failure::ClosedPipe) if !self.deny.is_empty() || baseline.is_some() => Ok(()),
            Err(Failure::ClosedPipe) if has_failed => Err(Failure::Reported),
            outcome => outcome,
        };
        let (mut summary, mut compared) = (Summary::default(), 0);
        let work = |entry: &Entry| self.survive(entry, before.as_ref(), baseline.as_ref());
        ordered::for_each(&entries, jobs, work, |finished| {
            summary.add(finished.summary);
            compared += usize::from(finished.in_baseline);
            bar.inc(1);
            console::tell(&finished.messages);
            print(&finished.result, summary.failed > 0)
        })?;
        bar.finish_and_clear();
        match self.format {
            Format::Text if several => print(&format!("\n{summary}"), summary.failed > 0)?,
            _ if several => console::tell(&summary.to_string()),
            _ => {}
        }
        if let Some(path) = &self.baseline {
            check_coverage(path, compared, entries.len())?;
        }
        Failure::reported_if(summary.failed > 0)
    }

    /// Even a bug that one file meets must not stop the others.
    fn survive(&self, entry: &Entry, before: Option<&Input>, baseline: Option<&Baseline>) -> Finished {
        let attempt = panic::catch_unwind(AssertUnwindSafe(|| match &entry.problem {
            Some(problem) => Err(problem.clone()),
            None => match self.flags.load(&entry.path, self.target) {
                Ok(input) => Ok(self.analyze(input, before, baseline)),
                Err(error) => Err(error.to_string()),
            },
        }));
        let attempt = attempt.unwrap_or_else(|_| Err("internal error: this is a bug in fusescope".to_owned()));
        attempt.unwrap_or_else(|problem| {
            let name = name_of(&entry.path);
            let messages = console::error(format!("{}: {problem}", printable(&name)));
            let report = Report::unreadable(&name, problem);
            let result = if self.format == Format::Json { console::json_line(&report) } else { String::new() };
            Finished { result, messages, summary: Summary::of(&report, true), in_baseline: false }
        })
    }

    fn analyze(&self, mut input: Input, before: Option<&Input>, baseline: Option<&Baseline>) -> Finished {
        input.session.options.exact = self.exact;
        let mut report = Analysis::of_shared(&input.name, &input.source, input.options()).into_report();
        for diagnostic in &mut report.diagnostics {
            if self.deny.iter().any(|finding| finding.kind() == diagnostic.kind) {
                diagnostic.severity = Severity::Error;
            }
        }
        let mut messages = input.notice() + &console::rendered(&report.diagnostics, &input.name, input.text());
        let regressions = baseline.and_then(|baseline| baseline.regressions(&report));
        let in_baseline = regressions.is_some();
        let Regressions { mut errors, warnings } = regressions.unwrap_or_default();
        messages.extend(warnings.iter().map(console::warning));
        let passes = self.passes(&input, before, &mut errors);
        if let Some(path) = &self.save
            && let Err(error) = with_lasting_decisions(input.into_session(), &report).save(path)
        {
            errors.push(format!("{}: {error}", printable(&name_of(path))));
        }
        messages.extend(errors.iter().map(console::error));
        let result = match self.format {
            Format::Text if self.full => passes.map(|it| it + "\n").unwrap_or_default() + &report.full_text(),
            Format::Text => passes.unwrap_or_else(|| report.text()),
            Format::Html => passes.unwrap_or_else(|| report.html()),
            Format::Json => console::json_line(&report),
            Format::Dot => report.dot(),
        };
        let summary = Summary::of(&report, report.has_errors() || !errors.is_empty());
        Finished { result, messages, summary, in_baseline }
    }

    /// The table of passes, for a whole dump or for two programs. It stands in place of our own plans.
    fn passes(&self, input: &Input, before: Option<&Input>, errors: &mut Vec<String>) -> Option<String> {
        let is_wanted = before.is_some() || (is_dump(input.text()) && input.options().chunk.is_none());
        if !is_wanted || !matches!(self.format, Format::Text | Format::Html) {
            return None;
        }
        let sources: Vec<_> =
            before.into_iter().chain([input]).map(|it| Source { name: &it.name, text: it.text() }).collect();
        let pipeline = Pipeline::new(&sources, input.options(), &mut |_| ControlFlow::Continue(()))?;
        let of_before = |error: &&String| before.is_some_and(|it| error.starts_with(&format!("{}:", it.name)));
        errors.extend(pipeline.errors.iter().filter(of_before).map(|error| printable(error)));
        Some(if self.format == Format::Html {
            pipeline.html()
        } else {
            pipeline.text(&sources, console::colour_in_results())
        })
    }
}

fn check_save(path: &Path, inputs: usize) -> Result {
    if !is_session_path(path) {
        return Err(Failure::Usage("the name given to --save must end in .ron".to_owned()));
    }
    if inputs != 1 {
        return Err(Failure::Usage(format!("a session holds one file, and --save was given {inputs}")));
    }
    Ok(())
}

/// A baseline that was made with other paths would otherwise pass everything.
fn check_coverage(baseline: &Path, compared: usize, files: usize) -> Result {
    if compared == 0 {
        return Err(Failure::at(baseline, "no file was compared with it; files are matched by their paths"));
    }
    if compared < files {
        console::tell(&console::note(format!("{} had no baseline", counted(files - compared, "file"))));
    }
    Ok(())
}

/// Names each nest by its fingerprint, since its number would change with an edit above it.
fn with_lasting_decisions(mut session: Session, report: &Report) -> Session {
    let given = session.options.decisions.clone();
    let is_numbered = |decision: &Decision| matches!(decision.source, NestName::Id(_));
    session.options.decisions.retain(|decision| !is_numbered(decision));
    for function in &report.functions {
        for decision in function.decisions.iter().filter(|decision| is_numbered(&given[decision.index])) {
            if let (Some(source), Some(destination)) = (decision.source, decision.destination) {
                session.options.decide(function, source, destination, Some(given[decision.index].choice));
            }
        }
    }
    session
}
