//! Statements, as `arith` and `math` between loads and stores.

use fusescope_ir::{Access, BinaryOp, BufferId, CastOp, Index, Op, ScalarType, Statement, Subscript, UnaryOp, Value};
use fusescope_mlir::printer::list;
use fusescope_mlir::{FLOAT_PREDICATES, INTEGER_PREDICATES, Number, Type};

use super::writer::{Key, PROLOGUE, Typed};
use super::{Raised, Raiser};

const I64: ScalarType = ScalarType::Int(64);

/// A subscript whose computed value has a name.
pub enum Position<'a> {
    Affine(&'a Index),
    Named(&'a str),
}

impl Raiser<'_> {
    /// Whether the buffer is an SSA value here, and has no memory to load or store.
    fn is_value(&self, buffer: BufferId) -> bool {
        self.survey.is_scalar(buffer) || self.scalars.contains_key(&buffer)
    }

    pub(super) fn statement(&mut self, statement: &Statement) -> Raised {
        let mut names: Vec<String> = Vec::with_capacity(statement.body.len());
        for instruction in statement.body.iter() {
            let name = self.instruction(statement, &names, instruction.op, instruction.ty)?;
            names.push(name);
        }
        Ok(())
    }

    fn instruction(&mut self, statement: &Statement, names: &[String], op: Op, ty: ScalarType) -> Raised<String> {
        let type_of = |value: Value| statement.body[value.0 as usize].ty;
        let name = |value: Value| names[value.0 as usize].clone();
        let operands = list(op.operands().map(name));
        let operation = match op {
            Op::Constant(bits) => return self.constant(bits, ty),
            Op::Undefined => return self.constant(0, ty),
            Op::Parameter(position) => {
                let argument = self.value(self.parameter(position)?)?;
                return Ok(self.retyped(self.out.level(), argument, &ty.into()));
            }
            Op::Index(position) => return self.index(&statement.indices[position]),
            Op::Load(access) => return self.access(&statement.accesses[access], names, None),
            Op::Store(access, value) => return self.access(&statement.accesses[access], names, Some(name(value))),
            Op::Cast(op, value) => return Ok(self.cast(self.out.level(), op, name(value), type_of(value), ty)),
            Op::Unary(op, _) => format!("{} {operands} : {ty}", unary_name(op)),
            Op::Binary(BinaryOp::FPowI, _, power) => format!("math.fpowi {operands} : {ty}, {}", type_of(power)),
            Op::Binary(op, ..) => format!("{} {operands} : {ty}", binary_name(op)),
            Op::CompareInt(predicate, left, _) => {
                format!("arith.cmpi {}, {operands} : {}", INTEGER_PREDICATES[predicate as usize], type_of(left))
            }
            Op::CompareFloat(predicate, left, _) => {
                format!("arith.cmpf {}, {operands} : {}", FLOAT_PREDICATES[predicate as usize], type_of(left))
            }
            Op::Select(..) => format!("arith.select {operands} : {ty}"),
            Op::Fma(..) if self.origins.has_vector_fma == Some(true) => {
                let widen =
                    |value| self.out.define(&format!("vector.broadcast {} : {ty} to vector<1x{ty}>", name(value)));
                let lanes: Vec<String> = op.operands().map(widen).collect();
                let lane = self.out.define(&format!("vector.fma {} : vector<1x{ty}>", list(lanes)));
                format!("vector.extract {lane}[0] : {ty} from vector<1x{ty}>")
            }
            Op::Fma(..) => format!("math.fma {operands} : {ty}"),
        };
        Ok(self.out.define(&operation))
    }

    /// A load, or a store of `stored`. Returns the value that moved.
    fn access(&mut self, access: &Access, names: &[String], stored: Option<String>) -> Raised<String> {
        let positions = access.subscripts.iter().map(|subscript| match subscript {
            Subscript::Affine(index) => Position::Affine(index),
            Subscript::Computed(value) => Position::Named(&names[value.0 as usize]),
        });
        let (positions, buffer) = (positions.collect::<Vec<_>>(), access.buffer);
        let ty = self.program.buffers[buffer].element;
        match (access.when.map(|when| &names[when.0 as usize]), stored) {
            (None, None) => self.load(buffer, &positions),
            (None, Some(value)) => self.store(buffer, &positions, &value).map(|()| value),
            (Some(when), None) => {
                let zero = self.constant(0, ty)?;
                self.out.open();
                let loaded = self.load(buffer, &positions)?;
                let then = self.yielding(&loaded, ty);
                self.out.open();
                let otherwise = self.yielding(&zero, ty);
                Ok(self.out.define(&format!("scf.if {when} -> ({ty}) {then} else {otherwise}")))
            }
            (Some(when), Some(value)) if self.scalars.contains_key(&buffer) => {
                let old = self.scalar(buffer)?;
                let new = self.out.define(&format!("arith.select {when}, {value}, {old} : {ty}"));
                self.store(buffer, &positions, &new).map(|()| value)
            }
            (Some(when), Some(value)) => {
                self.out.open();
                self.store(buffer, &positions, &value)?;
                let then = self.out.region();
                self.out.line(&format!("scf.if {when} {then}"));
                Ok(value)
            }
        }
    }

    fn yielding(&mut self, value: &str, ty: ScalarType) -> String {
        self.out.line(&format!("scf.yield {value} : {ty}"));
        self.out.region()
    }

    /// What a buffer holds that is an SSA value here.
    pub(super) fn scalar(&mut self, buffer: BufferId) -> Raised<String> {
        let held = self.scalars.get(&buffer).cloned().flatten();
        held.map_or_else(|| self.constant(0, self.program.buffers[buffer].element), Ok)
    }

    /// The dialect that can reach an element, and the rest of its load or store.
    fn element(&mut self, memory: &Typed, positions: &[Position]) -> Raised<(&'static str, String)> {
        let affine = positions.iter().map(|position| match position {
            Position::Affine(index) => Some(Index::clone(index)),
            Position::Named(_) => None,
        });
        let map = affine.collect::<Option<Vec<_>>>().map(|indices| self.map(&indices)).transpose()?;
        let (dialect, subscripts) = match map.filter(|map| map.is_affine()) {
            Some(map) => ("affine", map.subscripts()),
            None => {
                let names = positions.iter().map(|position| match position {
                    Position::Affine(index) => self.index(index),
                    Position::Named(name) => Ok((*name).to_owned()),
                });
                ("memref", list(names.collect::<Raised<Vec<_>>>()?))
            }
        };
        Ok((dialect, format!("{}[{subscripts}] : {}", memory.name, memory.ty)))
    }

    pub(super) fn load(&mut self, buffer: BufferId, positions: &[Position]) -> Raised<String> {
        if self.is_value(buffer) {
            return self.scalar(buffer);
        }
        let memory = self.memory(buffer)?;
        let (dialect, element) = self.element(&memory, positions)?;
        let name = self.out.define(&format!("{dialect}.load {element}"));
        let loaded = Typed { name, ty: memory.ty.element().clone() };
        Ok(self.retyped(self.out.level(), loaded, &self.program.buffers[buffer].element.into()))
    }

    pub(super) fn store(&mut self, buffer: BufferId, positions: &[Position], value: &str) -> Raised {
        if self.is_value(buffer) {
            self.scalars.insert(buffer, Some(value.to_owned()));
            return Ok(());
        }
        self.will_write(buffer)?;
        let memory = self.memory(buffer)?;
        let value = Typed { name: value.to_owned(), ty: self.program.buffers[buffer].element.into() };
        let value = self.retyped(self.out.level(), value, memory.ty.element());
        let (dialect, element) = self.element(&memory, positions)?;
        self.out.line(&format!("{dialect}.store {value}, {element}"));
        Ok(())
    }

    pub(super) fn constant(&mut self, bits: u64, ty: ScalarType) -> Raised<String> {
        let key = Key::Constant(bits, ty);
        if let Some(known) = self.out.recall(&key) {
            return Ok(known.name);
        }
        if let Some(value) = self.source.ambient.get(&key) {
            return Ok(self.value(*value)?.name);
        }
        let integer = (bits as i64) << (64 - ty.bits()) >> (64 - ty.bits());
        let (stem, literal) = match ty {
            ScalarType::BOOL => (format!("%{}", bits != 0), (bits != 0).to_string()),
            ScalarType::Index => (format!("%c{integer}"), format!("{integer} : {ty}")),
            ScalarType::Int(_) => (format!("%c{integer}_{ty}"), format!("{integer} : {ty}")),
            _ => ("%cst".to_owned(), format!("{} : {ty}", float(bits, ty))),
        };
        let name = self.out.define_at(PROLOGUE, &stem, &format!("arith.constant {literal}"));
        Ok(self.out.remember(PROLOGUE, key, Typed { name, ty: ty.into() }).name)
    }

    pub(super) fn cast(&mut self, level: usize, op: CastOp, value: String, from: ScalarType, to: ScalarType) -> String {
        let (has_index, widens) = (from == ScalarType::Index || to == ScalarType::Index, from.bits() < to.bits());
        let name = match op {
            _ if from == to => return value,
            CastOp::Signed if has_index => "index_cast",
            CastOp::Unsigned if has_index => "index_castui",
            // No other conversion takes or gives an `index`.
            _ if has_index => {
                let [first, second] =
                    if from == ScalarType::Index { [CastOp::Signed, op] } else { [op, CastOp::Signed] };
                let between = self.cast(level, first, value, from, I64);
                return self.cast(level, second, between, I64, to);
            }
            CastOp::Float if from.bits() == to.bits() => {
                let wide = self.cast(level, op, value, from, ScalarType::F32);
                return self.cast(level, op, wide, ScalarType::F32, to);
            }
            CastOp::Float if widens => "extf",
            CastOp::Float => "truncf",
            CastOp::Signed if widens => "extsi",
            CastOp::Unsigned if widens => "extui",
            CastOp::Signed | CastOp::Unsigned => "trunci",
            CastOp::SignedToFloat => "sitofp",
            CastOp::UnsignedToFloat => "uitofp",
            CastOp::FloatToSigned => "fptosi",
            CastOp::FloatToUnsigned => "fptoui",
            CastOp::Bits => "bitcast",
        };
        self.out.define_at(level, "%v", &format!("arith.{name} {value} : {from} to {to}"))
    }

    /// The same value under a type that differs only in signedness, or in what it says of extents and layout.
    pub(super) fn retyped(&mut self, level: usize, value: Typed, to: &Type) -> String {
        let operation = match to {
            _ if value.ty == *to => return value.name,
            _ if value.ty.element() != to.element() => "builtin.unrealized_conversion_cast",
            _ if super::values::is_memref(to) => "memref.cast",
            _ => "tensor.cast",
        };
        self.out.define_at(level, "%v", &format!("{operation} {} : {} to {to}", value.name, value.ty))
    }
}

