use fusescope_analyzer::Options;

use crate::{Window, sample};

fn fused() -> String {
    fusescope_analyzer::fuse(sample("blur"), &Options::default()).text.unwrap()
}

/// `blur` after two passes that do nothing, one that fuses it rightly, and one that breaks it.
fn dump() -> Window {
    let blur = sample("blur").to_owned();
    let passes =
        [("first", blur.clone()), ("idle", blur), ("fuse", fused()), ("spoil", fused().replace("addf", "subf"))];
    Window::small(
        &passes.map(|(pass, text)| format!("// -----// IR Dump After P ({pass}) //----- //\n{text}\n")).concat(),
    )
}

#[test]
fn the_first_screen_of_a_dump_names_the_pass_that_broke_it() {
    let mut window = dump();
    ["spoil breaks @blur: %out[", "✗ differs", "WITNESS"].into_iter().for_each(|words| window.has_in_sight(words));
    assert_eq!(window.labels("Step "), ["0: first", "1: idle", "2: fuse", "3: spoil"]);
    let diff = window.code("Diff of the pass");
    let has = |sign: char, op: &str| diff.lines().any(|line| line.starts_with(sign) && line.contains(op));
    assert!(has('-', "addf") && !has('+', "addf"), "{diff}");
    window.click("Hide passes that changed nothing");
    window.lacks("Step 1: idle");
    assert!(window.svg().contains("spoil breaks @blur"));
}

#[test]
fn our_plan_never_reads_as_the_compilers() {
    let mut window = dump();
    window.click("Step 1: idle");
    window.shows("inwards: 2\n");
    window.shows("fusescope would still fuse 0 → 1");
    ["2 nests → 1 loop", "Fused MLIR"].into_iter().for_each(|ours| window.lacks(ours));
    window.click("Step 2: fuse");
    window.shows("It made 1 nest of nests 0, 1.");
    window.shows("Proved for all sizes.");
    window.click_all(&["Step 1: idle", "Show fusescope's plan for it"]);
    window.shows("Not the compiler's, but fusescope's plan for @blur after idle");
}

#[test]
fn the_compilers_input_judges_the_first_pass_and_compares_two_files() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("blur.mlir");
    std::fs::write(&input, sample("blur")).unwrap();
    let mut window = dump();
    window.shows("not judged");
    window.will_choose(&input);
    window.click("Choose the compiler's input…");
    window.lacks("not judged");
    window.shows("Step 0: the input");

    window.open_text(None, &fused());
    window.click_all(&["File", "Compare with the compiler's input…"]);
    window.shows("No pass that was judged is at fault: 1 proof.");
    window.shows(" of nests 0, 1.");
    window.click("Remove");
    window.shows("This file is not a dump of passes");
}
