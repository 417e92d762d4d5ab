//! One input, parsed and lowered.

use std::sync::Arc;

use fusescope_ir::source::OpId;
use fusescope_ir::{NestId, Node, Program, walk};
use fusescope_mlir::diagnostic::Diagnostic;
use fusescope_mlir::{self as mlir, Tree, ValueId};
use rustc_hash::FxHashMap;

use crate::Origins;

#[derive(Debug)]
pub struct Document {
    pub tree: Tree,
    /// In text order.
    pub diagnostics: Vec<Diagnostic>,
    /// Those with a body, in text order.
    pub functions: Vec<Function>,
}

#[derive(Debug)]
pub struct Function {
    pub chunk: usize,
    /// Its `at` names the function's operation.
    pub program: Program,
    pub origins: Origins,
}

/// What lowering may take for granted, and how far it looks.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Distinct memref arguments may overlap.
    pub may_alias: bool,
    /// The operations and `@callees` that touch no memory.
    pub assume_pure: Vec<String>,
    /// The regions of opaque operations become functions too, if they hold nests.
    pub enters_regions: bool,
    /// Nothing will run the functions, so a call into a deep tree of others may get a short summary.
    pub abridges_calls: bool,
    /// No function of another name will be used, so their calls stay opaque.
    pub only: Option<String>,
    /// Only what the first release modelled is, so nests have the numbers and fingerprints that its sessions stored.
    pub is_first_release: bool,
}

impl Function {
    /// The call in the function's own block from which each nest was inlined, if every nest comes from one. A call
    /// that passes a scalar does not count: that may be a size, which only the caller knows.
    pub fn inlined_from(&self, tree: &Tree) -> Option<FxHashMap<NestId, OpId>> {
        let mut calls = FxHashMap::default();
        for (node, owner) in self.program.body.iter().zip(&self.origins.top_level) {
            let is_array = |value: &ValueId| tree.type_of(*value).shape().is_some_and(|shape| !shape.is_empty());
            let is_call = &*tree[*owner].name == "func.call" && tree[*owner].operands.iter().all(is_array);
            if !is_call && matches!(node, Node::Loop(_) | Node::If(_)) {
                return None;
            }
            walk(std::slice::from_ref(node), &mut |inner| {
                calls.extend(inner.as_loop().and_then(|inner| inner.nest).map(|nest| (nest, *owner)));
            });
        }
        Some(calls).filter(|calls| !calls.is_empty())
    }
}

impl Document {
    /// With `assume_aliasing`, distinct memref arguments may overlap.
    pub fn read(text: &str, assume_aliasing: bool) -> Self {
        Self::read_as(text, &Reading { may_alias: assume_aliasing, ..Reading::default() })
    }

    pub fn read_as(text: &str, reading: &Reading) -> Self {
        Self::read_shared(&Arc::new(text.to_owned()), reading)
    }

    /// With no copy of the text, which a model's weights make large.
    pub fn read_shared(text: &Arc<String>, reading: &Reading) -> Self {
        let (tree, mut diagnostics) = mlir::parse_shared(text);
        let (functions, warnings) = crate::lower(&tree, reading);
        diagnostics.extend(warnings);
        diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        Self { tree, diagnostics, functions }
    }

    pub fn text(&self) -> &str {
        self.tree.text()
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}
