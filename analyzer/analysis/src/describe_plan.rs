//! A plan and its prices in the report's terms.

use std::collections::BTreeSet;

use fusescope_cost::{Hardware, Price};
use fusescope_interp::symbol_name;
use fusescope_ir::{Id, NestId, Program, StatementId};
use fusescope_planner::forecast::{bytes, seconds};
use fusescope_planner::{Plan, Settings, Split};
use rustc_hash::FxHashMap;

use crate::report::{self, Kernel, Peaks, Traffic};

pub fn plan(program: &Program, plan: &Plan, settings: &Settings) -> report::Plan {
    let ids = |nests: &Vec<NestId>| nests.iter().map(|nest| nest.position()).collect();
    // Figures that have overflowed are as good as unknown.
    let forecast = plan.forecast.as_ref().filter(|it| bytes(&it.before).and(bytes(&it.after)).is_some());
    let forecast = forecast.filter(|it| (seconds(&it.before) + seconds(&it.after)).is_finite());
    let kernels = forecast.map(|it| kernels(program, &it.after));
    let sum = |kernels: &Vec<Kernel>, part: fn(&Traffic) -> u64| kernels.iter().map(|it| part(&it.traffic)).sum();
    report::Plan {
        traffic: kernels.as_ref().map(|all| Traffic {
            inputs: sum(all, |it| it.inputs),
            outputs: sum(all, |it| it.outputs),
            temporaries: sum(all, |it| it.temporaries),
        }),
        peaks: forecast.map(|_| peaks(&settings.hardware())),
        groups: plan.groups.iter().map(ids).collect(),
        inner: plan.inner.iter().map(ids).collect(),
        bytes_before: forecast.and_then(|it| bytes(&it.before)),
        bytes_after: forecast.and_then(|it| bytes(&it.after)),
        removed: ids(&plan.removed),
        splits: splits(program, plan.splits.iter()),
        target: settings.target,
        machine: forecast.map(|_| settings.hardware().name),
        seconds_before: forecast.map(|it| seconds(&it.before)),
        seconds_after: forecast.map(|it| seconds(&it.after)),
        seconds_floor: forecast.map(|it| it.floor),
        kernels,
        missing_sizes: plan.missing.iter().map(|&var| symbol_name(program, var)).collect(),
    }
}

fn peaks(hardware: &Hardware) -> Peaks {
    Peaks {
        units: hardware.units.get(),
        bytes_per_second: hardware.memory_bandwidth.get() as f64,
        cache_bytes_per_second: hardware.cache_bandwidth.get() as f64,
        operations_per_second: hardware.f32_operations.get() as f64,
        launch_seconds: hardware.launch_nanoseconds as f64 * 1e-9,
    }
}

/// Whole bytes that add up to the price's.
fn traffic(price: &Price) -> Traffic {
    let (all, [inputs, outputs]) = (price.bytes as u64, price.boundary_bytes.map(|bytes| bytes.round() as u64));
    let inputs = inputs.min(all);
    let outputs = outputs.min(all - inputs);
    Traffic { inputs, outputs, temporaries: all - inputs - outputs }
}

/// One entry for all the cuts through a loop.
pub fn splits<'a>(program: &Program, cuts: impl Iterator<Item = &'a Split>) -> Vec<report::Split> {
    let mut cuts: Vec<&Split> = cuts.collect();
    let place = |cut: &Split| cut.at.as_ref().map(|at| (at.as_constant().is_none(), at.constant_term()));
    cuts.sort_by_key(|&cut| (cut.nest, &cut.variable, place(cut)));
    cuts.dedup();
    let loops = cuts.chunk_by(|a, b| (a.nest, &a.variable, a.at.is_some()) == (b.nest, &b.variable, b.at.is_some()));
    let split = |cuts: &[&Split]| report::Split {
        nest: cuts[0].nest.position(),
        variable: cuts[0].variable.clone(),
        at: cuts.iter().flat_map(|cut| &cut.at).map(|at| program.index_text(at)).collect(),
    };
    loops.map(split).collect()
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
        let main = program.costliest(price.statements.iter().filter_map(|id| around.get(id)?.last().copied()));
        let named = main.map(|id| &program.nests[id]);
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
            traffic: traffic(price),
            main: main.map(Id::position),
            label: named.and_then(|it| it.terms.provenance.line.as_deref().or(it.label.as_deref())).map(str::to_owned),
            name: named.map_or("scalar code".to_owned(), |it| it.terms.to_string()),
            like: *firsts.entry(price.structure).or_insert(position),
        }
    };
    prices.iter().enumerate().map(kernel).collect()
}
