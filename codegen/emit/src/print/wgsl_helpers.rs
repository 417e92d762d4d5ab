//! The functions that WGSL lacks, or defines too loosely.

use fusescope_ir::UnaryOp;
use fusescope_kernel::{Primitive, Scalar, Type};

use super::Printer;
use super::expr::function_name;

/// Adds the helper for a primitive to the file, if it needs one, and gives its name.
pub fn require(printer: &mut Printer, primitive: Primitive, operand: Type, result: Type) -> Option<String> {
    let mut body = body(primitive, operand.scalar)?.to_owned();
    let callees = [
        ("$is_nan", Primitive::IsNan, Scalar::Bool),
        ("$maximum", Primitive::Maximum, operand.scalar),
        ("$copysign", Primitive::CopySign, operand.scalar),
        ("$erfc", Primitive::Math(UnaryOp::Erfc), operand.scalar),
    ];
    for (marker, callee, scalar) in callees {
        if body.contains(marker) {
            body = body.replace(marker, &require(printer, callee, operand, scalar.lanes(operand.lanes))?);
        }
    }
    let ty = printer.type_name(operand);
    let name = format!("fs_{}_{}", function_name(primitive), ty.replace('<', "_").replace('>', ""));
    let parameters: Vec<_> = ["a", "b"].iter().take(arity(primitive)).map(|name| format!("{name}: {ty}")).collect();
    let [float, bits] = [Scalar::F32, Scalar::U32].map(|scalar| printer.type_name(scalar.lanes(operand.lanes)));
    let body = body.replace("$T", &ty).replace("$F", &float).replace("$U", &bits).replace('\n', "\n    ");
    printer.require(format!(
        "fn {name}({}) -> {} {{\n    {body}\n}}",
        parameters.join(", "),
        printer.type_name(result)
    ));
    Some(name)
}

fn arity(primitive: Primitive) -> usize {
    use Primitive::*;
    if matches!(primitive, Math(_) | IsNan | FromHalf | ToHalf | FromBFloat | ToBFloat) { 1 } else { 2 }
}

/// `$T` stands for the operands' type; `$F` and `$U` for `f32` and `u32` with as many lanes.
fn body(primitive: Primitive, operand: Scalar) -> Option<&'static str> {
    Some(match primitive {
        // Compilers may assume that no float is a NaN, so the test is on bits.
        Primitive::IsNan if operand == Scalar::F32 => "return (bitcast<$U>(a) & $U(0x7fffffffu)) > $U(0x7f800000u);",
        Primitive::IsNan => "return (bitcast<$U>($F(a)) & $U(0x7fffffffu)) > $U(0x7f800000u);",
        Primitive::Max if operand.is_float() => "return select(select(max(a, b), a, $is_nan(b)), b, $is_nan(a));",
        Primitive::Min if operand.is_float() => "return select(select(min(a, b), a, $is_nan(b)), b, $is_nan(a));",
        Primitive::Maximum => {
            "let is_sum = $is_nan(a) | $is_nan(b) | ((a == $T(0)) & (b == $T(0)));
return select(max(a, b), a + b, is_sum);"
        }
        Primitive::Minimum => "return -$maximum(-a, -b);",
        Primitive::CopySign => {
            "return bitcast<$T>((bitcast<$U>(a) & $U(0x7fffffffu)) | (bitcast<$U>(b) & $U(0x80000000u)));"
        }
        Primitive::Pow => {
            "let size = pow(abs(a), b);
let undefined = bitcast<$T>(bitcast<$U>(size) | $U(0x7fc00000u));
let real = select(size, $copysign(size, a), fract(b * 0.5) == $T(0.5));
return select(select(real, undefined, (a < $T(0)) & (b != floor(b))), $T(1), (b == $T(0)) | (a == $T(1)));"
        }
        Primitive::Math(op) => math(op)?,
        Primitive::FloorDiv => "return a / b - $T(a % b < 0);",
        Primitive::FloorMod => "return a % b + select(0, b, a % b < 0);",
        Primitive::IntPow => {
            "if (b < 0 && a != 1 && a != -1) { return 0; }
var result = $T(1);
var factor = a;
for (var rest = abs(b); rest > 0; rest /= 2) {
    if (rest % 2 == 1) { result *= factor; }
    factor *= factor;
}
return result;"
        }
        Primitive::FromHalf => {
            "let size = a & $U(0x7fffu);
let normal = (size << $U(13u)) + select($U(0x38000000u), $U(0x70000000u), size >= $U(0x7c00u));
let tiny = bitcast<$U>($F(size) * 5.9604645e-8f);
return bitcast<$F>(select(normal, tiny, size < $U(0x400u)) | ((a & $U(0x8000u)) << $U(16u)));"
        }
        Primitive::ToHalf => {
            "let size = bitcast<$U>(a) & $U(0x7fffffffu);
let normal = (size - $U(0x37fff001u) + ((size >> $U(13u)) & $U(1u))) >> $U(13u);
let tiny = $U(round(min(abs(a), $T(1)) * 16777216f));
let finite = select(min(normal, $U(0x7c00u)), tiny, size < $U(0x38800000u));
return select(finite, $U(0x7e00u), size > $U(0x7f800000u)) | ((bitcast<$U>(a) >> $U(16u)) & $U(0x8000u));"
        }
        Primitive::FromBFloat => "return bitcast<$F>(a << $U(16u));",
        Primitive::ToBFloat => {
            "let bits = bitcast<$U>(a);
return select((bits + $U(0x7fffu) + ((bits >> $U(16u)) & $U(1u))) >> $U(16u), $U(0x7fc0u), $is_nan(a));"
        }
        _ => return None,
    })
}

