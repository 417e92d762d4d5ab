//! Which of the items that touch one class of buffers must be compared. Where there are thousands, most pairs touch
//! disjoint slices, or keep their order through an item between them.

use std::cell::OnceCell;

use fusescope_dependence::graph::HORIZON;
use fusescope_dependence::pair::StatementPair;
use fusescope_dependence::unit::AccessId;
use fusescope_ir::Condition;
use fusescope_ir::boxes::{BoxIndex, ElementBox};

use super::Survey;
use crate::tree;

/// A reader is paired with only so many of a buffer's next readers; groups then carry the pairing on.
const SIBLINGS_AHEAD: usize = 3;

/// So many next users are weighed whatever lies between, or half as many writers. The report lists those, each with the
/// plan's figures.
const NEAR: usize = 2 * HORIZON;

/// An item, with its distinct accesses to the class.
pub(super) type User = (usize, Vec<AccessId>);

impl Survey<'_> {
    /// Pairs of positions among `users`, the earlier first.
    pub(super) fn partners(&self, users: &[User]) -> Vec<(usize, usize)> {
        let writes: Vec<bool> =
            users.iter().map(|(item, ids)| ids.iter().any(|&at| self.access(*item, at).1.is_write())).collect();
        let is_sibling = |from: usize, to: usize| to - from <= SIBLINGS_AHEAD;
        let near = (0..users.len()).flat_map(|from| (from + 1..users.len()).take(NEAR).map(move |to| (from, to)));
        let near = near.filter(|&(from, to)| writes[from] || writes[to] || is_sibling(from, to));
        if users.len() <= NEAR + 1 || !writes.contains(&true) {
            return near.collect();
        }
        let boxes: Vec<ElementBox> = users.iter().map(|user| self.box_of(user)).collect();
        let meet = |from: usize, to: usize| boxes[from].meets(&boxes[to]);
        let last_near = |from: usize| {
            let mut writers = (from + 1..users.len()).take(NEAR).filter(|&to| writes[to] && meet(from, to));
            writers.nth(HORIZON - 1).unwrap_or(from + NEAR)
        };
        let ends: Vec<usize> = (0..users.len()).map(last_near).collect();
        let mut pairs: Vec<_> =
            near.filter(|&(from, to)| to <= ends[from] && (is_sibling(from, to) || meet(from, to))).collect();
        // Anchored items keep their order among themselves, and no two share a loop.
        let is_anchored: Vec<bool> = users.iter().map(|it| tree::anchor(&self.items[it.0].node).is_some()).collect();
        let indexes: [[OnceCell<BoxIndex>; 2]; 2] = Default::default();
        for from in (0..users.len()).filter(|&from| ends[from] + 1 < users.len()) {
            let hides = |to: usize| writes[to] && meet(from, to) && self.overwrites(&users[to], &users[from]);
            let index = indexes[usize::from(writes[from])][usize::from(is_anchored[from])].get_or_init(|| {
                let matters = |&to: &usize| (writes[from] || writes[to]) && !(is_anchored[from] && is_anchored[to]);
                BoxIndex::new((0..users.len()).filter(matters).map(|to| (to, boxes[to].clone())))
            });
            if (from + 1..=ends[from]).any(hides) {
                continue;
            }
            for to in index.meeting(&boxes[from]).into_iter().filter(|&to| to > ends[from]) {
                pairs.push((from, to));
                if hides(to) {
                    break;
                }
            }
        }
        pairs
    }

    fn box_of(&self, (item, ids): &User) -> ElementBox {
        let of_access = |&id: &AccessId| {
            let (stmt, relation) = self.access(*item, id);
            if self.draft.program.buffers[relation.buffer].alias_class.is_some() {
                return ElementBox::default();
            }
            ElementBox::around(&relation.element, &[&stmt.domain, self.members[*item].guard, &self.scope.context])
        };
        ids.iter().map(of_access).reduce(ElementBox::hull).unwrap_or_default()
    }

    /// Whether `later` surely writes every element that `earlier` touches. What must follow the earlier then follows
    /// that write, element by element.
    fn overwrites(&self, later: &User, earlier: &User) -> bool {
        let solver = self.draft.solver;
        earlier.1.iter().all(|&id| {
            let (stmt, touched) = self.access(earlier.0, id);
            let given =
                Condition::all([&self.scope.context, self.members[earlier.0].guard, &stmt.domain].map(Clone::clone));
            let covers = |&id: &AccessId| {
                let (writer, write) = self.access(later.0, id);
                write.is_write() && write.exact && write.buffer == touched.buffer && {
                    let same = StatementPair::new(writer, stmt).same_element(write, touched);
                    let written = Condition::all([same, writer.domain.clone(), self.members[later.0].guard.clone()]);
                    solver.project(&written, &writer.vars).and_then(|it| solver.implies(&given, &it)) == Ok(true)
                }
            };
            touched.element.iter().all(Option::is_some) && later.1.iter().any(covers)
        })
    }
}
