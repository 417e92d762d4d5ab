//! Keeps a row of input in a private buffer, where several loops read it.

use fusescope_ir::{Access, BufferId, Index, Loop, Node, Op, Statement, Subscript, Value, VarId};
use fusescope_transform::Rewriter;
use fusescope_transform::write::Writer;

use crate::Footprint;

/// The first loop of `body` to read a row of at most `longest` elements saves it, and later ones read the copy.
pub fn read_once(rewriter: &mut Rewriter, body: &mut Vec<Node>, longest: i64) {
    let written = Footprint::of(rewriter, body).writes;
    let mut copies = Vec::new();
    for position in 0..body.len() {
        let (head, later) = body.split_at_mut(position + 1);
        let Node::Loop(first) = &mut head[position] else { continue };
        if !rewriter.may_spread(first) || first.upper.as_constant().is_none_or(|length| length > longest) {
            continue;
        }
        let (var, count) = (first.var, first.upper.clone());
        let [Node::Statement(statement)] = &mut first.body[..] else { continue };
        for (value, access) in loads(statement) {
            let Some(row) = Row::of(&access, var, &count) else { continue };
            if written.contains(&rewriter.program.storage_class(row.buffer)) || copies.contains(&row.buffer) {
                continue;
            }
            let readers = row.readers(later);
            if readers.is_empty() {
                continue;
            }
            let (name, ty) = (format!("{}_row", rewriter.buffer(row.buffer).name), rewriter.buffer(row.buffer).element);
            let copy = rewriter.temporary(&name, ty, vec![count.clone()], access.at);
            for (reader, along) in readers {
                (reader.buffer, reader.subscripts) = (copy, vec![Subscript::Affine(along)]);
            }
            let mut writer = Writer::after(statement, ty);
            writer.store(copy, &[var.into()], value);
            *statement = writer.finish();
            copies.push(copy);
        }
    }
    body.splice(0..0, copies.into_iter().map(Node::Allocate));
}

fn loads(statement: &Statement) -> Vec<(Value, Access)> {
    let loads = statement.body.iter().enumerate().filter_map(|(position, instruction)| match instruction.op {
        Op::Load(access) => Some((Value(position as u32), statement.accesses[access].clone())),
        _ => None,
    });
    loads.collect()
}

/// The elements that one access reads all along a loop.
struct Row<'a> {
    buffer: BufferId,
    element: Vec<Index>,
    var: VarId,
    count: &'a Index,
}

impl<'a> Row<'a> {
    fn of(access: &Access, var: VarId, count: &'a Index) -> Option<Self> {
        let element: Vec<_> = access.subscripts.iter().filter_map(Subscript::as_affine).cloned().collect();
        let moves = access.is_exact() && element.iter().any(|subscript| subscript.uses(var));
        moves.then_some(Self { buffer: access.buffer, element, var, count })
    }

    /// The accesses in `block` that read it again, each with its position along the row.
    fn readers<'b>(&self, block: &'b mut [Node]) -> Vec<(&'b mut Access, Index)> {
        let mut readers = Vec::new();
        for node in block {
            let Node::Loop(Loop { var, upper, body, .. }) = node else { continue };
            let ([Node::Statement(statement)], true) = (&mut body[..], upper == self.count) else { continue };
            let along = Index::from(*var);
            let element: Vec<_> = self.element.iter().map(|subscript| subscript.replace(self.var, &along)).collect();
            let same = statement.accesses.iter_mut().filter(|access| access.is_at(self.buffer, &element));
            readers.extend(same.map(|access| (access, along.clone())));
        }
        readers
    }
}