/// In decimal where MLIR reads that back to the same bits.
fn float(bits: u64, ty: ScalarType) -> String {
    let single = |value: f32| value.to_string().parse().unwrap_or(f64::NAN);
    let value = match ty {
        ScalarType::F16 => single(half::f16::from_bits(bits as u16).into()),
        ScalarType::BF16 => single(half::bf16::from_bits(bits as u16).into()),
        ScalarType::F32 => single(f32::from_bits(bits as u32)),
        _ => f64::from_bits(bits),
    };
    let number = Number::Float(value);
    if value.is_finite() && number.bits(ty) == bits { number.to_string() } else { format!("0x{bits:X}") }
}

fn unary_name(op: UnaryOp) -> String {
    match op {
        UnaryOp::NegF => "arith.negf".to_owned(),
        UnaryOp::CountLeadingZeros => "math.ctlz".to_owned(),
        UnaryOp::CountTrailingZeros => "math.cttz".to_owned(),
        UnaryOp::CountOnes => "math.ctpop".to_owned(),
        _ => format!("math.{op:?}").to_lowercase(),
    }
}

fn binary_name(op: BinaryOp) -> String {
    use BinaryOp::*;
    match op {
        ShiftLeft => "arith.shli".to_owned(),
        ShiftRightSigned => "arith.shrsi".to_owned(),
        ShiftRightUnsigned => "arith.shrui".to_owned(),
        And | Or | Xor => format!("arith.{op:?}i").to_lowercase(),
        PowF | Atan2 | CopySign | FPowI | IPowI => format!("math.{op:?}").to_lowercase(),
        _ => format!("arith.{op:?}").to_lowercase(),
    }
}
