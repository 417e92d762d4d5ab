//! Gives one form to terms that have the same bits for all data. No rule here changes a rounding or the sign of a zero.

use fusescope_interp::{decode_float, encode_float, evaluate, truncate};
use fusescope_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Op, ScalarType, UnaryOp, Value};

use super::table::{Form, Term, Terms};

impl Terms {
    pub fn apply(&mut self, op: Op, ty: ScalarType) -> Term {
        if let Some(bits) = self.folded(op, ty) {
            return self.constant(bits, ty);
        }
        let op = self.ordered(op);
        self.simpler(op, ty).unwrap_or_else(|| self.make(Form::Computed(op), ty))
    }

    pub fn binary(&mut self, op: BinaryOp, left: Term, right: Term) -> Term {
        self.apply(Op::Binary(op, left, right), self.ty(left))
    }

    pub fn select(&mut self, truth: Term, yes: Term, no: Term) -> Term {
        self.apply(Op::Select(truth, yes, no), self.ty(yes))
    }

    /// Poison has no bits, whatever the interpreter puts in its place.
    fn folded(&self, op: Op, ty: ScalarType) -> Option<u64> {
        use BinaryOp::*;
        if !op.operands().all(|operand| self.bits(operand).is_some()) {
            return None;
        }
        let is_defined = match op {
            Op::Binary(ShiftLeft | ShiftRightSigned | ShiftRightUnsigned, _, by) => self.bits(by)? < ty.bits().into(),
            Op::Cast(cast @ (CastOp::FloatToSigned | CastOp::FloatToUnsigned), from) => {
                let (value, end) = (decode_float(self.ty(from), self.bits(from)?), 2f64.powi(ty.bits() as i32 - 1));
                value < end && value > if cast == CastOp::FloatToSigned { -end } else { -1.0 }
            }
            _ => true,
        };
        is_defined.then(|| evaluate(op, ty, |operand| (self.bits(operand).unwrap_or(0), self.ty(operand))))?
    }

    /// Where the order of two operands is free, the older comes first and a constant last.
    fn ordered(&self, op: Op) -> Op {
        let rank = |term: Term| (self.bits(term).is_some(), term);
        // Of two zeros, `maxnumf` may take either.
        let is_nonzero = |term: Term| self.bits(term).is_some_and(|bits| decode_float(self.ty(term), bits) != 0.0);
        match op {
            Op::Binary(kind @ (BinaryOp::MaxNumF | BinaryOp::MinNumF), a, b) if is_nonzero(a) => Op::Binary(kind, b, a),
            Op::Binary(_, a, b) | Op::CompareInt(_, a, b) | Op::CompareFloat(_, a, b) | Op::Fma(a, b, _)
                if rank(a) > rank(b) =>
            {
                swapped(op).unwrap_or(op)
            }
            _ => op,
        }
    }

    fn simpler(&mut self, op: Op, ty: ScalarType) -> Option<Term> {
        match op {
            Op::Binary(kind, left, right) if ty.is_float() => {
                let neutral = match kind {
                    BinaryOp::AddF => -0.0,
                    BinaryOp::SubF => 0.0,
                    BinaryOp::MulF | BinaryOp::DivF => 1.0,
                    _ => return None,
                };
                (self.bits(right)? == encode_float(ty, neutral)).then_some(left)
            }
            Op::Binary(kind, left, right) => self.simpler_integer(kind, left, right, ty),
            Op::Unary(UnaryOp::NegF, inner) if let Op::Unary(UnaryOp::NegF, value) = self.op(inner)? => Some(value),
            Op::Select(_, yes, no) if yes == no => Some(yes),
            Op::Select(truth, yes, no) => match self.op(truth)? {
                Op::Constant(bits) => Some(if bits != 0 { yes } else { no }),
                Op::Binary(BinaryOp::Xor, opposite, one) if self.bits(one) == Some(1) => {
                    Some(self.select(opposite, no, yes))
                }
                _ => None,
            },
            Op::Cast(outer, wide) => {
                let Op::Cast(inner, value) = self.op(wide)? else { return None };
                let is_integer = |cast| matches!(cast, CastOp::Signed | CastOp::Unsigned);
                let (from, through) = (self.ty(value), self.ty(wide));
                let is_lossless = match inner {
                    CastOp::Float => outer == inner && through.bits() > from.bits(),
                    _ => is_integer(inner) && is_integer(outer) && through.bits() >= from.bits(),
                };
                match is_lossless {
                    true if ty == from => Some(value),
                    true if outer == inner => Some(self.apply(Op::Cast(outer, value), ty)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn simpler_integer(&mut self, kind: BinaryOp, left: Term, right: Term, ty: ScalarType) -> Option<Term> {
        use BinaryOp::*;
        if left == right && matches!(kind, And | Or | MaxSI | MaxUI | MinSI | MinUI) {
            return Some(left);
        }
        let (bits, ones) = (self.bits(right)?, truncate(u64::MAX, ty.bits()));
        match (kind, bits) {
            (AddI | SubI | Or | Xor | ShiftLeft | ShiftRightSigned | ShiftRightUnsigned, 0) | (MulI, 1) => Some(left),
            (DivSI | DivUI | FloorDivSI | CeilDivSI | CeilDivUI, 1) if ty.bits() > 1 => Some(left),
            (MulI | And, 0) => Some(right),
            (And, _) if bits == ones => Some(left),
            (Or, _) if bits == ones => Some(right),
            (SubI, _) => {
                let negated = self.constant(bits.wrapping_neg(), ty);
                Some(self.binary(AddI, left, negated))
            }
            (AddI | MulI | And | Or | Xor, _) => match self.op(left)? {
                Op::Binary(inner, value, constant) if inner == kind && self.bits(constant).is_some() => {
                    let both = self.binary(kind, constant, right);
                    Some(self.binary(kind, value, both))
                }
                _ => None,
            },
            _ => None,
        }
    }
}

/// The ways to write `op` that differ from `model` only in their operands.
pub fn orders_like(model: Op, op: Op) -> impl Iterator<Item = Op> {
    let bare = |op: Op| op.map_operands(|_| Value(0));
    [Some(op), swapped(op)].into_iter().flatten().filter(move |op| bare(*op) == bare(model))
}

/// The operation that gives the same with its first two operands exchanged, if there is one.
fn swapped(op: Op) -> Option<Op> {
    use BinaryOp::{MaxNumF, MinNumF};
    match op {
        Op::Binary(MaxNumF | MinNumF, ..) => None,
        Op::Binary(kind, a, b) => kind.is_reduction().then_some(Op::Binary(kind, b, a)),
        Op::Fma(a, b, c) => Some(Op::Fma(b, a, c)),
        Op::CompareInt(predicate, a, b) => {
            use IntPredicate::*;
            Some(Op::CompareInt(mirrored(predicate, &[(Slt, Sgt), (Sle, Sge), (Ult, Ugt), (Ule, Uge)]), b, a))
        }
        Op::CompareFloat(predicate, a, b) => {
            use FloatPredicate::*;
            Some(Op::CompareFloat(mirrored(predicate, &[(Olt, Ogt), (Ole, Oge), (Ult, Ugt), (Ule, Uge)]), b, a))
        }
        _ => None,
    }
}

fn mirrored<P: Copy + PartialEq>(predicate: P, opposites: &[(P, P)]) -> P {
    let mut both_ways = opposites.iter().flat_map(|&(less, greater)| [(less, greater), (greater, less)]);
    both_ways.find(|(from, _)| *from == predicate).map_or(predicate, |(_, to)| to)
}
