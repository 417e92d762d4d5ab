//! How values are used: what decides whether a tensor may be updated in place, or share a buffer with a memref.

use fusescope_ir::source::OpId;
use fusescope_mlir::{Container, Definition, Operation, Tree, ValueId};

/// A moment in a function's text: an operation, or the end of one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(OpId, bool);

impl Position {
    pub fn of(op: &Operation) -> Self {
        Self(op.id(), false)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub count: u32,
    /// For a shaped value. A use in a loop around which the value is defined lasts to the end of the loop.
    pub last: Position,
    /// For a memref: the last time that something may write through it, or through a view of it.
    pub last_write: Option<Position>,
}

pub struct Usage {
    values: Vec<Uses>,
    /// The last operation inside each operation, or itself.
    ends: Vec<OpId>,
    is_dead: Vec<bool>,
}

impl Usage {
    pub fn new(tree: &Tree) -> Self {
        let ids = (0..tree.operation_count() as u32).map(OpId);
        let values = vec![Uses::default(); tree.value_count()];
        let mut usage = Self { values, ends: ids.clone().collect(), is_dead: Vec::new() };
        for op in ids.clone().rev().map(|id| &tree[id]) {
            if let Some(parent) = op.parent {
                usage.ends[parent.0 as usize] = usage.ends[parent.0 as usize].max(usage.ends[op.id().0 as usize]);
            }
        }
        // Backwards, so that the uses of a view are known before the view is seen as a use.
        ids.rev().for_each(|id| usage.note(tree, &tree[id]));
        usage.is_dead = super::dead::find(tree, &usage);
        usage
    }

    /// Whether the operation has no effect, and nothing needs its results.
    pub fn is_dead(&self, op: &Operation) -> bool {
        self.is_dead[op.id().0 as usize]
    }

    fn note(&mut self, tree: &Tree, user: &Operation) {
        for (position, value) in user.operands.iter().enumerate() {
            let mut uses = self.of(*value);
            uses.count += 1;
            if let Some(container) = tree.type_of(*value).container() {
                let until = self.lasts_until(tree, user, *value);
                let write = match container {
                    Container::MemRef if is_view(user) => user
                        .results
                        .iter()
                        .filter_map(|view| self.of(*view).last_write)
                        .max()
                        .map(|last| last.max(until)),
                    Container::MemRef if only_reads(user, position) => None,
                    Container::MemRef if !hands_on(user) => Some(until),
                    Container::MemRef => Some(Position(OpId(u32::MAX), true)),
                    _ => None,
                };
                (uses.last, uses.last_write) = (uses.last.max(until), uses.last_write.max(write));
            }
            self.values[value.0 as usize] = uses;
        }
    }

    fn lasts_until(&self, tree: &Tree, user: &Operation, value: ValueId) -> Position {
        let (Definition::Result(definer, _) | Definition::Argument(definer, _)) = tree[value].definition else {
            return Position::of(user);
        };
        let around = std::iter::successors(user.parent, |op| tree[*op].parent).take_while(|op| *op > definer);
        let repeating = around.filter(|op| !tree[*op].name.ends_with(".if")).last();
        repeating.map_or(Position::of(user), |op| self.end(&tree[op]))
    }

    pub fn of(&self, value: ValueId) -> Uses {
        self.values[value.0 as usize]
    }

    /// The moment after everything in the operation.
    pub fn end(&self, op: &Operation) -> Position {
        Position(self.ends[op.id().0 as usize], true)
    }

    /// How many operations it holds, itself included.
    pub fn size(&self, op: &Operation) -> usize {
        (self.ends[op.id().0 as usize].0 - op.id().0) as usize + 1
    }

    /// Whether `inner` is the operation or stands in one of its regions.
    pub fn holds(&self, op: &Operation, inner: OpId) -> bool {
        (op.id()..=self.ends[op.id().0 as usize]).contains(&inner)
    }

    /// Whether the value is defined inside the operation's regions.
    pub fn is_inside(&self, tree: &Tree, value: ValueId, op: &Operation) -> bool {
        match tree[value].definition {
            Definition::Result(definer, _) => definer != op.id() && self.holds(op, definer),
            Definition::Argument(definer, _) => self.holds(op, definer),
            Definition::Missing => false,
        }
    }
}

/// Whether a memref that the operation uses may go on under another name.
fn hands_on(op: &Operation) -> bool {
    !op.results.is_empty()
        || matches!(&*op.name, "affine.yield" | "memref.alloca_scope.return")
        || matches!(op.dialect(), "scf" | "cf")
}

/// Whether the operation only gives another way to reach a memref's elements.
pub fn is_view(op: &Operation) -> bool {
    let name = op.name.strip_prefix("memref.").unwrap_or_default();
    matches!(
        name,
        "subview" | "view" | "transpose" | "reshape" | "expand_shape" | "collapse_shape" | "assume_alignment"
    ) || name.ends_with("cast")
        || name == "extract_strided_metadata"
}

/// Whether the operation's result is a tensor that bufferization makes a view of its first operand.
pub fn is_tensor_view(op: &Operation) -> bool {
    let name = op.name.strip_prefix("tensor.").unwrap_or_default();
    matches!(name, "extract_slice" | "cast" | "expand_shape" | "collapse_shape" | "reshape")
}

/// The memref of which a value is a view, or else itself.
pub fn viewed(tree: &Tree, memref: ValueId) -> ValueId {
    let source = |view: &ValueId| tree.producer(*view).filter(|op| is_view(op))?.operands.first().copied();
    std::iter::successors(Some(memref), source).take(super::DEEPEST).last().unwrap_or(memref)
}

/// Whether the operation surely does not write through its operand at this position.
pub fn only_reads(op: &Operation, position: usize) -> bool {
    match &*op.name {
        _ if !op.is_understood() => false,
        "memref.load"
        | "memref.dim"
        | "memref.rank"
        | "memref.prefetch"
        | "affine.load"
        | "affine.vector_load"
        | "affine.prefetch"
        | "vector.load"
        | "vector.maskedload"
        | "vector.gather"
        | "vector.transfer_read"
        | "bufferization.clone" => true,
        "bufferization.to_tensor" => op.attribute("writable").is_none(),
        "memref.copy" => position == 0,
        _ if op.dialect() == "linalg" => super::linalg::input_count(op).is_some_and(|inputs| position < inputs),
        _ => false,
    }
}
