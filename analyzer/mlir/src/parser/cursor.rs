//! Steps through tokens.

use fusescope_ir::source::Span;

use super::{Error, Parsed, Parser, span};
use crate::NESTING_LIMIT;
use crate::lexer::{Kind, Token, string_length};

impl Token<'_> {
    pub(super) fn span(&self) -> Span {
        span(self.start, self.end())
    }
}

impl<'a> Parser<'a> {
    pub(super) fn seek(&mut self, position: usize) {
        let position = if self.is_abandoned { self.source.len() } else { position };
        self.previous_end = position;
        self.token = Token::at(self.source, position);
    }

    pub(super) fn advance(&mut self) -> Token<'a> {
        let token = self.token;
        self.seek(token.end());
        token
    }

    pub(super) fn peek(&self) -> Token<'a> {
        self.token.next(self.source)
    }

    pub(super) fn at(&self, text: &str) -> bool {
        self.token.text == text
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub(super) fn take(&mut self, kind: Kind, what: &str) -> Parsed<Token<'a>> {
        if self.token.kind == kind { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    /// From `start` to the end of the last token taken.
    pub(super) fn since(&self, start: usize) -> Span {
        span(start, self.previous_end.max(start))
    }

    /// The empty span after the last token taken.
    pub(super) fn here(&self) -> Span {
        self.since(self.previous_end)
    }

    pub(super) fn text_since(&self, start: usize) -> &'a str {
        &self.source[self.since(start).range()]
    }

    pub(super) fn starts_line(&self) -> bool {
        self.source[self.previous_end..self.token.start].contains(['\n', '\r'])
    }

    /// Whether a `<` follows the last token directly.
    pub(super) fn at_attached_angle(&self) -> bool {
        self.at("<") && self.token.start == self.previous_end
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        let text = self.token.text;
        let found = match (self.token.kind, text.chars().next()) {
            (_, None) => return Error::new(self.here(), format!("expected {what}, but the input ends here")),
            (Kind::Invalid, _) if text.contains('"') => "a string that is not closed".to_owned(),
            (Kind::Invalid, Some('\u{1b}')) => "a terminal colour code; save the file without colours".to_owned(),
            (Kind::Invalid, Some(stray)) if !stray.is_ascii_graphic() => {
                format!("the character U+{:04X}", u32::from(stray))
            }
            _ => format!("`{}`", &text[..text.floor_char_boundary(40)]),
        };
        // What is missing at the end of a line belongs to that line.
        let is_missing = self.starts_line() && self.operation_follows();
        Error::new(if is_missing { self.here() } else { self.token.span() }, format!("expected {what}, found {found}"))
    }

    pub(super) fn too_deep(&mut self, at: Span) -> Error {
        self.refuse(at, format!("regions, brackets and expressions may nest at most {NESTING_LIMIT} deep"))
    }

    /// Parses something one level further in.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= NESTING_LIMIT {
            return Err(self.too_deep(self.token.span()));
        }
        self.depth += 1;
        self.aliases.note_depth(self.depth);
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// One or more items, with commas between them.
    pub(super) fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(item(self)?);
            if !self.eat(",") {
                return Ok(items);
            }
        }
    }

    /// Any number of items between a pair of brackets, such as `"[]"`.
    pub(super) fn list<T>(&mut self, brackets: &str, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let (open, close) = brackets.split_at(1);
        self.expect(open)?;
        let items = if self.at(close) { Vec::new() } else { self.separated(item)? };
        self.expect(close)?;
        Ok(items)
    }

    pub(super) fn integer(&mut self) -> Parsed<i64> {
        let start = self.token.start;
        let sign = if self.eat("-") { -1 } else { 1 };
        let digits = self.take(Kind::Integer, "an integer")?.text;
        let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| i128::from_str_radix(hex, 16));
        let value = magnitude.ok().and_then(|magnitude| i64::try_from(sign * magnitude).ok());
        value.ok_or_else(|| Error::new(self.since(start), "this integer does not fit in 64 bits"))
    }

    /// Skips from the opening bracket at hand to its partner, and gives the text between them.
    pub(super) fn skip_brackets(&mut self) -> Parsed<Span> {
        let (bytes, start) = (self.source.as_bytes(), self.token.start);
        let mut open = Vec::new();
        let mut position = start;
        while let Some(&byte) = bytes.get(position) {
            position += 1;
            match (byte, bytes.get(position)) {
                (b'-', Some(b'>')) | (b'<', Some(b'=')) => position += 1,
                (b'/', Some(b'/')) => position += self.source[position..].find(['\n', '\r']).unwrap_or(0),
                (b'"', _) => position += string_length(&self.source[position..]).unwrap_or(0),
                (b'<' | b'(' | b'[' | b'{', _) if self.depth + open.len() >= NESTING_LIMIT => {
                    return Err(self.too_deep(span(position - 1, position)));
                }
                (b'<' | b'(' | b'[' | b'{', _) => open.push(byte),
                (b'>', _) if open.last() != Some(&b'<') => {}
                (b'>' | b')' | b']' | b'}', _) => match (open.pop(), byte) {
                    (Some(b'<'), b'>') | (Some(b'('), b')') | (Some(b'['), b']') | (Some(b'{'), b'}') => {
                        if open.is_empty() {
                            self.seek(position);
                            return Ok(span(start + 1, position - 1));
                        }
                    }
                    _ => break,
                },
                _ => {}
            }
        }
        Err(Error::new(self.token.span(), format!("this `{}` is not closed", self.token.text)))
    }

    /// The text from the token at hand to the first `>` that is not an arrow's, if that is near.
    pub(super) fn short_spelling(&self) -> Option<&'a str> {
        let rest = &self.source.as_bytes()[self.token.start..];
        let length = rest.windows(2).take(256).position(|pair| pair[1] == b'>' && pair[0] != b'-')?;
        Some(&self.source[self.token.start..][..length + 2])
    }
}
