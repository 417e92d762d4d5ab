//! CUDA without a card: NVRTC compiles it, and a C++ compiler runs it against `tests/emulator`.

use std::process::Command;

use fusescope_analysis::samples;
use fusescope_codegen::{Backend, Error, Tuning};
use fusescope_interp::{self as interp, Argument, Array};
use fusescope_ir::{ParameterKind, ScalarType};
use fusescope_manifest::ScalarOrigin;
use fusescope_run::{Compiled, compile_cuda, judge};
use fusescope_testing::{left_out, missing};

use crate::graph::SYMBOL;
use crate::support::{Case, WORKLOADS, path};
use crate::{attention, contractions, files, operations, reductions, shapes, variants};

/// PyPI has it only for Linux.
fn lacks_nvrtc(advice: String) {
    if cfg!(target_os = "linux") { missing(advice) } else { left_out(advice) }
}

/// NVRTC 12 compiles for `sm_80`, and 13 for later cards.
fn compiled(case: &Case, architecture: i32) -> Option<Compiled> {
    let bundle = case.emit(Backend::Cuda, Tuning::CARD);
    match compile_cuda(&bundle.source(), architecture, if architecture > 80 { 13 } else { 12 }) {
        Ok(compiled) => Some(compiled),
        Err(Error::NoDevice(advice)) => {
            lacks_nvrtc(advice);
            None
        }
        Err(error) => panic!("{error}\n{}", bundle.source()),
    }
}

#[test]
fn samples_and_workloads_compile_without_spills() {
    let workloads = WORKLOADS
        .iter()
        .flat_map(|name| [[4096, 2048, 1024], [4099, 1031, 45]].map(|sizes| Case::workload(name, "affine", sizes)));
    let others = [
        attention::large(4096),
        reductions::softmax(4096, 32768),
        reductions::rows_and_columns(8192, 1024),
        contractions::product("bf16", ["mk", "nk", "mn"], [4096; 3]),
        contractions::product("f32", ["km", "nk", "mn"], [SYMBOL; 3]),
        contractions::siblings("nk", [512, 768, 768]),
        shapes::transposed_sum([8, 1024, 1024]),
        variants::negation(SYMBOL, SYMBOL),
    ];
    for case in samples::ALL.iter().flat_map(|sample| Case::all(sample.source)).chain(workloads).chain(others) {
        for Compiled { log, .. } in [80, 90].into_iter().filter_map(|architecture| compiled(&case, architecture)) {
            let frames: Vec<_> = log.lines().filter(|line| line.contains("spill")).collect();
            let is_clean =
                |line: &&str| line.ends_with(" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads");
            assert!(
                !frames.is_empty() && frames.iter().all(is_clean) && !log.contains("warning"),
                "@{}: {log}",
                case.program.name
            );
        }
    }
}

#[test]
fn aligned_rows_move_in_vectors() {
    for name in ["gate", "softmax", "rms_norm", "matmul"] {
        let Some(Compiled { ptx, .. }) = compiled(&Case::workload(name, "linalg", [4096, 2048, 1024]), 90) else {
            return;
        };
        let mut accesses =
            ptx.lines().filter(|line| line.contains("ld.global") || line.contains("st.global")).peekable();
        assert!(accesses.peek().is_some() && accesses.all(|line| line.contains(".v4.")), "{name}: {ptx}");
    }
}

#[test]
fn ragged_products_load_whole_vectors_inside_their_edges() {
    let case = contractions::product("f32", ["mk", "kn", "mn"], [1001, 1004, 1012]);
    assert!(case.emit(Backend::Cuda, Tuning::CARD).source().contains("next_left"));
    assert!(compiled(&case, 90).is_none_or(|it| it.ptx.contains("ld.global.nc.v4")));
}

#[test]
fn a_card_that_is_older_than_the_compiler_is_named() {
    match compile_cuda("", 20, 13).unwrap_err() {
        Error::NoDevice(advice) => lacks_nvrtc(advice),
        error => assert!(error.to_string().contains("cannot compile for sm_20"), "{error}"),
    }
}

#[test]
fn every_operation_compiles() {
    let floats = [ScalarType::F16, ScalarType::BF16].map(operations::special_floats);
    let others = [operations::functions(ScalarType::F32), operations::integers(64), files::awkward_names()];
    for case in floats.iter().chain(&others) {
        assert!(compiled(case, 80).is_none_or(|compiled| !compiled.cubin.is_empty()));
    }
}

