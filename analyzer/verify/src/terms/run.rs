//! Runs a program at fixed sizes, with terms in place of numbers.

use fusescope_interp::signed;
use fusescope_ir::source::Location;
use fusescope_ir::{
    Access, Atom, BinaryOp, Branch, BufferId, CastOp, Condition, Id, Index, IntPredicate, Loop, Node, Op,
    ParameterKind, ScalarType, Statement, StatementId, Subscript, VarId, VariableKind,
};
use rustc_hash::FxHashMap;

use super::memory::{Coordinate, Guarded, Store, both};
use super::table::{Form, Term, Terms};
use super::{MOST_STEPS, MOST_TERMS};
use crate::guards;
use crate::pair::{Input, Side};
use crate::sizes::{self, Sizes};

/// Why a run has not finished.
#[derive(Clone, Debug)]
pub enum Stop {
    /// An access leaves its buffer, for all data.
    Outside {
        at: Location,
        buffer: BufferId,
        element: Vec<i64>,
    },
    /// Something else that is undefined, or that terms cannot say.
    Stuck(Location, &'static str),
    Limit,
}

/// Sees each statement once it has run, with the term of each of its values. That of a store is what it stored.
pub type Observer<'a, 'o> = &'o mut dyn FnMut(&'a Statement, &[Term]);

pub struct Run<'a, 'o> {
    side: &'a Side<'a>,
    inputs: &'a [Input],
    terms: &'o mut Terms,
    observer: Observer<'a, 'o>,
    /// Of each variable that is a number, and of each that a `Define` has read from data.
    numbers: Vec<Option<i64>>,
    data: FxHashMap<VarId, Term>,
    stores: Vec<Store>,
    /// The conditions on data of the branches around.
    guard: Option<Term>,
    unobserved: FxHashMap<StatementId, Vec<bool>>,
    steps: u64,
    values: Vec<Term>,
    place: Vec<Coordinate>,
}

/// What a run leaves.
pub struct End {
    pub stores: Vec<Store>,
    /// Of each result.
    pub shapes: Vec<Vec<usize>>,
}

impl<'a, 'o> Run<'a, 'o> {
    pub fn new(side: &'a Side, inputs: &'a [Input], terms: &'o mut Terms, observer: Observer<'a, 'o>) -> Self {
        let stores = side.program.buffers.iter().map(|(id, it)| Store::new(it.element, side.initial(id))).collect();
        let (numbers, data, unobserved, values, place) = Default::default();
        Self { side, inputs, terms, observer, numbers, data, stores, guard: None, unobserved, steps: 0, values, place }
    }

    pub fn finish(mut self, sizes: &Sizes) -> Result<End, Stop> {
        let program = &self.side.program;
        self.numbers = sizes::values(self.side, sizes);
        program.buffers.iter().filter(|(_, it)| !it.is_allocated()).try_for_each(|(id, _)| self.allocate(id))?;
        self.block(&program.body)?;
        let shapes = program.results.iter().map(|result| {
            result.shape.iter().map(|extent| self.extent(extent, program.buffers[result.buffer].at)).collect()
        });
        Ok(End { shapes: shapes.collect::<Result<_, _>>()?, stores: self.stores })
    }

    fn spend(&mut self, steps: usize) -> Result<(), Stop> {
        self.steps = self.steps.saturating_add(steps as u64);
        if self.steps > MOST_STEPS || self.terms.count() > MOST_TERMS { Err(Stop::Limit) } else { Ok(()) }
    }

    fn number(&self, index: &Index) -> Option<i64> {
        index.evaluate(&|var| self.numbers[var.position()])
    }

    fn extent(&self, extent: &Index, at: Location) -> Result<usize, Stop> {
        let extent = self.number(extent).ok_or(Stop::Stuck(at, "has a size that depends on data"))?;
        extent.try_into().map_err(|_| Stop::Stuck(at, "has a negative size"))
    }

    fn allocate(&mut self, id: BufferId) -> Result<(), Stop> {
        let (buffer, mut count) = (&self.side.program.buffers[id], 1usize);
        self.stores[id.position()].shape.clear();
        for extent in &buffer.shape {
            let extent = self.extent(extent, buffer.at)?;
            self.stores[id.position()].shape.push(extent);
            count = count.saturating_mul(extent.max(1));
        }
        self.spend(count)?;
        self.stores[id.position()].guard = self.guard;
        self.stores[id.position()].reset();
        Ok(())
    }

    fn block(&mut self, block: &'a [Node]) -> Result<(), Stop> {
        self.spend(1)?;
        block.iter().try_for_each(|node| match node {
            Node::Statement(statement) => self.statement(statement),
            Node::Loop(inner) => self.looped(inner),
            Node::If(branch) => self.branch(branch),
            Node::Allocate(buffer) => self.allocate(*buffer),
            Node::Call(call) => self.block(&call.body),
            Node::Opaque(opaque) => Err(Stop::Stuck(opaque.at, "is opaque")),
            Node::Define(define) => {
                let value = self.stores[define.from.position()].cell(0, self.terms, self.inputs);
                let number = self.terms.bits(value).map(|bits| signed(bits, self.terms.ty(value).bits()));
                self.numbers[define.symbol.position()] = number;
                self.data.insert(define.symbol, value);
                Ok(())
            }
        })
    }

