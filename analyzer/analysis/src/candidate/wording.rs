//! Reasons and repairs, in a few words each.

use fusescope_dependence::nest_pair::variable_in;
use fusescope_dependence::unit::{AccessId, Unit};
use fusescope_ir::{Index, Node, Program, VarId};
use fusescope_legality::frame::{DESTINATION, SOURCE, ends};
use fusescope_legality::judge::{Doubt, Judgement};
use fusescope_legality::{Engine, LoopChoice, Schedule, Siblings};
use fusescope_poly::Unknown;
use fusescope_words::{listed, runs};
use num_integer::gcd;

use crate::report::{Candidate, Obstacle, Repair, Shift, Strategy, Verdict};

/// The most nests between two whose own changes a repair spells out.
const MOST_SPELLED: usize = 3;

/// The names that one pair gives to the positions of its judgement.
pub struct Names<'a, 'p> {
    pub program: &'a Program,
    pub units: [&'a Unit<'p>; 2],
    pub ids: [usize; 2],
    block: &'a [Unit<'p>],
    spines: &'a [Vec<usize>; 2],
}

impl<'a, 'p> Names<'a, 'p> {
    pub fn new(engine: &'a Engine<'p>, pair: Siblings, judgement: &'a Judgement) -> Self {
        let units = engine.units_of(pair);
        let ids = units.map(id);
        Self {
            program: engine.units.program,
            units,
            ids,
            block: &engine.units.blocks[pair.block],
            spines: &judgement.spines,
        }
    }

    pub fn variable(&self, slot: usize) -> VarId {
        variable_in(slot, self.units[SOURCE], self.units[DESTINATION])
    }

    pub fn of_slot(&self, slot: usize) -> &str {
        self.of_var(self.variable(slot))
    }

    pub fn of_loop(&self, side: usize, position: usize) -> &str {
        self.of_slot(self.spines[side][position])
    }

    /// `group` has the position in their block of each of the schedule's nests.
    pub fn rearrangement(&self, group: &[usize], schedule: &Schedule) -> Repair {
        let (last, unit) = (group.len() - 1, |nest: usize| &self.block[group[nest]]);
        let of_member =
            |nest| [self.reordering(unit(nest), schedule, nest), self.timing(unit(nest), schedule, nest)].concat();
        let changes: Vec<_> = (1..last).map(of_member).filter(|it| !it.is_empty()).take(MOST_SPELLED + 1).collect();
        let is_spelled = changes.len() <= MOST_SPELLED;
        let mut steps = if is_spelled { changes.concat() } else { Vec::new() };
        steps.extend(self.reordering(unit(0), schedule, 0).into_iter().chain(of_member(last)));
        let mut strategies: Vec<Strategy> = steps.iter().map(|step| step.0).collect();
        strategies.sort_unstable();
        strategies.dedup();
        strategies.extend(strategies.is_empty().then_some(Strategy::Align));
        let (mut text, along_with) = (listed(steps.into_iter().map(|step| step.1)), (1..last).map(unit).map(id));
        let along_with: Vec<usize> = along_with.collect();
        if !along_with.is_empty() {
            let aside = if is_spelled { "" } else { ", rearranged to match" };
            let colon = if text.is_empty() { "" } else { ": " };
            text = format!("fuse {} along with them{aside}{colon}{text}", nests(&along_with));
        }
        let lags = (unit(0).level + 1..).zip(self.lags(unit(last), schedule, last));
        let shifts =
            lags.filter_map(|(depth, (_, lag))| Some(Shift { depth, by: lag.as_constant().filter(|&by| by != 0)? }));
        Repair { strategies, text, shifts: shifts.collect(), along_with }
    }

    fn of_var(&self, var: VarId) -> &str {
        &self.program.variables[var].name
    }

    /// The interchange and the reversals of one nest.
    fn reordering(&self, unit: &Unit, schedule: &Schedule, nest: usize) -> Vec<(Strategy, String)> {
        let (mut steps, id) = (Vec::new(), id(unit));
        if schedule.of(nest).enumerate().any(|(depth, it)| it.position != depth) {
            let order = schedule.of(nest).map(|it| self.of_var(it.var)).collect::<Vec<_>>().join(", then ");
            steps.push((Strategy::Interchange, format!("interchange nest {id} to start with {order}")));
        }
        let reversed = schedule.of(nest).filter(|it| it.is_reversed());
        steps.extend(
            reversed.map(|it| (Strategy::Reverse, format!("reverse loop {} of nest {id}", self.of_var(it.var)))),
        );
        steps
    }

