//! Files as people have them mean what a clean file of today means.

use fusescope_analysis::samples;
use fusescope_analyzer::{Options, fuse};
use fusescope_ir::BufferKind;
use fusescope_lower::document::Document;

use crate::support::{assert_same_programs, mlir_opt, outlines, read};

const ARGUMENTS: &str =
    "%m: memref<4x4xf32>, %t: tensor<4x4xf32>, %d: tensor<?xf32>, %v: vector<2x2xf32>, %x: f32, %n: index";

/// An old spelling, today's, and the type of `%r`, which both define.
const OLD: &[[&str; 3]] = &[
    ["%r = arith.maxf %x, %x : f32", "%r = arith.maximumf %x, %x : f32", "f32"],
    ["%r = addf %x, %x : f32", "%r = arith.addf %x, %x : f32", "f32"],
    [
        "%r = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x) -> f32 {
           scf.reduce(%x) : f32 { ^bb0(%a: f32, %b: f32): scf.reduce.return %b : f32 }
           scf.yield
         }",
        "%r = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x) -> f32 {
           scf.reduce(%x : f32) { ^bb0(%a: f32, %b: f32): scf.reduce.return %b : f32 }
         }",
        "f32",
    ],
    ["%r = constant 2.0 : f32", "%r = arith.constant 2.0 : f32", "f32"],
    ["%r = std.exp %x : f32", "%r = math.exp %x : f32", "f32"],
    ["%r = cmpf \"olt\", %x, %x : f32", "%r = arith.cmpf olt, %x, %x : f32", "i1"],
    ["%r = load %m[%n, %n] : memref<4x4xf32>", "%r = memref.load %m[%n, %n] : memref<4x4xf32>", "f32"],
    ["%r = linalg.init_tensor [%n, 4] : tensor<?x4xf32>", "%r = tensor.empty(%n) : tensor<?x4xf32>", "tensor<?x4xf32>"],
    [
        "%r = bufferization.to_memref %t : memref<4x4xf32>",
        "%r = bufferization.to_buffer %t : tensor<4x4xf32> to memref<4x4xf32>",
        "memref<4x4xf32>",
    ],
    [
        "%r = bufferization.to_tensor %m : memref<4x4xf32>",
        "%r = bufferization.to_tensor %m : memref<4x4xf32> to tensor<4x4xf32>",
        "tensor<4x4xf32>",
    ],
    [
        "%r = linalg.fill(%x, %t) : f32, tensor<4x4xf32> -> tensor<4x4xf32>",
        "%r = linalg.fill ins(%x : f32) outs(%t : tensor<4x4xf32>) -> tensor<4x4xf32>",
        "tensor<4x4xf32>",
    ],
    [
        "%r = linalg.matmul_transpose_b ins(%t, %t : !t, !t) outs(%t : !t) -> !t",
        "%r = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
           affine_map<(m, n, k) -> (m, n)>] ins(%t, %t : !t, !t) outs(%t : !t) -> !t",
        "!t",
    ],
    [
        "%r = linalg.elemwise_binary {fun = #linalg.binary_fn<mul>} ins(%t, %t : !t, !t) outs(%t : !t) -> !t",
        "%r = linalg.mul ins(%t, %t : !t, !t) outs(%t : !t) -> !t",
        "!t",
    ],
    [
        "%r = linalg.map ins(%t : !t) outs(%t : !t) (%a: f32) { linalg.yield %a : f32 }",
        "%r = linalg.map ins(%t : !t) outs(%t : !t) (%a: f32, %b: f32) { linalg.yield %a : f32 }",
        "!t",
    ],
    [
        "%r = tensor.expand_shape %t [[0], [1, 2]] : !t into tensor<4x2x2xf32>",
        "%r = tensor.expand_shape %t [[0], [1, 2]] output_shape [4, 2, 2] : !t into tensor<4x2x2xf32>",
        "tensor<4x2x2xf32>",
    ],
    [
        "%r = tensor.expand_shape %d [[0, 1]] : tensor<?xf32> into tensor<?x2xf32>",
        "%c = arith.constant 0 : index %all = tensor.dim %d, %c : tensor<?xf32>
         %half = affine.apply affine_map<(d0) -> (d0 floordiv 2)>(%all)
         %r = tensor.expand_shape %d [[0, 1]] output_shape [%half, 2] : tensor<?xf32> into tensor<?x2xf32>",
        "tensor<?x2xf32>",
    ],
    [
        "%r = vector.extract %v[1, 0] : vector<2x2xf32>",
        "%r = vector.extract %v[1, 0] : f32 from vector<2x2xf32>",
        "f32",
    ],
    [
        "%row = vector.extract %v[0] : vector<2x2xf32> %i = constant 1 : i32
         %new = vector.insertelement %x, %row[%n : index] : vector<2xf32>
         %r = vector.extractelement %new[%i : i32] : vector<2xf32>",
        "%row = vector.extract %v[0] : vector<2xf32> from vector<2x2xf32>
         %new = vector.insert %x, %row[%n] : f32 into vector<2xf32>
         %r = vector.extract %new[1] : f32 from vector<2xf32>",
        "f32",
    ],
    [
        "memref.tensor_store %t, %m : memref<4x4xf32> %r = negf %x : f32",
        "bufferization.materialize_in_destination %t in writable %m : (!t, memref<4x4xf32>) -> ()
         %r = arith.negf %x : f32",
        "f32",
    ],
    ["%r = vector.splat %x : vector<2xf32>", "%r = vector.broadcast %x : f32 to vector<2xf32>", "vector<2xf32>"],
    [
        "%r = memref.cast %m : memref<4x4xf32> to memref<4x4xf32, offset: ?, strides: [4, 1]>",
        "%r = memref.cast %m : memref<4x4xf32> to memref<4x4xf32, strided<[4, 1], offset: ?>>",
        "memref<4x4xf32, strided<[4, 1], offset: ?>>",
    ],
];

