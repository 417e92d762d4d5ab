//! Two small programs at a time.

use fusescope_verify::{Options, Verdict};

use crate::{gist, verdicts};

/// A function of `%A`, `%B` and `%n`, in which `$` stands for the arrays' type.
fn function(body: &str) -> String {
    format!("func.func @f(%A: $, %B: $, %n: index, %x: f32) {{\n{body}\nreturn\n}}").replace('$', "memref<?xf32>")
}

fn verdict(before: &str, after: &str) -> Verdict {
    verdicts(before, after, &Options::default()).remove(0)
}

#[track_caller]
fn check(before: &str, after: &str, expected: &str) -> Verdict {
    let verdict = verdict(before, after);
    assert_eq!(gist(&verdict), expected, "{verdict:#?}");
    verdict
}

#[track_caller]
fn is_unknown(before: &str, after: &str, reason: &str) {
    let found = check(before, after, "unknown").reason.unwrap();
    assert!(found.contains(reason), "{found}");
}

/// `%r` from the arguments `%a`, `%b` and `%c`.
fn scalar(ty: &str, body: &str) -> String {
    format!("func.func @f(%a: $, %b: $, %c: $) -> $ {{\n{}\nreturn %r : $\n}}", body.replace(';', " : $\n") + " : $")
        .replace('$', ty)
}

fn copy(head: &str, from: &str) -> String {
    function(&format!("{head} {{\n%v = affine.load %A[{from}] : $\naffine.store %v, %B[%i] : $\n}}"))
}

const EVERY: &str = "affine.for %i = 0 to %n";

#[test]
fn only_what_keeps_the_bits_is_proved() {
    let same = "%r = arith.select %t, %a, %a";
    let (same, with) = (format!("%t = arith.constant true\n{same}"), |it: &str| format!("%k = arith.constant {it}"));
    let cases = [
        ("f32", "%r = arith.addf %a, %b".to_owned(), "%r = arith.addf %b, %a".to_owned(), "all sizes"),
        ("f32", "%r = arith.subf %a, %b".to_owned(), "%r = arith.subf %b, %a".to_owned(), "differs"),
        ("f32", "%r = arith.maximumf %a, %b".to_owned(), "%r = arith.maximumf %b, %a".to_owned(), "all sizes"),
        ("f32", with("1.0; %r = arith.mulf %k, %a"), same.clone(), "all sizes"),
        ("f32", with("-0.0; %r = arith.addf %a, %k"), same.clone(), "all sizes"),
        ("i32", with("3; %s = arith.addi %a, %k; %r = arith.subi %s, %k"), same.clone(), "all sizes"),
        ("i32", "%r = arith.muli %a, %b".to_owned(), "%r = arith.muli %a, %c".to_owned(), "differs"),
        ("f32", with("2.0; %r = arith.mulf %a, %k"), "%r = arith.addf %a, %a".to_owned(), "unknown"),
    ];
    for (ty, before, after, expected) in cases {
        check(&scalar(ty, &before), &scalar(ty, &after), expected);
    }
}

/// `%B[i]` from `%a`, `%b` and `%c`, which are elements of `%A`.
fn elementwise(body: &str) -> String {
    let loads = "%a = affine.load %A[%i] : $\n%b = affine.load %A[%i + 1] : $\n%c = affine.load %A[%i + 2] : $";
    let body = body.replace(';', " : f32\n");
    function(&format!("affine.for %i = 0 to 64 {{\n{loads}\n{body} : f32\naffine.store %r, %B[%i] : $\n}}"))
}

#[test]
fn roundings_ties_zeros_and_nans_are_brought_out() {
    let choice = |predicate| format!("%t = arith.cmpf {predicate}, %a, %b; %r = arith.select %t, %a, %c");
    let cases = [
        ("%s = arith.addf %a, %b; %r = arith.addf %s, %c", "%s = arith.addf %b, %c; %r = arith.addf %a, %s"),
        ("%s = arith.mulf %a, %b; %r = arith.addf %s, %c", "%r = math.fma %a, %b, %c"),
        ("%k = arith.constant 0.0; %r = arith.addf %a, %k", "%k = arith.constant 1.0; %r = arith.mulf %a, %k"),
        ("%r = arith.maximumf %a, %b", "%r = arith.maxnumf %a, %b"),
        (&choice("olt"), &choice("ole")),
        (&choice("olt"), &choice("ult")),
    ];
    for (before, after) in cases {
        check(&elementwise(before), &elementwise(after), "differs");
    }
}

