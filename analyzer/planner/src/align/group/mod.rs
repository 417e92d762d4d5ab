//! Contracts the edges of a block's graph in order of gain, and keeps the graph acyclic.

mod price;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use fusescope_ir::{Node, StatementId};
use fusescope_legality::LoopChoice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Survey;
use super::edge::Edge;
use super::layout::{Crossing, Joint, Layout, Summary, Way};
use super::member::{Axis, Order};
use crate::ledger::{Entry, strategies};
use crate::trial::Cost;
use crate::{Figures, Refusal, tree};

/// A group keeps several layouts, so that its loop is chosen only when all its partners are known.
const LAYOUTS_KEPT: usize = 8;

#[derive(Default)]
struct Group {
    /// In an order in which they may run within one iteration.
    items: Vec<usize>,
    /// The best first; empty until they are asked for.
    layouts: Vec<Layout>,
    /// The edges to each other group.
    neighbours: BTreeMap<usize, Vec<usize>>,
    /// The groups that must run before it.
    after: FxHashSet<usize>,
    /// Edges that another group stands in the way of.
    blocked: Vec<usize>,
    host: Option<usize>,
    is_leaf: bool,
    has_reduction: bool,
    must_stay_parallel: bool,
}

/// A group as it is to be built.
pub(super) struct Chosen {
    pub members: Vec<Placed>,
    pub summary: Option<Summary>,
}

/// The statements that meet along an edge, and what became of it.
pub(super) type Weighed = (Vec<(StatementId, StatementId)>, Entry);

pub(super) struct Placed {
    pub item: usize,
    /// `None` for an item that stays as it is.
    pub along: Option<(LoopChoice, Axis)>,
}

pub(super) struct Grouping<'a> {
    survey: &'a Survey<'a>,
    edges: Vec<Edge>,
    entries: Vec<Entry>,
    forbidden: Vec<(usize, usize)>,
    /// Indexed by the item that names the group; the others are empty.
    groups: Vec<Group>,
    /// For each item, its group and its slot there.
    homes: Vec<(usize, usize)>,
    /// For each item: it is too large to be priced again with each of its many partners.
    is_hub: Vec<bool>,
    /// By sorted items. A group that was priced as a merge is asked for again with each of its partners.
    costs: RefCell<FxHashMap<Vec<usize>, Cost>>,
}

impl<'a> Grouping<'a> {
    pub fn new(survey: &'a Survey<'a>) -> Self {
        let nodes: Vec<&Node> = survey.items.iter().map(|item| &item.node).collect();
        let decided = survey.draft.decided(&nodes, survey.scope.level);
        let pairs = |pins: bool| decided.iter().filter(|pair| pair.2 == pins).map(|pair| (pair.0, pair.1)).collect();
        let (pins, forbidden): (Vec<_>, Vec<_>) = (pairs(true), pairs(false));
        let mut edges = survey.edges(&pins);
        pins.iter().for_each(|&pin| pin_between(&mut edges, pin));
        let alone = |item: usize| Group {
            items: vec![item],
            host: survey.members[item].is_host.then_some(item),
            ..Group::default()
        };
        let mut groups: Vec<Group> = (0..nodes.len()).map(alone).collect();
        for (id, edge) in edges.iter().enumerate() {
            groups[edge.from].neighbours.insert(edge.to, vec![id]);
            groups[edge.to].neighbours.insert(edge.from, vec![id]);
            groups[edge.to].after.extend(edge.is_dependence.then_some(edge.from));
        }
        let homes = (0..nodes.len()).map(|item| (item, 0)).collect();
        let is_hub = groups
            .iter()
            .zip(&survey.members)
            .map(|(group, member)| price::is_hub(member, group.neighbours.len()))
            .collect();
        let (entries, costs) = (vec![Entry::default(); edges.len()], RefCell::default());
        Self { survey, entries, edges, forbidden, groups, homes, is_hub, costs }
    }

    /// Returns whether some siblings were left for a later round.
    pub fn merge_all(&mut self, all_siblings: bool) -> bool {
        // Ties go to the earliest consumer and its latest producer, which nothing can stand between.
        let rank = |id: usize, edge: &Edge| {
            (edge.is_pinned, edge.is_dependence, edge.gain as u64, Reverse(edge.to), edge.from, id)
        };
        let mut queue: BinaryHeap<_> = self.edges.iter().enumerate().map(|(id, edge)| rank(id, edge)).collect();
        let mut has_waiting = false;
        while let Some((.., id)) = queue.pop() {
            let edge = &self.edges[id];
            let ends = [self.homes[edge.from].0, self.homes[edge.to].0];
            if ends[0] == ends[1] {
                continue;
            }
            if !all_siblings && !edge.is_dependence && !edge.is_pinned && ends.iter().any(|&end| self.feeds_others(end))
            {
                has_waiting = true;
                continue;
            }
            self.entries[id] = self.weigh(id, ends);
            match self.entries[id].refusal {
                None => {
                    let merged = self.homes[self.edges[id].from].0;
                    let retried = std::mem::take(&mut self.groups[merged].blocked);
                    queue.extend(retried.into_iter().map(|id| rank(id, &self.edges[id])));
                }
                Some(Refusal::Between { .. }) => ends.iter().for_each(|&end| self.groups[end].blocked.push(id)),
                Some(_) => {}
            }
        }
        has_waiting
    }

