use fusescope_analysis::samples;
use serde_json::{Value, json};

use crate::{Desk, sample};

#[test]
fn analyze_reports_in_every_format() {
    let desk = Desk::with(&["blur"]);
    let function = desk.function("blur.mlir");
    assert_eq!((&function["name"], &function["plan"]["groups"]), (&json!("blur"), &json!([[0, 1]])));
    assert_eq!(function["candidates"][0]["verdict"], "repairable");
    let text = desk.run("analyze blur.mlir").exits(0).prints("@blur");
    assert!(text.err.is_empty() && !text.out.contains('\x1b'));
    desk.run("analyze blur.mlir --format dot").exits(0).prints("digraph");
    let piped = desk.pipe("analyze - --format json", sample("blur")).exits(0).json();
    assert_eq!((&piped[0]["file"], &piped[0]["functions"][0]), (&json!("<stdin>"), &function));
}

#[test]
fn every_sample_computes_the_same_after_fuse() {
    for sample in samples::ALL {
        let desk = Desk::with(&[sample.name]);
        for target in ["cpu", "gpu"] {
            desk.run(&format!("fuse {}.mlir --target {target} -o fused.mlir", sample.name)).exits(0);
            desk.run(&format!("compare {}.mlir fused.mlir", sample.name)).exits(0).prints(": same");
        }
    }
}

#[test]
fn samples_teach_what_they_say() {
    for sample in samples::ALL {
        let function = Desk::with(&[sample.name]).function(&format!("{}.mlir", sample.name));
        let count = |list: &Value| list.as_array().unwrap().len();
        assert_eq!(count(&function["opaque"]), 0, "{}", sample.name);
        assert_eq!(
            count(&function["plan"]["groups"]),
            1 + usize::from(sample.name == "must_not_fuse"),
            "{}",
            sample.name
        );
    }
    let desk = Desk::with(&["must_not_fuse", "needs_shift", "jacobi"]);
    assert_eq!(desk.function("must_not_fuse.mlir")["candidates"][0]["verdict"], "illegal");
    assert_eq!(desk.function("needs_shift.mlir")["candidates"][0]["verdict"], "repairable");
    assert_eq!(desk.function("jacobi.mlir")["plan"]["inner"], json!([[1, 2]]));
}

#[test]
fn compare_names_the_first_difference_and_what_it_chose() {
    let desk = Desk::with(&["blur", "symbolic_sizes"]);
    let wrong = sample("blur").replace("%y + 2", "%y + 1");
    desk.pipe("compare blur.mlir -", &wrong).exits(1).prints("@blur: differs: %out[0, 0] is ");
    let both = "compare symbolic_sizes.mlir symbolic_sizes.mlir";
    desk.run(&format!("{both} --param rows=3")).exits(0).tells("--param columns=");
    desk.run(&format!("{both} --param depth=3")).exits(2).tells("depth");
    desk.run(&format!("{both} --param rows=4000000 --param columns=4000000")).exits(1).tells("TiB of memory");
    desk.run("compare blur.mlir symbolic_sizes.mlir").exits(1).prints("no function of this name");
    desk.run("compare blur.mlir blur.mlir --func other").exits(1).tells("no function");
}

#[test]
fn explain_treats_an_illegal_pair_as_a_result() {
    let desk = Desk::with(&["must_not_fuse"]);
    desk.run("explain must_not_fuse.mlir 0 1").exits(0).prints("%total");
    desk.run("explain must_not_fuse.mlir 0 7").exits(2).tells("7");
    desk.pipe("explain - 0 1", "func.func @f( {").exits(1).tells("<stdin>:1:");
}

