//! Applies each pin as its pair's verdict says, before anything is weighed.

mod order;
mod slice;

use fusescope_dependence::unit::{PolyStatements, Unit, Units};
use fusescope_ir::{Condition, LoopOrigin, NestId, Node, Program, StatementId, VarId};
use fusescope_legality::frame::runs_once;
use fusescope_legality::judge::Ruling;
use fusescope_legality::{Engine, Schedule, Siblings};
use fusescope_transform::fuse::{Fuser, Part, append};
use rustc_hash::FxHashMap;

use crate::draft::{Draft, Standing};
use crate::ledger::{Entry, strategies};
use crate::{Choice, Decision, Strategy};
use order::{Order, Role};
use slice::SliceCopy;

/// What one pin does to the program as it stands.
struct Change {
    order: Order,
    /// The outermost loop of each nest that it brings together.
    heads: Vec<VarId>,
    nests: Vec<NestId>,
    /// The levels of the shared loops that repeat.
    levels: std::ops::Range<usize>,
    /// The shared loops that run once, if the nests are outermost and share one that repeats.
    single_loops: Option<usize>,
    repair: Repair,
}

enum Repair {
    Fuse { schedule: Schedule, keeps_order: bool },
    Recompute(SliceCopy),
}

/// A pin that cannot be applied by itself, because its nests already share a loop or have none side by side, is left to
/// the planner, which weighs no cost for it.
pub(super) fn apply(draft: &mut Draft, original: &Program, body: Vec<Node>) -> Vec<Node> {
    let is_pin = |&position: &usize| draft.decisions[position].0.choice != Choice::Forbid;
    let mut pins: Vec<usize> = (0..draft.decisions.len()).filter(is_pin).collect();
    if pins.is_empty() {
        return body;
    }
    with_engine(original, draft, |engine| {
        let is_refused = |&position: &usize| {
            let Decision { source, destination, choice } = draft.decisions[position].0;
            engine.siblings(source, destination).is_some_and(|pair| rulings(engine, pair, choice).1.is_empty())
        };
        pins.extract_if(.., |position| is_refused(position)).collect::<Vec<_>>()
    })
    .into_iter()
    .for_each(|position| draft.decisions[position].1 = Standing::Refused);
    draft.program.body = body;
    // The nest that a fused loop goes by, for each nest in it.
    let mut names: FxHashMap<NestId, NestId> = FxHashMap::default();
    for position in pins {
        let decision = draft.decisions[position].0;
        let [first, second] = [decision.source, decision.destination].map(|nest| *names.get(&nest).unwrap_or(&nest));
        let find = |engine: &Engine| Change::find(engine, engine.siblings(first, second)?, decision.choice, draft);
        let Some(change) = with_engine(&draft.program, draft, find) else { continue };
        if change.make(draft).is_some() {
            draft.decisions[position].1 = Standing::Applied { single_loops: change.single_loops };
            if matches!(change.repair, Repair::Fuse { .. }) {
                names.values_mut().filter(|name| change.nests.contains(name)).for_each(|name| *name = change.nests[0]);
                names.extend(change.nests.iter().map(|&nest| (nest, change.nests[0])));
            }
        }
    }
    std::mem::take(&mut draft.program.body)
}

fn with_engine<T>(program: &Program, draft: &Draft, ask: impl FnOnce(&Engine) -> T) -> T {
    let stmts = PolyStatements::new(program);
    ask(&Engine::new(&Units::new(&stmts), draft.solver))
}

/// Two nests with the units between, and the rulings that a pin could follow, each with its depth.
fn rulings(engine: &Engine, pair: Siblings, choice: Choice) -> (Vec<usize>, Vec<(usize, Ruling)>) {
    let followers = engine.graph(pair.block).followers(pair.source, pair.destination);
    let between = engine.between(&followers, pair);
    let most = if let Choice::Pin { depth: Some(depth) } = choice { depth } else { usize::MAX };
    let rulings = (1..=most).zip(engine.verdicts(pair, between.as_ref())).map(|(depth, it)| (depth, it.ruling));
    (
        between.map_or(vec![pair.source, pair.destination], |it| it.group(false)),
        rulings.filter(|it| it.1.is_possible()).collect(),
    )
}

