//! `loc(…)`, of which the first name or file position is kept as a label, with the module and the user's line.

use fusescope_ir::source::{OpId, Provenance, Span};
use rustc_hash::FxHashMap;

use super::{Parsed, Parser};
use crate::lexer::{Kind, tokens, unquote};
use crate::{NESTING_LIMIT, Name};

/// Labels are worked out at the end of a chunk, since that is where their aliases are defined.
#[derive(Default)]
pub(super) struct Locations<'a> {
    pub(super) uses: Vec<(OpId, Span)>,
    pub(super) aliases: FxHashMap<&'a str, Span>,
    known: FxHashMap<&'a str, Gist>,
}

/// A frame in a folder of one of these names is not the user's.
const FRAMEWORKS: [&str; 3] = ["torch", "jax", "jaxlib"];

/// What is kept of a location.
#[derive(Clone, Default)]
struct Gist {
    label: Option<Name>,
    provenance: Provenance,
}

impl<'a> Parser<'a> {
    /// The text inside a `loc(…)`, if one follows.
    pub(super) fn location(&mut self) -> Parsed<Option<Span>> {
        if !self.at("loc") || self.peek().text != "(" {
            return Ok(None);
        }
        self.advance();
        self.skip_brackets().map(Some)
    }

    pub(super) fn resolve_locations(&mut self) {
        for (op, inside) in std::mem::take(&mut self.locations.uses) {
            let Gist { label, provenance } = self.gist(inside, 0);
            let op = &mut self.tree.operations[op.0 as usize];
            (op.label, op.provenance) = (label, provenance);
        }
    }

    /// A callee comes before its caller in the text, so the first frame is the innermost.
    fn gist(&mut self, inside: Span, depth: usize) -> Gist {
        let (text, mut gist) = (&self.source[inside.range()], Gist::default());
        // The names in a call stack are those of functions, and the one in `fused<…>` is a compiler's note.
        let (mut in_stack, mut previous) = (false, "");
        for token in tokens(text) {
            in_stack |= token.text == "callsite";
            let Gist { label, provenance } = match token.kind {
                Kind::String if token.text.len() > 2 => Gist::of_string(token.text, &text[token.end()..]),
                Kind::Hash => self.alias_gist(token.text, depth),
                _ => Gist::default(),
            };
            gist.label = gist.label.or(label);
            gist.provenance.line = gist.provenance.line.or(provenance.line);
            gist.provenance.module =
                gist.provenance.module.or(provenance.module.filter(|_| !in_stack && previous != "<"));
            previous = token.text;
        }
        gist
    }

    fn alias_gist(&mut self, alias: &'a str, depth: usize) -> Gist {
        if let Some(known) = self.locations.known.get(alias) {
            return known.clone();
        }
        let Some(&inside) = self.locations.aliases.get(alias).filter(|_| depth < NESTING_LIMIT) else {
            return Gist::default();
        };
        // An alias that refers to itself finds this entry.
        self.locations.known.insert(alias, Gist::default());
        let gist = self.gist(inside, depth + 1);
        self.locations.known.insert(alias, gist.clone());
        gist
    }
}

impl Gist {
    /// Of a name, or of a file if a position starts the `rest`.
    fn of_string(quoted: &str, rest: &str) -> Self {
        let position: Vec<_> = tokens(rest).take_while(|next| next.text == ":" || next.kind == Kind::Integer).collect();
        let (name, mut provenance) = (unquote(quoted), Provenance::default());
        match position.get(1) {
            Some(line) => {
                let mut parts = name.rsplit(['/', '\\']);
                let file = parts.next().unwrap_or_default();
                let is_own = !parts.any(|folder| FRAMEWORKS.contains(&folder));
                provenance.line = is_own.then(|| format!("{file}:{}", line.text).into());
            }
            None => {
                // JAX starts every path with the transformations that it has applied.
                let path: Vec<_> = name.split('/').filter(|part| !part.starts_with("jit(")).collect();
                provenance.module = (!path.is_empty()).then(|| path.join("/").into());
            }
        }
        Self { label: Some(position.iter().fold(name, |label, next| label + next.text).into()), provenance }
    }
}
