//! Spells the kernel IR. One printer walks it, and asks a [`Language`] for the words.

mod c;
mod cuda;
mod expr;
pub mod launcher;
mod opencl;
mod opencl_math;
mod wgsl;
mod wgsl_helpers;

use std::collections::HashMap;

use fusescope_kernel::{Builtin, Cells, Expr, For, Kernel, Primitive, Scalar, Slot, Space, Stmt, Type};
use fusescope_manifest::{Feature, Manifest, Namer, comment};
use fusescope_mapping::per_backend;

use expr::Text;

/// What differs between the languages. Every `Type` and `Scalar` here has its index resolved.
trait Language {
    /// What the file needs before its helpers.
    fn preamble(&self, manifest: &Manifest) -> String;
    /// Writes everything up to the kernel's first statement, and leaves its block open.
    fn open(&self, printer: &mut Printer);
    fn type_name(&self, ty: Type) -> String;
    fn literal(&self, printer: &mut Printer, scalar: Scalar, bits: u64) -> Text;
    fn builtin(&self, printer: &Printer, builtin: Builtin) -> Text;
    fn load(&self, printer: &mut Printer, cells: &Cells) -> Text;
    /// `None` where the spelling that the languages share will do.
    fn apply(&self, printer: &mut Printer, ty: Type, primitive: Primitive, operands: &[Expr]) -> Option<Text>;
    /// With a `Some`, also declares the variable, and tells whether it may change.
    fn assign(&self, printer: &mut Printer, variable: Slot, is_mutable: Option<bool>, value: &Expr);
    fn store(&self, printer: &mut Printer, cells: &Cells, value: &Expr);
    fn prefetch(&self, _: &mut Printer, _: &Cells) {}
    /// The declaration of a loop's counter, without its value. Writes any line that must stand before the loop.
    fn counter(&self, printer: &mut Printer, inner: &For) -> String;
    /// One that `orders_globals` also lets threads exchange values through device memory.
    fn barrier(&self, orders_globals: bool) -> &'static str;
}

/// The source file of these kernels.
pub fn source(manifest: &Manifest, kernels: &[Kernel]) -> String {
    let language = per_backend::<&dyn Language>(manifest.target, [&cuda::Cuda, &opencl::OpenCl, &wgsl::Wgsl]);
    let (mut helpers, mut bodies) = (Vec::new(), String::new());
    let mut names = Namer::default();
    kernels.iter().for_each(|kernel| _ = names.fresh(&kernel.name));
    let names = names.inner();
    for (number, kernel) in kernels.iter().enumerate() {
        let mut printer = Printer {
            language,
            kernel,
            number,
            exact: manifest.exact,
            is_serial: manifest.written_for().is_serial(),
            namer: names.clone(),
            variables: HashMap::new(),
            arrays: HashMap::new(),
            helpers: &mut helpers,
            text: &mut bodies,
            depth: 0,
            source_line: None,
            vector_arrays: Vec::new(),
            lane: None,
        };
        printer.line("");
        language.open(&mut printer);
        printer.block(&kernel.body);
        printer.line("}");
    }
    let title = format!("// The kernels of @{}, written by fusescope.\n", comment(&manifest.function));
    let helpers: String = helpers.iter().map(|helper| format!("\n{helper}\n")).collect();
    [title, language.preamble(manifest), helpers, bodies].concat()
}

/// What a device needs for a kernel.
pub fn features(kernel: &Kernel) -> Vec<Feature> {
    let mut scalars: Vec<Scalar> = kernel.arrays.iter().map(|(_, array)| array.scalar).collect();
    kernel.visit(&mut |expr| scalars.push(kernel.resolve(expr.ty.scalar)), &mut |_| {});
    let feature = |scalar: &Scalar| match scalar {
        Scalar::F64 => Some(Feature::F64),
        Scalar::I64 | Scalar::U64 => Some(Feature::I64),
        _ => None,
    };
    scalars.iter().filter_map(feature).collect()
}

