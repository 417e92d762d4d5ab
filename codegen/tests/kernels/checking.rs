//! The check of a run catches wrong kernels, and passes right ones.

use std::ops::ControlFlow;

use fusescope_codegen::{Backend, Error, Tuning};
use fusescope_run::{RunOptions, run, verify};

use crate::support::{Case, has_device, setups};

/// What the check says of a workload's kernel after an edit of its source.
fn after_edit(name: &str, old: &str, new: &str) -> Option<String> {
    let case = Case::workload(name, "affine", [67, 1031, 1]);
    let mut bundle = case.emit(Backend::OpenCl, Tuning::CARD);
    assert!(bundle.source().contains(old), "{}", bundle.source());
    bundle.files[0].contents = bundle.source().replace(old, new).into_bytes();
    verify(&case.program, &bundle, &case.inputs()).unwrap().mismatch
}

#[test]
fn a_kernel_that_skips_one_element_fails() {
    if has_device(Backend::OpenCl) {
        let mismatch = after_edit("gate", "point < 69077", "point < 69076").unwrap();
        assert!(mismatch.starts_with("%out[66, 1030] is "), "{mismatch}");
    }
}

#[test]
fn a_kernel_that_is_slightly_off_fails() {
    if has_device(Backend::OpenCl) {
        assert!(after_edit("rms_norm", "1031.0f", "1030.0f").is_some());
    }
}

#[test]
fn a_sum_that_is_better_than_the_interpreters_passes() {
    // Added in order, a million tenths come to 100,958.
    let case = Case::new(
        "func.func @f(%a: memref<1000000xf32>) -> f32 {
           %zero = arith.constant 0.0 : f32
           %sum = affine.for %i = 0 to 1000000 iter_args(%old = %zero) -> f32 {
             %value = affine.load %a[%i] : memref<1000000xf32>
             %new = arith.addf %old, %value : f32
             affine.yield %new : f32
           }
           return %sum : f32
         }",
    );
    let tenths = std::iter::repeat_n(0.1f32.to_bits().into(), 1_000_000);
    let tenths = fusescope_interp::Array::from_bits(fusescope_ir::ScalarType::F32, vec![1_000_000], tenths);
    let case = Case { arrays: vec![Some(tenths)], ..case };
    setups().take(1).for_each(|(backend, shape)| case.passes_on(backend, shape));
}

#[test]
fn a_run_tunes_times_and_can_be_cancelled() {
    let case = Case::workload("gate", "affine", [16, 512, 1]);
    for (backend, _) in setups().filter(|(_, shape)| *shape == Tuning::CARD) {
        let options = RunOptions { backend: Some(backend), bench: true, tune: true, ..RunOptions::default() };
        let mut stages = Vec::new();
        let mut note = |progress: fusescope_run::Progress| {
            stages.push(progress.stage);
            ControlFlow::Continue(())
        };
        let report = run(&case.program, &case.settings, &case.inputs(), &options, &mut note).unwrap().report;
        stages.dedup();
        // Only the first run on a device measures it.
        stages.retain(|stage| *stage != "measuring the device");
        let checking = ["writing kernels", "interpreting", "tuning", "compiling", "running"];
        let timing = ["compiling unfused", "running unfused", "timing", "timing each kernel"];
        assert_eq!(stages, [&checking[..], &timing].concat());
        assert_eq!((report.passed, report.kernels, report.unfused_kernels), (true, 1, 3));
        let times = report.timings.unwrap();
        let bytes = times.floor_ms * times.copy_gbps * 1e6;
        assert!((bytes - 4.0 * (3.0 * 16.0 + 1.0) * 512.0).abs() < 1.0, "{times:?}");
        let stopped = run(&case.program, &case.settings, &case.inputs(), &options, &mut |_| ControlFlow::Break(()));
        assert_eq!(stopped.err(), Some(Error::Cancelled));
    }
}
