//! StableHLO as JAX prints it, against the results of `jax.jit`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use fusescope_interp::{self as interp, Array, Inputs, Params};
use fusescope_ir::{ParameterKind, Program, ScalarType};
use fusescope_planner::{Settings, Target};
use fusescope_testing::run_tool;
use tempfile::TempDir;

use super::{documented, hard_input, opaque_nodes, well_formed};
use crate::original::Original;
use crate::support::{files, read, shared};

/// In lines.
const LONGEST: usize = 60;

struct Case {
    name: String,
    custom: String,
    generic: String,
    /// The contents of `.npy` files.
    arguments: Vec<Vec<u8>>,
    results: Vec<Vec<u8>>,
}

static CASES: LazyLock<Option<Vec<Case>>> = LazyLock::new(|| {
    let (here, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), TempDir::new().unwrap());
    let mut export = Command::new(here.join("../.tools/bin/python"));
    let done = run_tool(export.arg(here.join("tests/oracles/lowering/jax_cases/export.py")).arg(folder.path()))?;
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    let case = |path: &Path| {
        let text = |name| std::fs::read_to_string(path.join(name)).unwrap();
        let arrays = |stem| (0..).map_while(|at| std::fs::read(path.join(format!("{stem}{at}.npy"))).ok()).collect();
        Case {
            name: path.file_name().unwrap().to_string_lossy().into_owned(),
            custom: text("main.mlir"),
            generic: text("generic.mlir"),
            arguments: arrays("inputs/arg"),
            results: arrays("expected/result"),
        }
    };
    let mut cases: Vec<Case> = folder.path().read_dir().unwrap().map(|entry| case(&entry.unwrap().path())).collect();
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    Some(cases)
});

fn array(file: &[u8], element: ScalarType) -> Array {
    let mut rest = file;
    let header = npyz::NpyHeader::from_reader(&mut rest).unwrap();
    Array { element, shape: header.shape().iter().map(|extent| *extent as usize).collect(), bytes: rest.to_vec() }
}

fn inputs(case: &Case, program: &Program) -> Inputs {
    let given = program.parameters.iter().zip(&case.arguments).map(|(parameter, file)| match parameter.kind {
        ParameterKind::Buffer(buffer) => Some(array(file, program.buffers[buffer].element)),
        _ => None,
    });
    Inputs::choose(program, &Params::new(), given.collect(), 0).unwrap()
}

/// XLA has its own approximations of functions, and its own order for sums. Narrower floats are computed in `f32`.
fn difference(ours: &Array, theirs: &Array) -> Option<String> {
    if ours.shape != theirs.shape || ours.bytes.len() != theirs.bytes.len() {
        return Some(format!("its shape is {:?}, not {:?}", ours.shape, theirs.shape));
    }
    let agrees = |at: &usize| {
        let (a, b) = (ours.value(*at), theirs.value(*at));
        let is_close = b.is_finite() && (a - b).abs() <= 1e-5 * b.abs().max(0.3);
        ours.bits(*at) == theirs.bits(*at) || ours.element.is_float() && (is_close || a.is_nan() && b.is_nan())
    };
    let at = (0..ours.len()).find(|at| !agrees(at))?;
    Some(format!("{:?} is {}, not {}", ours.subscripts(at), ours.text(at), theirs.text(at)))
}

fn check_each(check: impl Fn(&Case) -> Result<(), String>) {
    let cases = CASES.iter().flatten();
    let faults: Vec<String> = cases.filter_map(|case| Some(format!("{}: {}", case.name, check(case).err()?))).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn both_forms_compute_what_jax_does() {
    check_each(|case| {
        for text in [&case.custom, &case.generic] {
            let program = &read(text).functions[0].program;
            if let Some(node) = opaque_nodes(program).first() {
                return Err(format!("{} is opaque: {}", node.name, node.reason));
            }
            well_formed::check(program)?;
            let outputs = interp::run(program, &inputs(case, program)).map_err(|error| error.to_string())?;
            assert_eq!(outputs.results.len(), case.results.len());
            for (position, (ours, theirs)) in outputs.results.iter().zip(&case.results).enumerate() {
                difference(ours, &array(theirs, ours.element))
                    .map_or(Ok(()), |it| Err(format!("result {position}: {it}")))?;
            }
        }
        Ok(())
    });
}

/// Without optimisation, planning the longer programs takes minutes. `scripts/check-jax` has them all.
#[test]
fn fusion_keeps_the_results() {
    check_each(|case| {
        if case.custom.lines().count() > LONGEST {
            return Ok(());
        }
        let document = read(&case.custom);
        let inputs = inputs(case, &document.functions[0].program);
        let outputs = interp::run(&document.functions[0].program, &inputs).map_err(|error| error.to_string())?;
        let original = Original { document, runs: vec![(inputs, outputs)] };
        let fuse = |target| original.fuse(&Settings { target, ..Settings::default() }).map(drop);
        [Target::Cpu, Target::Gpu].into_iter().try_for_each(fuse)
    });
}

#[test]
fn each_operation_that_the_manual_lists_is_tried() {
    let Some(cases) = &*CASES else { return };
    for dialect in ["stablehlo", "chlo"] {
        let start = format!("\"{dialect}.");
        let names = cases
            .iter()
            .flat_map(|case| case.generic.split(&start).skip(1))
            .filter_map(|it| it.split_once('"').filter(|it| it.1.starts_with('(')).map(|it| it.0));
        assert_eq!(names.filter(|name| *name != "return").collect::<BTreeSet<_>>(), documented(dialect));
    }
}

#[test]
fn changed_numbers_and_operands_give_well_formed_programs() {
    let Some(cases) = &*CASES else { return };
    let texts =
        cases.iter().flat_map(|case| [&case.custom, &case.generic]).filter(|text| text.lines().count() < LONGEST / 2);
    hard_input::check_changes_to(&texts.cloned().collect::<Vec<_>>());
}

#[test]
fn nothing_is_opaque_in_the_shared_workloads() {
    for (name, text) in shared("workloads/stablehlo").iter().flat_map(|folder| files(folder)) {
        for function in read(&text).functions {
            assert_eq!(opaque_nodes(&function.program), [] as [&fusescope_ir::Opaque; 0], "{name}");
        }
    }
}
