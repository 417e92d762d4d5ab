//! Finds the sums of `exp(x - m)` in which `m` is the maximum of `x` over the same axis. Values are followed through
//! temporaries, so it does not matter how many nests the source spends on the difference and the exponential.

use std::collections::BTreeSet;

use fusescope_interp::decode_float;
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{
    BinaryOp, CastOp, FloatPredicate, Index, Instruction, NestId, Op, Program, Statement, UnaryOp, Value, VarId,
};

/// The most operations that are compared in two spellings of `x`.
const MOST_COMPARED: usize = 256;

/// The nest of each such maximum with that of its sum, where they stand side by side.
pub fn pairs(program: &Program) -> BTreeSet<(NestId, NestId)> {
    let stmts = PolyStatement::all(program);
    let Some(first) = stmts.iter().position(|stmt| stmt.statement().is_some_and(Statement::has_exp)) else {
        return BTreeSet::new();
    };
    let stores =
        (first..stmts.len()).flat_map(|stmt| (0..stmts[stmt].accesses.len()).map(move |access| (stmt, access)));
    let tracer = Tracer { stmts: &stmts };
    let pair = |(sum, access): Place| {
        let maximum = tracer.maximum_of_sum((sum, access))?;
        let mut loops = stmts[maximum].loops.iter().zip(&stmts[sum].loops).skip_while(|(a, b)| a.var == b.var);
        loops.next().and_then(|(a, b)| a.nest.zip(b.nest))
    };
    stores.filter_map(pair).collect()
}

/// A statement's position, and that of one of its accesses.
type Place = (usize, usize);

/// Takes one kind of operation apart.
type Operands = fn(&Statement, Value) -> Option<[Value; 2]>;

/// A value of one instance of a statement.
#[derive(Clone)]
struct Term {
    stmt: usize,
    value: Value,
    /// The statement's variables in terms of the sum's. One that is missing is the sum's own.
    instance: Vec<(VarId, Index)>,
}

impl Term {
    fn with(&self, value: Value) -> Self {
        Self { value, ..self.clone() }
    }

    fn index(&self, index: &Index) -> Index {
        index.substitute(&|var| Some(self.instance.iter().find(|it| it.0 == var)?.1.clone()))
    }
}

struct Tracer<'a> {
    stmts: &'a [PolyStatement<'a>],
}

