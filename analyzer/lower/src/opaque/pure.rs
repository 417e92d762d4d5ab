//! Operations that touch no memory: those that the user says so of, and constants of other dialects.

use fusescope_ir::{BinaryOp, BufferKind, Contents, Index, Opaque};
use fusescope_mlir::{Attribute, Container, Operation, Syntax, Tree, Type, ValueId};

use super::{BODILESS, UNKNOWN, is_bounded, keep_alive};
use crate::build::Checkpoint;
use crate::operands::{Item, result};
use crate::{Lowered, Lowering, Refusal, require, unmodelled};

/// What `--assume-pure` calls an operation: `@callee` for a call, and otherwise its name.
pub fn pure_name(op: &Operation) -> String {
    let callee = op.attribute("callee").and_then(Attribute::as_symbol).or_else(|| crate::symbols::name(op));
    match callee.filter(|_| op.name.ends_with(".call")) {
        Some(callee) => format!("@{callee}"),
        None => op.name.to_string(),
    }
}

/// Whether one of `names` is the operation's, or its callee's.
pub fn is_named(op: &Operation, names: &[String]) -> bool {
    !names.is_empty() && (names.contains(&pure_name(op)) || names.iter().any(|name| **name == *op.name))
}

fn are_scalars(tree: &Tree, values: &[ValueId]) -> bool {
    values.iter().all(|value| tree.type_of(*value).scalar().is_some())
}

impl Lowering<'_> {
    /// Gives an operation that was refused a meaning after all, if it is assumed pure.
    pub fn assumed_pure(&mut self, op: &Operation, refusal: Refusal, start: (&Checkpoint, usize)) -> Lowered {
        let is_used = op.results.iter().any(|result| self.usage.of(*result).count > 0);
        let is_scalar = op.regions.is_empty() && are_scalars(self.tree, &op.operands);
        let is_scalar = is_scalar && are_scalars(self.tree, &op.results);
        let fits = !is_used || is_scalar || !self.is_inseparable;
        if !fits || op.syntax == Syntax::Broken {
            return Err(refusal);
        }
        if !is_named(op, &self.reading.assume_pure) {
            // An operation without a use is there for its effect.
            let gives_data = is_used && op.results.iter().all(|result| self.element(*result).is_ok());
            let would_help = gives_data && op.regions.is_empty() && (is_scalar || !is_bounded(self.tree, op));
            return Err(match refusal {
                Refusal::Unmodelled(reason) if would_help && [UNKNOWN, BODILESS].contains(&&*reason) => {
                    unmodelled(format!("{reason}; if it touches no memory, pass `--assume-pure {}`", pure_name(op)))
                }
                _ => refusal,
            });
        }
        self.ir.roll_back(start.0);
        self.forget_spelled_out(start.1);
        let assumption = format!("{} touches no memory, and any buffer that it returns is fresh", pure_name(op));
        self.origins.wrappers.assumptions.insert(assumption + " (--assume-pure)");
        match (is_used, is_scalar) {
            (false, _) => op.results.iter().for_each(|result| self.bind(*result, Item::Other(None))),
            (true, true) => op.results.iter().try_for_each(|result| self.look_up(op, *result))?,
            (true, false) => self.with_fresh_results(op),
        }
        Ok(())
    }

    /// A pure function of scalars is a read-only table with one subscript for each operand. So it is part of a
    /// statement, and moves and repeats as freely as arithmetic. The table has no data, so nothing can run it.
    fn look_up(&mut self, op: &Operation, result: ValueId) -> Lowered {
        let mut subscripts = Vec::new();
        for operand in &op.operands {
            let value = self.scalar(*operand)?;
            // As an affine subscript, it would lose its type and be held to the table's bounds.
            let is_affine = self.ir.as_affine(value).is_some();
            subscripts.push(if is_affine { self.ir.binary(BinaryOp::Or, value, value) } else { value });
        }
        let name = pure_name(op);
        let why = format!("{name} is assumed pure, but what it computes is not known");
        let kind = BufferKind::Initialized(Contents::new(move || Err(why.clone())));
        let table = self.ir.buffer(&name, self.element(result)?, vec![Index::from(1); subscripts.len()], kind);
        self.origins.wrappers.tables.insert(table, result);
        let value = self.ir.load(table, subscripts);
        self.define(result, value.into())
    }

    /// An opaque node that writes only its results, which overlap nothing.
    fn with_fresh_results(&mut self, op: &Operation) {
        let reason = "it is assumed pure, but what it computes is not known".to_owned();
        let mut node = Opaque { name: op.name.to_string(), reason, reads: Vec::new(), writes: Vec::new(), at: op.at };
        for (value, _) in self.outer_uses(op) {
            node.reads.extend(self.share(value));
        }
        self.define_unknown(node, &op.results);
    }

    /// ONNX-MLIR's weights.
    pub(super) fn krnl_global(&mut self, op: &Operation) -> Lowered {
        let value = result(op)?;
        require(self.is(value, Container::MemRef) && op.operands.is_empty(), "it does not only give a memref")?;
        let (element, shape) = (self.element(value)?, self.shape_from(value, &[])?);
        let label = op.attribute("name").and_then(Attribute::as_str).unwrap_or(self.name(value));
        let contents = match op.attribute("value") {
            Some(Attribute::Elements(elements)) => self.tree.contents(op.id(), elements),
            _ => Contents::Elided(label.to_owned()),
        };
        let buffer = self.ir.buffer(self.name(value), element, shape, BufferKind::Initialized(contents));
        self.origins.buffers.insert(buffer, value);
        // Weights are constant, but nothing keeps a program from storing to them.
        if self.usage.of(value).last_write.is_some() {
            keep_alive(&mut self.ir.program, buffer);
            self.ir.program.buffers[buffer].live_out = true;
        }
        self.give(op, self.ir.view(buffer))
    }

    /// The address of an LLVM global is a constant, which only operations that keep their text can use.
    pub(super) fn address(&mut self, op: &Operation) -> Option<Lowered> {
        let pointer = result(op).ok().filter(|it| matches!(self.tree.type_of(*it), Type::Other(_)))?;
        self.bind(pointer, Item::Other(None));
        Some(Ok(()))
    }
}
