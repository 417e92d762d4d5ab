//! The graph of scalar values.

use std::sync::Arc;

use fusescope_ir::source::Location;
use fusescope_ir::{BinaryOp, BufferId, CastOp, FloatPredicate, Index, Op, ScalarType, UnaryOp, Value};

use super::{Builder, Piece};

/// A node of the graph. It shares [`Value`]'s type so that an [`Op`] can hold it until statements are cut.
pub type Scalar = Value;

/// The most instructions that are repeated to spare a register.
const HEAVIEST_FLOATING: u32 = 32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// An integer, with its sign extended.
    Affine(Index),
    /// Pure, and not an [`Op::Index`].
    Op(Op),
    /// What a register holds, read wherever it is used.
    Register(BufferId),
    Load(Place),
    Store(Place, Scalar),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub buffer: BufferId,
    pub subscripts: Vec<Scalar>,
    pub when: Option<Scalar>,
}

pub struct Expression {
    pub term: Term,
    pub ty: ScalarType,
    pub at: Location,
    name: Option<Arc<str>>,
    /// How many blocks stand around the outermost place where it exists.
    pub level: usize,
    /// The instructions needed to compute it again; zero if it is pinned.
    weight: u32,
    /// It follows from constants, parameters and indices alone.
    pub is_closed: bool,
    /// It reads a register that changes at the end of the block.
    is_fleeting: bool,
    /// It stays even if nothing uses it.
    pub is_kept: bool,
}

impl Expression {
    pub fn is_pinned(&self) -> bool {
        self.weight == 0
    }
}

impl Term {
    pub fn for_each_operand(&self, mut visit: impl FnMut(Scalar)) {
        match self {
            Term::Affine(_) | Term::Register(_) => {}
            Term::Op(op) => op.operands().for_each(visit),
            Term::Load(place) => place.subscripts.iter().copied().chain(place.when).for_each(visit),
            Term::Store(place, value) => {
                visit(*value);
                place.subscripts.iter().copied().chain(place.when).for_each(visit);
            }
        }
    }
}

impl std::ops::Index<Scalar> for Builder {
    type Output = Expression;

    fn index(&self, value: Scalar) -> &Expression {
        &self.expressions[value.0 as usize]
    }
}

impl Builder {
    fn node(&mut self, term: Term, ty: ScalarType, level: usize, weight: u32) -> Scalar {
        let is_kept = matches!(term, Term::Store(..));
        let (at, name, is_closed, is_fleeting) = (self.at, None, false, false);
        self.expressions.push(Expression { term, ty, at, name, level, weight, is_closed, is_fleeting, is_kept });
        Value(self.expressions.len() as u32 - 1)
    }

    fn expression(&mut self, value: Scalar) -> &mut Expression {
        &mut self.expressions[value.0 as usize]
    }

    fn pinned(&mut self, term: Term, ty: ScalarType) -> Scalar {
        let value = self.node(term, ty, self.level(), 0);
        self.add(self.level(), Piece::Work(value));
        value
    }

    fn floating(&mut self, term: Term, ty: ScalarType, level: usize, weight: u32, is_closed: bool) -> Scalar {
        let key = (term, ty);
        if let Some(known) = self.floating.get(&key) {
            return *known;
        }
        let value = self.node(key.0.clone(), ty, level, weight);
        self.expression(value).is_closed = is_closed;
        self.floating.insert(key, value);
        value
    }

    /// A pure operation that cannot trap. Integer work floats even if it rests on loads, since it may be a bound.
    pub(super) fn pure(&mut self, op: Op, ty: ScalarType) -> Scalar {
        let (mut level, mut weight, mut is_closed, mut may_float) = (0, 1, true, true);
        for operand in op.operands().map(|operand| &self[operand]) {
            level = level.max(operand.level);
            weight += operand.weight.max(1);
            is_closed &= operand.is_closed;
            may_float &= !operand.is_fleeting && (operand.is_closed || !(operand.ty.is_float() || ty.is_float()));
        }
        if may_float && weight <= HEAVIEST_FLOATING {
            self.floating(Term::Op(op), ty, level, weight, is_closed)
        } else {
            self.pinned(Term::Op(op), ty)
        }
    }

    pub fn name(&self, value: Scalar) -> &str {
        self[value].name.as_deref().unwrap_or("%value")
    }

    /// Names the value, and the register or symbol that it may become, unless it has a name.
    pub fn suggest_name(&mut self, value: Scalar, name: &Arc<str>) {
        self.expression(value).name.get_or_insert_with(|| name.clone());
    }

