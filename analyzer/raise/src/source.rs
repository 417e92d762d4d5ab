//! What a function's own text offers: operations that give a value again, and its habits with memory.

use std::cell::RefCell;
use std::sync::Arc;

use fusescope_ir::source::OpId;
use fusescope_ir::{Loop, Node, Program, ScalarType, Statement, VarId, walk};
use fusescope_lower::EnteredRegion;
use fusescope_lower::document::Function;
use fusescope_mlir::{Attribute, Block, Definition, Layout, NESTING_LIMIT, Operation, Syntax, Tree, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::Replacements;
use super::survey::anchor_of;
use super::values::is_memref;
use super::writer::Key;
use super::{Meaning, Origins, Raised};

pub struct Source<'a> {
    pub tree: &'a Tree,
    pub origins: &'a Origins,
    pub original: &'a Program,
    /// The function, or the opaque operation in it, whose block is written anew.
    pub owner: OpId,
    block: &'a Block,
    pub region: Option<&'a EnteredRegion>,
    /// The regions in that block which have new text of their own.
    pub replacements: &'a Replacements,
    /// The original's statements by their ids, each with the loops around it.
    statements: Vec<(&'a Statement, Vec<&'a Loop>)>,
    /// The source's own names for constants and sizes.
    pub ambient: FxHashMap<Key, ValueId>,
    /// The allocations that the source frees, and whether it always does.
    pub freed: FxHashMap<ValueId, bool>,
    /// A memref without a rank is cast to one with a layout.
    pub has_strided_cast: bool,
    /// The operations that stand in the program as calls or opaque nodes.
    pub anchors: FxHashSet<OpId>,
    /// The variables of loops outside the affine dialect that hold an `affine.apply` with symbols. That accepts such a
    /// variable as a symbol, and the variable of an `affine.for` only as a dimension.
    pub symbolic_counters: FxHashSet<VarId>,
    /// For each value that was asked about, the length of the chain of operations that computes it again.
    chains: RefCell<FxHashMap<ValueId, Option<usize>>>,
}

/// The memref of which a value is a view.
pub fn base_of(tree: &Tree, mut memref: ValueId) -> ValueId {
    let is_view = |view: &&Operation| view.dialect() == "memref" && !view.name.contains("alloc");
    while let Some(base) = tree.producer(memref).filter(is_view).and_then(|view| view.operands.first())
        && *base < memref
    {
        memref = *base;
    }
    memref
}

/// Adds each statement of a block, with the loops around it.
pub fn list_statements<'a>(
    block: &'a [Node],
    around: &mut Vec<&'a Loop>,
    all: &mut Vec<(&'a Statement, Vec<&'a Loop>)>,
) {
    for node in block {
        let depth = around.len();
        match node {
            Node::Statement(statement) => all.push((statement, around.clone())),
            _ => around.extend(node.as_loop()),
        }
        node.blocks().into_iter().for_each(|inner| list_statements(inner, around, all));
        around.truncate(depth);
    }
}

impl<'a> Source<'a> {
    pub fn new(tree: &'a Tree, function: &'a Function, replacements: &'a Replacements) -> Raised<Self> {
        let (original, origins) = (&function.program, &function.origins);
        let region = origins.wrappers.region.as_ref();
        let (owner, position) = region.map_or((original.at.op, 0), |region| (region.op, region.position));
        let block = tree[owner].body(position).ok_or("its body is not one block")?;
        let (ambient, freed, has_strided_cast, anchors, symbolic_counters, chains, mut statements) = Default::default();
        list_statements(&original.body, &mut Vec::new(), &mut statements);
        let mut source = Self {
            tree,
            origins,
            original,
            owner,
            block,
            region,
            replacements,
            statements,
            ambient,
            freed,
            has_strided_cast,
            anchors,
            symbolic_counters,
            chains,
        };
        walk(&original.body, &mut |node| source.anchors.extend(anchor_of(node)));
        let mut around_symbols = FxHashSet::default();
        for op in source.all_operations() {
            source.note(op);
            if &*op.name == "affine.apply"
                && op.attribute("map").and_then(Attribute::as_map).is_some_and(|map| map.symbols > 0)
            {
                let around = std::iter::successors(op.parent, |parent| tree[*parent].parent);
                around_symbols.extend(around.filter(|parent| tree[*parent].dialect() != "affine"));
            }
        }
        walk(&original.body, &mut |node| {
            let inner = node.as_loop().filter(|inner| around_symbols.contains(&inner.at.op));
            source.symbolic_counters.extend(inner.map(|inner| inner.var));
        });
        Ok(source)
    }

