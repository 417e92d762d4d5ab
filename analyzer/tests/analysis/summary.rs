//! The answer that comes first, and the names that it uses.

use fusescope_analyzer::report::Function;
use fusescope_analyzer::{Options, Target, explain};

use crate::support::report;

fn for_gpu() -> Options {
    let mut options = Options::default();
    options.target = Target::Gpu;
    options
}

fn function(text: &str, options: &Options) -> Function {
    report(text, options).functions.remove(0)
}

/// Each layer multiplies one row by a matrix of 64 MiB, and squares the result.
fn decoder(layers: usize) -> String {
    let (row, matrix) = ("tensor<1x4096xf32>", "tensor<4096x4096xf32>");
    let weights: String = (0..layers).map(|at| format!(", %w{at}: {matrix}")).collect();
    let mut text = format!("func.func @decode(%x0: {row}{weights}) -> {row} {{\n%zero = arith.constant 0.0 : f32\n");
    for (at, next) in (0..layers).zip(1..) {
        text += &format!(
            "%e{at} = tensor.empty() : {row}
             %z{at} = linalg.fill ins(%zero : f32) outs(%e{at} : {row}) -> {row}
             %p{at} = linalg.matmul ins(%x{at}, %w{at} : {row}, {matrix}) outs(%z{at} : {row}) -> {row} \
               loc(\"layer{at}/dense\"(callsite(\"lib/torch/nn/linear.py\":9:0 at \"src/model.py\":41:0)))
             %x{next} = linalg.mul ins(%p{at}, %p{at} : {row}, {row}) outs(%e{at} : {row}) -> {row} loc(\"src/model.py\":42:0)\n"
        );
    }
    text + &format!("return %x{layers} : {row}\n}}")
}

#[test]
fn weights_that_dominate_are_the_answer_and_layers_fold() {
    let report = report(&decoder(8), &for_gpu());
    let (decode, text) = (&report.functions[0], report.text());
    let traffic = decode.plan.traffic.unwrap();
    assert_eq!(Some(traffic.total()), decode.plan.bytes_after);
    assert_eq!((traffic.inputs, traffic.outputs), (8 * (64 << 20) + 4 * 4096, 4 * 4096));
    assert_eq!(decode.repeats.iter().map(|it| (it.first, it.length, it.count)).collect::<Vec<_>>(), [(0, 3, 8)]);
    let spots: f64 = decode.summary.hot_spots.iter().map(|it| it.seconds).sum();
    assert!((spots / decode.plan.seconds_after.unwrap() - 1.0).abs() < 1e-9);
    for words in ["more fusion cannot help much", "Store them in half as many bits", "×8", "model.py:41: matmul"] {
        assert!(text.contains(words), "no {words:?} in:\n{text}");
    }
    assert!(!text.contains("dependences") && report.full_text().contains("dependences"));
}

#[test]
fn a_nest_is_named_by_its_module_and_the_users_own_line() {
    let decode = function(&decoder(1), &for_gpu());
    let product = &decode.nests[1];
    assert_eq!(product.name, "layer0/dense, model.py:41: matmul over 1×4096×4096, f32");
    assert_eq!(product.label.as_deref(), Some("layer0/dense"));
    assert_eq!(decode.plan.kernels.as_ref().unwrap()[0].label.as_deref(), Some("model.py:41"));
    let summary = explain("a.mlir", &decoder(1), &for_gpu(), 1, 2, None).unwrap().summary;
    assert!(summary.contains(&product.name) && summary.contains("model.py:42: mul"), "{summary}");
}

#[test]
fn the_names_of_frames_and_of_transformations_are_no_modules() {
    let text = r#"func.func @f(%x: f32, %m: memref<4xf32>) {
      linalg.fill ins(%x : f32) outs(%m : memref<4xf32>) loc("jit(f)/jit(main)/block/add"(#stack))
      linalg.fill ins(%x : f32) outs(%m : memref<4xf32>) loc(#stack)
      linalg.fill ins(%x : f32) outs(%m : memref<4xf32>) loc(fused<"pass">["C:\\torch\\a.py":1:1, "C:\\me\\b.py":2:1])
      return
    }
    #inner = loc("add"("site-packages/jax/_src/lax.py":7:1 to :9))
    #stack = loc(callsite(#inner at callsite("f"("/home/me/net.py":12:4 to :20) at "<module>"("run.py":3:0))))"#;
    let nests = function(text, &Options::default()).nests;
    let names: Vec<_> = nests.iter().map(|it| (it.module.as_deref(), it.model_line.as_deref())).collect();
    assert_eq!(names, [(Some("block/add"), Some("net.py:12")), (None, Some("net.py:12")), (None, Some("b.py:2"))]);
}

#[test]
fn only_what_survives_is_handed_on() {
    let text = |overwritten: usize| {
        format!(
            "func.func @f(%t: memref<1024xf32>, %out: memref<1024xf32>, %x: f32, %y: f32) {{
              affine.for %i = 0 to 1024 {{ affine.store %x, %t[%i] : memref<1024xf32> }}
              affine.for %i = 0 to {overwritten} {{ affine.store %y, %t[%i] : memref<1024xf32> }}
              affine.for %i = 0 to 1024 {{
                %v = affine.load %t[%i] : memref<1024xf32>
                affine.store %v, %out[%i] : memref<1024xf32>
              }}
              return
            }}"
        )
    };
    let [whole, part] = [1024, 1023].map(|count| function(&text(count), &Options::default()));
    assert_eq!([whole.handed_on(0, 2), whole.handed_on(1, 2)], [Some(0), Some(4096)]);
    assert!(part.handed_on(0, 2).unwrap() > 0);
}

#[test]
fn a_refusal_for_cost_names_the_fusions_that_won() {
    let layer = function(include_str!("priced/transformer_layer.mlir"), &for_gpu());
    let (_, outcome) = layer.missed().find(|(_, outcome)| !outcome.rivals.is_empty()).unwrap();
    for rival in &outcome.rivals {
        let won = layer.candidates_of(rival.source, rival.destination)[0].plan.as_ref().unwrap();
        assert!(won.fused && won.figures.seconds_saved == rival.seconds_saved);
        assert!(outcome.to_string().contains(&format!("{} with {}", rival.source, rival.destination)), "{outcome}");
    }
}

#[test]
fn a_dead_nest_is_dropped_and_not_fused() {
    let text = "func.func @f(%a: memref<64xf32>, %x: f32) {
      %dead = memref.alloc() : memref<64xf32>
      affine.for %i = 0 to 64 { affine.store %x, %a[%i] : memref<64xf32> }
      affine.for %i = 0 to 64 {
        %v = affine.load %a[63 - %i] : memref<64xf32>
        affine.store %v, %dead[%i] : memref<64xf32>
      }
      return
    }";
    let report = report(text, &Options::default());
    assert_eq!(report.functions[0].headline(), "2 nests → 1 loop (1 dropped)");
    assert!(report.text().contains("drop 1") && !report.text().contains("fuse 0"), "{}", report.text());
    assert!(report.functions[0].candidates.iter().flat_map(|it| &it.plan).all(|outcome| !outcome.fused));
}

#[test]
fn minilm_is_summed_up_in_its_own_terms() {
    let Some(path) = fusescope_testing::shared("workloads/linalg/minilm.mlir") else { return };
    let report = report(&std::fs::read_to_string(path).unwrap(), &for_gpu());
    let kernels = report.functions[0].plan.kernels.as_ref().unwrap();
    let named = kernels.iter().filter(|it| it.label.as_ref().is_some_and(|it| it.starts_with("modeling_bert.py:")));
    assert!(named.count() * 10 >= kernels.len() * 9);
    assert!(report.text().lines().count() <= 50, "{}", report.text());
}
