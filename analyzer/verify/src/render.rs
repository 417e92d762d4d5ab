//! A verdict as a compiler would print it.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use fusescope_words::{first_line, joined, printable, wrap};

use crate::{Outcome, Scope, Source, Verdict, Witness};

/// The columns that prose is wrapped to.
const WIDTH: usize = 92;

/// How many choices of sizes are listed. JSON has them all.
const MOST_SIZES: usize = 4;

impl Verdict {
    /// With the lines of the sources underlined. No newline ends it.
    pub fn render(&self, title: &str, sources: &[Source], colour: bool) -> String {
        let sizes = self.sizes.iter().map(|sizes| joined(sizes.iter().map(|(name, size)| format!("{name}={size}"))));
        let mut sizes: Vec<String> = sizes.filter(|sizes| !sizes.is_empty()).map(|sizes| printable(&sizes)).collect();
        if sizes.len() > MOST_SIZES + 1 {
            let rest = sizes.split_off(MOST_SIZES).len();
            sizes.push(format!("and {rest} more, which --format json lists"));
        }
        if let Some(witness) = &self.witness {
            return self.difference(title, witness, &sizes, sources, colour);
        }
        let notes = self.notes.iter().map(|note| format!("note: {}", printable(note)));
        let below: String = sizes.into_iter().chain(notes).map(|line| format!("\n  {line}")).collect();
        format!("{title}: {}{below}", self.headline())
    }

    /// The result in one line: how far the proof reaches, the value that differs, or why nothing is known.
    pub fn headline(&self) -> String {
        let reason = self.reason.as_deref().unwrap_or_default();
        printable(&match (self.witness.as_deref(), self.result, self.scope) {
            (Some(Witness { buffer, element, expected: Some(expected), got: Some(got), .. }), ..) => {
                let element = if element.is_empty() { String::new() } else { format!("{element:?}") };
                format!("{buffer}{element} should be {expected}, and is {got}")
            }
            (Some(_), ..) => reason.to_owned(),
            (_, Outcome::Proved, Some(Scope::AllSizes)) => "proved for all sizes".to_owned(),
            (_, Outcome::Proved, _) => "proved for these sizes".to_owned(),
            _ => format!("unknown: {reason}"),
        })
    }

    fn difference(&self, title: &str, witness: &Witness, sizes: &[String], sources: &[Source], colour: bool) -> String {
        let level = Level::ERROR.with_name(format!("{title}: differs"));
        let mut group = Group::with_title(level.primary_title(self.headline()));
        let kinds = [AnnotationKind::Context, AnnotationKind::Primary];
        for (mark, kind) in witness.marks.iter().zip(kinds).filter(|(mark, _)| !mark.label.is_empty()) {
            let Source { name, text } = sources[mark.file];
            let annotation = kind.span(first_line(text, mark.span.clone())).label(printable(&mark.label));
            group = group.element(Snippet::source(text).path(printable(name)).annotation(annotation));
        }
        let notes = sizes.iter().map(|sizes| ("sizes", sizes)).chain([("data", &witness.data)]);
        let notes = notes.map(|(topic, text)| Level::NOTE.with_name(topic).message(wrap(text, WIDTH)));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group.elements(notes)])
    }
}