impl Tracer<'_> {
    /// The statement that reduces the maximum, if the access stores such a sum.
    fn maximum_of_sum(&self, sum: Place) -> Option<usize> {
        let (mut axis, summand) = self.reduction(sum, addends)?;
        let exponential = self.origin(Term { stmt: sum.0, value: summand, instance: Vec::new() });
        let Op::Unary(UnaryOp::Exp, exponent) = self.op(&exponential)? else { return None };
        let exponent = self.unscaled(exponential.with(exponent));
        let Op::Binary(BinaryOp::SubF, x, shift) = self.op(&exponent)? else { return None };
        let (maximum, mut result) = self.writer(&self.unclamped(exponent.with(shift)))?;
        let (mut other_axis, operand) = self.reduction(maximum, compared)?;
        // A loop around both only takes turns at their accumulators.
        let shared = self.stmts[sum.0].vars.iter().zip(&self.stmts[maximum.0].vars).take_while(|(a, b)| a == b).count();
        [&mut axis, &mut other_axis].into_iter().for_each(|levels| levels.retain(|&level| level >= shared));
        if axis.is_empty() || axis.len() != other_axis.len() {
            return None;
        }
        for (&own, &other) in axis.iter().zip(&other_axis) {
            let (own, other) = (self.stmts[sum.0].loops[own], self.stmts[maximum.0].loops[other]);
            let is_alike =
                [result.index(&other.lower), result.index(&other.upper)] == [own.lower.clone(), own.upper.clone()];
            if !is_alike || own.step != other.step || result.instance.iter().any(|it| it.0 == other.var) {
                return None;
            }
            result.instance.push((other.var, own.var.into()));
        }
        self.is_same(exponent.with(x), result.with(operand), &mut (0..MOST_COMPARED)).then_some(maximum.0)
    }

    /// For a store of `old op operand`: the levels of the loops that it reduces, and the operand.
    fn reduction(&self, (stmt, access): Place, operands: Operands) -> Option<(Vec<usize>, Value)> {
        let (stmt, statement) = (&self.stmts[stmt], self.stmts[stmt].statement()?);
        let (relation, operands) = (&stmt.accesses[access], operands(statement, stored(statement, access)?)?);
        let is_old = |value: &Value| {
            let Op::Load(load) = statement.op(*value) else { return false };
            (stmt.accesses[load].buffer, &stmt.accesses[load].element) == (relation.buffer, &relation.element)
        };
        let operand = operands[1 - operands.iter().position(is_old).filter(|_| relation.exact)?];
        let is_reduced = |&level: &usize| {
            stmt.loops[level].trip_count().as_constant() != Some(1)
                && !relation.element.iter().flatten().any(|index| index.uses(stmt.vars[level]))
        };
        Some(((relation.scope..stmt.vars.len()).filter(is_reduced).collect(), operand))
    }

    fn op(&self, term: &Term) -> Option<Op> {
        Some(self.stmts[term.stmt].statement()?.op(term.value))
    }

    /// Where a value is computed, past copies and changes of precision. A reduction's result stays a load.
    fn origin(&self, mut term: Term) -> Term {
        loop {
            term = match (self.op(&term), self.writer(&term)) {
                (Some(Op::Cast(CastOp::Float, operand)), _) => term.with(operand),
                (_, Some((place, stored))) if self.is_written_once(place, &stored) => stored,
                _ => return term,
            };
        }
    }

    /// Whether a load's element tells which instance of a store wrote it.
    fn is_written_once(&self, (stmt, _): Place, stored: &Term) -> bool {
        self.stmts[stmt].vars.iter().all(|var| stored.instance.iter().any(|it| it.0 == *var))
    }

    /// A positive constant factor, such as a temperature, leaves the largest exponent where it is.
    fn unscaled(&self, term: Term) -> Term {
        let term = self.origin(term);
        let is_positive = |value: Value| {
            let factor = self.origin(term.with(value));
            let instruction = self.stmts[factor.stmt].statement().map(|it| it.body[factor.value.0 as usize]);
            matches!(instruction, Some(Instruction { op: Op::Constant(bits), ty }) if decode_float(ty, bits) > 0.0)
        };
        match self.op(&term) {
            Some(Op::Binary(BinaryOp::MulF | BinaryOp::DivF, rest, by)) if is_positive(by) => {
                self.origin(term.with(rest))
            }
            Some(Op::Binary(BinaryOp::MulF, by, rest)) if is_positive(by) => self.origin(term.with(rest)),
            _ => term,
        }
    }

    /// Exporters take the maximum once more, with a constant.
    fn unclamped(&self, term: Term) -> Term {
        let term = self.origin(term);
        let Some(Op::Binary(BinaryOp::MaximumF | BinaryOp::MaxNumF, left, right)) = self.op(&term) else { return term };
        let mut sides = [left, right].map(|value| self.origin(term.with(value)));
        sides.sort_by_key(|side| matches!(self.op(side), Some(Op::Constant(_))));
        if matches!(self.op(&sides[1]), Some(Op::Constant(_))) { sides[0].clone() } else { term }
    }

    /// The last access before a load that may write its buffer.
    fn last_write(&self, stmt: usize, load: usize) -> Option<Place> {
        let class = self.stmts[stmt].accesses[load].class;
        (0..=stmt).rev().find_map(|earlier| {
            let before = &self.stmts[earlier].accesses
                [..if earlier == stmt { load } else { self.stmts[earlier].accesses.len() }];
            Some((earlier, before.iter().rposition(|it| it.is_write() && it.class == class)?))
        })
    }

    /// The store that a load reads from, and its value in the instances that write that element.
    fn writer(&self, load: &Term) -> Option<(Place, Term)> {
        let Op::Load(access) = self.op(load)? else { return None };
        let (reader, place) = (&self.stmts[load.stmt], self.last_write(load.stmt, access)?);
        let (read, writer) = (&reader.accesses[access], &self.stmts[place.0]);
        let write = Some(&writer.accesses[place.1]).filter(|it| it.exact && read.exact && it.buffer == read.buffer)?;
        let shared = writer.vars.iter().filter(|var| reader.vars.contains(var));
        let instance = shared.map(|&var| (var, load.index(&var.into()))).collect();
        let mut term = Term { stmt: place.0, value: stored(writer.statement()?, place.1)?, instance };
        let is_open =
            |term: &Term, var: &VarId| writer.vars.contains(var) && term.instance.iter().all(|it| it.0 != *var);
        for it in writer.loops.iter().filter(|it| it.trip_count().as_constant() == Some(1)) {
            term.instance.extend(is_open(&term, &it.var).then(|| (it.var, term.index(&it.lower))));
        }
        for (written, wanted) in write.element.iter().flatten().zip(read.element.iter().flatten()) {
            let wanted = self.settled(load, wanted);
            match written.as_var().filter(|var| is_open(&term, var)) {
                Some(var) => term.instance.push((var, wanted)),
                None if self.settled(&term, written) == wanted => {}
                None => return None,
            }
        }
        Some((place, term))
    }

    /// An index of a term's statement, without the variables of loops that run once.
    fn settled(&self, term: &Term, index: &Index) -> Index {
        let once = |var| {
            self.stmts[term.stmt].loops.iter().find(|it| it.var == var && it.trip_count().as_constant() == Some(1))
        };
        term.index(&index.substitute(&|var| Some(once(var)?.lower.clone())))
    }

    fn is_same(&self, first: Term, second: Term, fuel: &mut std::ops::Range<usize>) -> bool {
        let terms = [first, second].map(|term| self.origin(term));
        let (Some(first), Some(second), Some(_)) = (self.op(&terms[0]), self.op(&terms[1]), fuel.next()) else {
            return false;
        };
        let element = |term: &Term, access: usize| {
            let read = Some(&self.stmts[term.stmt].accesses[access]).filter(|it| it.exact)?;
            let subscripts: Vec<Index> = read.element.iter().flatten().map(|it| self.settled(term, it)).collect();
            Some((read.buffer, subscripts, self.last_write(term.stmt, access)))
        };
        let index = |term: &Term, at: usize| Some(self.settled(term, &self.stmts[term.stmt].statement()?.indices[at]));
        match (first, second) {
            (Op::Load(a), Op::Load(b)) => element(&terms[0], a).is_some_and(|it| Some(it) == element(&terms[1], b)),
            (Op::Index(a), Op::Index(b)) => index(&terms[0], a) == index(&terms[1], b),
            _ => {
                let mut operands = first.operands().zip(second.operands());
                first.map_operands(|_| Value(0)) == second.map_operands(|_| Value(0))
                    && operands.all(|(a, b)| self.is_same(terms[0].with(a), terms[1].with(b), fuel))
            }
        }
    }
}

