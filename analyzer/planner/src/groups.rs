//! Which of the original nests each loop of a fused program stands for.

use fusescope_ir::{Loop, NestId, Node, Program, VarId, for_each_statement, walk};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(super) struct Groups {
    pub outer: Vec<Vec<NestId>>,
    pub inner: Vec<Vec<NestId>>,
    pub removed: Vec<NestId>,
}

impl Groups {
    /// `tags` gives the nests that each loop stands for.
    pub fn of(program: &Program, tags: &FxHashMap<VarId, Vec<NestId>>) -> Self {
        let mut groups = Self::default();
        let tagged = |head: &Loop, is_inner: bool| {
            let mut nests = tags.get(&head.var).cloned().unwrap_or_default();
            nests.retain(|&nest| program.nests[nest].parent.is_some() == is_inner);
            nests.sort_unstable();
            nests.dedup();
            Some(nests).filter(|nests| !nests.is_empty())
        };
        for_each_outermost(&program.body, &mut |head| groups.outer.extend(tagged(head, false)));
        walk(&program.body, &mut |node| groups.inner.extend(node.as_loop().and_then(|head| tagged(head, true))));

        let mut running = FxHashSet::default();
        for_each_statement(&program.body, &mut |statement| _ = running.insert(statement.id.0));
        let placed: FxHashSet<NestId> = groups.outer.iter().flatten().copied().collect();
        for (id, nest) in program.nests.iter().filter(|(_, nest)| nest.parent.is_none()) {
            let is_gone = !nest.statements.clone().any(|statement| running.contains(&statement));
            groups.removed.extend((is_gone && !nest.statements.is_empty()).then_some(id));
            if !placed.contains(&id) {
                groups.adopt(id);
            }
        }
        groups
    }

    /// Every nest is in a group, and a group is a loop: one that is gone joins the group of the nest before it.
    fn adopt(&mut self, nest: NestId) {
        let before = self.outer.iter().rposition(|group| group[0] < nest).unwrap_or(0);
        match self.outer.get_mut(before) {
            Some(group) => group.insert(group.partition_point(|&other| other < nest), nest),
            None => self.outer.push(vec![nest]),
        }
    }
}

fn for_each_outermost<'a>(block: &'a [Node], visit: &mut impl FnMut(&'a Loop)) {
    for node in block {
        match node {
            Node::Loop(head) => visit(head),
            Node::If(_) => node.blocks().into_iter().for_each(|inner| for_each_outermost(inner, visit)),
            _ => {}
        }
    }
}

/// The tags of an original program.
pub(super) fn original_tags(program: &Program) -> FxHashMap<VarId, Vec<NestId>> {
    program.nest_loops().into_iter().map(|head| (head.var, head.nest.into_iter().collect())).collect()
}
