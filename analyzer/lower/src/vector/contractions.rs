//! Finds the operations that are a `vector.contract` once products, transposes and broadcasts are folded into them.

use std::borrow::Cow;

use fusescope_ir::source::OpId;
use fusescope_mlir::{AffineMap, Attribute, Operation, Tree, ValueId};
use rustc_hash::FxHashMap;

use crate::linalg::{Indexing, inverse};
use crate::memref::picked_dimensions;
use crate::operands::{dimensions, permutation};

pub struct Contractions<'a> {
    tree: &'a Tree,
    /// The user of each value that has some, unless it has several.
    only_users: FxHashMap<ValueId, Option<&'a Operation>>,
}

/// Two factors and an accumulator, each with the loop that each of its dimensions follows.
struct Contraction {
    operands: [(ValueId, Vec<usize>); 3],
    is_reduction: Vec<bool>,
}

impl<'a> Contractions<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let mut only_users = FxHashMap::default();
        for op in (0..tree.operation_count() as u32).map(|id| &tree[OpId(id)]) {
            for operand in &op.operands {
                only_users.entry(*operand).and_modify(|user| *user = None).or_insert(Some(op));
            }
        }
        Self { tree, only_users }
    }

    /// The maps of the contraction that the operation becomes, if it becomes one. Its `kind` stays as it is.
    pub fn indexing(&self, op: &Operation) -> Option<Indexing<'static>> {
        let mut contraction = match &*op.name {
            "vector.contract" => written(op)?,
            "vector.multi_reduction" => self.sum_of_products(op)?,
            _ => return None,
        };
        let is_masked = op.parent.is_some_and(|parent| &*self.tree[parent].name == "vector.mask");
        let mut result = *op.results.first()?;
        // Each step moves to an earlier definition, and the limit guards against values that define themselves.
        for _ in 0..crate::DEEPEST {
            let is_transposed = !is_masked
                && (self.fold_transpose(&mut contraction.operands[0]).is_some()
                    || self.fold_transpose(&mut contraction.operands[1]).is_some()
                    || self.fold_result_transpose(&mut contraction.operands[2], &mut result).is_some());
            if !is_transposed && self.fold_broadcasts(&mut contraction).is_none() {
                break;
            }
        }
        let Contraction { operands, is_reduction } = contraction;
        let maps = operands.map(|(_, loops)| Cow::Owned(AffineMap::projection(is_reduction.len(), loops)));
        Some(Indexing { maps: maps.into(), is_reduction })
    }

    fn producer(&self, value: ValueId, names: &[&str]) -> Option<&'a Operation> {
        self.tree.producer(value).filter(|op| op.is_understood() && names.contains(&&*op.name))
    }

    fn sum_of_products(&self, op: &Operation) -> Option<Contraction> {
        let [source, accumulator] = op.operands[..] else { return None };
        let [left, right] = self.producer(source, &["arith.mulf", "arith.muli"])?.operands[..] else { return None };
        op.attribute("kind").and_then(Attribute::keyword).filter(|kind| *kind == "add")?;
        let rank = self.tree.type_of(source).shape()?.len();
        let (all, reduced) = (0..rank, dimensions(op, "reduction_dims", rank).ok()?);
        let kept = all.clone().filter(|at| !reduced.contains(at)).collect();
        let operands = [(left, all.clone().collect()), (right, all.clone().collect()), (accumulator, kept)];
        Some(Contraction { operands, is_reduction: all.map(|at| reduced.contains(&at)).collect() })
    }

    fn fold_transpose(&self, (value, loops): &mut (ValueId, Vec<usize>)) -> Option<()> {
        let transpose = self.producer(*value, &["vector.transpose"])?;
        let order = inverse(&permutation(transpose, "permutation", loops.len()).ok()?);
        (*value, *loops) = (*transpose.operands.first()?, order.into_iter().map(|at| loops[at]).collect());
        Some(())
    }

    fn fold_result_transpose(&self, accumulator: &mut (ValueId, Vec<usize>), result: &mut ValueId) -> Option<()> {
        let after = (*self.only_users.get(result)?).filter(|user| &*user.name == "vector.transpose")?;
        let order = |op| permutation(op, "permutation", accumulator.1.len()).ok();
        let is_undone = order(self.producer(accumulator.0, &["vector.transpose"])?)? == inverse(&order(after)?);
        *result = *after.results.first().filter(|_| is_undone)?;
        self.fold_transpose(accumulator)
    }

    /// The vector that a broadcast only adds leading dimensions to, and the loops of its own dimensions.
    fn unbroadcast(
        &self,
        (value, loops): &(ValueId, Vec<usize>),
        is_reduction: &[bool],
    ) -> Option<(ValueId, Vec<usize>)> {
        let source = *self.producer(*value, &["vector.broadcast"])?.operands.first()?;
        let (narrow, wide) = (self.tree.type_of(source).shape()?, self.tree.type_of(*value).shape()?);
        let added = wide.strip_suffix(narrow).filter(|added| !added.is_empty() && wide.len() == loops.len())?;
        let is_idle = added.iter().zip(loops).all(|(extent, at)| !is_reduction[*at] || *extent == Some(1));
        is_idle.then(|| (source, loops[added.len()..].to_vec()))
    }

    fn fold_broadcasts(&self, contraction: &mut Contraction) -> Option<()> {
        let Contraction { operands: [left, right, accumulator], is_reduction } = &*contraction;
        let [new_left, new_right] = [left, right].map(|factor| self.unbroadcast(factor, is_reduction));
        new_left.as_ref().or(new_right.as_ref())?;
        let mut operands = [new_left.unwrap_or(left.clone()), new_right.unwrap_or(right.clone()), accumulator.clone()];
        let uses = |operand: usize, at: &usize| operands[operand].1.contains(at);
        let used: Vec<usize> = (0..is_reduction.len()).filter(|at| (0..3).any(|operand| uses(operand, at))).collect();
        let contracts = used.iter().any(|at| is_reduction[*at] && uses(0, at) && uses(1, at));
        if !contracts || !used.iter().all(|at| uses(0, at) || uses(1, at)) {
            return None;
        }
        operands.iter_mut().flat_map(|(_, loops)| loops).for_each(|at| *at = used.partition_point(|other| other < at));
        *contraction = Contraction { operands, is_reduction: used.iter().map(|at| is_reduction[*at]).collect() };
        Some(())
    }
}

fn written(op: &Operation) -> Option<Contraction> {
    let Indexing { maps, is_reduction } = Indexing::written(op).ok()?;
    let operand = |position: usize| {
        let loops = picked_dimensions(&maps.get(position)?.results)?;
        loops.iter().all(|at| *at < is_reduction.len()).then_some((*op.operands.get(position)?, loops))
    };
    Some(Contraction { operands: [operand(0)?, operand(1)?, operand(2)?], is_reduction })
}
