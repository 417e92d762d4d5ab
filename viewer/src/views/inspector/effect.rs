//! What the last pin, forbid or resize changed.

use egui::{Frame, Margin, Panel, RichText, Ui};
use fusescope_words as words;

use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::state::view::{Selection, ViewState};
use crate::state::workspace::Workspace;

const MOST_PAIRS: usize = 6;

/// It stands along the bottom of the side panel, so that the controls above stay where they were clicked.
pub fn ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
    let Some(what_if) = workspace.what_if.as_ref().filter(|it| it.is_about(subject)) else { return };
    let (theme, effect, mut is_dismissed) = (Theme::of(ui), &what_if.effect, false);
    let frame = Frame::new().fill(theme.raised).inner_margin(Margin::symmetric(14, 8));
    Panel::bottom("effect").frame(frame).resizable(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        ui.horizontal(|ui| {
            ui.label(widgets::strong(format!("After {}", format::elide(&what_if.action.name, 32))));
            widgets::right_aligned(ui, |ui| is_dismissed = ui.small_button("Hide").clicked());
        });
        change_ui(ui, "Predicted time", effect.seconds, words::duration);
        change_ui(ui, "Traffic", effect.bytes.map(|it| it.map(|it| it as f64)), |bytes| words::bytes(bytes as u64));
        let unit = if effect.unit == "loop" { "Loops" } else { "Kernels" };
        ui.label(match effect.kernels {
            [before, after] if before == after => format!("{unit}: still {after}"),
            [before, after] => format!("{unit}: {before} → {after}"),
        });
        pairs_ui(ui, &mut workspace.view, subject, "Now fused too:", &effect.joined);
        pairs_ui(ui, &mut workspace.view, subject, "Now apart too:", &effect.parted);
        if effect.joined.is_empty() && effect.parted.is_empty() {
            ui.label(widgets::weak("No other pair moved."));
        }
    });
    workspace.what_if.take_if(|_| is_dismissed);
}

fn change_ui(ui: &mut Ui, name: &str, figures: [Option<f64>; 2], text: impl Fn(f64) -> String) {
    let (theme, [was, is]) = (Theme::of(ui), figures.map(|it| it.map_or("unknown".to_owned(), &text)));
    let (change, hue) = match figures {
        [before, after] if before == after => (format!("still {is}"), theme.text),
        [Some(before), Some(after)] if before > 0.0 => {
            let (sign, hue) = if after > before { ("more", theme.caution) } else { ("less", theme.good) };
            (format!("{was} → {is}, {} {sign}", words::percent((after / before - 1.0).abs())), hue)
        }
        _ => (format!("{was} → {is}"), theme.text),
    };
    ui.label(RichText::new(format!("{name}: {change}")).color(hue));
}

fn pairs_ui(ui: &mut Ui, view: &mut ViewState, subject: &Subject, title: &str, pairs: &[[usize; 2]]) {
    if pairs.is_empty() {
        return;
    }
    ui.horizontal_wrapped(|ui| {
        ui.label(title);
        for &[source, destination] in pairs.iter().take(MOST_PAIRS) {
            let is_clicked = ui.link(format!("{source}\u{a0}→\u{a0}{destination}")).clicked();
            let pair = subject.pairs().find(source, destination).filter(|_| is_clicked);
            pair.into_iter().for_each(|pair| view.select(Selection::Fusion(pair.fusion)));
        }
        if pairs.len() > MOST_PAIRS {
            ui.label(widgets::weak(format!("and {} more", pairs.len() - MOST_PAIRS)));
        }
    });
}
