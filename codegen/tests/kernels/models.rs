//! What models ask of a run: data of a trained scale, weights that the file elides, and quantised outputs.

use std::fmt::Write;

use fusescope_codegen::{Backend, Tuning};
use fusescope_interp::{self as interp, Array};
use fusescope_manifest::BufferOrigin;
use fusescope_run::judge;

use crate::support::Case;

const TOKENS: usize = 8;
const WIDTH: usize = 64;
const LAYERS: usize = 12;

/// Layers of `gain · norm(x · weight + bias) / sqrt(variance)`, none of whose constants the file holds.
fn model() -> Case {
    let (x, vector, rows) =
        (format!("tensor<{TOKENS}x{WIDTH}xf32>"), format!("tensor<{WIDTH}xf32>"), format!("tensor<{TOKENS}xf32>"));
    let matrix = format!("tensor<{WIDTH}x{WIDTH}xf32>");
    let mut text = format!(
        "#all = affine_map<(i, j) -> (i, j)>
         #row = affine_map<(i, j) -> (i)>
         #column = affine_map<(i, j) -> (j)>
         func.func @f(%x0: {x}) -> {x} {{
           %empty = tensor.empty() : {x}
           %square = tensor.empty() : {matrix}
           %zeros = arith.constant dense<0.0> : {rows}
           %width = arith.constant {WIDTH}.0 : f32"
    );
    for (n, next) in (0..LAYERS).zip(1..) {
        write!(
            text,
            r#"
           %weight{n} = arith.constant dense_resource<__elided__> : {matrix}
           %bias{n} = arith.constant dense_resource<bias{n}> : {vector}
           %gain{n} = arith.constant dense_resource<gain{n}> : {vector}
           %variance{n} = arith.constant dense_resource<__elided__> : {vector}
           %t{n} = linalg.transpose ins(%weight{n} : {matrix}) outs(%square : {matrix}) permutation = [1, 0]
           %b{n} = linalg.broadcast ins(%bias{n} : {vector}) outs(%empty : {x}) dimensions = [0]
           %y{n} = linalg.matmul ins(%x{n}, %t{n} : {x}, {matrix}) outs(%b{n} : {x}) -> {x}
           %s{n} = linalg.generic {{indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}}
               ins(%y{n} : {x}) outs(%zeros : {rows}) {{
             ^bb0(%y: f32, %old: f32):
               %yy = arith.mulf %y, %y : f32
               %new = arith.addf %old, %yy : f32
               linalg.yield %new : f32
           }} -> {rows}
           %x{next} = linalg.generic
               {{indexing_maps = [#all, #row, #column, #column, #all], iterator_types = ["parallel", "parallel"]}}
               ins(%y{n}, %s{n}, %gain{n}, %variance{n} : {x}, {rows}, {vector}, {vector}) outs(%empty : {x}) {{
             ^bb0(%y: f32, %sum: f32, %gain: f32, %variance: f32, %old: f32):
               %mean = arith.divf %sum, %width : f32
               %both = arith.mulf %mean, %variance : f32
               %scale = math.rsqrt %both : f32
               %normed = arith.mulf %y, %scale : f32
               %new = arith.mulf %normed, %gain : f32
               linalg.yield %new : f32
           }} -> {x}"#
        )
        .unwrap();
    }
    Case::new(&format!("{text}\nreturn %x{LAYERS} : {x}\n}}"))
}

fn root_mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(|value| value * value).sum::<f64>() / count).sqrt()
}

#[test]
fn seeded_weights_keep_the_rows_of_a_deep_model_apart() {
    let case = model();
    let inputs = case.inputs();
    assert_eq!(inputs.constants.len(), 4 * LAYERS);
    for weight in inputs.constants.values().filter(|array| array.shape.len() == 2) {
        let gain = root_mean_square((0..weight.len()).map(|at| weight.value(at))) * (WIDTH as f64).sqrt();
        assert!((0.9..1.1).contains(&gain), "{gain}");
    }
    let output = &interp::run(&case.program, &inputs).unwrap().results[0];
    let size = root_mean_square((0..output.len()).map(|at| output.value(at)));
    let apart = root_mean_square((WIDTH..output.len()).map(|at| output.value(at) - output.value(at - WIDTH)));
    assert!((0.5..2.0).contains(&size) && apart > 0.5 * size, "rows of size {size} are {apart} apart");
}

#[test]
fn elided_weights_are_named_by_the_manifest_and_seeded_by_a_run() {
    let case = model();
    let emitted = case.emit(Backend::OpenCl, Tuning::CPU);
    let constants = emitted.manifest.buffers.iter().filter(|it| matches!(it.origin, BufferOrigin::Constant { .. }));
    assert_eq!((constants.count(), emitted.elided.len(), emitted.all_files().count()), (4 * LAYERS, 4 * LAYERS, 2));
    crate::support::setups().take(1).for_each(|(backend, shape)| case.passes_on(backend, shape));
}

#[test]
fn a_quantised_norm_passes() {
    Case::named("quantize").passes_on_each_backend();
}

#[test]
fn only_an_integer_at_a_tie_may_be_off_and_only_by_one() {
    let case = Case::named("quantize");
    let inputs = case.inputs();
    let right = interp::run(&case.program, &inputs).unwrap();
    let passes_with = |is_picked: &dyn Fn(&Array, usize) -> bool, value: u8| {
        let mut outputs = right.clone();
        let integers = &mut outputs.results[0];
        let at = (0..integers.len()).find(|at| is_picked(integers, *at)).unwrap();
        integers.bytes[at] = value;
        judge(&case.program, &inputs, &outputs).unwrap().mismatch.is_none()
    };
    assert!(passes_with(&|array, at| array.value(at) == 127.0, 126));
    assert!(!passes_with(&|array, at| array.value(at) == 127.0, 125));
    assert!(!passes_with(&|array, at| array.value(at) == 50.0, 49));
}

#[test]
fn a_float_that_is_already_whole_lies_at_no_tie() {
    let case = Case::new(
        "func.func @f(%a: memref<8xf32>, %out: memref<8xi32>) {
           %ten = arith.constant 10.0 : f32
           affine.for %i = 0 to 8 {
             %x = affine.load %a[%i] : memref<8xf32>
             %scaled = arith.mulf %x, %ten : f32
             %whole = math.roundeven %scaled : f32
             %integer = arith.fptosi %whole : f32 to i32
             affine.store %integer, %out[%i] : memref<8xi32>
           }
           return
         }",
    );
    let inputs = case.inputs();
    let mut outputs = interp::run(&case.program, &inputs).unwrap();
    outputs.arguments[1].as_mut().unwrap().bytes[0] -= 1;
    assert!(judge(&case.program, &inputs, &outputs).unwrap().mismatch.is_some());
}
