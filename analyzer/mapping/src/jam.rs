//! Whether a point should take several neighbouring rows, so that a stencil loads each value once for all.

use fusescope_ir::{Node, accesses, replace};
use fusescope_transform::{Band, Rewriter, unroll};

use crate::mapper::Mapper;
use crate::passes;

/// Rows that one thread takes at once.
pub const ROWS: i64 = 4;

/// A longer statement has no registers to spare.
const LONGEST_STATEMENT: usize = 400;

pub fn is_possible(band: &Band) -> bool {
    let ([.., outer, _], [Node::Statement(statement)]) = (&band.axes[..], &band.body[..]) else { return false };
    statement.body.len() <= LONGEST_STATEMENT && outer.count.as_constant().is_none_or(|count| count >= ROWS)
}

/// Whether it has so few loads that memory sets its pace, even if each row loads for itself.
pub fn is_light(band: &Band) -> bool {
    accesses(&band.body).len() <= 12
}

/// Whether the rows together need clearly fewer loads than apart.
pub fn shares_loads(rewriter: &Rewriter, band: &Band) -> bool {
    let loads = |block: &[Node]| accesses(block).iter().filter(|access| !access.is_write()).count() as f64;
    let together = || {
        let (axis, mut all) = (&band.axes[band.axes.len() - 2], Vec::new());
        for row in 0..ROWS {
            all.extend_from_slice(&band.body);
            replace(&mut all[row as usize..], axis.var, &(axis.index() + row));
        }
        passes::tidy(&rewriter.program, &mut all);
        loads(&all)
    };
    is_possible(band) && loads(&band.body) > 2.0 && together() <= 0.72 * ROWS as f64 * loads(&band.body)
}

pub fn rows(mapper: &mut Mapper, band: &mut Band) -> bool {
    let position = band.axes.len() - 2;
    let is_jammed = mapper.transform("the jammed rows", band, |it, band| unroll::and_jam(it, band, position, ROWS));
    mapper.tidy(band);
    is_jammed
}
