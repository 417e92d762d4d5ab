//! Small controls that every view shares.

use egui::emath::TSTransform;
use egui::style::StyleModifier;
use egui::{
    Align, Button, Color32, Frame, Label, Layout, Margin, Popup, PopupCloseBehavior, Rect, Response, RichText, Role,
    ScrollArea, Sense, Stroke, StrokeKind, Ui, UiBuilder, Vec2, WidgetInfo,
};

use super::drawing::Drawing;
use super::theme::{self, Theme};

pub fn strong(text: impl Into<String>) -> RichText {
    RichText::new(text).font(theme::bold(theme::BODY))
}

pub fn weak(text: impl Into<String>) -> RichText {
    RichText::new(text).weak()
}

pub fn one_line(ui: &mut Ui, text: impl Into<RichText>) -> Response {
    ui.add(Label::new(text.into()).truncate())
}

/// Text that can be selected and copied.
pub fn prose(ui: &mut Ui, text: impl Into<RichText>) -> Response {
    ui.add(Label::new(text.into()).wrap().selectable(true))
}

pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(8.0);
    ui.label(RichText::new(title).font(theme::bold(theme::SMALL)).weak());
}

pub fn badge(ui: &mut Ui, (text, hue): (&str, Color32)) -> Response {
    let galley = ui.painter().layout_no_wrap(text.into(), theme::bold(theme::SMALL), hue);
    let (rect, response) = ui.allocate_exact_size(egui::vec2(galley.size().x + 14.0, 19.0), Sense::hover());
    ui.painter().rect_filled(rect, 9.0, Theme::of(ui).wash(hue, 0.13));
    ui.painter().galley(rect.center() - galley.size() / 2.0, galley, hue);
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, text));
    response
}

/// The one button that a screen suggests.
pub fn primary(ui: &mut Ui, text: &str) -> Response {
    let theme = Theme::of(ui);
    ui.add(Button::new(strong(text).color(theme.on_hue)).fill(theme.accent).stroke(Stroke::NONE))
}

/// A row of choices, of which one is on. Returns the one that was clicked.
pub fn choice<T: Copy + PartialEq>(ui: &mut Ui, current: T, choices: &[(T, &str)]) -> Option<T> {
    let mut clicked = None;
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        let mut ordered = choices.to_vec();
        if ui.layout().prefer_right_to_left() {
            ordered.reverse();
        }
        for (value, name) in ordered {
            let text = if value == current { RichText::new(name) } else { weak(name) };
            if ui.add(Button::selectable(value == current, text)).clicked() {
                clicked = Some(value);
            }
        }
    });
    clicked
}

/// Like [`choice`], for whole views.
pub fn tabs<T: Copy + PartialEq>(ui: &mut Ui, current: T, tabs: &[(T, &str)]) -> Option<T> {
    let (theme, mut clicked) = (Theme::of(ui), None);
    ui.spacing_mut().item_spacing.x = 18.0;
    ui.add_space(2.0);
    for &(tab, name) in tabs {
        let text = strong(name).color(if tab == current { theme.text } else { theme.weak });
        let response = ui.add(Button::new(text).frame(false).min_size(egui::vec2(0.0, 22.0)));
        if tab == current || response.hovered() || response.has_focus() {
            let hue = if tab == current { theme.accent } else { theme.faint };
            ui.painter().hline(response.rect.expand(2.0).x_range(), response.rect.bottom() + 3.5, (2.0, hue));
        }
        response.widget_info(|| WidgetInfo::selected(Role::Tab, true, tab == current, name));
        clicked = response.clicked().then_some(tab).or(clicked);
    }
    clicked
}

/// A bordered box that is clicked as a whole.
pub fn card(ui: &mut Ui, name: &str, content: impl FnOnce(&mut Ui)) -> Response {
    let theme = Theme::of(ui);
    let frame = Frame::new().fill(theme.raised).corner_radius(7).inner_margin(Margin::symmetric(10, 8));
    let scope = ui.scope_builder(UiBuilder::new().sense(Sense::click()), |ui| {
        frame.show(ui, |ui| {
            ui.set_width(ui.available_width());
            ui.spacing_mut().item_spacing.y = 3.0;
            content(ui);
        });
    });
    let response = scope.response.on_hover_cursor(egui::CursorIcon::PointingHand);
    let edge = if response.hovered() || response.has_focus() { theme.accent } else { theme.border };
    ui.painter().rect_stroke(response.rect, 7, (1.0, edge), StrokeKind::Inside);
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
    response
}

