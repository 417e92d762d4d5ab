//! WGSL. Each kernel binds its buffers in group 0 from binding 0, and then one uniform with its scalars.

use fusescope_ir::UnaryOp;
use fusescope_kernel::{Builtin, Cells, Expr, For, Kernel, Operator, Primitive, Scalar, Slot, Space, Type};
use fusescope_manifest::Manifest;

use super::expr::{Binding, Text};
use super::{Language, Printer, wgsl_helpers};

pub struct Wgsl;

/// The lanes of each entry of an array: more than 1 if all of its accesses are whole, aligned vectors.
fn entry_lanes(kernel: &Kernel, array: Slot) -> usize {
    let mut widths = Vec::new();
    kernel.visit(&mut |_| {}, &mut |cells| {
        widths.extend((cells.array == array).then_some(if cells.aligned { cells.lanes } else { 1 }));
    });
    widths.dedup();
    match (&widths[..], &kernel.arrays[array]) {
        ([lanes], array) if array.bytes == 4 && matches!(array.space, Space::Global { .. }) => *lanes,
        _ => 1,
    }
}

/// The entry that holds the cells, if one does.
fn entry(printer: &mut Printer, cells: &Cells) -> Option<String> {
    let is_entry = printer.kernel.arrays[cells.array].bytes >= 4
        && (cells.lanes == 1 || printer.vector_arrays.contains(&cells.array));
    is_entry.then(|| format!("{}[{}]", printer.array(cells.array), printer.expr(&(&cells.offset / cells.lanes as i64))))
}

fn lanes_of(cells: &Cells) -> impl Iterator<Item = Cells> {
    (0..cells.lanes as i64).map(|lane| Cells { offset: &cells.offset + lane, lanes: 1, ..cells.clone() })
}

/// For an element of 1 or 2 bytes: the word that holds it, its first bit there, and its mask.
fn field(printer: &mut Printer, cells: &Cells) -> (String, String, String) {
    let bytes = printer.kernel.arrays[cells.array].bytes as i64;
    let word = format!("{}[{}]", printer.array(cells.array), printer.expr(&(&cells.offset / (4 / bytes))));
    let shift = printer.expr(&(&cells.offset % (4 / bytes) * (8 * bytes)));
    (word, format!("u32({shift})"), format!("{:#x}u", (1 << (8 * bytes)) - 1))
}

impl Language for Wgsl {
    fn preamble(&self, _: &Manifest) -> String {
        String::new()
    }

    fn open(&self, printer: &mut Printer) {
        let (kernel, number) = (printer.kernel, printer.number);
        printer.line(&format!("// {}", kernel.summary));
        let (mut bindings, mut locals) = (0.., Vec::new());
        let mut binding = || format!("@group(0) @binding({})", bindings.next().unwrap_or_default());
        for (slot, array) in kernel.arrays.iter() {
            // All kernels declare their buffers at the top of the module.
            let name = printer.namer.fresh(&format!("k{number}_{}", array.label));
            printer.arrays.insert(slot, name.clone());
            let lanes = entry_lanes(kernel, slot);
            printer.vector_arrays.extend((lanes > 1).then_some(slot));
            let ty = self.type_name(array.scalar.lanes(lanes));
            match array.space {
                Space::Global { written, .. } => {
                    let access = if written { "read_write" } else { "read" };
                    let ty = if written && array.bytes < 4 { "atomic<u32>" } else { &ty };
                    printer.line(&format!("{} var<storage, {access}> {name}: array<{ty}>;", binding()));
                }
                Space::Shared(length) => {
                    printer.line(&format!("var<workgroup> {name}: array<{ty}, {}>;", length.max(1)))
                }
                Space::Thread(length) => locals.push(format!("var {name}: array<{ty}, {}>;", length.max(1))),
            }
        }
        if !kernel.parameters.is_empty() {
            let (ty, uniform) = (
                printer.namer.fresh(&format!("k{number}_Scalars")),
                printer.namer.fresh(&format!("k{number}_scalars")),
            );
            let names: Vec<_> = kernel.parameters.iter().map(|slot| printer.variable(*slot)).collect();
            let types = kernel.parameters.iter().map(|slot| printer.type_name(kernel.variables[*slot].ty));
            let fields: Vec<_> = names.iter().zip(types).map(|(name, ty)| format!("{name}: {ty}")).collect();
            printer.line(&format!("struct {ty} {{ {} }}", fields.join(", ")));
            printer.line(&format!("{} var<uniform> {uniform}: {ty};", binding()));
            locals.extend(names.iter().map(|name| format!("let {name} = {uniform}.{name};")));
        }
        let builtins = [
            "@builtin(local_invocation_index) thread_id: u32",
            "@builtin(workgroup_id) group_id: vec3<u32>",
            "@builtin(num_workgroups) group_count: vec3<u32>",
        ];
        printer.line(&format!("\n@compute @workgroup_size({})", kernel.threads));
        printer.list(&format!("fn {}(", kernel.name), &builtins.map(str::to_owned), ") {");
        printer.indented(|printer| locals.iter().for_each(|local| printer.line(local)));
    }

