//! Removes the stores that nothing can see, and the allocations that nothing uses.

use fusescope_ir::{BufferId, Node, Program, Statement, find, for_each_buffer, for_each_statement};
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::Draft;
use super::tree;

/// Returns whether a statement went. A function without any visible effect is a sketch or a test, and keeps all. So
/// does a loop that the user has decided on.
pub(super) fn remove_stores(draft: &Draft, body: &mut Vec<Node>) -> bool {
    let program = &draft.program;
    // An opaque operation may use a value that a statement beside it loads.
    let stays = |node: &Node| node.as_loop().is_none() || tree::anchor(node).is_some() || draft.is_decided(node);
    let mut roots = Roots { program, open: Vec::new(), writers: FxHashMap::default(), has_effect: false };
    roots.block(body, stays);
    let Roots { mut open, writers, has_effect, .. } = roots;
    if !has_effect {
        return false;
    }
    let mut live = FxHashSet::default();
    while let Some(buffer) = open.pop() {
        if live.insert(buffer) {
            open.extend(writers.get(&buffer).into_iter().flatten().flat_map(|writer| reads(writer)));
        }
    }
    let is_live = |buffer: BufferId| live.contains(&buffer) || !program.buffers[buffer].is_temporary();
    let is_dead = |node: &Node| matches!(node, Node::Statement(one) if !one.accesses.iter().any(|access| access.is_write() && is_live(access.buffer)));
    let mut removed = false;
    body.retain_mut(|node| {
        if stays(node) || find(node.blocks()[0], &is_dead).is_none() {
            return true;
        }
        removed = true;
        node.blocks_mut().for_each(|inner| tree::retain(inner, &|node| !is_dead(node)));
        find(node.blocks()[0], &|node| matches!(node, Node::Statement(_))).is_some()
    });
    removed
}

fn reads(statement: &Statement) -> impl Iterator<Item = BufferId> {
    statement.accesses.iter().filter(|access| !access.is_write()).map(|access| access.buffer)
}

struct Roots<'a> {
    program: &'a Program,
    /// Read by something that stays.
    open: Vec<BufferId>,
    writers: FxHashMap<BufferId, Vec<&'a Statement>>,
    has_effect: bool,
}

impl<'a> Roots<'a> {
    fn block(&mut self, body: &'a [Node], stays: impl Fn(&Node) -> bool) {
        for node in body {
            let nodes = std::slice::from_ref(node);
            let stays = stays(node);
            for_each_buffer(nodes, &mut |buffer, is_write| {
                self.open.extend((stays && !is_write).then_some(buffer));
                self.has_effect |= is_write && !self.program.buffers[buffer].is_temporary();
            });
            for_each_statement(nodes, &mut |statement| {
                let writes = statement.accesses.iter().filter(|access| access.is_write());
                for written in writes.map(|access| access.buffer).collect::<FxHashSet<_>>() {
                    if self.program.buffers[written].is_temporary() {
                        self.writers.entry(written).or_default().push(statement);
                    } else {
                        self.open.extend(reads(statement));
                    }
                }
            });
        }
    }
}

pub(super) fn remove_allocations(program: &Program, body: &mut Vec<Node>) {
    let mut used = FxHashSet::default();
    for_each_buffer(body, &mut |buffer, _| _ = used.insert(buffer));
    let is_needed = |buffer: &BufferId| used.contains(buffer) || !program.buffers[*buffer].is_temporary();
    tree::retain(body, &|node| !matches!(node, Node::Allocate(buffer) if !is_needed(buffer)));
}
