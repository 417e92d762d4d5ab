//! Follows a factor of a product back through the nests that made it, however they were fused, to one expression.
//!
//! The product's terms are the *keys*, and one of its sides the *queries*. The walk passes through reductions over the
//! keys, and through one inner product of a query and a key. At anything else it ends, in a load.

use fusescope_ir::{
    Access, Atom, BinaryOp, BufferId, Index, Loop, LoopMode, Node, Op, Reduction, Statement, Subscript, Value, VarId,
    accesses, allocations, has_define, walk,
};
use fusescope_transform::{Axis, Rewriter};
use rustc_hash::FxHashMap;

use super::terms::{Fold, Term, Terms};
use crate::Footprint;
use crate::locality::flat_offset;

/// The loads that one walk may follow.
const FUEL: usize = 1000;
/// A query or a key is computed again for each tile, so only from one load, by so many instructions.
const CHEAP: usize = 8;

/// One of the blocks around a node, with the node's position in it.
#[derive(Clone)]
struct Frame<'a> {
    block: &'a [Node],
    position: usize,
    /// The loop whose body it is, and the iteration.
    iteration: Option<(&'a Loop, Index)>,
}

/// Outermost first.
type Place<'a> = Vec<Frame<'a>>;

pub struct Tracer<'a> {
    rewriter: &'a mut Rewriter,
    /// The function's body, which ends with the product, and what each of its nodes touches.
    top: &'a [Node],
    footprints: &'a [Footprint],
    query: VarId,
    keys: &'a Axis,
    pub terms: Terms,
    /// The axis of the inner product, and the variable of the loop that it came from.
    pub depth: Option<(Axis, VarId)>,
    fuel: usize,
}

impl<'a> Tracer<'a> {
    pub fn new(
        rewriter: &'a mut Rewriter,
        top: &'a [Node],
        footprints: &'a [Footprint],
        query: VarId,
        keys: &'a Axis,
    ) -> Self {
        Self { rewriter, top, footprints, query, keys, terms: Terms::default(), depth: None, fuel: FUEL }
    }

    /// The last value of a statement of the product.
    pub fn trace(&mut self, statement: &Statement) -> Option<Value> {
        let place = vec![Frame { block: self.top, position: self.top.len() - 1, iteration: None }];
        self.value(&place, statement, Value(statement.body.len() as u32 - 1), &mut FxHashMap::default())
    }

    fn index(&self, place: &Place, index: &Index) -> Index {
        let value = |var| place.iter().flat_map(|it| &it.iteration).find(|it| it.0.var == var).map(|it| it.1.clone());
        self.rewriter.simplify(&index.substitute(&value).rejoined()).rejoined()
    }

    fn element(&self, place: &Place, access: &Access) -> Option<Vec<Index>> {
        let subscripts = access.subscripts.iter().filter_map(Subscript::as_affine);
        access.is_exact().then(|| subscripts.map(|it| self.index(place, it)).collect())
    }

    fn value(
        &mut self,
        place: &Place<'a>,
        statement: &Statement,
        value: Value,
        known: &mut FxHashMap<Value, Value>,
    ) -> Option<Value> {
        if let Some(term) = known.get(&value) {
            return Some(*term);
        }
        let (op, ty) = (statement.op(value), statement.body[value.0 as usize].ty);
        let term = match op {
            Op::Load(position) => {
                let load = &statement.accesses[position];
                match last_store(statement, load.buffer, position) {
                    Some((store, stored)) if store.subscripts == load.subscripts && store.is_exact() => {
                        self.value(place, statement, stored, known)?
                    }
                    Some(_) => return None,
                    None => self.read(place, load, &self.element(place, load)?)?,
                }
            }
            Op::Index(position) => {
                let index = self.index(place, &statement.indices[position]);
                self.terms.add(Term::Index(index), ty, statement.at)
            }
            _ => {
                op.operands().try_for_each(|it| self.value(place, statement, it, known).map(drop))?;
                self.terms.add(Term::Op(op.map_operands(|it| known[&it])), ty, statement.at)
            }
        };
        known.insert(value, term);
        Some(term)
    }

    /// What an element holds just before a place.
    fn read(&mut self, place: &Place<'a>, access: &Access, element: &[Index]) -> Option<Value> {
        self.fuel = self.fuel.checked_sub(1)?;
        let (class, first) = (self.rewriter.program.storage_class(access.buffer), place[0].position);
        // Only then does it hold the same when the product runs.
        let is_steady = !self.footprints[first..].iter().any(|it| it.writes.contains(&class))
            && !allocations(&self.top[first..=first]).contains(&access.buffer);
        let stored =
            self.stored(place.clone(), access, element).filter(|it| !is_steady || self.is_worth_computing(*it));
        let load = Term::Load(access.buffer, element.to_vec());
        stored
            .or_else(|| is_steady.then(|| self.terms.add(load, self.rewriter.buffer(access.buffer).element, access.at)))
    }

