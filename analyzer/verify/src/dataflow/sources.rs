//! Exact dataflow: the write whose value each instance of a read finds.

use std::rc::Rc;

use fusescope_ir::{Condition, Index};
use isl_rs::{Map, Set};
use num_integer::Integer;
use rustc_hash::FxHashMap;

use super::graph::{Graph, Relation, VertexId};
use super::relations::{Relations, dimensions, in_range};
use super::{Failure, Proved};

/// In one loop, for one read. Each brings a division of its own into the sets, and that makes each of isl's operations
/// slower, which its budget does not count.
const MOST_WRITES: usize = 20;

/// The convex pieces that may stand for one write, in the set of iterations that have no source yet.
const PIECES_PER_WRITE: usize = 16;

/// A value, with `{ reader's iteration -> value's iteration }`. The relations of one read's sources are functions, and
/// their domains partition the read's.
pub type Source = (VertexId, Map);

pub struct Sources<'a> {
    graph: &'a Graph,
    side: usize,
    relations: &'a Relations<'a>,
    known: FxHashMap<usize, Rc<[Source]>>,
}

impl<'a> Sources<'a> {
    pub fn new(graph: &'a Graph, side: usize, relations: &'a Relations<'a>) -> Self {
        Self { graph, side, relations, known: FxHashMap::default() }
    }

    pub fn of(&mut self, read: usize) -> Proved<Rc<[Source]>> {
        if !self.known.contains_key(&read) {
            let sources = self.find(read)?;
            self.known.insert(read, sources.into());
        }
        Ok(self.known[&read].clone())
    }

