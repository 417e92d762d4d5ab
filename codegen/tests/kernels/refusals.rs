//! What cannot be done is refused, with its place and its cause.

use fusescope_codegen::{Backend, Error, Tuning};
use fusescope_run::{RunOptions, run};

use crate::support::{Case, has_device};

fn refusal(outcome: Result<impl Sized, Error>) -> (u32, String) {
    match outcome.err() {
        Some(Error::Refused { message, at }) => (at.line, message),
        other => panic!("not refused: {other:?}"),
    }
}

fn each(ty: &str, subscript: &str, operation: &str) -> Case {
    Case::new(&format!(
        "func.func @f(%a: memref<8x{ty}>, %b: memref<8x{ty}>) {{
           affine.for %i = 0 to 8 {{
             %x = affine.load %a[{subscript}] : memref<8x{ty}>
             %y = {operation} %x : {ty}
             affine.store %y, %b[%i] : memref<8x{ty}>
           }}
           return
         }}"
    ))
}

#[test]
fn an_access_that_leaves_its_buffer() {
    let (line, message) = refusal(each("f32", "%i + 1", "math.exp").try_emit(Backend::Cuda, Tuning::CARD));
    assert_eq!(line, 3);
    assert!(message.starts_with("read of %a is out of bounds when %i = 7"), "{message}");
}

#[test]
fn an_operation_that_is_not_modelled() {
    let case = Case::new("func.func @f(%a: memref<8xf32>) {\n\"foreign.sort\"(%a) : (memref<8xf32>) -> ()\nreturn\n}");
    let (line, message) = refusal(case.try_emit(Backend::OpenCl, Tuning::CPU));
    assert_eq!(line, 2);
    assert!(message.starts_with("no kernel can run 'foreign.sort'"), "{message}");
}

#[test]
fn what_wgsl_lacks() {
    let (_, message) = refusal(each("f64", "%i", "math.exp").try_emit(Backend::Wgsl, Tuning::CARD));
    assert!(message.starts_with("WGSL has no 'math.exp' of f64"), "{message}");
    let (_, message) =
        refusal(Case::workload("gate", "affine", [1 << 21, 2048, 1]).try_emit(Backend::Wgsl, Tuning::CARD));
    assert!(message.ends_with("WGSL's indices have 32 bits"), "{message}");
}

#[test]
fn a_temporary_larger_than_the_device() {
    let case = Case::new(
        "func.func @f(%a: memref<1xf32>) -> memref<1099511627776xf32> {
           %x = affine.load %a[0] : memref<1xf32>
           %out = memref.alloc() : memref<1099511627776xf32>
           linalg.fill ins(%x : f32) outs(%out : memref<1099511627776xf32>)
           return %out : memref<1099511627776xf32>
         }",
    );
    if has_device(Backend::OpenCl) {
        let options = RunOptions { backend: Some(Backend::OpenCl), ..RunOptions::default() };
        let outcome =
            run(&case.program, &case.settings, &case.inputs(), &options, &mut |_| std::ops::ControlFlow::Continue(()));
        let (_, message) = refusal(outcome);
        assert!(message.starts_with("%out needs 4 TiB"), "{message}");
    }
}
