//! Runs the kernels, plots fused against unfused and the memory floor, and compares two runs.

use std::sync::Arc;

use egui::{Align2, Button, Color32, ComboBox, Pos2, Rect, Stroke, Ui, Vec2, pos2, vec2};
use fusescope_analyzer::Choice;
use fusescope_codegen::Backend;
use fusescope_words as words;

use super::View;
use crate::paint::drawing::{Dash, Drawing, Font};
use crate::paint::legend::Sample;
use crate::paint::table::{Cell, Column, Order, Row, Table};
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::job::Work;
use crate::state::memo::Memo;
use crate::state::model::Subject;
use crate::state::runs::{Run, Runs};
use crate::state::workspace::Workspace;

const BACKENDS: [(Option<Backend>, &str); 4] = [
    (None, "Best device"),
    (Some(Backend::Cuda), "With CUDA"),
    (Some(Backend::OpenCl), "With OpenCL"),
    (Some(Backend::Wgsl), "With WGSL"),
];
const BAR: f32 = 22.0;
const ROW: f32 = BAR + 8.0;
const TABLE_HEIGHT: f32 = 300.0;

/// The run on screen, and the one that it is compared with.
type Shown = [Option<Arc<Run>>; 2];

#[derive(Default)]
pub struct RunView {
    rows: Memo<Shown, Vec<Row<()>>>,
    order: Order,
}

pub fn button_ui(ui: &mut Ui, runs: &mut Runs, subject: &Subject) {
    if runs.job.is_busy() {
        ui.add_enabled(false, Button::new("Running…"));
    } else if widgets::primary(ui, "Run kernels").clicked() {
        runs.start(ui.ctx(), subject);
    }
}

fn tools_ui(ui: &mut Ui, runs: &mut Runs, subject: &Subject) {
    button_ui(ui, runs, subject);
    runs.options.backend = widgets::choice(ui, runs.options.backend, &BACKENDS).unwrap_or(runs.options.backend);
    ui.checkbox(&mut runs.options.exact, "Exact")
        .on_hover_text("Keep the order of reductions, and turn off fused multiply-add");
    if runs.kept.len() > 1 {
        widgets::right_aligned(ui, |ui| {
            picker_ui(ui, "Compared run", &runs.kept, &mut runs.compared, Some("nothing"));
            ui.label(widgets::weak("beside"));
            picker_ui(ui, "Shown run", &runs.kept, &mut runs.shown, None);
        });
    }
}

fn picker_ui(ui: &mut Ui, name: &str, kept: &[Arc<Run>], picked: &mut Option<Arc<Run>>, none: Option<&str>) {
    let text = picked.as_ref().map_or(none.unwrap_or_default().to_owned(), |run| format!("Run {}", run.number));
    let list = ComboBox::from_id_salt(name).width(72.0).selected_text(text).show_ui(ui, |ui| {
        none.into_iter().for_each(|none| _ = ui.selectable_value(picked, None, none));
        kept.iter().rev().for_each(|run| _ = ui.selectable_value(picked, Some(run.clone()), description(run)));
    });
    list.response.accessible_name(name);
}

/// What tells a run from others, such as `Run 2: opencl, exact, 1 pin`.
fn description(run: &Run) -> String {
    let forbids = run.options.decisions.iter().filter(|it| it.choice == Choice::Forbid).count();
    let decisions = [(run.options.decisions.len() - forbids, "pin"), (forbids, "forbid")];
    let decisions = decisions.into_iter().filter(|it| it.0 > 0).map(|(count, noun)| words::counted(count, noun));
    let sizes = run.options.params.iter().map(|(name, value)| format!("{name} = {value}"));
    let how = [run.report.target.to_string()].into_iter().chain(run.is_exact.then(|| "exact".to_owned()));
    format!("Run {}: {}", run.number, format::elide(&words::joined(how.chain(decisions).chain(sizes)), 80))
}