    fn type_name(&self, ty: Type) -> String {
        let scalar = match ty.scalar {
            Scalar::Bool => "bool",
            Scalar::I32 | Scalar::Index => "i32",
            Scalar::U32 => "u32",
            Scalar::U64 => "u64",
            Scalar::I64 => "i64",
            Scalar::F32 => "f32",
            Scalar::F64 => "f64",
        };
        if ty.lanes == 1 { scalar.to_owned() } else { format!("vec{}<{scalar}>", ty.lanes) }
    }

    fn literal(&self, printer: &mut Printer, scalar: Scalar, bits: u64) -> Text {
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        Text::number(match scalar {
            Scalar::Bool => (bits != 0).to_string(),
            Scalar::U32 => format!("{bits}u"),
            Scalar::U64 => format!("{bits}lu"),
            Scalar::I32 | Scalar::Index => (bits as i32).to_string(),
            Scalar::I64 if bits as i64 == i64::MIN => "(-9223372036854775807li - 1li)".to_owned(),
            Scalar::I64 => format!("{}li", bits as i64),
            Scalar::F32 if single.is_finite() => format!("{single:?}f"),
            Scalar::F64 if double.is_finite() => format!("{double:?}lf"),
            Scalar::F64 => format!("f64({})", self.literal(printer, Scalar::F32, (double as f32).to_bits().into())),
            Scalar::F32 => {
                // An infinity or a NaN is an error in a constant expression.
                printer.require("fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }".to_owned());
                format!("from_bits({bits:#x}u)")
            }
        })
    }

    fn builtin(&self, _: &Printer, builtin: Builtin) -> Text {
        Text::atom(match builtin {
            Builtin::Thread => "i32(thread_id)",
            Builtin::Group => "i32(group_id.y * group_count.x + group_id.x)",
            Builtin::Groups => "i32(group_count.y * group_count.x)",
        })
    }

    fn load(&self, printer: &mut Printer, cells: &Cells) -> Text {
        if let Some(entry) = entry(printer, cells) {
            return Text::atom(entry);
        }
        if cells.lanes > 1 {
            let lanes: Vec<_> = lanes_of(cells).map(|lane| self.load(printer, &lane).0).collect();
            return Text::atom(format!("vec{}({})", cells.lanes, lanes.join(", ")));
        }
        let (mut word, shift, mask) = field(printer, cells);
        if matches!(printer.kernel.arrays[cells.array].space, Space::Global { written: true, .. }) {
            word = format!("atomicLoad(&{word})");
        }
        Text(format!("({word} >> {shift}) & {mask}"), Binding::Loose)
    }

