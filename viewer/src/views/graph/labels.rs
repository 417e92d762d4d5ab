//! Finds each edge a place for its label that covers nothing else.

use std::collections::HashMap;

use egui::{Pos2, Rect, Vec2, vec2};

use super::scene::{HEADER, Kind, Scene};
use crate::paint::drawing::Font;

pub const FONT: Font = Font::Code(10.5);
pub const TAG: Font = Font::Plain(10.5);
pub const WIDEST: f32 = 66.0;
const HEIGHT: f32 = 30.0;
/// The room above a label for its rank.
const BADGE: f32 = 18.0;
const CELL: f32 = 256.0;

/// The rectangles that are taken, under each cell that they touch.
#[derive(Default)]
struct Taken(HashMap<(i32, i32), Vec<Rect>>);

fn cells(rect: Rect) -> impl Iterator<Item = (i32, i32)> {
    let span = |range: egui::Rangef| (range.min / CELL) as i32..=(range.max / CELL) as i32;
    span(rect.x_range()).flat_map(move |x| span(rect.y_range()).map(move |y| (x, y)))
}

impl Taken {
    fn add(&mut self, rect: Rect) {
        cells(rect).for_each(|cell| self.0.entry(cell).or_default().push(rect));
    }

    fn is_free(&self, rect: Rect) -> bool {
        cells(rect).filter_map(|cell| self.0.get(&cell)).flatten().all(|other| !other.intersects(rect))
    }
}

/// The costliest refusals choose first. An edge that finds no room has only its tooltip.
pub fn place(scene: &mut Scene) {
    let mut taken = Taken::default();
    for node in &scene.nodes {
        let is_frame = matches!(node.kind, Kind::Around(_) | Kind::Group { folded: false, .. });
        taken.add(if is_frame { node.rect.with_max_y(node.rect.top() + HEADER - 4.0) } else { node.rect });
    }
    let mut edges: Vec<_> = scene.edges.iter_mut().filter(|edge| edge.is_routed).collect();
    edges.sort_by_key(|edge| edge.rank.unwrap_or(usize::MAX));
    for edge in edges {
        let size: Vec2 = vec2(FONT.width(&edge.buffers).clamp(58.0, WIDEST) + 6.0, HEIGHT);
        let tries = [0.47, 0.38, 0.6, 0.27, 0.72, 0.15, 0.85, 0.08, 0.92];
        let mut places = tries.into_iter().map(|part| Rect::from_center_size(along(&edge.points, part), size));
        let badge = if edge.shown_rank().is_some() { BADGE } else { 0.0 };
        let with_badge = |rect: Rect| rect.with_min_y(rect.top() - badge);
        edge.label = places.find(|&rect| taken.is_free(with_badge(rect)));
        edge.label.into_iter().for_each(|rect| taken.add(with_badge(rect)));
    }
}

/// The point at some part of a line's length.
pub fn along(points: &[Pos2], part: f32) -> Pos2 {
    let mut left = part * points.windows(2).map(|ends| ends[0].distance(ends[1])).sum::<f32>();
    for ends in points.windows(2) {
        let length = ends[0].distance(ends[1]);
        if left < length {
            return ends[0].lerp(ends[1], left / length);
        }
        left -= length;
    }
    points[points.len() - 1]
}
