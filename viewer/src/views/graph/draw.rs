//! Draws the visible part of a scene, in as much detail as the zoom can show.

use egui::{Align2, Color32, Pos2, Rect, Stroke, Vec2, pos2, vec2};
use fusescope_words as words;

use super::labels;
use super::scene::{Edge, HEADER, Kind, Node, STEM, Scene};
use crate::paint::drawing::{Dash, Drawing, Font};
use crate::paint::format;
use crate::paint::theme::{self, Theme};
use crate::state::model::Subject;
use crate::state::pairs::Fate;
use crate::state::view::Selection;

const TITLE: Font = Font::Bold(12.0);
const NAME: Font = Font::Plain(12.0);
const DETAIL: Font = Font::Plain(11.0);
/// Below this zoom a box shows only its name, as large as fits.
const DETAILED: f32 = 0.7;

#[derive(Clone, Copy, PartialEq)]
pub enum Hit {
    Node(usize),
    Edge(usize),
}

pub struct Look<'a> {
    pub subject: &'a Subject,
    pub theme: &'a Theme,
    pub selection: Selection,
    /// Its nests.
    pub selected: &'a [usize],
    pub hovered: Option<Hit>,
    /// During a search, the nests that match, sorted.
    pub matches: Option<&'a [usize]>,
    /// The time that gets the strongest colour; `None` to colour fused groups instead.
    pub hottest: Option<f64>,
}

