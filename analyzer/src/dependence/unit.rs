//! A program as blocks of units: the nests and loose operations that run one after another.

use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::{Shape, Shapes};
use super::site::{Site, Touch};
use crate::ir::{BufferId, Loop, LoopOrigin, NestId, Node, Program, VarId, walk};
use crate::source::Location;

/// A nest, or a statement, call or opaque operation beside nests.
#[derive(Debug)]
pub struct Unit<'p> {
    /// Never empty.
    pub sites: &'p [Site<'p>],
    /// For each site, how many of its loops a user sees: not those of a callee, nor the lanes of a vector.
    visible: &'p [usize],
    /// How many loops stand around it.
    pub level: usize,
    pub shape: Shape,
}

/// One touch of one site of a unit, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub site: usize,
    pub touch: usize,
}

impl<'p> Unit<'p> {
    pub fn nest(&self) -> Option<NestId> {
        self.sites[0].loops.get(self.level)?.nest
    }

    pub fn at(&self) -> Location {
        let site = &self.sites[0];
        match (self.loops_of(0).get(self.level), site.call, site.node) {
            (Some(head), ..) => head.at,
            (_, Some(call), _) => call.at,
            (.., Node::Opaque(opaque)) => opaque.at,
            _ => site.touches.first().map(|touch| touch.at).unwrap_or_default(),
        }
    }

    /// The loops that a user sees around a site, those around the unit included.
    pub fn loops_of(&self, site: usize) -> &'p [&'p Loop] {
        &self.sites[site].loops[..self.visible[site]]
    }

    pub fn touch(&self, spot: Spot) -> &'p Touch {
        &self.sites[spot.site].touches[spot.touch]
    }

    pub fn touches(&self) -> impl Iterator<Item = (Spot, &'p Touch)> + use<'p> {
        self.sites.iter().enumerate().flat_map(|(position, site)| {
            site.touches.iter().map(move |touch| (Spot { site: position, touch: touch.position }, touch))
        })
    }

    /// The first operation in it that is not modelled.
    pub fn opaque(&self) -> Option<&'p crate::ir::Opaque> {
        self.sites.iter().find_map(|site| match site.node {
            Node::Opaque(opaque) => Some(opaque),
            _ => None,
        })
    }

    /// Its own loops that a user sees, in text order, each with its level.
    pub fn loops(&self) -> Vec<(&'p Loop, usize)> {
        let mut all = Vec::new();
        let mut previous: &[&Loop] = &self.loops_of(0)[..self.level];
        for loops in (0..self.sites.len()).map(|site| self.loops_of(site)) {
            let shared = previous.iter().zip(loops).take_while(|(a, b)| a.var == b.var).count();
            all.extend(loops.iter().copied().zip(0..).skip(shared));
            previous = loops;
        }
        all
    }

    /// The buffers that it touches in one way, without repeats.
    pub fn buffers(&self, written: bool) -> Vec<BufferId> {
        let touches = self.touches().filter(|(_, touch)| touch.is_write() == written && touch.scope <= self.level);
        let mut buffers: Vec<_> = touches.map(|(_, touch)| touch.buffer).collect();
        buffers.sort_unstable();
        buffers.dedup();
        buffers
    }
}

/// The sites of a program, which its units borrow.
pub struct Sites<'p> {
    program: &'p Program,
    all: Vec<Site<'p>>,
    visible: Vec<usize>,
}

impl<'p> Sites<'p> {
    pub fn new(program: &'p Program) -> Self {
        let hidden = hidden_loops(program);
        let all = Site::all(program);
        let visible = all.iter().map(|site| site.vars.iter().take_while(|var| !hidden.contains(var)).count()).collect();
        Self { program, all, visible }
    }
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
    pub fn new(sites: &'p Sites<'p>) -> Self {
        let mut units = Self { program: sites.program, blocks: Vec::new(), places: FxHashMap::default() };
        units.add_block(&sites.all, &sites.visible, 0, &mut Shapes::default());
        units
    }

    fn add_block(&mut self, sites: &'p [Site<'p>], mut visible: &'p [usize], level: usize, shapes: &mut Shapes) {
        let together = |a: &Site, b: &Site| match (a.call, b.call) {
            (Some(a), Some(b)) if std::ptr::eq(a, b) => true,
            _ => a.vars.len() > level && a.vars.get(level) == b.vars.get(level),
        };
        let has_nests = sites.iter().any(|site| site.loops.get(level).is_some_and(|head| head.nest.is_some()));
        let mut block = Vec::new();
        for sites in sites.chunk_by(together) {
            let visible = visible.split_off(..sites.len()).unwrap_or_default();
            if visible[0] > level {
                self.add_block(sites, visible, level + 1, shapes);
            }
            if has_nests {
                block.push(Unit { sites, visible, level, shape: shapes.of(self.program, sites, visible, level) });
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
