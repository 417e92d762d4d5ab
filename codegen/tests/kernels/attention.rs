//! Attention is one kernel, whatever stands between its two products.

use fusescope_codegen::{Backend, Tuning};
use fusescope_mapping::Style;

use crate::graph::{Graph, SYMBOL, Tensor};
use crate::support::Case;

type Scoring = fn(&mut Graph, Tensor) -> Tensor;

/// With so many queries, keys and elements of each. Two heads of queries share each head of keys.
fn attention([queries, keys, depth]: [i64; 3], scoring: Scoring) -> Case {
    let mut graph = Graph::new("hgqkde", [2, 2, queries, keys, depth, depth]);
    let [q, k, v] = [("q", "hgqd"), ("k", "hkd"), ("v", "hke")].map(|(name, axes)| graph.argument(name, axes));
    let scores = graph.product(&q, &k, "hgqk");
    let scores = scoring(&mut graph, scores);
    let weights = graph.softmax(&scores);
    let result = graph.product(&weights, &v, "hgqe");
    graph.case(&[&result])
}

fn plain(_: &mut Graph, scores: Tensor) -> Tensor {
    scores
}

const CAUSAL: &str = "%seen = arith.cmpi sle, @k, @q : index
                      %never = arith.constant 0xFF800000 : T
                      %r = arith.select %seen, %a, %never : T";

fn causal(graph: &mut Graph, scores: Tensor) -> Tensor {
    graph.map(&[&scores], "hgqk", CAUSAL)
}

fn capped_and_biased(graph: &mut Graph, scores: Tensor) -> Tensor {
    let bias = graph.argument("bias", "qk");
    graph.map(&[&scores, &bias], "hgqk", "%capped = math.tanh %a : T\n%r = arith.addf %capped, %b : T")
}

fn is_one_kernel(case: &Case) -> bool {
    let setups = [(Backend::Cuda, Tuning::CARD), (Backend::OpenCl, Tuning::CPU)];
    setups.into_iter().all(|(backend, shape)| case.styles(backend, shape) == [Style::Rescaled])
}

/// Small ones, for tools that are slow.
pub fn samples() -> [Case; 2] {
    [attention([19, 37, 8], causal).joined(), attention([16, 32, 16], capped_and_biased).joined()]
}

pub fn large(length: i64) -> Case {
    attention([length, length, 64], causal)
}

/// Causal, as PyTorch exports it: products sum in `f32`, and the scores and the weights are rounded to `element`.
pub fn narrow(element: &'static str, length: i64, depth: i64) -> Case {
    let mut graph = Graph::new("hqkde", [2, length, length, depth, depth]);
    graph.element = element;
    let [q, k, v] = [("q", "hqd"), ("k", "hkd"), ("v", "hke")].map(|(name, axes)| graph.argument(name, axes));
    let [widen, round] = [format!("arith.extf %a : {element} to f32"), format!("arith.truncf %a : f32 to {element}")];
    let product = |graph: &mut Graph, factors: [&Tensor; 2], axes| {
        graph.element = "f32";
        let body = format!(
            "%x = {widen}\n%y = {}\n%p = arith.mulf %x, %y : T\n%r = arith.addf %old, %p : T",
            widen.replace("%a", "%b")
        );
        let sums = graph.reduce(&factors, axes, "0.0", &body);
        graph.element = element;
        graph.map(&[&sums], axes, &format!("%r = {round}"))
    };
    let scores = product(&mut graph, [&q, &k], "hqk");
    graph.element = "f32";
    let scores = graph.map(&[&scores], "hqk", &format!("%wide = {widen}\n{}", CAUSAL.replace("%a,", "%wide,")));
    let weights = graph.softmax(&scores);
    graph.element = element;
    let weights = graph.map(&[&weights], "hqk", &format!("%r = {round}"));
    let result = product(&mut graph, [&weights, &v], "hqe");
    graph.case(&[&result])
}

/// With masked rows, symbolic lengths, and 16-bit floats.
pub fn hard_cases() -> [Case; 3] {
    let mask = |place: &[usize], value| match *place {
        [0, _] | [1, ..70] | [2, 3..100] => f64::NEG_INFINITY,
        [3, _] => f32::MIN.into(),
        [4, 90] => f64::INFINITY,
        [5, 90] => f64::NAN,
        [6, key] => key as f64 * 50.0,
        _ => value,
    };
    [
        attention([20, 100, 8], capped_and_biased).joined().with_values(3, mask),
        attention([SYMBOL, SYMBOL, 8], causal).joined().with(&[("q.2", 70), ("k.1", 67), ("v.1", 67)]),
        narrow("f16", 70, 16).joined(),
    ]
}

