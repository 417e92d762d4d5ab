//! Carries the nests that a session names over from the numbering of the first release.
//!
//! That release left StableHLO, TOSA, scans, calls and the like opaque. Now they are nests, which moves the numbers of
//! the others and can change their fingerprints. The source is lowered both ways, and nests are matched by operation.

use fusescope_ir::{Id, Program};
use fusescope_lower::document::{Document, Function, Reading};
use fusescope_planner::fingerprints;
use rustc_hash::FxHashMap;

use super::View;
use crate::{Decision, NestName, Options};

/// The numbering of today's reports. That of the first release is 1.
pub const CURRENT: u32 = 2;

pub struct Renumbering(Vec<Renumbered>);

/// One function, as the first release read it.
struct Renumbered {
    name: String,
    chunk: usize,
    /// Where it stands among today's functions.
    position: Option<usize>,
    fingerprints: Vec<String>,
    /// For each of its nests, today's number and fingerprint.
    nests: Vec<Option<(usize, String)>>,
}

impl Renumbering {
    /// `None` if the session names no nest, or if both numberings agree.
    pub fn new(source: &str, options: &Options, view: &View) -> Option<Self> {
        let shows_nests =
            view.nest.or(view.group).is_some() || view.candidate.is_some() || !view.flipped_groups.is_empty();
        if options.decisions.is_empty() && !shows_nests {
            return None;
        }
        let first = Reading { may_alias: options.may_alias, is_first_release: true, ..Reading::default() };
        let [old, new] = [first, options.reading()].map(|reading| Document::read_as(source, &reading).functions);
        let wholes = new.iter().enumerate().filter(|(_, it)| it.origins.wrappers.region.is_none());
        let positions: FxHashMap<_, _> = wholes.map(|(position, it)| (it.program.at.op, position)).collect();
        let renumbered = |old: &Function| Renumbered::new(old, positions.get(&old.program.at.op).copied(), &new);
        let all: Vec<Renumbered> = old.iter().map(renumbered).collect();
        let is_same = |(position, (it, today)): (usize, (&Renumbered, &Function))| {
            let unchanged = it.fingerprints.iter().cloned().enumerate().map(Some);
            it.position == Some(position)
                && today.program.nests.len() == it.nests.len()
                && unchanged.eq(it.nests.clone())
        };
        (all.len() != new.len() || !all.iter().zip(&new).enumerate().all(is_same)).then_some(Self(all))
    }

    /// A decision about several functions becomes one for each. One that found no nests stays as it is.
    pub fn apply(&self, options: &mut Options, view: &mut View) {
        for decision in std::mem::take(&mut options.decisions) {
            let functions = self.0.iter().filter(|it| decision.is_about(&it.name, it.chunk));
            let carried: Vec<Decision> = functions.filter_map(|function| function.decision(&decision)).collect();
            options.decisions.extend(if carried.is_empty() { vec![decision] } else { carried });
        }
        let Some(function) = self.0.get(view.function) else { return };
        let nest = |old: usize| Some(function.nests.get(old)?.as_ref()?.0);
        view.function = function.position.unwrap_or(view.function);
        (view.nest, view.group) = (view.nest.and_then(nest), view.group.and_then(nest));
        view.candidate =
            view.candidate.and_then(|(source, destination, depth)| Some((nest(source)?, nest(destination)?, depth)));
        view.flipped_groups = view.flipped_groups.iter().copied().filter_map(nest).collect();
    }
}

impl Renumbered {
    fn new(old: &Function, position: Option<usize>, all: &[Function]) -> Self {
        let empty = Program::default();
        let new = position.map_or(&empty, |position| &all[position].program);
        // One operation may be several nests, which keep their order.
        let mut by_operation = FxHashMap::<_, Vec<_>>::default();
        let numbered: Vec<_> = new.nests.iter().zip(fingerprints(new)).collect();
        for ((id, nest), fingerprint) in numbered.into_iter().rev() {
            by_operation.entry(nest.at.op).or_default().push((id.position(), fingerprint));
        }
        let nests = old.program.nests.iter().map(|(_, nest)| by_operation.get_mut(&nest.at.op)?.pop()).collect();
        let (name, fingerprints) = (old.program.name.clone(), fingerprints(&old.program));
        Self { name, chunk: old.chunk, position, fingerprints, nests }
    }

    fn decision(&self, old: &Decision) -> Option<Decision> {
        let carried = |name: &NestName| match name {
            NestName::Id(id) => Some(NestName::Id(self.nests.get(*id)?.as_ref()?.0)),
            NestName::Fingerprint(print) => {
                let id = self.fingerprints.iter().position(|other| other == print)?;
                Some(NestName::Fingerprint(self.nests[id].clone()?.1))
            }
        };
        let decision = Decision::new(carried(&old.source)?, carried(&old.destination)?, old.choice);
        Some(Decision { function: Some(self.name.clone()), chunk: Some(self.chunk), ..decision })
    }
}
