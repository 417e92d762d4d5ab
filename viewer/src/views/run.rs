//! Runs the kernels, and plots fused against unfused and the memory floor.

use egui::{Align2, Button, Pos2, Rect, Stroke, Ui, Vec2, pos2, vec2};
use fusescope_codegen::Backend;
use fusescope_interp::Inputs;
use fusescope_planner::Settings;
use fusescope_run::{RunOptions, RunReport, Timings};
use fusescope_words as words;

use super::View;
use crate::paint::drawing::{Dash, Drawing, Font};
use crate::paint::theme::Theme;
use crate::paint::{format, widgets};
use crate::state::job::{Job, Status, Watch, Work};
use crate::state::model::Subject;
use crate::state::workspace::Workspace;

const BACKENDS: [(Option<Backend>, &str); 4] = [
    (None, "Best device"),
    (Some(Backend::Cuda), "With CUDA"),
    (Some(Backend::OpenCl), "With OpenCL"),
    (Some(Backend::Wgsl), "With WGSL"),
];
const SEED: u64 = 0;
const BAR: f32 = 30.0;
const PLOT_HEIGHT: f32 = 3.0 * (BAR + 12.0) + 16.0;

#[derive(Default)]
pub struct RunView {
    /// The number counts the runs that were asked for.
    run: Job<(Subject, RunOptions, usize), Finished>,
    options: RunOptions,
    asked: Option<(Subject, RunOptions, usize)>,
}

struct Finished {
    report: RunReport,
    /// The sizes and scalars that nothing had set.
    chosen: Vec<(String, String)>,
}

impl RunView {
    pub fn start(&mut self, subject: &Subject) {
        let count = self.asked.as_ref().map_or(0, |(.., count)| count + 1);
        self.asked = Some((subject.clone(), self.options.clone(), count));
    }

    fn tools_ui(&mut self, ui: &mut Ui, subject: &Subject) {
        if self.run.is_busy() {
            ui.add_enabled(false, Button::new("Running…"));
        } else if widgets::primary(ui, "Run kernels").clicked() {
            self.start(subject);
        }
        self.options.backend = widgets::choice(ui, self.options.backend, &BACKENDS).unwrap_or(self.options.backend);
        ui.checkbox(&mut self.options.exact, "Exact")
            .on_hover_text("Keep the order of reductions, and turn off fused multiply-add");
    }
}

fn run(subject: &Subject, mut options: RunOptions, watch: &Watch) -> Result<Finished, String> {
    let (program, settings) = (subject.program(), Settings { machine: None, ..subject.settings() });
    let inputs = Inputs::choose(program, &subject.analysis().options.params, Vec::new(), SEED);
    let inputs = inputs.map_err(|error| format!("line {}: {error}", error.at.line))?;
    options.bench = true;
    let run = fusescope_run::run(program, &settings, &inputs, &options, &mut |it| watch.go_on(it.done, it.total));
    Ok(Finished { report: run.map_err(super::panes::kernel_error)?.report, chosen: inputs.chosen })
}

impl View for RunView {
    fn ui(&mut self, ui: &mut Ui, _: &mut Workspace, subject: &Subject) {
        let theme = Theme::of(ui);
        widgets::toolbar(ui, "run tools", theme.canvas, |ui| self.tools_ui(ui, subject));
        if let Some(asked) = self.asked.clone() {
            self.run.request(ui.ctx(), asked.clone(), || move |watch: &Watch| run(&asked.0, asked.1, watch));
        }
        match (self.run.status(), self.run.latest()) {
            (Status::Failed(why), _) => widgets::placeholder(ui, "The kernels did not run", &format::sentence(&why)),
            (_, Some(((ran, ..), finished))) => {
                let frame = egui::Frame::new().inner_margin(egui::Margin::symmetric(20, 14));
                egui::ScrollArea::vertical().show(ui, |ui| frame.show(ui, |ui| finished.ui(ui, ran == subject)));
            }
            _ => widgets::placeholder(
                ui,
                "Measure what fusion gains",
                "A run checks the fused kernels against the reference interpreter on seeded data. It then times them \
                 beside one kernel for each nest, and beside a plain copy of the same bytes.",
            ),
        }
    }

