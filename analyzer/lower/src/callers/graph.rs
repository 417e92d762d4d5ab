//! Who calls whom, in a whole file, whatever regions and blocks stand around the calls.

use fusescope_ir::source::OpId;
use fusescope_mlir::{Container, Operation, Tree, Type, ValueId};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::opaque::{is_bounded, is_parallel_loop};
use crate::symbols::Symbols;
use crate::usage::Usage;

pub struct Call {
    pub op: OpId,
    pub callee: OpId,
    /// Each operand, with the callee's argument that it becomes.
    pub passed: Vec<(ValueId, ValueId)>,
    /// Several threads may make it at once.
    pub is_concurrent: bool,
}

#[derive(Default)]
pub struct CallGraph {
    /// The calls in each function.
    calls: FxHashMap<OpId, Vec<Call>>,
    /// The functions that are used in a way that does not show their arguments.
    pub unfollowed: FxHashSet<OpId>,
    /// Every function with a body. Each comes after its callees, unless they call it in turn.
    pub bottom_up: Vec<OpId>,
}

pub fn arguments(function: &Operation) -> &[ValueId] {
    function.regions.first().and_then(|region| region.blocks.first()).map_or(&[], |entry| &entry.arguments)
}

impl CallGraph {
    pub fn new(tree: &Tree, symbols: &Symbols, usage: &Usage) -> Self {
        let (mut graph, mut edges) = (Self::default(), DiGraph::<OpId, ()>::new());
        let nodes: FxHashMap<OpId, NodeIndex> =
            symbols.functions().iter().map(|it| (it.1, edges.add_node(it.1))).collect();
        // Each function value, with its function and how many of its uses are not known to be calls.
        let mut references = FxHashMap::default();
        for op in (0..tree.operation_count() as u32).map(|id| &tree[OpId(id)]) {
            let mut callees: Vec<OpId> = symbols.named_by(tree, op).into_iter().map(Operation::id).collect();
            callees.retain(|callee| nodes.contains_key(callee));
            let mut operands = &op.operands[..];
            match (&*op.name, &callees[..], &op.results[..], operands.split_first()) {
                ("func.constant", &[callee], &[value], _) => {
                    references.insert(value, (callee, usage.of(value).count));
                    continue;
                }
                ("func.call_indirect", [], _, Some((value, rest)))
                    if let Some((callee, uses)) = references.get_mut(value) =>
                {
                    *uses -= 1;
                    (callees, operands) = (vec![*callee], rest);
                }
                _ => {}
            }
            for callee in &callees {
                let around = || std::iter::successors(op.parent, |parent| tree[*parent].parent);
                let caller = around().find(|parent| nodes.contains_key(parent));
                let passed = passed(tree, op, operands, &tree[*callee]).filter(|_| callees.len() == 1);
                let Some((caller, passed)) = caller.zip(passed) else {
                    graph.unfollowed.insert(*callee);
                    continue;
                };
                let may_fork = |region: &Operation| is_parallel_loop(region) || !is_bounded(tree, region);
                let is_concurrent =
                    op.dialect() == "gpu" || around().take_while(|it| *it != caller).any(|it| may_fork(&tree[it]));
                edges.add_edge(nodes[&caller], nodes[callee], ());
                graph.calls.entry(caller).or_default().push(Call {
                    op: op.id(),
                    callee: *callee,
                    passed,
                    is_concurrent,
                });
            }
        }
        graph.unfollowed.extend(references.into_values().filter(|(_, uses)| *uses > 0).map(|(callee, _)| callee));
        graph.bottom_up = petgraph::algo::kosaraju_scc(&edges).into_iter().flatten().map(|node| edges[node]).collect();
        graph
    }

    /// In text order.
    pub fn calls_in(&self, function: OpId) -> &[Call] {
        self.calls.get(&function).map_or(&[], Vec::as_slice)
    }
}

/// Pairs the operands of a call with its callee's arguments. `None` if the operation is not known to be a call.
fn passed(tree: &Tree, op: &Operation, operands: &[ValueId], callee: &Operation) -> Option<Vec<(ValueId, ValueId)>> {
    let (operands, arguments): (Vec<ValueId>, Vec<ValueId>) = match &*op.name {
        "func.call" | "func.call_indirect" | "stablehlo.composite" | "mhlo.composite" => {
            (operands.to_vec(), arguments(callee).to_vec())
        }
        // None of its own operands is a memref. A kernel's attributions follow its arguments.
        "gpu.launch_func" => {
            let memrefs = |values: &[ValueId]| {
                let is_memref = |value: &ValueId| tree.type_of(*value).container() == Some(Container::MemRef);
                values.iter().copied().filter(is_memref).collect()
            };
            let Type::Function(signature) = callee.attribute("function_type")?.as_type()? else { return None };
            (memrefs(operands), memrefs(arguments(callee).get(..signature.inputs.len())?))
        }
        _ => return None,
    };
    (operands.len() == arguments.len()).then(|| operands.into_iter().zip(arguments).collect())
}
