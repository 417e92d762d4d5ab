//! Loops and branches. One that differs from point to point of a block runs for all of them, under a mask.

use fusescope_ir::{Access, AccessKind, Branch, BufferId, Condition, Define, Index, Loop, LoopMode, Node, accesses};
use fusescope_mapping::Footprint;
use fusescope_transform::Axis;

use super::memory::Element;
use super::{Lowering, Mask};
use crate::code::{Op, Slot, Stmt, Type, Value};

impl Lowering<'_> {
    pub(super) fn block(&mut self, block: &[Node]) {
        for node in block {
            match node {
                Node::Allocate(buffer) => self.allocate(*buffer),
                Node::Statement(statement) => self.statement(statement),
                Node::Loop(inner) => self.any_loop(inner),
                Node::If(branch) => self.branch(branch),
                Node::Define(define) => self.symbol(define),
                Node::Call(call) => self.block(&call.body),
                Node::Opaque(opaque) => self.refuse(&format!("cannot run '{}'", opaque.name)),
            }
        }
        for node in block {
            if let Node::Allocate(buffer) = node {
                self.variables.remove(buffer);
            }
        }
    }

    fn symbol(&mut self, define: &Define) {
        let access =
            Access { kind: AccessKind::Read, buffer: define.from, subscripts: Vec::new(), when: None, at: define.at };
        let value = self.load(&Element { access: &access, computed: Vec::new(), when: None });
        let value = self.signed(value);
        let value = self.convert(value, self.index);
        self.bind(define.symbol, value);
    }

    fn under(&mut self, test: Value, write: impl FnOnce(&mut Self)) {
        self.masks.push(Mask { value: test, end: None });
        write(self);
        self.masks.pop();
    }

    fn branch(&mut self, Branch { condition, then, otherwise, .. }: &Branch) {
        let test = self.condition(condition);
        if self.dimensions(test) == 0 {
            return self.choose(test, [then, otherwise]);
        }
        self.under(test, |this| this.block(then));
        let opposite = self.condition(&condition.negated());
        self.under(opposite, |this| this.block(otherwise));
    }

    /// A branch that the whole program takes the same way.
    fn choose(&mut self, test: Value, arms: [&[Node]; 2]) {
        let carried = self.carry(&arms.concat());
        let (variables, before, mut after) =
            (self.variables.clone(), self.unsynchronized.clone(), Footprint::default());
        let arms = arms.map(|arm| {
            (self.variables, self.unsynchronized) = (variables.clone(), before.clone());
            let written = self.nested(|this| {
                this.block(arm);
                let mut changed = carried.clone();
                changed.retain(|(buffer, _)| this.variables[buffer].value != variables[buffer].value);
                this.set(&changed);
            });
            after.extend(&self.unsynchronized);
            written
        });
        self.unsynchronized = after;
        self.push(Stmt::If(test, arms));
        self.resume(&carried);
    }

    /// Puts each variable that a block changes in a slot of its own, with all its dimensions.
    fn carry(&mut self, block: &[Node]) -> Vec<(BufferId, Slot)> {
        let written = accesses(block).into_iter().filter(|access| access.is_write()).map(|access| access.buffer);
        let mut carried: Vec<(BufferId, Slot)> = Vec::new();
        for buffer in written.filter(|buffer| self.variables.contains_key(buffer)) {
            if carried.iter().all(|it| it.0 != buffer) {
                carried.push((buffer, self.kernel.slots.len()));
                self.kernel.slots.push(self.rewriter.buffer(buffer).name.clone());
            }
        }
        self.set(&carried);
        carried
    }

    fn set(&mut self, carried: &[(BufferId, Slot)]) {
        let value = |&(buffer, slot): &(BufferId, Slot)| {
            let value = self.read_plainly(buffer);
            (slot, self.broadcast(value, self.variables[&buffer].dimensions))
        };
        let values = carried.iter().map(value).collect();
        self.push(Stmt::Set(values));
    }

    fn resume(&mut self, carried: &[(BufferId, Slot)]) {
        for &(buffer, slot) in carried {
            let (ty, dimensions) = (Type::of(self.rewriter.buffer(buffer).element), self.variables[&buffer].dimensions);
            let value = self.define(Op::Current(slot), ty, dimensions);
            self.variables.entry(buffer).and_modify(|variable| variable.value = Some(value));
        }
    }

    fn any_loop(&mut self, inner: &Loop) {
        self.at = inner.at;
        let (masks, around) = (self.masks.len(), self.around);
        match (self.form.loops.get(&inner.var), &inner.body[..]) {
            (Some(_), _) if self.is_product(inner) => self.product(inner),
            (Some(&dimension), _) => {
                let totals = self.open_reductions(&inner.mode, dimension);
                self.in_blocks(inner, |this| this.block(&inner.body));
                self.close_reductions(totals, dimension);
            }
            (None, [Node::If(guard)]) if self.form.skipping == Some(inner.var) => self.skipping_loop(inner, guard),
            (None, _) => self.plain_loop(inner),
        }
        debug_assert_eq!((masks, around), (self.masks.len(), self.around));
    }

    /// Runs `body` for each block of a loop's iterations.
    pub(super) fn in_blocks(&mut self, inner: &Loop, body: impl FnOnce(&mut Self)) {
        let (axis, zero) = (Axis::of(inner), self.number(self.index, 0));
        let one_block = |this: &mut Self, start| {
            let (masks, around) = (this.masks.len(), this.around);
            this.enter(&axis, start);
            body(this);
            this.masks.truncate(masks);
            this.around = around;
        };
        if self.is_one_block(&axis) {
            return one_block(self, zero);
        }
        let (count, size) = (self.index(&inner.upper), self.block_size(self.form.loops[&inner.var]));
        let range = [zero, self.greatest(count), size];
        self.repeat(inner, &format!("{}_start", self.rewriter.name(inner.var)), range, one_block);
    }

    fn plain_loop(&mut self, inner: &Loop) {
        let ([zero, one], count) = ([0, 1].map(|it| self.number(self.index, it)), self.index(&inner.upper));
        if count == one {
            self.positions.insert(inner.var, zero);
            return self.block(&inner.body);
        }
        let range = [zero, self.greatest(count), one];
        self.repeat(inner, self.rewriter.name(inner.var), range, |this, counter| {
            this.bind(inner.var, counter);
            if this.dimensions(count) == 0 {
                return this.block(&inner.body);
            }
            let is_inside = this.operate("<", counter, count);
            this.under(is_inside, |this| this.block(&inner.body));
        });
    }

    /// Leaves out the iterations in which no point passes the guard. Bounds do that without stopping a pipeline.
    fn skipping_loop(&mut self, inner: &Loop, guard: &Branch) {
        let (mut starts, mut ends, mut others) = (vec![Index::default()], vec![inner.upper.clone()], Vec::new());
        for part in guard.condition.conjuncts() {
            match part {
                Condition::AtLeastZero(index) if index.is_linear_in(inner.var) && index.uses(inner.var) => {
                    let (factor, rest) = (index.coefficient(inner.var), index.replace(inner.var, &0.into()));
                    if factor < 0 {
                        ends.push(rest.floor_div(-factor) + 1)
                    } else {
                        starts.push((-rest).ceil_div(factor))
                    }
                }
                _ => others.push(part.clone()),
            }
        }
        let [start, end] = [Index::max_of(starts), Index::min_of(ends)].map(|bound| self.index(&bound));
        let range = [self.across("tl.min", start), self.across("tl.max", end), self.number(self.index, 1)];
        self.repeat(inner, self.rewriter.name(inner.var), range, |this, counter| {
            this.bind(inner.var, counter);
            if others.is_empty() {
                return this.block(&guard.then);
            }
            let passes = this.condition(&Condition::all(others));
            let passes = this.convert(passes, Type::Signed(32));
            let any = this.across("tl.max", passes);
            let any = this.operate_with(">", any, 0);
            this.choose(any, [&guard.then, &[]]);
        });
    }

    fn across(&mut self, function: &'static str, value: Value) -> Value {
        if self.dimensions(value) == 0 {
            value
        } else {
            self.shaped(Op::Reduce([function, ""], value, None), self.ty(value), 0)
        }
    }

    /// The largest count among the points that take part.
    fn greatest(&mut self, mut count: Value) -> Value {
        let tests = Vec::from_iter(self.masks.iter().map(|mask| mask.value).filter(|_| self.dimensions(count) != 0));
        if let Some(test) = self.all(tests) {
            let zero = self.number(self.index, 0);
            count = self.select(test, count, zero);
        }
        self.across("tl.max", count)
    }

    fn repeat(&mut self, inner: &Loop, label: &str, range: [Value; 3], body: impl FnOnce(&mut Self, Value)) {
        let (carried, before) = (self.carry(&inner.body), self.unsynchronized.clone());
        let mut touched = Footprint::of(self.rewriter, &inner.body);
        touched.retain(|buffer| !self.variables.contains_key(&buffer));
        // The iterations of a parallel loop meet only in scratch, of which blocks have their own.
        let is_apart = inner.mode != LoopMode::Sequential && self.form.loops.contains_key(&inner.var);
        if is_apart {
            self.synchronize_with(&touched);
        }
        let mut counter = range[0];
        let written = self.nested(|this| {
            counter = this.define(Op::Counter, Type::Signed(32), 0);
            this.label(counter, label);
            this.resume(&carried);
            let position = this.convert(counter, this.index);
            body(this, position);
            this.set(&carried);
            if !is_apart {
                this.synchronize_with(&touched);
            }
        });
        // It may not run at all.
        self.unsynchronized.extend(&before);
        self.push(Stmt::For(counter, range, written));
        self.resume(&carried);
    }
}
