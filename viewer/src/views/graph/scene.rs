//! Where the nests, the groups and their edges go.

use std::collections::{BTreeMap, BTreeSet};

use egui::{Pos2, Rect, Vec2, pos2, vec2};
use fusescope_analysis::layers::{DrawnLoop, drawn_loops};
use fusescope_analyzer::report::DependenceKind;
use fusescope_words as words;

use super::labels;
use super::layered::{self, Shape};
use crate::state::model::Subject;
use crate::state::pairs::{Fate, Pair};
use crate::state::view::{Fusion, ViewState};

pub const NEST: Vec2 = vec2(140.0, 62.0);
pub const HEADER: f32 = 26.0;
/// The tag of the inputs and weights that a box reads, and the room between the two.
const TAG: f32 = 17.0;
pub const STEM: f32 = 7.0;
const PADDING: f32 = 12.0;
const GAP: f32 = 100.0;
/// The costliest refusals carry their rank.
const RANKED: usize = 5;
/// Groups start folded in a function with more nests than this.
const MOST_UNFOLDED: usize = 16;

pub struct Scene {
    /// A box comes before those inside it.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    size: Vec2,
    /// With the labels.
    pub bounds: Rect,
    /// The time of the costliest box.
    pub most_seconds: f64,
}

/// What is drawn as one box.
#[derive(Clone, PartialEq)]
pub struct Folding {
    /// The last nest of each group that is not folded as it is by default.
    flipped: BTreeSet<usize>,
    shows_repeats: bool,
}

pub struct Node {
    pub rect: Rect,
    pub kind: Kind,
    /// The nest that names it.
    pub main: usize,
    /// Of an outermost loop, in all the layers that it stands for.
    pub seconds: f64,
    /// How many layers those are, and the nests of the later ones, sorted.
    pub count: usize,
    twins: Vec<usize>,
}

pub enum Kind {
    Nest(usize),
    /// A nest with nests inside.
    Around(usize),
    /// Nests that the plan fuses, sorted.
    Group {
        nests: Vec<usize>,
        folded: bool,
    },
    /// What the box below reads: positions among the subject's buffers, and a few words for them.
    Inputs(Vec<usize>, String),
}

impl Node {
    /// The nests for which this is the innermost box.
    pub fn stands_for(&self) -> &[usize] {
        match &self.kind {
            Kind::Nest(nest) | Kind::Around(nest) => std::slice::from_ref(nest),
            Kind::Group { nests, folded: true } => nests,
            Kind::Group { .. } | Kind::Inputs(..) => &[],
        }
    }

    /// Whether it stands for a nest, or for the later layer's loop that holds it.
    pub fn holds(&self, nest: usize) -> bool {
        self.stands_for().binary_search(&nest).is_ok() || self.twins.binary_search(&nest).is_ok()
    }
}

/// All the dependences from one box to another.
pub struct Edge {
    pub points: Vec<Pos2>,
    pub bounds: Rect,
    /// False for an edge that spans too much to be routed around the boxes.
    pub is_routed: bool,
    /// The most telling first.
    pub fusions: Vec<Fusion>,
    pub fate: Fate,
    pub rank: Option<usize>,
    pub kinds: BTreeSet<DependenceKind>,
    pub buffers: String,
    pub bytes: Option<u64>,
    /// From 0 to 1, by its bytes against those of the heaviest edge.
    pub weight: f32,
    pub label: Option<Rect>,
}

impl Edge {
    pub fn shown_rank(&self) -> Option<usize> {
        self.rank.filter(|&rank| rank < RANKED)
    }
}

pub fn folds_by_default(subject: &Subject) -> bool {
    subject.report().nests.len() > MOST_UNFOLDED
}

pub fn is_folded(subject: &Subject, flipped: &BTreeSet<usize>, last: usize) -> bool {
    folds_by_default(subject) != flipped.contains(&last)
}

impl Folding {
    pub fn of(view: &ViewState) -> Self {
        Self { flipped: view.flipped.clone(), shows_repeats: view.shows_repeats }
    }
}

