//! Any text is judged as a dump and against its own last chunk, and what `fuse` prints never differs from its input.

#![no_main]

use std::ops::ControlFlow;

use fusescope_analyzer::fuse;
use fusescope_verify::{Event, Options, Outcome, Source, dump, files};

fn compare(texts: [&str; 2], options: &Options, mut tell: impl FnMut(Event)) {
    let _ = files(&texts.map(|text| Source { name: "input", text }), options, &mut |event| {
        tell(event);
        ControlFlow::Continue(())
    });
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = Options { budget: 100_000, ..Options::default() };
    let _ = dump(&[Source { name: "input", text }], &options, &mut |_| ControlFlow::Continue(()));
    if let Some(halves) = text.rsplit_once("\n// -----\n") {
        compare(halves.into(), &options, drop);
    } else if let Some(fused) = fuse(text, &Default::default()).text {
        compare([text, &fused], &options, |event| {
            assert!(!matches!(&event, Event::Verdict(it) if it.result == Outcome::Differs), "{event:#?}\n{fused}");
        });
    }
});
