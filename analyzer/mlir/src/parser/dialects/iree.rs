//! IREE's dispatches, and the loads and stores inside them.

use super::super::format::Piece::*;
use super::super::operations::Draft;
use super::super::{Error, Parsed, Parser};
use super::{COLON, COMMA, Forms, func};
use crate::lexer::Kind;
use crate::{Attribute, Type, ValueId};

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("flow", "dispatch", &[With(entry_points), With(head)]),
    ("flow", "dispatch.workgroups", &[With(head), func::KEYWORD_ATTRIBUTES, Word("="), With(region), With(count)]),
    ("flow iree_tensor_ext", "dispatch.tensor.load", &[
        Operand, With(slice), Attributes, COLON, With(handle_type), Word("->"), With(func::result_list),
    ]),
    ("flow iree_tensor_ext", "dispatch.tensor.store", &[
        Operand, COMMA, Operand, With(slice), Attributes, COLON, super::type_of(0), Word("->"), With(handle_type),
    ]),
];

/// `@executable::@export`, or several in braces.
fn entry_points(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let names = if parser.at("{") { parser.list("{}", Parser::symbol)? } else { vec![parser.symbol()?] };
    parser.set(draft, "entry_points", Attribute::Array(names.into()));
    Ok(())
}

/// The `{%a, %b}` that gives a type's `?` extents, if it is there.
fn extents(parser: &mut Parser) -> Parsed<Vec<ValueId>> {
    if parser.at("{") && parser.peek().kind == Kind::Value {
        parser.list("{}", Parser::operand)
    } else {
        Ok(Vec::new())
    }
}

/// `[workload](arguments) : (types) -> results`. A result is a type, or the argument that it updates.
fn head(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let workload = if parser.at("[") { parser.list("[]", Parser::operand)? } else { Vec::new() };
    let arguments = parser.list("()", Parser::operand)?;
    parser.attributes(draft)?;
    parser.expect(":")?;
    let (start, mut argument_extents, mut result_extents) = (parser.token.start, Vec::new(), Vec::new());
    let types = parser.list("()", |parser| {
        let ty = parser.ty()?;
        extents(parser).map(|found| argument_extents.extend(found)).map(|()| ty)
    })?;
    parser.check_types(&arguments, &types, start)?;
    parser.expect("->")?;
    let mut result = |parser: &mut Parser| {
        let found = result_type(parser, &arguments)?;
        extents(parser).map(|found| result_extents.extend(found)).map(|()| found)
    };
    let results = if parser.at("(") { parser.list("()", result)? } else { vec![result(parser)?] };
    let tied;
    (draft.result_types, tied) = results.into_iter().unzip();
    [workload, arguments, argument_extents, result_extents].iter().for_each(|group| draft.add_segment(group));
    parser.set_integers(draft, "tied_operands", tied);
    parser.set_segments(draft);
    Ok(())
}

/// With the position of the argument that it is tied to, or -1.
fn result_type(parser: &mut Parser, arguments: &[ValueId]) -> Parsed<(Type, i64)> {
    if parser.token.kind != Kind::Value {
        return Ok((parser.ty()?, -1));
    }
    let (at, tied) = (parser.token.span(), parser.operand()?);
    let position = arguments.iter().position(|argument| *argument == tied);
    let position =
        position.ok_or_else(|| Error::new(at, "a result can only be tied to an argument of its dispatch"))?;
    Ok((if parser.eat("as") { parser.ty()? } else { parser.tree.type_of(tied).clone() }, position as i64))
}

/// `(arguments) -> types { … }`, where the types may be left out.
fn region<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    draft.arguments = parser.list("()", Parser::argument)?;
    if parser.eat("->") {
        parser.result_types()?;
    }
    parser.region(draft)
}

fn count<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    if parser.eat("count") { region(parser, draft) } else { Ok(()) }
}

/// `, offsets = […], sizes = […], strides = […]`, which older versions leave out for a whole tensor.
fn slice(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    if !parser.at(",") {
        return Ok(());
    }
    for name in ["offsets", "sizes", "strides"] {
        [",", name, "="].into_iter().try_for_each(|word| parser.expect(word))?;
        parser.mixed(draft, "[]", &format!("static_{name}"))?;
    }
    Ok(())
}

/// The generic form has the extents right after the handle.
fn handle_type(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    parser.ty()?;
    let after_handle = if draft.op.name.ends_with("load") { 1 } else { 2 };
    draft.op.operands.splice(after_handle..after_handle, extents(parser)?);
    Ok(())
}
