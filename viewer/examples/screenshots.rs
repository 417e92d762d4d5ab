//! Renders the viewer without a display.
//!
//! `screenshots FOLDER` writes the pictures of the README and the tour.
//! `screenshots FOLDER WIDTHxHEIGHT dark|light FILE…` writes every view of each file.

#[path = "../tests/window/driver.rs"]
mod driver;

use std::error::Error;
use std::path::Path;

use driver::Window;
use egui::{Key, Modifiers, Theme, Vec2, vec2};
use fusescope_analysis::session::Session;
use fusescope_analyzer::Target;

const SIZE: Vec2 = vec2(1440.0, 860.0);
const MODEL: &str = "../shared/workloads/linalg/minilm.mlir";

type Outcome = Result<(), Box<dyn Error>>;

fn save(window: &mut Window, folder: &Path, name: &str) -> Outcome {
    Ok(window.harness.render()?.save(folder.join(format!("{name}.png")))?)
}

/// Each picture, its theme, and the clicks that lead to it from the start screen.
const TOUR: [(&str, Theme, &[&str]); 9] = [
    ("start", Theme::Dark, &[]),
    ("graph", Theme::Light, &["Open Harris corners"]),
    ("loops", Theme::Dark, &["Open Blur", "Nests 0 and 1", "Depth 1", "Loops", "Fused MLIR"]),
    ("witness", Theme::Light, &["Open Needs a shift", "GPU", "Nests 0 and 1", "Show witness"]),
    ("repaired", Theme::Light, &["Open Needs a shift", "GPU", "Nests 0 and 1", "Apply repair"]),
    ("candidates", Theme::Dark, &["Open Softmax", "Candidates", "0 → 1 at depth 2"]),
    ("kernels", Theme::Light, &["Open Attention", "GPU", "Nests 1 and 3", "Forbid", "Kernels", "Run kernels"]),
    ("passes", Theme::Dark, &[]),
    ("run", Theme::Dark, &["Open Pointwise chain", "GPU", "Run", "Run kernels"]),
];

fn tour(folder: &Path) -> Outcome {
    for (name, theme, clicks) in TOUR {
        let mut window = Window::new(SIZE, theme);
        if name == "passes" {
            window.open_text(Some(Path::new("dump.mlir")), include_str!("dump.txt"));
        }
        clicks.iter().for_each(|label| window.click(label));
        save(&mut window, folder, name)?;
    }
    let mut window = Window::new(SIZE, Theme::Dark);
    let mut session =
        Session::load(Path::new(MODEL)).map_err(|why| format!("the README's picture needs {MODEL}: {why}"))?;
    session.options.target = Target::Gpu;
    window.open(session);
    save(&mut window, folder, "readme")
}

fn every_view(window: &mut Window, folder: &Path, file: &Path, suffix: &str) -> Outcome {
    let stem = file.file_stem().ok_or("not a file")?.to_string_lossy();
    let save = |window: &mut Window, view: &str| save(window, folder, &format!("{stem}-{view}-{suffix}"));
    window.open_text(Some(file), &std::fs::read_to_string(file)?);
    save(window, "first")?;
    window.click("Graph");
    window.click("GPU");
    save(window, "graph-gpu")?;
    window.click("Iterations");
    save(window, "iterations")?;
    if window.words().contains("As the loops stand") {
        window.click("Repaired");
        save(window, "repaired")?;
    }
    for (key, view) in [
        (Key::Num1, "selected"),
        (Key::Num2, "loops"),
        (Key::Num4, "candidates"),
        (Key::Num6, "kernels"),
        (Key::Num5, "run"),
    ] {
        window.press(Modifiers::COMMAND, key);
        // A whole model takes minutes on a processor.
        if view == "run" && std::fs::metadata(file)?.len() < 20_000 {
            window.click("Run kernels");
        }
        save(window, view)?;
    }
    Ok(())
}

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let folder = Path::new(arguments.first().ok_or("name a folder")?);
    std::fs::create_dir_all(folder)?;
    let [_, size, theme, files @ ..] = &arguments[..] else { return tour(folder) };
    let (width, height) = size.split_once('x').ok_or("a size looks like 1280x720")?;
    let colours = if theme == "light" { Theme::Light } else { Theme::Dark };
    let mut window = Window::new(vec2(width.parse()?, height.parse()?), colours);
    let suffix = format!("{theme}-{width}");
    save(&mut window, folder, &format!("start-{suffix}"))?;
    files.iter().try_for_each(|file| every_view(&mut window, folder, Path::new(file), &suffix))
}
