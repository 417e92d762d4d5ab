//! Builds the loops that some nests share under a schedule.

use fusescope_ir::{Branch, Condition, Index, Loop, LoopOrigin, Node, Program, VarId, any_node, find, guarded};
use fusescope_legality::frame::ends;
use fusescope_legality::join::Span;
use fusescope_legality::{Dimension, LoopChoice};
use fusescope_poly::Solver;

use crate::copy::{reindex, variable_like};
use crate::normalize::{restrict, simplify};

/// What one nest does where the loops are built.
pub struct Part {
    pub guard: Condition,
    pub body: Vec<Node>,
}

pub struct Fuser<'a> {
    program: &'a mut Program,
    solver: &'a Solver,
    /// The fused loops count as this nest did, so its subscripts stay as written.
    lead: usize,
    /// The variable of each loop that was built, outermost first.
    pub built: Vec<VarId>,
}

impl<'a> Fuser<'a> {
    pub fn new(program: &'a mut Program, solver: &'a Solver, lead: usize) -> Self {
        Self { program, solver, lead, built: Vec::new() }
    }

    /// One loop for each dimension, and the guard of the outermost. In each part, the loop that is chosen first holds
    /// every statement. `None` if a loop has no bounds once it stands outside those around it.
    pub fn fuse(
        &mut self,
        parts: Vec<Part>,
        dimensions: &[Dimension],
        context: &Condition,
    ) -> Option<(Condition, Loop)> {
        let is_common = |it: &&Condition| parts.iter().all(|part| part.guard.conjuncts().contains(it));
        let common = Condition::all(parts[0].guard.conjuncts().iter().filter(is_common).cloned());
        let context = context.clone().and(common.clone());
        let (mut fused, chosen) = self.header(&parts, &dimensions[0], &context)?;
        self.built.push(fused.var);
        let inside = context.and(fused.domain());
        let (mut inner, mut bindings) = (Vec::new(), Vec::new());
        for (Part { guard, mut body }, chosen) in parts.into_iter().zip(chosen) {
            let mut guard =
                Condition::all(guard.conjuncts().iter().filter(|it| !common.conjuncts().contains(it)).cloned());
            if let Some(chosen) = chosen {
                guard = guard.and(self.needed(chosen.runs_at(fused.var), &fused, &inside));
                bindings.extend(self.place(&mut body, &chosen, fused.var, &inside.clone().and(guard.clone())));
            }
            inner.push(Part { guard, body });
        }
        let body = self.body(inner, &dimensions[1..], &inside)?;
        fused.body = bindings.into_iter().fold(body, |body, binding| vec![Node::Loop(Loop { body, ..binding })]);
        Some((common, fused))
    }

    /// The fused loop without its body, and how each part runs in it.
    fn header(
        &mut self,
        parts: &[Part],
        choices: &Dimension,
        context: &Condition,
    ) -> Option<(Loop, Vec<Option<Chosen>>)> {
        let mut all = Vec::new();
        for (part, choice) in parts.iter().zip(choices) {
            let chosen = |choice| Chosen::new(part, choice, self.solver, context);
            all.push(if let Some(choice) = choice { Some(chosen(choice)?) } else { None });
        }
        let host = all.iter().flatten().find(|it| it.keeps_variable && (it.choice.scale, it.choice.strip) == (1, 1));
        let lead = host.or(all[self.lead].as_ref())?.choice.clone();
        let var = if host.is_some() { lead.var } else { variable_like(self.program, lead.var) };
        for it in all.iter_mut().flatten().filter(|_| lead.strip == 1) {
            it.choice.offset = it.choice.offset.plus_scaled(&lead.offset, -it.choice.strip);
        }
        let spans: Vec<Span> = all.iter().flatten().map(Chosen::times).collect();
        let hull = spans[1..].iter().fold(spans[0].clone(), |hull, span| hull.hull(span));
        let [lower, upper] = [hull.lower, hull.upper].map(|end| self.solver.simplify(&end, context));
        let step = all.iter().flatten().next()?.stride();
        let is_in_phase = |span: &Span| (&span.lower - &lower).as_constant().is_some_and(|gap| gap % step == 0);
        let shares_step = all.iter().flatten().all(|it| it.stride() == step) && spans.iter().all(is_in_phase);
        let at = parts.last()?.body.last()?.at();
        let fused = Loop::new(var, lower, upper, Vec::new(), at, LoopOrigin::Fused);
        Some((Loop { step: if shares_step { step } else { 1 }, ..fused }, all))
    }

    /// The parts of a nest's range that the fused loop's own bounds do not already say.
    fn needed(&self, range: Condition, fused: &Loop, inside: &Condition) -> Condition {
        if fused.lower.as_constant().and(fused.upper.as_constant()).is_some() && fused.step == 1 {
            let domain = fused.domain();
            return Condition::all(range.conjuncts().iter().filter(|it| !domain.conjuncts().contains(it)).cloned());
        }
        self.solver.gist(&range, inside).unwrap_or(range)
    }

