//! Attributes, and the aliases of attributes and types.

use std::sync::Arc;

use fusescope_ir::source::Span;
use rustc_hash::FxHashMap;

use super::{Error, Parsed, Parser, span};
use crate::elements::{FEW, literal, literals};
use crate::lexer::{Kind, Token, unquote};
use crate::{Attribute, Elements, ElementsData, Layout, NESTING_LIMIT, Name, Number, Type};

/// How many attributes and types one alias may take from others. Aliases of aliases can double at each step.
const EXPANSION_LIMIT: usize = 100_000;

#[derive(Default)]
pub(super) struct Aliases<'a> {
    defined: FxHashMap<&'a str, Alias>,
    /// What each `strided<…>` attribute means.
    pub(super) layouts: FxHashMap<Name, Layout>,
    /// Of the alias that is being defined.
    nodes: usize,
    borrowed_nodes: usize,
    depth: usize,
}

#[derive(Clone)]
struct Alias {
    value: Attribute,
    nodes: usize,
    depth: usize,
}

impl Aliases<'_> {
    pub(super) fn count_node(&mut self) {
        self.nodes += 1;
    }

    pub(super) fn note_depth(&mut self, depth: usize) {
        self.depth = self.depth.max(depth);
    }
}

impl<'a> Parser<'a> {
    pub(super) fn alias_definition(&mut self) -> Parsed {
        let name = self.advance();
        self.expect("=")?;
        if self.aliases.defined.contains_key(name.text) {
            return Err(Error::new(name.span(), format!("`{}` is already defined", name.text)));
        }
        (self.aliases.nodes, self.aliases.borrowed_nodes, self.aliases.depth) = (0, 0, 0);
        let start = self.token.start;
        let value = if let Some(inside) = self.location()? {
            self.locations.aliases.insert(name.text, inside);
            Attribute::Other(self.text_since(start).into())
        } else if name.kind == Kind::Bang {
            if self.eat("type") {
                self.update(span(start, self.token.start), "");
            }
            Attribute::Type(self.ty()?)
        } else {
            self.attribute()?
        };
        let Aliases { nodes, borrowed_nodes, depth, .. } = self.aliases;
        if borrowed_nodes > EXPANSION_LIMIT {
            let message = format!("`{}` expands to more than {EXPANSION_LIMIT} attributes and types", name.text);
            return Err(self.refuse(name.span(), message));
        }
        self.aliases.defined.insert(name.text, Alias { value, nodes: nodes + borrowed_nodes, depth });
        Ok(())
    }

    pub(super) fn alias(&mut self, name: Token) -> Parsed<Attribute> {
        let Some(alias) = self.aliases.defined.get(name.text).cloned() else {
            return Err(Error::new(name.span(), format!("`{}` is not defined", name.text)));
        };
        if self.depth + alias.depth > NESTING_LIMIT {
            return Err(self.too_deep(name.span()));
        }
        self.aliases.note_depth(self.depth + alias.depth);
        self.aliases.borrowed_nodes = self.aliases.borrowed_nodes.saturating_add(alias.nodes);
        Ok(alias.value)
    }

    pub(super) fn attribute(&mut self) -> Parsed<Attribute> {
        self.aliases.count_node();
        match self.token.text {
            "[" => self.nested(|parser| Ok(Attribute::Array(parser.list("[]", Self::attribute)?.into()))),
            "{" => Ok(Attribute::Dictionary(self.dictionary()?.into())),
            "dense" | "dense_resource" | "sparse" | "opaque" => self.elements(None),
            "affine_map" | "affine_set" => self.map_or_set(),
            "array" => self.dense_array(),
            "unit" | "true" | "false" | "strided" | "loc" | "distinct" => self.keyword_attribute(),
            _ => self.attribute_by_kind(),
        }
    }

    fn attribute_by_kind(&mut self) -> Parsed<Attribute> {
        match self.token.kind {
            Kind::Integer | Kind::Float => self.typed_number(),
            Kind::Punctuation if self.at("-") => self.typed_number(),
            Kind::Symbol => self.symbol(),
            Kind::Hash => self.dialect_attribute(),
            Kind::String => {
                let text = unquote(self.advance().text);
                self.optional_type()?;
                Ok(Attribute::String(self.name(&text)))
            }
            _ if self.at("(") || matches!(self.token.kind, Kind::Word | Kind::Bang) => self.ty().map(Attribute::Type),
            _ => Err(self.expected("an attribute")),
        }
    }

    fn keyword_attribute(&mut self) -> Parsed<Attribute> {
        let start = self.token.start;
        if self.at("strided") {
            let layout = self.strided_layout()?;
            let text = self.name(self.text_since(start));
            self.aliases.layouts.insert(text.clone(), layout);
            return Ok(Attribute::Other(text));
        }
        match self.advance().text {
            "unit" => Ok(Attribute::Unit),
            word @ ("true" | "false") => Ok(Attribute::Number(Number::Integer((word == "true").into()), Type::BOOL)),
            _ => {
                while ["(", "[", "<"].contains(&self.token.text) {
                    self.skip_brackets()?;
                }
                Ok(Attribute::Other(self.text_since(start).into()))
            }
        }
    }

    fn optional_type(&mut self) -> Parsed<Option<Type>> {
        if self.eat(":") { self.nested(Self::ty).map(Some) } else { Ok(None) }
    }

    fn dialect_attribute(&mut self) -> Parsed<Attribute> {
        let name = self.advance();
        if self.at_attached_angle() {
            let inside = self.skip_brackets()?;
            if name.text == "#vector.kind" {
                return Ok(self.combining_kind(inside));
            }
        } else if !name.text.contains('.') {
            return self.alias(name);
        }
        self.optional_type()?;
        Ok(Attribute::Other(self.name(self.text_since(name.start))))
    }

