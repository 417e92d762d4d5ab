//! Divides a function between the host and kernels.

use fusescope_ir::{Loop, LoopMode, Node, VarId, any_node, has_loop, number_statements};
use fusescope_transform::{Axis, Band, Rewriter};
use rustc_hash::FxHashMap;

use crate::mapper::Mapper;
use crate::{HostStep, Target, task};

/// A band with fewer points than this leaves most of a device idle.
const FEW_POINTS: i64 = 16;

/// The steps of the loops that are mapped already, by their variables.
pub type Ready = FxHashMap<VarId, Vec<HostStep>>;

pub fn steps(mapper: &mut Mapper, block: Vec<Node>, ready: &mut Ready) -> Vec<HostStep> {
    let mut host = Host { target: mapper.target, mapper, steps: Vec::new(), waiting: Vec::new() };
    for node in block {
        match node.as_loop().and_then(|inner| ready.remove(&inner.var)) {
            Some(steps) => steps.into_iter().for_each(|step| host.step(|_| step)),
            None => host.node(node),
        }
    }
    host.flush();
    host.steps
}

struct Host<'a, 'm> {
    mapper: &'a mut Mapper<'m>,
    target: &'a Target,
    steps: Vec<HostStep>,
    /// Neighbours that one work-group will run.
    waiting: Vec<Node>,
}

impl Host<'_, '_> {
    fn node(&mut self, node: Node) {
        match node {
            Node::Allocate(buffer) => self.steps.push(HostStep::Allocate(buffer)),
            Node::Define(define) => self.step(|_| HostStep::Read(define)),
            Node::Loop(inner) if inner.mode == LoopMode::Parallel => self.parallel(inner),
            Node::Loop(inner) if self.mapper.rewriter.may_spread(&inner) => self.reduction(inner),
            Node::Loop(inner) => self.sequential(inner),
            Node::If(branch) if has_loop(&branch.then) || has_loop(&branch.otherwise) => {
                self.step(|host| HostStep::If(branch.condition, host.inner(branch.then), host.inner(branch.otherwise)));
            }
            node => self.waiting.push(node),
        }
    }

    fn inner(&mut self, block: Vec<Node>) -> Vec<HostStep> {
        steps(self.mapper, block, &mut Ready::default())
    }

    fn step(&mut self, make: impl FnOnce(&mut Self) -> HostStep) {
        self.flush();
        let step = make(self);
        self.steps.push(step);
    }

    fn flush(&mut self) {
        let body = std::mem::take(&mut self.waiting);
        if let Some(at) = body.first().map(Node::at) {
            self.steps.extend(task::steps(self.mapper, Band { axes: Vec::new(), body, at }));
        }
    }

    /// The perfect nest from `outer` as a box, or else `outer` alone.
    fn band(&mut self, outer: &Loop) -> Band {
        let band = Band::of(&self.mapper.rewriter, outer);
        if !matches!(band.body[..], [Node::If(_)]) || !self.mapper.is_checked() {
            return band;
        }
        let mut before = vec![Node::Loop(outer.clone())];
        number_statements(&mut before, &[]);
        let after = before[0].as_loop().map(|it| Band::of(&self.mapper.rewriter, it).into_loops(&outer.mode));
        if self.mapper.confirms("a box around these loops", || [before, after.unwrap_or_default()]) {
            return band;
        }
        Band { axes: vec![Axis::of(outer)], body: outer.body.clone(), at: outer.at }
    }

    fn parallel(&mut self, outer: Loop) {
        let band = self.band(&outer);
        let is_narrow = band.points(&self.mapper.rewriter).is_some_and(|points| points < FEW_POINTS);
        let has_wide_loop = any_node(&band.body, &|node| {
            let inner = node.as_loop().filter(|inner| inner.mode == LoopMode::Parallel);
            let work = inner.and_then(|_| self.mapper.rewriter.work(std::slice::from_ref(node)));
            work.is_some_and(|work| work > FEW_POINTS * self.target.launch_work())
        });
        if is_narrow && has_wide_loop {
            return self.step(|host| HostStep::Loop(Axis::of(&outer), host.inner(outer.body)));
        }
        self.flush();
        self.steps.extend(task::steps(self.mapper, band));
    }

    /// A long reduction gets kernels of its own, with the statements next to it.
    fn reduction(&mut self, inner: Loop) {
        let node = Node::Loop(inner);
        let is_long = |rewriter: &Rewriter, block: &[Node]| {
            rewriter.work(block).is_none_or(|work| work > self.target.launch_work())
        };
        let is_either_long = is_long(&self.mapper.rewriter, std::slice::from_ref(&node))
            || is_long(&self.mapper.rewriter, &self.waiting);
        if is_either_long && has_loop(&self.waiting) {
            self.flush();
        }
        self.waiting.push(node);
    }

    fn sequential(&mut self, inner: Loop) {
        let work = self.mapper.rewriter.work(&inner.body);
        let can_spread =
            any_node(&inner.body, &|node| node.as_loop().is_some_and(|it| self.mapper.rewriter.may_spread(it)));
        let is_worth_launches = can_spread && work.is_none_or(|work| work > self.target.launch_work());
        let each_launch = self.target.thread_work().map(|limit| work.map_or(0, |work| limit / work.max(1)));
        if is_worth_launches || each_launch == Some(0) {
            return self.step(|host| HostStep::Loop(Axis::of(&inner), host.inner(inner.body)));
        }
        match each_launch.filter(|length| self.mapper.rewriter.most(&inner.upper).is_none_or(|count| count > *length)) {
            Some(length) => self.in_strips(inner, length),
            None => self.reduction(inner),
        }
    }

    /// One launch for each `length` iterations.
    fn in_strips(&mut self, inner: Loop, length: i64) {
        let mut whole = Band { axes: vec![Axis::of(&inner)], body: inner.body.clone(), at: inner.at };
        if self.mapper.is_checked() {
            whole.number_statements();
        }
        let mut strips = whole.clone();
        let within = strips.strip_mine(&mut self.mapper.rewriter, 0, length);
        strips.body = vec![within.around(strips.body, inner.mode.clone(), inner.at)];
        let sides = || [whole, strips.clone()].map(|it| it.into_loops(&LoopMode::Sequential));
        if !self.mapper.confirms("the strips of this loop", sides) {
            return self.reduction(inner);
        }
        let count = strips.axes.remove(0);
        self.step(|host| HostStep::Loop(count, task::steps(host.mapper, strips)));
    }
}
