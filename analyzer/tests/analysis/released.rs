//! The API of version 0.1.0, as statements that stop compiling if any of it changes. Add to it, and remove nothing.

#![expect(clippy::type_complexity)]

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;

use fusescope_analyzer::{Choice, Decision, Fused, NestName, Options, Report, Target, analyze, explain, fuse, report};
use fusescope_testing::{Plain, has_fields, has_traits, has_variants};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

has_variants!(Choice { Pin { depth: Option<usize> }, Forbid });
has_traits!(Choice: Clone, Copy, Debug, DeserializeOwned, Eq, Hash, PartialEq, Plain, Serialize);

has_fields!(Decision {
    function: Option<String>, chunk: Option<usize>, source: NestName, destination: NestName, choice: Choice
});
const _: fn(NestName, NestName, Choice) -> Decision = Decision::new;
has_traits!(Decision: Clone, Debug, DeserializeOwned, Eq, PartialEq, Plain, Serialize);

has_fields!(Fused { text: Option<String>, diagnostics: Vec<report::Diagnostic> });
has_traits!(Fused: Clone, Debug, Eq, PartialEq, Plain);

has_variants!(NestName { Id { 0: usize }, Fingerprint { 0: String } });
has_traits!(NestName: Clone, Debug, DeserializeOwned, Display, Eq, PartialEq, Plain, Serialize);

has_fields!(Options {
    target: Target, params: BTreeMap<String, String>, may_alias: bool, budget: u64, function: Option<String>,
    chunk: Option<usize>, decisions: Vec<Decision>
});
const _: fn(&mut Options, &report::Function, usize, usize, Option<Choice>) = Options::decide;
const _: fn(&Options, &report::Function, usize, usize) -> Option<Choice> = Options::choice;
has_traits!(Options: Clone, Debug, Default, DeserializeOwned, Eq, PartialEq, Plain, Serialize);

const _: fn(report::Report) -> Report = |same| same;
has_fields!(Report {
    format: u32, file: String, functions: Vec<report::Function>, diagnostics: Vec<report::Diagnostic>
});
const _: fn(&Report) -> String = Report::dot;
const _: fn(&Report) -> String = Report::text;
const _: fn(&str, String) -> Report = Report::unreadable;
const _: fn(&Report) -> bool = Report::has_errors;
const _: fn() = || {
    fn serializes(_: impl Serialize) {}
    serializes(Report::schema());
};
has_traits!(Report: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);

has_variants!(Target { Cpu, Gpu });
has_traits!(Target: Clone, Copy, Debug, Default, DeserializeOwned, Eq, Hash, JsonSchema, PartialEq, Plain, Serialize);

const _: fn(&str, &str, &Options) -> Report = analyze;

const _: fn(&str, &str, &Options, usize, usize, Option<usize>) -> Result<explain::Explanation, explain::ExplainError> =
    explain;

has_variants!(explain::ExplainError { Input { 0: Vec<report::Diagnostic> }, Question { 0: String } });
has_traits!(explain::ExplainError: Clone, Debug, Display, PartialEq, Plain, std::error::Error);

has_fields!(explain::Explanation { summary: String, sections: Vec<explain::Section>, plan: Vec<explain::Note> });
const _: fn(&explain::Explanation, &str, &str, bool) -> String = explain::Explanation::render;
has_traits!(explain::Explanation: Clone, Debug, PartialEq, Plain);

has_fields!(explain::Mark { span: Range<usize>, line: u32, label: String, primary: bool });
has_traits!(explain::Mark: Clone, Debug, PartialEq, Plain);

