//! The nests, buffers and accesses that the analyses rely on.

use fusescope_ir::contraction::recognize;
use fusescope_ir::{BinaryOp, Node, Program, VarId, walk};
use fusescope_remarks::Kind;

use super::opaque_nodes;
use crate::support::{our_remarks, read};

fn program(text: &str) -> Program {
    read(text).functions.swap_remove(0).program
}

/// One line for each top-level loop, with `=` after each write and `?` for what is not affine.
fn accesses(text: &str) -> Vec<String> {
    let program = program(text);
    let line = |nest: &Node| {
        let mut words = Vec::new();
        walk(std::slice::from_ref(nest), &mut |node| {
            let Node::Statement(statement) = node else { return };
            for access in &statement.accesses {
                let spelled = access
                    .subscripts
                    .iter()
                    .map(|it| it.as_affine().map_or("?".to_owned(), |it| program.index_text(it)));
                let (name, mark) = (&program.buffers[access.buffer].name, if access.is_write() { "=" } else { "" });
                words.push(format!("{name}[{}]{mark}", spelled.collect::<Vec<_>>().join(", ")));
            }
        });
        words.join(" ").replace('%', "")
    };
    program.body.iter().filter(|node| node.as_loop().is_some()).map(line).collect()
}

#[test]
fn reshapes_and_slices_copy_nothing() {
    let text = "func.func @f(%x: tensor<4x6xf32>) -> tensor<2x3xf32> {
      %t = arith.negf %x : tensor<4x6xf32>
      %flat = tensor.collapse_shape %t [[0, 1]] : tensor<4x6xf32> into tensor<24xf32>
      %cube = tensor.expand_shape %flat [[0, 1, 2]] output_shape [4, 2, 3] : tensor<24xf32> into tensor<4x2x3xf32>
      %part = tensor.extract_slice %cube[1, 1, 0] [2, 1, 3] [2, 1, 1] : tensor<4x2x3xf32> to tensor<2x3xf32>
      %r = math.exp %part : tensor<2x3xf32>
      return %r : tensor<2x3xf32>
    }";
    assert_eq!(accesses(text), ["x[i0, i1] t[i0, i1]=", "t[i0 * 2 + 1, i1 + 3] r[i0, i1]="]);
}

#[test]
fn a_slice_drops_only_a_size_that_is_written_as_one() {
    let text = "func.func @f(%x: tensor<4x4x4xf32>, %n: index) -> tensor<?x?xf32> {
      %c1 = arith.constant 1 : index
      %part = tensor.extract_slice %x[1, 0, 2] [%c1, %n, 1] [1, 1, 1] : tensor<4x4x4xf32> to tensor<?x?xf32>
      %r = math.exp %part : tensor<?x?xf32>
      return %r : tensor<?x?xf32>
    }";
    assert_eq!(accesses(text), ["x[i0 + 1, i1, 2] r[i0, i1]="]);
}

#[test]
fn merged_symbolic_dimensions_keep_affine_subscripts() {
    let fixture =
        |name| include_str!("tensors.mlir").split(super::SEPARATOR).find(|chunk| chunk.contains(name)).unwrap();
    let expected = [
        "x[i0, i1, i2] t[i0, i1, i2]=",
        "z[i0_0, i0_1, i1]=",
        "t[i0_0, i0_1, i2] w[i2, i1] z[i0_0, i0_1, i1] z[i0_0, i0_1, i1]=",
        "z[i0, i1, i2] z[i0, i1, i2] r[i0, i1, i2]=",
    ];
    assert_eq!(accesses(fixture("@linear_layer")), expected);
    let element = "[i0_0, i0_1, i0_2, i0_3]";
    assert_eq!(accesses(fixture("@four_merged"))[1], format!("t{element} t{element} r{element}="));
}

