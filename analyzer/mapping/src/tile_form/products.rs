//! The blocks of contractions and of attention, and the type in which tensor cores can take their factors.

use fusescope_interp::decode_float;
use fusescope_ir::{BinaryOp, CastOp, Instruction, Node, Op, ScalarType, Statement, UnaryOp, Value, any_node};
use fusescope_transform::Rewriter;

use super::{Configuration, TileForm};
use crate::contraction::Matrices;
use crate::{Style, Task, power_of_two};

/// The fewest rows, columns and terms of `tl.dot`.
pub const SMALLEST: i64 = 16;
/// A group of four warps multiplies so many rows in one instruction.
const WARP_GROUP_ROWS: i64 = 64;
/// The shared memory that a work-group has on a large card.
const SHARED_BYTES: i64 = 160 << 10;

/// The type that holds the last value of a statement exactly, a constant scale aside.
pub fn narrowest(factor: &Statement) -> ScalarType {
    let ty = |value: Value| factor.body[value.0 as usize].ty;
    let is_scale = |value| {
        let constant = if let Op::Cast(CastOp::Float, wide) = factor.op(value) { wide } else { value };
        matches!(factor.op(constant), Op::Constant(bits) if (1e-6..1e6).contains(&decode_float(ty(constant), bits).abs()))
    };
    let whole = Value(factor.body.len() as u32 - 1);
    let unscaled = match factor.op(whole) {
        Op::Binary(BinaryOp::MulF, value, scale) if is_scale(scale) => value,
        Op::Binary(BinaryOp::MulF, scale, value) if is_scale(scale) => value,
        _ => whole,
    };
    match (factor.op(unscaled), ty(whole)) {
        (Op::Cast(CastOp::Float, narrow), ScalarType::F32) if ty(narrow).bits() == 16 => ty(narrow),
        (Op::Cast(CastOp::Signed, narrow), ScalarType::Int(32)) if ty(narrow) == ScalarType::Int(8) => ty(narrow),
        _ => ty(whole),
    }
}

/// The narrowest type that holds both factors of a sum of this type.
pub fn operand_type(factors: [&Statement; 2], sum: ScalarType) -> ScalarType {
    let [left, right] = factors.map(narrowest);
    if left == right { left } else { sum }
}

/// A size for each power of two from `least` to `most` that an extent needs, the largest first.
fn sizes(extent: i64, least: i64, most: i64) -> impl Iterator<Item = i64> + Clone {
    let largest = power_of_two(extent, most).max(SMALLEST);
    std::iter::successors(Some(largest), |size| Some(size / 2)).take_while(move |size| *size >= least.min(largest))
}

pub fn contraction(rewriter: &Rewriter, matrices: &Matrices) -> Option<Task> {
    let (point, [rows, columns, depth, _]) = (matrices.point(rewriter)?, matrices.extents(rewriter));
    let [left, right] = &point.factors;
    let operand = operand_type([&left.statement, &right.statement], matrices.product.element);
    let mut form = TileForm { dimensions: ["m", "k", "n"].map(String::from).into(), ..TileForm::default() };
    form.loops.extend([(left.along.var, 0), (right.along.var, 2)]);
    // Without an instruction for its type, a product adds one outer product at a time.
    if operand.is_float() || (operand, matrices.product.element) == (ScalarType::Int(8), ScalarType::Int(32)) {
        form.loops.insert(left.term.var, 1);
        form.products.insert(left.term.var, operand);
    }
    let (bytes, is_narrow) = (operand.bytes() as i64, operand.bits() <= 16);
    // The sums that a warp has registers for, and a slab's bytes in each row.
    let (each_warp, slab) = if is_narrow { (4096, 128) } else { (8192 / bytes, 64) };
    // A function such as `erf` needs registers of its own for the sums that it is applied to.
    let is_function =
        |it: &Instruction| matches!(it.op, Op::Unary(op, _) if !matches!(op, UnaryOp::NegF | UnaryOp::AbsF));
    let has_function = |node: &Node| matches!(node, Node::Statement(it) if it.body.iter().any(is_function));
    let each_warp = if any_node(&matrices.band.body, &has_function) { each_warp.min(2048) } else { each_warp };
    let slab = power_of_two(depth, (slab / bytes).max(SMALLEST)).max(SMALLEST).max(32 / bytes);
    for height in sizes(rows, if is_narrow { WARP_GROUP_ROWS } else { 32 }, 128) {
        for width in sizes(columns, 32, if is_narrow { 256 } else { 128 }) {
            let warps = (height * width / each_warp).max(if height * width > 1024 { 4 } else { 2 });
            let each_stage = (height + width) * slab * bytes;
            // With three, two groups of few registers share a unit, and one multiplies while the other stores.
            let stages = (SHARED_BYTES / each_stage).min(if each_warp == 4096 && is_narrow { 4 } else { 3 });
            let sizes = vec![height, slab, width];
            let configuration = Configuration { sizes, warps, stages, shared_bytes: stages * each_stage };
            form.configurations.extend((warps <= 8).then_some(configuration));
        }
    }
    Some(form.into_task(matrices.band.clone(), Style::Tiles))
}

/// For the dimensions of queries, depth, keys and values. Only the first has a choice.
pub fn attention(queries: i64, [depth, keys, values]: [i64; 3], operand: ScalarType) -> Vec<Configuration> {
    let [depth, keys, values] = [depth, keys, values].map(|extent| power_of_two(extent, 256).max(SMALLEST));
    let (bytes, is_narrow, mut all) = (operand.bytes() as i64, operand.bits() <= 16, Vec::new());
    // The words that one query keeps in registers, and how many of them a warp has room for.
    let (words, room) = if is_narrow { (values + keys, 3072) } else { ((depth + values + keys) * bytes / 4, 1280) };
    for height in sizes(queries, if is_narrow { WARP_GROUP_ROWS } else { SMALLEST }, 128) {
        for stages in if is_narrow { [3, 2] } else { [2, 1] } {
            let warps = power_of_two(height * words / room, 16).max(4);
            let shared_bytes = (height * depth + stages * keys * (depth + values)) * bytes;
            all.push(Configuration { sizes: vec![height, depth, keys, values], warps, stages, shared_bytes });
        }
    }
    let smallest = all.pop();
    all.retain(|it| it.warps <= 8 && it.shared_bytes <= SHARED_BYTES);
    all.into_iter().chain(smallest).collect()
}
