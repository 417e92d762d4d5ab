//! Divides a function between the host and kernels.

use fusescope_ir::{Loop, LoopMode, Node, has_loop};

use super::{Step, task};
use crate::rewrite::Draft;
use crate::rewrite::band::{Axis, Band};
use crate::rewrite::touch::{self, any_node};
use crate::target::Target;

/// A band with fewer points than this leaves most of a device idle.
const FEW_POINTS: i64 = 16;

pub fn steps(draft: &mut Draft, target: &Target, block: Vec<Node>) -> Vec<Step> {
    let mut host = Host { draft, target, steps: Vec::new(), waiting: Vec::new() };
    block.into_iter().for_each(|node| host.node(node));
    host.flush();
    host.steps
}

struct Host<'a> {
    draft: &'a mut Draft,
    target: &'a Target,
    steps: Vec<Step>,
    /// Neighbours that one work-group will run.
    waiting: Vec<Node>,
}

impl Host<'_> {
    fn node(&mut self, node: Node) {
        match node {
            Node::Allocate(buffer) => self.steps.push(Step::Allocate(buffer)),
            Node::Define(define) => self.step(|_| Step::Read(define)),
            Node::Loop(inner) if inner.mode == LoopMode::Parallel => self.parallel(inner),
            Node::Loop(inner) if self.draft.may_spread(&inner) => self.reduction(inner),
            Node::Loop(inner) => self.sequential(inner),
            Node::If(branch) if has_loop(&branch.then) || has_loop(&branch.otherwise) => {
                self.step(|host| Step::If(branch.condition, host.inner(branch.then), host.inner(branch.otherwise)));
            }
            node => self.waiting.push(node),
        }
    }

    fn inner(&mut self, block: Vec<Node>) -> Vec<Step> {
        steps(self.draft, self.target, block)
    }

    fn step(&mut self, make: impl FnOnce(&mut Self) -> Step) {
        self.flush();
        let step = make(self);
        self.steps.push(step);
    }

    fn flush(&mut self) {
        let body = std::mem::take(&mut self.waiting);
        if let Some(at) = body.first().map(Node::at) {
            self.steps.extend(task::steps(self.draft, self.target, Band { axes: Vec::new(), body, at }));
        }
    }

    fn parallel(&mut self, outer: Loop) {
        let band = Band::of(self.draft, &outer);
        let is_narrow = band.points(self.draft).is_some_and(|points| points < FEW_POINTS);
        let has_wide_loop = any_node(&band.body, &|node| {
            let inner = node.as_loop().filter(|inner| inner.mode == LoopMode::Parallel);
            let work = inner.and_then(|_| touch::work(self.draft, std::slice::from_ref(node)));
            work.is_some_and(|work| work > FEW_POINTS * self.target.launch_work())
        });
        if is_narrow && has_wide_loop {
            return self.step(|host| Step::Loop(Axis::of(&outer), host.inner(outer.body)));
        }
        self.flush();
        self.steps.extend(task::steps(self.draft, self.target, band));
    }

    /// A long reduction gets kernels of its own, with the statements next to it.
    fn reduction(&mut self, inner: Loop) {
        let node = Node::Loop(inner);
        let is_long = |draft: &Draft, block: &[Node]| {
            touch::work(draft, block).is_none_or(|work| work > self.target.launch_work())
        };
        let is_either_long = is_long(self.draft, std::slice::from_ref(&node)) || is_long(self.draft, &self.waiting);
        if is_either_long && has_loop(&self.waiting) {
            self.flush();
        }
        self.waiting.push(node);
    }

    fn sequential(&mut self, inner: Loop) {
        let work = touch::work(self.draft, &inner.body);
        let can_spread = any_node(&inner.body, &|node| node.as_loop().is_some_and(|it| self.draft.may_spread(it)));
        let is_worth_launches = can_spread && work.is_none_or(|work| work > self.target.launch_work());
        let each_launch = self.target.thread_work().map(|limit| work.map_or(0, |work| limit / work.max(1)));
        if is_worth_launches || each_launch == Some(0) {
            return self.step(|host| Step::Loop(Axis::of(&inner), host.inner(inner.body)));
        }
        match each_launch.filter(|length| self.draft.most(&inner.upper).is_none_or(|count| count > *length)) {
            Some(length) => self.in_strips(inner, length),
            None => self.reduction(inner),
        }
    }

    /// One launch for each `length` iterations.
    fn in_strips(&mut self, inner: Loop, length: i64) {
        let mut strips = Band { axes: vec![Axis::of(&inner)], body: inner.body, at: inner.at };
        let within = strips.cut(self.draft, 0, length);
        let band =
            Band { axes: Vec::new(), body: vec![within.around(strips.body, inner.mode, inner.at)], at: inner.at };
        self.step(|host| Step::Loop(strips.axes.remove(0), task::steps(host.draft, host.target, band)));
    }
}