    /// Whether a temporary leaves the group, which recomputation might yet spare.
    fn feeds_others(&self, group: usize) -> bool {
        let mut edges = self.groups[group].neighbours.values().flatten().map(|&id| &self.edges[id]);
        edges.any(|edge| edge.carries_temporary && self.homes[edge.from].0 == group)
    }

    /// Merges the groups at the ends of an edge, if that is legal and worth it.
    fn weigh(&mut self, id: usize, mut ends: [usize; 2]) -> Entry {
        if self.groups[ends[0]].after.contains(&ends[1]) {
            ends.reverse();
        }
        if let Some(refusal) = self.obstacle(id, ends) {
            return Entry::refused(refusal);
        }
        ends.iter().for_each(|&end| self.lay_out(end));
        let (entry, ways) = self.best_merge(ends);
        if entry.refusal.is_none() {
            self.contract(ends, ways);
        }
        entry
    }

    fn obstacle(&self, id: usize, ends: [usize; 2]) -> Option<Refusal> {
        let edge = &self.edges[id];
        let stays_apart = [edge.from, edge.to].into_iter().find(|&item| self.survey.members[item].band.is_empty());
        // In one loop, the calls and opaque operations of two hosts would take turns.
        let second_host = self.groups[ends[0]].host.and(self.groups[ends[1]].host);
        if let Some(node) = stays_apart.or(second_host).map(|item| &self.survey.items[item].node) {
            return Some(Refusal::Rigid { line: tree::anchor(node).unwrap_or(node).at().line });
        }
        let is_tiled = |item: usize| {
            self.survey.items[item].node.as_loop().is_some_and(|nest| self.survey.draft.tiled.contains_key(&nest.var))
        };
        if !edge.is_pinned && (is_tiled(edge.from) || is_tiled(edge.to)) {
            return Some(Refusal::OtherFusions);
        }
        let is_inside = |item: usize| ends.contains(&self.homes[item].0);
        if self.forbidden.iter().any(|&(a, b)| is_inside(a) && is_inside(b)) {
            return Some(Refusal::Forbidden);
        }
        if self.survey.draft.settings.only_pinned && !edge.is_pinned {
            return Some(Refusal::NotPinned);
        }
        let stays_named = |end: &usize| match self.groups[*end].items[..] {
            [only] => self.survey.draft.stays_named(&self.survey.items[only].node, self.survey.scope),
            _ => false,
        };
        if !edge.is_pinned && ends.iter().any(stays_named) {
            return Some(Refusal::NamedOperation);
        }
        let is_ordered = self.groups[ends[1]].after.contains(&ends[0]);
        let between =
            self.between(ends[0], ends[1]).or_else(|| (!is_ordered).then(|| self.between(ends[1], ends[0]))?)?;
        Some(Refusal::Between { line: self.survey.items[self.groups[between].items[0]].node.at().line })
    }

    /// A third group that must run after `first` and before `last`.
    fn between(&self, first: usize, last: usize) -> Option<usize> {
        let follows = |other: &usize| *other != last && self.groups[*other].after.contains(&first);
        let successors = self.groups[first].neighbours.keys();
        if successors.len() < self.groups[last].after.len() && !successors.clone().any(follows) {
            return None;
        }
        // Where many nests update one buffer, the search ends at its first step.
        if let Some(group) = self.groups[last].after.iter().copied().find(follows) {
            return Some(group);
        }
        let mut open: Vec<usize> = self.groups[last].after.iter().copied().filter(|&group| group != first).collect();
        if open.is_empty() || !self.groups[first].neighbours.keys().any(follows) {
            return None;
        }
        let mut seen: FxHashSet<usize> = open.iter().copied().collect();
        while let Some(group) = open.pop() {
            if follows(&group) {
                return Some(group);
            }
            open.extend(self.groups[group].after.iter().copied().filter(|&earlier| seen.insert(earlier)));
        }
        None
    }

