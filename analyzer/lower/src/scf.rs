//! The `scf` dialect, and `cf.assert`.

use fusescope_ir::{BinaryOp, Condition, Index, LoopOrigin, ScalarType};
use fusescope_mlir::{Operation, ValueId};

use super::arith::Elementwise;
use super::build::Scalar;
use super::carried::Slot;
use super::nests::OpenLoop;
use super::operands::{Item, body, integers, leading, operands, segments};
use super::{Lowered, Lowering, malformed, opaque, require, unmodelled};

impl<'a> Lowering<'a> {
    pub fn scf(&mut self, op: &'a Operation, name: &str) -> Lowered {
        match name {
            "for" => self.scf_for(op),
            "parallel" => self.scf_parallel(op),
            "forall" => self.scf_forall(op),
            "if" => self.scf_if(op),
            "execute_region" => self.inline_region(op),
            "while" => self.scf_while(op),
            _ => Err(opaque::unknown(op)),
        }
    }

    /// The analysis is of runs in which every assertion holds. One of the function's own block is printed again, so
    /// what it tests must still exist.
    pub fn assertion(&mut self, op: &Operation) -> Lowered {
        let [holds] = operands(op)?;
        let truth = self.scalar_of_type(holds, ScalarType::BOOL)?;
        let has_recipe = self.ir[truth].is_closed && self.tree.producer(holds).is_none_or(|op| op.regions.is_empty());
        if op.parent == Some(self.callers[0].id()) && !has_recipe {
            let register = self.ir.register_of(truth);
            self.ir.program.buffers[register].fixed = true;
        }
        Ok(())
    }

    /// An operation that runs its region once.
    pub fn inline_region(&mut self, op: &'a Operation) -> Lowered {
        let terminator = self.inseparable_block(body(op, 0)?)?;
        let results: Vec<Item> = terminator.operands.iter().map(|value| self.item(*value)).collect();
        self.define_all(&op.results, results)
    }

    /// Opens a loop from its lower bound, upper bound and step.
    fn enter_stepped(&mut self, counter: ValueId, mut range: [Scalar; 3], origin: LoopOrigin) -> Lowered<OpenLoop> {
        let ty = self.element(counter)?;
        let is_typed = range.iter().all(|part| self.ir[*part].ty == ty) && !ty.is_float() && ty.bits() > 1;
        require(is_typed, "its bounds and step are not integers of its variable's type")?;
        // Between any two `i64` values, the span of an empty loop could wrap.
        if range[..2].iter().all(|bound| self.ir.as_affine(*bound).is_some_and(|it| self.ir.is_arbitrary(it))) {
            range[1] = self.ir.binary(BinaryOp::MaxSI, range[0], range[1]);
        }
        let [lower, upper, step] = range.map(|part| self.ir.convert(part, ScalarType::Index, false));
        if let Some(step) = self.ir.as_integer(step) {
            let bounds = [self.ir.bound(lower), self.ir.bound(upper)];
            return self.enter_counted(counter, bounds, step, origin);
        }
        // With a step that is not constant, the loop counts trips.
        let (span, one) = (self.ir.exact(BinaryOp::SubI, upper, lower), self.ir.index(1));
        let positive = self.ir.exact(BinaryOp::MaxSI, step, one);
        let trips = self.ir.binary(BinaryOp::CeilDivSI, span, positive);
        let bounds = [Index::default(), self.ir.bound(trips)];
        let open = self.enter_loop(self.name(counter), bounds, 1, origin)?;
        let trip = self.ir.index(open.counter());
        let value = self.ir.plus_product(lower, trip, step);
        let value = self.ir.convert(value, ty, false);
        self.define(counter, value.into()).map(|()| open)
    }

    fn scf_for(&mut self, op: &'a Operation) -> Lowered {
        let (([lower, upper, step], initial), block) = (leading(op)?, body(op, 0)?);
        let range = [self.scalar(lower)?, self.scalar(upper)?, self.scalar(step)?];
        let is_natural = |part: &Scalar| self.ir.as_affine(*part).is_some_and(|index| self.ir.is_never_negative(index));
        if op.attribute("unsignedCmp").is_some() && !range.iter().all(is_natural) {
            return Err(unmodelled("it compares bounds that may be negative as unsigned"));
        }
        let (counter, carried) = block.arguments.split_first().ok_or_else(|| malformed("it has no loop variable"))?;
        let slots = self.carry(op, initial, carried)?;
        let open = self.enter_stepped(*counter, range, LoopOrigin::Written)?;
        self.carried_body(op, block, &slots, vec![open])
    }

    fn enter_parallel(
        &mut self,
        counters: &[ValueId],
        [lower, upper, steps]: [Vec<Scalar>; 3],
    ) -> Lowered<Vec<OpenLoop>> {
        let counts = [lower.len(), upper.len(), steps.len()];
        require(counts == [counters.len(); 3], "its bounds and steps do not match its loop variables")?;
        let loops = counters.iter().enumerate().map(|(position, counter)| {
            let range = [lower[position], upper[position], steps[position]];
            self.enter_stepped(*counter, range, LoopOrigin::WrittenParallel)
        });
        loops.collect()
    }

