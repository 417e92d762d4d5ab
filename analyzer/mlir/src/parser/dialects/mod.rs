//! The custom forms of the dialects that the parser knows.

mod affine;
pub(super) mod fir;
mod func;
mod gpu;
mod iree;
mod linalg;
mod linalg_ext;
mod memory;
mod old;
mod properties;
mod scalar;
mod scf;
mod stablehlo;
mod tosa;
mod vector;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub(super) use old::update_generic;

use super::format::{Gives, Of, Piece};
use super::operations::{Draft, Parent};
use super::scope::Isolation;
use super::{Error, Parsed, Parser};
use crate::{Name, Operation, Syntax, Type};

/// Dialects, the names of operations in each of them, and the form that those share.
type Forms = &'static [(&'static str, &'static str, &'static [Piece])];

const COLON: Piece = Piece::Word(":");
const COMMA: Piece = Piece::Word(",");
const RESULT: Piece = Piece::Typed(Of::None, Gives::Same);
const INDEX_RESULT: Piece = Piece::Implicit(&Type::Index);
const I32: &Type = &Type::int(32);
const I64: &Type = &Type::int(64);

/// The type of the operand at this position.
const fn type_of(position: usize) -> Piece {
    Piece::Typed(Of::At(position), Gives::Nothing)
}

/// The same, where the result has that type too.
const fn result_like(position: usize) -> Piece {
    Piece::Typed(Of::At(position), Gives::Same)
}

/// `%x : source to result`
const CONVERSION: &[Piece] = &[Piece::Operand, Piece::Attributes, COLON, type_of(0), Piece::Word("to"), RESULT];

/// `%a, %b : types`
const TERMINATOR: &[Piece] = &[Piece::Attributes, Piece::Operands, Piece::Attributes, Piece::OperandTypes];

static FORMS: LazyLock<FxHashMap<Name, &[Piece]>> = LazyLock::new(|| {
    let tables = [
        affine::FORMS,
        fir::FORMS,
        func::FORMS,
        gpu::FORMS,
        iree::FORMS,
        linalg::FORMS,
        linalg_ext::FORMS,
        memory::FORMS,
        scalar::FORMS,
        scf::FORMS,
        stablehlo::FORMS,
        tosa::FORMS,
        vector::FORMS,
    ];
    let mut forms = FxHashMap::default();
    for (dialects, names, pieces) in tables.into_iter().flatten() {
        for dialect in dialects.split_whitespace() {
            forms.extend(names.split_whitespace().map(|name| (format!("{dialect}.{name}").into(), *pieces)));
        }
    }
    forms
});

/// Whether a word is surely the name of an operation, and not a keyword inside one.
pub(super) fn is_known(word: &str) -> bool {
    FORMS.contains_key(word)
        || ["module", "func", "return", "call", "call_indirect", "store", "dealloc", "br", "cond_br"].contains(&word)
}

pub(super) fn isolation(op: &Operation) -> Isolation {
    match &*op.name {
        "func.func" | "gpu.func" => Isolation::Full,
        "flow.dispatch.workgroups" => Isolation::Unknown,
        _ if op.syntax == Syntax::Unknown => Isolation::Unknown,
        name if op.syntax == Syntax::Generic && !is_known(name) && op.dialect() != "linalg" => Isolation::Unknown,
        _ => Isolation::None,
    }
}

/// In the dialects that are read here, no operation lends its name but a function. Lowering takes their regions apart,
/// and a name without a dialect would mean nothing outside.
pub(super) fn lends_dialect(op: &Operation) -> bool {
    let is_read =
        CHANGING.contains(&op.dialect()) || ["affine", "memref", "scf", "tensor", "vector"].contains(&op.dialect());
    isolation(op) == Isolation::Unknown && !is_read
}

/// Reads what follows the name of an operation in custom form.
pub(super) fn read<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>, parent: Parent) -> Parsed {
    match find_form(parser, draft, parent)? {
        Some(pieces) if CHANGING.contains(&draft.op.dialect()) => read_or_skim(parser, draft, pieces),
        Some(pieces) => parser.pieces(draft, pieces),
        None => parser.unknown_operation(draft),
    }
}

/// The dialects whose custom forms differ from one release to the next.
const CHANGING: [&str; 8] = ["chlo", "fir", "iree_linalg_ext", "mhlo", "sdy", "stablehlo", "tm_tensor", "tosa"];

/// A spelling that is not the known one makes the operation unknown, and is no error.
fn read_or_skim<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>, pieces: &[Piece]) -> Parsed {
    match parser.pieces(draft, pieces) {
        Err(error) if draft.op.regions.is_empty() && error.is_of_syntax() => {
            (draft.op.operands, draft.op.attributes, draft.arguments, draft.result_types) = Default::default();
            draft.op.syntax = Syntax::Unknown;
            parser.seek(draft.resume);
            parser.unknown_operation(draft)
        }
        outcome => outcome,
    }
}

fn find_form(parser: &mut Parser, draft: &mut Draft, parent: Parent) -> Parsed<Option<&'static [Piece]>> {
    let known = FORMS.get_key_value(draft.spelling).or_else(|| old::find_renamed(parser, draft, parent.isolation));
    if let Some((name, pieces)) = known {
        draft.op.name = name.clone();
        return Ok(Some(pieces));
    }
    draft.op.name = parser.name(draft.spelling);
    if let Some(pieces) = old::find_replaced(draft.spelling).or_else(|| linalg::named_form(parser, draft.spelling)) {
        return Ok(Some(pieces));
    }
    draft.op.syntax = Syntax::Unknown;
    if !draft.spelling.contains('.') && !parent.lends_dialect {
        let shown = &draft.spelling[..draft.spelling.len().min(40)];
        return Err(Error::new(draft.op.at.span, format!("expected an operation, found `{shown}`")));
    }
    Ok(None)
}
