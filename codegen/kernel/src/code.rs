//! The kernel IR: what one thread runs, with every choice made. Printers only spell it.
//!
//! A launch is a row of work-groups, each a row of threads. Integers of the program are held unsigned, so that they
//! wrap; 16-bit floats are held as `F32`, rounded after each operation. The operands of an operation all have the
//! same number of lanes.

use fusescope_ir::{Id, Table};

use crate::{Expr, ExprKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    U32,
    U64,
    I32,
    I64,
    /// `I32` or `I64`, as [`Kernel::index`] says.
    Index,
    F32,
    F64,
}

impl Scalar {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn bytes(self) -> usize {
        if matches!(self, Self::U64 | Self::I64 | Self::F64) { 8 } else { 4 }
    }

    pub fn lanes(self, lanes: usize) -> Type {
        Type { scalar: self, lanes }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Type {
    pub scalar: Scalar,
    /// 1 for a scalar.
    pub lanes: usize,
}

/// A variable or an array, by its position in the kernel's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(usize);

impl Id for Slot {
    fn new(position: usize) -> Self {
        Self(position)
    }

    fn position(self) -> usize {
        self.0
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// Any text; the namer makes an identifier of it.
    pub label: String,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Array {
    pub label: String,
    /// Of the values loaded and stored.
    pub scalar: Scalar,
    /// Of an element in memory. Elements of 1 or 2 bytes load as `U32`.
    pub bytes: usize,
    pub space: Space,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// An argument. What `streams` is only written, and too large to be worth caching.
    Global { written: bool, may_alias: bool, streams: bool },
    /// So many elements for each work-group.
    Shared(i64),
    /// So many elements for each thread.
    Thread(i64),
}

/// `lanes` neighbouring elements.
#[derive(Clone, Debug)]
pub struct Cells {
    pub array: Slot,
    pub offset: Expr,
    pub lanes: usize,
    /// The offset is a multiple of `lanes`.
    pub aligned: bool,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Let(Slot, Expr),
    /// Declares a variable that `Set` may change.
    Var(Slot, Expr),
    Set(Slot, Expr),
    Store(Cells, Expr),
    /// A hint that the cells will be read soon.
    Prefetch(Cells),
    For(For),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    /// Every thread of the work-group waits here, and then sees what the others wrote.
    Barrier,
    /// The source line of the next statement.
    Line(u32),
}

#[derive(Clone, Debug)]
pub struct For {
    pub counter: Slot,
    pub from: Expr,
    pub below: Expr,
    pub step: Expr,
    /// Its bounds are constant, and thread arrays stay in registers only if it is unrolled.
    pub unroll: bool,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    /// A sentence on where it comes from and how it spreads its work.
    pub summary: String,
    pub threads: i64,
    /// The work-groups that a multiprocessor should have registers for, unless that is left to the compiler.
    pub resident_groups: Option<i64>,
    /// `I32` or `I64`.
    pub index: Scalar,
    /// The global ones are its first arguments, in this order.
    pub arrays: Table<Slot, Array>,
    pub variables: Table<Slot, Variable>,
    /// The variables that are its other arguments.
    pub parameters: Vec<Slot>,
    pub body: Vec<Stmt>,
}

impl Kernel {
    pub fn resolve(&self, scalar: Scalar) -> Scalar {
        if scalar == Scalar::Index { self.index } else { scalar }
    }

    /// Visits every expression, operands included, and every access.
    pub fn visit(&self, on_expr: &mut impl FnMut(&Expr), on_cells: &mut impl FnMut(&Cells)) {
        let mut blocks = vec![&self.body];
        let mut exprs: Vec<&Expr> = Vec::new();
        while let Some(block) = blocks.pop() {
            for statement in block {
                match statement {
                    Stmt::Let(_, value) | Stmt::Var(_, value) | Stmt::Set(_, value) => exprs.push(value),
                    Stmt::Store(cells, value) => {
                        on_cells(cells);
                        exprs.extend([&cells.offset, value]);
                    }
                    Stmt::Prefetch(cells) => exprs.push(&cells.offset),
                    Stmt::For(inner) => {
                        exprs.extend([&inner.from, &inner.below, &inner.step]);
                        blocks.push(&inner.body);
                    }
                    Stmt::If(condition, then, otherwise) => {
                        exprs.push(condition);
                        blocks.extend([then, otherwise]);
                    }
                    Stmt::Barrier | Stmt::Line(_) => {}
                }
            }
        }
        while let Some(expr) = exprs.pop() {
            on_expr(expr);
            match &*expr.kind {
                ExprKind::Load(cells) => {
                    on_cells(cells);
                    exprs.push(&cells.offset);
                }
                ExprKind::Apply(_, operands) => exprs.extend(operands),
                ExprKind::Literal(_) | ExprKind::Variable(_) | ExprKind::Builtin(_) => {}
            }
        }
    }
}
