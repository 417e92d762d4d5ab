//! Keeps the reductions of 16-bit floats in `f32`, and rounds them once. Then they may be reordered, too.

use fusescope_dependence::carried::classify;
use fusescope_ir::{
    BinaryOp, BufferId, CastOp, Instruction, LoopMode, Node, Op, Program, ScalarType, Statement, Value, any_node, walk,
    walk_mut,
};
use fusescope_poly::Solver;
use fusescope_transform::{Rewriter, copy, normalize};
use rustc_hash::FxHashMap;

use super::accumulate;

pub fn is_narrow(ty: ScalarType) -> bool {
    matches!(ty, ScalarType::F16 | ScalarType::BF16)
}

/// The program as its kernels round it, unless they are exact. `None` if it has no 16-bit floats.
pub fn with_wide_sums(program: &Program, solver: &Solver) -> Option<Program> {
    let has_narrow = |node: &Node| matches!(node, Node::Statement(it) if it.body.iter().any(|it| is_narrow(it.ty)));
    let mut program = any_node(&program.body, &has_narrow).then(|| program.clone())?;
    program.body = super::without_calls(std::mem::take(&mut program.body));
    classify(&mut program, solver);
    let body = std::mem::take(&mut program.body);
    let mut rewriter = Rewriter::new(program, false);
    let mut body = normalize::block(&mut rewriter, body, &mut Vec::new());
    accumulate::in_scalars(&mut rewriter, &mut body);
    sums(&mut rewriter, &mut body).then_some(Program { body, ..rewriter.program })
}

/// The reductions of `body` are in scalars. Tells whether any was widened.
pub fn sums(rewriter: &mut Rewriter, body: &mut [Node]) -> bool {
    let mut scalars: Vec<BufferId> = Vec::new();
    walk(body, &mut |node| {
        if let Some(LoopMode::Reduction(all)) = node.as_loop().map(|inner| &inner.mode) {
            scalars.extend(all.iter().map(|it| it.buffer));
        }
    });
    scalars
        .retain(|it| !rewriter.exact && is_narrow(rewriter.buffer(*it).element) && rewriter.buffer(*it).is_temporary());
    if scalars.is_empty() {
        return false;
    }
    // New buffers, since the caller may give this body up and go on with the one that it was copied from.
    let mut wide = FxHashMap::default();
    for &scalar in &scalars {
        let old = rewriter.buffer(scalar).clone();
        wide.entry(scalar).or_insert_with(|| rewriter.temporary(&old.name, ScalarType::F32, Vec::new(), old.at));
    }
    walk_mut(body, &mut |node| match node {
        Node::Statement(statement) => *statement = widened(statement, &scalars),
        Node::Allocate(buffer) => *buffer = wide.get(buffer).copied().unwrap_or(*buffer),
        _ => {}
    });
    copy::redirect(body, &wide);
    true
}

/// Updates of the scalars compute in `f32`. Any other load of one rounds it, and any other store widens its value.
fn widened(statement: &Statement, scalars: &[BufferId]) -> Statement {
    let is_wide = |access: usize| scalars.contains(&statement.accesses[access].buffer);
    let mut body: Vec<Instruction> = Vec::new();
    // For each old value: the new one of its own type, and the one in `f32` if it is a running total.
    let mut values: Vec<(Value, Option<Value>)> = Vec::new();
    for &Instruction { op, ty } in statement.body.iter() {
        let mut push = |op, ty| {
            body.push(Instruction { op, ty });
            Value(body.len() as u32 - 1)
        };
        let mut wide = |value: Value| {
            let mut extended =
                |value: Value| push(Op::Cast(CastOp::Float, values[value.0 as usize].0), ScalarType::F32);
            match (values[value.0 as usize].1, statement.op(value)) {
                (Some(total), _) => total,
                (None, Op::Binary(BinaryOp::MulF, left, right)) if !matches!(op, Op::Store(..)) => {
                    let product = Op::Binary(BinaryOp::MulF, extended(left), extended(right));
                    push(product, ScalarType::F32)
                }
                (None, _) => extended(value),
            }
        };
        let goes_on = op.operands().any(|it| values[it.0 as usize].1.is_some());
        let total = match op {
            Op::Load(access) if is_wide(access) => Some((op, statement.update(access).is_some())),
            Op::Store(access, value) if is_wide(access) => Some((Op::Store(access, wide(value)), false)),
            Op::Binary(kind, left, right) if goes_on => Some((Op::Binary(kind, wide(left), wide(right)), true)),
            Op::Fma(left, right, old) if goes_on => Some((Op::Fma(wide(left), wide(right), wide(old)), true)),
            _ => None,
        };
        values.push(match total {
            Some((op, is_running)) => {
                let total = push(op, ScalarType::F32);
                let rounded =
                    if matches!(op, Op::Store(..)) { total } else { push(Op::Cast(CastOp::Float, total), ty) };
                (rounded, is_running.then_some(total))
            }
            None => (push(op.map_operands(|it| values[it.0 as usize].0), ty), None),
        });
    }
    let accesses = statement.accesses.iter().map(|it| it.map_operands(|value| values[value.0 as usize].0)).collect();
    super::prune::keeping(&Statement { body: body.into(), accesses, ..statement.clone() }, |_| true)
}
