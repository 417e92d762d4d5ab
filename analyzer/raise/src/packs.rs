//! Finds the instructions of a statement that were the lanes of one vector operation, and can be so again.

use std::collections::BTreeMap;
use std::mem::discriminant;

use fusescope_ir::source::OpId;
use fusescope_ir::{Access, BufferId, Op, Statement, Value};
use fusescope_mlir::{Container, Tree, Type};
use rustc_hash::FxHashMap;

use crate::values::coordinates;

/// One vector operation. It is written where its first lane stands.
pub struct Pack {
    pub op: OpId,
    pub shape: Vec<i64>,
    pub lanes: Vec<Value>,
}

#[derive(Default)]
pub struct Packs {
    pub all: Vec<Pack>,
    /// The pack of an instruction, and its lane there.
    pub places: FxHashMap<Value, (usize, usize)>,
}

pub fn access_of(statement: &Statement, lane: Value) -> Option<&Access> {
    match statement.op(lane) {
        Op::Load(access) | Op::Store(access, _) => Some(&statement.accesses[access]),
        _ => None,
    }
}

/// The vector on which an operation works, if it does.
pub fn vector_type(tree: &Tree, op: OpId) -> Option<&Type> {
    let mut types = tree[op].results.iter().chain(&tree[op].operands).map(|value| tree.type_of(*value));
    types.find(|ty| ty.container() == Some(Container::Vector))
}

/// Whether it is of the kinds that make masks. Beside vectors, those are written only where a scalar is needed.
pub fn is_positional(op: Op) -> bool {
    matches!(op, Op::Constant(_) | Op::Index(_) | Op::CompareInt(..))
}

/// Instructions of one kind, as the lanes of one or more vectors. Accesses may take turns, as those of `x * x` do.
fn vectors(statement: &Statement, alike: &[Value], places: &[Vec<i64>]) -> Vec<Vec<Value>> {
    let count = alike.len() / places.len();
    if access_of(statement, alike[0]).is_none() || is_block(statement, &alike[..places.len()], places) {
        return alike.chunks(places.len()).map(<[_]>::to_vec).collect();
    }
    (0..count).map(|first| alike[first..].iter().copied().step_by(count).collect()).collect()
}

/// For each operand of the lanes, its value in each of them. A mask comes last.
pub fn columns(statement: &Statement, lanes: &[Value]) -> Vec<Vec<Value>> {
    let rows: Vec<Vec<Value>> = lanes.iter().map(|lane| statement.operands(statement.op(*lane)).collect()).collect();
    (0..rows[0].len()).map(|slot| rows.iter().filter_map(|row| row.get(slot).copied()).collect()).collect()
}

impl Packs {
    /// `origins` has the operation of each instruction. Only a buffer that `is_memory` takes vector accesses.
    pub fn find(
        tree: &Tree,
        statement: &Statement,
        origins: &[Option<OpId>],
        is_memory: impl Fn(BufferId) -> bool,
    ) -> Self {
        let mut alike = FxHashMap::<_, (&Type, Vec<Value>)>::default();
        for ((lane, instruction), origin) in (0..).map(Value).zip(statement.body.iter()).zip(origins) {
            let Some((op, ty)) = origin.and_then(|op| Some((op, vector_type(tree, op)?))) else { continue };
            let buffer = access_of(statement, lane).map(|access| access.buffer);
            let work = buffer.is_none().then(|| instruction.op.map_operands(|_| Value(0)));
            let key = (op, discriminant(&instruction.op), work, buffer, instruction.ty);
            alike.entry(key).or_insert((ty, Vec::new())).1.push(lane);
        }
        let mut candidates = BTreeMap::new();
        for ((op, ..), (ty, all)) in alike {
            let places = coordinates(ty).ok().filter(|places| places.len() > 1 && all.len() % places.len() == 0);
            let vectors = places.map(|places| vectors(statement, &all, &places)).unwrap_or_default();
            candidates.extend(vectors.into_iter().map(|lanes| (lanes[0], (op, ty, lanes))));
        }
        let mut packs = Self::default();
        if candidates.is_empty() {
            return packs;
        }
        // The position from which each value can be computed, if it is needed early.
        let mut ready: Vec<u32> = Vec::with_capacity(statement.body.len());
        for value in (0..statement.body.len() as u32).map(Value) {
            if let Some((op, ty, lanes)) = candidates.remove(&value)
                && packs.may_pack(statement, (ty, &lanes), &ready, &is_memory)
            {
                packs.places.extend(lanes.iter().enumerate().map(|(lane, value)| (*value, (packs.all.len(), lane))));
                packs.all.push(Pack {
                    op,
                    shape: ty.shape().unwrap_or_default().iter().flatten().copied().collect(),
                    lanes,
                });
            }
            ready.push(packs.ready(statement, value, &ready, 0).unwrap_or(value.0 + 1));
        }
        packs
    }

