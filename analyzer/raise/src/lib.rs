//! Fused programs back into MLIR.
//!
//! `kept` finds the operations that fusion left alone; they keep their text. Everything else is written anew, as
//! loops over memrefs or, by `generic`, as operations on tensors. `values` and `buffers` join the two: each gives what
//! the other side needs of it. `lineage` tells new loops what the source said of theirs, and `lanes` and `packs`
//! find its vector operations again.

mod buffers;
mod effects;
mod file;
mod finish;
mod generic;
mod indices;
mod kept;
mod lanes;
mod lineage;
mod nodes;
mod packs;
mod parallel;
mod quote;
mod source;
mod spelling;
mod statements;
mod survey;
mod values;
mod vectors;
mod writer;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use fusescope_lower::{Meaning, Origins};

use file::Replacements;
use fusescope_ir::source::{OpId, Span};
use fusescope_ir::{BufferId, Index, Program, VarId};
use fusescope_lower::document::Function;
use fusescope_mlir::diagnostic::Diagnostic;
use fusescope_mlir::{Syntax, Tree};
use source::Source;
use survey::{Survey, Work};
use writer::{TOP, Writer};

pub use file::{Link, Printed, print, print_as};
pub use generic::{Merged, is_on_tensors, merged};
pub use spelling::Llvm;

/// What fused nests are written as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// Loops over memrefs, which can express every fusion.
    #[default]
    Loops,
    /// `linalg.generic` on tensors, as far as that can hold them. A function on memrefs still becomes loops.
    Linalg,
}

#[derive(Clone, Copy)]
struct Style {
    form: Form,
    /// `None` for text that every version reads.
    llvm: Option<Llvm>,
    budget: u64,
}

/// Fails with the reason why a function cannot be written.
type Raised<T = ()> = Result<T, String>;

/// New text for the operations of a function.
struct Body {
    replaces: Span,
    text: String,
    loops: Vec<(usize, Range<usize>)>,
    omissions: Vec<Diagnostic>,
}

fn rewrite(tree: &Tree, function: &Function, fused: &Program, style: Style, inner: &Replacements) -> Raised<Body> {
    if let Some(reason) = function.origins.wrappers.why_read_only() {
        return Err(reason.to_owned());
    }
    let source = Source::new(tree, function, inner)?;
    let mut written = source.operations().filter(|op| op.syntax != Syntax::Implied);
    let first = written.next().ok_or("its body is empty")?;
    let last = written.next_back().unwrap_or(first);
    // The blanks before the first operation are replaced too, and set the indentation.
    let before = &tree.text()[..first.extent.start as usize];
    let kept = before.trim_end_matches([' ', '\t']);
    let (indent, lead) = if kept.ends_with('\n') { (&before[kept.len()..], "") } else { ("  ", "\n") };
    let newline = if kept.ends_with("\r\n") { "\r\n" } else { "\n" };
    let survey = Survey::new(&source, fused, style);
    let writer = Writer::new(tree, function.program.at.op, indent, newline);
    let mut raiser = Raiser::new(&source, &survey, writer, style);
    let loops = raiser.function()?;
    let omissions = raiser.omissions();
    let (prologue, rest) = raiser.out.finish();
    let shift = lead.len() + prologue.len();
    Ok(Body {
        replaces: Span { start: kept.len() as u32, end: last.extent.end },
        text: [lead, &prologue, rest.trim_end()].concat(),
        loops: loops.into_iter().map(|(node, bytes)| (node, bytes.start + shift..bytes.end + shift)).collect(),
        omissions,
    })
}

/// The state of writing one function.
struct Raiser<'a> {
    source: &'a Source<'a>,
    tree: &'a Tree,
    origins: &'a Origins,
    program: &'a Program,
    survey: &'a Survey<'a>,
    out: Writer<'a>,
    style: Style,
    /// The step of the survey that is being written.
    step: usize,
    variables: FxHashMap<VarId, indices::Operand>,
    /// How many variables there are, the raiser's own included.
    variable_count: u32,
    /// What each buffer in scope holds that is an SSA value here; `None` before its first store.
    scalars: FxHashMap<BufferId, Option<String>>,
    storage: buffers::Storage,
    /// The innermost scope in which an operation that keeps its text runs.
    anchored: usize,
    /// The operations whose text has been written.
    quoted: FxHashSet<OpId>,
    /// The scopes that are bodies of parallel loops, outermost first.
    parallel_scopes: Vec<usize>,
    /// The scalars that the innermost of them reduces.
    reduced: Vec<BufferId>,
    /// In the body of a `linalg.generic`, the value that each operand's element has by now.
    elements: FxHashMap<(BufferId, Vec<Index>), String>,
}

impl<'a> Raiser<'a> {
    fn new(source: &'a Source, survey: &'a Survey, out: Writer<'a>, style: Style) -> Self {
        Self {
            source,
            tree: source.tree,
            origins: source.origins,
            program: &survey.program,
            survey,
            out,
            style,
            step: 0,
            variables: FxHashMap::default(),
            variable_count: survey.program.variables.len() as u32,
            scalars: FxHashMap::default(),
            storage: buffers::Storage::default(),
            anchored: TOP,
            quoted: FxHashSet::default(),
            parallel_scopes: Vec::new(),
            reduced: Vec::new(),
            elements: FxHashMap::default(),
        }
    }

    /// Returns where each outermost loop stands after the prologue.
    fn function(&mut self) -> Raised<Vec<(usize, Range<usize>)>> {
        self.bind_arguments();
        let mut loops = Vec::new();
        for (position, step) in self.survey.steps.iter().enumerate() {
            self.step = position;
            let start = self.out.length(TOP);
            match &step.work {
                Work::Write(node) => self.node(node)?,
                Work::Keep(kept) => self.keep(kept)?,
                // If what it tests cannot be had, it is reported as left out.
                Work::Assert(op) => _ = self.quote(op, TOP, &[]),
            }
            let end = self.out.length(TOP);
            let is_loop = |node: &usize| self.program.body[*node].as_loop().is_some();
            loops.extend(step.nodes.clone().filter(is_loop).map(|node| (node, start..end)));
            self.release(TOP, position);
        }
        self.step = self.survey.steps.len();
        self.write_back()?;
        let terminator = self.source.terminator();
        let returned = terminator.map(|op| self.returned(op)).transpose()?.unwrap_or_default();
        self.release(TOP, usize::MAX);
        terminator.map_or(Ok(()), |op| self.quote(op, TOP, &returned)).map(|()| loops)
    }
}
