//! Slice bounds as MLIR prints affine maps.

use fusescope_ir::{Atom, Index, VarId};

use super::system::Bounds;

/// The inputs of every map of one slice.
pub struct Inputs {
    pub dims: Vec<VarId>,
    pub symbols: Vec<VarId>,
}

impl Inputs {
    pub fn bounds_text(&self, bounds: &Bounds) -> String {
        let list = |range: std::ops::Range<usize>| range.map(|at| self.name(at)).collect::<Vec<_>>().join(", ");
        let symbols = list(self.dims.len()..self.dims.len() + self.symbols.len());
        let symbols = if symbols.is_empty() { symbols } else { format!("[{symbols}]") };
        let head = format!("({}){symbols}", list(0..self.dims.len()));
        let last = self.in_order(&(&bounds.upper - 1));
        format!("[{head} -> ({}), {head} -> ({})]", self.text(&self.in_order(&bounds.lower), 0), self.text(&last, 1))
    }

    fn name(&self, position: usize) -> String {
        position.checked_sub(self.dims.len()).map_or_else(|| format!("d{position}"), |symbol| format!("s{symbol}"))
    }

    /// Renumbers the variables by their position, so that terms sort as MLIR's do.
    fn in_order(&self, index: &Index) -> Index {
        let position = |var| self.dims.iter().chain(&self.symbols).position(|input| *input == var);
        index.substitute(&|var| Some(VarId(position(var)? as u32).into()))
    }

    /// `index + extra`.
    fn text(&self, index: &Index, extra: i64) -> String {
        let plain = |index: &Index| index.text(&|var| self.name(var.0 as usize));
        match index.terms() {
            // MLIR leaves a constant inside a division unless the divisor divides it.
            [(Atom::FloorDiv(rest, divisor), 1)] if rest.constant_term() != 0 => {
                let dividend = self.text(&rest.plus_scaled(&index.constant_term().into(), *divisor), 0);
                let extra = if extra == 0 { String::new() } else { format!(" + {extra}") };
                format!("({dividend}) floordiv {divisor}{extra}")
            }
            [(_, factor @ ..-1), ..] => {
                let size = factor.unsigned_abs();
                plain(&(index + extra))[1..].replacen(&format!(" * {size}"), &format!(" * {factor}"), 1)
            }
            _ => plain(&(index + extra)),
        }
    }
}
