//! Spells a kernel: its configurations, its signature and its statements.

use fusescope_manifest::{Namer, identifier};
use rustc_hash::{FxHashMap, FxHashSet};

use super::expr::type_name;
use super::{WIDTH, list, mentions};
use crate::code::{Kernel, Op, Slot, Stmt, Type, Value};

/// A value that is used once gets a name if it is spelled longer than this.
const LONGEST_OPERAND: usize = 56;

pub struct Printer<'a> {
    pub kernel: &'a Kernel,
    pub arrays: Vec<String>,
    pub scalars: Vec<String>,
    /// Of each dimension.
    pub sizes: Vec<String>,
    pub slots: FxHashMap<Slot, String>,
    /// A value without one is spelled where it is used.
    pub names: FxHashMap<Value, String>,
    /// How often each value is used, and the depth of its deepest use.
    uses: FxHashMap<Value, (usize, usize)>,
    /// The values that variables are set to.
    assigned: FxHashSet<Value>,
    namer: Namer,
    text: String,
}

/// The names of the dimensions' sizes.
pub fn size_names(kernel: &Kernel) -> Vec<String> {
    let mut namer = Namer::for_python();
    kernel
        .dimensions
        .iter()
        .map(|name| format!("BLOCK_{}", namer.fresh(&identifier(name).to_lowercase()).to_uppercase()))
        .collect()
}

