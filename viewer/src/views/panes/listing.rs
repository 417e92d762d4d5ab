//! Generated code, with the nests behind each part of it.

use std::ops::Range;

use fusescope_analyzer::Target;
use fusescope_codegen::{Backend, Tuning};
use fusescope_cost::Hardware;
use fusescope_emit::{Emitted, TunedFor};
use fusescope_ir::{self as ir, Node};
use fusescope_planner::Settings;
use fusescope_raise::{self as raise, Printed};
use fusescope_words as words;

use crate::state::model::Subject;
use crate::state::runs::kernel_error;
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

/// The whole file, with each function fused.
pub fn printed(subject: &Subject) -> Result<Printed, String> {
    let analysis = subject.analysis();
    if subject.model.input_errors() > 0 {
        return Err("the source has errors".to_owned());
    }
    let changed = analysis.functions.iter().filter(|it| it.plan.changed);
    let plans: Vec<_> = changed.map(|it| (it.position, &it.plan.fused)).collect();
    Ok(raise::print(&analysis.document, &plans, analysis.options.budget))
}

/// What `emit` writes. Kernels come from a plan for a GPU, whatever the target on screen, so this may plan again.
pub fn emitted(subject: &Subject, backend: Backend) -> Result<Emitted, String> {
    let own = subject.settings();
    let shape = own.machine.as_ref().map_or(Tuning::CARD, |machine| Hardware::of(machine).shape);
    let (target, solver) = (fusescope_mapping::Target::new(backend, shape), own.new_solver());
    fusescope_emit::check(subject.program(), &solver).map_err(kernel_error)?;
    let is_on_screen = own.target == Target::Gpu && own.kernels.unwrap_or(own.hardware().target()) == target;
    let settings = Settings { target: Target::Gpu, kernels: Some(target), ..own };
    let fresh = (!is_on_screen).then(|| fusescope_planner::plan(subject.program(), &settings));
    let (plan, hardware) = (fresh.as_ref().unwrap_or(subject.plan()), &settings.hardware());
    let tuning = TunedFor { hardware, sizes: &settings.sizes };
    fusescope_emit::emit_for(tuning, &plan.fused, &plan.fitted(target), None, &solver).map_err(kernel_error)
}

/// Where the function starts in the fused file. Its header is copied word for word, as are any that look like it.
fn start_in(fused: &str, subject: &Subject) -> Option<usize> {
    let (source, whole) = (subject.analysis().document.text(), subject.program().at.span.range());
    let header = source.get(whole.clone())?.split(['{', '\n']).next()?;
    fused.match_indices(header).nth(source[..whole.start].matches(header).count()).map(|(start, _)| start)
}

fn outermost(subject: &Subject, mut nests: Vec<usize>) -> Vec<usize> {
    nests.iter_mut().for_each(|nest| *nest = subject.outermost(*nest));
    nests.sort_unstable();
    nests.dedup();
    nests
}

impl Listing {
    pub fn mlir(subject: &Subject) -> Result<Self, String> {
        let (analysis, printed) = (subject.analysis(), printed(subject)?);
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
        let (whole, start) = (subject.program().at.span.range(), start_in(text.as_str(), subject));
        let is_copy = |start: &usize| text.as_str()[*start..].starts_with(&analysis.document.text()[whole.clone()]);
        let copy = start.filter(|_| parts.is_empty()).filter(is_copy);
        for node in subject.program().body.iter() {
            let own = node.as_loop().map(|it| it.at.span.range()).filter(|it| whole.contains(&it.start));
            let moved =
                |(bytes, copy): (Range<usize>, usize)| bytes.start - whole.start + copy..bytes.end - whole.start + copy;
            parts.extend(own.zip(copy).map(moved).map(|bytes| part(node, bytes)));
        }
        let first_line = start.map(|at| text.line_at(at)).or(parts.first().map(|it| it.lines.start)).unwrap_or(0);
        Ok(Self { parts, summary: String::new(), first_line, text })
    }

    pub fn kernels(subject: &Subject, backend: Backend) -> Result<Self, String> {
        let bundle = emitted(subject, backend)?;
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
    // A brace or, in Python, the next line at the margin ends it.
    let is_inside =
        |line: &usize| text.line(*line).chars().next().is_none_or(|first| matches!(first, ' ' | ')' | '#' | '{'));
    let after = (named + 1..text.line_count()).find(|line| !is_inside(line)).unwrap_or(text.line_count());
    let last =
        (named..=after).rfind(|&line| text.line(line) == "}" || (line < after && !text.line(line).is_empty()))?;
    Some(start..last + 1)
}
