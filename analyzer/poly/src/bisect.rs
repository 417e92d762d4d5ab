//! The least value of an index, from questions of emptiness alone. Under tiled loops those are quick, while a range
//! has to list a case for every combination of minima.

use fusescope_ir::{Condition, Index};

use super::cases;

/// With fewer variables, isl is as quick.
pub const FEWEST_VARIABLES: usize = 12;

/// Values beyond this either way are left to isl, which can tell whether there is a bound at all.
const FARTHEST: i64 = 1 << 20;

/// `None` means "ask isl", as it does for a condition that never holds.
pub fn least(condition: &Condition, index: &Index, budget: u64) -> Option<i64> {
    let reaches = |value: i64| {
        cases::is_satisfiable(&condition.clone().and(Condition::at_least_zero(Index::from(value) - index)), budget)
    };
    // The answer lies in `low + 1..=high`.
    let (mut low, mut high) = (-1, 0);
    if reaches(low)? {
        (!reaches(-FARTHEST)?).then_some(())?;
        (low, high) = (-2, -1);
        while reaches(low)? {
            (low, high) = (4 * low, low);
        }
    } else {
        while !reaches(high)? {
            (low, high) = (high, Some(4 * high + 1).filter(|&next| next < FARTHEST)?);
        }
    }
    while high - low > 1 {
        let middle = low.midpoint(high);
        if reaches(middle)? { high = middle } else { low = middle }
    }
    Some(high)
}
