//! Plans fusions, and checks every plan.

mod align;
mod block;
mod dead;
mod draft;
mod fingerprint;
pub mod forecast;
mod groups;
mod ledger;
mod named;
mod normalize;
mod outcome;
mod pins;
mod pricing;
mod recompute;
mod restore;
mod retreat;
mod scratch;
mod settings;
mod split;
mod storage;
mod tree;
mod trial;

use fusescope_check::Verified;

pub use fingerprint::fingerprints;
pub use outcome::{Figures, Outcome, Refusal, Strategy};
pub use pricing::Trials;
use rustc_hash::FxHashSet;
pub use settings::{Choice, Decision, Settings, Target};
pub use split::Split;

use draft::{Draft, Scope};
use forecast::{Forecast, Savings};
use fusescope_cost::estimate::Sizes;
use fusescope_cost::{Price, Residence};
use fusescope_ir::{Condition, NestId, Program, StatementId, VarId, walk};
use fusescope_mapping::Joins;
use fusescope_poly::Solver;
use groups::Groups;
use pricing::{Pricing, Unpinned};
use retreat::Retreat;

/// How often a function is planned before it is left unfused.
const ATTEMPTS: usize = 4;

/// A fused program that the checker has passed, and how it came about.
#[derive(Clone, Debug)]
pub struct Plan {
    pub fused: Verified,
    /// False if `fused` is the original program.
    pub changed: bool,
    /// The outermost nests in each outermost loop of `fused`.
    pub groups: Vec<Vec<NestId>>,
    /// The same for inner nests.
    pub inner: Vec<Vec<NestId>>,
    /// Nests that are gone because nothing reads what they write.
    pub removed: Vec<NestId>,
    /// The cuts that let a part of a nest fuse.
    pub splits: Vec<Split>,
    /// One for each pair of nests that the planner weighed, sorted by source and destination.
    pub outcomes: Vec<Outcome>,
    /// `None` while a size is missing.
    pub forecast: Option<Forecast>,
    /// The symbols that decide how long loops run, and have no value.
    pub missing: Vec<VarId>,
    /// Why the checker turned down a first plan, if it did.
    pub warnings: Vec<String>,
    /// The kernels that were priced, unless that was loops.
    kernels: Option<fusescope_mapping::Target>,
}

impl Plan {
    /// The program as it stands, with nothing weighed or priced.
    pub fn unchanged(program: &Program) -> Self {
        let Groups { outer, inner, removed } = Groups::of(program, &groups::original_tags(program));
        let (splits, outcomes, forecast, missing, warnings, kernels) = Default::default();
        let (fused, changed) = (Verified::unchanged(program), false);
        Self { fused, changed, groups: outer, inner, removed, splits, outcomes, forecast, missing, warnings, kernels }
    }

    /// The same language and shape, with the choices that were priced.
    pub fn fitted(&self, target: fusescope_mapping::Target) -> fusescope_mapping::Target {
        let priced = self.kernels.unwrap_or(target);
        let joins = if target.exact { Joins::default() } else { priced.joins };
        fusescope_mapping::Target { units: priced.units, joins, ..target }
    }
}

pub fn plan(program: &Program, settings: &Settings) -> Plan {
    plan_after(&mut Trials::default(), program, settings)
}

/// The same plan, made sooner where `trials` are those of another plan of the program. They are left for the next.
pub fn plan_after(trials: &mut Trials, program: &Program, settings: &Settings) -> Plan {
    let given = Sizes::new(&settings.sizes);
    let settings = &Settings { sizes: given.with_long_vectors(program), ..settings.clone() };
    let (solver, pricing) = (&settings.new_solver(), &Pricing::new(settings, trials));
    let planner = Planner { program, settings, solver, pricing };
    let setting = (pricing.setting(settings), settings.sizes.clone());
    let earlier = trials.unpinned.take().filter(|it| it.setting == setting);
    let before = earlier.as_ref().map_or_else(|| planner.unfused_prices(), |it| it.unfused.clone());
    let floor = fusescope_cost::floor(program, &pricing.hardware, &Sizes::new(&settings.sizes));
    let mut forecast = Forecast { after: before.clone(), before, floor };
    let mut plan = planner.checked(&mut forecast);

    let forbids = Settings { decisions: settings.forbids(), ..settings.clone() };
    let mut unpinned = earlier.and_then(|it| it.outcomes.clone()).filter(|it| it.0 == forbids.decisions).map(|it| it.1);
    if settings.has_pins() {
        let weigh = || propose(Planner { settings: &forbids, ..planner }, &Retreat::default(), &FxHashSet::default());
        weigh_pins(&mut plan.outcomes, || unpinned.get_or_insert_with(|| weigh().outcomes));
    } else {
        unpinned = pricing.first_outcomes.take();
    }
    let unpinned =
        Unpinned { setting, unfused: forecast.before.clone(), outcomes: unpinned.map(|it| (forbids.decisions, it)) };
    let unjoined = forecast::seconds(&forecast.after);
    planner.finish(&mut plan, &mut forecast);
    planner.split(&mut plan, &mut forecast, unjoined);
    // Kernels compute a common subexpression once, and nothing that is dead.
    forecast.floor = forecast.floor.min(forecast::seconds(&forecast.after));
    *trials = pricing.take_trials(settings, unpinned);
    plan.missing = given.missing(program).into_iter().collect();
    if plan.missing.is_empty() {
        plan.forecast = Some(forecast);
    } else {
        for outcome in &mut plan.outcomes {
            outcome.figures = Figures { capacity: outcome.figures.capacity, ..Figures::default() };
        }
    }
    plan
}

