//! `verify`: its output and its exit statuses.

use serde_json::json;

use crate::{Desk, sample};

const HALVE: &str = "func.func @f(%A: memref<2xf32>) {
  %k = arith.constant 0.5 : f32
  affine.store %k, %A[1] : memref<2xf32>
  return
}
";

fn after(pass: &str, text: &str) -> String {
    format!("// -----// IR Dump After Pass ({pass}) //----- //\n{text}\n")
}

#[test]
fn two_files_are_proved_or_refuted() {
    let desk = Desk::with(&["blur"]);
    desk.run("fuse blur.mlir -o fused.mlir").exits(0);
    desk.run("verify blur.mlir fused.mlir").exits(0).prints("@blur: proved for all sizes\n");

    desk.write("a.mlir", HALVE);
    let wrong = HALVE.replace("0.5", "0x7F800000");
    let text = desk.pipe("verify a.mlir - --allow-unknown", &wrong).exits(1);
    text.prints("@f: differs: %A[1] should be 0.5, and is inf").prints("--> a.mlir:3:3").prints("<stdin>:3:3");
    let object = desk.pipe("verify a.mlir - --format json", &wrong).exits(1).json().remove(0);
    let fields = ["function", "pass", "result", "scope", "reason"].map(|field| object[field].clone());
    assert_eq!(json!(fields), json!(["f", null, "differs", "these sizes", null]));
    let fields = ["buffer", "element", "expected", "got", "line"].map(|field| object["witness"][field].clone());
    assert_eq!(json!(fields), json!(["%A", [1], 0.5, "inf", 3]));
}

#[test]
fn a_dump_names_the_first_pass_at_fault_and_those_that_cannot_be_told() {
    let desk = Desk::with(&[]);
    let opaque = |text: &str| text.replace("  return", "  \"my.op\"() : () -> ()\n  return");
    desk.write("a.mlir", HALVE);
    desk.write("good.txt", after("one", HALVE) + &after("two", HALVE));
    desk.run("verify good.txt").exits(0).prints("No pass").tells("the first pass, one, is not judged");
    assert_eq!(desk.run("verify a.mlir good.txt --format json").exits(0).json().len(), 2);

    desk.write("vague.txt", after("one", HALVE) + &after("two\x1b[2J", &opaque(HALVE)));
    desk.run("verify vague.txt").exits(1).prints("kept by two\\u{1b}[2J (chunk 1).");
    desk.run("verify vague.txt --allow-unknown").exits(0);

    let steps = [("one", "0.5"), ("two", "1.5"), ("three", "2.5")];
    desk.write("bad.txt", steps.map(|(pass, value)| after(pass, &HALVE.replace("0.5", value))).concat());
    desk.run("verify bad.txt").exits(1).prints("The first pass at fault is two (chunk 1), in @f.");
    assert_eq!(desk.run("verify bad.txt --chunk 2 --format json").exits(1).json()[0]["pass"], "three");
}

#[test]
fn bad_input_and_wrong_usage_are_told_apart() {
    let desk = Desk::with(&["blur", "symbolic_sizes"]);
    desk.write("dump.txt", after("one", sample("blur")));
    desk.write("broken.mlir", HALVE.replace("%k,", "%j,"));
    desk.write("empty.mlir", "");
    desk.run("verify blur.mlir").exits(2).tells("not a dump");
    desk.run("verify dump.txt blur.mlir").exits(2).tells("comes before");
    desk.run("verify - -").exits(2);
    desk.run("verify blur.mlir blur.mlir --param rows=3").exits(2).tells("no argument or size");
    desk.run("verify symbolic_sizes.mlir symbolic_sizes.mlir --param rows=0.5").exits(2);
    desk.run("verify blur.mlir broken.mlir --allow-unknown").exits(1).tells("broken.mlir:3:16: error");
    desk.run("verify blur.mlir blur.mlir --func other").exits(1).tells("there is no function");
    desk.run("verify empty.mlir blur.mlir").exits(1).tells("there is no function");
    desk.run("verify blur.mlir empty.mlir").exits(1).prints("has no function of this name");
    desk.run("verify blur.mlir absent.mlir").exits(1);
}
