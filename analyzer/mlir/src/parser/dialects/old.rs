//! Spellings of older versions. Each is read as today's operation, and notes the edit that would make it today's text.

use std::sync::Arc;

use fusescope_ir::source::Span;

use super::super::format::Piece::{self, *};
use super::super::operations::Draft;
use super::super::scope::Isolation;
use super::super::{Error, Parsed, Parser, span};
use super::linalg::{INS, NAMED, OUTS};
use super::{COLON, FORMS, RESULT};
use crate::lexer::Kind;
use crate::printer::list;
use crate::{AffineMap, Attribute, Container, DYNAMIC, Name, Shaped, Syntax, Type, ValueId};

#[rustfmt::skip]
const RENAMED: &[(&str, &str)] = &[
    ("builtin.func", "func.func"),
    ("arith.maxf", "arith.maximumf"), ("maxf", "arith.maximumf"),
    ("arith.minf", "arith.minimumf"), ("minf", "arith.minimumf"),
    ("math.abs", "math.absf"), ("ceilf", "math.ceil"), ("floorf", "math.floor"), ("fmaf", "math.fma"),
    ("and", "arith.andi"), ("or", "arith.ori"), ("xor", "arith.xori"),
    ("divi_signed", "arith.divsi"), ("divi_unsigned", "arith.divui"),
    ("remi_signed", "arith.remsi"), ("remi_unsigned", "arith.remui"),
    ("ceildivi_signed", "arith.ceildivsi"), ("floordivi_signed", "arith.floordivsi"),
    ("shift_left", "arith.shli"), ("shift_right_signed", "arith.shrsi"), ("shift_right_unsigned", "arith.shrui"),
    ("sexti", "arith.extsi"), ("zexti", "arith.extui"), ("fpext", "arith.extf"), ("fptrunc", "arith.truncf"),
    ("memref_cast", "memref.cast"), ("subtensor", "tensor.extract_slice"), ("subtensor_insert", "tensor.insert_slice"),
    ("bufferization.to_memref", "bufferization.to_buffer"), ("memref.buffer_cast", "bufferization.to_buffer"),
    ("memref.tensor_load", "bufferization.to_tensor"),
    ("linalg.tensor_expand_shape", "tensor.expand_shape"), ("linalg.tensor_collapse_shape", "tensor.collapse_shape"),
    ("linalg.expand_shape", "memref.expand_shape"), ("linalg.collapse_shape", "memref.collapse_shape"),
    ("linalg.pad_tensor", "tensor.pad"), ("tensor.pack", "linalg.pack"), ("tensor.unpack", "linalg.unpack"),
];

/// Where the operations of the former standard dialect went.
const HEIRS: [&str; 6] = ["arith", "math", "memref", "func", "cf", "builtin"];

fn renamed(spelling: &str) -> Option<(&'static Name, &'static &'static [Piece])> {
    let spelling = spelling.strip_prefix("std.").unwrap_or(spelling);
    match RENAMED.iter().find(|(old, _)| *old == spelling) {
        Some((_, new)) => FORMS.get_key_value(*new),
        None if spelling.contains('.') => None,
        None => HEIRS.iter().find_map(|dialect| FORMS.get_key_value(format!("{dialect}.{spelling}").as_str())),
    }
}

/// The operation that has another name today, or whose dialect is left out.
pub(super) fn find_renamed(
    parser: &mut Parser,
    draft: &mut Draft,
    parent: Isolation,
) -> Option<(&'static Name, &'static &'static [Piece])> {
    let (name, pieces) = match draft.spelling {
        "constant" if parser.token.kind == Kind::Symbol => FORMS.get_key_value("func.constant")?,
        word if parent == Isolation::Unknown && !word.contains('.') && word != "module" => return None,
        spelling => renamed(spelling)?,
    };
    let is_short_form =
        draft.spelling == "module" || parent == Isolation::Full && name.strip_prefix("func.") == Some(draft.spelling);
    if !is_short_form {
        parser.update(draft.op.at.span, &**name);
        draft.op.syntax = Syntax::Old;
    }
    Some((name, pieces))
}

