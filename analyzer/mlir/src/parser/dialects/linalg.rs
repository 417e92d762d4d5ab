//! The `linalg` dialect.

use super::super::format::Piece::{self, *};
use super::super::operations::Draft;
use super::super::{Parsed, Parser};
use super::{COLON, Forms, I64, RESULT, TERMINATOR, old, result_like, type_of};
use crate::lexer::Kind;
use crate::{Block, Container, Definition, Region, Type};

pub(super) const INS: Piece = With(|parser, draft| group(parser, draft, "ins"));
pub(super) const OUTS: Piece = With(|parser, draft| group(parser, draft, "outs"));
const EQUALS: Piece = Word("=");
const MAPS: Piece = Optional(&[Word("indexing_maps"), EQUALS, Any("indexing_maps")]);
const KIND: Piece = Optional(&[Word("kind"), EQUALS, Any("kind")]);
/// LLVM 24's spelling of it.
const SHORT_KIND: Piece = With(|parser, draft| match parser.at("<") {
    true => parser.pieces(draft, &[Angled("kind", "#linalg.elementwise_kind")]),
    false => Ok(()),
});
const TENSOR_RESULTS: Piece = With(tensor_results);
const OUTER_ORDER: Piece = Optional(&[Word("outer_dims_perm"), EQUALS, Integers("outer_dims_perm")]);

pub(super) const NAMED: &[Piece] =
    &[KIND, SHORT_KIND, MAPS, Attributes, INS, OUTS, Attributes, Arrow, Attributes, Segments];

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("linalg", "generic", &[
        Any("traits"), With(spread_traits), INS, OUTS, Optional(&[Word("attrs"), EQUALS, Attributes]), Body(None), Arrow,
        Segments,
    ]),
    ("linalg", "map reduce", &[With(map_or_reduce), TENSOR_RESULTS]),
    ("linalg", "broadcast", &[Attributes, INS, OUTS, Word("dimensions"), EQUALS, Integers("dimensions"), Attributes, TENSOR_RESULTS]),
    ("linalg", "transpose", &[Attributes, INS, OUTS, Word("permutation"), EQUALS, Integers("permutation"), Attributes, TENSOR_RESULTS]),
    ("linalg", "softmax", &[Attributes, Word("dimension"), Word("("), Integer("dimension", I64), Word(")"), INS, OUTS, Arrow]),
    ("linalg", "fill copy", &[With(old::fill_or_copy)]),
    ("linalg", "pack", &[
        Operand, With(tiling), Attributes, COLON, type_of(0), Word("->"), result_like(1), Segments,
    ]),
    ("linalg", "unpack", &[Operand, With(tiling), Attributes, COLON, type_of(0), Word("->"), result_like(1)]),
    ("linalg", "index", &[Integer("dim", I64), Attributes, COLON, RESULT]),
    ("linalg", "yield", TERMINATOR),
];

/// Named operations share one form, so they need no list.
pub(super) fn named_form(parser: &Parser, name: &str) -> Option<&'static [Piece]> {
    let looks_named = ["ins", "outs", "{", "indexing_maps", "kind"].contains(&parser.token.text)
        || parser.at("<") && name == "linalg.elementwise";
    (name.starts_with("linalg.") && looks_named).then_some(NAMED)
}

/// `ins(%a, %b : types)`, if it is there.
fn group(parser: &mut Parser, draft: &mut Draft, keyword: &str) -> Parsed {
    let mut values = Vec::new();
    if parser.eat(keyword) {
        parser.expect("(")?;
        values = parser.operands()?;
        parser.types_of(&values)?;
        parser.expect(")")?;
    }
    draft.add_segment(&values);
    Ok(())
}

/// Makes attributes of the entries of the dictionary that was just read, which may have come through an alias.
pub(super) fn spread_traits(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let Some((_, crate::Attribute::Dictionary(entries))) = draft.op.attributes.pop() else {
        return Err(super::Error::new(parser.since(draft.resume), "expected a dictionary with `indexing_maps`"));
    };
    draft.op.attributes.extend(entries.iter().cloned());
    Ok(())
}

/// One result for each output that is a tensor.
fn tensor_results(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let outputs = draft.op.operands.iter().skip(draft.segments[0] as usize).map(|value| parser.tree.type_of(*value));
    draft.result_types = outputs.filter(|ty| ty.container() == Some(Container::Tensor)).cloned().collect();
    Ok(())
}

fn map_or_reduce<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    let mut payload = None;
    if parser.eat("{") {
        let name = parser.take(Kind::Word, "the name of an operation")?.text;
        payload = Some((name, if parser.at("{") { parser.dictionary()? } else { Vec::new() }));
        parser.expect("}")?;
    }
    let dimensions = Optional(&[Word("dimensions"), EQUALS, Integers("dimensions")]);
    parser.pieces(draft, &[Attributes, INS, OUTS, dimensions, Attributes])?;
    let Some((name, attributes)) = payload else {
        draft.arguments = parser.list("()", Parser::argument)?;
        old::add_output_argument(parser, draft);
        return parser.region(draft);
    };
    let op = short_body(parser, draft, name);
    parser.tree.operations[op.0 as usize].attributes = attributes;
    Ok(())
}

/// The body that `{ arith.addf }` stands for.
fn short_body(parser: &mut Parser, draft: &mut Draft, name: &str) -> fusescope_ir::source::OpId {
    let types: Vec<Type> =
        draft.op.operands.iter().map(|value| parser.tree.type_of(*value).element().clone()).collect();
    let result_type = types.last().cloned().unwrap_or(Type::Unknown);
    let new_argument = |(position, ty)| parser.new_value("%in", ty, Definition::Argument(draft.op.id(), position));
    let arguments: Vec<_> = types.into_iter().enumerate().map(new_argument).collect();
    let (inputs, outputs) = arguments.split_at(draft.segments[0] as usize);
    let operands = if &*draft.op.name == "linalg.reduce" { [outputs, inputs].concat() } else { inputs.to_vec() };
    draft.op.regions.push(Region { blocks: vec![Block { arguments, ..Block::default() }] });
    let op = parser.imply(draft, name, operands);
    let result = parser.new_value("%out", result_type, Definition::Result(op, 0));
    parser.tree.operations[op.0 as usize].results.push(result);
    parser.imply(draft, "linalg.yield", vec![result]);
    op
}

/// What follows the source of a `pack` or an `unpack`. The destination is written last, but is the second operand.
#[rustfmt::skip]
fn tiling<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    parser.pieces(draft, &[
        const { Optional(&[Word("padding_value"), Word("("), Operand, COLON, type_of(1), Word(")")]) }, OUTER_ORDER,
        Word("inner_dims_pos"), EQUALS, Integers("inner_dims_pos"),
        Word("inner_tiles"), EQUALS, Mixed("[]", "static_inner_tiles"), Word("into"), Operand,
    ])?;
    draft.op.operands[1..].rotate_right(1);
    draft.segments[1..].rotate_right(1);
    Ok(())
}
