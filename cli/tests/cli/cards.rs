//! Finding cards, and loading and launching kernels on them, against the drivers of `tests/stand_in`.

use std::path::{Path, PathBuf};

use fusescope_testing::{missing, run_tool};
use serde_json::Value;

use crate::{BINARY, Desk, Outcome};

const RUN: &str = "run --machine h100 --shape card";

fn in_checkout(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(relative)
}

fn compile(desk: &Desk, source: &str, library: &str) -> Option<()> {
    let mut compiler = desk.command("c++");
    compiler
        .args(["-shared", "-fPIC", "-pthread", "-I.", "-o", library, "-I"])
        .arg(in_checkout("codegen/tests/emulator"));
    Outcome::from(run_tool(compiler.arg(in_checkout("cli/tests/stand_in").join(source)))?).exits(0);
    Some(())
}

/// A folder with CUDA's driver, which can run the kernels of one file there.
struct Card(Desk);

impl Card {
    fn new(desk: Desk, runnable: Option<&str>) -> Option<Self> {
        if !in_checkout(".tools").exists() {
            missing("NVRTC is not in .tools");
            return None;
        }
        let mut twins = "#define TWINS".to_owned();
        if let Some(name) = runnable {
            desk.run(&format!("emit {name}.mlir --machine h100 --target cuda -o .")).exits(0);
            let manifest: Value = serde_json::from_str(&desk.read(&format!("{name}.json"))).unwrap();
            let kernels = manifest["kernels"].as_array().unwrap().iter();
            twins.extend(kernels.map(|kernel| format!(" TWIN({})", kernel["name"].as_str().unwrap())));
            twins += &format!("\n#include \"{name}.cu\"");
        }
        desk.write("twins.h", twins + "\n");
        compile(&desk, "cuda.cpp", "libcuda.so").map(|()| Self(desk))
    }

    /// An H100 with a recent driver, but for `settings`. Only pip's folders have NVRTC.
    fn run(&self, settings: &[(&str, &str)], arguments: &str) -> Outcome {
        let mut command = self.0.command(BINARY);
        command
            .env("LD_LIBRARY_PATH", self.0.path(""))
            .env("PATH", in_checkout(".tools/bin"))
            .env_remove("FUSESCOPE_NVRTC");
        command.envs([("CARD", "90"), ("DRIVER", "13000"), ("MOST_THREADS", "1024")]).envs(settings.iter().copied());
        command.args(arguments.split_whitespace()).output().unwrap().into()
    }
}

#[test]
fn each_driver_and_card_gets_code_that_it_loads() {
    let Some(card) = Card::new(Desk::with(&["softmax"]), Some("softmax")) else { return };
    let cases = [
        (("DRIVER", "13000"), "machine code of CUDA 13"),
        (("DRIVER", "12040"), "machine code of CUDA 12"),
        (("CARD", "70"), "machine code of CUDA 12"),
        (("CARD", "150"), "PTX for sm_121"),
    ];
    for (setting, loaded) in cases {
        card.run(&[setting], &format!("{RUN} softmax.mlir"))
            .exits(0)
            .prints("passed on Stand-in card (cuda)")
            .tells(loaded);
    }
}

#[test]
fn scalars_constants_and_the_hosts_steps_reach_the_card() {
    for name in ["host", "symbolic"] {
        let desk = Desk::with(&[]);
        desk.write(
            format!("{name}.mlir"),
            std::fs::read(in_checkout(&format!("codegen/tests/programs/{name}.mlir"))).unwrap(),
        );
        let Some(card) = Card::new(desk, Some(name)) else { return };
        card.run(&[], &format!("{RUN} {name}.mlir")).exits(0).prints("passed on Stand-in card (cuda)");
    }
}

#[test]
fn kernels_that_do_nothing_fail_the_check_and_are_timed() {
    let Some(card) = Card::new(Desk::with(&["softmax"]), None) else { return };
    card.run(&[], &format!("{RUN} softmax.mlir --bench")).exits(1).prints("FAILED on Stand-in card").prints("floor");
}

#[test]
fn tuning_passes_over_a_shape_that_the_card_refuses() {
    let Some(card) = Card::new(Desk::with(&["softmax"]), None) else { return };
    let (fewer, run) = ([("MOST_THREADS", "128")], format!("{RUN} softmax.mlir --no-check"));
    card.run(&fewer, &run).exits(1).tells("OUT_OF_RESOURCES");
    card.run(&fewer, &format!("{run} --tune")).exits(0).prints("--shape threads=128,");
}

#[test]
fn a_card_without_a_compiler_is_not_passed_over_in_silence() {
    let Some(card) = Card::new(Desk::with(&["softmax"]), None) else { return };
    let (absent, why) = ([("FUSESCOPE_NVRTC", "absent.so")], "Stand-in card cannot run CUDA: FUSESCOPE_NVRTC names");
    card.run(&absent, &format!("{RUN} softmax.mlir")).tells(&format!("warning: {why}"));
    card.run(&absent, &format!("{RUN} softmax.mlir --target cuda")).exits(3).tells(why);
    assert_eq!(card.run(&absent, "devices --format json").json()[0]["unusable"][0]["name"], "Stand-in card");
    card.run(&[("DRIVER", "11080")], "devices").prints("driver is for CUDA 11");
}

#[test]
fn a_card_comes_before_an_integrated_gpu_with_more_memory() {
    let desk = Desk::with(&[]);
    let Some(()) = compile(&desk, "opencl.cpp", "opencl.so") else { return };
    let output = desk.command(BINARY).env("OPENCL_DYLIB_PATH", desk.path("opencl.so")).arg("devices").output().unwrap();
    Outcome::from(output).prints("0: card (GPU").prints("1: integrated (GPU").prints("2: processor (CPU");
}
