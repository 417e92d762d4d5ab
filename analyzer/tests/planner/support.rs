//! Small programs from a line for each nest, and plans that have been held to the interpreter.

use fusescope_analysis::compare;
use fusescope_interp::Params;
use fusescope_ir::{Id, Node, Program, walk};
use fusescope_lower::document::Document;
use fusescope_planner::{self as fusion, Outcome, Plan, Settings, Target};

pub fn read(text: &str) -> Program {
    let mut document = Document::read(text, false);
    assert!(!document.has_errors(), "{:?}\n{text}", document.diagnostics);
    document.functions.pop().unwrap().program
}

/// Each nest is `T[%i, %j] = A[%i, %j] + …` over the square that leaves the given margin. `A` to `D` are arguments,
/// and `T` to `V` temporaries.
pub fn squares(size: usize, nests: &[(usize, &str)]) -> Program {
    let ty = format!("memref<{size}x{size}xf32>");
    let arguments = ["A", "B", "C", "D"].map(|name| format!("%{name}: {ty}")).join(", ");
    let mut text = format!("func.func @f({arguments}, %v0: f32) {{\n");
    text.extend(["T", "U", "V"].map(|name| format!("%{name} = memref.alloc() : {ty}\n")));
    for (margin, line) in nests {
        let (stored, sum) = line.split_once(" = ").unwrap();
        let (end, terms) = (size - margin, sum.split_inclusive(']').map(|term| term.trim_start_matches(" + ")));
        text += &format!("affine.for %i = {margin} to {end} {{\naffine.for %j = {margin} to {end} {{\n");
        let mut count = 0;
        for term in terms {
            text += &format!("%l{count} = affine.load %{term} : {ty}\n");
            text += &format!("%v{} = arith.addf %v{count}, %l{count} : f32\n", count + 1);
            count += 1;
        }
        text += &format!("affine.store %v{count}, %{stored} : {ty}\n}}\n}}\n");
    }
    read(&(text + "return\n}\n"))
}

pub fn on(target: Target) -> Settings {
    Settings { target, ..Settings::default() }
}

/// A plan that passed the checker at the first try. It is not run.
pub fn planned(program: &Program, settings: &Settings) -> Plan {
    let plan = fusion::plan(program, settings);
    assert_eq!(plan.warnings, [""; 0], "{}", program.name);
    plan
}

pub fn verified(program: &Program, settings: &Settings) -> Plan {
    let plan = planned(program, settings);
    let comparison = compare::programs(program, &plan.fused, &Params::new(), 0).unwrap();
    assert_eq!(comparison.difference, None, "{}", program.name);
    plan
}

pub fn groups(plan: &Plan) -> Vec<Vec<usize>> {
    plan.groups.iter().map(|group| group.iter().map(|nest| nest.position()).collect()).collect()
}

pub fn outcome(plan: &Plan, source: usize, destination: usize) -> &Outcome {
    plan.outcomes.iter().find(|it| (it.source.position(), it.destination.position()) == (source, destination)).unwrap()
}

/// The shape of each buffer that the fused program allocates.
pub fn scratch(plan: &Plan) -> Vec<Vec<i64>> {
    let mut shapes = Vec::new();
    walk(&plan.fused.body, &mut |node| {
        if let Node::Allocate(buffer) = node {
            shapes.push(plan.fused.buffers[*buffer].shape.iter().map(|x| x.as_constant().unwrap()).collect());
        }
    });
    shapes
}
