//! Straight-line code.

use fusescope_ir::{Instruction, Op, ScalarType, Statement, Subscript, Value};

use super::memory::Element;
use super::{Lowering, arithmetic};
use crate::{Expr, ExprKind, Primitive, Scalar};

/// An expression with more operations than this gets a name, to keep lines short.
const LONGEST_EXPRESSION: usize = 4;

/// The values of a statement so far.
struct Values<'a> {
    statement: &'a Statement,
    exprs: Vec<Expr>,
    /// For each value: the uses that are still to come.
    uses: Vec<usize>,
    /// Values that are expressions over variables, which a store may change.
    unsettled: Vec<usize>,
}

impl Values<'_> {
    fn get(&self, value: Value) -> &Expr {
        &self.exprs[value.0 as usize]
    }

    fn ty(&self, value: Value) -> ScalarType {
        self.statement.body[value.0 as usize].ty
    }

    fn element(&self, access: usize) -> Element<'_> {
        let access = &self.statement.accesses[access];
        let computed = access.subscripts.iter().map(|subscript| match subscript {
            Subscript::Computed(value) => Some(arithmetic::as_index(self.ty(*value), self.get(*value))),
            Subscript::Affine(_) => None,
        });
        Element { access, computed: computed.collect(), when: access.when.map(|when| self.get(when).clone()) }
    }
}

impl Lowering<'_> {
    pub(super) fn statement(&mut self, statement: &Statement) {
        self.at = statement.at;
        let start = self.kernel.body.len();
        let mut uses = vec![0; statement.body.len()];
        statement.uses().for_each(|value| uses[value.0 as usize] += 1);
        let mut values = Values { statement, exprs: Vec::new(), uses, unsettled: Vec::new() };
        for (position, instruction) in statement.body.iter().enumerate() {
            let operands: Vec<_> = statement.operands(instruction.op).map(|value| value.0 as usize).collect();
            operands.iter().for_each(|operand| values.uses[*operand] -= 1);
            if let Op::Store(..) = instruction.op {
                self.settle(&mut values);
            }
            self.hide_constants(instruction.op, &operands, &mut values);
            let mut expr = self.instruction(*instruction, &values);
            let is_fixed = !expr.is_leaf() && (operations(&expr) > LONGEST_EXPRESSION || values.uses[position] > 1);
            if is_fixed {
                expr = self.constant("t", expr);
            }
            let reads_variable =
                matches!(instruction.op, Op::Load(access) if self.is_variable(statement.accesses[access].buffer));
            let inherits = operands.iter().any(|operand| values.unsettled.contains(operand));
            if (reads_variable || inherits) && !is_fixed {
                values.unsettled.push(position);
            }
            values.exprs.push(expr);
        }
        self.stream_last(start);
    }

    /// Before a store: fixes the values that are needed after it.
    fn settle(&mut self, values: &mut Values) {
        for position in std::mem::take(&mut values.unsettled) {
            if values.uses[position] > 0 {
                values.exprs[position] = self.constant("t", values.exprs[position].clone());
            }
        }
    }

    /// Compilers reject an overflow or a division by zero among constants, which the program may well hold.
    fn hide_constants(&mut self, op: Op, operands: &[usize], values: &mut Values) {
        let is_arithmetic = matches!(op, Op::Unary(..) | Op::Binary(..) | Op::Fma(..));
        if is_arithmetic && operands.iter().all(|operand| values.exprs[*operand].is_literal()) {
            let slot = self.mutable("t", values.exprs[operands[0]].clone());
            values.exprs[operands[0]] = self.read(slot);
        }
    }

    fn instruction(&mut self, Instruction { op, ty }: Instruction, values: &Values) -> Expr {
        match op {
            Op::Constant(bits) => arithmetic::constant(ty, bits),
            Op::Undefined => arithmetic::constant(ty, 0),
            Op::Parameter(position) => self.parameter(position, ty),
            Op::Index(position) => {
                let index = &values.statement.indices[position];
                match self.lanes.as_ref().filter(|lanes| lanes.lane.is_none() && index.uses(lanes.var)) {
                    Some(_) => self.gather("position", |this| this.index(index)),
                    None => self.index(index),
                }
            }
            Op::Load(access) => self.load(&values.element(access)),
            Op::Store(access, value) => {
                self.store(&values.element(access), values.get(value).clone());
                0.into()
            }
            Op::Unary(op, a) => self.unary(op, ty, values.get(a)),
            Op::Binary(op, a, b) => self.binary(op, [ty, values.ty(b)], values.get(a), values.get(b)),
            Op::CompareInt(predicate, a, b) => {
                arithmetic::compare_integers(predicate, values.ty(a), values.get(a), values.get(b))
            }
            Op::CompareFloat(predicate, a, b) => self.compare_floats(predicate, values.get(a), values.get(b)),
            Op::Select(condition, a, b) => {
                let are_small = [a, b].iter().all(|value| values.get(*value).ty.scalar == Scalar::Index);
                let scalar = if are_small { Scalar::Index } else { arithmetic::held(ty) };
                values.get(condition).select(&values.get(a).convert(scalar), &values.get(b).convert(scalar))
            }
            Op::Fma(a, b, c) => {
                arithmetic::wrap(ty, values.get(a).apply(Primitive::Fma, &[values.get(b), values.get(c)]))
            }
            Op::Cast(op, a) => arithmetic::cast(op, values.ty(a), ty, values.get(a)),
        }
    }
}

fn operations(expr: &Expr) -> usize {
    match &*expr.kind {
        ExprKind::Apply(Primitive::Splat, operands) => operations(&operands[0]),
        ExprKind::Apply(_, operands) => 1 + operands.iter().map(operations).sum::<usize>(),
        _ => 0,
    }
}
