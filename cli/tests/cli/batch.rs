use serde_json::Value;

use crate::{Desk, sample};

const OPAQUE: &str = "func.func @f(%a: memref<4xf32>) {\n  \"my.op\"(%a) : (memref<4xf32>) -> ()\n  return\n}\n";

fn files(reports: &[Value]) -> Vec<&str> {
    reports.iter().map(|report| report["file"].as_str().unwrap()).collect()
}

#[cfg(unix)]
#[test]
fn files_come_once_each_in_sorted_order_and_a_bad_one_stops_nothing() {
    let desk = Desk::with(&[]);
    for name in ["in/z.mlir", "in/a/b.mlir", "in/a.mlir", "in/notes.txt"] {
        desk.write(name, sample("needs_shift"));
    }
    desk.write("in/broken.mlir", "func.func @f( {");
    std::os::unix::fs::symlink("..", desk.path("in/a/up")).unwrap();
    let run = desk.run("analyze in/z.mlir in absent.mlir --format json").exits(1);
    let reports = run.tells("in/broken.mlir:1:").tells("absent.mlir: No such file").tells("5 files, 2 failed").json();
    assert_eq!(files(&reports), ["absent.mlir", "in/a.mlir", "in/a/b.mlir", "in/broken.mlir", "in/z.mlir"]);
    assert_eq!(reports[0]["diagnostics"][0]["severity"], "error");
    assert_eq!(reports[4]["functions"][0]["name"], "needs_shift");
}

#[test]
fn a_folder_with_no_input_is_an_error() {
    Desk::with(&[]).run("analyze .").exits(1).tells("no .mlir file");
}

#[test]
fn any_number_of_jobs_prints_the_same_bytes() {
    let desk = Desk::with(&["harris", "softmax"]);
    (0..80).for_each(|copy| desk.write(format!("{copy}.mlir"), [sample("needs_shift"), "}", OPAQUE][copy % 3]));
    let [one, many] = [1, 5].map(|jobs| desk.run(&format!("analyze . --jobs {jobs}")).exits(1));
    assert_eq!((one.out, one.err), (many.out, many.err));
}

#[test]
fn the_summary_names_the_largest_missed_gains_first() {
    let desk = Desk::with(&["pointwise"]);
    desk.write("longer.mlir", sample("pointwise").replace("4096", "40960000"));
    desk.write("slower.mlir", include_str!("../../../analyzer/tests/analysis/priced/conv_relu_conv.mlir"));
    let run = desk.run("analyze . --target gpu --forbid 1,2").exits(0);
    let missed: Vec<_> = run.out.lines().skip_while(|line| *line != "largest missed gains:").skip(1).collect();
    assert!(missed[0].contains("longer.mlir:") && missed[0].contains("nests 1 and 2"), "{missed:#?}");
    assert!(missed.iter().any(|line| line.contains("pointwise.mlir:")), "{missed:#?}");
    // Fusing its convolutions would save traffic, and lose time.
    assert!(
        run.out.contains("tiled kernel") && !missed.iter().any(|line| line.contains("tiled kernel")),
        "{}",
        run.out
    );
}

#[test]
fn deny_fails_only_on_the_chosen_findings() {
    let desk = Desk::with(&["blur"]);
    desk.write("opaque.mlir", OPAQUE);
    desk.write("out-of-bounds.mlir", sample("blur").replace("%x + 2", "%x + 3"));
    let between = "  \"my.op\"(%x) : (memref<33xf32>) -> ()\n  affine.for %i = 0 to 32";
    desk.write("unknown.mlir", sample("needs_shift").replace("  affine.for %i = 0 to 32", between));
    desk.run("analyze .").exits(0);
    for finding in ["opaque", "out-of-bounds", "unknown"] {
        desk.run(&format!("analyze {finding}.mlir --deny {finding}")).exits(1).tells(&format!("{finding}.mlir:"));
    }
    desk.run("analyze blur.mlir opaque.mlir --deny out-of-bounds,unknown").exits(0);
}

#[test]
fn a_baseline_catches_a_lost_fusion_and_grown_traffic() {
    let desk = Desk::with(&["blur", "needs_shift"]);
    desk.write("baseline.jsonl", desk.run("analyze . --format json").exits(0).out);
    let check =
        |flags: &str| desk.run(&format!("analyze blur.mlir needs_shift.mlir --baseline baseline.jsonl {flags}"));
    check("").exits(0);
    check("--forbid 0,1").exits(1).tells("blur.mlir:17: @blur: nests 0 and 1 were fused in the baseline");
    desk.write(
        "needs_shift.mlir",
        sample("needs_shift").replace("33", "330").replace("<32", "<329").replace(" 32 ", " 329 "),
    );
    let grown = check("").exits(1).tells("@needs_shift: traffic grew from");
    assert!(!grown.err.contains("were fused") && !grown.err.contains("@blur"), "{}", grown.err);
}

#[test]
fn a_baseline_follows_nests_through_edits() {
    let desk = Desk::with(&["needs_shift"]);
    let sizeless =
        |text: &str| text.replace("%x: memref<33xf32>,", "%n: index, %y: memref<?xf32>, %x: memref<33xf32>,");
    desk.write("baseline.jsonl", desk.run("analyze needs_shift.mlir --format json").out);
    let extra = "  %c = arith.constant 1.0 : f32\n  affine.for %i = 0 to %n {\n    affine.store %c, %y[%i] : memref<?xf32>\n  }\n";
    let first = "  affine.for %i = 0 to 33";
    desk.write("moved.mlir", sizeless(sample("needs_shift")).replace(first, &format!("{extra}{first}")));
    desk.run("analyze moved.mlir --baseline baseline.jsonl").exits(0);
    desk.run("analyze moved.mlir --baseline baseline.jsonl --forbid 1,2").exits(1).tells("nests 1 and 2 were fused");
}

#[test]
fn a_baseline_that_could_check_nothing_is_refused() {
    let desk = Desk::with(&["blur", "needs_shift", "pointwise"]);
    desk.write("other.jsonl", desk.run("analyze blur.mlir --format json").out);
    desk.run("analyze needs_shift.mlir pointwise.mlir --baseline other.jsonl").exits(1).tells("no file was compared");
    desk.run("analyze blur.mlir pointwise.mlir --baseline other.jsonl").exits(0).tells("1 file had no baseline");
    desk.run("analyze blur.mlir --baseline blur.mlir").exits(1).tells("not the output of `analyze --format json`");
}
