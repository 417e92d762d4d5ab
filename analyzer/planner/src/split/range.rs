//! Cuts the loops that cross a temporary's seam, and gives each piece of it a buffer of its own. Then a piece has its
//! own producer and readers, and can be aligned, recomputed and shrunk like any temporary.

use std::collections::VecDeque;

use fusescope_dependence::cover::Use;
use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{
    BufferId, Condition, Index, Node, Program, VarId, any_node, for_each_statement_mut, outer_buffers, walk, walk_mut,
};
use fusescope_poly::Solver;
use fusescope_transform::copy::{buffer_like, redirect, renew};
use fusescope_transform::normalize::restrict;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Split;
use super::seam::{self, Seam, Side};
use crate::align::order_of;
use crate::tree;

/// The most seams that one split follows, and the most cuts at each.
const MOST_SEAMS: usize = 16;
const MOST_CUTS: usize = 8;

/// Splits a temporary at its seams, and then those that the cut nests touch, in which the cuts have made seams.
/// `None` if it has no seam that can be cut.
pub(super) fn split(program: &mut Program, buffer: BufferId, solver: &Solver) -> Option<Vec<Split>> {
    let (mut open, mut splits, mut seams) = (VecDeque::from([buffer]), Vec::new(), 0);
    // Pieces have only the seams of their whole. Each cut through a recurrence makes another, which would unroll it.
    let mut known: FxHashMap<BufferId, Vec<Seam>> = FxHashMap::default();
    while let Some(buffer) = open.pop_front().filter(|_| seams < MOST_SEAMS) {
        if !program.buffers[buffer].is_temporary() || !program.body.contains(&Node::Allocate(buffer)) {
            continue;
        }
        let stmts = PolyStatement::all(program);
        let Some(uses) = seam::uses(&stmts, buffer) else { continue };
        let whole = known.entry(program.buffers[buffer].replaces.unwrap_or(buffer)).or_default();
        if whole.is_empty() {
            *whole = Seam::all(program, &uses, solver);
        }
        let Some(seam) = whole.iter().find(|seam| seam.runs_through(&uses, solver)) else { continue };
        let mut cutter = Cutter { program: program.clone(), solver, splits: Vec::new(), touched: Vec::new() };
        if cutter.separate(buffer, seam).is_some() {
            *program = cutter.program;
            splits.extend(cutter.splits);
            open.extend(cutter.touched);
            seams += 1;
        }
    }
    (seams > 0).then_some(splits)
}

/// Puts the pieces that fusion has left in memory back into the buffer that they came from, which has room for all.
/// `body` is the plan of `parts`.
pub(crate) fn rejoin(parts: &Program, body: &mut Vec<Node>) {
    let piece = |node: &Node| match node {
        Node::Allocate(buffer) => Some((*buffer, parts.buffers[*buffer].replaces?)),
        _ => None,
    };
    let wholes: FxHashMap<BufferId, BufferId> = parts.body.iter().filter_map(piece).collect();
    if wholes.is_empty() {
        return;
    }
    let mut allocated = FxHashSet::default();
    body.retain_mut(|node| {
        let Node::Allocate(buffer) = node else { return true };
        *buffer = wholes.get(buffer).copied().unwrap_or(*buffer);
        allocated.insert(*buffer)
    });
    redirect(body, &wholes);
}

struct Cutter<'a> {
    program: Program,
    solver: &'a Solver,
    splits: Vec<Split>,
    /// The buffers that may have a new seam.
    touched: Vec<BufferId>,
}

