//! The public files.

use fusescope_analyzer::mlir::parse;

use crate::support::{files, shared};

#[test]
fn every_file_is_read_without_an_error() {
    let mut errors = Vec::new();
    for (name, text) in files(&shared()) {
        errors.extend(parse(&text).1.iter().take(3).map(|error| error.render(&name, &text, false)));
    }
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}
