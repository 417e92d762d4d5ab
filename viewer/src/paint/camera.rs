//! Panning and zooming over a picture.

use egui::emath::TSTransform;
use egui::{Pos2, Rect, Response, Ui};

const ZOOM: std::ops::RangeInclusive<f32> = 0.01..=2.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The point of the picture in the middle of the screen.
    pub centre: Pos2,
    pub zoom: f32,
}

impl Camera {
    pub fn new(centre: Pos2, zoom: f32) -> Self {
        Self { centre, zoom: zoom.clamp(*ZOOM.start(), *ZOOM.end()) }
    }

    /// Shows all of `picture`, though never much larger than life.
    pub fn fitting(picture: Rect, screen: Rect) -> Self {
        Self::new(picture.center(), (screen.shrink(16.0).size() / picture.size()).min_elem().min(1.3))
    }

    pub fn to_screen(self, screen: Rect) -> TSTransform {
        TSTransform::new(screen.center().to_vec2() - self.centre.to_vec2() * self.zoom, self.zoom)
    }

    /// The point `fixed` of the picture stays where it is on screen.
    pub fn zoomed(self, factor: f32, fixed: Pos2) -> Self {
        let zoom = Self::new(fixed, self.zoom * factor).zoom;
        Self { centre: fixed + (self.centre - fixed) * (self.zoom / zoom), zoom }
    }

    /// Dragging pans; the wheel and a pinch zoom.
    pub fn steered(mut self, ui: &Ui, response: &Response) -> Self {
        self.centre -= response.drag_delta() / self.zoom;
        let Some(pointer) = ui.ctx().pointer_hover_pos().filter(|_| response.contains_pointer()) else { return self };
        let (pinch, scroll) = ui.input(|input| (input.zoom_delta(), input.smooth_scroll_delta()));
        self.centre.x -= scroll.x / self.zoom;
        let factor = pinch * (scroll.y / 300.0).exp();
        if factor == 1.0 { self } else { self.zoomed(factor, self.to_screen(response.rect).inverse() * pointer) }
    }
}
