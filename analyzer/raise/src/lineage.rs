//! What the loops that are written anew inherit from those of the source: parallel form, lanes and attributes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fusescope_check::{Prover, verify_replacement};
use fusescope_ir::source::OpId;
use fusescope_ir::{
    Condition, Instruction, Loop, LoopMode, LoopOrigin, Node, Program, Reduction, Statement, VarId, number_statements,
    walk, walk_mut,
};
use fusescope_mlir::printer::{identifier, list};
use fusescope_mlir::{Attribute, Operation};
use rustc_hash::FxHashMap;

use crate::parallel::reductions;
use crate::source::Source;

/// The attributes that are part of how a loop or an access is spelled, and not something said about it.
#[rustfmt::skip]
const INHERENT: &[&str] = &[
    "alignment", "in_bounds", "lowerBoundMap", "lowerBoundsGroups", "lowerBoundsMap", "lower_bound", "map", "mapping",
    "nontemporal", "operandSegmentSizes", "permutation_map", "reductions", "staticLowerBound", "staticStep",
    "staticUpperBound", "step", "steps", "unsignedCmp", "upperBoundMap", "upperBoundsGroups", "upperBoundsMap",
    "upper_bound",
];

/// An attribute with one of these in it promises that iterations do not depend on each other.
const PROMISES: [&str; 5] = ["parallel", "independent", "ivdep", "unordered", "simd"];

#[derive(Default)]
pub struct Lineage {
    /// The last parallel operation that it stands for, and that one's loop, if its iterations are still independent.
    pub parallel: Option<(OpId, VarId)>,
    /// The scalars into which it reduces, if it is parallel but for them.
    pub reductions: Vec<Reduction>,
    /// It only runs over the lanes of vectors, independently.
    pub is_lanes: bool,
    /// By name, as a dictionary spells them.
    pub attributes: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Lineages {
    pub loops: FxHashMap<VarId, Lineage>,
    /// The parallel operations of which a loop has become sequential.
    pub serialised: BTreeSet<OpId>,
    /// The loops that have lost an attribute, with its name.
    pub overruled: BTreeMap<OpId, String>,
    /// For each statement that is made here, by the address of its body: that body, and the origins in it.
    made: FxHashMap<*const Instruction, Traced>,
}

type Traced = (Arc<[Instruction]>, Vec<Option<OpId>>);

/// What has been said of an operation, by name, as a dictionary spells it.
pub fn annotations(op: &Operation) -> impl Iterator<Item = (String, String)> {
    let said = op.attributes.iter().skip(op.property_count).filter(|(name, _)| !INHERENT.contains(&&**name));
    said.map(|(name, value)| match value {
        Attribute::Unit => (name.to_string(), identifier(name)),
        _ => (name.to_string(), format!("{} = {value}", identifier(name))),
    })
}

/// With the blank before it; nothing if there are no entries.
pub fn dictionary(entries: impl IntoIterator<Item = String>) -> String {
    Some(list(entries)).filter(|entries| !entries.is_empty()).map(|it| format!(" {{{it}}}")).unwrap_or_default()
}

/// A loop of the source that a new one runs over. It is `innermost` unless a loop further in runs over it too.
struct Ancestor<'a> {
    of: &'a Loop,
    is_innermost: bool,
}

fn find_ancestors<'a>(
    source: &Source<'a>,
    block: &[Node],
    around: &mut Vec<VarId>,
    found: &mut BTreeMap<VarId, BTreeMap<VarId, Ancestor<'a>>>,
) {
    for node in block {
        if let Node::Statement(statement) = node {
            for (of, value) in source.loops_around(statement).iter().zip(&statement.instance) {
                for (depth, var) in around.iter().rev().filter(|var| value.uses(**var)).enumerate() {
                    let ancestor = Ancestor { of, is_innermost: false };
                    found.entry(*var).or_default().entry(of.var).or_insert(ancestor).is_innermost |= depth == 0;
                }
            }
        }
        let depth = around.len();
        around.extend(node.as_loop().map(|inner| inner.var));
        // A call keeps its text, whatever its callee's loops are.
        if !matches!(node, Node::Call(_)) {
            node.blocks().into_iter().for_each(|inner| find_ancestors(source, inner, around, found));
        }
        around.truncate(depth);
    }
}

