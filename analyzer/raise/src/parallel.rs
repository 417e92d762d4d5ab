//! Parallel loops, in the form that the source gave them.

use std::collections::BTreeMap;

use fusescope_ir::source::OpId;
use fusescope_ir::{
    BinaryOp, BufferId, Index, Loop, Node, Op, Program, Reduction, Statement, Value, VarId, accesses, allocations,
};
use fusescope_mlir::printer::list;

use crate::indices::Operand;
use crate::lineage::dictionary;
use crate::statements::binary_name;
use crate::survey::is_register;
use crate::{Raised, Raiser};

/// The instructions of `total = total op term`.
pub struct Update {
    pub old: Value,
    pub combined: Value,
    pub term: Value,
    op: BinaryOp,
}

impl Update {
    pub fn of(statement: &Statement, total: BufferId) -> Option<Self> {
        let is_total =
            |access: usize| statement.accesses[access].buffer == total && statement.accesses[access].is_exact();
        let is_old = |value| matches!(statement.op(value), Op::Load(access) if is_total(access));
        let is_used_once = |value| statement.uses().filter(|it| *it == value).count() == 1;
        statement.body.iter().find_map(|instruction| {
            let Op::Store(access, combined) = instruction.op else { return None };
            let Op::Binary(op, left, right) = statement.op(combined) else { return None };
            let (old, term) = [(left, right), (right, left)].into_iter().find(|(old, _)| is_old(*old))?;
            let is_update = is_total(access) && op.is_reduction() && is_used_once(old) && is_used_once(combined);
            is_update.then_some(Self { old, combined, term, op })
        })
    }
}

/// The loops that stand directly in one another with bounds of their own, and the body of the last.
fn band(outer: &Loop, belongs: impl Fn(&Loop) -> bool) -> (Vec<&Loop>, &[Node]) {
    let (mut band, mut body) = (vec![outer], &outer.body[..]);
    while let [Node::Loop(inner)] = body
        && belongs(inner)
        && !band.iter().any(|it| inner.lower.uses(it.var) || inner.upper.uses(it.var))
    {
        band.push(inner);
        body = &inner.body;
    }
    (band, body)
}

/// The scalars that a loop carries, if each iteration of its band updates each once, in a statement that `may_reduce`.
/// Then one `scf.reduce` combines the same terms in the same order.
pub fn reductions(program: &Program, outer: &Loop, may_reduce: impl Fn(&Statement) -> bool) -> Option<Vec<Reduction>> {
    let (_, body) = band(outer, |_| true);
    let (own, all) = (allocations(body), accesses(body));
    let carried = all.iter().filter(|it| it.is_write() && is_register(program, it.buffer) && !own.contains(&it.buffer));
    let reduction = |total: BufferId| {
        let update = body.iter().find_map(|node| match node {
            Node::Statement(statement) if may_reduce(statement) => Update::of(statement, total),
            _ => None,
        });
        let update = update.filter(|_| all.iter().filter(|it| it.buffer == total).count() == 2)?;
        Some(Reduction { buffer: total, element: Vec::new(), op: update.op })
    };
    carried.map(|store| reduction(store.buffer)).collect()
}

