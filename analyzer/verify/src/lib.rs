//! Proves or refutes that two programs compute the same. It needs no hint of how one was made from the other.
//!
//! Two functions are equal if each visible element ends as the same term over the inputs. `terms` shows that at fixed
//! sizes, by running both with terms in place of numbers, and `dataflow` shows it for all sizes, in isl. Different terms
//! may have equal values, so only `refute`, which runs the interpreter, can say that they differ. `judge` decides what
//! to try, and `text` finds the functions to compare in files and dumps.

mod dataflow;
mod guards;
mod judge;
mod pair;
mod races;
mod refute;
mod render;
mod sizes;
mod terms;
#[cfg(test)]
mod tests;
mod text;
mod verdict;
mod work;

use fusescope_interp::Params;

pub use text::{Event, Section, Source, dump, files, is_dump, sections};
pub use verdict::{Mark, Number, Outcome, Scope, Verdict, Witness};

/// isl's operations for one proof for all sizes, unless the user raises it.
pub const DEFAULT_BUDGET: u64 = 10_000_000;

#[derive(Clone, Debug)]
pub struct Options {
    /// Only the function of this name.
    pub function: Option<String>,
    pub chunk: Option<usize>,
    /// Sizes at which to compare, should there be no proof for all.
    pub params: Params,
    /// Chooses the data on which a difference is sought.
    pub seed: u64,
    pub budget: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { function: None, chunk: None, params: Params::new(), seed: 0, budget: DEFAULT_BUDGET }
    }
}

impl Options {
    fn selects(&self, name: &str, chunk: usize) -> bool {
        self.function.as_ref().is_none_or(|only| only == name) && self.chunk.is_none_or(|only| only == chunk)
    }
}
