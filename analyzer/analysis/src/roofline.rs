//! A plan's kernels under its machine's roof, on two logarithmic axes that run from 0 to 1.

use fusescope_words::with_prefix;

use crate::report::{Function, Kernel};

/// An axis with more decades than this names only some.
const MOST_TICKS: usize = 10;

pub struct Roofline<'a> {
    /// The costliest first. A kernel that only moves data has no place on these axes.
    pub points: Vec<Point<'a>>,
    /// From the left or lower edge, over the ridge, to the right edge.
    pub roof: [[f64; 2]; 3],
    pub cache_roof: [[f64; 2]; 3],
    /// Across and up.
    pub ticks: [Vec<(f64, String)>; 2],
}

/// One hot spot.
pub struct Point<'a> {
    pub kernel: &'a Kernel,
    pub count: usize,
    pub seconds: f64,
    /// Of the plan's time.
    pub share: f64,
    pub at: [f64; 2],
}

impl Point<'_> {
    /// In points of a screen.
    pub fn radius(&self) -> f64 {
        (18.0 * self.share.sqrt()).max(3.0)
    }
}

impl<'a> Roofline<'a> {
    /// What runs across, and what runs up.
    pub const AXES: [&'static str; 2] = ["operations for each byte", "predicted operations a second"];

    /// `None` while a size is unknown, or if no kernel computes anything.
    pub fn of(function: &'a Function) -> Option<Self> {
        let (kernels, peaks) = (function.plan.kernels.as_ref()?, function.plan.peaks?);
        let all = function.plan.seconds_after?;
        let points = function.summary.hot_spots.iter().map(|spot| {
            let kernel = &kernels[spot.kernels[0]];
            let at = [kernel.bytes as f64, kernel.seconds].map(|by| (kernel.operations as f64 / by).log10());
            Point { kernel, count: spot.kernels.len(), seconds: spot.seconds, share: spot.seconds / all, at }
        });
        let mut points: Vec<Point> = points.filter(|it| it.at.iter().all(|at| at.is_finite())).collect();
        points.first()?;
        let peak = peaks.operations_per_second.log10();
        let slopes = [peaks.bytes_per_second, peaks.cache_bytes_per_second].map(f64::log10);
        let ends = [0, 1].map(|axis| {
            let ridges = slopes.map(|slope| [peak - slope, peak][axis]);
            let all = || points.iter().map(|it| it.at[axis]).chain(ridges);
            let least = all().fold(ridges[0] - 1.0, f64::min);
            [(least - 0.2).floor(), (all().fold(least, f64::max) + 0.2).ceil()]
        });
        let along = |axis: usize, value: f64| (value - ends[axis][0]) / (ends[axis][1] - ends[axis][0]);
        let place = |at: [f64; 2]| [along(0, at[0]), along(1, at[1])];
        let [roof, cache_roof] = slopes.map(|slope| {
            let start = ends[0][0].max(ends[1][0] - slope);
            [[start, start + slope], [peak - slope, peak], [ends[0][1], peak]].map(place)
        });
        points.iter_mut().for_each(|point| point.at = place(point.at));
        let ticks = [0, 1].map(|axis| {
            let [least, most] = ends[axis].map(|end| end as i32);
            let name =
                |power: i32| if power < 0 { 10f64.powi(power).to_string() } else { with_prefix(10f64.powi(power)) };
            let powers = (least..=most).step_by((most - least) as usize / MOST_TICKS + 1);
            powers.map(|power| (along(axis, power.into()), name(power))).collect()
        });
        Some(Self { points, roof, cache_roof, ticks })
    }
}
