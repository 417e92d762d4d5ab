//! The `stablehlo` and `chlo` dialects, `mhlo` where it is spelled alike, and the constraint of `sdy`.

use fusescope_ir::source::OpId;

use super::super::format::Piece::{self, *};
use super::super::operations::Draft;
use super::super::{Parsed, Parser};
use super::{COLON, COMMA, Forms, I64, RESULT, TERMINATOR, func, scalar, scf, type_of};
use crate::lexer::Kind;
use crate::{Attribute, Block, Container, Definition, Region, Shaped, Type};

const HLO: &str = "stablehlo mhlo";
const EQUALS: Piece = Word("=");
/// Operands, which a comma may follow.
const LEADING: Piece = With(leading_operands);
/// A signature, or one type for the operands and the result.
const TYPES: Piece = With(|parser, draft| {
    parser.pieces(draft, &[Attributes, COLON])?;
    if parser.at("(") { parser.signature(draft) } else { shared_type(parser, draft) }
});

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    (HLO, "abs add and atan2 bitcast_convert cbrt ceil clamp convert cosine count_leading_zeros divide exponential
        exponential_minus_one floor is_finite log log_plus_one logistic maximum minimum multiply negate not or popcnt
        power remainder reshape round_nearest_afz round_nearest_even rsqrt select shift_left shift_right_arithmetic
        shift_right_logical sign sine sqrt subtract tan tanh xor", &[Operands, TYPES]),
    ("chlo", "acos acosh asin asinh atan atanh cosh digamma erf erfc erf_inv is_inf is_neg_inf is_pos_inf lgamma sinh square tan",
        &[Operand, Attributes, COLON, type_of(0), Word("->"), RESULT]),
    ("chlo", "broadcast_add broadcast_compare broadcast_divide broadcast_maximum broadcast_minimum broadcast_multiply
        broadcast_power broadcast_subtract", &[Operands, TYPES]),
    ("sdy", "sharding_constraint", &[Operand, Angled("sharding", "#sdy.sharding"), TYPES]),
    ("chlo", "next_after", &[Operands, Attributes, OperandTypes, Word("->"), RESULT]),
    ("chlo", "top_k", &[
        Word("("), Operand, COMMA, Word("k"), EQUALS, Integer("k", I64), Word(")"), Attributes, COLON, type_of(0), Arrow,
    ]),
    ("stablehlo mhlo chlo", "constant", &[Attributes, With(scalar::constant)]),
    (HLO, "compare", &[With(comparison), TYPES]),
    (HLO, "reduce_precision", &[LEADING, Word("format"), EQUALS, With(float_format), TYPES]),
    (HLO, "iota", &[Word("dim"), EQUALS, Integer("iota_dimension", I64), Attributes, COLON, RESULT]),
    (HLO, "broadcast", &[LEADING, Word("sizes"), EQUALS, Integers("broadcast_sizes"), TYPES]),
    (HLO, "dynamic_iota", &[LEADING, Word("dim"), EQUALS, Integer("iota_dimension", I64), TYPES]),
    (HLO, "custom_call", &[Symbol("call_target_name"), Bracketed("()"), TYPES]),
    (HLO, "broadcast_in_dim dynamic_broadcast_in_dim", &[LEADING, Word("dims"), EQUALS, Integers("broadcast_dimensions"), TYPES]),
    (HLO, "transpose", &[LEADING, Word("dims"), EQUALS, Integers("permutation"), TYPES]),
    (HLO, "reverse", &[LEADING, Word("dims"), EQUALS, Integers("dimensions"), TYPES]),
    (HLO, "concatenate get_dimension_size", &[LEADING, Word("dim"), EQUALS, Integer("dimension", I64), TYPES]),
    (HLO, "slice", &[Operand, With(ranges), TYPES]),
    (HLO, "dynamic_slice", &[LEADING, Word("sizes"), EQUALS, Integers("slice_sizes"), TYPES]),
    (HLO, "dynamic_reshape dynamic_update_slice real_dynamic_slice", &[Operands, TYPES]),
    (HLO, "pad", &[
        LEADING, Word("low"), EQUALS, Integers("edge_padding_low"), COMMA, Word("high"), EQUALS,
        Integers("edge_padding_high"), COMMA, Word("interior"), EQUALS, Integers("interior_padding"), TYPES,
    ]),
    (HLO, "dot dot_general", &[LEADING, With(dot_dimensions), TYPES]),
    (HLO, "convolution", &[Bracketed("()"), Word("dim_numbers"), EQUALS, With(convolution), TYPES]),
    (HLO, "reduce", &[With(reduce)]),
    (HLO, "while", &[With(while_loop)]),
    (HLO, "optimization_barrier", &[Attributes, Operands, OperandTypes, With(results_like_operands)]),
    (HLO, "composite", &[Any("name"), Operands, Attributes, COLON, Signature]),
    (HLO, "return", TERMINATOR),
];

fn leading_operands(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    while parser.token.kind == Kind::Value {
        draft.op.operands.push(parser.operand()?);
        if !parser.eat(",") {
            break;
        }
    }
    Ok(())
}

/// A `select` has the type of its condition first.
fn shared_type(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let start = parser.token.start;
    let mut types = parser.types()?;
    let last = types[types.len() - 1].clone();
    types.resize(types.len().max(draft.op.operands.len()), last.clone());
    draft.result_types.push(last);
    parser.check_types(&draft.op.operands, &types, start)
}

fn results_like_operands(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    draft.result_types = draft.op.operands.iter().map(|value| parser.tree.type_of(*value).clone()).collect();
    Ok(())
}

/// `LT, %a, %b, FLOAT`
fn comparison(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let direction = parser.take(Kind::Word, "a comparison")?.text;
    let direction = Attribute::Other(parser.name(&format!("#stablehlo<comparison_direction {direction}>")));
    parser.set(draft, "comparison_direction", direction);
    parser.expect(",")?;
    leading_operands(parser, draft)?;
    if parser.token.kind == Kind::Word {
        let kind = format!("#stablehlo<comparison_type {}>", parser.advance().text);
        let kind = Attribute::Other(parser.name(&kind));
        parser.set(draft, "compare_type", kind);
    }
    Ok(())
}

/// `e5m10`
fn float_format(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let widths = parser.token.text.strip_prefix('e').and_then(|rest| rest.split_once('m'));
    let widths = widths.and_then(|(exponent, mantissa)| exponent.parse().ok().zip(mantissa.parse().ok()));
    let (exponent, mantissa) = widths.ok_or_else(|| parser.expected("a format such as `e5m10`"))?;
    parser.advance();
    parser.set(draft, "exponent_bits", Attribute::integer(exponent, Type::int(32)));
    parser.set(draft, "mantissa_bits", Attribute::integer(mantissa, Type::int(32)));
    Ok(())
}

/// `[0:4, 1:9:2]`
fn ranges(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let ranges = parser.list("[]", |parser| {
        let start = parser.integer()?;
        parser.expect(":")?;
        Ok([start, parser.integer()?, if parser.eat(":") { parser.integer()? } else { 1 }])
    })?;
    for (part, name) in ["start_indices", "limit_indices", "strides"].into_iter().enumerate() {
        parser.set_integers(draft, name, ranges.iter().map(|range| range[part]).collect());
    }
    Ok(())
}

/// `batching_dims = [0] x [0], contracting_dims = [2] x [1], precision = […], algorithm = <…>`
fn dot_dimensions(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let mut fields = Vec::new();
    while let key @ ("batching_dims" | "contracting_dims" | "precision" | "algorithm") = parser.token.text {
        parser.advance();
        parser.expect("=")?;
        if let Some(role) = key.strip_suffix("_dims") {
            fields.push(format!("lhs_{role}_dimensions = {:?}", parser.list("[]", Parser::integer)?));
            parser.expect("x")?;
            fields.push(format!("rhs_{role}_dimensions = {:?}", parser.list("[]", Parser::integer)?));
        } else {
            parser.skip_brackets()?;
        }
        parser.eat(",");
    }
    if draft.op.name.ends_with("general") {
        let numbers = Attribute::Other(parser.name(&format!("#stablehlo.dot<{}>", fields.join(", "))));
        parser.set(draft, "dot_dimension_numbers", numbers);
    }
    Ok(())
}

/// `[b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2], pad = [[0, 1]]}`
fn convolution(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let start = parser.token.start;
    for separator in ["x", "->", ","] {
        parser.list("[]", |parser| Ok(parser.advance()))?;
        if separator == "," {
            let numbers = Attribute::Other(parser.name(&format!("#stablehlo.conv<{}>", parser.text_since(start))));
            parser.set(draft, "dimension_numbers", numbers);
        }
        parser.expect(separator)?;
    }
    ["window", "="].into_iter().try_for_each(|word| parser.expect(word))?;
    for (key, value) in parser.dictionary()? {
        let pairs =
            value.as_array().and_then(|pairs| pairs.iter().map(Attribute::integers).collect::<Option<Vec<_>>>());
        match (&*key, pairs) {
            ("pad", Some(pairs)) => parser.set_integers(draft, "padding", pairs.concat()),
            ("stride", _) => parser.set(draft, "window_strides", value),
            ("lhs_dilate", _) => parser.set(draft, "lhs_dilation", value),
            ("rhs_dilate", _) => parser.set(draft, "rhs_dilation", value),
            ("reverse", _) => parser.set(draft, "window_reversal", value),
            _ => return Err(parser.expected("a window of `stride`, `pad`, `lhs_dilate`, `rhs_dilate` and `reverse`")),
        }
    }
    Ok(())
}

/// `(%x init: %zero), … [applies stablehlo.add] across dimensions = [1] : signature [reducer(%a: t, %b: t) … {…}]`
fn reduce<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    parser.separated(|parser| parser.pieces(draft, &[Word("("), Operand, Word("init"), COLON, Operand, Word(")")]))?;
    draft.op.operands = unzipped(std::mem::take(&mut draft.op.operands));
    let applied = if parser.eat("applies") { Some(parser.take(Kind::Word, "an operation")?.text) } else { None };
    let rest = [Word("across"), Word("dimensions"), EQUALS, Integers("dimensions"), Attributes, COLON, Signature];
    parser.pieces(draft, &rest)?;
    if let Some(name) = applied {
        short_body(parser, draft, name);
        return Ok(());
    }
    parser.expect("reducer")?;
    let mut arguments = Vec::new();
    while parser.at("(") {
        arguments.extend(parser.list("()", Parser::argument)?);
    }
    draft.arguments = unzipped(arguments);
    parser.region(draft)
}

