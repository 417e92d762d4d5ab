//! Compares two programs for all sizes, through their dataflow in isl.

mod bounds;
mod graph;
mod matching;
mod relations;
mod sources;

use std::collections::BTreeSet;

use fusescope_interp::symbol_name;
use fusescope_ir::source::Location;
use fusescope_ir::{Condition, Index, Node, Program, VarId, VariableKind, walk};
use fusescope_isl::{Isl, Question, Unknown};
use fusescope_words::listed;

use crate::pair::Pair;
use crate::sizes::Sizes;
use graph::{Graph, level_of};
use matching::{Matcher, Widening};
use relations::Relations;

/// Finding a read's sources takes time in the number of its buffer's writes, which isl's budget leaves out.
const MOST_ACCESSES: usize = 20_000;

/// Why there is no proof.
#[derive(Default)]
pub struct Doubt {
    pub reason: String,
    /// Sizes at which the programs may well differ.
    pub sizes: Sizes,
}

enum Failure {
    /// With the side that has it.
    Unsupported(usize, Location, &'static str),
    Unmatched([Location; 2], Sizes),
    Outside(Location, Sizes),
    Solver(Unknown),
}

type Proved<T = ()> = Result<T, Failure>;

impl<E: Into<Unknown>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Solver(error.into())
    }
}

/// Returns what the proof assumes. `budget` is for all of it.
pub fn prove(pair: &Pair, usual: &Sizes, budget: u64) -> Result<Vec<String>, Doubt> {
    let [first, second] = &pair.sides;
    let plain = |reason: &str| Err(Doubt { reason: reason.to_owned(), sizes: Sizes::new() });
    let shapes = pair.sides.each_ref().map(|side| {
        let extents = side.program.results.iter().flat_map(|result| &result.shape);
        extents.map(|extent| side.shared(extent)).collect::<Option<Vec<_>>>()
    });
    if !pair.takes_all_shapes() || shapes[0].is_none() || shapes[0] != shapes[1] {
        return plain("the shapes of the arguments and results are not known to stay the same");
    }
    let graph = |side: usize| {
        Graph::of(&pair.sides[side], pair.result_count).map_err(|(at, what)| Failure::Unsupported(side, at, what))
    };
    let outcome = match graph(0).and_then(|first| Ok([first, graph(1)?])) {
        Ok(graphs) if graphs.iter().any(|graph| graph.accesses.len() > MOST_ACCESSES) => {
            return plain(&format!("a program has more than {MOST_ACCESSES} accesses"));
        }
        Ok(graphs) => within_budget(budget, |question| attempts(&first.program, &graphs, question, usual)),
        Err(failure) => Err(failure),
    };
    let (reason, sizes) = match outcome {
        Ok(assumed) if assumed.is_empty() => return Ok(Vec::new()),
        Ok(assumed) => {
            let names = listed(assumed.iter().map(|var| symbol_name(&first.program, *var)));
            let verb = if assumed.len() == 1 { "is" } else { "are" };
            return Ok(vec![format!("this assumes that {names} {verb} not negative")]);
        }
        Err(Failure::Unsupported(side, at, what)) => {
            (format!("the operation at {} {what}", pair.sides[side].listing.cite(at)), Sizes::new())
        }
        Err(Failure::Unmatched([ours, theirs], sizes)) => {
            (format!("{} was not matched with {}", second.listing.cite(theirs), first.listing.cite(ours)), sizes)
        }
        Err(Failure::Outside(at, sizes)) => (format!("{} may leave its buffer", second.listing.cite(at)), sizes),
        Err(Failure::Solver(why)) => (why.to_string(), Sizes::new()),
    };
    Err(Doubt { reason, sizes })
}

/// Only [`Isl::ask`] can tell a spent budget from an error, so those pass through it.
fn within_budget<T>(budget: u64, proof: impl FnOnce(&Question) -> Proved<T>) -> Proved<T> {
    Isl::new(budget).ask(0, |question| match proof(question) {
        Err(Failure::Solver(why)) => Err(why),
        outcome => Ok(outcome),
    })?
}

/// Tries for all values of the symbols, and then for those that a count can have. Returns the ones so assumed.
fn attempts(first: &Program, graphs: &[Graph; 2], question: &Question, usual: &Sizes) -> Proved<Vec<VarId>> {
    let counts = counts(first);
    match attempt(first, graphs, question, usual, &[]) {
        Err(Failure::Unmatched(..) | Failure::Outside(..)) if !counts.is_empty() => {
            attempt(first, graphs, question, usual, &counts).map(|()| counts)
        }
        outcome => outcome.map(|()| Vec::new()),
    }
}

fn attempt(first: &Program, graphs: &[Graph; 2], question: &Question, usual: &Sizes, natural: &[VarId]) -> Proved {
    let relations = |symbols: &BTreeSet<VarId>| {
        let is_natural =
            |var: &&VarId| natural.contains(var) || matches!(first.variables[**var].kind, VariableKind::Extent(..));
        let given = symbols.iter().filter(is_natural).map(|var| Condition::at_least_zero((*var).into()));
        Relations { question, symbols: symbols.iter().copied().collect(), given: Condition::all(given) }
    };
    // Most extents matter only to the bounds, and each parameter makes isl slower.
    let used = &graphs[0].symbols | &graphs[1].symbols;
    let mut all = used.clone();
    for fault in graphs.iter().flat_map(|graph| &graph.faults) {
        fault.condition.for_each_var(&mut |var| _ = level_of(var).is_none() && all.insert(var));
    }
    bounds::prove(graphs, &relations(&all), usual)?;
    let relations = relations(&used);
    let mut matcher = Matcher::new(graphs, &relations);
    match matcher.prove(Widening::AtOnce) {
        Err(Failure::Unmatched(..)) => matcher.prove(Widening::OnReturn),
        outcome => outcome,
    }
}

/// The integer parameters that say how far loops run, and nothing else: not where one starts, and no subscript.
fn counts(program: &Program) -> Vec<VarId> {
    let (mut ends, mut others) = (BTreeSet::new(), BTreeSet::new());
    let mut note = |index: &Index| index.for_each_var(&mut |var| _ = others.insert(var));
    walk(&program.body, &mut |node| match node {
        Node::Loop(inner) => {
            note(&inner.lower);
            for end in inner.upper.min_choices() {
                end.for_each_var(&mut |var| {
                    if end.coefficient(var) < 0 { note(&var.into()) } else { _ = ends.insert(var) }
                });
            }
        }
        Node::If(branch) => branch.condition.for_each_index(&mut |index| note(index)),
        Node::Statement(statement) => {
            let subscripts = statement.accesses.iter().flat_map(|access| &access.subscripts);
            subscripts.filter_map(|subscript| subscript.as_affine()).for_each(&mut note);
        }
        _ => {}
    });
    let is_parameter = |var: &VarId| matches!(program.variables[*var].kind, VariableKind::Parameter(_));
    ends.difference(&others).copied().filter(is_parameter).collect()
}
