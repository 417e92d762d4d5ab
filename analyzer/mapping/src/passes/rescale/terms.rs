//! Expressions that span statements and loops. Equal ones are one value.

use fusescope_interp::{decode_float, encode_float};
use fusescope_ir::source::Location;
use fusescope_ir::{BinaryOp, BufferId, CastOp, Index, Op, ScalarType, Value, VarId};
use fusescope_transform::write::Writer;
use rustc_hash::FxHashMap;

use crate::passes::widen::is_narrow;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term {
    /// Neither an access nor an index.
    Op(Op),
    Index(Index),
    Load(BufferId, Vec<Index>),
    Fold(Fold),
    /// The inner product of a query and a key.
    Score,
    /// The exponential of a score, less the running maximum.
    Exponential,
    /// What the product has summed so far.
    Sum,
    /// The same for the reduction at this position.
    Total(usize),
}

/// `start op term op term …`, for each value of a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fold {
    pub op: BinaryOp,
    pub start: Value,
    pub term: Value,
    pub over: VarId,
}

#[derive(Default)]
pub struct Terms {
    all: Vec<(Term, ScalarType, Location)>,
    known: FxHashMap<(Term, ScalarType), Value>,
}

impl Terms {
    pub fn add(&mut self, term: Term, ty: ScalarType, at: Location) -> Value {
        *self.known.entry((term.clone(), ty)).or_insert_with(|| {
            self.all.push((term, ty, at));
            Value(self.all.len() as u32 - 1)
        })
    }

    /// With the type and the place of another.
    pub fn add_like(&mut self, term: Term, other: Value) -> Value {
        let (_, ty, at) = self.all[other.0 as usize];
        self.add(term, ty, at)
    }

    pub fn get(&self, value: Value) -> &Term {
        &self.all[value.0 as usize].0
    }

    pub fn ty(&self, value: Value) -> ScalarType {
        self.all[value.0 as usize].1
    }

    pub fn op(&self, value: Value) -> Option<Op> {
        if let Term::Op(op) = self.get(value) { Some(*op) } else { None }
    }

    pub fn fold(&self, value: Value) -> Option<Fold> {
        if let Term::Fold(fold) = self.get(value) { Some(*fold) } else { None }
    }

    /// The value and all that it is computed from, but not the operands of those at which the walk `stops`.
    pub fn parts(&self, value: Value, stops: impl Fn(Value) -> bool) -> Vec<Value> {
        let (mut is_part, mut parts) = (vec![false; value.0 as usize + 1], Vec::new());
        is_part[value.0 as usize] = true;
        for part in (0..=value.0).rev().map(Value) {
            if !is_part[part.0 as usize] {
                continue;
            }
            parts.push(part);
            match self.get(part) {
                _ if stops(part) => {}
                Term::Op(op) => op.operands().for_each(|it| is_part[it.0 as usize] = true),
                Term::Fold(fold) => [fold.start, fold.term].iter().for_each(|it| is_part[it.0 as usize] = true),
                _ => {}
            }
        }
        parts
    }

    /// A score counts as using every variable.
    pub fn uses(&self, value: Value, var: VarId) -> bool {
        let binds = |part| self.fold(part).is_some_and(|fold| fold.over == var);
        self.parts(value, binds).into_iter().any(|part| match self.get(part) {
            Term::Index(index) => index.uses(var),
            Term::Load(_, element) => element.iter().any(|index| index.uses(var)),
            term => *term == Term::Score,
        })
    }

    /// `value`, with `new` wherever it has `old`.
    pub fn replaced(&mut self, value: Value, old: Value, new: Value) -> Value {
        let mut changed = FxHashMap::from_iter([(old, new)]);
        for part in self.parts(value, |it| it == old).into_iter().rev().filter(|it| *it != old) {
            let term = match *self.get(part) {
                Term::Op(op) => Term::Op(op.map_operands(|it| changed[&it])),
                Term::Fold(fold) => Term::Fold(Fold { start: changed[&fold.start], term: changed[&fold.term], ..fold }),
                ref leaf => leaf.clone(),
            };
            changed.insert(part, self.add_like(term, part));
        }
        changed[&value]
    }

    /// A 16-bit float as an `f32`. Any other value stays as it is.
    pub fn extended(&mut self, value: Value) -> Value {
        let (_, ty, at) = self.all[value.0 as usize];
        let op = match self.op(value) {
            _ if !is_narrow(ty) => return value,
            Some(Op::Constant(bits)) => Op::Constant(encode_float(ScalarType::F32, decode_float(ty, bits))),
            _ => Op::Cast(CastOp::Float, value),
        };
        self.add(Term::Op(op), ScalarType::F32, at)
    }

    /// `value`, where the reductions over a variable, and all that waits for them, no longer round to 16 bits.
    /// What comes before them still does: a large negative mask may swallow a score there.
    pub fn widened(&mut self, value: Value, over: VarId) -> Option<Value> {
        let mut changed: FxHashMap<Value, Value> = FxHashMap::default();
        for part in self.parts(value, |_| false).into_iter().rev() {
            let (term, ty, at) = self.all[part.0 as usize].clone();
            let operands: Vec<_> = match term {
                Term::Op(op) if op.operands().any(|it| changed.contains_key(&it)) => op.operands().collect(),
                Term::Fold(fold) if fold.over == over => vec![fold.start, fold.term],
                _ => continue,
            };
            let wide = |old: Value| (old, changed.get(&old).copied().unwrap_or_else(|| self.extended(old)));
            let new: FxHashMap<_, _> = operands.into_iter().map(wide).collect();
            let wide = if is_narrow(ty) { ScalarType::F32 } else { ty };
            let result = match term {
                Term::Op(Op::Cast(CastOp::Float, it)) if self.ty(new[&it]) == wide => new[&it],
                Term::Op(Op::Cast(CastOp::Bits, it)) if is_narrow(ty) || is_narrow(self.ty(it)) => return None,
                Term::Op(op) => self.add(Term::Op(op.map_operands(|it| new[&it])), wide, at),
                Term::Fold(fold) => {
                    self.add(Term::Fold(Fold { start: new[&fold.start], term: new[&fold.term], ..fold }), wide, at)
                }
                _ => continue,
            };
            changed.insert(part, result);
        }
        Some(changed.get(&value).copied().unwrap_or(value))
    }

    /// The reductions in a value, at any depth.
    pub fn folds(&self, value: Value) -> Vec<(Value, Fold)> {
        self.parts(value, |_| false).into_iter().filter_map(|part| Some((part, self.fold(part)?))).collect()
    }

    /// Writes the instructions of a value. Those parts that are `given` a place are loaded from there.
    pub fn write(
        &self,
        writer: &mut Writer,
        value: Value,
        given: &dyn Fn(Value) -> Option<(BufferId, Vec<Index>)>,
    ) -> Value {
        let mut written: FxHashMap<Value, Value> = FxHashMap::default();
        for part in self.parts(value, |part| given(part).is_some()).into_iter().rev() {
            let (term, ty, at) = &self.all[part.0 as usize];
            let writer = writer.of_type(*ty).at(*at);
            let new = match (given(part), term) {
                (Some((buffer, element)), _) => writer.load(buffer, &element),
                (_, Term::Load(buffer, element)) => writer.load(*buffer, element),
                (_, Term::Index(index)) => writer.index(index.clone()),
                (_, Term::Op(op)) => writer.push(op.map_operands(|it| written[&it])),
                _ => unreachable!("every reduction and running value is given"),
            };
            written.insert(part, new);
        }
        written[&value]
    }
}
