//! Affine loads and stores that can leave their memref.

use fusescope_dependence::bounds::{Limit, Side};
use fusescope_lower::document::Document;
use fusescope_poly::Solver;

use super::Remark;
use super::accesses::{AffineAccess, Model, Place};
use super::outline::outline;

pub fn remarks(document: &Document, solver: &Solver) -> Vec<Remark> {
    let (tree, outline) = (&document.tree, outline(&document.tree));
    let (exact, outlined) = (Model::of(document.functions.iter().map(|it| &it.program)), Model::of([&outline]));
    let accesses = tree.chunks.iter().flat_map(|chunk| &chunk.operations).flat_map(|op| AffineAccess::under(tree, *op));
    let mut remarks = Vec::new();
    for access in accesses {
        // A program knows only base buffers, and a view has bounds of its own.
        let exact = exact.place(&access).filter(|_| access.base(tree) == access.memref);
        let Some(place) = exact.or_else(|| outlined.place(&access)) else { continue };
        remarks.extend(errors(&access, place, solver).into_iter().map(|text| Remark::error(access.op.at, text)));
    }
    remarks
}

fn errors(access: &AffineAccess, place: Place, solver: &Solver) -> Vec<String> {
    if !place.is_affine() {
        return vec!["getMemRefRegion: compose affine map failed".to_owned()];
    }
    let program = place.program;
    let dimensions = place.touch.element.iter().flatten().zip(&program.buffers[place.touch.buffer].shape);
    let mut errors = Vec::new();
    for (number, (subscript, extent)) in (1..).zip(dimensions) {
        for (side, word) in [(Side::Upper, "upper"), (Side::Lower, "lower")] {
            let limit = Limit { stmt: place.site, subscript, extent, side };
            // Any subscript can pass an extent that is merely unknown.
            let is_passed = match (side, extent.as_constant()) {
                (Side::Upper, None) => limit.is_bound_to_be_passed(program, solver),
                _ => limit.can_be_passed(program, solver),
            };
            let (name, along) = (&access.op.name, format!("along dimension #{number}"));
            match is_passed {
                Ok(false) => {}
                Ok(true) => errors.push(format!("'{name}' op memref out of {word} bound access {along}")),
                Err(why) => errors.push(format!("'{name}' op {word} bound check failed {along}: {why}")),
            }
        }
    }
    errors
}
