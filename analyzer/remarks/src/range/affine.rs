//! The ranges of affine expressions and of loop variables.

use fusescope_ir::BinaryOp;
use fusescope_mlir::{AffineExpr, AffineOp, DYNAMIC, Operation, ValueId};

use super::IntegerRange;
use super::arithmetic::{NoWrap, binary};

type RangeOf<'a> = &'a dyn Fn(ValueId) -> Option<IntegerRange>;

fn constant(value: i64) -> IntegerRange {
    IntegerRange::constant(64, value.into())
}

fn combine(op: BinaryOp, a: IntegerRange, b: IntegerRange) -> IntegerRange {
    binary(op, a, b, NoWrap::default())
}

fn expression(expr: &AffineExpr, dims: &[ValueId], symbols: &[ValueId], range_of: RangeOf) -> Option<IntegerRange> {
    let operand = |value: Option<&ValueId>| range_of(*value?).filter(|range| range.bits == 64);
    let (op, left, right) = match expr {
        AffineExpr::Dim(position) => return operand(dims.get(*position)),
        AffineExpr::Symbol(position) => return operand(symbols.get(*position)),
        AffineExpr::Constant(value) => return Some(constant(*value)),
        AffineExpr::Binary(op, left, right) => (op, left, right),
    };
    let (a, b) = (expression(left, dims, symbols, range_of)?, expression(right, dims, symbols, range_of)?);
    // An affine divisor is positive.
    let divisor = IntegerRange::signed(64, b.signed_ends().map(|end| Some(end.max(1))));
    Some(match op {
        AffineOp::Add => combine(BinaryOp::AddI, a, b),
        AffineOp::Mul => combine(BinaryOp::MulI, a, b),
        AffineOp::FloorDiv => combine(BinaryOp::FloorDivSI, a, divisor),
        AffineOp::CeilDiv => combine(BinaryOp::CeilDivSI, a, divisor),
        AffineOp::Mod => modulo(a, divisor),
    })
}

fn modulo(a: IntegerRange, divisor: IntegerRange) -> IntegerRange {
    let quotient = combine(BinaryOp::FloorDivSI, a, divisor).as_constant();
    let stays_in_one_period = quotient == Some(0) || quotient.and(divisor.as_constant()).is_some();
    let ends = if stays_in_one_period {
        a.signed_ends().map(|end| end.rem_euclid(divisor.smax))
    } else {
        [0, divisor.smax - 1]
    };
    IntegerRange::signed(64, ends.map(Some))
}

/// The results of the map in the attribute `name`, which takes its operands from the front of `operands`.
fn map_results(op: &Operation, name: &str, operands: &mut &[ValueId], range_of: RangeOf) -> Option<Vec<IntegerRange>> {
    let map = op.attribute(name)?.as_map()?;
    let (dims, symbols) = (operands.split_off(..map.dims)?, operands.split_off(..map.symbols)?);
    map.results.iter().map(|expr| expression(expr, dims, symbols, range_of)).collect()
}

fn extreme(op: BinaryOp, choices: &[IntegerRange]) -> Option<IntegerRange> {
    choices.iter().copied().reduce(|a, b| combine(op, a, b))
}

/// The range of a result of an `affine` operation.
pub fn result(op: &Operation, position: usize, range_of: RangeOf) -> Option<IntegerRange> {
    let results = || map_results(op, "map", &mut &op.operands[..], range_of);
    match &*op.name {
        "affine.apply" | "affine.min" => extreme(BinaryOp::MinSI, &results()?),
        "affine.max" => extreme(BinaryOp::MaxSI, &results()?),
        "affine.delinearize_index" => {
            let basis = op.attribute("static_basis")?.integers().filter(|basis| !basis.contains(&DYNAMIC))?;
            let inner = basis.get((basis.len() + position + 1).checked_sub(op.results.len())?..)?;
            let stride = inner.iter().try_fold(1i64, |stride, size| stride.checked_mul(*size))?;
            let linear = range_of(*op.operands.first()?).filter(|range| range.bits == 64)?;
            let quotient = combine(BinaryOp::FloorDivSI, linear, constant(stride));
            let size = basis.iter().rev().nth(inner.len()).filter(|size| position > 0 && **size > 0);
            Some(size.map_or(quotient, |size| modulo(quotient, constant(*size))))
        }
        _ => None,
    }
}

/// The range of each variable of an `affine` or `scf` loop.
pub fn loop_variables(op: &Operation, range_of: RangeOf) -> Option<Vec<Option<IntegerRange>>> {
    let mut operands = &op.operands[..];
    let ranges = |values: &[ValueId]| values.iter().map(|value| range_of(*value)).collect::<Option<Vec<_>>>();
    let mut bounds = |map: &str, groups: Option<&str>, pick| {
        let results = map_results(op, map, &mut operands, range_of)?;
        let sizes = groups.map_or(Some(vec![results.len() as i64]), |groups| op.attribute(groups)?.integers())?;
        let mut rest = &results[..];
        sizes.into_iter().map(|size| extreme(pick, rest.split_off(..size as usize)?)).collect::<Option<Vec<_>>>()
    };
    let mixed = |name: &str, dynamic: &[ValueId]| -> Option<Vec<IntegerRange>> {
        let mut dynamic = dynamic.iter();
        let entries = op.attribute(name)?.integers()?.into_iter();
        entries.map(|entry| if entry == DYNAMIC { range_of(*dynamic.next()?) } else { Some(constant(entry)) }).collect()
    };
    let (lower, upper) = match &*op.name {
        "affine.for" => {
            (bounds("lowerBoundMap", None, BinaryOp::MaxSI)?, bounds("upperBoundMap", None, BinaryOp::MinSI)?)
        }
        "affine.parallel" => (
            bounds("lowerBoundsMap", Some("lowerBoundsGroups"), BinaryOp::MaxSI)?,
            bounds("upperBoundsMap", Some("upperBoundsGroups"), BinaryOp::MinSI)?,
        ),
        "scf.for" if op.attribute("unsignedCmp").is_some() => {
            let [lower, upper] = ranges(op.operands.get(..2)?)?[..] else { return None };
            let ends = [lower.umin, lower.umin.max(upper.umax - 1)];
            return Some(vec![Some(IntegerRange::unsigned(lower.bits, ends.map(Some)))]);
        }
        "scf.for" => (ranges(op.operands.get(..1)?)?, ranges(op.operands.get(1..2)?)?),
        name => {
            let [lower, upper, ..] = op.segments()?[..] else { return None };
            match name {
                "scf.forall" => (mixed("staticLowerBound", lower)?, mixed("staticUpperBound", upper)?),
                _ => (ranges(lower)?, ranges(upper)?),
            }
        }
    };
    let variable = |(lower, upper): (IntegerRange, IntegerRange)| {
        (lower.smin < upper.smax).then(|| IntegerRange::signed(lower.bits, [Some(lower.smin), Some(upper.smax - 1)]))
    };
    Some(lower.into_iter().zip(upper).map(variable).collect())
}