#[test]
fn the_witness_names_the_lines_where_the_computations_part() {
    let with = |op: &str| elementwise(&format!("%s = arith.{op} %a, %b; %t = math.exp %s; %r = arith.mulf %t, %c"));
    let witness = check(&with("addf"), &format!("\n{}", with("subf")), "differs").witness.unwrap();
    assert_eq!((&*witness.buffer, &witness.element[..], witness.expected_line, witness.line), ("%B", &[0][..], 6, 7));

    let witness = check(&with("addf"), &with("addf").replace("%i + 1", "%i + 2"), "differs").witness.unwrap();
    assert_eq!((witness.expected_line, witness.line), (4, 4));
    assert_eq!(
        witness.marks.map(|it| it.label),
        ["before, this reads the initial %A[1]", "after, this reads the initial %A[2]"]
    );
}

#[test]
fn a_fault_at_one_size_alone_is_found() {
    let capped = copy("affine.for %i = 0 to min affine_map<()[n] -> (n, 1000)>()[%n]", "%i");
    let verdict = check(&copy(EVERY, "%i"), &capped, "differs");
    assert!(verdict.sizes[0]["n"] > 1000);

    let guard = "affine.if affine_set<()[n] : (n - 23 == 0)>()[%n] { affine.store %x, %B[0] : memref<?xf32> }\nreturn";
    let verdict = check(&copy(EVERY, "%i"), &copy(EVERY, "%i").replace("return", guard), "differs");
    assert_eq!(verdict.sizes[0]["n"], 23);
}

#[test]
fn a_fault_at_one_remainder_is_found_in_a_small_buffer() {
    let thirds = |rounding: u32| {
        let end = format!("affine_map<()[n] -> ((n + {rounding}) floordiv 3)>()[%n]");
        let body = "%v = affine.load %A[symbol(%n) - 1 - %i * 3] : $\naffine.store %v, %B[%i * 3] : $";
        function(&format!("affine.for %i = 0 to {end} {{\n{body}\n}}")).replace('?', "12")
    };
    assert_eq!(check(&thirds(2), &thirds(1), "differs").sizes[0]["n"] % 3, 1);
}

#[test]
fn an_offset_may_be_negative() {
    let shift = |i: &str| {
        let body = format!("%v = affine.load %A[{i} + symbol(%n)] : $\naffine.store %v, %A[{i}] : $");
        function(&format!("affine.for %i = 100 to 104 {{\n{body}\n}}"))
    };
    // The two orders agree unless the offset is below 4 in size.
    check(&shift("%i"), &shift("203 - %i"), "differs");
}

#[test]
fn leaving_a_buffer_is_a_difference_even_if_the_value_is_dropped() {
    let ahead = copy(EVERY, "%i").replace("%v =", "%unused = affine.load %A[%i + 1] : memref<?xf32>\n%v =");
    let verdict = check(&copy(EVERY, "%i"), &ahead, "differs");
    assert_eq!(verdict.witness.map(|it| (it.buffer, it.element, it.got)), Some(("%A".to_owned(), vec![5], None)));
    is_unknown(&copy(EVERY, "%i - 1"), &copy(EVERY, "%i - 2"), "a:3 leaves its buffer");
}

#[test]
fn a_fault_only_where_bounds_cross_limits_the_proof() {
    let last = "%w = affine.load %A[symbol(%n) - 1] : memref<?xf32>\nreturn";
    let verdict = check(&copy(EVERY, "%i"), &copy(EVERY, "%i").replace("return", last), "these sizes");
    assert!(verdict.notes[0].starts_with("at n=0, b:6 is undefined"), "{:?}", verdict.notes);
}

