//! What the columns hold for each kind of selection.

use std::collections::BTreeSet;
use std::ops::Range;

use fusescope_dependence::carried::classify;
use fusescope_ir::{self as ir, Node, Program};
use fusescope_poly::Solver;

use super::blocks::{Block, Builder, Tone};
use crate::state::model::Subject;
use crate::state::view::Selection;

pub struct Column {
    pub title: String,
    pub tone: Tone,
    pub blocks: Vec<Block>,
}

/// With `planned`, a pair's last column shows what the plan makes of it, in place of the slice.
pub fn columns(subject: &Subject, selection: Selection, planned: bool) -> Vec<Column> {
    let (program, nests) = (subject.program(), selection.nests());
    let (owners, solver) = (subject.owners(), &Solver::new(subject.analysis().options.budget));
    let tones: Vec<_> =
        nests.iter().map(|&nest| subject.statements(nest)).zip([Tone::Source, Tone::Destination]).collect();
    let (builder, heads) = (Builder { program, solver, owners: &owners, tones: &tones }, program.nest_loops());
    let written = nests.iter().zip(&tones).map(|(&nest, &(_, tone))| Column {
        title: format!("Nest {nest}, line {}", subject.report().nests[nest].line),
        tone,
        blocks: vec![builder.nest(heads[nest])],
    });
    let mut columns: Vec<Column> = written.collect();
    if nests.is_empty() {
        columns.push(Column { title: "As written".into(), tone: Tone::Plain, blocks: builder.blocks(&program.body) });
    }
    let candidate = selection.fusion().and_then(|fusion| subject.candidate(fusion)).filter(|_| !planned);
    columns.push(match candidate {
        Some(it) => {
            let level = subject.report().nests[it.source].level;
            let host = it.destination_loops.last().map_or("", String::as_str);
            Column {
                title: format!("The slice, inserted in loop {host}"),
                tone: Tone::Plain,
                blocks: vec![builder.sliced([heads[it.source], heads[it.destination]], it, level)],
            }
        }
        None => {
            let fused = fused_part(subject, &tones, solver);
            let mut blocks = Builder { program: &fused, ..builder }.blocks(&fused.body);
            if blocks.is_empty() {
                blocks.push(Block::note("nothing is left to run".into(), Tone::Quiet));
            }
            Column { title: "As the plan runs it".into(), tone: Tone::Plain, blocks }
        }
    });
    columns
}

/// The loops of the fused program that hold these statements, or all if there are none, with their modes.
fn fused_part(subject: &Subject, statements: &[(Range<u32>, Tone)], solver: &Solver) -> Program {
    let mut fused = Program::clone(&subject.plan().fused);
    if !statements.is_empty() {
        let (mut kept, mut buffers) = (Vec::new(), BTreeSet::new());
        for node in &fused.body {
            let (mut is_wanted, mut touched) = (false, Vec::new());
            ir::walk(std::slice::from_ref(node), &mut |node| {
                let Node::Statement(statement) = node else { return };
                is_wanted |= statements.iter().any(|(ids, _)| ids.contains(&statement.id.0));
                touched.extend(statement.accesses.iter().map(|access| access.buffer));
            });
            kept.push(is_wanted);
            buffers.extend(touched.into_iter().filter(|_| is_wanted));
        }
        let mut kept = kept.into_iter();
        fused
            .body
            .retain(|node| kept.next() == Some(true) || matches!(node, Node::Allocate(it) if buffers.contains(it)));
    }
    classify(&mut fused, solver);
    fused
}
