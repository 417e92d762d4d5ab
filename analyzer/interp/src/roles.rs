//! What a program does with each of its inputs, as far as that tells how large their values are in real use.

use std::collections::BTreeMap;

use fusescope_ir::contraction::{Contraction, sums_of_products};
use fusescope_ir::interval::{Interval, Intervals};
use fusescope_ir::{
    Access, BinaryOp, BufferId, CastOp, Node, Op, Program, Statement, UnaryOp, Value, VarId, for_each_statement, walk,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::number;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A factor of a sum of so many products.
    Weight { fan_in: f64 },
    /// The other factor.
    Activation,
    /// A vector that multiplies, as the scale of a norm does.
    Gain,
    /// Any other vector.
    Bias,
}

pub struct Roles {
    /// Empty unless the program has a weight.
    pub roles: FxHashMap<BufferId, Role>,
    /// A negative or tiny value in one of these would turn into a NaN or noise.
    pub positive: FxHashSet<BufferId>,
}

impl Roles {
    pub fn of(program: &Program, symbols: &BTreeMap<VarId, i64>) -> Self {
        let mut statements = Vec::new();
        for_each_statement(&program.body, &mut |statement| statements.push(statement));
        let origins = Origins::of(program, &statements);
        let mut roles = factors(program, symbols, &origins);
        if !roles.is_empty() {
            let is_vector = |buffer: BufferId| {
                program.buffers[buffer].shape.iter().filter(|extent| extent.as_constant() != Some(1)).count() == 1
            };
            let gains =
                statements.iter().flat_map(|statement| multiplied(statement)).filter_map(|it| origins.of_access(it));
            let others = program.buffers.iter().map(|(buffer, _)| (buffer, Role::Bias));
            for (buffer, role) in gains.map(|buffer| (buffer, Role::Gain)).chain(others).filter(|it| is_vector(it.0)) {
                roles.entry(buffer).or_insert(role);
            }
        }
        Self { roles, positive: positive(&statements) }
    }
}

/// The input that each buffer is, or is a copy of: transposed, broadcast, padded or converted.
struct Origins(FxHashMap<BufferId, BufferId>);

impl Origins {
    fn of(program: &Program, statements: &[&Statement]) -> Self {
        let inputs = program.buffers.iter().filter(|(_, buffer)| !buffer.is_allocated());
        let mut origins = Self(inputs.map(|(input, _)| (input, input)).collect());
        for statement in statements {
            for instruction in statement.body.iter() {
                let Op::Store(access, value) = instruction.op else { continue };
                let to = statement.accesses[access].buffer;
                if !program.buffers[to].is_allocated() || matches!(statement.op(value), Op::Constant(_)) {
                    continue;
                }
                match loaded(statement, value).and_then(|from| origins.of_access(from)) {
                    Some(origin) => origins.0.insert(to, origin),
                    None => origins.0.remove(&to),
                };
            }
        }
        origins
    }

    fn of_access(&self, access: &Access) -> Option<BufferId> {
        self.0.get(&access.buffer).copied()
    }
}

/// The load that a value is, conversions aside.
fn loaded(statement: &Statement, value: Value) -> Option<&Access> {
    match statement.op(value) {
        Op::Load(access) => Some(&statement.accesses[access]),
        Op::Cast(CastOp::Float, narrow) => loaded(statement, narrow),
        _ => None,
    }
}

fn multiplied(statement: &Statement) -> impl Iterator<Item = &Access> {
    let factors = statement.body.iter().filter_map(|instruction| match instruction.op {
        Op::Binary(BinaryOp::MulF, left, right) | Op::Fma(left, right, _) => Some([left, right]),
        _ => None,
    });
    factors.flatten().filter_map(|factor| loaded(statement, factor))
}

