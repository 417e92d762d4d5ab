//! `arith`, `math`, `index` and other operations on scalars.

use super::super::format::Piece::*;
use super::super::format::{Gives, Of, Piece};
use super::super::operations::Draft;
use super::super::{Error, Parsed, Parser};
use super::{COLON, COMMA, Forms, I32, INDEX_RESULT, RESULT, old, result_like, type_of};
use crate::lexer::Kind;
use crate::{Attribute, FLOAT_PREDICATES, INTEGER_PREDICATES, Type};

pub(super) const FASTMATH: Piece = Optional(&[Word("fastmath"), Angled("fastmath", "#arith.fastmath")]);
const OVERFLOW: Piece = Optional(&[Word("overflow"), Angled("overflowFlags", "#arith.overflow")]);
const ROUNDINGS: &[&str] = &["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"];
const ALL_ALIKE: Piece = Typed(Of::From(0), Gives::Same);
const UNARY: &[Piece] = &[Operand, FASTMATH, Attributes, COLON, ALL_ALIKE];
const BINARY: &[Piece] =
    &[Operand, COMMA, Operand, Flag("exact", "isExact"), FASTMATH, OVERFLOW, Attributes, COLON, ALL_ALIKE];
const TRUTH: Piece = Typed(Of::From(0), Gives::Truth);

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("arith", "constant", &[Attributes, With(constant)]),
    ("arith", "negf", UNARY),
    ("arith", "addf subf mulf divf remf maximumf minimumf maxnumf minnumf addi subi muli divsi divui ceildivsi ceildivui
        floordivsi remsi remui maxsi maxui minsi minui andi ori xori shli shrsi shrui", BINARY),
    ("arith", "mulsi_extended mului_extended", &[Operand, COMMA, Operand, Attributes, COLON, ALL_ALIKE, With(twice)]),
    ("arith", "addui_extended", &[Operand, COMMA, Operand, Attributes, COLON, ALL_ALIKE, COMMA, RESULT]),
    ("arith", "extf truncf extsi extui trunci sitofp uitofp fptosi fptoui index_cast index_castui bitcast", &[
        Operand, Optional(&[Case("roundingmode", ROUNDINGS)]), FASTMATH, OVERFLOW, Attributes,
        COLON, type_of(0), Word("to"), RESULT,
    ]),
    ("arith", "cmpi", &[
        With(old::unquote), Case("predicate", &INTEGER_PREDICATES), COMMA, Operand, COMMA, Operand, Attributes, COLON, TRUTH,
    ]),
    ("arith", "cmpf", &[
        With(old::unquote), Case("predicate", &FLOAT_PREDICATES), COMMA, Operand, COMMA, Operand, FASTMATH, Attributes,
        COLON, TRUTH,
    ]),
    ("arith", "select", &[Operand, COMMA, Operand, COMMA, Operand, Attributes, COLON, With(select_types)]),
    ("math", "absf absi ceil floor round roundeven trunc sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p erf erfc
        sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh ctlz cttz ctpop", UNARY),
    ("math", "powf atan2 copysign ipowi", BINARY),
    ("math", "sincos", &[Operand, FASTMATH, Attributes, COLON, ALL_ALIKE, With(twice)]),
    ("math", "isnan isinf isfinite isnormal", &[Operand, FASTMATH, Attributes, COLON, TRUTH]),
    ("math", "fpowi", &[Operand, COMMA, Operand, FASTMATH, Attributes, COLON, result_like(0), COMMA, type_of(1)]),
    ("math", "fma", &[Operand, COMMA, Operand, COMMA, Operand, FASTMATH, Attributes, COLON, ALL_ALIKE]),
    ("math", "clampf", &[Operand, Word("to"), Bracketed("[]"), FASTMATH, Attributes, COLON, ALL_ALIKE]),
    ("index", "constant", &[Attributes, Integer("value", &Type::Index), INDEX_RESULT]),
    ("index", "add sub mul divs divu ceildivs ceildivu floordivs rems remu maxs maxu mins minu shl shrs shru and or xor",
        &[Operand, COMMA, Operand, Attributes, INDEX_RESULT]),
    ("index", "bool.constant", &[Attributes, Any("value"), Implicit(&Type::BOOL)]),
    ("index", "casts castu", super::CONVERSION),
    ("index", "cmp", &[With(index_predicate), Indices("()"), Attributes, Implicit(&Type::BOOL)]),
    ("llvm.mlir", "undef poison zero", &[Attributes, COLON, RESULT]),
    ("llvm.mlir", "constant", &[Word("("), Any("value"), Word(")"), Attributes, COLON, RESULT]),
    ("ub", "poison", &[Attributes, Optional(&[Word("<"), Any("value"), Word(">")]), COLON, RESULT]),
    ("test", "reflect_bounds", &[Attributes, Operand, Attributes, Optional(&[COLON, result_like(0)]), With(or_index)]),
    ("test", "with_bounds", &[Attributes, Optional(&[COLON, RESULT]), With(or_index)]),
    ("cf", "assert", &[Operand, COMMA, Any("msg"), Attributes]),
    ("memref", "assume_alignment", &[Operand, COMMA, Integer("alignment", I32), Attributes, COLON, result_like(0)]),
];

pub(super) fn constant(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let start = parser.token.start;
    let value = parser.attribute()?;
    let ty = match &value {
        Attribute::Number(_, ty) => ty.clone(),
        Attribute::Elements(elements) => elements.ty.clone(),
        Attribute::Other(_) => Type::Unknown,
        _ => return Err(Error::new(parser.since(start), "expected a number or a constant with its type")),
    };
    draft.result_types.push(ty);
    parser.set(draft, "value", value);
    Ok(())
}

fn twice(_: &mut Parser, draft: &mut Draft) -> Parsed {
    draft.result_types.extend_from_within(..);
    Ok(())
}

fn or_index(_: &mut Parser, draft: &mut Draft) -> Parsed {
    draft.result_types.resize(1, Type::Index);
    Ok(())
}

/// The type of the values, after that of the condition if that is not `i1`.
fn select_types(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let start = parser.token.start;
    let first = parser.ty()?;
    let (condition, value) = if parser.eat(",") { (first, parser.ty()?) } else { (Type::BOOL, first) };
    draft.result_types.push(value.clone());
    parser.check_types(&draft.op.operands, &[condition, value.clone(), value], start)
}

fn index_predicate(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let predicate = parser.take(Kind::Word, "a predicate")?.text;
    parser.set(draft, "pred", Attribute::Other(format!("#index<cmp_predicate {predicate}>").into()));
    Ok(())
}