    fn apply(&self, printer: &mut Printer, ty: Type, primitive: Primitive, operands: &[Expr]) -> Option<Text> {
        let (name, first) = (self.type_name(ty), printer.resolve(operands[0].ty));
        let infix = |printer: &mut Printer, sign: &str, right: &Expr| {
            let [a, b] = [&operands[0], right].map(|operand| printer.expr(operand).within(Binding::Prefix));
            Text(format!("{a} {sign} {b}"), Binding::Loose)
        };
        let function = match primitive {
            Primitive::Operator(Operator::And) if ty.lanes > 1 => return Some(infix(printer, "&", &operands[1])),
            Primitive::Operator(Operator::Or) if ty.lanes > 1 => return Some(infix(printer, "|", &operands[1])),
            Primitive::Operator(Operator::Shl) => return Some(infix(printer, "<<", &operands[1].convert(Scalar::U32))),
            Primitive::Operator(Operator::Shr) => return Some(infix(printer, ">>", &operands[1].convert(Scalar::U32))),
            Primitive::FloatRem => return Some(infix(printer, "%", &operands[1])),
            Primitive::Select => {
                // Without brackets, `a < b, c > d` would read as a template.
                let [otherwise, then] = [2, 1].map(|position| printer.expr(&operands[position]).operand());
                return Some(Text::atom(format!("select({otherwise}, {then}, {})", printer.expr(&operands[0]))));
            }
            Primitive::Lane(lane) => {
                return Some(Text::atom(format!("{}[{lane}]", printer.expr(&operands[0]).within(Binding::Atom))));
            }
            Primitive::Convert if first.scalar == Scalar::I32 && ty.scalar == Scalar::U64 => {
                return Some(printer.call(&name, &[operands[0].convert(Scalar::I64)]));
            }
            Primitive::Convert | Primitive::Splat | Primitive::Pack => name,
            Primitive::Bitcast => format!("bitcast<{name}>"),
            Primitive::Math(UnaryOp::AbsF) => "abs".to_owned(),
            Primitive::Math(UnaryOp::RoundEven) => "round".to_owned(),
            Primitive::Math(UnaryOp::Rsqrt) => "inverseSqrt".to_owned(),
            Primitive::Math(UnaryOp::CountLeadingZeros) => "countLeadingZeros".to_owned(),
            Primitive::Math(UnaryOp::CountOnes) => "countOneBits".to_owned(),
            _ => wgsl_helpers::require(printer, primitive, first, ty)?,
        };
        Some(printer.call(&function, operands))
    }

    fn assign(&self, printer: &mut Printer, variable: Slot, is_mutable: Option<bool>, value: &Expr) {
        let keyword = is_mutable.map_or("", |is_mutable| if is_mutable { "var " } else { "let " });
        let line = format!("{keyword}{} = {};", printer.variable(variable), printer.expr(value));
        printer.line(&line);
    }

    fn store(&self, printer: &mut Printer, cells: &Cells, value: &Expr) {
        let bytes = printer.kernel.arrays[cells.array].bytes;
        if let Some(entry) = entry(printer, cells) {
            let line = format!("{entry} = {};", printer.expr(value));
            printer.line(&line);
        } else if bytes < 4 && cells.aligned && cells.lanes * bytes >= 4 {
            for (first, cell) in lanes_of(cells).enumerate().step_by(4 / bytes) {
                let (word, _, mask) = field(printer, &cell);
                let part = |lane: usize| {
                    let value = printer.expr(&value.lane(first + lane)).within(Binding::Prefix);
                    format!("(({value} & {mask}) << {}u)", 8 * bytes * lane)
                };
                let parts: Vec<_> = (0..4 / bytes).map(part).collect();
                printer.line(&format!("atomicStore(&{word}, {});", parts.join(" | ")));
            }
        } else if cells.lanes > 1 {
            lanes_of(cells).enumerate().for_each(|(lane, cell)| self.store(printer, &cell, &value.lane(lane)));
        } else {
            // Other threads own the rest of the word.
            let ((word, shift, mask), value) = (field(printer, cells), printer.expr(value).within(Binding::Prefix));
            printer.line(&format!(
                "atomicXor(&{word}, (((atomicLoad(&{word}) >> {shift}) ^ {value}) & {mask}) << {shift});"
            ));
        }
    }

    fn counter(&self, printer: &mut Printer, inner: &For) -> String {
        format!("var {}", printer.variable(inner.counter))
    }

    fn barrier(&self, orders_globals: bool) -> &'static str {
        if orders_globals { "storageBarrier(); workgroupBarrier();" } else { "workgroupBarrier();" }
    }
}
