//! What other compilers print and LLVM 22 cannot run, against results worked out from their definitions.

use fusescope_analyzer::{Options, analyze};
use fusescope_interp::Array;

use super::{opaque_nodes, seeded_run};
use crate::support::{read, shared};

/// The results of a function with this body, which may use the constants below.
fn results(body: &str, types: &str) -> Vec<Vec<f64>> {
    let names = if types.contains(", ") { "%r#0, %r#1" } else { "%r" };
    let text = format!(
        "func.func @f() -> ({types}) {{
           %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
           %tens = arith.constant dense<[10, 20]> : tensor<2xi32>
           %base = arith.constant dense<[[10, 20, 30], [40, 50, 60], [70, 80, 90]]> : tensor<3x3xi32>
           %twice = arith.constant dense<[[2], [2]]> : tensor<2x1xi32>
           %rows = arith.constant dense<[[2], [0]]> : tensor<2x1xi32>
           {body}
           return {names} : {types}
         }}"
    );
    let values = |array: &Array| (0..array.len()).map(|at| array.value(at)).collect();
    seeded_run(&read(&text).functions[0].program).1.results.iter().map(values).collect()
}

fn combiner(dialect: &str) -> String {
    format!("{{\n^bb0(%a: i32, %b: i32):\n%s = arith.addi %a, %b : i32\n{dialect}.yield %s : i32\n}}")
}

#[test]
fn scans_sum_along_their_dimension() {
    for dialect in ["tm_tensor", "iree_linalg_ext"] {
        let types = "tensor<2x3xi32>, tensor<2xi32>";
        let scan = |inclusive: bool| {
            let operands = format!("ins(%x : tensor<2x3xi32>) outs(%x, %tens : {types})");
            let combiner = combiner(dialect);
            results(
                &format!("%r:2 = {dialect}.scan dimension(1) inclusive({inclusive}) {operands} {combiner} -> {types}"),
                types,
            )
        };
        assert_eq!(scan(true), [vec![1.0, 3.0, 6.0, 4.0, 9.0, 15.0], vec![6.0, 15.0]]);
        assert_eq!(scan(false)[0], [10.0, 11.0, 13.0, 20.0, 24.0, 29.0]);
    }
}

#[test]
fn scatters_combine_rows_that_meet() {
    let forms = [("tm_tensor", "{dimension_map = array<i64: 0>}"), ("iree_linalg_ext", "dimension_map = [0]")];
    for (dialect, map) in forms {
        let operands = "ins(%x, %twice : tensor<2x3xi32>, tensor<2x1xi32>) outs(%base : tensor<3x3xi32>)";
        let body = format!(
            "%r = {dialect}.scatter {map} unique_indices(false) {operands} {} -> tensor<3x3xi32>",
            combiner(dialect)
        );
        assert_eq!(results(&body, "tensor<3x3xi32>"), [[10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 75.0, 87.0, 99.0]]);
    }
    let body = "%r = tensor.scatter %x into %base[%rows] scatter_dims([1]) unique
        : (tensor<2x3xi32>, tensor<3x3xi32>, tensor<2x1xi32>) -> tensor<3x3xi32>";
    assert_eq!(results(body, "tensor<3x3xi32>"), [[4.0, 20.0, 1.0, 5.0, 50.0, 2.0, 6.0, 80.0, 3.0]]);
}

#[test]
fn gathers_pick_rows() {
    let bodies = [
        "%r = tensor.gather %base[%rows] gather_dims([0]) : (tensor<3x3xi32>, tensor<2x1xi32>) -> tensor<2x3xi32>",
        "%r = iree_linalg_ext.gather dimension_map = [0] ins(%base, %rows : tensor<3x3xi32>, tensor<2x1xi32>)
            outs(%x : tensor<2x3xi32>) -> tensor<2x3xi32>",
    ];
    for body in bodies {
        assert_eq!(results(body, "tensor<2x3xi32>"), [[70.0, 80.0, 90.0, 10.0, 20.0, 30.0]], "{body}");
    }
}

#[test]
fn an_unknown_operation_blocks_nothing_only_if_it_is_dead_and_pure() {
    let cases = [
        ("%a = \"stablehlo.fft\"(%x) : (T) -> T\n%b = \"tosa.fft2d\"(%a) : (T) -> T", "%x", 0),
        ("%a = \"stablehlo.fft\"(%x) : (T) -> T\n%b = \"tosa.fft2d\"(%a) : (T) -> T", "%b", 2),
        ("%a = \"stablehlo.fft\"(%x) : (T) -> T\n%b = \"some.thing\"(%a) : (T) -> T", "%x", 2),
        ("%a = stablehlo.custom_call @log(%x) {has_side_effect = true} : (T) -> T", "%x", 1),
        ("%a = \"stablehlo.all_gather\"(%x) : (T) -> T", "%x", 1),
    ];
    for (body, result, count) in cases {
        let text =
            format!("func.func @f(%x: T) -> T {{\n{body}\nreturn {result} : T\n}}").replace('T', "tensor<4xf32>");
        assert_eq!(opaque_nodes(&read(&text).functions[0].program).len(), count, "{body}");
    }
}

