//! Oclgrind finds the races and stray accesses in a card's kernels that a processor happens to survive.

use std::path::Path;
use std::process::Command;

use fusescope_codegen::{Backend, Tuning, devices};
use fusescope_run::verify;
use fusescope_testing::{missing, seeds};

use crate::graph::SYMBOL;
use crate::programs::{NARROW_CARD, generated};
use crate::support::{Case, WORKLOADS};
use crate::{attention, contractions, reductions, shapes, variants};

const DRIVER: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
const FIND_RACES: &str = "OCLGRIND_DATA_RACES";

/// What Oclgrind reports of `work`. A process picks its OpenCL drivers once, so the calling test runs again in one of
/// its own; there, and where Oclgrind is missing, this gives `None`.
fn findings(work: impl FnOnce()) -> Option<String> {
    if std::env::var_os(FIND_RACES).is_some() {
        let mut names = devices().into_iter().filter(|it| it.target == Backend::OpenCl).flat_map(|it| it.devices);
        assert!(names.next().is_some_and(|device| device.name.contains("Oclgrind")));
        work();
        return None;
    }
    if !Path::new(DRIVER).exists() {
        missing("Oclgrind is absent");
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("oclgrind.icd"), DRIVER).unwrap();
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    again.env("OCL_ICD_VENDORS", folder.path()).env_remove("OCL_ICD_FILENAMES");
    let output = again.env(FIND_RACES, "1").output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success() && out.contains("1 passed"), "{out}{err}");
    Some(err)
}

/// Each of Oclgrind's reports names its kernel so.
fn is_clean(findings: &str) -> bool {
    !findings.contains("Kernel:")
}

#[test]
fn generated_programs_and_workloads_are_clean() {
    let findings = findings(|| {
        for seed in seeds(12) {
            eprintln!("seed {seed}");
            generated(seed).passes_on(Backend::OpenCl, NARROW_CARD.parse().unwrap());
        }
        for name in WORKLOADS {
            Case::workload(name, "affine", [19, 131, 9]).passes_on(Backend::OpenCl, Tuning::CARD);
        }
    });
    findings.inspect(|findings| assert!(is_clean(findings), "{findings}"));
}

#[test]
fn joined_kernels_and_variants_are_clean() {
    let findings = findings(|| {
        let others = [
            reductions::softmax(2, 8200).joined(),
            reductions::rows_and_columns(19, 40).joined(),
            contractions::product("f32", ["mk", "nk", "mn"], [8, 12, 1024]),
            shapes::transposed_sum([1, 257, 256]),
            variants::negation(SYMBOL, SYMBOL).with(&[("x.0", 5), ("x.1", 12)]),
        ];
        attention::samples().iter().chain(&others).for_each(|case| case.passes_on(Backend::OpenCl, Tuning::CARD));
    });
    findings.inspect(|findings| assert!(is_clean(findings), "{findings}"));
}

#[test]
fn a_missing_barrier_is_found() {
    let findings = findings(|| {
        let case = Case::workload("softmax", "affine", [2, 1031, 1]);
        let mut emitted = case.emit(Backend::OpenCl, Tuning::CARD);
        emitted.files[0].contents = emitted.source().replace("barrier(", "(void)(").into_bytes();
        verify(&case.program, &emitted, &case.inputs()).unwrap();
    });
    findings.inspect(|findings| assert!(!is_clean(findings) && findings.contains("data race"), "{findings}"));
}
