//! Computes elements of a row again, in place of reading them back. Often the row then need not be stored.

use fusescope_ir::{Access, Instruction, Loop, LoopMode, Node, Op, Statement, Subscript, Value};
use fusescope_transform::Rewriter;

use super::prune::computing;
use crate::Footprint;

/// Does so for an element that data picks, as a loss picks its label's, outside the loops of `body`; and in loops of
/// more than `longest` iterations, for a row that only widens another.
pub fn from_sources(rewriter: &Rewriter, body: &mut [Node], longest: i64) {
    for position in 0..body.len() {
        let (earlier, [node, ..]) = body.split_at_mut(position) else { continue };
        let (readers, around) = match node {
            Node::Statement(_) => (std::slice::from_mut(node), None),
            Node::Loop(inner) if rewriter.most(&inner.upper).is_none_or(|count| count > longest) => {
                let around = Footprint::with_private(rewriter, &inner.body);
                (&mut inner.body[..], Some(around))
            }
            _ => continue,
        };
        for node in readers {
            while let Node::Statement(reader) = node
                && let Some(changed) =
                    (0..reader.accesses.len()).find_map(|it| recomputed(rewriter, earlier, reader, it, around.as_ref()))
            {
                *reader = changed;
            }
        }
    }
}

/// The reader, with what the last of the `earlier` nodes to write it has stored in place of one load. `around` is what
/// the reader's loop touches, if it has one.
fn recomputed(
    rewriter: &Rewriter,
    earlier: &[Node],
    reader: &Statement,
    position: usize,
    around: Option<&Footprint>,
) -> Option<Statement> {
    let is_wanted = |it: &&Access| !it.is_write() && it.when.is_none() && it.is_exact() == around.is_some();
    let load = Some(&reader.accesses[position]).filter(is_wanted)?;
    let read = Footprint::of_access(rewriter, load);
    let source =
        earlier.iter().rposition(|it| Footprint::with_private(rewriter, std::slice::from_ref(it)).conflicts(&read))?;
    let row = earlier[source].as_loop().filter(|it| it.mode != LoopMode::Sequential)?;
    let [Node::Statement(writer)] = &row.body[..] else { return None };
    let mut stores = writer.body.iter().filter_map(|it| match it.op {
        Op::Store(access, value) if writer.accesses[access].buffer == load.buffer => {
            Some((&writer.accesses[access], value))
        }
        _ => None,
    });
    let ((store, value), None) = (stores.next()?, stores.next()) else { return None };
    let pick = picked(rewriter, row, store, load)?;

    let value = computing(writer, value);
    let widens = |narrow: &Instruction, wide: &Instruction| {
        matches!((narrow.op, wide.op), (Op::Load(_), Op::Cast(..))) && narrow.ty.bits() < wide.ty.bits()
    };
    if around.is_some() && !matches!(&value.body[..], [narrow, wide] if widens(narrow, wide)) {
        return None;
    }
    let inputs = Footprint::of(rewriter, &[Node::Statement(value.clone())]);
    let mut since = Footprint::with_private(rewriter, &earlier[source..]);
    let mut own = around.cloned().unwrap_or_default();
    reader.accesses[..position].iter().for_each(|it| own.extend(&Footprint::of_access(rewriter, it)));
    since.extend(&own);
    let is_bare = |it: &Subscript| it.as_affine().is_some_and(|it| !it.uses(row.var) || it.as_var() == Some(row.var));
    let is_movable = value.accesses.iter().all(|it| it.is_exact() && it.subscripts.iter().all(is_bare))
        && !value.indices.iter().any(|it| it.uses(row.var));
    if !is_movable || since.conflicts(&inputs) || own.conflicts(&read) {
        return None;
    }
    Some(spliced(reader, position, &value, |subscript| match subscript.as_affine() {
        Some(index) if index.uses(row.var) => pick.clone(),
        _ => subscript.clone(),
    }))
}

/// The value of the loop's variable at which `store` writes what `load` reads, if the loop writes all of that row.
fn picked<'a>(rewriter: &Rewriter, row: &Loop, store: &Access, load: &'a Access) -> Option<&'a Subscript> {
    let dimensions = store.subscripts.iter().zip(&load.subscripts).zip(&rewriter.buffer(store.buffer).shape);
    let mut others = dimensions.filter(|((written, read), _)| written != read);
    match (others.next()?, others.next()) {
        (((Subscript::Affine(written), pick), extent), None) => {
            (store.is_exact() && written.as_var() == Some(row.var) && *extent == row.upper).then_some(pick)
        }
        _ => None,
    }
}

/// `reader` with the instructions of `value` in place of the load at `position`.
fn spliced(
    reader: &Statement,
    position: usize,
    value: &Statement,
    moved: impl Fn(&Subscript) -> Subscript,
) -> Statement {
    let at = reader.body.iter().position(|it| it.op == Op::Load(position)).expect("each access has an instruction");
    let (added, loads) = (value.body.len() as u32 - 1, value.accesses.len());
    let later = |it: Value| Value(if (it.0 as usize) < at { it.0 } else { it.0 + added });
    let own = value.body.iter().map(|&Instruction { op, ty }| match op.map_operands(|it| Value(it.0 + at as u32)) {
        Op::Load(access) => Instruction { op: Op::Load(access + position), ty },
        Op::Index(index) => Instruction { op: Op::Index(index + reader.indices.len()), ty },
        op => Instruction { op, ty },
    });
    let rest = reader.body[at + 1..].iter().map(|&Instruction { op, ty }| match op.map_operands(later) {
        Op::Load(access) => Instruction { op: Op::Load(access + loads - 1), ty },
        Op::Store(access, stored) => Instruction { op: Op::Store(access + loads - 1, stored), ty },
        op => Instruction { op, ty },
    });
    let mut accesses: Vec<_> = reader.accesses.iter().map(|it| it.map_operands(later)).collect();
    let inputs =
        value.accesses.iter().map(|it| Access { subscripts: it.subscripts.iter().map(&moved).collect(), ..*it });
    accesses.splice(position..=position, inputs);
    let body = reader.body[..at].iter().copied().chain(own).chain(rest).collect();
    Statement { body, accesses, indices: [&reader.indices[..], &value.indices].concat(), ..reader.clone() }
}
