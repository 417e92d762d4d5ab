//! Takes out of a sum over the keys all that waits for an earlier reduction.
//!
//! `Σ exp(x - u) · w = exp(m - u) · Σ exp(x - m) · w`, so the running maximum `m` of the *exponent* `x` can stand in for `u`
//! until the end. That neither overflows nor underflows where `u` comes from the same maximum. Factors and divisors
//! that are the same for every key move out too.

use fusescope_interp::{decode_float, encode_float};
use fusescope_ir::{BinaryOp, FloatPredicate, Op, ScalarType, UnaryOp, Value, VarId};
use rustc_hash::FxHashMap;

use super::terms::{Fold, Term, Terms};

/// A reduction over the keys that needs no other.
#[derive(Clone, Copy, PartialEq)]
pub struct Total {
    pub op: BinaryOp,
    pub term: Value,
    /// Its term is a multiple of [`Term::Exponential`].
    pub is_rescaled: bool,
}

pub struct Factored {
    pub exponent: Value,
    /// What stands for the factor inside the product's sum.
    pub weight: Value,
    /// What the product's sum comes to, from [`Term::Sum`] and the totals.
    pub result: Value,
    pub totals: Vec<Total>,
    /// The position among those of the exponent's maximum.
    pub maximum: usize,
}

pub fn factor(terms: &mut Terms, factor: Value, key: VarId) -> Option<Factored> {
    let mut factoring = Factoring { terms, key, exponent: None, tests: Vec::new(), totals: Vec::new() };
    let sum = factoring.terms.add_like(Term::Sum, factor);
    let (weight, result) = factoring.split(factor, sum)?;
    let exponent = factoring.exponent?;
    let maximum = factoring.total(Total { op: BinaryOp::MaximumF, term: exponent, is_rescaled: false });
    Some(Factored { exponent, weight, result, totals: factoring.totals, maximum })
}

struct Factoring<'a> {
    terms: &'a mut Terms,
    key: VarId,
    exponent: Option<Value>,
    /// The tests, with their outcomes, without which the summand at hand is zero.
    tests: Vec<(Value, bool)>,
    totals: Vec<Total>,
}

