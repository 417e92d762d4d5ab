//! The state of a plan in the making.

use fusescope_ir::{
    BufferId, Condition, Loop, LoopOrigin, NestId, Node, Program, StatementId, VarId, find, statement_ids,
};
use fusescope_poly::Solver;
use fusescope_transform::copy::renew;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ledger::Ledger;
use super::pricing::Pricing;
use super::trial::{self, Users};
use super::{Choice, Decision, Settings, Target, groups};
use fusescope_cost::estimate::Sizes;

pub(super) struct Draft<'a> {
    /// The tables of the fused program. Its body is passed around while it changes.
    pub program: Program,
    pub solver: &'a Solver,
    pub settings: &'a Settings,
    /// No fusion may bring new divisions and choices into loop bounds.
    is_plain: bool,
    /// It is made only to be priced.
    pub is_trial: bool,
    pub pricing: &'a Pricing,
    pub users: Users,
    /// Statements whose fusions each looked like a gain, and together made a loss.
    pub barred: FxHashSet<StatementId>,
    /// Those of the contractions that only a pin fuses.
    pub named: FxHashSet<StatementId>,
    /// The statements in parallel loops of the source, each with how many loops stand around the outermost.
    parallel: FxHashMap<StatementId, usize>,
    pub ledger: Ledger,
    /// The original nests that each loop stands for.
    pub nests: FxHashMap<VarId, Vec<NestId>>,
    /// The outermost loop of each nest that was cut into overlapped tiles, and the bytes that a tile holds.
    pub tiled: FxHashMap<VarId, f64>,
    /// The loops that a pin's repair has put in their order.
    pub ordered: FxHashSet<VarId>,
    pub decisions: Vec<(Decision, Standing)>,
}

/// What is left to do about a decision.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Open,
    /// A pin's nests share their loops. Only its depth still binds, which counts so many loops that run once and are
    /// dissolved. With `None`, all loops stay.
    Applied {
        single_loops: Option<usize>,
    },
    /// The verdict on a pin's nests rules it out.
    Refused,
}

/// What is known around a block.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub context: Condition,
    pub sizes: Sizes<'a>,
    /// How many loops stand around it.
    pub level: usize,
    /// How often it runs.
    pub executions: f64,
    /// How many of those executions can run at once. It is worked out only for a GPU.
    pub threads: f64,
    /// One of those loops is a fused one.
    pub is_in_group: bool,
    /// It is a trial, which fuses its items whatever that costs.
    pub merges_all: bool,
    /// The divisions and choices in the bounds and guards around it.
    pub divisions_and_extrema: usize,
}

impl<'a> Scope<'a> {
    pub fn top(settings: &'a Settings) -> Self {
        let sizes = Sizes::new(&settings.sizes);
        Self {
            context: Condition::TRUE,
            sizes,
            level: 0,
            executions: 1.0,
            threads: 1.0,
            is_in_group: false,
            merges_all: false,
            divisions_and_extrema: 0,
        }
    }

    pub fn given(&self, condition: Condition) -> Self {
        let mut divisions_and_extrema = self.divisions_and_extrema;
        condition.for_each_index(&mut |index| divisions_and_extrema += index.divisions_and_extrema());
        Self { context: self.context.clone().and(condition), sizes: self.sizes.clone(), divisions_and_extrema, ..*self }
    }

    pub fn inside(&self, outer: &Loop, is_parallel: bool) -> Self {
        let trips = self.sizes.value(&outer.trip_count()).max(1.0);
        Self {
            context: self.context.clone().and(outer.domain()),
            sizes: self.sizes.inside(outer.var, &outer.lower, &outer.upper),
            level: self.level + 1,
            divisions_and_extrema: self.divisions_and_extrema
                + outer.lower.divisions_and_extrema()
                + outer.upper.divisions_and_extrema(),
            executions: self.executions * trips,
            is_in_group: self.is_in_group || outer.origin == LoopOrigin::Fused,
            merges_all: false,
            threads: if is_parallel { self.threads * trips } else { self.threads },
        }
    }
}

impl<'a> Draft<'a> {
    pub fn new(
        tables: Program,
        original: &Program,
        solver: &'a Solver,
        settings: &'a Settings,
        pricing: &'a Pricing,
        is_plain: bool,
    ) -> Self {
        Self {
            ledger: Ledger::new(original),
            nests: groups::original_tags(original),
            program: tables,
            solver,
            settings,
            is_plain,
            is_trial: false,
            pricing,
            users: trial::users(original),
            barred: FxHashSet::default(),
            named: FxHashSet::default(),
            parallel: parallel_statements(&original.body, 0).into_iter().collect(),
            tiled: FxHashMap::default(),
            ordered: FxHashSet::default(),
            decisions: settings.decisions.iter().map(|&decision| (decision, Standing::Open)).collect(),
        }
    }

    /// Whether a fusion here may bring new divisions and choices into loop bounds.
    pub fn may_divide(&self, scope: &Scope) -> bool {
        /// Past this many around a block, the bounds cost more to prove and to run than a deeper fusion saves.
        const MOST: usize = 1;
        !self.is_plain && scope.divisions_and_extrema <= MOST
    }

    /// Whether fusions here are priced. Inside a kernel they only arrange its loops, and the kernel was priced whole.
    pub fn is_priced(&self, scope: &Scope) -> bool {
        let is_in_kernel = if self.is_gpu() { scope.threads > 1.0 } else { scope.is_in_group };
        !(scope.merges_all || self.pricing.kernels.is_some() && is_in_kernel)
    }

