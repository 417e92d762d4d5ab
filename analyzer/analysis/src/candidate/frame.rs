//! The order in which two fused nests would run their iterations.

use fusescope_dependence::nest_pair::{AccessPair, NestPair};
use fusescope_dependence::unit::Unit;
use fusescope_ir::polyhedral::primed;
use fusescope_ir::{Condition, Index, Loop};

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

/// Where a statement stands in relation to a loop.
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
    /// The first statement inside each.
    starts: Vec<usize>,
    /// How many of them stand around every statement, and so may change places or direction.
    pub band: usize,
}

impl<'p> Spine<'p> {
    fn new(unit: &Unit<'p>, linked: impl Iterator<Item = usize>) -> Self {
        let mut spine = Self { loops: Vec::new(), starts: Vec::new(), band: 0 };
        let mut inside: Vec<usize> = (0..unit.stmts.len()).collect();
        let mut linked: Vec<usize> = linked.collect();
        for level in unit.level.. {
            let loop_of = |stmt: &usize| unit.loops_of(*stmt).get(level).copied();
            let deciding = if linked.iter().any(|stmt| loop_of(stmt).is_some()) { &linked } else { &inside };
            let mut loops = deciding.iter().filter_map(loop_of);
            let Some(next) = loops.next().filter(|next| loops.all(|other| other.var == next.var)) else { break };
            for stmts in [&mut inside, &mut linked] {
                stmts.retain(|stmt| loop_of(stmt).is_some_and(|it| it.var == next.var));
            }
            spine.loops.push(next);
            spine.starts.push(inside[0]);
            spine.band += usize::from(inside.len() == unit.stmts.len() && unit.opaque().is_none());
        }
        spine
    }
}

/// Two nests, and the access pairs that their fusion must respect.
pub struct Frame<'a, 'p> {
    pub nest_pair: NestPair<'a, 'p>,
    pub access_pairs: Vec<AccessPair>,
    pub spines: [Spine<'p>; 2],
}

impl<'a, 'p> Frame<'a, 'p> {
    pub fn new(nest_pair: NestPair<'a, 'p>, access_pairs: Vec<AccessPair>) -> Self {
        let source = Spine::new(nest_pair.first, access_pairs.iter().map(|access_pair| access_pair.from.stmt));
        let destination = Spine::new(nest_pair.second, access_pairs.iter().map(|access_pair| access_pair.to.stmt));
        Self { nest_pair, access_pairs, spines: [source, destination] }
    }

    pub fn unit(&self, side: usize) -> &'a Unit<'p> {
        [self.nest_pair.first, self.nest_pair.second][side]
    }

    /// How many loops the nests can share.
    pub fn depth(&self) -> usize {
        self.spines[SOURCE].loops.len().min(self.spines[DESTINATION].loops.len())
    }

    pub fn dependences(&self) -> impl Iterator<Item = &AccessPair> + Clone {
        self.access_pairs.iter().filter(|access_pair| access_pair.kind.is_some())
    }

    /// An index of one nest, in the variables that links use for it.
    pub fn localize(&self, side: usize, position: usize, index: &Index) -> Index {
        if side == SOURCE {
            return index.clone();
        }
        let stmt = &self.unit(side).stmts[self.spines[side].starts[position]];
        let is_own = |var| stmt.vars.contains(&var) || stmt.varying.iter().any(|symbol| symbol.0 == var);
        index.rename(&|var| if is_own(var) { primed(var, 1) } else { var })
    }

    /// The iterations of the loops around a nest and of its spine, down to the loop at `position`.
    pub fn domain(&self, side: usize, position: usize) -> Condition {
        let unit = self.unit(side);
        let loops = &unit.stmts[self.spines[side].starts[position]].loops[..=unit.level + position];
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

    pub fn place(&self, side: usize, stmt: usize, position: usize) -> Place {
        let (unit, spine) = (self.unit(side), &self.spines[side]);
        match unit.stmts[stmt].vars.get(unit.level + position) {
            Some(&var) if var == spine.loops[position].var => Place::Inside,
            _ if stmt < spine.starts[position] => Place::Before,
            _ => Place::After,
        }
    }

    /// Whether a fused loop flips an access pair's accesses by their places alone; `None` if their times decide.
    pub fn flips_by_place(&self, access_pair: &AccessPair, level: &Level) -> Option<bool> {
        let source = self.place(SOURCE, access_pair.from.stmt, level.paces[SOURCE].position);
        match (source, self.place(DESTINATION, access_pair.to.stmt, level.paces[DESTINATION].position)) {
            (Place::Inside, Place::Inside) => None,
            (Place::Before, _) | (_, Place::After) => Some(false),
            _ => Some(true),
        }
    }

    /// `{ source[i] -> destination[j] }`: under these fused loops, `j` runs before `i`.
    pub fn flipped(&self, access_pair: &AccessPair, levels: &[Level]) -> Condition {
        let timed = levels.iter().take_while(|level| self.flips_by_place(access_pair, level).is_none()).count();
        let times = |side| levels[..timed].iter().map(|level| self.time(side, level)).collect::<Vec<_>>();
        let on_tie = levels.get(timed).and_then(|level| self.flips_by_place(access_pair, level)).unwrap_or(false);
        Condition::lex_less(&times(DESTINATION), &times(SOURCE), on_tie)
    }
}
