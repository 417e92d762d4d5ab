//! Whole programs: the samples, and generated ones.

use fusescope_analysis::samples;
use fusescope_codegen::Backend;
use fusescope_generate as generate;
use fusescope_manifest::Feature;

use crate::support::{Case, seeds, setups};

#[test]
fn every_sample_passes() {
    samples::ALL.iter().flat_map(|sample| Case::all(sample.source)).for_each(|case| case.passes_on_each_backend());
}

#[test]
fn generated_programs_pass() {
    // Generated loops are short, so only narrow vectors and small teams bring out every path.
    let narrow =
        ["cpu,vector=16,strip=2", "threads=4,vector=8,tile=4x4x2,registers=2x2"].map(|shape| shape.parse().unwrap());
    for seed in seeds(4) {
        eprintln!("seed {seed}");
        let case = Case::new(&generate::program(seed));
        let usual = setups().filter(|(backend, _)| *backend != Backend::OpenCl);
        let narrow = setups().take(1).flat_map(|(backend, _)| narrow.map(|shape| (backend, shape)));
        for (backend, shape) in usual.chain(narrow) {
            let has_doubles = || case.emit(Backend::OpenCl, shape).manifest.features.contains(&Feature::F64);
            if backend != Backend::Wgsl || !has_doubles() {
                case.passes_on(backend, shape);
            }
        }
    }
}
