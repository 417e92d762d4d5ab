//! Whatever is read without an error is fused into text that is read without an error.

#![no_main]

use fusescope_analyzer::{Options, fuse};
use fusescope_lower::document::Document;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(output) = fuse(text, &Options::default()).text {
        let again = Document::read(&output, false);
        assert!(!again.has_errors(), "{:?}\n{output}", again.diagnostics);
    }
});
