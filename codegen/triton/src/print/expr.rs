//! Spells values.

use fusescope_interp::decode_float;
use fusescope_ir::ScalarType;
use fusescope_mapping::tile_form::Dimensions;

use super::kernel::Printer;
use super::tuple;
use crate::code::{Cells, Op, Type, Value, members};

/// How tightly an expression holds together, as Python has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Comparison,
    Or,
    Xor,
    And,
    Shift,
    Sum,
    Product,
    Sign,
    Atom,
}

struct Text(String, Binding);

impl Text {
    fn atom(text: String) -> Self {
        Self(text, Binding::Atom)
    }

    fn within(self, least: Binding) -> String {
        if self.1 >= least { self.0 } else { format!("({})", self.0) }
    }
}

pub fn type_name(ty: Type) -> String {
    match ty {
        Type::Bool => "tl.int1".to_owned(),
        Type::Signed(bits) => format!("tl.int{bits}"),
        Type::Unsigned(bits) => format!("tl.uint{bits}"),
        Type::Float(ScalarType::BF16) => "tl.bfloat16".to_owned(),
        Type::Float(ty) => format!("tl.float{}", ty.bits()),
    }
}

/// A number as Python has it, unless Triton would lose some of its bits.
fn number(ty: Type, bits: u64) -> Option<String> {
    let Type::Float(float) = ty else {
        return Some(if matches!(ty, Type::Signed(_)) { (bits as i64).to_string() } else { bits.to_string() });
    };
    let value = decode_float(float, bits);
    match value {
        _ if value == 0.0 && value.is_sign_negative() => None,
        _ if value.is_nan() => Some("float(\"nan\")".to_owned()),
        _ if value.is_infinite() => Some(format!("float(\"{value}\")")),
        // Near the ends of its range, an `f32`'s shortest spelling may lie outside, and Triton would take it as `f64`.
        _ if float == ScalarType::F64 || !(1e-37..1e38).contains(&value.abs()) => Some(format!("{value:?}")),
        _ => Some(format!("{:?}", value as f32)),
    }
}

/// Whether Triton takes a Python float as an `f32`, and loses nothing.
fn is_usual(value: f64) -> bool {
    !value.is_finite() || value == 0.0 || (f64::from(value as f32) == value && (value as f32).is_normal())
}

