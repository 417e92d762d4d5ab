//! Joins the nests of a plan's groups as far as one `linalg.generic` can hold them.
//!
//! Nests are taken last first, and each moves forward into the parts that read its result or share its input. So a
//! part stands where its last nest did.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_check::Verified;
use fusescope_ir::{
    BinaryOp, BufferId, Condition, Index, Loop, LoopOrigin, NestId, Node, Op, Program, UnaryOp, VarId, accesses,
    contraction, for_each_buffer, for_each_statement, outer_buffers, substitute,
};
use fusescope_lower::Meaning;
use fusescope_lower::document::Function;
use fusescope_mlir::diagnostic::{Diagnostic, Severity};
use fusescope_mlir::{Signedness, Tree, Type};
use fusescope_poly::Solver;
use fusescope_transform::copy::{buffer_like, renew};
use fusescope_transform::{accumulator, normalize};
use fusescope_words::listed;
use rustc_hash::{FxHashMap, FxHashSet};

use super::operand::Operand;
use super::shape::{Generic, element_of, is_unit, perfect_loops};
use crate::survey::is_register;

/// The most copies of a producer in one part, where they compute elements again.
const MOST_COPIES: usize = 4;
/// How many later readers of an input are tried as siblings.
const MOST_SIBLINGS: usize = 4;
/// Stands for a symbolic trip count.
const LONG: f64 = 1024.0;

pub struct Merged {
    /// `None` if no two nests merge.
    pub program: Option<Verified>,
    /// Which of the plan's fusions are not made, and why.
    pub notes: Vec<Diagnostic>,
}

/// Why two nests of one group stay apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    Contraction,
    Signedness,
    Reduction,
    NotGeneric,
    Inner,
    Elements,
}

/// Nests that make one `linalg.generic`.
#[derive(Clone)]
struct Part {
    /// Without their bodies.
    loops: Vec<Loop>,
    body: Vec<Node>,
    /// The nests that give its reductions their first values.
    starts: Vec<Node>,
    /// The plan's groups that hold all its nests.
    groups: BTreeSet<usize>,
    is_changed: bool,
}

struct Merger<'a> {
    original: &'a Program,
    program: Program,
    solver: Solver,
    /// By the position of their last nest in the original's body.
    parts: BTreeMap<usize, Part>,
    /// Why the other nests are no parts.
    fixed: FxHashMap<usize, Obstacle>,
    gone: FxHashSet<usize>,
    groups: FxHashMap<NestId, BTreeSet<usize>>,
    /// The positions that now touch each buffer, and those that wrote it in the original.
    users: FxHashMap<BufferId, BTreeSet<usize>>,
    writers: FxHashMap<BufferId, BTreeSet<usize>>,
    apart: BTreeMap<Obstacle, BTreeSet<[NestId; 2]>>,
}

/// `groups` and `inner` are the outermost and the inner nests of each loop of a plan.
pub fn merged(
    tree: &Tree,
    function: &Function,
    [groups, inner]: [&[Vec<NestId>]; 2],
    budget: u64,
) -> Result<Merged, String> {
    let original = &function.program;
    let mut merger = Merger::new(original, groups, budget);
    merger.find_parts(tree, function);
    for position in (0..original.body.len()).rev() {
        merger.advance(position);
    }
    let pairs = inner.iter().flat_map(|group| group.windows(2)).map(|pair| [pair[0], pair[1]]);
    pairs.for_each(|pair| _ = merger.apart.entry(Obstacle::Inner).or_default().insert(pair));
    let notes = merger.apart.iter().map(|(obstacle, pairs)| note(original, *obstacle, pairs)).collect();
    if merger.gone.is_empty() {
        return Ok(Merged { program: None, notes });
    }
    let checked = fusescope_check::verify(original, merger.finish(function), budget);
    Ok(Merged { program: Some(checked.map_err(|failures| failures[0].fault.to_string())?), notes })
}

