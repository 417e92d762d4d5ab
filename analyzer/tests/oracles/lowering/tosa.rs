//! Every TOSA operation, against `mlir-opt`'s lowering of it.

use std::collections::BTreeSet;

use super::{SEPARATOR, check_against_llvm, documented, opaque_nodes};
use crate::support::read;

const LOWERING: &str = "--pass-pipeline=builtin.module(func.func(tosa-to-scf,tosa-optional-decompositions,\
    tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,tosa-to-arith{include-apply-rescale=true},cse))";

/// `names | operands | result | attributes`. An operand is a type, `values:type`, or a list that is a shape.
const CASES: &str = "
    abs ceil floor exp log reciprocal rsqrt sigmoid sin cos tanh erf identity | 3x4xf32 | 3x4xf32
    abs ceil floor log rsqrt | [-2.5,-0.0,1.5,0x7F800000]:4xf32 | 4xf32
    abs bitwise_not clz | 3x4xi32 | 3x4xi32
    logical_not | 9xi1 | 9xi1
    add sub maximum minimum pow | 3x1x4xf32 1x2x4xf32 | 3x2x4xf32
    add sub | ?x1xf32 ?x?xf32 | ?x?xf32
    add sub | 3x4xf16 3x1xf16 | 3x4xf16
    maximum minimum | [0x7FC00000,1.0,0x7FC00000]:3xf32 [2.0,0x7FC00000,0x7FC00000]:3xf32 | 3xf32 | nan_mode = IGNORE
    maximum minimum | [0x7FC00000,1.0,3.0]:3xf32 [2.0,0x7FC00000,4.0]:3xf32 | 3xf32
    add sub maximum minimum intdiv bitwise_and bitwise_or bitwise_xor | 3x4xi32 [[7],[-1000],[70001]]:3x1xi32 | 3x4xi32
    logical_and logical_or logical_xor | 4x1xi1 1x5xi1 | 4x5xi1
    logical_left_shift logical_right_shift | 4x3xi16 [[0,5,15]]:1x3xi16 | 4x3xi16
    arithmetic_right_shift | 4x3xi32 [[1,5,31]]:1x3xi32 | 4x3xi32 | round = true
    arithmetic_right_shift | 4x3xi8 [[0,5,7]]:1x3xi8 | 4x3xi8 | round = false
    equal greater greater_equal | [[1.0],[2.0],[0x7FC00000]]:3x1xf32 [[2.0,1.0]]:1x2xf32 | 3x2xi1
    equal greater greater_equal | [[1],[2],[-3]]:3x1xi32 [[2,1]]:1x2xi32 | 3x2xi1
    mul | 3x4xf32 1x4xf32 0:1xi8 | 3x4xf32
    mul | 3x4xi8 3x1xi8 0:1xi8 | 3x4xi32
    mul | 3x4xi32 [[30001],[-77],[5]]:3x1xi32 17:1xi8 | 3x4xi32
    negate | 3x4xf32 0.0:1xf32 0.0:1xf32 | 3x4xf32
    negate | 5x8xi8 -20:1xi8 30:1xi8 | 5x8xi8
    select | 3x1xi1 3x4xf32 1x4xf32 | 3x4xf32
    clamp | 5x4xf32 | 5x4xf32 | min_val = 0.25 : f32, max_val = 0.75 : f32
    clamp | [0x7FC00000,9.0]:2xf32 | 2xf32 | min_val = 0.25 : f32, max_val = 0.75 : f32, nan_mode = IGNORE
    clamp | 5x4xi8 | 5x4xi8 | min_val = -30 : i8, max_val = 50 : i8
    cast | [0.5,1.5,-2.5,300.0,-300.0,3.0e9,-3.0e9]:7xf32 | 7xi8
    cast | [0.5,1.5,-2.5,300.0,-300.0,3.0e9,-3.0e9]:7xf32 | 7xi32
    cast | 3x4xf32 | 3x4xf16
    cast | 3x4xi32 | 3x4xf32
    cast | 3x4xi32 | 3x4xi8
    cast | 3x4xi8 | 3x4xi32
    cast | [0,2,-128]:3xi8 | 3xi1
    cast | 9xi1 | 9xi16
    rescale | 5x3xi32 [1073741825,1300000000,2000000000]:3xi32 [55,56,57]:3xi8 0:1xi32 -5:1xi8 | 5x3xi8 \
        | scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false
    rescale | 5x8xi8 19689:1xi16 14:1xi8 17:1xi8 22:1xi8 | 5x8xi8 \
        | scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false
    rescale | 5x8xi8 1500000000:1xi32 30:1xi8 -128:1xi8 100:1xi8 | 5x8xi8 \
        | scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = true, output_unsigned = true
    table | 5x8xi8 256xi8 | 5x8xi8
    table | 5x8xi16 513xi16 | 5x8xi32
    reshape | 2x3x4xf32 [4,6] | 4x6xf32
    reshape | ?x4xf32 [-1,2] | ?x2xf32
    transpose | 2x3x4xf32 | 4x2x3xf32 | perms = array<i32: 2, 0, 1>
    reverse | 2x3x4xf32 | 2x3x4xf32 | axis = 1 : i32
    slice | 5x6xf32 [1,2] [3,2] | 3x2xf32
    tile | 2x3xf32 [3,2] | 6x6xf32
    pad | 2x3xf32 [1,0,2,3] 7.0:1xf32 | 3x8xf32
    concat | 2x3xf32 2x1xf32 2x2xf32 | 2x6xf32 | axis = 1 : i32
    gather | 2x5x3xf32 [[4,0,0],[1,3,2]]:2x3xi32 | 2x3x3xf32
    scatter | 2x5x3xf32 [[4,0],[1,3]]:2x2xi32 2x2x3xf32 | 2x5x3xf32
    resize | 1x3x4x2xf32 [4,2,3,2] [-1,0] [1,1] | 1x6x6x2xf32 | mode = BILINEAR
    resize | 1x3x4x2xf32 [4,2,3,2] [-1,0] [1,1] | 1x6x6x2xf32 | mode = NEAREST_NEIGHBOR
    resize | 1x3x4x2xi8 [4,2,3,2] [-1,0] [1,1] | 1x6x6x2xi8 | mode = NEAREST_NEIGHBOR
    reduce_sum reduce_product reduce_max reduce_min | 2x5x3xf32 | 2x1x3xf32 | axis = 1 : i32
    reduce_sum reduce_max reduce_min | 4x3xi32 | 1x3xi32 | axis = 0 : i32
    reduce_sum | ?x?xf32 | ?x1xf32 | axis = 1 : i32
    reduce_max reduce_min | [[0x7FC00000,1.0],[0x7FC00000,0x7FC00000]]:2x2xf32 | 2x1xf32 | axis = 1 : i32, nan_mode = IGNORE
    reduce_all reduce_any | 9x2xi1 | 9x1xi1 | axis = 1 : i32
    argmax | 2x5x3xf32 | 2x3xi32 | axis = 1 : i32
    argmax | [[1,7,7],[-128,-128,-128]]:2x3xi8 | 2xi32 | axis = 1 : i32
    argmax | [1.0,0x7FC00000,2.0]:3xf32 | i32 | axis = 0 : i32
    argmax | [1.0,0x7FC00000,2.0]:3xf32 | i32 | axis = 0 : i32, nan_mode = IGNORE
    matmul | 2x3x4xf32 2x4x5xf32 0.0:1xf32 0.0:1xf32 | 2x3x5xf32
    matmul | 2x3x4xi8 2x4x5xi8 3:1xi8 -7:1xi8 | 2x3x5xi32
    conv2d | 2x6x7x3xf32 4x3x2x3xf32 4xf32 0.0:1xf32 0.0:1xf32 | 2x3x6x4xf32 \
        | pad = array<i64: 1, 0, 0, 1>, stride = array<i64: 2, 1>, dilation = array<i64: 1, 2>, acc_type = f32
    conv2d | 1x4x4x3xi8 2x3x3x3xi8 [1000]:1xi32 -9:1xi8 4:1xi8 | 1x4x4x2xi32 \
        | pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32
    conv3d | 1x3x4x5x2xf32 3x2x2x3x2xf32 3xf32 0.0:1xf32 0.0:1xf32 | 1x3x2x3x3xf32 \
        | pad = array<i64: 1, 0, 0, 0, 0, 0>, stride = array<i64: 1, 2, 1>, dilation = array<i64: 1, 1, 1>, acc_type = f32
    depthwise_conv2d | 2x6x7x3xf32 3x2x3x2xf32 6xf32 0.0:1xf32 0.0:1xf32 | 2x3x6x6xf32 \
        | pad = array<i64: 1, 0, 0, 1>, stride = array<i64: 2, 1>, dilation = array<i64: 1, 2>, acc_type = f32
    depthwise_conv2d | 1x4x4x3xi8 3x3x3x1xi8 [1,-2,3]:3xi32 -9:1xi8 4:1xi8 | 1x4x4x3xi32 \
        | pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32
    transpose_conv2d | 1x3x4x2xi8 3x3x2x2xi8 [1,-2,3]:3xi32 0:1xi8 0:1xi8 | 1x7x10x3xi32 \
        | out_pad = array<i64: -1, 1, 0, -1>, stride = array<i64: 2, 3>, acc_type = i32
    transpose_conv2d | 1x3x4x2xf32 3x3x2x2xf32 3xf32 0.0:1xf32 0.0:1xf32 | 1x5x5x3xf32 \
        | out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, acc_type = f32
    max_pool2d | 2x6x5x3xf32 | 2x3x5x3xf32 | kernel = array<i64: 3, 2>, stride = array<i64: 2, 1>, pad = array<i64: 1, 0, 0, 1>
    max_pool2d | 2x6x5x3xi8 | 2x3x5x3xi8 | kernel = array<i64: 3, 2>, stride = array<i64: 2, 1>, pad = array<i64: 1, 0, 0, 1>
    avg_pool2d | 2x6x5x3xf32 0.0:1xf32 0.0:1xf32 | 2x3x5x3xf32 \
        | kernel = array<i64: 3, 2>, stride = array<i64: 2, 1>, pad = array<i64: 1, 0, 0, 1>, acc_type = f32
    avg_pool2d | 2x6x5x3xi8 0:1xi8 6:1xi8 | 2x3x5x3xi8 \
        | kernel = array<i64: 3, 2>, stride = array<i64: 2, 1>, pad = array<i64: 1, 0, 0, 1>, acc_type = i32
    avg_pool2d | 1x4x4x3xi8 -9:1xi8 6:1xi8 | 1x2x2x3xi8 \
        | kernel = array<i64: 3, 3>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, acc_type = i32";

