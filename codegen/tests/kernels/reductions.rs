//! Reductions that share a pass, and those of 16-bit floats.

use fusescope_codegen::{Backend, Tuning};
use fusescope_mapping::Style;
use fusescope_run::outputs;

use crate::graph::{Graph, SYMBOL};
use crate::support::{Case, setups};

pub fn softmax(rows: i64, length: i64) -> Case {
    let mut graph = Graph::new("ij", [rows, length]);
    let x = graph.argument("x", "ij");
    let result = graph.softmax(&x);
    graph.case(&[&result])
}

/// As PyTorch has it: an infinite maximum is not taken off.
fn log_sum_exp(rows: i64, length: i64) -> Case {
    let mut graph = Graph::new("ij", [rows, length]);
    let x = graph.argument("x", "ij");
    let maximum = graph.maximum(&x, "i");
    let body = "%size = math.absf %a : T
                %infinity = arith.constant 0x7F800000 : T
                %zero = arith.constant 0.0 : T
                %is_infinite = arith.cmpf oeq, %size, %infinity : T
                %r = arith.select %is_infinite, %zero, %a : T";
    let shift = graph.map(&[&maximum], "i", body);
    let exponentials = graph.exponentials(&x, &shift);
    let sum = graph.sum(&exponentials, "i");
    let result = graph.map(&[&sum, &shift], "i", "%l = math.log %a : T\n%r = arith.addf %l, %b : T");
    graph.case(&[&result])
}

/// The three gradients of a norm.
pub fn rows_and_columns(rows: i64, columns: i64) -> Case {
    let mut graph = Graph::new("ij", [rows, columns]);
    let [x, dy] = ["x", "dy"].map(|name| graph.argument(name, "ij"));
    let x = graph.map(&[&x], "ij", "%r = math.tanh %a : T");
    let (along, down) = (graph.product(&x, &dy, "i"), graph.product(&x, &dy, "j"));
    let dx = graph.map(&[&dy, &x, &along], "ij", "%p = arith.mulf %b, %c : T\n%r = arith.subf %a, %p : T");
    let bias = graph.sum(&dy, "j");
    graph.case(&[&dx, &down, &bias])
}

#[test]
fn a_long_row_finds_its_maximum_and_its_sum_in_one_pass() {
    let awkward = |place: &[usize], value| match *place {
        [0, _] | [1, ..9000] => f64::NEG_INFINITY,
        [2, 9000] => f64::INFINITY,
        [3, 9000] => f64::NAN,
        [4, column] => column as f64 / 50.0,
        _ => value,
    };
    for make in [softmax, log_sum_exp] {
        let case = make(SYMBOL, SYMBOL).joined().with(&[("x.0", 6), ("x.1", 9001)]).with_values(0, awkward);
        for (backend, shape) in setups().filter(|setup| *setup != (Backend::OpenCl, Tuning::CARD)) {
            assert_eq!(case.styles(backend, shape), [Style::RescaledRows]);
            case.passes_on(backend, shape);
        }
    }
    log_sum_exp(3, SYMBOL).joined().with(&[("x.1", 0)]).passes_on_each_backend();
}

#[test]
fn a_softmax_whose_rows_outgrow_the_registers_needs_no_scratch() {
    let case = softmax(4096, 32768);
    assert_eq!(case.styles(Backend::Cuda, Tuning::CARD), [Style::RescaledRows]);
    assert_eq!(case.temporary_bytes(), 0);
    assert_eq!(softmax(4096, 4096).joined().styles(Backend::Cuda, Tuning::CARD), [Style::Rows]);
}

#[test]
fn a_long_row_that_only_widens_its_input_is_not_stored() {
    let mut graph = Graph::new("ij", [3, 9000]);
    graph.element = "f16";
    let x = graph.argument("x", "ij");
    graph.element = "f32";
    let wide = graph.map(&[&x], "ij", "%r = arith.extf %a : f16 to T");
    let result = graph.softmax(&wide);
    let case = graph.case(&[&result]).joined();
    assert_eq!(case.temporary_bytes(), 0);
    case.passes_on(Backend::OpenCl, Tuning::CARD);
}