impl Look<'_> {
    pub fn draw(&self, drawing: &mut Drawing, scene: &Scene) {
        let visible = drawing.visible;
        let nodes = || scene.nodes.iter().enumerate().filter(|(_, node)| visible.intersects(node.rect));
        let edges = || scene.edges.iter().enumerate().filter(|(_, edge)| visible.intersects(edge.bounds));
        nodes().for_each(|(index, node)| self.frame(drawing, node, self.hovered == Some(Hit::Node(index))));
        let is_lit = |index: usize, edge: &Edge| self.hovered == Some(Hit::Edge(index)) || self.selects(edge);
        edges().for_each(|(index, edge)| self.edge(drawing, edge, is_lit(index, edge)));
        nodes().for_each(|(index, node)| self.card(drawing, node, self.hovered == Some(Hit::Node(index))));
        edges().for_each(|(_, edge)| self.label(drawing, edge));
        edges().for_each(|(_, edge)| self.rank(drawing, edge));
    }

    fn selects(&self, edge: &Edge) -> bool {
        edge.fusions.iter().any(|fusion| match self.selection {
            Selection::Nothing => false,
            Selection::Nest(nest) | Selection::Group(nest) => !edge.is_routed && fusion.nests().contains(&nest),
            Selection::Fusion(selected) => selected.nests() == fusion.nests(),
        })
    }

    fn hue(&self, node: &Node) -> Option<Color32> {
        let holds = |nest: usize| match (self.selection, &node.kind) {
            (Selection::Group(_), Kind::Group { nests, .. }) => nests.contains(&nest) || node.holds(nest),
            (Selection::Group(_), _) => false,
            _ => node.holds(nest),
        };
        let nests = self.selected.iter().copied();
        nests.filter(|&nest| holds(nest)).find_map(|nest| self.theme.selected(self.selection, nest))
    }

    fn heat(&self, node: &Node) -> Option<Color32> {
        self.hottest.map(|hottest| self.theme.heat((node.seconds / hottest) as f32))
    }

    /// Such as `37% ×6`. A tiny share is left out, as is that of a function's only loop.
    fn figures(&self, node: &Node) -> String {
        let share = Some(self.subject.share(node.seconds)).filter(|share| (0.005..0.999_999).contains(share));
        (share.map(words::percent).unwrap_or_default() + &format::times(node.count)).trim_start().to_owned()
    }

    fn frame(&self, drawing: &mut Drawing, node: &Node, is_hovered: bool) {
        let theme = self.theme;
        let (title, hue) = match &node.kind {
            Kind::Around(nest) => {
                let head = self.subject.report().nests[*nest].loops.first();
                let head = head.map(|it| format!("for {} ({})", it.variable, it.kind)).unwrap_or_default();
                (format!("Nest {nest}: {head}"), self.hue(node).unwrap_or(theme.weak))
            }
            Kind::Group { nests, folded: false } => {
                (format!("▾ {} nests fused", nests.len()), self.hue(node).unwrap_or(theme.good))
            }
            _ => return,
        };
        let stroke = Stroke::new(1.2, theme.wash(hue, if is_hovered || self.hue(node).is_some() { 1.0 } else { 0.6 }));
        let heat = self.hottest.map(|hottest| theme.wash(theme.hot, 0.12 * (node.seconds / hottest) as f32));
        drawing.rect(node.rect, 11.0, heat.unwrap_or(theme.wash(hue, 0.06)), stroke);
        if !drawing.is_legible(TITLE) {
            return;
        }
        let title = format!("{title}   {}", self.figures(node));
        let (font, at) = (Font::Bold(11.5), node.rect.min + vec2(12.0, HEADER / 2.0 + 1.0));
        drawing.text(at, Align2::LEFT_CENTER, font.fit(title.trim_end(), node.rect.width() - 24.0), font, hue);
    }

    fn card(&self, drawing: &mut Drawing, node: &Node, is_hovered: bool) {
        let (theme, rect, nests) = (self.theme, node.rect, node.stands_for());
        match &node.kind {
            Kind::Inputs(_, text) => return self.tag(drawing, rect, text, is_hovered),
            Kind::Around(_) | Kind::Group { folded: false, .. } => return,
            _ => {}
        }
        let is_found = |all: &[usize]| nests.iter().any(|nest| all.binary_search(nest).is_ok());
        let is_match = self.matches.map(|all| is_found(all) || node.count > 1 && all.iter().any(|&it| node.holds(it)));
        let fade = |colour| theme.wash(colour, if is_match == Some(false) { 0.3 } else { 1.0 });
        let (fill, stroke) = match self.hue(node).or(is_match.and_then(|found| found.then_some(theme.text))) {
            Some(hue) => (theme.wash(hue, 0.16), Stroke::new(2.0_f32.max(1.5 / drawing.zoom), hue)),
            None if is_hovered => (theme.raised, Stroke::new(1.2, theme.text)),
            None if nests.len() > 1 => {
                (theme.wash(theme.good, 0.14), Stroke::new(1.2, fade(theme.wash(theme.good, 0.7))))
            }
            None => (theme.raised, Stroke::new(1.0, fade(theme.faint))),
        };
        let fill = fade(self.heat(node).unwrap_or(fill));
        if node.count > 1 {
            drawing.rect(rect.translate(Vec2::splat(6.0)), 7.0, fill, (1.0, stroke.color));
        }
        drawing.rect(rect, 7.0, fill, stroke);
        match drawing.zoom {
            DETAILED.. => self.details(drawing, node, fade),
            _ => self.short_name(drawing, node, fade(theme.text)),
        }
    }

    fn details(&self, drawing: &mut Drawing, node: &Node, fade: impl Fn(Color32) -> Color32) {
        let (theme, rect, nests) = (self.theme, node.rect, node.stands_for());
        let (report, caption) = (self.subject.report(), self.subject.caption(node.main));
        let writes = &report.nests[node.main].writes;
        let detail = match (nests, &caption.place) {
            ([only], _) if report.plan.removed.contains(only) => "dropped: never read".to_owned(),
            (_, Some(place)) => place.clone(),
            ([_, _, ..], _) => format!("nests {}", words::runs(nests)),
            _ if writes.is_empty() => String::new(),
            _ => format!("writes {}", words::joined(writes)),
        };
        let (title, hue) = match nests {
            [only] => (format!("Nest {only}"), theme.text),
            _ => (format!("▸ {} fused", nests.len()), theme.good),
        };
        let (width, figures) = (rect.width() - 18.0, self.figures(node));
        let weak = theme.weak.lerp_to_gamma(theme.text, self.hottest.map_or(0.0, |it| (node.seconds / it) as f32));
        let room = |text: &str, font: Font| width - 4.0 - font.width(text);
        let mut beside = |y: f32, text: &str, font: Font, colour| {
            drawing.text(rect.right_top() + vec2(-8.0, y), Align2::RIGHT_CENTER, text, font, fade(colour));
        };
        beside(15.0, &figures, Font::Bold(11.0), theme.text);
        if figures.is_empty() && DETAIL.width(&caption.extent) < room(&title, TITLE) {
            beside(15.0, &caption.extent, DETAIL, weak);
        } else if DETAIL.width(&caption.extent) < room(&caption.name, NAME) {
            beside(33.0, &caption.extent, DETAIL, weak);
        }
        let lines =
            [(&title, TITLE, hue, 15.0), (&caption.name, NAME, theme.text, 33.0), (&detail, DETAIL, weak, 49.0)];
        for (line, font, colour, y) in lines {
            drawing.text(rect.min + vec2(10.0, y), Align2::LEFT_CENTER, font.fit(line, width), font, fade(colour));
        }
    }

    fn short_name(&self, drawing: &mut Drawing, node: &Node, colour: Color32) {
        let font = Font::Plain((10.5 / drawing.zoom).min(30.0));
        if !drawing.is_legible(font) {
            return;
        }
        let (name, width, figures) =
            (&self.subject.caption(node.main).name, node.rect.width() - 6.0, self.figures(node));
        // Of `batch_matmul`, `matmul` says most.
        let first = name.split(',').next().unwrap_or(name);
        let word = first.rsplit('_').max_by_key(|word| word.len()).unwrap_or(first);
        let name = font.fit(if font.width(name) <= width { name } else { word }, width);
        let lift = vec2(0.0, if figures.is_empty() { 0.0 } else { 0.52 * font.size() });
        drawing.text(node.rect.center() - lift, Align2::CENTER_CENTER, name, font, colour);
        drawing.text(node.rect.center() + lift, Align2::CENTER_CENTER, figures, Font::Bold(font.size()), colour);
    }

    fn tag(&self, drawing: &mut Drawing, rect: Rect, text: &str, is_hovered: bool) {
        let (theme, hue) = (self.theme, self.theme.accent);
        drawing.rect(rect, 8.0, theme.wash(hue, if is_hovered { 0.4 } else { 0.22 }), Stroke::NONE);
        let (text, font) = match drawing.zoom {
            DETAILED.. => (text, labels::TAG),
            _ => (text.rsplit(", ").next().unwrap_or(text), Font::Plain(15.0)),
        };
        if drawing.is_legible(font) {
            drawing.arrow(vec![rect.center_bottom(), rect.center_bottom() + vec2(0.0, STEM)], (1.0, hue), Dash::Solid);
            drawing.text(rect.center(), Align2::CENTER_CENTER, font.fit(text, rect.width()), font, theme.text);
        }
    }

    fn edge(&self, drawing: &mut Drawing, edge: &Edge, is_lit: bool) {
        let (theme, hue) = (self.theme, self.theme.fate(edge.fate).1);
        let is_ranked = edge.shown_rank().is_some();
        let strength = match (is_lit || is_ranked, edge.is_routed) {
            (true, _) => 1.0,
            (false, true) => 0.55 + 0.25 * edge.weight,
            (false, false) => 0.14,
        };
        let least = if is_lit || is_ranked { 2.0 / drawing.zoom } else { 0.0 };
        let width = if edge.is_routed { 1.2 + 2.2 * edge.weight } else { 1.0 }.max(least);
        // From afar a curve needs few points, and dashes blur.
        let stride = ((0.8 / drawing.zoom) as usize).clamp(1, 6);
        let (last, rest) = (edge.points[edge.points.len() - 1], &edge.points[..edge.points.len() - 1]);
        let points: Vec<Pos2> = rest.iter().copied().step_by(stride).chain([last]).collect();
        if is_lit {
            drawing.line(points.clone(), (width + 7.0 / drawing.zoom.max(0.3), theme.wash(hue, 0.25)), Dash::Solid);
        }
        let stroke = Stroke::new(width, theme.wash(hue, strength));
        if drawing.zoom < 0.15 || !(edge.is_routed || is_lit) {
            return drawing.line(points, stroke, Dash::Solid);
        }
        // Each further kind of dependence runs beside the first.
        for (position, &kind) in edge.kinds.iter().enumerate() {
            let dash = theme::dependence(kind).1;
            if position == 0 {
                drawing.arrow(points.clone(), stroke, dash);
            } else if drawing.zoom >= DETAILED {
                let aside = vec2(0.0, width / 2.0 + 3.5 * position as f32);
                drawing.line(points.iter().map(|&at| at + aside).collect(), (1.2, stroke.color), dash);
            }
        }
    }

    fn label(&self, drawing: &mut Drawing, edge: &Edge) {
        let Some(rect) = edge.label.filter(|_| drawing.zoom >= DETAILED) else { return };
        let (theme, font) = (self.theme, labels::FONT);
        drawing.rect(rect, 5.0, theme.canvas, (1.0, theme.wash(theme.fate(edge.fate).1, 0.45)));
        let first = pos2(rect.center().x, rect.top() + 8.5);
        drawing.text(first, Align2::CENTER_CENTER, font.fit(&edge.buffers, labels::WIDEST), font, theme.text);
        let (word, hue) = theme.fate(edge.fate);
        let sign = word.split(' ').next().filter(|_| edge.fate != Fate::Unrelated).unwrap_or_default();
        let second = format!("{sign} {}", edge.bytes.map(words::bytes).unwrap_or_default());
        drawing.text(first + vec2(0.0, 13.0), Align2::CENTER_CENTER, second.trim(), Font::Plain(10.5), hue);
    }

    fn rank(&self, drawing: &mut Drawing, edge: &Edge) {
        let Some(rank) = edge.shown_rank() else { return };
        let scale = (1.0 / drawing.zoom).max(1.0);
        let at = match edge.label.filter(|_| drawing.zoom >= DETAILED) {
            Some(label) => label.center_top() - vec2(0.0, 7.0 * scale),
            None => labels::along(&edge.points, 0.5),
        };
        let badge = Rect::from_center_size(at, Vec2::new(21.0, 14.0) * scale);
        drawing.rect(badge, 7.0 * scale, self.theme.fate(edge.fate).1, Stroke::NONE);
        drawing.text(at, Align2::CENTER_CENTER, format!("#{}", rank + 1), Font::Bold(10.0 * scale), self.theme.on_hue);
    }
}

