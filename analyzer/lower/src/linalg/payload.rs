//! The bodies of named operations, in the order of evaluation that LLVM gives them.

use fusescope_ir::{BinaryOp, ScalarType};

use super::named::{Arithmetic, Payload};
use super::structure::Signs;
use crate::arith::Elementwise;
use crate::build::Scalar;
use crate::{Lowered, Lowering, malformed};

impl Lowering<'_> {
    /// The output's new element, from an element of each input and its `old` one.
    pub(super) fn payload(
        &mut self,
        payload: Payload,
        inputs: &[Scalar],
        old: Scalar,
        signs: Signs,
    ) -> Lowered<Scalar> {
        let ty = self.ir[old].ty;
        let unconverted = match payload {
            Payload::Select => 1,
            Payload::Random => inputs.len(),
            _ => 0,
        };
        let mut inputs = inputs.to_vec();
        inputs
            .iter_mut()
            .skip(unconverted)
            .for_each(|input| *input = self.ir.convert(*input, ty, signs.casts_unsigned));
        let arithmetic =
            |this: &mut Self, op, left, right| this.combine(typed(op, ty, signs.computes_unsigned), left, right);
        match (payload, &inputs[..]) {
            (Payload::Copy, &[input]) => Ok(input),
            (Payload::Unary(op), _) => self.apply(Elementwise::Unary(op), &inputs, ty),
            (Payload::Binary(op), &[left, right]) => arithmetic(self, op, left, right),
            (Payload::Square, &[input]) => arithmetic(self, Arithmetic::Mul, input, input),
            (Payload::Reciprocal, &[input]) => {
                let one = self.number(1.0, ty);
                self.combine(BinaryOp::DivF, one, input)
            }
            (Payload::Select, _) => self.apply(Elementwise::Select, &inputs, ty),
            (Payload::Pool(op), &[input, _]) => arithmetic(self, op, old, input),
            (Payload::Contract, &[mut left, mut right, ref zero_points @ ..]) => {
                for (factor, zero_point) in [&mut left, &mut right].into_iter().zip(zero_points) {
                    *factor = arithmetic(self, Arithmetic::Sub, *factor, *zero_point)?;
                }
                let product = arithmetic(self, Arithmetic::Mul, left, right)?;
                arithmetic(self, Arithmetic::Add, old, product)
            }
            (Payload::Random, &[least, most, seed]) => {
                let number = self.random(least, most, seed)?;
                Ok(self.ir.convert(number, ty, false))
            }
            _ => Err(malformed("it has the wrong number of inputs")),
        }
    }

    /// A linear congruential generator, stepped once for each coordinate.
    fn random(&mut self, least: Scalar, most: Scalar, seed: Scalar) -> Lowered<Scalar> {
        use BinaryOp::{AddF, AddI, MulF, MulI, SubF};
        let word = ScalarType::Int(32);
        let (multiplier, increment) = (self.ir.constant(1_103_515_245, word), self.ir.constant(12_345, word));
        let mut state = seed;
        for coordinate in self.iteration.clone() {
            let coordinate = self.ir.convert(coordinate, word, false);
            for (op, operand) in [(AddI, coordinate), (MulI, multiplier), (AddI, increment)] {
                state = self.combine(op, state, operand)?;
            }
        }
        let [offset, inverse_range] =
            [2_147_483_647.0, 2.328_306_4e-10].map(|number| self.number(number, ScalarType::F64));
        let span = self.combine(SubF, most, least)?;
        let steps = [(AddF, offset), (MulF, self.combine(MulF, span, inverse_range)?), (AddF, least)];
        let state = self.ir.convert(state, ScalarType::F64, false);
        steps.into_iter().try_fold(state, |number, (op, operand)| self.combine(op, number, operand))
    }
}

fn typed(op: Arithmetic, ty: ScalarType, is_unsigned: bool) -> BinaryOp {
    use BinaryOp::*;
    let [float, signed, unsigned] = match op {
        Arithmetic::Add if ty == ScalarType::BOOL => [Or; 3],
        Arithmetic::Mul if ty == ScalarType::BOOL => [And; 3],
        Arithmetic::Add => [AddF, AddI, AddI],
        Arithmetic::Sub => [SubF, SubI, SubI],
        Arithmetic::Mul => [MulF, MulI, MulI],
        Arithmetic::Div => [DivF, DivSI, DivUI],
        Arithmetic::Max => [MaximumF, MaxSI, MaxUI],
        Arithmetic::Min => [MinimumF, MinSI, MinUI],
        Arithmetic::Pow => [PowF; 3],
    };
    match (ty.is_float(), is_unsigned) {
        (true, _) => float,
        (false, false) => signed,
        (false, true) => unsigned,
    }
}
