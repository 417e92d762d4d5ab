//! The range of each integer operation's result, from those of its operands.

use fusescope_ir::{BinaryOp, IntPredicate};

use super::IntegerRange;

/// The promises of `overflow<nuw, nsw>`.
#[derive(Clone, Copy, Default)]
pub struct NoWrap {
    pub unsigned: bool,
    pub signed: bool,
}

/// An operation that is monotonic in each operand has its extremes among these.
fn corners(left: [i128; 2], right: [i128; 2], op: impl Fn(i128, i128) -> Option<i128>) -> [Option<i128>; 4] {
    [op(left[0], right[0]), op(left[0], right[1]), op(left[1], right[0]), op(left[1], right[1])]
}

/// Where the divisor may be zero or the shift too long, the result holds for the other operands.
pub fn binary(op: BinaryOp, a: IntegerRange, b: IntegerRange, no_wrap: NoWrap) -> IntegerRange {
    use BinaryOp::*;
    let (bits, full) = (a.bits, IntegerRange::full(a.bits));
    let unsigned = |right, op: &dyn Fn(i128, i128) -> Option<i128>| {
        let results = corners(a.unsigned_ends(), right, op);
        IntegerRange::unsigned(
            bits,
            results.map(|x| x.map(|x| if no_wrap.unsigned { x.clamp(0, full.umax) } else { x })),
        )
    };
    let signed = |right, op: &dyn Fn(i128, i128) -> Option<i128>| {
        let saturate = |x: i128| if no_wrap.signed { x.clamp(full.smin, full.smax) } else { x };
        IntegerRange::signed(bits, corners(a.signed_ends(), right, op).map(|x| x.map(saturate)))
    };
    let both = |op: &dyn Fn(i128, i128) -> Option<i128>| {
        unsigned(b.unsigned_ends(), op).intersection(signed(b.signed_ends(), op))
    };
    let has_one_sign = b.smin > 0 || b.smax < 0;
    let divide = |op: fn(i128, i128) -> i128| signed(b.signed_ends(), &|x, y| has_one_sign.then(|| op(x, y)));
    let divisors = b.unsigned_ends().map(|end| end.max(1));
    let amount = |amount: i128| (amount < bits.into()).then_some(amount);
    let shift_left = |x: i128, y| Some(x << amount(y)?);
    let shift_right = |x: i128, y| Some(x >> amount(y)?);
    match op {
        AddI => both(&i128::checked_add),
        SubI => both(&i128::checked_sub),
        MulI => both(&|x, y| Some(x.saturating_mul(y))),
        DivUI => unsigned(divisors, &|x, y| Some(x / y)),
        CeilDivUI => unsigned(divisors, &|x, y| Some((x + y - 1) / y)),
        DivSI => divide(|x, y| x / y),
        FloorDivSI => divide(|x, y| (x * y.signum()).div_euclid(y.abs())),
        CeilDivSI => divide(|x, y| -(-x * y.signum()).div_euclid(y.abs())),
        RemUI => {
            let [min, max] = remainders(a.unsigned_ends(), divisors);
            IntegerRange::unsigned(bits, [Some(min), Some(max.min(a.umax))])
        }
        RemSI if has_one_sign => IntegerRange::signed(bits, remainders(a.signed_ends(), b.signed_ends()).map(Some)),
        MaxUI => unsigned(b.unsigned_ends(), &|x, y| Some(x.max(y))),
        MinUI => unsigned(b.unsigned_ends(), &|x, y| Some(x.min(y))),
        MaxSI => signed(b.signed_ends(), &|x, y| Some(x.max(y))),
        MinSI => signed(b.signed_ends(), &|x, y| Some(x.min(y))),
        And => IntegerRange::unsigned(bits, corners(bit_ends(a), bit_ends(b), |x, y| Some(x & y))),
        Or => IntegerRange::unsigned(bits, corners(bit_ends(a), bit_ends(b), |x, y| Some(x | y))),
        Xor => {
            let (known, varying) = (a.umin ^ b.umin, varying_bits(a) | varying_bits(b));
            IntegerRange::unsigned(bits, [Some(known & !varying), Some(known | varying)])
        }
        ShiftLeft => unsigned(b.unsigned_ends(), &shift_left).intersection(signed(b.unsigned_ends(), &shift_left)),
        ShiftRightUnsigned => unsigned(b.unsigned_ends(), &shift_right),
        ShiftRightSigned => signed(b.unsigned_ends(), &shift_right),
        _ => full,
    }
}

/// Of a division that rounds toward zero, by divisors of one sign.
fn remainders([min, max]: [i128; 2], divisors: [i128; 2]) -> [i128; 2] {
    let largest = divisors[0].abs().max(divisors[1].abs());
    if divisors[0] == divisors[1] && min / largest == max / largest {
        return [min % largest, max % largest];
    }
    [if min < 0 { 1 - largest } else { 0 }, if max > 0 { largest - 1 } else { 0 }]
}

/// The bits below the prefix that all values share.
fn varying_bits(range: IntegerRange) -> i128 {
    (1 << (128 - (range.umin ^ range.umax).leading_zeros())) - 1
}

fn bit_ends(range: IntegerRange) -> [i128; 2] {
    [range.umin & !varying_bits(range), range.umax | varying_bits(range)]
}

/// Truncates, or extends with the sign or with zeros.
pub fn cast(range: IntegerRange, bits: u32, is_signed: bool) -> IntegerRange {
    let (unsigned, signed) =
        (IntegerRange::wrapped(bits, range.umin, range.umax), IntegerRange::wrapped(bits, range.smin, range.smax));
    match bits.cmp(&range.bits) {
        std::cmp::Ordering::Equal => range,
        std::cmp::Ordering::Less => IntegerRange { smin: signed.smin, smax: signed.smax, ..unsigned },
        std::cmp::Ordering::Greater if is_signed => signed,
        std::cmp::Ordering::Greater => unsigned,
    }
}

pub fn compare(predicate: IntPredicate, a: IntegerRange, b: IntegerRange) -> IntegerRange {
    use IntPredicate::*;
    let less = |[a_min, a_max]: [i128; 2], [b_min, b_max]: [i128; 2]| {
        (a_max < b_min || a_min >= b_max).then_some(a_max < b_min)
    };
    let signed_less = |a: IntegerRange, b: IntegerRange| less(a.signed_ends(), b.signed_ends());
    let unsigned_less = |a: IntegerRange, b: IntegerRange| less(a.unsigned_ends(), b.unsigned_ends());
    let shared = a.intersection(b);
    let equal = match (a.as_constant(), b.as_constant()) {
        (Some(a), Some(b)) => Some(a == b),
        _ => (shared.umin > shared.umax || shared.smin > shared.smax).then_some(false),
    };
    let answer = match predicate {
        Eq | Ne => equal,
        Slt | Sge => signed_less(a, b),
        Sgt | Sle => signed_less(b, a),
        Ult | Uge => unsigned_less(a, b),
        Ugt | Ule => unsigned_less(b, a),
    };
    let is_negated = matches!(predicate, Ne | Sge | Sle | Uge | Ule);
    answer.map_or(IntegerRange::full(1), |holds| IntegerRange::constant(1, (holds != is_negated).into()))
}