has_fields!(explain::Note { topic: &'static str, text: String });
has_traits!(explain::Note: Clone, Debug, PartialEq, Plain);

has_fields!(explain::Section {
    depth: usize, verdict: report::Verdict, headline: String, marks: Vec<explain::Mark>, notes: Vec<explain::Note>
});
has_traits!(explain::Section: Clone, Debug, PartialEq, Plain);

const _: fn(&str, &Options) -> Fused = fuse;

has_fields!(report::Candidate {
    source: usize, destination: usize, depth: usize, insert_point: [usize; 2], bounds: Vec<[String; 2]>, tight: bool,
    verdict: report::Verdict, reason: Option<String>, witness: Option<report::Witness>, repair: Option<report::Repair>,
    obstacle: Option<report::Obstacle>, source_loops: Vec<String>, destination_loops: Vec<String>, buffers: Vec<String>,
    sibling: bool, plan: Option<report::Outcome>
});
has_traits!(report::Candidate: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);

has_fields!(report::Decision {
    index: usize, pinned: bool, source: Option<usize>, destination: Option<usize>, status: report::DecisionStatus,
    reason: Option<String>, witness: Option<report::Witness>
});
has_traits!(report::Decision: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);

has_variants!(report::DecisionStatus { Applied, Refused, Stale });
has_traits!(report::DecisionStatus: Clone, Copy, Debug, Eq, Hash, JsonSchema, PartialEq, Plain, Serialize);

has_fields!(report::Dependence {
    source: usize, destination: usize, buffer: String, kind: report::DependenceKind, exact: bool,
    distances: Vec<report::Distance>, carried_by: Option<String>, bytes: Option<u64>
});
has_traits!(report::Dependence: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);

has_variants!(report::DependenceKind { Flow, Anti, Output });
has_traits!(report::DependenceKind:
    Clone, Copy, Debug, Display, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Plain, Serialize
);

has_fields!(report::Diagnostic {
    severity: report::Severity, kind: report::DiagnosticKind, line: u32, column: u32, message: String,
    span: Range<usize>
});
const _: fn(&report::Diagnostic, &str, &str, bool) -> String = report::Diagnostic::render;
const _: fn(&report::Diagnostic) -> bool = report::Diagnostic::is_error;
has_traits!(report::Diagnostic: Clone, Debug, Display, Eq, JsonSchema, PartialEq, Plain, Serialize);

has_variants!(report::DiagnosticKind { Input, Options, OutOfBounds, Unknown, Opaque, Decision, Plan });
has_traits!(report::DiagnosticKind:
    Clone, Copy, Debug, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Plain, Serialize
);

has_fields!(report::Distance { min: Option<i64>, max: Option<i64> });
has_traits!(report::Distance: Clone, Copy, Debug, Display, Eq, Hash, JsonSchema, PartialEq, Plain, Serialize);

const _: u32 = report::FORMAT;

has_fields!(report::Figures {
    bytes_saved: Option<i64>, extra_work: Option<u64>, footprint: Option<u64>, capacity: u64,
    parallelism_before: Option<u64>, parallelism_after: Option<u64>, strided_bytes: Option<u64>
});
has_traits!(report::Figures: Clone, Copy, Debug, Default, JsonSchema, PartialEq, Plain, Serialize);

has_fields!(report::Function {
    name: String, chunk: usize, line: u32, assumptions: Vec<String>, nests: Vec<report::Nest>,
    opaque: Vec<report::Opaque>, dependences: Vec<report::Dependence>, candidates: Vec<report::Candidate>,
    plan: report::Plan, decisions: Vec<report::Decision>
});
const _: fn(&report::Function, usize, usize) -> &[report::Candidate] = report::Function::candidates_of;
const _: fn(&report::Function) -> Vec<&[report::Candidate]> = |function| function.pairs().collect();
const _: fn(&report::Function) -> Vec<(&report::Candidate, &report::Outcome)> = |function| function.missed().collect();
has_traits!(report::Function: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);

has_fields!(report::Loop { variable: String, lower: String, upper: String, step: i64, kind: report::LoopKind });
has_traits!(report::Loop: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);

has_variants!(report::LoopKind { Parallel, Reduction, Sequential });
has_traits!(report::LoopKind: Clone, Copy, Debug, Display, Eq, Hash, JsonSchema, PartialEq, Plain, Serialize);

has_fields!(report::Nest {
    id: usize, line: u32, parent: Option<usize>, end_line: u32, level: usize, op: String, label: Option<String>,
    fingerprint: String, loops: Vec<report::Loop>, reads: Vec<String>, writes: Vec<String>
});
has_traits!(report::Nest: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);

has_fields!(report::Obstacle {
    op: String, line: u32, nest: Option<usize>, after_source: Option<report::Witness>,
    before_destination: Option<report::Witness>
});
has_traits!(report::Obstacle: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);

has_fields!(report::Opaque { op: String, line: u32, reason: String });
has_traits!(report::Opaque: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);

has_fields!(report::Outcome {
    fused: bool, depth: usize, strategies: Vec<report::Strategy>, figures: report::Figures, refusal: Option<String>
});
has_traits!(report::Outcome: Clone, Debug, Display, JsonSchema, PartialEq, Plain, Serialize);

has_fields!(report::Plan {
    groups: Vec<Vec<usize>>, inner: Vec<Vec<usize>>, bytes_before: Option<u64>, bytes_after: Option<u64>,
    removed: Vec<usize>, target: Target
});
has_traits!(report::Plan: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);

has_fields!(report::Repair {
    strategies: Vec<report::Strategy>, text: String, shifts: Vec<report::Shift>, along_with: Vec<usize>
});
has_traits!(report::Repair: Clone, Debug, Default, JsonSchema, PartialEq, Plain, Serialize);

has_variants!(report::Severity { Error, Warning, Note });
has_traits!(report::Severity: Clone, Copy, Debug, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Plain, Serialize);

has_fields!(report::Shift { depth: usize, by: i64 });
has_traits!(report::Shift: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);

has_variants!(report::Strategy { Align, Shift, Interchange, Reverse, Tile, Recompute, Inline, Sibling });
has_traits!(report::Strategy:
    Clone, Copy, Debug, Display, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Plain, Serialize
);

const _: fn(report::Symbols) -> BTreeMap<String, i64> = |same| same;

has_variants!(report::Verdict { Legal, Repairable, Illegal, Unknown });
const _: fn(report::Verdict) -> bool = report::Verdict::is_possible;
has_traits!(report::Verdict:
    Clone, Copy, Debug, Display, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Plain, Serialize
);

has_fields!(report::Witness {
    buffer: String, element: Vec<i64>, source: Vec<i64>, destination: Vec<i64>, kind: report::DependenceKind,
    certain: bool, source_line: u32, destination_line: u32, symbols: report::Symbols
});
has_traits!(report::Witness: Clone, Debug, JsonSchema, PartialEq, Plain, Serialize);
