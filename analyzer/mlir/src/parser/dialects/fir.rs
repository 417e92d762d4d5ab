//! Flang's `fir` dialect, as far as loops over arrays need it. References to numbers and arrays are read as memrefs.

use super::super::format::Piece::{self, *};
use super::super::operations::Draft;
use super::super::types::scalar_type;
use super::super::{Parsed, Parser};
use super::{COLON, Forms, RESULT, TERMINATOR, func, result_like, scf, type_of};
use crate::lexer::Kind;
use crate::{Container, Layout, NESTING_LIMIT, Shaped, Type};

const WITH_SIGNATURE: &[Piece] = &[With(any_operands), Attributes, COLON, Signature];

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("fir", "array_coor box_addr box_dims convert declare embox rebox shape shape_shift shift slice", WITH_SIGNATURE),
    ("fir", "alloca allocmem", &[With(allocation), Attributes]),
    ("fir", "do_loop", &[With(loop_head), func::KEYWORD_ATTRIBUTES, Body(Some("fir.result"))]),
    ("fir", "dummy_scope", &[Attributes, COLON, RESULT]),
    ("fir", "freemem", &[Operand, Attributes, COLON, type_of(0)]),
    ("fir", "if", &[Operand, Arrow, With(|p, d| scf::branches(p, d, "fir.result"))]),
    ("fir", "load", &[Operand, Attributes, COLON, type_of(0), With(loaded)]),
    ("fir", "no_reassoc", &[Operand, Attributes, COLON, result_like(0)]),
    ("fir", "result", TERMINATOR),
    ("fir", "store", &[Operand, Word("to"), Operand, Attributes, COLON, type_of(1)]),
    ("fir", "undefined", &[RESULT, Attributes]),
];

/// `!fir.ref<…>`, `!fir.heap<…>` or `!fir.box<…>` as a memref, if it holds numbers.
pub(in crate::parser) fn memory_type(spelling: &str) -> Option<Type> {
    let (kind, held) = spelling.strip_prefix("!fir.")?.strip_suffix('>')?.split_once('<')?;
    let mut shaped = holding(held).filter(|_| matches!(kind, "ref" | "heap" | "box"))?;
    if kind == "box" {
        let rank = shaped.shape.as_ref().map(Vec::len).filter(|rank| *rank > 0)?;
        shaped.layout = Layout::Strided { strides: vec![None; rank], offset: None };
    }
    Some(shaped.into())
}

/// A memref of one number or of a `!fir.array`. Fortran's first subscript varies fastest, so it comes last.
fn holding(spelling: &str) -> Option<Shaped> {
    let (mut rest, mut shape) = (spelling, Vec::new());
    if let Some(array) = spelling.strip_prefix("!fir.array<") {
        rest = array.strip_suffix('>')?;
        while rest.starts_with(|first: char| first == '?' || first.is_ascii_digit()) && shape.len() < NESTING_LIMIT {
            let extent;
            (extent, rest) = rest.split_once('x')?;
            shape.insert(0, if extent == "?" { None } else { Some(extent.parse().ok()?) });
        }
    }
    Some(Shaped::new(Container::MemRef, shape, scalar_type(rest)?))
}

/// `%array(%shape) [%slice] %i, %j`, with any keywords. The types of the operands tell their roles.
fn any_operands(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    while !parser.at("{") && !parser.at(":") {
        match parser.token.kind {
            Kind::Value => draft.op.operands.push(parser.operand()?),
            Kind::Integer => _ = parser.advance(),
            _ if ["(", ")", "[", "]", ",", "dummy_scope", "arg"].contains(&parser.token.text) => _ = parser.advance(),
            _ => return Err(parser.expected("an operand")),
        }
    }
    Ok(())
}

/// `type, %extent, …`
fn allocation(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let start = parser.token.start;
    parser.ty()?;
    let memory = holding(parser.text_since(start)).ok_or_else(|| parser.expected("a type of numbers"))?;
    draft.result_types.push(memory.into());
    while parser.eat(",") {
        draft.op.operands.push(parser.operand()?);
    }
    Ok(())
}

fn loaded(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let from = parser.tree.type_of(draft.op.operands[0]);
    draft.result_types.push(if from.shape() == Some(&[]) { from.element().clone() } else { Type::Unknown });
    Ok(())
}

/// `%i = %first to %last step %step unordered iter_args(%a = %b) -> (types)`. The results may start with the last `%i`.
fn loop_head<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    draft.arguments.push((parser.take(Kind::Value, "the loop's variable")?, Type::Index));
    let range = [Word("="), Operand, Word("to"), Operand, Word("step"), Operand, Flag("unordered", "unordered")];
    parser.pieces(draft, &range)?;
    if parser.eat("iter_args") {
        scf::assignments(parser, draft)?;
    }
    parser.pieces(draft, &[Arrow])?;
    if parser.at("{") || parser.at("attributes") { Ok(()) } else { Err(parser.expected("`{`")) }
}
