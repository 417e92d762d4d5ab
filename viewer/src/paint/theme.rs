//! Colours, fonts and spacing, named by purpose.
//!
//! Hues follow the palette of Okabe and Ito, and no meaning rests on colour alone: verdicts have a sign, dependence
//! kinds a line style, and the two nests of a pair a shape.

use std::sync::Arc;

use egui::{Color32, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, Margin, Stroke, TextStyle, vec2};
use fusescope_analyzer::report::{Bound, DependenceKind, LoopKind, Severity, Verdict};

use super::drawing::Dash;

pub const BODY: f32 = 13.0;
pub const SMALL: f32 = 11.5;
pub const CODE: f32 = 12.0;

pub struct Theme {
    /// Behind bars and side panels.
    pub panel: Color32,
    /// Behind drawings and code.
    pub canvas: Color32,
    /// Cards and nodes.
    pub raised: Color32,
    pub control: Color32,
    pub border: Color32,
    pub text: Color32,
    pub weak: Color32,
    /// Lines and marks that should stay in the background. Too pale for text.
    pub faint: Color32,
    pub accent: Color32,
    /// Text on a fill of any hue.
    pub on_hue: Color32,
    pub good: Color32,
    pub caution: Color32,
    pub bad: Color32,
    /// The earlier nest of a pair.
    pub source: Color32,
    /// The later nest of a pair.
    pub destination: Color32,
    pub keyword: Color32,
    pub number: Color32,
    /// What takes the most time. Too strong for text.
    pub hot: Color32,
}

const fn hex(rgb: u32) -> Color32 {
    Color32::from_rgb((rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8)
}

pub static DARK: Theme = Theme {
    panel: hex(0x191c23),
    canvas: hex(0x101217),
    raised: hex(0x222630),
    control: hex(0x2b303c),
    border: hex(0x323845),
    text: hex(0xe2e6ee),
    weak: hex(0x9aa3b4),
    faint: hex(0x5d6678),
    accent: hex(0x62aefc),
    on_hue: hex(0x0c0e12),
    good: hex(0x35c9b4),
    caution: hex(0xf0c54a),
    bad: hex(0xff7a59),
    source: hex(0x62aefc),
    destination: hex(0xe592c0),
    keyword: hex(0xb9a2ff),
    number: hex(0xe8b877),
    hot: hex(0xe0700a),
};

pub static LIGHT: Theme = Theme {
    panel: hex(0xf4f5f8),
    canvas: hex(0xfdfdfe),
    raised: hex(0xffffff),
    control: hex(0xe5e8ee),
    border: hex(0xd3d8e1),
    text: hex(0x1b202a),
    weak: hex(0x596375),
    faint: hex(0x9ba4b4),
    accent: hex(0x1666c5),
    on_hue: hex(0xffffff),
    good: hex(0x00776a),
    caution: hex(0x8f6400),
    bad: hex(0xc53612),
    source: hex(0x1666c5),
    destination: hex(0xac3a7c),
    keyword: hex(0x6740c9),
    number: hex(0x965200),
    hot: hex(0xff9a2e),
};

impl Theme {
    pub fn of(ui: &egui::Ui) -> &'static Theme {
        if ui.visuals().dark_mode { &DARK } else { &LIGHT }
    }

    pub fn of_context(ctx: &egui::Context) -> &'static Theme {
        if ctx.theme() == egui::Theme::Dark { &DARK } else { &LIGHT }
    }

    /// An opaque wash of `hue` over the canvas.
    pub fn wash(&self, hue: Color32, strength: f32) -> Color32 {
        self.canvas.lerp_to_gamma(hue, strength)
    }

    /// The sign, word and colour of a verdict.
    pub fn verdict(&self, verdict: Verdict) -> (&'static str, Color32) {
        match verdict {
            Verdict::Legal => ("✓ legal", self.good),
            Verdict::Repairable => ("↻ repairable", self.caution),
            Verdict::Illegal => ("✗ illegal", self.bad),
            _ => ("? unknown", self.keyword),
        }
    }

    pub fn loop_kind(&self, kind: LoopKind) -> Color32 {
        match kind {
            LoopKind::Parallel => self.good,
            LoopKind::Reduction => self.keyword,
            _ => self.number,
        }
    }

    pub fn bound(&self, bound: Bound) -> Color32 {
        match bound {
            Bound::Memory => self.accent,
            Bound::Compute => self.destination,
            _ => self.caution,
        }
    }

    /// The fill of a box that takes this share of the time of the costliest.
    pub fn heat(&self, share: f32) -> Color32 {
        self.raised.lerp_to_gamma(self.hot, 0.5 * share)
    }

    pub fn severity(&self, severity: Severity) -> (&'static str, Color32) {
        match severity {
            Severity::Error => ("error", self.bad),
            Severity::Warning => ("warning", self.caution),
            _ => ("note", self.weak),
        }
    }

    /// Tells neighbouring fused loops apart in the code panes.
    pub fn band(&self, group: usize) -> Color32 {
        [self.good, self.keyword, self.number][group % 3]
    }

    fn apply(&self, style: &mut egui::Style) {
        style.text_styles = [
            (TextStyle::Small, FontId::proportional(SMALL)),
            (TextStyle::Body, FontId::proportional(BODY)),
            (TextStyle::Button, FontId::proportional(BODY)),
            (TextStyle::Heading, bold(16.0)),
            (TextStyle::Monospace, FontId::monospace(CODE)),
        ]
        .into();
        style.spacing.item_spacing = vec2(8.0, 6.0);
        style.spacing.button_padding = vec2(8.0, 3.0);
        style.spacing.interact_size = vec2(24.0, 22.0);
        style.spacing.menu_margin = Margin::same(6);
        style.spacing.tooltip_width = 380.0;
        style.spacing.extra_text_line_spacing = 2.0;
        style.spacing.scroll = egui::style::ScrollStyle::thin();
        style.interaction.selectable_labels = false;
        self.apply_colours(&mut style.visuals);
    }

    fn apply_colours(&self, visuals: &mut egui::Visuals) {
        let line = Stroke::new(1.0, self.border);
        visuals.panel_fill = self.panel;
        visuals.window_fill = self.raised;
        visuals.window_stroke = line;
        visuals.window_corner_radius = CornerRadius::same(10);
        visuals.extreme_bg_color = self.canvas;
        visuals.faint_bg_color = self.wash(self.text, 0.03);
        visuals.weak_text_color = Some(self.weak);
        visuals.hyperlink_color = self.accent;
        visuals.warn_fg_color = self.caution;
        visuals.error_fg_color = self.bad;
        visuals.selection.bg_fill = self.wash(self.accent, 0.22);
        visuals.selection.stroke = Stroke::new(1.0, self.text);
        visuals.slider_trailing_fill = true;
        // A blinking caret would repaint an idle window.
        visuals.text_cursor.blink = false;
        let widgets = &mut visuals.widgets;
        let hovered = self.control.lerp_to_gamma(self.text, 0.1);
        for (widget, fill, stroke) in [
            (&mut widgets.noninteractive, self.panel, line),
            (&mut widgets.inactive, self.control, line),
            (&mut widgets.hovered, hovered, Stroke::new(1.0, self.faint)),
            (&mut widgets.active, hovered, Stroke::new(1.0, self.accent)),
            (&mut widgets.open, hovered, line),
        ] {
            (widget.bg_fill, widget.weak_bg_fill, widget.bg_stroke) = (fill, fill, stroke);
            widget.fg_stroke = Stroke::new(1.0, self.text);
            widget.corner_radius = CornerRadius::same(5);
            widget.expansion = 0.0;
        }
    }
}

