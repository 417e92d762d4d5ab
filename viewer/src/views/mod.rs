//! The views of one function. Each draws afresh from the workspace, and keeps only what it has laid out.

mod depth;
pub mod graph;
pub mod inspector;
pub mod kernels;
pub mod loops;
pub mod panes;
pub mod passes;
pub mod run;
pub mod spaces;
pub mod table;

use egui::Color32;
use fusescope_analyzer::report::{Candidate, Verdict};

use crate::paint::drawing::Drawing;
use crate::paint::theme::Theme;
use crate::state::job::Work;
use crate::state::model::Subject;
use crate::state::pairs::Fate;
use crate::state::view::Selection;
use crate::state::workspace::Workspace;

/// What stands behind one tab.
pub trait View {
    fn ui(&mut self, ui: &mut egui::Ui, workspace: &mut Workspace, subject: &Subject);
    /// All of the view, with its legend, for export; `None` while it has nothing to show.
    fn picture(&self, workspace: &Workspace, theme: &'static Theme) -> Option<Drawing>;
    /// Its work off the UI thread, each with a word for it.
    fn work(&mut self) -> Vec<(&'static str, &mut dyn Work)>;
}

/// Whether the plan fuses the pair at least this deep.
fn is_fused(candidate: &Candidate) -> bool {
    candidate.plan.as_ref().is_some_and(|it| it.fused && it.depth >= candidate.depth)
}

impl Theme {
    /// The sign, word and colour of what became of a pair.
    fn fate(&self, fate: Fate) -> (&'static str, Color32) {
        match fate {
            Fate::Unrelated => ("apart", self.weak),
            Fate::Fused => ("✓ fused", self.good),
            Fate::Unknown => ("? unknown", self.keyword),
            Fate::Illegal => ("✗ illegal", self.bad),
            Fate::Declined => ("○ left apart", self.caution),
        }
    }

    /// The same for a candidate's verdict. A pair that the plan fuses has had its repair, though maybe another one.
    fn candidate(&self, candidate: &Candidate) -> (&'static str, Color32) {
        match candidate.verdict {
            Verdict::Repairable if is_fused(candidate) => ("✓ fused after a repair", self.good),
            verdict => self.verdict(verdict),
        }
    }

    /// The colour of a nest that is selected.
    fn selected(&self, selection: Selection, nest: usize) -> Option<Color32> {
        match selection {
            Selection::Nest(selected) | Selection::Group(selected) if selected == nest => Some(self.accent),
            Selection::Fusion(fusion) if fusion.source == nest => Some(self.source),
            Selection::Fusion(fusion) if fusion.destination == nest => Some(self.destination),
            _ => None,
        }
    }
}
