//! Fused programs back into MLIR.
//!
//! `kept` finds the operations that fusion left alone; they keep their text. Everything else is written anew, as
//! affine loops over memrefs. `values` and `buffers` join the two: each gives what the other side needs of it.

mod buffers;
mod effects;
mod finish;
mod indices;
mod kept;
mod nodes;
mod quote;
mod source;
mod statements;
mod survey;
mod values;
mod writer;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use fusescope_lower::{Meaning, Origins};

use fusescope_check::Verified;
use fusescope_ir::source::{OpId, Span};
use fusescope_ir::{BufferId, Program, VarId};
use fusescope_lower::document::{Document, Function};
use fusescope_mlir::diagnostic::Diagnostic;
use fusescope_mlir::{Block, Operation, Tree};
use source::Source;
use survey::{Survey, Work};
use writer::{TOP, Writer};

/// A whole file with its functions fused.
#[derive(Debug, Default)]
pub struct Printed {
    pub text: String,
    /// One for each function that stays as it was although its plan changes it.
    pub warnings: Vec<Diagnostic>,
    /// Warnings about the assertions and scopes that the functions that changed have lost.
    pub omissions: Vec<Diagnostic>,
    /// The outermost loops of the functions that changed.
    pub links: Vec<Link>,
}

/// Where a node of a fused program's body stands in the text.
#[derive(Debug)]
pub struct Link {
    /// Among the document's functions.
    pub function: usize,
    pub node: usize,
    pub bytes: Range<usize>,
}

/// Fails with the reason why a function cannot be written.
type Raised<T = ()> = Result<T, String>;

/// The whole file, with the functions at these positions of the document replaced by their fused programs.
/// `budget` is for the checks of peeled loops.
pub fn print(document: &Document, fused: &[(usize, &Verified)], budget: u64) -> Printed {
    let (tree, text) = (&document.tree, document.text());
    let mut changed: Vec<_> = fused.iter().collect();
    changed.sort_by_key(|(position, _)| *position);
    let mut printed = Printed::default();
    let mut done = (text.len() - text.trim_start_matches('\u{feff}').len()) as u32;
    for &&(position, program) in &changed {
        let function = &document.functions[position];
        match rewrite(tree, function, program, budget) {
            // A function inside another is part of an opaque operation there.
            Ok(body) if body.replaces.start < done => {}
            Ok(body) => {
                printed.text += &tree.modern_text(Span { start: done, end: body.replaces.start });
                let start = printed.text.len();
                let link = |(node, bytes): (usize, Range<usize>)| Link {
                    function: position,
                    node,
                    bytes: start + bytes.start..start + bytes.end,
                };
                printed.links.extend(body.loops.into_iter().map(link));
                printed.text += &body.text;
                printed.omissions.extend(body.omissions);
                done = body.replaces.end;
            }
            Err(reason) => {
                let message = format!("@{} is printed unfused: {reason}", function.program.name);
                printed.warnings.push(Diagnostic::warning(function.program.at, message));
            }
        }
    }
    printed.text += &tree.modern_text(Span { start: done, end: text.len() as u32 });
    printed
}

/// New text for the operations of a function.
struct Body {
    replaces: Span,
    text: String,
    loops: Vec<(usize, Range<usize>)>,
    omissions: Vec<Diagnostic>,
}

fn rewrite(tree: &Tree, function: &Function, fused: &Program, budget: u64) -> Raised<Body> {
    let block = tree[function.program.at.op].body(0).ok_or("its body is not one block")?;
    let (first, last) = block.operations.first().zip(block.operations.last()).ok_or("its body is empty")?;
    let (first, last) = (&tree[*first], &tree[*last]);
    // The blanks before the first operation are replaced too, and set the indentation.
    let before = &tree.text()[..first.extent.start as usize];
    let kept = before.trim_end_matches([' ', '\t']);
    let (indent, lead) = if kept.ends_with('\n') { (&before[kept.len()..], "") } else { ("  ", "\n") };
    let newline = if kept.ends_with("\r\n") { "\r\n" } else { "\n" };
    let source = Source::new(tree, function);
    let survey = Survey::new(&source, fused, budget);
    let writer = Writer::new(tree, function.program.at.op, indent, newline);
    let mut raiser = Raiser::new(&source, &survey, writer);
    let loops = raiser.function(block, last)?;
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
}

impl<'a> Raiser<'a> {
    fn new(source: &'a Source, survey: &'a Survey, out: Writer<'a>) -> Self {
        Self {
            source,
            tree: source.tree,
            origins: source.origins,
            program: &survey.program,
            survey,
            out,
            step: 0,
            variables: FxHashMap::default(),
            variable_count: survey.program.variables.len() as u32,
            scalars: FxHashMap::default(),
            storage: buffers::Storage::default(),
            anchored: TOP,
            quoted: FxHashSet::default(),
        }
    }

    /// Returns where each outermost loop stands after the prologue.
    fn function(&mut self, block: &Block, terminator: &Operation) -> Raised<Vec<(usize, Range<usize>)>> {
        block.arguments.iter().for_each(|argument| self.argument(*argument));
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
        let returned = self.returned(terminator)?;
        self.release(TOP, usize::MAX);
        self.quote(terminator, TOP, &returned).map(|()| loops)
    }
}
