//! Finds which instances of the two graphs' operations must be equal for the outputs to be, and checks that they are.
//!
//! A claim is a pair of vertices with `{ first's iteration -> second's iteration : their values are equal }`. It holds if
//! both apply one operation and the claims about their operands hold. Past a read, a claim is about earlier instances,
//! so by induction over time a set of claims that needs no others is true. In a recurrence, each round would add one
//! more iteration, so a claim is widened to its affine hull: a guess, which is then checked like any other claim.
//! The method is that of Verdoolaege, Janssens and Bruynooghe (CAV 2009).

use std::collections::BTreeSet;
use std::rc::Rc;

use fusescope_ir::{Condition, Index, Op, Value};
use isl_rs::{DimType, Map};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Kind, VertexId};
use super::relations::{Relations, dimensions, in_range};
use super::sources::{Source, Sources};
use super::{Failure, Proved};
use crate::terms::orders_like;

type Vertices = [VertexId; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Widening {
    /// Quick, since relations stay simple, but wrong where two statements agree in only part of their iterations.
    AtOnce,
    /// Only for a claim that has been checked and must grow.
    OnReturn,
}

struct Claim {
    relation: Map,
    was_checked: bool,
}

pub struct Matcher<'a> {
    graphs: &'a [Graph; 2],
    relations: &'a Relations<'a>,
    sources: [Sources<'a>; 2],
    widening: Widening,
    claims: FxHashMap<Vertices, Claim>,
    /// The claims to check. The latest comes first, so that all of a value's users have had their say.
    open: BTreeSet<Vertices>,
}

impl<'a> Matcher<'a> {
    pub fn new(graphs: &'a [Graph; 2], relations: &'a Relations<'a>) -> Self {
        let sources = [0, 1].map(|side| Sources::new(&graphs[side], side, relations));
        let (claims, open) = Default::default();
        Self { graphs, relations, sources, widening: Widening::AtOnce, claims, open }
    }

    pub fn prove(&mut self, widening: Widening) -> Proved {
        (self.widening, self.claims, self.open) = (widening, FxHashMap::default(), BTreeSet::new());
        for (ours, theirs) in self.graphs[0].outputs.iter().zip(&self.graphs[1].outputs) {
            let (pair, rank) = ([*ours, *theirs], self.graphs[0].domain_of(*ours).loops.len());
            let is_same_element = Condition::all_equal(&dimensions(0..rank), &dimensions(rank..2 * rank));
            self.check(pair, &self.relation(pair, is_same_element.and(self.both_run(pair)))?)?;
        }
        while let Some(pair) = self.open.pop_last() {
            let claim = self.claims.get_mut(&pair).expect("an open claim has a relation");
            claim.was_checked = true;
            let relation = claim.relation.copy()?;
            self.check(pair, &relation)?;
        }
        Ok(())
    }

    fn depths(&self, pair: Vertices) -> [usize; 2] {
        [0, 1].map(|side| self.graphs[side].domain_of(pair[side]).loops.len())
    }

    fn kinds(&self, pair: Vertices) -> [&'a Kind; 2] {
        [0, 1].map(|side| &self.graphs[side].vertex(pair[side]).kind)
    }

    fn relation(&self, pair: Vertices, condition: Condition) -> Proved<Map> {
        let [from, to] = self.depths(pair);
        Ok(self.relations.map(&condition, from, to)?)
    }

    fn both_run(&self, pair: Vertices) -> Condition {
        let [ours, theirs] = [0, 1].map(|side| &self.graphs[side].domain_of(pair[side]).condition);
        ours.clone().and(theirs.map_indices(&|index| in_range(index, self.depths(pair)[0])))
    }

    /// Follows the operands within the two statements, for which the relation stays the same, down to the reads.
    fn check(&mut self, start: Vertices, relation: &Map) -> Proved {
        let (mut waiting, mut seen) = (vec![start], FxHashSet::default());
        while let Some(pair) = waiting.pop() {
            if !seen.insert(pair) {
                continue;
            }
            let is_typed_alike = self.graphs[0].vertex(pair[0]).ty == self.graphs[1].vertex(pair[1]).ty;
            let [depth, rank] = self.depths(pair);
            let holds = match self.kinds(pair) {
                _ if !is_typed_alike => Condition::FALSE,
                [Kind::Read(_), _] | [_, Kind::Read(_)] => {
                    self.pass_reads(pair, relation)?;
                    continue;
                }
                [Kind::Computed(ours), Kind::Computed(theirs)] if let Some(operands) = self.paired(*ours, *theirs) => {
                    waiting.extend(operands);
                    continue;
                }
                [Kind::Gather(ours, these), Kind::Gather(theirs, those)] if these.len() == those.len() => {
                    waiting.extend(these.iter().zip(those).map(|(this, that)| [*this, *that]));
                    let (arrays, added) = ([*ours, *theirs], these.len() / 2);
                    let from = depth + added;
                    let is_same_element =
                        Condition::all_equal(&dimensions(depth..from), &dimensions(from + rank..from + rank + added));
                    let wider = relation.copy()?.add_dims(DimType::In, added as u32)?;
                    let wider = wider.add_dims(DimType::Out, added as u32)?;
                    let same_elements = self.relation(arrays, is_same_element.and(self.both_run(arrays)))?;
                    self.pass_reads(arrays, &wider.intersect(same_elements)?)?;
                    continue;
                }
                [Kind::Affine(ours), Kind::Affine(theirs)] => Condition::equal(ours, &in_range(theirs, depth)),
                [Kind::Input(ours), Kind::Input(theirs)] if ours == theirs => {
                    Condition::all_equal(&dimensions(0..depth), &dimensions(depth..depth + rank))
                }
                [Kind::Unwritten, Kind::Unwritten] => Condition::TRUE,
                _ => Condition::FALSE,
            };
            if !holds.is_true() {
                let wrong = relation.copy()?.intersect(self.relation(pair, holds.negated())?)?;
                if !wrong.is_empty()? {
                    let places = [0, 1].map(|side| self.graphs[side].vertex(pair[side]).at);
                    return Err(Failure::Unmatched(places, self.relations.sample(&self.relations.symbols_of(wrong)?)?));
                }
            }
        }
        Ok(())
    }

    /// The operands of two operations that are the same. Where their order is free, it is the one that looks more alike.
    fn paired(&self, ours: Op, theirs: Op) -> Option<Vec<Vertices>> {
        let pairings = orders_like(ours, theirs)
            .map(|op| ours.operands().zip(op.operands()).map(Into::into).collect::<Vec<Vertices>>());
        pairings.min_by_key(|pairs| pairs.iter().filter(|pair| self.cannot_match(**pair)).count())
    }

    /// A guess from the vertices alone.
    fn cannot_match(&self, pair: Vertices) -> bool {
        let kinds = [0, 1].map(|side| {
            let graph = &self.graphs[side];
            match &graph.vertex(pair[side]).kind {
                Kind::Read(read) if !graph.writes.contains_key(&graph.accesses[*read].buffer) => {
                    graph.vertex(graph.initial[&graph.accesses[*read].buffer]).kind.clone()
                }
                Kind::Computed(op) => Kind::Computed(op.map_operands(|_| Value(0))),
                Kind::Affine(_) => Kind::Affine(Index::default()),
                Kind::Gather(..) => Kind::Gather(Value(0), Vec::new()),
                other => other.clone(),
            }
        });
        let is_literal =
            |kind: &Kind| matches!(kind, Kind::Affine(_) | Kind::Computed(Op::Constant(_) | Op::Parameter(_)));
        match &kinds {
            [Kind::Read(_), other] | [other, Kind::Read(_)] => is_literal(other),
            [ours, theirs] => ours != theirs,
        }
    }

    fn sources(&mut self, side: usize, vertex: VertexId) -> Proved<Option<Rc<[Source]>>> {
        let Kind::Read(read) = self.graphs[side].vertex(vertex).kind else { return Ok(None) };
        self.sources[side].of(read).map(Some)
    }

    /// Whether a read can find, through copies alone, what it has read before.
    fn copies_itself(&mut self, side: usize, read: VertexId) -> Proved<bool> {
        let (mut waiting, mut seen) = (vec![read], FxHashSet::default());
        while let Some(copy) = waiting.pop() {
            let sources = self.sources(side, copy)?.unwrap_or_default();
            waiting.extend(sources.iter().map(|(value, _)| *value).filter(|value| seen.insert(*value)));
        }
        Ok(seen.contains(&read))
    }

    /// Moves a claim from each read of the pair to the values that it finds.
    fn pass_reads(&mut self, pair: Vertices, relation: &Map) -> Proved {
        let (ours, theirs) = (self.sources(0, pair[0])?, self.sources(1, pair[1])?);
        for (first, to_first) in steps(pair[0], &ours) {
            let halfway = match to_first {
                Some(map) => relation.copy()?.apply_domain(map.copy()?)?,
                None => relation.copy()?,
            };
            if halfway.is_empty()? {
                continue;
            }
            for (second, to_second) in steps(pair[1], &theirs) {
                let moved = match to_second {
                    Some(map) => halfway.copy()?.apply_range(map.copy()?)?,
                    None => halfway.copy()?,
                };
                if !moved.is_empty()? {
                    self.require([first, second], moved)?;
                }
            }
        }
        Ok(())
    }

    fn require(&mut self, pair: Vertices, relation: Map) -> Proved {
        let is_leaf = |kind: &Kind| match kind {
            Kind::Read(_) | Kind::Gather(..) => false,
            Kind::Computed(op) => op.operands().next().is_none(),
            _ => true,
        };
        if self.kinds(pair).into_iter().all(is_leaf) {
            return self.check(pair, &relation);
        }
        let (all, was_checked) = match self.claims.get(&pair) {
            Some(claim) if relation.is_subset(&claim.relation)? => return Ok(()),
            Some(claim) => (relation.union(claim.relation.copy()?)?, claim.was_checked),
            None => (relation, false),
        };
        // What a read finds is piecewise as a rule, and so is a claim about it. Only copies in a cycle need a guess.
        let is_widened = match self.kinds(pair) {
            [Kind::Read(_), _] | [_, Kind::Read(_)] => {
                was_checked && (self.copies_itself(0, pair[0])? || self.copies_itself(1, pair[1])?)
            }
            _ => was_checked || self.widening == Widening::AtOnce,
        };
        let relation = if is_widened {
            let hull = Map::from_basic_map(all.affine_hull()?)?.remove_divs()?;
            hull.intersect(self.relation(pair, self.both_run(pair))?)?
        } else {
            all.coalesce()?
        };
        self.claims.insert(pair, Claim { relation, was_checked });
        self.open.insert(pair);
        Ok(())
    }
}

/// What is no read stays where it is.
fn steps(vertex: VertexId, sources: &Option<Rc<[Source]>>) -> Vec<(VertexId, Option<&Map>)> {
    match sources {
        Some(sources) => sources.iter().map(|(value, map)| (*value, Some(map))).collect(),
        None => vec![(vertex, None)],
    }
}