impl View for RunView {
    fn ui(&mut self, ui: &mut Ui, workspace: &mut Workspace, subject: &Subject) {
        let runs = &mut workspace.runs;
        widgets::toolbar(ui, "run tools", Theme::of(ui).canvas, |ui| tools_ui(ui, runs, subject));
        match (&runs.failure, runs.pair()) {
            (Some(why), [None, _]) => widgets::placeholder(ui, "The kernels did not run", &format::sentence(why)),
            (failure, [Some(run), other]) => {
                _ = egui::ScrollArea::vertical().show(ui, |ui| {
                    egui::Frame::new().inner_margin(egui::Margin::symmetric(20, 10)).show(ui, |ui| {
                        let failure =
                            failure.iter().map(|why| format::sentence(&format!("the last run failed: {why}")));
                        failure.for_each(|text| _ = ui.colored_label(Theme::of(ui).bad, text));
                        outcome_ui(ui, &run, other.as_deref(), subject);
                    });
                    self.kernels_ui(ui, run, other);
                })
            }
            _ => widgets::placeholder(
                ui,
                "Measure what fusion gains",
                "A run checks the fused kernels against the reference interpreter on seeded data. It then times them \
                 beside one kernel for each nest, and beside a plain copy of the same bytes.",
            ),
        }
    }

    fn picture(&self, workspace: &Workspace, theme: &'static Theme) -> Option<Drawing> {
        let runs = workspace.runs.pair();
        let notes = runs
            .iter()
            .flatten()
            .map(|run| format!("{}, of @{} on {}.", description(run), run.report.function, run.report.device));
        let notes = notes.map(|note| Sample::Nothing.key(note)).collect();
        let mut drawing = plot(760.0, runs[0].as_ref()?, runs[1].as_deref(), theme)?;
        drawing.visible = drawing.visible.expand2(vec2(16.0, 0.0));
        Some(drawing.with_legend(notes, theme))
    }

    fn work(&mut self) -> Vec<(&'static str, &mut dyn Work)> {
        Vec::new()
    }
}

impl RunView {
    fn kernels_ui(&mut self, ui: &mut Ui, run: Arc<Run>, other: Option<Arc<Run>>) {
        let other = other.filter(|other| other.has_text_of(&run));
        let titles: Vec<String> = [&run].into_iter().chain(&other).map(|it| format!("Run {}", it.number)).collect();
        let own = [
            Column::Text("No.", 44.0),
            Column::Rest("Kernel", 400.0),
            Column::Text("Shape", 80.0),
            Column::Figure("Predicted", 80.0),
        ];
        let columns: Vec<Column> =
            own.into_iter().chain(titles.iter().map(|title| Column::Figure(title, 80.0))).collect();
        self.order.by = self.order.by.min(columns.len() - 1);
        let rows = self.rows.get([Some(run.clone()), other.clone()], || kernel_rows(&run, other.as_deref()));
        let shown = &self.order.arrange(rows, |_| true);
        let size = vec2(ui.available_width(), (ROW * (rows.len() + 1) as f32).min(TABLE_HEIGHT));
        ui.allocate_ui(size, |ui| {
            Table { columns: &columns, rows, shown }.ui(ui, Some(&mut self.order), |()| false, false)
        });
    }
}

fn kernel_rows(run: &Run, other: Option<&Run>) -> Vec<Row<()>> {
    let others = other.map(|other| other.seconds_of(&run.prices));
    let kernels = run.report.per_kernel.iter().flatten().zip(&run.titles).enumerate();
    let rows = kernels.map(|(position, (kernel, title))| {
        let own = [Cell::new(position.to_string()).ranked(position as f64), Cell::new(title), Cell::new(&kernel.shape)];
        let times = [kernel.predicted_ms.map(|ms| ms / 1e3), Some(kernel.ms / 1e3)];
        let times = times.into_iter().chain(others.as_ref().map(|times| times[position]));
        let cells = own.into_iter().chain(times.map(|time| Cell::figure(time, words::duration))).collect();
        Row { of: (), name: kernel.name.clone(), cells }
    });
    rows.collect()
}

