//! The `vector` dialect.

use std::sync::Arc;

use super::super::format::Piece::{self, *};
use super::super::format::{Gives, Of};
use super::super::operations::Draft;
use super::super::{Parsed, Parser};
use super::properties::PROPERTIES;
use super::scalar::FASTMATH;
use super::{
    COLON, COMMA, CONVERSION, Forms, INDEX_RESULT, RESULT, TERMINATOR, func, linalg, old, result_like, type_of,
};
use crate::lexer::Kind;
use crate::{AffineMap, Attribute, Container, Shaped, Type};

const INTO: Piece = Word("into");
const TO: Piece = Word("to");
const ONE_MORE: Piece = Optional(&[COMMA, Operand]);
const POSITION: Piece = Mixed("[]", "static_position");
/// Those of a masked access, whose operands the text does not list in their order.
const MORE_TYPES: Piece = With(|parser, _| parser.types().map(drop));

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("vector", "broadcast shape_cast bitcast type_cast", CONVERSION),
    ("vector", "extract_strided_slice", &[Operand, PROPERTIES, COLON, type_of(0), TO, RESULT]),
    ("vector", "load", &[Operand, Indices("[]"), PROPERTIES, COLON, type_of(0), COMMA, RESULT]),
    ("vector", "store", &[Operand, COMMA, Operand, Indices("[]"), PROPERTIES, COLON, type_of(1), COMMA, type_of(0)]),
    ("vector", "maskedload expandload", &[
        Operand, Indices("[]"), COMMA, Operand, COMMA, Operand, PROPERTIES, COLON, MORE_TYPES, INTO, RESULT,
    ]),
    ("vector", "maskedstore compressstore", &[
        Operand, Indices("[]"), COMMA, Operand, COMMA, Operand, PROPERTIES, COLON, MORE_TYPES,
    ]),
    ("vector", "gather", &[
        Operand, Indices("[]"), Bracketed("[]"), COMMA, Operand, COMMA, Operand, PROPERTIES, COLON, MORE_TYPES, INTO, RESULT,
    ]),
    ("vector", "transfer_read", &[
        Operand, Indices("[]"), COMMA, Operand, ONE_MORE, Attributes, COLON, type_of(0), COMMA, RESULT, With(transfer),
    ]),
    ("vector", "transfer_write", &[
        Operand, COMMA, Operand, Indices("[]"), ONE_MORE, Attributes, COLON, type_of(0), COMMA, result_like(1),
        With(transfer),
    ]),
    ("vector", "transpose", &[Operand, COMMA, Integers("permutation"), Attributes, COLON, type_of(0), TO, RESULT]),
    ("vector", "fma", &[Operand, COMMA, Operand, COMMA, Operand, Attributes, COLON, Typed(Of::From(0), Gives::Same)]),
    ("vector", "reduction", &[With(kind), COMMA, Operand, ONE_MORE, FASTMATH, Attributes, COLON, type_of(0), INTO, RESULT]),
    ("vector", "multi_reduction", &[
        With(kind), COMMA, Operand, ONE_MORE, Attributes, Integers("reduction_dims"), COLON, type_of(0), TO, RESULT,
    ]),
    ("vector", "contract", &[
        Any("traits"), With(linalg::spread_traits), Operand, COMMA, Operand, COMMA, Operand, Attributes,
        COLON, type_of(0), COMMA, type_of(1), INTO, result_like(2),
    ]),
    ("vector", "outerproduct", &[Operand, COMMA, Operand, ONE_MORE, Attributes, COLON, type_of(0), COMMA, type_of(1), With(outer_result)]),
    ("vector", "extract", &[Operand, POSITION, Attributes, COLON, With(old::extract_types)]),
    ("vector", "insert", &[Operand, COMMA, Operand, POSITION, Attributes, COLON, type_of(0), INTO, result_like(1)]),
    ("vector", "insert_strided_slice", &[Operand, COMMA, Operand, PROPERTIES, COLON, type_of(0), INTO, result_like(1)]),
    ("vector", "shuffle", &[Operand, COMMA, Operand, Integers("mask"), Attributes, COLON, type_of(0), COMMA, type_of(1), With(shuffle_result)]),
    ("vector", "create_mask from_elements step", &[Operands, Attributes, COLON, RESULT]),
    ("vector", "constant_mask", &[Integers("mask_dim_sizes"), Attributes, COLON, RESULT]),
    ("vector", "mask", &[
        Operand, ONE_MORE, Body(None), With(yield_masked), Attributes, COLON, type_of(0),
        Optional(&[Word("->"), With(masked_results)]),
    ]),
    ("vector", "print", &[
        Operands, OperandTypes, Optional(&[Word("str"), Any("stringLiteral")]),
        Optional(&[Word("punctuation"), Angled("punctuation", "#vector.punctuation")]), Attributes,
    ]),
    ("vector", "vscale", &[Attributes, INDEX_RESULT]),
    ("vector", "yield", TERMINATOR),
];