    /// `known` has the answers for the values before some position. `None` if it rests on a later access.
    fn ready(&self, statement: &Statement, value: Value, known: &[u32], depth: usize) -> Option<u32> {
        const DEEPEST: usize = 8;
        match (known.get(value.0 as usize), self.places.get(&value)) {
            (Some(known), _) => Some(*known),
            (_, Some((pack, _))) => Some(self.all[*pack].lanes[0].0 + 1),
            _ if access_of(statement, value).is_some() || depth > DEEPEST => None,
            _ => statement
                .op(value)
                .operands()
                .try_fold(0, |last, it| Some(self.ready(statement, it, known, depth + 1)?.max(last))),
        }
    }

    fn may_pack(
        &self,
        statement: &Statement,
        (ty, lanes): (&Type, &[Value]),
        ready: &[u32],
        is_memory: &impl Fn(BufferId) -> bool,
    ) -> bool {
        let Ok(places) = coordinates(ty) else { return false };
        let is_ready = |value: &Value| self.ready(statement, *value, ready, 0).is_some_and(|from| from <= lanes[0].0);
        let type_of = |value: &Value| statement.body[value.0 as usize].ty;
        let fits = |column: &Vec<Value>| {
            column.len() == lanes.len() && column.iter().all(|it| is_ready(it) && type_of(it) == type_of(&column[0]))
        };
        let is_movable = match access_of(statement, lanes[0]) {
            Some(first) => {
                is_memory(first.buffer)
                    && is_block(statement, lanes, &places)
                    && is_undisturbed(statement, lanes, is_memory)
            }
            None => statement.op(lanes[0]).operands().next().is_some(),
        };
        is_movable && columns(statement, lanes).iter().all(fits)
    }
}

/// Whether the lanes are neighbours in the last dimensions of their buffer, all masked or none.
fn is_block(statement: &Statement, lanes: &[Value], places: &[Vec<i64>]) -> bool {
    let accesses: Vec<&Access> = lanes.iter().filter_map(|lane| access_of(statement, *lane)).collect();
    let (first, element) = (accesses[0], statement.body[lanes[0].0 as usize].ty);
    let Some(outer) = first.subscripts.len().checked_sub(places[0].len()) else { return false };
    let is_at = |(access, place): (&&Access, &Vec<i64>)| {
        let distances = access
            .subscripts
            .iter()
            .zip(&first.subscripts)
            .map(|(to, from)| (to.as_affine()? - from.as_affine()?).as_constant());
        access.when.is_some() == first.when.is_some()
            && distances.eq(std::iter::repeat_n(0, outer).chain(place.iter().copied()).map(Some))
    };
    // A vector packs lanes of odd widths, and memory does not.
    element.bits() as usize == 8 * element.bytes() && accesses.iter().zip(places).all(is_at)
}

/// Whether no other access between the lanes must keep its order with them.
fn is_undisturbed(statement: &Statement, lanes: &[Value], is_memory: &impl Fn(BufferId) -> bool) -> bool {
    let is_store = matches!(statement.op(lanes[0]), Op::Store(..));
    let mut between = (lanes[0].0..lanes[lanes.len() - 1].0).map(Value).filter(|it| lanes.binary_search(it).is_err());
    !between.any(|it| {
        access_of(statement, it).is_some_and(|other| is_memory(other.buffer) && (is_store || other.is_write()))
    })
}
