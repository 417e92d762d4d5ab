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
fn run_checks_against_expected_arrays_and_times_kernels_that_fail() {
    let desk = Desk::with(&["needs_shift"]);
    desk.run("run needs_shift.mlir --target opencl --outputs out").exits(0);
    let report = &desk.run("run needs_shift.mlir --target opencl --expect out --format json").exits(0).json()[0];
    assert_eq!((&report["checked"], &report["passed"]), (&true.into(), &true.into()));
    let other_data = "run needs_shift.mlir --target opencl --expect out --seed 1 --bench";
    desk.run(other_data).exits(1).prints("FAILED").prints("the expected array has").prints("as fast as unfused");
    std::fs::remove_file(desk.path("out/arg1.npy")).unwrap();
    desk.run("run needs_shift.mlir --expect out").exits(1).tells("arg1.npy");
    desk.run("run needs_shift.mlir --expect out --no-check").exits(2);
}

#[test]
fn the_sizes_that_a_run_chose_repeat_it() {
    let (desk, row) = (Desk::with(&[]), "tensor<?xf32>");
    let sum = format!("%z = linalg.add ins(%x, %y : {row}, {row}) outs(%x : {row}) -> {row}");
    desk.write("sum.mlir", format!("func.func @f(%x: {row}, %y: {row}) -> {row} {{\n{sum}\nreturn %z : {row}\n}}"));
    let note = desk.run("run sum.mlir --target opencl").exits(0).err;
    let (_, flags) = note.trim().split_once("runs with ").unwrap();
    assert_eq!(desk.run(&format!("run sum.mlir --target opencl {flags}")).exits(0).err, "");
}

#[test]
fn run_can_skip_the_check_and_pick_a_device() {
    let desk = Desk::with(&["blur"]);
    let report = &desk.run("run blur.mlir --target opencl --device 0 --no-check --format json").exits(0).json()[0];
    assert_eq!((&report["checked"], &report["passed"]), (&false.into(), &true.into()));
    assert!(report["max_error"].is_null());
    desk.run("run blur.mlir --target opencl --device 99").exits(3).tells("no device 99");
}

#[test]
fn a_kernel_in_a_time_loop_is_timed_over_all_its_launches() {
    let desk = Desk::with(&[]);
    let sweep = |from: &str, to: &str| {
        format!(
            "affine.for %i = 1 to 262143 {{
               %left = affine.load {from}[%i - 1] : memref<262144xf32>
               %right = affine.load {from}[%i + 1] : memref<262144xf32>
               %most = arith.maximumf %left, %right : f32
               affine.store %most, {to}[%i] : memref<262144xf32>
             }}"
        )
    };
    let (there, back) = (sweep("%a", "%b"), sweep("%b", "%a"));
    let signature = "@f(%a: memref<262144xf32>, %b: memref<262144xf32>)";
    desk.write("f.mlir", format!("func.func {signature} {{ affine.for %t = 0 to 100 {{ {there} {back} }} return }}"));
    let report = &desk.run("run f.mlir --target opencl --no-check --bench --format json").exits(0).json()[0];
    let kernels = report["per_kernel"].as_array().unwrap();
    assert_eq!(
        kernels.iter().map(|kernel| kernel["name"].as_str().unwrap()).collect::<Vec<_>>(),
        ["f_kernel0", "f_kernel1"]
    );
    let sum: f64 = kernels.iter().map(|kernel| kernel["ms"].as_f64().unwrap()).sum();
    // One launch of each would be a hundredth of the whole.
    assert!(sum > report["fused_ms"].as_f64().unwrap() / 25.0, "{report}");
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
