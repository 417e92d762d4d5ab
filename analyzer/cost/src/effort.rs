//! Adds up the instructions that the threads of a kernel issue, or one core that runs a loop.

use fusescope_ir::{Branch, Condition, Index, Loop, LoopMode, Node, VarId, accesses, any_node, has_loop};
use fusescope_mapping::{Target, Task, Transposition, team, vector};
use fusescope_transform::{Axis, Rewriter};

use crate::instruction::{Form, Pricer, operations};
use crate::samples::Samples;

/// An addition that needs the one before it waits this many slots for it.
const LATENCY: f64 = 7.0;
/// Entering a loop, and the branch that leaves it.
const LOOP_ENTRY: f64 = 4.0;
/// For each thread of a team, between two loops that it shares out.
const BARRIER: f64 = 20.0;
/// Only one of the two pipes moves values between lanes.
const SHUFFLE: f64 = 2.0;
/// A call that is not modelled.
const OPAQUE: f64 = 100.0;

#[derive(Clone, Copy, Default)]
pub struct Effort {
    /// Over all threads, those that idle in a team included.
    pub slots: f64,
    pub operations: f64,
}

impl std::ops::Add for Effort {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { slots: self.slots + other.slots, operations: self.operations + other.operations }
    }
}

/// Who decides which loops run in vectors.
#[derive(Clone, Copy)]
enum Code<'a> {
    /// A compiler, which takes only innermost loops and keeps the order of sums.
    Loops,
    Kernel(&'a Rewriter, &'a Target, &'a Task),
}

#[derive(Clone)]
struct Walk<'a> {
    pricer: &'a Pricer<'a>,
    code: Code<'a>,
    samples: Samples<'a>,
    form: Form,
    /// How often an instruction is issued for one iteration: less than once in a vector, more where threads idle.
    issues: f64,
    /// All threads of a team run this block side by side.
    is_together: bool,
}

pub fn of_loops(pricer: &Pricer, block: &[Node]) -> Effort {
    Walk::new(pricer, Code::Loops).block(block)
}

pub fn of_task(pricer: &Pricer, rewriter: &Rewriter, target: &Target, task: &Task) -> Effort {
    let mut walk = Walk::new(pricer, Code::Kernel(rewriter, target, task));
    if task.team == 1 {
        walk.spread(&task.band.axes, task.lanes);
    } else {
        task.band.axes.iter().for_each(|axis| walk.enter(axis));
        (walk.issues, walk.is_together) = (task.team as f64, true);
    }
    walk.block(&task.band.body)
}

impl<'a> Walk<'a> {
    fn new(pricer: &'a Pricer<'a>, code: Code<'a>) -> Self {
        let (contracts, has_vector_functions) = match code {
            Code::Loops => (false, false),
            Code::Kernel(_, target, _) => (!target.exact, true),
        };
        let form = Form { vector: None, across: None, innermost: None, contracts, has_vector_functions };
        Self { pricer, code, samples: Samples::new(pricer.sizes), form, issues: 1.0, is_together: false }
    }

    fn enter(&mut self, axis: &Axis) {
        self.samples = self.samples.inside(axis.var, &Index::default(), &axis.count, 1);
    }

    /// Gives each thread `lanes` neighbouring points of a box.
    fn spread(&mut self, axes: &[Axis], lanes: i64) {
        axes.iter().for_each(|axis| self.enter(axis));
        let Some(last) = axes.last() else { return };
        self.form.across = (!self.pricer.hardware.is_cpu).then_some(last.var);
        self.form.innermost = Some((last.var, 1.0));
        if lanes > 1 {
            self.in_vectors(last.var, lanes as f64);
        }
    }

    fn in_vectors(&mut self, var: VarId, lanes: f64) {
        self.form.vector = Some((var, lanes));
        self.issues /= lanes;
    }

    fn lane_by_lane(&self) -> Self {
        Self { issues: self.issues * self.form.lanes(), form: Form { vector: None, ..self.form }, ..self.clone() }
    }

    /// So many slots each time that the block is issued.
    fn each(&self, slots: f64) -> Effort {
        Effort { slots: slots * self.issues * self.samples.runs(), operations: 0.0 }
    }

    fn block(&self, block: &[Node]) -> Effort {
        block.iter().fold(Effort::default(), |sum, node| sum + self.node(node))
    }

    fn node(&self, node: &Node) -> Effort {
        let split = self.form.vector.map(|vector| vector.0).filter(|&var| vector::splits_lanes(node, var));
        match node {
            Node::If(branch) => split.map_or_else(|| self.branch(branch), |var| self.branch_of_lanes(branch, var)),
            _ if split.is_some() => self.lane_by_lane().node(node) + self.each(2.0 * self.form.lanes()),
            Node::Statement(statement) => Effort {
                operations: operations(statement) * self.samples.runs(),
                ..self.each(self.pricer.statement(statement, self.form, &self.samples))
            },
            Node::Loop(inner) => self.shared_loop(inner).unwrap_or_else(|| self.own_loop(inner)),
            Node::Call(call) => self.block(&call.body),
            Node::Opaque(_) => self.each(OPAQUE),
            Node::Allocate(_) | Node::Define(_) => Effort::default(),
        }
    }

