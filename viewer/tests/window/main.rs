//! The viewer, used as a person would use it.

mod driver;
mod exports;
mod files;
mod kernels;
mod labels;
mod model;
mod passes;
mod pictures;
mod source;
mod views;
mod what_if;

use egui::{Event, Key, Modifiers};
use egui_kittest::kittest::Queryable;

use driver::Window;

impl Window {
    fn usual() -> Self {
        Self::new(egui::vec2(1600.0, 1000.0), egui::Theme::Dark)
    }

    /// The smallest screen that the first sight must fit.
    fn small(text: &str) -> Self {
        let mut window = Self::new(egui::vec2(1280.0, 720.0), egui::Theme::Dark);
        window.open_text(None, text);
        window
    }

    fn click_all(&mut self, labels: &[&str]) {
        labels.iter().for_each(|label| self.click(label));
    }

    /// The lines of a code pane that are on screen.
    fn code(&self, pane: &str) -> String {
        self.node(pane).value().unwrap()
    }

    /// The rest of each label that starts so.
    fn labels(&self, start: &str) -> Vec<String> {
        self.words().lines().filter_map(|line| line.strip_prefix(start)).map(str::to_owned).collect()
    }

    /// The open view, as it is exported.
    fn svg(&mut self) -> String {
        let folder = tempfile::tempdir().unwrap();
        self.will_choose(&folder.path().join("view.svg"));
        self.shortcut(Key::E);
        std::fs::read_to_string(folder.path().join("view.svg")).unwrap()
    }

    /// Unlike `shows`, it fails for words that must be scrolled to.
    #[track_caller]
    fn has_in_sight(&self, words: &str) {
        let screen = self.harness.ctx.content_rect().shrink2(egui::vec2(0.0, 20.0));
        let is_seen = self.harness.query_all_by_label_contains(words).any(|node| screen.contains_rect(node.rect()));
        assert!(is_seen, "{words:?} is not on screen in:\n{}", self.words());
    }

    fn with_sample(title: &str) -> Self {
        let mut window = Self::usual();
        window.click(&format!("Open {title}"));
        window
    }

    fn has(&self, words: &str) -> bool {
        self.words().replace('\u{a0}', " ").contains(words)
    }

    #[track_caller]
    fn shows(&self, words: &str) {
        assert!(self.has(words), "no {words:?} in:\n{}", self.words());
    }

    #[track_caller]
    fn lacks(&self, words: &str) {
        assert!(!self.has(words), "{words:?} is in:\n{}", self.words());
    }

    fn shortcut(&mut self, key: Key) {
        self.press(Modifiers::COMMAND, key);
    }

    fn type_text(&mut self, text: &str) {
        self.harness.event(Event::Text(text.to_owned()));
        self.settle();
    }

    /// Puts the caret at the start of a line of the source, counted from 1.
    fn go_to_line(&mut self, line: usize) {
        self.harness.get_by_label("Source code").focus();
        self.settle();
        self.shortcut(Key::Home);
        (1..line).for_each(|_| self.harness.key_press(Key::ArrowDown));
        self.settle();
    }
}

fn sample(name: &str) -> &'static str {
    fusescope_analysis::samples::find(name).unwrap().source
}