#[test]
fn the_maximum_of_other_values_is_no_shift() {
    let mut graph = Graph::new("ij", [4096, 32768]);
    let [x, y] = ["x", "y"].map(|name| graph.argument(name, "ij"));
    let maximum = graph.maximum(&y, "i");
    let exponentials = graph.exponentials(&x, &maximum);
    let sum = graph.sum(&exponentials, "i");
    assert_eq!(graph.case(&[&sum]).joined().styles(Backend::Cuda, Tuning::CARD), [Style::Rows]);
}

#[test]
fn the_kernel_of_rows_starts_the_sums_of_columns() {
    let large = rows_and_columns(8192, 1024);
    assert_eq!(large.styles(Backend::Cuda, Tuning::CARD)[0], Style::RowsAndColumns);
    assert!(large.temporary_bytes() <= 2 * 8192 * 1024 * 4 / 8);
    let symbolic = rows_and_columns(SYMBOL, 40).with(&[("x.0", 37), ("dy.0", 37)]);
    for case in [rows_and_columns(1031, 67), symbolic].map(Case::joined) {
        let styles = case.styles(Backend::OpenCl, Tuning::CPU);
        assert!(styles.contains(&Style::RowsAndColumns), "{styles:?}");
        case.passes_on_each_backend();
    }
}

#[test]
fn columns_that_need_the_rows_results_wait_for_them() {
    let mut graph = Graph::new("ij", [131, 131]);
    let x = graph.argument("x", "ij");
    let down = graph.sum(&x, "j");
    let along = graph.product(&x, &down, "i");
    let case = graph.case(&[&along, &down]).joined();
    assert!(!case.styles(Backend::OpenCl, Tuning::CPU).contains(&Style::RowsAndColumns));
    case.passes_on_each_backend();
}

#[test]
fn sums_of_16_bit_floats_do_not_stall_unless_they_are_exact() {
    let mut graph = Graph::new("ij", [2, 1000]);
    graph.element = "bf16";
    let x = graph.argument("x", "ij");
    let sum = graph.sum(&x, "i");
    // With eight bits, 256 + 1 is 256.
    for (exact, expected) in [(false, 1000.0), (true, 256.0)] {
        let case = Case { exact, ..graph.case(&[&sum]).with_values(0, |_, _| 1.0) };
        for (backend, shape) in setups() {
            let results = outputs(&case.program, &case.emit(backend, shape), &case.inputs()).unwrap().results;
            assert_eq!(results[0].value(1), expected, "{backend} with {shape}");
        }
        case.passes_on_each_backend();
    }
}

#[test]
fn a_join_that_is_given_up_leaves_16_bit_sums_wide() {
    let mut graph = Graph::new("ij", [12, 4000]);
    graph.element = "bf16";
    let x = graph.argument("x", "ij");
    let along = graph.sum(&x, "i");
    let negated = graph.map(&[&along], "i", "%r = arith.negf %a : T");
    graph.element = "f32";
    let down = graph.reduce(&[&x], "j", "0.0", "%w = arith.extf %a : bf16 to T\n%r = arith.addf %old, %w : T");
    graph.case(&[&negated, &down]).joined().with_values(0, |_, _| 1.0).passes_on_each_backend();
}

#[test]
fn rows_may_have_lengths_that_are_read_from_memory() {
    let case = Case::new(
        "func.func @f(%x: memref<?x64xf32>, %lengths: memref<?xi32>, %out: memref<?x64xf32>) {
           %zero = arith.constant 0 : index
           %one = arith.constant 1 : index
           %start = arith.constant 0.0 : f32
           %rows = memref.dim %x, %zero : memref<?x64xf32>
           scf.for %i = %zero to %rows step %one {
             %stored = memref.load %lengths[%i] : memref<?xi32>
             %length = arith.index_cast %stored : i32 to index
             %sum = scf.for %j = %zero to %length step %one iter_args(%old = %start) -> f32 {
               %value = memref.load %x[%i, %j] : memref<?x64xf32>
               %power = math.exp %value : f32
               %new = arith.addf %old, %power : f32
               scf.yield %new : f32
             }
             scf.for %j = %zero to %length step %one {
               %value = memref.load %x[%i, %j] : memref<?x64xf32>
               %share = arith.divf %value, %sum : f32
               memref.store %share, %out[%i, %j] : memref<?x64xf32>
             }
           }
           return
         }",
    );
    case.with(&[("x.0", 40), ("lengths.0", 40), ("out.0", 40)]).passes_on_each_backend();
}
