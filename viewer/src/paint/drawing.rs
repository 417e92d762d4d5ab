//! A picture as a list of marks, which goes to the screen or to an SVG file.

use egui::emath::TSTransform;
use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, Shape, Stroke, StrokeKind, Vec2};

use super::{format, theme};

/// Text below this size on screen is left out.
const LEGIBLE: f32 = 6.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dash {
    Solid,
    Dashed,
    Dotted,
}

impl Dash {
    /// The lengths of a dash and of a gap.
    pub(super) fn pattern(self) -> Option<(f32, f32)> {
        match self {
            Self::Solid => None,
            Self::Dashed => Some((7.0, 4.0)),
            Self::Dotted => Some((2.0, 3.0)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Font {
    Plain(f32),
    Bold(f32),
    Code(f32),
}

impl Font {
    pub fn size(self) -> f32 {
        let (Self::Plain(size) | Self::Bold(size) | Self::Code(size)) = self;
        size
    }

    /// The width of a character: exact for code, and otherwise a generous mean. It lets layout run off the UI thread.
    pub fn advance(self) -> f32 {
        self.size() * if matches!(self, Self::Plain(_)) { 0.56 } else { 0.603 }
    }

    pub fn width(self, text: &str) -> f32 {
        text.chars().count() as f32 * self.advance()
    }

    pub fn fit(self, text: &str, width: f32) -> String {
        format::elide(text, (width / self.advance() + 0.01) as usize).into_owned()
    }

    fn id(self, size: f32) -> FontId {
        match self {
            Self::Plain(_) => FontId::proportional(size),
            Self::Bold(_) => theme::bold(size),
            Self::Code(_) => FontId::monospace(size),
        }
    }
}

pub(super) enum Mark {
    Rect { rect: Rect, radius: f32, fill: Color32, stroke: Stroke },
    Line { points: Vec<Pos2>, stroke: Stroke, dash: Dash },
    Triangle { corners: [Pos2; 3], fill: Color32 },
    Text { at: Pos2, anchor: Align2, text: String, font: Font, colour: Color32 },
}

/// Positions are the picture's own; `paint` maps them to the screen.
pub struct Drawing {
    pub(super) marks: Vec<Mark>,
    /// The part of the picture that is shown.
    pub visible: Rect,
    /// Screen points for each unit of the picture.
    pub zoom: f32,
}

impl Drawing {
    pub fn new(visible: Rect, zoom: f32) -> Self {
        Self { marks: Vec::new(), visible, zoom }
    }

    pub fn shows(&self, rect: Rect) -> bool {
        self.visible.intersects(rect)
    }

    pub fn is_legible(&self, font: Font) -> bool {
        font.size() * self.zoom >= LEGIBLE
    }

    pub fn rect(&mut self, rect: Rect, radius: f32, fill: Color32, stroke: impl Into<Stroke>) {
        self.marks.push(Mark::Rect { rect, radius, fill, stroke: stroke.into() });
    }

    pub fn circle(&mut self, centre: Pos2, radius: f32, fill: Color32, stroke: impl Into<Stroke>) {
        self.rect(Rect::from_center_size(centre, Vec2::splat(2.0 * radius)), radius, fill, stroke);
    }

    pub fn line(&mut self, points: Vec<Pos2>, stroke: impl Into<Stroke>, dash: Dash) {
        self.marks.push(Mark::Line { points, stroke: stroke.into(), dash });
    }

    /// A line whose head ends at its last point.
    pub fn arrow(&mut self, mut points: Vec<Pos2>, stroke: impl Into<Stroke>, dash: Dash) {
        let stroke = stroke.into();
        let Some(&tip) = points.last() else { return };
        let length = 5.0 + 1.6 * stroke.width;
        while points.len() > 1 && points.last().is_some_and(|last| last.distance(tip) < length) {
            points.pop();
        }
        let along = (tip - points[points.len() - 1]).normalized() * length;
        let (base, across) = (tip - along, along.rot90() * 0.45);
        points.push(base);
        self.line(points, stroke, dash);
        self.marks.push(Mark::Triangle { corners: [tip, base - across, base + across], fill: stroke.color });
    }

    pub fn text(&mut self, at: Pos2, anchor: Align2, text: impl Into<String>, font: Font, colour: Color32) {
        let text = text.into();
        if self.is_legible(font) && !text.is_empty() {
            self.marks.push(Mark::Text { at, anchor, text, font, colour });
        }
    }

    pub fn paint(self, painter: &Painter, to_screen: TSTransform) {
        let zoom = to_screen.scaling;
        let scale = |stroke: Stroke| Stroke::new((stroke.width * zoom).max(stroke.width.min(1.0)), stroke.color);
        let mut shapes = Vec::with_capacity(self.marks.len());
        for mark in self.marks {
            match mark {
                Mark::Rect { rect, radius, fill, stroke } => {
                    let radius = Some(radius * zoom).filter(|&radius| radius > 1.5).unwrap_or(0.0);
                    shapes.push(Shape::from(egui::epaint::RectShape::new(
                        to_screen * rect,
                        radius,
                        fill,
                        scale(stroke),
                        StrokeKind::Inside,
                    )));
                }
                Mark::Line { mut points, stroke, dash } => {
                    points.iter_mut().for_each(|point| *point = to_screen * *point);
                    match dash.pattern() {
                        Some((dash, gap)) => Shape::dashed_line_many(&points, scale(stroke), dash, gap, &mut shapes),
                        None => shapes.push(Shape::line(points, scale(stroke))),
                    }
                }
                Mark::Triangle { corners, fill } => {
                    shapes.push(Shape::convex_polygon(corners.map(|at| to_screen * at).into(), fill, Stroke::NONE));
                }
                Mark::Text { at, anchor, text, font, colour } => {
                    // Few distinct sizes keep the glyph atlas small while zooming.
                    let size = (font.size() * zoom * 2.0 + 0.01).floor() / 2.0;
                    let galley = painter.layout_no_wrap(text, font.id(size), colour);
                    shapes.push(Shape::galley(anchor.anchor_size(to_screen * at, galley.size()).min, galley, colour));
                }
            }
        }
        painter.extend(shapes);
    }
}

/// Points along a cubic Bézier curve, both ends included.
pub fn curve(controls: [Pos2; 4]) -> impl Iterator<Item = Pos2> {
    const STEPS: usize = 14;
    let shape = egui::epaint::CubicBezierShape::from_points_stroke(controls, false, Color32::TRANSPARENT, Stroke::NONE);
    (0..=STEPS).map(move |step| shape.sample(step as f32 / STEPS as f32))
}
