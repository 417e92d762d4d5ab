//! Reductions along a dimension, and those that are matrix products.

use fusescope_interp::encode_float;
use fusescope_ir::contraction::sums_of_products;
use fusescope_ir::{BinaryOp, BufferId, Loop, LoopMode, Node, Reduction, ScalarType};
use fusescope_transform::write;

use super::{Lowering, Variable};
use crate::code::{Op, Type, Value};

impl Lowering<'_> {
    /// Until they are closed, the reductions have a partial result for each point along the dimension.
    pub(super) fn open_reductions<'r>(
        &mut self,
        mode: &'r LoopMode,
        dimension: usize,
    ) -> Vec<(&'r Reduction, Variable)> {
        let LoopMode::Reduction(all) = mode else { return Vec::new() };
        all.iter().map(|reduction| (reduction, self.start_over(reduction, self.around | 1 << dimension))).collect()
    }

    /// Gives the variable as it was.
    fn start_over(&mut self, reduction: &Reduction, dimensions: u64) -> Variable {
        let ty = self.rewriter.buffer(reduction.buffer).element;
        let value = Some(self.constant(ty, write::identity(reduction.op, ty)));
        let partial = Variable { value, dimensions, masks: self.masks.len(), is_partial: true };
        self.variables.insert(reduction.buffer, partial).expect("a reduction has a private scalar")
    }

    pub(super) fn close_reductions(&mut self, totals: Vec<(&Reduction, Variable)>, dimension: usize) {
        for (reduction, total) in totals {
            let terms = self.read_plainly(reduction.buffer);
            let terms = self.broadcast(terms, 1 << dimension);
            let reduced = self.reduce(reduction.op, self.rewriter.buffer(reduction.buffer).element, terms, dimension);
            self.add_to(reduction, total, reduced);
        }
    }

    fn add_to(&mut self, reduction: &Reduction, total: Variable, value: Value) {
        self.variables.insert(reduction.buffer, total);
        let (old, ty) = (self.read(reduction.buffer), self.rewriter.buffer(reduction.buffer).element);
        let is_first = reduction.op == BinaryOp::AddF && self.as_float(old) == Some(0.0);
        let new = if is_first { value } else { self.binary(reduction.op, ty, old, value) };
        self.assign(reduction.buffer, new, None);
    }

    fn reduce(&mut self, op: BinaryOp, ty: ScalarType, terms: Value, dimension: usize) -> Value {
        use BinaryOp::*;
        let functions = match op {
            AddF | AddI => ["tl.sum", ""],
            MaximumF => ["_max_or_nan", ""],
            MinimumF => ["_min_or_nan", ""],
            MaxNumF | MaxSI | MaxUI => ["tl.max", ""],
            MinNumF | MinSI | MinUI => ["tl.min", ""],
            Or if ty == ScalarType::BOOL => ["tl.max", ""],
            And if ty == ScalarType::BOOL => ["tl.min", ""],
            Or => ["tl.reduce", "_or"],
            And => ["tl.reduce", "_and"],
            Xor => ["tl.reduce", "_xor"],
            _ => ["tl.reduce", "_multiply"],
        };
        let terms = match op {
            _ if ty.is_float() => terms,
            MaxSI | MinSI => self.signed(terms),
            MaxUI | MinUI => self.unsigned(ty, terms),
            _ => terms,
        };
        // Triton would widen small integers itself.
        let wide = if self.ty(terms).bits() < 32 { Type::Signed(32) } else { self.ty(terms) };
        let (terms, rest) = (self.convert(terms, wide), self.dimensions(terms) & !(1 << dimension));
        let total = self.shaped(Op::Reduce(functions, terms, Some(dimension)), wide, rest);
        if ty.is_float() { total } else { self.wrap(ty, total) }
    }

    /// Tidying may have left another statement than the one that was recognised.
    pub(super) fn is_product(&self, inner: &Loop) -> bool {
        let is_alone = matches!(&inner.body[..], [Node::Statement(it)] if it.accesses.iter().filter(|it| it.is_write()).count() == 1);
        self.form.products.contains_key(&inner.var) && is_alone && sums_of_products(inner).len() == 1
    }

    pub(super) fn product(&mut self, inner: &Loop) {
        let LoopMode::Reduction(totals) = &inner.mode else { unreachable!("a product sums") };
        let (found, reduction) = (sums_of_products(inner).remove(0), &totals[0]);
        let (depth, operand) = (self.form.loops[&inner.var], Type::of(self.form.products[&inner.var]));
        let (ty, sides, outer_masks) =
            (Type::of(self.rewriter.buffer(reduction.buffer).element), self.around, self.masks.len());
        let (rows, columns) = (sides & ((1 << depth) - 1), sides & !((1 << depth) - 1));
        // The sums can start from the total, unless they will be scaled or only some of them count.
        let has_scale = operand != ty
            && (found.factors.iter().any(|it| matches!(found.statement.op(*it), fusescope_ir::Op::Binary(..)))
                || found.left.iter().chain(&found.right).any(|it| self.is_scaled(it.buffer)));
        let is_direct = !has_scale && self.variables[&reduction.buffer].masks == outer_masks;
        let total = (!is_direct).then(|| self.start_over(reduction, sides));
        let mut scale = 1.0;
        self.in_blocks(inner, |this| {
            let mut factors = this.values_of(found.statement, found.factors);
            if this.dimensions(factors[0]) & columns != 0 || this.dimensions(factors[1]) & rows != 0 {
                factors.reverse();
            }
            let end = this.masks.get(outer_masks).map(|mask| mask.value);
            let [left, right] = [(factors[0], rows), (factors[1], columns)].map(|(factor, side)| {
                let (factor, own) = if has_scale { this.unscaled(factor, operand) } else { (factor, 1.0) };
                scale *= own;
                let mut factor = this.convert(factor, operand);
                if let Some(end) = end.filter(|end| !this.is_zero_unless(factor, *end)) {
                    let zero = this.number(operand, 0);
                    factor = this.select(end, factor, zero);
                }
                if this.dimensions(factor) & !(side | 1 << depth) != 0 {
                    this.refuse("cannot multiply factors that both change with the row and the column");
                }
                this.broadcast(factor, side | 1 << depth)
            });
            let old = this.read(reduction.buffer);
            let is_zero = this.as_float(old).map_or(this.as_literal(old) == Some(0), |it| it == 0.0);
            let old = (!is_zero).then(|| this.broadcast(old, sides));
            let sums = this.shaped(Op::Dot(left, right, old), ty, sides);
            this.label(sums, &this.rewriter.buffer(reduction.buffer).name);
            this.variables.entry(reduction.buffer).and_modify(|variable| variable.value = Some(sums));
        });
        if let Some(total) = total {
            let mut sums = self.read(reduction.buffer);
            if scale != 1.0 {
                let scale = self.add(Op::Literal(encode_float(ScalarType::F32, scale)), ty);
                sums = self.operate("*", sums, scale);
            }
            self.add_to(reduction, total, sums);
        }
    }

    fn is_scaled(&self, buffer: BufferId) -> bool {
        let value = self.variables.get(&buffer).and_then(|variable| variable.value);
        value.is_some_and(|value| matches!(self.op(value), Op::Operator("*", a, b) if [a, b].iter().any(|it| self.as_float(**it).is_some())))
    }

    /// A factor that was widened from `narrow` and scaled by a constant, as those two.
    fn unscaled(&self, factor: Value, narrow: Type) -> (Value, f64) {
        let is_widened = |value| matches!(self.op(value), Op::Convert(inner) if self.ty(*inner) == narrow);
        let Op::Operator("*", left, right) = *self.op(factor) else { return (factor, 1.0) };
        let split = |(value, scale)| Some((value, self.as_float(scale)?)).filter(|_| is_widened(value));
        [(left, right), (right, left)].into_iter().find_map(split).unwrap_or((factor, 1.0))
    }

    /// Whether it is a load that gives zero wherever a test fails.
    fn is_zero_unless(&self, value: Value, test: Value) -> bool {
        match self.op(value) {
            Op::Convert(inner) => self.is_zero_unless(*inner, test),
            Op::Load(cells) => cells.mask.is_some_and(|mask| self.implies(mask, test)),
            _ => false,
        }
    }

    fn implies(&self, mask: Value, test: Value) -> bool {
        mask == test
            || matches!(*self.op(mask), Op::Operator("&", a, b) if self.implies(a, test) || self.implies(b, test))
    }
}
