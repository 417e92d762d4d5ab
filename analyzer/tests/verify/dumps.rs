//! Dumps, as MLIR's pass manager prints them.

use fusescope_verify::{Event, Source, dump};

use crate::{events, gist};

/// Scales `%A` by a factor, in a spelling that `dead` varies.
fn scale(name: &str, factor: &str, dead: u32) -> String {
    format!(
        "func.func @{name}(%A: memref<4xf32>) {{
  %dead = arith.constant {dead} : i32
  %k = arith.constant {factor} : f32
  %v = affine.load %A[0] : memref<4xf32>
  %w = arith.mulf %v, %k : f32
  affine.store %w, %A[0] : memref<4xf32>
  return
}}
"
    )
}

fn caller(dead: u32) -> String {
    let call = "call @g(%A) : (memref<4xf32>) -> ()";
    format!("func.func @f(%A: memref<4xf32>) {{\n  %dead = arith.constant {dead} : i32\n  {call}\n  return\n}}\n")
}

fn after(pass: &str, text: &str) -> String {
    format!("// -----// IR Dump After Pass ({pass}) //----- //\n{text}\n")
}

fn module(text: &str) -> String {
    format!("module {{\n{text}}}\n")
}

/// One line for each event. The last text is the dump.
fn story(texts: &[&str]) -> Vec<String> {
    let sources: Vec<Source> = texts.iter().map(|text| Source { name: "file", text }).collect();
    let lines = events(|report| dump(&sources, &Default::default(), report)).into_iter().map(|event| match event {
        Event::Verdict(it) => format!("{} {}: {}", it.pass.as_deref().unwrap_or("?"), it.function, gist(&it)),
        Event::Unjudged { function, pass } => format!("{pass} {function}: not judged"),
        Event::Error { diagnostic, .. } => format!("error on line {}", diagnostic.line),
        Event::Removed { function } => format!("{function}: removed"),
    });
    lines.collect()
}

#[test]
fn only_the_input_lets_the_first_pass_be_judged() {
    let text = after("one", &module(&scale("f", "3.0", 1))) + &after("two", &module(&scale("f", "3.0", 2)));
    assert_eq!(story(&[&text]), ["one f: not judged", "two f: all sizes"]);
    assert_eq!(story(&[&scale("f", "2.0", 0), &text]), ["one f: differs", "two f: all sizes"]);
}

#[test]
fn a_function_that_is_printed_alone_finds_its_callee_and_is_not_blamed_for_it() {
    let [callee_first, caller_first] = [
        [
            after("one", &scale("g", "2.0", 1)),
            after("two", &scale("g", "3.0", 1)),
            after("one", &caller(1)),
            after("two", &caller(2)),
        ],
        [
            after("one", &caller(1)),
            after("two", &caller(2)),
            after("one", &scale("g", "2.0", 1)),
            after("two", &scale("g", "3.0", 1)),
        ],
    ]
    .map(|sections| sections.concat());
    let input = caller(0) + &scale("g", "2.0", 0);
    assert_eq!(
        story(&[&input, &callee_first]),
        ["one g: all sizes", "two g: differs", "one f: all sizes", "two f: all sizes"]
    );
    assert_eq!(
        story(&[&caller_first]),
        ["one f: not judged", "two f: all sizes", "one g: not judged", "two g: differs"]
    );
}

#[test]
fn lines_count_in_the_file_that_holds_them() {
    let text = after("one", &caller(1).replace("  return", "  call @g(%A) : (memref<4xf32>) -> ()\n  return"));
    let input = format!("#unused = affine_map<() -> ()>\n{}{}", caller(0), scale("g", "2.0", 0));
    let sources = [Source { name: "input", text: &input }, Source { name: "dump", text: &text }];
    let events = events(|report| dump(&sources, &Default::default(), report));
    let [Event::Verdict(verdict)] = &events[..] else { panic!("{events:?}") };
    for mark in &verdict.witness.as_ref().unwrap().marks {
        assert_eq!((mark.file, mark.line), (0, 10));
        assert!(input[mark.span.clone()].starts_with("affine.load"));
    }
}

