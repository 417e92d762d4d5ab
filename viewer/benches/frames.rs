//! Times frames with 2,000 nests loaded, the way of a model to the screen, and that of a pin to its effect.
//!
//! A frame is the UI thread's CPU time for input, widgets and tessellation at 1920×1080: all but the GPU's work.

use std::path::Path;
use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};
use eframe::App as _;
use egui::{Event, Key, Modifiers, Pos2, RawInput, Rect, pos2, vec2};
use fusescope_analysis::session::Session;
use fusescope_analyzer::{Options, Target};
use fusescope_viewer::{App, Before};

/// As in the `fusescope` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const NESTS: usize = 2000;
const FRAMES: usize = 200;
const RESNET: &str = "../../shared/corpus/models/linalg/resnet50.mlir";
const MINILM: &str = "../../shared/workloads/linalg/minilm.mlir";
const PINS: usize = 5;
const MIDDLE: Pos2 = pos2(700.0, 400.0);

struct Window {
    ctx: egui::Context,
    app: App,
    frames: u32,
    /// The widgets of the last frame, while a screen reader listens.
    widgets: Vec<(String, Pos2)>,
}

impl Window {
    fn open(session: Session) -> Self {
        let ctx = egui::Context::default();
        let mut app = App::new(&eframe::CreationContext::_new_kittest(ctx.clone()));
        app.open(&ctx, session, None);
        let mut window = Self { ctx, app, frames: 0, widgets: Vec::new() };
        window.settle(Vec::new());
        window
    }

    /// Returns the CPU time, and whether the window wants another frame.
    fn frame(&mut self, events: Vec<Event>) -> (Duration, bool) {
        self.frames += 1;
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, vec2(1920.0, 1080.0)));
        let input = RawInput { screen_rect, events, time: Some(f64::from(self.frames) / 60.0), ..RawInput::default() };
        let start = ThreadTime::now();
        let mut output = self.ctx.run_ui(input, |ui| self.app.ui(ui, &mut eframe::Frame::_new_kittest()));
        std::hint::black_box(self.ctx.tessellate(output.shapes, output.pixels_per_point));
        output.textures_delta.clear();
        let nodes = output.platform_output.accesskit_update.iter().flat_map(|it| &it.nodes);
        let widget = |(_, node): &(_, egui::accesskit::Node)| {
            let (name, bounds) = (node.label().or(node.value())?, node.bounds()?);
            Some((name.to_owned(), pos2((bounds.x0 + bounds.x1) as f32, (bounds.y0 + bounds.y1) as f32) / 2.0))
        };
        self.widgets = nodes.filter_map(widget).collect();
        (start.elapsed(), output.viewport_output.values().any(|it| it.repaint_delay < Duration::MAX))
    }

    fn settle(&mut self, mut events: Vec<Event>) {
        while self.frame(std::mem::take(&mut events)).1 || self.app.is_busy() {
            std::thread::sleep(Duration::from_millis(if self.app.is_busy() { 16 } else { 0 }));
        }
    }

    fn press(&mut self, modifiers: Modifiers, key: Key) {
        let event = |pressed| Event::Key { key, physical_key: None, pressed, repeat: false, modifiers };
        self.settle(vec![event(true), event(false)]);
    }

    fn place_of(&self, start: &str) -> Option<Pos2> {
        self.widgets.iter().rfind(|(name, _)| name.starts_with(start)).map(|it| it.1)
    }

    /// The events that click the last widget whose name starts so.
    fn clicking(&mut self, start: &str) -> Vec<Event> {
        self.ctx.enable_accesskit();
        self.settle(Vec::new());
        let pos = self.place_of(start).unwrap_or_else(|| panic!("there is no {start}"));
        let (button, modifiers) = (egui::PointerButton::Primary, Modifiers::NONE);
        self.settle(vec![Event::PointerMoved(pos)]);
        [true, false].map(|pressed| Event::PointerButton { pos, button, pressed, modifiers }).into()
    }

    fn click(&mut self, start: &str) {
        let events = self.clicking(start);
        self.ctx.disable_accesskit();
        self.settle(events);
    }

    /// The pointer moves in every frame, with `extra`.
    fn measure(&mut self, name: &str, extra: impl Fn(usize) -> Option<Event>) {
        let events = |frame: usize| {
            let at = MIDDLE + vec2((frame * 7 % 400) as f32 - 200.0, (frame * 3 % 160) as f32 - 80.0);
            [Event::PointerMoved(at)].into_iter().chain(extra(frame)).collect()
        };
        let mut times: Vec<f64> = (0..FRAMES).map(|frame| self.frame(events(frame)).0.as_secs_f64() * 1e3).collect();
        times.sort_by(f64::total_cmp);
        println!("| {name} | {:.2} | {:.2} | {:.2} |", times[FRAMES / 2], times[FRAMES * 95 / 100], times[FRAMES - 1]);
    }
}