fn addends(statement: &Statement, sum: Value) -> Option<[Value; 2]> {
    let Op::Binary(BinaryOp::AddF, left, right) = statement.op(sum) else { return None };
    Some([left, right])
}

/// The two values of which one is the larger, whatever it makes of a NaN.
fn compared(statement: &Statement, maximum: Value) -> Option<[Value; 2]> {
    use FloatPredicate::{Oge, Ogt, Ole, Olt, Uge, Ugt, Ule, Ult, Uno};
    match statement.op(maximum) {
        Op::Binary(BinaryOp::MaximumF | BinaryOp::MaxNumF, left, right) => Some([left, right]),
        Op::Select(test, yes, no) => match statement.op(test) {
            Op::CompareFloat(Ogt | Oge | Ugt | Uge, left, right) if (left, right) == (yes, no) => Some([yes, no]),
            Op::CompareFloat(Olt | Ole | Ult | Ule, left, right) if (left, right) == (no, yes) => Some([yes, no]),
            Op::CompareFloat(Uno, ..) => compared(statement, no),
            _ => None,
        },
        _ => None,
    }
}

fn stored(statement: &Statement, access: usize) -> Option<Value> {
    statement.body.iter().find_map(|instruction| match instruction.op {
        Op::Store(it, value) if it == access => Some(value),
        _ => None,
    })
}
