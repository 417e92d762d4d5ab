//! `--machine`, and what `devices --measure` makes for it.

use serde_json::Value;

use crate::Desk;

#[test]
fn a_name_picks_the_prices_and_a_card_implies_kernels() {
    let desk = Desk::with(&["softmax"]);
    let plan = |flags: &str| {
        let plan = &desk.function(&format!("softmax.mlir {flags}"))["plan"];
        format!("{} {} {}", plan["machine"], plan["target"], plan["kernels"][0]["shape"]).replace('"', "")
    };
    assert_eq!(plan(""), "cpu cpu loop");
    assert_eq!(plan("--target gpu"), "h100 gpu rows");
    assert_eq!(plan("--machine A100"), "a100 gpu rows");
    assert_eq!(plan("--machine cpu --target gpu"), "cpu gpu rows");
}

#[test]
fn a_machine_that_is_neither_a_name_nor_a_measurement_is_refused() {
    let desk = Desk::with(&["softmax"]);
    desk.write("half.json", "{\n\"name\": \"x\"\n}");
    let refusal = |machine: &str| desk.run(&format!("analyze softmax.mlir --machine {machine}"));
    assert_ne!(refusal("h1000").tells("h1000").tells("rtx4090").status, Some(0));
    assert_ne!(refusal("half.json").tells("half.json").tells("line 3").status, Some(0));
}

#[test]
fn a_measured_device_prices_the_kernels_that_run_launches() {
    let desk = Desk::with(&["attention"]);
    let own = |command: &str| desk.shell(&format!("FUSESCOPE_CACHE=cache $0 {command}")).exits(0);
    own("devices --measure --target opencl -o device.json");
    let device: Value = serde_json::from_str(&desk.read("device.json")).unwrap();
    let plan = &desk.function("attention.mlir --target gpu --machine device.json")["plan"];
    assert_eq!(plan["machine"], device["name"]);

    let run = &own("run attention.mlir --target opencl --bench --format json").json()[0];
    let (planned, launched) = (plan["kernels"].as_array().unwrap(), run["per_kernel"].as_array().unwrap());
    assert_eq!(planned.len(), launched.len());
    for (planned, launched) in planned.iter().zip(launched) {
        assert_eq!(planned["shape"], launched["shape"]);
        let ratio = launched["predicted_ms"].as_f64().unwrap() / planned["seconds"].as_f64().unwrap();
        assert!((ratio - 1e3).abs() < 1.0, "{planned} {launched}");
    }
}
