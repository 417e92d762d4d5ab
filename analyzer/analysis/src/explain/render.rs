//! An explanation as a compiler would print it.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use fusescope_words::{first_line, joined, printable, wrap};

use super::{Explanation, Note, Section};
use crate::report::Verdict;

/// The columns that prose is wrapped to.
const WIDTH: usize = 100;

impl Explanation {
    /// With the lines of `text`, the input, underlined. No newline ends it.
    pub fn render(&self, file: &str, text: &str, colour: bool) -> String {
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let mut parts = vec![wrap(&self.summary, WIDTH)];
        for (position, section) in self.sections.iter().enumerate() {
            let previous = position.checked_sub(1).map(|previous| &self.sections[previous]);
            parts.push(renderer.render(&[group(section, previous, file, text)]));
        }
        let plan = self.plan.iter().map(|note| format!("{}: {}", note.topic, wrapped(note).replace('\n', "\n       ")));
        parts.extend(Some(plan.collect::<Vec<_>>().join("\n")).filter(|plan| !plan.is_empty()));
        parts.join("\n\n")
    }
}

/// What the depth before has already said is only pointed to.
fn group<'a>(section: &'a Section, previous: Option<&Section>, file: &str, text: &'a str) -> Group<'a> {
    let level = match section.verdict {
        Verdict::Legal => Level::NOTE,
        Verdict::Repairable => Level::HELP,
        Verdict::Illegal => Level::ERROR,
        Verdict::Unknown => Level::WARNING,
    };
    let title = level.with_name(format!("depth {}, {}", section.depth, section.verdict));
    let mut group = Group::with_title(title.primary_title(section.headline.as_str()));
    if previous.is_none_or(|previous| previous.marks != section.marks) {
        let marks = section.marks.iter().map(|mark| {
            let kind = if mark.primary { AnnotationKind::Primary } else { AnnotationKind::Context };
            kind.span(first_line(text, mark.span.clone())).label(printable(&mark.label))
        });
        group = group.element(Snippet::source(text).path(printable(file)).annotations(marks));
    }
    let (said, new): (Vec<&Note>, Vec<&Note>) =
        section.notes.iter().partition(|note| previous.is_some_and(|previous| previous.notes.contains(note)));
    let pointer = previous.filter(|_| !said.is_empty()).map(|previous| {
        Level::NOTE
            .with_name(joined(said.iter().map(|note| note.topic)))
            .message(format!("As at depth {}.", previous.depth))
    });
    group
        .elements(pointer)
        .elements(new.into_iter().map(|note| Level::NOTE.with_name(note.topic).message(wrapped(note))))
}

fn wrapped(note: &Note) -> String {
    wrap(&note.text, WIDTH - note.topic.len() - 7)
}
