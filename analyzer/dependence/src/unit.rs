//! A program as blocks of units: the nests and loose operations that run one after another.

use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};
use fusescope_ir::source::Location;
use fusescope_ir::{BufferId, Loop, LoopOrigin, NestId, Node, Program, VarId, walk};
use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::{Shape, Shapes};

/// A nest, or a statement, call or opaque operation beside nests.
#[derive(Debug)]
pub struct Unit<'p> {
    /// Never empty.
    pub stmts: &'p [PolyStatement<'p>],
    /// For each statement, how many of its loops a user sees: not those of a callee, nor the lanes of a vector.
    visible: &'p [usize],
    /// How many loops stand around it.
    pub level: usize,
    pub shape: Shape,
    /// It is one box of loops that repeat, and each iteration touches only the elements that its own variables name.
    pub is_elementwise: bool,
    pub(crate) as_second: Second<'p>,
}

/// What every pair needs of its second unit. One large unit may be the second of thousands of pairs.
#[derive(Debug)]
pub(crate) struct Second<'p> {
    pub primed: Vec<PolyStatement<'p>>,
    /// Sorted by class, the reads first.
    pub accesses: Vec<(AccessId, &'p AccessRelation)>,
}

/// One access of one statement of a unit, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AccessId {
    pub stmt: usize,
    pub access: usize,
}

impl<'p> Unit<'p> {
    pub fn nest(&self) -> Option<NestId> {
        self.stmts[0].loops.get(self.level)?.nest
    }

    pub fn at(&self) -> Location {
        let stmt = &self.stmts[0];
        match (self.loops_of(0).get(self.level), stmt.call, stmt.node) {
            (Some(head), ..) => head.at,
            (_, Some(call), _) => call.at,
            (.., Node::Opaque(opaque)) => opaque.at,
            _ => stmt.accesses.first().map(|relation| relation.at).unwrap_or_default(),
        }
    }

    /// The loops that a user sees around a statement, those around the unit included.
    pub fn loops_of(&self, stmt: usize) -> &'p [&'p Loop] {
        &self.stmts[stmt].loops[..self.visible[stmt]]
    }

    pub fn access(&self, access_id: AccessId) -> &'p AccessRelation {
        &self.stmts[access_id.stmt].accesses[access_id.access]
    }

    pub fn accesses(&self) -> impl Iterator<Item = (AccessId, &'p AccessRelation)> + use<'p> {
        self.stmts.iter().enumerate().flat_map(|(position, stmt)| {
            stmt.accesses.iter().map(move |relation| (AccessId { stmt: position, access: relation.position }, relation))
        })
    }

    /// The first operation in it that is not modelled.
    pub fn opaque(&self) -> Option<&'p fusescope_ir::Opaque> {
        self.stmts.iter().find_map(|stmt| match stmt.node {
            Node::Opaque(opaque) => Some(opaque),
            _ => None,
        })
    }

    /// Its own loops that a user sees, in text order, each with its level.
    pub fn loops(&self) -> Vec<(&'p Loop, usize)> {
        let mut all = Vec::new();
        let mut previous: &[&Loop] = &self.loops_of(0)[..self.level];
        for loops in (0..self.stmts.len()).map(|stmt| self.loops_of(stmt)) {
            let shared = previous.iter().zip(loops).take_while(|(a, b)| a.var == b.var).count();
            all.extend(loops.iter().copied().zip(0..).skip(shared));
            previous = loops;
        }
        all
    }

    /// Whether a variable changes while it runs.
    pub fn binds(&self, var: VarId) -> bool {
        let is_defined = |&(symbol, depth): &(VarId, usize)| symbol == var && depth > self.level;
        self.stmts.iter().any(|stmt| stmt.vars[self.level..].contains(&var) || stmt.varying.iter().any(is_defined))
    }

    /// The buffers that it touches in one way, without repeats.
    pub fn buffers(&self, written: bool) -> Vec<BufferId> {
        let accesses =
            self.accesses().filter(|(_, relation)| relation.is_write() == written && relation.scope <= self.level);
        let mut buffers: Vec<_> = accesses.map(|(_, relation)| relation.buffer).collect();
        buffers.sort_unstable();
        buffers.dedup();
        buffers
    }
}

/// The statements of a program, which its units borrow.
pub struct PolyStatements<'p> {
    program: &'p Program,
    all: Vec<PolyStatement<'p>>,
    visible: Vec<usize>,
}

