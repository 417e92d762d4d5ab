//! Picks the axes and the part of each space that is shown.

use egui::{Button, DragValue, Grid, RichText, Ui};
use fusescope_analysis::space::{self, LARGEST_WINDOW, Spaces, Window};

use crate::paint::theme::Theme;
use crate::paint::widgets;

/// `None` leaves the windows to the analyzer, which puts them on the witness.
pub fn ui(ui: &mut Ui, spaces: &Spaces, nests: [usize; 2], wanted: &mut Option<[Window; 2]>) {
    let shown = wanted.unwrap_or_else(|| spaces.grids.each_ref().map(|grid| grid.window));
    let mut windows = shown;
    let theme = Theme::of(ui);
    Grid::new("windows").num_columns(4).show(ui, |ui| {
        for (side, hue) in [theme.source, theme.destination].into_iter().enumerate() {
            ui.label(widgets::strong(format!("Nest {}", nests[side])).color(hue));
            ["Loop", "From", "Points"].into_iter().for_each(|title| _ = ui.label(widgets::weak(title)));
            ui.end_row();
            for axis in 0..2 {
                axis_ui(ui, &spaces.grids[side], nests[side], axis, &mut windows[side]);
                ui.end_row();
            }
        }
    });
    if windows != shown {
        *wanted = Some(windows);
    }
    if ui.add_enabled(wanted.is_some(), Button::new("Reset")).clicked() {
        *wanted = None;
    }
}

fn axis_ui(ui: &mut Ui, grid: &space::Grid, nest: usize, axis: usize, window: &mut Window) {
    let name = ["Rows", "Columns"][axis];
    let current = [window.rows, Some(window.columns)][axis];
    ui.label(name);
    ui.horizontal(|ui| {
        let none = (axis == 0).then_some((None, "none"));
        let loops = grid.loops.iter().enumerate().map(|(position, it)| (Some(position), it.name.as_str()));
        if let Some(picked) = widgets::choice(ui, current, &none.into_iter().chain(loops).collect::<Vec<_>>()) {
            pick(window, axis, picked);
        }
    });
    let Some(it) = current.and_then(|position| grid.loops.get(position)) else { return };
    let from = DragValue::new(&mut window.origin[axis]).range(it.first..=it.last).clamp_existing_to_range(false);
    ui.add(from.speed(0.2 * it.step as f64)).accessible_name(format!("{name} of nest {nest} from"));
    let size = DragValue::new(&mut window.size[axis]).range(1..=LARGEST_WINDOW).speed(0.2);
    ui.add(size).accessible_name(format!("{name} of nest {nest}"));
    ui.label(RichText::new(format!("of {} to {}", it.first, it.last)).weak());
}

/// Picking the other axis's loop swaps the two.
fn pick(window: &mut Window, axis: usize, picked: Option<usize>) {
    let mut axes = [window.rows, Some(window.columns)];
    if axes[1 - axis] == picked {
        axes[1 - axis] = axes[axis];
    }
    axes[axis] = picked;
    if let [rows, Some(columns)] = axes {
        *window = Window { rows, columns, origin: [0, 0], size: [if rows.is_some() { 7 } else { 1 }, 8] };
    }
}

/// Moves both windows by some rows and columns.
pub fn panned(spaces: &Spaces, by: [i64; 2]) -> [Window; 2] {
    spaces.grids.each_ref().map(|grid| {
        let mut window = grid.window;
        for (axis, shown) in [window.rows, Some(window.columns)].into_iter().enumerate() {
            let step = shown.map_or(0, |position| grid.loops[position].step);
            window.origin[axis] = window.origin[axis].saturating_add(step.saturating_mul(by[axis]));
        }
        window
    })
}