    /// Those of the block itself.
    pub fn operations(&self) -> impl DoubleEndedIterator<Item = &'a Operation> + use<'a> {
        let tree = self.tree;
        self.block.operations.iter().map(move |op| &tree[*op])
    }

    /// Those of the block, at any depth.
    pub fn all_operations(&self) -> Vec<&'a Operation> {
        let mut all = Vec::new();
        self.operations().for_each(|op| self.tree.walk(op.id(), &mut |inner| all.push(inner)));
        all
    }

    /// What must stay the block's last operation. The custom form of an unknown operation may leave it out.
    pub fn terminator(&self) -> Option<&'a Operation> {
        let ends = |op: &&Operation| {
            self.region.is_none() || self.anchors.contains(&op.id()) || fusescope_lower::is_terminator(op)
        };
        self.operations().next_back().filter(|op| op.syntax != Syntax::Implied).filter(ends)
    }

    /// What the operation of a call or an opaque node defines. For the operation around the block, that enters it.
    pub fn results_of(&self, op: OpId) -> &'a [ValueId] {
        self.region.filter(|region| region.op == op).map_or(&self.tree[op].results, |region| &region.unknown)
    }

    /// The loops around the original of a statement.
    pub fn loops_around(&self, statement: &Statement) -> &[&'a Loop] {
        self.statements.get(statement.id.0 as usize).map_or(&[], |(_, around)| around)
    }

    /// The operation that alone computes each instruction; nothing for a statement that is no copy of an original.
    pub fn origins_of(&self, statement: &Statement) -> &'a [Option<OpId>] {
        let (id, all) = (statement.id.0 as usize, &self.origins.instructions);
        let is_copy = self.statements.get(id).is_some_and(|(original, _)| Arc::ptr_eq(&original.body, &statement.body));
        if is_copy && all.len() == self.statements.len() { &all[id] } else { &[] }
    }

    fn note(&mut self, op: &Operation) {
        match (&*op.name, &op.operands[..], &op.results[..]) {
            ("memref.cast", [from], [to]) => {
                let has_layout = self.tree.type_of(*to).as_shaped().is_some_and(|to| to.layout != Layout::Identity);
                self.has_strided_cast |= has_layout && self.tree.type_of(*from).shape().is_none();
            }
            ("memref.dealloc", [memref], _) if !self.anchors.contains(&op.id()) => {
                let base = base_of(self.tree, *memref);
                let is_always = self.tree.producer(base).is_some_and(|alloc| alloc.parent == op.parent);
                *self.freed.entry(base).or_default() |= is_always;
            }
            (_, _, [result]) if op.parent == Some(self.owner) && self.is_ambient(op) => {
                if let Some(key) = self.key_of(op, *result) {
                    self.ambient.entry(key).or_insert(*result);
                }
            }
            _ => {}
        }
    }

    fn key_of(&self, op: &Operation, result: ValueId) -> Option<Key> {
        let ty = self.tree.type_of(result).scalar().filter(|ty| *self.tree.type_of(result) == (*ty).into())?;
        match (op.attribute("value"), self.origins.values.get(&result)) {
            (Some(Attribute::Number(number, _)), _) => Some(Key::Constant(number.bits(ty), ty)),
            (_, Some(Meaning::Index(index))) if ty == ScalarType::Index => Some(Key::Index(index.clone())),
            _ => None,
        }
    }

    /// Whether the operation can stand at the very start of the function.
    pub fn is_ambient(&self, op: &Operation) -> bool {
        let is_constant = |op: &Operation| {
            let name = op.name.rsplit('.').next().unwrap_or_default();
            matches!(name, "constant" | "const" | "get_global" | "global")
                && op.operands.is_empty()
                && op.dialect() != "llvm"
        };
        let is_given = |value: &ValueId| match self.tree[*value].definition {
            Definition::Argument(owner, _) => owner == self.original.at.op,
            Definition::Result(op, _) => is_constant(&self.tree[op]) && !self.anchors.contains(&op),
            Definition::Missing => false,
        };
        (is_constant(op) || matches!(&*op.name, "arith.index_cast" | "memref.dim" | "tensor.dim"))
            && !self.anchors.contains(&op.id())
            && op.operands.iter().all(is_given)
    }

    /// The operation to quote for a value, where that is better than its meaning or the only way.
    pub fn recipe(&self, value: ValueId) -> Option<&'a Operation> {
        self.chain(value, 0).filter(|length| *length > 0).and(self.tree.producer(value))
    }

    /// How many operations deep a value is computed again; `None` if it cannot be had at all.
    fn chain(&self, value: ValueId, depth: usize) -> Option<usize> {
        if let Some(known) = self.chains.borrow().get(&value) {
            return *known;
        }
        let (meaning, ty) = (self.origins.values.get(&value), self.tree.type_of(value));
        let is_bound = match self.tree[value].definition {
            _ if self.region.is_some_and(|region| region.entering.binary_search(&value).is_ok()) => true,
            Definition::Argument(owner, _) => owner == self.original.at.op,
            Definition::Result(op, _) => self.anchors.contains(&op),
            Definition::Missing => false,
        };
        let is_worth_quoting = |op: &&Operation| {
            let source = op.operands.first().and_then(|source| self.origins.values.get(source));
            let is_same = is_memref(ty) || source.and_then(Meaning::buffer) == meaning.and_then(Meaning::buffer);
            let is_view = self.is_view(op) && is_same;
            match meaning {
                _ if is_bound || depth >= NESTING_LIMIT => false,
                _ if self.is_ambient(op) => true,
                None => self.is_pure(op),
                Some(Meaning::Index(_)) => false,
                // In a loop, affine operations accept nothing else in its place.
                Some(_) if &*op.name == "affine.apply" => op.parent != Some(self.owner),
                Some(Meaning::Buffer(_)) => is_view && is_memref(ty),
                Some(Meaning::View { .. } | Meaning::Reshaped { .. }) => is_view,
            }
        };
        let quoted = self.tree.producer(value).filter(is_worth_quoting).and_then(|op| {
            let mut lengths = op.operands.iter().map(|operand| self.chain(*operand, depth + 1));
            lengths.try_fold(1, |longest: usize, length| Some(longest.max(length? + 1)))
        });
        let has_meaning = meaning.is_some_and(|meaning| {
            !(is_memref(ty) && matches!(meaning, Meaning::View { .. } | Meaning::Reshaped { .. }))
        });
        let length = quoted.filter(|length| *length <= NESTING_LIMIT).or((is_bound || has_meaning).then_some(0));
        self.chains.borrow_mut().insert(value, length);
        length
    }

    /// Whether its result is made of its first operand's elements.
    fn is_view(&self, op: &Operation) -> bool {
        let (dialect, name) = op.name.split_once('.').unwrap_or_default();
        let is_reshape = matches!(name, "expand_shape" | "collapse_shape") || name.ends_with("cast");
        match dialect {
            "memref" => {
                is_reshape
                    || matches!(
                        name,
                        "subview" | "transpose" | "reshape" | "assume_alignment" | "extract_strided_metadata"
                    )
            }
            "tensor" => is_reshape || name == "extract_slice",
            "mhlo" | "stablehlo" | "tosa" => {
                let moves = ["broadcast_in_dim", "dynamic_slice", "reshape", "reverse", "slice", "tile", "transpose"];
                moves.contains(&name)
            }
            _ => false,
        }
    }

    /// Whether it gives the same result wherever it stands.
    fn is_pure(&self, op: &Operation) -> bool {
        let touches_memory = op.operands.iter().chain(&op.results).any(|value| is_memref(self.tree.type_of(*value)));
        op.regions.is_empty() && (!touches_memory || self.is_view(op))
    }

    /// The values that recipes start from to give these, or `None` if one cannot be had.
    pub fn ingredients(&self, mut waiting: Vec<ValueId>) -> Option<Vec<ValueId>> {
        let (mut seen, mut found): (FxHashSet<ValueId>, _) = (waiting.iter().copied().collect(), Vec::new());
        while let Some(value) = waiting.pop() {
            self.chain(value, 0)?;
            match self.recipe(value) {
                Some(op) => waiting.extend(op.operands.iter().filter(|operand| seen.insert(**operand))),
                None => found.push(value),
            }
        }
        Some(found)
    }
}
