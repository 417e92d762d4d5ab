//! Parallel loops, in the form that the source gave them.

use std::collections::BTreeMap;

use fusescope_ir::source::OpId;
use fusescope_ir::{Index, Loop, Node, VarId};
use fusescope_mlir::printer::list;

use crate::indices::Operand;
use crate::lineage::dictionary;
use crate::{Raised, Raiser};

impl Raiser<'_> {
    pub(super) fn parallel_origin(&self, inner: &Loop) -> Option<(OpId, VarId)> {
        self.survey.lineages.loops.get(&inner.var)?.parallel
    }

    /// Writes a loop, and those directly inside it that stand for the same operation, as one.
    pub(super) fn parallel_loop(&mut self, outer: &Loop, origin: OpId) -> Raised {
        let (mut band, mut body) = (vec![outer], &outer.body[..]);
        while let [Node::Loop(inner)] = body
            && self.parallel_origin(inner).is_some_and(|(op, _)| op == origin)
            && !band.iter().any(|it| inner.lower.uses(it.var) || inner.upper.uses(it.var))
        {
            band.push(inner);
            body = &inner.body;
        }
        let (name, range) = match (&*self.tree[origin].name, self.affine_range(&band)?) {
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
        let region = self.region(body, "", &[])?;
        self.parallel_scopes.pop();
        band.iter().for_each(|inner| _ = self.variables.remove(&inner.var));
        let attributes = self.band_attributes(&band, origin);
        self.out.line(&format!("{name} ({counters}) = {range} {region}{attributes}{}", self.location(self.tree[origin].at)));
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
                ends.push(if choices.len() == 1 { map.subscripts() } else { format!("{extreme}({})", map.subscripts()) });
            }
        }
        let steps = band.iter().any(|it| it.step != 1).then(|| format!(" step ({})", list(band.iter().map(|it| it.step))));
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
        let dimensions: Vec<VarId> = band.iter().filter_map(|it| self.parallel_origin(it)).map(|(_, var)| var).collect();
        if let Some(mapping) = self.tree[origin].attribute("mapping")
            && mapping.as_array().is_some_and(|all| all.len() == band.len())
            && dimensions.is_sorted_by(|a, b| a < b)
        {
            entries.insert("mapping".to_owned(), format!("mapping = {mapping}"));
        }
        dictionary(entries.into_values())
    }
}
