//! Runs a product whose factor comes from a softmax of another product as one kernel, with no matrix of scores.
//!
//! Neighbouring queries are the lanes of a vector, so every reduction over the keys stays within its lane.

mod factoring;
pub mod form;
mod mask;
mod terms;
mod tile;
mod trace;

use fusescope_ir::{BinaryOp, CastOp, Condition, Node, Op, Value, VarId};
use fusescope_transform::{Axis, Rewriter};

use crate::Footprint;
use crate::factor::Factor;
use factoring::Factored;
use terms::{Term, Terms};
pub use tile::tiles;
use trace::Tracer;

pub struct Attention {
    terms: Terms,
    /// The variables of the terms that count queries and keys.
    query: VarId,
    keys: Axis,
    /// The other factor of the product, and the variable that counts its rows.
    values: (Value, VarId),
    /// The axis of the inner product that makes a score, and its two factors: the query's, and the key's.
    pub depth: Axis,
    factors: [Value; 2],
    /// Its terms added up, which the exponent has in place of the reduction.
    score: Value,
    /// The loop that computed the scores.
    pub replaces: VarId,
    factored: Factored,
    hidden: Condition,
    /// The original rounds the weights to 16 bits, which these terms do not.
    rounds_weights: bool,
}

/// The factors are those of the last of the `top` nodes, each of which has its footprint.
pub fn recognize(
    rewriter: &mut Rewriter,
    top: &[Node],
    footprints: &[Footprint],
    [values, weights]: &[Factor; 2],
) -> Option<Attention> {
    let (query, keys) = (weights.along.var, weights.term.clone());
    let mut tracer = Tracer::new(rewriter, top, footprints, query, &keys);
    let factor = tracer.trace(&weights.statement)?;
    let values = (tracer.trace(&values.statement)?, values.along.var);
    let (mut terms, (depth, replaces)) = (tracer.terms, tracer.depth?);
    let mut products = terms.folds(factor).into_iter().filter(|(_, fold)| fold.over == depth.var);
    let ((product, fold), None) = (products.next()?, products.next()) else { return None };
    let Op::Binary(BinaryOp::MulF, left, right) = terms.op(fold.term).filter(|_| fold.op == BinaryOp::AddF)? else {
        return None;
    };
    let factors = if terms.uses(left, query) { [left, right] } else { [right, left] };
    let is_product =
        !terms.uses(factors[0], keys.var) && !terms.uses(factors[1], query) && terms.folds(product).len() == 1;
    let (factors, start) = (factors.map(|it| terms.extended(it)), terms.extended(fold.start));
    if !is_product || terms.ty(start) != terms.ty(factor) || !terms.folds(values.0).is_empty() {
        return None;
    }
    let score = terms.add_like(Term::Score, start);
    let mut whole = terms.add_like(Term::Op(Op::Binary(BinaryOp::AddF, start, score)), start);
    if start != fold.start {
        whole = terms.add_like(Term::Op(Op::Cast(CastOp::Float, whole)), product);
    }
    let rounds_weights = matches!(terms.op(factor), Some(Op::Cast(CastOp::Float, it)) if terms.ty(it).bits() == 16);
    let factor = terms.replaced(factor, product, whole);
    let factor = terms.widened(factor, keys.var)?;

    let factored = factoring::factor(&mut terms, factor, keys.var)?;
    // The exponent takes the score's place in the tile, and the exponential then takes the exponent's.
    let is_left = |term: Value, is_rescaled: bool| {
        !terms.parts(term, |it| !is_rescaled && it == factored.exponent).contains(&score)
    };
    let are_left = is_left(factored.weight, true) && factored.totals.iter().all(|it| is_left(it.term, it.is_rescaled));
    let hidden = mask::hidden(rewriter, &terms, &factored);
    are_left.then_some(Attention {
        terms,
        query,
        keys,
        values,
        depth,
        factors,
        score,
        replaces,
        factored,
        hidden,
        rounds_weights,
    })
}
