//! The source, to read and to edit.

use egui::{Align, Layout, Ui};
use fusescope_analyzer::explain::Mark;
use fusescope_analyzer::report::{Diagnostic, Severity};
use fusescope_words as words;

use crate::code::{Band, CodePane, Content, Decorations, Language, Remark};
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::state::view::{Selection, Tab};
use crate::state::workspace::Workspace;

#[derive(Default)]
pub struct SourcePane {
    pub pane: CodePane,
    /// The function and selection that were last brought on screen.
    followed: Option<(usize, Vec<usize>)>,
}

impl SourcePane {
    /// Lines are counted from 1.
    pub fn show_line(&mut self, line: u32) {
        let line = line as usize;
        self.pane.reveal(line.saturating_sub(3)..line + 1);
    }

    /// `marks` are those of the selected pair's witness.
    pub fn ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, marks: &[Mark]) {
        let theme = Theme::of(ui);
        let subject = workspace.subject().filter(|it| it.model.revision == workspace.draft.revision());
        let model = workspace.newest();
        let diagnostics = model.as_ref().map_or(&[][..], |model| &model.analysis.diagnostics);
        widgets::toolbar(ui, "source tools", theme.panel, |ui| self.tools_ui(ui, diagnostics));
        let mut decorations = Decorations::default();
        if model.as_ref().is_some_and(|model| model.revision == workspace.draft.revision()) {
            let placed = diagnostics.iter().filter(|it| it.line > 0);
            let remark = |it| Remark::of(it, theme);
            decorations.remarks.extend(placed.clone().filter(|it| it.is_error()).map(remark));
            decorations.remarks.extend(placed.filter(|it| !it.is_error()).map(remark));
        }
        if let Some(subject) = &subject {
            let selection = workspace.view.selection;
            // Beside a compiler's passes, the colours of our groups would read as its own.
            if workspace.view.tab != Tab::Passes {
                decorations.bands = bands(subject, selection, theme);
            }
            let remark = |mark| Remark::of_mark(mark, theme);
            decorations.remarks.extend(marks.iter().map(remark));
            self.follow(subject, selection, marks);
        }
        if let Some(byte) = workspace.draft.take_restored() {
            self.pane.place_caret(byte);
        }
        let clicked =
            self.pane.ui(ui, "Source code", Content::Editable(&mut workspace.draft), Language::Mlir, &decorations);
        if let Some((line, subject)) = clicked.zip(subject) {
            self.select(workspace, &subject, line as u32 + 1);
        }
    }

    fn follow(&mut self, subject: &Subject, selection: Selection, marks: &[Mark]) {
        let (wanted, report) = ((subject.function, selection.nests()), subject.report());
        let before = self.followed.replace(wanted.clone());
        if before.as_ref() == Some(&wanted) {
            return;
        }
        match (marks.iter().find(|mark| mark.primary), wanted.1.last().map(|&nest| &report.nests[nest])) {
            (Some(mark), _) => self.show_line(mark.line),
            (_, Some(nest)) => self.pane.reveal(nest.line as usize - 1..nest.end_line as usize),
            _ if before.is_none_or(|(function, _)| function != subject.function) => self.show_line(report.line),
            _ => {}
        }
    }

    /// A click in another function shows that function.
    fn select(&mut self, workspace: &mut Workspace, subject: &Subject, line: u32) {
        let function = subject.analysis().functions.iter().rposition(|it| it.report.line <= line);
        let Some(subject) = function.and_then(|function| Subject::new(&subject.model, function)) else { return };
        let (view, Some(nest)) = (&mut workspace.view, subject.nest_at(line)) else { return };
        if view.function != subject.function {
            view.show_function(subject.function);
        }
        if !view.selection.nests().contains(&nest) {
            view.select(Selection::Nest(nest));
            self.followed = Some((subject.function, vec![nest]));
        }
    }

    fn tools_ui(&mut self, ui: &mut Ui, diagnostics: &[Diagnostic]) {
        ui.label(widgets::strong("Source"));
        widgets::right_aligned(ui, |ui| {
            self.pane.find_button_ui(ui, "Find in the source");
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| self.problem_ui(ui, diagnostics));
        });
    }

    fn problem_ui(&mut self, ui: &mut Ui, diagnostics: &[Diagnostic]) {
        let gravest = diagnostics.iter().filter(|it| it.severity != Severity::Note).min_by_key(|it| it.severity);
        let Some(first) = gravest else {
            widgets::one_line(ui, widgets::weak("edit it, and everything follows").small());
            return;
        };
        let (word, hue) = Theme::of(ui).severity(first.severity);
        let count = words::counted(diagnostics.iter().filter(|it| it.severity == first.severity).count(), word);
        widgets::badge(ui, (&count, hue));
        let text = egui::RichText::new(format::placed(first.line, &first.message)).color(hue).small();
        if ui.add(egui::Button::new(text).frame(false).truncate()).on_hover_text(&first.message).clicked() {
            self.pane.place_caret(first.span.start);
        }
    }
}

impl<'a> Remark<'a> {
    fn of(diagnostic: &'a Diagnostic, theme: &Theme) -> Self {
        Self {
            span: diagnostic.span.clone(),
            message: &diagnostic.message,
            colour: theme.severity(diagnostic.severity).1,
        }
    }

    fn of_mark(mark: &'a Mark, theme: &Theme) -> Self {
        Self { span: mark.span.clone(), message: &mark.label, colour: theme.caution }
    }
}

/// Nests that the plan fuses share a colour.
fn bands(subject: &Subject, selection: Selection, theme: &Theme) -> Vec<Band> {
    let members = subject.selected(selection);
    let band = |nest: &fusescope_analyzer::report::Nest| {
        let lines = nest.line as usize - 1..nest.end_line as usize;
        let fused = subject.group(nest.id).filter(|(_, nests)| nests.len() > 1).map(|(group, _)| theme.band(group));
        let selected = theme.selected(selection, nest.id).or(members.contains(&nest.id).then_some(theme.accent));
        Band { lines, colour: selected.or(fused).unwrap_or(theme.faint), selected: selected.is_some() }
    };
    subject.report().nests.iter().map(band).collect()
}
