//! Seeded data on which a program behaves well: a model's is scaled as trained weights are.

use std::collections::BTreeMap;
use std::ops::Range;

use fusescope_ir::{BinaryOp, BufferId, Node, Op, Program, ScalarType, Statement, Subscript, UnaryOp, VarId, walk};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::roles::{Role, Roles};
use super::{Array, number};

/// Integers stay below this, so that they can be subscripts.
pub const INTEGER_LIMIT: i64 = 4;

pub struct Data {
    seed: u64,
    /// Something tells negative from positive, as a ReLU does, or sums products, which would all be alike without signs.
    wants_negatives: bool,
    roles: Roles,
    divides_integers: bool,
    integer_limit: i64,
}

impl Data {
    pub fn suited_to(program: &Program, symbols: &BTreeMap<VarId, i64>, seed: u64) -> Self {
        let roles = Roles::of(program, symbols);
        let wants_negatives = !roles.roles.is_empty();
        let mut data = Self { seed, wants_negatives, roles, divides_integers: false, integer_limit: INTEGER_LIMIT };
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
            Op::Binary(_, _, right) if matches!(statement.op(right), Op::Constant(_)) => {}
            Op::Binary(DivSI | DivUI | CeilDivSI | CeilDivUI | FloorDivSI | RemSI | RemUI, ..) => {
                self.divides_integers = true;
            }
            _ => {}
        }
    }

    fn floats(&self, buffer: BufferId) -> Range<f64> {
        let around_one = 0.5..1.5;
        // A weight's range keeps a sum of products as large as one of the other factors.
        match (self.roles.roles.get(&buffer), self.roles.positive.contains(&buffer)) {
            (Some(Role::Weight { fan_in }), true) => around_one.start / fan_in..around_one.end / fan_in,
            (Some(Role::Weight { fan_in }), false) => -(3.0 / fan_in).sqrt()..(3.0 / fan_in).sqrt(),
            (Some(Role::Gain), _) | (_, true) => around_one,
            // Over many layers, large biases would drown what tells one row from another.
            (Some(Role::Bias), _) => -0.1..0.1,
            _ if self.wants_negatives => -1.0..1.0,
            _ => around_one,
        }
    }

    /// The data of each `stream` depends on no other's.
    pub fn array(&self, stream: usize, buffer: BufferId, element: ScalarType, shape: Vec<usize>) -> Array {
        let mut random = SmallRng::seed_from_u64(self.seed.rotate_left(32) ^ stream as u64);
        let count = shape.iter().fold(1usize, |count, extent| count.saturating_mul(*extent));
        let Range { start: least, end } = self.floats(buffer);
        let span = end - least;
        let integers = u64::from(self.divides_integers && self.integer_limit > 1)..self.integer_limit as u64;
        let draw = |_| match element {
            ScalarType::BOOL => random.random::<bool>().into(),
            _ if element.is_float() => number::encode_float(element, least + span * random.random::<f64>()),
            _ => number::truncate(random.random_range(integers.clone()), element.bits()),
        };
        Array::from_bits(element, shape, (0..count).map(draw))
    }
}