    fn picture(&self, _: &Workspace, theme: &'static Theme) -> Option<Drawing> {
        let report = &self.run.latest()?.1.report;
        let mut drawing = Drawing::new(Rect::from_min_max(pos2(-16.0, -36.0), pos2(776.0, PLOT_HEIGHT + 8.0)), 1.0);
        let title = format!("@{} on {}", report.function, report.device);
        drawing.text(pos2(0.0, -16.0), Align2::LEFT_CENTER, title, Font::Bold(13.0), theme.text);
        plot(&mut drawing, 760.0, report, &report.timings?, theme);
        Some(drawing)
    }

    fn work(&mut self) -> (&'static str, &mut dyn Work) {
        ("Running kernels", &mut self.run)
    }
}

impl Finished {
    fn ui(&self, ui: &mut Ui, is_current: bool) {
        let (report, theme) = (&self.report, Theme::of(ui));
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
            if !is_current {
                widgets::badge(ui, ("from before your last change", theme.caution));
            }
        });
        widgets::prose(ui, widgets::weak(format!("{}, with {}", report.device, report.target)));
        report.mismatch.iter().for_each(|mismatch| _ = widgets::prose(ui, format::sentence(mismatch)));
        if let Some(timings) = &report.timings {
            let (rect, _) =
                ui.allocate_exact_size(vec2(ui.available_width().min(900.0), PLOT_HEIGHT), egui::Sense::hover());
            let mut drawing = Drawing::new(Rect::from_min_size(Pos2::ZERO, rect.size()), 1.0);
            plot(&mut drawing, rect.width(), report, timings, theme);
            drawing.paint(ui.painter(), egui::emath::TSTransform::from_translation(rect.min.to_vec2()));
            let floor = format!(
                "Medians of device time. The floor moves each input and output once at {:.1} GB/s, the speed of a \
                 plain copy here.",
                timings.copy_gbps
            );
            widgets::prose(ui, widgets::weak(floor));
        }
        if let Some((error, tolerance)) = report.max_error.zip(report.tolerance) {
            let error = format!("The largest error is {error:.1e}, and {tolerance:.1e} would pass.");
            widgets::prose(ui, widgets::weak(error));
        }
        if !self.chosen.is_empty() {
            let chosen = words::joined(self.chosen.iter().map(|(name, value)| format!("{name} = {value}")));
            widgets::prose(ui, widgets::weak(format!("The run chose {chosen}.")));
        }
    }
}

fn plot(drawing: &mut Drawing, width: f32, report: &RunReport, timings: &Timings, theme: &Theme) {
    let bars = [
        (format!("Unfused, {}", words::counted(report.unfused_kernels, "kernel")), timings.unfused_ms, theme.faint),
        (format!("Fused, {}", words::counted(report.kernels, "kernel")), timings.fused_ms, theme.good),
        ("Memory floor".to_owned(), timings.floor_ms, theme.accent),
    ];
    let (left, longest) = (140.0, bars.iter().map(|bar| bar.1).fold(f64::MIN_POSITIVE, f64::max));
    let x = |time: f64| left + (time / longest) as f32 * (width - left - 90.0);
    for (row, (name, time, hue)) in bars.into_iter().enumerate() {
        let top = 14.0 + row as f32 * (BAR + 12.0);
        let bar = Rect::from_min_max(pos2(left, top), pos2(x(time).max(left + 1.0), top + BAR));
        drawing.rect(bar, 3.0, hue, Stroke::NONE);
        let beside = Vec2::X * 10.0;
        drawing.text(bar.left_center() - beside, Align2::RIGHT_CENTER, name, Font::Plain(13.0), theme.text);
        drawing.text(
            bar.right_center() + beside,
            Align2::LEFT_CENTER,
            words::duration(time / 1e3),
            Font::Bold(13.0),
            theme.text,
        );
    }
    let floor = x(timings.floor_ms);
    drawing.line(vec![pos2(floor, 6.0), pos2(floor, PLOT_HEIGHT - 6.0)], (1.0, theme.text), Dash::Dashed);
}
