//! Shows that the second program stays inside its buffers at all sizes at which the first does. Dataflow alone takes
//! buffers to be endless.

use fusescope_ir::Condition;
use fusescope_isl::Answer;
use isl_rs::{DimType, Set};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Fault, Graph};
use super::relations::Relations;
use super::{Failure, Proved};
use crate::sizes::Sizes;

/// The first program must be defined at the `usual` sizes, or the proof might be about nothing.
pub fn prove([first, second]: &[Graph; 2], relations: &Relations, usual: &Sizes) -> Proved {
    let sizes_of = |fault: &Fault| -> Answer<Set> {
        let set = relations.set(&fault.condition, fault.depth)?;
        Ok(set.project_out(DimType::Set, relations.symbols.len() as u32, fault.depth as u32)?)
    };
    let is_usual = usual.iter().filter(|(var, _)| relations.symbols.contains(var));
    let is_usual = is_usual.map(|(var, size)| Condition::equal(&(*var).into(), &(*size).into()));
    let usual_point = relations.set(&Condition::all(is_usual), 0)?;
    let excuses: Vec<&Fault> = first.faults.iter().filter(|fault| fault.is_sure).collect();
    let (mut seen, mut known) = (FxHashSet::default(), FxHashMap::<&Condition, Set>::default());
    for fault in second.faults.iter().filter(|fault| seen.insert(&fault.condition)) {
        let mut left = sizes_of(fault)?;
        let is_usual = !left.is_disjoint(&usual_point)?;
        // The first program most likely fails in the same way, or at least on the same buffer.
        let mut likely_first = if is_usual || left.is_empty()? { Vec::new() } else { excuses.clone() };
        likely_first.sort_by_key(|it| (it.condition != fault.condition, it.buffer != fault.buffer));
        for excuse in likely_first {
            if !known.contains_key(&excuse.condition) {
                known.insert(&excuse.condition, sizes_of(excuse)?);
            }
            if !left.is_disjoint(&known[&excuse.condition])? {
                left = left.subtract(known[&excuse.condition].copy()?)?.coalesce()?;
            }
            if left.is_empty()? {
                break;
            }
        }
        if !left.is_empty()? {
            return Err(Failure::Outside(fault.at, relations.sample(&left)?));
        }
    }
    Ok(())
}
