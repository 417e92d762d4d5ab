//! Turns a `FILE` argument and the flags that every command shares into a session.

use std::io;
use std::path::Path;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use fusescope_analysis::selects;
use fusescope_analysis::session::{self, Session};
use fusescope_analyzer::report::Diagnostic;
use fusescope_analyzer::{Choice, Decision, Machine, NestName, Options, SolverKind, Target};
use fusescope_cost::Hardware;
use fusescope_interp::{RunError, RunErrorKind};
use fusescope_lower::document::{Document, Function, Reading};
use fusescope_words::printable;

use crate::console;
use crate::failure::{Failure, Result};

/// Flags override a session's options, and add to its decisions. A command that has no use for a group leaves it out.
#[derive(Args, Default)]
pub struct Flags {
    #[command(flatten)]
    pub selection: SelectionFlags,
    #[command(flatten)]
    pub params: ParamFlags,
    #[command(flatten)]
    pub solver: SolverFlags,
    #[command(flatten)]
    pub decisions: DecisionFlags,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Input")]
pub struct SelectionFlags {
    /// Only the function of this name
    #[arg(long = "func", value_name = "NAME")]
    function: Option<String>,
    /// Only this `// -----` chunk, counted from 0
    #[arg(long, value_name = "N")]
    chunk: Option<usize>,
    /// Use the text stored in a session, even if its source file has changed
    #[arg(long)]
    saved_source: bool,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Input")]
pub struct ParamFlags {
    /// Give a symbolic size or a scalar argument a value, for costs and runs
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parse_param)]
    values: Vec<(String, String)>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Analysis")]
pub struct SolverFlags {
    /// Do not assume that distinct memref arguments are disjoint
    #[arg(long)]
    may_alias: bool,
    /// Assume that this unknown operation, or @callee, touches no memory, and that any buffer it returns is fresh
    #[arg(long, value_name = "NAME")]
    assume_pure: Vec<String>,
    #[arg(long, value_name = "OPERATIONS", value_parser = clap::value_parser!(u64).range(1..), help = budget_help())]
    budget: Option<u64>,
    /// With `isl`, no question takes the fast path [default: fast]
    #[arg(long, value_parser = solvers())]
    solver: Option<SolverKind>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Analysis")]
pub struct DecisionFlags {
    /// Fuse these nests whatever it costs, if that is legal, in at most DEPTH loops
    #[arg(long, value_name = "SRC,DST[,DEPTH]", value_parser = parse_pin)]
    pin: Vec<Decision>,
    /// Keep these nests in different loops
    #[arg(long, value_name = "SRC,DST", value_parser = parse_forbid)]
    forbid: Vec<Decision>,
    /// The machine to price for: cpu, h100, a100, rtx4090, mi300x, or a file from `devices --measure -o FILE`
    /// [default: cpu for loops, h100 for kernels; `run` measures its device]
    #[arg(long, value_name = "NAME|FILE", value_parser = parse_machine)]
    pub machine: Option<Machine>,
}

/// What a plan is made of.
#[derive(Clone, Copy, ValueEnum)]
pub enum Form {
    /// Loops for one core, with rolling windows and unit strides
    Cpu,
    /// Kernels, which keep the parallelism that fills a device
    Gpu,
}

/// An opened `FILE`.
pub struct Input {
    /// What reports and diagnostics call it. Lines count in the source, so a session goes by its source's path.
    pub name: String,
    pub source: Arc<String>,
    /// Without its text, which is `source`.
    pub session: Session,
}

impl Input {
    pub fn text(&self) -> &str {
        &self.source
    }

    /// With its text.
    pub fn into_session(mut self) -> Session {
        self.session.source = Arc::unwrap_or_clone(self.source);
        self.session
    }

    pub fn options(&self) -> &Options {
        &self.session.options
    }

    /// Shows the errors and warnings, and fails if there is an error.
    pub fn check(&self, diagnostics: &[Diagnostic]) -> Result {
        console::check(diagnostics, &self.name, self.text())
    }

    /// Reads the text without planning, and shows its errors and warnings.
    pub fn document(&self) -> Document {
        let (may_alias, assume_pure) = (self.options().may_alias, self.options().assume_pure.clone());
        let document = Document::read_shared(&self.source, &Reading { may_alias, assume_pure, ..Reading::default() });
        for diagnostic in &document.diagnostics {
            console::tell(&console::line(diagnostic.render(&self.name, self.text(), console::colour_in_messages())));
        }
        document
    }

    /// The functions that the options pick. Fails if there is none.
    pub fn picked<'a>(&self, document: &'a Document) -> Result<Vec<&'a Function>> {
        let is_picked = |function: &&Function| selects(self.options(), &function.program.name, function.chunk);
        let picked: Vec<_> = document.functions.iter().filter(is_picked).collect();
        if picked.is_empty() { Err(self.no_function()) } else { Ok(picked) }
    }

    pub fn is_narrowed(&self) -> bool {
        self.options().function.is_some() || self.options().chunk.is_some()
    }

    pub fn no_function(&self) -> Failure {
        let why = if self.is_narrowed() { "that --func and --chunk pick" } else { "with a body" };
        Failure::at(Path::new(&self.name), format!("there is no function {why}"))
    }