/// A chain in which every fourth nest is a sum that the next cannot fuse with, and a skip connection passes it.
fn program() -> String {
    let mut text = String::from("func.func @chain(%t0: memref<256xf32>, %out: memref<256xf32>) {\n");
    text += "  %zero = arith.constant 0.0 : f32\n";
    let mut last = 0;
    for nest in 1..=NESTS {
        let target = if nest == NESTS { "%out".to_owned() } else { format!("%t{nest}") };
        let (sum, element) = (format!("%sum{}[] : memref<f32>", nest / 4), format!("{target}[%i] : memref<256xf32>"));
        let (other, store) = match nest % 4 {
            2 => (sum.clone(), sum.clone()),
            3 => (sum.clone(), element),
            _ => (format!("%t{}[%i] : memref<256xf32>", nest.saturating_sub(4)), element),
        };
        if nest % 4 == 2 {
            text += &format!("  %sum{} = memref.alloc() : memref<f32>\n  affine.store %zero, {sum}\n", nest / 4);
        } else if nest != NESTS {
            text += &format!("  {target} = memref.alloc() : memref<256xf32>\n");
        }
        text += &format!(
            "  affine.for %i = 0 to 256 {{\n    %a = affine.load %t{last}[%i] : memref<256xf32>\n    \
             %b = affine.load {other}\n    %c = arith.addf %a, %b : f32\n    affine.store %c, {store}\n  }}\n"
        );
        last = if nest % 4 == 2 { last } else { nest };
    }
    text + "  return\n}\n"
}

fn frames() {
    println!("| view, with {NESTS} nests | median frame, ms | 95th percentile | slowest |\n|---|---:|---:|---:|");
    let wheel = |frame: usize| {
        let (unit, phase) = (egui::MouseWheelUnit::Point, egui::TouchPhase::Move);
        let delta = vec2(0.0, if frame < FRAMES / 2 { -40.0 } else { 40.0 });
        Some(Event::MouseWheel {
            unit,
            delta,
            phase,
            source: egui::MouseWheelSource::Unknown,
            modifiers: Modifiers::NONE,
        })
    };
    let zoom = |frame: usize| Some(Event::Zoom(if frame < FRAMES / 2 { 1.03 } else { 1.0 / 1.03 }));
    let mut session = Session::new(None, program(), Options::default());
    Window::open(session.clone()).measure("graph, layers and groups folded", |_| None);
    session.view.folds_repeats = Some(false);
    Window::open(session.clone()).measure("graph, groups folded", |_| None);
    session.view.flipped_groups = (0..NESTS).collect();
    let mut window = Window::open(session);
    window.measure("graph, all unfolded", |_| None);
    window.measure("graph, all unfolded, zooming in and out", zoom);
    for (key, name) in [(Key::Num2, "loops, scrolling"), (Key::Num4, "candidates, scrolling")] {
        window.press(Modifiers::COMMAND, key);
        window.measure(name, wheel);
    }
    window.press(Modifiers::COMMAND, Key::Num6);
    for (page, name) in [("Table", "kernels, scrolling"), ("Buffers", "buffers, scrolling"), ("Roofline", "roofline")] {
        window.click(page);
        window.measure(name, wheel);
    }
    window.press(Modifiers::COMMAND, Key::Num3);
    window.measure("iterations, hovering", |_| None);
    window.app.compare(Before { name: "before".to_owned(), text: program().replace("%a, %b", "%b, %a").into() });
    window.settle(Vec::new());
    window.measure("passes, with a diff of every nest", wheel);
}

fn load(file: &str) -> Option<Session> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    Session::load(&path).inspect_err(|_| eprintln!("{} is absent, so it is not timed", path.display())).ok()
}

fn first_sight() {
    let (wall, cpu) = (Instant::now(), ProcessTime::now());
    let Some(mut session) = load(RESNET) else { return };
    session.options.target = Target::Gpu;
    let mut window = Window::open(session);
    let (wall, cpu) = (wall.elapsed().as_secs_f64(), cpu.elapsed().as_secs_f64());
    let repaints = (0..FRAMES).filter(|_| window.frame(Vec::new()).1).count();
    println!(
        "\n| file | graph and kernels on screen after, s | CPU of all threads, s | repaints asked for when idle |"
    );
    println!("|---|---:|---:|---:|\n| resnet50 | {wall:.2} | {cpu:.2} | {repaints} |");
}

/// Pins each of the costliest pairs that stay apart, and waits until the side panel says what that did.
fn pins() {
    let Some(mut session) = load(MINILM) else { return };
    println!("\n| from a pin on MiniLM to its effect | median of {PINS} pairs, s | slowest |\n|---|---:|---:|");
    for (target, name) in [(Target::Cpu, "loops"), (Target::Gpu, "kernels")] {
        session.options.target = target;
        let mut window = Window::open(session.clone());
        let pin = |_| {
            window.press(Modifiers::NONE, Key::F8);
            let (mut events, start) = (window.clicking("Pin"), Instant::now());
            while window.place_of("After pin").is_none() {
                window.frame(std::mem::take(&mut events));
                std::thread::sleep(Duration::from_millis(16));
            }
            let seconds = start.elapsed().as_secs_f64();
            window.press(Modifiers::COMMAND, Key::Z);
            seconds
        };
        let mut times: Vec<f64> = (0..PINS).map(pin).collect();
        times.sort_by(f64::total_cmp);
        println!("| {name} | {:.2} | {:.2} |", times[PINS / 2], times[PINS - 1]);
    }
}

fn main() {
    frames();
    first_sight();
    pins();
}
