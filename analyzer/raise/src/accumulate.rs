//! Keeps the element that an innermost loop updates again and again in a value, and stores it once.
//!
//! A compiler does this itself only if it knows that no other store of the loop reaches the element. It seldom knows
//! that of arguments, and a fused loop has the stores of several nests.

use std::collections::BTreeMap;

use fusescope_ir::{Access, Branch, BufferId, Condition, Loop, Node, Subscript, find, walk};

use super::statements::Position;
use super::{Raised, Raiser};

/// A shorter loop is unrolled, and saves next to nothing.
const FEWEST_TRIPS: i64 = 4;

impl Raiser<'_> {
    pub(super) fn accumulating_loop(&mut self, inner: &Loop) -> Raised {
        let (accumulators, runs) = (self.accumulators(inner), Condition::less(&inner.lower, &inner.upper));
        let is_sure = runs.is_true() || self.known.contains(&runs);
        self.known.push(runs.clone());
        if accumulators.is_empty() {
            self.for_loop(inner)?;
        } else if is_sure {
            self.around_accumulators(inner, &accumulators)?;
        } else {
            // The element of a loop that does not run may not exist.
            let then = vec![Node::Loop(inner.clone())];
            self.branch(&Branch { condition: runs, then, otherwise: Vec::new(), at: inner.at })?;
        }
        self.known.pop();
        Ok(())
    }

    fn around_accumulators(&mut self, inner: &Loop, accumulators: &[&Access]) -> Raised {
        for access in accumulators {
            self.will_write(access.buffer)?;
            let first = self.load(access.buffer, &element(access))?;
            self.scalars.insert(access.buffer, Some(first));
        }
        self.for_loop(inner)?;
        for access in accumulators {
            let last = self.scalar(access.buffer)?;
            self.scalars.remove(&access.buffer);
            self.store(access.buffer, &element(access), &last)?;
        }
        Ok(())
    }

    /// For each buffer of which the loop touches only one element, and updates that in every iteration: the store.
    fn accumulators<'l>(&self, inner: &'l Loop) -> Vec<&'l Access> {
        let is_plain = |node: &Node| matches!(node, Node::Statement(_) | Node::If(_) | Node::Allocate(_));
        let is_short = inner.trip_count().as_constant().is_some_and(|trips| trips < FEWEST_TRIPS);
        if is_short || find(&inner.body, &|node| !is_plain(node)).is_some() {
            return Vec::new();
        }
        let (mut classes, mut own) = (BTreeMap::<BufferId, Vec<&Access>>::new(), Vec::new());
        walk(&inner.body, &mut |node| match node {
            Node::Statement(statement) => {
                for access in &statement.accesses {
                    classes.entry(self.program.storage_class(access.buffer)).or_default().push(access);
                }
            }
            Node::Allocate(buffer) => own.push(*buffer),
            _ => {}
        });
        let unguarded = inner.body.iter().flat_map(|node| match node {
            Node::Statement(statement) => &statement.accesses[..],
            _ => &[],
        });
        let stays = |subscript: &Subscript| subscript.as_affine().is_some_and(|index| !index.uses(inner.var));
        let mut stores: Vec<&Access> =
            unguarded.filter(|access| access.is_write() && access.subscripts.iter().all(stays)).collect();
        stores.retain(|store| {
            // Taking the class out leaves each buffer with one store.
            let all = classes.remove(&self.program.storage_class(store.buffer)).unwrap_or_default();
            let is_alike = |access: &&Access| {
                (access.buffer, &access.subscripts, access.when) == (store.buffer, &store.subscripts, None)
            };
            all.first().is_some_and(|first| !first.is_write())
                && all.iter().all(is_alike)
                && !own.contains(&store.buffer)
                && !self.is_value(store.buffer)
        });
        stores
    }

    /// Whether the buffer is an SSA value here, and has no memory to load or store.
    pub(super) fn is_value(&self, buffer: BufferId) -> bool {
        self.survey.is_scalar(buffer) || self.scalars.contains_key(&buffer)
    }
}

fn element(access: &Access) -> Vec<Position<'_>> {
    access.subscripts.iter().filter_map(Subscript::as_affine).map(Position::Affine).collect()
}
