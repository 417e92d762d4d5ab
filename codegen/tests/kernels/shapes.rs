//! Each shape of kernel is chosen where it should be, and is right at awkward sizes.

use fusescope_codegen::{Backend, Tuning};
use fusescope_manifest::{BufferOrigin, Step};
use fusescope_mapping::Style;
use fusescope_run::outputs;

use crate::graph::Graph;
use crate::support::{Case, WORKLOADS, has_device, read, wide_cpu};

#[test]
fn each_workload_is_one_kernel_of_its_shape() {
    for (name, shape) in WORKLOADS.into_iter().zip(["pointwise", "rows", "rows", "stencil", "tiles"]) {
        for form in ["affine", "linalg"] {
            for sizes in [[4096, 2048, 1024], [67, 1031, 45]] {
                let case = Case::workload(name, form, sizes);
                // A small stencil fills a card better in overlapped tiles.
                assert!(
                    case.shapes() == [shape] || (name == "blur" && sizes[0] < 100),
                    "{name} in {form} at {sizes:?}"
                );
                let manifest = case.emit(Backend::OpenCl, Tuning::CPU).manifest;
                assert_eq!(manifest.kernels.len(), 1, "{name} in {form} at {sizes:?}");
                assert!(manifest.buffers.iter().all(|buffer| buffer.origin != BufferOrigin::Temporary));
            }
        }
    }
}

#[test]
fn workloads_are_right_at_awkward_sizes() {
    WORKLOADS.iter().for_each(|name| Case::workload(name, "affine", [67, 1031, 19]).passes_everywhere());
}

#[test]
fn workloads_are_right_in_whole_vectors() {
    WORKLOADS.iter().for_each(|name| Case::workload(name, "linalg", [12, 192, 32]).passes_everywhere());
}

#[test]
fn one_element_and_very_long_rows() {
    Case::workload("softmax", "linalg", [1, 1, 1]).passes_on_each_backend();
    Case::workload("matmul", "linalg", [1, 1, 1]).passes_on_each_backend();
    Case::workload("softmax", "affine", [2, 100_003, 1]).passes_everywhere();
}

#[test]
fn a_row_is_read_once() {
    let source =
        Case::workload("softmax", "affine", [4096, 2048, 1]).emit(Backend::Cuda, Tuning::CARD).source().into_owned();
    assert_eq!(source.matches("(&x[").count(), 1, "{source}");
    assert!(source.contains("__shfl_xor_sync"));
}

#[test]
fn long_reductions_are_split() {
    let case = Case::named("reductions");
    assert_eq!(case.shapes().iter().filter(|shape| *shape == "partials").count(), 2, "{:?}", case.shapes());
    case.passes_on_each_backend();
}

#[test]
fn partial_results_grow_with_the_hosts_loop() {
    let case = Case::named("growing").with(&[("steps", 3)]);
    assert!(case.shapes().contains(&"partials".to_owned()), "{:?}", case.shapes());
    case.passes_on_each_backend();
}

#[test]
fn convolutions_are_tiled() {
    let case = Case::named("convolution");
    assert_eq!(case.shapes().last().unwrap(), "tiles");
    case.passes_on_each_backend();
}

#[test]
fn small_filters_and_loaded_scalars_join_one_stencil() {
    let sizes = [("38x", "514x"), ("36x", "512x"), ("x70x", "x1026x"), ("x68x", "x1024x")];
    let case =
        Case::new(&sizes.iter().fold(read("tests/programs/filters.mlir"), |text, (old, new)| text.replace(old, new)));
    assert_eq!(case.shapes(), ["stencil"]);
    Case::named("filters").passes_on_each_backend();
}

#[test]
fn one_set_of_kernels_serves_every_size() {
    let mut case = Case::named("symbolic");
    assert_eq!(case.shapes(), ["tiles", "rows"]);
    for [rows, depth, columns] in [[131, 17, 259], [0, 3, 5], [1, 0, 1]] {
        case = case.with(&[("a.0", rows), ("a.1", depth), ("b.0", depth), ("b.1", columns)]);
        case.passes_on_each_backend();
    }
}

#[test]
fn the_host_runs_a_sequential_loop() {
    let case = Case::named("host");
    let steps = case.emit(Backend::OpenCl, Tuning::CARD).manifest.steps;
    assert!(
        matches!(steps[..], [.., Step::Read { .. }, _, Step::Loop { .. }] | [.., Step::Read { .. }, Step::Loop { .. }]),
        "{steps:?}"
    );
}

#[test]
fn temporaries_are_reused() {
    let case = Case::named("layers");
    let buffers = case.emit(Backend::OpenCl, Tuning::CARD).manifest.buffers;
    let held: Vec<_> =
        buffers.iter().filter(|it| it.origin == BufferOrigin::Temporary).map(|it| it.holds.len()).collect();
    assert_eq!(held, [2, 1]);
    crate::support::setups().take(1).for_each(|(backend, shape)| case.passes_on(backend, shape));
}

#[test]
fn indices_are_as_narrow_as_their_ranges_allow() {
    let bits = |rows| {
        Case::workload("gate", "affine", [rows, 2048, 1]).emit(Backend::Cuda, Tuning::CARD).manifest.kernels[0]
            .index_bits
    };
    assert_eq!([bits(1 << 19), bits(1 << 20)], [32, 64]);
}

