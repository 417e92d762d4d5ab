//! Statements, as `arith` and `math` between loads and stores.

use fusescope_ir::{Access, BinaryOp, BufferId, CastOp, Index, Op, ScalarType, Statement, Subscript, UnaryOp, Value};
use fusescope_mlir::printer::list;
use fusescope_mlir::{Attribute, FLOAT_PREDICATES, INTEGER_PREDICATES, Number, Type, ValueId};

use super::lineage::{annotations, dictionary};
use super::vectors::lanes_of;
use super::writer::{Key, PROLOGUE, Typed};
use super::{Raised, Raiser};

const I64: ScalarType = ScalarType::Int(64);

/// A subscript whose computed value has a name.
pub enum Position<'a> {
    Affine(&'a Index),
    Named(&'a str),
}

impl Position<'_> {
    pub fn all_affine(positions: &[Self]) -> Option<Vec<Index>> {
        let affine = positions.iter().map(|position| match position {
            Position::Affine(index) => Some(Index::clone(index)),
            Position::Named(_) => None,
        });
        affine.collect()
    }
}

impl Raiser<'_> {
    /// Whether the buffer is an SSA value here, and has no memory to load or store.
    pub(super) fn is_value(&self, buffer: BufferId) -> bool {
        self.survey.is_scalar(buffer) || self.scalars.contains_key(&buffer)
    }

    /// `names` has those of its operands.
    pub(super) fn instruction(&mut self, statement: &Statement, names: &[String], value: Value) -> Raised<String> {
        let (op, ty) = (statement.op(value), statement.body[value.0 as usize].ty);
        let operands: Vec<String> = op.operands().map(|operand| names[operand.0 as usize].clone()).collect();
        match op {
            Op::Constant(bits) => self.constant(bits, ty),
            Op::Undefined => self.constant(0, ty),
            Op::Parameter(position) => {
                let argument = self.value(self.parameter(position)?)?;
                Ok(self.retyped(self.out.level(), argument, &ty.into()))
            }
            Op::Index(position) => self.index(&statement.indices[position]),
            Op::Load(access) | Op::Store(access, _) => {
                self.access(&statement.accesses[access], names, operands.into_iter().next())
            }
            _ => Ok(self.computation(statement, value, &operands, &[])),
        }
    }

    /// An instruction that only computes with its operands, on vectors of a shape or, without one, on scalars.
    pub(super) fn computation(
        &mut self,
        statement: &Statement,
        value: Value,
        operands: &[String],
        shape: &[i64],
    ) -> String {
        let element_of = |value: Value| statement.body[value.0 as usize].ty;
        let (type_of, ty) = (|value| lanes_of(shape, element_of(value)), lanes_of(shape, element_of(value)));
        let (name, lead, types) = match statement.op(value) {
            Op::Cast(op, from) => {
                return self.cast_lanes(
                    self.out.level(),
                    op,
                    operands[0].clone(),
                    [from, value].map(element_of),
                    shape,
                );
            }
            Op::Unary(op, _) => (unary_name(op), None, vec![ty]),
            Op::Binary(BinaryOp::FPowI, _, power) => ("math.fpowi".to_owned(), None, vec![ty, type_of(power)]),
            Op::Binary(op, ..) => (binary_name(op), None, vec![ty]),
            Op::CompareInt(case, left, _) => {
                ("arith.cmpi".to_owned(), Some(INTEGER_PREDICATES[case as usize]), vec![type_of(left)])
            }
            Op::CompareFloat(case, left, _) => {
                ("arith.cmpf".to_owned(), Some(FLOAT_PREDICATES[case as usize]), vec![type_of(left)])
            }
            Op::Select(condition, ..) if !shape.is_empty() => {
                ("arith.select".to_owned(), None, vec![type_of(condition), ty])
            }
            Op::Select(..) => ("arith.select".to_owned(), None, vec![ty]),
            _ if self.origins.has_vector_fma != Some(true) => ("math.fma".to_owned(), None, vec![ty]),
            _ if !shape.is_empty() => ("vector.fma".to_owned(), None, vec![ty]),
            _ => {
                let widen = |name| self.out.define(&format!("vector.broadcast {name} : {ty} to vector<1x{ty}>"));
                let lanes: Vec<String> = operands.iter().map(widen).collect();
                let lane = self.out.define(&format!("vector.fma {} : vector<1x{ty}>", list(lanes)));
                return self.out.define(&format!("vector.extract {lane}[0] : {ty} from vector<1x{ty}>"));
            }
        };
        let operands = list(lead.into_iter().chain(operands.iter().map(String::as_str)));
        self.out.define(&format!("{name} {operands}{} : {}", self.fastmath(statement, value, &name), list(types)))
    }

    /// The flags of the operation that an instruction is, with the blank before them.
    fn fastmath(&self, statement: &Statement, value: Value, name: &str) -> String {
        let origin = self.origins_of(statement).get(value.0 as usize).copied().flatten();
        match origin.map(|op| &self.tree[op]).filter(|op| *op.name == *name).and_then(|op| op.attribute("fastmath")) {
            Some(Attribute::Other(flags))
                if let Some(flags) = flags.strip_prefix("#arith.")
                    && flags != "fastmath<none>" =>
            {
                format!(" {flags}")
            }
            _ => String::new(),
        }
    }

    /// What the source says of a load or a store, as entries of a dictionary.
    pub(super) fn access_attributes(&self, access: &Access) -> Vec<String> {
        let op = &self.tree[access.at.op];
        let is_access = ["load", "store", "read", "write"].iter().any(|verb| op.name.ends_with(verb));
        annotations(op).filter(|_| is_access).map(|(_, entry)| entry).collect()
    }

    /// Scratch is used again at once, so an access to it is never `nontemporal`.
    pub(super) fn temporal_hint(&self, access: &Access) -> Option<String> {
        let is_hinted = self.tree[access.at.op].attribute("nontemporal").and_then(Attribute::as_integer) == Some(1);
        let is_true = is_hinted && self.program.buffers[access.buffer].replaces.is_none();
        (is_true && self.style.llvm.is_some()).then(|| "nontemporal = true".to_owned())
    }

    /// A load from a table, as the pure operation that the table stands for.
    fn look_up(&mut self, result: ValueId, positions: &[Position], ty: ScalarType) -> Raised<String> {
        let (op, level) = (self.tree.producer(result).ok_or("a table has no operation")?, self.out.level());
        let mut given = Vec::new();
        for (operand, position) in op.operands.iter().zip(positions) {
            let declared = self.tree.type_of(*operand);
            let name = self.subscript_values(std::slice::from_ref(position))?;
            let signless = Typed { name, ty: declared.scalar().map_or(declared.clone(), Type::from) };
            given.push((*operand, self.retyped(level, signless, declared)));
        }
        self.quote(op, level, &given)?;
        let value = self.value(result)?;
        Ok(self.retyped(level, value, &ty.into()))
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
            (None, None) => self.load_as(Some(access), buffer, &positions),
            (None, Some(value)) => self.store(access, &positions, &value).map(|()| value),
            (Some(when), None) => {
                let zero = self.constant(0, ty)?;
                self.out.open();
                let loaded = self.load_as(Some(access), buffer, &positions)?;
                let then = self.yielding(&loaded, ty);
                self.out.open();
                let otherwise = self.yielding(&zero, ty);
                Ok(self.out.define(&format!("scf.if {when} -> ({ty}) {then} else {otherwise}")))
            }
            (Some(when), Some(value)) if self.scalars.contains_key(&buffer) => {
                let old = self.scalar(buffer)?;
                let new = self.out.define(&format!("arith.select {when}, {value}, {old} : {ty}"));
                self.store(access, &positions, &new).map(|()| value)
            }
            (Some(when), Some(value)) => {
                self.out.open();
                self.store(access, &positions, &value)?;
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

    /// As an affine load has them, if it can.
    pub(super) fn affine_subscripts(&mut self, positions: &[Position]) -> Raised<Option<String>> {
        let map = Position::all_affine(positions).map(|indices| self.map(&indices)).transpose()?;
        Ok(map.filter(|map| map.is_affine()).map(|map| map.subscripts()))
    }

    pub(super) fn subscript_values(&mut self, positions: &[Position]) -> Raised<String> {
        let names = positions.iter().map(|position| match position {
            Position::Affine(index) => self.index(index),
            Position::Named(name) => Ok((*name).to_owned()),
        });
        Ok(list(names.collect::<Raised<Vec<_>>>()?))
    }

    /// The dialect that can reach an element, and the rest of its load or store.
    fn element(
        &mut self,
        access: Option<&Access>,
        memory: &Typed,
        positions: &[Position],
    ) -> Raised<(&'static str, String)> {
        let hint = access.and_then(|access| self.temporal_hint(access));
        let (dialect, subscripts) = match self.affine_subscripts(positions)?.filter(|_| hint.is_none()) {
            Some(subscripts) => ("affine", subscripts),
            None => ("memref", self.subscript_values(positions)?),
        };
        let said = dictionary(hint.into_iter().chain(access.map(|it| self.access_attributes(it)).unwrap_or_default()));
        Ok((dialect, format!("{}[{subscripts}]{said} : {}", memory.name, memory.ty)))
    }

    pub(super) fn load(&mut self, buffer: BufferId, positions: &[Position]) -> Raised<String> {
        self.load_as(None, buffer, positions)
    }

    /// With what the source says of an access.
    fn load_as(&mut self, access: Option<&Access>, buffer: BufferId, positions: &[Position]) -> Raised<String> {
        match self.origins.wrappers.tables.get(&buffer) {
            Some(result) => return self.look_up(*result, positions, self.program.buffers[buffer].element),
            None if self.is_value(buffer) => return self.scalar(buffer),
            None if self.is_tensor(buffer) => return self.extract(buffer, positions),
            None => {}
        }
        let memory = self.memory(buffer)?;
        let (dialect, element) = self.element(access, &memory, positions)?;
        let name = self.out.define(&format!("{dialect}.load {element}"));
        let loaded = Typed { name, ty: memory.ty.element().clone() };
        Ok(self.retyped(self.out.level(), loaded, &self.program.buffers[buffer].element.into()))
    }

    fn store(&mut self, access: &Access, positions: &[Position], value: &str) -> Raised {
        let buffer = access.buffer;
        if self.is_value(buffer) {
            self.scalars.insert(buffer, Some(value.to_owned()));
            return Ok(());
        }
        if self.is_tensor(buffer) {
            return self.insert(buffer, positions, value);
        }
        self.will_write(buffer)?;
        let memory = self.memory(buffer)?;
        let value = Typed { name: value.to_owned(), ty: self.program.buffers[buffer].element.into() };
        let value = self.retyped(self.out.level(), value, memory.ty.element());
        let (dialect, element) = self.element(Some(access), &memory, positions)?;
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
        self.cast_lanes(level, op, value, [from, to], &[])
    }

    fn cast_lanes(
        &mut self,
        level: usize,
        op: CastOp,
        value: String,
        [from, to]: [ScalarType; 2],
        shape: &[i64],
    ) -> String {
        let (has_index, widens) = (from == ScalarType::Index || to == ScalarType::Index, from.bits() < to.bits());
        let name = match op {
            _ if from == to => return value,
            CastOp::Signed if has_index => "index_cast",
            CastOp::Unsigned if has_index => "index_castui",
            // No other conversion takes or gives an `index`.
            _ if has_index => {
                let [first, second] =
                    if from == ScalarType::Index { [CastOp::Signed, op] } else { [op, CastOp::Signed] };
                let between = self.cast_lanes(level, first, value, [from, I64], shape);
                return self.cast_lanes(level, second, between, [I64, to], shape);
            }
            CastOp::Float if from.bits() == to.bits() => {
                let wide = self.cast_lanes(level, op, value, [from, ScalarType::F32], shape);
                return self.cast_lanes(level, op, wide, [ScalarType::F32, to], shape);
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
        self.out.define_at(
            level,
            "%v",
            &format!("arith.{name} {value} : {} to {}", lanes_of(shape, from), lanes_of(shape, to)),
        )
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
        ScalarType::F8(format) => format.decode(bits as u8),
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

pub fn binary_name(op: BinaryOp) -> String {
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
