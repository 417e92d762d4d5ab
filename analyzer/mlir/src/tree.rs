//! Operations, regions and values.

use std::sync::Arc;

use fusescope_ir::source::{Location, OpId, Provenance, Span};
use rustc_hash::FxHashMap;

use super::{Attribute, Type};

/// A shared string.
pub type Name = Arc<str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub u32);

/// A parsed file. Index it by [`OpId`] or [`ValueId`]. Operations are numbered in text order, parents first.
#[derive(Debug)]
pub struct Tree {
    pub(super) text: Arc<String>,
    pub(super) bulk: crate::bulk::Bulk,
    pub chunks: Vec<Chunk>,
    pub(super) operations: Vec<Operation>,
    pub(super) values: Vec<Value>,
    /// In text order.
    pub(super) updates: Vec<Update>,
}

/// Today's spelling of a piece of the text.
#[derive(Debug)]
pub(super) struct Update {
    pub span: Span,
    pub text: String,
}

/// An independent part of a file, between `// -----` lines or the banners of a dump.
#[derive(Debug, Default)]
pub struct Chunk {
    pub span: Span,
    pub operations: Vec<OpId>,
    /// The hexadecimal digits of each blob of its `{-# … #-}` section.
    pub resources: FxHashMap<Name, Span>,
}

#[derive(Clone, Debug, Default)]
pub struct Operation {
    /// With its dialect, such as `arith.addf`.
    pub name: Name,
    pub at: Location,
    /// From its first result to the end of its `loc(…)`.
    pub extent: Span,
    pub parent: Option<OpId>,
    pub syntax: Syntax,
    pub operands: Vec<ValueId>,
    pub results: Vec<ValueId>,
    pub attributes: Vec<(Name, Attribute)>,
    /// How many of the first attributes the generic form gives as properties. Those are part of its meaning.
    pub property_count: usize,
    pub regions: Vec<Region>,
    /// The labels of the blocks that it may branch to, each with its `^`.
    pub successors: Vec<Name>,
    /// The layer or line of the model that its `loc(…)` names.
    pub label: Option<Name>,
    pub provenance: Provenance,
}

/// How an operation was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Custom,
    Generic,
    /// In a spelling that today's MLIR no longer reads.
    Old,
    /// Not at all: its parent's custom form implies it.
    Implied,
    /// In a custom form that the parser does not know.
    Unknown,
    /// With an error, which has been reported.
    Broken,
}

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub label: Option<Name>,
    pub arguments: Vec<ValueId>,
    /// The terminator included.
    pub operations: Vec<OpId>,
}

#[derive(Clone, Debug)]
pub struct Value {
    /// As a use spells it, such as `%t` or `%r#1`.
    pub name: Name,
    pub ty: Type,
    pub definition: Definition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// The result at this position.
    Result(OpId, usize),
    /// The argument at this position of a block in one of the operation's regions.
    Argument(OpId, usize),
    /// Used but never defined, which has been reported.
    Missing,
}

impl Tree {
    pub(super) fn new(text: Arc<String>) -> Self {
        let (bulk, chunks, operations, values, updates) = Default::default();
        Self { text, bulk, chunks, operations, values, updates }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn shared_text(&self) -> Arc<String> {
        self.text.clone()
    }

    /// A piece of the text, as today's MLIR spells it, with marks for its [bulk](Tree::bulk_in).
    pub fn modern_text(&self, span: Span) -> String {
        let mut text = String::new();
        let mut position = span.start as usize;
        let first = self.updates.partition_point(|update| update.span.start < span.start);
        for update in self.updates[first..].iter().take_while(|update| update.span.start <= span.end) {
            // An insertion where two pieces meet belongs to the operation beside it, not to the gap.
            let is_outside = update.span.start == span.end
                && (update.span.end > span.end || update.text.ends_with('\n'))
                || update.span.end == span.start && update.text.starts_with(' ');
            if let Some(kept) = self.text.get(position..update.span.start as usize).filter(|_| !is_outside) {
                text.extend([kept, &update.text]);
                position = update.span.end as usize;
            }
        }
        text + self.text.get(position..span.end as usize).unwrap_or_default()
    }

    pub fn operation_count(&self) -> usize {
        self.operations.len()
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn type_of(&self, value: ValueId) -> &Type {
        &self[value].ty
    }

    /// The operation of which the value is a result.
    pub fn producer(&self, value: ValueId) -> Option<&Operation> {
        match self[value].definition {
            Definition::Result(op, _) => Some(&self[op]),
            _ => None,
        }
    }

    /// Visits an operation and everything inside it, parents first.
    pub fn walk<'a>(&'a self, op: OpId, visit: &mut impl FnMut(&'a Operation)) {
        visit(&self[op]);
        self[op].children().for_each(|child| self.walk(child, visit));
    }

    /// The values from outside that neighbouring operations or their regions use, each once and in order.
    pub fn free_values(&self, operations: &[OpId]) -> Vec<ValueId> {
        let Some((first, last)) = operations.first().zip(operations.last()) else { return Vec::new() };
        let is_outside = |value: &&ValueId| match self[**value].definition {
            // In a graph, or from another block, a use may stand before its definition.
            Definition::Result(definer, _) | Definition::Argument(definer, _) => {
                definer < *first || self[definer].extent.start >= self[*last].extent.end
            }
            Definition::Missing => false,
        };
        let mut values = Vec::new();
        for op in operations {
            self.walk(*op, &mut |inner| values.extend(inner.operands.iter().filter(is_outside)));
        }
        values.sort_unstable();
        values.dedup();
        values
    }
}

impl std::ops::Index<OpId> for Tree {
    type Output = Operation;

    fn index(&self, op: OpId) -> &Operation {
        &self.operations[op.0 as usize]
    }
}

impl std::ops::Index<ValueId> for Tree {
    type Output = Value;

    fn index(&self, value: ValueId) -> &Value {
        &self.values[value.0 as usize]
    }
}

impl Operation {
    pub fn id(&self) -> OpId {
        self.at.op
    }

    /// The name up to its first dot.
    pub fn dialect(&self) -> &str {
        self.name.split_once('.').map_or("", |(dialect, _)| dialect)
    }

    /// Whether operands and attributes mean what the operation's definition says.
    pub fn is_understood(&self) -> bool {
        !matches!(self.syntax, Syntax::Unknown | Syntax::Broken)
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|(key, _)| **key == *name).map(|(_, value)| value)
    }

    /// The operands, split as `operandSegmentSizes` says. `None` if that is absent or does not add up.
    pub fn segments(&self) -> Option<Vec<&[ValueId]>> {
        let mut rest = &self.operands[..];
        let sizes = self.attribute("operandSegmentSizes")?.integers()?;
        let segments = sizes.into_iter().map(|size| rest.split_off(..usize::try_from(size).ok()?));
        segments.collect::<Option<Vec<_>>>().filter(|_| rest.is_empty())
    }

    /// The block of the region at this position, if it has exactly one.
    pub fn body(&self, region: usize) -> Option<&Block> {
        match &self.regions.get(region)?.blocks[..] {
            [block] => Some(block),
            _ => None,
        }
    }

    /// The operations directly inside.
    pub fn children(&self) -> impl Iterator<Item = OpId> {
        self.regions.iter().flat_map(|region| &region.blocks).flat_map(|block| block.operations.iter().copied())
    }
}