impl Scene {
    pub fn new(subject: &Subject, folding: &Folding, room: Vec2) -> Self {
        let report = subject.report();
        let mut groups: BTreeMap<Option<usize>, Vec<Vec<usize>>> = BTreeMap::new();
        let ungrouped = (0..report.nests.len()).filter(|&nest| subject.group(nest).is_none()).map(|nest| vec![nest]);
        for mut group in subject.loops().iter().cloned().chain(ungrouped) {
            group.sort_by_key(|&nest| (report.nests[nest].parent, nest));
            for siblings in group.chunk_by(|&a, &b| report.nests[a].parent == report.nests[b].parent) {
                groups.entry(report.nests[siblings[0]].parent).or_default().push(siblings.to_vec());
            }
        }
        let shape = Shape { gap: GAP, fold_beyond: 1.2 * room.x, aspect: room.x / room.y };
        let drawn = drawn_loops(report, !folding.shows_repeats);
        let twins: BTreeSet<&Vec<usize>> = drawn.iter().flat_map(|it| &it.twins).collect();
        groups.entry(None).or_default().retain(|nests| !twins.contains(nests));
        let drawn = drawn.iter().map(|it| (&it.nests[..], it)).collect();
        let mut scene = Builder { subject, flipped: &folding.flipped, groups, drawn, shape }.block(None);
        scene.most_seconds = scene.nodes.iter().map(|node| node.seconds).fold(f64::MIN_POSITIVE, f64::max);
        let heaviest = scene.edges.iter().filter_map(|edge| edge.bytes).max().unwrap_or(0).max(1);
        for edge in &mut scene.edges {
            edge.bounds = Rect::from_points(&edge.points).expand(GAP / 2.0);
            edge.weight = (edge.bytes.unwrap_or(0) as f32 / heaviest as f32).sqrt();
        }
        labels::place(&mut scene);
        let labels = scene.edges.iter().filter_map(|edge| edge.label).map(|label| label.expand2(vec2(0.0, 14.0)));
        scene.bounds = labels.fold(Rect::from_min_size(Pos2::ZERO, scene.size), Rect::union);
        scene
    }

    fn empty(size: Vec2) -> Self {
        Self { nodes: Vec::new(), edges: Vec::new(), size, bounds: Rect::ZERO, most_seconds: 0.0 }
    }

    fn single(size: Vec2, kind: Kind, main: usize) -> Self {
        let rect = Rect::from_min_size(Pos2::ZERO, size);
        Self { nodes: vec![Node { rect, kind, main, seconds: 0.0, count: 1, twins: Vec::new() }], ..Self::empty(size) }
    }

    fn insert(&mut self, mut inner: Self, corner: Pos2) {
        inner.nodes.iter_mut().for_each(|node| node.rect = node.rect.translate(corner.to_vec2()));
        inner.edges.iter_mut().flat_map(|edge| &mut edge.points).for_each(|point| *point += corner.to_vec2());
        self.nodes.append(&mut inner.nodes);
        self.edges.append(&mut inner.edges);
    }

    fn mirrored(mut self) -> Self {
        for Node { rect, .. } in &mut self.nodes {
            *rect = Rect::from_min_size(pos2(self.size.x - rect.right(), rect.top()), rect.size());
        }
        self.edges.iter_mut().flat_map(|edge| &mut edge.points).for_each(|point| point.x = self.size.x - point.x);
        self
    }

    fn framed(self, kind: Kind, main: usize) -> Self {
        let mut frame = Self::single(self.size + vec2(2.0 * PADDING, HEADER + PADDING), kind, main);
        frame.insert(self, pos2(PADDING, HEADER));
        frame
    }
}

struct Builder<'a> {
    subject: &'a Subject,
    flipped: &'a BTreeSet<usize>,
    /// By the nest around them.
    groups: BTreeMap<Option<usize>, Vec<Vec<usize>>>,
    /// The outermost ones, by their nests.
    drawn: BTreeMap<&'a [usize], &'a DrawnLoop>,
    shape: Shape,
}

