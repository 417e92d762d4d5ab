//! Any bytes give a document whose diagnostics can be shown.

#![no_main]

use fusescope_lower::document::Document;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    for diagnostic in Document::read(&text, false).diagnostics {
        assert!(diagnostic.line > 0 && diagnostic.column > 0, "{diagnostic}");
        assert!(text.get(diagnostic.span.range()).is_some(), "{diagnostic}");
        diagnostic.render("input", &text, false);
    }
});
