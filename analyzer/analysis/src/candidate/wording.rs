//! Reasons and repairs, in a few words each.

use fusescope_dependence::nest_pair::variable_in;
use fusescope_dependence::unit::{AccessId, Unit};
use fusescope_ir::{Node, Program, VarId};
use fusescope_poly::Unknown;
use fusescope_words::{joined, listed, runs};

use super::between::Group;
use super::frame::{DESTINATION, Level, SOURCE};
use super::judge::{Doubt, Judgement};
use super::{Assessor, Siblings};
use crate::report::{Candidate, Obstacle, Outcome, Repair, Shift, Strategy, Verdict};

/// The most nests between two whose own changes a repair spells out.
const MOST_SPELLED: usize = 3;

/// The names that one pair gives to the positions of its judgement.
pub struct Names<'a> {
    pub program: &'a Program,
    pub units: [&'a Unit<'a>; 2],
    pub ids: [usize; 2],
    spines: &'a [Vec<usize>; 2],
}

impl<'a> Names<'a> {
    pub fn new(assessor: &'a Assessor<'_>, pair: Siblings, judgement: &'a Judgement) -> Self {
        let units = assessor.units_of(pair);
        let ids = units.map(|unit| unit.nest().expect("only nests are candidates").0 as usize);
        Self { program: assessor.units.program, units, ids, spines: &judgement.spines }
    }

    pub fn variable(&self, slot: usize) -> VarId {
        variable_in(slot, self.units[SOURCE], self.units[DESTINATION])
    }

    pub fn of_slot(&self, slot: usize) -> &str {
        &self.program.variables[self.variable(slot)].name
    }

    pub fn of_loop(&self, side: usize, position: usize) -> &str {
        self.of_slot(self.spines[side][position])
    }

    pub fn rearrangement(&self, levels: &[Level]) -> Repair {
        self.repair(self.steps(levels), levels)
    }

    /// What each nest must undergo to run in these fused loops.
    fn steps(&self, levels: &[Level]) -> Vec<(Strategy, String)> {
        let mut steps = Vec::new();
        let name = |side: usize, level: &Level| self.of_loop(side, level.paces[side].position);
        for side in [SOURCE, DESTINATION] {
            let id = self.ids[side];
            if levels.iter().enumerate().any(|(depth, level)| level.paces[side].position != depth) {
                let order = levels.iter().map(|level| name(side, level)).collect::<Vec<_>>().join(", then ");
                steps.push((Strategy::Interchange, format!("interchange nest {id} to start with {order}")));
            }
            let reversed = levels.iter().filter(|level| level.paces[side].reversed);
            steps.extend(
                reversed.map(|it| (Strategy::Reverse, format!("reverse loop {} of nest {id}", name(side, it)))),
            );
        }
        let [source, destination] = self.ids;
        for level in levels.iter().filter(|level| level.rate > 1) {
            let (slow, fast, rate) = (name(DESTINATION, level), name(SOURCE, level), level.rate);
            let text = format!(
                "run loop {fast} of nest {source} at {rate} times the pace of loop {slow} of nest {destination}"
            );
            steps.push((Strategy::Tile, text));
        }
        let shifted = || levels.iter().filter(|level| level.shift != 0);
        if shifted().next().is_some() {
            let amounts = shifted().map(|level| format!("by {} along {}", level.shift, name(DESTINATION, level)));
            steps.push((Strategy::Shift, format!("shift nest {destination} {}", listed(amounts))));
        }
        steps
    }

    fn repair(&self, steps: Vec<(Strategy, String)>, levels: &[Level]) -> Repair {
        let shifted = (self.units[SOURCE].level + 1..).zip(levels).filter(|(_, level)| level.shift != 0);
        let mut strategies: Vec<Strategy> = steps.iter().map(|step| step.0).collect();
        strategies.sort_unstable();
        strategies.dedup();
        Repair {
            strategies,
            text: listed(steps.into_iter().map(|step| step.1)),
            shifts: shifted.map(|(depth, level)| Shift { depth, by: level.shift }).collect(),
            along_with: Vec::new(),
        }
    }

    pub fn recomputation(&self) -> Repair {
        let [source, destination] = self.ids;
        let text =
            format!("recompute, in each iteration of nest {destination}, the slice of nest {source} that it needs");
        Repair { strategies: vec![Strategy::Recompute], text, ..Repair::default() }
    }

    pub fn group(&self, assessor: &Assessor, group: &Group) -> Repair {
        let of_member =
            |(pair, levels): &(Siblings, Vec<Level>)| Names::new(assessor, *pair, &assessor.judge(*pair)).steps(levels);
        let is_spelled = group.changes.len() <= MOST_SPELLED;
        let members = group.changes.iter().filter(|_| is_spelled).flat_map(of_member);
        let mut repair = self.repair(members.chain(self.steps(&group.levels)).collect(), &group.levels);
        let aside = if is_spelled { "" } else { ", rearranged as their own pairs say" };
        let link = if repair.text.is_empty() { "" } else { ": " };
        repair.text = format!("fuse {} along with them{aside}{link}{}", nests(&group.members), repair.text);
        repair.strategies.extend(repair.strategies.is_empty().then_some(Strategy::Align));
        repair.along_with.clone_from(&group.members);
        repair
    }

