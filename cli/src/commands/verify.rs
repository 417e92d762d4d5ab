use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use fusescope_interp::{check_params, has_param};
use fusescope_lower::document::Document;
use fusescope_verify::{self as verify, Event, Outcome, Source, Verdict};
use fusescope_words::{counted, listed, printable, wrap};

use super::TextOrJson;
use crate::console;
use crate::failure::{Failure, Result};
use crate::input::{Flags, Input, ParamFlags, SelectionFlags, is_standard_input};

const EXAMPLES: &str = "\
Examples:
  fusescope verify blur.mlir fused.mlir
  mlir-opt blur.mlir --cse --affine-loop-fusion --mlir-print-ir-after-all 2> dump.txt
  fusescope verify blur.mlir dump.txt    names the first pass that changes a result
  fusescope verify dump.txt              the same, but the first pass is not judged";

/// The columns that the summary is wrapped to.
const WIDTH: usize = 100;

/// Prove that two programs compute the same or show where they differ, or find the pass of a dump that is at fault
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Verify {
    /// A program, or alone the output of --mlir-print-ir-after-all; - for standard input
    #[arg(value_name = "A|DUMP")]
    first: PathBuf,
    /// The program that should compute the same, or the dump of a compiler that was given A
    #[arg(value_name = "B|DUMP")]
    second: Option<PathBuf>,
    /// Exit with 0 also where a result is unknown
    #[arg(long)]
    allow_unknown: bool,
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    /// Chooses the data on which a difference is sought
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The solver's work for one proof for all sizes
    #[arg(long, value_name = "OPERATIONS", default_value_t = verify::DEFAULT_BUDGET)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    budget: u64,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    params: ParamFlags,
}

/// Prints each event, and keeps what the summary and the exit status need.
struct Log<'a> {
    sources: &'a [Source<'a>],
    format: TextOrJson,
    is_dump: bool,
    proved: usize,
    /// The verdicts that are no proofs.
    others: Vec<Verdict>,
    unjudged: Vec<String>,
    has_errors: bool,
}

