//! All of the graph in a corner, while the screen shows a part of it.

use egui::emath::RectTransform;
use egui::{Mesh, Pos2, Rect, Role, Sense, StrokeKind, Ui, Vec2, WidgetInfo, vec2};

use super::scene::{Kind, Scene};
use crate::paint::theme::Theme;

const LARGEST: Vec2 = vec2(170.0, 96.0);
const MARGIN: f32 = 8.0;

/// `visible` is the part of the scene that is on `screen`. Returns the point of the scene that is pressed.
pub fn ui(ui: &mut Ui, scene: &Scene, screen: Rect, visible: Rect) -> Option<Pos2> {
    if visible.contains_rect(scene.bounds) {
        return None;
    }
    let (theme, size) = (Theme::of(ui), scene.bounds.size() * (LARGEST / scene.bounds.size()).min_elem());
    let map = Rect::from_min_size(screen.max - size - Vec2::splat(1.5 * MARGIN), size);
    let (frame, to_map) = (map.expand(MARGIN / 2.0), RectTransform::from_to(scene.bounds, map));
    let response = ui.interact(frame, ui.scope_id().with("minimap"), Sense::click_and_drag());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, "Minimap"));
    let (painter, mut boxes) = (ui.painter_at(frame), Mesh::default());
    painter.rect(frame, 4, theme.panel, (1.0, theme.border), StrokeKind::Inside);
    for node in scene.nodes.iter().filter(|node| matches!(node.kind, Kind::Nest(_) | Kind::Group { folded: true, .. }))
    {
        let (rect, heat) = (to_map.transform_rect(node.rect), (node.seconds / scene.most_seconds) as f32);
        let rect = Rect::from_center_size(rect.center(), rect.size().max(Vec2::splat(1.0)));
        boxes.add_colored_rect(rect, theme.faint.lerp_to_gamma(theme.hot, heat));
    }
    painter.add(boxes);
    painter.rect_stroke(to_map.transform_rect(visible).intersect(frame), 0, (1.2, theme.accent), StrokeKind::Inside);
    response.interact_pointer_pos().map(|at| to_map.inverse().transform_pos_clamped(at))
}