/// A pin is applied unweighed. Where the planner has weighed the same fusion without pins, it has those figures.
fn weigh_pins<'a>(outcomes: &mut [Outcome], without_pins: impl FnOnce() -> &'a mut Vec<Outcome>) {
    let without_pins = std::cell::LazyCell::new(without_pins);
    for outcome in outcomes.iter_mut().filter(|it| it.refusal.is_none() && it.figures == Figures::default()) {
        let key = |it: &Outcome| (it.source, it.destination);
        let twin = without_pins.binary_search_by_key(&key(outcome), key).map(|position| &without_pins[position]);
        if let Some(twin) = twin.ok().filter(|twin| twin.strategies == outcome.strategies) {
            outcome.figures = twin.figures;
        }
    }
}

#[derive(Clone, Copy)]
struct Planner<'a> {
    program: &'a Program,
    settings: &'a Settings,
    solver: &'a Solver,
    pricing: &'a Pricing,
}

/// What the planner would do, not yet checked.
struct Proposal {
    change: Option<(Program, Groups)>,
    outcomes: Vec<Outcome>,
}

impl Planner<'_> {
    fn prices(&self, program: Program) -> Vec<Price> {
        self.pricing.prices(program, &Sizes::new(&self.settings.sizes), Residence::Memory, self.solver)
    }

    /// Even unfused, a kernel has its parallel loops outermost.
    fn unfused_prices(&self) -> Vec<Price> {
        let unfused = Planner { settings: &self.settings.unfused(), ..*self };
        let arranged =
            (self.settings.target == Target::Gpu).then(|| propose(unfused, &Retreat::default(), &FxHashSet::default()));
        self.prices(arranged.and_then(|it| it.change).map_or_else(|| self.program.clone(), |change| change.0))
    }

    /// A proposal in which, pins aside, no nests take longer together than they did apart. Sets its prices.
    fn without_losses(&self, retreat: &Retreat, forecast: &mut Forecast) -> Proposal {
        let mut barred = FxHashSet::default();
        let mut attempts = 1..ATTEMPTS + 1;
        loop {
            let proposal = propose(*self, retreat, &barred);
            self.pricing.first_outcomes.borrow_mut().get_or_insert_with(|| proposal.outcomes.clone());
            forecast.after = self.prices(proposal.change.as_ref().map_or(self.program, |change| &change.0).clone());
            let (savings, known) = (Savings::new(self.program, forecast, &proposal.outcomes), barred.len());
            let statements = |nest: NestId| self.program.nests[nest].statements.clone().map(StatementId);
            let losers: FxHashSet<_> = savings.losers(forecast).collect();
            // What is computed again is the likeliest cause of a loss, so that alone is given up first.
            let repeated = proposal.outcomes.iter().filter(|it| {
                let repeats = it.strategies.iter().any(|it| matches!(it, Strategy::Recompute | Strategy::Inline));
                repeats && it.refusal.is_none() && losers.contains(&it.source) && attempts.start == 1
            });
            barred.extend(repeated.flat_map(|it| statements(it.source)));
            if barred.len() == known {
                barred.extend(losers.into_iter().flat_map(statements));
            }
            if self.settings.has_pins() || barred.len() == known || attempts.next().is_none() {
                return proposal;
            }
        }
    }

    /// Gives each fusion its share of the saving, before kernels add savings of their own.
    fn finish(&self, plan: &mut Plan, forecast: &mut Forecast) {
        let bandwidth = self.pricing.hardware.memory_bandwidth.get() as f64;
        Savings::new(self.program, forecast, &plan.outcomes).share_out(&mut plan.outcomes, bandwidth);
        self.join_kernels(plan, forecast);
    }

    /// Kernels can join nests that the plan keeps apart. No join is made that would undo a forbid.
    fn join_kernels(&self, plan: &mut Plan, forecast: &mut Forecast) {
        let Some(target) = plan.kernels.as_mut().filter(|it| !self.settings.only_pinned && !it.exact) else { return };
        let runs = |kernel: &Price, nest| {
            self.program
                .nests
                .get(nest)
                .is_some_and(|it| kernel.statements.iter().any(|id| it.statements.contains(&id.0)))
        };
        let undone = |prices: &[Price]| {
            let forbids = self.settings.forbids().into_iter();
            forbids
                .filter(|it| prices.iter().any(|kernel| runs(kernel, it.source) && runs(kernel, it.destination)))
                .count()
        };
        for join in Joins::candidates(self.program, &target.clone()) {
            let joined = fusescope_mapping::Target { joins: join(target.joins), ..*target };
            let sizes = Sizes::new(&self.settings.sizes);
            let prices = self.pricing.of_kernels(Program::clone(&plan.fused), &joined, &sizes, self.solver);
            if forecast::seconds(&prices) < forecast::seconds(&forecast.after)
                && undone(&prices) <= undone(&forecast.after)
            {
                (forecast.after, *target) = (prices, joined);
            }
        }
    }

    /// The first proposal that the checker passes, without its forecast.
    fn checked(&self, forecast: &mut Forecast) -> Plan {
        let program = self.program;
        let (mut warnings, mut outcomes, mut accepted) = (Vec::new(), Vec::new(), None);
        let mut retreat = Retreat::default();
        for attempt in 1..=ATTEMPTS {
            let proposal = self.without_losses(&retreat, forecast);
            outcomes = proposal.outcomes;
            let Some((fused, groups)) = proposal.change else { break };
            let failures = match fusescope_check::verify(program, fused, self.settings.budget) {
                Ok(fused) => {
                    accepted = Some((fused, groups));
                    break;
                }
                Err(failures) => failures,
            };
            let fault = failures[0].fault;
            if attempt == ATTEMPTS || !retreat.widen(program, &failures) {
                warnings = vec![format!("nothing is fused: {fault}")];
                for outcome in outcomes.iter_mut().filter(|outcome| outcome.refusal.is_none()) {
                    (outcome.depth, outcome.refusal) = (0, Some(Refusal::Unconfirmed));
                }
                forecast.after = self.prices(program.clone());
                break;
            }
            warnings = vec![format!("less is fused than first planned: {fault}")];
        }
        let Some((fused, Groups { outer, inner, removed })) = accepted else {
            return Plan { outcomes, warnings, kernels: self.pricing.kernels, ..Plan::unchanged(program) };
        };
        let (splits, forecast, missing, kernels) = (Vec::new(), None, Vec::new(), self.pricing.kernels);
        Plan {
            fused,
            changed: true,
            groups: outer,
            inner,
            removed,
            splits,
            outcomes,
            forecast,
            missing,
            warnings,
            kernels,
        }
    }
}

