//! Memory that is reached under more than one name, or by more than the function's own code.

use fusescope_analysis::compare;
use fusescope_analyzer::{Options, fuse};
use fusescope_interp::Params;
use fusescope_planner::{self as fusion, Settings};

use super::{opaque_nodes, well_formed};
use crate::support::read;

/// Its two loops become one unless `%out` overlaps what the first reads.
fn reversal(source: &str) -> String {
    format!(
        "!m = memref<8xf32>
         memref.global @g : !m = dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]>
         func.func private @reverse(%in: !m, %out: !m) {{
           %g = memref.get_global @g : !m
           %t = memref.alloc() : !m
           affine.for %i = 0 to 8 {{
             %v = affine.load {source}[7 - %i] : !m
             affine.store %v, %t[%i] : !m
           }}
           affine.for %i = 0 to 8 {{
             %v = affine.load %t[%i] : !m
             affine.store %v, %out[%i] : !m
           }}
           return
         }}
         func.func private @forward(%a: !m, %b: !m) {{
           call @reverse(%a, %b) : (!m, !m) -> ()
           return
         }}"
    )
}

#[test]
fn a_callee_is_fused_only_if_its_calls_keep_its_arguments_apart() {
    let view = "%v = memref.reinterpret_cast %a to offset: [0], sizes: [8], strides: [1] : !m to !m";
    let reference = "%f = func.constant @reverse : (!m, !m) -> ()";
    let launch =
        "%n = arith.constant 1 : index\ngpu.launch_func @reverse blocks in (%n, %n, %n) threads in (%n, %n, %n)";
    let hidden = "\"some.keep\"(%a) : (!m) -> ()\n%hidden = \"some.fetch\"() : () -> !m";
    let cases = [
        ("%in", "call @reverse(%a, %b) : (!m, !m) -> ()", true),
        ("%in", "call @reverse(%a, %a) : (!m, !m) -> ()", false),
        ("%in", "call @forward(%a, %a) : (!m, !m) -> ()", false),
        ("%in", &format!("{view} call @reverse(%v, %a) : (!m, !m) -> ()"), false),
        ("%in", "\"some.region\"() ({ func.call @reverse(%a, %a) : (!m, !m) -> () }) : () -> ()", false),
        ("%in", &format!("{reference} func.call_indirect %f(%a, %b) : (!m, !m) -> ()"), true),
        ("%in", &format!("{reference} func.call_indirect %f(%a, %a) : (!m, !m) -> ()"), false),
        ("%in", &format!("{reference} \"some.use\"(%f) : ((!m, !m) -> ()) -> ()"), false),
        ("%in", "some.call @reverse(%a, %b) : (!m, !m) -> ()", false),
        ("%in", &format!("{launch} args(%a : !m, %b : !m)"), true),
        ("%in", &format!("{launch} args(%a : !m, %a : !m)"), false),
        ("%in", "call @reverse(%a, %b) : (!m, !m) -> () call @reverse(%b, %a) : (!m, !m) -> ()", true),
        ("%in", &format!("{hidden} call @reverse(%a, %hidden) : (!m, !m) -> ()"), false),
        ("%in", &format!("{hidden} call @reverse(%a, %b) : (!m, !m) -> ()"), true),
        ("%g", "call @reverse(%g, %a) : (!m, !m) -> ()", true),
        ("%g", "call @reverse(%a, %g) : (!m, !m) -> () memref.copy %g, %b : !m to !m", false),
    ];
    for (source, call, is_fused) in cases {
        let caller = format!("func.func @f(%a: !m, %b: !m) {{\n%g = memref.get_global @g : !m\n{call}\nreturn\n}}");
        let text = reversal(source) + &caller;
        let output = fuse(&text, &Options::default()).text.unwrap();
        let callee = output.split("@forward").next().unwrap();
        assert_eq!(callee.matches("affine.for").count() == 1, is_fused, "{call}\n{output}");
        let (before, after) = (read(&text), read(&output));
        let (before, after) = (&before.functions[2].program, &after.functions[2].program);
        if opaque_nodes(before).is_empty() {
            assert_eq!(compare::programs(before, after, &Params::new(), 1).unwrap().difference, None, "{call}");
        }
    }
}

/// The buffers that the last opaque operation of a body may write.
fn written_by_last(body: &str) -> Vec<String> {
    let text = format!("!m = memref<8xf32>\nfunc.func @f(%a: !m, %b: !m, %x: f32, %n: index) {{\n{body}\nreturn\n}}");
    let program = read(&text).functions.swap_remove(0).program;
    opaque_nodes(&program).last().unwrap().writes.iter().map(|buffer| program.buffers[*buffer].name.clone()).collect()
}

#[test]
fn a_barrier_reaches_what_other_threads_see() {
    let buffers = "%own = memref.alloca() : !m\n%shared = memref.alloc() : memref<8xf32, 3>";
    for barrier in ["gpu.barrier", "nvvm.barrier0", "amdgpu.lds_barrier", "omp.barrier", "llvm.fence seq_cst"] {
        assert_eq!(written_by_last(&format!("{buffers}\n{barrier}")), ["%a", "%b", "%shared"], "{barrier}");
    }
    assert_eq!(written_by_last(&format!("{buffers}\nsome.operation")), [""; 0]);
}

#[test]
fn a_wait_reaches_the_buffers_of_its_transfer() {
    for dialect in ["affine", "memref"] {
        let body = format!(
            "%to = memref.alloc() : !m
             %tag = memref.alloc() : memref<8xi32>
             {dialect}.dma_start %a[%n], %to[%n], %tag[%n], %n : !m, !m, memref<8xi32>
             {dialect}.dma_wait %tag[%n], %n : memref<8xi32>"
        );
        assert_eq!(written_by_last(&body), ["%a", "%to", "%tag"]);
    }
}

