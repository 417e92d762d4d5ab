//! Computes an element that data picks from a row, as a loss picks its label's, in place of reading it back.
//! Often nothing else reads the row, which then need not be stored.

use fusescope_ir::{Access, Instruction, Loop, LoopMode, Node, Op, Statement, Subscript, Value};
use fusescope_transform::Rewriter;

use super::prune::computing;
use crate::Footprint;

/// Does so for the statements of `body` that stand outside its loops.
pub fn from_sources(rewriter: &Rewriter, body: &mut [Node]) {
    for position in 0..body.len() {
        while let (earlier, [Node::Statement(reader), ..]) = body.split_at_mut(position)
            && let Some(changed) = (0..reader.accesses.len()).find_map(|it| recomputed(rewriter, earlier, reader, it))
        {
            *reader = changed;
        }
    }
}

/// The reader, with what the last of the `earlier` nodes to write it has stored in place of one load.
fn recomputed(rewriter: &Rewriter, earlier: &[Node], reader: &Statement, position: usize) -> Option<Statement> {
    let load = Some(&reader.accesses[position]).filter(|it| !it.is_write() && it.when.is_none() && !it.is_exact())?;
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
    let inputs = Footprint::of(rewriter, &[Node::Statement(value.clone())]);
    let mut since = Footprint::with_private(rewriter, &earlier[source..]);
    let mut own = Footprint::default();
    reader.accesses[..position].iter().for_each(|it| own.extend(&Footprint::of_access(rewriter, it)));
    since.extend(&own);
    let is_bare = |it: &Subscript| it.as_affine().is_some_and(|it| !it.uses(row.var) || it.as_var() == Some(row.var));
    let is_movable = value.accesses.iter().all(|it| it.is_exact() && it.subscripts.iter().all(is_bare))
        && !value.indices.iter().any(|it| it.uses(row.var));
    if !is_movable || since.conflicts(&inputs) || own.conflicts(&read) {
        return None;
    }
    Some(spliced(reader, position, &value, |subscript| match subscript.as_affine() {
        Some(index) if index.uses(row.var) => Subscript::Computed(pick),
        _ => subscript.clone(),
    }))
}

/// The value of the loop's variable at which `store` writes what `load` reads, if the loop writes all of that row.
fn picked(rewriter: &Rewriter, row: &Loop, store: &Access, load: &Access) -> Option<Value> {
    let dimensions = store.subscripts.iter().zip(&load.subscripts).zip(&rewriter.buffer(store.buffer).shape);
    let mut others = dimensions.filter(|((written, read), _)| written != read);
    match (others.next()?, others.next()) {
        (((Subscript::Affine(written), Subscript::Computed(pick)), extent), None) => {
            (store.is_exact() && written.as_var() == Some(row.var) && *extent == row.upper).then_some(*pick)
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
