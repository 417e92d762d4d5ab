//! These need an OpenCL device; `scripts/test` installs PoCL.

use crate::{Desk, sample};

fn floats(desk: &Desk, name: &str) -> Vec<f32> {
    npyz::NpyFile::new(std::fs::File::open(desk.path(name)).unwrap()).unwrap().into_vec().unwrap()
}

fn save<T: npyz::AutoSerialize>(desk: &Desk, name: &str, values: impl Iterator<Item = T>) {
    npyz::to_file_1d(desk.path(name), values).unwrap();
}

#[test]
fn run_checks_and_times_the_kernels() {
    let desk = Desk::with(&["blur"]);
    let report = &desk.run("run blur.mlir --target opencl --bench --format json").exits(0).json()[0];
    assert_eq!((report["kernels"].as_u64(), report["unfused_kernels"].as_u64()), (Some(1), Some(2)));
    assert_eq!(report["passed"], true);
    for figure in ["fused_ms", "unfused_ms", "copy_gbps", "floor_ms"] {
        assert!(report[figure].as_f64().unwrap() > 0.0, "{figure}");
    }
    assert_eq!(desk.run("devices").exits(0).prints(report["device"].as_str().unwrap()).err, "");
}

#[test]
fn run_reads_and_writes_numpy_files() {
    let desk = Desk::with(&["needs_shift"]);
    save(&desk, "arg0.npy", (0..33).map(|n| n as f32));
    desk.run("run needs_shift.mlir --target opencl --inputs . --outputs out").exits(0).tells("arg1.npy");
    assert_eq!(floats(&desk, "out/arg0.npy"), (0..33).map(|n| (n * n) as f32).collect::<Vec<_>>());
    assert_eq!(floats(&desk, "out/arg1.npy"), (0..32).map(|n| (2 * n + 1) as f32).collect::<Vec<_>>());
}

#[test]
fn inputs_that_do_not_fit_are_refused() {
    let desk = Desk::with(&["needs_shift"]);
    desk.run("run needs_shift.mlir --inputs absent").exits(1).tells("absent");
    save(&desk, "arg0.npy", (0..33).map(f64::from));
    desk.run("run needs_shift.mlir --inputs .").exits(1).tells("arg0.npy").tells("float32");
    save(&desk, "arg0.npy", (0..5).map(|n| n as f32));
    desk.run("run needs_shift.mlir --inputs .").exits(1).tells("5xf32").tells("33xf32");
}

#[cfg(target_os = "linux")]
#[test]
fn no_device_exits_with_3_and_says_what_to_install() {
    let desk = Desk::with(&["blur"]);
    desk.shell("OCL_ICD_VENDORS=$PWD OCL_ICD_FILENAMES= $0 run blur.mlir --target opencl").exits(3).tells("pocl");
}

#[test]
fn emit_gives_each_function_files_of_its_own_inside_the_folder() {
    let desk = Desk::with(&["blur"]);
    desk.run("emit blur.mlir --target cuda").exits(0).prints("__global__");
    desk.run("emit blur.mlir --target cuda -o -").exits(0).prints("__global__");
    desk.run("emit blur.mlir --target wgsl -o one").exits(0);
    let hostile = sample("blur").replace("@blur", "@\"../blur\"");
    desk.write("four.mlir", [sample("blur"), sample("blur"), &hostile, &hostile].join("// -----\n"));
    desk.run("emit four.mlir --target wgsl -o four").exits(0);
    assert_eq!(desk.list("four").len(), 4 * desk.list("one").len());
    assert_eq!(desk.list("."), ["blur.mlir", "four", "four.mlir", "one"]);
}