#[test]
fn a_launch_tells_its_kernel_which_arguments_overlap() {
    let overlap = |second: &str| {
        let text = format!(
            "!m = memref<8xf32>
             gpu.module @kernels {{
               gpu.func @copy(%n: index, %from: !m, %to: !m) workgroup(%own: memref<8xf32, 3>) kernel {{
                 memref.copy %from, %to : !m to !m
                 gpu.return
               }}
             }}
             func.func @f(%a: !m, %b: !m, %n: index) {{
               gpu.launch_func @kernels::@copy blocks in (%n, %n, %n) threads in (%n, %n, %n)
                 args(%n : index, %a : !m, {second} : !m)
               return
             }}"
        );
        read(&text).functions[0].program.buffers.iter().filter(|(_, buffer)| buffer.alias_class.is_some()).count()
    };
    assert_eq!(["%b", "%a"].map(overlap), [0, 2]);
}

#[test]
fn an_atomic_update_among_threads_stays_as_it_is() {
    let body = "%id = gpu.thread_id x\n%old = memref.atomic_rmw addf %x, %a[%n] : (f32, !m) -> f32";
    assert_eq!(written_by_last(body), ["%a", "%old"]);
}

#[test]
fn an_atomic_update_stays_as_it_is_if_a_parallel_loop_calls_its_function() {
    let opaque_count = |loop_head: &str| {
        let text = format!(
            "func.func private @add(%x: f32, %sum: memref<f32>) {{
               %old = memref.atomic_rmw addf %x, %sum[] : (f32, memref<f32>) -> f32
               return
             }}
             func.func @f(%x: f32, %sum: memref<f32>) {{
               {loop_head} {{ func.call @add(%x, %sum) : (f32, memref<f32>) -> () }}
               return
             }}"
        );
        opaque_nodes(&read(&text).functions[0].program).len()
    };
    assert_eq!(["affine.for %i = 0 to 8", "affine.parallel (%i) = (0) to (8)"].map(opaque_count), [0, 1]);
}

#[test]
fn what_lowering_does_not_account_for_makes_an_operation_opaque() {
    let cases = [
        ("%y = \"arith.negf\"(%x) <{saturate}> : (f32) -> f32", Some("its property `saturate` is not known")),
        ("%y = \"arith.negf\"(%x) {note} : (f32) -> f32", None),
        ("%y = arith.addf %x, %x {roundingmode = 1 : i32} : f32", Some("only rounding to the nearest is modelled")),
        ("%y = \"arith.negf\"(%x) ({ \"some.work\"() : () -> () }) : (f32) -> f32", Some("it has too many regions")),
        ("scf.forall (%i) in (4) { gpu.barrier }", Some("its iterations are threads that may wait for each other")),
    ];
    for (line, reason) in cases {
        let result = if line.starts_with("%y") { "%y" } else { "%x" };
        let text = format!("func.func @f(%x: f32) -> f32 {{\n{line}\nreturn {result} : f32\n}}");
        let program = read(&text).functions.swap_remove(0).program;
        assert_eq!(opaque_nodes(&program).first().map(|node| &node.reason[..]), reason, "{line}");
    }
}

#[test]
fn a_gather_from_rows_with_gaps_is_opaque() {
    let text = "!rows = memref<4x2xf32, strided<[4, 1]>>
      func.func @f(%m: !rows, %n: index, %at: vector<4xindex>, %mask: vector<4xi1>, %old: vector<4xf32>) {
        %r = vector.gather %m[%n, %n] [%at], %mask, %old
          : !rows, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        return
      }";
    assert!(opaque_nodes(&read(text).functions[0].program)[0].reason.contains("between the rows"));
}

#[test]
fn the_results_of_one_opaque_operation_may_overlap() {
    let text = "!m = memref<8xf32>
      func.func @f(%n: index) {
        %r:2 = scf.index_switch %n -> !m, !m
        default {
          %t = memref.alloc() : !m
          scf.yield %t, %t : !m, !m
        }
        return
      }";
    let program = read(text).functions.swap_remove(0).program;
    let [first, second] = opaque_nodes(&program)[0].writes[..] else { panic!("{program:?}") };
    assert_eq!(program.storage_class(first), program.storage_class(second));
}

/// Only its terminator shows that the inner loop is opaque. By then its bound has a symbol, and `%lanes` a buffer.
#[test]
fn a_loop_that_turns_out_opaque_leaves_nothing_behind() {
    let swapping = "%r:2 = scf.for %j = %n to %square step %c1 iter_args(%p = %a, %q = %b) -> (!m, !m) {
          vector.print %lanes : vector<4xf32>
          scf.yield %q, %p : !m, !m
        }";
    for place in [swapping.to_owned(), format!("affine.for %i = 0 to 8 {{ {swapping} }}")] {
        let text = format!(
            "!m = memref<8xf32>
             func.func @f(%a: !m, %b: !m, %c: !m, %d: !m, %n: index) {{
               %c1 = arith.constant 1 : index
               %t = memref.alloc() : !m
               memref.copy %c, %t : !m to !m
               memref.copy %t, %d : !m to !m
               %square = arith.muli %n, %n : index
               %lanes = vector.load %c[%n] : !m, vector<4xf32>
               {place}
               return
             }}"
        );
        let program = read(&text).functions.swap_remove(0).program;
        well_formed::check(&program).unwrap();
        let plan = fusion::plan(&program, &Settings::default());
        assert!(plan.changed && plan.warnings.is_empty(), "{:?}", plan.warnings);
    }
}
