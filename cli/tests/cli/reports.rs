//! The page, and the table of a compiler's passes.

use crate::{Desk, sample};

/// `blur` after a pass that does nothing, one that fuses it rightly, and one that breaks it.
fn with_dump() -> Desk {
    let desk = Desk::with(&["blur"]);
    let fused = desk.run("fuse blur.mlir").exits(0).out;
    let passes =
        [("idle", sample("blur").to_owned()), ("fuse", fused.clone()), ("spoil", fused.replace("addf", "subf"))];
    desk.write("fused.mlir", &fused);
    desk.write(
        "dump.txt",
        passes.map(|(pass, text)| format!("// -----// IR Dump After P ({pass}) //----- //\n{text}\n")).concat(),
    );
    desk
}

#[test]
fn a_dump_gets_a_table_of_its_passes() {
    let desk = with_dump();
    let alone = desk.run("analyze dump.txt").exits(0).prints("not judged").prints("proved for all sizes");
    assert!(alone.out.starts_with("spoil breaks @blur: %out[") && !alone.out.contains("candidates"), "{}", alone.out);
    alone.prints("fusescope would still fuse 0 -> 1").prints(" of nests 0, 1").prints("--> dump.txt:");
    desk.run("analyze dump.txt --before blur.mlir").exits(0).prints("the input").prints("changed nothing");
    desk.run("analyze dump.txt --full").exits(0).prints("spoil breaks").prints("candidates");
    desk.run("analyze dump.txt --chunk 0").exits(0).prints("candidates");
    desk.run("analyze dump.txt --format html").exits(0).prints("<td>spoil</td>");
}

#[test]
fn two_programs_get_the_same_table() {
    let desk = with_dump();
    desk.run("analyze fused.mlir --before blur.mlir").exits(0).prints("No pass that was judged is at fault: 1 proof");
    desk.run("analyze fused.mlir --before blur.mlir --format json").exits(2).tells("text or html");
    desk.write("broken.mlir", "func.func @blur( {");
    desk.run("analyze fused.mlir --before broken.mlir").exits(1).tells("broken.mlir:1");
}

#[test]
fn a_page_is_about_one_file() {
    let desk = Desk::with(&["blur", "softmax"]);
    assert!(desk.run("analyze blur.mlir --format html").exits(0).prints("<svg").out.starts_with("<!DOCTYPE html>"));
    desk.run("analyze . --format html").exits(2).tells("one file");
}

#[test]
fn the_comment_of_a_kernel_has_the_models_line() {
    let desk = Desk::with(&[]);
    desk.write("blur.mlir", sample("blur").replace("\n  }\n", "\n  } loc(\"net.py\":7:0)\n"));
    for target in ["cuda", "triton"] {
        desk.run(&format!("emit blur.mlir --target {target}")).exits(0).prints("net.py:7: add, mul over 3");
    }
}
