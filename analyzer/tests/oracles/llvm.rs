//! Runs functions through LLVM, on the interpreter's inputs.

use std::collections::BTreeSet;

use fusescope_interp::{Argument, Array, Inputs, Outputs};
use fusescope_ir::{ParameterKind, Program, ScalarType};
use fusescope_lower::document::Document;
use fusescope_mlir::{Container, Tree, Type};

use crate::support::{SEPARATOR, try_tool};

const LOWERING: [&str; 17] = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=allow-return-allocs-from-loops bufferize-function-boundaries \
     function-boundary-type-conversion=identity-layout-map",
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--lower-vector-mask",
    "--lower-vector-multi-reduction",
    "--memref-expand",
    "--expand-strided-metadata",
    "--convert-vector-to-scf",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-arith-to-llvm",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
];

/// What the runner, and no other tool, prints when a module aborts or crashes.
pub const CRASH: &str = "Program arguments: mlir-runner";

/// One call of the first function of a document.
pub struct Call<'a> {
    pub document: &'a Document,
    pub inputs: &'a Inputs,
    /// Tells the shapes of the outputs.
    pub expected: &'a Outputs,
}

impl Call<'_> {
    pub fn program(&self) -> &Program {
        &self.document.functions[0].program
    }
}

/// The outputs of each call. `None` if LLVM is not installed.
pub fn run(calls: &[Call]) -> Option<Vec<Outputs>> {
    let text = |call: &Call| {
        call.document.text().to_owned() + &caller(&call.document.tree, call.program(), call.inputs, call.expected)
    };
    let texts: Vec<String> = calls.iter().map(text).collect();
    let modules: Vec<_> = texts.iter().zip(calls).map(|(text, call)| (&text[..], call.expected)).collect();
    Some(execute(&modules)?.into_iter().map(|outputs| outputs.unwrap_or_else(|error| panic!("{error}"))).collect())
}

/// Each text after these passes, or why they fail on it. `None` if `mlir-opt` is not installed.
pub fn transformed(texts: &[&str], passes: &[&str]) -> Option<Vec<Result<String, String>>> {
    if texts.is_empty() {
        return Some(Vec::new());
    }
    let flags = [&["--split-input-file", "--mlir-print-local-scope", "--mlir-disable-threading"], passes].concat();
    let (printed, has_succeeded) = try_tool("mlir-opt-22", &flags, &texts.join(&format!("\n{SEPARATOR}")))?;
    let output = String::from_utf8(printed.output).unwrap();
    let chunks: Vec<&str> = output.split(SEPARATOR).collect();
    match texts {
        [_] if !has_succeeded => Some(vec![Err(printed.messages)]),
        _ if chunks.len() == texts.len() => {
            let alone = |(chunk, text): (&str, &&str)| match chunk.trim() {
                "" => transformed(&[text], passes)?.pop(),
                _ => Some(Ok(chunk.to_owned())),
            };
            chunks.into_iter().zip(texts).map(alone).collect()
        }
        // It has crashed on one of them.
        _ => {
            let (first, second) = texts.split_at(texts.len() / 2);
            Some([transformed(first, passes)?, transformed(second, passes)?].concat())
        }
    }
}

/// Runs the [`caller`] in each module, which writes arrays of these shapes. `None` if LLVM is not installed.
pub fn execute(modules: &[(&str, &Outputs)]) -> Option<Vec<Result<Outputs, String>>> {
    let lowered = transformed(&modules.iter().map(|module| module.0).collect::<Vec<_>>(), &LOWERING)?;
    let runnable = lowered.iter().zip(modules).filter_map(|(text, module)| Some((&text.as_ref().ok()?[..], module.1)));
    let mut outputs = run_lowered(&runnable.collect::<Vec<_>>())?.into_iter();
    Some(
        lowered.iter().map(|text| text.as_ref().map_err(String::clone).and_then(|_| outputs.next().unwrap())).collect(),
    )
}

/// In one process, unless that fails.
fn run_lowered(modules: &[(&str, &Outputs)]) -> Option<Vec<Result<Outputs, String>>> {
    let flags =
        ["-O0", "--entry-point-result=void", "--shared-libs=/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1"];
    let (printed, has_succeeded) = try_tool("mlir-runner-22", &flags, &linked(modules.iter().map(|module| module.0)))?;
    if !has_succeeded && modules.len() > 1 {
        let (first, second) = modules.split_at(modules.len() / 2);
        return Some([run_lowered(first)?, run_lowered(second)?].concat());
    } else if !has_succeeded {
        return Some(vec![Err(format!("it does not run: {}", printed.messages))]);
    }
    let mut rest = &printed.output[..];
    let mut next = |like: &Array| Array { bytes: rest.split_off(..like.bytes.len()).unwrap().to_vec(), ..like.clone() };
    let outputs = modules.iter().map(|(_, like)| Outputs {
        arguments: like.arguments.iter().map(|array| array.as_ref().map(&mut next)).collect(),
        results: like.results.iter().map(&mut next).collect(),
        ..Outputs::default()
    });
    Some(outputs.map(Ok).collect())
}