impl Cutter<'_> {
    fn separate(&mut self, buffer: BufferId, seam: &Seam) -> Option<()> {
        for _ in 0..=MOST_CUTS {
            let stmts = PolyStatement::all(&self.program);
            let uses = seam::uses(&stmts, buffer)?;
            let sides: Vec<Option<Side>> = uses.iter().map(|&one| seam.side(one, self.solver)).collect();
            let Some(position) = sides.iter().position(Option::is_none) else {
                // The copies of a statement differ in their instances.
                let name =
                    |(stmt, relation): &Use| stmt.statement().map(|it| (it.id, it.instance.clone(), relation.position));
                let sides: FxHashMap<_, _> =
                    uses.iter().zip(sides).filter_map(|(one, side)| name(one).zip(side)).collect();
                let pieces = [(); 2].map(|()| buffer_like(&mut self.program, buffer));
                for_each_statement_mut(&mut self.program.body, &mut |it| {
                    for (position, access) in it.accesses.iter_mut().enumerate().filter(|it| it.1.buffer == buffer) {
                        let is_upper = sides.get(&(it.id, it.instance.clone(), position)) == Some(&Side::Upper);
                        access.buffer = pieces[usize::from(is_upper)];
                    }
                });
                let place = self.program.body.iter().position(|node| *node == Node::Allocate(buffer))?;
                self.program.body.splice(place..=place, pieces.map(Node::Allocate));
                self.touched.extend(pieces);
                return Some(());
            };
            let (var, split) = crossing(&self.program, uses[position], seam)?;
            let mut body = std::mem::take(&mut self.program.body);
            self.cut(&mut body, var, split.at.as_ref()?)?;
            self.program.body = body;
            self.splits.push(split);
        }
        None
    }

    /// Cuts the loop of `var` before the value `at`, and with it as many of the loops around it as may be distributed.
    fn cut(&mut self, block: &mut Vec<Node>, var: VarId, at: &Index) -> Option<()> {
        let holds =
            |node: &Node| any_node(std::slice::from_ref(node), &|it| it.as_loop().is_some_and(|it| it.var == var));
        let position = block.iter().position(|node| holds(node) && tree::anchor(node).is_none())?;
        let own = &block[position..=position];
        let level = own[0].as_loop().and_then(|outer| tree::band(outer).iter().position(|it| it.var == var));
        let may_lead = |level: usize| {
            level == 0
                || order_of(&PolyStatement::within(&self.program, own), level, &Condition::TRUE, self.solver).is_some()
        };
        if !level.is_some_and(may_lead) {
            return self.cut(block[position].blocks_mut().find(|inner| inner.iter().any(holds))?, var, at);
        }
        self.touched.extend(outer_buffers(own));
        let mut later = own.to_vec();
        for (part, is_later) in [(&mut block[position..=position], false), (&mut later[..], true)] {
            walk_mut(part, &mut |node| match node {
                Node::Loop(it) if it.var == var && is_later => restrict(it, at, &it.upper.clone()),
                Node::Loop(it) if it.var == var => it.upper = Index::min_of([it.upper.clone(), at.clone()]),
                _ => {}
            });
        }
        renew_nest(&mut self.program, &mut later);
        block.insert(position + 1, later.pop()?);
        Some(())
    }
}

/// The one loop that takes an access across the seam, and where.
fn crossing(program: &Program, (stmt, relation): Use, seam: &Seam) -> Option<(VarId, Split)> {
    let subscript = relation.element[seam.dimension].as_ref()?;
    let level = stmt.vars.iter().position(|&var| subscript.uses(var))?;
    let (var, slope) = (stmt.vars[level], subscript.coefficient(stmt.vars[level]));
    let gap = &seam.at - &subscript.plus_scaled(&var.into(), -slope);
    let at = match slope {
        0 => return None,
        1.. => gap.ceil_div(slope),
        _ => (-gap).floor_div(slope.checked_neg()?) + 1,
    };
    let nest = stmt.loops[..=level].iter().rev().find_map(|it| it.nest)?;
    let variable = program.variables[var].name.clone();
    seam::is_invariant(program, &at).then_some((var, Split { nest, variable, at: Some(at) }))
}

/// Gives a part its own variables and buffers. Its loops still head the nests that they are parts of.
fn renew_nest(program: &mut Program, part: &mut [Node]) {
    let mut nests = VecDeque::new();
    walk(part, &mut |node| nests.extend(node.as_loop().map(|it| it.nest)));
    renew(program, part);
    walk_mut(part, &mut |node| {
        if let Node::Loop(it) = node {
            it.nest = nests.pop_front().flatten();
        }
    });
}
