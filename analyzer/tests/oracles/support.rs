//! Seeds, the shared files and the outside tools.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use fusescope_interp::{Params, has_param};
use fusescope_ir::Program;
use fusescope_lower::document::Document;
use fusescope_poly::DEFAULT_BUDGET;
use fusescope_remarks::{self as remarks, Kind};
use fusescope_testing::run_tool;
pub use fusescope_testing::{seeds, shared};

pub const SEPARATOR: &str = "// -----\n";

/// Checks the program of each seed, and fails with every fault and the shortest program that has one.
pub fn for_each_program(
    usual_count: u64,
    generate: impl Fn(u64) -> String,
    mut check: impl FnMut(&str) -> Result<(), String>,
) {
    let mut faults = Vec::new();
    for seed in seeds(usual_count) {
        let text = generate(seed);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&text)));
        let fault = outcome.unwrap_or_else(|_| Err("a panic".to_owned())).err();
        faults.extend(fault.map(|fault| (text, format!("seed {seed}: {fault}"))));
    }
    faults.sort_by_key(|(text, _)| text.len());
    if let Some((text, fault)) = faults.first() {
        let headlines: Vec<&str> = faults.iter().take(40).filter_map(|(_, fault)| fault.lines().next()).collect();
        panic!("{} programs fail:\n{}\n\n{text}\n{fault}", faults.len(), headlines.join("\n"));
    }
}

/// Fails if the text has errors.
pub fn read(text: &str) -> Document {
    let document = Document::read(text, false);
    let errors: Vec<_> = document.diagnostics.iter().map(|error| error.render("input", text, false)).collect();
    assert!(!document.has_errors(), "{}", errors.join("\n"));
    document
}

pub fn params(values: &[(&str, i64)]) -> Params {
    values.iter().map(|(name, value)| ((*name).to_owned(), value.to_string())).collect()
}

/// Values of `%n` and `%m` to try a generated program at.
pub fn sizes(program: &Program) -> Vec<Params> {
    let pairs: &[_] =
        if has_param(program, "n") { &[(5, 7), (8, 3), (0, 0), (0, 4), (2, 0), (1, 1)] } else { &[(0, 0)] };
    pairs.iter().map(|&(n, m)| params(&[("n", n), ("m", m)])).collect()
}

/// As `LINE:COLUMN: severity: text`.
pub fn our_remarks(kind: Kind, text: &str) -> Vec<String> {
    remarks::remarks(kind, &read(text), DEFAULT_BUDGET).iter().map(ToString::to_string).collect()
}

/// The name and text of each MLIR file in a folder.
pub fn files(folder: &Path) -> Vec<(String, String)> {
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "mlir"));
    paths.sort();
    let name = |path: &Path| path.file_stem().unwrap().to_string_lossy().into_owned();
    paths.iter().map(|path| (name(path), std::fs::read_to_string(path).unwrap())).collect()
}

pub struct Printed {
    pub output: Vec<u8>,
    pub messages: String,
}

/// Runs one of LLVM's tools on the text, and fails if it does. `None` if it is missing.
pub fn tool(name: &str, flags: &[&str], text: &str) -> Option<Printed> {
    let (printed, has_succeeded) = try_tool(name, flags, text)?;
    assert!(has_succeeded, "{name} failed:\n{}", printed.messages);
    Some(printed)
}

/// The same, with whether it succeeded.
pub fn try_tool(name: &str, flags: &[&str], text: &str) -> Option<(Printed, bool)> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(text.as_bytes()).unwrap();
    std::io::Seek::rewind(&mut input).unwrap();
    let done = run_tool(Command::new(name).args(flags).env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(input))?;
    let messages = String::from_utf8_lossy(&done.stderr).into_owned();
    Some((Printed { output: done.stdout, messages }, done.status.success()))
}

fn mlir_opt(pass: &str, text: &str) -> Option<Printed> {
    let quiet = "--mlir-print-op-on-diagnostic=false";
    tool(
        "mlir-opt-22",
        &["--split-input-file", "--allow-unregistered-dialect", "--mlir-disable-threading", quiet, pass],
        text,
    )
}

/// What MLIR's counterpart prints, in the form of [`our_remarks`].
pub fn mlir_remarks(kind: Kind, text: &str) -> Option<Vec<String>> {
    let pass = match kind {
        Kind::Dependences => "--test-memref-dependence-check",
        Kind::Blockers => "--test-loop-fusion=test-loop-fusion-dependence-check",
        Kind::Slices => "--test-loop-fusion=test-loop-fusion-slice-computation",
        Kind::Bounds => "--test-memref-bound-check",
        _ => panic!("MLIR prints no remarks of {}", kind.name()),
    };
    let messages = mlir_opt(pass, text)?.messages;
    Some(messages.lines().filter_map(|line| Some(line.strip_prefix("<stdin>:")?.to_owned())).collect())
}

/// The range that MLIR finds at each `test.reflect_bounds`, in our wording.
pub fn mlir_ranges(text: &str) -> Option<Vec<String>> {
    let output = String::from_utf8(mlir_opt("--int-range-optimizations", text)?.output).unwrap();
    let range = |line: &str| {
        let end = |name: &str| line.split_once(&format!("{name} = "))?.1.split(' ').next()?.parse::<i128>().ok();
        let unsigned = |name| end(name).map(|end| end.rem_euclid(1 << 64));
        Some(format!(
            "umin = {} umax = {} smin = {} smax = {}",
            unsigned("umin")?,
            unsigned("umax")?,
            end("smin")?,
            end("smax")?
        ))
    };
    let reflections = output.lines().filter(|line| line.contains("test.reflect_bounds"));
    Some(reflections.map(|line| range(line).unwrap_or_default()).collect())
}

/// The range that we find at each `test.reflect_bounds`.
pub fn our_ranges(text: &str) -> Vec<String> {
    let lines: Vec<&str> = text.lines().collect();
    let remarks = remarks::remarks(Kind::Ranges, &read(text), DEFAULT_BUDGET).into_iter();
    let reflections = remarks.filter(|remark| lines[remark.line as usize - 1].contains("test.reflect_bounds"));
    reflections.map(|remark| remark.text["range ".len()..].to_owned()).collect()
}
