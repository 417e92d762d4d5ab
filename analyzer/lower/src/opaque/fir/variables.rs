//! The integer variables that Flang keeps in memory, although each load of them has a value that is known.

use fusescope_ir::source::OpId;
use fusescope_mlir::{Operation, Tree, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::callers::arguments;
use crate::usage::Usage;

/// Each is named by the result of its `fir.declare`.
#[derive(Default)]
pub struct Variables {
    /// Local ones that are only read in the DO loops that they count.
    counters: FxHashSet<ValueId>,
    /// For each load of one, the argument of the loop that has its value.
    loads: FxHashMap<OpId, ValueId>,
    /// Arguments that are only ever loaded, as sizes are.
    constants: FxHashSet<ValueId>,
}

impl Variables {
    pub fn of(tree: &Tree, usage: &Usage, function: &Operation) -> Self {
        let (mut declarations, mut users) = (Vec::new(), FxHashMap::<ValueId, Vec<&Operation>>::default());
        let is_integer = |value: &&ValueId| {
            let ty = tree.type_of(**value);
            ty.shape() == Some(&[]) && ty.element().scalar().is_some_and(|it| !it.is_float() && it.bits() > 1)
        };
        tree.walk(function.id(), &mut |op| {
            declarations.extend((&*op.name == "fir.declare").then_some(op));
            op.operands.iter().filter(is_integer).for_each(|value| users.entry(*value).or_default().push(op));
        });
        let mut found = Self::default();
        for op in declarations {
            let (Some(memory), [variable]) = (op.operands.first().filter(is_integer), &op.results[..]) else {
                continue;
            };
            let all = users.get(variable).into_iter().flatten();
            let (loads, stores): (Vec<&Operation>, Vec<_>) = all.partition(|op| &*op.name == "fir.load");
            let is_store = |op: &&Operation| &*op.name == "fir.store" && op.operands.first() != Some(variable);
            if usage.of(*memory).count > 1 || !stores.iter().all(is_store) {
                continue;
            }
            // A loop starts by storing its argument, which holds as long as nothing in it stores again.
            let value = |load: &&Operation| {
                let mut around = std::iter::successors(load.parent, |op| tree[*op].parent).map(|op| &tree[op]);
                let counted = around.find(|op| stores.iter().any(|store| usage.holds(op, store.id())))?;
                let block = counted.body(0).filter(|_| &*counted.name == "fir.do_loop")?;
                let [store] = Vec::from_iter(stores.iter().filter(|it| usage.holds(counted, it.id())))[..] else {
                    return None;
                };
                let stored = store.operands.first().filter(|it| block.arguments.contains(it))?;
                (block.operations.first() == Some(&store.id())).then_some((load.id(), *stored))
            };
            if stores.is_empty() && arguments(function).contains(memory) {
                found.constants.insert(*variable);
            } else if tree.producer(*memory).is_some_and(|op| &*op.name == "fir.alloca")
                && let Some(values) = loads.iter().map(value).collect::<Option<Vec<_>>>()
            {
                found.counters.insert(*variable);
                found.loads.extend(values);
            }
        }
        found
    }

    pub fn is_counter(&self, variable: ValueId) -> bool {
        self.counters.contains(&variable)
    }

    pub fn is_constant(&self, variable: ValueId) -> bool {
        self.constants.contains(&variable)
    }

    pub fn loaded_by(&self, load: &Operation) -> Option<ValueId> {
        self.loads.get(&load.id()).copied()
    }
}
