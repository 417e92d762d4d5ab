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
        let headline = match (&self.witness, self.result, self.scope) {
            (Some(witness), ..) => return self.difference(title, witness, &sizes, sources, colour),
            (_, Outcome::Proved, Some(Scope::AllSizes)) => "proved for all sizes".to_owned(),
            (_, Outcome::Proved, _) => "proved for these sizes".to_owned(),
            _ => format!("unknown: {}", printable(self.reason.as_deref().unwrap_or_default())),
        };
        let notes = self.notes.iter().map(|note| format!("note: {}", printable(note)));
        let below: String = sizes.into_iter().chain(notes).map(|line| format!("\n  {line}")).collect();
        format!("{title}: {headline}{below}")
    }

    fn difference(&self, title: &str, witness: &Witness, sizes: &[String], sources: &[Source], colour: bool) -> String {
        let headline = match (&witness.expected, &witness.got) {
            (Some(expected), Some(got)) if witness.element.is_empty() => {
                format!("{} should be {expected}, and is {got}", witness.buffer)
            }
            (Some(expected), Some(got)) => {
                format!("{}{:?} should be {expected}, and is {got}", witness.buffer, witness.element)
            }
            _ => self.reason.clone().unwrap_or_default(),
        };
        let level = Level::ERROR.with_name(format!("{title}: differs"));
        let mut group = Group::with_title(level.primary_title(printable(&headline)));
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
