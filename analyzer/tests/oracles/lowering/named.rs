//! Every named linalg operation, run once.

use fusescope_remarks::Kind;

use super::{SEPARATOR, check_against_llvm, rewritten};
use crate::support::our_remarks;

/// With the shapes of their operands. `zero` is a zero point.
const PRODUCTS: &str = "
    dot 5 5 scalar, matvec 3x4 4 3, vecmat 4 4x3 3, matmul 2x4 4x3 2x3, mmt4d 2x3x4x2 3x3x2x2 2x3x4x2,
    batch_matvec 2x3x4 2x4 2x3, batch_vecmat 2x4 2x4x3 2x3, batch_matmul 2x3x4 2x4x5 2x3x5,
    batch_reduce_matmul 2x3x4 2x4x5 3x5, batch_mmt4d 2x2x3x4x2 2x3x3x2x2 2x2x3x4x2,
    quantized_matmul 2x4 4x3 zero zero 2x3, quantized_batch_matmul 2x3x4 2x4x5 zero zero 2x3x5,
    conv_1d 6 3 4, conv_2d 5x6 2x3 4x4, conv_3d 3x5x6 2x2x3 2x4x4";

/// With the layout of the output. The name gives the other layouts.
const CONVOLUTIONS: &str = "
    conv_1d_nwc_wcf nwf, conv_1d_ncw_fcw nfw, conv_2d_nhwc_hwcf nhwf, conv_2d_nhwc_hwcf_q nhwf, conv_2d_nhwc_fhwc nhwf,
    conv_2d_nhwc_fhwc_q nhwf, conv_2d_nchw_fchw nfhw, conv_2d_nchw_fchw_q nfhw, conv_2d_ngchw_fgchw ngfhw,
    conv_2d_ngchw_gfchw ngfhw, conv_2d_ngchw_gfchw_q ngfhw, conv_2d_nhwgc_gfhwc nhwgf, conv_2d_nhwgc_gfhwc_q nhwgf,
    conv_3d_ndhwc_dhwcf ndhwf, conv_3d_ndhwc_dhwcf_q ndhwf, conv_3d_ncdhw_fcdhw nfdhw, depthwise_conv_1d_nwc_wc nwc,
    depthwise_conv_1d_ncw_cw ncw, depthwise_conv_1d_nwc_wcm nwcm, depthwise_conv_2d_nhwc_hwc nhwc,
    depthwise_conv_2d_nhwc_hwc_q nhwc, depthwise_conv_2d_nchw_chw nchw, depthwise_conv_2d_nhwc_hwcm nhwcm,
    depthwise_conv_2d_nhwc_hwcm_q nhwcm, depthwise_conv_3d_ndhwc_dhwc ndhwc, depthwise_conv_3d_ncdhw_cdhw ncdhw,
    depthwise_conv_3d_ndhwc_dhwcm ndhwcm";

const POOLINGS: &str = "nwc_sum nwc_max nwc_min nwc_max_unsigned nwc_min_unsigned ncw_sum ncw_max nhwc_sum nhwc_max
    nhwc_min nhwc_max_unsigned nhwc_min_unsigned nchw_sum nchw_max ndhwc_sum ndhwc_max ndhwc_min";

const UNARY: &str = "copy abs ceil floor round negf exp log sqrt rsqrt tanh erf reciprocal square";

/// A function around one operation. Integer inputs are constants, so that some are negative.
fn function(name: &str, attributes: &str, shapes: &[&str], [input, output]: [&str; 2]) -> String {
    let (mut parameters, mut constants, mut names, mut types) = (Vec::new(), String::new(), Vec::new(), Vec::new());
    for (k, shape) in shapes.iter().enumerate() {
        let element = if k + 1 == shapes.len() { output } else { input };
        let ty = match *shape {
            "zero" => "i32".to_owned(),
            "scalar" => format!("tensor<{element}>"),
            _ => format!("tensor<{shape}x{element}>"),
        };
        if element == "i8" && *shape != "zero" {
            let count: usize = shape.split('x').map(|extent| extent.parse().unwrap_or(1)).product();
            let digits: String =
                (0..count).map(|at| format!("{:02X}", (at * at * 37 + at * 91 + k * 102 + 29) % 254 + 1)).collect();
            constants += &format!("%a{k} = arith.constant dense<\"0x{digits}\"> : {ty}\n");
        } else if *shape == "zero" {
            // A zero point need not fit the inputs' type.
            constants += &format!("%a{k} = arith.constant {} : {ty}\n", [-131, 200][k % 2]);
        } else {
            parameters.push(format!("%a{k}: {ty}"));
        }
        names.push(format!("%a{k}"));
        types.push(ty);
    }
    let (out, ty) = (names.pop().unwrap(), types.pop().unwrap());
    let (parameters, names, types) = (parameters.join(", "), names.join(", "), types.join(", "));
    format!(
        "func.func @{name}_{input}({parameters}) -> {ty} {{
           {constants}%r = linalg.{name} {attributes} ins({names} : {types}) outs({out} : {ty}) -> {ty}
           return %r : {ty}
         }}\n"
    )
}