    fn is_worth_computing(&self, value: Value) -> bool {
        let parts = self.terms.parts(value, |_| false);
        let loads = parts.iter().filter(|it| matches!(self.terms.get(**it), Term::Load(..))).count();
        (loads <= 1 && parts.len() <= CHEAP)
            || !self.terms.folds(value).is_empty()
            || (self.terms.uses(value, self.query) && self.terms.uses(value, self.keys.var))
    }

    /// The expression that was last stored in an element.
    fn stored(&mut self, mut place: Place<'a>, access: &Access, element: &[Index]) -> Option<Value> {
        let buffer = Some(access.buffer).filter(|it| self.rewriter.buffer(*it).alias_class.is_none())?;
        loop {
            let is_top = place.len() == 1;
            let frame = place.last_mut()?;
            let is_source = |&position: &usize| match &frame.block[position] {
                Node::Allocate(it) => *it == buffer,
                _ if is_top => self.footprints[position].writes.contains(&buffer),
                node => !stores(node, buffer).is_empty(),
            };
            if let Some(position) = (0..frame.position).rfind(is_source) {
                frame.position = position;
                // The kernel would lack the symbols that it binds.
                if has_define(std::slice::from_ref(&self.top[place[0].position])) {
                    return None;
                }
                return self.written(place, access, element, &mut Vec::new());
            }
            // Earlier iterations must have left it alone.
            let (around, _) = place.pop()?.iteration?;
            let is_carried = around.mode == LoopMode::Sequential || reduction_of(around, buffer).is_some();
            if is_carried && around.body.iter().any(|node| !stores(node, buffer).is_empty()) {
                return None;
            }
        }
    }

    /// What the node at a place leaves in an element, which it must write. `solved` has the iterations that do.
    fn written(
        &mut self,
        mut place: Place<'a>,
        access: &Access,
        element: &[Index],
        solved: &mut Vec<(VarId, Index)>,
    ) -> Option<Value> {
        let Frame { block, position, .. } = *place.last()?;
        let store = *stores(&block[position], access.buffer).last()?;
        match &block[position] {
            Node::Statement(statement) => {
                let (_, value) = last_store(statement, access.buffer, statement.accesses.len())?;
                let is_same = self.is_same(access, &self.element(&place, store)?, element);
                self.value(&place, statement, Some(value).filter(|_| is_same)?, &mut FxHashMap::default())
            }
            Node::Loop(inner) if let Some(reduction) = reduction_of(inner, access.buffer) => {
                let is_same = self.is_same(access, &self.element(&place, store)?, element);
                self.fold(place, Some(inner).filter(|_| is_same)?, reduction, access, element)
            }
            Node::Loop(inner) if inner.mode != LoopMode::Sequential => {
                if inner.upper.as_constant() == Some(1) {
                    solved.push((inner.var, 0.into()));
                } else if solved.iter().all(|it| it.0 != inner.var) {
                    solved.extend(self.solve(&place, &block[position], store, element)?);
                }
                let iteration = solved.iter().find(|it| it.0 == inner.var)?.1.clone();
                let position = inner.body.iter().rposition(|node| !stores(node, access.buffer).is_empty())?;
                place.push(Frame { block: &inner.body, position, iteration: Some((inner, iteration)) });
                self.written(place, access, element, solved)
            }
            _ => None,
        }
    }

    fn offset(&self, access: &Access, element: &[Index]) -> Option<Index> {
        let subscripts = element.iter().cloned().map(Subscript::Affine).collect();
        flat_offset(self.rewriter, &Access { subscripts, ..*access })
    }

    fn is_same(&self, access: &Access, first: &[Index], second: &[Index]) -> bool {
        first == second || self.offset(access, first).is_some_and(|it| Some(it) == self.offset(access, second))
    }