impl Printer<'_> {
    /// As the whole right side of an assignment, or an argument.
    pub(super) fn expr(&self, value: Value) -> String {
        self.text(value, self.kernel.values[value].dimensions).0
    }

    /// The same, but a tensor of its type even if it is a number.
    pub(super) fn tensor(&self, value: Value, within: Dimensions) -> String {
        if self.kernel.is_plain(value) { self.filled(value, 0) } else { self.text(value, within).0 }
    }

    pub(super) fn definition(&self, value: Value) -> String {
        self.operation(value, self.kernel.values[value].dimensions).0
    }

    /// The arguments of a load or a store, with what stands between the pointers and the mask.
    pub(super) fn access(&self, cells: &Cells, stored: Option<Value>) -> Vec<String> {
        let (array, dimensions) = (&self.arrays[cells.array], self.kernel.values[cells.offset].dimensions);
        let pointers = match self.kernel.values[cells.offset].op {
            Op::Literal(0) => array.clone(),
            _ => {
                // The terms of a difference may wrap, and a pointer would widen each by itself.
                let offset = self.text(cells.offset, dimensions);
                let least = if offset.0.contains('-') { Binding::Product } else { Binding::Sum };
                format!("{array} + {}", offset.within(least))
            }
        };
        let mask = cells.mask.map(|mask| format!("mask={}", self.tensor(mask, dimensions)));
        let other = (mask.is_some() && stored.is_none()).then(|| "other=0".to_owned());
        let stored = stored.map(|value| self.argument(value, dimensions));
        [pointers].into_iter().chain(stored).chain(mask).chain(other).collect()
    }

    fn shape(&self, dimensions: Dimensions) -> Vec<String> {
        members(dimensions).map(|dimension| self.sizes[dimension].clone()).collect()
    }

    /// A tensor of these dimensions, with one scalar everywhere.
    fn filled(&self, scalar: Value, dimensions: Dimensions) -> String {
        let (shape, ty) = (self.shape(dimensions).join(", "), self.kernel.values[scalar].ty);
        match self.kernel.values[scalar].op {
            Op::Literal(0) if dimensions != 0 => format!("tl.zeros([{shape}], {})", type_name(ty)),
            Op::Literal(bits) => match number(ty, bits) {
                Some(number) => format!("tl.full([{shape}], {number}, {})", type_name(ty)),
                None => format!("(tl.full([{shape}], 0.0, {}) * -1.0)", type_name(ty)),
            },
            _ => format!("tl.full([{shape}], {}, {})", self.expr(scalar), type_name(ty)),
        }
    }

    /// As a part of an expression with these dimensions.
    fn text(&self, value: Value, within: Dimensions) -> Text {
        match self.names.get(&value) {
            Some(name) => expanded(Text::atom(name.clone()), self.kernel.values[value].dimensions, within),
            None => self.operation(value, within),
        }
    }

    /// Of a function, which takes a number of Python's as 32 bits.
    fn argument(&self, value: Value, within: Dimensions) -> String {
        let is_default = matches!(self.kernel.values[value].ty, Type::F32 | Type::Signed(32) | Type::Bool);
        if is_default { self.text(value, within).0 } else { self.tensor(value, within) }
    }

    fn operation(&self, value: Value, within: Dimensions) -> Text {
        let definition = &self.kernel.values[value];
        let (ty, own) = (definition.ty, definition.dimensions);
        let whole = match &definition.op {
            Op::Literal(bits) => return self.literal(value, *bits),
            Op::Argument(position) => self.scalars[*position].clone(),
            Op::BlockSize(dimension) => self.sizes[*dimension].clone(),
            Op::Range(dimension) => format!("tl.arange(0, {})", self.sizes[*dimension]),
            Op::Program => "tl.program_id(0)".to_owned(),
            Op::Counter => unreachable!("its loop has named it"),
            Op::Current(slot) => self.slots[slot].clone(),
            Op::Operator(operator, left, right) => return self.operator(operator, [*left, *right], within),
            Op::Call(function, operands) => {
                // Only Triton's own functions take numbers for tensors.
                let takes_numbers = matches!(*function, "tl.minimum" | "tl.maximum" | "_minimum" | "_maximum");
                let operands = operands.iter().map(|it| match *function {
                    "tl.cdiv" => self.expr(*it),
                    "_from_fp8" | "_to_fp8" => self.text(*it, within).0,
                    _ if takes_numbers => self.argument(*it, within),
                    _ => self.tensor(*it, within),
                });
                return Text::atom(format!("{function}({})", operands.collect::<Vec<_>>().join(", ")));
            }
            Op::Select(test, yes, no) => {
                let are_plain = self.kernel.is_plain(*yes) && self.kernel.is_plain(*no);
                let yes = if are_plain { self.argument(*yes, within) } else { self.text(*yes, within).0 };
                return Text::atom(format!(
                    "tl.where({}, {yes}, {})",
                    self.text(*test, within).0,
                    self.text(*no, within).0
                ));
            }
            Op::Convert(operand) if self.kernel.is_plain(*operand) => match (ty, self.kernel.values[*operand].ty) {
                (_, Type::Float(_)) => format!("tl.full([], {}, {})", self.expr(*operand), type_name(ty)),
                _ => format!("tl.cast({}, {})", self.expr(*operand), type_name(ty)),
            },
            Op::Convert(operand) | Op::Bitcast(operand) => {
                let how = if matches!(definition.op, Op::Bitcast(_)) { ", bitcast=True" } else { "" };
                let is_plain = self.kernel.is_plain(*operand);
                let operand =
                    if is_plain { self.filled(*operand, 0) } else { self.text(*operand, within).within(Binding::Atom) };
                return Text::atom(format!("{operand}.to({}{how})", type_name(ty)));
            }
            Op::Broadcast(operand) if self.kernel.values[*operand].dimensions == 0 => self.filled(*operand, own),
            Op::Broadcast(operand) => {
                format!("tl.broadcast_to({}, {})", self.text(*operand, own).0, tuple(&self.shape(own)))
            }
            Op::Reduce([function, combine], operand, dimension) => {
                let axis = members(self.kernel.values[*operand].dimensions).position(|it| Some(it) == *dimension);
                let more = axis
                    .map(|axis| axis.to_string())
                    .into_iter()
                    .chain((!combine.is_empty()).then(|| combine.to_string()));
                format!("{function}({})", [self.expr(*operand)].into_iter().chain(more).collect::<Vec<_>>().join(", "))
            }
            Op::Dot(left, right, sums) => {
                let mut arguments: Vec<_> = [*left, *right].into_iter().chain(*sums).map(|it| self.expr(it)).collect();
                let precision = if self.kernel.takes_tf32 { "tf32" } else { "ieee" };
                match self.kernel.values[*left].ty {
                    Type::F32 => arguments.push(format!("input_precision=\"{precision}\"")),
                    _ if ty != Type::F32 => arguments.push(format!("out_dtype={}", type_name(ty))),
                    _ => {}
                }
                format!("tl.dot({})", arguments.join(", "))
            }
            Op::Load(cells) => format!("tl.load({})", self.access(cells, None).join(", ")),
        };
        expanded(Text::atom(whole), own, within)
    }

    /// Beside a tensor, a number takes that tensor's type, if it is small enough to get there.
    fn literal(&self, value: Value, bits: u64) -> Text {
        let ty = self.kernel.values[value].ty;
        let is_small = match ty {
            Type::Float(float) => is_usual(decode_float(float, bits)),
            Type::Bool => return Text::atom(if bits == 0 { "False" } else { "True" }.to_owned()),
            Type::Signed(_) => i32::try_from(bits as i64).is_ok(),
            Type::Unsigned(_) => i32::try_from(bits).is_ok(),
        };
        match number(ty, bits).filter(|_| is_small) {
            Some(number) if number.starts_with('-') => Text(number, Binding::Sign),
            Some(number) => Text::atom(number),
            None => Text::atom(self.filled(value, 0)),
        }
    }

    fn operator(&self, operator: &str, [left, right]: [Value; 2], within: Dimensions) -> Text {
        let (binding, tighter) = match operator {
            "*" | "/" | "//" | "%" => (Binding::Product, Binding::Sign),
            "+" | "-" => (Binding::Sum, Binding::Product),
            // Few remember how these bind beside arithmetic.
            "<<" | ">>" => (Binding::Shift, Binding::Sign),
            "&" => (Binding::And, Binding::Sign),
            "^" => (Binding::Xor, Binding::Sign),
            "|" => (Binding::Or, Binding::Sign),
            _ => (Binding::Comparison, Binding::Sum),
        };
        let (first, second) = (self.text(left, within), self.text(right, within));
        let chains = first.1 == binding && binding != Binding::Comparison;
        Text(
            format!("{} {operator} {}", first.within(if chains { binding } else { tighter }), second.within(tighter)),
            binding,
        )
    }
}

/// With a new axis for each dimension that it lacks.
fn expanded(text: Text, own: Dimensions, within: Dimensions) -> Text {
    if own == 0 || own == within {
        return text;
    }
    let axes: Vec<_> = members(within).map(|it| if own >> it & 1 == 1 { ":" } else { "None" }).collect();
    Text::atom(format!("{}[{}]", text.within(Binding::Atom), axes.join(", ")))
}