#[test]
fn a_while_that_does_not_plainly_count_is_opaque() {
    let counted = "func.func @f(%m: memref<i32>, %first: i32, %end: i32) {
      %step = arith.constant 1 : i32
      %r = scf.while (%i = %first) : (i32) -> i32 {
        %goes_on = arith.cmpi slt, %i, %end : i32
        scf.condition(%goes_on) %i : i32
      } do {
      ^bb0(%i: i32):
        memref.store %i, %m[] : memref<i32>
        %next = arith.addi %i, %step : i32
        scf.yield %next : i32
      }
      return
    }";
    let opaque_count = |text: &str| opaque_nodes(&read(text).functions[0].program).len();
    assert_eq!(opaque_count(counted), 0);
    let reloaded = "%now = memref.load %m[] : memref<i32>\n%goes_on = arith.cmpi slt, %i, %now";
    let changes = [
        ("slt", "ult"),
        ("constant 1", "constant -1"),
        ("constant 1", "constant 2"),
        ("addi", "muli"),
        ("%i, %end :", "%i, %i :"),
        ("%goes_on = arith.cmpi slt, %i, %end", reloaded),
    ];
    for (old, new) in changes {
        assert_eq!(opaque_count(&counted.replace(old, new)), 1, "{new}");
    }
}

#[test]
fn views_of_a_pool_are_opaque_if_their_bytes_may_change_type() {
    let opaque_count = |pool: &str, offset: &str| {
        let text = format!(
            "func.func @f(%given: memref<64xi8>, %n: index) {{
               %c0 = arith.constant 0 : index
               %c16 = arith.constant 16 : index
               %c32 = arith.constant 32 : index
               %own = memref.alloc() : memref<64xi8>
               %a = memref.view {pool}[%c0][] : memref<64xi8> to memref<8xf32>
               %b = memref.view {pool}[{offset}][] : memref<64xi8> to memref<8xi32>
               return
             }}"
        );
        opaque_nodes(&read(&text).functions[0].program).len()
    };
    let cases = [("%own", "%c32"), ("%own", "%c16"), ("%own", "%n"), ("%given", "%c32")];
    assert_eq!(cases.map(|(pool, offset)| opaque_count(pool, offset)), [0, 2, 2, 2]);
}

#[test]
fn llvm_24_spellings_mean_what_those_of_22_do() {
    let text = "memref.global \"private\" constant @k : memref<8xf32> = dense<2.0> alignment = 64
    func.func @f(%x: memref<8xf32>, %y: memref<8xf32>) {
      %c0 = arith.constant 0 : index
      %k = memref.get_global @k : memref<8xf32>
      %t = memref.alloc() alignment = 64 : memref<8xf32>
      linalg.elementwise <mul> ins(%x, %k : memref<8xf32>, memref<8xf32>) outs(%t : memref<8xf32>)
      %v = vector.load %t[%c0] alignment = 32 : memref<8xf32>, vector<8xf32>
      vector.store %v, %y[%c0] nontemporal = true : memref<8xf32>, vector<8xf32>
      %s = memref.load %t[%c0] nontemporal(true) : memref<8xf32>
      memref.store %s, %x[%c0] alignment(4) : memref<8xf32>
      return
    }";
    let hints = ["alignment = 64", "alignment = 32", "nontemporal = true", "nontemporal(true)", "alignment(4)"];
    let older = hints
        .iter()
        .fold(text.replace("<mul>", "kind = #linalg.elementwise_kind<mul>"), |text, hint| text.replace(hint, ""));
    let [new, old] = [text, &older].map(|text| seeded_run(&read(text).functions[0].program).1);
    assert_eq!(new, old);
}

#[test]
fn shared_cases_fuse_into_one_loop() {
    let names = ["dynamic_view", "llvm24_spelling", "loop_yields_its_memref", "pool_views", "quantize_fp8", "scan"];
    for path in names.iter().filter_map(|name| shared(&format!("cases/unread/{name}.mlir"))) {
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(opaque_nodes(&read(&text).functions[0].program).is_empty(), "{path:?}");
        assert_eq!(analyze("", &text, &Options::default()).functions[0].plan.groups.len(), 1, "{path:?}");
    }
}
