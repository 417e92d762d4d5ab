//! The order in which two fused nests would run their iterations.

use crate::dependence::link::{Link, Meeting};
use crate::dependence::site::primed;
use crate::dependence::unit::Unit;
use crate::ir::{Condition, Index, Loop};

pub const SOURCE: usize = 0;
pub const DESTINATION: usize = 1;

/// The loop that one nest offers to a fused loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pace {
    /// In the nest's [`Spine`].
    pub position: usize,
    /// It runs over the same values, last first.
    pub reversed: bool,
}

/// One fused loop. The source's iteration `i` runs at time `i`, the destination's `j` at `j * rate + shift`, and the
/// source goes first on a tie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Level {
    pub paces: [Pace; 2],
    pub rate: i64,
    pub shift: i64,
}

impl Level {
    pub fn plain(source: usize, destination: usize) -> Self {
        Self { paces: [source, destination].map(|position| Pace { position, reversed: false }), rate: 1, shift: 0 }
    }

    /// Fusion iteration by iteration, as the loops stand.
    pub fn aligned(depth: usize) -> Vec<Self> {
        (0..depth).map(|position| Self::plain(position, position)).collect()
    }
}

/// Where a site stands in relation to a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Before,
    Inside,
    After,
}

/// The chain of loops of a nest that fusion can share: those around the accesses that matter, and below them any loop
/// that stands alone.
pub struct Spine<'p> {
    pub loops: Vec<&'p Loop>,
    /// The first site inside each.
    starts: Vec<usize>,
    /// How many of them stand around every site, and so may change places or direction.
    pub band: usize,
}

impl<'p> Spine<'p> {
    fn new(unit: &Unit<'p>, linked: impl Iterator<Item = usize>) -> Self {
        let mut spine = Self { loops: Vec::new(), starts: Vec::new(), band: 0 };
        let mut inside: Vec<usize> = (0..unit.sites.len()).collect();
        let mut linked: Vec<usize> = linked.collect();
        for level in unit.level.. {
            let loop_of = |site: &usize| unit.loops_of(*site).get(level).copied();
            let deciding = if linked.iter().any(|site| loop_of(site).is_some()) { &linked } else { &inside };
            let mut loops = deciding.iter().filter_map(loop_of);
            let Some(next) = loops.next().filter(|next| loops.all(|other| other.var == next.var)) else { break };
            for sites in [&mut inside, &mut linked] {
                sites.retain(|site| loop_of(site).is_some_and(|it| it.var == next.var));
            }
            spine.loops.push(next);
            spine.starts.push(inside[0]);
            spine.band += usize::from(inside.len() == unit.sites.len() && unit.opaque().is_none());
        }
        spine
    }
}

/// Two nests, and the links that their fusion must respect.
pub struct Frame<'a, 'p> {
    pub meeting: Meeting<'a, 'p>,
    pub links: Vec<Link>,
    pub spines: [Spine<'p>; 2],
}

impl<'a, 'p> Frame<'a, 'p> {
    pub fn new(meeting: Meeting<'a, 'p>, links: Vec<Link>) -> Self {
        let source = Spine::new(meeting.first, links.iter().map(|link| link.from.site));
        let destination = Spine::new(meeting.second, links.iter().map(|link| link.to.site));
        Self { meeting, links, spines: [source, destination] }
    }

    pub fn unit(&self, side: usize) -> &'a Unit<'p> {
        [self.meeting.first, self.meeting.second][side]
    }

    /// How many loops the nests can share.
    pub fn depth(&self) -> usize {
        self.spines[SOURCE].loops.len().min(self.spines[DESTINATION].loops.len())
    }

    pub fn dependences(&self) -> impl Iterator<Item = &Link> + Clone {
        self.links.iter().filter(|link| link.kind.is_some())
    }

    /// An index of one nest, in the variables that links use for it.
    pub fn localize(&self, side: usize, position: usize, index: &Index) -> Index {
        if side == SOURCE {
            return index.clone();
        }
        let site = &self.unit(side).sites[self.spines[side].starts[position]];
        let is_own = |var| site.vars.contains(&var) || site.varying.iter().any(|symbol| symbol.0 == var);
        index.rename(&|var| if is_own(var) { primed(var, 1) } else { var })
    }

    /// The iterations of the loops around a nest and of its spine, down to the loop at `position`.
    pub fn domain(&self, side: usize, position: usize) -> Condition {
        let unit = self.unit(side);
        let loops = &unit.sites[self.spines[side].starts[position]].loops[..=unit.level + position];
        Condition::all(loops.iter().map(|it| it.domain())).map_indices(&|index| self.localize(side, position, index))
    }

    /// The first and last value of a spine's loop.
    pub fn ends(&self, side: usize, position: usize) -> [Index; 2] {
        let it = self.spines[side].loops[position];
        let last = it.lower.plus_scaled(&(it.trip_count() - 1), it.step);
        [&it.lower, &last].map(|end| self.localize(side, position, end))
    }

    /// When one nest runs an iteration of the loop that it offers.
    pub fn time(&self, side: usize, level: &Level) -> Index {
        let Pace { position, reversed } = level.paces[side];
        let mut value = self.localize(side, position, &self.spines[side].loops[position].var.into());
        if reversed {
            let [first, last] = self.ends(side, position);
            value = first + last - value;
        }
        if side == SOURCE { value } else { value * level.rate + level.shift }
    }

    pub fn place(&self, side: usize, site: usize, position: usize) -> Place {
        let (unit, spine) = (self.unit(side), &self.spines[side]);
        match unit.sites[site].vars.get(unit.level + position) {
            Some(&var) if var == spine.loops[position].var => Place::Inside,
            _ if site < spine.starts[position] => Place::Before,
            _ => Place::After,
        }
    }

    /// Whether a fused loop flips a link's accesses by their places alone; `None` if their times decide.
    pub fn flips_by_place(&self, link: &Link, level: &Level) -> Option<bool> {
        let source = self.place(SOURCE, link.from.site, level.paces[SOURCE].position);
        match (source, self.place(DESTINATION, link.to.site, level.paces[DESTINATION].position)) {
            (Place::Inside, Place::Inside) => None,
            (Place::Before, _) | (_, Place::After) => Some(false),
            _ => Some(true),
        }
    }

    /// `{ source[i] -> destination[j] }`: under these fused loops, `j` runs before `i`.
    pub fn flipped(&self, link: &Link, levels: &[Level]) -> Condition {
        let timed = levels.iter().take_while(|level| self.flips_by_place(link, level).is_none()).count();
        let times = |side| levels[..timed].iter().map(|level| self.time(side, level)).collect::<Vec<_>>();
        let on_tie = levels.get(timed).and_then(|level| self.flips_by_place(link, level)).unwrap_or(false);
        Condition::lex_less(&times(DESTINATION), &times(SOURCE), on_tie)
    }
}