    /// The index must fit the type.
    pub fn affine(&mut self, index: Index, ty: ScalarType) -> Scalar {
        let level = self.level_of(&index);
        self.floating(Term::Affine(index), ty, level, 1, true)
    }

    pub fn index(&mut self, index: impl Into<Index>) -> Scalar {
        self.affine(index.into(), ScalarType::Index)
    }

    pub fn indices(&mut self, indices: &[Index]) -> Vec<Scalar> {
        indices.iter().map(|index| self.index(index)).collect()
    }

    pub fn as_affine(&self, value: Scalar) -> Option<&Index> {
        match &self[value].term {
            Term::Affine(index) => Some(index),
            _ => None,
        }
    }

    pub fn as_integer(&self, value: Scalar) -> Option<i64> {
        self.as_affine(value)?.as_constant()
    }

    pub fn is_undefined(&self, value: Scalar) -> bool {
        self[value].term == Term::Op(Op::Undefined)
    }

    /// Whether it is a constant or a parameter that is not an integer.
    pub fn is_literal(&self, value: Scalar) -> bool {
        matches!(self[value].term, Term::Op(op) if op.operands().next().is_none())
    }

    /// Bits beyond the type's are ignored.
    pub fn constant(&mut self, bits: u64, ty: ScalarType) -> Scalar {
        let unused = 64 - ty.bits();
        if ty.is_float() || ty == ScalarType::BOOL {
            self.pure(Op::Constant(bits << unused >> unused), ty)
        } else {
            self.affine(((bits as i64) << unused >> unused).into(), ty)
        }
    }

    pub fn truth(&mut self, truth: bool) -> Scalar {
        self.constant(truth.into(), ScalarType::BOOL)
    }

    pub fn undefined(&mut self, ty: ScalarType) -> Scalar {
        self.pure(Op::Undefined, ty)
    }

    /// A float or `i1` parameter. Other integers are symbols.
    pub fn parameter(&mut self, position: usize, ty: ScalarType) -> Scalar {
        self.pure(Op::Parameter(position), ty)
    }

    /// What a register holds that is not written again in the current block.
    pub fn settled(&mut self, register: BufferId) -> Scalar {
        self.node(Term::Register(register), self.program.buffers[register].element, self.level(), 1)
    }

    /// What a register holds that is written only at the end of the current block.
    pub fn fleeting(&mut self, register: BufferId) -> Scalar {
        let value = self.settled(register);
        self.expression(value).is_fleeting = true;
        value
    }

    /// The same value, safe from writes to the register that it may be read from.
    pub fn snapshot(&mut self, value: Scalar) -> Scalar {
        match self[value].term {
            Term::Register(register) if self[value].is_fleeting => self.load(register, Vec::new()),
            _ => value,
        }
    }

    pub fn load(&mut self, buffer: BufferId, subscripts: Vec<Scalar>) -> Scalar {
        let place = Place { buffer, subscripts, when: self.guard };
        self.pinned(Term::Load(place), self.program.buffers[buffer].element)
    }

    pub fn store(&mut self, buffer: BufferId, subscripts: Vec<Scalar>, value: Scalar) {
        self.pinned(Term::Store(Place { buffer, subscripts, when: self.guard }, value), self[value].ty);
    }

    /// A load that the source spells out is an access even if its value is not used.
    pub fn keep(&mut self, load: Scalar) {
        let expression = self.expression(load);
        expression.is_kept |= matches!(expression.term, Term::Load(_));
    }

    pub fn unary(&mut self, op: UnaryOp, value: Scalar) -> Scalar {
        let wide = self.computable(value);
        let result = self.pure(Op::Unary(op, wide), self[wide].ty);
        self.cast(CastOp::Float, result, self[value].ty)
    }

    /// Arithmetic on an 8-bit float is done in `f32`, and rounded back.
    pub fn computable(&mut self, value: Scalar) -> Scalar {
        match self[value].ty {
            ScalarType::F8(_) => self.cast(CastOp::Float, value, ScalarType::F32),
            _ => value,
        }
    }

