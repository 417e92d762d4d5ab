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