    /// Fills in what is known of a lone nest, which is needed only once it may fuse.
    fn lay_out(&mut self, id: usize) {
        let (survey, group) = (self.survey, &mut self.groups[id]);
        if !group.layouts.is_empty() {
            return;
        }
        let member = &survey.members[id];
        let axes = member.axes(survey.draft, survey.scope);
        group.layouts = axes.iter().map(|axis| Layout::alone(axis, survey)).collect();
        group.is_leaf = member.is_leaf();
        group.must_stay_parallel = survey.draft.must_stay_parallel(&survey.items[id].node, survey.scope);
        let parallel = axes.iter().filter(|axis| axis.order == Order::Parallel).count();
        group.has_reduction = member.stmts.iter().any(|stmt| stmt.loops.len() > parallel);
    }

    /// The edges between two groups, the heaviest first.
    fn crossings(&self, ends: [usize; 2]) -> Vec<Crossing<'_>> {
        let crossing = |&id: &usize| {
            let edge = &self.edges[id];
            let is_backwards = self.homes[edge.from].0 != ends[0];
            let items = if is_backwards { [edge.to, edge.from] } else { [edge.from, edge.to] };
            Crossing { edge, slots: items.map(|item| self.homes[item].1), is_backwards }
        };
        let mut crossings: Vec<_> = self.groups[ends[0]].neighbours[&ends[1]].iter().map(crossing).collect();
        crossings.sort_by_key(|crossing| Reverse((crossing.edge.is_dependence, crossing.edge.gain as u64)));
        crossings
    }

    /// The legal ways to run two groups in one loop, the cheapest first; or why there is none.
    fn combinations(&self, ends: [usize; 2], crossings: &[Crossing], may_serialize: bool) -> Result<Vec<Way>, Refusal> {
        let (draft, scope) = (self.survey.draft, self.survey.scope);
        let is_pinned = crossings.iter().any(|crossing| crossing.edge.is_pinned);
        let [first, second] = ends.map(|end| &self.groups[end]);
        let are_alone = first.items.len() + second.items.len() == 2;
        let mut refusal = if are_alone { Refusal::Dependence } else { Refusal::OtherFusions };
        let promised = [first, second].into_iter().filter(|group| group.must_stay_parallel);
        let promised = promised.filter_map(|group| group.layouts.iter().map(|it| it.summary.order).max()).min();
        let keeps_order = |one: &Summary, parts| Some(one.order) >= promised && one.keeps_order(parts, draft, scope);
        let mut found = Vec::new();
        for (a, earlier) in first.layouts.iter().enumerate() {
            for (b, later) in second.layouts.iter().enumerate() {
                let layouts = [earlier, later];
                let parts = layouts.map(|layout| &layout.summary);
                match (Joint { survey: self.survey, layouts, crossings }).combine(a + b == 0) {
                    Ok(one) if may_serialize || keeps_order(&one.summary, parts) => found.push(([a, b], one)),
                    Ok(_) => refusal = Refusal::Parallelism,
                    Err(Refusal::Budget) => refusal = Refusal::Budget,
                    Err(_) => {}
                }
            }
        }
        if found.iter().any(|(_, one)| one.is_linked) && self.survey.draft.is_gpu() {
            found.retain(|(_, one)| one.is_linked);
        }
        found.sort_by_cached_key(|(_, one)| {
            let Summary { window, distortion, strided, order, .. } = one.summary;
            let wants_parallel = self.survey.draft.is_gpu() && order != Order::Parallel;
            // A pin asks for the loops as they stand, where that is legal.
            let penalty = if is_pinned { distortion as u64 } else { one.summary.penalty(draft, scope) as u64 };
            (wants_parallel, penalty, !one.is_linked, strided > 0.0, distortion, window as u64)
        });
        found.truncate(LAYOUTS_KEPT);
        if found.is_empty() { Err(refusal) } else { Ok(found) }
    }

    fn contract(&mut self, ends: [usize; 2], ways: Vec<Way>) {
        let layouts = Layout::combined(ends.map(|end| std::mem::take(&mut self.groups[end].layouts)), ways);
        let items = ends.iter().flat_map(|&end| &self.groups[end].items).copied().collect::<Vec<_>>();
        // The group with fewer neighbours is the one that they must learn a new name for.
        let [mut kept, mut gone] = ends;
        if self.groups[kept].neighbours.len() < self.groups[gone].neighbours.len() {
            (kept, gone) = (gone, kept);
        }
        let old = std::mem::take(&mut self.groups[gone]);
        self.groups[kept].neighbours.remove(&gone);
        for (other, ids) in old.neighbours.into_iter().filter(|(other, _)| *other != kept) {
            let neighbour = &mut self.groups[other];
            neighbour.neighbours.remove(&gone);
            neighbour.neighbours.entry(kept).or_default().extend(&ids);
            if neighbour.after.remove(&gone) {
                neighbour.after.insert(kept);
            }
            self.groups[kept].neighbours.entry(other).or_default().extend(ids);
        }
        items.iter().enumerate().for_each(|(slot, &item)| self.homes[item] = (kept, slot));
        let group = &mut self.groups[kept];
        group.after.extend(old.after);
        ends.iter().for_each(|end| _ = group.after.remove(end));
        group.blocked.extend(old.blocked);
        (group.items, group.layouts) = (items, layouts);
        group.host = group.host.or(old.host);
        group.is_leaf &= old.is_leaf;
        group.has_reduction |= old.has_reduction;
        group.must_stay_parallel |= old.must_stay_parallel;
    }

    /// The groups in an order in which they may run, and what became of each edge.
    pub fn finish(mut self) -> (Vec<Chosen>, Vec<Weighed>) {
        let survey = self.survey;
        if survey.draft.is_gpu() {
            let lone = (0..self.groups.len()).filter(|&id| self.groups[id].items == [id] && survey.items[id].is_free());
            lone.collect::<Vec<_>>().into_iter().for_each(|id| self.lay_out(id));
        }
        let mut entries = Vec::new();
        for (edge, mut entry) in self.edges.iter().zip(std::mem::take(&mut self.entries)) {
            let [(home, first), (other, second)] = [self.homes[edge.from], self.homes[edge.to]];
            let capacity = survey.draft.capacity() as u64;
            let of_edge =
                Figures { bytes_saved: Some(edge.gain as i64), extra_work: Some(0), capacity, ..Figures::default() };
            if home == other {
                let choices = &self.groups[home].layouts[0].choices;
                if entry.refusal.take().is_some() || entry.strategies.is_empty() {
                    // It came along with another edge's merge.
                    entry.figures = of_edge;
                }
                entry.strategies = strategies([&choices[first], &choices[second]], 0, edge.is_dependence);
            } else {
                let Some(refusal) = &entry.refusal else { continue };
                if entry.strategies.is_empty() {
                    entry.figures = self.figures_apart([edge.from, edge.to], refusal, of_edge);
                }
            }
            entries.push((survey.statements(edge), entry));
        }
        (self.run_order().into_iter().map(|id| self.chosen(id)).collect(), entries)
    }

    /// As close to the order of the text as the dependences allow, with each group at its last nest.
    fn run_order(&self) -> Vec<usize> {
        let key = |id: usize| Reverse((self.groups[id].items.iter().max().copied(), id));
        let mut waiting: Vec<usize> = self.groups.iter().map(|group| group.after.len()).collect();
        let ready = (0..self.groups.len()).filter(|&id| waiting[id] == 0 && !self.groups[id].items.is_empty());
        let mut ready: BinaryHeap<_> = ready.map(key).collect();
        let mut order = Vec::new();
        while let Some(Reverse((_, id))) = ready.pop() {
            order.push(id);
            for &next in self.groups[id].neighbours.keys().filter(|&&next| self.groups[next].after.contains(&id)) {
                waiting[next] -= 1;
                ready.extend((waiting[next] == 0).then(|| key(next)));
            }
        }
        order
    }

    fn chosen(&self, id: usize) -> Chosen {
        let (survey, group) = (self.survey, &self.groups[id]);
        let layout = group.layouts.first();
        let place = |(slot, &item): (usize, &usize)| {
            let along = layout.and_then(|layout| {
                let (choice, axes) = (&layout.choices[slot], survey.members[item].axes(survey.draft, survey.scope));
                Some((choice.clone(), axes.iter().find(|axis| axis.var == choice.var)?.clone()))
            });
            Placed { item, along }
        };
        let mut members: Vec<Placed> = group.items.iter().enumerate().map(place).collect();
        // Every dependence between items follows the text, so the text's order serves inside an iteration too.
        members.sort_by_key(|member| member.item);
        Chosen { members, summary: layout.map(|layout| layout.summary.clone()) }
    }
}

/// Two nests can share a loop only together with the nests that must run between them.
fn pin_between(edges: &mut [Edge], (first, last): (usize, usize)) {
    let (mut below, mut above) = (FxHashSet::from_iter([first]), FxHashSet::from_iter([last]));
    for edge in edges.iter().filter(|edge| edge.is_dependence) {
        below.extend(below.contains(&edge.from).then_some(edge.to));
    }
    for edge in edges.iter().rev().filter(|edge| edge.is_dependence) {
        above.extend(above.contains(&edge.to).then_some(edge.from));
    }
    for edge in edges.iter_mut().filter(|edge| edge.is_dependence) {
        edge.is_pinned |= below.contains(&edge.from) && above.contains(&edge.to);
    }
}