    fn looped(&mut self, inner: &'a Loop) -> Result<(), Stop> {
        let bounds = self.number(&inner.lower).zip(self.number(&inner.upper));
        let (lower, upper) = bounds.ok_or(Stop::Stuck(inner.at, "has a bound that depends on data"))?;
        (lower..upper).step_by(inner.step as usize).try_for_each(|value| {
            self.numbers[inner.var.position()] = Some(value);
            self.block(&inner.body)
        })
    }

    /// A branch on data runs both ways, and each store chooses between its value and the old one.
    fn branch(&mut self, branch: &'a Branch) -> Result<(), Stop> {
        if let Some(holds) = branch.condition.evaluate(&|var| self.numbers[var.position()]) {
            return self.block(if holds { &branch.then } else { &branch.otherwise });
        }
        let (outer, holds) = (self.guard, self.truth(&branch.condition, branch.at)?);
        let one = self.terms.constant(1, ScalarType::BOOL);
        for (truth, block) in [(holds, &branch.then), (self.terms.binary(BinaryOp::Xor, holds, one), &branch.otherwise)]
        {
            let guard = both(self.terms, outer, truth);
            self.guard = self.terms.bits(guard).is_none().then_some(guard);
            if self.terms.bits(guard) != Some(0) {
                self.block(block)?;
            }
        }
        self.guard = outer;
        Ok(())
    }

    fn truth(&mut self, condition: &Condition, at: Location) -> Result<Term, Stop> {
        let (index, predicate) = match condition {
            Condition::AtLeastZero(index) => (index, IntPredicate::Sge),
            Condition::Zero(index) => (index, IntPredicate::Eq),
            Condition::All(parts) | Condition::Any(parts) => {
                let is_all = matches!(condition, Condition::All(_));
                let start = self.terms.constant(is_all.into(), ScalarType::BOOL);
                return parts.iter().try_fold(start, |sum, part| {
                    let part = self.truth(part, at)?;
                    Ok(self.terms.binary(if is_all { BinaryOp::And } else { BinaryOp::Or }, sum, part))
                });
            }
        };
        let (value, zero) = (self.index(index, at)?, self.integer(0));
        Ok(self.terms.apply(Op::CompareInt(predicate, value, zero), ScalarType::BOOL))
    }

    fn integer(&mut self, number: i64) -> Term {
        self.terms.constant(number as u64, ScalarType::Index)
    }

    fn index(&mut self, index: &Index, at: Location) -> Result<Term, Stop> {
        if let Some(number) = self.number(index) {
            return Ok(self.integer(number));
        }
        let mut summands = vec![self.integer(index.constant_term())];
        for (atom, coefficient) in index.terms() {
            let (atom, coefficient) = (self.atom(atom, at)?, self.integer(*coefficient));
            summands.push(self.terms.binary(BinaryOp::MulI, atom, coefficient));
        }
        Ok(self.combined(BinaryOp::AddI, summands))
    }

    /// In an order that does not depend on how a program numbers its variables. There must be one at least.
    fn combined(&mut self, op: BinaryOp, mut operands: Vec<Term>) -> Term {
        operands.sort_by_key(|term| (self.terms.bits(*term).is_some(), *term));
        operands[1..].iter().fold(operands[0], |sum, operand| self.terms.binary(op, sum, *operand))
    }

    fn atom(&mut self, atom: &Atom, at: Location) -> Result<Term, Stop> {
        let operands = atom.operands().iter().map(|operand| self.index(operand, at));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        Ok(match *atom {
            Atom::Var(var) if let Some(number) = self.numbers[var.position()] => self.integer(number),
            Atom::Var(var) => {
                let value = match self.side.program.variables[var].kind {
                    VariableKind::Parameter(position) => self.parameter(position),
                    _ => self.data.get(&var).copied(),
                };
                let value = value.ok_or(Stop::Stuck(at, "uses a size that is not known"))?;
                match self.terms.ty(value) {
                    ScalarType::Index => value,
                    _ => self.terms.apply(Op::Cast(CastOp::Signed, value), ScalarType::Index),
                }
            }
            Atom::FloorDiv(_, divisor) | Atom::Mod(_, divisor) => {
                let divisor = self.integer(divisor);
                let quotient = self.terms.binary(BinaryOp::FloorDivSI, operands[0], divisor);
                if matches!(atom, Atom::FloorDiv(..)) {
                    return Ok(quotient);
                }
                let whole = self.terms.binary(BinaryOp::MulI, quotient, divisor);
                self.terms.binary(BinaryOp::SubI, operands[0], whole)
            }
            Atom::Min(_) => self.combined(BinaryOp::MinSI, operands),
            Atom::Max(_) => self.combined(BinaryOp::MaxSI, operands),
            Atom::Overflow => return Err(Stop::Stuck(at, "has an index that does not fit 64 bits")),
        })
    }

