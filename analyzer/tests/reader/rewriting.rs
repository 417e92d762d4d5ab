//! Prints programs anew without fusing them, so that `raise` is tested on every nest.

use fusescope_ir::{LoopOrigin, Node, Program};
use fusescope_lower::document::Document;
use fusescope_poly::DEFAULT_BUDGET;
use fusescope_raise::{self as raise, Printed};

/// Which outermost loops count as changed, though all stay the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rewritten {
    Nothing,
    Odd,
    Even,
    All,
}

pub const CHOICES: [Rewritten; 4] = [Rewritten::Nothing, Rewritten::Odd, Rewritten::Even, Rewritten::All];

pub fn rewritten(document: &Document, which: Rewritten) -> Printed {
    let disguised = |program: &Program| {
        let mut fused = program.clone();
        let loops = fused.body.iter_mut().filter_map(|node| if let Node::Loop(it) = node { Some(it) } else { None });
        for (outer, parity) in loops.zip([Rewritten::Odd, Rewritten::Even].into_iter().cycle()) {
            if which == parity || which == Rewritten::All {
                outer.origin = LoopOrigin::Fused;
            }
        }
        fusescope_check::verify(program, fused, DEFAULT_BUDGET).unwrap()
    };
    let fused: Vec<_> = document.functions.iter().map(|function| disguised(&function.program)).collect();
    raise::print(document, &fused.iter().enumerate().collect::<Vec<_>>(), DEFAULT_BUDGET)
}
