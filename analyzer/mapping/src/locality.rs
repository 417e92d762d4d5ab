//! How the accesses of a block move through memory.

use fusescope_ir::{Access, BufferId, Index, Node, VarId, VariableKind};

use fusescope_transform::Rewriter;
use fusescope_transform::bound::is_multiple;

/// The position of the element in its buffer, if that is an index: no subscript is computed, no stride a symbol.
pub fn flat_offset(rewriter: &Rewriter, access: &Access) -> Option<Index> {
    let mut dimensions = access.subscripts.iter().zip(&rewriter.buffer(access.buffer).shape);
    let offset = dimensions.try_fold(Index::default(), |outer, (subscript, extent)| {
        let stride = if outer == Index::default() { 0 } else { extent.as_constant()? };
        Some(subscript.as_affine()?.plus_scaled(&outer, stride))
    })?;
    Some(rewriter.simplify(&offset.rejoined()).rejoined())
}

/// The length of a buffer's rows, if it has several and that is an argument of the function or an extent of one.
pub fn row_symbol(rewriter: &Rewriter, buffer: BufferId) -> Option<VarId> {
    let [_, .., length] = &rewriter.buffer(buffer).shape[..] else { return None };
    let kind = |var: &VarId| rewriter.program.variables[*var].kind;
    length.as_var().filter(|var| matches!(kind(var), VariableKind::Extent(..) | VariableKind::Parameter(_)))
}

/// Whether `lanes` neighbouring values of `var`, from a multiple of `lanes`, touch one aligned vector. Each
/// [`row_symbol`] is a multiple of `row_multiple`.
pub fn is_aligned(rewriter: &Rewriter, access: &Access, var: VarId, lanes: i64, row_multiple: i64) -> bool {
    let by_rows = || {
        let (subscript, extent) =
            (access.subscripts.last()?.as_affine()?, rewriter.buffer(access.buffer).shape.last()?);
        let is_given = row_multiple % lanes == 0 && row_symbol(rewriter, access.buffer).is_some();
        (is_given || is_multiple(extent, lanes)).then(|| subscript.clone())
    };
    let offset = flat_offset(rewriter, access).or_else(by_rows);
    Stride::of(rewriter, access, var) == Stride::One && offset.is_some_and(|offset| is_multiple(&(offset - var), lanes))
}

/// How far an access moves when a variable grows by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Zero,
    One,
    Other,
}

impl Stride {
    pub fn of(rewriter: &Rewriter, access: &Access, var: VarId) -> Self {
        if let Some(offset) = flat_offset(rewriter, access).filter(|offset| offset.is_linear_in(var)) {
            return match offset.coefficient(var) {
                0 => Self::Zero,
                1 => Self::One,
                _ => Self::Other,
            };
        }
        let mut stride = Self::Zero;
        let mut is_last = true;
        for (subscript, extent) in access.subscripts.iter().zip(&rewriter.buffer(access.buffer).shape).rev() {
            if let Some(index) = subscript.as_affine().filter(|index| index.uses(var)) {
                let is_unit = is_last && index.coefficient(var) == 1 && index.is_linear_in(var);
                stride = if is_unit && stride == Self::Zero { Self::One } else { Self::Other };
            }
            is_last &= extent.as_constant() == Some(1);
        }
        stride
    }
}

/// How many of a block's accesses are contiguous along a variable, and how many are scattered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Locality {
    pub contiguous: f64,
    pub scattered: f64,
}

/// The trip count assumed of a loop whose bound is a symbol.
const LIKELY_COUNT: i64 = 1024;

impl Locality {
    pub fn along(rewriter: &Rewriter, block: &[Node], var: VarId) -> Self {
        let mut locality = Self::default();
        weigh(rewriter, block, 1.0, &mut Vec::new(), &mut |access, weight, _| {
            locality.add(rewriter, access, var, weight)
        });
        locality
    }

    /// The same, each access along the best of the loops around it that may be spread.
    pub fn inside(rewriter: &Rewriter, block: &[Node]) -> Self {
        let mut locality = Self::default();
        weigh(rewriter, block, 1.0, &mut Vec::new(), &mut |access, weight, around| {
            let unit = around.iter().find(|var| Stride::of(rewriter, access, **var) == Stride::One);
            if let Some(var) = unit.or(around.last()) {
                locality.add(rewriter, access, *var, weight);
            }
        });
        locality
    }

    pub fn score(self) -> f64 {
        self.contiguous - self.scattered
    }

    fn add(&mut self, rewriter: &Rewriter, access: &Access, var: VarId, weight: f64) {
        match Stride::of(rewriter, access, var) {
            Stride::Zero => {}
            Stride::One => self.contiguous += weight,
            Stride::Other => self.scattered += weight,
        }
    }
}

/// Loops shorter than this are not worth spreading on their own.
const SHORT: i64 = 8;

/// Visits each access with how often it runs, and the long loops around it that may be spread.
fn weigh(
    rewriter: &Rewriter,
    block: &[Node],
    weight: f64,
    around: &mut Vec<VarId>,
    visit: &mut impl FnMut(&Access, f64, &[VarId]),
) {
    for node in block {
        match node {
            Node::Statement(statement) => statement.accesses.iter().for_each(|access| visit(access, weight, around)),
            Node::Loop(inner) => {
                let count = rewriter.most(&inner.upper).unwrap_or(LIKELY_COUNT);
                let depth = around.len();
                around.extend((count >= SHORT && rewriter.may_spread(inner)).then_some(inner.var));
                weigh(rewriter, &inner.body, weight * count as f64, around, visit);
                around.truncate(depth);
            }
            _ => node.blocks().into_iter().for_each(|inner| weigh(rewriter, inner, weight, around, visit)),
        }
    }
}
