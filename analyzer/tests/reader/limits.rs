//! Input past a limit is refused where it passes it, and input at the limit is read.

use fusescope_analyzer::{Options, analyze, fuse};
use fusescope_mlir::{NESTING_LIMIT, parse};

/// Each way to nest: what comes first, what opens a level, what is innermost, what closes a level, and what ends it.
const NESTINGS: &[[&str; 5]] = &[
    ["", "module {", "", "}", ""],
    ["", "\"a.b\"() ({", "", "}) : () -> ()", ""],
    ["", "a.b { ", "a.c", "}", ""],
    ["func.func @f(%c: i1) {", "scf.if %c {", "", "}", "return }"],
    ["func.func @f() {", "scf.execute_region {", "", "scf.yield }", "return }"],
    ["#a = ", "[", "1", "]", ""],
    ["#a = ", "{a = ", "1", "}", ""],
    ["#a = dense<", "[", "1", "]", "> : tensor<1xi8>"],
    ["#a = #b.c", "<", "d", ">", ""],
    ["#a = loc(", "callsite(", "\"a\"", " at \"b\")", ")"],
    ["#a = affine_map<(d0) -> (", "(", "d0", ")", ")>"],
    ["#a = affine_map<(d0) -> (", "-", "d0", "", ")>"],
    ["#a = affine_map<(d0) -> (d0", " floordiv 2", "", "", ")>"],
    ["!a = ", "tuple<", "i1", ">", ""],
    ["!a = ", "tensor<1x", "i1", ">", ""],
    ["!a = ", "() -> (", "i1", ")", ""],
    ["!a = tensor<", "1x", "i1", "", ">"],
    ["a.b ", "(", "c", ")", ""],
    ["a.b ", "[", "c", "]", ""],
];

fn nested([first, open, inside, close, last]: [&str; 5], depth: usize) -> String {
    [first, &open.repeat(depth), inside, &close.repeat(depth), last].concat()
}

#[test]
fn deep_nesting_is_refused_once_with_its_position() {
    for nesting in NESTINGS {
        let (_, errors) = parse(&nested(*nesting, 100_000));
        assert_eq!(errors.len(), 1, "{nesting:?}: {errors:?}");
        assert!(errors[0].message.contains("at most 256 deep"), "{nesting:?}: {errors:?}");
        let level = (errors[0].column as usize - nesting[0].len()) / nesting[1].len();
        assert!(level.abs_diff(NESTING_LIMIT) <= 2, "{nesting:?} is refused at level {level}");
    }
}

#[test]
fn nesting_below_the_limit_is_analysed() {
    for nesting in NESTINGS {
        let report = analyze("deep", &nested(*nesting, NESTING_LIMIT - 2), &Options::default());
        assert!(!report.has_errors(), "{nesting:?}: {:?}", report.diagnostics);
    }
}

#[test]
fn loops_are_fused_under_branches_at_the_limit() {
    let copy = |from, to| {
        format!("affine.for %i = 0 to 4 {{ %x = affine.load {from}[%i] : !m affine.store %x, {to}[%i] : !m }}")
    };
    let head = "!m = memref<4xf32> func.func @f(%A: !m, %B: !m, %C: !m, %n: index) {";
    let branch = "affine.if affine_set<()[s0] : (s0 >= 0)>()[%n] {";
    let text = nested([head, branch, &(copy("%A", "%B") + &copy("%B", "%C")), "}", "return }"], NESTING_LIMIT - 6);
    let output = fuse(&text, &Options::default()).text.unwrap();
    assert_eq!(output.matches("affine.for").count(), 1);
}

#[test]
fn aliases_cannot_get_round_the_limits() {
    let chain = |entry: fn(usize) -> String| (1..1000).fold("#a0 = 1\n".to_owned(), |text, n| text + &entry(n));
    let (_, errors) = parse(&chain(|n| format!("#a{n} = [#a{}]\n", n - 1)));
    assert_eq!(errors[0].to_string(), "258:10: error: regions, brackets and expressions may nest at most 256 deep");
    let (_, errors) = parse(&chain(|n| format!("#a{n} = [#a{0}, #a{0}]\n", n - 1)));
    assert!(errors[0].message.ends_with("expands to more than 100000 attributes and types"), "{errors:?}");
}

#[test]
fn a_long_sum_is_not_nesting() {
    assert_eq!(parse(&format!("#a = affine_map<(d0) -> (d0{})>", " + d0".repeat(100_000))).1, []);
}

#[test]
fn a_chunk_gives_at_most_a_hundred_errors_and_the_next_is_still_read() {
    let (tree, errors) = parse(&("%0 = arith.addf\n".repeat(5000) + "// -----\nmodule {}\n"));
    assert_eq!(errors.len(), 101);
    assert_eq!(errors[100].message, "too many errors; the rest of this chunk is skipped");
    assert_eq!(tree.chunks[1].operations.len(), 1);
}
