//! `loc(…)`, of which the first name or file position is kept as a label.

use fusescope_ir::source::{OpId, Span};
use rustc_hash::FxHashMap;

use super::{Parsed, Parser};
use crate::lexer::{Kind, tokens, unquote};
use crate::{NESTING_LIMIT, Name};

/// Labels are worked out at the end of a chunk, since that is where their aliases are defined.
#[derive(Default)]
pub(super) struct Locations<'a> {
    pub(super) uses: Vec<(OpId, Span)>,
    pub(super) aliases: FxHashMap<&'a str, Span>,
    labels: FxHashMap<&'a str, Option<Name>>,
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
            self.tree.operations[op.0 as usize].label = self.label(inside, 0);
        }
    }

    fn label(&mut self, inside: Span, depth: usize) -> Option<Name> {
        let mut rest = tokens(&self.source[inside.range()]);
        while let Some(token) = rest.next() {
            let label = match token.kind {
                Kind::String if token.text.len() > 2 => {
                    let position = rest.by_ref().take_while(|next| next.text == ":" || next.kind == Kind::Integer);
                    Some(position.fold(unquote(token.text), |label, next| label + next.text).into())
                }
                Kind::Hash => self.alias_label(token.text, depth),
                _ => None,
            };
            if label.is_some() {
                return label;
            }
        }
        None
    }

    fn alias_label(&mut self, alias: &'a str, depth: usize) -> Option<Name> {
        if let Some(known) = self.locations.labels.get(alias) {
            return known.clone();
        }
        let inside = *self.locations.aliases.get(alias).filter(|_| depth < NESTING_LIMIT)?;
        // An alias that refers to itself finds this entry.
        self.locations.labels.insert(alias, None);
        let label = self.label(inside, depth + 1);
        self.locations.labels.insert(alias, label.clone());
        label
    }
}