    fn loops(&self, access: usize) -> &'a [usize] {
        &self.graph.domains[self.graph.accesses[access].domain].loops
    }

    fn condition(&self, access: usize) -> &'a Condition {
        &self.graph.domains[self.graph.accesses[access].domain].condition
    }

    fn shared_loops(&self, first: usize, second: usize) -> usize {
        self.loops(first).iter().zip(self.loops(second)).take_while(|(a, b)| a == b).count()
    }

    fn element(&self, access: usize) -> Proved<Vec<Index>> {
        let Relation { element, at, .. } = &self.graph.accesses[access];
        let affine: Option<Vec<Index>> = element.iter().cloned().collect();
        affine.ok_or(Failure::Unsupported(self.side, *at, "has a subscript that depends on data"))
    }

    /// Goes back in time from the read: at each level from the innermost, through what stands before it in the same
    /// iteration, and then through the earlier iterations of the loop around. What is found first hides the rest.
    fn find(&self, read: usize) -> Proved<Vec<Source>> {
        let (&Relation { buffer, scope, .. }, depth) = (&self.graph.accesses[read], self.loops(read).len());
        let writes = self.graph.writes.get(&buffer).map_or(&[][..], Vec::as_slice);
        let mut left = self.relations.map(self.condition(read), depth, 0)?.domain()?;
        let mut found = Vec::new();
        let (ours, theirs) = (dimensions(0..depth), dimensions(depth..2 * depth));
        for level in (scope..=depth).rev() {
            let before = writes.iter().copied().filter(|it| *it < read && self.shared_loops(*it, read) == level);
            let before: Vec<usize> = before.collect();
            let in_one_loop = |a: &usize, b: &usize| self.shared_loops(*a, *b) > level;
            for group in before.chunk_by(in_one_loop).rev() {
                left = self.claim(read, group, &Condition::all_equal(&ours[..level], &theirs), left, &mut found)?;
            }
            if level > scope {
                let inside: Vec<usize> =
                    writes.iter().copied().filter(|it| self.shared_loops(*it, read) >= level).collect();
                let is_earlier = Condition::less(&theirs[level - 1], &ours[level - 1]);
                let order = Condition::all_equal(&ours[..level - 1], &theirs).and(is_earlier);
                left = self.claim(read, &inside, &order, left, &mut found)?;
            }
        }
        let mut sources: Vec<Source> = Vec::new();
        found.sort_by_key(|(write, _)| *write);
        for (write, map) in found {
            let stored = self.graph.accesses[write].stored.expect("a write stores a value");
            match sources.pop_if(|last| last.0 == stored) {
                Some((_, earlier)) => sources.push((stored, earlier.union(map)?.coalesce()?)),
                None => sources.push((stored, map)),
            }
        }
        if !left.is_empty()? {
            let initial = self.graph.initial[&buffer];
            let rank = self.graph.domain_of(initial).loops.len();
            let is_element = Condition::all_equal(&self.element(read)?, &dimensions(depth..depth + rank));
            sources.push((initial, self.relations.map(&is_element, depth, rank)?.intersect_domain(left)?));
        }
        Ok(sources)
    }

    /// Gives each of the read's iterations that are `left` to the last instance of the writes that is at its element and
    /// in this `order` to it. Returns the iterations that have none.
    fn claim(
        &self,
        read: usize,
        writes: &[usize],
        order: &Condition,
        left: Set,
        found: &mut Vec<(usize, Map)>,
    ) -> Proved<Set> {
        if writes.is_empty() || left.is_empty()? {
            return Ok(left);
        }
        let (depth, element) = (self.loops(read).len(), self.element(read)?);
        let mut last: Vec<(usize, Map)> = Vec::new();
        for write in writes.iter().copied() {
            let written: Vec<Index> = self.element(write)?.iter().map(|index| in_range(index, depth)).collect();
            let runs = self.condition(write).map_indices(&|index| in_range(index, depth));
            let meets = Condition::all([Condition::all_equal(&element, &written), order.clone(), runs]);
            if meets.is_false() || element.iter().zip(&written).any(|(ours, theirs)| is_never_zero(&(ours - theirs))) {
                continue;
            }
            let all = self.relations.map(&meets, depth, self.loops(write).len())?.intersect_domain(left.copy()?)?;
            if !all.is_empty()? {
                last.push((write, all.lexmax()?.coalesce()?));
            }
            self.require_few(read, last.len())?;
        }
        let mut left = left;
        for (write, map) in &last {
            let mut visible = map.copy()?;
            for (other, others) in last.iter().filter(|(other, _)| other != write) {
                let overwritten = map.copy()?.apply_range(self.precedes(*write, *other)?)?.intersect(others.copy()?)?;
                visible = visible.subtract_domain(overwritten.domain()?)?;
            }
            left = left.subtract(map.copy()?.domain()?)?;
            self.require_few(read, left.n_basic_set()? as usize / PIECES_PER_WRITE)?;
            left = left.coalesce()?;
            if !visible.is_empty()? {
                found.push((*write, visible.coalesce()?));
            }
        }
        Ok(left)
    }

    fn require_few(&self, read: usize, writes: usize) -> Proved {
        let too_many = Failure::Unsupported(self.side, self.graph.accesses[read].at, "reads from too many places");
        if writes <= MOST_WRITES { Ok(()) } else { Err(too_many) }
    }

    /// `{ first's iteration -> second's iteration : the first runs before the second }`.
    fn precedes(&self, first: usize, second: usize) -> Proved<Map> {
        let (depth, shared) = (self.loops(first).len(), self.shared_loops(first, second));
        let is_before = Condition::lex_less(&dimensions(0..shared), &dimensions(depth..depth + shared), first < second);
        Ok(self.relations.map(&is_before, depth, self.loops(second).len())?)
    }
}

/// The GCD test, which keeps the copies of an unrolled loop's body apart.
fn is_never_zero(index: &Index) -> bool {
    let divisor = index.terms().iter().fold(0u64, |divisor, (_, factor)| divisor.gcd(&factor.unsigned_abs()));
    !u64::is_multiple_of(index.constant_term().unsigned_abs(), divisor)
}
