use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use crate::Window;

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
    for (language, keyword) in [("CUDA", "__global__"), ("OpenCL", "__kernel"), ("WGSL", "@compute")] {
        window.click(language);
        window.shows(keyword);
    }
}

#[test]
fn a_forbid_is_undone_and_redone() {
    let mut window = Window::with_sample("Blur");
    window.shows("2 nests → 1 loop");
    window.click("Edge from nest 0 to nest 1");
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
