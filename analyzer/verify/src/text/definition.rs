//! The functions and globals of a chunk, as text: what each refers to, and whether two are spelled alike.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use fusescope_mlir::lexer::{Kind, Token, tokens, unquote};
use fusescope_mlir::{Chunk, Operation, Tree};
use rustc_hash::FxHashMap;

use super::listing::{Listing, Piece, newlines};

/// Aliases of aliases can make a definition exponentially longer. One past so many words is like no other.
const MOST_WORDS: usize = 1 << 26;

/// What a chunk holds beside its operations.
pub struct Preamble {
    /// The aliases and the resources, in the sources.
    pub pieces: Vec<Piece>,
    /// The value of each alias, in the document.
    aliases: FxHashMap<String, Range<usize>>,
}

/// An operation that has a symbol's name.
pub struct Definition<'a> {
    pub name: String,
    pub listing: Rc<Listing<'a>>,
    pub preamble: Rc<Preamble>,
    /// Among the document's functions, if it is one with a body.
    pub function: Option<usize>,
    chunk: usize,
    op: fusescope_ir::source::OpId,
    mentions: OnceCell<BTreeSet<String>>,
}

/// A token, with values numbered in the order of their first use.
#[derive(PartialEq)]
enum Word<'t> {
    Text(&'t str),
    Value(usize),
}

/// In text order.
pub fn definitions<'a>(listing: &Rc<Listing<'a>>, chunk: usize) -> Vec<Rc<Definition<'a>>> {
    let (document, mut all) = (&listing.document, Vec::new());
    let Some(top) = document.tree.chunks.get(chunk) else { return all };
    let preamble = Rc::new(Preamble::of(listing, top));
    for op in &top.operations {
        document.tree.walk(*op, &mut |op| {
            let Some(name) = op.attribute("sym_name").and_then(|name| name.as_str()) else { return };
            all.push(Rc::new(Definition {
                name: name.to_owned(),
                listing: listing.clone(),
                preamble: preamble.clone(),
                function: document.functions.binary_search_by_key(&op.id(), |it| it.program.at.op).ok(),
                chunk,
                op: op.id(),
                mentions: OnceCell::new(),
            }));
        });
    }
    all
}

impl Preamble {
    fn of(listing: &Listing, chunk: &Chunk) -> Self {
        let tree = &listing.document.tree;
        let extents = chunk.operations.iter().map(|op| tree[*op].extent);
        let starts = [chunk.span.start].into_iter().chain(extents.clone().map(|extent| extent.end));
        let gaps = starts.zip(extents.map(|extent| extent.start).chain([chunk.span.end]));
        let (mut pieces, mut aliases) = (Vec::new(), FxHashMap::default());
        for gap in gaps.filter(|(start, end)| start < end).map(|(start, end)| start as usize..end as usize) {
            let words: Vec<Token> = tokens(&tree.text()[gap.clone()]).collect();
            let is_alias =
                |at: usize| matches!(words[at].kind, Kind::Hash | Kind::Bang) && text_at(&words, at + 1) == "=";
            let heads: Vec<usize> = (0..words.len()).filter(|at| is_alias(*at) || words[*at].text == "{-#").collect();
            for (position, head) in heads.iter().copied().enumerate().filter(|(_, head)| is_alias(*head)) {
                let end = heads.get(position + 1).map_or(gap.len(), |next| words[*next].start);
                aliases.insert(words[head].text.to_owned(), gap.start + words[head + 1].end()..gap.start + end);
            }
            if !words.is_empty() {
                pieces.push(listing.piece(gap, 0));
            }
        }
        Self { pieces, aliases }
    }
}

fn text_at<'t>(words: &[Token<'t>], position: usize) -> &'t str {
    words.get(position).map_or("", |word| word.text)
}

impl Definition<'_> {
    fn tree(&self) -> &Tree {
        &self.listing.document.tree
    }

    pub fn operation(&self) -> &Operation {
        &self.tree()[self.op]
    }

    pub fn is_private(&self) -> bool {
        self.operation().attribute("sym_visibility").and_then(|it| it.as_str()).is_some_and(|it| it != "public")
    }

    /// Whether it stands in a module that is inside another.
    pub fn is_nested(&self) -> bool {
        self.operation().parent.is_some_and(|module| self.tree()[module].parent.is_some())
    }

    pub fn piece(&self) -> Piece {
        let op = self.operation();
        let before_name = self.tree().text().get(op.extent.start as usize..op.at.span.start as usize);
        self.listing.piece(op.extent.range(), op.at.line - newlines(before_name.unwrap_or_default()))
    }

    /// The symbols that it names.
    pub fn mentions(&self) -> &BTreeSet<String> {
        self.mentions.get_or_init(|| {
            let symbols = self.tokens().take(MOST_WORDS).filter(|token| token.kind == Kind::Symbol);
            symbols.map(|token| unquote(token.text)).collect()
        })
    }

    /// Whether it leaves out the data of a constant.
    pub fn is_elided(&self) -> bool {
        self.tokens().take(MOST_WORDS).any(|token| token.text == "__elided__")
    }

    /// Whether the two differ at most in layout, comments, locations, aliases and the names of values.
    pub fn is_spelled_like(&self, other: &Self) -> bool {
        let (mut ours, mut theirs) = (self.words(), other.words());
        ours.by_ref().take(MOST_WORDS).eq(theirs.by_ref().take(MOST_WORDS)) && ours.next().is_none()
    }

    fn words(&self) -> impl Iterator<Item = Word<'_>> {
        let mut numbers = FxHashMap::default();
        self.tokens().map(move |token| {
            let next = numbers.len();
            match token.kind {
                Kind::Value => Word::Value(*numbers.entry(token.text).or_insert(next)),
                _ => Word::Text(token.text),
            }
        })
    }

    /// Without locations, and with what each alias and each resource's name stands for.
    fn tokens(&self) -> impl Iterator<Item = Token<'_>> {
        let (text, resources) = (self.tree().text(), &self.tree().chunks[self.chunk].resources);
        let (mut open, mut previous) = (vec![self.operation().extent.range()], ["", ""]);
        std::iter::from_fn(move || {
            loop {
                let is_deep = open.len() > fusescope_mlir::NESTING_LIMIT;
                let rest = open.last_mut()?;
                let source = &text[..rest.end];
                let mut token = Token::at(source, rest.start);
                rest.start = token.end();
                match token.kind {
                    Kind::End => drop(open.pop()),
                    Kind::Word if token.text == "loc" && token.next(source).text == "(" => {
                        rest.start = after_parentheses(source, token.next(source));
                    }
                    Kind::Hash | Kind::Bang if !is_deep && let Some(value) = self.preamble.aliases.get(token.text) => {
                        open.push(value.clone());
                    }
                    _ => {
                        let names_resource = previous == ["dense_resource", "<"];
                        previous = [previous[1], token.text];
                        if names_resource && let Some(blob) = resources.get(unquote(token.text).as_str()) {
                            token.text = &text[blob.range()];
                        }
                        return Some(token);
                    }
                }
            }
        })
    }
}

fn after_parentheses<'t>(source: &'t str, mut token: Token<'t>) -> usize {
    let mut depth = 0;
    loop {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        if depth == 0 || token.kind == Kind::End {
            return token.end();
        }
        token = token.next(source);
    }
}