/// A strip of controls along the top of what is left of `ui`.
pub fn toolbar(ui: &mut Ui, name: &str, fill: Color32, content: impl FnOnce(&mut Ui)) {
    let frame = Frame::new().fill(fill).inner_margin(Margin::symmetric(10, 5));
    egui::Panel::top(name).frame(frame).resizable(false).show(ui, |ui| {
        ui.spacing_mut().interact_size.y = 24.0;
        ui.horizontal(content)
    });
}

pub fn right_aligned(ui: &mut Ui, content: impl FnOnce(&mut Ui)) {
    ui.with_layout(Layout::right_to_left(Align::Center), content);
}

/// A button with a form below it, which stays open while the widgets around the button come and go.
pub fn form_button(ui: &mut Ui, name: &str, content: impl FnOnce(&mut Ui)) {
    let popup = Popup::menu(&ui.button(name)).id(egui::Id::unique(name)).style(StyleModifier::default());
    popup.close_behavior(PopupCloseBehavior::CloseOnClickOutside).show(content);
}

/// What stands in the middle of a view that has nothing to show.
pub fn placeholder(ui: &mut Ui, title: &str, advice: &str) {
    ui.vertical_centered(|ui| {
        ui.add_space((ui.available_height() / 2.0 - 36.0).max(4.0));
        ui.set_max_width(ui.available_width().min(520.0) - 24.0);
        ui.label(strong(title));
        prose(ui, weak(advice));
    });
}

/// A picture at its natural size, with scroll bars if it needs them. `draw` also gets the pointer's position in it.
pub fn picture(ui: &mut Ui, name: &str, size: Vec2, draw: impl FnOnce(&mut Drawing, Option<egui::Pos2>, &Response)) {
    ScrollArea::both().id_salt(name).auto_shrink(false).show_viewport(ui, |ui, visible: Rect| {
        let (rect, response) = ui.allocate_exact_size(size, Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, name));
        let mut drawing = Drawing::new(visible, 1.0);
        draw(&mut drawing, response.hover_pos().map(|at| at - rect.min.to_vec2()), &response);
        drawing.paint(ui.painter(), TSTransform::from_translation(rect.min.to_vec2()));
    });
}

/// Lines that are clicked as a whole, over a bar that fills `share` of their width.
pub fn bar_button(ui: &mut Ui, name: &str, (share, hue): (f32, Color32), content: impl FnOnce(&mut Ui)) -> Response {
    let (theme, ground) = (Theme::of(ui), ui.painter().add(egui::Shape::Noop));
    let scope = ui.scope_builder(UiBuilder::new().sense(Sense::click()), |ui| {
        Frame::new().inner_margin(Margin::symmetric(6, 1)).show(ui, |ui| {
            ui.set_width(ui.available_width());
            ui.spacing_mut().item_spacing.y = 0.0;
            ui.spacing_mut().interact_size.y = 0.0;
            content(ui);
        });
    });
    let response = scope.response.on_hover_cursor(egui::CursorIcon::PointingHand);
    let bar = response.rect.with_max_x(response.rect.left() + share * response.rect.width());
    ui.painter().set(ground, egui::Shape::rect_filled(bar, 4, theme.panel.lerp_to_gamma(hue, 0.2)));
    if response.hovered() || response.has_focus() {
        ui.painter().rect_stroke(response.rect, 4, (1.0, theme.accent), StrokeKind::Inside);
    }
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
    response
}

/// A button that reads as text.
pub fn link(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.add(Button::new(RichText::new(text).color(Theme::of(ui).accent)).frame(false).truncate())
}

/// Only one is on screen at a time, so that one shortcut serves all.
pub fn search_id() -> egui::Id {
    egui::Id::unique("search")
}

pub fn search_field(ui: &mut Ui, text: &mut String, hint: &str, width: f32) -> Response {
    let field = egui::TextEdit::singleline(text).id(search_id()).hint_text(hint).desired_width(width);
    ui.add(field.margin(Margin::symmetric(7, 3)))
}
