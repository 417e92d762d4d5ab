//! Which functions inline their calls, so that the work of planning a file stays in step with its size.

use fusescope_ir::source::OpId;
use fusescope_mlir::{Container, Tree, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{CallGraph, arguments};
use crate::usage::Usage;

/// How many operations functions may gain, beyond twice the file's: those that nothing calls and that pass no memref, and
/// the others. A callee is planned again in its callers, and every two nests that write one memref depend on each other.
const MARGINS: [usize; 2] = [20_000, 3_000];

/// All that the functions of which both is true may gain.
const MARGIN_OF_CALLEES: usize = 3_000;

/// A callee whose own calls hold fewer operations than this is expanded wherever it is called.
const DEEP: usize = 200;

pub struct Growth {
    /// The operations that each function would gain with all its calls expanded.
    gains: FxHashMap<OpId, usize>,
    called: FxHashSet<OpId>,
}

impl Growth {
    pub fn new(tree: &Tree, usage: &Usage, graph: &CallGraph) -> Self {
        let (mut gains, mut called) = (FxHashMap::<OpId, usize>::default(), FxHashSet::default());
        for function in &graph.bottom_up {
            let callees = graph.calls_in(*function).iter().map(|call| call.callee);
            called.extend(callees.clone());
            // A call back up a cycle stays opaque, and adds nothing.
            let sizes = callees
                .map(|callee| gains.get(&callee).map_or(0, |gain| gain.saturating_add(usage.size(&tree[callee]))));
            let gain = sizes.fold(0, usize::saturating_add);
            gains.insert(*function, gain);
        }
        Self { gains, called }
    }

    /// Each function inlines all its calls or none. Those earlier in the text are served first.
    pub fn may_inline(&self, tree: &Tree, graph: &CallGraph) -> Vec<OpId> {
        let mut left = MARGINS.map(|margin| margin + 2 * tree.operation_count());
        let (mut left_to_callees, mut functions) = (MARGIN_OF_CALLEES, graph.bottom_up.clone());
        functions.sort_unstable();
        functions.retain(|function| {
            let mut operands = graph.calls_in(*function).iter().flat_map(|call| &call.passed);
            let passes_memory =
                operands.any(|(operand, _)| tree.type_of(*operand).container() == Some(Container::MemRef));
            let left = match self.called.contains(function) {
                true if passes_memory => &mut left_to_callees,
                is_called => &mut left[usize::from(is_called || passes_memory)],
            };
            left.checked_sub(self.gains[function]).inspect(|rest| *left = *rest).is_some()
        });
        functions
    }

    /// Whether a function on memrefs is called, and calls much in turn.
    pub fn is_deep(&self, tree: &Tree, function: OpId) -> bool {
        let is_tensor =
            |argument: &ValueId| tree.type_of(*argument).container().is_some_and(|it| it != Container::MemRef);
        self.called.contains(&function)
            && self.gains[&function] >= DEEP
            && !arguments(&tree[function]).iter().any(is_tensor)
    }
}