#[test]
fn a_size_of_32_bits_is_not_taken_to_be_its_largest() {
    let case = Case::new(
        "func.func @scan(%a: memref<?xf32>, %count: i32) {
           %n = arith.index_cast %count : i32 to index
           affine.for %i = 1 to %n {
             %x = affine.load %a[%i - 1] : memref<?xf32>
             %y = arith.negf %x : f32
             affine.store %y, %a[%i] : memref<?xf32>
           }
           return
         }",
    );
    case.with(&[("count", 20_000)]).passes_on_each_backend();
}

#[test]
fn guards_that_cannot_fail_are_left_out() {
    let has_guard = |columns| {
        Case::workload("gate", "affine", [64, columns, 1]).emit(Backend::OpenCl, Tuning::CARD).source().contains("if (")
    };
    assert_eq!([has_guard(2048), has_guard(2047)], [false, true]);
}

#[test]
fn exact_kernels_keep_the_order_of_sums() {
    for name in ["matmul", "rms_norm"] {
        let case = Case { exact: true, ..Case::workload(name, "affine", [19, 301, 23]) };
        for (backend, shape) in crate::support::setups().filter(|(backend, _)| *backend != Backend::Wgsl) {
            let verdict = fusescope_run::verify(&case.program, &case.emit(backend, shape), &case.inputs()).unwrap();
            assert_eq!(verdict.max_error, 0.0, "{name} on {backend} with {shape}");
        }
    }
}

#[test]
fn large_results_are_streamed_from_any_row() {
    let sizes = [("softmax", [8501, 512, 1], ["_before", "_next"]), ("blur", [2051, 2053, 1], ["_start", "before"])];
    for (name, sizes, signs) in sizes.into_iter().filter(|_| has_device(Backend::OpenCl)) {
        let case = Case::workload(name, "linalg", sizes);
        let [streamed, plain] = [wide_cpu(), Tuning::CARD].map(|it| case.emit(Backend::OpenCl, it));
        assert!(["FUSESCOPE_STREAM(t"].iter().chain(&signs).all(|sign| streamed.source().contains(sign)), "{name}");
        // The interpreter would take long at these sizes, so kernels of a card's shape are the reference.
        let inputs = case.inputs();
        let [streamed, plain] =
            [streamed, plain].map(|it| outputs(&case.program, &it, &inputs).unwrap().results.remove(0));
        assert!(
            (0..plain.len())
                .all(|at| (streamed.value(at) - plain.value(at)).abs() <= 1e-5 * plain.value(at).abs() + 1e-7)
        );
    }
}

#[test]
fn inputs_that_lie_across_the_results_go_through_tiles() {
    for sizes in [[2, 256, 128], [3, 131, 173]] {
        let case = transposed_sum(sizes);
        for (backend, shape) in [(Backend::OpenCl, Tuning::CPU), (Backend::Cuda, Tuning::CARD)] {
            assert_eq!(case.styles(backend, shape), [Style::Transposed]);
        }
        case.passes_on_each_backend();
    }
}

pub fn transposed_sum(sizes: [i64; 3]) -> Case {
    let mut graph = Graph::new("bij", sizes);
    let (x, y) = (graph.argument("x", "bij"), graph.argument("y", "bji"));
    let sum = graph.binary("addf", &x, &y);
    graph.case(&[&sum])
}

#[test]
fn every_second_element_is_picked_out_of_vectors() {
    let case = Case::new(
        "func.func @halve(%x: memref<3x91xf32>, %out: memref<3x45xf32>) {
           affine.for %i = 0 to 3 {
             affine.for %j = 0 to 45 {
               %odd = affine.load %x[%i, 2 * %j + 1] : memref<3x91xf32>
               %even = affine.load %x[%i, 2 * %j + 2] : memref<3x91xf32>
               %gap = arith.subf %even, %odd : f32
               affine.store %gap, %out[%i, %j] : memref<3x45xf32>
             }
           }
           return
         }",
    );
    let emitted = case.emit(Backend::OpenCl, wide_cpu());
    assert!(["fs_loose_float16 *)&x[", "fs_loose_float8 *)&x["].iter().all(|load| emitted.source().contains(load)));
    if has_device(Backend::OpenCl) {
        case.passes_on(Backend::OpenCl, wide_cpu());
    }
}

#[test]
fn booleans_keep_their_truth_through_a_transposition() {
    let mut graph = Graph::new("ij", [256, 256]);
    graph.element = "i1";
    let (x, y) = (graph.argument("x", "ij"), graph.argument("y", "ji"));
    let either = graph.binary("xori", &x, &y);
    let case = graph.case(&[&either]);
    assert_eq!(case.styles(Backend::OpenCl, Tuning::CPU), [Style::Transposed]);
    case.passes_on_each_backend();
}

#[test]
fn wgsl_stores_whole_words_and_orders_only_what_threads_exchange() {
    let mut graph = Graph::new("ij", [8, 1024]);
    graph.element = "bf16";
    let x = graph.argument("x", "ij");
    let sum = graph.sum(&x, "i");
    let shares = graph.binary("divf", &x, &sum);
    let case = graph.case(&[&shares]);
    let source = case.emit(Backend::Wgsl, Tuning::CARD).source().into_owned();
    let words = ["atomicStore", "workgroupBarrier", "atomicXor", "storageBarrier"];
    assert_eq!(words.map(|word| source.contains(word)), [true, true, false, false], "{source}");
    case.passes_on_each_backend();
}
