//! A recursive-descent parser that reports an error and goes on with the next operation.

mod affine;
mod attributes;
mod chunks;
mod cursor;
mod dialects;
mod format;
mod locations;
mod operations;
mod scope;
mod types;
mod unknown;

use fusescope_ir::source::{Location, OpId, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

pub use chunks::banner;

use super::lexer::Token;
use super::{Attribute, Chunk, Name, SIZE_LIMIT, Tree, Type};
use crate::diagnostic::Diagnostic;

/// After this many errors, the rest of a chunk is skipped.
const ERROR_LIMIT: usize = 100;

/// Boxed, since results are on the stack at every level of nesting.
struct Error(Box<(Span, String)>);

type Parsed<T = ()> = Result<T, Error>;

impl Error {
    fn new(span: Span, message: impl Into<String>) -> Self {
        Self(Box::new((span, message.into())))
    }

    /// Whether the text is not what a form wants, where another error is about a type, a name or a limit.
    fn is_of_syntax(&self) -> bool {
        self.0.1.starts_with("expected ")
    }
}

/// The state of reading one chunk.
struct Parser<'a> {
    /// The file, up to the end of the chunk.
    source: &'a str,
    lines: &'a Lines,
    tree: &'a mut Tree,
    token: Token<'a>,
    previous_end: usize,
    depth: usize,
    diagnostics: Vec<Diagnostic>,
    /// A limit was passed, so nothing more is read or reported.
    is_abandoned: bool,
    chunk: Chunk,
    scope: scope::Scope<'a>,
    aliases: attributes::Aliases<'a>,
    locations: locations::Locations<'a>,
    names: FxHashSet<Name>,
    /// Models repeat a few types and maps many times, so each spelling is parsed once.
    known_types: FxHashMap<&'a str, Type>,
    known_maps: FxHashMap<&'a str, Attribute>,
}

/// Where each line starts.
struct Lines(Vec<u32>);

impl Lines {
    fn new(text: &str) -> Self {
        let first = text.len() - text.trim_start_matches('\u{feff}').len();
        let starts = text.match_indices(line_end(text)).map(|(position, _)| position + 1);
        Self(std::iter::once(first).chain(starts).map(|start| start as u32).collect())
    }

    fn locate(&self, op: OpId, span: Span) -> Location {
        let line = self.0.partition_point(|start| *start <= span.start).max(1);
        Location { op, span, line: line as u32, column: span.start.saturating_sub(self.0[line - 1]) + 1 }
    }
}

/// The last character of each line: a carriage return only in a file without line feeds.
fn line_end(text: &str) -> char {
    if text.contains('\n') { '\n' } else { '\r' }
}

fn span(start: usize, end: usize) -> Span {
    Span { start: start as u32, end: end as u32 }
}

/// Reads what can be read, and reports the rest.
pub fn parse(text: &str) -> (Tree, Vec<Diagnostic>) {
    parse_shared(&Arc::new(text.to_owned()))
}

/// As [`parse`], with no copy of the text.
pub fn parse_shared(text: &Arc<String>) -> (Tree, Vec<Diagnostic>) {
    if let Some(reason) = refusal(text) {
        let top = Location { line: 1, column: 1, ..Location::default() };
        return (Tree::new(Arc::default()), vec![Diagnostic::error(top, reason)]);
    }
    let mut tree = Tree::new(text.clone());
    let lines = Lines::new(text);
    let mut diagnostics = Vec::new();
    for chunk in chunks::split(text, &mut tree.updates) {
        diagnostics.extend(Parser::new(text, chunk, &lines, &mut tree).read_chunk());
    }
    tree.updates.sort_by_key(|update| update.span);
    (tree, diagnostics)
}

fn refusal(text: &str) -> Option<&'static str> {
    if text.len() > SIZE_LIMIT {
        return Some("the input is larger than 1 GiB; print it with `--mlir-elide-elementsattrs-if-larger=16`");
    }
    let is_bytecode = text.starts_with("ML\u{fffd}R") || text.starts_with("ML\u{ef}R");
    is_bytecode.then_some("this is MLIR bytecode; turn it into text with `mlir-opt FILE -o FILE.mlir`")
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, chunk: Span, lines: &'a Lines, tree: &'a mut Tree) -> Self {
        let source = &text[..chunk.end as usize];
        Self {
            source,
            lines,
            tree,
            token: Token::at(source, chunk.start as usize),
            previous_end: chunk.start as usize,
            depth: 0,
            diagnostics: Vec::new(),
            is_abandoned: false,
            chunk: Chunk { span: chunk, ..Chunk::default() },
            scope: Default::default(),
            aliases: Default::default(),
            locations: Default::default(),
            names: Default::default(),
            known_types: Default::default(),
            known_maps: Default::default(),
        }
    }

    fn report(&mut self, error: Error) {
        let (span, message) = *error.0;
        if self.is_abandoned || self.diagnostics.last().is_some_and(|last| last.span.start == span.start) {
            return;
        }
        let is_last = self.diagnostics.len() == ERROR_LIMIT;
        let message = if is_last { "too many errors; the rest of this chunk is skipped".to_owned() } else { message };
        self.diagnostics.push(Diagnostic::error(self.lines.locate(OpId::default(), span), message));
        if is_last {
            self.abandon();
        }
    }

    fn abandon(&mut self) {
        self.is_abandoned = true;
        self.seek(self.source.len());
    }

    /// Reports that a limit was passed, and reads no further.
    fn refuse(&mut self, at: Span, message: String) -> Error {
        self.report(Error::new(at, message));
        self.abandon();
        Error::new(at, "")
    }

    /// Notes how today's MLIR spells this piece of text.
    fn update(&mut self, span: Span, text: impl Into<String>) {
        self.tree.updates.push(super::tree::Update { span, text: text.into() });
    }

    fn name(&mut self, text: &str) -> Name {
        if let Some(name) = self.names.get(text) {
            return name.clone();
        }
        let name = Name::from(text);
        self.names.insert(name.clone());
        name
    }
}