/// As torch-mlir writes a `view`.
#[test]
fn a_reshape_to_a_product_of_sizes_keeps_affine_subscripts() {
    let text = "func.func @f(%x: tensor<?x?x4xf32>) -> tensor<?x4xf32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0 : i64
      %four = arith.constant 4 : i64
      %d0 = tensor.dim %x, %c0 : tensor<?x?x4xf32>
      %d1 = tensor.dim %x, %c1 : tensor<?x?x4xf32>
      %m = arith.index_cast %d0 : index to i64
      %n = arith.index_cast %d1 : index to i64
      %is_inferred = arith.cmpi slt, %n, %zero : i64
      %length = arith.select %is_inferred, %four, %n : i64
      %rows = arith.muli %length, %m : i64
      %shape = tensor.from_elements %rows, %four : tensor<2xi64>
      %t = arith.negf %x : tensor<?x?x4xf32>
      %view = tensor.reshape %t(%shape) : (tensor<?x?x4xf32>, tensor<2xi64>) -> tensor<?x4xf32>
      %r = math.exp %view : tensor<?x4xf32>
      return %r : tensor<?x4xf32>
    }";
    assert_eq!(accesses(text)[1], "t[i0_0, i0_1, i1] r[i0_0, i0_1, i1]=");
}

#[test]
fn a_fill_is_overwritten_only_by_its_last_user() {
    let text = include_str!("linalg.mlir").split(super::SEPARATOR).next().unwrap();
    let expected = [
        "z[i0, i1]=",
        "z[i0, i1] p[i0, i1]= a[i0, i2] b[i2, i1] p[i0, i1] p[i0, i1]=",
        "p[i0, i2] p[i2, i1] z[i0, i1] z[i0, i1]=",
    ];
    assert_eq!(accesses(text), expected);
}

#[test]
fn arithmetic_subscripts_are_affine_unless_they_can_wrap_or_rest_on_data() {
    let text = "func.func @f(%x: memref<999xi8>, %n: index) {
      %c0 = arith.constant 0 : index
      %c3 = arith.constant 3 : index
      %c300 = arith.constant 300 : index
      scf.for %i = %c0 to %c300 step %c3 {
        %a = arith.divui %i, %c3 : index
        %b = arith.addi %a, %n : index
        %v = memref.load %x[%b] : memref<999xi8>
        %narrow = arith.index_cast %i : index to i8
        %wrapped = arith.index_castui %narrow : i8 to index
        memref.store %v, %x[%wrapped] : memref<999xi8>
        %data = arith.index_castui %v : i8 to index
        memref.store %v, %x[%data] : memref<999xi8>
      }
      return
    }";
    assert_eq!(accesses(text), ["x[n + i floordiv 3] x[?]= x[?]="]);
}

#[test]
fn a_tensor_keeps_its_value_when_its_memref_is_written_later() {
    let text = |last: &str| {
        format!(
            "func.func @f(%m: memref<4xf32>, %s: f32) -> tensor<4xf32> {{
               %t = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>
               {last}
               %r = arith.negf %t : tensor<4xf32>
               return %r : tensor<4xf32>
             }}"
        )
    };
    assert_eq!(accesses(&text("")), ["m[i0] r[i0]="]);
    let fill = "linalg.fill ins(%s : f32) outs(%m : memref<4xf32>)";
    assert_eq!(accesses(&text(fill)), ["m[i0] t[i0]=", "m[i0]=", "t[i0] r[i0]="]);
}

#[test]
fn a_change_of_signedness_is_a_view() {
    let text = "func.func @f(%x: tensor<4xui32>) -> tensor<4xui32> {
      %in = builtin.unrealized_conversion_cast %x : tensor<4xui32> to tensor<4xi32>
      %r = arith.muli %in, %in : tensor<4xi32>
      %out = builtin.unrealized_conversion_cast %r : tensor<4xi32> to tensor<4xui32>
      return %out : tensor<4xui32>
    }";
    assert_eq!(accesses(text), ["x[i0] x[i0] r[i0]="]);
}