impl Raiser<'_> {
    pub(super) fn parallel_origin(&self, inner: &Loop) -> Option<(OpId, VarId)> {
        self.survey.lineages.loops.get(&inner.var)?.parallel
    }

    fn reductions_of(&self, inner: &Loop) -> &[Reduction] {
        self.survey.lineages.loops.get(&inner.var).map_or(&[], |it| &it.reductions)
    }

    /// Whether a parallel operation can stand for a loop that carries these scalars.
    pub(super) fn reduces_all(&self, outer: &Loop, carried: &[BufferId]) -> bool {
        let (reductions, (loops, _)) = (self.reductions_of(outer), band(outer, |_| true));
        let is_alike = |inner: &&Loop| self.parallel_origin(inner).is_some() && self.reductions_of(inner) == reductions;
        carried.is_empty()
            || carried.iter().all(|total| reductions.iter().any(|it| it.buffer == *total)) && loops.iter().all(is_alike)
    }

    /// Writes a loop, and those directly inside it that stand for the same operation, as one.
    pub(super) fn parallel_loop(&mut self, outer: &Loop, origin: OpId, totals: &[BufferId]) -> Raised {
        let belongs =
            |inner: &Loop| !totals.is_empty() || self.parallel_origin(inner).is_some_and(|(op, _)| op == origin);
        let (band, body) = band(outer, belongs);
        let initial = list(self.scalars_in(totals)?);
        let (name, range) = match (&*self.tree[origin].name, self.affine_range(&band)?) {
            // An `affine.parallel` could not start from a value.
            _ if !totals.is_empty() => ("scf.parallel", format!("{} init ({initial})", self.range(&band, false)?)),
            (name @ "affine.parallel", Some(range)) => (name, range),
            (name @ "scf.forall", _) => (name, self.range(&band, true)?),
            _ => ("scf.parallel", self.range(&band, false)?),
        };
        self.out.open();
        let level = self.out.level();
        let counters = band.iter().map(|inner| {
            let counter = self.out.claim(level, &self.program.variables[inner.var].name);
            let operand = Operand { is_dimension: name == "affine.parallel", ..Operand::plain(counter.clone(), level) };
            self.variables.insert(inner.var, operand);
            counter
        });
        let counters = list(counters);
        self.parallel_scopes.push(level);
        let around = std::mem::replace(&mut self.reduced, totals.to_vec());
        let region = self.region_ending(body, |this| this.reduce(outer, totals))?;
        self.reduced = around;
        self.parallel_scopes.pop();
        band.iter().for_each(|inner| _ = self.variables.remove(&inner.var));
        let attributes = self.band_attributes(&band, origin);
        let region = format!("{region}{attributes}{}", self.location(self.tree[origin].at));
        self.conclude(totals, &format!("{name} ({counters}) = {range}"), &region);
        Ok(())
    }

    /// Ends the body of a loop, whose totals by now hold what this iteration contributes.
    fn reduce(&mut self, outer: &Loop, totals: &[BufferId]) -> Raised {
        let (terms, mut regions) = (list(self.scalars_in(totals)?), Vec::new());
        for total in totals {
            let reduction = self.reductions_of(outer).iter().find(|it| it.buffer == *total);
            let (name, ty) =
                (binary_name(reduction.ok_or("a total has no reduction")?.op), self.program.buffers[*total].element);
            self.out.open();
            let [left, right] = ["%left", "%right"].map(|stem| self.out.fresh(self.out.level(), stem));
            self.out.label(&format!("^bb0({left}: {ty}, {right}: {ty}):"));
            let combined = self.out.define(&format!("{name} {left}, {right} : {ty}"));
            self.out.line(&format!("scf.reduce.return {combined} : {ty}"));
            regions.push(self.out.region());
        }
        if !totals.is_empty() {
            self.out.line(&format!("scf.reduce({terms} : {}) {}", self.types(totals), list(regions)));
        }
        Ok(())
    }

    fn affine_range(&mut self, band: &[&Loop]) -> Raised<Option<String>> {
        let (mut lower, mut upper) = (Vec::new(), Vec::new());
        for inner in band {
            for (ends, extreme, choices) in
                [(&mut lower, "max", inner.lower.max_choices()), (&mut upper, "min", inner.upper.min_choices())]
            {
                let map = self.map(&choices)?;
                if !map.is_bound() {
                    return Ok(None);
                }
                ends.push(if choices.len() == 1 {
                    map.subscripts()
                } else {
                    format!("{extreme}({})", map.subscripts())
                });
            }
        }
        let steps =
            band.iter().any(|it| it.step != 1).then(|| format!(" step ({})", list(band.iter().map(|it| it.step))));
        Ok(Some(format!("({}) to ({}){}", list(lower), list(upper), steps.unwrap_or_default())))
    }

    fn range(&mut self, band: &[&Loop], takes_literals: bool) -> Raised<String> {
        let mut entries = |entry: fn(&Loop) -> Index| {
            let spelled = |index: Index| match index.as_constant() {
                Some(literal) if takes_literals => Ok(literal.to_string()),
                _ => self.index(&index),
            };
            band.iter().map(|it| entry(it)).map(spelled).collect::<Raised<Vec<_>>>().map(list)
        };
        let (lower, upper) = (entries(|it| it.lower.clone())?, entries(|it| it.upper.clone())?);
        Ok(format!("({lower}) to ({upper}) step ({})", entries(|it| it.step.into())?))
    }

    /// A `mapping` names one processor for each dimension, so it stays only with all of them in their order.
    fn band_attributes(&self, band: &[&Loop], origin: OpId) -> String {
        let lineages = band.iter().filter_map(|it| self.survey.lineages.loops.get(&it.var));
        let mut entries: BTreeMap<String, String> = lineages.flat_map(|it| it.attributes.clone()).collect();
        let dimensions: Vec<VarId> =
            band.iter().filter_map(|it| self.parallel_origin(it)).map(|(_, var)| var).collect();
        if let Some(mapping) = self.tree[origin].attribute("mapping")
            && mapping.as_array().is_some_and(|all| all.len() == band.len())
            && dimensions.is_sorted_by(|a, b| a < b)
        {
            entries.insert("mapping".to_owned(), format!("mapping = {mapping}"));
        }
        dictionary(entries.into_values())
    }
}