fn note(program: &Program, obstacle: Obstacle, pairs: &BTreeSet<[NestId; 2]>) -> Diagnostic {
    const NAMED: usize = 6;
    let why = match obstacle {
        Obstacle::Contraction => "a contraction, convolution or pooling stays the operation that it is",
        Obstacle::Signedness => "linalg has no arithmetic on `ui32`, `si8` and the like",
        Obstacle::Reduction => "a reduction must end before its result is used",
        Obstacle::NotGeneric => "one of them is no `linalg.generic`, as a padding, a concatenation or a loop is not",
        Obstacle::Inner => "they stand inside another nest",
        Obstacle::Elements => "they do not meet element for element, and the first is not computed again",
    };
    let more = (pairs.len() > NAMED).then(|| format!("{} more", pairs.len() - NAMED));
    let named = listed(pairs.iter().take(NAMED).map(|[from, to]| format!("{} -> {}", from.0, to.0)).chain(more));
    let at = pairs.first().map_or(program.at, |[_, to]| program.nests[*to].at);
    Diagnostic::new(Severity::Remark, at, format!("the linalg form cannot express the fusion of nests {named}: {why}"))
}

fn nested(loops: &[Loop], body: Vec<Node>) -> Vec<Node> {
    loops.iter().rev().fold(body, |body, header| vec![Node::Loop(Loop { body, ..header.clone() })])
}

fn header(inner: &Loop) -> Loop {
    Loop::new(inner.var, inner.lower.clone(), inner.upper.clone(), Vec::new(), inner.at, LoopOrigin::Fused)
}

fn volume(loops: &[Loop]) -> f64 {
    loops.iter().map(|it| it.upper.as_constant().map_or(LONG, |trips| trips as f64)).product()
}

/// Whether each operation of the statements takes a processor a cycle or so.
fn is_cheap(body: &[Node]) -> bool {
    use BinaryOp::*;
    let is_slow = |op: Op| match op {
        Op::Unary(op, _) => !matches!(op, UnaryOp::NegF | UnaryOp::AbsF | UnaryOp::AbsI),
        Op::Binary(op, ..) => matches!(op, DivF | RemF | PowF | Atan2 | FPowI | IPowI | DivSI | DivUI | RemSI | RemUI),
        _ => false,
    };
    let mut is_cheap = true;
    for_each_statement(body, &mut |statement| is_cheap &= !statement.body.iter().any(|it| is_slow(it.op)));
    is_cheap
}

/// The value of each loop variable of a nest where its `operand` is the element `at`.
fn binding(loops: &[Loop], operand: &Operand, at: &[Index]) -> Option<Vec<(VarId, Index)>> {
    let value = |inner: &Loop| {
        let dimension = operand.subscripts.iter().position(|subscript| subscript.as_var() == Some(inner.var));
        let value = if is_unit(inner) { Index::default() } else { at[dimension?].clone() };
        Some((inner.var, value))
    };
    loops.iter().map(value).collect()
}

impl Part {
    /// A perfect nest, or one whose parallel loops first start each element that its inner loops then update.
    fn of(program: &mut Program, outer: &Loop, groups: BTreeSet<usize>) -> Option<Self> {
        let (mut loops, mut body) = perfect_loops(outer);
        let mut starts = Vec::new();
        if let Some((Node::Loop(inner), start)) = body.split_last() {
            Generic::new(program, loops.clone(), start)?;
            starts = nested(&loops.iter().map(|it| header(it)).collect::<Vec<_>>(), start.to_vec());
            renew(program, &mut starts);
            let (more, innermost) = perfect_loops(inner);
            loops.extend(more);
            body = innermost;
        }
        Generic::new(program, loops.clone(), body)?;
        Some(Self {
            loops: loops.into_iter().map(header).collect(),
            body: body.to_vec(),
            starts,
            groups,
            is_changed: false,
        })
    }

    fn generic(&self, program: &Program) -> Option<Generic<'_>> {
        Generic::new(program, self.loops.iter().collect(), &self.body)
    }

    fn buffers(&self) -> BTreeSet<BufferId> {
        &outer_buffers(&self.body) | &outer_buffers(&self.starts)
    }
}

impl<'a> Merger<'a> {
    fn new(original: &'a Program, plan: &[Vec<NestId>], budget: u64) -> Self {
        let (parts, fixed, gone, groups, users, writers, apart) = Default::default();
        let (program, solver) = (Program { body: Vec::new(), ..original.clone() }, Solver::new(budget));
        let mut merger = Self { original, program, solver, parts, fixed, gone, groups, users, writers, apart };
        for (number, group) in plan.iter().enumerate() {
            group.iter().for_each(|nest| _ = merger.groups.entry(*nest).or_default().insert(number));
        }
        for (position, node) in original.body.iter().enumerate() {
            for_each_buffer(std::slice::from_ref(node), &mut |buffer, is_write| {
                merger.users.entry(buffer).or_default().insert(position);
                merger.writers.entry(buffer).or_default().extend(is_write.then_some(position));
            });
        }
        merger
    }