#[test]
fn the_reason_for_a_model_dialect_names_its_lowering_pass() {
    for (name, pass) in [
        ("tosa.fft2d", "tosa-to-linalg"),
        ("stablehlo.einsum", "iree-compile"),
        ("torch.aten.abs", "torch-backend-to-linalg"),
    ] {
        let program = program(&format!(
            "func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {{
               %r = \"{name}\"(%x) : (tensor<4xf32>) -> tensor<4xf32>
               return %r : tensor<4xf32>
             }}"
        ));
        assert!(opaque_nodes(&program)[0].reason.contains(pass), "{name}");
    }
}

/// The kind, then the batch, row, column and reduced loops, of the contraction in the last nest.
fn roles(text: &str) -> Option<(BinaryOp, String)> {
    let program = program(text);
    let found = recognize(program.body.iter().rev().find_map(Node::as_loop).unwrap())?;
    let names =
        |loops: Vec<VarId>| loops.iter().map(|var| &program.variables[*var].name[1..]).collect::<Vec<_>>().join(" ");
    Some((found.kind, [found.batch, found.rows, found.columns, found.reduced].map(names).join(" | ")))
}

#[test]
fn contractions_are_recognised_in_every_dialect() {
    let named = |op: &str, [a, b, c]: [&str; 3]| {
        roles(&format!(
            "func.func @f(%a: memref<{a}xf16>, %b: memref<{b}xf16>, %c: memref<{c}xf32>) {{
               linalg.{op} ins(%a, %b : memref<{a}xf16>, memref<{b}xf16>) outs(%c : memref<{c}xf32>)
               return
             }}"
        ))
    };
    assert_eq!(named("batch_matmul", ["2x3x4", "2x4x5", "2x3x5"]).unwrap().1, "i0 | i1 | i2 | i3");
    assert_eq!(named("conv_1d_nwc_wcf", ["2x6x4", "3x4x5", "2x4x5"]).unwrap().1, " | i0 i1 | i2 | i3 i4");
    assert_eq!(named("matvec", ["3x4", "4", "3"]), None);
    assert_eq!(named("pooling_nwc_sum", ["2x6x4", "3", "2x4x4"]), None);
    let affine = "func.func @f(%a: memref<8x8xf32>, %b: memref<8x8xf32>, %c: memref<8x8xf32>, %alpha: f32) {
      affine.for %i = 0 to 8 {
        affine.for %j = 0 to 8 {
          %best = affine.for %k = 0 to 8 iter_args(%old = %alpha) -> f32 {
            %x = affine.load %a[%k, %i] : memref<8x8xf32>
            %y = affine.load %b[%k, %j] : memref<8x8xf32>
            %scaled = arith.mulf %alpha, %x : f32
            %p = arith.mulf %scaled, %y : f32
            %new = arith.maxnumf %p, %old : f32
            affine.yield %new : f32
          }
          affine.store %best, %c[%i, %j] : memref<8x8xf32>
        }
      }
      return
    }";
    assert_eq!(roles(affine), Some((BinaryOp::MaxNumF, " | i | j | k".to_owned())));
}

/// MLIR's patterns turn this into a sum.
#[test]
fn a_contraction_keeps_its_kind_when_a_transpose_is_folded_into_it() {
    let text = "func.func @f(%a: vector<7x5xf32>, %b: vector<7x6xf32>, %c: vector<5x6xf32>) -> vector<5x6xf32> {
      %t = vector.transpose %a, [1, 0] : vector<7x5xf32> to vector<5x7xf32>
      %r = vector.contract {
          indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
          iterator_types = [\"parallel\", \"parallel\", \"reduction\"], kind = #vector.kind<maxnumf>}
        %t, %b, %c : vector<5x7xf32>, vector<7x6xf32> into vector<5x6xf32>
      return %r : vector<5x6xf32>
    }";
    let maps = "[(d0, d1, d2) -> (d2, d0), (d0, d1, d2) -> (d2, d1), (d0, d1, d2) -> (d0, d1)]";
    let remark = format!("3:12: remark: indexing_maps = {maps} iterator_types = [parallel, parallel, reduction]");
    assert_eq!(our_remarks(Kind::Contractions, text), [remark]);
    assert_eq!(roles(text), Some((BinaryOp::MaxNumF, " | lane0 | lane1 | lane2".to_owned())));
}