/// The form of an operation that became another with a different syntax.
pub(super) fn find_replaced(spelling: &str) -> Option<&'static [Piece]> {
    Some(match spelling {
        "linalg.init_tensor" => &[With(init_tensor), Attributes, COLON, RESULT],
        "vector.splat" => &[Operand, Attributes, COLON, With(splat)],
        "vector.extractelement" => &[Operand, With(element_access)],
        "vector.insertelement" => &[Operand, Word(","), Operand, With(element_access)],
        "memref.tensor_store" => &[Operand, Word(","), Operand, COLON, With(tensor_store)],
        "linalg.elemwise_unary" | "linalg.elemwise_binary" => &[With(elemwise)],
        "linalg.matmul_transpose_a"
        | "linalg.matmul_transpose_b"
        | "linalg.batch_matmul_transpose_a"
        | "linalg.batch_matmul_transpose_b" => &[With(transposed_matmul)],
        _ => return None,
    })
}

pub(in super::super) fn update_generic(parser: &mut Parser, draft: &mut Draft) {
    if FORMS.contains_key(&draft.op.name) {
        return;
    }
    // A name without a dialect is an unregistered operation here, not one of the standard dialect.
    if let Some((name, _)) = renamed(&draft.op.name).filter(|_| draft.op.name.contains('.')) {
        parser.update(name_span(draft), format!("\"{name}\""));
        draft.op.name = name.clone();
    }
}

fn name_span(draft: &Draft) -> Span {
    let start = draft.op.at.span.start as usize;
    span(start, start + draft.spelling.len())
}

/// Makes it the operation `name`, whose text starts with `head` in place of `old`.
fn become_new(parser: &mut Parser, draft: &mut Draft, name: &str, old: Span, head: &str) {
    (draft.op.name, draft.op.syntax) = (parser.name(name), Syntax::Old);
    parser.update(old, format!("{name}{head}"));
}

fn names(parser: &Parser, values: &[ValueId]) -> String {
    list(values.iter().map(|value| &parser.tree[*value].name))
}

/// The predicate of a comparison was once in quotes.
pub(super) fn unquote(parser: &mut Parser, _: &mut Draft) -> Parsed {
    if parser.token.kind == Kind::String {
        parser.update(parser.token.span(), parser.token.text.trim_matches('"'));
    }
    Ok(())
}

fn init_tensor(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    parser.mixed(draft, "[]", "static_sizes")?;
    draft.op.attributes.clear();
    let head = format!("({})", names(parser, &draft.op.operands));
    become_new(parser, draft, "tensor.empty", parser.since(draft.op.at.span.start as usize), &head);
    Ok(())
}

fn splat(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let place = parser.here();
    let ty = parser.ty()?;
    parser.update(place, format!(" {} to", ty.element()));
    draft.result_types.push(ty);
    become_new(parser, draft, "vector.broadcast", name_span(draft), "");
    Ok(())
}

/// The rest of an `extractelement` or an `insertelement`: `[%position : type] : vector`.
fn element_access(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let mut positions =
        parser.list("[]", |parser| parser.operand().and_then(|it| parser.types_of(&[it]).map(|()| it)))?;
    parser.expect(":")?;
    let (start, vector) = (parser.token.start, parser.ty()?);
    parser.check_type(draft.op.operands[draft.op.operands.len() - 1], &vector, start)?;
    let (values, mut spelled) = (names(parser, &draft.op.operands), names(parser, &positions));
    let constant = |it: &ValueId| parser.tree.producer(*it).filter(|op| &*op.name == "arith.constant");
    let mut entries = vec![DYNAMIC; positions.len()];
    if let Some(lane) = positions.first().and_then(|it| constant(it)?.attribute("value")?.as_integer()) {
        (entries, positions, spelled) = (vec![lane], Vec::new(), lane.to_string());
    }
    // Today's operations take only an `index`.
    if let Some(position) = positions.first().map(|it| &parser.tree[*it]).filter(|it| it.ty != Type::Index) {
        spelled = format!("%lane.{}", draft.op.id().0);
        let cast = format!("{spelled} = arith.index_cast {} : {} to index\n", position.name, position.ty);
        parser.update(Span { end: draft.op.extent.start, ..draft.op.extent }, cast);
    }
    parser.set_integers(draft, "static_position", entries);
    let (name, link, result) = match draft.op.operands.len() {
        1 => ("vector.extract", "from", vector.element()),
        _ => ("vector.insert", "into", &vector),
    };
    draft.result_types.push(result.clone());
    draft.op.operands.extend(positions);
    let head = format!(" {values}[{spelled}] : {} {link} {vector}", vector.element());
    become_new(parser, draft, name, parser.since(draft.op.at.span.start as usize), &head);
    Ok(())
}

