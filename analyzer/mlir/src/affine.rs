//! Affine maps and integer sets, as they are written.

/// Not simplified. `a - b` is `a + b * -1`, as in MLIR.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    Dim(usize),
    Symbol(usize),
    Constant(i64),
    Binary(AffineOp, Box<AffineExpr>, Box<AffineExpr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    Add,
    Mul,
    Mod,
    FloorDiv,
    CeilDiv,
}

/// Its operands are its dimensions, then its symbols.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AffineMap {
    pub dims: usize,
    pub symbols: usize,
    pub results: Vec<AffineExpr>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct IntegerSet {
    pub dims: usize,
    pub symbols: usize,
    pub constraints: Vec<Constraint>,
}

/// `expr == 0` or `expr >= 0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constraint {
    pub expr: AffineExpr,
    pub is_equality: bool,
}

impl AffineExpr {
    pub fn binary(op: AffineOp, left: Self, right: Self) -> Self {
        Self::Binary(op, Box::new(left), Box::new(right))
    }
}

impl AffineMap {
    /// The map that picks these of its dimensions.
    pub fn projection(dims: usize, picked: impl IntoIterator<Item = usize>) -> Self {
        Self { dims, symbols: 0, results: picked.into_iter().map(AffineExpr::Dim).collect() }
    }

    pub fn identity(dims: usize) -> Self {
        Self::projection(dims, 0..dims)
    }
}
