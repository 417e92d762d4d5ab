//! `f32` functions without branches, for processors, whose drivers often compute theirs lane by lane.
//!
//! The polynomials are minimax fits of the relative error. `$T` stands for the type, `$U` for its unsigned twin, and
//! `$N` for their number of lanes.

use fusescope_ir::UnaryOp;
use fusescope_kernel::Primitive;

/// Its parameters and its body.
pub fn function(primitive: Primitive) -> Option<&'static str> {
    match primitive {
        Primitive::Math(UnaryOp::Exp) => Some(EXP),
        Primitive::Math(UnaryOp::Log) => Some(LOG),
        Primitive::Math(UnaryOp::Erf) => Some(ERF),
        Primitive::Math(UnaryOp::Tanh) => Some(TANH),
        Primitive::Maximum => Some(MAXIMUM),
        _ => None,
    }
}

/// The driver's own function, `$F`, on large and small lanes apart. Given one lane of 2²³ or more, PoCL 3.1 reduces all
/// of them as large ones, and the sine of a small one is then off by 0.01.
pub fn by_magnitude(primitive: Primitive) -> Option<&'static str> {
    matches!(primitive, Primitive::Math(UnaryOp::Sin | UnaryOp::Cos | UnaryOp::Tan)).then_some(
        "($T x) {
    const int$N is_large = fabs(x) >= 8388608.0f;
    const $T small = $F(is_large ? ($T)(0.0f) : x);
    return any(is_large) ? is_large ? $F(x) : small : small;
}",
    )
}

/// `exp(a) = 2ⁿ · (1 + rest)`, with the biased `n` in the low bits of `shifted`. The polynomial is cut in halves that do
/// not wait for each other.
macro_rules! exp_of_a {
    () => {
        "
    const $T shifted = a * 1.44269504f + 12583039.0f, n = shifted - 12583039.0f;
    const $T r = a - n * 0.693359375f + n * 2.12194440e-4f, s = r * r;
    const $T high = 0.00138144672f * s + (0.00836878084f * r + 0.0416683927f), low = 0.166665196f * r + 0.49999994f;
    const $T rest = (high * s + low) * s + r;
"
    };
}

/// The power of two is applied by one instruction or else in halves, so that the ends round correctly. With AVX2, a
/// vector that is far from both ends skips that, for the same bits. What comes to zero, as a masked score does, is kept
/// from passing through the subnormal numbers, which are slow.
const EXP: &str = concat!(
    "($T x) {
    $T a = x;
#if defined(__AVX2__) && !defined(__AVX512F__) && $N + 0 == 16
  const int16 is_extreme = fabs(x) > 86.0f;
  if (__builtin_expect(!__builtin_ia32_movmskps256(as_float8(is_extreme.lo | is_extreme.hi)), 1)) {",
    exp_of_a!(),
    "    const $T scale = as_$T(as_$U(shifted) << 23);
    return rest * scale + scale;
  }
#endif
    a = a < -104.0f ? ($T)(0.0f) : a;
    a = a > 89.0f ? ($T)(89.0f) : a;",
    exp_of_a!(),
    "#if defined(__AVX512F__) && $N + 0 == 16
    typedef float raw __attribute__((vector_size(64)));
    const raw from = __builtin_astype(rest + 1.0f, raw);
    const $T scaled = as_$T(__builtin_ia32_scalefps512_mask(from, __builtin_astype(n, raw), from, 0xffff, 4));
    return x < -104.0f ? ($T)(0.0f) : scaled;
#else
    const $U both = as_$U(shifted) - (0x4b400000u - 127u), first = both >> 1;
    const $U last = x < -104.0f ? ($U)(0u) : (both - first) << 23;
    return (rest + 1.0f) * as_$T(first << 23) * as_$T(last);
#endif
}"
);

/// Of `2ⁿ · (1 + f)`, with `1 + f` between `√½` and `√2`.
const LOG: &str = "($T x) {
    const $T normal = x < 1.17549435e-38f ? x * 8388608.0f : x;
    const $U bits = as_$U(normal) + (0x3f800000u - 0x3f3504f3u);
    const $T n = convert_$T(as_int$N(bits >> 23)) - (x < 1.17549435e-38f ? ($T)(150.0f) : ($T)(127.0f));
    const $T f = as_$T((bits & 0x7fffffu) + 0x3f3504f3u) - 1.0f;
    const $T high = (((-0.0762211322f * f + 0.129046976f) * f - 0.132429778f) * f + 0.141817778f) * f - 0.166090773f;
    const $T low = (((high * f + 0.200019766f) * f - 0.250015834f) * f + 0.333333256f) * f - 0.499999883f;
    const $T finite = n * 0.693359375f + (f + (low * (f * f) - n * 2.12194440e-4f));
    const $T edge = x == 0.0f ? ($T)(-INFINITY) : x < 0.0f ? ($T)(NAN) : x;
    return x > 0.0f && x < INFINITY ? finite : edge;
}";

const ERF: &str = "($T x) {
    const $T s = x * x;
    const $T high = (2.05388301e-6f * s + 2.84339372e-4f) * s + 3.74284809e-3f;
    const $T above = ((high * s + 0.0526793385f) * s + 0.189879741f) * s + 1.12837917f;
    const $T low = (3.8102277e-5f * s + 1.15693386e-3f) * s + 0.0149240246f;
    const $T below = ((low * s + 0.113891472f) * s + 0.501609482f) * s + 1.0f;
    const $T ratio = x * above / below;
    return s >= 15.3664f || ratio * ratio > 1.0f ? as_$T(as_$U(x) & 0x80000000u | 0x3f800000u) : ratio;
}";

const TANH: &str = "($T x) {
    const $T s = x * x;
    const $T above = (((1.33842858e-8f * s + 2.06358188e-5f) * s + 3.49745746e-3f) * s + 0.133826871f) * s + 1.0f;
    const $T below = (((7.79024711e-7f * s + 3.288517e-4f) * s + 0.0258843601f) * s + 0.467160083f) * s + 1.0f;
    const $T ratio = x * above / below;
    return s >= 81.3604f || ratio * ratio > 1.0f ? as_$T(as_$U(x) & 0x80000000u | 0x3f800000u) : ratio;
}";

/// One instruction orders the zeros too. Elsewhere the two orders of the operands differ only for those. Neither way keeps
/// a NaN.
const MAXIMUM: &str = "($T a, $T b) {
#if defined(__AVX512DQ__) && $N + 0 == 16
    typedef float raw __attribute__((vector_size(64)));
    const raw left = __builtin_astype(a, raw), right = __builtin_astype(b, raw);
    const $T larger = as_$T(__builtin_ia32_rangeps512_mask(left, right, 5, left, 0xffff, 4));
#else
    const $T larger = as_$T(as_$U(a > b ? a : b) & as_$U(b > a ? b : a));
#endif
    return as_$T(a != a || b != b ? ($U)(0xffffffffu) : as_$U(larger));
}";
