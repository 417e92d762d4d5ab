//! Drives the viewer by its labels, without a display. The tests, the screenshots and the benchmark share it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use egui::{Key, Modifiers, Vec2};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};
use fusescope_analysis::session::Session;
use fusescope_analyzer::Options;
use fusescope_viewer::App;

/// Only a window that is stuck takes this long.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Window {
    pub harness: Harness<'static, App>,
}

impl Window {
    pub fn new(size: Vec2, theme: egui::Theme) -> Self {
        let builder = Harness::builder().with_size(size).with_theme(theme).with_render_cursor(false);
        let mut window = Self { harness: builder.with_step_dt(0.05).build_eframe(|context| App::new(context)) };
        window.harness.state_mut().choose_files_with(|_| None);
        window.settle();
        window
    }

    pub fn open_text(&mut self, path: Option<&Path>, text: &str) {
        self.open(Session::new(path.map(PathBuf::from), text.into(), Options::default()));
    }

    pub fn open(&mut self, session: Session) {
        let ctx = self.harness.ctx.clone();
        self.harness.state_mut().open(&ctx, session, None);
        self.settle();
    }

    /// Runs frames until no thread is at work and the window asks for no further frame.
    pub fn settle(&mut self) {
        let start = Instant::now();
        loop {
            self.harness.step();
            let is_still = self.harness.output().viewport_output.values().all(|it| it.repaint_delay == Duration::MAX);
            if self.harness.state_mut().is_busy() {
                std::thread::sleep(Duration::from_millis(40));
            } else if is_still {
                return self.harness.check_accessibility();
            }
            assert!(start.elapsed() < PATIENCE, "the window keeps repainting: {:?}", self.harness.ctx.repaint_causes());
        }
    }

    /// Of several widgets with one label, the last.
    #[track_caller]
    pub fn click(&mut self, label: &str) {
        if !self.harness.ctx.content_rect().shrink(24.0).contains(self.node(label).rect().center()) {
            self.node(label).scroll_to_me();
            self.settle();
        }
        self.node(label).click();
        self.settle();
        self.harness.remove_cursor();
        self.settle();
    }

    #[track_caller]
    pub fn node<'a>(&'a self, label: &'a str) -> Node<'a> {
        let node = self.harness.query_all_by_label(label).last();
        node.unwrap_or_else(|| panic!("no {label:?} in:\n{}", self.words()))
    }

    pub fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.settle();
    }

    /// All that a screen reader would find, one widget a line.
    pub fn words(&self) -> String {
        let nodes = self.harness.root().children_recursive();
        let words = nodes.flat_map(|node| [node.accesskit_node().label(), node.value()]);
        words.flatten().collect::<Vec<_>>().join("\n")
    }
}