impl<'p> PolyStatements<'p> {
    pub fn new(program: &'p Program) -> Self {
        let hidden = hidden_loops(program);
        let all = PolyStatement::all(program);
        let visible = all.iter().map(|stmt| stmt.vars.iter().take_while(|var| !hidden.contains(var)).count()).collect();
        Self { program, all, visible }
    }
}

fn is_elementwise(program: &Program, stmts: &[PolyStatement], visible: &[usize], level: usize) -> bool {
    let first = &stmts[0];
    let (own, loops) = (&first.vars[level..], &first.loops[level..]);
    let is_side = |it: &&Loop| {
        it.step == 1
            && it.trip_count().as_constant().is_none_or(|trips| trips > 1)
            && !own.iter().any(|&var| it.lower.uses(var) || it.upper.uses(var))
    };
    let is_own_element = |it: &AccessRelation| {
        it.exact
            && program.buffers[it.buffer].alias_class.is_none()
            && it.element.iter().map(|index| index.as_ref()?.as_var()).eq(own.iter().copied().map(Some))
    };
    !own.is_empty()
        && loops.iter().all(is_side)
        && stmts.iter().zip(visible).all(|(stmt, &visible)| {
            (stmt.statement().is_some() && stmt.call.is_none() && visible == stmt.vars.len())
                && (stmt.vars == first.vars && stmt.domain.conjuncts().len() == 2 * stmt.vars.len())
                && stmt.accesses.iter().all(is_own_element)
        })
}

fn hidden_loops(program: &Program) -> FxHashSet<VarId> {
    let mut hidden = FxHashSet::default();
    walk(&program.body, &mut |node| match node {
        Node::Loop(inner) if inner.origin == LoopOrigin::Lanes => drop(hidden.insert(inner.var)),
        Node::Call(call) => walk(&call.body, &mut |node| hidden.extend(node.as_loop().map(|inner| inner.var))),
        _ => {}
    });
    hidden
}

/// Every block that holds nests.
pub struct Units<'p> {
    pub program: &'p Program,
    pub blocks: Vec<Vec<Unit<'p>>>,
    /// The block of each nest, and its position there. A nest that does nothing is absent.
    places: FxHashMap<NestId, (usize, usize)>,
}

impl<'p> Units<'p> {
    pub fn new(stmts: &'p PolyStatements<'p>) -> Self {
        let mut units = Self { program: stmts.program, blocks: Vec::new(), places: FxHashMap::default() };
        units.add_block(&stmts.all, &stmts.visible, 0, &mut Shapes::default());
        units
    }

    fn add_block(
        &mut self,
        stmts: &'p [PolyStatement<'p>],
        mut visible: &'p [usize],
        level: usize,
        shapes: &mut Shapes,
    ) {
        let together = |a: &PolyStatement, b: &PolyStatement| match (a.call, b.call) {
            (Some(a), Some(b)) if std::ptr::eq(a, b) => true,
            _ => a.vars.len() > level && a.vars.get(level) == b.vars.get(level),
        };
        let has_nests = stmts.iter().any(|stmt| stmt.loops.get(level).is_some_and(|head| head.nest.is_some()));
        let mut block = Vec::new();
        for stmts in stmts.chunk_by(together) {
            let visible = visible.split_off(..stmts.len()).unwrap_or_default();
            if visible[0] > level {
                self.add_block(stmts, visible, level + 1, shapes);
            }
            if has_nests {
                let shape = shapes.of(self.program, stmts, visible, level);
                let as_second =
                    Second { primed: stmts.iter().map(|stmt| stmt.primed(1)).collect(), accesses: Vec::new() };
                let is_elementwise = is_elementwise(self.program, stmts, visible, level);
                let mut unit = Unit { stmts, visible, level, shape, is_elementwise, as_second };
                unit.as_second.accesses = unit.accesses().collect();
                unit.as_second.accesses.sort_by_key(|(_, relation)| (relation.class, relation.is_write()));
                block.push(unit);
            }
        }
        if has_nests {
            let nests = block.iter().enumerate().filter_map(|(position, unit)| Some((unit.nest()?, position)));
            self.places.extend(nests.map(|(nest, position)| (nest, (self.blocks.len(), position))));
            self.blocks.push(block);
        }
    }

    pub fn of(&self, nest: NestId) -> Option<&Unit<'p>> {
        self.places.get(&nest).map(|&(block, position)| &self.blocks[block][position])
    }

    /// The block in which two nests stand side by side, and their positions there.
    pub fn siblings(&self, first: NestId, second: NestId) -> Option<(usize, usize, usize)> {
        let (&(block, first), &(other, second)) = self.places.get(&first).zip(self.places.get(&second))?;
        (block == other).then_some((block, first, second))
    }
}