fn outcome_ui(ui: &mut Ui, run: &Run, other: Option<&Run>, subject: &Subject) {
    let (report, theme) = (&run.report, Theme::of(ui));
    ui.horizontal_wrapped(|ui| {
        if let Some(timings) = report.timings {
            let ratio = timings.unfused_ms / timings.fused_ms;
            ui.heading(format!("Fused runs at {ratio:.2}× the speed of unfused"));
        }
        match report.passed {
            true => widgets::badge(ui, ("✓ matches the interpreter", theme.good)),
            false => widgets::badge(ui, ("✗ differs from the interpreter", theme.bad)),
        };
        if report.timings.is_some_and(|timings| timings.fused_loses()) {
            widgets::badge(ui, ("slower fused", theme.caution));
        }
        if !run.is_current(subject) {
            widgets::badge(ui, ("from before your last change", theme.caution));
        }
    });
    widgets::prose(ui, widgets::weak(format!("{}, on {}", description(run), report.device)));
    other.into_iter().flat_map(|other| comparison(run, other)).for_each(|text| _ = widgets::prose(ui, text));
    report.mismatch.iter().for_each(|mismatch| _ = widgets::prose(ui, format::sentence(mismatch)));
    let mut notes = Vec::new();
    if let Some((drawing, timings)) = plot(ui.available_width().min(900.0), run, other, theme).zip(report.timings) {
        let (rect, _) = ui.allocate_exact_size(drawing.visible.size(), egui::Sense::hover());
        drawing.paint(ui.painter(), egui::emath::TSTransform::from_translation(rect.min.to_vec2()));
        notes.push(format!(
            "Medians of device time. The floor moves each input and output once at {:.1} GB/s, the speed of a plain \
             copy here.",
            timings.copy_gbps
        ));
    }
    if let Some((error, tolerance)) = report.max_error.zip(report.tolerance) {
        notes.push(format!("The largest error is {error:.1e}, and {tolerance:.1e} would pass."));
    }
    if !run.chosen.is_empty() {
        let chosen = words::joined(run.chosen.iter().map(|(name, value)| format!("{name} = {value}")));
        notes.push(format!("The run chose {chosen}."));
    }
    widgets::prose(ui, widgets::weak(notes.join(" ")).small());
}

fn comparison(run: &Run, other: &Run) -> Option<String> {
    let ratio = run.report.timings?.fused_ms / other.report.timings?.fused_ms;
    let differences = [
        (!run.has_text_of(other), "another text or function"),
        (run.report.device != other.report.device, &other.report.device),
    ];
    let differences: String = differences.into_iter().filter(|it| it.0).map(|it| format!(", on {}", it.1)).collect();
    Some(format!("It takes {ratio:.2}× the time of {}{differences}.", description(other)))
}

fn plot(width: f32, run: &Run, other: Option<&Run>, theme: &Theme) -> Option<Drawing> {
    let (report, timings) = (&run.report, run.report.timings?);
    let bar = |name: &str, kernels: usize, ms: f64, hue: Color32| {
        (format!("{name}, {}", words::counted(kernels, "kernel")), ms, hue)
    };
    let mut bars = vec![
        bar("Unfused", report.unfused_kernels, timings.unfused_ms, theme.faint),
        bar("Fused", report.kernels, timings.fused_ms, theme.good),
    ];
    let compared = |it: &Run| {
        Some(bar(&format!("Run {}", it.number), it.report.kernels, it.report.timings?.fused_ms, theme.keyword))
    };
    bars.extend(other.and_then(compared));
    bars.push(("Memory floor".to_owned(), timings.floor_ms, theme.accent));
    let height = bars.len() as f32 * ROW + 8.0;
    let mut drawing = Drawing::new(Rect::from_min_size(Pos2::ZERO, vec2(width, height)), 1.0);
    let (left, longest) = (150.0, bars.iter().map(|bar| bar.1).fold(f64::MIN_POSITIVE, f64::max));
    let x = |time: f64| left + (time / longest) as f32 * (width - left - 90.0);
    for (row, (name, time, hue)) in bars.into_iter().enumerate() {
        let top = 8.0 + row as f32 * ROW;
        let bar = Rect::from_min_max(pos2(left, top), pos2(x(time).max(left + 1.0), top + BAR));
        drawing.rect(bar, 3.0, hue, Stroke::NONE);
        let (beside, time) = (Vec2::X * 10.0, words::duration(time / 1e3));
        drawing.text(bar.left_center() - beside, Align2::RIGHT_CENTER, name, Font::Plain(13.0), theme.text);
        drawing.text(bar.right_center() + beside, Align2::LEFT_CENTER, time, Font::Bold(13.0), theme.text);
    }
    let floor = x(timings.floor_ms);
    drawing.line(vec![pos2(floor, 2.0), pos2(floor, height - 2.0)], (1.0, theme.text), Dash::Dashed);
    Some(drawing)
}