    /// Leaves what a nest does at one time. Returns a loop of one iteration, if its variable must still be bound.
    fn place(&mut self, body: &mut Vec<Node>, chosen: &Chosen, time: VarId, known: &Condition) -> Option<Loop> {
        let LoopChoice { var, scale, ref offset, strip, .. } = chosen.choice;
        if strip > 1 {
            let start = Index::from(time) * strip - offset;
            let start = if scale < 0 { -start - (strip - 1) } else { start };
            change_loop(body, var, &mut |mut it| {
                restrict(&mut it, &start, &(&start + strip));
                if !chosen.keeps_variable && it.step == 1 {
                    let point = variable_like(self.program, var);
                    reindex(self.program, &mut it.body, &|index| index.replace(var, &(&start + point)));
                    let lower = Index::max_of(it.lower.max_choices().iter().map(|it| it - &start));
                    let upper = Index::min_of(it.upper.min_choices().iter().map(|it| it - &start));
                    it = Loop::new(point, lower, upper, it.body, it.at, LoopOrigin::Fused);
                }
                vec![Node::Loop(Loop { nest: None, ..it })]
            });
            simplify(body, known, self.solver);
            return None;
        }
        let value = ((Index::from(time) - offset) * scale.signum()).floor_div(scale.abs());
        let at = body.last()?.at();
        let passed = if chosen.is_box { Vec::new() } else { self.rebound(body, var, known) };
        change_loop(body, var, &mut |it| {
            guarded(Condition::all(passed.iter().cloned().chain((!chosen.is_box).then(|| it.domain()))), it.body)
        });
        if !chosen.keeps_variable {
            reindex(self.program, body, &|index| index.replace(var, &value));
        }
        if !chosen.is_box {
            // Whatever the new bounds already say is simplified away.
            simplify(body, known, self.solver);
        }
        let binding = Loop::new(var, value.clone(), value + 1, Vec::new(), at, LoopOrigin::Fused);
        (chosen.keeps_variable && var != time).then_some(binding)
    }

    /// Gives the loops that `var` is brought out past the bounds that they have for one value of it. Returns their
    /// old domains.
    fn rebound(&self, body: &mut Vec<Node>, var: VarId, known: &Condition) -> Vec<Condition> {
        let path = path_to(body, var);
        let (vars, mut domains): (Vec<VarId>, Vec<Condition>) = path.iter().map(|it| (it.var, it.domain())).unzip();
        let is_perfect = path.windows(2).all(|pair| pair[0].step == 1 && matches!(pair[0].body[..], [Node::Loop(_)]));
        let domain = Condition::all(domains.clone());
        domains.truncate(if is_perfect { vars.len() - 1 } else { 0 });
        for level in 0..domains.len() {
            if let Ok(Some((lower, upper))) =
                self.solver.bounds(&domain, vars[level], &vars[level + 1..domains.len()], known)
            {
                change_loop(body, vars[level], &mut |it| {
                    vec![Node::Loop(Loop { lower: lower.clone(), upper: upper.clone(), ..it })]
                });
            }
        }
        domains
    }

    /// The parts one after another, with the loops of the remaining dimensions fused.
    fn body(&mut self, parts: Vec<Part>, dimensions: &[Dimension], context: &Condition) -> Option<Vec<Node>> {
        let (mut before, mut middles, mut after) = (Vec::new(), Vec::new(), Vec::new());
        let Some(choices) = dimensions.first() else {
            parts.into_iter().for_each(|part| append(&mut before, part.guard, part.body));
            return Some(before);
        };
        for (part, choice) in parts.into_iter().zip(choices) {
            middles.push(match choice {
                Some(choice) => split(part, choice.var, &mut before, &mut after)?,
                None => part,
            });
        }
        let (guard, fused) = self.fuse(middles, dimensions, context)?;
        append(&mut before, guard, vec![Node::Loop(fused)]);
        before.append(&mut after);
        Some(before)
    }
}

/// A nest's loop, as it runs in a fused one.
struct Chosen {
    choice: LoopChoice,
    /// Its values, over all iterations of the loops that it is brought out past.
    values: Span,
    /// 1 if those move its start.
    step: i64,
    /// It takes each of them in each of those iterations.
    is_box: bool,
    /// Calls and opaque operations are printed as they were written, with the variables that they had.
    keeps_variable: bool,
}

