//! The iterations of a pair of nests, in the order in which fusion would run them.

mod draw;
mod elements;
mod placement;
mod window;

use std::sync::Arc;

use egui::{Color32, Rect, Response, Role, Sense, Ui, Vec2, WidgetInfo, vec2};
use fusescope_analysis::space::{Repaired, Spaces, Window};
use fusescope_words as words;

use super::{View, depth};
use crate::paint::drawing::{Dash, Drawing};
use crate::paint::legend::{self, Sample};
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::job::{Job, Status, Watch, Work};
use crate::state::memo::Memo;
use crate::state::model::Subject;
use crate::state::pairs::Fate;
use crate::state::view::{Fusion, Selection, ViewState};
use crate::state::workspace::Workspace;
use draw::Picture;
use elements::Elements;
use placement::Placement;

const REPAIR_SECONDS: f32 = 0.6;

type Key = (Subject, Fusion, Option<[Window; 2]>);
type Verdict = (String, Color32);

#[derive(Default)]
pub struct SpacesView {
    spaces: Job<Key, Arc<Spaces>>,
    /// The windows that the user has picked, and for which nests.
    windows: ([usize; 2], Option<[Window; 2]>),
    elements: Memo<(Key, (usize, usize)), Elements>,
    /// What is left of a drag after whole cells.
    dragged: Vec2,
}

/// One frame of the picture.
struct Moment<'a> {
    key: &'a Key,
    spaces: &'a Spaces,
    /// From 0, as the loops stand, to 1, repaired.
    repair: f32,
    room: Rect,
}

impl Moment<'_> {
    fn placement(&self) -> Placement {
        let depth = own_depth(self.key);
        let room = self.room.with_max_x(self.room.right() - elements::WIDTH - 8.0);
        let [before, after] = [false, true].map(|repaired| Placement::new(self.spaces, depth, repaired, room));
        before.towards(after, self.repair)
    }

    /// Where nothing is hovered, the witness is in focus, or else the first point that needs anything.
    fn usual_focus(&self) -> Option<(usize, usize)> {
        let first = self.spaces.arrows.first().map(|arrow| arrow.destination);
        let any = (!self.spaces.grids[1].points.is_empty()).then_some(0);
        self.spaces.witness_points.map(|[_, destination]| destination).or(first).or(any).map(|point| (1, point))
    }

    fn elements(&self, focus: (usize, usize)) -> Elements {
        Elements::new(&self.key.0, self.spaces, self.key.1.nests(), focus)
    }

    /// Returns the picture, and what its arrows show in words.
    fn draw(
        &self,
        placement: &Placement,
        focus: Option<((usize, usize), &Elements)>,
        theme: &Theme,
    ) -> (Drawing, Verdict) {
        let mut drawing = Drawing::new(self.room, 1.0);
        let (spaces, nests, repaired) = (self.spaces, self.key.1.nests(), self.repair >= 0.5);
        let picture = Picture { spaces, placement, nests, repaired, focus: focus.map(|it| it.0), theme };
        picture.draw(&mut drawing);
        if let Some(((side, _), elements)) = focus {
            let room = self.room.shrink(8.0);
            let room = room.with_min_x(room.right() - elements::WIDTH);
            elements.draw(&mut drawing, room, [theme.source, theme.destination][side], theme);
        }
        (drawing, verdict(&picture))
    }
}

