//! Holds dependences, witnesses, repairs, slices and pictures to brute force, on generated programs.

mod bounds_text;
mod dependences;
mod pictures;
mod run;
mod slices;
mod verdicts;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fusescope_generate as generate;
use fusescope_ir::VariableKind;

use crate::report::Symbols;
use crate::{Analysis, Options};
use run::Run;

/// How often each kind of answer was checked.
type Tally = BTreeMap<&'static str, usize>;

fn count(tally: &mut Tally, what: &'static str) {
    *tally.entry(what).or_default() += 1;
}

fn number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

#[test]
fn generated_programs_agree_with_brute_force() {
    let (first, mut tally) = (number("FUSESCOPE_SEED", 0), Tally::new());
    let cases = number("FUSESCOPE_CASES", 200);
    let fails = |&seed: &u64| {
        let mut checking = String::new();
        let checked = catch_unwind(AssertUnwindSafe(|| check(seed, &mut tally, &mut checking)));
        checked.inspect_err(|_| eprintln!("seed {seed}: {checking}")).is_err()
    };
    let failed: Vec<u64> = (first..first + cases).filter(fails).collect();
    assert!(failed.is_empty(), "seeds {failed:?} fail; the first is\n{}", generate::program(failed[0]));
    println!("{cases} programs: {tally:?}");
    for what in ["dependence", "legal", "witness", "obstacle", "rearrangement", "recomputation", "slice", "arrow"] {
        assert!(cases < 200 || tally.contains_key(what), "no {what} was checked");
    }
}

/// In the first, a later shift than the least is the only repair. In the others, two loops of a nest share a name.
#[test]
fn rare_programs_agree_with_brute_force() {
    for seed in [64949, 36747, 39334] {
        check(seed, &mut Tally::new(), &mut String::new());
    }
}

fn check(seed: u64, tally: &mut Tally, checking: &mut String) {
    let sizes = [("%n", seed % 9), ("%m", seed / 9 % 9)];
    let params = sizes.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let options = Options { params, ..Options::default() };
    let mut sizes: Symbols = sizes.iter().map(|(name, value)| (name.to_string(), *value as i64)).collect();
    let analysis = Analysis::new("generated.mlir", &generate::program(seed), &options);
    let function = analysis.functions.iter().position(|it| it.report.name == "generated").expect("it is read");
    let (program, report) = (analysis.program(function), &analysis.functions[function].report);
    let extents = program.variables.iter().filter(|(_, it)| matches!(it.kind, VariableKind::Extent(..)));
    sizes.extend(extents.map(|(_, it)| (it.name.clone(), (seed / 81 % 13) as i64)));
    let run = Run::new(program, &sizes);
    dependences::check(&run, report, tally);
    for candidate in &report.candidates {
        *checking = serde_json::to_string(candidate).unwrap();
        verdicts::check(&run, candidate, tally);
        slices::check(&run, candidate, tally);
    }
    if let Some(candidate) = report.candidates.get(seed as usize % report.candidates.len().max(1)) {
        *checking = serde_json::to_string(candidate).unwrap();
        pictures::check(&run, candidate, &analysis.spaces(function, candidate, None).unwrap(), tally);
    }
}
