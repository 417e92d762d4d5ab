//! What the columns hold for each kind of selection.

use fusescope_analyzer::report::Candidate;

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
    let written = nests.iter().zip(&tones).map(|(&nest, &(_, tone))| {
        let notes = subject.analysis().omissions(subject.function, nest).into_iter();
        Column {
            title: format!("Nest {nest}, line {}", subject.report().nests[nest].line),
            tone,
            blocks: [builder.nest(heads[nest])]
                .into_iter()
                .chain(notes.map(|it| Block::note(it, Tone::Quiet)))
                .collect(),
        }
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
            let mut blocks = vec![builder.sliced([heads[it.source], heads[it.destination]], it, level)];
            blocks.extend(subject.analysis().mlir_slice(subject.function, it).map(|theirs| slices(it, &theirs)));
            Column { title: format!("The slice, inserted in loop {host}"), tone: Tone::Plain, blocks }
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

/// The loops in which MLIR's slice is not ours, with both ranges.
fn slices(candidate: &Candidate, theirs: &[(String, [String; 2])]) -> Block {
    let line = |(name, bounds): &(String, [String; 2])| {
        let ours = || candidate.source_loops.iter().zip(&candidate.bounds).filter(|it| it.0 == name).map(|it| it.1);
        let own = ours().next().map(|[lower, upper]| format!("; ours is {lower} .. {upper}")).unwrap_or_default();
        ours().all(|ours| ours != bounds).then(|| format!("{name} in {} .. {}{own}", bounds[0], bounds[1]))
    };
    let inside = theirs.iter().filter_map(line).map(|line| Block::note(line, Tone::Plain)).collect();
    Block::frame("MLIR's affine fusion takes another slice".to_owned(), Tone::Warning, inside)
}
