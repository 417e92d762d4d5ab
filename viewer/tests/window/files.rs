use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::Key;

use crate::{Window, sample};

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}

impl Window {
    fn drop_file(&mut self, path: &Path) {
        self.harness.input_mut().dropped_files.push(Arc::new(Dropped(path.to_owned())));
        self.settle();
    }

    pub fn will_choose(&mut self, path: &Path) {
        let path = path.to_owned();
        self.harness.state_mut().choose_files_with(move |_| Some(path.clone()));
    }

    /// Without the status bar, and with code panes that may have scrolled differently.
    fn state(&self) -> Vec<String> {
        let words = self.words();
        let lines = words.lines().skip_while(|line| *line != "← Whole plan");
        lines.filter(|line| !line.starts_with([' ', '}', '/']) && !line.is_empty()).map(str::to_owned).collect()
    }
}

#[test]
fn a_saved_session_reopens_as_it_was_after_its_source_is_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let (source, session) = (folder.path().join("softmax.mlir"), folder.path().join("work.ron"));
    std::fs::write(&source, sample("softmax")).unwrap();
    let mut window = Window::usual();
    window.drop_file(&source);
    ["GPU", "Nests 1 and 2", "Forbid", "Depth 2", "Candidates", "WGSL"].into_iter().for_each(|it| window.click(it));
    window.shortcut(Key::F);
    window.type_text("apart");
    window.will_choose(&folder.path().join("work"));
    window.shortcut(Key::S);
    window.lacks("unsaved");
    std::fs::remove_file(&source).unwrap();

    let mut reopened = Window::usual();
    reopened.will_choose(&session);
    reopened.click("Open a file…");
    for words in ["The plan for a GPU leaves them apart: a decision forbids it", "@compute", "1 → 2 at depth 1"] {
        reopened.shows(words);
    }
    assert_eq!(reopened.state(), window.state());
}

#[test]
fn unsaved_work_is_not_lost_without_a_question() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = Window::with_sample("Blur");
    window.click("GPU");
    window.shortcut(Key::W);
    window.click("Go back");
    window.shows("unsaved");

    window.will_choose(&folder.path().join("no such folder/blur.ron"));
    window.shortcut(Key::W);
    window.click("Save");
    window.shows("Cannot save");
    window.shows("Save your work on blur.mlir?");

    let session = folder.path().join("blur.ron");
    window.will_choose(&session);
    window.click("Save");
    window.shows("RECENT");
    window.click(&session.display().to_string());
    window.shows("The plan for @blur on a GPU");

    window.click("CPU");
    window
        .harness
        .input_mut()
        .viewports
        .entry(egui::ViewportId::ROOT)
        .or_default()
        .events
        .push(egui::ViewportEvent::Close);
    window.harness.step();
    let commands = &window.harness.output().viewport_output[&egui::ViewportId::ROOT].commands;
    assert!(commands.contains(&egui::ViewportCommand::CancelClose));
    window.settle();
    window.shows("Save your work on blur.ron?");
}

#[test]
fn a_file_that_cannot_be_opened_leaves_the_open_one() {
    let folder = tempfile::tempdir().unwrap();
    let damaged = folder.path().join("damaged.ron");
    std::fs::write(&damaged, "Session(version: 1, source: [").unwrap();
    let mut window = Window::with_sample("Blur");
    window.drop_file(&damaged);
    window.shows("the session is damaged at line 1");
    window.shows("The plan for @blur");
}

#[test]
fn a_session_of_version_1_opens_whole() {
    let mut window = Window::usual();
    window.drop_file(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/cli/released/version1.ron"));
    for words in ["0 → 1 at depth 1", "Nest 0\n→\n", "doubled", "__global__"] {
        window.shows(words);
    }
    window.click("← Whole plan");
    window.shows("The plan for @three on a GPU");
    assert_eq!(window.labels("Remove: ").len(), 2);
    window.lacks("no longer applies");
}
