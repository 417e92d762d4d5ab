//! Symbolic extents: which are equal, which are products of others, and division by them.
//!
//! A reshape of `?x?` elements has the subscripts `p / n` and `p % n`, which are not affine. They become so again
//! where `p` is `i * n + j`, so loops over a product run over its factors.

use fusescope_ir::simplify::Ranges;
use fusescope_ir::{Atom, BinaryOp, Index, Op, ScalarType, VarId};

use super::scalar::Term;
use super::{Builder, Scalar};

/// Each factor is one more loop.
const MOST_FACTORS: usize = 6;

impl Builder {
    /// Notes that two extents of arguments are equal in every run.
    pub fn equate(&mut self, first: VarId, second: VarId) {
        let (first, second) = (self.first_equal(first), self.first_equal(second));
        if first != second {
            self.equal_extents.insert(first.max(second), first.min(second));
        }
    }

    fn first_equal(&self, var: VarId) -> VarId {
        std::iter::successors(Some(var), |var| self.equal_extents.get(var).copied()).last().unwrap_or(var)
    }

    pub fn has_equal_extents(&self) -> bool {
        !self.equal_extents.is_empty()
    }

    /// With each extent replaced by the first that it equals.
    pub fn unified(&self, index: &Index) -> Index {
        index.substitute(&|var| Some(self.first_equal(var).into()))
    }

    pub fn product(&mut self, extents: &[Index]) -> Scalar {
        let (zero, one) = (self.index(0), self.index(1));
        let extents: Vec<Scalar> = extents.iter().map(|extent| self.index(self.unified(extent))).collect();
        extents.into_iter().fold(one, |product, extent| self.plus_product(zero, extent, product))
    }

    /// An integer as an `index`, where it is a size: what computes it from other sizes does not wrap.
    pub fn as_size(&mut self, value: Scalar) -> Scalar {
        match self[value].term {
            Term::Op(Op::Binary(op @ (BinaryOp::AddI | BinaryOp::SubI | BinaryOp::MulI), left, right))
                if self[value].is_closed =>
            {
                let [left, right] = [left, right].map(|part| self.as_size(part));
                self.exact(op, left, right)
            }
            _ => self.convert(value, ScalarType::Index, false),
        }
    }

    /// Notes that an extent is that of dimensions merged into one.
    pub fn note_product(&mut self, product: &Index, merged: &[Index]) {
        let factors = merged.iter().flat_map(|extent| self.factors(extent)).filter(|factor| *factor != 1.into());
        let factors: Vec<Index> = factors.collect();
        let is_symbolic = factors.iter().filter(|factor| factor.as_constant().is_none()).count() > 1;
        if is_symbolic && factors.len() <= MOST_FACTORS {
            self.products.entry(product.clone()).or_insert(factors);
        }
    }

    /// Notes each new extent whose value is computed as the product of neighbouring old ones.
    pub fn find_products(&mut self, old: &[Index], values: &[Scalar], new: &[Index]) {
        let runs = (2..=MOST_FACTORS).flat_map(|length| old.windows(length));
        for run in runs.filter(|run| run.iter().filter(|extent| extent.as_constant().is_none()).count() > 1) {
            let product = self.product(run);
            let found = values.iter().zip(new).filter(|(value, _)| **value == product);
            found.for_each(|(_, extent)| self.note_product(extent, run));
        }
    }

    /// The extents that were merged into this one, outermost first, if several are symbolic; or else itself.
    pub fn factors(&self, extent: &Index) -> Vec<Index> {
        self.products.get(extent).cloned().unwrap_or_else(|| vec![extent.clone()])
    }

    /// A product of two extents, divided by one of them.
    pub(super) fn other_factor(&self, product: &Index, divisor: &Index) -> Option<Index> {
        let [first, second] = &self.products.get(product)?[..] else { return None };
        let is_divisor = |(factor, _): &(&Index, &Index)| self.unified(factor) == self.unified(divisor);
        [(first, second), (second, first)].into_iter().find(is_divisor).map(|(_, other)| other.clone())
    }

    /// The quotient and the remainder of a sum of multiples of the extent and something smaller than it.
    pub(super) fn split_sum(&mut self, value: Scalar, extent: &Index) -> Option<(Scalar, Scalar)> {
        let (mut waiting, mut products, mut affine) = (vec![value], Vec::new(), Index::default());
        while let Some(term) = waiting.pop() {
            match &self[term].term {
                _ if !self[term].is_closed => return None,
                Term::Affine(index) => affine = affine + index,
                Term::Op(Op::Binary(BinaryOp::AddI, left, right)) => waiting.extend([*left, *right]),
                _ => products.push(term),
            }
        }
        let (whole, rest) = self.split_index(&affine, extent).filter(|(_, rest)| self.is_below(rest, extent))?;
        let (mut quotient, one) = (self.index(whole), self.index(1));
        for product in products {
            let part = self.exact_quotient(product, extent)?;
            quotient = self.plus_product(quotient, part, one);
        }
        Some((quotient, self.index(rest)))
    }

    /// Some `(whole, rest)` for which the index is `whole · extent + rest`.
    fn split_index(&self, index: &Index, extent: &Index) -> Option<(Index, Index)> {
        let (index, extent) = (self.unified(index), self.unified(extent));
        let Some((atom, unit)) = extent.terms().first() else {
            return extent.as_constant().filter(|extent| *extent > 0).map(|extent| self.divide(&index, extent));
        };
        let times =
            index.terms().iter().find(|term| term.0 == *atom).map_or(Some(0), |term| term.1.checked_div(*unit))?;
        Some((times.into(), index.plus_scaled(&extent, times.checked_neg()?)))
    }

    fn exact_quotient(&mut self, value: Scalar, extent: &Index) -> Option<Scalar> {
        if let Some(index) = self.as_affine(value) {
            let (whole, _) = self.split_index(index, extent).filter(|(_, rest)| *rest == Index::default())?;
            return Some(self.index(whole));
        }
        let Term::Op(Op::Binary(BinaryOp::MulI, left, right)) = self[value].term else { return None };
        let mut divided = |(factor, other)| Some((self.exact_quotient(factor, extent)?, other));
        let ((quotient, other), zero) = (divided((right, left)).or_else(|| divided((left, right)))?, self.index(0));
        Some(self.plus_product(zero, other, quotient))
    }

    /// Whether `0 <= index < extent` follows from the bounds of loops, for an extent above zero.
    fn is_below(&self, index: &Index, extent: &Index) -> bool {
        let last = |atom: &Atom| match atom {
            Atom::Var(var) if index.coefficient(*var) > 0 => self.facts[*var].end.as_ref().map(|end| end - 1),
            _ => None,
        };
        let largest = index.rebuild(&|atom| last(atom).unwrap_or_else(|| atom.map_operands(Index::clone)));
        *index == Index::default()
            || self.is_never_negative(index) && self.is_never_negative(&self.unified(&(extent - largest - 1)))
    }
}
