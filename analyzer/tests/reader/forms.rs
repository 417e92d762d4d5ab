//! The rarer custom forms, and those of dialects that the parser does not know.

use fusescope_analyzer::{Options, fuse};
use fusescope_lower::document::Document;

use crate::support::{mlir_opt, read};

/// Each line is valid MLIR 22, as the body of a function with these arguments.
const FORMS: &str = include_str!("forms.txt");
const ARGUMENTS: &str = "%m: memref<4x4xf32>, %l: memref<16xf32>, %t: tensor<4x4xf32>, %v: vector<4xf32>, \
    %w: vector<1xf32>, %k: vector<4xi1>, %f: f32, %i: index, %n: i32, %b: i1, %in: memref<8xf32>, %out: memref<8xf32>";

/// The copies fuse, so that the form is printed back among new code.
fn chunk(form: &str) -> String {
    format!(
        "func.func private @ext(f32) -> f32
         func.func @f({ARGUMENTS}) {{
           %between = memref.alloc() : memref<8xf32>
           memref.copy %in, %between : memref<8xf32> to memref<8xf32>
           memref.copy %between, %out : memref<8xf32> to memref<8xf32>
           {form}
           return
         }}\n"
    )
}

#[test]
fn every_form_is_read_as_mlir_prints_it_and_printed_back() {
    let text = FORMS.lines().map(chunk).collect::<Vec<_>>().join("// -----\n");
    for flags in [&[][..], &["--mlir-print-op-generic"], &["--mlir-print-debuginfo"]] {
        let Some(printed) = mlir_opt(&text, flags).map(Result::unwrap) else { return };
        let Document { diagnostics, functions, .. } = read("forms", &printed);
        assert_eq!((diagnostics, functions.len()), (Vec::new(), FORMS.lines().count()), "{flags:?}");
        let output = fuse(&printed, &Options::default()).text.unwrap();
        assert_eq!(output.matches("memref.copy").count(), 0, "{flags:?}");
        mlir_opt(&output, &[]).unwrap().unwrap();
    }
}
