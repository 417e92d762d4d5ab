//! Where the time goes, and what to do next.

use egui::{Color32, Rect, RichText, Sense, Ui, vec2};
use fusescope_analyzer::report::{Advice, HotSpot, Kernel, Traffic};
use fusescope_words as words;

use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::model::Subject;
use crate::state::view::{Selection, ViewState};

/// The table of kernels has the rest.
const MOST_SPOTS: usize = 3;

pub fn ui(ui: &mut Ui, view: &mut ViewState, subject: &Subject) {
    let (plan, summary, theme) = (&subject.report().plan, &subject.report().summary, Theme::of(ui));
    let times = plan.seconds_before.zip(plan.seconds_after).zip(plan.seconds_floor);
    let (Some(((before, after), floor)), Some(machine), Some(kernels)) = (times, &plan.machine, &plan.kernels) else {
        widgets::section(ui, "PREDICTED TIME");
        ui.label(widgets::weak("Unknown until every size has a value: see Sizes, above."));
        return;
    };
    ui.spacing_mut().item_spacing.y = 3.0;
    summary.conclusion.iter().for_each(|conclusion| _ = widgets::prose(ui, widgets::strong(conclusion)));
    let core = if kernels.iter().all(|it| it.shape == "loop") { "ONE CORE OF " } else { "" };
    widgets::section(ui, &format!("PREDICTED TIME ON {core}{}", format::elide(machine, 20).to_uppercase()));
    let hue = if after > before { theme.caution } else { theme.good };
    bars_ui(ui, &[("before", before, theme.faint), ("after", after, hue), ("floor", floor, theme.weak)]);
    if let Some((before, traffic)) = plan.bytes_before.zip(plan.traffic) {
        widgets::section(ui, &format!("MEMORY TRAFFIC: {} → {}", words::bytes(before), words::bytes(traffic.total())));
        traffic_ui(ui, traffic);
    }
    if kernels.len() > 1 {
        widgets::section(ui, "WHERE THE TIME GOES");
        summary.hot_spots.iter().take(MOST_SPOTS).for_each(|spot| spot_ui(ui, view, subject, kernels, spot));
    }
    if !summary.advice.is_empty() {
        widgets::section(ui, "WHAT WOULD GAIN MOST");
        summary.advice.iter().for_each(|advice| advice_ui(ui, view, subject, advice));
    }
}

fn bars_ui(ui: &mut Ui, bars: &[(&str, f64, Color32)]) {
    let most = bars.iter().map(|bar| bar.1).fold(f64::MIN_POSITIVE, f64::max);
    ui.scope(|ui| {
        (ui.spacing_mut().interact_size.y, ui.spacing_mut().item_spacing.y) = (16.0, 0.0);
        for &(name, seconds, hue) in bars {
            ui.horizontal(|ui| {
                let width = ui.label(widgets::weak(name)).rect.width();
                ui.add_space((42.0 - width).max(0.0));
                let size = vec2((ui.available_width() - 76.0).max(8.0), 9.0);
                let (rect, _) = ui.allocate_exact_size(size, Sense::hover());
                let filled = vec2((size.x * (seconds / most) as f32).max(1.5), size.y);
                ui.painter().rect_filled(Rect::from_min_size(rect.min, filled), 3.0, hue);
                ui.label(words::duration(seconds));
            });
        }
    });
}

fn traffic_ui(ui: &mut Ui, traffic: Traffic) {
    let (theme, total) = (Theme::of(ui), traffic.total().max(1) as f64);
    let parts = || traffic.parts().into_iter().zip([theme.accent, theme.keyword, theme.number]);
    let (mut rest, _) = ui.allocate_exact_size(vec2(ui.available_width(), 9.0), Sense::hover());
    let width = rest.width();
    for ((_, bytes), hue) in parts() {
        let part;
        (part, rest) = rest.split_left_right_at_x(rest.left() + width * (bytes as f64 / total) as f32);
        ui.painter().rect_filled(part, 0.0, hue);
    }
    ui.scope(|ui| {
        (ui.spacing_mut().interact_size.y, ui.spacing_mut().item_spacing.y) = (15.0, 0.0);
        ui.horizontal_wrapped(|ui| {
            for ((name, bytes), hue) in parts() {
                let text = RichText::new(format!("{} {name}", words::percent(bytes as f64 / total))).small().color(hue);
                ui.add(egui::Label::new(text).extend()).on_hover_text(words::bytes(bytes));
            }
        })
    });
}

fn spot_ui(ui: &mut Ui, view: &mut ViewState, subject: &Subject, kernels: &[Kernel], spot: &HotSpot) {
    let (kernel, share) = (&kernels[spot.kernels[0]], subject.share(spot.seconds));
    let caption = kernel.main.map(|nest| (nest, subject.caption(nest)));
    let name = caption.map_or(kernel.name.clone(), |(_, it)| format!("{} over {}", it.name, it.extent));
    let place = caption.map(|(nest, it)| {
        it.place.clone().unwrap_or_else(|| format!("nest {nest}, line {}", subject.report().nests[nest].line))
    });
    let bar = (share as f32, Theme::of(ui).hot);
    let response = widgets::bar_button(ui, &format!("Hot spot: {}", kernel.name), bar, |ui| {
        ui.horizontal(|ui| {
            ui.label(widgets::strong(format!("{}{}", words::percent(share), format::times(spot.kernels.len()))));
            widgets::one_line(ui, name);
        });
        let figures = [words::duration(spot.seconds), format!("{}-bound {}", kernel.bound, kernel.shape)];
        widgets::one_line(ui, widgets::weak(words::joined(figures.into_iter().chain(place))).small());
    });
    kernel.main.filter(|_| response.clicked()).into_iter().for_each(|nest| view.select(subject.loop_of(nest)));
}

fn advice_ui(ui: &mut Ui, view: &mut ViewState, subject: &Subject, advice: &Advice) {
    let gain = format!("Up to {}{}", words::duration(advice.seconds), format::times(advice.count));
    let card = widgets::card(ui, &format!("Advice: {}", advice.change), |ui| {
        ui.label(widgets::weak(format!("{gain}. {}", format::unbroken(&advice.finding))).small());
        ui.label(widgets::strong(&advice.change));
    });
    let selection = match advice.nests[..] {
        [source, destination] => subject.pairs().find(source, destination).map(|it| Selection::Fusion(it.fusion)),
        _ => advice.nests.first().map(|&nest| subject.loop_of(nest)),
    };
    selection.filter(|_| card.clicked()).into_iter().for_each(|selection| view.select(selection));
}