    /// A branch on the variable of a vector. The lanes stay together where bounds show that they agree, which no
    /// remainder or equality does.
    fn branch_of_lanes(&self, branch: &Branch, var: VarId) -> Effort {
        if !is_interval(&branch.condition, var) {
            return self.lane_by_lane().branch(branch);
        }
        let [together, apart] = self.samples.by_agreement(&branch.condition, var, self.form.lanes() as i64);
        let parts = [Self { samples: together, ..self.clone() }, Self { samples: apart, ..self.lane_by_lane() }];
        let parts = parts.into_iter().filter(|part| part.samples.runs() > 0.0);
        parts.fold(Effort::default(), |sum, part| sum + part.branch(branch))
    }

    fn branch(&self, branch: &Branch) -> Effort {
        let mut test = 0.0;
        branch.condition.for_each_index(&mut |index| {
            let moves = self.form.innermost.is_none_or(|(var, _)| index.uses(var));
            test += if moves { 1.0 + 2.0 * index.divisions_and_extrema() as f64 } else { 0.25 };
        });
        let sides = self.samples.branches(&branch.condition).into_iter().zip([&branch.then, &branch.otherwise]);
        sides.fold(self.each(test), |sum, (samples, block)| sum + Self { samples, ..self.clone() }.block(block))
    }

    /// A loop whose iterations the threads of a team share out.
    fn shared_loop(&self, inner: &Loop) -> Option<Effort> {
        let (Code::Kernel(rewriter, _, task), true) = (self.code, self.is_together) else { return None };
        let band = team::spread(rewriter, inner, task.team)?;
        let lanes = if vector::is_possible(rewriter, &band.body) { task.lanes } else { 1 };
        let mut inside = Self { issues: 1.0, is_together: false, ..self.clone() };
        inside.spread(&band.axes, lanes);
        let rounds = inside.samples.runs() / self.samples.runs().max(1.0) / (lanes * task.team) as f64;
        inside.issues *= if rounds > 0.0 { rounds.ceil() / rounds } else { 1.0 };
        let exchanges = if inner.mode == LoopMode::Parallel { 1.0 } else { (task.team as f64).log2() };
        Some(inside.block(&band.body) + self.each(BARRIER * exchanges))
    }

    /// A loop that one thread runs.
    fn own_loop(&self, inner: &Loop) -> Effort {
        let samples = self.samples.inside(inner.var, &inner.lower, &inner.trip_count(), inner.step);
        if let (Code::Kernel(rewriter, target, _), None) = (self.code, self.form.vector)
            && let Some(Transposition { inner, lanes, from, .. }) = Transposition::of(rewriter, target, inner)
        {
            let samples = samples.inside(inner.var, &inner.lower, &inner.trip_count(), inner.step);
            let registers = self.pricer.width(lanes as f64, rewriter.buffer(from.buffer).element.bytes());
            return Self { samples, ..self.clone() }
                .each(SHUFFLE * (lanes.ilog2() + 2) as f64 * registers / lanes as f64);
        }
        let length = samples.runs() / self.samples.runs().max(f64::MIN_POSITIVE);
        let mut inside =
            Self { samples, form: Form { innermost: Some((inner.var, length)), ..self.form }, ..self.clone() };
        let lanes = self.lanes(inner, length);
        if lanes > 1.0 && length >= lanes {
            inside.in_vectors(inner.var, lanes);
            // What is left over runs one by one, each at about half of what a vector costs.
            inside.issues *= ((length / lanes).floor() + (length % lanes) / 2.0) * lanes / length;
        }
        let mut effort = inside.block(&inner.body) + inside.each(0.5);
        if inner.mode != LoopMode::Parallel && !has_loop(&inner.body) && self.pricer.hardware.is_cpu {
            effort.slots = effort.slots.max(inside.each(LATENCY).slots);
        }
        effort + self.each(LOOP_ENTRY)
    }

    fn lanes(&self, inner: &Loop, length: f64) -> f64 {
        match self.code {
            _ if self.form.vector.is_some() => 1.0,
            Code::Kernel(rewriter, target, _) if target.is_serial() => vector::serial(rewriter, target, inner) as f64,
            Code::Kernel(..) => 1.0,
            Code::Loops => self.compiler_lanes(inner).min(length.floor()),
        }
    }

    /// Guards, calls, remainders and carried dependences stop a compiler from vectorising a loop.
    fn compiler_lanes(&self, inner: &Loop) -> f64 {
        let is_obstacle = |node: &Node| match node {
            Node::Statement(statement) => {
                let mut subscripts = statement.accesses.iter().flat_map(|access| &access.subscripts);
                !vector::has_vector_form(statement)
                    || subscripts.any(|it| it.as_affine().is_some_and(|index| !index.is_linear_in(inner.var)))
            }
            Node::If(branch) => branch.condition.uses(inner.var),
            Node::Allocate(_) => false,
            _ => true,
        };
        if inner.mode != LoopMode::Parallel || any_node(&inner.body, &is_obstacle) {
            return 1.0;
        }
        let bytes = accesses(&inner.body).into_iter().map(|it| self.pricer.program.buffers[it.buffer].element.bytes());
        (self.pricer.hardware.vector_bytes.get() as f64 / bytes.max().unwrap_or(4).max(4) as f64).max(1.0)
    }
}

fn is_interval(condition: &Condition, var: VarId) -> bool {
    let is_bound = |part: &Condition| matches!(part, Condition::AtLeastZero(index) if index.is_linear_in(var));
    condition.conjuncts().iter().all(|part| !part.uses(var) || is_bound(part))
}
