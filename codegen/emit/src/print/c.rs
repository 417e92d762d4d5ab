//! What CUDA and OpenCL C spell alike.

use fusescope_kernel::{Array, Cells, Expr, For, Primitive, Scalar, Slot, Space};

use super::Printer;
use super::expr::{Binding, Text};

/// `long` is the suffix of a 64-bit integer. `from_bits` spells a float that has no digits.
pub fn literal(scalar: Scalar, bits: u64, long: &str, from_bits: [&str; 2]) -> Text {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    Text::number(match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::U32 => format!("{bits}u"),
        Scalar::U64 => format!("{bits}U{long}"),
        Scalar::I32 if bits as i32 == i32::MIN => "(-2147483647 - 1)".to_owned(),
        Scalar::I64 if bits as i64 == i64::MIN => format!("(-9223372036854775807{long} - 1)"),
        Scalar::I32 | Scalar::Index => (bits as i32).to_string(),
        Scalar::I64 => format!("{}{long}", bits as i64),
        Scalar::F32 if single.is_finite() => format!("{single:?}f"),
        Scalar::F64 if double.is_finite() => format!("{double:?}"),
        Scalar::F32 => format!("{}({bits:#x}u)", from_bits[0]),
        Scalar::F64 => format!("{}({bits:#x}U{long})", from_bits[1]),
    })
}

pub fn cast(printer: &mut Printer, to: &str, value: &Expr) -> Text {
    Text(format!("({to}){}", printer.expr(value).within(Binding::Prefix)), Binding::Prefix)
}

/// `condition` is already spelled.
pub fn select(printer: &mut Printer, condition: Text, operands: &[Expr]) -> Text {
    let [then, otherwise] = [1, 2].map(|position| printer.expr(&operands[position]).operand());
    Text(format!("{} ? {then} : {otherwise}", condition.within(Binding::Comparison)), Binding::Loose)
}

pub fn element(printer: &mut Printer, cells: &Cells) -> String {
    format!("{}[{}]", printer.array(cells.array), printer.expr(&cells.offset))
}

pub fn address(printer: &mut Printer, cells: &Cells) -> String {
    format!("&{}", element(printer, cells))
}

/// The type and the name.
pub fn declaration(printer: &mut Printer, variable: Slot) -> String {
    format!("{} {}", printer.type_name(printer.kernel.variables[variable].ty), printer.variable(variable))
}

pub fn assign(printer: &mut Printer, variable: Slot, is_mutable: Option<bool>, value: Text) {
    let target = match is_mutable {
        Some(true) => declaration(printer, variable),
        Some(false) => format!("const {}", declaration(printer, variable)),
        None => printer.variable(variable),
    };
    printer.line(&format!("{target} = {value};"));
}

pub fn counter(printer: &mut Printer, inner: &For) -> String {
    if inner.unroll {
        printer.line("#pragma unroll");
    }
    declaration(printer, inner.counter)
}

/// The words of one language in the start of a kernel.
pub struct Heading {
    /// What stands before the name.
    pub start: String,
    pub global: &'static str,
    pub restrict: &'static str,
    pub shared: &'static str,
    pub element: fn(&Array) -> String,
}

pub fn open(printer: &mut Printer, heading: &Heading) {
    let kernel = printer.kernel;
    let (mut parameters, mut locals) = (Vec::new(), Vec::new());
    for (slot, array) in kernel.arrays.iter() {
        let (element, name) = ((heading.element)(array), printer.array(slot));
        match array.space {
            Space::Global { written, may_alias, .. } => {
                let (constant, restrict) =
                    (if written { "" } else { "const " }, if may_alias { "" } else { heading.restrict });
                parameters.push(format!("{}{constant}{element} *{restrict}{name}", heading.global));
            }
            Space::Shared(length) => locals.push(format!("{}{element} {name}[{}];", heading.shared, length.max(1))),
            Space::Thread(length) => locals.push(format!("{element} {name}[{}];", length.max(1))),
        }
    }
    parameters.extend(kernel.parameters.iter().map(|slot| format!("const {}", declaration(printer, *slot))));
    printer.line(&format!("// {}", kernel.summary));
    printer.list(&format!("{} {}(", heading.start, kernel.name), &parameters, ") {");
    printer.indented(|printer| locals.iter().for_each(|local| printer.line(local)));
}

/// The parameters and the body of a helper for signed integers. `$T` stands for their type, `$U` for its unsigned twin.
pub fn integer_helper(primitive: Primitive) -> Option<&'static str> {
    Some(match primitive {
        Primitive::FloorDiv => "($T a, $T b) { return a / b - (a % b < 0); }",
        Primitive::FloorMod => "($T a, $T b) { return a % b + (a % b < 0 ? b : 0); }",
        Primitive::IntPow => {
            "($T base, $T exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    $U result = 1, factor = base;
    for ($U rest = exponent; rest != 0; rest >>= 1, factor *= factor) {
        if (rest & 1) result *= factor;
    }
    return result;
}"
        }
        _ => return None,
    })
}
