//! CUDA C++ that needs no header. Vectors are loaded and stored whole, and computed lane by lane.

use fusescope_ir::UnaryOp;
use fusescope_kernel::{Array, Builtin, Cells, Expr, ExprKind, For, Operator, Primitive, Scalar, Slot, Type};
use fusescope_manifest::Manifest;

use super::expr::{Binding, Text, function_name};
use super::{Language, Printer, c};

pub struct Cuda;

const INLINE: &str = "static __device__ __forceinline__";

const VECTOR: &str = "\
#define LANES(count) _Pragma(\"unroll\") for (int lane = 0; lane < count; lane++)

namespace {

template <typename T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Vector {
    T lanes[N];
    __device__ __forceinline__ T &operator[](int lane) { return lanes[lane]; }
    __device__ __forceinline__ const T &operator[](int lane) const { return lanes[lane]; }
};

// One wide instruction each. `Cell` is narrower than `T` where elements have 1 or 2 bytes.
template <typename T, int N, typename Cell> __device__ __forceinline__ Vector<T, N> load(const Cell *from) {
    const Vector<Cell, N> cells = *reinterpret_cast<const Vector<Cell, N> *>(from);
    Vector<T, N> values;
    LANES(N) values[lane] = cells[lane];
    return values;
}

template <typename T, int N, typename Cell> __device__ __forceinline__ void store(Cell *to, Vector<T, N> values) {
    Vector<Cell, N> cells;
    LANES(N) cells[lane] = (Cell)values[lane];
    *reinterpret_cast<Vector<Cell, N> *>(to) = cells;
}

}  // namespace";

fn element(array: &Array) -> String {
    match array.bytes {
        1 => "unsigned char".to_owned(),
        2 => "unsigned short".to_owned(),
        _ => Cuda.type_name(array.scalar.lanes(1)),
    }
}

/// Spells something for one lane.
fn in_lane<T>(printer: &mut Printer, lane: String, spell: impl FnOnce(&mut Printer) -> T) -> T {
    let outer = printer.lane.replace(lane);
    let text = spell(printer);
    printer.lane = outer;
    text
}

fn cell(printer: &mut Printer, cells: &Cells) -> String {
    match printer.lane.clone().filter(|_| cells.lanes > 1) {
        Some(lane) => format!("{}[{} + {lane}]", printer.array(cells.array), printer.expr(&cells.offset).operand()),
        None => c::element(printer, cells),
    }
}

impl Language for Cuda {
    fn preamble(&self, _: &Manifest) -> String {
        String::new()
    }

    fn open(&self, printer: &mut Printer) {
        let groups = printer.kernel.resident_groups.map(|groups| format!(", {groups}")).unwrap_or_default();
        let start = format!("extern \"C\" __global__ void __launch_bounds__({}{groups})", printer.kernel.threads);
        let shared = "__shared__ __align__(16) ";
        c::open(printer, &c::Heading { start, global: "", restrict: "__restrict__ ", shared, element });
    }

    fn type_name(&self, ty: Type) -> String {
        let scalar = match ty.scalar {
            Scalar::Bool => "bool",
            Scalar::I32 | Scalar::Index => "int",
            Scalar::U32 => "unsigned",
            Scalar::U64 => "unsigned long long",
            Scalar::I64 => "long long",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
        };
        if ty.lanes == 1 { scalar.to_owned() } else { format!("Vector<{scalar}, {}>", ty.lanes) }
    }

    fn literal(&self, _: &mut Printer, scalar: Scalar, bits: u64) -> Text {
        c::literal(scalar, bits, "LL", ["__uint_as_float", "__longlong_as_double"])
    }

    fn builtin(&self, printer: &Printer, builtin: Builtin) -> Text {
        let name = match builtin {
            Builtin::Thread => "threadIdx",
            Builtin::Group => "blockIdx",
            Builtin::Groups => "gridDim",
        };
        Text(format!("({}){name}.x", printer.type_name(Scalar::Index.lanes(1))), Binding::Prefix)
    }

    fn load(&self, printer: &mut Printer, cells: &Cells) -> Text {
        Text::atom(cell(printer, cells))
    }

    fn apply(&self, printer: &mut Printer, ty: Type, primitive: Primitive, operands: &[Expr]) -> Option<Text> {
        let (name, first) = (self.type_name(ty.scalar.lanes(1)), printer.resolve(operands[0].ty).scalar);
        let is_wide = first.bytes() == 8;
        let function = match primitive {
            Primitive::Splat => return Some(printer.expr(&operands[0])),
            Primitive::Lane(lane) => {
                return Some(in_lane(printer, lane.to_string(), |printer| printer.expr(&operands[0])));
            }
            Primitive::Convert => return Some(c::cast(printer, &name, &operands[0])),
            Primitive::IsNan => return Some(printer.operator(Operator::Ne, &operands[0], &operands[0])),
            Primitive::Select => {
                let condition = printer.expr(&operands[0]);
                return Some(c::select(printer, condition, operands));
            }
            Primitive::Shuffle(distance) => {
                return Some(Text::atom(format!(
                    "__shfl_xor_sync(0xffffffffu, {}, {distance})",
                    printer.expr(&operands[0])
                )));
            }
            // The compiler never fuses this product with a sum, whatever its flags.
            Primitive::Operator(Operator::Mul) if printer.exact && first.is_float() => {
                (if is_wide { "__dmul_rn" } else { "__fmul_rn" }).to_owned()
            }
            Primitive::Operator(_) | Primitive::Negate | Primitive::Not => return None,
            Primitive::Bitcast | Primitive::Math(UnaryOp::CountLeadingZeros | UnaryOp::CountOnes) => {
                let call = printer.call(intrinsic(primitive, first), operands);
                return Some(Text(format!("({name}){call}"), Binding::Prefix));
            }
            _ if let Some(body) = helper(primitive, first) => {
                let bits = self.type_name(if is_wide { Scalar::U64 } else { Scalar::U32 }.lanes(1));
                let body = body.replace("$T", &self.type_name(first.lanes(1))).replace("$U", &bits);
                printer.require(format!("{INLINE} {name} {}{body}", function_name(primitive)));
                return None;
            }
            _ if first.is_float() => {
                let prefix = if matches!(primitive, Primitive::Min | Primitive::Max) { "f" } else { "" };
                format!("{prefix}{}{}", function_name(primitive), if is_wide { "" } else { "f" })
            }
            _ => return None,
        };
        Some(printer.call(&function, operands))
    }

