//! One function in the report's terms.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_dependence::carried;
use fusescope_dependence::cover::is_covered;
use fusescope_dependence::distance::{Crossing, Found};
use fusescope_dependence::graph::HORIZON;
use fusescope_dependence::reach::{self, Reach};
use fusescope_dependence::unit::Unit;
use fusescope_interp::symbol_values;
use fusescope_ir::interval::Intervals;
use fusescope_ir::{self as ir, BufferId, BufferKind, Condition, LoopOrigin, Node, Program};
use fusescope_lower::document::{self, Document};
use fusescope_planner::{self as fusion, Plan};
use fusescope_words::listed;
use rustc_hash::FxHashMap;

use super::{advice, decisions, describe_plan, repeats};
use crate::candidate::Assessor;
use crate::options::Options;
use crate::report::{Candidate, Dependence, DependenceKind, Distance, Function, Loop, Nest, Opaque, Summary};

pub fn function(
    document: &Document,
    function: &document::Function,
    options: &Options,
    plan: &Plan,
    assessor: &Assessor,
    candidates: Vec<Candidate>,
) -> Function {
    let program = &function.program;
    let opaque = |op: &ir::Opaque| Opaque { op: op.name.clone(), line: op.at.line, reason: op.reason.clone() };
    let nests = nests(document, program, assessor);
    let kinds: Vec<usize> = nests.iter().take_while(|nest| nest.parent.is_none()).map(|nest| nest.like).collect();
    let report = Function {
        name: program.name.clone(),
        chunk: function.chunk,
        line: program.at.line,
        assumptions: assumptions(function, options, assessor),
        nests,
        opaque: opaque_operations(function).into_iter().map(opaque).collect(),
        dependences: dependences(assessor, &reach::intervals(program, &symbol_values(program, &options.params))),
        candidates,
        plan: describe_plan::plan(program, plan, &options.settings(function)),
        decisions: decisions::statuses(&options.resolve(function), options, assessor),
        repeats: repeats::find(&kinds),
        summary: Summary::default(),
        dispatches: Vec::new(),
    };
    let dispatches = crate::report::dispatches(&document.tree, function, &report);
    Function { summary: advice::summary(&report), dispatches, ..report }
}

/// Each once, though a callee's may be reached by several calls. Those whose effects are known exactly are left out.
pub fn opaque_operations(function: &document::Function) -> Vec<&ir::Opaque> {
    let mut all = Vec::new();
    ir::walk(&function.program.body, &mut |node| {
        if let Node::Opaque(opaque) = node
            && !function.origins.wrappers.boundaries.contains(&opaque.at.op)
        {
            all.push(opaque);
        }
    });
    all.sort_by_key(|opaque| opaque.at.op);
    all.dedup_by_key(|opaque| opaque.at.op);
    all
}

fn assumptions(function: &document::Function, options: &Options, assessor: &Assessor) -> Vec<String> {
    let program = &function.program;
    let memrefs = program.buffers.iter().filter(|(_, it)| matches!(it.kind, BufferKind::Argument(_)) && it.live_out);
    let classes: BTreeSet<BufferId> = memrefs.map(|(id, _)| program.storage_class(id)).collect();
    let distinct = (!options.may_alias && classes.len() > 1)
        .then(|| "distinct memref arguments do not overlap (--may-alias withdraws this)".to_owned());
    let cut_off: BTreeSet<BufferId> =
        assessor.engine.graphs().flat_map(|graph| graph.cut_off.iter().copied()).collect();
    let horizon = (!cut_off.is_empty()).then(|| {
        let buffers = listed(cut_off.iter().map(|&buffer| &program.buffers[buffer].name));
        format!("a dependence on {buffers} that passes more than {HORIZON} writers is kept, but not listed")
    });
    distinct.into_iter().chain(function.origins.wrappers.assumptions.iter().cloned()).chain(horizon).collect()
}

fn nests(document: &Document, program: &Program, assessor: &Assessor) -> Vec<Nest> {
    let described = program.nests.iter().zip(program.nest_loops()).zip(fusion::fingerprints(program));
    let mut firsts = FxHashMap::default();
    let described = described.map(|(((id, nest), head), fingerprint)| {
        let buffers = |written: bool| {
            let buffers = assessor.engine.units.of(id).map(|unit| unit.buffers(written)).unwrap_or_default();
            buffers.into_iter().map(|buffer| program.buffers[buffer].name.clone()).collect()
        };
        let mut loops = Vec::new();
        own_loops(assessor, head, &mut loops);
        let text = document.text().get(nest.at.span.range()).unwrap_or_default();
        let (terms, op) = (&nest.terms, &document.tree[nest.at.op].name);
        let kind = (&terms.provenance.line, op, &terms.operation, &terms.extent, terms.element, nest.level);
        Nest {
            id: id.0 as usize,
            line: nest.at.line,
            parent: nest.parent.map(|parent| parent.0 as usize),
            end_line: nest.at.line + text.matches('\n').count().max(text.matches('\r').count()) as u32,
            level: nest.level,
            op: op.to_string(),
            label: nest.label.clone(),
            module: terms.provenance.module.as_deref().map(str::to_owned),
            model_line: terms.provenance.line.as_deref().map(str::to_owned),
            name: terms.to_string(),
            like: *firsts.entry(kind).or_insert(id.0 as usize),
            fingerprint,
            loops,
            reads: buffers(false),
            writes: buffers(true),
        }
    });
    described.collect()
}

