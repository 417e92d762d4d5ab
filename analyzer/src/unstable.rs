//! What fusescope's other crates and its tests need. It is no part of the API, and changes without notice.

use crate::Options;
use crate::report::Candidate;

macro_rules! expose {
    ($($module:ident)*) => {$(
        pub mod $module {
            pub use crate::$module::*;
        }
    )*};
}

expose!(analysis bounds compare contraction dependence diagnostic document fusion generate interp);
expose!(ir mlir poly raise range remarks samples session source space);

/// Whether the options pick a function.
pub fn selects(options: &Options, name: &str, chunk: usize) -> bool {
    options.selects(name, chunk)
}

/// Of one pair's candidates, the one that speaks for it.
pub fn foremost(depths: &[Candidate]) -> &Candidate {
    Candidate::foremost(depths)
}

/// What the options ask of the planner in one function.
pub fn settings(options: &Options, function: &document::Function) -> fusion::Settings {
    options.settings(function)
}
pub use crate::threads::STACK_BYTES;
