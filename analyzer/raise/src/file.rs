//! A whole file, with new text in the place of the blocks that changed.

use std::collections::BTreeMap;
use std::ops::Range;

use fusescope_check::Verified;
use fusescope_ir::source::Span;
use fusescope_lower::document::Document;
use fusescope_mlir::Tree;
use fusescope_mlir::diagnostic::Diagnostic;

use crate::spelling::{Llvm, respelled, version_of};
use crate::{Body, Form, Style, rewrite};

/// A whole file with its functions fused.
#[derive(Debug, Default)]
pub struct Printed {
    pub text: String,
    /// One for each function that stays as it was although its plan changes it.
    pub warnings: Vec<Diagnostic>,
    /// Warnings about what the functions that changed have lost.
    pub omissions: Vec<Diagnostic>,
    /// The outermost loops of the functions that changed.
    pub links: Vec<Link>,
}

/// Where a node of a fused program's body stands in the text.
#[derive(Debug)]
pub struct Link {
    /// Among the document's functions.
    pub function: usize,
    pub node: usize,
    pub bytes: Range<usize>,
}

/// The blocks that have new text, by where their old text starts, each with its function's position.
#[derive(Default)]
pub struct Replacements(BTreeMap<u32, (usize, Body)>);

impl Replacements {
    pub fn touch(&self, span: Span) -> bool {
        self.0.range(span.start..span.end).next().is_some()
    }

    /// A piece of the file, with the outermost replacements in it.
    pub fn text(&self, tree: &Tree, span: Span, links: &mut Vec<Link>) -> String {
        let (mut text, mut done) = (String::new(), span.start);
        while let Some((_, (function, body))) = self.0.range(done..span.end.max(done)).next() {
            text += &tree.modern_text(Span { start: done, end: body.replaces.start });
            let moved = |bytes: &Range<usize>| text.len() + bytes.start..text.len() + bytes.end;
            links.extend(body.loops.iter().map(|(node, bytes)| Link {
                function: *function,
                node: *node,
                bytes: moved(bytes),
            }));
            text += &body.text;
            done = body.replaces.end;
        }
        text + &tree.modern_text(Span { start: done, end: span.end })
    }
}

/// The whole file, with the functions at these positions of the document replaced by their fused programs, as loops.
/// `budget` is for the checks of peeled and parallel loops.
pub fn print(document: &Document, fused: &[(usize, &Verified)], budget: u64) -> Printed {
    let fused: Vec<_> = fused.iter().map(|(position, program)| (*position, *program, Form::Loops)).collect();
    let mut printed = print_as(document, &fused, None, budget);
    printed.replace(document.tree.bulk_in(&printed.text));
    printed
}

/// Like [`print`], in a form for each function, and in the spelling of `llvm` or else of the input. The text holds
/// marks for the data of large constants, which [`Tree::bulk_in`] finds.
pub fn print_as(document: &Document, fused: &[(usize, &Verified, Form)], llvm: Option<Llvm>, budget: u64) -> Printed {
    let (tree, text) = (&document.tree, document.text());
    let llvm = llvm.or_else(|| version_of(text));
    // A region comes after the function that holds it, whose new text quotes the region's.
    let mut changed: Vec<_> = fused.iter().collect();
    changed.sort_by_key(|(position, ..)| std::cmp::Reverse(*position));
    let (mut printed, mut replacements) = (Printed::default(), Replacements::default());
    for &(position, program, form) in changed {
        let function = &document.functions[position];
        match rewrite(tree, function, program, Style { form, llvm, budget }, &replacements) {
            Ok(mut body) => {
                printed.omissions.append(&mut body.omissions);
                replacements.0.insert(body.replaces.start, (position, body));
            }
            Err(reason) => {
                let message = format!("@{} is printed unfused: {reason}", function.program.name);
                printed.warnings.push(Diagnostic::warning(function.program.at, message));
            }
        }
    }
    printed.warnings.reverse();
    printed.omissions.sort_by_key(|omission| omission.span);
    let start = (text.len() - text.trim_start_matches('\u{feff}').len()) as u32;
    printed.text = replacements.text(tree, Span { start, end: text.len() as u32 }, &mut printed.links);
    if let Some(llvm) = llvm {
        printed.replace(respelled(&printed.text, llvm));
    }
    printed
}

impl Printed {
    fn replace(&mut self, changes: Vec<(Range<usize>, impl AsRef<str>)>) {
        // Where each change ends, in the old text and in the new.
        let (mut text, mut ends) = (String::new(), vec![(0, 0)]);
        for (bytes, new) in changes {
            let Some(kept) = self.text.get(ends[ends.len() - 1].0..bytes.start) else { continue };
            text.extend([kept, new.as_ref()]);
            ends.push((bytes.end, text.len()));
        }
        if let [_, .., (done, _)] = ends[..] {
            self.text = text + &self.text[done..];
        }
        for end in self.links.iter_mut().flat_map(|link| [&mut link.bytes.start, &mut link.bytes.end]) {
            let (old, new) = ends[ends.partition_point(|(old, _)| old <= end) - 1];
            *end = *end - old + new;
        }
    }
}
