//! Indices, conditions, and the scalars that a kernel takes as arguments.

use fusescope_ir::{
    Atom, Condition, Index, ParameterKind, ScalarType, VarId, VariableKind, accesses, for_each_index, walk,
};
use fusescope_manifest::Symbol;
use fusescope_mapping::{NARROW_REACH, Task};
use fusescope_transform::Rewriter;

use super::Lowering;
use crate::code::{Op, Scalar, Type, Value};

/// Whether 32 bits hold every index. The terms of a sum may wrap, so long as it does not.
pub fn is_narrow(rewriter: &Rewriter, task: &Task) -> bool {
    let fits = |count: Option<i64>| count.is_some_and(|count| count as u128 <= NARROW_REACH);
    let mut all = fits(task.band.points(rewriter));
    for_each_index(&task.band.body, &mut |index| all &= is_small(rewriter, index));
    walk(&task.band.body, &mut |node| all &= !matches!(node, fusescope_ir::Node::Define(_)));
    all && task.band.axes.iter().all(|axis| is_small(rewriter, &axis.count))
        && accesses(&task.band.body).iter().all(|access| fits(rewriter.elements(access.buffer)))
}

/// Whether it fits in 32 bits, and so does all that it divides or compares.
pub fn is_small(rewriter: &Rewriter, index: &Index) -> bool {
    let limit = NARROW_REACH as i64;
    let is_small_term = |(atom, coefficient): &(Atom, i64)| {
        let divisor = if let Atom::FloorDiv(_, divisor) | Atom::Mod(_, divisor) = atom { *divisor } else { 1 };
        coefficient.unsigned_abs().max(2 * divisor as u64) <= limit as u64
            && atom.operands().iter().all(|operand| is_small(rewriter, operand))
    };
    rewriter.ranges.of(index).is_within(-limit, limit) && index.terms().iter().all(is_small_term)
}

impl Lowering<'_> {
    pub(super) fn index(&mut self, index: &Index) -> Value {
        let index = self.rewriter.simplify(index);
        let mut terms: Vec<_> = index.terms().iter().map(|(atom, factor)| (self.atom(atom), *factor)).collect();
        // What changes least comes first, so that its sum can stand outside the loops of the rest.
        let values = &self.kernel.values;
        terms.sort_by_key(|(it, factor)| {
            (values[*it].depth, *factor < 0, values[*it].dimensions, -factor.saturating_abs())
        });
        let (mut sum, mut constant) = (self.number(self.index, 0), index.constant_term());
        if terms.first().is_some_and(|term| term.1 < 0) {
            sum = self.number(self.index, std::mem::take(&mut constant));
        }
        for (atom, factor) in terms {
            let term = self.operate_with("*", atom, factor.saturating_abs());
            sum = self.operate(if factor < 0 { "-" } else { "+" }, sum, term);
        }
        self.operate_with(if constant < 0 { "-" } else { "+" }, sum, constant.wrapping_abs())
    }

    fn atom(&mut self, atom: &Atom) -> Value {
        match atom {
            Atom::Var(var) => self.position(*var),
            Atom::FloorDiv(inner, divisor) | Atom::Mod(inner, divisor) => {
                let (mut value, is_division) = (self.index(inner), matches!(atom, Atom::FloorDiv(..)));
                if self.rewriter.ranges.of(inner).min < 0 {
                    // Triton rounds a quotient toward zero, and Python rounds it down. This suits both.
                    let remainder =
                        ["%", "+", "%"].into_iter().fold(value, |it, sign| self.operate_with(sign, it, *divisor));
                    if !is_division {
                        return remainder;
                    }
                    value = self.operate("-", value, remainder);
                }
                self.operate_with(if is_division { "//" } else { "%" }, value, *divisor)
            }
            Atom::Min(choices) | Atom::Max(choices) => {
                let function = if matches!(atom, Atom::Min(_)) { "tl.minimum" } else { "tl.maximum" };
                let first = self.index(&choices[0]);
                choices[1..].iter().fold(first, |best, choice| {
                    let choice = self.index(choice);
                    self.call(function, &[best, choice])
                })
            }
            Atom::Overflow => {
                self.refuse("has no index past 64 bits");
                self.number(self.index, 0)
            }
        }
    }

    fn position(&mut self, var: VarId) -> Value {
        if let Some(value) = self.positions.get(&var) {
            return *value;
        }
        let symbol = Symbol::of(&self.rewriter.program, var);
        let is_step = matches!(self.rewriter.program.variables[var].kind, VariableKind::Loop | VariableKind::Defined);
        let argument = self.argument(symbol, Type::Signed(32), is_step);
        let wide = self.convert(argument, self.index);
        self.label(wide, &format!("{}_wide", symbol.label(&self.rewriter.program)))
    }

    /// The value of a scalar parameter of the function.
    pub(super) fn parameter(&mut self, position: usize, ty: ScalarType) -> Value {
        debug_assert_eq!(self.rewriter.program.parameters[position].kind, ParameterKind::Scalar(ty));
        // The host passes an integer with its sign extended, in as many bits as it needs.
        let passed =
            if matches!(Type::of(ty), Type::Float(_)) { Type::Float(ScalarType::F64) } else { Type::Signed(32) };
        let argument = self.argument(Symbol::Parameter(position), passed, false);
        self.typed(argument, Type::of(ty))
    }

    fn argument(&mut self, symbol: Symbol, ty: Type, is_step: bool) -> Value {
        let position = self.symbols.iter().position(|other| *other == symbol).unwrap_or_else(|| {
            self.symbols.push(symbol);
            self.kernel.scalars.push(Scalar { label: symbol.label(&self.rewriter.program), ty, is_step });
            self.symbols.len() - 1
        });
        self.add(Op::Argument(position), ty)
    }

    pub(super) fn condition(&mut self, condition: &Condition) -> Value {
        match condition {
            Condition::AtLeastZero(index) | Condition::Zero(index) => {
                let ([above, below], constant) = (index.terms_by_sign(), index.constant_term());
                let (operator, mut sides) = match condition {
                    Condition::Zero(_) => ("==", [above, below - constant]),
                    _ if above == Index::default() => ("<", [below, above + constant + 1]),
                    _ if constant == -1 => (">", [above, below]),
                    _ => (">=", [above, below - constant]),
                };
                // Each side of a small difference may be large.
                if self.index.bits() == 32 && !sides.iter().all(|side| is_small(self.rewriter, side)) {
                    sides = [&sides[0] - &sides[1], 0.into()];
                }
                let [left, right] = sides.map(|side| self.index(&side));
                self.operate(operator, left, right)
            }
            Condition::All(parts) | Condition::Any(parts) => {
                let is_all = matches!(condition, Condition::All(_));
                let start = self.number(Type::Bool, is_all.into());
                parts.iter().fold(start, |all, part| {
                    let part = self.condition(part);
                    self.operate(if is_all { "&" } else { "|" }, all, part)
                })
            }
        }
    }
}
