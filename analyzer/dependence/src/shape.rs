//! What a unit is, apart from the names of its variables and buffers.
//!
//! Models repeat their layers, so most pairs of nests are a pair that was seen before under other names. What is
//! known of a pair is kept by position, under its [`PairShape`].

use std::hash::Hash;
use std::rc::Rc;

use fusescope_ir::{Atom, BufferId, Condition, Index, Loop, Node, Program, VarId, VariableKind};
use rustc_hash::FxHashMap;

use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};

#[derive(Debug)]
pub struct Shape {
    /// Equal for units that differ only in `vars` and `buffers`.
    pub id: usize,
    pub vars: Slots<VarId>,
    buffers: Slots<BufferId>,
}

/// Names, numbered in the order in which they first appear.
#[derive(Debug, Default)]
pub struct Slots<T> {
    pub names: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

impl<T: Copy + Eq + Hash> Slots<T> {
    fn enter(&mut self, name: T) -> i64 {
        *self.numbers.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.names.len() - 1
        }) as i64
    }

    pub fn number(&self, name: T) -> Option<usize> {
        self.numbers.get(&name).copied()
    }

    /// The numbers, here and there, of each name that both have.
    fn shared(&self, other: &Self) -> Vec<(usize, usize)> {
        if self.names.len() < other.names.len() {
            return other.shared(self).into_iter().map(|(there, here)| (here, there)).collect();
        }
        other.names.iter().enumerate().filter_map(|(there, &name)| Some((self.number(name)?, there))).collect()
    }
}

/// Equal for two pairs of units only if every question about them has the same answer.
#[derive(PartialEq, Eq, Hash)]
pub struct PairShape {
    ids: [usize; 2],
    vars: Vec<(usize, usize)>,
    buffers: Vec<(usize, usize)>,
}

/// What has been worked out for each shape of pair.
pub struct PairCache<T>(FxHashMap<PairShape, Rc<T>>);

impl<T> Default for PairCache<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> PairCache<T> {
    pub fn get(&mut self, first: &Shape, second: &Shape, work_out: impl FnOnce() -> T) -> Rc<T> {
        let (vars, buffers) = (first.vars.shared(&second.vars), first.buffers.shared(&second.buffers));
        let shape = PairShape { ids: [first.id, second.id], vars, buffers };
        self.0.entry(shape).or_insert_with(|| Rc::new(work_out())).clone()
    }
}

/// Equal for two lists of units only if every question about them has the same answer.
#[derive(PartialEq, Eq, Hash)]
pub struct GroupShape(Vec<i64>);

impl GroupShape {
    /// With numbers for the variables that mean the same in every group of this shape.
    pub fn of<'a>(shapes: impl Iterator<Item = &'a Shape>) -> (Self, Slots<VarId>) {
        let (mut words, mut vars, mut buffers) = (Vec::new(), Slots::default(), Slots::default());
        for shape in shapes {
            words.push(shape.id as i64);
            words.extend(shape.vars.names.iter().map(|&var| vars.enter(var)));
            words.extend(shape.buffers.names.iter().map(|&buffer| buffers.enter(buffer)));
        }
        (Self(words), vars)
    }
}

/// Issues the ids of shapes.
#[derive(Default)]
pub struct Shapes(FxHashMap<Vec<i64>, usize>);

impl Shapes {
    pub fn of(&mut self, program: &Program, stmts: &[PolyStatement], visible: &[usize], level: usize) -> Shape {
        let mut spelling =
            Spelling { program, words: vec![level as i64], vars: Slots::default(), buffers: Slots::default() };
        stmts.iter().zip(visible).for_each(|(stmt, &visible)| spelling.stmt(stmt, visible));
        let next = self.0.len();
        Shape { id: *self.0.entry(spelling.words).or_insert(next), vars: spelling.vars, buffers: spelling.buffers }
    }
}

/// Spells a unit as numbers. Every list starts with its length, so no two units are spelled alike.
struct Spelling<'p> {
    program: &'p Program,
    words: Vec<i64>,
    vars: Slots<VarId>,
    buffers: Slots<BufferId>,
}

impl Spelling<'_> {
    fn list<T>(&mut self, items: &[T], spell: impl Fn(&mut Self, &T)) {
        self.words.push(items.len() as i64);
        items.iter().for_each(|item| spell(self, item));
    }

    fn stmt(&mut self, stmt: &PolyStatement, visible: usize) {
        self.words.extend([visible as i64, matches!(stmt.node, Node::Opaque(_)).into(), stmt.call.is_some().into()]);
        self.list(&stmt.loops, |this, inner| this.header(inner));
        self.list(&stmt.varying, |this, &(symbol, depth)| {
            this.var(symbol);
            this.words.push(depth as i64);
        });
        self.condition(&stmt.domain);
        self.list(&stmt.accesses, Self::access);
    }

    fn header(&mut self, inner: &Loop) {
        self.var(inner.var);
        self.index(&inner.lower);
        self.index(&inner.upper);
        self.words.push(inner.step);
    }

    fn access(&mut self, relation: &AccessRelation) {
        self.words.extend([self.buffers.enter(relation.buffer), self.buffers.enter(relation.class)]);
        self.words.extend([relation.is_write().into(), relation.exact.into(), relation.scope as i64]);
        self.list(&relation.element, |this, subscript| this.list(subscript.as_slice(), Self::index));
    }

    fn var(&mut self, var: VarId) {
        let is_extent = matches!(self.program.variables[var].kind, VariableKind::Extent(..));
        self.words.extend([self.vars.enter(var), is_extent.into()]);
    }

    fn index(&mut self, index: &Index) {
        self.words.push(index.constant_term());
        self.list(index.terms(), |this, (atom, coefficient)| {
            let (tag, divisor) = match *atom {
                Atom::Var(_) => (0, 0),
                Atom::FloorDiv(_, divisor) => (1, divisor),
                Atom::Mod(_, divisor) => (2, divisor),
                Atom::Min(_) => (3, 0),
                Atom::Max(_) => (4, 0),
                Atom::Overflow => (5, 0),
            };
            this.words.extend([*coefficient, tag, divisor]);
            match atom {
                Atom::Var(var) => this.var(*var),
                _ => this.list(atom.operands(), Self::index),
            }
        });
    }

    fn condition(&mut self, condition: &Condition) {
        self.words.push(matches!(condition, Condition::Zero(_) | Condition::Any(_)).into());
        match condition {
            Condition::AtLeastZero(index) | Condition::Zero(index) => {
                self.words.push(-1);
                self.index(index);
            }
            Condition::All(parts) | Condition::Any(parts) => self.list(parts, Self::condition),
        }
    }
}
