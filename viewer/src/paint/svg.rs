//! A drawing as an SVG document.

use std::fmt::{self, Display, Formatter};

use egui::{Align, Color32, Pos2, Stroke};

use super::drawing::{Drawing, Font, Mark};

impl Drawing {
    pub fn svg(&self, background: Color32) -> String {
        let area = self.visible;
        let (x, y, width, height) = (area.left(), area.top(), area.width(), area.height());
        let ground = Mark::Rect { rect: area, radius: 0.0, fill: background, stroke: Stroke::NONE };
        let marks: String = [&ground].into_iter().chain(&self.marks).map(|mark| format!("{mark}\n")).collect();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" xml:space=\"preserve\" width=\"{width:.0}\" \
             height=\"{height:.0}\" viewBox=\"{x:.1} {y:.1} {width:.1} {height:.1}\">\n{marks}</svg>\n"
        )
    }
}

impl Display for Mark {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Mark::Rect { rect, radius, fill, stroke } => {
                write!(f, r#"<rect x="{:.1}" y="{:.1}" "#, rect.left(), rect.top())?;
                write!(f, r#"width="{:.1}" height="{:.1}" rx="{radius:.1}" "#, rect.width(), rect.height())?;
                write!(f, "{} {}/>", paint("fill", *fill), outline(*stroke))
            }
            Mark::Line { points, stroke, dash } => {
                write!(f, r#"<polyline points="{}" fill="none" {}"#, coordinates(points), outline(*stroke))?;
                if let Some((dash, gap)) = dash.pattern() {
                    write!(f, r#" stroke-dasharray="{dash} {gap}""#)?;
                }
                f.write_str("/>")
            }
            Mark::Triangle { corners, fill } => {
                write!(f, r#"<polygon points="{}" {}/>"#, coordinates(corners), paint("fill", *fill))
            }
            Mark::Text { at, anchor, text, font, colour } => {
                let size = font.size();
                let baseline = at.y + size * (0.97 - 1.22 * anchor.y().to_factor());
                let side = match anchor.x() {
                    Align::Min => "start",
                    Align::Center => "middle",
                    Align::Max => "end",
                };
                let face = match font {
                    Font::Plain(_) => r#"font-family="Inter, sans-serif""#,
                    Font::Bold(_) => r#"font-family="Inter, sans-serif" font-weight="600""#,
                    Font::Code(_) => r#"font-family="Hack, monospace""#,
                };
                write!(f, r#"<text x="{:.1}" y="{baseline:.1}" text-anchor="{side}" font-size="{size}" "#, at.x)?;
                write!(f, "{face} {}>{}</text>", paint("fill", *colour), escape(text))
            }
        }
    }
}

fn paint(attribute: &str, colour: Color32) -> String {
    match colour.to_srgba_unmultiplied() {
        [.., 0] => format!(r#"{attribute}="none""#),
        [r, g, b, 255] => format!(r##"{attribute}="#{r:02x}{g:02x}{b:02x}""##),
        [r, g, b, alpha] => {
            format!(r##"{attribute}="#{r:02x}{g:02x}{b:02x}" {attribute}-opacity="{:.2}""##, f32::from(alpha) / 255.0)
        }
    }
}

fn outline(stroke: Stroke) -> String {
    format!(r#"{} stroke-width="{:.1}""#, paint("stroke", stroke.color), stroke.width)
}

fn coordinates(points: &[Pos2]) -> String {
    points.iter().map(|point| format!("{:.1},{:.1}", point.x, point.y)).collect::<Vec<_>>().join(" ")
}

/// XML has no way to write most control characters, so they are replaced.
fn escape(text: &str) -> String {
    let forbidden = |character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(forbidden, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use egui::{Align2, Rect, pos2};

    use super::*;

    #[test]
    fn names_stay_text() {
        let mut drawing = Drawing::new(Rect::from_min_max(Pos2::ZERO, pos2(90.0, 20.0)), 1.0);
        drawing.text(Pos2::ZERO, Align2::LEFT_TOP, "</text><b>&\u{1}", Font::Code(12.0), Color32::BLACK);
        assert!(drawing.svg(Color32::WHITE).contains(">&lt;/text&gt;&lt;b&gt;&amp;\u{fffd}</text>"));
    }
}
