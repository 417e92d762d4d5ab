//! OpenCL C 1.2. A vector of booleans is one of `int`, with all bits set for true.

use fusescope_kernel::{Array, Builtin, Cells, Expr, For, Operator, Primitive, Scalar, Slot, Space, Type};
use fusescope_manifest::{Feature, Manifest};

use super::expr::{Binding, Text, function_name};
use super::{Language, Printer, c, opencl_math};

pub struct OpenCl;

fn suffix(lanes: usize) -> String {
    if lanes == 1 { String::new() } else { lanes.to_string() }
}

fn element(array: &Array) -> String {
    match array.bytes {
        1 => "uchar".to_owned(),
        2 => "ushort".to_owned(),
        _ => OpenCl.type_name(array.scalar.lanes(1)),
    }
}

const PROCESSOR_HINTS: &str = "\
#if defined(__x86_64__) || defined(__aarch64__)
#define FUSESCOPE_STREAM(value, address) __builtin_nontemporal_store(value, address)
#define FUSESCOPE_PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define FUSESCOPE_STREAM(value, address) *(address) = (value)
#define FUSESCOPE_PREFETCH(address) prefetch(address, 1)
#endif";

const CACHE_LINE: usize = 64;

/// A vector in device memory as one value. A processor's compilers make shuffles of overlapping `vload`s, and a card's
/// cannot know that one is aligned.
fn whole_vector(printer: &mut Printer, cells: &Cells) -> Option<String> {
    let array = &printer.kernel.arrays[cells.array];
    let Space::Global { written, .. } = array.space else { return None };
    ((printer.is_serial || cells.aligned) && cells.lanes > 1).then(|| {
        let mut ty = format!("{}{}", element(array), cells.lanes);
        if printer.is_serial {
            printer.require(format!("typedef {ty} __attribute__((aligned({}))) fs_loose_{ty};", array.bytes));
            ty.insert_str(0, "fs_loose_");
        }
        format!("*(__global {}{ty} *){}", if written { "" } else { "const " }, c::address(printer, cells))
    })
}

