//! The viewer, used as a person would use it.

mod driver;
mod files;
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
