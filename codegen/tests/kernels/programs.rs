//! Whole programs: the samples, and generated ones.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fusescope_analysis::samples;
use fusescope_codegen::{Backend, Tuning};
use fusescope_generate as generate;
use fusescope_manifest::Feature;
use fusescope_testing::seeds;

use crate::support::{Case, has_device};

const PROGRAMS: u64 = 40;
/// Their teams meet at a barrier inside a branch.
const BRANCHING_SEEDS: [u64; 2] = [172, 290];

/// Generated loops are short, so only narrow vectors and small teams bring out every path.
pub const NARROW_CARD: &str = "threads=4,vector=8,tile=4x4x2,registers=2x2";
const NARROW_CPU: &str = "cpu,vector=16,strip=2";

/// Every fourth is on tensors.
pub fn generated(seed: u64) -> Case {
    Case::new(&if seed % 4 == 3 { generate::tensor_program(seed) } else { generate::program(seed) })
}

/// Checks the program of each seed, and names all that fail.
fn for_each_program(backend: Backend, usual_count: u64, check: impl Fn(u64, Case)) {
    let fails = |seed: &u64| {
        eprintln!("seed {seed}");
        catch_unwind(AssertUnwindSafe(|| check(*seed, generated(*seed)))).is_err()
    };
    let failed: Vec<_> = seeds(usual_count).filter(|_| has_device(backend)).filter(fails).collect();
    assert!(failed.is_empty(), "seeds {failed:?} fail");
}

/// One program in three runs in the usual shape, and the others in its narrow form.
fn pass_in(backend: Backend, usual: Tuning, narrow: &str) {
    let narrow = narrow.parse().unwrap();
    for_each_program(backend, PROGRAMS, |seed, case| {
        case.passes_on(backend, if seed % 3 == 0 { usual } else { narrow })
    });
}

#[test]
fn every_sample_passes() {
    samples::ALL.iter().flat_map(|sample| Case::all(sample.source)).for_each(|case| case.passes_on_each_backend());
}

#[test]
fn generated_programs_pass_on_opencl_in_a_processors_shape() {
    pass_in(Backend::OpenCl, Tuning::CPU, NARROW_CPU);
}

#[test]
fn generated_programs_pass_on_opencl_in_a_cards_shape() {
    pass_in(Backend::OpenCl, Tuning::CARD, NARROW_CARD);
}

#[test]
fn generated_programs_pass_on_cuda() {
    pass_in(Backend::Cuda, Tuning::CARD, NARROW_CARD);
}

#[test]
fn generated_programs_without_doubles_pass_on_wgsl() {
    for_each_program(Backend::Wgsl, PROGRAMS, |_, case| {
        if !case.emit(Backend::OpenCl, Tuning::CARD).manifest.features.contains(&Feature::F64) {
            case.passes_on(Backend::Wgsl, Tuning::CARD);
        }
    });
}

#[test]
fn threads_may_part_after_a_barrier_in_a_branch() {
    let cases = BRANCHING_SEEDS.map(generated).into_iter().filter(|_| has_device(Backend::OpenCl));
    cases.for_each(|case| case.passes_on(Backend::OpenCl, NARROW_CARD.parse().unwrap()));
}
