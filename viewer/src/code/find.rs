//! The bar of a code pane that finds text, or goes to a line.

use std::ops::Range;

use egui::{Key, Margin, TextEdit, Ui};

use crate::paint::theme::Theme;
use crate::paint::widgets;
use crate::state::text::Text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quest {
    Text,
    Line,
}

#[derive(Default)]
pub struct FindBar {
    quest: Option<Quest>,
    wants_focus: bool,
    has_focus: bool,
    typed: String,
    /// Such as `3 of 17`.
    outcome: String,
}

impl FindBar {
    pub fn open(&mut self, quest: Quest) {
        if self.quest.replace(quest) != Some(quest) {
            (self.typed, self.outcome) = Default::default();
        }
        self.wants_focus = true;
    }

    pub fn has_focus(&self) -> bool {
        self.quest.is_some() && self.has_focus
    }

    /// Returns the bytes to select. A search goes on from `selected`. `numbers` are those that the gutter shows.
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        name: &str,
        text: &Text,
        selected: Range<usize>,
        numbers: Option<&[usize]>,
    ) -> Option<Range<usize>> {
        let (quest, mut found) = (self.quest?, None);
        widgets::toolbar(ui, &format!("find in {name}"), Theme::of(ui).panel, |ui| {
            let hint = if quest == Quest::Text { "Find" } else { "Go to line" };
            let field = TextEdit::singleline(&mut self.typed).hint_text(hint).desired_width(140.0);
            let field = ui.add(field.margin(Margin::symmetric(7, 3))).accessible_name(format!("{hint}: {name}"));
            let left_by = |key| field.lost_focus() && ui.input(|input| input.key_pressed(key));
            let (is_entered, is_escaped) = (left_by(Key::Enter), left_by(Key::Escape));
            let mut step = is_entered.then(|| ui.input(|input| !input.modifiers.shift));
            for (sign, name, forward) in [("↑", "Previous match", false), ("↓", "Next match", true)] {
                if quest == Quest::Text && ui.small_button(sign).accessible_name(name).clicked() {
                    step = Some(forward);
                }
            }
            if field.changed() || step.is_some() {
                (found, self.outcome) = match quest {
                    _ if self.typed.is_empty() => (None, String::new()),
                    Quest::Text => search(text.as_str(), &self.typed, selected.start, step),
                    Quest::Line => line(text, &self.typed, numbers),
                };
            }
            ui.label(widgets::weak(&self.outcome).small());
            let mut is_done = is_escaped || (is_entered && quest == Quest::Line && found.is_some());
            widgets::right_aligned(ui, |ui| {
                is_done |= ui.small_button("Close").accessible_name("Close the search").clicked()
            });
            if is_done {
                self.quest = None;
            } else if std::mem::take(&mut self.wants_focus) || is_entered {
                field.request_focus();
            }
            self.has_focus = field.has_focus();
        });
        found
    }
}

/// The match at or after `from`, or with a `step` the next one forward or back. The search wraps around.
fn search(text: &str, wanted: &str, from: usize, step: Option<bool>) -> (Option<Range<usize>>, String) {
    let starts: Vec<usize> = text.match_indices(wanted).map(|(start, _)| start).collect();
    if starts.is_empty() {
        return (None, "no match".to_owned());
    }
    let passed = starts.partition_point(|&start| start < from || (start == from && step == Some(true)));
    let position = (passed + starts.len() - usize::from(step == Some(false))) % starts.len();
    (Some(starts[position]..starts[position] + wanted.len()), format!("{} of {}", position + 1, starts.len()))
}

fn line(text: &Text, typed: &str, numbers: Option<&[usize]>) -> (Option<Range<usize>>, String) {
    let line = typed.trim().parse::<usize>().ok().filter(|number| *number > 0).and_then(|number| match numbers {
        Some(numbers) => numbers.iter().position(|&other| other == number),
        None => (number <= text.line_count()).then_some(number - 1),
    });
    (line.map(|line| text.line_range(line)), if line.is_some() { "" } else { "no such line" }.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_wraps_around_in_both_directions() {
        let start = |from, step| search("ab éab ab", "ab", from, step).0.map(|it| it.start);
        assert_eq!([start(5, None), start(5, Some(true)), start(5, Some(false))], [Some(5), Some(8), Some(0)]);
        assert_eq!([start(8, Some(true)), start(0, Some(false))], [Some(0), Some(8)]);
    }
}