    fn nest(&self, position: usize) -> Option<NestId> {
        self.original.body[position].as_loop()?.nest
    }

    fn groups_at(&self, position: usize) -> BTreeSet<usize> {
        self.nest(position).and_then(|nest| self.groups.get(&nest)).cloned().unwrap_or_default()
    }

    fn find_parts(&mut self, tree: &Tree, function: &Function) {
        for (position, node) in self.original.body.iter().enumerate() {
            let Node::Loop(outer) = node else { continue };
            let (op, groups) = (&tree[outer.at.op], self.groups_at(position));
            let is_named = op.regions.is_empty()
                || op.dialect() == "linalg" && !matches!(&*op.name, "linalg.generic" | "linalg.reduce");
            let is_product = contraction::sums_of_products(outer).iter().any(|it| !it.reduced.is_empty());
            let stored = outer_buffers(&outer.body).into_iter().filter_map(|it| function.origins.buffers.get(&it));
            let has_signedness = stored.chain(&op.operands).chain(&op.results).any(|value| {
                matches!(tree.type_of(*value).element(), Type::Integer(_, Signedness::Signed | Signedness::Unsigned))
            });
            match Part::of(&mut self.program, outer, groups) {
                _ if has_signedness => _ = self.fixed.insert(position, Obstacle::Signedness),
                _ if is_named && (is_product || op.name.contains("pool"))
                    || contraction::recognize(outer).is_some() =>
                {
                    self.fixed.insert(position, Obstacle::Contraction);
                }
                Some(part) => _ = self.parts.insert(position, part),
                None => _ = self.fixed.insert(position, Obstacle::NotGeneric),
            }
        }
        self.hold_operations(tree, function);
    }

    /// An operation keeps its text only whole, so one nest that must do so holds the others. What such an operation
    /// gives only as a view is then out of reach of new ones, and so holds its readers too.
    fn hold_operations(&mut self, tree: &Tree, function: &Function) {
        let (body, origins, mut hidden) = (&self.original.body, &function.origins, BTreeSet::new());
        let mut start = 0;
        for owners in origins.top_level.chunk_by(|a, b| a == b) {
            let range = start..start + owners.len();
            start = range.end;
            let results = &tree[owners[0]].results;
            let (mut viewed, nodes) = (BTreeSet::new(), &body[range.clone()]);
            for_each_buffer(nodes, &mut |buffer, is_write| {
                let is_result = results.iter().any(|it| origins.values.get(it) == Some(&Meaning::Buffer(buffer)));
                let is_used_later = self.users[&buffer].last().is_some_and(|last| *last >= range.end);
                viewed.extend(
                    (is_write && is_used_later && !is_result && !is_register(self.original, buffer)).then_some(buffer),
                );
            });
            let is_held = range.clone().any(|at| self.fixed.contains_key(&at) || matches!(body[at], Node::If(_)))
                || !outer_buffers(nodes).is_disjoint(&hidden);
            if is_held {
                self.fixed.extend(self.parts.extract_if(range, |_, _| true).map(|(at, _)| (at, Obstacle::NotGeneric)));
                hidden.append(&mut viewed);
            } else if !viewed.is_empty() {
                self.parts.range_mut(range).for_each(|(_, part)| part.is_changed = true);
            }
        }
    }