#[test]
fn a_recurrence_is_proved_through_tiles_and_registers() {
    let step = |old: &str| format!("%v = affine.load %A[%i] : $\n%s = arith.subf {old}, %v : f32");
    let in_memory = format!("{EVERY} {{\n%o = affine.load %B[0] : $\n{}\naffine.store %s, %B[0] : $\n}}", step("%o"));
    let tile = "affine.for %i = affine_map<(t) -> (t)>(%t) to min affine_map<(t)[n] -> (t + 8, n)>(%t)[%n]";
    let in_register = format!(
        "affine.for %t = 0 to %n step 8 {{\n%o = affine.load %B[0] : $\n%r = {tile} iter_args(%p = %o) -> f32 {{\n{}
        affine.yield %s : f32\n}}\naffine.store %r, %B[0] : $\n}}",
        step("%p")
    );
    check(&function(&in_memory), &function(&in_register), "all sizes");
    check(&function(&in_memory), &function(&in_register.replace("t + 8", "t + 7")), "differs");
}

#[test]
fn a_chain_of_copies_is_proved() {
    let smear = |first, to: &str, from: &str| {
        let end = format!("affine_map<()[n] -> (n + {first})>()[%n]");
        function(&format!(
            "affine.for %i = {first} to {end} {{\n%v = affine.load %A[{from}] : $\naffine.store %v, %A[{to}] : $\n}}"
        ))
    };
    check(&smear(0, "%i + 1", "%i"), &smear(1, "%i", "%i - 1"), "all sizes");
}

#[test]
fn a_parallel_loop_must_not_race() {
    let parallel = "affine.parallel (%i) = (0) to (symbol(%n))";
    check(&copy(EVERY, "%i"), &copy(parallel, "%i"), "all sizes");
    let in_place = |head| copy(head, "%i + 1").replace("%B[", "%A[");
    is_unknown(&in_place(EVERY), &in_place(parallel), "may race");
}

#[test]
fn gathers_and_branches_on_data_hold_for_all_data() {
    let gather = |first: &str, extra: &str| {
        function(&format!(
            "%T = memref.alloc() : memref<8xf32>\naffine.for %i = {first} to 8 {{\n%v = affine.load %A[%i] : $
            affine.store %v, %T[%i] : memref<8xf32>\n}}\n{EVERY} {{\n%f = affine.load %B[%i] : $\n{extra}
            %k = arith.fptosi %f : f32 to i32\n%j = arith.index_cast %k : i32 to index
            %v = memref.load %T[%j] : memref<8xf32>\naffine.store %v, %B[%i] : $\n}}"
        ))
    };
    check(&gather("0", ""), &gather("0", "%dead = arith.addf %f, %f : f32"), "all sizes");
    assert!(!gist(&verdict(&gather("0", ""), &gather("0", "").replace("to 8", "to 7"))).ends_with("sizes"));

    let branch = |body: &str| {
        function(&format!("{EVERY} {{\n%a = affine.load %A[%i] : $\n%t = arith.cmpf olt, %a, %x : f32\n{body}\n}}"))
    };
    let guarded = branch("scf.if %t {\n%again = affine.load %A[%i] : $\naffine.store %again, %B[%i] : $\n}");
    let selected =
        "%old = affine.load %B[%i] : $\n%new = arith.select %t, %a, %old : f32\naffine.store %new, %B[%i] : $";
    assert!(gist(&verdict(&guarded, &branch(selected))).ends_with("sizes"));
    check(&guarded, &branch(&selected.replace("%a, %old", "%old, %a")), "differs");
}

#[test]
fn globals_are_inputs_and_outputs() {
    let module = |global: &str, body: &str| {
        let get = "%G = memref.get_global @g : memref<2xf32>";
        format!("memref.global {global}\n{}", function(&format!("{get}\n{body}").replace('£', "memref<2xf32>")))
    };
    let (mutable, store) = ("@g : memref<2xf32> = dense<1.0>", "affine.store %x, %G[1] : £");
    let witness = check(&module(mutable, store), &module(mutable, ""), "differs").witness.unwrap();
    assert_eq!((&*witness.buffer, &witness.element[..]), ("@g", &[1][..]));

    let (read, folded) = ("%v = affine.load %G[1] : £", "%v = arith.constant 1.0 : f32");
    let [read, folded] = [read, folded].map(|value| format!("{value}\naffine.store %v, %B[0] : $"));
    is_unknown(&module(mutable, &read), &module(mutable, &folded), "computed in another way");
    let constant = "constant @g : memref<2xf32> = dense<[3.0, 1.0]>";
    check(&module(constant, &read), &module(constant, &folded), "all sizes");
    check(&module(constant, &read), &module(&constant.replace("1.0", "2.0"), &read), "differs");
}

