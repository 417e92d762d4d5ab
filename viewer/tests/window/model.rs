//! A whole model, of layers that repeat.

use crate::Window;

/// Each layer multiplies a row by 64 MiB of weights, and squares the result.
fn decoder() -> Window {
    const LAYERS: usize = 8;
    let layer = |at: usize| {
        format!(
            "%z{at} = linalg.fill ins(%zero : f32) outs(%empty : !row) -> !row
             %p{at} = linalg.matmul ins(%x{at}, %w{at} : !row, !weights) outs(%z{at} : !row) -> !row loc(\"net.py\":41:0)
             %x{} = linalg.mul ins(%p{at}, %p{at} : !row, !row) outs(%empty : !row) -> !row loc(\"net.py\":42:0)\n",
            at + 1
        )
    };
    let weights: String = (0..LAYERS).map(|at| format!(", %w{at}: !weights")).collect();
    let mut window = Window::small(&format!(
        "!row = tensor<1x4096xf32>\n!weights = tensor<4096x4096xf32>\nfunc.func @decode(%x0: !row{weights}) -> !row {{
         %zero = arith.constant 0.0 : f32\n%empty = tensor.empty() : !row\n{}return %x{LAYERS} : !row\n}}",
        (0..LAYERS).map(layer).collect::<String>()
    ));
    window.click("GPU");
    window
}

#[test]
fn the_first_screen_says_where_the_time_goes_and_what_to_do() {
    let window = decoder();
    let answer = [
        "more fusion cannot help much",
        "PREDICTED TIME ON H100",
        "floor",
        "% inputs and weights",
        "Hot spot: net.py:41: matmul over 1×4096×4096, f32",
        "Advice: Store them in half as many bits",
    ];
    answer.into_iter().for_each(|words| window.has_in_sight(words));
}

#[test]
fn layers_fold_into_one_box_and_one_finding() {
    let mut window = decoder();
    assert_eq!(window.labels("Group of nests "), ["0-2 ×8"]);
    window.shows("Nest 1 reads 2 inputs, 64.0 MiB");
    window.shows("1 → 2 ×8");
    window.lacks("Nests 4 and 5");
    window.click("Group of nests 0-2 ×8");
    window.shows("3 nests fused: matmul");
    window.shows("Its layer repeats 8 times.");
    window.click("Each layer");
    assert_eq!(window.labels("Group of nests ").len(), 8);
    window.click("Kernels");
    window.shows("\n×1\n");
    window.click("Each layer");
    assert!(window.has("×8") && !window.has("\n×1\n"));
}

#[test]
fn the_layer_that_makes_the_zeros_of_all_folds_with_them() {
    let layer = |at: usize| {
        let zeros = if at == 0 { "%z = linalg.fill ins(%zero : f32) outs(%empty : !t) -> !t" } else { "" };
        format!(
            "%e{at} = linalg.exp ins(%x{at} : !t) outs(%empty : !t) -> !t\n{zeros}
             %p{at} = linalg.matmul ins(%e{at}, %w : !t, !t) outs(%z : !t) -> !t
             %x{} = linalg.mul ins(%p{at}, %p{at} : !t, !t) outs(%empty : !t) -> !t\n",
            at + 1
        )
    };
    let mut window = Window::small(&format!(
        "!t = tensor<256x256xf32>\nfunc.func @f(%x0: !t, %w: !t) -> !t {{
         %zero = arith.constant 0.0 : f32\n%empty = tensor.empty() : !t\n{}return %x8 : !t\n}}",
        (0..8).map(layer).collect::<String>()
    ));
    window.click("GPU");
    window.shows("2 → 3 ×8");
    window.click_all(&["Nests 0 and 2", "Forbid", "Do the same in all 8 layers"]);
    window.click("← Whole plan");
    assert_eq!(window.labels("Remove: "), ["Forbid 0 → 2 ×8"]);
}

#[test]
fn loops_that_one_kernel_runs_are_no_finding() {
    let text = crate::sample("attention").replace("24", "32768").replace("40", "4096").replace("16", "64");
    let mut window = Window::small(&text);
    window.click("GPU");
    window.shows(" loops in 1 kernel");
    window.lacks("NOT FUSED");
}

#[test]
fn a_forbid_applies_to_all_layers_as_one_step() {
    let mut window = decoder();
    window.click_all(&["Nests 1 and 2", "Forbid", "Do the same in all 8 layers", "← Whole plan"]);
    window.shows("After forbid 1 → 2 ×8");
    assert_eq!(window.labels("Remove: "), ["Forbid 1 → 2 ×8"]);
    window.click("Undo");
    assert_eq!(window.labels("Remove: "), ["Forbid 1 → 2"]);
}

#[test]
fn boxes_are_coloured_by_time_and_the_minimap_moves_the_view() {
    let mut window = decoder();
    window.click("Each layer");
    let hot = window.svg();
    window.click("Colour by time");
    assert!(hot.contains(">time<") && !window.svg().contains(">time<"));
    window.lacks("Minimap");
    window.click_all(&["Zoom in", "Zoom in", "Zoom in"]);
    let (before, map) = (window.labels("Group of nests "), window.node("Minimap").rect());
    let corner = map.min + egui::vec2(12.0, 12.0);
    window.harness.drag_at(corner);
    window.harness.drop_at(corner);
    window.settle();
    assert!(!before.contains(&"0-2".to_owned()) && window.labels("Group of nests ").contains(&"0-2".to_owned()));
}

#[test]
fn another_target_shows_its_graph_wherever_the_camera_was() {
    let mut window = decoder();
    window.click_all(&["CPU", "Unfold all", "Zoom in", "Zoom in", "Zoom in", "Zoom in"]);
    window.shows("Minimap");
    window.click("GPU");
    window.lacks("Minimap");
    window.shows("Box of nest 1");
}