    /// Moves the nest at a position into later parts, or notes why it stays.
    fn advance(&mut self, position: usize) {
        let mut written = BTreeSet::new();
        for_each_buffer(&self.original.body[position..=position], &mut |buffer, is_write| {
            written.extend(is_write.then_some(buffer))
        });
        let users: BTreeSet<usize> =
            written.iter().flat_map(|buffer| self.users[buffer].range(position + 1..)).copied().collect();
        let Some(part) = self.parts.get(&position).cloned() else {
            return self.note_apart(position, &users, Obstacle::NotGeneric);
        };
        let Some(generic) = part.generic(&self.program) else { return };
        let grown =
            self.inlined(position, &part, &generic, &users).or_else(|| self.joined(position, &part, &generic, &users));
        let Some(grown) = grown else {
            // What only starts a later operation's result is that operation's `outs`.
            if !generic.inputs.is_empty() {
                let obstacle = if generic.reduced().is_empty() { Obstacle::Elements } else { Obstacle::Reduction };
                self.note_apart(position, &users, obstacle);
            }
            return;
        };
        self.parts.remove(&position);
        self.gone.insert(position);
        part.buffers().iter().for_each(|buffer| _ = self.users.entry(*buffer).or_default().remove(&position));
        for (place, host) in grown {
            let touched = host.buffers();
            part.buffers()
                .intersection(&touched)
                .for_each(|buffer| _ = self.users.entry(*buffer).or_default().insert(place));
            self.parts.insert(place, host);
        }
    }

    fn note_apart(&mut self, position: usize, users: &BTreeSet<usize>, otherwise: Obstacle) {
        let groups = self.groups_at(position);
        for user in
            users.iter().filter(|user| !self.groups_at(**user).is_disjoint(&groups)).copied().collect::<Vec<_>>()
        {
            let obstacle =
                [position, user].iter().filter_map(|it| self.fixed.get(it)).min().copied().unwrap_or(otherwise);
            let pair = self.nest(position).zip(self.nest(user));
            self.apart.entry(obstacle).or_default().extend(pair.map(<[_; 2]>::from));
        }
    }

    /// The part at `place`, if the plan has it in one group with `part`, which can wait until then.
    fn host(&self, position: usize, part: &Part, place: usize) -> Option<&Part> {
        let is_overwritten = |buffer: &BufferId| self.writers[buffer].range(position + 1..=place).next().is_some();
        let host = self.parts.get(&place).filter(|host| !host.groups.is_disjoint(&part.groups))?;
        let started = outer_buffers(&host.starts);
        let is_awaited = |buffer: &BufferId| started.contains(buffer) && self.writers[buffer].contains(&position);
        (!part.buffers().iter().any(|buffer| is_overwritten(buffer) || is_awaited(buffer))).then_some(host)
    }

    /// A part's statements at one iteration of a host. `None` unless the part is known to have that iteration.
    fn copy(&mut self, part: &Part, host: &Part, binding: &[(VarId, Index)]) -> Option<Vec<Node>> {
        let [own, around] = [part, host].map(|it| Condition::all(it.loops.iter().map(Loop::domain)));
        let own =
            own.substitute(&|var| binding.iter().find(|(bound, _)| *bound == var).map(|(_, value)| value.clone()));
        if self.solver.is_satisfiable(&around.clone().and(own.negated())) != Ok(false) {
            return None;
        }
        let mut copy = part.body.clone();
        renew(&mut self.program, &mut copy);
        substitute(&mut copy, binding);
        normalize::simplify(&mut copy, &around, &self.solver);
        Some(copy)
    }

    /// The host with more statements first, if it is still a `linalg.generic` that reads as regularly.
    fn grown(&self, host: &Part, part: &Part, body: Vec<Node>, allowed: usize) -> Option<Part> {
        let allowed = allowed + host.generic(&self.program)?.irregular_reads();
        let (starts, groups) = ([&part.starts[..], &host.starts].concat(), &part.groups & &host.groups);
        let grown = Part { loops: host.loops.clone(), body, starts, groups, is_changed: true };
        let generic = grown.generic(&self.program)?;
        let reduces_alike = |output: &Operand| [Vec::new(), generic.reduced()].contains(&generic.unused_by(output));
        (generic.irregular_reads() <= allowed && generic.outputs.iter().all(reduces_alike)).then(|| grown.clone())
    }