    fn assign(&self, printer: &mut Printer, variable: Slot, is_mutable: Option<bool>, value: &Expr) {
        let lanes = value.ty.lanes;
        if lanes > 1 {
            printer.require(VECTOR.to_owned());
        }
        let whole = match &*value.kind {
            _ if lanes == 1 => printer.expr(value),
            ExprKind::Variable(_) => printer.expr(value),
            ExprKind::Load(cells) if cells.aligned => {
                let scalar = printer.type_name(value.ty.scalar.lanes(1));
                Text::atom(format!("load<{scalar}, {lanes}>({})", c::address(printer, cells)))
            }
            ExprKind::Apply(Primitive::Pack, parts) => {
                let parts: Vec<_> = parts.iter().map(|part| printer.expr(part).0).collect();
                Text::atom(format!("{{{{{}}}}}", parts.join(", ")))
            }
            _ => {
                let declaration = is_mutable.map(|_| format!("{}; ", c::declaration(printer, variable)));
                let value = in_lane(printer, "lane".to_owned(), |printer| printer.expr(value));
                let name = printer.variable(variable);
                return printer
                    .line(&format!("{}LANES({lanes}) {name}[lane] = {value};", declaration.unwrap_or_default()));
            }
        };
        c::assign(printer, variable, is_mutable, whole);
    }

    fn store(&self, printer: &mut Printer, cells: &Cells, value: &Expr) {
        let assignment = |printer: &mut Printer| format!("{} = {};", cell(printer, cells), printer.expr(value));
        let line = match cells.lanes {
            1 => assignment(printer),
            _ if cells.aligned => format!("store({}, {});", c::address(printer, cells), printer.expr(value)),
            lanes => format!("LANES({lanes}) {}", in_lane(printer, "lane".to_owned(), assignment)),
        };
        printer.line(&line);
    }

    fn counter(&self, printer: &mut Printer, inner: &For) -> String {
        c::counter(printer, inner)
    }

    fn barrier(&self, _: bool) -> &'static str {
        "__syncthreads();"
    }
}

fn intrinsic(primitive: Primitive, operand: Scalar) -> &'static str {
    match (primitive, operand) {
        (Primitive::Math(UnaryOp::CountOnes), Scalar::U64) => "__popcll",
        (Primitive::Math(UnaryOp::CountOnes), _) => "__popc",
        (Primitive::Math(_), Scalar::U64) => "__clzll",
        (Primitive::Math(_), _) => "__clz",
        (_, Scalar::F32) => "__float_as_uint",
        (_, Scalar::F64) => "__double_as_longlong",
        (_, Scalar::U64) => "__longlong_as_double",
        _ => "__uint_as_float",
    }
}

/// The parameters and the body of a function that CUDA lacks without its headers.
fn helper(primitive: Primitive, operand: Scalar) -> Option<&'static str> {
    Some(match (primitive, operand) {
        (Primitive::Maximum, Scalar::F32) => {
            "(float a, float b) {
#if __CUDA_ARCH__ >= 800
    asm(\"max.NaN.f32 %0, %0, %1;\" : \"+f\"(a) : \"f\"(b));
    return a;
#else
    return a > b || a != a ? a : a == b && a == 0 ? a + b : b;
#endif
}"
        }
        (Primitive::Maximum, _) => "($T a, $T b) { return a > b || a != a ? a : a == b && a == 0 ? a + b : b; }",
        (Primitive::Minimum, _) => "($T a, $T b) { return a < b || a != a ? a : a == b && a == 0 ? -(-a - b) : b; }",
        (Primitive::FromHalf, _) => {
            "(unsigned bits) {
    float value;
    asm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(value) : \"h\"((unsigned short)bits));
    return value;
}"
        }
        (Primitive::ToHalf, _) => {
            "(float value) {
    unsigned short bits;
    asm(\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"(bits) : \"f\"(value));
    return bits;
}"
        }
        (Primitive::FromBFloat, _) => "(unsigned bits) { return __uint_as_float(bits << 16); }",
        (Primitive::ToBFloat, _) => {
            r#"(float value) {
#if __CUDA_ARCH__ >= 800
    unsigned short narrow;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow) : "f"(value));
    return narrow;
#else
    const unsigned bits = __float_as_uint(value);
    return value != value ? 0x7fc0u : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;
#endif
}"#
        }
        _ => return c::integer_helper(primitive),
    })
}