impl Change {
    fn find(engine: &Engine, pair: Siblings, choice: Choice, draft: &Draft) -> Option<Self> {
        let (group, rulings) = rulings(engine, pair, choice);
        let (units, frame) = (&engine.units.blocks[pair.block], engine.frame(pair));
        let level = units[pair.source].level;
        let repeating =
            |depth: usize| (0..depth).filter(|&at| frame.spines.iter().any(|it| !runs_once(it.loops[at]))).count();
        // A size that a loop loads is not known outside that loop.
        let is_open = |depth: usize| {
            let mut symbols = group.iter().flat_map(|&unit| units[unit].stmts).flat_map(|stmt| &stmt.varying);
            !symbols.any(|symbol| (level + 1..level + depth).contains(&symbol.1))
        };
        // Without a depth, work is done again only where no loop that repeats can be shared otherwise.
        let (depth, ruling) = rulings.into_iter().max_by_key(|(depth, ruling)| {
            let is_preferred = choice != Choice::Pin { depth: None } || !matches!(ruling, Ruling::Recompute(_));
            (is_open(*depth), repeating(*depth) > 0, is_preferred, *depth)
        })?;
        let ends = [pair.source, pair.destination];
        let (members, repair) = match ruling {
            Ruling::Rearrange(schedule) => (&group[..], Repair::Fuse { schedule, keeps_order: true }),
            Ruling::Recompute(it) => (&ends[..], Repair::Recompute(SliceCopy::new(engine, pair, depth, &it))),
            _ => (&group[..], Repair::Fuse { schedule: frame.aligned(depth), keeps_order: false }),
        };
        let heads = members.iter().map(|&unit| units[unit].stmts[0].loops[level]);
        let holds =
            |nest: NestId| heads.clone().any(|it| draft.nests.get(&it.var).is_some_and(|all| all.contains(&nest)));
        let is_forbidden =
            |(it, _): &(Decision, Standing)| it.choice == Choice::Forbid && holds(it.source) && holds(it.destination);
        let is_held = |unit: &Unit| unit.stmts[0].loops[0].origin == LoopOrigin::Held;
        if draft.decisions.iter().any(is_forbidden) || members.iter().any(|&unit| is_held(&units[unit])) {
            return None;
        }
        let followers = engine.graph(pair.block).followers(pair.source, pair.destination);
        // A slice leaves the nests between where they are.
        let stays = members.len() < group.len();
        let role = |unit: usize| match () {
            () if members.contains(&unit) && !(stays && unit == pair.source) => Role::Member,
            () if followers.contains(unit) && !stays => Role::After,
            () => Role::Before,
        };
        Some(Self {
            order: Order::new((pair.source..=pair.destination).map(|unit| (&units[unit], role(unit)))),
            heads: heads.map(|it| it.var).collect(),
            nests: members.iter().map(|&unit| units[unit].nest()).collect::<Option<_>>()?,
            levels: level..level + repeating(depth),
            single_loops: (level == 0 && repeating(depth) > 0).then(|| depth - repeating(depth)),
            repair,
        })
    }

    /// `None` leaves the program as it was.
    fn make(&self, draft: &mut Draft) -> Option<()> {
        let mut body = draft.program.body.clone();
        let mut build = |parts: Vec<Part>, context: &Condition| {
            let mut block = Vec::new();
            match &self.repair {
                Repair::Fuse { schedule, keeps_order } => {
                    let mut fuser = Fuser::new(&mut draft.program, draft.solver, parts.len() - 1);
                    let (guard, mut fused) = fuser.fuse(parts, &schedule.dimensions, context)?;
                    let built = fuser.built;
                    draft.merge(fused.var, &self.heads);
                    for (&var, dimension) in built.iter().zip(&schedule.dimensions) {
                        draft.merge(var, &dimension.iter().flatten().map(|it| it.var).collect::<Vec<_>>());
                    }
                    draft.ordered.extend(built.into_iter().filter(|_| *keeps_order));
                    fused.nest = Some(self.nests[0]);
                    append(&mut block, guard, vec![Node::Loop(fused)]);
                }
                Repair::Recompute(_) => parts.into_iter().for_each(|part| append(&mut block, part.guard, part.body)),
            }
            Some(block)
        };
        self.order.gather(&mut body, &mut build)?;
        if let Repair::Recompute(slice) = &self.repair {
            slice.insert(draft, &mut body, [self.heads[0], self.heads[1]])?;
        }
        draft.program.body = body;
        self.record(draft);
        Some(())
    }

    fn record(&self, draft: &mut Draft) {
        let last = self.nests.len() - 1;
        let strategies = match &self.repair {
            Repair::Fuse { schedule, .. } => {
                let choices = schedule.of(0).zip(schedule.of(last)).enumerate();
                choices.flat_map(|(depth, (first, second))| strategies([first, second], depth, true)).collect()
            }
            Repair::Recompute(_) => vec![Strategy::Recompute],
        };
        let [first, second] = [0, last].map(|at| StatementId(draft.program.nests[self.nests[at]].statements.start));
        draft.ledger.record((first, second), self.levels.clone(), &Entry { strategies, ..Entry::default() });
    }
}