/// What lies under a point of the scene. `reach` is how near an edge must be.
pub fn hit(scene: &Scene, at: Pos2, reach: f32) -> Option<Hit> {
    let node = scene.nodes.iter().rposition(|node| match node.kind {
        Kind::Around(_) | Kind::Group { folded: false, .. } => {
            node.rect.with_max_y(node.rect.top() + HEADER).contains(at)
        }
        _ => node.rect.contains(at),
    });
    let distance = |edge: &Edge| match edge.label {
        Some(label) if label.contains(at) => 0.0,
        _ => edge.points.windows(2).map(|ends| to_segment(at, ends[0], ends[1])).fold(f32::MAX, f32::min),
    };
    let edge = || {
        let near = scene.edges.iter().enumerate().filter(|(_, edge)| edge.is_routed && edge.bounds.contains(at));
        let near = near.map(|(index, edge)| (index, distance(edge))).filter(|&(_, distance)| distance < reach);
        near.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| Hit::Edge(index))
    };
    node.map(Hit::Node).or_else(edge)
}

fn to_segment(at: Pos2, from: Pos2, to: Pos2) -> f32 {
    let part = (at - from).dot(to - from) / (to - from).length_sq().max(f32::EPSILON);
    at.distance(from.lerp(to, part.clamp(0.0, 1.0)))
}
