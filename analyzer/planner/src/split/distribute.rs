//! Distributes the outer loops of a nest over the parts of their body that no dependence links.

use fusescope_ir::{Loop, NestId, Node, Program, find, for_each_buffer, has_loop};
use fusescope_transform::copy::{reindex, variable_like};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Split;
use crate::tree;

/// Puts one nest for each part in the place of an outermost nest. `None` if it is all one part.
pub(super) fn distribute(program: &mut Program, nest: NestId) -> Option<Split> {
    let position = program.body.iter().position(|node| node.as_loop().is_some_and(|it| it.nest == Some(nest)))?;
    let outer = program.body[position].as_loop().filter(|_| tree::anchor(&program.body[position]).is_none())?;
    let (headers, body) = tree::unwrap_band(outer.clone(), tree::band(outer).len());
    let parts = Some(body).filter(|body| has_loop(body)).map(|body| independent_parts(program, body))?;
    if parts.len() < 2 {
        return None;
    }
    let mut nests = Vec::new();
    for part in parts {
        let vars: FxHashMap<_, _> = headers.iter().map(|it| (it.var, variable_like(program, it.var))).collect();
        let mut copy =
            tree::wrap_band(headers.iter().map(|it| Loop { var: vars[&it.var], ..it.clone() }).collect(), part);
        reindex(program, &mut copy, &|index| index.rename(&|var| vars.get(&var).copied().unwrap_or(var)));
        nests.extend(copy);
    }
    program.body.splice(position..=position, nests);
    Some(Split { nest, variable: program.variables[headers[0].var].name.clone(), at: None })
}

/// Nodes belong together if they touch a buffer that one of the nodes writes or allocates.
fn independent_parts(program: &Program, body: Vec<Node>) -> Vec<Vec<Node>> {
    let mut touches = Vec::new();
    for (position, node) in body.iter().enumerate() {
        let mut touch = |buffer, is_write| touches.push((position, program.storage_class(buffer), is_write));
        match node {
            Node::Allocate(buffer) => touch(*buffer, true),
            _ => for_each_buffer(std::slice::from_ref(node), &mut touch),
        }
    }
    let written: FxHashSet<_> = touches.iter().filter(|it| it.2).map(|it| it.1).collect();
    let (mut sets, mut firsts) = (UnionFind::new(body.len()), FxHashMap::default());
    for (position, class, _) in touches.into_iter().filter(|it| written.contains(&it.1)) {
        sets.union(position, *firsts.entry(class).or_insert(position));
    }
    let mut parts = vec![Vec::new(); body.len()];
    for (position, node) in body.into_iter().enumerate() {
        parts[sets.find(position)].push(node);
    }
    parts.retain(|part| find(part, &|node| matches!(node, Node::Statement(_))).is_some());
    parts
}