#[test]
fn it_is_right_with_each_scoring_and_at_ragged_sizes() {
    for (sizes, scoring) in
        [([64, 128, 16], plain as Scoring), ([131, 150, 10], causal), ([21, 70, 5], capped_and_biased)]
    {
        let case = attention(sizes, scoring).joined();
        assert!(is_one_kernel(&case), "{sizes:?}");
        case.passes_on_each_backend();
    }
}

#[test]
fn masked_rows_symbolic_lengths_and_16_bit_floats_give_what_the_original_gives() {
    for case in hard_cases() {
        assert!(is_one_kernel(&case));
        case.passes_on_each_backend();
    }
}

#[test]
fn the_exponent_may_be_scaled_after_the_maximum_is_taken_off() {
    let mut graph = Graph::new("qkde", [64, 128, 16, 16]);
    let [q, k, v] = [("q", "qd"), ("k", "kd"), ("v", "ke")].map(|(name, axes)| graph.argument(name, axes));
    let scores = graph.product(&q, &k, "qk");
    let maximum = graph.maximum(&scores, "q");
    let body = "%gap = arith.subf %a, %b : T
                %scale = arith.constant 0.3 : T
                %x = arith.mulf %gap, %scale : T
                %r = math.exp %x : T";
    let exponentials = graph.map(&[&scores, &maximum], "qk", body);
    let sum = graph.sum(&exponentials, "q");
    let weights = graph.binary("divf", &exponentials, &sum);
    let result = graph.product(&weights, &v, "qe");
    let case = graph.case(&[&result]).joined();
    assert!(is_one_kernel(&case));
    case.with_values(0, |_, value| value * 100.0).passes_on_each_backend();
}

#[test]
fn the_planner_chooses_it_and_keeps_no_scores() {
    for length in [4096, 40960] {
        let case = large(length);
        assert!(is_one_kernel(&case));
        assert_eq!(case.temporary_bytes(), 0);
    }
}

#[test]
fn exact_kernels_keep_the_scores() {
    let case = Case { exact: true, ..large(4096) };
    assert!(!case.styles(Backend::Cuda, Tuning::CARD).iter().any(|style| style.is_rescaled()));
}

#[test]
fn weights_that_are_returned_are_computed_once() {
    let mut graph = Graph::new("qkde", [40, 70, 8, 8]);
    let [q, k, v] = [("q", "qd"), ("k", "kd"), ("v", "ke")].map(|(name, axes)| graph.argument(name, axes));
    let scores = graph.product(&q, &k, "qk");
    let weights = graph.softmax(&scores);
    let result = graph.product(&weights, &v, "qe");
    let case = graph.case(&[&result, &weights]).joined();
    assert!(!case.styles(Backend::OpenCl, Tuning::CPU).contains(&Style::Rescaled));
    case.passes_on_each_backend();
}

#[test]
fn a_mask_after_the_exponential_hides_large_scores_and_whole_rows() {
    let mut graph = Graph::new("qkde", [64, 128, 16, 16]);
    let [q, k, v] = [("q", "qd"), ("k", "kd"), ("v", "ke")].map(|(name, axes)| graph.argument(name, axes));
    let scores = graph.product(&q, &k, "qk");
    let masked = |graph: &mut Graph, values: &Tensor, hidden: &str| {
        let body = "%seen = arith.cmpi slt, @k, @q : index\n%r = arith.select %seen, %a, %hidden : T";
        graph.map(&[values], "qk", &format!("%hidden = arith.constant {hidden} : T\n{body}"))
    };
    let seen = masked(&mut graph, &scores, "0xFF800000");
    let maximum = graph.maximum(&seen, "q");
    let exponentials = graph.exponentials(&scores, &maximum);
    let weights = masked(&mut graph, &exponentials, "0.0");
    let result = graph.product(&weights, &v, "qe");
    let case = graph.case(&[&result]).joined();
    assert!(is_one_kernel(&case));
    case.with_values(1, |place, value| if place[0] == 100 { value * 1e4 } else { value }).passes_on_each_backend();
}