fn propose(planner: Planner, retreat: &Retreat, barred: &FxHashSet<StatementId>) -> Proposal {
    let Planner { program, settings, solver, pricing } = planner;
    let mut tables = program.clone();
    let mut body = std::mem::take(&mut tables.body);
    retreat.hold(&mut body);
    let mut draft = Draft::new(tables, program, solver, settings, pricing, retreat.is_plain);
    draft.barred.clone_from(barred);
    if pricing.kernels.is_none() {
        draft.named = named::contractions(program, &Sizes::new(&settings.sizes));
    }
    for node in body.iter().filter(|node| !tree::is_frozen(node)) {
        scratch::widen(&mut draft, std::slice::from_ref(node), &mut Vec::new(), &Condition::TRUE);
    }
    let body = pins::apply(&mut draft, program, body);
    let mut body = normalize::normalize(&mut draft, body);
    if draft.is_gpu() {
        // Scratch that iterations merely take turns at would make their loop look sequential.
        storage::shrink(&mut draft, &mut body, &|_| true);
    }
    let mut body = block::plan(&mut draft, body, &Scope::top(settings));
    restore::restore(&mut draft, program, &mut body);
    let has_lost_stores = !settings.only_pinned && dead::remove_stores(&draft, &mut body);

    let mut changed_loops = FxHashSet::default();
    for node in body.iter().filter(|node| restore::is_fused(&draft.program, node)) {
        walk(std::slice::from_ref(node), &mut |node| changed_loops.extend(node.as_loop().map(|inner| inner.var)));
    }
    storage::shrink(&mut draft, &mut body, &|var| changed_loops.contains(&var));
    dead::remove_allocations(&draft.program, &mut body);
    split::rejoin(program, &mut body);

    retreat.release(program, &mut body);

    let mut outcomes = draft.ledger.outcomes();
    retreat.explain(program, &mut outcomes);
    let change = (has_lost_stores || !changed_loops.is_empty()).then(|| {
        let fused = Program { body, ..draft.program };
        let groups = Groups::of(&fused, &draft.nests);
        (fused, groups)
    });
    Proposal { change, outcomes }
}
