//! Where IREE has split a program into dispatches, and whether it had to.

use schemars::JsonSchema;
use serde::Serialize;

use fusescope_ir::Id;
use fusescope_lower::document;
use fusescope_mlir::Tree;
use fusescope_words::runs;

use super::table::Row;
use super::{Candidate, DependenceKind, Function, Verdict};

/// One of IREE's dispatches, which becomes one kernel.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Dispatch {
    /// Where it starts.
    pub line: u32,
    /// Its outermost nests.
    pub nests: Vec<usize>,
    /// One for each earlier dispatch whose results it reads.
    pub boundaries: Vec<Boundary>,
}

/// A result that passes from one dispatch to another through memory.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Boundary {
    /// The position of the earlier dispatch.
    pub from: usize,
    /// Its nest that writes the result. Of several, the one that is hardest to fuse.
    pub source: usize,
    /// The nest that reads it.
    pub destination: usize,
    /// The verdict on these two nests. The split is needed only if that is `illegal`.
    pub verdict: Verdict,
    /// The same in words, with what the plan does.
    pub finding: String,
}

/// Those that stand in the function's own block.
pub(crate) fn dispatches(tree: &Tree, function: &document::Function, report: &Function) -> Vec<Dispatch> {
    let (mut all, mut homes, mut last) = (Vec::<Dispatch>::new(), vec![None; report.nests.len()], None);
    let nodes = function.program.body.iter().zip(&function.origins.top_level);
    for (node, op) in nodes.filter(|(_, op)| function.origins.wrappers.dispatches.contains(op)) {
        if last.replace(op) != Some(op) {
            all.push(Dispatch { line: tree[*op].at.line, nests: Vec::new(), boundaries: Vec::new() });
        }
        if let (Some(nest), position) = (node.as_loop().and_then(|it| it.nest), all.len() - 1) {
            all[position].nests.push(nest.position());
            homes[nest.position()] = Some(position);
        }
    }
    for flow in report.dependences.iter().filter(|it| it.kind == DependenceKind::Flow && !it.overwritten) {
        let Some((from, to)) = homes[flow.source].zip(homes[flow.destination]).filter(|(from, to)| from < to) else {
            continue;
        };
        let depths = report.candidates_of(flow.source, flow.destination);
        let (verdict, finding) = judge((!depths.is_empty()).then(|| Candidate::foremost(depths)));
        let boundary = Boundary { from, source: flow.source, destination: flow.destination, verdict, finding };
        // One illegal pair settles it, whatever is unknown of the others.
        let hardness = |it: &Boundary| (it.verdict == Verdict::Illegal, it.verdict);
        match all[to].boundaries.iter_mut().find(|known| known.from == from) {
            Some(known) if hardness(known) < hardness(&boundary) => *known = boundary,
            Some(_) => {}
            None => all[to].boundaries.push(boundary),
        }
    }
    all
}

fn judge(candidate: Option<&Candidate>) -> (Verdict, String) {
    let Some(candidate) = candidate else { return (Verdict::Unknown, "the two nests were not compared".to_owned()) };
    let reason = candidate.reason.as_deref().unwrap_or_default();
    let finding = match (candidate.verdict, &candidate.plan) {
        (Verdict::Illegal, _) => format!("IREE had to split here: {reason}"),
        (Verdict::Unknown, _) => format!("whether IREE had to split here is unknown: {reason}"),
        (_, Some(plan)) if plan.fused => "IREE did not have to split here, and the plan fuses the two".to_owned(),
        (_, plan) => {
            let why = plan.as_ref().and_then(|plan| plan.refusal.as_ref()).map(|why| format!(": {why}"));
            format!("IREE did not have to split here, but the plan keeps the two apart too{}", why.unwrap_or_default())
        }
    };
    (candidate.verdict, finding)
}

/// Each dispatch, and under it each of its boundaries.
pub(super) fn rows(function: &Function) -> Vec<Row> {
    let mut rows = Vec::new();
    for dispatch in &function.dispatches {
        rows.push(vec![format!("line {}", dispatch.line), format!("nests {}", runs(&dispatch.nests))]);
        rows.extend(dispatch.boundaries.iter().map(|it| {
            let from = function.dispatches[it.from].line;
            vec![String::new(), format!("{} -> {}, from line {from}: {}", it.source, it.destination, it.finding)]
        }));
    }
    rows
}
