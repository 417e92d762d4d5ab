use std::time::{Duration, Instant};

use egui::{Key, Modifiers};

use crate::{Window, sample};

#[test]
fn a_syntax_error_is_shown_in_place_and_mended() {
    let mut window = Window::with_sample("Blur");
    window.go_to_line(7);
    window.type_text(")");
    window.shows("Line 7: expected an operation, found `)`");
    window.shows("as it was before the error");

    window.press(Modifiers::NONE, Key::Backspace);
    window.lacks("error");
    window.shows("2 nests → 1 loop");
}

#[test]
fn the_selection_and_a_decision_survive_a_new_nest_above_them() {
    let mut window = Window::with_sample("Needs a shift");
    window.click("Nests 0 and 1");
    window.click("Forbid");
    window.go_to_line(4);
    window.type_text("affine.for %k = 0 to 2 { %v = affine.load %x[0] : memref<33xf32> affine.store %v, %steps[%k] : memref<32xf32> }\n");
    window.shows("Nest 1\n→\n");
    window.shows("a decision forbids it");
}

#[test]
fn a_file_without_a_function_or_with_an_error_says_so() {
    let mut window = Window::usual();
    window.open_text(None, "");
    window.shows("No function with a body");
    window.open_text(None, "\n\nfunc.func @f( {");
    window.shows("Line 3: ");
    window.open_text(None, "func.func @f() {\n  return\n}");
    window.shows("No loop nests");
    for key in [Key::Num2, Key::Num3, Key::Num4] {
        window.shortcut(key);
    }
    window.shows("No candidates");
}

#[test]
fn the_code_goes_with_the_plan_unless_other_code_is_asked_for() {
    let mut window = Window::small(sample("pointwise"));
    assert!(window.code("Generated code").contains("func.func @pointwise"));
    window.click("GPU");
    assert!(window.code("Generated code").contains("__global__"));
    window.click_all(&["WGSL", "CPU"]);
    assert!(window.code("Generated code").contains("func.func @pointwise"));
    window.lacks("the plan for a GPU");
    window.click("CUDA");
    window.shows("These kernels follow the plan for a GPU");
}

#[test]
fn the_fused_text_opens_at_the_selected_function() {
    let empty = "// -----\nfunc.func @same() {\n  return\n}\n";
    let text =
        [sample("harris"), empty, "// second\n", empty, "// third\n// -----\n", sample("blur"), sample("softmax")]
            .concat();
    let mut window = Window::small(&text);
    let line = |name: &str| text[..text.rfind(name).unwrap()].lines().count() + 1;
    for (entry, start, below) in [
        (format!("@same, line {}: 0 nests", line("func.func @same")), "func.func @same", "// third"),
        (format!("@blur, line {}: 2 nests", line("func.func @blur")), "func.func @blur", "affine.for"),
    ] {
        window.click_all(&["Function", &entry]);
        let code = window.code("Generated code");
        assert!(code.lines().take(2).any(|line| line.starts_with(start)) && code.contains(below), "{code}");
    }
}

#[test]
fn a_code_pane_finds_text_and_goes_to_a_line() {
    let mut window = Window::small(sample("harris"));
    let (count, lines) = (sample("harris").matches("arith.subf").count(), sample("harris").lines().count());
    window.go_to_line(1);
    window.shortcut(Key::F);
    window.type_text("arith.subf");
    window.shows(&format!("1 of {count}"));
    window.click("Previous match");
    window.shows(&format!("{count} of {count}"));
    assert!(window.code("Source code").contains("arith.subf"));

    window.shortcut(Key::G);
    window.type_text("1");
    assert!(window.code("Source code").starts_with(&sample("harris")[..20]));
    window.type_text(&lines.to_string());
    window.shows("no such line");
    window.click("Close the search");
    window.lacks("unsaved");

    window.click("Find in the generated code");
    window.type_text("return");
    window.press(Modifiers::NONE, Key::Enter);
    assert!(window.code("Generated code").contains("return"));
}

impl Window {
    /// The watcher tells of a change in its own time.
    fn wait_for(&mut self, words: &str) {
        let start = Instant::now();
        while !self.has(words) && start.elapsed() < Duration::from_secs(30) {
            std::thread::sleep(Duration::from_millis(20));
            self.settle();
        }
        self.shows(words);
    }
}

#[test]
fn a_changed_file_is_reloaded_but_never_over_edits() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("program.mlir");
    let write = |name| fusescope_analysis::session::write_atomically(&path, sample(name).as_bytes()).unwrap();
    write("blur");
    let mut window = Window::usual();
    window.open_text(Some(&path), sample("blur"));
    write("needs_shift");
    window.wait_for("The plan for @needs_shift");
    window.lacks("unsaved");

    window.go_to_line(1);
    window.type_text("// mine\n");
    write("must_not_fuse");
    window.wait_for("has changed on disk");
    window.shows("// mine");
    window.click("Load the file");
    window.shows("The plan for @must_not_fuse");
    window.click("Undo");
    window.shows("// mine");

    window.click("File");
    window.click("Save source");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), format!("// mine\n{}", sample("needs_shift")));
    window.lacks("unsaved");
}
