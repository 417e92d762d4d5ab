//! The properties that LLVM 24 spells out, where LLVM 22 has them in a dictionary.

use super::super::format::Piece;
use super::super::operations::Draft;
use super::super::{Parsed, Parser};
use crate::Attribute;
use crate::lexer::Kind;

/// Any of `name = value`, `name(value)`, `name<CASE>`, `<name, name = value>` and `<{…}>`, and then a dictionary.
pub(super) const PROPERTIES: Piece = Piece::With(|parser, draft| {
    spelled_out(parser, draft)?;
    parser.attributes(draft)
});

pub(super) fn spelled_out(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    loop {
        if parser.at("<") && parser.peek().text == "{" {
            parser.advance();
            parser.attributes(draft)?;
            parser.expect(">")?;
        } else if parser.at("<") {
            parser.list("<>", |parser| property(parser, draft))?;
        } else if parser.token.kind == Kind::Word
            && ["=", "(", "<"].contains(&parser.peek().text)
            && !(parser.at("loc") || parser.starts_line() && parser.operation_follows())
        {
            property(parser, draft)?;
            parser.eat(",");
        } else {
            return Ok(());
        }
    }
}

fn property(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let name = parser.take(Kind::Word, "the name of a property")?.text;
    let value = if parser.eat("=") {
        untyped(parser)?
    } else if parser.eat("(") {
        let value = attribute_or_case(parser)?;
        parser.expect(")").map(|()| value)?
    } else if parser.eat("<") {
        let value = attribute_or_case(parser)?;
        parser.expect(">").map(|()| value)?
    } else {
        Attribute::Unit
    };
    parser.set(draft, name, value);
    Ok(())
}

/// A `:` after a bare integer starts the operation's types.
fn untyped(parser: &mut Parser) -> Parsed<Attribute> {
    match parser.token.kind {
        Kind::Integer => Ok(Attribute::integer(parser.integer()?, super::I64.clone())),
        _ => attribute_or_case(parser),
    }
}

/// The case of an enumeration may stand bare, in capitals.
pub(super) fn attribute_or_case(parser: &mut Parser) -> Parsed<Attribute> {
    if parser.token.kind == Kind::Word && parser.token.text.starts_with(|first: char| first.is_ascii_uppercase()) {
        return Ok(Attribute::String(parser.advance().text.into()));
    }
    parser.attribute()
}
