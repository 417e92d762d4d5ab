//! The side panel: the plan in brief, or all about what is selected.

mod answer;
mod decisions;
mod effect;
mod group;
mod nest;
mod overview;
mod pair;

use egui::{Button, Frame, Margin, ScrollArea, Ui};
use fusescope_analyzer::explain::{Explanation, Mark};
use fusescope_analyzer::report::Verdict;
use fusescope_words as words;

use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::memo::Memo;
use crate::state::model::Subject;
use crate::state::pairs::{Fate, Pair};
use crate::state::view::{Fusion, Selection, ViewState};
use crate::state::workspace::Workspace;

/// A list shows this many entries. The table of candidates has them all.
const MOST_LISTED: usize = 12;

#[derive(Default)]
pub struct Inspector {
    explanation: Memo<(Subject, Fusion), Option<Explanation>>,
    omissions: Memo<(Subject, usize), Vec<String>>,
}

impl Inspector {
    /// Returns a line of the source that the user wants to see.
    pub fn ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) -> Option<u32> {
        effect::ui(ui, workspace, subject);
        let selection = workspace.view.selection;
        let content = |ui: &mut Ui| {
            if selection != Selection::Nothing
                && ui.add(Button::new(widgets::weak("← Whole plan")).frame(false)).clicked()
            {
                workspace.view.select(Selection::Nothing);
            }
            match selection {
                Selection::Nothing => overview::ui(ui, workspace, subject),
                Selection::Nest(nest) => {
                    let omissions = || subject.analysis().omissions(subject.function, nest);
                    nest::ui(
                        ui,
                        &mut workspace.view,
                        subject,
                        nest,
                        self.omissions.get((subject.clone(), nest), omissions),
                    )
                }
                Selection::Group(nest) => group::ui(ui, &mut workspace.view, subject, nest),
                Selection::Fusion(fusion) => {
                    pair::ui(ui, workspace, subject, fusion, self.explanation(subject, fusion)?)
                }
            }
        };
        scrolled(ui, selection.nests(), content)
    }

    /// The operations that keep the selected pair from fusing as they stand.
    pub fn marks(&mut self, subject: &Subject, selection: Selection) -> &[Mark] {
        let section = selection.fusion().and_then(|fusion| self.explanation(subject, fusion)?.sections.first());
        section.filter(|section| section.verdict != Verdict::Legal).map_or(&[], |section| &section.marks)
    }

    fn explanation(&mut self, subject: &Subject, fusion: Fusion) -> Option<&Explanation> {
        let Fusion { source, destination, depth } = fusion;
        let explain = || subject.analysis().explain(subject.function, source, destination, Some(depth)).ok();
        self.explanation.get((subject.clone(), fusion), explain).as_ref()
    }
}

/// The body of a side panel. Each `subject` has its own place of scrolling.
pub fn scrolled<T>(ui: &mut Ui, subject: Vec<usize>, content: impl FnOnce(&mut Ui) -> T) -> T {
    let frame = Frame::new().inner_margin(Margin::symmetric(14, 10));
    ScrollArea::vertical().id_salt(subject).auto_shrink(false).show(ui, |ui| frame.show(ui, content).inner).inner
}

/// Cards that select their pairs.
fn pairs_ui<'a>(ui: &mut Ui, view: &mut ViewState, subject: &Subject, pairs: impl ExactSizeIterator<Item = &'a Pair>) {
    let (theme, count) = (Theme::of(ui), pairs.len());
    for pair in pairs.take(MOST_LISTED) {
        let [source, destination] = pair.fusion.nests();
        let card = widgets::card(ui, &format!("Nests {source} and {destination}"), |ui| {
            ui.horizontal(|ui| {
                pair.rank.into_iter().for_each(|rank| _ = ui.label(widgets::weak(format!("#{}", rank + 1))));
                ui.label(widgets::strong(format!("{source} → {destination}{}", format::times(pair.count))));
                widgets::badge(ui, theme.fate(pair.fate));
                if let Some(bytes) = pair.bytes.filter(|&bytes| bytes > 0) {
                    let size = widgets::weak(format!("hands on {}", words::bytes(bytes))).small();
                    let meaning = "The size of the data that the earlier nest writes and the later one reads. The \
                                   traffic that fusion saves also counts how often it moves.";
                    widgets::right_aligned(ui, |ui| _ = widgets::one_line(ui, size).on_hover_text(meaning));
                }
            });
            let names = format!("{} → {}", subject.caption(source).name, subject.caption(destination).name);
            widgets::one_line(ui, egui::RichText::new(names).small());
            let outcome = subject.candidate(pair.fusion).and_then(|it| it.plan.as_ref());
            let why = if pair.fate == Fate::Fused { outcome.map(ToString::to_string) } else { pair.reason.clone() };
            why.into_iter()
                .for_each(|why| _ = ui.label(widgets::weak(format::sentence(&format::elide(&why, 170))).small()));
        });
        if card.clicked() {
            view.select(Selection::Fusion(pair.fusion));
        }
    }
    if count > MOST_LISTED {
        ui.label(widgets::weak(format!("{} more are under Candidates.", count - MOST_LISTED)));
    }
}

/// Returns the line if it is clicked.
pub fn line_ui(ui: &mut Ui, line: u32, text: &str, hue: egui::Color32) -> Option<u32> {
    let text = egui::RichText::new(format::unbroken(&format::placed(line, text))).color(hue);
    let response = ui.add(egui::Label::new(text).wrap().sense(egui::Sense::click()));
    (line > 0 && response.on_hover_cursor(egui::CursorIcon::PointingHand).clicked()).then_some(line)
}