struct Printer<'a> {
    language: &'a dyn Language,
    kernel: &'a Kernel,
    /// Of the kernel, in its file.
    number: usize,
    exact: bool,
    /// The launch shape is one for a processor.
    is_serial: bool,
    namer: Namer,
    variables: HashMap<Slot, String>,
    arrays: HashMap<Slot, String>,
    /// The functions that the file needs, each after those that it calls.
    helpers: &'a mut Vec<String>,
    text: &'a mut String,
    depth: usize,
    source_line: Option<u32>,
    /// In WGSL: the arrays that are declared as arrays of vectors.
    vector_arrays: Vec<Slot>,
    /// In CUDA, which has no arithmetic on vectors: the lane that is being spelled.
    lane: Option<String>,
}

impl Printer<'_> {
    fn line(&mut self, text: &str) {
        if !text.is_empty() {
            self.text.push_str(&"    ".repeat(self.depth));
        }
        self.text.push_str(text);
        if let Some(line) = self.source_line.take() {
            self.text.push_str(&format!("  // line {line}"));
        }
        self.text.push('\n');
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.depth += 1;
        write(self);
        self.depth -= 1;
    }

    /// Writes `opening`, then the entries one to a line, then `closing`.
    fn list(&mut self, opening: &str, entries: &[String], closing: &str) {
        self.line(&format!("{opening}\n    {}{closing}", entries.join(",\n    ")));
    }

    fn require(&mut self, helper: String) {
        if !self.helpers.contains(&helper) {
            self.helpers.push(helper);
        }
    }

    fn variable(&mut self, slot: Slot) -> String {
        self.variables.entry(slot).or_insert_with(|| self.namer.fresh(&self.kernel.variables[slot].label)).clone()
    }

    fn array(&mut self, slot: Slot) -> String {
        self.arrays.entry(slot).or_insert_with(|| self.namer.fresh(&self.kernel.arrays[slot].label)).clone()
    }

    fn resolve(&self, ty: Type) -> Type {
        self.kernel.resolve(ty.scalar).lanes(ty.lanes)
    }

    fn type_name(&self, ty: Type) -> String {
        self.language.type_name(self.resolve(ty))
    }

    fn block(&mut self, block: &[Stmt]) {
        self.indented(|this| block.iter().for_each(|statement| this.statement(statement)));
    }

    fn statement(&mut self, statement: &Stmt) {
        let language = self.language;
        match statement {
            Stmt::Let(slot, value) => language.assign(self, *slot, Some(false), value),
            Stmt::Var(slot, value) => language.assign(self, *slot, Some(true), value),
            Stmt::Set(slot, value) => language.assign(self, *slot, None, value),
            Stmt::Store(cells, value) => language.store(self, cells, value),
            Stmt::Prefetch(cells) => language.prefetch(self, cells),
            Stmt::For(inner) => {
                let (counter, name) = (language.counter(self, inner), self.variable(inner.counter));
                let (from, below) = (self.expr(&inner.from), self.expr(&inner.below).operand());
                let step = if inner.step.as_index() == Some(1) {
                    "++".to_owned()
                } else {
                    format!(" += {}", self.expr(&inner.step))
                };
                self.line(&format!("for ({counter} = {from}; {name} < {below}; {name}{step}) {{"));
                self.block(&inner.body);
                self.line("}");
            }
            Stmt::If(condition, then, otherwise) => self.branch("", condition, then, otherwise),
            Stmt::Barrier => {
                let is_exchanged = |space| matches!(space, Space::Global { written: true, may_alias: true, .. });
                self.line(language.barrier(self.kernel.arrays.iter().any(|(_, array)| is_exchanged(array.space))));
            }
            Stmt::Line(line) => self.source_line = Some(*line),
        }
    }

    fn branch(&mut self, start: &str, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let condition = self.expr(condition);
        self.line(&format!("{start}if ({condition}) {{"));
        self.block(then);
        match otherwise {
            [] => {}
            [Stmt::If(condition, then, otherwise)] => return self.branch("} else ", condition, then, otherwise),
            _ => {
                self.line("} else {");
                self.block(otherwise);
            }
        }
        self.line("}");
    }
}