fn own_loops(assessor: &Assessor, head: &ir::Loop, loops: &mut Vec<Loop>) {
    let program = assessor.engine.units.program;
    loops.push(Loop {
        variable: program.variables[head.var].name.clone(),
        lower: program.index_text(&head.lower),
        upper: program.index_text(&head.upper),
        step: head.step,
        kind: carried::kind(program, head, assessor.engine.solver),
    });
    let mut open: Vec<&Node> = head.body.iter().collect();
    while let Some(node) = open.pop() {
        match node {
            Node::If(branch) => open.extend(branch.then.iter().chain(&branch.otherwise)),
            Node::Loop(inner) if inner.nest.is_none() && inner.origin != LoopOrigin::Lanes => {
                own_loops(assessor, inner, loops)
            }
            _ => {}
        }
    }
}

fn dependences(assessor: &Assessor, intervals: &Intervals) -> Vec<Dependence> {
    let mut all = Vec::new();
    for (graph, units) in assessor.engine.graphs().zip(&assessor.engine.units.blocks) {
        // For each reader and buffer: its writers, from the last, until they cover what it reads.
        let mut writers: BTreeMap<(usize, BufferId), (Vec<&Unit>, bool)> = BTreeMap::new();
        for (&(first, second), found) in graph.dependences.iter().rev() {
            let pair = [&units[first], &units[second]];
            for found in found.iter() {
                let Some(mut described) = dependence(assessor.engine.units.program, pair, found, intervals) else {
                    continue;
                };
                if found.kind == DependenceKind::Flow && described.carried_by.is_none() {
                    let buffer = pair[0].access(found.access_id).buffer;
                    let (later, is_covered) = writers.entry((second, buffer)).or_default();
                    *is_covered = *is_covered || overwrite(later, pair[1], buffer, assessor);
                    described.overwritten = *is_covered;
                    later.push(pair[0]);
                }
                all.push(described);
            }
        }
    }
    all.sort_by(|a, b| (a.source, a.destination, &a.buffer, a.kind).cmp(&(b.source, b.destination, &b.buffer, b.kind)));
    all
}

/// Whether these units write every element of a buffer that `reader` reads.
fn overwrite<'p>(writers: &[&Unit<'p>], reader: &Unit<'p>, buffer: BufferId, assessor: &Assessor) -> bool {
    /// The question grows with each writer, and an answer of no is always safe.
    const MOST_WRITERS: usize = 3;
    let uses = |unit: &Unit<'p>, writes: bool| {
        let accesses = unit.accesses().filter(|(_, it)| it.buffer == buffer && it.is_write() == writes);
        accesses.map(|(id, relation)| (&unit.stmts[id.stmt], relation)).collect::<Vec<_>>()
    };
    if !(1..=MOST_WRITERS).contains(&writers.len()) {
        return false;
    }
    let (writes, reads): (Vec<_>, _) =
        (writers.iter().flat_map(|unit| uses(unit, true)).collect(), uses(reader, false));
    let covered = |read| is_covered(read, &writes, reader.level, &Condition::TRUE, assessor.engine.solver);
    !reads.is_empty() && reads.into_iter().all(covered)
}

fn dependence(
    program: &Program,
    [first, second]: [&Unit; 2],
    found: &Found,
    intervals: &Intervals,
) -> Option<Dependence> {
    let ([source, destination], carrier) = match found.crossing {
        Crossing::Within => ([first, second], None),
        Crossing::Forward(level) => ([first, second], Some(level)),
        Crossing::Backward(level) => ([second, first], Some(level)),
    };
    let id = first.access(found.access_id).buffer;
    let buffer = &program.buffers[id];
    let reach = |unit: &Unit, writes: bool| {
        let accesses = unit.accesses().filter(|(_, relation)| relation.buffer == id && relation.is_write() == writes);
        accesses.map(|(_, relation)| Reach::of(relation, intervals)).reduce(|a, b| a.hull(&b))
    };
    let both =
        reach(source, found.kind != DependenceKind::Anti).zip(reach(destination, found.kind != DependenceKind::Flow));
    let elements = both.and_then(|(a, b)| a.intersection(&b).count(buffer.shape.iter().map(|it| intervals.of(it))));
    Some(Dependence {
        source: source.nest()?.0 as usize,
        destination: destination.nest()?.0 as usize,
        buffer: buffer.name.clone(),
        kind: found.kind,
        exact: found.exact,
        distances: found.distances.iter().map(|range| Distance { min: range.min, max: range.max }).collect(),
        carried_by: carrier.map(|level| program.variables[first.loops_of(0)[level].var].name.clone()),
        bytes: elements.and_then(|count| count.checked_mul(buffer.element.bytes() as u64)),
        overwritten: false,
    })
}
