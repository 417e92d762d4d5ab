//! Asks the model of time what a program costs, as kernels or as loops.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use fusescope_cost::estimate::Sizes;
use fusescope_cost::{Hardware, Price, Residence};
use fusescope_dependence::carried::classify;
use fusescope_ir::excerpt::{Excerpt, hasher, structure};
use fusescope_ir::{Buffer, Node, Program, VarId, for_each_statement, statement_ids};
use fusescope_mapping::{Joins, Part, Sketch};
use fusescope_poly::{Solver, SolverKind};
use fusescope_transform::peel::peeled;
use rustc_hash::FxHashMap;

use crate::align::Orders;
use crate::trial::{Cost, Key};
use crate::{Decision, Outcome, Settings, Target};

/// A shorter body has too few loops alike to pay for finding them.
const LONG_BODY: usize = 64;

/// Shared by a plan and all its trials.
pub(super) struct Pricing {
    pub hardware: Hardware,
    /// What is priced, unless that is loops on one core.
    pub kernels: Option<fusescope_mapping::Target>,
    /// A model repeats its layers, so most trials have been made before.
    pub trials: RefCell<FxHashMap<Key, Cost>>,
    /// The kernels of each [kind](kernel_kind) of loop.
    kinds: RefCell<FxHashMap<u64, Vec<Price>>>,
    pub orders: RefCell<Orders>,
    /// Of the first proposal, in which nothing was barred yet.
    pub first_outcomes: RefCell<Option<Vec<Outcome>>>,
}

/// What an earlier plan of the same program has worked out. Another decision or size leaves most trials as they were.
#[derive(Clone, Debug, Default)]
pub struct Trials {
    setting: Option<Setting>,
    costs: FxHashMap<Key, Cost>,
    kinds: FxHashMap<u64, Vec<Price>>,
    pub(super) unpinned: Option<Arc<Unpinned>>,
}

/// What no pin changes.
#[derive(Debug)]
pub(super) struct Unpinned {
    pub setting: (Setting, BTreeMap<VarId, i64>),
    pub unfused: Vec<Price>,
    /// The outcomes of the first proposal, with the forbids that it had.
    pub outcomes: Option<(Vec<Decision>, Vec<Outcome>)>,
}

/// What the cost of a trial depends on, beside its key.
pub(super) type Setting = (Hardware, Option<fusescope_mapping::Target>, Target, u64, SolverKind);

impl Pricing {
    pub fn new(settings: &Settings, earlier: &Trials) -> Self {
        let hardware = settings.hardware();
        let runs_kernels = settings.target == Target::Gpu || !hardware.is_cpu;
        let units = i64::try_from(hardware.units.get()).unwrap_or(i64::MAX);
        let kernels =
            runs_kernels.then(|| fusescope_mapping::Target { units, ..settings.kernels.unwrap_or(hardware.target()) });
        let (trials, kinds, orders, first_outcomes) = Default::default();
        let pricing = Self { hardware, kernels, trials, kinds, orders, first_outcomes };
        if earlier.setting == Some(pricing.setting(settings)) {
            pricing.trials.replace(earlier.costs.clone());
            pricing.kinds.replace(earlier.kinds.clone());
        }
        pricing
    }

    pub fn setting(&self, settings: &Settings) -> Setting {
        (self.hardware.clone(), self.kernels, settings.target, settings.budget, settings.solver)
    }

    pub fn take_trials(&self, settings: &Settings, unpinned: Unpinned) -> Trials {
        Trials {
            setting: Some(self.setting(settings)),
            costs: self.trials.take(),
            kinds: self.kinds.take(),
            unpinned: Some(Arc::new(unpinned)),
        }
    }

    pub fn of_kernels(
        &self,
        program: Program,
        target: &fusescope_mapping::Target,
        sizes: &Sizes,
        solver: &Solver,
    ) -> Vec<Price> {
        let is_long = program.body.len() > LONG_BODY;
        let ((mut sketch, parts), mut prices) = (Sketch::new(program, target, solver, is_long), Vec::new());
        let price = |sketch: &Sketch, steps: Vec<_>| {
            fusescope_cost::of_kernels(sketch.rewriter(), &steps, target, &self.hardware, sizes)
        };
        for part in parts {
            let node = match part {
                Part::Steps(steps) => {
                    prices.extend(price(&sketch, steps));
                    continue;
                }
                Part::Loop(node) => node,
            };
            let kind = kernel_kind(&sketch.rewriter().program, &node, sizes, target);
            let statements = statement_ids(std::slice::from_ref(&node));
            if let Some(known) = self.kinds.borrow().get(&kind) {
                prices.extend(known.iter().map(|it| Price { statements: statements.clone(), ..it.clone() }));
                continue;
            }
            let steps = sketch.steps(node);
            let found = price(&sketch, steps);
            if found.iter().all(|it| it.statements == statements) {
                self.kinds.borrow_mut().insert(kind, found.clone());
            }
            prices.extend(found);
        }
        prices
    }

