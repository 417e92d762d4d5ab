//! Indices, conditions, and the scalars that a kernel takes as arguments.

use fusescope_ir::{Atom, Condition, Index, ParameterKind, ScalarType, VarId};
use fusescope_manifest::Symbol;
use fusescope_mapping::Backend;

use super::{Lowering, arithmetic};
use crate::{Expr, Operator, Primitive, Scalar};

impl Lowering<'_> {
    pub(super) fn index(&mut self, index: &Index) -> Expr {
        let index = self.rewriter.simplify(index);
        let mut sum = Expr::from(0);
        // Outer dimensions first, and subtractions last, as people write offsets.
        let mut terms: Vec<_> = index.terms().iter().collect();
        terms.sort_by_key(|(_, coefficient)| std::cmp::Reverse(*coefficient));
        for (atom, coefficient) in terms {
            let term = self.atom(atom) * coefficient.saturating_abs();
            sum = if *coefficient < 0 { sum - term } else { sum + term };
        }
        self.note_index(&index);
        sum + index.constant_term()
    }

    fn atom(&mut self, atom: &Atom) -> Expr {
        match atom {
            Atom::Var(var) => self.variable(*var),
            Atom::FloorDiv(inner, divisor) | Atom::Mod(inner, divisor) => {
                self.note_index(&(*divisor).into());
                let (value, is_natural) = (self.index(inner), self.rewriter.ranges.of(inner).min >= 0);
                match (atom, is_natural) {
                    (Atom::FloorDiv(..), true) => value / *divisor,
                    (Atom::FloorDiv(..), false) => value.apply(Primitive::FloorDiv, &[&(*divisor).into()]),
                    (_, true) => value % *divisor,
                    (_, false) => value.apply(Primitive::FloorMod, &[&(*divisor).into()]),
                }
            }
            Atom::Min(choices) | Atom::Max(choices) => {
                let pick = if matches!(atom, Atom::Min(_)) { Primitive::Min } else { Primitive::Max };
                let choices = choices.iter().map(|choice| self.index(choice));
                choices.reduce(|a, b| a.apply(pick, &[&b])).unwrap_or_else(|| 0.into())
            }
            Atom::Overflow => {
                self.refuse("an index does not fit in 64 bits".to_owned());
                0.into()
            }
        }
    }

    /// The number of iterations of a loop that runs up to `count`.
    pub(super) fn count(&mut self, count: &Index) -> Expr {
        self.index(&Index::max_of([count.clone(), 0.into()]))
    }

    fn variable(&mut self, var: VarId) -> Expr {
        if let Some(value) = self.values.get(&var) {
            return value.clone();
        }
        let symbol = Symbol::of(&self.rewriter.program, var);
        self.argument(symbol).convert(Scalar::Index)
    }

    /// The value of a scalar parameter of the function.
    pub(super) fn parameter(&mut self, position: usize, ty: ScalarType) -> Expr {
        let argument = self.argument(Symbol::Parameter(position));
        match ty {
            ScalarType::Int(2..) | ScalarType::Index if argument.ty.scalar != Scalar::Index => {
                arithmetic::wrap(ty, argument.convert(arithmetic::held(ty)))
            }
            ScalarType::Index => argument,
            _ => arithmetic::from_memory(ty, argument),
        }
    }

    fn argument(&mut self, symbol: Symbol) -> Expr {
        if let Some(position) = self.symbols.iter().position(|other| *other == symbol) {
            return self.read(self.kernel.parameters[position]);
        }
        let program = &self.rewriter.program;
        let scalar = match symbol {
            Symbol::Parameter(position) if let ParameterKind::Scalar(ty) = program.parameters[position].kind => {
                match ty {
                    ScalarType::Index if self.target.backend == Backend::Wgsl => Scalar::Index,
                    ScalarType::Int(..=32) => Scalar::I32,
                    ScalarType::Int(_) | ScalarType::Index => Scalar::I64,
                    _ => arithmetic::stored(ty),
                }
            }
            Symbol::Variable(var) => {
                // The argument itself must fit, even where only a part of it is used.
                self.note_index(&var.into());
                Scalar::Index
            }
            Symbol::Parameter(_) => Scalar::Index,
        };
        let (slot, value) = self.declare(&symbol.label(program), scalar.lanes(1));
        self.kernel.parameters.push(slot);
        self.symbols.push(symbol);
        value
    }

    pub(super) fn condition(&mut self, condition: &Condition) -> Expr {
        match condition {
            Condition::AtLeastZero(index) | Condition::Zero(index) => {
                let ([above, below], constant) = (index.terms_by_sign(), index.constant_term());
                match condition {
                    Condition::Zero(_) => self.index(&above).operate(Operator::Eq, self.index(&(below - constant))),
                    _ if below == Index::default() => {
                        self.index(&above).operate(Operator::Ge, self.index(&(below - constant)))
                    }
                    _ => self.index(&below).operate(Operator::Lt, self.index(&(above + constant + 1))),
                }
            }
            Condition::All(parts) | Condition::Any(parts) => {
                let is_all = matches!(condition, Condition::All(_));
                let parts = parts.iter().map(|part| self.condition(part));
                let joined = parts.reduce(|a, b| if is_all { a & b } else { a | b });
                joined.unwrap_or_else(|| Expr::literal(Scalar::Bool, is_all.into()))
            }
        }
    }
}
