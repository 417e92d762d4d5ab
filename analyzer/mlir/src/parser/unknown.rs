//! Operations in a custom form that the parser does not know, and those in which it found an error.
//!
//! Such an operation runs to the next thing that looks like the start of one. On the way, every value is an operand,
//! unless it has no definition and a region follows: then it is an argument of that region.

use super::operations::{Draft, GROUP_LIMIT};
use super::{Error, Parsed, Parser, dialects};
use crate::lexer::{Kind, Token};
use crate::{Attribute, NESTING_LIMIT, Syntax, Type};

#[derive(Default)]
struct Scan<'a> {
    open: Vec<Token<'a>>,
    previous: &'a str,
    symbols: Vec<Attribute>,
    /// The names that `%name = %initial` binds. A loop's condition and its body both use them.
    carried: Vec<Token<'a>>,
    /// Where the result types may start.
    types: Option<usize>,
}

impl<'a> Parser<'a> {
    /// Whether the token at hand can only be the start of an operation, a block or an alias.
    pub(super) fn operation_follows(&self) -> bool {
        let is_name = |token: Token<'a>| match token.kind {
            Kind::Word => token.text.contains('.') || dialects::is_known(token.text),
            Kind::String => token.next(self.source).text == "(",
            _ => false,
        };
        match self.token.kind {
            Kind::Hash | Kind::Bang => self.peek().text == "=",
            Kind::Label => self.depth > 0,
            Kind::Value => {
                let rest = std::iter::successors(Some(self.peek()), |token| Some(token.next(self.source)));
                let mut previous = self.token.text;
                let ends_names = |token: &Token<'a>| match (std::mem::replace(&mut previous, token.text), token.kind) {
                    (",", Kind::Value) | (":", Kind::Integer) => false,
                    _ => ![",", ":"].contains(&token.text),
                };
                let after = rest.take(NESTING_LIMIT).find(ends_names);
                after.is_some_and(|after| after.text == "=" && is_name(after.next(self.source)))
            }
            _ => self.at("{-#") || is_name(self.token) && self.peek().text != "=",
        }
    }

    fn ends_operation(&self, scan: &Scan, is_broken: bool) -> bool {
        if self.token.kind == Kind::End || self.at("}") {
            return true;
        }
        let is_unfinished = !scan.open.is_empty() || [",", ":", "->", "="].contains(&scan.previous);
        if self.starts_line() {
            return (!is_unfinished || is_broken || self.token.kind == Kind::Value) && self.operation_follows();
        }
        // On one line, only what is surely an operation ends the one before it.
        let is_sure = match self.token.kind {
            Kind::Word => self.at("return") || self.token.text.contains('.') && dialects::is_known(self.token.text),
            kind => kind == Kind::Value,
        };
        is_sure && !is_unfinished && scan.previous != "applies" && self.operation_follows()
    }

    pub(super) fn unknown_operation(&mut self, draft: &mut Draft<'a>) -> Parsed {
        let is_broken = draft.op.syntax == Syntax::Broken;
        let mut scan = Box::<Scan>::default();
        while !self.ends_operation(&scan, is_broken) {
            let text = self.token.text;
            if text == "loc" && scan.open.is_empty() && !is_broken && self.peek().text == "(" {
                break;
            } else if text == "{" && self.values_follow() {
                draft.op.operands.extend(self.list("{}", Self::operand)?);
            } else if text == "{" && self.peek().text != "[" && !self.dictionary_follows() {
                if draft.op.regions.len() == 1 && draft.arguments.is_empty() && self.peek().kind != Kind::Label {
                    draft.arguments.extend(scan.carried.iter().map(|name| (*name, Type::Unknown)));
                }
                self.region(draft)?;
            } else {
                self.scan_token(draft, &mut scan)?;
            }
            scan.previous = text;
        }
        self.finish_scan(draft, &mut scan)
    }

    /// Whether the `{` at hand holds only values, as when it gives the sizes of a type.
    fn values_follow(&self) -> bool {
        let rest = std::iter::successors(Some(self.peek()), |token| Some(token.next(self.source)));
        let is_listed = |token: &Token| matches!(token.kind, Kind::Value | Kind::Hash) || token.text == ",";
        let end = rest.take(NESTING_LIMIT).find(|token| !is_listed(token));
        self.peek().kind == Kind::Value && end.is_some_and(|end| end.text == "}")
    }

    pub(super) fn dictionary_follows(&self) -> bool {
        let key = self.peek();
        let is_key = matches!(key.kind, Kind::Word | Kind::String) && !dialects::is_known(key.text);
        let after = key.next(self.source).text;
        key.text == "}" || after == "=" && key.kind != Kind::Value || is_key && [",", "}"].contains(&after)
    }

    fn scan_token(&mut self, draft: &mut Draft<'a>, scan: &mut Scan<'a>) -> Parsed {
        let is_broken = draft.op.syntax == Syntax::Broken;
        match (self.token.kind, self.token.text) {
            (Kind::Value, _) => return self.scan_value(draft, scan),
            (Kind::Symbol, _) => {
                let symbol = self.symbol()?;
                if let (true, None, Some(name)) = (scan.symbols.is_empty(), scan.open.first(), symbol.as_symbol()) {
                    self.set(draft, "sym_name", Attribute::String(name.into()));
                }
                scan.symbols.push(symbol);
                return Ok(());
            }
            (Kind::Label, label) => draft.op.successors.push(label.into()),
            (Kind::Invalid, text) if !is_broken && (text.contains('"') || !text.is_ascii()) => {
                return Err(self.expected("the rest of the operation"));
            }
            (_, "{") => return self.scan_dictionary(draft, scan),
            (_, "<") if self.at_attached_angle() && !is_broken => return self.skip_brackets().map(drop),
            (_, "(" | "[") if self.depth + scan.open.len() >= NESTING_LIMIT => {
                return Err(self.too_deep(self.token.span()));
            }
            (_, "(" | "[") => scan.open.push(self.token),
            (_, ")" | "]") if scan.open.pop().is_none() && !is_broken => {
                return Err(self.expected("the rest of the operation"));
            }
            (_, ":" | "->" | "to") if scan.open.is_empty() => scan.types = Some(self.token.end()),
            _ => {}
        }
        self.advance();
        Ok(())
    }

    fn scan_dictionary(&mut self, draft: &mut Draft, scan: &Scan) -> Parsed {
        let start = self.token.start;
        match self.dictionary() {
            Ok(entries) if scan.open.is_empty() => draft.op.attributes.extend(entries),
            Ok(_) => {}
            Err(_) => {
                self.seek(start);
                self.skip_brackets()?;
            }
        }
        Ok(())
    }

    fn scan_value(&mut self, draft: &mut Draft<'a>, scan: &mut Scan<'a>) -> Parsed {
        if self.is_defined(self.token.text) || self.peek().kind == Kind::Hash {
            draft.op.operands.push(self.operand()?);
            return Ok(());
        }
        let name = self.advance();
        let ty = if self.at(":") && !scan.open.is_empty() { self.attempt(self.token.end(), Self::ty) } else { None };
        if draft.arguments.iter().rev().take(NESTING_LIMIT).all(|(known, _)| known.text != name.text) {
            draft.arguments.push((name, ty.unwrap_or(Type::Unknown)));
            let is_carried = self.at("=") && draft.op.regions.is_empty() && scan.carried.len() < GROUP_LIMIT as usize;
            scan.carried.extend(is_carried.then_some(name));
        }
        Ok(())
    }

    /// Parses elsewhere, and comes back.
    fn attempt<T>(&mut self, position: usize, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Option<T> {
        let back = self.previous_end;
        self.seek(position);
        let parsed = parse(self).ok();
        self.seek(back);
        parsed
    }

    fn finish_scan(&mut self, draft: &mut Draft<'a>, scan: &mut Scan) -> Parsed {
        if let Some(open) = scan.open.last().filter(|_| draft.op.syntax != Syntax::Broken) {
            return Err(Error::new(open.span(), format!("this `{}` is not closed", open.text)));
        }
        // The declaration of a function may name its arguments.
        let is_declaration = draft.op.attribute("sym_name").is_some() && draft.op.name.ends_with("func");
        for (name, _) in std::mem::take(&mut draft.arguments).into_iter().filter(|_| !is_declaration) {
            draft.op.operands.push(self.resolve(name, 0, name.span()));
        }
        if !scan.symbols.is_empty() {
            self.set(draft, "symbols", Attribute::Array(scan.symbols[..].into()));
        }
        let count = draft.named_results();
        let listed = |parser: &mut Self| if parser.at("(") { parser.result_types() } else { parser.types() };
        let types = scan.types.filter(|_| count > 0).and_then(|start| self.attempt(start, listed));
        draft.result_types = types.filter(|types| types.len() == count).unwrap_or_else(|| vec![Type::Unknown; count]);
        Ok(())
    }
}