#[test]
fn what_is_unwritten_is_no_witness() {
    let returned = |value: &str| {
        let fill = format!("%T = memref.alloc() : memref<2xf32>\naffine.store %x, %T[0] : memref<2xf32>\n{value}");
        format!("func.func @f(%x: f32) -> memref<2xf32> {{\n{fill}\nreturn %T : memref<2xf32>\n}}")
    };
    check(&returned(""), &returned("affine.store %x, %T[1] : memref<2xf32>"), "unknown");
    check(&returned("affine.store %x, %T[1] : memref<2xf32>"), &returned(""), "differs");
}

#[test]
fn what_is_not_understood_is_unknown_unless_it_is_unchanged() {
    let opaque = |map: &str, name: &str| {
        format!(
            "#m = affine_map<(i) -> ({map})>\n{}",
            function(&format!("{name} = \"my.op\"(%A) {{map = #m}} : ($) -> i1"))
        )
    };
    check(&opaque("i", "%0"), &opaque("i", "%flag"), "all sizes");
    is_unknown(&opaque("i", "%0"), &opaque("i + 1", "%0"), "`my.op` at a:3 is opaque");

    let weights = "func.func @f() -> tensor<4xf32> {\n%w = arith.constant dense_resource<w> : tensor<4xf32>
        return %w : tensor<4xf32>\n}";
    let with_blob =
        |last| format!("{weights}\n{{-# dialect_resources: {{builtin: {{w: \"0x04000000{last:032}\"}}}} #-}}");
    check(&with_blob(1), &with_blob(2), "differs");
    let elided = weights.replace("<w>", "<__elided__>");
    is_unknown(&elided, &elided, "elides");

    is_unknown(&function(""), &function("").replace("@f", "@g"), "b has no function");
    is_unknown(&function(""), &function("").replace("%x: f32", "%x: f64"), "the signature was");
}

#[test]
fn arguments_that_a_caller_lets_overlap_get_no_proof() {
    let caller = "\nfunc.func @g(%A: $, %n: index, %x: f32) {\nfunc.call @f(%A, %A, %n, %x) : ($, $, index, f32) -> ()\nreturn\n}";
    let reversed = "%i = affine.apply affine_map<(j)[n] -> (n - 1 - j)>(%j)[%n]\n%v =";
    let forward = copy(EVERY, "%i + 1");
    let backward = copy("affine.for %j = 0 to %n", "%i + 1").replace("%v =", reversed);
    check(&forward, &backward, "all sizes");
    let [before, after] = [forward, backward].map(|callee| callee + &caller.replace('$', "memref<?xf32>"));
    assert_eq!(
        verdicts(&before, &after, &Options::default()).iter().map(gist).collect::<Vec<_>>(),
        ["unknown", "differs"]
    );
}

#[test]
fn work_past_the_limits_is_not_started() {
    let huge = |from: &str| copy("affine.for %i = 0 to 1000000000000000", from);
    check(&huge("%i"), &huge("%i").replace("%v =", "%dead = arith.negf %x : f32\n%v ="), "all sizes");
    is_unknown(&huge("%i"), &huge("%i floordiv 2"), "would pass its limit");

    let mut options = Options { budget: 100, ..Options::default() };
    options.params.insert("n".to_owned(), "100".to_owned());
    let verdict = verdicts(&copy(EVERY, "%i"), &copy("affine.for %i = 0 to %n step 1", "%i + 0"), &options).remove(0);
    assert_eq!((gist(&verdict), verdict.sizes[0]["n"]), ("these sizes", 100));
    assert!(verdict.notes[0].ends_with("the solver's budget ran out"), "{:?}", verdict.notes);
}