#[test]
fn old_spellings_mean_what_todays_mean_and_are_printed_as_todays() {
    let mut outputs = Vec::new();
    for [old, new, ty] in OLD {
        let function = |head, body| format!("{head} @f({ARGUMENTS}) -> {ty} {{\n{body}\nreturn %r : {ty}\n}}\n");
        let old_text = function("!t = type tensor<4x4xf32>\nfunc", old);
        let expected = read(new, &function("!t = tensor<4x4xf32>\nfunc.func", new));
        assert!(expected.diagnostics.is_empty(), "{:?}", expected.diagnostics);
        assert_same_programs(old, &expected, &read(old, &old_text));
        outputs.extend(fuse(&old_text, &Options::default()).text);
    }
    assert_eq!(outputs.len(), OLD.len());
    if let Some(Err(errors)) = mlir_opt(&outputs.join("// -----\n"), &[]) {
        panic!("{errors}");
    }
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    for sample in samples::ALL {
        let (text, expected) = (sample.source, read(sample.name, sample.source));
        for (way, saved) in [
            ("CRLF", text.replace('\n', "\r\n")),
            ("CR", text.replace('\n', "\r")),
            ("a byte-order mark", format!("\u{feff}{text}")),
            ("tabs", text.replace("  ", "\t")),
            ("blanks at the ends of lines", text.replace('\n', " \t\n\n")),
            ("no last newline", text.trim_end().to_owned()),
        ] {
            assert_same_programs(&format!("{} with {way}", sample.name), &expected, &read(way, &saved));
        }
    }
}

#[test]
fn chunks_and_lines_are_counted_alike_under_every_line_ending() {
    for newline in ["\n", "\r\n", "\r"] {
        let text =
            ["func.func @f() {", "return", "}", "// ----- ", "", "func.func @f() {", "return", "}"].join(newline);
        let places: Vec<_> = read("chunks", &text).functions.iter().map(|it| (it.chunk, it.program.at.line)).collect();
        assert_eq!(places, [(0, 1), (1, 6)], "{newline:?}");
    }
}

#[test]
fn each_stage_of_a_dump_is_a_chunk() {
    let function = "#map = affine_map<(d0) -> (d0)>\nfunc.func @f() {\n  return\n}\n\n";
    let banners = ["// -----// IR Dump After CSE (cse) //----- //\n", "// *** IR Dump After Inliner ***\n"];
    let dump = [banners[0], function, banners[1], function].concat();
    let output = fuse(&dump, &Options::default()).text.unwrap();
    for text in [&dump, &output] {
        assert_eq!(read("dump", text).functions.iter().map(|it| it.chunk).collect::<Vec<_>>(), [0, 1]);
    }
    assert!(mlir_opt(&output, &[]).is_none_or(|accepted| accepted.is_ok()), "{output}");
}

#[test]
fn samples_mean_the_same_in_generic_form_and_with_locations() {
    for sample in samples::ALL {
        let Some(other) = mlir_opt(sample.source, &["--mlir-print-op-generic", "--mlir-print-debuginfo"]) else {
            return;
        };
        assert_same_programs(sample.name, &read(sample.name, sample.source), &read(sample.name, &other.unwrap()));
    }
}

