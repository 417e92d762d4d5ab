//! Values for symbolic sizes, and what the analysis may assume.

use egui::{Grid, TextEdit, Ui};
use fusescope_ir::VariableKind;

use crate::paint::theme::Theme;
use crate::paint::widgets;
use crate::state::draft::Draft;
use crate::state::model::Subject;

pub fn ui(ui: &mut Ui, draft: &mut Draft, subject: &Subject) {
    ui.set_max_width(300.0);
    let symbols = subject.program().variables.iter().map(|(_, variable)| variable);
    let symbols = symbols.filter(|it| matches!(it.kind, VariableKind::Parameter(_) | VariableKind::Extent(..)));
    let mut names: Vec<String> = symbols.map(|it| it.name.trim_start_matches('%').to_owned()).collect();
    let given = draft.options().params.keys().filter(|name| !names.contains(name));
    names.extend(given.cloned().collect::<Vec<_>>());
    ui.label(widgets::weak(match names.is_empty() {
        true => "Every size of this function is a constant. Edit the source to change one.",
        false => "Sizes guide costs and runs. The fused program is right for every value.",
    }));
    Grid::new("sizes").show(ui, |ui| {
        for name in names {
            size_ui(ui, draft, &name);
            ui.end_row();
        }
    });
    ui.separator();
    let mut may_alias = draft.options().may_alias;
    if ui.checkbox(&mut may_alias, "Arguments may overlap").changed() {
        draft.change_options("overlap", |options| options.may_alias = may_alias);
    }
}

/// The plan follows each valid value as it is typed.
fn size_ui(ui: &mut Ui, draft: &mut Draft, name: &str) {
    let label = ui.monospace(name);
    let id = ui.scope_id().with(name);
    let typed = ui.data(|data| data.get_temp::<String>(id)).filter(|_| ui.memory(|memory| memory.has_focus(id)));
    let mut text = typed.or_else(|| draft.options().params.get(name).cloned()).unwrap_or_default();
    let is_valid = |text: &str| text.trim().is_empty() || text.trim().parse::<i64>().is_ok();
    let colour = (!is_valid(&text)).then_some(Theme::of(ui).bad);
    let field = TextEdit::singleline(&mut text).id(id).hint_text("unknown").text_color_opt(colour).desired_width(120.0);
    if ui.add(field).labelled_by(label.id).changed() && is_valid(&text) {
        draft.change_options(&format!("size {name}"), |options| match text.trim() {
            "" => _ = options.params.remove(name),
            value => _ = options.params.insert(name.to_owned(), value.to_owned()),
        });
    }
    ui.data_mut(|data| data.insert_temp(id, text));
}