    /// A parameter that is a size is a constant.
    fn parameter(&mut self, position: usize) -> Option<Term> {
        let program = &self.side.program;
        let ParameterKind::Scalar(ty) = program.parameters.get(position)?.kind else { return None };
        let is_its = |var: &&VarId| program.variables[**var].kind == VariableKind::Parameter(position);
        let symbol = self.side.symbols.keys().filter(|_| !ty.is_float()).find(is_its);
        Some(match symbol.and_then(|var| self.numbers[var.position()]) {
            Some(number) => self.terms.constant(number as u64, ty),
            None => self.terms.make(Form::Computed(Op::Parameter(position)), ty),
        })
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<(), Stop> {
        self.spend(statement.body.len())?;
        self.values.clear();
        for instruction in statement.body.iter() {
            let term = match instruction.op {
                Op::Index(position) => self.index(&statement.indices[position], statement.at)?,
                Op::Parameter(position) => {
                    self.parameter(position).ok_or(Stop::Stuck(statement.at, "uses a parameter that is no scalar"))?
                }
                Op::Load(access) => self.load(statement, access, instruction.ty)?,
                Op::Store(access, value) => self.store(&statement.accesses[access], self.values[value.0 as usize])?,
                op @ (Op::Constant(_) | Op::Undefined) => self.terms.make(Form::Computed(op), instruction.ty),
                op => self.terms.apply(op.map_operands(|value| self.values[value.0 as usize]), instruction.ty),
            };
            self.values.push(term);
        }
        (self.observer)(statement, &self.values);
        Ok(())
    }

    /// The access's own guard, if that depends on data. `None` if the access never happens.
    fn when(&self, access: &Access) -> Option<Option<Term>> {
        let when = access.when.map(|when| self.values[when.0 as usize]);
        when.and_then(|when| self.terms.bits(when)).map_or(Some(when), |bits| (bits != 0).then_some(None))
    }

    /// Fills `place`, and counts the cells that it may be. `None` if it is outside, and data may keep it from happening.
    fn locate(&mut self, access: &Access, when: Option<Term>) -> Result<Option<usize>, Stop> {
        self.place.clear();
        for subscript in &access.subscripts {
            let term = match subscript {
                Subscript::Affine(index) if let Some(number) = self.number(index) => {
                    self.place.push(Coordinate::Known(number));
                    continue;
                }
                Subscript::Affine(index) => self.index(index, access.at)?,
                Subscript::Computed(value) => self.values[value.0 as usize],
            };
            self.place.push(self.terms.bits(term).map_or(Coordinate::Data(term), |it| Coordinate::Known(it as i64)));
        }
        let is_sure = when.or(self.guard).is_none();
        let count = self.stores[access.buffer.position()].touch(&self.place, is_sure);
        if count.is_none() && is_sure {
            let known = |it: &Coordinate| if let Coordinate::Known(number) = it { Some(*number) } else { None };
            let element = self.place.iter().map(known).collect::<Option<_>>().unwrap_or_default();
            return Err(Stop::Outside { at: access.at, buffer: access.buffer, element });
        }
        Ok(count)
    }

    fn load(&mut self, statement: &Statement, position: usize, ty: ScalarType) -> Result<Term, Stop> {
        let access = &statement.accesses[position];
        let Some(when) = self.when(access) else { return Ok(self.terms.constant(0, ty)) };
        let value = match self.locate(access, when)? {
            Some(count) => {
                if self.stores[access.buffer.position()].whole_input(count).is_none() {
                    self.spend(count - 1)?;
                }
                self.stores[access.buffer.position()].load(&self.place, count, self.terms, self.inputs)
            }
            None => self.terms.make(Form::Outside, ty),
        };
        let Some(when) = when else { return Ok(value) };
        if self.unobserved.entry(statement.id).or_insert_with(|| guards::unobserved(statement))[position] {
            return Ok(value);
        }
        let zero = self.terms.constant(0, ty);
        Ok(self.terms.select(when, value, zero))
    }

    fn store(&mut self, access: &Access, term: Term) -> Result<Term, Stop> {
        let Some(when) = self.when(access) else { return Ok(term) };
        let count = self.locate(access, when)?.ok_or(Stop::Stuck(access.at, "may write outside its buffer"))?;
        self.spend(count - 1)?;
        let store = &mut self.stores[access.buffer.position()];
        // What a branch has allocated is seen only where the branch is taken.
        let around = self.guard.filter(|_| self.guard != store.guard);
        let guard = when.map(|when| both(self.terms, around, when)).or(around);
        store.scatter(&self.place, 0, Guarded { term, guard }, self.terms, self.inputs);
        Ok(term)
    }
}
