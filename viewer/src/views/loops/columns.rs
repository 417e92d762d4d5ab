//! What the columns hold for each kind of selection.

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
    let (owners, kinds) = (subject.owners(), &subject.analysis().written_loops(subject.function, &nests));
    let tones: Vec<_> =
        nests.iter().map(|&nest| subject.statements(nest)).zip([Tone::Source, Tone::Destination]).collect();
    let (builder, heads) = (Builder { program, kinds, owners: &owners, tones: &tones }, program.nest_loops());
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
            let statements: Vec<_> = tones.iter().map(|(ids, _)| ids.clone()).collect();
            let (fused, kinds) = subject.analysis().planned_loops(subject.function, &statements);
            let mut blocks = Builder { program: &fused, kinds: &kinds, ..builder }.blocks(&fused.body);
            if blocks.is_empty() {
                blocks.push(Block::note("nothing is left to run".into(), Tone::Quiet));
            }
            Column { title: "As the plan runs it".into(), tone: Tone::Plain, blocks }
        }
    });
    columns
}
