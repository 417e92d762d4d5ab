//! The graph of nests, with the plan's groups and its refusals.

mod draw;
mod labels;
mod layered;
mod minimap;
mod scene;
mod tooltip;

use egui::{CursorIcon, Key, Rect, Response, Role, Sense, Ui, WidgetInfo, vec2};
use fusescope_analyzer::report::DependenceKind;
use fusescope_words as words;

use super::View;
use crate::paint::camera::Camera;
use crate::paint::drawing::{Dash, Drawing};
use crate::paint::legend::{self, Key as Entry, Sample};
use crate::paint::theme::{self, Theme};
use crate::paint::{format, widgets};
use crate::state::job::{Job, Watch, Work};
use crate::state::memo::Memo;
use crate::state::model::Subject;
use crate::state::pairs::Fate;
use crate::state::view::{Selection, ViewState};
use crate::state::workspace::Workspace;
use draw::{Hit, Look};
pub use scene::is_folded;
use scene::{Folding, Kind, Scene};

/// A panel's size counts in steps this large, so that resizing it seldom lays the graph out again.
const ROOM_STEP: f32 = 80.0;
/// Screen readers hear of each box only while there are this few.
const MOST_ANNOUNCED: usize = 64;

#[derive(Default)]
pub struct GraphView {
    scene: Job<(Subject, Folding, egui::Vec2), Scene>,
    search: String,
    matches: Memo<(Subject, String), Vec<usize>>,
    /// The selection that was last brought on screen.
    followed: Option<Selection>,
    /// A nest to zoom in on, once the scene is up to date.
    focus: Option<usize>,
    /// What the camera last looked at.
    seen: Option<(Subject, Folding)>,
    /// Boxes are not coloured by their time.
    is_plain: bool,
}

impl View for GraphView {
    fn ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
        let view = &mut workspace.view;
        let mut zoom = None;
        widgets::toolbar(ui, "graph tools", Theme::of(ui).canvas, |ui| zoom = self.tools_ui(ui, view, subject));
        legend::ui(ui, "graph legend", self.legend(subject, Theme::of(ui)));
        let room = ((ui.available_size() / ROOM_STEP).round() * ROOM_STEP).max(vec2(400.0, 240.0));
        self.scene.request(ui.ctx(), (subject.clone(), Folding::of(view), room), || {
            let (subject, folding) = (subject.clone(), Folding::of(view));
            move |_: &Watch| Ok(Scene::new(&subject, &folding, room))
        });
        if subject.report().nests.is_empty() {
            return widgets::placeholder(ui, "No loop nests", "This function has no loops or linalg operations.");
        }
        let (screen, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Graph of nests"));
        self.keep_in_sight(view, screen);
        self.follow(view, screen);
        let Some(((shown, ..), scene)) = self.scene.latest() else { return };
        let before = view.camera.unwrap_or_else(|| Camera::fitting(scene.bounds, screen));
        let camera = zoom.map_or(before, |factor| before.zoomed(factor, before.centre)).steered(ui, &response);
        if camera != before {
            view.camera = Some(camera);
        }
        let to_screen = camera.to_screen(screen);
        let pointer = response.hover_pos().filter(|_| !response.dragged() && shown == subject);
        let hovered = pointer.and_then(|at| draw::hit(scene, to_screen.inverse() * at, 7.0 / camera.zoom));
        let (hottest, selected) = (self.hottest(shown, scene), &view.selection.nests());
        let (matches, selection) = (matches(&mut self.matches, shown, &self.search), view.selection);
        let look = Look { subject: shown, theme: Theme::of(ui), selection, selected, hovered, matches, hottest };
        let mut drawing = Drawing::new(to_screen.inverse() * screen, camera.zoom);
        look.draw(&mut drawing, scene);
        announce(ui, scene, &drawing, to_screen);
        drawing.paint(&ui.painter_at(screen), to_screen);
        if let Some(centre) = minimap::ui(ui, scene, screen, to_screen.inverse() * screen) {
            view.camera = Some(Camera { centre, ..camera });
        }
        self.focus = respond(response, view, shown, scene, hovered).or(self.focus);
        // What is clicked is on screen already, and must stay where it is for a second click.
        self.followed.iter_mut().filter(|_| view.selection != selection).for_each(|it| *it = view.selection);
    }

    fn picture(&self, workspace: &Workspace, theme: &'static Theme) -> Option<Drawing> {
        let ((subject, ..), scene) = self.scene.latest()?;
        let mut drawing = Drawing::new(scene.bounds.expand(32.0), 1.0);
        let (selection, hottest) = (workspace.view.selection, self.hottest(subject, scene));
        let look =
            Look { subject, theme, selection, selected: &selection.nests(), hovered: None, matches: None, hottest };
        look.draw(&mut drawing, scene);
        Some(drawing.with_legend(self.legend(subject, theme), theme))
    }