#[test]
fn warnings_and_the_compilers_own_output_are_passed_over() {
    let warning = "in.mlir:3:8: warning: it's slow\n  %v = affine.load %A[0] : memref<4xf32>\n       ^\n";
    let printed = format!("#map = affine_map<() -> ()>\n{}", module(&scale("f", "2.0", 1)));
    for printed in [printed.clone(), format!("#loc = loc(unknown)\n{printed}#loc1 = loc(unknown)\n")] {
        let text = [warning, &after("one", &printed), warning, &after("two", &printed), &printed].concat();
        assert_eq!(story(&[&text]), ["one f: not judged", "two f: all sizes"]);
    }
}

#[test]
fn every_kind_of_banner_names_its_pass() {
    let banners = [
        ("// -----// IR Dump After CSE (cse) ('func.func' operation: @f) //----- //", "cse"),
        ("// -----// IR Dump After (anonymous namespace)::Tile Failed (tile) //----- //", "tile"),
        ("// -----// IR Dump After CSEPass: cse{a=(1)} //----- //", "cse"),
        ("// *** IR Dump After CSE ***", "CSE"),
    ];
    for (banner, pass) in banners {
        let text = format!("{banner}\r\n{}", scale("f", "2.0", 1).replace('\n', "\r\n"));
        assert_eq!(story(&[&scale("f", "2.0", 0), &text]), [format!("{pass} f: all sizes")]);
    }
}

#[test]
fn what_a_before_banner_heads_is_the_work_of_the_pass_before() {
    let before = |pass, factor| after(pass, &scale("f", factor, 0)).replace("After", "Before");
    let text = [before("one", "2.0"), before("two", "3.0"), after("two", &scale("f", "3.0", 1)), before("four", "4.0")];
    assert_eq!(story(&[&text.concat()]), ["one f: differs", "two f: all sizes", "? f: differs"]);
}

#[test]
fn a_lost_function_and_a_broken_section_are_unknown() {
    let private = scale("g", "2.0", 0).replace("@g", "private @g");
    let input = [scale("f", "2.0", 0), private, scale("h", "2.0", 0)].concat();
    let text = after("inline", &module(&scale("f", "2.0", 0)));
    assert_eq!(story(&[&input, &text]), ["inline f: all sizes", "inline h: unknown"]);

    let broken = after("one", &scale("f", "2.0", 0).replace("%v, %k", "%v, %gone"));
    assert_eq!(story(&[&input, &broken]), ["error on line 6", "one f: unknown"]);
}

#[test]
fn an_inner_module_is_not_taken_for_the_whole() {
    let inner = |factor| module(&scale("g", factor, 0));
    let whole = |factor| module(&(scale("f", "2.0", 0) + &inner(factor)));
    let text = after("inner", &inner("3.0")) + &after("outer", &whole("3.0"));
    assert_eq!(story(&[&whole("2.0"), &text]), ["inner g: differs", "outer f: all sizes", "outer g: all sizes"]);
}

#[test]
fn an_overlap_is_remembered_while_the_caller_is_out_of_sight() {
    let callee = |dead| scale("g", "2.0", dead).replace("@g(", "@g(%B: memref<4xf32>, ").replace("load %A", "load %B");
    let caller = caller(0).replace("(%A) : (", "(%A, %A) : (memref<4xf32>, ");
    assert_eq!(story(&[&callee(0), &after("one", &callee(1))]), ["one g: all sizes"]);
    assert_eq!(story(&[&(caller.clone() + &callee(0)), &after("one", &callee(1))]), ["one g: unknown"]);
    let without_input = [after("one", &callee(0)), after("two", &callee(1)), after("one", &caller)].concat();
    assert_eq!(story(&[&without_input])[1], "two g: unknown");
}
