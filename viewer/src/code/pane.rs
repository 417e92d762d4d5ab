//! Scrolling, focus and the mouse in a code pane.

use egui::{CursorIcon, EventFilter, FontId, Rect, Response, Role, ScrollArea, Sense, Ui, Vec2, WidgetInfo, vec2};

use super::caret::{self, Caret};
use super::find::{FindBar, Quest};
use super::rows::{Decorations, Grid, ROW, Rows};
use super::{Language, keys};
use crate::paint::theme::{self, Theme};
use crate::state::draft::Draft;
use crate::state::text::Text;

/// Columns after the longest line, where a remark's message can be scrolled to.
const SPARE_COLUMNS: usize = 60;
const MOST_IN_TOOLTIP: usize = 4;
const TOP_MARGIN: f32 = 4.0;

pub enum Content<'a> {
    Fixed(&'a Text),
    Editable(&'a mut Draft),
}

impl Content<'_> {
    pub(super) fn text(&self) -> &Text {
        match self {
            Self::Fixed(text) => text,
            Self::Editable(draft) => draft.text(),
        }
    }

    /// Returns the caret after the edit.
    pub(super) fn replace(&mut self, selected: Caret, inserted: &str) -> Caret {
        let range = selected.range();
        match self {
            Self::Editable(draft) if !range.is_empty() || !inserted.is_empty() => {
                draft.edit(range.clone(), inserted);
                Caret::at(range.start + inserted.len())
            }
            _ => selected,
        }
    }
}

#[derive(Default)]
pub struct CodePane {
    caret: Caret,
    /// Lines to bring on screen.
    reveal: Option<std::ops::Range<usize>>,
    follow_caret: bool,
    /// The part of the content that was on screen.
    viewport: Option<Rect>,
    size: Vec2,
    find: FindBar,
    has_focus: bool,
}

impl CodePane {
    pub fn reveal(&mut self, lines: std::ops::Range<usize>) {
        self.reveal = Some(lines);
    }

    pub fn place_caret(&mut self, byte: usize) {
        self.caret = Caret::at(byte);
        self.follow_caret = true;
    }

    /// Whether the keyboard goes to the text or to its search.
    pub fn has_focus(&self) -> bool {
        self.has_focus || self.find.has_focus()
    }

    pub fn find(&mut self, quest: Quest) {
        self.find.open(quest);
    }

    pub fn find_button_ui(&mut self, ui: &mut Ui, name: &str) {
        if ui.button("Find").accessible_name(name).clicked() {
            self.find(Quest::Text);
        }
    }