    /// The pace and the shifts of a later nest, against the source's.
    fn timing(&self, unit: &Unit, schedule: &Schedule, nest: usize) -> Vec<(Strategy, String)> {
        let mut steps = Vec::new();
        let is_level = |(first, second): (&LoopChoice, &LoopChoice)| {
            [first, second].iter().all(|it| (it.scale, it.strip) == (1, 1)) && first.offset == second.offset
        };
        let shared = schedule.dimensions.iter().filter_map(|it| it[0].as_ref().zip(it[nest].as_ref()));
        if shared.clone().all(is_level) {
            return steps;
        }
        for (first, second) in shared {
            let pace = |it: &LoopChoice, other: &LoopChoice, id| (it.strip * other.scale.abs(), it.var, id);
            let mut paces = [pace(first, second, self.ids[SOURCE]), pace(second, first, id(unit))];
            paces.sort_unstable();
            let [(under, slow, slow_id), (over, fast, fast_id)] = paces;
            let [over, under] = [over, under].map(|it| it / gcd(over, under));
            let rate = if under == 1 { over.to_string() } else { format!("{over}/{under}") };
            let (fast, slow) = (self.of_var(fast), self.of_var(slow));
            let text = || {
                format!("run loop {fast} of nest {fast_id} at {rate} times the pace of loop {slow} of nest {slow_id}")
            };
            steps.extend((over != under).then(|| (Strategy::Tile, text())));
        }
        let lags = self.lags(unit, schedule, nest).into_iter().filter(|(_, lag)| lag.as_constant() != Some(0));
        let name = |var| self.of_var(var).to_owned();
        let amounts = listed(lags.map(|(var, lag)| format!("by {} along {}", lag.text(&name), name(var))));
        steps.extend((!amounts.is_empty()).then(|| (Strategy::Shift, format!("shift nest {} {amounts}", id(unit)))));
        steps
    }

    /// For each loop that a later nest gives: how far it runs behind the source's, in that one's values. A reversed
    /// loop that is not shifted runs over its own values.
    fn lags(&self, unit: &Unit, schedule: &Schedule, nest: usize) -> Vec<(VarId, Index)> {
        let start = |unit: &Unit, choice: &LoopChoice| {
            let reversed = choice.is_reversed().then(|| unit.loops().into_iter().find(|it| it.0.var == choice.var));
            let [first, last] = reversed.flatten().map(|it| ends(it.0)).unwrap_or_default();
            choice.offset.plus_scaled(&(first + last), choice.scale)
        };
        let lag = |(first, second): (&LoopChoice, &LoopChoice)| {
            let gap = start(unit, second) * first.strip - start(self.units[SOURCE], first) * second.strip;
            (second.var, gap.ceil_div(first.scale.abs() * second.strip))
        };
        schedule.dimensions.iter().filter_map(|it| it[0].as_ref().zip(it[nest].as_ref())).map(lag).collect()
    }

    pub fn recomputation(&self, strategy: Strategy) -> Repair {
        let [source, destination] = self.ids;
        let text = match strategy {
            Strategy::Inline => format!("compute each value of nest {source} where nest {destination} uses it"),
            _ => {
                format!("recompute, in each iteration of nest {destination}, the slice of nest {source} that it needs")
            }
        };
        Repair { strategies: vec![strategy], text, ..Repair::default() }
    }

    /// Of a maximum and its sum, or of any two nests of a kernel that holds those.
    pub fn rescaling(&self, is_maximum_and_sum: bool) -> Repair {
        let [source, destination] = self.ids;
        let text = match is_maximum_and_sum {
            true => format!("rescale the sum of nest {destination} whenever the maximum of nest {source} grows"),
            false => "run them in one kernel that rescales its sums whenever their running maximum grows".to_owned(),
        };
        Repair { strategies: vec![Strategy::Rescale], text, ..Repair::default() }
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
            Doubt::Between => "something may have to run between them".to_owned(),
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

fn id(unit: &Unit) -> usize {
    unit.nest().expect("only nests share loops").0 as usize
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