impl Factoring<'_> {
    /// Whether it needs the result of a reduction over the keys.
    fn waits(&self, value: Value) -> bool {
        self.terms.folds(value).iter().any(|(_, fold)| fold.over == self.key)
    }

    fn is_per_key(&self, value: Value) -> bool {
        self.terms.uses(value, self.key)
    }

    fn total(&mut self, total: Total) -> usize {
        self.totals.iter().position(|it| *it == total).unwrap_or_else(|| {
            self.totals.push(total);
            self.totals.len() - 1
        })
    }

    /// What to add up in place of `summand`, and what their `sum` then comes to.
    fn split(&mut self, summand: Value, sum: Value) -> Option<(Value, Value)> {
        let op =
            self.terms.op(summand).filter(|_| matches!(self.terms.ty(summand), ScalarType::F32 | ScalarType::F64))?;
        let carries = |it: Value| self.waits(it) && self.is_per_key(it);
        let is_zero = |it: Value| matches!(self.terms.op(it), Some(Op::Constant(bits)) if decode_float(self.terms.ty(it), bits) == 0.0);
        // The operation is linear in the operand that carries the exponential.
        let (carrier, other) = match op {
            Op::Unary(UnaryOp::Exp, argument) => return self.exponential(argument, sum),
            Op::Binary(BinaryOp::MulF | BinaryOp::DivF, left, right) if carries(left) => (left, right),
            Op::Binary(BinaryOp::MulF, left, right) => (right, left),
            Op::Select(test, yes, no) if is_zero(no) => (yes, test),
            Op::Select(test, yes, no) if is_zero(yes) => (no, test),
            _ => return None,
        };
        if carries(other) {
            return None;
        }
        let test = matches!(op, Op::Select(..)).then(|| (other, op.operands().nth(1) == Some(carrier)));
        self.tests.extend(test);
        let (inner, mut outer) = self.split(carrier, sum)?;
        self.tests.pop_if(|_| test.is_some());
        let with = |operands: [Value; 2]| {
            Term::Op(
                op.map_operands(|it| [carrier, other].iter().position(|old| *old == it).map_or(it, |at| operands[at])),
            )
        };
        if self.is_per_key(other) {
            if test.is_some() {
                // If no key passes, the sum is zero whatever its scale, which may be no number.
                let one =
                    self.terms.add_like(Term::Op(Op::Constant(encode_float(self.terms.ty(summand), 1.0))), summand);
                let zero = self.terms.add_like(Term::Op(Op::Constant(0)), summand);
                let passes = self.terms.add_like(with([one, other]), summand);
                let count = self.reduced(BinaryOp::AddF, passes)?;
                let is_empty = Term::Op(Op::CompareFloat(FloatPredicate::Oeq, count, zero));
                let is_empty = self.terms.add_like(is_empty, other);
                outer = self.terms.add_like(Term::Op(Op::Select(is_empty, zero, outer)), summand);
            }
            return Some((self.terms.add_like(with([inner, other]), summand), outer));
        }
        let other = self.settled(other)?;
        Some((inner, self.terms.add_like(with([outer, other]), summand)))
    }

    /// The same value as an exponent that waits for nothing, less shifts that are the same for every key.
    fn shifted(&mut self, argument: Value) -> Option<(Value, Vec<Value>)> {
        if !self.waits(argument) {
            return Some((argument, Vec::new()));
        }
        let Op::Binary(op, left, right) = self.terms.op(argument)? else { return None };
        let constant = |value| match self.terms.op(value) {
            Some(Op::Constant(bits)) => decode_float(self.terms.ty(value), bits),
            _ => f64::NAN,
        };
        // A larger factor could overflow a score, where it did not overflow the score's distance from the maximum.
        let shrinks = |factor: f64| factor > 0.0 && factor <= 1.0;
        let (inner, scale) = match op {
            BinaryOp::SubF if !self.is_per_key(right) => {
                let (exponent, shifts) = self.shifted(left)?;
                return Some((exponent, [shifts, vec![right]].concat()));
            }
            BinaryOp::MulF if shrinks(constant(right)) => (left, right),
            BinaryOp::MulF if shrinks(constant(left)) => (right, left),
            BinaryOp::DivF if shrinks(1.0 / constant(right)) => (left, right),
            _ => return None,
        };
        let (exponent, shifts) = self.shifted(inner)?;
        let mut scaled = |value| self.scaled(value, op, scale);
        Some((scaled(exponent), shifts.into_iter().map(scaled).collect()))
    }

    /// A positive scale goes inside a maximum, which is then that of the exponent.
    fn scaled(&mut self, value: Value, op: BinaryOp, scale: Value) -> Value {
        let term = match self.terms.fold(value) {
            Some(fold) if matches!(fold.op, BinaryOp::MaximumF | BinaryOp::MaxNumF) => {
                let [start, term] = [fold.start, fold.term].map(|it| self.scaled(it, op, scale));
                Term::Fold(Fold { start, term, ..fold })
            }
            _ => Term::Op(Op::Binary(op, value, scale)),
        };
        self.terms.add_like(term, value)
    }

    /// The term whose maximum is in the shifts, if it equals the exponent wherever the summand is not zero.
    fn maximised(&self, exponent: Value, shifts: &[Value]) -> Option<Value> {
        let agrees = |term: &Value| match self.terms.op(*term) {
            _ if *term == exponent => true,
            Some(Op::Select(test, yes, no)) => {
                [(yes, true), (no, false)].iter().any(|it| it.0 == exponent && self.tests.contains(&(test, it.1)))
            }
            _ => false,
        };
        let folds = shifts.iter().flat_map(|shift| self.terms.folds(*shift)).map(|(_, fold)| fold);
        folds
            .filter(|fold| fold.over == self.key && matches!(fold.op, BinaryOp::MaximumF | BinaryOp::MaxNumF))
            .map(|fold| fold.term)
            .find(agrees)
    }

    fn exponential(&mut self, argument: Value, sum: Value) -> Option<(Value, Value)> {
        let (argument, shifts) = self.shifted(argument)?;
        let argument = self.maximised(argument, &shifts)?;
        if *self.exponent.get_or_insert(argument) != argument {
            return None;
        }
        let maximum = self.total(Total { op: BinaryOp::MaximumF, term: argument, is_rescaled: false });
        // For a row that is wholly masked, this is what each of its terms would have been.
        let mut gap = self.terms.add_like(Term::Total(maximum), sum);
        for shift in shifts {
            let difference = Op::Binary(BinaryOp::SubF, gap, self.settled(shift)?);
            gap = self.terms.add_like(Term::Op(difference), sum);
        }
        let scale = self.terms.add_like(Term::Op(Op::Unary(UnaryOp::Exp, gap)), sum);
        let outer = self.terms.add_like(Term::Op(Op::Binary(BinaryOp::MulF, sum, scale)), sum);
        Some((self.terms.add_like(Term::Exponential, sum), outer))
    }

    /// A value that is the same for every key, from the totals.
    fn settled(&mut self, value: Value) -> Option<Value> {
        let mut new = FxHashMap::default();
        for part in self.terms.parts(value, |it| self.terms.fold(it).is_some()).into_iter().rev() {
            let term = match *self.terms.get(part) {
                Term::Op(op) => Term::Op(op.map_operands(|it| new[&it])),
                Term::Fold(fold) if fold.over == self.key => {
                    Term::Op(Op::Binary(fold.op, self.settled(fold.start)?, self.reduced(fold.op, fold.term)?))
                }
                Term::Fold(_) => return None,
                ref leaf => leaf.clone(),
            };
            new.insert(part, self.terms.add_like(term, part));
        }
        Some(new[&value])
    }

    fn reduced(&mut self, op: BinaryOp, term: Value) -> Option<Value> {
        if !self.waits(term) {
            let position = self.total(Total { op, term, is_rescaled: false });
            return Some(self.terms.add_like(Term::Total(position), term));
        }
        // Its position is known only once its term is.
        let unplaced = self.terms.add_like(Term::Sum, term);
        let (inner, _) = self.split(Some(term).filter(|_| op == BinaryOp::AddF)?, unplaced)?;
        let position = self.total(Total { op, term: inner, is_rescaled: true });
        let sum = self.terms.add_like(Term::Total(position), term);
        Some(self.split(term, sum)?.1)
    }
}
