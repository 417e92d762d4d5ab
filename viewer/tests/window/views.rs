use egui::Key;
use egui_kittest::kittest::Queryable;
use fusescope_analysis::samples;

use crate::{Window, sample};

/// The harness also fails on a missing glyph, a widget without a name, and a window that never stops repainting.
#[test]
fn every_view_of_every_sample_draws_and_comes_to_rest() {
    let mut window = Window::new(egui::vec2(1280.0, 720.0), egui::Theme::Light);
    for sample in samples::ALL {
        window.open_text(None, sample.source);
        window.shows("Graph of nests");
        for (key, view) in [
            (Key::Num3, "Iteration spaces"),
            (Key::Num2, "Loop nests"),
            (Key::Num4, "Sort by Why"),
            (Key::Num7, "not a dump"),
        ] {
            window.shortcut(key);
            window.shows(view);
        }
        window.shortcut(Key::Num6);
        window.click_all(&["Buffers", "Roofline"]);
        window.lacks("fusescope hit a bug");
    }
}

#[test]
fn groups_fold_and_a_search_finds_what_is_inside() {
    let mut window = Window::with_sample("Softmax");
    window.click("Group of nests 0-3");
    window.shows("4 nests fused: ");
    window.click("Fold");
    window.lacks("Box of nest 2");
    window.shortcut(Key::F);
    window.type_text("EXP");
    window.click("Next");
    window.shows("Nest 1: sub, exp");
    window.click("Unfold all");
    window.click("Box of nest 2");
    window.shows("Nest 2: add");
}

#[test]
fn the_table_sorts_and_filters() {
    let mut window = Window::with_sample("Softmax");
    window.click("Candidates");
    let rows = |window: &Window| -> Vec<String> {
        window.words().lines().filter(|it| it.contains(" → ") && it.contains(" at depth ")).map(str::to_owned).collect()
    };
    window.shortcut(Key::F);
    window.type_text("repairable recompute");
    assert!(rows(&window).contains(&"0 → 1 at depth 2".to_owned()));
    assert!(rows(&window).iter().all(|row| row.ends_with("depth 2")));
    let mut ascending = rows(&window);
    window.click("Sort by Nests");
    ascending.reverse();
    assert_eq!(rows(&window), ascending);
    window.click("0 → 1 at depth 2");
    window.shows("WITNESS");
}

#[test]
fn hovering_over_an_iteration_tells_what_it_needs_and_touches() {
    let mut window = Window::with_sample("Needs a shift");
    window.click("Iterations");
    window.shows("Nest 1 at %i = 0 needs 2 points in this window, reads %x[0], reads %x[1], writes %steps[0]");
    let picture = window.harness.get_by_label("Iteration spaces").rect();
    window.harness.hover_at(picture.center() + egui::vec2(0.0, 70.0));
    window.settle();
    let words = window.words();
    let at: usize = words.split("Nest 1 at %i = ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(at > 0);
    window.shows(&format!("reads %x[{at}], reads %x[{}], writes %steps[{at}]", at + 1));
}

#[test]
fn the_axes_can_be_chosen() {
    let mut window = Window::with_sample("Blur");
    window.click("Iterations");
    window.shows("Nest 1 at %y = 0, %x = 0");
    window.click("Axes and window");
    window.click("none");
    window.shows("Nest 1 at %x = 0");
    window.shows("writes %out[0..=34, 0]");
}

#[test]
fn one_selection_runs_through_the_code_panes() {
    let mut window = Window::new(egui::vec2(1280.0, 720.0), egui::Theme::Dark);
    window.open_text(None, &[sample("must_not_fuse"), sample("needs_shift")].concat());
    window.click("Fused MLIR");
    let shown = |window: &Window, pane| window.harness.get_by_label(pane).value().unwrap();
    assert!(!shown(&window, "Source code").contains("arith.divf"));
    window.click("Box of nest 1");
    assert!(
        shown(&window, "Source code").contains("arith.divf") && shown(&window, "Generated code").contains("arith.divf")
    );

    window.go_to_line(26);
    window.harness.get_by_label("Source code").scroll_down();
    window.settle();
    window.click("Source code");
    window.shows("@needs_shift, line 21");
}

#[test]
fn a_batch_of_one_does_not_hide_an_illegal_pair_and_column_sums_are_a_reduction() {
    let text = "func.func @f(%A: memref<8x8xf32>, %S: memref<8xf32>) {
      affine.for %b = 0 to 1 { affine.for %i = 0 to 8 { affine.for %j = 0 to 8 {
        %s = affine.load %S[%j] : memref<8xf32>
        %a = affine.load %A[%i, %j] : memref<8x8xf32>
        %t = arith.addf %s, %a : f32
        affine.store %t, %S[%j] : memref<8xf32>
      } } }
      affine.for %b = 0 to 1 { affine.for %i = 0 to 8 {
        %s = affine.load %S[7] : memref<8xf32>
        affine.store %s, %S[%i] : memref<8xf32>
        affine.store %s, %A[7 - %i, 0] : memref<8x8xf32>
        affine.store %s, %A[%i, 7] : memref<8x8xf32>
      } }
      return
    }";
    let mut window = Window::usual();
    window.open_text(None, text);
    window.shows("✗ illegal");
    window.lacks("○ left apart");

    window.click("Box of nest 0");
    window.click("Loops");
    let picture = window.svg();
    assert!(picture.contains(">reduction<") && !picture.contains(">sequential<"), "{picture}");
}

#[test]
fn kernels_run_from_the_window() {
    let mut window = Window::with_sample("Blur");
    window.shortcut(Key::R);
    window.shows("✓ matches the interpreter");
    window.shows("the speed of unfused");
    window.click_all(&["Nests 0 and 1", "Forbid"]);
    window.shows("from before your last change");
}