    pub fn binary(&mut self, op: BinaryOp, left: Scalar, right: Scalar) -> Scalar {
        use BinaryOp::*;
        let ty = self[left].ty;
        if let ScalarType::F8(_) = ty {
            let [left, right] = [left, right].map(|operand| self.computable(operand));
            let result = self.binary(op, left, right);
            return self.cast(CastOp::Float, result, ty);
        }
        if let Some(index) = self.affine_binary(op, left, right).filter(|index| self.cannot_wrap(index, ty)) {
            return self.affine(index, ty);
        }
        // A size is then one symbol, however its factors are ordered.
        let is_size = op == MulI && self.as_affine(left).and(self.as_affine(right)).is_some();
        let (left, right) = if is_size { (left.min(right), left.max(right)) } else { (left, right) };
        // A negative power is a division too.
        let divides = matches!(op, DivSI | DivUI | CeilDivSI | CeilDivUI | FloorDivSI | RemSI | RemUI | IPowI);
        if !divides || self.as_integer(right).is_some_and(|divisor| divisor > 0) {
            return self.pure(Op::Binary(op, left, right), ty);
        }
        let one = self.constant(1, ty);
        let divisor = self.guard.map_or(right, |guard| self.select(guard, right, one));
        self.pinned(Term::Op(Op::Binary(op, left, divisor)), ty)
    }

    pub fn compare_floats(&mut self, predicate: FloatPredicate, left: Scalar, right: Scalar) -> Scalar {
        let [left, right] = [left, right].map(|operand| self.computable(operand));
        self.pure(Op::CompareFloat(predicate, left, right), ScalarType::BOOL)
    }

    pub fn select(&mut self, condition: Scalar, yes: Scalar, no: Scalar) -> Scalar {
        match self[condition].term {
            Term::Op(Op::Constant(bits)) => [no, yes][bits as usize],
            _ if yes == no => yes,
            _ => match self.affine_choice(condition, yes, no) {
                Some(index) => self.affine(index, self[yes].ty),
                None => self.pure(Op::Select(condition, yes, no), self[yes].ty),
            },
        }
    }

    pub fn fma(&mut self, a: Scalar, b: Scalar, c: Scalar) -> Scalar {
        let [left, right, addend] = [a, b, c].map(|operand| self.computable(operand));
        let result = self.pure(Op::Fma(left, right, addend), self[left].ty);
        self.cast(CastOp::Float, result, self[a].ty)
    }

    pub fn cast(&mut self, op: CastOp, value: Scalar, ty: ScalarType) -> Scalar {
        if self[value].ty == ty {
            return value;
        }
        match self.affine_cast(op, value, ty) {
            Some(index) => self.affine(index, ty),
            // Sizes are often multiplied as `i64`, and must be the same products as those of `index`.
            None if let Term::Op(Op::Binary(BinaryOp::MulI, left, right)) = self[value].term
                && (op, self[value].ty, ty) == (CastOp::Signed, ScalarType::Int(64), ScalarType::Index)
                && self[value].is_closed =>
            {
                let [left, right] = [left, right].map(|factor| self.cast(op, factor, ty));
                self.binary(BinaryOp::MulI, left, right)
            }
            None => self.pure(Op::Cast(op, value), ty),
        }
    }

    /// Converts between any two types, as C does.
    pub fn convert(&mut self, value: Scalar, ty: ScalarType, is_unsigned: bool) -> Scalar {
        let from = self[value].ty;
        let [signed, unsigned] = match (from.is_float(), ty.is_float()) {
            (true, true) => [CastOp::Float; 2],
            (true, false) => [CastOp::FloatToSigned, CastOp::FloatToUnsigned],
            (false, true) => [CastOp::SignedToFloat, CastOp::UnsignedToFloat],
            (false, false) => [CastOp::Signed, CastOp::Unsigned],
        };
        // No single operation converts between two floats of one width, or between a float and an `index`.
        let value = match (from, ty) {
            _ if from != ty && from.is_float() && ty.is_float() && from.bits() == ty.bits() => {
                self.cast(CastOp::Float, value, ScalarType::F32)
            }
            (ScalarType::Index, _) if ty.is_float() => self.cast(CastOp::Signed, value, ScalarType::Int(64)),
            _ => value,
        };
        self.cast(if is_unsigned { unsigned } else { signed }, value, ty)
    }

    pub fn not(&mut self, truth: Scalar) -> Scalar {
        let yes = self.truth(true);
        self.binary(BinaryOp::Xor, truth, yes)
    }

    /// `truth`, if there is one, and `also`.
    pub fn both(&mut self, truth: Option<Scalar>, also: Scalar) -> Scalar {
        truth.map_or(also, |truth| self.binary(BinaryOp::And, truth, also))
    }
}