    /// Returns the line that was clicked, if any.
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        name: &str,
        mut content: Content,
        language: Language,
        decorations: &Decorations,
    ) -> Option<usize> {
        let id = ui.scope_id().with(name);
        self.caret = self.caret.within(content.text());
        if let Some(found) = self.find.ui(ui, name, content.text(), self.caret.range(), decorations.numbers) {
            (self.caret, self.follow_caret) = (Caret::new(found.end, found.start), true);
        }
        self.has_focus = ui.memory(|memory| memory.has_focus(id));
        if self.has_focus && ui.is_enabled() {
            self.read_keys(ui, id, &mut content);
        }
        let text = content.text();
        let advance = ui.fonts_mut(|fonts| fonts.glyph_width(&FontId::monospace(theme::CODE), '0'));
        let last_number = decorations.numbers.map_or(text.line_count(), |all| all.iter().copied().max().unwrap_or(0));
        let gutter = (last_number.max(99).ilog10() + 1) as f32 * advance + 20.0;
        let inset = vec2(gutter + 4.0, TOP_MARGIN);
        let size =
            inset + vec2((text.longest() + SPARE_COLUMNS) as f32 * advance, (text.line_count() + 1) as f32 * ROW);

        let mut area = ScrollArea::both().id_salt(name).auto_shrink(false);
        // egui takes an offset past the last frame's content for a pull beyond the edge, and springs back from it.
        if std::mem::replace(&mut self.size, size).y < size.y {
            ui.ctx().request_repaint();
        } else if let Some(offset) = self.wanted_offset(text, ui.available_size(), inset, advance) {
            area = area.scroll_offset(offset);
        }
        let shown = area.show_viewport(ui, |ui, viewport| {
            self.viewport = Some(viewport);
            let corner = ui.max_rect().min;
            ui.set_min_size(size);
            let screen = viewport.translate(corner.to_vec2());
            let (gutter, body) = screen.split_left_right_at_x(screen.left() + gutter);
            let grid = Grid { origin: corner + inset, advance, gutter, body };
            let response = ui.interact(screen, id, Sense::click_and_drag()).on_hover_cursor(CursorIcon::Text);
            self.read_pointer(ui, &response, text, &grid);
            let rows = Rows { text, language, grid: &grid, theme: Theme::of(ui) };
            let painted = rows.paint(ui.painter(), decorations, self.caret, response.has_focus());
            response.widget_info(|| WidgetInfo {
                current_text_value: Some(painted.clone()),
                ..WidgetInfo::labeled(Role::MultilineTextInput, true, name)
            });
            let line = response.hover_pos().map(|at| grid.place(at).0);
            let here = decorations.remarks.iter().filter(|it| Some(text.line_at(it.span.start)) == line);
            let messages: Vec<&str> = here.map(|it| it.message).take(MOST_IN_TOOLTIP).collect();
            if !messages.is_empty() {
                response.clone().on_hover_text_at_pointer(messages.join("\n"));
            }
            response.clicked().then(|| text.line_at(self.caret.head))
        });
        shown.inner
    }

    fn read_keys(&mut self, ui: &Ui, id: egui::Id, content: &mut Content) {
        let tab = matches!(content, Content::Editable(_));
        let filter = EventFilter { tab, horizontal_arrows: true, vertical_arrows: true, escape: false };
        ui.memory_mut(|memory| memory.set_focus_lock_filter(id, filter));
        let page = (ui.available_height() / ROW) as isize - 1;
        for event in ui.input(|input| input.filtered_events(&filter)) {
            let next = keys::handle(ui.ctx(), &event, content, self.caret, page);
            self.follow_caret |= next != self.caret;
            self.caret = next;
        }
    }

    fn read_pointer(&mut self, ui: &Ui, response: &Response, text: &Text, grid: &Grid) {
        let Some(pointer) = response.interact_pointer_pos() else { return };
        response.request_focus();
        let (line, column) = grid.place(pointer);
        let byte = caret::byte_at(text, line, column);
        let (pressed, shift) = ui.input(|input| (input.pointer.primary_pressed(), input.modifiers.shift));
        if response.triple_clicked() {
            self.caret = Caret::new(text.line_range(line).start, text.line_range(line).end);
        } else if response.double_clicked() {
            self.caret = Caret::word_at(text, byte);
        } else if pressed && !shift {
            self.caret = Caret::at(byte);
        } else if pressed || response.dragged() {
            self.caret = Caret::new(self.caret.anchor, byte);
            if !response.rect.contains(pointer) {
                self.follow_caret = true;
                ui.ctx().request_repaint();
            }
        }
    }

    fn wanted_offset(&mut self, text: &Text, room: Vec2, inset: Vec2, advance: f32) -> Option<Vec2> {
        let offset = self.viewport.map_or(Vec2::ZERO, |viewport| viewport.min.to_vec2());
        let reveal = self.reveal.take();
        if std::mem::take(&mut self.follow_caret) {
            let (line, column) = caret::place(text, self.caret.head);
            let at = vec2(column as f32 * advance, line as f32 * ROW);
            // A match is selected backwards, and all of it should be seen.
            let found = text.as_str().get(self.caret.head..self.caret.anchor).filter(|it| !it.contains('\n'));
            let columns = 4 + found.map_or(0, caret::columns);
            let least = at + inset + vec2(columns as f32 * advance, 2.0 * ROW) - room;
            return Some(offset.max(least).min(at).max(Vec2::ZERO));
        }
        let lines = reveal?;
        let (top, bottom) = (lines.start as f32 * ROW, lines.end as f32 * ROW + TOP_MARGIN);
        (top < offset.y || bottom > offset.y + room.y).then(|| vec2(0.0, top))
    }
}
