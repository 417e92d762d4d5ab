//! Plans without a report, for the commands that only need the fused program.

use std::sync::Arc;

use fusescope_interp::{check_params, has_param};
use fusescope_ir::any_node;
use fusescope_ir::source::OpId;
use fusescope_lower::document::{Document, Reading};
use fusescope_lower::is_named;
use fusescope_planner::{self as fusion, Plan, Settings, Target};
use fusescope_words::listed;

use super::{decisions, findings, with_assessor};
use crate::options::Options;
use crate::report::{Diagnostic, DiagnosticKind, Severity};

#[derive(Debug)]
pub struct Plans {
    pub document: Document,
    /// Those that the options select.
    pub functions: Vec<Planned>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug)]
pub struct Planned {
    /// Among the document's functions.
    pub position: usize,
    pub plan: Plan,
    pub settings: Settings,
}

impl Plans {
    pub fn new(text: &str, options: &Options) -> Self {
        Self::of_shared(&Arc::new(text.to_owned()), options)
    }

    pub fn of_shared(text: &Arc<String>, options: &Options) -> Self {
        Self::priced(text, options, None)
    }

    /// Plans these kernels, whatever the target of `options` is. Without a machine, their shape picks one.
    pub fn of_kernels(text: &Arc<String>, options: &Options, kernels: fusescope_mapping::Target) -> Self {
        let machine = options.machine.clone().or_else(|| Some(fusescope_cost::default_machine(!kernels.is_serial())));
        Self::priced(text, &Options { target: Target::Gpu, machine, ..options.clone() }, Some(kernels))
    }

    fn priced(text: &Arc<String>, options: &Options, kernels: Option<fusescope_mapping::Target>) -> Self {
        // Neither a region alone nor an abridged call is anything that a host could launch.
        let stays_text = kernels.is_none();
        // A callee that has a summary lends it to its callers, so text needs every function.
        let only = options.function.clone().filter(|_| !stays_text);
        let reading = Reading { enters_regions: stays_text, abridges_calls: stays_text, only, ..options.reading() };
        let document = Document::read_shared(text, &reading);
        let (selected, mut diagnostics) = select(&document, options);
        let mut functions = Vec::new();
        for position in selected {
            let function = &document.functions[position];
            let settings = Settings { kernels, ..options.settings(function) };
            // Its kernels are sure to be refused, so a plan would only delay the message.
            if kernels.is_some() && any_node(&function.program.body, &|node| node.as_unrunnable().is_some()) {
                functions.push(Planned { position, plan: Plan::unchanged(&function.program), settings });
                continue;
            }
            let plan = fusion::plan(&function.program, &settings);
            let resolved = options.resolve(function);
            let decisions = if resolved.is_empty() {
                Vec::new()
            } else {
                with_assessor(&document, position, || &plan, options, |it| decisions::statuses(&resolved, options, it))
            };
            diagnostics.extend(findings::of_plan(&function.program, &plan, &decisions));
            functions.push(Planned { position, plan, settings });
        }
        diagnostics.sort_by_key(|diagnostic| (diagnostic.line, diagnostic.column));
        Self { document, functions, diagnostics }
    }
}

/// The positions of the functions that the options select, and what is wrong with the input or the options.
pub(super) fn select(document: &Document, options: &Options) -> (Vec<usize>, Vec<Diagnostic>) {
    let all = &document.functions;
    let selected: Vec<usize> =
        (0..all.len()).filter(|&at| options.selects(&all[at].program.name, all[at].chunk)).collect();
    let mut diagnostics: Vec<Diagnostic> = document.diagnostics.iter().map(Diagnostic::of_input).collect();
    if document.has_errors() {
        return (selected, diagnostics);
    }
    let mut note = |severity, kind, message| diagnostics.push(Diagnostic::unplaced(severity, kind, message));
    if selected.is_empty() && (options.function.is_some() || options.chunk.is_some()) {
        note(Severity::Error, DiagnosticKind::Options, no_such_function(document, options));
    } else if document.text().trim_start_matches('\u{feff}').trim().is_empty() {
        note(Severity::Warning, DiagnosticKind::Input, "the input is empty, so it has no function".to_owned());
    } else if selected.is_empty() {
        note(Severity::Warning, DiagnosticKind::Input, "there is no function with a body".to_owned());
    }
    let functions = || selected.iter().map(|&position| &all[position]);
    for name in options.params.keys().filter(|name| !functions().any(|it| has_param(&it.program, name))) {
        note(Severity::Warning, DiagnosticKind::Options, format!("no function has a size or a scalar named {name}"));
    }
    if let Some(error) = functions().find_map(|it| check_params(&it.program, &options.params).err()) {
        note(Severity::Error, DiagnosticKind::Options, error.message);
    }
    let operations = || (0..document.tree.operation_count() as u32).map(|op| &document.tree[OpId(op)]);
    for name in options.assume_pure.chunks(1).filter(|name| !operations().any(|op| is_named(op, name))) {
        let hint = if name[0].starts_with('@') { "" } else { "; a callee's name starts with @" };
        let message = format!("no operation or callee is named {}{hint}", name[0]);
        note(Severity::Warning, DiagnosticKind::Options, message);
    }
    for message in decisions::unmatched(options, functions()) {
        note(Severity::Warning, DiagnosticKind::Decision, message);
    }
    (selected, diagnostics)
}

fn no_such_function(document: &Document, options: &Options) -> String {
    const NAMED: usize = 8;
    let name = options.function.as_ref().map(|name| format!(" named {name}")).unwrap_or_default();
    let chunk = options.chunk.map(|chunk| format!(" in chunk {chunk}")).unwrap_or_default();
    let known = document.functions.iter().take(NAMED).map(|it| format!("@{} (chunk {})", it.program.name, it.chunk));
    let more = document.functions.len().checked_sub(NAMED).filter(|more| *more > 0).map(|more| format!("{more} more"));
    let known = listed(known.chain(more));
    format!(
        "there is no function{name}{chunk}; the input has {}",
        if known.is_empty() { "none with a body" } else { &known }
    )
}
