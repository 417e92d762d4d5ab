//! A plan and its prices in the report's terms.

use std::collections::BTreeSet;

use fusescope_cost::Price;
use fusescope_interp::symbol_name;
use fusescope_ir::{Id, NestId, Program, StatementId};
use fusescope_planner::forecast::{bytes, seconds};
use fusescope_planner::{Plan, Settings};
use rustc_hash::FxHashMap;

use crate::report::{self, Kernel};

pub fn plan(program: &Program, plan: &Plan, settings: &Settings) -> report::Plan {
    let ids = |nests: &Vec<NestId>| nests.iter().map(|nest| nest.position()).collect();
    // Figures that have overflowed are as good as unknown.
    let forecast = plan.forecast.as_ref().filter(|it| bytes(&it.before).and(bytes(&it.after)).is_some());
    let forecast = forecast.filter(|it| (seconds(&it.before) + seconds(&it.after)).is_finite());
    report::Plan {
        groups: plan.groups.iter().map(ids).collect(),
        inner: plan.inner.iter().map(ids).collect(),
        bytes_before: forecast.and_then(|it| bytes(&it.before)),
        bytes_after: forecast.and_then(|it| bytes(&it.after)),
        removed: ids(&plan.removed),
        target: settings.target,
        machine: forecast.map(|_| settings.hardware().name),
        seconds_before: forecast.map(|it| seconds(&it.before)),
        seconds_after: forecast.map(|it| seconds(&it.after)),
        seconds_floor: forecast.map(|it| it.floor),
        kernels: forecast.map(|it| kernels(program, &it.after)),
        missing_sizes: plan.missing.iter().map(|&var| symbol_name(program, var)).collect(),
    }
}

fn kernels(program: &Program, prices: &[Price]) -> Vec<Kernel> {
    let mut around: FxHashMap<StatementId, Vec<NestId>> = FxHashMap::default();
    for (id, nest) in program.nests.iter() {
        nest.statements.clone().for_each(|statement| around.entry(StatementId(statement)).or_default().push(id));
    }
    let mut firsts = FxHashMap::default();
    let kernel = |(position, price): (usize, &Price)| {
        let own: BTreeSet<u32> = price.statements.iter().map(|statement| statement.0).collect();
        let is_whole = |nest: &&NestId| {
            let statements = &program.nests[**nest].statements;
            price.is_loop() || own.range(statements.clone()).count() == statements.len()
        };
        // A time loop is in none of the kernels that it launches.
        let nests = price.statements.iter().filter_map(|statement| around.get(statement));
        let nests: BTreeSet<&NestId> = nests.filter_map(|all| all.iter().find(is_whole).or(all.last())).collect();
        Kernel {
            rescaled: price.is_rescaled,
            nests: nests.iter().map(|nest| nest.position()).collect(),
            shape: price.shape.to_owned(),
            groups: price.groups as u64,
            threads: price.threads as u64,
            bytes: price.bytes as u64,
            operations: price.operations.round() as u64,
            seconds: price.seconds,
            bound: price.bound,
            label: nests.iter().find_map(|nest| program.nests[**nest].label.clone()),
            like: *firsts.entry(price.structure).or_insert(position),
        }
    };
    prices.iter().enumerate().map(kernel).collect()
}