/// Bytes that cover the whole range of an integer type, which seeded arguments do not.
fn scattered(ty: &str, seed: usize) -> Option<String> {
    let (shape, bits) = ty.rsplit_once("xi")?;
    let bytes = shape.split('x').map(|extent| extent.parse::<usize>().unwrap()).product::<usize>();
    let bytes = bytes * (bits.parse::<usize>().unwrap() / 8);
    let digits: String =
        (0..bytes).map(|at| format!("{:02X}", (at * at * 37 + at * 91 + seed * 102 + 29) % 251)).collect();
    (bytes > 0).then(|| format!("\"0x{digits}\""))
}

fn function(number: usize, name: &str, fields: &[&str]) -> String {
    let (mut parameters, mut constants, mut names, mut types) = (Vec::new(), String::new(), Vec::new(), Vec::new());
    for (k, operand) in fields[1].split(' ').enumerate() {
        let (values, shape) = match operand.split_once(':') {
            Some((values, shape)) => (Some(values.to_owned()), shape),
            None => (scattered(operand, k), operand),
        };
        let mut ty = format!("tensor<{shape}>");
        match values {
            Some(values) => {
                constants += &format!("%a{k} = \"tosa.const\"() <{{values = dense<{values}> : {ty}}}> : () -> {ty}\n")
            }
            None if operand.starts_with('[') => {
                let rank = operand.split(',').count();
                ty = format!("!tosa.shape<{rank}>");
                constants += &format!(
                    "%a{k} = tosa.const_shape {{values = dense<{operand}> : tensor<{rank}xindex>}} : () -> {ty}\n"
                );
            }
            None => parameters.push(format!("%a{k}: {ty}")),
        }
        names.push(format!("%a{k}"));
        types.push(ty);
    }
    let [parameters, names, types] = [parameters, names, types].map(|list| list.join(", "));
    let (result, attributes) = (format!("tensor<{}>", fields[2]), fields.get(3).unwrap_or(&""));
    format!(
        "func.func @{name}_{number}({parameters}) -> {result} {{
           {constants}%r = tosa.{name} {names} {{{attributes}}} : ({types}) -> {result}
           return %r : {result}
         }}\n"
    )
}

