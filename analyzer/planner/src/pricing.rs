//! Asks the model of time what a program costs, as kernels or as loops.

use std::cell::RefCell;

use fusescope_cost::estimate::Sizes;
use fusescope_cost::{Hardware, Price, Residence};
use fusescope_dependence::carried::classify;
use fusescope_ir::{Node, Program};
use fusescope_poly::Solver;
use fusescope_transform::peel::peeled;
use rustc_hash::FxHashMap;

use crate::trial::{Cost, Key};
use crate::{Settings, Target};

/// Shared by a plan and all its trials.
pub(super) struct Pricing {
    pub hardware: Hardware,
    /// What is priced, unless that is loops on one core.
    pub kernels: Option<fusescope_mapping::Target>,
    /// A model repeats its layers, so most trials have been made before.
    pub trials: RefCell<FxHashMap<Key, Cost>>,
}

impl Pricing {
    pub fn new(settings: &Settings) -> Self {
        let hardware = settings.hardware();
        let runs_kernels = settings.target == Target::Gpu || !hardware.is_cpu;
        let units = i64::try_from(hardware.units.get()).unwrap_or(i64::MAX);
        let kernels =
            runs_kernels.then(|| fusescope_mapping::Target { units, ..settings.kernels.unwrap_or(hardware.target()) });
        Self { hardware, kernels, trials: RefCell::default() }
    }

    pub fn of_kernels(
        &self,
        program: Program,
        target: &fusescope_mapping::Target,
        sizes: &Sizes,
        solver: &Solver,
    ) -> Vec<Price> {
        let mapping = fusescope_mapping::sketch(program, target, solver);
        fusescope_cost::of_kernels(&mapping, target, &self.hardware, sizes)
    }

    /// One price for each kernel, or for each outermost loop.
    pub fn prices(&self, mut program: Program, sizes: &Sizes, residence: Residence, solver: &Solver) -> Vec<Price> {
        if let Some(target) = &self.kernels {
            return self.of_kernels(program, target, sizes, solver);
        }
        // They are priced as they are printed: with the guards at their edges peeled off.
        let mut lengths = Vec::new();
        for node in std::mem::take(&mut program.body) {
            let parts = peeled(&mut program, node);
            lengths.push(parts.len());
            program.body.extend(parts);
        }
        classify(&mut program, solver);
        let (mut prices, mut rest) = (Vec::new(), &program.body[..]);
        let mut add = |block: &[Node]| {
            prices.push(fusescope_cost::of_loops(&program, block, &self.hardware, sizes, residence));
        };
        for parts in lengths.into_iter().filter_map(|length| rest.split_off(..length)) {
            match parts {
                [only] => for_each_loop(only, &mut add),
                _ => add(parts),
            }
        }
        prices
    }
}

fn for_each_loop(node: &Node, visit: &mut impl FnMut(&[Node])) {
    match node {
        Node::Loop(_) => visit(std::slice::from_ref(node)),
        _ => node.blocks().into_iter().flatten().for_each(|inner| for_each_loop(inner, visit)),
    }
}