impl Language for OpenCl {
    fn preamble(&self, manifest: &Manifest) -> String {
        let doubles =
            manifest.features.contains(&Feature::F64).then_some("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
        let contract = if manifest.exact { "OFF" } else { "ON" };
        format!("{}#pragma OPENCL FP_CONTRACT {contract}\n", doubles.unwrap_or_default())
    }

    fn open(&self, printer: &mut Printer) {
        let start = format!("__kernel __attribute__((reqd_work_group_size({}, 1, 1)))\nvoid", printer.kernel.threads);
        c::open(
            printer,
            &c::Heading { start, global: "__global ", restrict: "restrict ", shared: "__local ", element },
        );
    }

    fn type_name(&self, ty: Type) -> String {
        let scalar = match ty.scalar {
            Scalar::Bool if ty.lanes == 1 => "bool",
            Scalar::Bool | Scalar::I32 | Scalar::Index => "int",
            Scalar::U32 => "uint",
            Scalar::U64 => "ulong",
            Scalar::I64 => "long",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
        };
        format!("{scalar}{}", suffix(ty.lanes))
    }

    fn literal(&self, _: &mut Printer, scalar: Scalar, bits: u64) -> Text {
        c::literal(scalar, bits, "L", ["as_float", "as_double"])
    }

    fn builtin(&self, printer: &Printer, builtin: Builtin) -> Text {
        let function = match builtin {
            Builtin::Thread => "get_local_id",
            Builtin::Group => "get_group_id",
            Builtin::Groups => "get_num_groups",
        };
        Text(format!("({}){function}(0)", printer.type_name(Scalar::Index.lanes(1))), Binding::Prefix)
    }

    fn load(&self, printer: &mut Printer, cells: &Cells) -> Text {
        let is_narrow = printer.kernel.arrays[cells.array].bytes < 4;
        let value = match cells.lanes {
            1 => c::element(printer, cells),
            _ if let Some(vector) = whole_vector(printer, cells) => format!("({vector})"),
            lanes => format!("vload{lanes}(0, {})", c::address(printer, cells)),
        };
        Text::atom(if is_narrow { format!("convert_uint{}({value})", suffix(cells.lanes)) } else { value })
    }

    fn apply(&self, printer: &mut Printer, ty: Type, primitive: Primitive, operands: &[Expr]) -> Option<Text> {
        use Operator::*;
        let (name, first) = (self.type_name(ty), printer.resolve(operands[0].ty));
        let is_vector = ty.lanes > 1;
        // A comparison gives, and a selection takes, integers as wide as the values.
        let narrowed = |text: Text| Text::atom(format!("convert_int{}({text})", ty.lanes));
        Some(match primitive {
            Primitive::Operator(operator @ (Lt | Le | Gt | Ge | Eq | Ne)) if is_vector && first.scalar.bytes() == 8 => {
                narrowed(printer.operator(operator, &operands[0], &operands[1]))
            }
            Primitive::IsNan => {
                let text = printer.operator(Ne, &operands[0], &operands[0]);
                if is_vector && first.scalar.bytes() == 8 { narrowed(text) } else { text }
            }
            Primitive::Select => {
                let mut condition = printer.expr(&operands[0]);
                if is_vector && ty.scalar.bytes() == 8 {
                    condition = Text::atom(format!("convert_long{}({condition})", ty.lanes));
                }
                c::select(printer, condition, operands)
            }
            Primitive::Convert if is_vector => printer.call(&format!("convert_{name}"), operands),
            Primitive::Convert => c::cast(printer, &name, &operands[0]),
            Primitive::Bitcast => printer.call(&format!("as_{name}"), operands),
            Primitive::Min | Primitive::Max if ty.scalar.is_float() => {
                printer.call(&format!("f{}", function_name(primitive)), operands)
            }
            Primitive::Splat if ty.scalar == Scalar::Bool => {
                Text(format!("({name})(-{})", c::cast(printer, "int", &operands[0])), Binding::Prefix)
            }
            Primitive::Pack if ty.scalar == Scalar::Bool => {
                Text(format!("-{}", printer.call(&format!("({name})"), operands)), Binding::Prefix)
            }
            Primitive::Splat | Primitive::Pack => Text(printer.call(&format!("({name})"), operands).0, Binding::Prefix),
            Primitive::Lane(lane) => {
                let text = format!("{}.s{lane:x}", printer.expr(&operands[0]).within(Binding::Atom));
                if ty.scalar == Scalar::Bool {
                    Text(format!("{text} != 0"), Binding::Comparison)
                } else {
                    Text::atom(text)
                }
            }
            _ => {
                let is_own = ty.scalar == Scalar::F32 && printer.is_serial && !printer.exact;
                let own = opencl_math::function(primitive).filter(|_| is_own);
                let own =
                    own.or(opencl_math::by_magnitude(primitive).filter(|_| is_vector && ty.scalar == Scalar::F32));
                let body = own.or_else(|| helper(primitive))?.replace("$T", &self.type_name(first));
                let body = body.replace("$F", function_name(primitive));
                let function = format!("fs_{}_{}", function_name(primitive), self.type_name(first));
                let bits = if first.scalar.bytes() == 8 { Scalar::U64 } else { Scalar::U32 };
                let body = body.replace("$U", &self.type_name(bits.lanes(ty.lanes))).replace("$N", &suffix(ty.lanes));
                printer.require(format!("static {name} {function}{body}"));
                printer.call(&function, operands)
            }
        })
    }

    fn assign(&self, printer: &mut Printer, variable: Slot, is_mutable: Option<bool>, value: &Expr) {
        let value = printer.expr(value);
        c::assign(printer, variable, is_mutable, value);
    }

    fn store(&self, printer: &mut Printer, cells: &Cells, value: &Expr) {
        let array = &printer.kernel.arrays[cells.array];
        let mut value = printer.expr(value).0;
        if array.bytes < 4 {
            value = format!("convert_{}{}({value})", element(array), suffix(cells.lanes));
        }
        let streams = matches!(array.space, Space::Global { streams: true, .. });
        let line = match cells.lanes {
            1 => format!("{} = {value};", c::element(printer, cells)),
            lanes if streams && cells.aligned && lanes * array.bytes == CACHE_LINE => {
                printer.require(PROCESSOR_HINTS.to_owned());
                format!(
                    "FUSESCOPE_STREAM({value}, (__global {}{lanes} *){});",
                    element(array),
                    c::address(printer, cells)
                )
            }
            _ if let Some(vector) = whole_vector(printer, cells) => format!("{vector} = {value};"),
            lanes => format!("vstore{lanes}({value}, 0, {});", c::address(printer, cells)),
        };
        printer.line(&line);
    }

    fn prefetch(&self, printer: &mut Printer, cells: &Cells) {
        printer.require(PROCESSOR_HINTS.to_owned());
        let address = c::address(printer, cells);
        printer.line(&format!("FUSESCOPE_PREFETCH({address});"));
    }

    fn counter(&self, printer: &mut Printer, inner: &For) -> String {
        c::counter(printer, inner)
    }

    fn barrier(&self, orders_globals: bool) -> &'static str {
        if orders_globals {
            "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
        } else {
            "barrier(CLK_LOCAL_MEM_FENCE);"
        }
    }
}

/// The parameters and the body of a function that OpenCL lacks. `$N` stands for the suffix of a vector type.
fn helper(primitive: Primitive) -> Option<&'static str> {
    Some(match primitive {
        Primitive::Maximum => {
            "($T a, $T b) {
    const $T larger = a > b || a != a ? a : b;
    return a == b ? as_$T(as_$U(a) & as_$U(b)) : larger;
}"
        }
        Primitive::Minimum => {
            "($T a, $T b) {
    const $T smaller = a < b || a != a ? a : b;
    return a == b ? as_$T(as_$U(a) | as_$U(b)) : smaller;
}"
        }
        Primitive::FromHalf => {
            "($T bits) {
    const ushort$N narrow = convert_ushort$N(bits);
    return vload_half$N(0, (const half *)&narrow);
}"
        }
        Primitive::ToHalf => {
            "($T a) {
    ushort$N narrow;
    vstore_half$N_rte(a, 0, (half *)&narrow);
    return convert_uint$N(narrow);
}"
        }
        Primitive::FromBFloat => "($T bits) { return as_float$N(bits << 16); }",
        Primitive::ToBFloat => {
            "($T a) {
    const $U bits = as_$U(a);
    return a != a ? ($U)(0x7fc0u) : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;
}"
        }
        _ => return c::integer_helper(primitive),
    })
}