/// The inputs that are factors of matrix products, convolutions, and products of a matrix and a vector.
fn factors(program: &Program, symbols: &BTreeMap<VarId, i64>, origins: &Origins) -> FxHashMap<BufferId, Role> {
    let (mut intervals, mut trips, mut products) = (Intervals::default(), FxHashMap::default(), Vec::new());
    symbols.iter().for_each(|(symbol, value)| intervals.set(*symbol, Interval::point(*value)));
    let mut searched = FxHashSet::default();
    walk(&program.body, &mut |node| {
        let Node::Loop(inner) = node else { return };
        intervals.enter(inner);
        trips.insert(inner.var, intervals.of(&inner.trip_count()).max.clamp(1, u32::MAX.into()) as f64);
        // An outer loop's search covers the loops inside it, and alone knows all of their roles.
        if !searched.contains(&inner.var) {
            walk(&inner.body, &mut |node| searched.extend(node.as_loop().map(|it| it.var)));
            products.extend(sums_of_products(inner));
        }
    });
    let mut roles = FxHashMap::default();
    for Contraction { left, right, rows, columns, reduced, .. } in products {
        let reads = |factor: &[&Access], var: VarId| {
            factor.iter().flat_map(|it| &it.subscripts).any(|it| it.as_affine().is_some_and(|index| index.uses(var)))
        };
        let summed = reduced.iter().filter(|var| reads(&left, **var) && reads(&right, **var));
        let fan_in: f64 = summed.map(|var| trips[var]).product();
        let inputs = |factor: &[&Access], free: &[VarId]| -> Vec<_> {
            let is_matrix = free.iter().any(|var| trips[var] > 1.0);
            factor.iter().filter_map(|it| origins.of_access(it)).map(|input| (input, is_matrix)).collect()
        };
        if fan_in == 1.0 || (rows.is_empty() && columns.is_empty()) {
            continue;
        }
        let inputs = [inputs(&left, &rows), inputs(&right, &columns)].concat();
        // Of equals, the last: by convention the weight stands on the right.
        let weight =
            inputs.iter().max_by_key(|(input, is_matrix)| (*is_matrix, program.buffers[*input].elided().is_some()));
        roles.extend(weight.map(|(input, _)| (*input, Role::Weight { fan_in })));
        inputs.iter().for_each(|(input, _)| _ = roles.entry(*input).or_insert(Role::Activation));
    }
    roles
}

/// Follows each root, logarithm and divisor back to the buffers that decide its sign.
fn positive(statements: &[&Statement]) -> FxHashSet<BufferId> {
    let mut buffers = FxHashSet::default();
    loop {
        let known = buffers.len();
        for statement in statements.iter().rev() {
            let mut is_wanted = vec![false; statement.body.len()];
            for (position, instruction) in statement.body.iter().enumerate().rev() {
                let wanted: Vec<Value> = match instruction.op {
                    Op::Load(access) if is_wanted[position] => {
                        buffers.insert(statement.accesses[access].buffer);
                        continue;
                    }
                    Op::Store(access, value) if buffers.contains(&statement.accesses[access].buffer) => vec![value],
                    op if is_wanted[position] && !is_never_negative(statement, op) => op.operands().collect(),
                    op => must_be_positive(statement, op).into_iter().collect(),
                };
                let floats =
                    wanted.into_iter().map(|value| value.0 as usize).filter(|at| statement.body[*at].ty.is_float());
                floats.for_each(|at| is_wanted[at] = true);
            }
        }
        if buffers.len() == known {
            return buffers;
        }
    }
}

fn must_be_positive(statement: &Statement, op: Op) -> Option<Value> {
    use UnaryOp::{Acosh, Log, Log1p, Log2, Log10, Rsqrt, Sqrt};
    match op {
        Op::Unary(Sqrt | Rsqrt | Log | Log1p | Log2 | Log10 | Acosh, operand) => Some(operand),
        Op::Binary(BinaryOp::DivF | BinaryOp::RemF, _, divisor) => Some(divisor),
        Op::Binary(BinaryOp::PowF | BinaryOp::FPowI, base, exponent) => {
            constant(statement, exponent).is_none_or(|it| it.fract() != 0.0 || it < 0.0).then_some(base)
        }
        _ => None,
    }
}

fn is_never_negative(statement: &Statement, op: Op) -> bool {
    let element = |value| loaded(statement, value).map(|access| (access.buffer, &access.subscripts));
    match op {
        Op::Unary(UnaryOp::Exp | UnaryOp::Exp2 | UnaryOp::AbsF | UnaryOp::Cosh, _) => true,
        Op::Binary(BinaryOp::MulF, a, b) => a == b || element(a).is_some_and(|it| Some(it) == element(b)),
        Op::Binary(BinaryOp::PowF | BinaryOp::FPowI, _, exponent) => {
            constant(statement, exponent).is_some_and(|it| it % 2.0 == 0.0)
        }
        _ => false,
    }
}

fn constant(statement: &Statement, value: Value) -> Option<f64> {
    let instruction = statement.body[value.0 as usize];
    match instruction.op {
        Op::Constant(bits) => Some(number::value(instruction.ty, bits)),
        Op::Cast(CastOp::Float | CastOp::Signed | CastOp::SignedToFloat, operand) => constant(statement, operand),
        _ => None,
    }
}