/// The first of each pair, and then the second of each.
fn unzipped<T: Clone>(pairs: Vec<T>) -> Vec<T> {
    pairs.iter().step_by(2).chain(pairs.iter().skip(1).step_by(2)).cloned().collect()
}

/// The body that `applies stablehlo.add` stands for.
fn short_body(parser: &mut Parser, draft: &mut Draft, name: &str) {
    let element = draft.result_types.first().map_or(Type::Unknown, |ty| ty.element().clone());
    let ty = Type::from(Shaped::new(Container::Tensor, Vec::new(), element));
    let argument = |position| parser.new_value("%in", ty.clone(), Definition::Argument(draft.op.id(), position));
    let arguments: Vec<_> = (0..2).map(argument).collect();
    draft.op.regions.push(Region { blocks: vec![Block { arguments: arguments.clone(), ..Block::default() }] });
    let op @ OpId(position) = parser.imply(draft, name, arguments);
    let result = parser.new_value("%out", ty, Definition::Result(op, 0));
    parser.tree.operations[position as usize].results.push(result);
    let terminator = format!("{}.return", draft.op.dialect());
    parser.imply(draft, &terminator, vec![result]);
}

/// `(%a = %x, …) : types cond {…} do {…}`
fn while_loop<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    parser.pieces(
        draft,
        &[With(scf::assignments), OperandTypes, With(results_like_operands), func::KEYWORD_ATTRIBUTES],
    )?;
    let names = draft.arguments.drain(..).map(|(name, _)| name);
    let arguments: Vec<_> = names.zip(draft.result_types.iter().cloned()).collect();
    for keyword in ["cond", "do"] {
        parser.expect(keyword)?;
        draft.arguments.clone_from(&arguments);
        parser.region(draft)?;
    }
    Ok(())
}
