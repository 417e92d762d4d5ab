//! Straight-line code.

use fusescope_interp::{evaluate, signed};
use fusescope_ir::{
    BinaryOp, CastOp, Condition, Index, Instruction, IntPredicate, Op, ScalarType, Statement, Subscript,
};

use super::memory::Element;
use super::{Lowering, index};
use crate::code::{Type, Value};

/// What is known of an instruction's result.
#[derive(Clone)]
enum Known {
    /// An integer that has not wrapped. Masks compare positions, which is cheaper in the type of indices.
    Index(Index),
    Value(Value),
}

struct Results<'a> {
    statement: &'a Statement,
    known: Vec<Option<Known>>,
}

impl Results<'_> {
    fn ty(&self, value: fusescope_ir::Value) -> ScalarType {
        self.statement.body[value.0 as usize].ty
    }
}

impl Lowering<'_> {
    pub(super) fn statement(&mut self, statement: &Statement) {
        self.run(statement, vec![true; statement.body.len()]);
    }

    /// Computes only these values of a statement.
    pub(super) fn values_of<const N: usize>(
        &mut self,
        statement: &Statement,
        values: [fusescope_ir::Value; N],
    ) -> [Value; N] {
        let mut is_needed = vec![false; statement.body.len()];
        values.iter().for_each(|value| is_needed[value.0 as usize] = true);
        for (position, instruction) in statement.body.iter().enumerate().rev() {
            if is_needed[position] {
                statement.operands(instruction.op).for_each(|operand| is_needed[operand.0 as usize] = true);
            }
        }
        let results = self.run(statement, is_needed);
        values.map(|value| self.value(&results, value))
    }

    fn run<'s>(&mut self, statement: &'s Statement, is_needed: Vec<bool>) -> Results<'s> {
        self.at = statement.at;
        let mut results = Results { statement, known: Vec::new() };
        for (instruction, is_needed) in statement.body.iter().zip(is_needed) {
            let known = is_needed.then(|| {
                self.on_indices(*instruction, &results)
                    .unwrap_or_else(|| Known::Value(self.instruction(*instruction, &results)))
            });
            results.known.push(known);
        }
        results
    }

    fn value(&mut self, results: &Results, value: fusescope_ir::Value) -> Value {
        match results.known[value.0 as usize].as_ref().expect("operands are needed") {
            Known::Value(value) => *value,
            Known::Index(index) => {
                let position = self.index(index);
                self.typed(position, Type::of(results.ty(value)))
            }
        }
    }

    fn on_indices(&mut self, Instruction { op, ty }: Instruction, results: &Results) -> Option<Known> {
        let index = |value: fusescope_ir::Value| match results.known[value.0 as usize].as_ref()? {
            Known::Index(index) => Some(index.clone()),
            Known::Value(known)
                if results.ty(value) != ScalarType::BOOL && matches!(self.ty(*known), Type::Signed(_)) =>
            {
                Some((self.as_literal(*known)? as i64).into())
            }
            Known::Value(_) => None,
        };
        let result = match op {
            Op::Index(position) => return Some(Known::Index(results.statement.indices[position].clone())),
            Op::Cast(CastOp::Signed, value) => index(value)?,
            Op::Binary(BinaryOp::AddI, left, right) => index(left)? + index(right)?,
            Op::Binary(BinaryOp::SubI, left, right) => index(left)? - index(right)?,
            Op::CompareInt(predicate, left, right) => {
                let (left, right) = (index(left)?, index(right)?);
                let condition = match predicate {
                    _ if !self.cannot_wrap(&(&left - &right), ScalarType::Index) => return None,
                    IntPredicate::Slt => Condition::less(&left, &right),
                    IntPredicate::Sle => Condition::at_most(&left, &right),
                    IntPredicate::Sgt => Condition::less(&right, &left),
                    IntPredicate::Sge => Condition::at_most(&right, &left),
                    IntPredicate::Eq => Condition::equal(&left, &right),
                    _ => return None,
                };
                let test = self.condition(&condition);
                return Some(Known::Value(self.typed(test, Type::Bool)));
            }
            _ => return None,
        };
        self.cannot_wrap(&result, ty).then_some(Known::Index(result))
    }

    fn cannot_wrap(&self, index: &Index, ty: ScalarType) -> bool {
        ty.bits() >= 32 && index::is_small(self.rewriter, index)
    }

    fn element<'a>(&mut self, results: &Results<'a>, access: usize) -> Element<'a> {
        let access = &results.statement.accesses[access];
        let computed = access.subscripts.iter().map(|subscript| match subscript {
            Subscript::Computed(value) => Some(self.value(results, *value)),
            Subscript::Affine(_) => None,
        });
        Element { access, computed: computed.collect(), when: access.when.map(|when| self.value(results, when)) }
    }

    fn instruction(&mut self, Instruction { op, ty }: Instruction, results: &Results) -> Value {
        let operands: Vec<_> = op.operands().map(|operand| (operand, self.value(results, operand))).collect();
        let get = |wanted| operands.iter().find(|it| it.0 == wanted).expect("it is an operand").1;
        let is_constant = !operands.is_empty() && operands.iter().all(|it| self.as_literal(it.1).is_some());
        if is_constant && !matches!(op, Op::Store(..)) {
            let bits =
                |it| (self.as_literal(get(it)).unwrap_or(0) & u64::MAX >> (64 - results.ty(it).bits()), results.ty(it));
            // A division by zero may give anything.
            return self.constant(ty, evaluate(op, ty, bits).unwrap_or(0));
        }
        match op {
            Op::Constant(bits) => self.constant(ty, bits),
            Op::Undefined => self.constant(ty, 0),
            Op::Parameter(position) => self.parameter(position, ty),
            Op::Index(_) => unreachable!("it stays an index"),
            Op::Load(access) => {
                let element = self.element(results, access);
                self.load(&element)
            }
            Op::Store(access, value) => {
                let element = self.element(results, access);
                self.store(&element, get(value));
                get(value)
            }
            Op::Unary(op, a) => self.unary(op, ty, get(a)),
            Op::Binary(op, a, b) => self.binary(op, ty, get(a), get(b)),
            Op::CompareInt(predicate, a, b) => self.compare_integers(predicate, results.ty(a), get(a), get(b)),
            Op::CompareFloat(predicate, a, b) => self.compare_floats(predicate, get(a), get(b)),
            Op::Select(test, a, b) => self.select(get(test), get(a), get(b)),
            Op::Fma(a, b, c) => self.in_wide_floats("tl.fma", &[a, b, c].map(get)),
            Op::Cast(op, a) => self.cast(op, [results.ty(a), ty], get(a)),
        }
    }

    pub(super) fn constant(&mut self, ty: ScalarType, bits: u64) -> Value {
        match Type::of(ty) {
            Type::Signed(_) => self.number(Type::of(ty), signed(bits, ty.bits())),
            held => self.add(crate::code::Op::Literal(bits), held),
        }
    }
}
