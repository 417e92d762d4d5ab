//! The `tosa` dialect, whose operations share one form.

use super::super::format::Piece::*;
use super::super::operations::Draft;
use super::super::{Parsed, Parser};
use super::properties::{attribute_or_case, spelled_out};
use super::{COLON, Forms};
use crate::Attribute;
use crate::lexer::Kind;

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("tosa", "abs add argmax arithmetic_right_shift avg_pool2d bitwise_and bitwise_not bitwise_or bitwise_xor cast ceil
        clamp clz concat const const_shape conv2d conv3d cos depthwise_conv2d equal erf exp floor gather greater
        greater_equal identity int_div intdiv log logical_and logical_left_shift logical_not logical_or
        logical_right_shift logical_xor matmul max_pool2d maximum minimum mul negate pad pow reciprocal reduce_all
        reduce_any reduce_max reduce_min reduce_prod reduce_product reduce_sum rescale reshape resize reverse rsqrt
        scatter select sigmoid sin slice sub table tanh tile transpose transpose_conv2d",
        &[Operands, With(spelled_out), With(dictionary), COLON, Signature]),
];

fn dictionary(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    if !parser.at("{") {
        return Ok(());
    }
    let entry = |parser: &mut Parser| {
        let name = parser.take(Kind::Word, "the name of an attribute")?.text;
        let value = if parser.eat("=") { attribute_or_case(parser)? } else { Attribute::Unit };
        parser.set(draft, name, value);
        Ok(())
    };
    parser.list("{}", entry).map(drop)
}
