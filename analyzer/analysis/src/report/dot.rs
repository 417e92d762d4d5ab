//! The graph of nests, for Graphviz.

use std::collections::BTreeMap;

use fusescope_words::{joined, printable, shortened};

use super::{Candidate, Dependence, Function, Nest, Report, Verdict};

/// Graphviz refuses very long strings, and nobody reads them.
const LINE_LIMIT: usize = 80;

impl Report {
    /// One `digraph`: a cluster for each function, a shaded one for each fused loop, a node for each nest, and an edge
    /// for each related pair, coloured by its verdict at the outermost depth that repeats.
    pub fn dot(&self) -> String {
        let mut lines = vec![
            format!("digraph {} {{", quoted([&self.file])),
            r#"  graph [fontname="Helvetica", labeljust=l];"#.to_owned(),
            r#"  node [fontname="Helvetica", shape=box, style="rounded,filled", fillcolor=white];"#.to_owned(),
            r#"  edge [fontname="Helvetica", fontsize=10];"#.to_owned(),
        ];
        for (position, function) in self.functions.iter().enumerate() {
            let prefix = format!("f{position}");
            lines.push(format!("  subgraph cluster_{prefix} {{"));
            lines.push(format!("    label={};", quoted([format!("@{}", function.name)])));
            let body = nodes(function, &prefix).into_iter().chain(edges(function, &prefix));
            lines.extend(body.map(|line| format!("    {line}")));
            lines.push("  }".to_owned());
        }
        lines.join("\n") + "\n}\n"
    }
}

fn nodes(function: &Function, prefix: &str) -> Vec<String> {
    let plan = &function.plan;
    let mut lines: Vec<String> = function.nests.iter().map(|nest| node(nest, function, prefix)).collect();
    // A node stands in one cluster only, though a recomputed producer is in several groups.
    let mut placed = vec![false; function.nests.len()];
    for (position, group) in plan.groups.iter().chain(&plan.inner).enumerate().filter(|(_, group)| group.len() > 1) {
        let members = group.iter().filter(|id| !std::mem::replace(&mut placed[**id], true));
        let members: String = members.map(|id| format!(" {prefix}n{id};")).collect();
        let style = r##"label="fused"; style="rounded,filled"; color="#dcebf7";"##;
        lines.push(format!("subgraph cluster_{prefix}g{position} {{ {style}{members} }}"));
    }
    lines
}

fn node(nest: &Nest, function: &Function, prefix: &str) -> String {
    let parent = nest.parent.map(|parent| format!(", in nest {parent}")).unwrap_or_default();
    let removed = function.plan.removed.contains(&nest.id).then(|| "dropped: unused".to_owned());
    let heading = [format!("{}: {}", nest.id, nest.op), format!("line {}{parent}", nest.line)];
    format!(
        "{prefix}n{} [label={}];",
        nest.id,
        quoted(heading.into_iter().chain(nest.model_line.clone().or(nest.label.clone())).chain(removed))
    )
}

fn edges(function: &Function, prefix: &str) -> Vec<String> {
    let mut pairs: BTreeMap<(usize, usize), Vec<&Dependence>> = BTreeMap::new();
    for dependence in &function.dependences {
        pairs.entry((dependence.source, dependence.destination)).or_default().push(dependence);
    }
    let edge = |((source, destination), dependences): ((usize, usize), Vec<&Dependence>)| {
        let verdict = Some(function.candidates_of(source, destination)).filter(|depths| !depths.is_empty());
        let verdict = verdict.map(|depths| Candidate::foremost(depths).verdict);
        let colour = match verdict {
            Some(Verdict::Legal) => "#1a7f37",
            Some(Verdict::Repairable) => "#9a6700",
            Some(Verdict::Illegal) => "#cf222e",
            Some(Verdict::Unknown) | None => "#6e7781",
        };
        let buffers = dependences.chunk_by(|a, b| a.buffer == b.buffer).map(|same| {
            let mut kinds: Vec<_> = same.iter().map(|dependence| dependence.kind).collect();
            kinds.dedup();
            format!("{} {}", same[0].buffer, joined(kinds))
        });
        let label = quoted(buffers.take(8).chain(verdict.map(|verdict| verdict.to_string())));
        let style = if dependences.iter().any(|dependence| dependence.exact) { "solid" } else { "dashed" };
        let forward = source < destination;
        format!(
            r#"{prefix}n{source} -> {prefix}n{destination} [label={label}, color="{colour}", style={style}, constraint={forward}];"#
        )
    };
    pairs.into_iter().map(edge).collect()
}

/// A string that shows these lines as they are: Graphviz gives `\`, `"` and `&` a meaning.
fn quoted(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let escaped = lines.into_iter().map(|line| {
        let line = printable(&shortened(line.as_ref(), LINE_LIMIT));
        line.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
    });
    format!("\"{}\"", escaped.collect::<Vec<_>>().join(r"\n"))
}
