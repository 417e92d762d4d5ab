//! The files that `emit` writes.

use fusescope_codegen::{Backend, Tuning};
use fusescope_run::verify;

use crate::support::{Case, setups};

#[test]
fn sources_read_as_before() {
    let case = Case::workload("rms_norm", "affine", [4096, 2048, 1]);
    let bundles = [(Backend::Cuda, Tuning::CARD), (Backend::OpenCl, Tuning::CPU), (Backend::Wgsl, Tuning::CARD)];
    for (backend, shape) in bundles {
        let bundle = case.emit(backend, shape);
        let files = bundle.files.iter().filter(|file| backend == Backend::Cuda || !file.name.ends_with(".json"));
        files.for_each(|file| insta::assert_snapshot!(file.name.clone(), String::from_utf8_lossy(&file.contents)));
    }
}

#[test]
fn kernels_launch_from_the_manifest_file_alone() {
    let case = Case::named("host");
    for (backend, shape) in setups() {
        let written = case.emit(backend, shape);
        // Nothing but the files passes from the one bundle to the other.
        let mut read = Case::named("layers").emit(backend, shape);
        read.manifest = serde_json::from_slice(&written.files[1].contents).unwrap();
        (read.files, read.constants) = (written.files, written.constants);
        assert_eq!(read.files[0].name, read.manifest.source);
        assert_eq!(verify(&case.program, &read, &case.inputs()).unwrap().mismatch, None);
    }
}

/// Names that are keywords, built-ins or comment ends in one of the languages.
pub fn awkward_names() -> Case {
    Case::new(
        r#"func.func @"a*/\0A#error ../b\\"(%float4: memref<?xf32>, %let: memref<?xf32>, %stream: f32, %NAN: index,
                                       %math_errhandling: f32) {
             affine.for %min = 0 to %NAN {
               %lane = affine.load %float4[%min] : memref<?xf32>
               %exp = arith.maximumf %lane, %stream : f32
               affine.store %exp, %let[%min] : memref<?xf32>
             }
             return
           }"#,
    )
}

#[test]
fn names_stay_text() {
    let case = awkward_names();
    let names: Vec<_> = case.emit(Backend::Cuda, Tuning::CARD).all_files().map(|file| file.unwrap().name).collect();
    assert_eq!(names, ["a_error_b.cu", "a_error_b.json", "a_error_b.h"]);
    case.passes_on_each_backend();
}