/// Calls the launcher as its header declares it. `CXXFLAGS=-fsanitize=thread` also finds missing barriers.
fn passes_emulated_in(case: &Case, shape: Tuning) {
    let (folder, inputs) = (tempfile::tempdir().unwrap(), case.inputs());
    let bundle = case.emit(Backend::Cuda, shape);
    let save = |name: &str, bytes: &[u8]| {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        format!("File(\"{name}\", {})", bytes.len())
    };
    let saved: Vec<_> = bundle.all_files().map(Result::unwrap).map(|file| save(&file.name, &file.contents)).collect();
    let mut arguments = Vec::new();
    for (position, (parameter, argument)) in case.program.parameters.iter().zip(&inputs.arguments).enumerate() {
        match (parameter.kind, argument) {
            (ParameterKind::Buffer(_), Argument::Array(array)) => {
                arguments.push(save(&format!("arg{position}"), &array.bytes));
                let is_passed = |dimension: &usize| {
                    let origin = ScalarOrigin::Extent { argument: position, dimension: *dimension };
                    bundle.manifest.scalars.iter().any(|scalar| scalar.origin == origin)
                };
                arguments.extend(
                    (0..array.shape.len()).filter(is_passed).map(|dimension| array.shape[dimension].to_string()),
                );
            }
            (ParameterKind::Scalar(ScalarType::F32), Argument::Scalar(bits)) => {
                arguments.push(format!("__uint_as_float({bits})"))
            }
            (_, Argument::Scalar(bits)) => arguments.push(bits.to_string()),
            _ => unreachable!(),
        }
    }
    arguments.extend_from_slice(&saved[3..]);
    let mut outputs = interp::run(&case.program, &inputs).unwrap();
    let results = outputs.results.iter().enumerate();
    arguments.extend(
        results.map(|(position, array)| save(&format!("result{position}"), &vec![inputs.unwritten; array.bytes.len()])),
    );
    let (source, arguments) = (&bundle.files[0].name, arguments.join(", "));
    let call = format!("{}({arguments}, nullptr)", source.replace(".cu", "_launch"));
    let main = format!(
        "#include <cuda_runtime.h>\n#include <files.h>\n#include \"{source}\"\nint main() {{ return {call}; }}"
    );
    save("main.cpp", main.as_bytes());
    let mut compiler = Command::new("c++");
    compiler.args(std::env::var("CXXFLAGS").unwrap_or_default().split_whitespace());
    compiler.args(["-pthread", "main.cpp", "-o", "main", "-I"]).arg(path("tests/emulator"));
    for command in [&mut compiler, &mut Command::new(folder.path().join("main"))] {
        let output = command.current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}\n{}", String::from_utf8_lossy(&output.stderr), bundle.source());
    }
    let load = |name: String, array: &mut Array| array.bytes = std::fs::read(folder.path().join(name)).unwrap();
    let arguments = outputs.arguments.iter_mut().enumerate();
    arguments.for_each(|(position, array)| array.iter_mut().for_each(|array| load(format!("arg{position}"), array)));
    outputs.results.iter_mut().enumerate().for_each(|(position, array)| load(format!("result{position}"), array));
    assert_eq!(judge(&case.program, &inputs, &outputs).unwrap().mismatch, None, "{}", bundle.source());
}

#[test]
#[cfg(target_os = "linux")]
fn a_long_loop_of_equal_launches_is_replayed_as_a_graph() {
    let case = Case::new(
        "func.func @rotate(%a: memref<8200xi32>, %b: memref<8200xi32>) {
           affine.for %t = 0 to 67 {
             affine.for %i = 0 to 8200 {
               %x = affine.load %a[(%i * 3 + 1) mod 8200] : memref<8200xi32>
               affine.store %x, %b[%i] : memref<8200xi32>
             }
             affine.for %i = 0 to 8200 {
               %x = affine.load %b[(%i * 7) mod 8200] : memref<8200xi32>
               %own = arith.index_cast %i : index to i32
               %y = arith.addi %x, %own : i32
               affine.store %y, %a[%i] : memref<8200xi32>
             }
           }
           return
         }",
    );
    assert!(case.emit(Backend::Cuda, Tuning::CARD).source().contains("= fs_repeat(67,"));
    passes_emulated_in(&case, "card,threads=32,strip=16".parse().unwrap());
    assert!(!Case::named("growing").emit(Backend::Cuda, Tuning::CARD).source().contains("fs_repeat"));
}

#[test]
#[cfg(target_os = "linux")]
fn kernels_and_launchers_pass_in_the_emulator() {
    let sizes = [[5, 331, 19], [4, 192, 32]];
    let workloads =
        ["softmax", "matmul"].iter().flat_map(|name| sizes.map(|sizes| Case::workload(name, "affine", sizes)));
    let symbolic = Case::named("symbolic").with(&[("a.0", 5), ("a.1", 17), ("b.0", 17), ("b.1", 300)]);
    let growing = Case::named("growing").with(&[("steps", 3)]);
    let programs = [symbolic, growing, Case::named("host"), files::awkward_names()];
    let tables = [operations::special_floats(ScalarType::F32), operations::integers(8)];
    workloads.chain(programs).chain(tables).for_each(|case| passes_emulated_in(&case, Tuning::CARD));
}