impl Chosen {
    fn new(part: &Part, choice: &LoopChoice, solver: &Solver, context: &Condition) -> Option<Self> {
        let path = path_to(&part.body, choice.var);
        let (own, mut values) = (*path.last()?, values(&path, solver, &context.clone().and(part.guard.clone()))?);
        let step = if values.lower == own.lower { own.step } else { 1 };
        let is_box = values.lower == own.lower && values.upper == own.upper;
        // A loop of one iteration must span one time, since a nest with no loop to match runs at every time.
        if is_box && step > 1 && (choice.is_reversed() || own.trip_count().as_constant() == Some(1)) {
            values.upper = &ends(own)[1] + 1;
        }
        let keeps_variable =
            any_node(&part.body, &|it| matches!(it, Node::Call(_) | Node::Opaque(_) | Node::Define(_)));
        let step = if is_box || !choice.is_reversed() { step } else { 1 };
        Some(Self { choice: choice.clone(), values, step, is_box: is_box && own.step == 1, keeps_variable })
    }

    fn times(&self) -> Span {
        let [first, last] = [&self.values.lower, &(&self.values.upper - 1)].map(|value| self.choice.time_of(value));
        let (first, last) = if self.choice.is_reversed() { (last, first) } else { (first, last) };
        Span { lower: first, upper: last + 1 }
    }

    /// The time from one iteration to the next.
    fn stride(&self) -> i64 {
        if self.choice.strip == 1 { self.step * self.choice.scale.abs() } else { 1 }
    }

    fn runs_at(&self, time: VarId) -> Condition {
        let (Span { lower, upper }, time) = (self.times(), Index::from(time));
        let is_due = Condition::zero((&time - &self.choice.offset).modulo(self.choice.scale.abs()));
        Condition::within(&time, &lower, &upper).and(is_due)
    }
}

/// The values of the last of some nested loops, over all iterations of the others.
pub fn values(path: &[&Loop], solver: &Solver, context: &Condition) -> Option<Span> {
    let (own, passed) = path.split_last()?;
    let passed: Vec<VarId> = passed.iter().map(|it| it.var).collect();
    if !passed.iter().any(|&var| own.lower.uses(var) || own.upper.uses(var)) {
        return Some(Span { lower: own.lower.clone(), upper: own.upper.clone() });
    }
    let domain = Condition::all(path.iter().map(|it| it.domain()));
    let (lower, upper) = solver.bounds(&domain, own.var, &passed, context).ok()??;
    Some(Span { lower, upper })
}

fn binds(node: &Node, var: VarId) -> bool {
    find(std::slice::from_ref(node), &|node| node.as_loop().is_some_and(|it| it.var == var)).is_some()
}

/// The loops around the loop of `var`, and that one.
fn path_to(block: &[Node], var: VarId) -> Vec<&Loop> {
    let Some(node) = block.iter().find(|node| binds(node, var)) else { return Vec::new() };
    let inside = node.blocks().into_iter().filter(|_| node.as_loop().is_none_or(|it| it.var != var));
    node.as_loop().into_iter().chain(inside.flat_map(|block| path_to(block, var))).collect()
}

/// Puts other nodes in the place of the loop of `var`.
pub fn change_loop(block: &mut Vec<Node>, var: VarId, change: &mut impl FnMut(Loop) -> Vec<Node>) {
    let Some(position) = block.iter().position(|node| binds(node, var)) else { return };
    match block.remove(position) {
        Node::Loop(it) if it.var == var => drop(block.splice(position..position, change(it))),
        mut node => {
            node.blocks_mut().for_each(|inner| change_loop(inner, var, change));
            block.insert(position, node);
        }
    }
}

/// The loop that holds the loop of `var`. What stands beside it goes before and after the fused loop.
fn split(Part { guard, mut body }: Part, var: VarId, before: &mut Vec<Node>, after: &mut Vec<Node>) -> Option<Part> {
    let later = body.split_off(body.iter().position(|node| binds(node, var))? + 1);
    let middle = body.pop()?;
    let (allocations, earlier): (Vec<_>, Vec<_>) = body.into_iter().partition(|it| matches!(it, Node::Allocate(_)));
    before.extend(allocations);
    append(before, guard.clone(), earlier);
    let part = match middle {
        Node::If(Branch { condition, then, otherwise, .. }) => {
            let [yes, no] = [condition.clone(), condition.negated()].map(|it| guard.clone().and(it));
            if then.iter().any(|node| binds(node, var)) {
                let part = split(Part { guard: yes, body: then }, var, before, after)?;
                append(after, no, otherwise);
                part
            } else {
                append(before, yes, then);
                split(Part { guard: no, body: otherwise }, var, before, after)?
            }
        }
        node => Part { guard: guard.clone(), body: vec![node] },
    };
    append(after, guard, later);
    Some(part)
}

/// Adds nodes under a guard, which they share with the nodes before them if that is the same.
pub fn append(block: &mut Vec<Node>, guard: Condition, body: Vec<Node>) {
    match block.last_mut() {
        Some(Node::If(last)) if last.condition == guard && last.otherwise.is_empty() => last.then.extend(body),
        _ => block.extend(guarded(guard, body)),
    }
}
