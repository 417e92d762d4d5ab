//! The state of a mapping, and the checks of its transformations.

use std::collections::BTreeSet;

use fusescope_check::{Fault, Prover, verify_replacement};
use fusescope_dependence::carried::classify;
use fusescope_ir::{
    BufferId, Condition, Index, LoopMode, Node, Program, for_each_index, number_statements, walk, walk_mut,
};
use fusescope_poly::Solver;
use fusescope_transform::{Band, Rewriter, guards, normalize};
use rustc_hash::FxHashSet;

use crate::{HostStep, Target, Unconfirmed, attention, columns, host, passes, siblings};

pub struct Mapper<'a> {
    pub rewriter: Rewriter,
    pub target: &'a Target,
    /// The checker's; `None` in a sketch.
    prover: Option<Prover>,
    pub unconfirmed: Vec<Unconfirmed>,
}

impl<'a> Mapper<'a> {
    /// With the body as it is to be mapped, and the steps of the loops that were joined.
    pub fn new(
        mut program: Program,
        target: &'a Target,
        solver: &Solver,
        budget: Option<u64>,
    ) -> Result<(Self, Vec<Node>, host::Ready), Unconfirmed> {
        passes::prepare(&mut program);
        classify(&mut program, solver);
        let body = std::mem::take(&mut program.body);
        let tables = budget.map(|_| program.clone());
        let mut mapper = Self {
            rewriter: Rewriter::new(program, target.exact),
            target,
            prover: budget.map(Prover::new),
            unconfirmed: Vec::new(),
        };
        let mut normal = Vec::with_capacity(body.len());
        for node in body {
            normal.extend(mapper.normalized(node, tables.as_ref())?);
        }
        let mut ready = host::Ready::default();
        if target.joins.attention {
            attention::rescale(&mut mapper, &mut normal, &mut ready);
        }
        if target.joins.columns {
            columns::join(&mut mapper, &mut normal, &mut ready);
        }
        Ok((mapper, normal, ready))
    }

    /// Drops the stores to what is not `read`, and joins sibling products.
    pub fn finish(&mut self, steps: &mut Vec<HostStep>, read: &BTreeSet<BufferId>) {
        passes::prune::dead_stores(steps, read);
        if self.target.joins.siblings && siblings::is_safe(self.target) {
            siblings::join(&mut self.rewriter, steps);
        }
    }

    /// With loops that count from 0, and marks that are proved. `tables` are those from before, if this is checked.
    fn normalized(&mut self, node: Node, tables: Option<&Program>) -> Result<Vec<Node>, Unconfirmed> {
        let (at, mut before) = (node.at(), vec![node]);
        let normal = |rewriter: &mut Rewriter, mut block: Vec<Node>| {
            guards::sort_into_trees(&rewriter.program, &mut block);
            normalize::block(rewriter, block, &mut Vec::new())
        };
        let Some(tables) = tables.filter(|_| !matches!(before[0], Node::Allocate(_) | Node::Define(_))) else {
            return Ok(normal(&mut self.rewriter, before));
        };
        number_statements(&mut before, &[]);
        let mut after = normal(&mut self.rewriter, before.clone());
        if let Err(fault) = self.verify(tables, before.clone(), after.clone()) {
            self.unconfirmed.push(Unconfirmed { what: "that these loops may run in parallel", fault, at });
            walk_mut(&mut after, &mut |node| {
                if let Node::Loop(inner) = node {
                    inner.mode = LoopMode::Sequential;
                }
            });
            let outcome = self.verify(tables, before, after.clone());
            outcome.map_err(|fault| Unconfirmed { what: "these loops once they count from 0", fault, at })?;
        }
        Ok(after)
    }

    fn verify(&self, tables: &Program, before: Vec<Node>, after: Vec<Node>) -> Result<(), Fault> {
        let Some(prover) = &self.prover else { return Ok(()) };
        verify_replacement(&self.given(&before), (tables, before), (&self.rewriter.program, after), prover)
    }

    /// The ranges of the variables that a block does not bind, on which its transformations may rely.
    fn given(&self, block: &[Node]) -> Condition {
        let (mut seen, mut facts) = (FxHashSet::default(), Vec::new());
        walk(block, &mut |node| match node {
            Node::Loop(inner) => _ = seen.insert(inner.var),
            Node::Define(define) => _ = seen.insert(define.symbol),
            _ => {}
        });
        for_each_index(block, &mut |index| {
            index.for_each_var(&mut |var| {
                let (range, is_new) = (self.rewriter.ranges.get(var), seen.insert(var));
                facts.extend((is_new && range.min > i64::MIN).then(|| Index::from(var) - range.min));
                facts.extend((is_new && range.max < i64::MAX).then(|| -Index::from(var) + range.max));
            });
        });
        Condition::all(facts.into_iter().map(Condition::at_least_zero))
    }

    /// Only then are statements numbered afresh. In a sketch they keep their ids.
    pub fn is_checked(&self) -> bool {
        self.prover.is_some()
    }

    /// Whether the checker passes `after` in place of `before`, whose statements are numbered as originals.
    pub fn confirms(&mut self, what: &'static str, sides: impl FnOnce() -> [Vec<Node>; 2]) -> bool {
        let Some([before, after]) = self.is_checked().then(sides) else { return true };
        let at = before.first().map(Node::at).unwrap_or_default();
        let fault = self.verify(&self.rewriter.program, before, after).err();
        self.unconfirmed.extend(fault.map(|fault| Unconfirmed { what, fault, at }));
        fault.is_none()
    }

    /// Transforms a band of parallel loops, unless the checker objects.
    pub fn transform(
        &mut self,
        what: &'static str,
        band: &mut Band,
        change: impl FnOnce(&mut Rewriter, &mut Band),
    ) -> bool {
        if !self.is_checked() {
            change(&mut self.rewriter, band);
            return true;
        }
        band.number_statements();
        let mut changed = band.clone();
        change(&mut self.rewriter, &mut changed);
        let sides = || [band.clone(), changed.clone()].map(|it| it.into_loops(&LoopMode::Parallel));
        let is_confirmed = changed == *band || self.confirms(what, sides);
        if is_confirmed {
            *band = changed;
        }
        is_confirmed
    }

    pub fn tidy(&self, band: &mut Band) {
        passes::tidy(&self.rewriter.program, &mut band.body);
    }
}
