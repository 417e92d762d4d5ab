//! The Python function that checks its tensors, allocates the rest and launches the kernels.

use std::collections::BTreeMap;

use fusescope_ir::ScalarType;
use fusescope_manifest::{
    Buffer, BufferOrigin, Formula, Manifest, Namer, Names, Output, ScalarOrigin, Step, comment, scalar_type,
};

use super::kernel::size_names;
use super::{list, mentions, tuple};
use crate::Kernel;

struct Launcher<'a> {
    manifest: &'a Manifest,
    names: Names<'a>,
    kernels: &'a [Kernel],
    text: String,
}

pub fn definition(manifest: &Manifest, kernels: &[Kernel], name: &str, namer: &mut Namer) -> String {
    let arrays = manifest.buffers.iter().filter_map(|buffer| match buffer.origin {
        BufferOrigin::Argument { argument, .. } => Some((argument, buffer)),
        _ => None,
    });
    let (positions, arrays): (Vec<_>, Vec<_>) = arrays.unzip();
    let mut parameters: BTreeMap<_, _> =
        positions.into_iter().zip(arrays.iter().map(|it| (it.name.clone(), described(it)))).collect();
    for scalar in &manifest.scalars {
        if let ScalarOrigin::Argument { argument } = scalar.origin {
            parameters.insert(argument, (scalar.name.clone(), scalar.ty.clone()));
        }
    }
    let count = parameters.keys().last().map_or(0, |last| last + 1);
    let parameter = |at| parameters.remove(&at).unwrap_or_else(|| (namer.fresh("unused"), "anything".to_owned()));
    let parameters: Vec<_> = (0..count).map(parameter).collect();
    let meanings: String = parameters.iter().map(|(name, meaning)| format!("    {name}: {meaning}\n")).collect();
    let names: Vec<_> = parameters.into_iter().map(|it| it.0).collect();
    let summary = format!("Runs @{}. Tensors are contiguous, and on one device.", comment(&manifest.function));
    let text =
        list(0, &format!("def {name}("), &names, "):") + &format!("    \"\"\"{summary}\n\n{meanings}    \"\"\"\n");

    let mut launcher = Launcher { manifest, names: manifest.names(), kernels, text };
    launcher.check(&arrays);
    launcher.take_scalars();
    for buffer in &manifest.buffers {
        if let BufferOrigin::Constant { file } = &buffer.origin {
            let copy = if buffer.written { ".clone()" } else { "" };
            let arguments = [format!("\"{file}\""), shape(&buffer.shape), dtype(buffer), "device".to_owned()];
            launcher.text += &list(1, &format!("{} = _constant(", buffer.name), &arguments, &format!("){copy}"));
        }
    }
    if !manifest.steps.is_empty() {
        launcher.line(1, "with _current(device):");
        launcher.steps(&manifest.steps, 2);
    }
    launcher.give_results();
    launcher.text
}

