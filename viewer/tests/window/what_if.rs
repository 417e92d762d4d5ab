use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use crate::{Window, sample};

#[test]
fn a_refused_candidate_shows_its_witness_and_its_repair_gives_one_kernel() {
    let mut window = Window::with_sample("Needs a shift");
    window.click("GPU");
    window.shows("NOT FUSED, COSTLIEST FIRST");
    window.shows("2 kernels");

    window.click("Nests 0 and 1");
    window.shows("Line 7: nest 0 writes %x[1] at %i = 1");
    window.shows("Line 11: nest 1 reads %x[1] at %i = 0");
    window.click("Show witness");
    window.shows("would point backward in time");

    window.click("Apply repair");
    window.shows("After the repair, every arrow here points forward");
    window.shows("✓ fused");
    window.shows("1 kernel");
    for (language, keyword) in
        [("CUDA", "__global__"), ("Triton", "@triton.jit"), ("OpenCL", "__kernel"), ("WGSL", "@compute")]
    {
        window.click(language);
        window.shows(keyword);
    }
}

#[test]
fn a_forbid_is_undone_and_redone() {
    let mut window = Window::with_sample("Blur");
    window.shows("2 nests → 1 loop");
    window.click("Edge from nest 0 to nest 1: %across");
    window.click("Forbid");
    window.shows("a decision forbids it");
    window.click("← Whole plan");
    window.shows("2 nests, none fused");

    window.click("Undo");
    window.shows("2 nests → 1 loop");
    window.lacks("unsaved");
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z);
    window.shows("2 nests, none fused");
    window.click("Remove: Forbid 0 → 1");
    window.shows("2 nests → 1 loop");
}

#[test]
fn an_illegal_pin_is_refused_with_its_reason() {
    let mut window = Window::with_sample("Must not fuse");
    window.press(Modifiers::NONE, Key::F8);
    window.shows("✗ illegal");
    window.lacks("Apply repair");
    window.click("Pin");
    window.shows("Not followed");
    window.lacks("✓ fused");
}

#[test]
fn a_pin_follows_the_depth() {
    let mut window = Window::with_sample("Blur");
    ["Nests 0 and 1", "Pin", "Depth 1"].into_iter().for_each(|label| window.click(label));
    window.shows("fuses them at depth 1");
    window.click("Depth 2");
    window.shows("fuses them at depth 2");
}

#[test]
fn costs_follow_the_sizes() {
    let mut window = Window::with_sample("Symbolic sizes");
    window.shows("Unknown until every size has a value");
    window.click("Sizes");
    for name in ["rows", "columns"] {
        window.harness.get_by_role_and_label(egui::Role::TextInput, name).focus();
        window.settle();
        window.type_text("64");
    }
    window.lacks("Unknown until every size has a value");
    // The temporary holds 64 × 64 floats.
    window.shows("hands on 16 KiB");
}

#[test]
fn a_size_shows_all_its_digits_and_its_default_and_is_one_change() {
    let mut window = Window::small(sample("symbolic_sizes"));
    window.click("Sizes");
    let defaults = window.labels("default ");
    window.click("Use the defaults");
    let rows = |window: &Window| window.harness.get_by_role_and_label(egui::Role::TextInput, "rows").value().unwrap();
    assert_eq!(rows(&window), defaults[0]);
    let traffic = window.labels("Traffic: unknown → ").remove(0);

    window.harness.get_by_role_and_label(egui::Role::TextInput, "rows").focus();
    window.settle();
    window.shortcut(Key::A);
    ["4", "0", "9", "6"].into_iter().for_each(|digit| window.type_text(digit));
    assert_eq!(rows(&window), "4096");
    assert!(window.harness.get_by_role_and_label(egui::Role::TextInput, "rows").rect().width() > 100.0);
    window.shows(&format!("default {}", defaults[0]));
    window.shows(&format!("Traffic: {traffic} → "));
    window.click_all(&["Undo", "Sizes"]);
    assert_eq!(rows(&window), defaults[0]);
}

#[test]
fn a_forbid_shows_what_it_costs_and_which_other_pairs_moved() {
    let mut window = Window::small(sample("softmax"));
    window.click_all(&["Nests 1 and 2", "Forbid"]);
    for words in ["After forbid 1 → 2", "Loops: 1 → 2", "% more", "Now apart too:"] {
        window.has_in_sight(words);
    }
    window.click("Undo");
    for words in ["After undo forbid 1 → 2", "Loops: 2 → 1", "% less", "Now fused too:"] {
        window.has_in_sight(words);
    }
    window.click("GPU");
    window.lacks("After ");
}

#[test]
fn a_pin_keeps_its_depth_under_a_batch_of_one() {
    let nest = |from: &str, to: &str| {
        format!(
            "affine.for %b = 0 to 1 {{ affine.for %c = 0 to 64 {{ affine.for %y = 0 to 56 {{ affine.for %x = 0 to 56 {{
              %v = affine.load {from}[%b, %c, %y, %x] : !image
              %w = arith.mulf %v, %v : f32
              affine.store %w, {to}[%b, %c, %y, %x] : !image
            }} }} }} }}\n"
        )
    };
    let nests = nest("%in", "%t") + &nest("%t", "%out");
    let mut window = Window::small(&format!(
        "!image = memref<1x64x56x56xf32>\nfunc.func @f(%in: !image, %out: !image) {{\n%t = memref.alloc() : !image\n{nests}return\n}}"
    ));
    window.click_all(&["GPU", "Nests 0 and 1", "Depth 2", "Pin"]);
    window.shows("fuses them at depth 2");
}

#[test]
fn a_forbid_of_a_nest_that_is_edited_names_it_and_can_be_applied_again() {
    let mut window = Window::with_sample("Needs a shift");
    window.click_all(&["Nests 0 and 1", "Forbid", "← Whole plan"]);
    window.go_to_line(11);
    window.type_text("%first = affine.load %x[0] : memref<33xf32> affine.store %first, %steps[%i] : memref<32xf32>");
    window.shows("Not followed: nest 1 (line 9) has changed or is gone");
    window.click("Forbid 0 → 1 again (lines 4 and 9)");
    window.lacks("Not followed");
    assert_eq!(window.labels("Remove: "), ["Forbid 0 → 1"]);
}
