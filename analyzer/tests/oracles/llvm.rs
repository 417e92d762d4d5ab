//! Runs functions through LLVM, on the interpreter's inputs.

use fusescope_interp::{Argument, Array, Inputs, Outputs};
use fusescope_ir::Program;
use fusescope_lower::document::Document;
use fusescope_mlir::{Container, Type};

use crate::support::tool;

const LOWERING: [&str; 14] = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=allow-return-allocs-from-loops bufferize-function-boundaries \
     function-boundary-type-conversion=identity-layout-map",
    "--convert-linalg-to-loops",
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

/// The outputs of each call, all from one run of LLVM. `None` if it is not installed.
pub fn run(calls: &[Call]) -> Option<Vec<Outputs>> {
    let mut module = "func.func private @write(i32, i64, i64) -> i64\n".to_owned();
    let mut main = String::new();
    for (number, call) in calls.iter().enumerate() {
        let own_names =
            |text: &str| text.replace('@', &format!("@c{number}_")).replace("#map", &format!("#c{number}_map"));
        module += &own_names(call.document.text()).replace("#set", &format!("#c{number}_set"));
        module += &own_names(&caller(call)).replace("WRITE", "@write");
        main += &format!("call @c{number}_caller() : () -> ()\n");
    }
    module += &format!("func.func @main() {{\n{main}return\n}}\n");
    let lowered = String::from_utf8(tool("mlir-opt-22", &LOWERING, &module)?.output).unwrap();
    let flags = ["--entry-point-result=void", "--shared-libs=/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1"];
    let printed = tool("mlir-runner-22", &flags, &lowered)?.output;
    let mut rest = &printed[..];
    let mut next = |like: &Array| Array { bytes: rest.split_off(..like.bytes.len()).unwrap().to_vec(), ..like.clone() };
    let outputs = calls.iter().map(|call| Outputs {
        arguments: call.expected.arguments.iter().map(|array| array.as_ref().map(&mut next)).collect(),
        results: call.expected.results.iter().map(&mut next).collect(),
    });
    Some(outputs.collect())
}

fn shaped(container: &str, array: &Array) -> String {
    format!(
        "{container}<{}{}>",
        array.shape.iter().map(|extent| format!("{extent}x")).collect::<String>(),
        array.element
    )
}

fn dense(array: &Array) -> String {
    let digits: String = array.bytes.iter().map(|byte| format!("{byte:02X}")).collect();
    if digits.is_empty() { "dense<>".to_owned() } else { format!("dense<\"0x{digits}\">") }
}

/// A function that makes the call, and writes the bytes of each output to standard output.
fn caller(call: &Call) -> String {
    let function = &call.document.tree[call.program().at.op];
    let Some(Type::Function(signature)) = function.attribute("function_type").unwrap().as_type() else { panic!() };
    let (mut globals, mut body, mut written) = (String::new(), Vec::new(), Vec::new());
    for (k, (ty, argument)) in signature.inputs.iter().zip(&call.inputs.arguments).enumerate() {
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
    let (name, from, to) = (&call.program().name, list(&signature.inputs), list(&signature.results));
    body.push(format!("{results}func.call @{name}({}) : ({from}) -> ({to})", operands.join(", ")));
    for (k, (ty, array)) in signature.results.iter().zip(&call.expected.results).enumerate() {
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
             %w{k} = func.call WRITE(%stdout, %q{k}, %n{k}) : (i32, i64, i64) -> i64"
        ));
    }
    format!("{globals}func.func @caller() {{\n%stdout = arith.constant 1 : i32\n{}\nreturn\n}}\n", body.join("\n"))
}
