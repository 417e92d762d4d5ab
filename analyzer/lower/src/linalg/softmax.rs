//! `linalg.softmax`, as LLVM decomposes it.

use fusescope_ir::{BinaryOp, BufferKind, Index, LoopOrigin, UnaryOp};
use fusescope_mlir::Operation;

use crate::build::{Scalar, View};
use crate::operands::{dimension, operands};
use crate::{Lowered, Lowering, require};

impl Lowering<'_> {
    pub(super) fn softmax(&mut self, op: &Operation) -> Lowered {
        let [input, output] = operands(op)?;
        let (input, (output, results)) = (self.view(input)?, self.overwritten(op, output)?);
        require(input.element == output.element && input.element.is_float(), "its operands are not of one float type")?;
        let mut others = self.common_shape(&output, &input)?;
        let axis = dimension(op, "dimension", others.len())?;
        let length = others.remove(axis);
        self.sweep(&others, |this, others| this.softmax_row(&input, &output, others, (axis, &length)))?;
        self.define_all(&op.results, results)
    }

    fn softmax_row(&mut self, input: &View, output: &View, others: &[Scalar], along: (usize, &Index)) -> Lowered {
        let (ty, element) = (input.element, |at: &[Scalar]| [&others[..along.0], at, &others[along.0..]].concat());
        let start = |this: &mut Self, name, op| {
            let (register, identity) = (this.ir.allocate_register(name, ty), this.identity(op, ty));
            this.ir.store(register, Vec::new(), identity);
            register
        };
        let update = |this: &mut Self, register, op, value| {
            let old = this.ir.load(register, Vec::new());
            this.combine(op, value, old).map(|new| this.ir.store(register, Vec::new(), new))
        };
        let largest = start(self, "%max", BinaryOp::MaxNumF);
        self.loops([along], LoopOrigin::Operation, |this, at| {
            let value = this.ir.read(input, &element(at));
            update(this, largest, BinaryOp::MaxNumF, value)
        })?;
        let powers = self.ir.allocate("%exp", ty, vec![along.1.clone()], BufferKind::Local);
        let sum = start(self, "%sum", BinaryOp::AddF);
        self.loops([along], LoopOrigin::Operation, |this, at| {
            let (value, largest) = (this.ir.read(input, &element(at)), this.ir.load(largest, Vec::new()));
            let shifted = this.ir.binary(BinaryOp::SubF, value, largest);
            let power = this.ir.unary(UnaryOp::Exp, shifted);
            this.ir.store(powers, at.to_vec(), power);
            update(this, sum, BinaryOp::AddF, power)
        })?;
        self.loops([along], LoopOrigin::Operation, |this, at| {
            let (power, sum) = (this.ir.load(powers, at.to_vec()), this.ir.load(sum, Vec::new()));
            this.combine(BinaryOp::DivF, power, sum).map(|share| this.ir.write(output, &element(at), share))
        })
    }
}