    fn scf_parallel(&mut self, op: &'a Operation) -> Lowered {
        let ([lower, upper, steps, initial], block) = (segments(op)?, body(op, 0)?);
        let mut registers = Vec::new();
        for (first, result) in initial.iter().zip(&op.results) {
            let first = self.scalar(*first).map_err(|_| self.unmodelled_type(*first))?;
            registers.push(self.register_with(*result, first));
        }
        let ranges = [self.indices(lower)?, self.indices(upper)?, self.indices(steps)?];
        let loops = self.enter_parallel(&block.arguments, ranges)?;
        let reduce = self.block(block)?;
        self.reduce_into(op, &registers, &reduce.operands, loops, |this, position, old, value| {
            this.scalar_region(reduce, position, &[old, value])
        })
    }

    /// The one scalar that a region yields for these arguments.
    pub fn scalar_region(&mut self, op: &'a Operation, region: usize, arguments: &[Scalar]) -> Lowered<Scalar> {
        let block = body(op, region)?;
        self.define_all(&block.arguments, arguments.iter().copied())?;
        let [yielded] = operands(self.inseparable_block(block)?)?;
        self.scalar(yielded)
    }

    fn scf_forall(&mut self, op: &'a Operation) -> Lowered {
        let ([lower, upper, steps, shared], block) = (segments(op)?, body(op, 0)?);
        let mut list = |name, given| self.mixed(&integers(op, name)?, given);
        let ranges = [list("staticLowerBound", lower)?, list("staticUpperBound", upper)?, list("staticStep", steps)?];
        let split = block.arguments.split_at_checked(ranges[0].len());
        let (counters, outputs) = split.ok_or_else(|| malformed("it has too few loop variables"))?;
        let slots = self.carry(op, shared, outputs)?;
        require(slots.iter().all(|slot| matches!(slot, Slot::Storage(_))), "its shared outputs are not tensors")?;
        let loops = self.enter_parallel(counters, ranges)?;
        let held = self.contents(&slots, false);
        self.define_all(outputs, held.clone())?;
        // Only the terminator may write an output, even one that the body is the last to use.
        for buffer in held.iter().filter_map(Item::buffer) {
            self.temporaries.entry(buffer).and_modify(|last| *last = self.usage.end(op).max(*last));
        }
        let terminator = self.block(block)?;
        self.parallel_insertions(terminator, outputs)?;
        self.leave_loops(loops);
        self.define_all(&op.results, held)
    }

    fn scf_if(&mut self, op: &'a Operation) -> Lowered {
        let truth = self.scalar_of_type(operands::<1>(op)?[0], ScalarType::BOOL)?;
        match self.ir.as_condition(truth) {
            Some(condition) if self.ir.guard.is_none() => self.conditional(op, condition),
            _ if self.is_straight(op) => self.predicated(op, truth),
            _ => {
                let flag = self.ir.convert(truth, ScalarType::Index, true);
                let condition = Condition::less(&Index::default(), &self.ir.bound(flag));
                self.conditional(op, condition)
            }
        }
    }

    /// Whether the operation holds only scalar work, which can run under a guard.
    fn is_straight(&self, op: &Operation) -> bool {
        let is_scalar = |value: &ValueId| self.tree.type_of(*value).scalar().is_some();
        let is_plain = match op.name.split_once('.').unwrap_or_default() {
            ("scf", "if" | "yield") | ("cf", "assert") | ("arith", "constant") | ("linalg", "index") => true,
            ("affine", "apply" | "min" | "max" | "load" | "store") | ("memref", "load" | "store" | "dim") => true,
            ("tensor", "extract" | "dim") => true,
            ("fir", "if" | "result" | "load" | "store" | "convert" | "no_reassoc") => true,
            ("fir", "array_coor") => return true,
            _ => Elementwise::of(op).is_ok(),
        };
        is_plain && op.results.iter().all(is_scalar) && op.children().all(|inner| self.is_straight(&self.tree[inner]))
    }

    /// Runs both sides, each with its accesses guarded, and selects the results.
    fn predicated(&mut self, op: &'a Operation, truth: Scalar) -> Lowered {
        let (outer, mut sides) = (self.ir.guard, [&[][..]; 2]);
        for (region, holds) in [truth, self.ir.not(truth)].into_iter().enumerate() {
            if op.regions.get(region).is_some_and(|region| !region.blocks.is_empty()) {
                self.ir.guard = Some(self.ir.both(outer, holds));
                sides[region] = &self.inseparable_block(body(op, region)?)?.operands;
            }
        }
        self.ir.guard = outer;
        require(sides[0].len() == sides[1].len(), "its sides yield different numbers of values")?;
        let results = sides[0].iter().zip(sides[1]).map(|(yes, no)| {
            let operands = [truth, self.scalar(*yes)?, self.scalar(*no)?];
            self.apply(Elementwise::Select, &operands, ScalarType::BOOL)
        });
        let results = results.collect::<Lowered<Vec<_>>>()?;
        self.define_all(&op.results, results)
    }
}
