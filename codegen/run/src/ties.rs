//! Finds the outputs that hang on a rounding tie: a float so near an integer's edge that its last bits pick the side.

use std::collections::HashSet;

use fusescope_interp::encode_float;
use fusescope_ir::{
    BinaryOp, BufferId, CastOp, Instruction, Op, Program, ScalarType, Statement, UnaryOp, Value, for_each_statement_mut,
};

use super::check::tolerance_of;

/// The program with each inexact float scaled by `1 + direction · tolerance` just before it is rounded to a whole
/// number. `None` if there is no such float.
pub fn nudged(program: &Program, direction: f64) -> Option<Program> {
    let (mut nudged, mut inexact_buffers, mut has_ties) = (program.clone(), HashSet::new(), false);
    for_each_statement_mut(&mut nudged.body, &mut |statement| {
        let is_inexact = inexact(statement, &mut inexact_buffers);
        let (mut body, mut moved) = (Vec::new(), Vec::<Value>::new());
        let mut push = |op: Op, ty: ScalarType| {
            body.push(Instruction { op, ty });
            Value(body.len() as u32 - 1)
        };
        for &Instruction { op, ty } in statement.body.iter() {
            let op = match rounded(op, ty).map(|it| it.0 as usize).filter(|operand| is_inexact[*operand]) {
                None => op.map_operands(|value| moved[value.0 as usize]),
                Some(operand) => {
                    has_ties = true;
                    let float = statement.body[operand].ty;
                    let factor = push(Op::Constant(encode_float(float, 1.0 + direction * tolerance_of(float))), float);
                    let scaled = push(Op::Binary(BinaryOp::MulF, moved[operand], factor), float);
                    op.map_operands(|_| scaled)
                }
            };
            moved.push(push(op, ty));
        }
        statement.accesses.iter_mut().for_each(|access| *access = access.map_operands(|value| moved[value.0 as usize]));
        statement.body = body.into();
    });
    has_ties.then_some(nudged)
}

/// The float that an operation makes a whole number or an 8-bit float of.
fn rounded(op: Op, ty: ScalarType) -> Option<Value> {
    use UnaryOp::{Ceil, Floor, Round, RoundEven, Trunc};
    match op {
        Op::Cast(CastOp::Float, operand) if ty.bits() == 8 => Some(operand),
        Op::Cast(CastOp::FloatToSigned | CastOp::FloatToUnsigned, operand)
        | Op::Unary(Ceil | Floor | Round | RoundEven | Trunc, operand) => Some(operand),
        _ => None,
    }
}

/// For each value, whether a right kernel may get other last bits than the interpreter. `buffers` hold such values.
fn inexact(statement: &Statement, buffers: &mut HashSet<BufferId>) -> Vec<bool> {
    use BinaryOp::{AddF, CopySign, MaxNumF, MaximumF, MinNumF, MinimumF, SubF};
    let mut values: Vec<bool> = Vec::new();
    for &Instruction { op, ty } in statement.body.iter() {
        let inherited = op.operands().any(|operand| values[operand.0 as usize]);
        values.push(match op {
            _ if !ty.is_float() || rounded(op, ty).is_some() => false,
            // A kernel may reorder a sum.
            Op::Load(access) => {
                let is_sum = statement.update(access).is_some_and(|update| update.op == AddF);
                is_sum || buffers.contains(&statement.accesses[access].buffer)
            }
            Op::Store(access, _) => {
                buffers.extend(inherited.then_some(statement.accesses[access].buffer));
                false
            }
            Op::Unary(UnaryOp::NegF | UnaryOp::AbsF, _)
            | Op::Binary(AddF | SubF | MaximumF | MinimumF | MaxNumF | MinNumF | CopySign, ..) => inherited,
            Op::Unary(..) | Op::Binary(..) | Op::Fma(..) => true,
            _ => inherited,
        });
    }
    values
}
