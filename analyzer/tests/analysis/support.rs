//! Small programs, and reports in a few words.

use fusescope_analyzer::report::Function;
use fusescope_analyzer::{Options, Report, analyze};

pub const NEEDS_SHIFT: &str = include_str!("../../../samples/needs_shift.mlir");
pub const MUST_NOT_FUSE: &str = include_str!("../../../samples/must_not_fuse.mlir");
pub const BLUR: &str = include_str!("../../../samples/blur.mlir");
pub const POINTWISE: &str = include_str!("../../../samples/pointwise.mlir");

/// A function around `body`, which starts on line 2. In the body, `M` stands for the type of `%A` and `%B`.
pub fn program(body: &str) -> String {
    let signature = "%A: M, %B: M, %I: memref<64xindex>, %x: f32, %n: index";
    format!("func.func @f({signature}) {{{body}\n  return\n}}\n").replace(": M", ": memref<64xf32>")
}

pub fn report(text: &str, options: &Options) -> Report {
    let report = analyze("test.mlir", text, options);
    assert!(!report.has_errors(), "{:?}", report.diagnostics);
    report
}

/// The first function, under the default options.
pub fn function(text: &str) -> Function {
    report(text, &Options::default()).functions.swap_remove(0)
}

/// Such as `0 flow 1 %A (0, -1..2)`, with `?` after one that only may exist.
pub fn dependences(function: &Function) -> Vec<String> {
    let described = function.dependences.iter().map(|it| {
        let distances: Vec<String> = it.distances.iter().map(ToString::to_string).collect();
        let carrier = it.carried_by.as_ref().map(|name| format!(" across {name}")).unwrap_or_default();
        let doubt = if it.exact { "" } else { "?" };
        format!("{} {} {} {} ({}){carrier}{doubt}", it.source, it.kind, it.destination, it.buffer, distances.join(", "))
    });
    described.collect()
}
