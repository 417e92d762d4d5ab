//! Finds functions and globals, in modules of any depth.

use rustc_hash::FxHashMap;

use fusescope_ir::source::OpId;
use fusescope_mlir::{Attribute, Name, Operation, Tree};

/// Where symbols are declared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    Chunk(usize),
    Inside(OpId),
}

#[derive(Default)]
pub struct Symbols {
    declared: FxHashMap<(Scope, Name), OpId>,
    chunks: FxHashMap<OpId, usize>,
    functions: Vec<(usize, OpId)>,
}

pub fn name(op: &Operation) -> Option<&str> {
    op.attribute("sym_name")?.as_str()
}

pub fn has_body(function: &Operation) -> bool {
    function.children().next().is_some()
}

impl Symbols {
    pub fn new(tree: &Tree) -> Self {
        let mut symbols = Self::default();
        for (chunk, top) in tree.chunks.iter().enumerate() {
            for op in &top.operations {
                symbols.chunks.insert(*op, chunk);
                tree.walk(*op, &mut |op| symbols.declare(op, chunk));
            }
        }
        symbols
    }

    fn declare(&mut self, op: &Operation, chunk: usize) {
        let Some(Attribute::String(name)) = op.attribute("sym_name") else { return };
        // The name in an unknown `some.call @f` is a use.
        if !op.is_understood() && op.regions.is_empty() {
            return;
        }
        let scope = op.parent.map_or(Scope::Chunk(chunk), Scope::Inside);
        self.declared.entry((scope, name.clone())).or_insert(op.id());
        if op.name.ends_with(".func") && has_body(op) {
            self.functions.push((chunk, op.id()));
        }
    }

    /// Those with a body, in text order, each with its chunk.
    pub fn functions(&self) -> &[(usize, OpId)] {
        &self.functions
    }

    /// The operation that an attribute of `user` names.
    pub fn find<'a>(&self, tree: &'a Tree, user: &Operation, attribute: &str) -> Option<&'a Operation> {
        self.resolve(tree, user, user.attribute(attribute)?)
    }

    /// Every operation that the attributes of `user` name, at any depth.
    pub fn named_by<'a>(&self, tree: &'a Tree, user: &Operation) -> Vec<&'a Operation> {
        let (mut waiting, mut found): (Vec<_>, _) =
            (user.attributes.iter().map(|entry| &entry.1).collect(), Vec::new());
        while let Some(attribute) = waiting.pop() {
            match attribute {
                Attribute::Array(entries) => waiting.extend(entries.iter()),
                Attribute::Dictionary(entries) => waiting.extend(entries.iter().map(|entry| &entry.1)),
                _ => found.extend(self.resolve(tree, user, attribute).filter(|named| named.id() != user.id())),
            }
        }
        found
    }

    fn resolve<'a>(&self, tree: &'a Tree, user: &Operation, reference: &Attribute) -> Option<&'a Operation> {
        let Attribute::Symbol(path) = reference else { return None };
        let around = || std::iter::successors(Some(user.id()), |op| tree[*op].parent);
        let chunk = Scope::Chunk(*self.chunks.get(&around().last()?)?);
        let found = around().map(Scope::Inside).chain([chunk]).find_map(|start| {
            let step = |scope, name: &Name| self.declared.get(&(scope, name.clone())).copied().map(Scope::Inside);
            path.iter().try_fold(start, step)
        });
        match found? {
            Scope::Inside(op) => Some(&tree[op]),
            Scope::Chunk(_) => None,
        }
    }
}
