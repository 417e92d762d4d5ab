//! Elements that are read or written only where a test holds: padding, masks and the edges of transfers.

use fusescope_ir::{Condition, Index, IntPredicate};

use super::build::{Builder, Scalar, View};
use super::{Lowered, Lowering, require};

/// Holds where both parts do. The affine part becomes a branch, so that accesses under it stay exact.
pub struct Test {
    affine: Condition,
    data: Option<Scalar>,
}

impl Default for Test {
    fn default() -> Self {
        Self { affine: Condition::TRUE, data: None }
    }
}

impl Test {
    pub fn require(&mut self, ir: &mut Builder, truth: Scalar) {
        match ir.as_condition(truth) {
            Some(condition) => self.affine = Condition::all([self.affine.clone(), condition]),
            None => self.data = Some(ir.both(self.data, truth)),
        }
    }

    pub fn require_below(&mut self, ir: &mut Builder, value: Scalar, end: &Index) {
        let end = ir.index(end);
        let truth = ir.compare(IntPredicate::Slt, value, end);
        self.require(ir, truth);
    }

    /// `0 <= value < end`.
    pub fn require_within(&mut self, ir: &mut Builder, value: Scalar, end: &Index) {
        let zero = ir.index(0);
        let truth = ir.compare(IntPredicate::Sge, value, zero);
        self.require(ir, truth);
        self.require_below(ir, value, end);
    }
}

impl Lowering<'_> {
    fn guarded<T>(&mut self, truth: Option<Scalar>, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let outer = self.ir.guard;
        self.ir.guard = truth.map(|truth| self.ir.both(outer, truth)).or(outer);
        let outcome = work(self);
        self.ir.guard = outer;
        outcome
    }

    /// Does the work only where the test holds.
    pub fn when(&mut self, test: Test, mut work: impl FnMut(&mut Self) -> Lowered) -> Lowered {
        self.choose(test.affine, |this, holds| if holds { this.guarded(test.data, &mut work) } else { Ok(()) })
    }

    /// Writes an element, which `value` computes knowing whether the test holds.
    pub fn assign(
        &mut self,
        target: &View,
        at: &[Scalar],
        test: Test,
        mut value: impl FnMut(&mut Self, bool) -> Lowered<Scalar>,
    ) -> Lowered {
        self.choose(test.affine, |this, holds| {
            let computed = match test.data.filter(|_| holds) {
                None => value(this, holds)?,
                Some(truth) => {
                    let (yes, falsity) = (this.guarded(Some(truth), |this| value(this, true))?, this.ir.not(truth));
                    let no = this.guarded(Some(falsity), |this| value(this, false))?;
                    require(this.ir[yes].ty == this.ir[no].ty, "its element types differ")?;
                    this.ir.select(truth, yes, no)
                }
            };
            require(this.ir[computed].ty == target.element, "its element types differ")?;
            this.ir.write(target, at, computed);
            Ok(())
        })
    }
}
