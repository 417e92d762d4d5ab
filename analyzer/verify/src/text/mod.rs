//! Finds the pairs of functions to compare: in two files, or before and after each pass of a dump.

mod banners;
mod definition;
mod history;
mod listing;
mod version;

use std::ops::ControlFlow;
use std::rc::Rc;

use fusescope_mlir::diagnostic::Diagnostic;

pub use banners::{Section, is_dump, sections};
pub use listing::{Listing, Source};

use crate::{Options, Verdict};
use definition::definitions;
use history::History;
use version::{Version, by_name};

/// What verifying has to tell, in the order of the text.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Verdict(Verdict),
    /// The dump does not hold the function as it was before this pass.
    Unjudged {
        function: String,
        pass: String,
    },
    /// A private function that the second file lacks, as after inlining. It is judged through its callers.
    Removed {
        function: String,
    },
    /// An error in the source at this position.
    Error {
        file: usize,
        diagnostic: Diagnostic,
    },
}

/// Takes each event as soon as it is known, and may stop the rest.
type Report<'a> = &'a mut dyn FnMut(Event) -> ControlFlow<()>;

/// Compares each function of the first source with its namesake in the second.
pub fn files(sources: &[Source; 2], options: &Options, report: Report) -> ControlFlow<()> {
    let listings = [0, 1].map(|file| Rc::new(Listing::whole(sources, file)));
    if listings.iter().any(|listing| listing.document.has_errors()) {
        return listings.iter().try_for_each(|listing| tell_errors(listing, usize::MAX, report));
    }
    for chunk in 0..listings[0].document.tree.chunks.len() {
        let [first, second] = listings.each_ref().map(|listing| definitions(listing, chunk));
        let symbols = [by_name(&first), by_name(&second)];
        for function in first.iter().filter(|it| it.function.is_some() && options.selects(&it.name, chunk)) {
            // Namesakes pair up in order.
            let [ours, theirs] = symbols.each_ref().map(|symbols| {
                symbols.get(&function.name).into_iter().flatten().filter(|it| it.function.is_some()).collect::<Vec<_>>()
            });
            let namesake = ours.iter().position(|it| Rc::ptr_eq(it, function)).and_then(|at| theirs.get(at));
            let verdict = match namesake {
                Some(namesake) => {
                    let before = Version::of(function, &[&symbols[0]]);
                    before.compare(&Version::of(namesake, &[&symbols[1]]), false, options)
                }
                None if function.is_private() && options.function.is_none() => {
                    report(Event::Removed { function: function.name.clone() })?;
                    continue;
                }
                None => Verdict::unknown(format!("{} has no function of this name", sources[1].name)),
            };
            report(Event::Verdict(Verdict { function: function.name.clone(), chunk, ..verdict }))?;
        }
    }
    ControlFlow::Continue(())
}

/// Compares each function after each pass with its state before it. The last source is the dump, and one before it is
/// the compiler's input.
pub fn dump(sources: &[Source], options: &Options, report: Report) -> ControlFlow<()> {
    let Some((dump, input)) = sources.split_last() else { return ControlFlow::Continue(()) };
    let (sections, mut history) = (banners::sections(dump.text, input.len()), History::new(sources, options));
    if input.is_empty() {
        history.look_ahead(&sections);
    } else {
        let input = Rc::new(Listing::whole(sources, 0));
        if input.document.has_errors() {
            return tell_errors(&input, usize::MAX, report);
        }
        history.start_from(&input);
    }
    sections.iter().try_for_each(|section| history.follow(section, report))
}

fn tell_errors(listing: &Listing, most: usize, report: Report) -> ControlFlow<()> {
    listing.document.diagnostics.iter().filter(|it| it.is_error()).take(most).try_for_each(|error| {
        let piece = listing.piece(error.span.range(), error.line);
        let span = fusescope_ir::source::Span { start: piece.range.start as u32, end: piece.range.end as u32 };
        report(Event::Error { file: piece.file, diagnostic: Diagnostic { line: piece.line, span, ..error.clone() } })
    })
}