    /// One price for each kernel, or for each outermost loop.
    pub fn prices(&self, mut program: Program, sizes: &Sizes, residence: Residence, solver: &Solver) -> Vec<Price> {
        if let Some(target) = &self.kernels {
            return self.of_kernels(program, target, sizes, solver);
        }
        // A long pipeline repeats its stages, and only the first of each kind is priced.
        let (mut kinds, mut lengths, mut order) = (FxHashMap::default(), Vec::new(), Vec::new());
        let is_long = program.body.len() > LONG_BODY;
        for node in std::mem::take(&mut program.body) {
            let kind = (is_long && node.as_loop().is_some()).then(|| kind(&program, &node, sizes).0.finish());
            let first = kind.map_or(lengths.len(), |kind| *kinds.entry(kind).or_insert(lengths.len()));
            if first < lengths.len() {
                order.push((first, Some(node)));
                continue;
            }
            // They are priced as they are printed: with the guards at their edges peeled off.
            let parts = peeled(&mut program, node);
            order.push((first, None));
            lengths.push(parts.len());
            program.body.extend(parts);
        }
        classify(&mut program, solver);
        let mut rest = &program.body[..];
        let price = |block: &[Node]| fusescope_cost::of_loops(&program, block, &self.hardware, sizes, residence);
        let firsts = lengths.into_iter().filter_map(|length| rest.split_off(..length)).map(|parts| {
            let mut prices = Vec::new();
            match parts {
                [only] => for_each_loop(only, &mut |block| prices.push(price(block))),
                _ => prices.push(price(parts)),
            }
            prices
        });
        let (firsts, mut prices): (Vec<_>, _) = (firsts.collect(), Vec::new());
        for (first, repeated) in order {
            for mut price in firsts[first].iter().cloned() {
                if let Some(node) = &repeated {
                    price.statements = statement_ids(std::slice::from_ref(node));
                }
                prices.push(price);
            }
        }
        prices
    }
}

/// A hash of all that the price of a loop depends on, and the loop as an excerpt.
fn kind(program: &Program, node: &Node, sizes: &Sizes) -> (impl Hasher + use<>, Program) {
    let (mut excerpt, mut hasher) = (Excerpt::default(), hasher());
    let own = excerpt.program(program, vec![node.clone()]);
    let symbols: BTreeMap<_, _> = excerpt.variables().map(|(old, new)| (new, sizes.known(old))).collect();
    let storage = |buffer: &Buffer| (std::mem::discriminant(&buffer.kind), buffer.replaces.is_some(), buffer.live_out);
    let buffers: BTreeMap<_, _> = excerpt.buffers().map(|(old, new)| (new, storage(&program.buffers[old]))).collect();
    (structure(&own), symbols, buffers).hash(&mut hasher);
    (hasher, own)
}

/// The same for its kernels, whose shape may also hang on a constant, such as the first value of a reduction.
fn kernel_kind(program: &Program, node: &Node, sizes: &Sizes, target: &fusescope_mapping::Target) -> u64 {
    let (mut hasher, own) = kind(program, node, sizes);
    for_each_statement(&own.body, &mut |statement| (&statement.body, &statement.indices).hash(&mut hasher));
    own.variables.iter().for_each(|(_, variable)| std::mem::discriminant(&variable.kind).hash(&mut hasher));
    // The other joins are between loops.
    let joins = Joins { softmax: target.joins.softmax, ..Joins::default() };
    fusescope_mapping::Target { joins, ..*target }.hash(&mut hasher);
    hasher.finish()
}

fn for_each_loop(node: &Node, visit: &mut impl FnMut(&[Node])) {
    match node {
        Node::Loop(_) => visit(std::slice::from_ref(node)),
        _ => node.blocks().into_iter().flatten().for_each(|inner| for_each_loop(inner, visit)),
    }
}
