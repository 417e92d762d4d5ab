//! Cheap ranges of indices, which show that arithmetic cannot wrap and that divisions are idle.

use fusescope_ir::interval::{Interval, WideInterval, wide_range};
use fusescope_ir::simplify::Ranges;
use fusescope_ir::{Condition, Index, ScalarType};

use super::Builder;

/// What a 64-bit symbol is taken to be in `index` arithmetic: no address space is larger.
pub const SIZES: WideInterval = Interval { min: -(1 << 48), max: 1 << 48 };

pub fn values_of(ty: ScalarType) -> WideInterval {
    let half = 1 << (ty.bits() - 1);
    Interval { min: -half, max: half - 1 }
}

impl Ranges for Builder {
    fn range(&self, index: &Index) -> WideInterval {
        wide_range(index, &|var| self.facts[var].range)
    }
}

impl Builder {
    pub(super) fn is_assumed(&self, index: &Index) -> bool {
        index.any_var(&mut |var| self.facts[var].is_assumed)
    }

    pub fn is_arbitrary(&self, index: &Index) -> bool {
        index.any_var(&mut |var| self.facts[var].is_arbitrary)
    }

    pub fn is_never_negative(&self, index: &Index) -> bool {
        self.range(index).min >= 0
    }

    /// The condition without the inequalities that always or never hold.
    pub fn decided(&self, condition: Condition) -> Condition {
        // How large a 64-bit symbol can be is an assumption, on which no answer may rest.
        let is_modest = |index: &Index| index.is_linear() && index.constant_term().unsigned_abs() < 1 << 32;
        match condition {
            Condition::AtLeastZero(ref index) if self.is_assumed(index) && !is_modest(index) => condition,
            Condition::AtLeastZero(index) if self.is_never_negative(&index) => Condition::TRUE,
            Condition::AtLeastZero(index) if self.range(&index).max < 0 => Condition::FALSE,
            Condition::All(parts) => Condition::all(parts.into_iter().map(|part| self.decided(part))),
            Condition::Any(parts) => Condition::any(parts.into_iter().map(|part| self.decided(part))),
            undecided => undecided,
        }
    }
}