fn tensor_store(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let (start, memref) = (parser.token.start, parser.ty()?);
    parser.check_types(&draft.op.operands, &[tensor_like(&memref), memref.clone()], start)?;
    let [from, to] = [0, 1].map(|position| &parser.tree[draft.op.operands[position]].name);
    let head = format!(" {from} in writable {to} : ({}, {memref}) -> ()", tensor_like(&memref));
    let old = parser.since(draft.op.at.span.start as usize);
    become_new(parser, draft, "bufferization.materialize_in_destination", old, &head);
    Ok(())
}

/// Sets `indexing_maps`, and gives its spelling.
fn set_maps(parser: &mut Parser, draft: &mut Draft, maps: impl IntoIterator<Item = AffineMap>) -> String {
    let maps = Attribute::Array(maps.into_iter().map(|map| Attribute::Map(Arc::new(map))).collect());
    let text = format!(" indexing_maps = {maps}");
    parser.set(draft, "indexing_maps", maps);
    text
}

fn transposed_matmul<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    let (name, transposed) = draft.spelling.split_once("_transpose_").unwrap_or_default();
    let batch = usize::from(name.contains("batch"));
    let [m, n, k] = [batch, batch + 1, batch + 2];
    let operands = if transposed == "a" { [[k, m], [k, n], [m, n]] } else { [[m, k], [n, k], [m, n]] };
    let head = set_maps(parser, draft, operands.map(|dims| AffineMap::projection(batch + 3, (0..batch).chain(dims))));
    become_new(parser, draft, name, name_span(draft), &head);
    parser.pieces(draft, NAMED)
}

fn elemwise<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    parser.attributes(draft)?;
    let old = parser.since(draft.op.at.span.start as usize);
    parser.pieces(draft, &[INS, OUTS, Arrow, Segments])?;
    let default = if draft.spelling.ends_with("unary") { "exp" } else { "add" };
    let function = draft.op.attribute("fun").and_then(Attribute::keyword).unwrap_or(default);
    let kind = format!("#linalg.elementwise_kind<{function}>");
    let ranks: Vec<_> =
        draft.op.operands.iter().map(|v| parser.tree.type_of(*v).shape().map_or(0, <[_]>::len)).collect();
    let dims = ranks.last().copied().unwrap_or(0);
    let maps = set_maps(parser, draft, ranks.iter().map(|rank| AffineMap::projection(dims, 0..dims.min(*rank))));
    become_new(parser, draft, "linalg.elementwise", old, &format!(" kind={kind}{maps}"));
    parser.set(draft, "kind", Attribute::Other(kind.into()));
    Ok(())
}

/// Once `linalg.fill(%value, %output) : f32, type -> type`, and at first with the operands the other way round.
pub(super) fn fill_or_copy<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    if !parser.at("(") {
        return parser.pieces(draft, NAMED);
    }
    let start = parser.token.start;
    parser.pieces(draft, &[Word("("), Operand, Word(","), Operand, Word(")"), OperandTypes, Segments])?;
    if parser.tree.type_of(draft.op.operands[1]).as_shaped().is_none() {
        draft.op.operands.reverse();
    }
    let [input, output] = [0, 1].map(|position| &parser.tree[draft.op.operands[position]]);
    let text = format!(" ins({} : {}) outs({} : {})", input.name, input.ty, output.name, output.ty);
    parser.update(parser.since(start), text);
    draft.op.syntax = Syntax::Old;
    parser.pieces(draft, &[Arrow])
}

/// The body of a `map` once had no argument for the output.
pub(super) fn add_output_argument(parser: &mut Parser, draft: &mut Draft) {
    if let (true, Some(output)) = (draft.arguments.len() + 1 == draft.op.operands.len(), draft.op.operands.last()) {
        let comma = if draft.arguments.is_empty() { "" } else { ", " };
        let text = format!("{comma}%init.{}: {}", draft.op.id().0, parser.tree.type_of(*output).element());
        parser.update(span(parser.previous_end - 1, parser.previous_end - 1), text);
    }
}

