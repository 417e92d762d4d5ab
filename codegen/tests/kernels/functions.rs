//! The error of the functions that kernels for a processor bring with them.

use fusescope_codegen::Backend;
use fusescope_interp::{self as interp, Array};
use fusescope_ir::ScalarType;
use fusescope_run::outputs;

use crate::graph::Graph;
use crate::support::{Case, has_device, wide_cpu};

/// Evenly spread over the bits of `f32`, so over every exponent and both signs.
const SAMPLES: u32 = 1 << 17;
const SPECIAL: [f32; 8] = [0.0, -0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::MAX, 1e-45];

fn case(function: &str, element: ScalarType, values: &[f32]) -> Case {
    let mut graph = Graph::new("i", [values.len() as i64]);
    graph.element = if element == ScalarType::F64 { "f64" } else { "f32" };
    let x = graph.argument("x", "i");
    let result = graph.map(&[&x], "i", &format!("%r = math.{function} %a : T"));
    let bits = values.iter().map(|value| interp::encode_float(element, f64::from(*value)));
    Case { arrays: vec![Some(Array::from_bits(element, vec![values.len()], bits))], ..graph.case(&[&result]) }
}

#[test]
fn errors_are_within_the_stated_ulps() {
    let spread = (0..SAMPLES).map(|sample| f32::from_bits(sample * (u32::MAX / SAMPLES)));
    let usual = (0..SAMPLES).map(|sample| sample as f32 / SAMPLES as f32 * 19.7 - 9.8);
    let values: Vec<_> = spread.chain(usual).chain(SPECIAL).collect();
    let ulp_of_largest = f64::from(f32::MAX - f32::MAX.next_down());
    let stated = [("exp", 2.0), ("log", 2.0), ("erf", 6.0), ("tanh", 6.0)];
    let runs = stated.into_iter().flat_map(|it| [(it, "cpu,vector=32".parse().unwrap()), (it, wide_cpu())]);
    for ((function, ulps), shape) in runs.filter(|_| has_device(Backend::OpenCl)) {
        let [narrow, wide] = [ScalarType::F32, ScalarType::F64].map(|element| case(function, element, &values));
        let emitted = narrow.emit(Backend::OpenCl, shape);
        assert!(emitted.source().contains(&format!("fs_{function}_")));
        let actual = outputs(&narrow.program, &emitted, &narrow.inputs()).unwrap().results.remove(0);
        let expected = interp::run(&wide.program, &wide.inputs()).unwrap().results.remove(0);
        for (position, value) in values.iter().enumerate() {
            let (actual, expected) = (actual.value(position), expected.value(position));
            let size = (expected as f32).abs();
            let is_right = match size {
                _ if expected.is_nan() => actual.is_nan(),
                _ if size.is_infinite() || expected == 0.0 => actual.to_bits() == f64::from(expected as f32).to_bits(),
                _ => (actual - expected).abs() <= ulps * f64::from(size.next_up() - size).min(ulp_of_largest),
            };
            assert!(is_right, "{function}({value:e}) is {expected:e}, not {actual:e}");
        }
    }
}