impl View for SpacesView {
    fn ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
        let Some(fusion) = workspace.view.selection.fusion() else { return offer_ui(ui, workspace, subject) };
        if self.windows.0 != fusion.nests() {
            self.windows = (fusion.nests(), None);
        }
        let windows = self.windows.1;
        self.spaces.request(ui.ctx(), (subject.clone(), fusion, windows), || {
            let subject = subject.clone();
            move |_: &Watch| {
                let candidate = subject.candidate(fusion).ok_or("these nests are not a candidate")?;
                subject.analysis().spaces(subject.function, candidate, windows).map(Arc::new)
            }
        });
        let latest = self.spaces.latest().filter(|((_, shown, _), _)| shown.nests() == fusion.nests());
        let latest = latest.map(|(key, spaces)| (key.clone(), spaces.clone()));
        widgets::toolbar(ui, "space tools", Theme::of(ui).canvas, |ui| {
            depth::slider_ui(ui, workspace, subject, fusion);
            latest.iter().for_each(|(_, spaces)| self.tools_ui(ui, spaces, subject, &mut workspace.view));
        });
        if let Status::Failed(why) = self.spaces.status() {
            return widgets::placeholder(ui, "These iterations cannot be drawn", &format::sentence(&why));
        }
        let Some((key, spaces)) = latest else { return };
        let repaired = is_repaired(&workspace.view, subject, &spaces);
        legend::ui(ui, "space legend", keys(&spaces, &key, repaired, Theme::of(ui)));
        let (heading, _) = ui.allocate_exact_size(vec2(ui.available_width(), 24.0), Sense::hover());
        let (room, response) = ui.allocate_exact_size(ui.available_size(), Sense::drag());
        let ease = egui::emath::easing::cubic_in_out;
        let repair = ui.ctx().animate_bool_with_time_and_easing(
            response.id.with(fusion.nests()),
            repaired,
            REPAIR_SECONDS,
            ease,
        );
        let moment = Moment { key: &key, spaces: &spaces, repair, room };
        let placement = moment.placement();
        self.pan(&response, &spaces, placement.cell);
        let focus = response.hover_pos().and_then(|at| placement.nearest(at)).or(moment.usual_focus());
        let focus = focus.map(|focus| (focus, self.elements.get((key.clone(), focus), || moment.elements(focus))));
        response.widget_info(|| WidgetInfo {
            current_text_value: focus.map(|(_, elements)| elements.summary()),
            ..WidgetInfo::labeled(Role::Image, true, "Iteration spaces")
        });
        let (drawing, (text, hue)) = moment.draw(&placement, focus, Theme::of(ui));
        drawing.paint(&ui.painter_at(room), Default::default());
        let heading = heading.shrink2(vec2(12.0, 0.0)).with_min_y(heading.top() + 6.0);
        widgets::one_line(
            &mut ui.new_child(egui::UiBuilder::new().max_rect(heading)),
            widgets::strong(text).color(hue),
        );
    }

    fn picture(&self, workspace: &Workspace, theme: &'static Theme) -> Option<Drawing> {
        let (key, spaces) = self.spaces.latest().filter(|_| workspace.view.selection.fusion().is_some())?;
        let repair = f32::from(is_repaired(&workspace.view, &key.0, spaces));
        let moment = Moment { key, spaces, repair, room: Rect::from_min_size(Default::default(), vec2(1100.0, 460.0)) };
        let elements = moment.usual_focus().map(|focus| (focus, moment.elements(focus)));
        let (drawing, (text, _)) = moment.draw(&moment.placement(), elements.as_ref().map(|(at, it)| (*at, it)), theme);
        Some(drawing.titled(&text, theme).with_legend(keys(spaces, key, repair > 0.5, theme), theme))
    }

    fn work(&mut self) -> Vec<(&'static str, &mut dyn Work)> {
        vec![("Listing iterations", &mut self.spaces)]
    }
}

impl SpacesView {
    fn tools_ui(&mut self, ui: &mut Ui, spaces: &Spaces, subject: &Subject, view: &mut ViewState) {
        if spaces.repaired != Repaired::Unchanged {
            ui.add_space(8.0);
            let choices = [(false, "As the loops stand"), (true, "Repaired")];
            view.repaired = widgets::choice(ui, is_repaired(view, subject, spaces), &choices).or(view.repaired);
        }
        widgets::right_aligned(ui, |ui| {
            let (nests, windows) = &mut self.windows;
            widgets::form_button(ui, "Axes and window", |ui| window::ui(ui, spaces, *nests, windows));
            if !spaces.values.is_empty() {
                let values = spaces.values.iter().map(|(name, value)| format!("{name} = {value}"));
                widgets::one_line(ui, widgets::weak(format!("at {}", words::joined(values))));
            }
        });
    }

