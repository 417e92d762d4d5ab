//! Results go to standard output and everything else to standard error, with colour only on a terminal.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use fusescope_analyzer::report::{Diagnostic, Severity};
use fusescope_words::printable;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::failure::{Failure, Result};

/// A command that has run so long shows that it is at work.
const PATIENCE: Duration = Duration::from_secs(2);

/// Every bar, so that all can make way for other output.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Writes a result.
pub fn print(text: &str) -> Result {
    let mut out = io::stdout().lock();
    BARS.suspend(|| out.write_all(text.as_bytes()).and_then(|()| out.flush())).map_err(|error| match error.kind() {
        ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::Error(format!("cannot write to standard output: {error}")),
    })
}

/// Writes the result of a check, which runs to its end even if nobody reads on: its exit status counts.
pub fn print_verdict(text: &str) -> Result {
    print(text).or_else(|failure| if matches!(failure, Failure::ClosedPipe) { Ok(()) } else { Err(failure) })
}

/// Writes a message. If standard error is closed there is nobody left to tell.
pub fn tell(text: &str) {
    let _ = BARS.suspend(|| io::stderr().write_all(text.as_bytes()));
}

pub fn colour_in_results() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

pub fn colour_in_messages() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

pub fn error(message: impl Display) -> String {
    labelled("error", AnsiColor::BrightRed, message)
}

pub fn warning(message: impl Display) -> String {
    labelled("warning", AnsiColor::BrightYellow, message)
}

pub fn note(message: impl Display) -> String {
    labelled("note", AnsiColor::BrightGreen, message)
}

fn labelled(label: &str, colour: AnsiColor, message: impl Display) -> String {
    let style = if colour_in_messages() { colour.on_default().bold() } else { Style::new() };
    format!("{style}{label}{style:#}: {message}\n")
}

/// The errors and warnings, each with its source line.
pub fn rendered(diagnostics: &[Diagnostic], name: &str, text: &str) -> String {
    let shown = diagnostics.iter().filter(|diagnostic| diagnostic.severity != Severity::Note);
    shown.map(|diagnostic| line(diagnostic.render(name, text, colour_in_messages()))).collect()
}

/// Shows the errors and warnings, and fails if there is an error.
pub fn check(diagnostics: &[Diagnostic], name: &str, text: &str) -> Result {
    tell(&rendered(diagnostics, name, text));
    Failure::reported_if(diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error))
}

pub fn line(mut text: String) -> String {
    if !text.ends_with('\n') {
        text.push('\n');
    }
    text
}

pub fn json_line(value: &impl Serialize) -> String {
    line(serde_json::to_string(value).expect("reports have only string keys"))
}

/// How output names a function.
pub fn title(function: &str, chunk: usize) -> String {
    let name = printable(function);
    if chunk == 0 { format!("@{name}") } else { format!("@{name} (chunk {chunk})") }
}

/// Tells the values that a run chose, as the flags that would set them.
pub fn tell_chosen(title: &str, chosen: &[(String, String)]) {
    if !chosen.is_empty() {
        let flags: String = chosen.iter().map(|(name, value)| format!(" --param {name}={value}")).collect();
        tell(&note(format!("{title} runs with{flags}")));
    }
}

/// Drawn only on a terminal, and cleared when it is dropped.
pub fn progress_bar(steps: usize, what: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {elapsed}").expect("a valid template");
    shown(ProgressBar::new(steps as u64).with_style(style).with_message(what))
}

/// Shows the time that some work has taken, once that is long.
pub fn with_clock<T>(work: impl FnOnce() -> T) -> T {
    let (working, ended) = mpsc::channel::<()>();
    let watch = move || {
        if ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            let style = ProgressStyle::with_template("{spinner} working {elapsed}").expect("a valid template");
            let _clock = shown(ProgressBar::new_spinner().with_style(style).with_elapsed(PATIENCE));
            _ = ended.recv();
        }
    };
    thread::scope(|scope| {
        // The work goes on even if there is no memory for this thread.
        let _watcher = io::stderr().is_terminal().then(|| thread::Builder::new().spawn_scoped(scope, watch));
        let _working = working;
        work()
    })
}

fn shown(bar: ProgressBar) -> ProgressBar {
    let bar = BARS.add(bar.with_finish(ProgressFinish::AndClear));
    // The clock keeps going through a step that takes long, such as a driver's compiler.
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    bar
}