/// The name and line style of a kind of dependence.
pub fn dependence(kind: DependenceKind) -> (&'static str, Dash) {
    match kind {
        DependenceKind::Flow => ("write, then read", Dash::Solid),
        DependenceKind::Anti => ("read, then write", Dash::Dashed),
        _ => ("write, then write", Dash::Dotted),
    }
}

pub fn bold(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("bold".into()))
}

pub fn install(ctx: &egui::Context) {
    let mut fonts = FontDefinitions::default();
    let faces: [(_, &'static [u8], _); 2] = [
        ("Inter", include_bytes!("../../../assets/fonts/Inter-Regular.otf"), FontFamily::Proportional),
        ("Inter SemiBold", include_bytes!("../../../assets/fonts/Inter-SemiBold.otf"), bold(BODY).family),
    ];
    let fallbacks = fonts.families[&FontFamily::Monospace].clone();
    for (name, bytes, family) in faces {
        fonts.font_data.insert(name.into(), Arc::new(FontData::from_static(bytes)));
        fonts.families.insert(family, [vec![name.into()], fallbacks.clone()].concat());
    }
    fonts.families.entry(FontFamily::Monospace).or_default().push("Inter".into());
    ctx.set_fonts(fonts);
    ctx.style_mut_of(egui::Theme::Dark, |style| DARK.apply(style));
    ctx.style_mut_of(egui::Theme::Light, |style| LIGHT.apply(style));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contrast(a: Color32, b: Color32) -> f32 {
        let luminance = |colour| {
            let linear = egui::Rgba::from(colour);
            0.2126 * linear.r() + 0.7152 * linear.g() + 0.0722 * linear.b() + 0.05
        };
        (luminance(a) / luminance(b)).max(luminance(b) / luminance(a))
    }

    #[test]
    fn text_has_the_contrast_that_wcag_asks_for() {
        for t in [&DARK, &LIGHT] {
            assert!(contrast(t.text, t.heat(1.0)) >= 4.5);
            for ink in [t.text, t.weak, t.accent, t.good, t.caution, t.bad, t.destination, t.keyword, t.number] {
                for ground in [t.panel, t.canvas, t.raised, t.on_hue] {
                    assert!(contrast(ink, ground) >= 4.5, "{ink:?} on {ground:?}");
                }
            }
        }
    }
}