    /// Whether the source has a loop of the node run in parallel, where the block stands. Its threads would lose more
    /// than fusion could gain on one core.
    pub fn must_stay_parallel(&self, node: &Node, scope: &Scope) -> bool {
        let is_listed =
            |node: &Node| matches!(node, Node::Statement(one) if self.parallel.get(&one.id) == Some(&scope.level));
        !self.is_gpu() && !self.parallel.is_empty() && find(std::slice::from_ref(node), &is_listed).is_some()
    }

    /// Whether the node is a contraction that is better left the operation that it is, and has not been fused.
    pub fn stays_named(&self, node: &Node, scope: &Scope) -> bool {
        !self.named.is_empty() && scope.level == 0 && {
            let own = statement_ids(std::slice::from_ref(node));
            !own.is_empty() && own.iter().all(|id| self.named.contains(id))
        }
    }

    pub fn is_barred(&self, node: &Node) -> bool {
        let is_listed = |node: &Node| matches!(node, Node::Statement(one) if self.barred.contains(&one.id));
        !self.barred.is_empty() && find(std::slice::from_ref(node), &is_listed).is_some()
    }

    /// What a fused loop may keep near: the cache of a core, or the shared memory of a work-group.
    pub fn capacity(&self) -> f64 {
        let kernels = self.pricing.kernels.filter(|target| !target.is_cpu_code());
        kernels
            .map_or(self.pricing.hardware.near_bytes.get() as f64, |target| target.shared_bytes().min(32 << 10) as f64)
    }

    pub fn is_gpu(&self) -> bool {
        self.settings.target == Target::Gpu
    }

    /// Gives a copy of some code its own loops, and its own of these buffers and of those that it allocates. Returns
    /// the new buffer of each.
    pub fn make_private(&mut self, part: &mut Vec<Node>, buffers: &[BufferId]) -> FxHashMap<BufferId, BufferId> {
        part.splice(0..0, buffers.iter().map(|&buffer| Node::Allocate(buffer)));
        let renewed = renew(&mut self.program, part);
        renewed.vars.iter().for_each(|(&old, &new)| self.inherit(new, old));
        renewed.buffers
    }

    /// Notes that the loop `to` has taken the place of others.
    pub fn merge(&mut self, to: VarId, from: &[VarId]) {
        for var in from {
            let nests = self.nests.remove(var).unwrap_or_default();
            self.nests.entry(to).or_default().extend(nests);
            self.ordered.extend(self.ordered.contains(var).then_some(to));
        }
    }

    /// Notes that the loop `to` stands for the nests that `from` stood for.
    pub fn inherit(&mut self, to: VarId, from: VarId) {
        let nests = self.nests.get(&from).cloned().unwrap_or_default();
        self.nests.entry(to).or_default().extend(nests);
    }

    pub fn holds(&self, node: &Node, nest: NestId) -> bool {
        let ids = &self.program.nests[nest].statements;
        let is_own = |StatementId(id)| ids.contains(&id);
        find(std::slice::from_ref(node), &|node| matches!(node, Node::Statement(one) if is_own(one.id))).is_some()
    }

    /// Whether a node holds a nest of a decision.
    pub fn is_decided(&self, node: &Node) -> bool {
        let nests = self.decisions.iter().flat_map(|it| [it.0.source, it.0.destination]);
        nests.filter(|nest| self.program.nests.get(*nest).is_some()).any(|nest| self.holds(node, nest))
    }

    /// The user's decisions as pairs of positions among `nodes`, with true for a pin. A pin forbids what lies
    /// below its depth.
    pub fn decided(&self, nodes: &[&Node], level: usize) -> Vec<(usize, usize, bool)> {
        let mut pairs = Vec::new();
        for (decision, standing) in self.decisions.iter().filter(|it| it.1 != Standing::Refused) {
            let Some(source) = self.program.nests.get(decision.source) else { continue };
            if self.program.nests.get(decision.destination).is_none() {
                continue;
            }
            let dissolved =
                if let Standing::Applied { single_loops } = standing { single_loops.unwrap_or(0) } else { 0 };
            let is_pin = match decision.choice {
                Choice::Pin { depth } => depth.is_none_or(|depth| level + dissolved < source.level + depth),
                Choice::Forbid => false,
            };
            if is_pin && matches!(standing, Standing::Applied { .. }) {
                continue;
            }
            let holders = |nest| (0..nodes.len()).filter(move |&position| self.holds(nodes[position], nest));
            for a in holders(decision.source) {
                pairs.extend(holders(decision.destination).filter(|&b| b != a).map(|b| (a.min(b), a.max(b), is_pin)));
            }
        }
        pairs
    }
}

fn parallel_statements(block: &[Node], level: usize) -> Vec<(StatementId, usize)> {
    let within = |node: &Node| match node {
        Node::Loop(inner) if inner.origin == LoopOrigin::WrittenParallel => {
            statement_ids(&inner.body).into_iter().map(|id| (id, level)).collect()
        }
        Node::Loop(inner) => parallel_statements(&inner.body, level + 1),
        _ => node.blocks().into_iter().flat_map(|inner| parallel_statements(inner, level)).collect(),
    };
    block.iter().flat_map(within).collect()
}
