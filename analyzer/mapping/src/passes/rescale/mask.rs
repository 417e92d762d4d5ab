//! Finds the queries and keys whose exponent an affine mask makes `-∞`. They add nothing to any sum.

use fusescope_interp::{decode_float, evaluate, signed};
use fusescope_ir::{BinaryOp, CastOp, Condition, Index, IntPredicate, Op, ScalarType, Value, VariableKind};
use fusescope_transform::{Rewriter, write};
use rustc_hash::FxHashMap;

use super::factoring::{Factored, Total};
use super::terms::{Term, Terms};

/// An expression is followed so deep, which also bounds the size of its condition.
const DEPTH: usize = 10;
/// No loop is long enough to overflow 64 bits with a smaller coefficient.
const SMALL: u64 = 1 << 20;

/// A condition that is enough for a key to change nothing.
pub fn hidden(rewriter: &Rewriter, terms: &Terms, factored: &Factored) -> Condition {
    let mask = Mask { rewriter, terms };
    let is_unchanged = |total: &Total| {
        let ty = terms.ty(total.term);
        let term = mask.constant(total.term, Some(factored.exponent));
        total.is_rescaled
            || term == Some(write::identity(total.op, ty))
            || (total.op == BinaryOp::MaxNumF && total.term == factored.exponent)
    };
    if factored.totals.iter().all(is_unchanged) { mask.is_hidden(factored.exponent, DEPTH) } else { Condition::FALSE }
}

struct Mask<'a> {
    rewriter: &'a Rewriter,
    terms: &'a Terms,
}

impl Mask<'_> {
    /// Its bits, if they are always the same once `hidden` is `-∞`.
    fn constant(&self, value: Value, hidden: Option<Value>) -> Option<u64> {
        let mut known = FxHashMap::default();
        for part in self.terms.parts(value, |it| Some(it) == hidden).into_iter().rev() {
            let ty = self.terms.ty(part);
            let bits = match self.terms.op(part) {
                _ if Some(part) == hidden => write::identity(BinaryOp::MaximumF, ty),
                Some(Op::Constant(bits)) => bits,
                None | Some(Op::Undefined | Op::Parameter(_)) => return None,
                Some(op) => evaluate(op, ty, |it| (known[&it], self.terms.ty(it)))?,
            };
            known.insert(part, bits);
        }
        Some(known[&value])
    }

    fn float(&self, value: Value) -> Option<f64> {
        Some(decode_float(self.terms.ty(value), self.constant(value, None)?))
    }

    fn is_hidden(&self, value: Value, depth: usize) -> Condition {
        let inner = |it| self.is_hidden(it, depth - 1);
        let is_positive = |it| self.float(it).is_some_and(|it| it > 0.0 && it.is_finite());
        match self.terms.op(value) {
            _ if self.float(value) == Some(f64::NEG_INFINITY) => Condition::TRUE,
            _ if depth == 0 => Condition::FALSE,
            Some(Op::Select(test, yes, no)) => {
                Condition::any([(true, yes), (false, no)].map(|(side, it)| self.is(test, side, depth).and(inner(it))))
            }
            Some(Op::Binary(BinaryOp::AddF, left, right)) => Condition::any([inner(left), inner(right)]),
            Some(Op::Binary(BinaryOp::SubF, it, _) | Op::Cast(CastOp::Float, it)) => inner(it),
            Some(Op::Binary(BinaryOp::MulF | BinaryOp::DivF, it, scale)) if is_positive(scale) => inner(it),
            Some(Op::Binary(BinaryOp::MulF, scale, it)) if is_positive(scale) => inner(it),
            _ => Condition::FALSE,
        }
    }

    /// A condition that is enough for a boolean to be `wanted`.
    fn is(&self, test: Value, wanted: bool, depth: usize) -> Condition {
        let inner = |it, wanted| self.is(it, wanted, depth - 1);
        match self.terms.op(test) {
            _ if self.constant(test, None) == Some(wanted.into()) => Condition::TRUE,
            _ if depth == 0 => Condition::FALSE,
            Some(Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right)) => {
                let sides = [left, right].map(|it| inner(it, wanted));
                if (op == BinaryOp::And) == wanted { Condition::all(sides) } else { Condition::any(sides) }
            }
            Some(Op::Binary(BinaryOp::Xor, left, right)) => {
                Condition::any([false, true].map(|side| inner(left, side).and(inner(right, side != wanted))))
            }
            Some(Op::Select(test, yes, no)) => {
                Condition::any([(true, yes), (false, no)].map(|(side, it)| inner(test, side).and(inner(it, wanted))))
            }
            Some(Op::CompareInt(predicate, left, right)) => match self.comparison(predicate, left, right) {
                Some(holds) if wanted => holds,
                Some(holds) => holds.negated(),
                None => Condition::FALSE,
            },
            _ => Condition::FALSE,
        }
    }

    fn comparison(&self, predicate: IntPredicate, left: Value, right: Value) -> Option<Condition> {
        let (left, right) = (self.affine(left, DEPTH)?, self.affine(right, DEPTH)?);
        Some(match predicate {
            IntPredicate::Slt => Condition::less(&left, &right),
            IntPredicate::Sle => Condition::at_most(&left, &right),
            IntPredicate::Sgt => Condition::less(&right, &left),
            IntPredicate::Sge => Condition::at_most(&right, &left),
            IntPredicate::Eq => Condition::equal(&left, &right),
            IntPredicate::Ne => Condition::equal(&left, &right).negated(),
            _ => return None,
        })
    }

    /// A signed integer as an index, if it cannot have wrapped.
    fn affine(&self, value: Value, depth: usize) -> Option<Index> {
        let (ty, depth) = (self.terms.ty(value), depth.checked_sub(1)?);
        let index = match *self.terms.get(value) {
            Term::Index(ref index) => index.clone(),
            Term::Op(Op::Constant(bits)) => signed(bits, ty.bits()).into(),
            Term::Op(Op::Cast(CastOp::Signed, it)) => self.affine(it, depth)?,
            Term::Op(Op::Binary(op, left, right)) => {
                match (op, self.affine(left, depth)?, self.affine(right, depth)?) {
                    (BinaryOp::AddI, left, right) => left + right,
                    (BinaryOp::SubI, left, right) => left - right,
                    (BinaryOp::MulI, left, right) => left * right.as_constant()?,
                    _ => return None,
                }
            }
            _ => return None,
        };
        let fits = match ty {
            ScalarType::Int(bits @ ..64) => {
                self.rewriter.ranges.of(&index).is_within(-1 << (bits - 1), (1 << (bits - 1)) - 1)
            }
            _ => {
                let is_counter = |var| {
                    !matches!(
                        self.rewriter.program.variables[var].kind,
                        VariableKind::Parameter(_) | VariableKind::Defined
                    )
                };
                let mut numbers = index.terms().iter().map(|term| term.1).chain([index.constant_term()]);
                numbers.all(|it| it.unsigned_abs() < SMALL) && !index.any_var(&mut |var| !is_counter(var))
            }
        };
        (fits && !index.is_overflowed()).then_some(index)
    }
}