pub(super) fn padding_yield(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    if let Some(last) = parser.last_inside(draft).filter(|last| &*last.name == "linalg.yield") {
        let (id, start) = (last.id(), last.at.span.start as usize);
        let start = start + usize::from(last.syntax == Syntax::Generic);
        parser.update(span(start, start + "linalg".len()), "tensor");
        parser.tree.operations[id.0 as usize].name = parser.name("tensor.yield");
    }
    Ok(())
}

fn tensor_like(memref: &Type) -> Type {
    let shape = memref.shape().map(<[_]>::to_vec);
    Shaped { shape, ..Shaped::new(Container::Tensor, Vec::new(), memref.element().clone()) }.into()
}

/// `memref to tensor`, which was once the memref alone.
pub(super) fn to_tensor_types(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let start = parser.token.start;
    let memref = parser.ty()?;
    let tensor = if parser.eat("to") {
        parser.ty()?
    } else {
        parser.update(parser.here(), format!(" to {}", tensor_like(&memref)));
        tensor_like(&memref)
    };
    draft.result_types.push(tensor);
    parser.check_types(&draft.op.operands, &[memref], start)
}

/// `tensor to memref`, which was once the memref alone.
pub(super) fn to_buffer_types(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let start = parser.token.start;
    let first = parser.ty()?;
    let (tensor, memref) = if parser.eat("to") {
        (first, parser.ty()?)
    } else {
        parser.update(span(start, start), format!("{} to ", tensor_like(&first)));
        (tensor_like(&first), first)
    };
    draft.result_types.push(memref);
    parser.check_types(&draft.op.operands, &[tensor], start)
}

/// `result from vector`, which was once the vector alone.
pub(super) fn extract_types(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let start = parser.token.start;
    let first = parser.ty()?;
    let (result, vector) = if parser.eat("from") {
        (first, parser.ty()?)
    } else {
        let depth = draft.op.attribute("static_position").and_then(Attribute::integers).map_or(0, |all| all.len());
        let result = match first.shape().and_then(|shape| shape.get(depth..)) {
            Some([]) => first.element().clone(),
            Some(rest) => Shaped::new(Container::Vector, rest.to_vec(), first.element().clone()).into(),
            None => return Err(Error::new(parser.since(start), "this type has fewer dimensions than the position")),
        };
        parser.update(span(start, start), format!("{result} from "));
        (result, first)
    };
    draft.result_types.push(result);
    parser.check_type(draft.op.operands[0], &vector, start)
}

/// Works out the `output_shape` that an old `expand_shape` lacks at `place`.
pub(super) fn add_output_shape(parser: &mut Parser, draft: &mut Draft, place: Span) {
    let shape = draft.result_types[0].shape().unwrap_or_default().to_vec();
    let groups = draft.op.attribute("reassociation").and_then(Attribute::as_array).unwrap_or_default();
    let source = &parser.tree[draft.op.operands[0]];
    let extent_at = |dimension: &i64| shape.get(*dimension as usize).copied();
    let mut sizes: Vec<String> = shape.iter().map(|extent| extent.unwrap_or(0).to_string()).collect();
    let mut prelude = String::new();
    for (position, group) in groups.iter().filter_map(Attribute::integers).enumerate() {
        let Some(dynamic) = group.iter().find(|dimension| extent_at(dimension) == Some(None)) else { continue };
        let others = group.iter().filter_map(extent_at).flatten().fold(1, i64::saturating_mul);
        let (name, dialect) = (format!("%size.{}.{position}", draft.op.id().0), draft.op.dialect());
        prelude += &format!(
            "{name}.axis = arith.constant {position} : index\n\
             {name}.all = {dialect}.dim {}, {name}.axis : {}\n\
             {name} = affine.apply affine_map<()[s0] -> (s0 floordiv {others})>()[{name}.all]\n",
            source.name, source.ty
        );
        sizes[*dynamic as usize] = name;
    }
    let start = draft.op.extent.start as usize;
    parser.update(span(start, start), prelude);
    parser.update(place, format!(" output_shape [{}]", list(sizes)));
    parser.set_integers(draft, "static_output_shape", shape.iter().map(|extent| extent.unwrap_or(DYNAMIC)).collect());
    draft.op.syntax = Syntax::Old;
}
