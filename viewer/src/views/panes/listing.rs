//! Generated code, with the nests behind each part of it.

use std::ops::Range;

use fusescope_codegen::{Backend, Error, Tuning};
use fusescope_ir::{self as ir, Node};
use fusescope_raise as raise;
use fusescope_words as words;

use crate::state::model::Subject;
use crate::state::text::Text;

pub struct Listing {
    pub text: Text,
    /// Loops or kernels, in text order.
    pub parts: Vec<Part>,
    pub summary: String,
    /// Where the function starts.
    pub first_line: usize,
}

pub struct Part {
    pub lines: Range<usize>,
    /// The outermost nests that it runs, sorted.
    pub nests: Vec<usize>,
}

pub fn kernel_error(error: Error) -> String {
    match error {
        Error::Refused { message, at } => format!("line {}: {message}", at.line),
        other => other.to_string(),
    }
}

fn outermost(subject: &Subject, mut nests: Vec<usize>) -> Vec<usize> {
    nests.iter_mut().for_each(|nest| *nest = subject.outermost(*nest));
    nests.sort_unstable();
    nests.dedup();
    nests
}

impl Listing {
    pub fn mlir(subject: &Subject) -> Result<Self, String> {
        let analysis = subject.analysis();
        if subject.model.input_errors() > 0 {
            return Err("the source has errors".to_owned());
        }
        let plans: Vec<_> =
            analysis.functions.iter().filter(|it| it.plan.changed).map(|it| (it.position, &it.plan.fused)).collect();
        let printed = raise::print(&analysis.document, &plans, analysis.options.budget);
        let (text, owners) = (Text::new(printed.text), subject.owners());
        let part = |node: &Node, bytes: Range<usize>| {
            let mut nests = Vec::new();
            ir::walk(std::slice::from_ref(node), &mut |node| {
                if let Node::Statement(statement) = node {
                    nests.extend(owners.get(statement.id.0 as usize).copied().flatten());
                }
            });
            let lines = text.line_at(bytes.start)..text.line_at(bytes.end.saturating_sub(1)) + 1;
            Part { lines, nests: outermost(subject, nests) }
        };
        let links = printed.links.iter().filter(|link| link.function == subject.position());
        let mut parts: Vec<Part> =
            links.map(|it| part(&subject.plan().fused.body[it.node], it.bytes.clone())).collect();
        // A function that stays as it is has no links, and is copied word for word.
        let whole = subject.program().at.span.range();
        let copy = parts.is_empty().then(|| text.as_str().find(&analysis.document.text()[whole.clone()])).flatten();
        for node in subject.program().body.iter() {
            let own = node.as_loop().map(|it| it.at.span.range()).filter(|it| whole.contains(&it.start));
            let moved =
                |(bytes, copy): (Range<usize>, usize)| bytes.start - whole.start + copy..bytes.end - whole.start + copy;
            parts.extend(own.zip(copy).map(moved).map(|bytes| part(node, bytes)));
        }
        let above = 0..parts.first().map_or(0, |part| part.lines.start);
        let first_line = above.rev().find(|&line| text.line(line).trim_start().starts_with("func")).unwrap_or(0);
        Ok(Self { parts, summary: String::new(), first_line, text })
    }

    pub fn kernels(subject: &Subject, backend: Backend) -> Result<Self, String> {
        let target = fusescope_mapping::Target::new(backend, Tuning::CARD);
        let (plan, solver) = (subject.gpu_plan(target), subject.analysis().solver());
        let bundle = fusescope_emit::check(subject.program(), &solver)
            .and_then(|()| fusescope_emit::emit(&plan.fused, &plan.fitted(target), None, &solver));
        let bundle = bundle.map_err(kernel_error)?;
        let (text, kernels) = (Text::new(bundle.source().into_owned()), &bundle.manifest.kernels);
        let (mut parts, mut from) = (Vec::new(), 0);
        for kernel in kernels {
            let Some(lines) = definition(&text, &kernel.name, from) else { continue };
            from = lines.end;
            let nests = kernel.lines.iter().filter_map(|&line| subject.nest_at(line)).collect();
            parts.push(Part { lines, nests: outermost(subject, nests) });
        }
        let first_line = parts.first().map_or(0, |part| part.lines.start);
        Ok(Self { text, parts, summary: words::counted(bundle.manifest.general_kernels().len(), "kernel"), first_line })
    }
}

/// The lines of a function, with the comments and attributes above it. The search starts at line `from`.
fn definition(text: &Text, name: &str, from: usize) -> Option<Range<usize>> {
    let head = format!(" {name}(");
    let named = (from..text.line_count()).find(|&line| format!(" {}", text.line(line)).contains(&head))?;
    let start = (from..named).rev().take_while(|&line| !matches!(text.line(line), "" | "}")).last().unwrap_or(named);
    Some(start..(named..text.line_count()).find(|&line| text.line(line) == "}")? + 1)
}
