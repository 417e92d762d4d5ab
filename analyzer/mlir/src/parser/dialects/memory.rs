//! The `memref`, `tensor` and `bufferization` dialects.

use super::super::format::Piece::{self, *};
use super::super::format::{Gives, Of};
use super::super::operations::Draft;
use super::super::{Parsed, Parser};
use super::properties::PROPERTIES;
use super::{
    COLON, COMMA, CONVERSION, Forms, I64, INDEX_RESULT, RESULT, TERMINATOR, affine, func, old, result_like, type_of,
};
use crate::{ATOMIC_KINDS, Attribute, Container, Shaped};

const OFFSETS: Piece = Mixed("[]", "static_offsets");
const SIZES: Piece = Mixed("[]", "static_sizes");
const STRIDES: Piece = Mixed("[]", "static_strides");
const TO: Piece = Word("to");
const INTO: Piece = Word("into");
const RESTRICT: Piece = Flag("restrict", "restrict");
const UNIQUE: Piece = Flag("unique", "unique");
const WRITABLE: Piece = Flag("writable", "writable");
const ELEMENT: &[Piece] = &[Operand, Indices("[]"), PROPERTIES, COLON, Typed(Of::At(0), Gives::Element)];
const SLICE: &[Piece] = &[Operand, OFFSETS, SIZES, STRIDES, Attributes, COLON, type_of(0), TO, RESULT, Segments];

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("memref", "alloc alloca", &[Indices("()"), Optional(&[Indices("[]")]), PROPERTIES, COLON, RESULT, Segments]),
    ("memref", "dealloc", &[Operand, Attributes, COLON, type_of(0)]),
    ("memref", "load", ELEMENT),
    ("memref", "store", &[Operand, COMMA, Operand, Indices("[]"), PROPERTIES, COLON, Typed(Of::Target, Gives::Nothing)]),
    ("memref", "copy", &[Operand, COMMA, Operand, Attributes, COLON, type_of(0), TO, type_of(1)]),
    ("memref", "subview", SLICE),
    ("memref", "memory_space_cast", CONVERSION),
    ("memref", "view", &[Operand, Indices("[]"), Indices("[]"), Attributes, COLON, type_of(0), TO, RESULT]),
    ("memref", "reinterpret_cast", &[
        Operand, TO, Word("offset"), COLON, OFFSETS, COMMA, Word("sizes"), COLON, SIZES, COMMA, Word("strides"), COLON,
        STRIDES, Attributes, COLON, type_of(0), TO, RESULT, Segments,
    ]),
    ("memref", "transpose", &[Operand, With(permutation), Attributes, COLON, type_of(0), TO, RESULT]),
    ("memref", "extract_strided_metadata", &[Operand, COLON, type_of(0), Word("->"), With(func::result_list), Attributes]),
    ("memref", "get_global", &[Symbol("name"), COLON, RESULT, Attributes]),
    ("memref", "global", &[With(func::visibility), Flag("constant", "constant"), With(func::name), With(global), PROPERTIES]),
    ("memref", "atomic_rmw", &[
        Case("kind", &ATOMIC_KINDS), Operand, COMMA, Operand, Indices("[]"), Attributes,
        COLON, Word("("), type_of(0), COMMA, type_of(1), Word(")"), Word("->"), RESULT,
    ]),
    ("memref", "prefetch", &[Operand, Indices("[]"), With(affine::prefetch_hints), Attributes, COLON, type_of(0)]),
    ("memref", "alloca_scope", &[Arrow, Body(Some("memref.alloca_scope.return")), Attributes]),
    ("memref", "alloca_scope.return", TERMINATOR),
    ("memref tensor", "cast", CONVERSION),
    ("memref tensor", "dim", &[Attributes, Operand, COMMA, Operand, Attributes, COLON, type_of(0), INDEX_RESULT]),
    ("memref tensor", "rank", &[Operand, Attributes, COLON, type_of(0), INDEX_RESULT]),
    ("memref tensor", "reshape", &[Operand, Bracketed("()"), Attributes, COLON, Signature]),
    ("memref tensor", "collapse_shape", &[Operand, Any("reassociation"), Attributes, COLON, type_of(0), INTO, RESULT]),
    ("memref tensor", "expand_shape", &[Operand, Any("reassociation"), With(expansion)]),
    ("tensor", "empty", &[Indices("()"), Attributes, COLON, RESULT]),
    ("tensor", "bitcast", CONVERSION),
    ("tensor", "extract", ELEMENT),
    ("tensor", "insert", &[Operand, INTO, Operand, Indices("[]"), Attributes, COLON, Typed(Of::Target, Gives::Same)]),
    ("tensor", "extract_slice", SLICE),
    ("tensor", "insert_slice", &[
        Operand, INTO, Operand, OFFSETS, SIZES, STRIDES, Attributes, COLON, type_of(0), INTO, result_like(1), Segments,
    ]),
    ("tensor", "parallel_insert_slice", &[
        Operand, INTO, Operand, OFFSETS, SIZES, STRIDES, Attributes, COLON, type_of(0), INTO, type_of(1), Segments,
    ]),
    ("tensor", "pad", &[
        Operand, Flag("nofold", "nofold"), Word("low"), Mixed("[]", "static_low"), Word("high"), Mixed("[]", "static_high"),
        Body(None), With(old::padding_yield), Attributes, COLON, type_of(0), TO, RESULT, Segments,
    ]),
    ("tensor", "concat", &[Word("dim"), Word("("), Integer("dim", I64), Word(")"), Operands, Attributes, COLON, Signature]),
    ("tensor", "gather", &[
        Operand, Bracketed("[]"), Word("gather_dims"), Word("("), Integers("gather_dims"), Word(")"), UNIQUE, Attributes,
        COLON, Signature,
    ]),
    ("tensor", "scatter", &[
        Operand, INTO, Operand, Bracketed("[]"), Word("scatter_dims"), Word("("), Integers("scatter_dims"), Word(")"),
        UNIQUE, Attributes, COLON, Signature,
    ]),
    ("tensor", "from_elements", &[Operands, Attributes, COLON, RESULT]),
    ("tensor", "splat", &[Operand, Optional(&[Indices("[]")]), Attributes, COLON, RESULT]),
    ("tensor", "generate", &[Operands, Body(None), Attributes, COLON, RESULT]),
    ("tensor", "yield", TERMINATOR),
    ("bufferization", "to_tensor", &[Operand, RESTRICT, WRITABLE, Attributes, COLON, With(old::to_tensor_types)]),
    ("bufferization", "to_buffer", &[Operand, Flag("read_only", "read_only"), Attributes, COLON, With(old::to_buffer_types)]),
    ("bufferization", "clone", CONVERSION),
    ("bufferization", "dealloc_tensor", &[Operand, Attributes, COLON, type_of(0)]),
    ("bufferization", "alloc_tensor", &[
        Indices("()"), Optional(&[Word("copy"), Bracketed("()")]), Optional(&[Word("size_hint"), Word("="), Operand]),
        PROPERTIES, COLON, RESULT, Segments,
    ]),
    ("bufferization", "materialize_in_destination", &[
        Operand, Word("in"), RESTRICT, WRITABLE, Operand, Attributes, COLON, Signature,
    ]),
];

fn permutation(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let map = parser.map_body()?;
    parser.set(draft, "permutation", map);
    Ok(())
}

/// `: type = initial value`
fn global(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    parser.expect(":")?;
    let ty = parser.ty()?;
    let tensor = Shaped::new(Container::Tensor, ty.shape().unwrap_or_default().to_vec(), ty.element().clone());
    parser.set(draft, "type", Attribute::Type(ty));
    if parser.eat("=") {
        let value = if parser.eat("uninitialized") { Attribute::Unit } else { parser.elements(Some(tensor.into()))? };
        parser.set(draft, "initial_value", value);
    }
    Ok(())
}

fn expansion<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    let place = parser.here();
    parser.pieces(draft, &[Optional(&[Word("output_shape"), Mixed("[]", "static_output_shape")])])?;
    parser.pieces(draft, &[Attributes, COLON, type_of(0), INTO, RESULT])?;
    if draft.op.attribute("static_output_shape").is_none() {
        old::add_output_shape(parser, draft, place);
    }
    Ok(())
}