impl Verify {
    pub fn execute(self) -> Result {
        if is_standard_input(&self.first) && self.second.as_deref().is_some_and(is_standard_input) {
            return Err(Failure::Usage("only one of the two files can come from standard input".to_owned()));
        }
        let flags = Flags { selection: self.selection, params: self.params, ..Flags::default() };
        let paths = [Some(self.first), self.second].into_iter().flatten();
        let inputs = paths.map(|path| flags.open(&path, None)).collect::<Result<Vec<_>>>()?;
        let sources: Vec<Source> = inputs.iter().map(|it| Source { name: &it.name, text: it.text() }).collect();
        let dumps: Vec<bool> = sources.iter().map(|source| verify::is_dump(source.text)).collect();
        if let [false] | [true, false] = dumps[..] {
            let advice = "give two programs, a dump of --mlir-print-ir-after-all, or a program and then its dump";
            let what = if dumps[0] { "a dump, and comes before a program" } else { "not a dump" };
            return Err(Failure::Usage(format!("{} is {what}; {advice}", printable(sources[0].name))));
        }
        require_params(&inputs[0])?;
        let given = inputs[0].options().clone();
        let (function, chunk, params) = (given.function, given.chunk, given.params);
        let options = verify::Options { function, chunk, params, seed: self.seed, budget: self.budget };
        let (proved, others, unjudged, has_errors) = Default::default();
        let is_dump = matches!(dumps[..], [true] | [false, true]);
        let mut log = Log { sources: &sources, format: self.format, is_dump, proved, others, unjudged, has_errors };
        let mut printed = Ok(());
        let mut report = |event| {
            printed = log.take(event);
            if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let _ = match sources[..] {
            [first, second] if !is_dump => verify::files(&[first, second], &options, &mut report),
            _ => verify::dump(&sources, &options, &mut report),
        };
        printed?;
        if log.proved + log.others.len() + log.unjudged.len() == 0 && !log.has_errors {
            return Err(inputs[0].no_function());
        }
        log.sum_up()?;
        let passes = |verdict: &Verdict| self.allow_unknown && verdict.result == Outcome::Unknown;
        Failure::reported_if(log.has_errors || !log.others.iter().all(passes))
    }
}

/// Fails if a `--param` names nothing, or has a value that does not fit.
fn require_params(input: &Input) -> Result {
    let params = &input.options().params;
    if params.is_empty() {
        return Ok(());
    }
    let document = Document::read(input.text(), false);
    let programs = || document.functions.iter().map(|function| &function.program);
    if let Some(name) = params.keys().find(|name| !programs().any(|program| has_param(program, name))) {
        return Err(Failure::Usage(format!("--param {}: no argument or size has this name", printable(name))));
    }
    programs().try_for_each(|program| check_params(program, params)).map_err(|error| Failure::Usage(error.message))
}

impl Log<'_> {
    fn take(&mut self, event: Event) -> Result {
        match event {
            Event::Verdict(verdict) => {
                console::print_verdict(&match self.format {
                    TextOrJson::Json => console::json_line(&verdict),
                    TextOrJson::Text => {
                        let title = self.title(&verdict);
                        console::line(verdict.render(&title, self.sources, console::colour_in_results()))
                    }
                })?;
                if verdict.result == Outcome::Proved { self.proved += 1 } else { self.others.push(verdict) }
            }
            Event::Unjudged { pass, .. } => self.unjudged.push(printable(&pass)),
            Event::Removed { function } => {
                let name = console::title(&function, 0);
                console::tell(&console::note(format!("{name} is private and gone, so only its callers are judged")));
            }
            Event::Error { file, diagnostic } => {
                let Source { name, text } = self.sources[file];
                console::tell(&console::line(diagnostic.render(name, text, console::colour_in_messages())));
                self.has_errors = true;
            }
        }
        Ok(())
    }

    fn title(&self, verdict: &Verdict) -> String {
        match self.is_dump {
            true => format!("{} after {}", console::title(&verdict.function, 0), pass(verdict)),
            false => console::title(&verdict.function, verdict.chunk),
        }
    }

    /// The summary of a dump follows text on standard output. With JSON it goes to standard error.
    fn sum_up(&mut self) -> Result {
        self.unjudged.dedup();
        if !self.unjudged.is_empty() {
            let (passes, advice) = (listed(&self.unjudged), "give the compiler's input before the dump");
            console::tell(&console::note(format!("the first pass, {passes}, is not judged; for that, {advice}")));
        }
        let with = |result| self.others.iter().filter(move |verdict| verdict.result == result);
        let mut lines = Vec::new();
        if let Some(first) = with(Outcome::Differs).next() {
            lines.push(format!(
                "The first pass at fault is {}, in {}.",
                pass(first),
                console::title(&first.function, 0)
            ));
        }
        let mut unknown: Vec<String> = with(Outcome::Unknown).map(pass).collect();
        unknown.dedup();
        if !unknown.is_empty() {
            lines.push(wrap(&format!("It cannot be told whether the results are kept by {}.", listed(unknown)), WIDTH));
        }
        if self.others.is_empty() && self.proved > 0 && !self.has_errors {
            lines.push(format!("No pass that was judged is at fault: {}.", counted(self.proved, "proof")));
        }
        let summary = format!("{}\n", lines.join("\n"));
        match self.format {
            _ if !self.is_dump || lines.is_empty() => {}
            TextOrJson::Text => console::print_verdict(&format!("\n{summary}"))?,
            TextOrJson::Json => console::tell(&summary),
        }
        Ok(())
    }
}

fn pass(verdict: &Verdict) -> String {
    let name = verdict.pass.as_deref().map_or("a pass that the dump leaves out".to_owned(), printable);
    format!("{name} (chunk {})", verdict.chunk)
}
