//! What lowering makes of each dialect, against LLVM's results and MLIR's maps.

mod calls;
mod corpus;
mod exports;
mod hard_input;
mod named;
mod reach;
mod stablehlo;
mod structure;
mod tosa;
mod well_formed;

use std::collections::BTreeSet;

use fusescope_analysis::compare;
use fusescope_interp::{self as interp, Argument, Inputs, Outputs, Params};
use fusescope_ir::{Node, Opaque, Program, walk};
use fusescope_lower::document::Document;
use fusescope_planner::{Settings, Target};

use crate::llvm::{self, Call};
use crate::original::Original;
use crate::support::{SEPARATOR, params, read, tool};

const FIXTURES: [&str; 6] = [
    include_str!("calls.mlir"),
    include_str!("aggregates.mlir"),
    include_str!("control.mlir"),
    include_str!("linalg.mlir"),
    include_str!("tensors.mlir"),
    include_str!("vectors.mlir"),
];

fn fixtures() -> String {
    [FIXTURES.join(SEPARATOR), tosa::every_operation()].join(SEPARATOR)
}

fn opaque_nodes(program: &Program) -> Vec<&Opaque> {
    let mut nodes = Vec::new();
    walk(&program.body, &mut |node| {
        if let Node::Opaque(opaque) = node {
            nodes.push(opaque);
        }
    });
    nodes
}

/// The operations of a dialect that the manual's table of modelled ones lists.
fn documented(dialect: &str) -> BTreeSet<&'static str> {
    let manual = include_str!("../../../../docs/dialects.md");
    let table = manual.split("## What is modelled").nth(1).and_then(|rest| rest.split("\n## ").next()).unwrap();
    let rows = table.lines().filter_map(|row| row.strip_prefix(&format!("| `{dialect}`"))?.split('|').nth(1));
    rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect()
}

fn seeded_run(program: &Program) -> (Inputs, Outputs) {
    let inputs = Inputs::choose(program, &Params::new(), Vec::new(), 1).unwrap();
    let outputs = interp::run(program, &inputs).unwrap();
    (inputs, outputs)
}

/// Each chunk after these passes, without the module around it.
fn rewritten(text: &str, passes: &[&str]) -> Option<Vec<String>> {
    let flags = [&["--split-input-file", "--mlir-print-local-scope"], passes].concat();
    let printed = String::from_utf8(tool("mlir-opt-22", &flags, text)?.output).unwrap();
    let inside = |chunk: &str| chunk.lines().filter(|line| line.starts_with(' ')).collect::<Vec<_>>().join("\n") + "\n";
    Some(printed.split(SEPARATOR).map(inside).collect())
}

/// The first function of each chunk must give, in the interpreter, the bits that LLVM gives after `passes`. So must
/// its generic form.
fn check_against_llvm(text: &str, passes: &[&str]) {
    let (Some(prepared), Some(generic)) = (rewritten(text, passes), rewritten(text, &["--mlir-print-op-generic"]))
    else {
        return;
    };
    let mut faults = Vec::new();
    let mut runs = Vec::new();
    for ((chunk, prepared), generic) in text.split(SEPARATOR).zip(&prepared).zip(&generic) {
        let (document, generic) = (read(chunk), read(generic));
        let program = &document.functions[0].program;
        let outcome = Inputs::choose(program, &Params::new(), Vec::new(), 1).and_then(|inputs| {
            let outputs = interp::run(program, &inputs)?;
            let again = interp::run(&generic.functions[0].program, &inputs)?;
            faults.extend(
                compare::outputs(program, &outputs, &again).map(|it| format!("@{}, generic: {it}", program.name)),
            );
            Ok((inputs, outputs))
        });
        match outcome {
            Ok((inputs, outputs)) => runs.push((Document::read(prepared, false), inputs, outputs)),
            Err(error) => faults.push(format!("@{}, line {}: {error}", program.name, error.at.line)),
        }
    }
    let calls: Vec<Call> =
        runs.iter().map(|(document, inputs, expected)| Call { document, inputs, expected }).collect();
    for (call, theirs) in calls.iter().zip(llvm::run(&calls).unwrap_or_default()) {
        let difference = compare::outputs(call.program(), call.expected, &theirs);
        faults.extend(difference.map(|difference| format!("@{}: {difference}", call.program().name)));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn linalg_on_tensors_computes_what_llvm_does() {
    check_against_llvm(include_str!("linalg.mlir"), &[]);
}

#[test]
fn softmax_and_packing_compute_what_llvm_does() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracles/lowering/decompose.mlir");
    let library = format!("--transform-preload-library=transform-library-paths={script}");
    check_against_llvm(include_str!("aggregates.mlir"), &[&library, "--transform-interpreter"]);
}

/// LLVM decomposes only tiles of constant size.
#[test]
fn tiles_of_a_size_that_is_given_are_those_of_the_same_constant() {
    let run = |size: &str, extent: &str, tiles: &str| {
        let packed = format!("tensor<{tiles}x3x2x{extent}xf32>");
        let tiling = format!("outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, {size}]");
        let (tile_count, tile_size) = if size == "%n" { ("%c2,", "%n") } else { ("", "") };
        let text = format!(
            "func.func @f(%x: tensor<5x7xf32>, %pad: f32, %n: index) -> ({packed}, tensor<5x7xf32>) {{
               %c2 = arith.constant 2 : index
               %e = tensor.empty({tile_count}{tile_size}) : {packed}
               %p = linalg.pack %x padding_value(%pad : f32) {tiling} into %e : tensor<5x7xf32> -> {packed}
               %u = linalg.unpack %p {tiling} into %x : {packed} -> tensor<5x7xf32>
               return %p, %u : {packed}, tensor<5x7xf32>
             }}"
        );
        let program = &read(&text).functions[0].program;
        let inputs = Inputs::choose(program, &params(&[("n", 4)]), Vec::new(), 1).unwrap();
        let outputs = interp::run(program, &inputs).unwrap();
        assert_eq!(Argument::Array(outputs.results[1].clone()), inputs.arguments[0]);
        outputs
    };
    assert_eq!(run("%n", "?", "?"), run("4", "4", "2"));
}

#[test]
fn tensors_compute_what_llvm_does() {
    check_against_llvm(include_str!("tensors.mlir"), &[]);
}

#[test]
fn vectors_compute_what_llvm_does() {
    check_against_llvm(include_str!("vectors.mlir"), &[]);
}

#[test]
fn control_flow_and_views_compute_what_llvm_does() {
    check_against_llvm(include_str!("control.mlir"), &[]);
}

#[test]
fn calls_counted_loops_and_pools_compute_what_llvm_does() {
    check_against_llvm(include_str!("calls.mlir"), &[]);
}

#[test]
fn fixtures_are_well_formed_and_keep_their_results_when_fused() {
    let mut faults = Vec::new();
    let text = fixtures();
    for chunk in text.split(SEPARATOR) {
        let document = read(chunk);
        let program = &document.functions[0].program;
        well_formed::check(program).unwrap();
        let original = Original { runs: vec![seeded_run(program)], document };
        for target in [Target::Cpu, Target::Gpu] {
            let fault = original.fuse(&Settings { target, ..Settings::default() }).err();
            faults.extend(fault.map(|fault| format!("@{}: {fault}", original.program().name)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