pub fn every_operation() -> String {
    let mut functions = Vec::new();
    for (number, row) in CASES.trim().lines().enumerate() {
        let fields: Vec<&str> = row.split('|').map(str::trim).collect();
        functions.extend(fields[0].split(' ').map(|name| function(number, name, &fields)));
    }
    functions.join(SEPARATOR)
}

#[test]
fn each_computes_what_llvm_does() {
    check_against_llvm(&every_operation(), &[LOWERING]);
}

#[test]
fn each_that_the_manual_lists_is_tried() {
    let text = every_operation();
    let names = text.split("tosa.").skip(1).filter_map(|rest| rest.split([' ', '"', '<']).next());
    assert_eq!(names.filter(|name| *name != "shape").collect::<BTreeSet<_>>(), documented("tosa"));
}

#[test]
fn spellings_before_1_0_and_of_llvm_24_mean_what_those_of_22_do() {
    let shape = |list: &str| {
        format!("%s = tosa.const_shape {{values = dense<[{list}]> : tensor<2xindex>}} : () -> !tosa.shape<2>\n")
    };
    let pairs = [
        (
            "tosa.reshape %x {new_shape = array<i64: -1, 6>} : (X)",
            shape("-1, 6"),
            "tosa.reshape %x, %s : (X, !tosa.shape<2>)",
        ),
        ("tosa.tile %x {multiples = array<i64: 2, 1>} : (X)", shape("2, 1"), "tosa.tile %x, %s : (X, !tosa.shape<2>)"),
        (
            "tosa.transpose %x, %order : (X, tensor<2xi32>)",
            String::new(),
            "tosa.transpose %x {perms = array<i32: 1, 0>} : (X)",
        ),
        ("tosa.transpose %x perms([1, 0]) : (X)", String::new(), "tosa.transpose %x {perms = array<i32: 1, 0>} : (X)"),
        (
            "tosa.reduce_max %x axis(1) nan_mode<IGNORE> : (X)",
            String::new(),
            "tosa.reduce_max %x {axis = 1 : i32} : (X)",
        ),
        (
            "tosa.clamp %x min_val(0.25 : f32) max_val(0.5 : f32) : (X)",
            String::new(),
            "tosa.clamp %x {min_val = 0.25 : f32, max_val = 0.5 : f32} : (X)",
        ),
        ("tosa.reduce_prod %x {axis = 1 : i64} : (X)", String::new(), "tosa.reduce_product %x {axis = 1 : i32} : (X)"),
        (
            "tosa.clamp %x {min_fp = 0.25 : f32, max_fp = 0.5 : f32, min_int = 0 : i64, max_int = 1 : i64} : (X)",
            String::new(),
            "tosa.clamp %x {min_val = 0.25 : f32, max_val = 0.5 : f32} : (X)",
        ),
    ];
    let run = |before: &str, operation: &str| {
        let text = format!(
            "func.func @f(%x: X) -> tensor<?x?xf32> {{
               %order = \"tosa.const\"() <{{value = dense<[1, 0]> : tensor<2xi32>}}> : () -> tensor<2xi32>
               {before}%r = {operation} -> tensor<?x?xf32>
               return %r : tensor<?x?xf32>
             }}"
        );
        let program = &read(&text.replace('X', "tensor<3x4xf32>")).functions[0].program;
        assert!(opaque_nodes(program).is_empty(), "{operation}");
        super::seeded_run(program).1
    };
    for (old, before, new) in pairs {
        assert_eq!(run("", old), run(&before, new), "{old}");
    }
}
