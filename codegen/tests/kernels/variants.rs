//! Kernels of symbolic sizes have a variant for the usual ones, which the launch chooses.

use fusescope_codegen::{Backend, Tuning};
use fusescope_manifest::{Manifest, Step};

use crate::graph::{Graph, SYMBOL};
use crate::support::{Case, has_device, wide_cpu};

pub fn negation(rows: i64, columns: i64) -> Case {
    let mut graph = Graph::new("ij", [rows, columns]);
    let x = graph.argument("x", "ij");
    let result = graph.map(&[&x], "ij", "%r = arith.negf %a : T");
    graph.case(&[&result])
}

fn takes_variant(manifest: &Manifest, sizes: [i64; 2]) -> bool {
    let Some(Step::If { test, .. }) = manifest.steps.last() else { panic!("{:?}", manifest.steps) };
    test.evaluate(&|name| Some(sizes[usize::from(name.ends_with('1'))])).unwrap() >= 0
}

#[test]
fn a_card_takes_vectors_and_32_bits_where_the_sizes_allow() {
    let emitted = negation(SYMBOL, SYMBOL).emit(Backend::OpenCl, Tuning::CARD);
    let [general, variant] = &emitted.manifest.kernels[..] else { panic!("{:?}", emitted.manifest.kernels) };
    assert_eq!([general.index_bits, variant.index_bits], [64, 32]);
    assert_eq!((&general.variant_of, variant.variant_of.as_ref()), (&None, Some(&general.name)));
    assert!(emitted.source().contains("float4"));
    let sizes = [[4096, 4096], [3, 1 << 28], [4096, 4097], [1 << 16, 1 << 15], [0, 1 << 32]];
    assert_eq!(sizes.map(|it| takes_variant(&emitted.manifest, it)), [true, true, false, false, false]);
}

#[test]
fn a_symbolic_count_of_rows_is_bounded_by_their_length() {
    let manifest = negation(SYMBOL, 1024).emit(Backend::Cuda, Tuning::CARD).manifest;
    assert_eq!([1 << 20, 1 << 21].map(|rows| takes_variant(&manifest, [rows, 1024])), [true, false]);
}

#[test]
fn a_processor_streams_only_large_results() {
    let case = negation(SYMBOL, SYMBOL);
    let manifest = case.emit(Backend::OpenCl, wide_cpu()).manifest;
    assert_eq!([[2048, 2048], [2048, 2049], [64, 64]].map(|it| takes_variant(&manifest, it)), [true, false, false]);
    if has_device(Backend::OpenCl) {
        case.with(&[("x.0", 2048), ("x.1", 2048)]).passes_on(Backend::OpenCl, wide_cpu());
    }
}

#[test]
fn both_forms_are_right() {
    for columns in [64, 67] {
        let sizes = [("x.0", 5), ("x.1", columns)];
        negation(SYMBOL, SYMBOL).with(&sizes).passes_everywhere();
        crate::reductions::softmax(SYMBOL, SYMBOL).with(&sizes).passes_on_each_backend();
    }
}

#[test]
fn constant_sizes_have_no_variant() {
    assert_eq!(negation(64, 64).emit(Backend::Cuda, Tuning::CARD).manifest.kernels.len(), 1);
}
