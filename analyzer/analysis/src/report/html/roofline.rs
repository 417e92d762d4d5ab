//! The roofline as inline SVG.

use fusescope_words::duration;

use super::{escaped, label};
use crate::report::Function;
use crate::roofline::Roofline;

const SIZE: [f64; 2] = [760.0, 320.0];
/// The plot's left, top, width and height.
const PLOT: [f64; 4] = [64.0, 28.0, 676.0, 250.0];

pub fn figure(function: &Function) -> Option<String> {
    let plot = Roofline::of(function)?;
    let (x, y) = (|at: f64| PLOT[0] + at * PLOT[2], |at: f64| PLOT[1] + (1.0 - at) * PLOT[3]);
    let line = |class: &str, points: &[[f64; 2]]| {
        let points: Vec<String> = points.iter().map(|at| format!("{:.1},{:.1}", x(at[0]), y(at[1]))).collect();
        format!("<polyline points=\"{}\" class=\"{class}\"/>\n", points.join(" "))
    };
    let mut marks =
        label(0.0, 8.0, "weak", Roofline::AXES[1]) + &label(x(0.5), SIZE[1] - 8.0, "weak middle", Roofline::AXES[0]);
    for (at, text) in &plot.ticks[0] {
        marks += &(line("grid", &[[*at, 0.0], [*at, 1.0]]) + &label(x(*at), y(0.0) + 12.0, "weak middle", text));
    }
    for (at, text) in &plot.ticks[1] {
        marks += &(line("grid", &[[0.0, *at], [1.0, *at]]) + &label(x(0.0) - 8.0, y(*at), "weak end", text));
    }
    marks += &(line("roof cache", &plot.cache_roof) + &line("roof", &plot.roof));
    for point in &plot.points {
        let (kernel, [across, up]) = (point.kernel, point.at);
        let title = escaped(&format!("{} ×{}: {}", kernel.name, point.count, duration(point.seconds)));
        let (cx, cy, radius) = (x(across), y(up), point.radius());
        marks += &format!(
            "<circle cx=\"{cx:.1}\" cy=\"{cy:.1}\" r=\"{radius:.1}\" class=\"{}\"><title>{title}</title></circle>\n",
            kernel.bound
        );
    }
    let legend = "A circle's area is its share of the time, which is bound by <b class=\"memory\">memory</b>, \
                  <b class=\"compute\">compute</b> or <b class=\"launch\">launch</b>. The roof is the whole machine's: \
                  from memory (solid) and from its cache (dashed).";
    Some(super::figure("roofline", SIZE, &marks, legend))
}