    pub(super) fn combining_kind(&mut self, word: Span) -> Attribute {
        let mut kind = self.source[word.range()].trim();
        if let "maxf" | "minf" = kind {
            kind = if kind == "maxf" { "maximumf" } else { "minimumf" };
            self.update(word, kind);
        }
        Attribute::Other(self.name(&format!("#vector.kind<{kind}>")))
    }

    pub(super) fn symbol(&mut self) -> Parsed<Attribute> {
        let mut path = vec![self.symbol_name()?];
        while self.at(":") && self.peek().text == ":" {
            self.seek(self.peek().end());
            path.push(self.symbol_name()?);
        }
        Ok(Attribute::Symbol(path.into()))
    }

    pub(super) fn symbol_name(&mut self) -> Parsed<Name> {
        Ok(unquote(self.take(Kind::Symbol, "a name that starts with `@`")?.text).into())
    }

    pub(super) fn dictionary(&mut self) -> Parsed<Vec<(Name, Attribute)>> {
        self.nested(|parser| parser.list("{}", Self::entry))
    }

    fn entry(&mut self) -> Parsed<(Name, Attribute)> {
        let key = match self.token.kind {
            Kind::Word => self.name(self.token.text),
            Kind::String => unquote(self.token.text).into(),
            _ => return Err(self.expected("the name of an attribute")),
        };
        let start = self.advance().start;
        let value = if self.eat("=") { self.attribute()? } else { Attribute::Unit };
        Ok(if &*key == "operand_segment_sizes" { self.old_segment_sizes(start, value) } else { (key, value) })
    }

    fn old_segment_sizes(&mut self, start: usize, value: Attribute) -> (Name, Attribute) {
        let sizes = Attribute::Integers(Type::int(32), value.integers().unwrap_or_default().into());
        self.update(self.since(start), format!("operandSegmentSizes = {sizes}"));
        (self.name("operandSegmentSizes"), sizes)
    }

    /// The text of a number or a boolean.
    fn number_text(&mut self) -> Parsed<&'a str> {
        let start = self.token.start;
        self.eat("-");
        if !matches!(self.token.kind, Kind::Integer | Kind::Float) && !self.at("true") && !self.at("false") {
            return Err(self.expected("a number"));
        }
        self.advance();
        Ok(self.text_since(start))
    }

    fn typed_number(&mut self) -> Parsed<Attribute> {
        let start = self.token.start;
        let text = self.number_text()?;
        let ty = self.optional_type()?.unwrap_or(if text.contains('.') { Type::Float("f64") } else { Type::int(64) });
        if matches!(ty, Type::Integer(65.., _) | Type::Float("f80" | "f128")) {
            return Ok(Attribute::Other(self.text_since(start).into()));
        }
        let number = literal(text, &ty).map_err(|reason| Error::new(span(start, start + text.len()), reason))?;
        Ok(Attribute::Number(number, ty))
    }

    /// `array<i64: 1, 2>`
    fn dense_array(&mut self) -> Parsed<Attribute> {
        let start = self.advance().start;
        self.expect("<")?;
        let ty = self.nested(Self::ty)?;
        let words = if self.eat(":") { self.separated(Self::number_text)? } else { Vec::new() };
        self.expect(">")?;
        Ok(match integers(words.into_iter(), &ty) {
            Some(values) => Attribute::Integers(ty, values.into()),
            None => Attribute::Other(self.text_since(start).into()),
        })
    }

    /// `dense<…> : type`, or just `dense<…>` where the type is given.
    pub(super) fn elements(&mut self, given: Option<Type>) -> Parsed<Attribute> {
        let keyword = self.take(Kind::Word, "a constant")?.text;
        if !self.at("<") {
            return Err(self.expected("`<`"));
        }
        let inside = self.skip_brackets()?;
        let ty = match given {
            Some(ty) => ty,
            None => self.optional_type()?.ok_or_else(|| self.expected("`:`"))?,
        };
        let data = match keyword {
            "dense" if ty.element().scalar().is_some() => self.dense_data(inside, ty.element())?,
            "dense_resource" => ElementsData::Resource(unquote(self.source[inside.range()].trim()).into()),
            _ => ElementsData::Undecodable,
        };
        if let ElementsData::Hex(span) | ElementsData::List(span) = data {
            self.tree.set_aside(span);
        }
        Ok(Attribute::Elements(Arc::new(Elements { ty, data })))
    }

    fn dense_data(&self, inside: Span, element: &Type) -> Parsed<ElementsData> {
        let padded = &self.source[inside.range()];
        let start = inside.end as usize - padded.trim_start().len();
        let text = padded.trim();
        if let Some(digits) = text.strip_prefix("\"0x").and_then(|rest| rest.strip_suffix('"')) {
            return Ok(ElementsData::Hex(span(start + 3, start + 3 + digits.len())));
        }
        if !text.is_empty() && !text.starts_with('[') {
            return literal(text, element).map(ElementsData::Splat).map_err(|reason| Error::new(inside, reason));
        }
        let is_short = text.len() < 32 * FEW && literals(text).nth(FEW).is_none();
        let few = is_short.then(|| integers(literals(text), element)).flatten();
        Ok(few.map_or(ElementsData::List(inside), ElementsData::Few))
    }
}

fn integers<'a>(words: impl Iterator<Item = &'a str>, ty: &Type) -> Option<Vec<i64>> {
    words.map(|word| Attribute::Number(literal(word, ty).ok()?, ty.clone()).as_integer()).collect()
}