/// Modules of the `llvm` dialect as one, whose `@main` runs each caller. Only what they declare keeps its name.
fn linked<'a>(modules: impl Iterator<Item = &'a str>) -> String {
    let (mut declarations, mut definitions, mut main) = (BTreeSet::new(), String::new(), String::new());
    for (number, module) in modules.enumerate() {
        let inside = module.lines().filter(|line| line.starts_with(' '));
        let (declared, own): (Vec<_>, Vec<_>) =
            inside.partition(|line| line.starts_with("  llvm.func") && !line.ends_with('{'));
        let mut text = own.join("\n").replace('@', &format!("@c{number}_"));
        for name in declared.iter().filter_map(|line| line.split(['@', '(']).nth(1)) {
            text = text.replace(&format!("@c{number}_{name}("), &format!("@{name}("));
        }
        declarations.extend(declared.into_iter().filter_map(|line| line.split(" attributes ").next()));
        definitions += &(text + "\n");
        main += &format!("llvm.call @c{number}_caller() : () -> ()\n");
    }
    let declarations = declarations.into_iter().collect::<Vec<_>>().join("\n");
    format!("{declarations}\n{definitions}llvm.func @main() {{\n{main}llvm.return\n}}\n")
}

/// Arrays of the shapes that a call gives, found without running it.
pub fn blank_outputs(program: &Program, inputs: &Inputs) -> Outputs {
    let symbols = inputs.symbols(program);
    let arguments = program.parameters.iter().zip(&inputs.arguments).map(|pair| match (pair.0.kind, pair.1) {
        (ParameterKind::Buffer(buffer), Argument::Array(array)) if program.buffers[buffer].live_out => {
            Some(array.clone())
        }
        _ => None,
    });
    let results = program.results.iter().map(|result| {
        let extents = result.shape.iter().map(|extent| extent.evaluate(&|var| symbols.get(&var).copied()).unwrap());
        let (element, shape) =
            (program.buffers[result.buffer].element, extents.map(|it| it as usize).collect::<Vec<_>>());
        Array { element, bytes: vec![0; shape.iter().product::<usize>() * element.bytes()], shape }
    });
    Outputs { arguments: arguments.collect(), results: results.collect(), ..Outputs::default() }
}

fn shaped(container: &str, array: &Array) -> String {
    format!(
        "{container}<{}{}>",
        array.shape.iter().map(|extent| format!("{extent}x")).collect::<String>(),
        array.element
    )
}

fn dense(array: &Array) -> String {
    let packed = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit & 1);
    let bytes = if array.element == ScalarType::BOOL {
        array.bytes.chunks(8).map(packed).collect()
    } else {
        array.bytes.clone()
    };
    let digits: String = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
    if digits.is_empty() { "dense<>".to_owned() } else { format!("dense<\"0x{digits}\">") }
}

/// A function that makes the call, and writes the bytes of each output to standard output.
pub fn caller(tree: &Tree, program: &Program, inputs: &Inputs, like: &Outputs) -> String {
    let function = &tree[program.at.op];
    let Some(Type::Function(signature)) = function.attribute("function_type").unwrap().as_type() else { panic!() };
    let (mut globals, mut body, mut written) =
        ("func.func private @write(i32, i64, i64) -> i64\n".to_owned(), Vec::new(), Vec::new());
    for (k, (ty, argument)) in signature.inputs.iter().zip(&inputs.arguments).enumerate() {
        body.push(match argument {
            Argument::Scalar(bits) => format!("%a{k} = arith.constant {bits:#x} : {ty}"),
            Argument::Array(array) if ty.container() == Some(Container::Tensor) => {
                let (data, exact) = (dense(array), shaped("tensor", array));
                format!("%b{k} = arith.constant {data} : {exact}\n%a{k} = tensor.cast %b{k} : {exact} to {ty}")
            }
            Argument::Array(array) => {
                let exact = shaped("memref", array);
                globals += &format!("memref.global \"private\" @argument{k} : {exact} = {}\n", dense(array));
                written.push((format!("%b{k}"), array));
                format!("%b{k} = memref.get_global @argument{k} : {exact}\n%a{k} = memref.cast %b{k} : {exact} to {ty}")
            }
            Argument::Other => panic!("an argument of type {ty} cannot be given"),
        });
    }
    let list = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
    let operands: Vec<String> = (0..signature.inputs.len()).map(|k| format!("%a{k}")).collect();
    let results =
        if signature.results.is_empty() { String::new() } else { format!("%r:{} = ", signature.results.len()) };
    let (name, from, to) = (&program.name, list(&signature.inputs), list(&signature.results));
    body.push(format!("{results}func.call @{name}({}) : ({from}) -> ({to})", operands.join(", ")));
    for (k, (ty, array)) in signature.results.iter().zip(&like.results).enumerate() {
        let exact = shaped("memref", array);
        body.push(format!("%o{k} = memref.alloc() : {exact}"));
        body.push(match ty.container() {
            Some(Container::Tensor) => {
                format!("bufferization.materialize_in_destination %r#{k} in writable %o{k} : ({ty}, {exact}) -> ()")
            }
            Some(_) => format!("linalg.copy ins(%r#{k} : {ty}) outs(%o{k} : {exact})"),
            None => format!("memref.store %r#{k}, %o{k}[] : {exact}"),
        });
        written.push((format!("%o{k}"), array));
    }
    for (k, (name, array)) in written.into_iter().enumerate() {
        let (exact, size) = (shaped("memref", array), array.bytes.len());
        body.push(format!(
            "%p{k} = memref.extract_aligned_pointer_as_index {name} : {exact} -> index
             %q{k} = arith.index_cast %p{k} : index to i64
             %n{k} = arith.constant {size} : i64
             %w{k} = func.call @write(%stdout, %q{k}, %n{k}) : (i32, i64, i64) -> i64"
        ));
    }
    format!("{globals}func.func @caller() {{\n%stdout = arith.constant 1 : i32\n{}\nreturn\n}}\n", body.join("\n"))
}
