//! Views in which the drawing is the point. `UPDATE_SNAPSHOTS=1` accepts new pictures.

use egui_kittest::SnapshotOptions;
use egui_kittest::kittest::Queryable;

use crate::Window;

/// Drivers round the edges of lines differently.
const MOST_CHANGED_PIXELS: usize = 150;

impl Window {
    fn compare(&mut self, label: &str, name: &str) {
        let rect = self.harness.get_by_label(label).rect();
        let [x, y, width, height] = [rect.left(), rect.top(), rect.width(), rect.height()].map(|it| it as u32);
        let part = image::imageops::crop_imm(&self.harness.render().unwrap(), x, y, width, height).to_image();
        egui_kittest::image_snapshot_options(
            &part,
            name,
            &SnapshotOptions::new().max_failed_pixels(MOST_CHANGED_PIXELS),
        );
    }
}

#[test]
fn a_shift_turns_the_arrows_forward() {
    let mut window = Window::new(egui::vec2(1200.0, 640.0), egui::Theme::Light);
    ["Open Needs a shift", "Nests 0 and 1", "Show witness"].into_iter().for_each(|label| window.click(label));
    window.compare("Iteration spaces", "witness");
    window.click("Repaired");
    window.compare("Iteration spaces", "repaired");
}

#[test]
fn a_slice_stands_at_its_insert_point() {
    let mut window = Window::new(egui::vec2(1280.0, 720.0), egui::Theme::Dark);
    ["Open Blur", "Nests 0 and 1", "Depth 1", "Loops"].into_iter().for_each(|label| window.click(label));
    window.compare("Loop nests", "slice");
}
