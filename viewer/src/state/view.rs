//! What is selected and shown. Every view shares it, and a session keeps it.

use std::collections::BTreeSet;

use fusescope_analysis::session;
use fusescope_codegen::Backend;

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
    Fusion(Fusion),
}

impl Selection {
    pub fn nests(self) -> Vec<usize> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Nest(nest) => vec![nest],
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
}

pub const TABS: [(Tab, &str); 5] = [
    (Tab::Graph, "Graph"),
    (Tab::Loops, "Loops"),
    (Tab::Iterations, "Iterations"),
    (Tab::Candidates, "Candidates"),
    (Tab::Run, "Run"),
];

/// A kind of generated code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Output {
    Mlir,
    #[default]
    Cuda,
    OpenCl,
    Wgsl,
}

pub const OUTPUTS: [(Output, &str); 4] =
    [(Output::Mlir, "Fused MLIR"), (Output::Cuda, "CUDA"), (Output::OpenCl, "OpenCL"), (Output::Wgsl, "WGSL")];

impl Output {
    pub fn backend(self) -> Option<Backend> {
        match self {
            Self::Mlir => None,
            Self::Cuda => Some(Backend::Cuda),
            Self::OpenCl => Some(Backend::OpenCl),
            Self::Wgsl => Some(Backend::Wgsl),
        }
    }
}

pub fn name_of<T: PartialEq>(names: &[(T, &'static str)], value: T) -> &'static str {
    names.iter().find(|(named, _)| *named == value).map_or("", |(_, name)| name)
}

fn named<T: Copy + Default>(names: &[(T, &str)], wanted: &str) -> T {
    names.iter().find(|(_, name)| name.eq_ignore_ascii_case(wanted)).map(|(value, _)| *value).unwrap_or_default()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ViewState {
    /// Among the analysed functions.
    pub function: usize,
    pub tab: Tab,
    pub output: Output,
    pub selection: Selection,
    /// Whether the iteration spaces are drawn after the repair; `None` to draw what the plan does.
    pub repaired: Option<bool>,
    /// Of the table of candidates.
    pub filter: String,
    /// Groups that were folded or unfolded by hand, each by its last nest.
    pub flipped: BTreeSet<usize>,
    /// `None` while the graph is fitted to its panel.
    pub camera: Option<Camera>,
}

impl ViewState {
    pub fn select(&mut self, selection: Selection) {
        self.repaired.take_if(|_| selection.nests() != self.selection.nests());
        self.selection = selection;
    }

    pub fn show_function(&mut self, function: usize) {
        *self = Self { function, tab: self.tab, output: self.output, ..Self::default() };
    }

    pub fn restore(stored: &session::View) -> Self {
        let fusion = stored.candidate.map(|(source, destination, depth)| Fusion { source, destination, depth });
        let camera = stored.camera.filter(|(x, y, zoom)| (x + y + zoom).is_finite());
        Self {
            function: stored.function,
            tab: named(&TABS, &stored.tab),
            output: named(&OUTPUTS, &stored.code),
            selection: fusion.map(Selection::Fusion).or(stored.nest.map(Selection::Nest)).unwrap_or_default(),
            repaired: stored.repaired,
            filter: stored.filter.clone(),
            flipped: stored.flipped_groups.iter().copied().collect(),
            camera: camera.map(|(x, y, zoom)| Camera::new(egui::pos2(x, y), zoom)),
        }
    }

    pub fn stored(&self) -> session::View {
        session::View {
            function: self.function,
            tab: name_of(&TABS, self.tab).to_lowercase(),
            code: name_of(&OUTPUTS, self.output).to_lowercase(),
            nest: if let Selection::Nest(nest) = self.selection { Some(nest) } else { None },
            candidate: self.selection.fusion().map(|it| (it.source, it.destination, it.depth)),
            repaired: self.repaired,
            filter: self.filter.clone(),
            flipped_groups: self.flipped.iter().copied().collect(),
            camera: self.camera.map(|camera| (camera.centre.x, camera.centre.y, camera.zoom)),
            ..session::View::default()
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
            output: Output::Mlir,
            selection: Selection::Fusion(Fusion { source: 1, destination: 4, depth: 2 }),
            repaired: Some(true),
            filter: "shift".into(),
            flipped: [3, 9].into(),
            camera: Some(Camera::new(egui::pos2(4.0, -2.5), 0.5)),
        };
        assert_eq!(ViewState::restore(&view.stored()), view);
    }
}