    /// The iterations of a loop, and of those in it that share its subscript, in which `store` reaches an element.
    fn solve(&self, place: &Place, node: &Node, store: &Access, element: &[Index]) -> Option<Vec<(VarId, Index)>> {
        let (var, mut counts) = (node.as_loop()?.var, FxHashMap::default());
        walk(std::slice::from_ref(node), &mut |node| {
            counts.extend(node.as_loop().map(|inner| (inner.var, self.index(place, &inner.upper))));
        });
        let subscripts = self.element(place, store)?;
        let dimension = subscripts.iter().position(|it| it.uses(var))?;
        let (written, wanted, extent) = if subscripts[dimension].is_linear_in(var) {
            let extent = self.rewriter.buffer(store.buffer).shape[dimension].clone();
            (subscripts[dimension].clone(), element[dimension].clone(), extent)
        } else {
            (
                self.offset(store, &subscripts)?,
                self.offset(store, element)?,
                self.rewriter.elements(store.buffer)?.into(),
            )
        };
        // The loops must be the digits of a number.
        let digit = |(atom, unit): &(Atom, i64)| match atom {
            Atom::Var(var) => Some((*unit, *var, counts.get(var)?)),
            _ => None,
        };
        let mut digits: Vec<_> = written.terms().iter().filter_map(digit).collect();
        let rest = digits.iter().fold(written.clone(), |rest, it| rest.plus_scaled(&it.1.into(), -it.0));
        digits.retain(|digit| digit.2.as_constant() != Some(1));
        digits.sort_by_key(|digit| digit.0);
        let (number, mut span, mut solved) = (wanted - &rest, Index::from(1), Vec::new());
        for (position, &(unit, var, count)) in digits.iter().enumerate() {
            let value = Some(number.floor_div(unit)).filter(|_| span.as_constant() == Some(unit))?;
            let value = if position + 1 == digits.len() { value } else { value.modulo(count.as_constant()?) };
            solved.push((var, self.rewriter.simplify(&value)));
            span = count * unit;
        }
        let range = self.rewriter.ranges.of(&number);
        let is_covered = (rest == Index::default() && span == extent)
            || span.as_constant().is_some_and(|span| range.is_within(0, span - 1));
        (is_covered && !rest.any_var(&mut |var| counts.contains_key(&var))).then_some(solved)
    }

    fn fold(
        &mut self,
        mut place: Place<'a>,
        inner: &'a Loop,
        reduction: &Reduction,
        access: &Access,
        element: &[Index],
    ) -> Option<Value> {
        let uses = |var| place.iter().flat_map(|it| &it.iteration).any(|it| it.1.uses(var));
        let (is_inner_product, count) = (uses(self.keys.var), self.index(&place, &inner.upper));
        if !uses(self.query) || self.depth.as_ref().is_some_and(|it| uses(it.0.var)) {
            return None;
        }
        let over = if is_inner_product {
            let depth = self.depth.get_or_insert_with(|| (self.rewriter.axis("k", &count), inner.var));
            Some(depth.0.var).filter(|_| depth.1 == inner.var)?
        } else {
            Some(self.keys.var).filter(|_| count == self.keys.count)?
        };
        let start = self.read(&place, access, element)?;

        let mut updates = inner.body.iter().enumerate().filter(|(_, node)| !stores(node, access.buffer).is_empty());
        let ((position, node @ Node::Statement(statement)), None) = (updates.next()?, updates.next()) else {
            return None;
        };
        place.push(Frame { block: &inner.body, position, iteration: Some((inner, over.into())) });
        let (_, stored) = last_store(statement, access.buffer, statement.accesses.len())?;
        let is_old =
            |it| matches!(statement.op(it), Op::Load(load) if statement.accesses[load].buffer == access.buffer);
        let value = |this: &mut Self, it| this.value(&place, statement, it, &mut FxHashMap::default());
        let term = match statement.op(stored) {
            _ if stores(node, access.buffer).len() > 1 => return None,
            Op::Binary(op, old, new) if op == reduction.op && is_old(old) => value(self, new)?,
            Op::Binary(op, new, old) if op == reduction.op && is_old(old) => value(self, new)?,
            Op::Fma(left, right, old) if is_old(old) => {
                let product = Op::Binary(BinaryOp::MulF, value(self, left)?, value(self, right)?);
                self.terms.add_like(Term::Op(product), start)
            }
            _ => return None,
        };
        let is_of_scores = is_inner_product || !self.terms.folds(term).is_empty();
        is_of_scores.then(|| self.terms.add_like(Term::Fold(Fold { op: reduction.op, start, term, over }), start))
    }
}

fn stores(node: &Node, buffer: BufferId) -> Vec<&Access> {
    accesses(std::slice::from_ref(node)).into_iter().filter(|it| it.is_write() && it.buffer == buffer).collect()
}

fn reduction_of(inner: &Loop, buffer: BufferId) -> Option<&Reduction> {
    if let LoopMode::Reduction(all) = &inner.mode { all.iter().find(|it| it.buffer == buffer) } else { None }
}

/// Among the first accesses of a statement; with the value that it stores.
fn last_store(statement: &Statement, buffer: BufferId, accesses: usize) -> Option<(&Access, Value)> {
    statement.body.iter().rev().find_map(|it| match it.op {
        Op::Store(store, value) if store < accesses && statement.accesses[store].buffer == buffer => {
            Some((&statement.accesses[store], value))
        }
        _ => None,
    })
}