/// A convolution or a pooling, whose windows differ in size, stride and dilation.
fn windowed(name: &str, layouts: [&str; 3], types: [&str; 2]) -> String {
    let shape = |(operand, layout): (usize, &str)| {
        let extent = |letter| match letter {
            'd' => [4, 2, 2][operand],
            'h' => [7, 3, 2][operand],
            'w' => [8, 2, 3][operand],
            'c' => 3,
            'f' => 4,
            _ => 2,
        };
        layout.chars().map(|letter| extent(letter).to_string()).collect::<Vec<_>>().join("x")
    };
    let shapes: Vec<String> = layouts.into_iter().enumerate().map(shape).collect();
    let mut shapes: Vec<&str> = shapes.iter().map(String::as_str).collect();
    if name.ends_with("_q") {
        shapes.splice(2..2, ["zero"; 2]);
    }
    let count = layouts[0].matches(['d', 'h', 'w']).count();
    let [strides, dilations] =
        [[1, 2, 3], [2, 2, 1]].map(|all| format!("dense<{:?}> : tensor<{count}xi64>", &all[3 - count..]));
    function(name, &format!("{{strides = {strides}, dilations = {dilations}}}"), &shapes, types)
}

fn every_named_operation() -> String {
    let (floats, integers) = (["f32", "f32"], ["i8", "i32"]);
    let types = |name: &str| {
        let takes_integers = name.ends_with("_q") || name.starts_with("quantized") || name.ends_with("unsigned");
        if takes_integers { vec![integers] } else { vec![floats, integers] }
    };
    let rows = |table: &'static str| table.split(',').map(|row| row.split_whitespace().collect::<Vec<_>>());
    let mut functions = Vec::new();
    for row in rows(PRODUCTS) {
        functions.extend(types(row[0]).into_iter().map(|types| function(row[0], "", &row[1..], types)));
    }
    for row in rows(CONVOLUTIONS) {
        let words: Vec<&str> = row[0].trim_end_matches("_q").rsplit('_').collect();
        functions.extend(types(row[0]).into_iter().map(|types| windowed(row[0], [words[1], words[0], row[1]], types)));
    }
    for name in POOLINGS.split_whitespace() {
        let layout = name.split('_').next().unwrap();
        let layouts = [layout, &layout.replace(['n', 'c'], ""), layout];
        functions.extend(types(name).into_iter().map(|types| windowed(&format!("pooling_{name}"), layouts, types)));
    }
    functions.extend(UNARY.split(' ').map(|name| function(name, "", &["3x4"; 2], ["f64"; 2])));
    for (names, ty) in [("add sub mul div max min powf", "f32"), ("add sub mul div div_unsigned max min", "i8")] {
        functions.extend(names.split(' ').map(|name| function(name, "", &["3x4"; 3], [ty; 2])));
    }
    functions.join(SEPARATOR)
}

#[test]
fn each_computes_what_llvm_does() {
    check_against_llvm(&every_named_operation(), &[]);
}

#[test]
fn each_has_the_maps_that_mlir_gives_it() {
    let text = every_named_operation();
    let Some(generalized) = rewritten(&text, &["--linalg-generalize-named-ops"]) else { return };
    let ours = our_remarks(Kind::Maps, &text);
    let ours: Vec<&str> = ours.iter().map(|remark| remark.split_once("remark: ").unwrap().1).collect();
    assert_eq!(ours, super::corpus::printed_maps(&generalized.concat(), "linalg.generic"));
    assert_eq!(ours.len(), text.split(SEPARATOR).count());
}