    pub fn doubt(&self, doubt: Doubt) -> String {
        match doubt {
            Doubt::Solver(why @ Unknown::Budget) => format!("{why}; --budget raises it"),
            Doubt::Solver(why) => why.to_string(),
            Doubt::Opaque => {
                let opaque = self.units.iter().filter_map(|unit| unit.opaque());
                let opaque = listed(opaque.map(|op| format!("{} on line {}", op.name, op.at.line)));
                format!("{opaque} are not modelled, so they must keep their order")
            }
            Doubt::Accesses(access_ids) => self.doubtful_access(access_ids),
        }
    }

    fn doubtful_access(&self, access_ids: [AccessId; 2]) -> String {
        let accesses = [SOURCE, DESTINATION].map(|side| self.units[side].access(access_ids[side]));
        let [first, second] = accesses.map(|relation| &self.program.buffers[relation.buffer].name);
        if accesses[SOURCE].buffer != accesses[DESTINATION].buffer {
            return format!("{first} and {second} may overlap in memory");
        }
        let side = if accesses[SOURCE].exact { DESTINATION } else { SOURCE };
        inexact_access(self.program, self.units[side], access_ids[side])
    }
}

/// Why it is not known what a unit touches, if it is not.
pub fn doubt_about(program: &Program, unit: &Unit) -> Option<String> {
    let inexact =
        unit.accesses().filter(|(_, relation)| !relation.exact).max_by_key(|(_, relation)| relation.is_write());
    match unit.opaque() {
        Some(op) => Some(format!("{} is not modelled: {}", op.name, op.reason)),
        None => inexact.map(|(access_id, _)| inexact_access(program, unit, access_id)),
    }
}

fn inexact_access(program: &Program, unit: &Unit, access_id: AccessId) -> String {
    let relation = unit.access(access_id);
    let (buffer, line) = (&program.buffers[relation.buffer].name, relation.at.line);
    let verb = if relation.is_write() { "write" } else { "read" };
    match unit.stmts[access_id.stmt].node {
        Node::Opaque(op) => {
            format!("{} on line {line} is not modelled, and may {verb} any element of {buffer}", op.name)
        }
        _ if relation.element.contains(&None) => {
            format!("an index on line {line} depends on data, so it may {verb} {buffer} anywhere along that dimension")
        }
        _ => format!("whether and where line {line} {verb}s {buffer} depends on data"),
    }
}

fn nests(ids: &[usize]) -> String {
    format!("nest{} {}", if ids.len() == 1 { "" } else { "s" }, runs(ids))
}

/// `nest 3` or `func.call on line 20`.
pub fn obstacle_name(obstacle: &Obstacle) -> String {
    obstacle.nest.map_or_else(|| format!("{} on line {}", obstacle.op, obstacle.line), |id| format!("nest {id}"))
}

/// What goes wrong if the nests are fused as they stand.
pub fn problem(candidate: &Candidate) -> String {
    let (source, destination) = (candidate.source, candidate.destination);
    match (&candidate.obstacle, &candidate.witness) {
        (Some(obstacle), _) => {
            let must = if candidate.verdict == Verdict::Unknown { "may have to" } else { "must" };
            let doubt = obstacle.doubt.as_ref().filter(|_| candidate.verdict == Verdict::Unknown);
            let doubt = doubt.map(|doubt| format!(" ({doubt})")).unwrap_or_default();
            format!("{} {must} run after nest {source} and before nest {destination}{doubt}", obstacle_name(obstacle))
        }
        (_, Some(witness)) => {
            let [earlier, later] = witness.verbs();
            let (would, cell) = (if witness.certain { "would" } else { "might" }, witness.cell());
            let (first, second, when) = (witness.iteration(0), witness.iteration(1), witness.condition());
            format!("nest {destination} {would} {later} {cell}{second} before nest {source} {earlier}s it{first}{when}")
        }
        _ => String::new(),
    }
}

pub fn as_planned(outcome: &Outcome, candidate: &Candidate) -> Repair {
    let changes: Vec<_> =
        outcome.strategies.iter().filter(|it| !matches!(it, Strategy::Align | Strategy::Sibling)).collect();
    let how = if changes.is_empty() { String::new() } else { format!(" ({})", joined(changes)) };
    let whom = if candidate.obstacle.is_some() { "them and the nests between" } else { "them" };
    let text = format!("fuse {whom} as the plan does{how}");
    let along_with = candidate.obstacle.iter().filter_map(|obstacle| obstacle.nest).collect();
    Repair { strategies: outcome.strategies.clone(), text, shifts: Vec::new(), along_with }
}
