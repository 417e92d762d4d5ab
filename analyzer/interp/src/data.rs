//! Seeded data on which a program behaves well.

use std::collections::BTreeMap;

use fusescope_ir::{BinaryOp, Node, Op, Program, ScalarType, Statement, Subscript, UnaryOp, VarId, walk};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::{Array, number};

/// Integers stay below this, so that they can be subscripts.
pub const INTEGER_LIMIT: i64 = 4;

pub struct Data {
    seed: u64,
    /// Something tells negative from positive, as a ReLU does.
    wants_negatives: bool,
    /// Something would turn a negative or tiny value into a NaN or noise.
    needs_positives: bool,
    divides_integers: bool,
    integer_limit: i64,
}

impl Data {
    pub fn suited_to(program: &Program, symbols: &BTreeMap<VarId, i64>, seed: u64) -> Self {
        let (wants_negatives, needs_positives, divides_integers) = Default::default();
        let mut data = Self { seed, wants_negatives, needs_positives, divides_integers, integer_limit: INTEGER_LIMIT };
        walk(&program.body, &mut |node| {
            let Node::Statement(statement) = node else { return };
            statement.body.iter().for_each(|instruction| data.suit(statement, instruction.op));
            for access in &statement.accesses {
                for (subscript, extent) in access.subscripts.iter().zip(&program.buffers[access.buffer].shape) {
                    if let Subscript::Computed(_) = subscript
                        && let Some(extent) = extent.evaluate(&|var| symbols.get(&var).copied())
                    {
                        data.integer_limit = data.integer_limit.min(extent.max(1));
                    }
                }
            }
        });
        data
    }

    fn suit(&mut self, statement: &Statement, op: Op) {
        use {BinaryOp::*, UnaryOp::*};
        match op {
            Op::Binary(MaximumF | MinimumF | MaxNumF | MinNumF, ..) | Op::Unary(AbsF, _) | Op::CompareFloat(..) => {
                self.wants_negatives = true;
            }
            Op::Unary(Sqrt | Rsqrt | Log | Log2 | Log10, _) => self.needs_positives = true,
            Op::Binary(_, _, right) if matches!(statement.op(right), Op::Constant(_)) => {}
            Op::Binary(DivF | PowF, ..) => self.needs_positives = true,
            Op::Binary(DivSI | DivUI | CeilDivSI | CeilDivUI | FloorDivSI | RemSI | RemUI, ..) => {
                self.divides_integers = true;
            }
            _ => {}
        }
    }

    /// An argument's data depends on no other argument's.
    pub fn array(&self, position: usize, element: ScalarType, shape: Vec<usize>) -> Array {
        let mut random = SmallRng::seed_from_u64(self.seed.rotate_left(32) ^ position as u64);
        let count = shape.iter().fold(1usize, |count, extent| count.saturating_mul(*extent));
        let (least, span) = if self.wants_negatives && !self.needs_positives { (-1.0, 2.0) } else { (0.5, 1.0) };
        let integers = u64::from(self.divides_integers && self.integer_limit > 1)..self.integer_limit as u64;
        let draw = |_| match element {
            ScalarType::BOOL => random.random::<bool>().into(),
            _ if element.is_float() => number::encode_float(element, least + span * random.random::<f64>()),
            _ => number::truncate(random.random_range(integers.clone()), element.bits()),
        };
        Array::from_bits(element, shape, (0..count).map(draw))
    }
}