    fn pan(&mut self, response: &Response, spaces: &Spaces, cell: Vec2) {
        self.dragged = if response.dragged() { self.dragged - response.drag_delta() } else { Vec2::ZERO };
        let cells = [(self.dragged.y / cell.y) as i64, (self.dragged.x / cell.x) as i64];
        if cells != [0, 0] && self.spaces.current().is_some() {
            self.dragged -= vec2(cells[1] as f32, cells[0] as f32) * cell;
            self.windows.1 = Some(window::panned(spaces, cells));
            response.ctx.request_repaint();
        }
    }
}

/// How many of their own loops the nests share.
fn own_depth((subject, fusion, _): &Key) -> usize {
    fusion.depth - subject.report().nests[fusion.source].level
}

fn is_repaired(view: &ViewState, subject: &Subject, spaces: &Spaces) -> bool {
    let pair = view.selection.fusion().and_then(|it| subject.pairs().find(it.source, it.destination));
    spaces.repaired != Repaired::Unchanged && view.repaired.unwrap_or(pair.is_some_and(|it| it.fate == Fate::Fused))
}

fn offer_ui(ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
    let nest = workspace.view.selection.nests().first().copied();
    let Some(pair) = subject.pairs().most_telling(nest).or(subject.pairs().most_telling(None)) else {
        return widgets::placeholder(ui, "No pair of nests", "No two nests of this function touch the same data.");
    };
    widgets::placeholder(ui, "Select a pair of nests", "Click an edge of the graph, or a row of the candidates.");
    ui.vertical_centered(|ui| {
        if widgets::primary(ui, &format!("Show nests {} and {}", pair.fusion.source, pair.fusion.destination)).clicked()
        {
            workspace.view.select(Selection::Fusion(pair.fusion));
        }
    });
}

fn verdict(picture: &Picture) -> Verdict {
    let &Picture { spaces, repaired, theme, .. } = picture;
    let how = if repaired { "After the repair" } else { "Fused as the loops stand" };
    match picture.backward() {
        [_, 0] if spaces.arrows.is_empty() => ("No arrow joins the points of these windows.".to_owned(), theme.weak),
        [_, 0] if repaired && spaces.repaired == Repaired::Recomputed => {
            (format!("✓ {how}, each point computes what it needs again, just before it runs."), theme.good)
        }
        [_, 0] => (format!("✓ {how}, every arrow here points forward in time."), theme.good),
        [0, _] => (format!("✗ {how}, arrows of other points would point backward in time."), theme.bad),
        [drawn, all] => {
            let more = if all > drawn { " Other points have more." } else { "" };
            (format!("✗ {how}, {} here would point backward in time.{more}", words::counted(drawn, "arrow")), theme.bad)
        }
    }
}

fn keys(spaces: &Spaces, key: &Key, repaired: bool, theme: &Theme) -> Vec<legend::Key> {
    let (mut keys, nests) = (Vec::new(), key.1.nests());
    let sides = [(Sample::Dot(theme.source), theme.source), (Sample::Square(theme.destination), theme.destination)];
    for (side, (sample, hue)) in sides.into_iter().enumerate() {
        keys.push(sample.key(format!("iteration of nest {}", nests[side])));
        keys.extend(spaces.grids[side].is_split().then(|| Sample::Ring(hue).key("part split off")));
    }
    keys.push(Sample::Line(theme.good, Dash::Solid).key("dependence kept"));
    keys.push(Sample::Line(theme.bad, Dash::Solid).key("broken"));
    keys.extend(
        spaces.witness_points.map(|_| Sample::Ring(if repaired { theme.good } else { theme.bad }).key("witness")),
    );
    let windows = spaces.grids.each_ref().map(|grid| grid.window);
    let is_shared = windows.iter().all(|it| it.rows.unwrap_or(it.columns) < own_depth(key));
    keys.push(Sample::Nothing.key(match windows.iter().all(|it| it.rows.is_none()) {
        _ if !is_shared => "These loops are not shared: all round points run first.",
        true => "Time runs from left to right.",
        false => "Time runs in reading order: along each row, then down.",
    }));
    keys
}
