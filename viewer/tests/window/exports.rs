use std::path::Path;

use egui::{Key, Modifiers};
use fusescope_analyzer::Options;
use fusescope_codegen::{Backend, EmitOptions};

use crate::{Window, sample};

impl Window {
    fn save(&mut self, item: &str, path: &Path) {
        self.will_choose(path);
        self.click_all(&["File", item]);
    }
}

#[test]
fn each_view_is_exported_with_its_title_and_its_legend() {
    let mut window = Window::with_sample("Blur");
    let views: [(&[&str], [&str; 3]); 7] = [
        (&["Graph"], ["Graph of blur.mlir: @blur", "writes %across", "write, then read"]),
        (&["Loops"], ["Loops of blur.mlir", "for %y in 0 .. 37", "parallel loop"]),
        (&["Iterations"], ["nests 0 and 1 at depth", "reads %across[", "dependence kept"]),
        (&["Candidates"], ["Candidates of blur.mlir", "repairable", "Time saved"]),
        (&["Kernels"], ["Kernels of blur.mlir", "Predicted", "one core of cpu"]),
        (&["Buffers"], ["Kernels of blur.mlir", "%across", "keeps at a time"]),
        (&["Roofline"], ["plan for cpu", "operations for each byte", "memory-bound"]),
    ];
    for (clicks, words) in views {
        window.click_all(clicks);
        let written = window.svg();
        assert!(written.starts_with("<svg") && words.iter().all(|it| written.contains(it)), "{clicks:?}: {written}");
    }
}

#[test]
fn a_png_has_its_title_in_the_place_of_the_tabs() {
    let folder = tempfile::tempdir().unwrap();
    let (png, mut window) = (folder.path().join("view.png"), Window::with_sample("Blur"));
    window.will_choose(&png);
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::E);
    let (picture, screen) = (image::open(&png).unwrap().into_rgba8(), window.harness.render().unwrap());
    assert!((1000..1400).contains(&picture.width()) && (400..800).contains(&picture.height()));
    // Titles and tabs are white, and only the open tab has a blue line.
    let colours = |image: &image::RgbaImage, top: u32| {
        let row = image::imageops::crop_imm(image, 0, top, 500, 34).to_image();
        [(200..=255, 200), (0..=120, 230)]
            .map(|(red, blue)| row.pixels().any(|it| red.contains(&it[0]) && it[2] > blue))
    };
    assert_eq!(colours(&screen, window.node("Passes").rect().top() as u32 - 4), [true, true]);
    assert_eq!(colours(&picture, 0), [true, false]);
}

#[test]
fn saved_code_is_what_fuse_and_emit_write() {
    let folder = tempfile::tempdir().unwrap();
    let (mut window, options) = (Window::with_sample("Softmax"), Options::default());
    let path = folder.path().join("softmax.fused.mlir");
    window.save("Save fused MLIR…", &path);
    assert_eq!(std::fs::read_to_string(path).ok(), fusescope_analyzer::fuse(sample("softmax"), &options).text);
    let backends =
        [("CUDA", Backend::Cuda), ("Triton", Backend::Triton), ("OpenCL", Backend::OpenCl), ("WGSL", Backend::Wgsl)];
    for (name, backend) in backends {
        let into = folder.path().join(name);
        window.save(&format!("Save {name} kernels…"), &into);
        let files =
            fusescope_codegen::kernels(sample("softmax"), &options, backend, &EmitOptions::default()).unwrap().files;
        assert_eq!(std::fs::read_dir(&into).unwrap().count(), files.len());
        files
            .iter()
            .for_each(|file| assert!(std::fs::read(into.join(&file.name)).unwrap() == file.contents, "{}", file.name));
    }
    let page = folder.path().join("softmax.html");
    window.save("Export report as HTML…", &page);
    assert!(std::fs::read_to_string(page).unwrap().contains("aria-label=\"roofline\""));
}

#[test]
fn code_that_cannot_be_made_is_not_saved() {
    let folder = tempfile::tempdir().unwrap();
    let mut window =
        Window::small("func.func @f(%m: memref<4xf32>) {\n\"my.op\"(%m) : (memref<4xf32>) -> ()\nreturn\n}");
    window.save("Save CUDA kernels…", folder.path());
    window.shows("line 2: no kernel can run 'my.op'");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}
