//! Modules, functions, calls and branches.

use std::sync::Arc;

use super::super::format::Piece::{self, *};
use super::super::operations::Draft;
use super::super::{Error, Parsed, Parser};
use super::properties::PROPERTIES;
use super::{COLON, COMMA, Forms, I64, RESULT, TERMINATOR};
use crate::lexer::Kind;
use crate::{Attribute, FunctionType, Type};

pub(super) const KEYWORD_ATTRIBUTES: Piece = Optional(&[Word("attributes"), Attributes]);

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("builtin", "module", &[With(optional_name), KEYWORD_ATTRIBUTES, Body(None)]),
    ("builtin", "unrealized_conversion_cast", &[Operands, OperandTypes, Word("to"), With(result_list), Attributes]),
    ("func gpu", "func", &[With(head), With(body)]),
    ("func gpu", "return", TERMINATOR),
    ("func", "call", &[Symbol("callee"), Bracketed("()"), PROPERTIES, COLON, Signature]),
    ("func", "call_indirect", &[Operand, Bracketed("()"), PROPERTIES, COLON, With(indirect_signature)]),
    ("func", "constant", &[Attributes, Symbol("value"), COLON, RESULT]),
    ("cf", "br", &[With(successor), Attributes]),
    ("cf", "cond_br", &[
        Operand, Optional(&[Word("weights"), Word("("), Integers("branch_weights"), Word(")")]),
        COMMA, With(successor), COMMA, With(successor), Attributes, Segments,
    ]),
];

pub(super) fn name(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let name = parser.symbol_name()?;
    parser.set(draft, "sym_name", Attribute::String(name));
    Ok(())
}

fn optional_name(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    if parser.token.kind == Kind::Symbol { name(parser, draft) } else { Ok(()) }
}

pub(super) fn visibility(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    if let word @ ("private" | "public" | "nested") = parser.token.text.trim_matches('"') {
        parser.advance();
        parser.set(draft, "sym_visibility", Attribute::String(word.into()));
    }
    Ok(())
}

pub(super) fn result_list(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    draft.result_types = parser.types()?;
    Ok(())
}

/// The type of the first operand, which is the function that takes the others.
fn indirect_signature(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let start = parser.token.start;
    let function = parser.function_type()?;
    draft.result_types.clone_from(&function.results);
    parser.check_types(&draft.op.operands[1..], &function.inputs, start)?;
    parser.check_type(draft.op.operands[0], &Type::Function(Arc::new(function)), start)
}

fn head<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    parser.pieces(draft, &[With(visibility), With(name)])?;
    let inputs = parser.list("()", |parser| {
        if parser.token.kind != Kind::Value {
            return parser.annotated_type();
        }
        let (name, ty) = parser.argument()?;
        draft.arguments.push((name, ty.clone()));
        Ok(ty)
    })?;
    let results = match parser.eat("->") {
        true if parser.at("(") => parser.list("()", Parser::annotated_type)?,
        true => vec![parser.ty()?],
        false => Vec::new(),
    };
    let unnamed = inputs.len() - draft.arguments.len();
    parser.set(draft, "function_type", Attribute::Type(Type::Function(Arc::new(FunctionType { inputs, results }))));
    parser.pieces(draft, &[With(attributions), Flag("kernel", "gpu.kernel"), KEYWORD_ATTRIBUTES])?;
    if parser.at("{") && unnamed > 0 {
        return Err(Error::new(draft.op.at.span, "a function with a body must name its arguments"));
    }
    Ok(())
}

/// The memory that a GPU function or launch takes as further arguments.
pub(super) fn attributions<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    for keyword in ["workgroup", "private"] {
        if parser.eat(keyword) {
            let buffers = parser.list("()", Parser::argument)?;
            if keyword == "workgroup" {
                parser.set(draft, "workgroup_attributions", Attribute::integer(buffers.len() as i64, I64.clone()));
            }
            draft.arguments.extend(buffers);
        }
    }
    Ok(())
}

fn body<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    if parser.at("{") {
        return parser.region(draft);
    }
    draft.arguments.clear();
    draft.op.regions.push(Default::default());
    if draft.op.attribute("sym_visibility").is_none() {
        // Declarations were once public.
        let after_name = draft.op.at.span.end as usize;
        parser.update(super::super::span(after_name, after_name), " private");
    }
    Ok(())
}

/// `^label(%a, %b : types)`
fn successor(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    draft.op.successors.push(parser.take(Kind::Label, "a block")?.text.into());
    let mut operands = Vec::new();
    if parser.eat("(") {
        operands = parser.operands()?;
        parser.types_of(&operands)?;
        parser.expect(")")?;
    }
    draft.add_segment(&operands);
    Ok(())
}
