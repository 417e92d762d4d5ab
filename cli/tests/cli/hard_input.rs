use std::fs::File;

use crate::{BINARY, Desk, Outcome, sample};

const READERS: [&str; 7] =
    ["analyze @", "explain @ 0 1", "remarks slices @", "fuse @", "compare @ @", "emit @ --target cuda", "run @"];

fn every_command_refuses(desk: &Desk, file: &str, cause: &str) {
    for command in READERS {
        desk.run(&command.replace('@', file)).exits(1).tells(file).tells(cause);
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let desk = Desk::with(&[]);
    File::create(desk.path("huge.mlir")).unwrap().set_len((1 << 30) + 1).unwrap();
    every_command_refuses(&desk, "huge.mlir", "1 GiB");
    desk.write("model.mlirbc", b"ML\xefR\x0dMLIR22");
    every_command_refuses(&desk, "model.mlirbc", "mlir-opt");
    desk.write("broken.mlir", sample("blur").replace("%image[%y, %x]", "%image[%y, %x"));
    every_command_refuses(&desk, "broken.mlir", "broken.mlir:8:");
}

#[test]
fn deep_nesting_is_refused_with_its_position() {
    let desk = Desk::with(&[]);
    desk.write("regions.mlir", "module {\n".repeat(100_000));
    every_command_refuses(&desk, "regions.mlir", "256");
    desk.write("brackets.mlir", format!("#map = affine_map<(d0) -> ({}", "(".repeat(100_000)));
    every_command_refuses(&desk, "brackets.mlir", "brackets.mlir:1:");
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_report() {
    let desk = Desk::with(&["blur"]);
    let marked = format!("\u{feff}{}", sample("blur").replace('\n', "\r\n"));
    desk.write("utf8.mlir", &marked);
    desk.write("utf16.mlir", marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    desk.write("latin1.mlir", [b"// caf\xe9 ", sample("blur").as_bytes()].concat());
    for file in ["utf8.mlir", "utf16.mlir", "latin1.mlir"] {
        assert_eq!(desk.function(file), desk.function("blur.mlir"), "{file}");
    }
    let baseline = format!("\u{feff}{}", desk.run("analyze blur.mlir --format json").out.replace('\n', "\r\n"));
    desk.write("utf8.jsonl", &baseline);
    desk.write("utf16.jsonl", baseline.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for file in ["utf8.jsonl", "utf16.jsonl"] {
        desk.run(&format!("analyze blur.mlir --forbid 0,1 --baseline {file}")).exits(1).tells("were fused");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn hostile_file_names_stay_text() {
    use std::os::unix::ffi::OsStrExt;

    let desk = Desk::with(&[]);
    let name = std::ffi::OsStr::from_bytes(b"a\"\n\x1b[2J\xff$(x).mlir");
    desk.write(name, sample("blur").replace("%x + 2", "%x + 3"));
    let run = |arguments: &[&str]| Outcome::from(desk.command(BINARY).args(arguments).arg(name).output().unwrap());
    assert_eq!(run(&["analyze", "--format", "json"]).exits(0).json()[0]["file"], "a\"\n\x1b[2J\u{fffd}$(x).mlir");
    for arguments in [&["analyze"][..], &["analyze", "--format", "dot"], &["remarks", "bounds"]] {
        let outcome = run(arguments).exits(0);
        assert!(!outcome.out.contains('\x1b') && !outcome.err.contains('\x1b'), "{arguments:?}");
    }
    run(&["analyze", "--save", "kept.ron"]).exits(0);
    assert_eq!(desk.function("kept.ron")["name"], "blur");
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_pipe_ends_quietly_but_a_full_disk_does_not() {
    let desk = Desk::with(&["blur"]);
    for arguments in ["analyze blur.mlir", "fuse blur.mlir", "schema", "completions zsh", "samples", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = desk.command(BINARY).args(arguments.split(' ')).stdout(writer).output().unwrap();
        assert_eq!(Outcome::from(output).exits(0).err, "");
    }
    desk.shell("$0 fuse blur.mlir > /dev/full").exits(1).tells("No space left");
    desk.shell("$0 analyze absent.mlir 2> /dev/full").exits(1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_check_keeps_its_status_when_the_pipe_closes() {
    let desk = Desk::with(&["blur", "softmax"]);
    desk.write("other.mlir", sample("blur").replace("arith.addf", "arith.subf"));
    desk.write("z.mlir", "func.func @f(%a: memref<4xf32>) {\n\"my.op\"(%a) : (memref<4xf32>) -> ()\nreturn\n}");
    let checks = ["analyze . --jobs 1 --deny opaque", "compare blur.mlir other.mlir", "verify blur.mlir other.mlir"];
    for (arguments, status) in checks.map(|it| (it, 1)).into_iter().chain([("analyze blur.mlir --deny opaque", 0)]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Outcome::from(desk.command(BINARY).args(arguments.split(' ')).stdout(writer).output().unwrap()).exits(status);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn under_a_cap_on_memory_fewer_jobs_do_the_same_work() {
    let desk = Desk::with(&[]);
    (0..40).for_each(|number| desk.write(format!("{number}.mlir"), sample("needs_shift")));
    let capped = desk.shell("ulimit -v 4000000; $0 analyze . --jobs 40 --format json").exits(0);
    assert_eq!(capped.out, desk.run("analyze . --format json").out);
}

#[cfg(target_os = "linux")]
#[test]
fn a_slow_command_shows_a_clock_on_a_terminal() {
    let slow = "script -qec \"(sleep 3; cat blur.mlir) | $0 fuse - -o out.mlir\" /dev/null";
    Desk::with(&["blur"]).shell(&format!("TERM=xterm {slow}")).exits(0).prints("working");
}

#[test]
fn a_tree_of_calls_is_refused_and_leaves_a_chosen_function_its_kernels() {
    const DEPTH: usize = 24;
    let function = |level: usize| {
        let call = format!("func.call @f{}(%a, %x) : (memref<8xf32>, f32) -> ()\n", level + 1);
        format!(
            "func.func @f{level}(%a: memref<8xf32>, %x: f32) {{
               affine.for %i = 0 to 8 {{ affine.store %x, %a[%i] : memref<8xf32> }}\n{}return\n}}\n",
            call.repeat(if level < DEPTH { 2 } else { 0 })
        )
    };
    let (desk, text) = (Desk::with(&[]), (0..=DEPTH).map(function).collect::<String>());
    desk.pipe("emit - --target cuda --func f0", &text).exits(1).tells("too large or too deep");
    desk.pipe(&format!("emit - --target cuda --func @f{}", DEPTH - 1), &text).exits(0).prints("__global__");
}

#[test]
fn an_empty_file_is_called_empty() {
    Desk::with(&[]).pipe("fuse -", " \n").exits(0).tells("the input is empty");
}

#[test]
fn a_session_with_old_line_ends_opens() {
    let desk = Desk::with(&["blur"]);
    desk.run("analyze blur.mlir --forbid 0,1 --save s.ron").exits(0);
    desk.write("s.ron", desk.read("s.ron").replace('\n', "\r"));
    assert_eq!(desk.groups("s.ron"), "[[0],[1]]");
}

#[test]
fn large_constants_pass_through_fuse_unchanged() {
    let (hex, list) = ("0000803F00000040".repeat(1024), "1.5, 2.25, ".repeat(1023) + "3.0, 4.0");
    let ty = "tensor<2048xf32>";
    let add = |left, right| format!("linalg.add ins(%{left}, %{right} : {ty}, {ty}) outs(%x : {ty}) -> {ty}");
    let text = format!(
        "func.func @f(%x: {ty}) -> {ty} {{
           %a = arith.constant dense<\"0x{hex}\"> : {ty}
           %b = arith.constant dense<[{list}]> : {ty}
           %c = arith.constant dense_resource<w> : {ty}
           %0 = {}\n%1 = {}\n%2 = {}\nreturn %2 : {ty}
         }}
         {{-# dialect_resources: {{ builtin: {{ w: \"0x04000000{hex}\" }} }} #-}}",
        add("x", "a"),
        add("0", "b"),
        add("1", "c")
    );
    let desk = Desk::with(&[]);
    desk.write("in.mlir", text);
    for form in ["loops", "linalg"] {
        desk.run(&format!("fuse in.mlir --form {form} -o out.mlir")).exits(0);
        assert_eq!(desk.run(&format!("fuse in.mlir --form {form}")).prints(&list).out, desk.read("out.mlir"));
        assert!(!desk.read("out.mlir").contains("linalg.add") && desk.read("out.mlir").matches(&hex).count() == 2);
        desk.run("compare in.mlir out.mlir").exits(0).prints("same");
    }
}

#[test]
fn a_failed_fuse_leaves_its_output_alone() {
    let desk = Desk::with(&[]);
    desk.write("out.mlir", "// precious");
    desk.pipe("fuse - -o out.mlir", "func.func @f( {").exits(1);
    assert_eq!(desk.read("out.mlir"), "// precious");
}