#[test]
fn a_location_names_the_layer() {
    let text = r#"
func.func @f(%x: f32 loc(unknown), %m: memref<4xf32>) {
  linalg.fill ins(%x : f32) outs(%m : memref<4xf32>) loc(#fused)
  linalg.fill ins(%x : f32) outs(%m : memref<4xf32>) loc(callsite("model.py":7:3 at "main.py":1:1))
  linalg.fill ins(%x : f32) outs(%m : memref<4xf32>) loc(unknown)
  return
}
#layer = loc("layer1/conv"("model.py":4:0))
#fused = loc(fused[#layer, "model.py":9:0])"#;
    let document = read("located", text);
    let labels: Vec<_> = document.functions[0].program.nests.iter().map(|(_, nest)| nest.label.as_deref()).collect();
    assert_eq!(labels, [Some("layer1/conv"), Some("model.py:7:3"), None]);
}

fn weights(constant: &str) -> Result<Vec<u8>, String> {
    let text = format!(
        "func.func @f() {{\n%0 = arith.constant {constant} : tensor<2xf32>\nreturn\n}}\n\
         {{-# dialect_resources: {{ builtin: {{ blob: \"0x040000000000803F000000C0\" }} }} #-}}"
    );
    match &read("weights", &text).functions[0].program.buffers.iter().next().unwrap().1.kind {
        BufferKind::Initialized(contents) => contents.decode(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn weights_are_the_same_however_they_are_spelled() {
    let expected = [1f32, -2.0].map(f32::to_le_bytes).concat();
    for constant in [
        "dense<[1.0, -2.000000e+00]>",
        "dense<[0x3F800000, -2.]>",
        "dense<\"0x0000803F000000C0\">",
        "dense_resource<blob>",
    ] {
        assert_eq!(weights(constant).as_ref(), Ok(&expected), "{constant}");
    }
}

#[test]
fn missing_weights_matter_only_to_a_run() {
    assert_eq!(weights("dense_resource<absent>").unwrap_err(), "the file does not hold the data of `absent`");
    assert_eq!(weights("dense<\"0x0000803F00\">").unwrap_err(), "the constant holds 5 bytes, but its type needs 8");
}

#[test]
fn an_unknown_dialect_in_custom_form_is_opaque_and_keeps_its_text() {
    let unknown = "%r:2 = my.scan %A[%n] by 4 (%j : index) {mode = #my.mode<\"}\">} {
    my.emit %j
  } : memref<4xf32> -> (f32, !my.state<[1, 2]>)";
    let copy = |from, to| {
        format!("affine.for %i = 0 to 4 {{\n%x = affine.load {from}[%i] : !m\naffine.store %x, {to}[%i] : !m\n}}")
    };
    let (first, second) = (copy("%A", "%B"), copy("%B", "%C"));
    let text = format!(
        "!m = memref<4xf32>\nfunc.func @f(%A: !m, %B: !m, %C: !m, %n: index) -> f32 {{\n  {unknown}\n{first}\n{second}\n\
         my.drop %r#1\nreturn %r#0 : f32\n}}"
    );
    assert_eq!(outlines(&Document::read(&text, false))[0].matches("\"my.").count(), 2);
    let output = fuse(&text, &Options::default()).text.unwrap();
    assert!(output.contains(unknown) && output.contains("my.drop %r#1") && output.contains("return %r#0"), "{output}");
    assert_eq!(output.matches("affine.for").count(), 1, "{output}");
}

#[test]
fn both_regions_of_an_unknown_loop_see_what_it_carries() {
    let text = "func.func @f(%x: tensor<i1>) -> tensor<i1> {
  %0 = stablehlo.while(%carried = %x) : tensor<i1>
  cond {
    stablehlo.return %carried : tensor<i1>
  } do {
    %1 = stablehlo.not %carried : tensor<i1>
    stablehlo.return %1 : tensor<i1>
  }
  return %0 : tensor<i1>
}";
    assert!(outlines(&read("while", text))[0].contains("(\"stablehlo.while\", [BufferId(0)]"));
}

#[test]
fn an_unknown_operation_may_end_in_an_operand() {
    let text = "func.func @f(%x: i1) {\n%0 = a.b %x\n%1, %2:2 = a.c %0, %x\n%3 = a.d %2#1\nreturn\n}";
    assert_eq!(outlines(&read("operands", text))[0].matches("(\"a.").count(), 3);
}