impl Launcher<'_> {
    fn line(&mut self, indent: usize, text: &str) {
        self.text += &format!("{}{text}\n", "    ".repeat(indent));
    }

    fn check(&mut self, arrays: &[&Buffer]) {
        let first = arrays.first().map(|buffer| buffer.name.clone()).unwrap_or_default();
        self.line(1, &format!("device = _device({first})"));
        for scalar in &self.manifest.scalars {
            let ScalarOrigin::Extent { argument, dimension } = scalar.origin else { continue };
            let is_source =
                |it: &&&Buffer| matches!(it.origin, BufferOrigin::Argument { argument: own, .. } if own == argument);
            let Buffer { name, shape, .. } = arrays.iter().find(is_source).expect("an extent is an array's");
            self.line(1, &format!("{} = _extent(\"{name}\", {name}, {}, {dimension})", scalar.name, shape.len()));
        }
        for buffer in arrays {
            let arguments = [
                format!("\"{}\"", buffer.name),
                buffer.name.clone(),
                shape(&buffer.shape),
                dtype(buffer),
                "device".into(),
            ];
            self.text += &list(1, "_check(", &arguments, ")");
        }
        let apart = arrays
            .iter()
            .filter(|buffer| !buffer.may_overlap)
            .map(|it| format!("{0}={0}", it.name))
            .collect::<Vec<_>>();
        let written: Vec<_> =
            arrays.iter().filter(|it| it.written && !it.may_overlap).map(|it| format!("\"{}\"", it.name)).collect();
        if !written.is_empty() && apart.len() > 1 {
            self.text += &list(1, "_check_apart(", &[vec![tuple(&written)], apart].concat(), ")");
        }
    }

    fn take_scalars(&mut self) {
        for scalar in self.manifest.scalars.iter().filter(|it| matches!(it.origin, ScalarOrigin::Argument { .. })) {
            let (name, ty) = (&scalar.name, scalar_type(&scalar.ty));
            let value =
                if ty.is_float() { format!("float({name})") } else { format!("_signed({name}, {})", ty.bits()) };
            self.line(1, &format!("{name} = {value}"));
        }
    }

    fn steps(&mut self, steps: &[Step], indent: usize) {
        if steps.is_empty() {
            self.line(indent, "pass");
        }
        for step in steps {
            match step {
                Step::Allocate { buffer } => {
                    let buffer = self.names.buffer(buffer);
                    let arguments =
                        [shape(&buffer.shape), format!("dtype={}", dtype(buffer)), "device=device".to_owned()];
                    self.text += &list(indent, &format!("{} = torch.empty(", buffer.name), &arguments, ")");
                }
                Step::Launch { kernel, .. } => self.launch(kernel, indent),
                Step::Loop { scalar, count, steps } => {
                    self.line(indent, &format!("for {scalar} in range({}):", formula(count)));
                    self.steps(steps, indent + 1);
                }
                Step::If { test, then, otherwise } => {
                    self.line(indent, &format!("if {} >= 0:", formula(test)));
                    self.steps(then, indent + 1);
                    if !otherwise.is_empty() {
                        self.line(indent, "else:");
                        self.steps(otherwise, indent + 1);
                    }
                }
                Step::Read { scalar, buffer } => {
                    let bits = scalar_type(&self.names.buffer(buffer).element).bits();
                    self.line(indent, &format!("{scalar} = _signed({buffer}.flatten()[0].item(), {bits})"));
                }
            }
        }
    }

    fn launch(&mut self, name: &str, indent: usize) {
        let code = &self.kernels[self.names.position_of_kernel(name)];
        let (kernel, sizes) = (self.names.kernel(name), size_names(code));
        let factors = code.grid.iter().map(|(count, dimension)| match dimension {
            Some(dimension) => format!("triton.cdiv({}, blocks[\"{}\"])", formula(count), sizes[*dimension]),
            None => operand(count),
        });
        let programs = factors.reduce(|all, next| format!("{all} * {next}")).unwrap_or("1".to_owned());
        let lambda = if mentions(&programs, "blocks") { "lambda blocks: " } else { "" };
        self.line(indent, &format!("grid = {lambda}({programs},)"));
        let buffers = kernel.buffers.iter().zip(&code.arrays).map(|(binding, array)| {
            let buffer = self.names.buffer(&binding.name);
            // Tuning restores what a trial has changed, which PyTorch refuses for a tensor that needs a gradient.
            let is_restored = array.is_updated && matches!(buffer.origin, BufferOrigin::Argument { .. });
            let is_bits = matches!(scalar_type(&buffer.element), ScalarType::F8(_));
            let how = [(is_restored, ".detach()"), (is_bits, ".view(torch.uint8)")];
            how.iter().filter(|it| it.0).fold(binding.name.clone(), |text, it| text + it.1)
        });
        let fusion = if self.manifest.exact { "**_exactly()" } else { "enable_fp_fusion=True" }.to_owned();
        let arguments: Vec<_> =
            buffers.chain(kernel.scalars.iter().map(|it| it.name.clone())).chain([fusion]).collect();
        self.text += &list(indent, &format!("{name}[grid]("), &arguments, ")");
    }

    /// Each is a tensor of its own.
    fn give_results(&mut self) {
        let all = &self.manifest.results;
        let result = |(position, Output { buffer, shape: own }): (usize, &Output)| {
            let source = self.names.buffer(buffer);
            let is_fresh =
                source.origin == BufferOrigin::Result && all[..position].iter().all(|it| it.buffer != *buffer);
            let view = if *own == source.shape { String::new() } else { format!(".view({})", shape(own)) };
            format!("{buffer}{view}{}", if is_fresh { "" } else { ".clone()" })
        };
        match &all.iter().enumerate().map(result).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => self.line(1, &format!("return {only}")),
            several => self.text += &list(1, "return (", several, ")"),
        }
    }
}

fn described(buffer: &Buffer) -> String {
    let extents: Vec<_> = buffer.shape.iter().map(formula).collect();
    format!("{}[{}]{}", buffer.element, extents.join(", "), if buffer.written { ", which is written" } else { "" })
}

fn dtype(buffer: &Buffer) -> String {
    let name = match (scalar_type(&buffer.element), &buffer.element[..]) {
        (_, "f8E4M3FN") => "float8_e4m3fn".to_owned(),
        (_, "f8E5M2") => "float8_e5m2".to_owned(),
        (ScalarType::BOOL, _) => "bool".to_owned(),
        (ScalarType::BF16, _) => "bfloat16".to_owned(),
        (ty, _) => format!("{}{}", if ty.is_float() { "float" } else { "int" }, 8 * ty.bytes()),
    };
    format!("torch.{name}")
}

fn shape(extents: &[Formula]) -> String {
    tuple(&extents.iter().map(formula).collect::<Vec<_>>())
}

fn formula(whole: &Formula) -> String {
    let all = |parts: &[Formula], spell: fn(&Formula) -> String, between| {
        parts.iter().map(spell).collect::<Vec<_>>().join(between)
    };
    match whole {
        Formula::Add(parts) => all(parts, formula, " + ").replace("+ -", "- "),
        Formula::Mul(parts) => all(parts, operand, " * "),
        Formula::Min(parts) => format!("min({})", all(parts, formula, ", ")),
        Formula::Max(parts) => format!("max({})", all(parts, formula, ", ")),
        Formula::FloorDiv(inner, divisor) => format!("{} // {divisor}", operand(inner)),
        Formula::Mod(inner, divisor) => format!("{} % {divisor}", operand(inner)),
        Formula::Number(number) => number.to_string(),
        Formula::Scalar(name) => name.clone(),
    }
}

fn operand(part: &Formula) -> String {
    let is_loose = matches!(part, Formula::Add(_) | Formula::Mul(_) | Formula::FloorDiv(..) | Formula::Mod(..));
    if is_loose { format!("({})", formula(part)) } else { formula(part) }
}