#[test]
fn decisions_change_the_plan_but_never_overrule_the_checker() {
    let desk = Desk::with(&["blur", "must_not_fuse"]);
    assert_eq!(desk.groups("blur.mlir --forbid 0,1"), "[[0],[1]]");
    let pinned = desk.run("analyze must_not_fuse.mlir --pin 0,1 --format json").tells("%total").json();
    assert_eq!(pinned[0]["functions"][0]["plan"]["groups"], json!([[0], [1]]));
    assert_eq!(pinned[0]["functions"][0]["decisions"][0]["status"], "refused");
    desk.run("analyze must_not_fuse.mlir --pin 0,1 --deny decision").exits(1).tells("error: the pin");
    desk.run("analyze blur.mlir --pin 0,1 --deny decision").exits(0);
}

#[test]
fn options_reach_the_analysis() {
    let desk = Desk::with(&["symbolic_sizes", "pointwise"]);
    assert_eq!(desk.function("symbolic_sizes.mlir")["plan"]["bytes_before"], Value::Null);
    assert!(desk.function("symbolic_sizes.mlir --param rows=9 --param %columns=7")["plan"]["bytes_before"].is_u64());
    assert_eq!(desk.function("pointwise.mlir --target gpu")["plan"]["target"], "gpu");
    assert_ne!(desk.groups("pointwise.mlir --may-alias"), desk.groups("pointwise.mlir"));
}

#[test]
fn func_and_chunk_pick_one_function() {
    let desk = Desk::with(&[]);
    desk.write("two.mlir", [sample("blur"), sample("needs_shift")].join("// -----\n"));
    assert_eq!(desk.function("two.mlir --chunk 1")["name"], "needs_shift");
    assert_eq!(desk.function("two.mlir --func @needs_shift")["chunk"], 1);
    let remarks = |flags: &str| desk.run(&format!("remarks dependences two.mlir {flags}")).exits(0).out;
    assert!(remarks("--chunk 1").starts_with("two.mlir:36:14: remark: dependence from 0 to 0"));
    assert_eq!(remarks("--func blur") + &remarks("--chunk 1"), remarks(""));
    let with_line_feeds = remarks("--chunk 1");
    desk.write("two.mlir", desk.read("two.mlir").replace('\n', "\r"));
    assert_eq!(remarks("--chunk 1"), with_line_feeds);
}

#[test]
fn wrong_usage_exits_with_2() {
    let desk = Desk::with(&["blur", "softmax"]);
    for arguments in [
        "",
        "analyze",
        "analyze blur.mlir --format yaml",
        "analyze blur.mlir --jobs 0",
        "analyze blur.mlir --param n",
        "analyze blur.mlir --pin 1,1",
        "analyze blur.mlir --pin 0,1,0",
        "analyze blur.mlir --save blur.mlir",
        "analyze blur.mlir softmax.mlir --save both.ron",
        "fuse blur.mlir -o blur.ron",
        "remarks everything blur.mlir",
        "emit blur.mlir",
        "compare - -",
    ] {
        assert_eq!(desk.run(arguments).exits(2).tells("error").out, "");
    }
    assert_eq!(desk.list("."), ["blur.mlir", "softmax.mlir"]);
}

#[cfg(target_os = "linux")]
#[test]
fn view_without_a_display_exits_with_3() {
    Desk::with(&["blur"]).run("view blur.mlir").exits(3);
}

#[test]
fn an_installed_binary_brings_its_samples_schema_and_completions() {
    let desk = Desk::with(&[]);
    assert_eq!(desk.run("samples").exits(0).out.lines().count(), samples::ALL.len());
    assert_eq!(desk.run("samples blur").exits(0).out, sample("blur"));
    desk.run("samples -o all").exits(0);
    assert_eq!(desk.read("all/harris.mlir"), sample("harris"));
    desk.write("all/blur.mlir", "// mine");
    desk.run("samples -o all").exits(1).tells("not overwritten");
    assert_eq!(desk.read("all/blur.mlir"), "// mine");
    let schema: Value = serde_json::from_str(&desk.run("schema").exits(0).out).unwrap();
    assert!(schema["properties"]["functions"].is_object());
    desk.run("completions bash").exits(0).prints("--baseline");
    desk.pipe("analyze -", &desk.run("samples --random 7").exits(0).out).exits(0).prints("nest");
}
