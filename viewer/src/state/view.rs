//! What is selected and shown. Every view shares it, and a session keeps it.

use std::collections::BTreeSet;

use fusescope_analysis::session;
use fusescope_analyzer::{Options, Target};
use fusescope_codegen::Backend;
use fusescope_cost::Hardware;

use crate::paint::camera::Camera;

/// Names a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fusion {
    pub source: usize,
    pub destination: usize,
    pub depth: usize,
}

impl Fusion {
    pub fn nests(self) -> [usize; 2] {
        [self.source, self.destination]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    #[default]
    Nothing,
    Nest(usize),
    /// A fused loop, by one of its nests.
    Group(usize),
    Fusion(Fusion),
}

impl Selection {
    pub fn nests(self) -> Vec<usize> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Nest(nest) | Self::Group(nest) => vec![nest],
            Self::Fusion(fusion) => fusion.nests().into(),
        }
    }

    pub fn fusion(self) -> Option<Fusion> {
        match self {
            Self::Fusion(fusion) => Some(fusion),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Graph,
    Loops,
    Iterations,
    Candidates,
    Run,
    Kernels,
    Passes,
}

pub const TABS: [(Tab, &str); 7] = [
    (Tab::Graph, "Graph"),
    (Tab::Loops, "Loops"),
    (Tab::Iterations, "Iterations"),
    (Tab::Candidates, "Candidates"),
    (Tab::Run, "Run"),
    (Tab::Kernels, "Kernels"),
    (Tab::Passes, "Passes"),
];

/// A kind of generated code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Mlir,
    Kernels(Backend),
}

pub const OUTPUTS: [(Output, &str); 5] = [
    (Output::Mlir, "Fused MLIR"),
    (Output::Kernels(Backend::Cuda), "CUDA"),
    (Output::Kernels(Backend::Triton), "Triton"),
    (Output::Kernels(Backend::OpenCl), "OpenCL"),
    (Output::Kernels(Backend::Wgsl), "WGSL"),
];

impl Output {
    /// The code that the plan for these options stands for.
    pub fn suiting(options: &Options) -> Self {
        match options.target {
            Target::Gpu => Self::Kernels(options.machine.as_ref().map_or(Backend::Cuda, |it| Hardware::of(it).backend)),
            _ => Self::Mlir,
        }
    }
}

pub fn name_of<T: PartialEq>(names: &[(T, &'static str)], value: T) -> &'static str {
    names.iter().find(|(named, _)| *named == value).map_or("", |(_, name)| name)
}

fn named<T: Copy>(names: &[(T, &str)], wanted: &str) -> Option<T> {
    names.iter().find(|(_, name)| name.eq_ignore_ascii_case(wanted)).map(|(value, _)| *value)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ViewState {
    /// Among the analysed functions.
    pub function: usize,
    pub tab: Tab,
    /// `None` for the code that goes with the plan.
    pub output: Option<Output>,
    pub selection: Selection,
    /// Whether the iteration spaces are drawn after the repair; `None` to draw what the plan does.
    pub repaired: Option<bool>,
    /// Of the table of candidates.
    pub filter: String,
    /// Groups that were folded or unfolded by hand, each by its last nest.
    pub flipped: BTreeSet<usize>,
    /// Whether each of some repeated layers is shown, where one would stand for all.
    pub shows_repeats: bool,
    /// `None` while the graph is fitted to its panel.
    pub camera: Option<Camera>,
}

impl ViewState {
    pub fn select(&mut self, selection: Selection) {
        self.repaired.take_if(|_| selection.nests() != self.selection.nests());
        self.selection = selection;
    }

    /// Folds or unfolds the group that ends with this nest.
    pub fn flip(&mut self, last: usize) {
        if !self.flipped.remove(&last) {
            self.flipped.insert(last);
        }
    }

    pub fn show_function(&mut self, function: usize) {
        *self = Self { function, tab: self.tab, output: self.output, ..Self::default() };
    }

    pub fn restore(stored: &session::View) -> Self {
        let fusion = stored.candidate.map(|(source, destination, depth)| Fusion { source, destination, depth });
        let nest = stored.nest.map(Selection::Nest).or(stored.group.map(Selection::Group));
        let camera = stored.camera.filter(|(x, y, zoom)| (x + y + zoom).is_finite());
        Self {
            function: stored.function,
            tab: named(&TABS, &stored.tab).unwrap_or_default(),
            output: named(&OUTPUTS, &stored.code),
            selection: fusion.map(Selection::Fusion).or(nest).unwrap_or_default(),
            repaired: stored.repaired,
            filter: stored.filter.clone(),
            flipped: stored.flipped_groups.iter().copied().collect(),
            shows_repeats: stored.folds_repeats == Some(false),
            camera: camera.map(|(x, y, zoom)| Camera::new(egui::pos2(x, y), zoom)),
        }
    }

    pub fn stored(&self) -> session::View {
        session::View {
            function: self.function,
            tab: name_of(&TABS, self.tab).to_lowercase(),
            code: self.output.map_or("", |output| name_of(&OUTPUTS, output)).to_lowercase(),
            nest: if let Selection::Nest(nest) = self.selection { Some(nest) } else { None },
            candidate: self.selection.fusion().map(|it| (it.source, it.destination, it.depth)),
            repaired: self.repaired,
            filter: self.filter.clone(),
            flipped_groups: self.flipped.iter().copied().collect(),
            camera: self.camera.map(|camera| (camera.centre.x, camera.centre.y, camera.zoom)),
            group: if let Selection::Group(nest) = self.selection { Some(nest) } else { None },
            folds_repeats: self.shows_repeats.then_some(false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_keeps_all_of_it() {
        let view = ViewState {
            function: 2,
            tab: Tab::Iterations,
            output: Some(Output::Kernels(Backend::Triton)),
            selection: Selection::Fusion(Fusion { source: 1, destination: 4, depth: 2 }),
            repaired: Some(true),
            filter: "shift".into(),
            flipped: [3, 9].into(),
            shows_repeats: true,
            camera: Some(Camera::new(egui::pos2(4.0, -2.5), 0.5)),
        };
        let group = ViewState { selection: Selection::Group(3), ..ViewState::default() };
        [view, group].into_iter().for_each(|view| assert_eq!(ViewState::restore(&view.stored()), view));
    }
}