pub fn definition(kernel: &Kernel) -> String {
    let mut namer = Namer::for_python();
    let arrays = kernel.arrays.iter().map(|array| namer.fresh(&format!("{}_ptr", array.label))).collect();
    let scalars = kernel.scalars.iter().map(|scalar| namer.fresh(&scalar.label)).collect();
    let (slots, names, uses, assigned, text) = Default::default();
    let mut printer =
        Printer { kernel, arrays, scalars, sizes: size_names(kernel), slots, names, uses, assigned, namer, text };
    printer.count_uses(&kernel.body, 0);
    printer.block(&kernel.body, 0);
    let Printer { arrays, scalars, sizes, text: body, .. } = printer;

    let used: Vec<_> = sizes.iter().enumerate().filter(|it| mentions(&body, it.1)).collect();
    let mut configurations: Vec<String> = Vec::new();
    for configuration in &kernel.configurations {
        let sizes: Vec<_> = used.iter().map(|(at, name)| format!("\"{name}\": {}", configuration.sizes[*at])).collect();
        let (warps, stages) = (configuration.warps, configuration.stages);
        let text = format!("triton.Config({{{}}}, num_warps={warps}, num_stages={stages})", sizes.join(", "));
        configurations.extend((!configurations.contains(&text)).then_some(text));
    }
    let quoted = |names: &[String], keeps: &dyn Fn(usize) -> bool| {
        let kept = names.iter().enumerate().filter(|it| keeps(it.0)).map(|it| format!("\"{}\"", it.1));
        Some(kept.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
    };
    let key = quoted(&scalars, &|at| !kernel.scalars[at].is_step && kernel.scalars[at].ty == Type::Signed(32));
    let restored = quoted(&arrays, &|at| kernel.arrays[at].is_updated);
    configurations.extend(key.map(|key| format!("key=[{key}]")));
    configurations.extend(restored.map(|names| format!("restore_value=[{names}]")));
    let steps = quoted(&scalars, &|at| kernel.scalars[at].is_step).map(|it| format!("(do_not_specialize=[{it}])"));

    let annotated = scalars.iter().zip(&kernel.scalars).map(|(name, scalar)| match scalar.ty {
        Type::Float(_) => format!("{name}: {}", type_name(scalar.ty)),
        _ => name.clone(),
    });
    let constants = used.iter().map(|(_, name)| format!("{name}: tl.constexpr"));
    let parameters: Vec<_> = arrays.into_iter().chain(annotated).chain(constants).collect();
    [
        list(0, "@_autotune(", &configurations, ")"),
        format!("@triton.jit{}\n", steps.unwrap_or_default()),
        list(0, &format!("def {}(", kernel.name), &parameters, "):"),
        textwrap::wrap(&kernel.summary, WIDTH - 6).iter().map(|line| format!("    # {line}\n")).collect(),
        body,
    ]
    .concat()
}

impl Printer<'_> {
    fn count_uses(&mut self, block: &[Stmt], depth: usize) {
        for statement in block {
            for value in statement.operands(self.kernel) {
                let (count, deepest) = self.uses.entry(value).or_default();
                (*count, *deepest) = (*count + 1, depth.max(*deepest));
            }
            if let Stmt::Set(all) = statement {
                self.assigned.extend(all.iter().map(|it| it.1));
            }
            statement.blocks().iter().for_each(|inner| self.count_uses(inner, depth + 1));
        }
    }

    fn line(&mut self, depth: usize, text: &str) {
        self.text.push_str(&format!("{}{text}\n", "    ".repeat(depth + 1)));
    }

    fn block(&mut self, block: &[Stmt], depth: usize) {
        let start = self.text.len();
        block.iter().for_each(|statement| self.statement(statement, depth));
        if self.text.len() == start {
            self.line(depth, "pass");
        }
    }

    fn statement(&mut self, statement: &Stmt, depth: usize) {
        match statement {
            Stmt::Let(value) => self.name(*value, depth),
            Stmt::Set(all) => self.set(all, depth),
            Stmt::Store(cells, value, line) => self.call(depth, "tl.store(", &self.access(cells, Some(*value)), *line),
            Stmt::Barrier => self.line(depth, "tl.debug_barrier()"),
            Stmt::For(counter, range, body) => {
                let is = |position: usize, bits| self.kernel.values[range[position]].op == Op::Literal(bits);
                let shown = if !is(2, 1) { &range[..] } else { &range[usize::from(is(0, 0))..2] };
                let shown: Vec<_> = shown.iter().map(|bound| self.expr(*bound)).collect();
                let name = self.namer.fresh(self.kernel.values[*counter].label.as_deref().unwrap_or("step"));
                self.line(depth, &format!("for {name} in range({}):", shown.join(", ")));
                self.names.insert(*counter, name);
                self.block(body, depth + 1);
            }
            Stmt::If(test, [then, otherwise]) => {
                self.line(depth, &format!("if {}:", self.expr(*test)));
                self.block(then, depth + 1);
                if !otherwise.is_empty() {
                    self.line(depth, "else:");
                    self.block(otherwise, depth + 1);
                }
            }
        }
    }

    fn call(&mut self, depth: usize, opening: &str, arguments: &[String], line: u32) {
        self.text.push_str(&list(depth + 1, opening, arguments, &format!(")  # line {line}")));
    }

    fn name(&mut self, value: Value, depth: usize) {
        let (definition, text) = (&self.kernel.values[value], self.definition(value));
        let is_position =
            definition.label.is_some() && matches!(definition.ty, Type::Signed(_)) && !self.kernel.is_plain(value);
        let is_simple = self.uses.get(&value) == Some(&(1, depth)) && !is_position && definition.line.is_none();
        if is_simple && text.len() <= if self.assigned.contains(&value) { WIDTH - 32 } else { LONGEST_OPERAND } {
            return;
        }
        let name = self.namer.fresh(definition.label.as_deref().unwrap_or(self.kind(value)));
        match (&definition.op, definition.line) {
            (Op::Load(cells), Some(line)) => {
                self.call(depth, &format!("{name} = tl.load("), &self.access(cells, None), line)
            }
            _ if 4 * (depth + 1) + name.len() + 3 + text.len() > WIDTH + 4 => {
                self.line(depth, &format!("{name} = ("));
                self.line(depth + 1, &text);
                self.line(depth, ")");
            }
            _ => self.line(depth, &format!("{name} = {text}")),
        }
        self.names.insert(value, name);
    }

    /// What to call a value that the source does not name.
    fn kind(&self, value: Value) -> &'static str {
        let definition = &self.kernel.values[value];
        match (&definition.op, definition.ty) {
            (_, Type::Bool) => "mask",
            (Op::Call("tl.cdiv", _), _) => "blocks",
            (Op::Call(function, _), _) => function.rsplit(['.', '_']).next().unwrap_or("value"),
            (Op::Select(..), _) => "chosen",
            (Op::Reduce(..) | Op::Dot(..), _) => "total",
            (Op::Program, _) => "program",
            (Op::Operator(..) | Op::Range(_) | Op::Broadcast(_), Type::Signed(_)) => "offsets",
            (Op::Operator("+", ..), _) => "total",
            (Op::Operator("-", ..), _) => "difference",
            (Op::Operator("*", ..), _) => "product",
            (Op::Operator("/", ..), _) => "quotient",
            _ => "value",
        }
    }

    fn set(&mut self, all: &[(Slot, Value)], depth: usize) {
        for (slot, _) in all {
            self.slots.entry(*slot).or_insert_with(|| self.namer.fresh(&self.kernel.slots[*slot]));
        }
        let spell = |(slot, value): &(Slot, Value)| {
            (self.slots[slot].clone(), self.tensor(*value, self.kernel.values[*value].dimensions))
        };
        let (names, values): (Vec<_>, Vec<_>) = all.iter().map(spell).filter(|(name, value)| name != value).unzip();
        if (0..names.len()).any(|at| values[at + 1..].iter().any(|later| mentions(later, &names[at]))) {
            return self.text.push_str(&list(depth + 1, &format!("{} = (", names.join(", ")), &values, ")"));
        }
        names.iter().zip(&values).for_each(|(name, value)| self.line(depth, &format!("{name} = {value}")));
    }
}