    pub fn tell_error(&self, line: u32, column: u32, message: &str) {
        console::tell(&format!("{}:{line}:{column}: {}", printable(&self.name), console::error(message)));
    }

    /// Tells why one function cannot run. Fails if the others would fare no better.
    pub fn cannot_run(&self, error: RunError) -> Result {
        if error.kind == RunErrorKind::Param {
            return Err(Failure::Usage(error.message));
        }
        self.tell_error(error.at.line, error.at.column, &error.message);
        Ok(())
    }

    /// What the user should know of where the text came from.
    pub fn notice(&self) -> String {
        let changed = "has changed since the session was saved, and is read as it is now (see --saved-source)";
        let notice = |_| console::note(format!("{} {changed}", printable(&self.name)));
        self.session.superseded.as_ref().map(notice).unwrap_or_default()
    }
}

impl Flags {
    pub fn open(&self, path: &Path, form: Option<Form>) -> Result<Input> {
        let input = self.load(path, form).map_err(|error| Failure::at(Path::new(&name_of(path)), error))?;
        console::tell(&input.notice());
        Ok(input)
    }

    /// As [`Flags::open`], but silent.
    pub fn load(&self, path: &Path, form: Option<Form>) -> std::result::Result<Input, session::Error> {
        let mut session = if is_standard_input(path) {
            Session::new(None, session::read_source_from(io::stdin().lock())?, Options::default())
        } else {
            Session::load(path)?
        };
        if let Some(saved) = session.superseded.take_if(|_| self.selection.saved_source) {
            session.source = saved;
        }
        self.apply(&mut session.options, form);
        let source = Arc::new(std::mem::take(&mut session.source));
        Ok(Input { name: name_of(session.path.as_deref().unwrap_or(path)), source, session })
    }

    fn apply(&self, options: &mut Options, form: Option<Form>) {
        let of_machine = |machine| if Hardware::of(machine).is_cpu { options.target } else { Target::Gpu };
        options.target = match form {
            Some(Form::Cpu) => Target::Cpu,
            Some(Form::Gpu) => Target::Gpu,
            None => self.decisions.machine.as_ref().map_or(options.target, of_machine),
        };
        options.machine = self.decisions.machine.clone().or(options.machine.take());
        options.solver = self.solver.solver.unwrap_or(options.solver);
        options.function = self.selection.function.clone().or(options.function.take());
        options.chunk = self.selection.chunk.or(options.chunk);
        options.params.extend(self.params.values.iter().cloned());
        options.may_alias |= self.solver.may_alias;
        for name in &self.solver.assume_pure {
            options.assume_pure.extend((!options.assume_pure.contains(name)).then(|| name.clone()));
        }
        options.budget = self.solver.budget.unwrap_or(options.budget);
        options.decisions.extend(self.decisions.pin.iter().chain(&self.decisions.forbid).cloned());
    }
}

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn name_of(path: &Path) -> String {
    if is_standard_input(path) { "<stdin>".to_owned() } else { path.to_string_lossy().into_owned() }
}

fn budget_help() -> String {
    let default = Options::default().budget;
    format!("The solver's work for one question; past it, the verdict is `unknown` [default: {default}]")
}

fn solvers() -> impl TypedValueParser<Value = SolverKind> {
    PossibleValuesParser::new(["fast", "isl"])
        .map(|name| if name == "isl" { SolverKind::Isl } else { SolverKind::Fast })
}

fn parse_machine(text: &str) -> std::result::Result<Machine, String> {
    text.parse().or_else(|unnamed| {
        let json = session::read_source(Path::new(text));
        let json = json.map_err(|error| format!("{unnamed}, and cannot be read as a file: {error}"))?;
        let hardware = serde_json::from_str::<Hardware>(&json);
        hardware.map(Machine::from).map_err(|error| format!("this is not a file from `devices --measure`: {error}"))
    })
}

fn parse_param(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE, such as n=1024")?;
    let (name, value) = (name.trim().trim_start_matches('%'), value.trim());
    if name.is_empty() || (value.parse::<f64>().is_err() && value.parse::<bool>().is_err()) {
        return Err("write it as NAME=VALUE with a number for VALUE, such as n=1024");
    }
    Ok((name.to_owned(), value.to_owned()))
}

fn parse_pin(text: &str) -> std::result::Result<Decision, &'static str> {
    match numbers(text).as_deref() {
        Some(&[source, destination]) => decision(source, destination, Choice::Pin { depth: None }),
        Some(&[source, destination, depth @ (1..)]) => {
            decision(source, destination, Choice::Pin { depth: Some(depth) })
        }
        _ => Err("give two nest numbers, and perhaps a depth of 1 or more, such as 0,1 or 0,1,2"),
    }
}

fn parse_forbid(text: &str) -> std::result::Result<Decision, &'static str> {
    match numbers(text).as_deref() {
        Some(&[source, destination]) => decision(source, destination, Choice::Forbid),
        _ => Err("give two nest numbers, such as 0,1"),
    }
}

fn numbers(text: &str) -> Option<Vec<usize>> {
    text.split([',', ':']).map(|number| number.trim().parse().ok()).collect()
}

fn decision(source: usize, destination: usize, choice: Choice) -> std::result::Result<Decision, &'static str> {
    if source == destination {
        return Err("the two nests must differ");
    }
    Ok(Decision::new(NestName::Id(source), NestName::Id(destination), choice))
}
