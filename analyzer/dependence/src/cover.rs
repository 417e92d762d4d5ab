//! Whether a read always finds its element written.

use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};
use fusescope_ir::{Condition, Index};
use fusescope_poly::{Answer, Solver};

use crate::pair::StatementPair;

pub type Use<'a, 'p> = (&'a PolyStatement<'p>, &'a AccessRelation);

/// Whether one of `writes` has surely written the element, in the same iteration of the first `depth` loops.
pub fn is_covered(read: Use, writes: &[Use], depth: usize, context: &Condition, solver: &Solver) -> bool {
    let constant = |subscript: &Option<Index>| subscript.as_ref()?.as_constant();
    let may_meet = |write: &AccessRelation| {
        let mut pairs = write.element.iter().zip(&read.1.element).filter_map(|(a, b)| constant(a).zip(constant(b)));
        pairs.all(|(a, b)| a == b)
    };
    let sure = || writes.iter().copied().filter(|(_, write)| write.exact && may_meet(write));
    sure().any(|write| plainly_covers(write, read, depth))
        || solve(read, sure(), depth, context, solver).unwrap_or(false)
}

/// The same subscripts, earlier in the same iteration, under no further condition.
pub fn plainly_covers((writer, write): Use, (reader, read): Use, depth: usize) -> bool {
    writer.vars.len() >= depth
        && reader.vars.starts_with(&writer.vars)
        && (writer.order, write.position) < (reader.order, read.position)
        && write.element == read.element
        && writer.domain.conjuncts().iter().all(|part| reader.domain.conjuncts().contains(part))
}

fn solve<'a, 'p: 'a>(
    (reader, read): Use,
    writes: impl Iterator<Item = Use<'a, 'p>>,
    depth: usize,
    context: &Condition,
    solver: &Solver,
) -> Answer<bool> {
    if read.element.iter().any(Option::is_none) {
        return Ok(false);
    }
    let mut ways = Vec::new();
    for (writer, write) in writes {
        let writer = writer.primed_with(1, std::slice::from_ref(write));
        let (write, pair) = (&writer.accesses[0], StatementPair::new(&writer, reader));
        let parts = [pair.agree(depth), pair.same_element(write, read), pair.before(write, read)];
        ways.push(solver.project(&writer.domain.clone().and(Condition::all(parts)), &writer.vars)?);
    }
    solver.implies(&context.clone().and(reader.domain.clone()), &Condition::any(ways))
}