/// `<add>`, which was once `"add"`.
fn kind(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let word = if parser.token.kind == Kind::String {
        let quoted = parser.advance();
        parser.update(super::super::span(quoted.start, quoted.start + 1), "<");
        parser.update(super::super::span(quoted.end() - 1, quoted.end()), ">");
        super::super::span(quoted.start + 1, quoted.end() - 1)
    } else {
        parser.eat("#vector.kind");
        parser.expect("<")?;
        let word = parser.take(Kind::Word, "a kind of reduction")?.span();
        parser.expect(">").map(|()| word)?
    };
    let kind = parser.combining_kind(word);
    parser.set(draft, "kind", kind);
    Ok(())
}

/// By default, a transfer covers the innermost dimensions. Only a write to a tensor has a result.
fn transfer(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let (first, last) = (parser.tree.type_of(draft.op.operands[0]), &draft.result_types[0]);
    let is_read = &*draft.op.name == "vector.transfer_read";
    let (memory, vector) = if is_read { (first, last) } else { (last, first) };
    let rank = |ty: &Type| ty.shape().map_or(0, <[_]>::len);
    let (dims, lanes) = (rank(memory), rank(vector).saturating_sub(rank(memory.element())));
    if !is_read && memory.container() != Some(Container::Tensor) {
        draft.result_types.clear();
    }
    if draft.op.attribute("permutation_map").is_none() {
        let map = AffineMap::projection(dims, dims.saturating_sub(lanes)..dims);
        parser.set(draft, "permutation_map", Attribute::Map(Arc::new(map)));
    }
    parser.set_segments(draft);
    Ok(())
}

fn operand_shape<'t>(parser: &'t Parser, draft: &Draft, position: usize) -> &'t [Option<i64>] {
    parser.tree.type_of(draft.op.operands[position]).shape().unwrap_or_default()
}

fn add_vector_result(parser: &Parser, draft: &mut Draft, shape: Vec<Option<i64>>) {
    let element = parser.tree.type_of(draft.op.operands[0]).element().clone();
    draft.result_types.push(Shaped::new(Container::Vector, shape, element).into());
    draft.is_inferred = true;
}

fn outer_result(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    add_vector_result(parser, draft, [operand_shape(parser, draft, 0), operand_shape(parser, draft, 1)].concat());
    Ok(())
}

fn shuffle_result(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let picked = draft.op.attribute("mask").and_then(Attribute::integers).map(|mask| mask.len() as i64);
    let inner = operand_shape(parser, draft, 0).iter().skip(1).copied();
    add_vector_result(parser, draft, std::iter::once(picked).chain(inner).collect());
    Ok(())
}

fn yield_masked(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    match parser.last_inside(draft) {
        Some(last) if &*last.name == "vector.yield" => {}
        last => {
            let results = last.map(|masked| masked.results.clone()).unwrap_or_default();
            parser.imply(draft, "vector.yield", results);
        }
    }
    Ok(())
}

fn masked_results<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    let in_parentheses = [Word("("), With(func::result_list), Word(")")];
    parser.pieces(draft, if parser.at("(") { &in_parentheses } else { &in_parentheses[1..2] })
}