/// Those of the claims about loops that the checker confirms.
fn confirmed(
    program: &Program,
    nodes: &[Node],
    mut claims: BTreeMap<VarId, LoopMode>,
    prover: &Prover,
) -> BTreeMap<VarId, LoopMode> {
    if claims.is_empty() {
        return claims;
    }
    let mut plain = nodes.to_vec();
    number_statements(&mut plain, &[]);
    let hold = |claims: &BTreeMap<VarId, LoopMode>| {
        let mut marked = plain.clone();
        walk_mut(&mut marked, &mut |node| match node {
            Node::Loop(inner) if let Some(mode) = claims.get(&inner.var) => inner.mode = mode.clone(),
            _ => {}
        });
        verify_replacement(&Condition::TRUE, (program, plain.clone()), (program, marked), prover).is_ok()
    };
    if !hold(&claims) {
        claims.retain(|var, mode| hold(&[(*var, mode.clone())].into()));
    }
    claims
}

impl Lineages {
    pub fn note_origins(&mut self, statement: &Statement, origins: Vec<Option<OpId>>) {
        self.made.insert(statement.body.as_ptr(), (statement.body.clone(), origins));
    }

    pub fn origins_of(&self, statement: &Statement) -> Option<&[Option<OpId>]> {
        self.made.get(&statement.body.as_ptr()).map(|(_, origins)| &origins[..])
    }

    /// Adds the loops of nodes whose statements still say which iterations of the original they are.
    pub fn trace(&mut self, source: &Source, program: &Program, nodes: &[Node], prover: &Prover) {
        let mut ancestors = BTreeMap::new();
        find_ancestors(source, nodes, &mut Vec::new(), &mut ancestors);
        let said = |ancestor: &Ancestor| {
            let is_written = matches!(ancestor.of.origin, LoopOrigin::Written | LoopOrigin::WrittenParallel);
            Vec::from_iter(annotations(&source.tree[ancestor.of.at.op]).filter(|_| is_written && ancestor.is_innermost))
        };
        let is_promise = |entry: &str| PROMISES.iter().any(|word| entry.to_lowercase().contains(word));
        let claims = |it: &Ancestor| {
            matches!(it.of.origin, LoopOrigin::WrittenParallel | LoopOrigin::Lanes)
                || said(it).iter().any(|(_, entry)| is_promise(entry))
        };
        let candidates = ancestors.iter().filter(|(_, all)| all.values().any(claims));
        let mut modes: BTreeMap<VarId, LoopMode> = candidates.map(|(var, _)| (*var, LoopMode::Parallel)).collect();
        // Only what the source has reduced in any order may be reduced so again.
        let is_parallel = |statement: &Statement| {
            source.loops_around(statement).last().is_some_and(|it| it.origin == LoopOrigin::WrittenParallel)
        };
        walk(nodes, &mut |node| {
            if let Some((inner, mode)) = node.as_loop().and_then(|inner| Some((inner, modes.get_mut(&inner.var)?)))
                && let Some(all) = reductions(program, inner, is_parallel).filter(|all| !all.is_empty())
            {
                *mode = LoopMode::Reduction(all);
            }
        });
        let mut proved = confirmed(program, nodes, modes, prover);
        for (var, all) in ancestors {
            let mode = proved.remove(&var).unwrap_or_default();
            let (is_independent, is_unordered) = (mode == LoopMode::Parallel, mode != LoopMode::Sequential);
            let reductions = if let LoopMode::Reduction(all) = mode { all } else { Vec::new() };
            let is_lanes = is_independent && all.values().all(|it| it.of.origin == LoopOrigin::Lanes);
            let mut lineage = Lineage { is_lanes, reductions, ..Lineage::default() };
            // Where they disagree the last nest wins, as the destination does in MLIR's own fusion.
            for ancestor in all.values().rev() {
                let op = ancestor.of.at.op;
                match ancestor.of.origin {
                    LoopOrigin::WrittenParallel if is_unordered => {
                        _ = lineage.parallel.get_or_insert((op, ancestor.of.var))
                    }
                    LoopOrigin::WrittenParallel => _ = self.serialised.insert(op),
                    _ => {}
                }
                for (name, entry) in said(ancestor) {
                    let is_true = is_independent || !is_promise(&entry);
                    if !is_true || *lineage.attributes.entry(name.clone()).or_insert_with(|| entry.clone()) != entry {
                        self.overruled.entry(op).or_insert(name);
                    }
                }
            }
            self.loops.insert(var, lineage);
        }
    }
}
