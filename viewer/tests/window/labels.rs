//! Names and counts say what is there.

use crate::{Window, sample};

fn function(arguments: &str, body: &str) -> Window {
    Window::small(&format!(
        "!v = memref<1024xf32>\n!m = memref<32x32xf32>\nfunc.func @f({arguments}) {{\n{body}\nreturn\n}}"
    ))
}

/// One loop over `%i` that copies an element.
fn copy(from: &str, to: &str) -> String {
    format!("affine.for %i = 0 to 1024 {{ %v = affine.load {from} : !v affine.store %v, {to} : !v }}\n")
}

#[test]
fn loops_that_fusion_nests_have_distinct_names() {
    let body = "affine.for %i = 0 to 32 { affine.for %j = 0 to 32 { affine.store %x, %a[%i, %j] : !m } }
        affine.for %i = 0 to 32 { affine.for %j = 0 to 32 {
          %sum = affine.load %s[%i] : !v
          %v = affine.load %a[%j, %i] : !m
          %next = arith.addf %sum, %v : f32
          affine.store %next, %s[%i] : !v
        } }";
    let mut window = function("%a: !m, %s: !v, %x: f32", body);
    window.click_all(&["Iterations", "Depth 2", "Pin", "Loops", "As planned"]);
    let picture = window.svg();
    let planned = picture.split("As the plan runs it").nth(1).unwrap();
    let names: Vec<&str> = planned.split(">for ").skip(1).map(|rest| rest.split(' ').next().unwrap()).collect();
    assert!(names.len() == 2 && names[0] != names[1], "{planned}");
}

#[test]
fn the_count_of_backward_arrows_is_that_of_the_picture() {
    let nest = |access: &str| format!("affine.for %i = 0 to 32 {{ affine.for %j = 0 to 32 {{ {access} }} }}\n");
    let second = "%v = affine.load %a[%j, %i] : !m affine.store %v, %a[%i, %j] : !m";
    let mut window = function("%a: !m, %x: f32", &(nest("affine.store %x, %a[%i, %j] : !m") + &nest(second)));
    window.click_all(&["Iterations", "Depth 1"]);
    if window.has("As the loops stand") {
        window.click("As the loops stand");
    }
    window.shows("Other points have more.");
    let count: usize = window.labels("✗ Fused as the loops stand, ")[0].split(' ').next().unwrap().parse().unwrap();
    let picture = window.svg();
    // Arrows that join the same two points have the same line. Broken ones are red, whatever their strength.
    let is_red = |line: &&str| {
        let hue = u32::from_str_radix(&line.split("stroke=\"#").nth(1).unwrap()[..6], 16).unwrap();
        hue >> 16 > (hue >> 8 & 255) + 40
    };
    let arrows = picture.lines().filter(|it| it.starts_with("<polyline") && it.matches(',').count() > 4).filter(is_red);
    let lines: std::collections::HashSet<_> = arrows.map(|it| it.split('"').nth(1)).collect();
    assert_eq!(lines.len(), count);
}

#[test]
fn the_title_counts_inner_nests_and_a_dead_nest_is_listed_once() {
    let inner = copy("%a[%i]", "%b[%i]") + &copy("%b[%i]", "%a[%i]");
    function("%a: !v, %b: !v", &format!("affine.for %t = 0 to 8 {{\n{inner}}}")).shows("3 nests → 2 loops");

    let dead =
        "%dead = memref.alloc() : !v\n".to_owned() + &copy("%a[%i]", "%b[%i]") + &copy("%b[1023 - %i]", "%dead[%i]");
    let mut window = function("%a: !v, %b: !v", &dead);
    window.shows("2 nests → 1 loop (1 dropped)");
    ["Group of nests", "✓ fused"].into_iter().for_each(|words| window.lacks(words));
    window.click("Box of nest 1");
    window.shows("The plan drops it");
}

#[test]
fn what_is_overwritten_is_not_handed_on() {
    let body = copy("%a[%i]", "%t[%i]") + &copy("%b[%i]", "%t[%i]") + &copy("%t[%i]", "%c[%i]");
    let mut window = function("%a: !v, %b: !v, %c: !v, %t: !v", &body);
    window.lacks("Edge from nest 0 to nest 2");
    window.click("Box of nest 0");
    window.shows("Nests 0 and 2");
    window.lacks("hands on");
    window.click("Box of nest 1");
    window.shows("hands on 4 KiB");
}

#[test]
fn labels_are_plain_and_what_is_left_out_has_a_note() {
    let body = "affine.for %i = 0 to 32 { affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
          %unused = affine.load %c[%i, %j] : !m
          affine.store %x, %a[%i, %j] : !m
          affine.store %x, %b[%i, %j] : !m
        } }
        affine.for %i = 0 to 32 { affine.for %j = 0 to 32 {
          %v = affine.load %a[%i, %j] : !m
          affine.store %v, %b[%i, %j] : !m
        } }";
    let mut window = function("%a: !m, %b: !m, %c: !m, %x: f32", body);
    window.shows("Edge from nest 0 to nest 1: 2 buffers");
    window.click("Box of nest 0");
    window.shows(" over 32×≤31");
    window.click("Loops");
    assert!(window.svg().contains("unused: %c[%i, %j]"));

    let mut window = Window::small(
        "!t = tensor<64xf32>\nfunc.func @f(%x: !t) -> !t {\n%w = arith.constant dense<2.0> : !t
         %y = linalg.mul ins(%x, %w : !t, !t) outs(%x : !t) -> !t\nreturn %y : !t\n}",
    );
    window.click_all(&["Box of nest 0", "Loops"]);
    window.shows("Every element of %w is the same");
    assert!(window.svg().contains("Every element of %w"));
}

#[test]
fn mlirs_slice_stands_beside_ours_only_where_it_differs() {
    let strided = "affine.for %i = 0 to 32 { affine.for %j = 0 to 32 { affine.store %x, %t[%i * 32 + %j] : !v } }\n";
    let mut window = function("%t: !v, %b: !v, %x: f32", &(strided.to_owned() + &copy("%t[%i]", "%b[%i]")));
    window.click_all(&["Iterations", "Loops"]);
    let picture = window.svg();
    assert!(picture.contains("MLIR's affine fusion") && picture.contains("ours is"), "{picture}");

    window.open_text(None, sample("pointwise"));
    window.click_all(&["Iterations", "Loops"]);
    assert!(!window.svg().contains("MLIR's"));
}
