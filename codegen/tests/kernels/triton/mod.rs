//! Triton without a card: its interpreter runs the modules, and its compiler compiles them.

mod python;

use fusescope_analysis::samples;
use fusescope_codegen::{Backend, Error, Tuning};
use fusescope_ir::ScalarType;
use fusescope_testing::seeds;

use crate::graph::SYMBOL;
use crate::programs::generated;
use crate::support::{Case, WORKLOADS};
use crate::{attention, contractions, files, operations, reductions, shapes, variants};
use python::{all_pass, compiled, folders, python, source};

#[test]
fn samples_and_workloads_pass() {
    let sizes = [[5, 331, 19], [70, 64, 32]];
    let workloads = WORKLOADS.iter().flat_map(|name| sizes.map(|sizes| Case::workload(name, "affine", sizes)));
    all_pass(samples::ALL.iter().flat_map(|sample| Case::all(sample.source)).chain(workloads));
}

#[test]
fn generated_programs_pass() {
    all_pass(seeds(40).map(generated));
}

#[test]
fn every_shape_passes() {
    let symbolic = [("a.0", 5), ("a.1", 17), ("b.0", 17), ("b.1", 300)];
    let named = ["host", "convolution", "filters", "layers", "quantize"].map(Case::named);
    let others = [
        Case::named("symbolic").with(&symbolic),
        Case::named("growing").with(&[("steps", 3)]),
        Case::workload("softmax", "affine", [1, 40_000, 1]),
        Case { exact: true, ..Case::workload("matmul", "affine", [9, 21, 7]) },
        reductions::softmax(2, 20_000).joined(),
        reductions::rows_and_columns(19, 40).joined(),
        contractions::product("f32", ["km", "nk", "mn"], [8, 12, 1024]),
        contractions::product("f16", ["mk", "nk", "mn"], [70, 33, 50]),
        contractions::product("f64", ["mk", "kn", "nm"], [20, 33, 50]),
        shapes::transposed_sum([2, 70, 130]),
        variants::negation(SYMBOL, SYMBOL).with(&[("x.0", 5), ("x.1", 12)]),
        variants::negation(SYMBOL, SYMBOL).with(&[("x.0", 0), ("x.1", 12)]),
        files::awkward_names(),
    ];
    all_pass(named.into_iter().chain(others).chain(attention::samples()).chain(attention::hard_cases()));
}

fn operation_tables() -> impl Iterator<Item = Case> {
    let floats = [ScalarType::F16, ScalarType::F32, ScalarType::F64];
    let tables = floats.map(operations::special_floats).into_iter().chain(floats.map(operations::functions));
    tables.chain([8, 64].map(operations::integers)).chain([operations::through_8_bits(ScalarType::F32)])
}

#[test]
fn every_operation_passes() {
    all_pass(operation_tables());
}

#[test]
fn every_operation_and_some_generated_programs_compile_for_both_vendors() {
    let has_constant_sizes = |case: &Case| !source(case).contains("_extent(");
    let exact = Case { exact: true, ..Case::workload("softmax", "affine", [9, 21, 1]) };
    let cases: Vec<_> =
        operation_tables().chain([exact]).chain(seeds(8).map(generated).filter(has_constant_sizes)).collect();
    for target in ["sm_80", "gfx942"] {
        let Some(kernels) = compiled(&cases, target, "first") else { return };
        assert!(kernels.len() >= cases.len() / 2 && kernels.iter().all(|it| it.fits), "{kernels:?}");
    }
}

#[test]
fn products_and_attention_of_16_bit_floats_take_tensor_cores_and_do_not_spill_on_hopper() {
    let cases = [contractions::product("bf16", ["mk", "nk", "mn"], [4096; 3]), attention::narrow("bf16", 4096, 64)];
    for (target, which, instruction) in
        [("sm_90", "all", "wgmma"), ("sm_80", "first", "mma.sync"), ("gfx942", "first", "v_mfma")]
    {
        let Some(kernels) = compiled(&cases, target, which) else { return };
        assert!(["0", "1"].iter().all(|case| kernels.iter().any(|it| it.folder == *case)), "{kernels:?}");
        let is_good = |it: &python::Compiled| {
            (target != "sm_90" || it.spilled_bytes == 0) && it.matrix_instructions == [instruction]
        };
        assert!(kernels.iter().all(is_good), "{target}: {kernels:?}");
    }
}

#[test]
fn a_refusal_gives_its_line_and_names_cuda() {
    let case = operations::through_8_bits(ScalarType::F64);
    let Err(Error::Refused { message, at }) = case.try_emit(Backend::Triton, Tuning::CARD) else {
        panic!("it is emitted")
    };
    assert!(message.ends_with("use --target cuda") && at.line > 2, "{message} at {at:?}");
    case.passes_on(Backend::OpenCl, Tuning::CPU);
}

#[test]
fn the_source_reads_as_before() {
    insta::assert_snapshot!("rms_norm.py", source(&Case::workload("rms_norm", "affine", [4096, 2048, 1])));
}

#[test]
fn wrong_tensors_are_refused_by_name() {
    let script = "
import pathlib, sys, torch
from on_card.modules import Module
call, x = Module.load(pathlib.Path(sys.argv[1])).function, torch.zeros(4, 8)
for pair in [(x.double(), x), (x[:2], x), (torch.zeros(8, 4).T, x), (x.to('meta'), x), (1, x), (x, x)]:
    try:
        call(*pair)
    except (TypeError, ValueError) as error:
        print(error)
";
    let (_root, folders) = folders(&[Case::workload("softmax", "affine", [4, 8, 1])]);
    let Some(told) = python(true, &["-c", script], &folders) else { return };
    let causes = [
        "x must have the dtype",
        "x must have the shape",
        "x must be contiguous",
        "the device",
        "a tensor",
        "overlaps",
    ];
    assert!(told.lines().count() == 6 && told.lines().zip(causes).all(|(line, cause)| line.contains(cause)), "{told}");
}