impl Builder<'_> {
    fn block(&self, parent: Option<usize>) -> Scene {
        let groups = self.groups.get(&parent).map_or(&[][..], Vec::as_slice);
        let part = |nests: &Vec<usize>| {
            let mut part = self.group(nests);
            if let Some(drawn) = self.drawn.get(&nests[..]).filter(|_| parent.is_none()) {
                let node = &mut part.nodes[0];
                (node.seconds, node.count, node.twins) = (drawn.seconds, drawn.twins.len() + 1, drawn.twins.concat());
                node.twins.sort_unstable();
            }
            part
        };
        self.join(groups.iter().map(|nests| (&nests[..], part(nests))).collect())
    }

    fn group(&self, nests: &[usize]) -> Scene {
        let [.., _, last] = nests else { return self.nest(nests[0]) };
        let folded = is_folded(self.subject, self.flipped, *last);
        let (kind, main) = (Kind::Group { nests: nests.to_vec(), folded }, self.subject.main_nest(nests));
        if folded {
            return self.card(kind, nests, main);
        }
        self.join(nests.chunks(1).map(|nest| (nest, self.nest(nest[0]))).collect()).framed(kind, main)
    }

    fn nest(&self, nest: usize) -> Scene {
        match self.groups.contains_key(&Some(nest)) {
            true => self.block(Some(nest)).framed(Kind::Around(nest), nest),
            false => self.card(Kind::Nest(nest), &[nest], nest),
        }
    }

    /// A box, under the inputs and weights that it reads.
    fn card(&self, kind: Kind, nests: &[usize], main: usize) -> Scene {
        let (card, inputs) = (Scene::single(NEST, kind, main), self.subject.inputs(nests));
        let buffers = || inputs.iter().map(|&at| &self.subject.buffers()[at]);
        let name = match inputs[..] {
            [] => return card,
            [only] => words::printable(&self.subject.buffers()[only].name),
            _ => words::counted(inputs.len(), "input"),
        };
        let bytes = buffers().try_fold(0_u64, |sum, it| Some(sum.saturating_add(it.bytes?)));
        let size = bytes.map(|bytes| format!(", {}", words::bytes(bytes))).unwrap_or_default();
        let name = labels::TAG.fit(&name, NEST.x - 24.0 - labels::TAG.width(&size));
        let mut scene = Scene::empty(NEST + vec2(0.0, TAG + STEM));
        scene.insert(card, pos2(0.0, TAG + STEM));
        scene.insert(Scene::single(vec2(NEST.x - 16.0, TAG), Kind::Inputs(inputs, name + &size), main), pos2(8.0, 0.0));
        scene
    }

    /// Lays out boxes, each with the nests that it holds. A recomputed nest is in several.
    fn join(&self, parts: Vec<(&[usize], Scene)>) -> Scene {
        let mut homes = BTreeMap::new();
        for (part, (nests, _)) in parts.iter().enumerate() {
            nests.iter().for_each(|&nest| _ = homes.entry(nest).or_insert(part));
        }
        // Only what follows the repeated layers gets an edge from the last of them.
        let mut twin_homes = BTreeMap::new();
        for (part, (_, scene)) in parts.iter().enumerate() {
            twin_homes.extend(scene.nodes[0].twins.iter().map(|&nest| (nest, part)));
        }
        let mut arrows: BTreeMap<(usize, usize), Vec<&Pair>> = BTreeMap::new();
        for (head, (nests, _)) in parts.iter().enumerate() {
            for pair in nests.iter().flat_map(|&nest| self.subject.pairs().of_nest(nest)) {
                let comes_in = nests.binary_search(&pair.fusion.source).is_err() && self.is_drawn(pair);
                let tail = homes.get(&pair.fusion.source).or(twin_homes.get(&pair.fusion.source));
                if let Some(&tail) = tail.filter(|&&tail| comes_in && tail != head) {
                    arrows.entry((tail, head)).or_default().push(pair);
                }
            }
        }
        let sizes: Vec<Vec2> = parts.iter().map(|(_, part)| part.size).collect();
        let layout = layered::lay_out(&sizes, &arrows.keys().copied().collect::<Vec<_>>(), &self.shape);
        let mut scene = Scene::empty(layout.size);
        for (((_, part), rect), &leftward) in parts.into_iter().zip(&layout.boxes).zip(&layout.leftward) {
            scene.insert(if leftward { part.mirrored() } else { part }, rect.min);
        }
        for (((tail, head), pairs), route) in arrows.into_iter().zip(layout.routes) {
            let (from, to) = (layout.boxes[tail], layout.boxes[head]);
            let is_routed = route.is_some();
            let points = route.unwrap_or_else(|| vec![from.clamp(to.center()), to.clamp(from.center())]);
            scene.edges.push(self.edge(pairs, points, is_routed));
        }
        scene
    }

    /// What is overwritten on its way only orders the nests, as the edges of those between do already.
    fn is_drawn(&self, pair: &Pair) -> bool {
        pair.dependences.iter().any(|&at| !self.subject.report().dependences[at].overwritten)
    }

    fn edge(&self, mut pairs: Vec<&Pair>, points: Vec<Pos2>, is_routed: bool) -> Edge {
        pairs.sort_by_key(|pair| pair.precedence());
        let dependences = pairs.iter().flat_map(|pair| &pair.dependences);
        let dependences = dependences.map(|&position| &self.subject.report().dependences[position]);
        let mut sizes = BTreeMap::new();
        for dependence in dependences.clone() {
            let size = sizes.entry(&dependence.buffer).or_insert(dependence.bytes);
            *size = dependence.bytes.max(*size);
        }
        Edge {
            points,
            bounds: Rect::NOTHING,
            is_routed,
            fusions: pairs.iter().map(|pair| pair.fusion).collect(),
            fate: pairs[0].fate,
            rank: pairs[0].rank,
            kinds: dependences.map(|it| it.kind).collect(),
            buffers: match sizes.keys().next() {
                Some(_) if sizes.len() > 1 => words::counted(sizes.len(), "buffer"),
                first => first.map(|name| name.to_string()).unwrap_or_default(),
            },
            bytes: sizes.values().try_fold(0_u64, |sum, bytes| Some(sum.saturating_add((*bytes)?))),
            weight: 0.0,
            label: None,
        }
    }
}
