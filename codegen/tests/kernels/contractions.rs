//! Products are tiled in every order of their operands, and split when they are deep.

use fusescope_codegen::{Backend, Tuning};
use fusescope_mapping::Style;

use crate::graph::Graph;
use crate::support::{Case, has_device, wide_cpu};

pub fn product(element: &'static str, [left, right, result]: [&'static str; 3], sizes: [i64; 3]) -> Case {
    let mut graph = Graph::new("mnk", sizes);
    graph.element = element;
    let (a, b) = (graph.argument("x", left), graph.argument("y", right));
    let c = graph.product(&a, &b, result);
    graph.case(&[&c])
}

/// Three products of one left operand.
pub fn siblings(right: &'static str, sizes: [i64; 3]) -> Case {
    let mut graph = Graph::new("mnk", sizes);
    let x = graph.argument("x", "mk");
    let weights = ["q", "k", "v"].map(|name| graph.argument(name, right));
    let products = weights.map(|weight| graph.product(&x, &weight, "mn"));
    graph.case(&products.each_ref())
}

#[test]
fn products_of_one_operand_share_a_launch() {
    for case in [siblings("nk", [70, 90, 50]), siblings("kn", [67, 70, 37])] {
        assert_eq!(case.shapes(), ["tiles"]);
        assert_eq!(case.styles(Backend::OpenCl, Tuning::CPU), [Style::Tiles]);
        case.passes_everywhere();
    }
}

#[test]
fn a_product_of_its_sibling_s_result_waits_for_it() {
    let mut graph = Graph::new("mnk", [64; 3]);
    let (x, y) = (graph.argument("x", "mk"), graph.argument("y", "kn"));
    let first = graph.product(&x, &y, "mn");
    let second = graph.product(&first, &y, "mk");
    let case = graph.case(&[&first, &second]).joined();
    assert_eq!(case.shapes(), ["tiles", "tiles"]);
    case.passes_on_each_backend();
}

#[test]
fn every_order_of_operands_is_tiled_and_right() {
    for orders in [["mk", "nk", "mn"], ["km", "kn", "mn"], ["km", "nk", "nm"]] {
        for (sizes, shape) in [([37, 83, 300], Tuning::CPU), ([32, 128, 64], wide_cpu())] {
            let case = product("f32", orders, sizes);
            assert_eq!(case.styles(Backend::OpenCl, shape), [Style::Tiles], "{orders:?}");
            if has_device(Backend::OpenCl) {
                case.passes_on(Backend::OpenCl, shape);
            }
        }
    }
}

#[test]
fn a_deep_sum_is_split_over_groups() {
    let case = product("f32", ["mk", "kn", "mn"], [8, 16, 4096]);
    assert_eq!(case.shapes()[0], "tiles");
    assert_eq!(case.shapes().len(), 2);
    case.passes_on_each_backend();
}

#[test]
fn a_product_of_16_bit_floats_is_tiled() {
    let case = product("bf16", ["mk", "kn", "mn"], [20, 24, 500]);
    assert_eq!(case.shapes(), ["tiles"]);
    case.passes_on_each_backend();
}
