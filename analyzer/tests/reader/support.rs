//! The shared files and the outside tools, where they are present.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use fusescope_analyzer::Options;
use fusescope_ir::{Node, Program, walk};
use fusescope_lower::document::Document;
use fusescope_testing::{run_tool, shared};

/// The name and text of each MLIR file under a folder of the public corpus.
pub fn shared_files(relative: &str) -> Vec<(String, String)> {
    shared(relative).map(|folder| files(&folder)).unwrap_or_default()
}

fn files(folder: &Path) -> Vec<(String, String)> {
    let entries = folder.read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: PathBuf| match path.extension() {
        Some(extension) if extension == "mlir" => {
            vec![(path.display().to_string(), std::fs::read_to_string(path).unwrap())]
        }
        _ if path.is_dir() => files(&path),
        _ => Vec::new(),
    };
    paths.into_iter().flat_map(read).collect()
}

/// A file beside these tests.
pub fn case(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/reader/{path}.mlir"))).unwrap()
}

pub fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

/// What `fuse` prints, once `mlir-opt` has accepted it, and what it has to say.
pub fn fused(text: &str, options: &Options) -> (String, Vec<String>) {
    let fused = fusescope_analyzer::fuse(text, options);
    let said: Vec<String> = fused.diagnostics.into_iter().map(|it| it.message).collect();
    let output = fused.text.unwrap_or_else(|| panic!("{said:?}"));
    assert!(!said.iter().any(|message| message.contains("unfused")), "{said:?}\n{text}");
    if let Some(Err(errors)) = mlir_opt(&output, &[]) {
        panic!("{errors}\n{output}");
    }
    (output, said)
}

/// Fails unless the text, comments aside, has each part so many times.
#[track_caller]
pub fn assert_counts(text: &str, parts: &[(&str, usize)]) {
    let count =
        |part: &str| text.lines().filter(|line| !line.starts_with("//")).flat_map(|line| line.matches(part)).count();
    assert_eq!(Vec::from_iter(parts.iter().map(|(part, _)| (*part, count(part)))), parts, "{text}");
}

/// Programs written to be hard to print back.
pub fn programs() -> Vec<(String, String)> {
    files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reader/programs"))
}

pub fn saved(text: &str) -> tempfile::NamedTempFile {
    let mut file = tempfile::Builder::new().suffix(".mlir").tempfile().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

/// `None` if `mlir-opt-22` is not installed.
pub fn run_mlir_opt(text: &str, flags: &[&str]) -> Option<Output> {
    let file = saved(text);
    let mut command = Command::new("mlir-opt-22");
    command.args(["--split-input-file", "--allow-unregistered-dialect", "--mlir-disable-threading"]);
    run_tool(command.args(flags).arg(file.path()))
}

/// What it prints, or its errors.
pub fn mlir_opt(text: &str, flags: &[&str]) -> Option<Result<String, String>> {
    let output = run_mlir_opt(text, flags)?;
    let printed = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Some(if output.status.success() { Ok(printed(&output.stdout)) } else { Err(printed(&output.stderr)) })
}

/// Fails if the text has errors.
pub fn read(name: &str, text: &str) -> Document {
    let document = Document::read(text, false);
    let errors = document.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    let errors: Vec<_> = errors.take(5).map(|error| error.render(name, text, false)).collect();
    assert!(errors.is_empty(), "{}", errors.join("\n"));
    document
}

const BODY: &str = " computing ";

/// Each function's program, without names and places.
pub fn outlines(document: &Document) -> Vec<String> {
    let outline = |program: &Program| {
        let buffers = program.buffers.iter().map(|(_, it)| (it.element, &it.shape, it.live_out, it.alias_class));
        let mut lines = vec![format!("@{} {:?} {:?}", program.name, buffers.collect::<Vec<_>>(), program.results)];
        walk(&program.body, &mut |node| {
            let sizes = node.blocks().map(<[_]>::len);
            lines.push(match node {
                Node::Loop(it) => format!("{:?}", (it.var, &it.lower, &it.upper, it.step, it.nest, sizes)),
                Node::If(branch) => format!("{:?}", (&branch.condition, sizes)),
                Node::Statement(statement) => {
                    let accesses = statement.accesses.iter().map(|it| (it.buffer, &it.subscripts, it.when));
                    format!("{:?}{BODY}{:?}", accesses.collect::<Vec<_>>(), (&statement.body, &statement.indices))
                }
                Node::Allocate(buffer) => format!("{buffer:?}"),
                Node::Define(define) => format!("{:?}", (define.symbol, define.from)),
                Node::Call(call) => format!("{:?}", (&call.callee, sizes)),
                Node::Opaque(opaque) => format!("{:?}", (&opaque.name, &opaque.reads, &opaque.writes)),
            });
        });
        lines.join("\n")
    };
    document.functions.iter().map(|function| outline(&function.program)).collect()
}

/// Fails at the first line in which two documents' programs differ.
pub fn assert_same_programs(what: &str, expected: &Document, actual: &Document) {
    assert_same(what, expected, actual, |line| line);
}

/// The same for all but the arithmetic, which a named operation's region may spell in another order.
pub fn assert_same_accesses(what: &str, expected: &Document, actual: &Document) {
    assert_same(what, expected, actual, |line| line.split(BODY).next().unwrap());
}

fn assert_same(what: &str, expected: &Document, actual: &Document, part: fn(&str) -> &str) {
    let (expected, actual) = (outlines(expected), outlines(actual));
    assert_eq!(expected.len(), actual.len(), "{what}: the number of functions");
    for (expected, actual) in expected.iter().zip(&actual) {
        let name = expected.split(' ').next().unwrap();
        // MLIR simplifies a remainder of a remainder as it reads one.
        let pairs = expected.lines().zip(actual.lines()).filter(|(old, _)| !old.contains("Mod(Index { terms: [(Mod("));
        pairs.for_each(|(old, new)| assert_eq!(part(old), part(new), "{what}: {name}"));
        assert_eq!(expected.lines().count(), actual.lines().count(), "{what}: {name}");
    }
}