    fn work(&mut self) -> Vec<(&'static str, &mut dyn Work)> {
        vec![("Laying out the graph", &mut self.scene)]
    }
}

impl GraphView {
    /// Returns a factor to zoom by.
    fn tools_ui(&mut self, ui: &mut Ui, view: &mut ViewState, subject: &Subject) -> Option<f32> {
        let field = widgets::search_field(ui, &mut self.search, "Find a nest or buffer", 170.0);
        if let Some(found) = matches(&mut self.matches, subject, &self.search) {
            ui.label(widgets::weak(words::counted(found.len(), "nest")));
            let entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
            if !found.is_empty() && (ui.button("Next").clicked() || entered) {
                let after = view.selection.nests().first().map_or(0, |now| found.partition_point(|nest| nest <= now));
                let next = found[after % found.len()];
                view.select(Selection::Nest(next));
                self.focus = Some(next);
                field.request_focus();
            }
        }
        let mut zoom = None;
        widgets::right_aligned(ui, |ui| {
            if ui.button("Fit").clicked() {
                view.camera = None;
            }
            for (sign, name, factor) in [("+", "Zoom in", 1.5), ("−", "Zoom out", 1.0 / 1.5)] {
                zoom = ui.button(sign).accessible_name(name).on_hover_text(name).clicked().then_some(factor).or(zoom);
            }
            for (name, folded) in [("Unfold all", false), ("Fold all", true)] {
                if ui.button(name).clicked() {
                    let flips = folded != scene::folds_by_default(subject);
                    view.flipped = (0..subject.report().nests.len()).filter(|_| flips).collect();
                    view.camera = None;
                }
            }
            if !subject.report().repeats.is_empty() && ui.checkbox(&mut view.shows_repeats, "Each layer").changed() {
                view.camera = None;
            }
            if has_shares(subject) {
                let mut is_coloured = !self.is_plain;
                ui.checkbox(&mut is_coloured, "Colour by time");
                self.is_plain = !is_coloured;
            }
        });
        zoom
    }

    fn shows_heat(&self, subject: &Subject) -> bool {
        !self.is_plain && has_shares(subject)
    }

    fn hottest(&self, subject: &Subject, scene: &Scene) -> Option<f64> {
        self.shows_heat(subject).then_some(scene.most_seconds)
    }

    fn legend(&self, subject: &Subject, theme: &Theme) -> Vec<Entry> {
        let fates = [Fate::Fused, Fate::Declined, Fate::Illegal, Fate::Unknown].map(|fate| theme.fate(fate));
        let kinds = [DependenceKind::Flow, DependenceKind::Anti, DependenceKind::Output].map(theme::dependence);
        let mut keys: Vec<Entry> = fates.map(|(name, hue)| Sample::Line(hue, Dash::Solid).key(name)).into();
        keys.extend(kinds.map(|(name, dash)| Sample::Line(theme.weak, dash).key(name)));
        keys.push(Sample::Square(theme.wash(theme.accent, 0.5)).key("inputs, weights"));
        keys.extend(self.shows_heat(subject).then(|| Sample::Square(theme.heat(1.0)).key("time")));
        keys
    }

    /// A new plan is laid out anew, so the camera may be left looking at nothing.
    fn keep_in_sight(&mut self, view: &mut ViewState, screen: Rect) {
        let Some(((subject, folding, _), scene)) = self.scene.latest().filter(|_| self.scene.current().is_some())
        else {
            return;
        };
        if self.seen.as_ref().is_some_and(|seen| (&seen.0, &seen.1) == (subject, folding)) {
            return;
        }
        let target = |subject: &Subject| subject.report().plan.target;
        let is_other_plan =
            self.seen.replace((subject.clone(), folding.clone())).is_some_and(|it| target(&it.0) != target(subject));
        let is_lost = |camera: &mut Camera| {
            let visible = camera.to_screen(screen).inverse() * screen;
            !scene.nodes.iter().any(|node| !node.stands_for().is_empty() && visible.contains(node.rect.center()))
        };
        if view.camera.take_if(|camera| is_other_plan || is_lost(camera)).is_some() {
            self.focus = self.focus.or(view.selection.nests().last().copied());
        }
    }

