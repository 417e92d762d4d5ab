//! One factor of a contraction, and how its loads move through memory.

use fusescope_ir::{Access, BufferId, Index, Node, Op, Statement, VarId, substitute};
use fusescope_transform::write::Writer;
use fusescope_transform::{Axis, Rewriter};

use crate::locality::{Stride, flat_offset};
use crate::vector;

/// Cache lines that lie a multiple of so many bytes apart crowd into a few sets.
const CROWDING_BYTES: i64 = 512;

#[derive(Clone)]
pub struct Factor {
    /// Its last value is the factor.
    pub statement: Statement,
    /// The rows or the columns that it changes with.
    pub along: Axis,
    pub term: Axis,
}

/// The direction in which a factor can be computed in vectors.
#[derive(Clone, Copy, PartialEq)]
pub enum Grain {
    Along,
    Terms,
    Neither,
}

impl Factor {
    pub fn grain(&self, rewriter: &Rewriter) -> Grain {
        let is_contiguous = |var: VarId| {
            let strides: Vec<_> = self.statement.accesses.iter().map(|it| Stride::of(rewriter, it, var)).collect();
            vector::has_vector_form(&self.statement)
                && !strides.contains(&Stride::Other)
                && (strides.contains(&Stride::One) || strides.is_empty())
        };
        match () {
            () if is_contiguous(self.along.var) => Grain::Along,
            () if is_contiguous(self.term.var) => Grain::Terms,
            () => Grain::Neither,
        }
    }

    /// Its load, if it is nothing more.
    pub fn as_load(&self) -> Option<&Access> {
        let is_load = matches!(self.statement.body[..], [only] if only.op == Op::Load(0));
        self.statement.accesses.first().filter(|_| is_load)
    }

    /// Its load, if a block can take each term from there as well as from a copy.
    pub fn in_place(&self, rewriter: &Rewriter) -> Option<&Access> {
        self.as_load().filter(|load| match flat_offset(rewriter, load) {
            Some(offset) => {
                let step = offset
                    .coefficient(self.term.var)
                    .saturating_mul(rewriter.buffer(load.buffer).element.bytes() as i64);
                step == 0 || step % CROWDING_BYTES != 0
            }
            None => Stride::of(rewriter, load, self.term.var) == Stride::One,
        })
    }

    /// Stores its value at this row or column, and this term.
    pub fn stored(&self, [along, term]: [Index; 2], buffer: BufferId, element: &[Index]) -> Vec<Node> {
        let mut writer = Writer::after(&self.statement, self.statement.body[self.statement.body.len() - 1].ty);
        writer.store(buffer, element, writer.last());
        let mut body = vec![Node::Statement(writer.finish())];
        substitute(&mut body, &[(self.along.var, along), (self.term.var, term)]);
        body
    }
}
