//! Values for symbolic sizes, and what the analysis may assume.

use std::collections::BTreeMap;

use egui::{Grid, TextEdit, Ui, vec2};
use fusescope_interp::choose_symbols;
use fusescope_ir::{Program, VarId, VariableKind};

use crate::paint::theme::Theme;
use crate::paint::widgets;
use crate::state::draft::Draft;
use crate::state::job::Watch;
use crate::state::model::Subject;
use crate::state::workspace::Workspace;

const FIELD: f32 = 130.0;

pub fn ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
    ui.set_width(300.0);
    ui.vertical(|ui| form_ui(ui, workspace, subject));
}

fn form_ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
    workspace.default_sizes.request(ui.ctx(), subject.clone(), || {
        let subject = subject.clone();
        move |_: &Watch| defaults(&subject)
    });
    let (draft, defaults) = (&mut workspace.draft, workspace.default_sizes.latest().map(|it| it.1));
    let mut names: Vec<String> = symbols(subject.program()).map(|(_, name)| name).collect();
    let given = draft.options().params.keys().filter(|name| !names.contains(name));
    names.extend(given.cloned().collect::<Vec<_>>());
    ui.label(widgets::weak(match names.is_empty() {
        true => "Every size of this function is a constant. Edit the source to change one.",
        false => "Sizes guide costs and runs. A run gives a size without a value its default, and costs stay unknown.",
    }));
    Grid::new("sizes").show(ui, |ui| {
        for name in names {
            size_ui(ui, draft, &name);
            let default = defaults.and_then(|defaults| defaults.get(&name));
            default.into_iter().for_each(|default| _ = ui.label(widgets::weak(format!("default {default}"))));
            ui.end_row();
        }
    });
    // The others go on following those that the costs need.
    let unset = symbols(subject.program()).filter(|(var, _)| subject.plan().missing.contains(var));
    let unset: Vec<_> = unset.filter_map(|(_, name)| Some((name.clone(), defaults?.get(&name)?.to_string()))).collect();
    if !unset.is_empty() && ui.button("Use the defaults").clicked() {
        draft.change_options("default sizes", |options| options.params.extend(unset));
    }
    ui.separator();
    let mut may_alias = draft.options().may_alias;
    if ui.checkbox(&mut may_alias, "Arguments may overlap").changed() {
        draft.change_options("overlap", |options| options.may_alias = may_alias);
    }
}

fn symbols(program: &Program) -> impl Iterator<Item = (VarId, String)> {
    let all = program.variables.iter();
    let symbols = all.filter(|(_, it)| matches!(it.kind, VariableKind::Parameter(_) | VariableKind::Extent(..)));
    symbols.map(|(var, it)| (var, it.name.trim_start_matches('%').to_owned()))
}

/// What a run takes for each size, beside the values that the others have.
fn defaults(subject: &Subject) -> Result<BTreeMap<String, i64>, String> {
    let (program, given) = (subject.program(), &subject.analysis().options.params);
    let [alone, beside] = [&BTreeMap::new(), given].map(|it| choose_symbols(program, it).map_err(|it| it.message));
    let (alone, beside) = (alone?, beside?);
    let default = |(var, name): (VarId, String)| {
        let value = *if given.contains_key(&name) { &alone } else { &beside }.get(&var)?;
        Some((name, value))
    };
    Ok(symbols(program).filter_map(default).collect())
}

/// The plan follows each valid value as it is typed.
fn size_ui(ui: &mut Ui, draft: &mut Draft, name: &str) {
    let (label, id) = (ui.monospace(name), egui::Id::unique(("size", name)));
    let typed = ui.data(|data| data.get_temp::<String>(id)).filter(|_| ui.memory(|memory| memory.has_focus(id)));
    let is_first = typed.is_none();
    let mut text = typed.or_else(|| draft.options().params.get(name).cloned()).unwrap_or_default();
    let is_valid = |text: &str| text.trim().is_empty() || text.trim().parse::<i64>().is_ok();
    let colour = (!is_valid(&text)).then_some(Theme::of(ui).bad);
    let field = TextEdit::singleline(&mut text).id(id).hint_text("unknown").text_color_opt(colour);
    // A cell of a grid offers only the width that it had, which at first is next to none.
    let field = ui.add_sized(vec2(FIELD, ui.spacing().interact_size.y), field).labelled_by(label.id);
    if field.changed() && is_valid(&text) {
        draft.type_option(&format!("size {name}"), is_first, |options| match text.trim() {
            "" => _ = options.params.remove(name),
            value => _ = options.params.insert(name.to_owned(), value.to_owned()),
        });
    }
    if !field.has_focus() {
        ui.data_mut(|data| data.remove::<String>(id));
    } else if field.changed() {
        ui.data_mut(|data| _ = data.insert_temp(id, text));
    }
}