    /// Brings a selection that was made elsewhere on screen, large enough to read.
    fn follow(&mut self, view: &mut ViewState, screen: Rect) {
        let Some(scene) = self.scene.current() else { return };
        let is_new = self.followed.replace(view.selection).is_some_and(|old| old.nests() != view.selection.nests());
        let nests =
            self.focus.take().map_or_else(|| if is_new { view.selection.nests() } else { vec![] }, |it| vec![it]);
        let rect_of = |nest: &usize| scene.nodes.iter().find(|node| node.holds(*nest)).map(|it| it.rect);
        let Some(wanted) = nests.iter().filter_map(rect_of).reduce(Rect::union) else { return };
        let camera = view.camera.unwrap_or_else(|| Camera::fitting(scene.bounds, screen));
        let readable = Camera::fitting(wanted.expand(40.0), screen).zoom.min(0.9);
        if camera.zoom < readable.min(0.5) || !screen.contains_rect(camera.to_screen(screen) * wanted) {
            view.camera = Some(Camera::new(wanted.center(), readable));
        }
    }
}

fn has_shares(subject: &Subject) -> bool {
    subject.report().plan.kernels.as_ref().is_some_and(|kernels| kernels.len() > 1)
}

/// Returns a nest that should stay on screen.
fn respond(
    response: Response,
    view: &mut ViewState,
    subject: &Subject,
    scene: &Scene,
    hit: Option<Hit>,
) -> Option<usize> {
    let (clicked, is_double) = (response.clicked(), response.double_clicked());
    let Some(hit) = hit else {
        if clicked {
            view.select(Selection::Nothing);
        }
        return None;
    };
    response
        .on_hover_cursor(CursorIcon::PointingHand)
        .on_hover_ui_at_pointer(|ui| tooltip::ui(ui, subject, scene, hit));
    match hit {
        _ if !clicked => {}
        Hit::Edge(edge) => view.select(Selection::Fusion(scene.edges[edge].fusions[0])),
        Hit::Node(node) => match &scene.nodes[node].kind {
            &(Kind::Nest(nest) | Kind::Around(nest)) => view.select(Selection::Nest(nest)),
            Kind::Inputs(..) => view.select(Selection::Nest(scene.nodes[node].main)),
            Kind::Group { nests, .. } => {
                // A nest that is recomputed stands in other groups too.
                let is_own = |nest: &usize| subject.group(*nest).is_some_and(|(_, all)| all.last() == nests.last());
                view.select(subject.loop_of(Some(scene.nodes[node].main).filter(is_own).unwrap_or(*nests.last()?)));
                if is_double {
                    view.flip(*nests.last()?);
                    return Some(nests[nests.len() / 2]);
                }
            }
        },
    }
    None
}

/// `None` without a search.
fn matches<'a>(
    memo: &'a mut Memo<(Subject, String), Vec<usize>>,
    subject: &Subject,
    search: &str,
) -> Option<&'a [usize]> {
    let search = Some(search.trim().to_lowercase()).filter(|search| !search.is_empty())?;
    let find = || {
        let nests = 0..subject.report().nests.len();
        match search.parse::<usize>() {
            Ok(id) => nests.filter(|&nest| nest == id).collect(),
            Err(_) => nests.filter(|&nest| subject.caption(nest).words.contains(&search)).collect(),
        }
    };
    Some(memo.get((subject.clone(), search.clone()), find))
}

fn announce(ui: &Ui, scene: &Scene, drawing: &Drawing, to_screen: egui::emath::TSTransform) {
    let nodes = scene.nodes.iter().filter(|node| drawing.shows(node.rect)).map(|node| {
        let name = match &node.kind {
            Kind::Nest(nest) | Kind::Around(nest) => format!("Box of nest {nest}"),
            Kind::Group { nests, .. } => format!("Group of nests {}", words::runs(nests)),
            Kind::Inputs(_, text) => return (node.rect, format!("Nest {} reads {text}", node.main)),
        };
        (node.rect.with_max_y(node.rect.top() + scene::HEADER), name + &format::times(node.count))
    });
    let edges = scene.edges.iter().filter_map(|edge| {
        let (rect, fusion) = (edge.label.filter(|&rect| drawing.shows(rect))?, edge.fusions[0]);
        Some((rect, format!("Edge from nest {} to nest {}: {}", fusion.source, fusion.destination, edge.buffers)))
    });
    let parts: Vec<_> = nodes.chain(edges).take(MOST_ANNOUNCED + 1).collect();
    for (position, (rect, name)) in parts.iter().enumerate().filter(|_| parts.len() <= MOST_ANNOUNCED) {
        let part = ui.interact(to_screen * *rect, ui.scope_id().with(("part", position)), Sense::hover());
        part.widget_info(|| WidgetInfo::labeled(Role::Label, true, name));
    }
}
