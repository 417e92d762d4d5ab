//! The scans, scatters and gathers that torch-mlir and IREE add to linalg.

use super::super::format::Piece::{self, *};
use super::linalg::{INS, OUTS};
use super::{Forms, I64, TERMINATOR, func};

const OPEN: Piece = Word("(");
const CLOSE: Piece = Word(")");
const RESULTS: Piece = Optional(&[Word("->"), With(func::result_list)]);
const DIMENSION_MAP: Piece = Optional(&[Word("dimension_map"), Word("="), Integers("dimension_map")]);

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("tm_tensor iree_linalg_ext", "scan", &[
        Attributes, Word("dimension"), OPEN, Integer("dimension", I64), CLOSE, Word("inclusive"), OPEN, Any("inclusive"),
        CLOSE, Attributes, INS, OUTS, Body(None), RESULTS,
    ]),
    ("tm_tensor iree_linalg_ext", "scatter", &[
        Attributes, DIMENSION_MAP, Word("unique_indices"), OPEN, Any("unique_indices"), CLOSE, INS, OUTS, Body(None), RESULTS,
    ]),
    ("iree_linalg_ext", "gather", &[Attributes, DIMENSION_MAP, INS, OUTS, RESULTS]),
    ("tm_tensor iree_linalg_ext", "yield", TERMINATOR),
];