    /// Every reader computes the elements that it needs, and the buffer between them is gone.
    fn inlined(
        &mut self,
        position: usize,
        part: &Part,
        own: &Generic,
        users: &BTreeSet<usize>,
    ) -> Option<Vec<(usize, Part)>> {
        let [output] = &own.outputs[..] else { return None };
        let buffer = output.buffer;
        let is_alone = self.program.buffers[buffer].is_temporary() && self.writers[&buffer].len() == 1;
        if !is_alone || !own.is_one_to_one(output) || !part.starts.is_empty() || users.is_empty() {
            return None;
        }
        let (mut hosts, mut computed) = (Vec::new(), 0.0);
        for place in users {
            let host = self.host(position, part, *place)?.clone();
            let mut elements: Vec<Vec<Index>> = Vec::new();
            for read in accesses(&host.body).into_iter().filter(|access| access.buffer == buffer) {
                let element = element_of(read)?;
                elements.extend((!elements.contains(&element)).then_some(element));
            }
            // A compiler hoists what the innermost loops do not change.
            for element in &elements {
                let depth = host.loops.iter().rposition(|it| element.iter().any(|index| index.uses(it.var)));
                computed += volume(&host.loops[..depth.map_or(0, |depth| depth + 1)]);
            }
            hosts.push((*place, host, elements));
        }
        let copies: usize = hosts.iter().map(|(_, _, elements)| elements.len()).sum();
        let large_inputs =
            own.inputs.iter().filter(|input| own.unused_by(input).is_empty()).count() + own.extracted.len();
        let may_repeat = is_cheap(&part.body)
            && (copies == 1 || large_inputs <= 1)
            && hosts.iter().all(|(_, _, elements)| elements.len() <= MOST_COPIES);
        if computed > volume(&part.loops) && !may_repeat {
            return None;
        }
        let mut grown = Vec::new();
        for (place, host, elements) in hosts {
            let (mut front, mut rest) = (Vec::new(), host.body.clone());
            for element in &elements {
                let scalar = buffer_like(&mut self.program, buffer);
                self.program.buffers[scalar].shape.clear();
                let mut producer = part.clone();
                accumulator::redirect(&mut producer.body, (buffer, &output.subscripts), scalar);
                accumulator::redirect(&mut rest, (buffer, element), scalar);
                front.push(Node::Allocate(scalar));
                front.extend(self.copy(&producer, &host, &binding(&part.loops, output, element)?)?);
            }
            grown.push((
                place,
                self.grown(&host, part, [front, rest].concat(), elements.len() * own.irregular_reads())?,
            ));
        }
        Some(grown)
    }

    /// One later part with the same iterations takes the nest, and has its results too.
    fn joined(
        &mut self,
        position: usize,
        part: &Part,
        own: &Generic,
        users: &BTreeSet<usize>,
    ) -> Option<Vec<(usize, Part)>> {
        let first_user = users.first().copied();
        let sharing = own.inputs.iter().flat_map(|input| {
            self.users[&input.buffer].range(position + 1..first_user.unwrap_or(usize::MAX)).take(MOST_SIBLINGS)
        });
        let siblings: BTreeSet<usize> = sharing.copied().collect();
        let reduced = own.reduced();
        let reader = first_user.filter(|_| reduced.is_empty());
        reader.into_iter().chain(siblings).find_map(|place| {
            let host = self.host(position, part, place)?.clone();
            let theirs = host.generic(&self.program)?;
            let binding = own.operands().rev().filter(|ours| own.is_one_to_one(ours)).find_map(|ours| {
                let same = theirs.inputs.iter().find(|it| it.buffer == ours.buffer && theirs.is_one_to_one(it))?;
                binding(&part.loops, ours, &same.subscripts)
            })?;
            // Each element must keep the order of its updates.
            let depth = |var: &VarId| {
                let value = binding.iter().find(|(own, _)| own == var)?.1.as_var()?;
                host.loops.iter().position(|it| it.var == value)
            };
            reduced.iter().map(depth).collect::<Option<Vec<_>>>().filter(|depths| depths.is_sorted())?;
            let body = [self.copy(part, &host, &binding)?, host.body.clone()].concat();
            Some(vec![(place, self.grown(&host, part, body, own.irregular_reads())?)])
        })
    }

    fn finish(mut self, function: &Function) -> Program {
        let owners = &function.origins.top_level;
        let changed = self.parts.iter().filter(|(_, part)| part.is_changed).map(|(position, _)| position);
        let rewritten: FxHashSet<_> = changed.chain(&self.gone).map(|position| owners[*position]).collect();
        let mut body = Vec::new();
        for (position, node) in self.original.body.iter().enumerate().filter(|(at, _)| !self.gone.contains(at)) {
            match self.parts.remove(&position).filter(|_| rewritten.contains(&owners[position])) {
                Some(part) => body.extend(part.starts.into_iter().chain(nested(&part.loops, part.body))),
                None => body.push(node.clone()),
            }
        }
        Program { body, ..self.program }
    }
}