fn math(op: UnaryOp) -> Option<&'static str> {
    Some(match op {
        UnaryOp::Round => "return trunc(a) + select($T(0), sign(a), abs(a - trunc(a)) >= $T(0.5));",
        UnaryOp::Cbrt => "return $copysign(pow(abs(a), $T(1.0 / 3.0)), a);",
        UnaryOp::Log10 => "return log2(a) * 0.30103f;",
        // Some drivers overflow on the way to ±1.
        UnaryOp::Tanh => "return select(tanh(clamp(a, $T(-10), $T(10))), a, $is_nan(a) | (abs(a) < $T(1e-3)));",
        UnaryOp::Asin => "return atan2(a, sqrt((1.0 - a) * (1.0 + a)));",
        UnaryOp::Acos => "return atan2(sqrt((1.0 - a) * (1.0 + a)), a);",
        UnaryOp::ExpM1 => {
            "return select(exp(a) - 1.0, a + a * a * (0.5 + a * (1.0 / 6.0 + a / 24.0)), abs(a) < $T(0.06));"
        }
        UnaryOp::Log1p => {
            "let s = a / (2.0 + a);
return select(log(1.0 + a), 2.0 * s * (1.0 + s * s * (1.0 / 3.0 + s * s * 0.2)), abs(a) < $T(0.15));"
        }
        UnaryOp::Erf => {
            "let series = 1.1283792 * a * (1.0 + a * a * (-1.0 / 3.0 + a * a * (0.1 - a * a / 42.0)));
return select(1.0 - $erfc(a), series, abs(a) < $T(0.25));"
        }
        // A Chebyshev fit, with a relative error of 1.2e-7.
        UnaryOp::Erfc => {
            "let t = 1.0 / (1.0 + 0.5 * abs(a));
let high = 0.27886807 + t * (-1.13520398 + t * (1.48851587 + t * (-0.82215223 + t * 0.17087277)));
let low = 1.00002368 + t * (0.37409196 + t * (0.09678418 + t * (-0.18628806 + t * high)));
let tail = t * exp(t * low - 1.26551223 - a * a);
return select(tail, 2.0 - tail, a < $T(0));"
        }
        _ => return None,
    })
}
