//! The `affine` dialect.

use std::sync::Arc;

use super::super::affine::Inputs;
use super::super::format::Piece::{self, *};
use super::super::format::{Gives, Of};
use super::super::operations::Draft;
use super::super::{Error, Parsed, Parser};
use super::scf::{branches, carried_values, induction_variables};
use super::{COLON, COMMA, Forms, I32, I64, INDEX_RESULT, RESULT, TERMINATOR, func, type_of};
use crate::lexer::Kind;
use crate::{ATOMIC_KINDS, AffineExpr, AffineMap, Attribute, Container, Elements, ElementsData, Shaped, Type, ValueId};

const BODY: Piece = Body(Some("affine.yield"));
const SUBSCRIPTS: Piece = With(subscripts);

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("affine", "for", &[With(for_head), BODY, Attributes, Segments]),
    ("affine", "parallel", &[With(parallel_head), Arrow, BODY, Attributes]),
    ("affine", "if", &[With(|p, d| applied(p, d, "condition")), Arrow, With(|p, d| branches(p, d, "affine.yield"))]),
    ("affine", "yield", TERMINATOR),
    ("affine", "apply min max", &[With(|p, d| applied(p, d, "map")), Attributes, INDEX_RESULT]),
    ("affine", "load", &[Operand, SUBSCRIPTS, Attributes, COLON, Typed(Of::At(0), Gives::Element)]),
    ("affine", "store", &[Operand, COMMA, Operand, SUBSCRIPTS, Attributes, COLON, Typed(Of::Target, Gives::Nothing)]),
    ("affine", "vector_load", &[Operand, SUBSCRIPTS, Attributes, COLON, type_of(0), COMMA, RESULT]),
    ("affine", "vector_store", &[Operand, COMMA, Operand, SUBSCRIPTS, Attributes, COLON, type_of(1), COMMA, type_of(0)]),
    ("affine", "prefetch", &[Operand, SUBSCRIPTS, With(prefetch_hints), Attributes, COLON, type_of(0)]),
    ("affine", "delinearize_index", &[
        Operand, Word("into"), Mixed("()", "static_basis"), Attributes, COLON, With(func::result_list),
    ]),
    ("affine", "linearize_index", &[
        Flag("disjoint", "disjoint"), Indices("[]"), Word("by"), Mixed("()", "static_basis"), Attributes, COLON, RESULT,
        Segments,
    ]),
];

fn set_map(parser: &mut Parser, draft: &mut Draft, name: &str, (map, operands): (Attribute, Vec<ValueId>)) {
    draft.add_segment(&operands);
    parser.set(draft, name, map);
}

fn subscripts(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let mut inputs = Inputs::default();
    let results = parser.list("[]", |parser| parser.affine_expr(&mut inputs))?;
    set_map(parser, draft, "map", inputs.into_map(results));
    Ok(())
}

/// `#map(%dims)[%symbols]`, or the same with a set.
fn applied(parser: &mut Parser, draft: &mut Draft, name: &str) -> Parsed {
    let start = parser.token.start;
    let attribute = parser.attribute()?;
    let wanted = match (&attribute, name == "condition") {
        (Attribute::Map(map), false) => (map.dims, map.symbols),
        (Attribute::Set(set), true) => (set.dims, set.symbols),
        (_, true) => return Err(Error::new(parser.since(start), "expected an integer set")),
        (_, false) => return Err(Error::new(parser.since(start), "expected an affine map")),
    };
    let dims = parser.list("()", Parser::index_operand)?;
    let symbols = if parser.at("[") { parser.list("[]", Parser::index_operand)? } else { Vec::new() };
    if (dims.len(), symbols.len()) != wanted {
        let (dims, symbols) = (dims.len(), symbols.len());
        let message = format!("expected {} dimensions and {} symbols, found {dims} and {symbols}", wanted.0, wanted.1);
        return Err(Error::new(parser.since(start), message));
    }
    set_map(parser, draft, name, (attribute, [dims, symbols].concat()));
    Ok(())
}

fn bound(parser: &mut Parser, draft: &mut Draft, extreme: &str, name: &str) -> Parsed {
    parser.eat(extreme);
    let (result, operands) = match parser.token.kind {
        Kind::Value => (AffineExpr::Symbol(0), vec![parser.index_operand()?]),
        Kind::Integer => (AffineExpr::Constant(parser.integer()?), Vec::new()),
        _ if parser.at("-") => (AffineExpr::Constant(parser.integer()?), Vec::new()),
        Kind::Hash => return applied(parser, draft, name),
        _ if parser.at("affine_map") => return applied(parser, draft, name),
        _ => return Err(parser.expected("a loop bound")),
    };
    let map = AffineMap { dims: 0, symbols: operands.len(), results: vec![result] };
    set_map(parser, draft, name, (Attribute::Map(Arc::new(map)), operands));
    Ok(())
}

fn for_head<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    draft.arguments.push((parser.take(Kind::Value, "the loop's variable")?, Type::Index));
    parser.location()?;
    parser.expect("=")?;
    bound(parser, draft, "max", "lowerBoundMap")?;
    parser.expect("to")?;
    bound(parser, draft, "min", "upperBoundMap")?;
    let step = if parser.eat("step") { positive_step(parser)? } else { 1 };
    parser.set(draft, "step", Attribute::integer(step, Type::Index));
    carried_values(parser, draft, "iter_args")
}

fn positive_step(parser: &mut Parser) -> Parsed<i64> {
    let start = parser.token.start;
    let step = parser.integer()?;
    if step > 0 { Ok(step) } else { Err(Error::new(parser.since(start), "a step must be positive")) }
}

/// `(0, max(%a, %b))`
fn parallel_bounds(parser: &mut Parser, draft: &mut Draft, extreme: &str, side: &str) -> Parsed {
    let mut inputs = Inputs::default();
    let groups = parser.list("()", |parser| match parser.eat(extreme) {
        true => parser.list("()", |parser| parser.affine_expr(&mut inputs)),
        false => Ok(vec![parser.affine_expr(&mut inputs)?]),
    })?;
    let ty = Shaped::new(Container::Tensor, vec![Some(groups.len() as i64)], I32.clone()).into();
    let data = ElementsData::Few(groups.iter().map(|group| group.len() as i64).collect());
    parser.set(draft, &format!("{side}BoundsGroups"), Attribute::Elements(Arc::new(Elements { ty, data })));
    set_map(parser, draft, &format!("{side}BoundsMap"), inputs.into_map(groups.concat()));
    Ok(())
}

fn parallel_head<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    induction_variables(parser, draft)?;
    parser.expect("=")?;
    parallel_bounds(parser, draft, "max", "lower")?;
    parser.expect("to")?;
    parallel_bounds(parser, draft, "min", "upper")?;
    let steps = if parser.eat("step") { parser.list("()", positive_step)? } else { vec![1; draft.arguments.len()] };
    let kinds = if parser.eat("reduce") { parser.list("()", |parser| parser.case(&ATOMIC_KINDS))? } else { Vec::new() };
    for (name, values) in [("steps", steps), ("reductions", kinds)] {
        let entries = values.into_iter().map(|value| Attribute::integer(value, I64.clone()));
        parser.set(draft, name, Attribute::Array(entries.collect()));
    }
    Ok(())
}

/// `, read, locality<3>, data`
#[rustfmt::skip]
pub(super) fn prefetch_hints<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    parser.pieces(draft, &[
        COMMA, Case("isWrite", &["read", "write"]),
        COMMA, Word("locality"), Word("<"), Integer("localityHint", I32), Word(">"),
        COMMA, Case("isDataCache", &["instr", "data"]),
    ])
}
