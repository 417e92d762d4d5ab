//! Plans fusions, and checks every plan.

mod align;
mod block;
mod cost;
mod dead;
mod draft;
mod estimate;
mod fingerprint;
mod groups;
mod ledger;
mod normalize;
mod outcome;
mod pins;
mod recompute;
mod restore;
mod retreat;
mod scratch;
mod settings;
mod storage;
mod traffic;
mod tree;

use std::cell::Cell;

use fusescope_check::Verified;

pub use fingerprint::fingerprints;
pub use outcome::{Figures, Outcome, Refusal, Strategy};
use rustc_hash::FxHashSet;
pub use settings::{Choice, Decision, Settings, Target};

use draft::{Draft, Scope};
use fusescope_ir::{Condition, NestId, Program, walk};
use fusescope_poly::Solver;
use groups::Groups;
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
    /// One for each pair of nests that the planner weighed, sorted by source and destination.
    pub outcomes: Vec<Outcome>,
    /// Modelled memory traffic; `None` while a size is unknown.
    pub bytes_before: Option<u64>,
    pub bytes_after: Option<u64>,
    /// Why the checker turned down a first plan, if it did.
    pub warnings: Vec<String>,
}

pub fn plan(program: &Program, settings: &Settings) -> Plan {
    let solver = Solver::new(settings.budget);
    let mut warnings = Vec::new();
    let mut outcomes = Vec::new();
    let mut accepted = None;
    let mut retreat = Retreat::default();
    for attempt in 1..=ATTEMPTS {
        let proposal = propose(program, settings, &solver, &retreat);
        outcomes = proposal.outcomes;
        let Some((fused, groups)) = proposal.change else { break };
        let failures = match fusescope_check::verify(program, fused, settings.budget) {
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
            break;
        }
        warnings = vec![format!("less is fused than first planned: {fault}")];
    }
    let changed = accepted.is_some();
    let unchanged = || (Verified::unchanged(program), Groups::of(program, &groups::original_tags(program)));
    let (fused, groups) = accepted.unwrap_or_else(unchanged);
    let bytes_before = traffic::bytes(program, settings);
    let bytes_after = if changed { traffic::bytes(&fused, settings) } else { bytes_before };
    let Groups { outer, inner, removed } = groups;
    Plan { fused, changed, groups: outer, inner, removed, outcomes, bytes_before, bytes_after, warnings }
}

/// What the planner would do, not yet checked.
struct Proposal {
    change: Option<(Program, Groups)>,
    outcomes: Vec<Outcome>,
}

fn propose(program: &Program, settings: &Settings, solver: &Solver, retreat: &Retreat) -> Proposal {
    let assumed = Cell::new(false);
    let mut tables = program.clone();
    let mut body = std::mem::take(&mut tables.body);
    retreat.hold(&mut body);
    let mut draft = Draft::new(tables, program, solver, settings, retreat.is_plain);
    for node in body.iter().filter(|node| !tree::is_frozen(node)) {
        scratch::widen(&mut draft, std::slice::from_ref(node), &mut Vec::new(), &Condition::TRUE);
    }
    let body = pins::apply(&mut draft, program, body);
    let mut body = normalize::normalize(&mut draft, body);
    if draft.is_gpu() {
        // Scratch that iterations merely take turns at would make their loop look sequential.
        storage::shrink(&mut draft, &mut body, &|_| true);
    }
    let mut body = block::plan(&mut draft, body, &Scope::top(settings, &assumed));
    restore::restore(&mut draft, program, &mut body);
    let is_free = settings.decisions.is_empty() && !settings.only_pinned;
    let has_lost_stores = is_free && dead::remove_stores(&draft.program, &mut body);

    let mut changed_loops = FxHashSet::default();
    for node in body.iter().filter(|node| restore::is_fused(&draft.program, node)) {
        walk(std::slice::from_ref(node), &mut |node| changed_loops.extend(node.as_loop().map(|inner| inner.var)));
    }
    storage::shrink(&mut draft, &mut body, &|var| changed_loops.contains(&var));
    dead::remove_allocations(&draft.program, &mut body);

    retreat.release(program, &mut body);

    let mut outcomes = draft.ledger.outcomes();
    retreat.explain(program, &mut outcomes);
    if assumed.get() {
        for outcome in &mut outcomes {
            outcome.figures = Figures { capacity: outcome.figures.capacity, ..Figures::default() };
        }
    }
    let change = (has_lost_stores || !changed_loops.is_empty()).then(|| {
        let fused = Program { body, ..draft.program };
        let groups = Groups::of(&fused, &draft.nests);
        (fused, groups)
    });
    Proposal { change, outcomes }
}
