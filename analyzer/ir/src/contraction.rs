//! Recognises matrix products and convolutions, however the source spelled them.

use crate::{Access, BinaryOp, BufferId, Loop, Node, Op, Statement, Value, VarId};

/// A statement `result = kind(result, left · right)`, and the role of each loop around it, outermost first.
///
/// Each factor is any expression of loads.
#[derive(Clone, Debug, PartialEq)]
pub struct Contraction<'a> {
    pub statement: &'a Statement,
    pub kind: BinaryOp,
    /// The write of the result.
    pub result: &'a Access,
    /// The loads of the left factor.
    pub left: Vec<&'a Access>,
    pub right: Vec<&'a Access>,
    /// The result changes with these, and both factors or neither.
    pub batch: Vec<VarId>,
    /// The result and only the left factor change with these.
    pub rows: Vec<VarId>,
    /// The result and only the right factor change with these.
    pub columns: Vec<VarId>,
    /// The result stays the same element all through these.
    pub reduced: Vec<VarId>,
}

/// The first contraction in a nest with at least one loop of rows, one of columns and one that is reduced.
pub fn recognize(nest: &Loop) -> Option<Contraction<'_>> {
    let is_product = |it: &Contraction| [&it.rows, &it.columns, &it.reduced].iter().all(|loops| !loops.is_empty());
    sums_of_products(nest).into_iter().find(is_product)
}

/// Every statement of the form of a contraction, though it may lack rows, columns or reduced loops.
pub fn sums_of_products(nest: &Loop) -> Vec<Contraction<'_>> {
    let mut search = Search::default();
    search.in_loop(nest);
    search.found
}

#[derive(Default)]
struct Search<'a> {
    found: Vec<Contraction<'a>>,
    around: Vec<VarId>,
    /// Each buffer that is allocated in the nest, and how many loops stand around that.
    private: Vec<(BufferId, usize)>,
}

impl<'a> Search<'a> {
    fn in_loop(&mut self, inner: &'a Loop) {
        self.around.push(inner.var);
        self.in_block(&inner.body);
        self.around.pop();
    }

    fn in_block(&mut self, block: &'a [Node]) {
        for node in block {
            match node {
                Node::Loop(inner) => self.in_loop(inner),
                Node::If(_) => node.blocks().into_iter().for_each(|side| self.in_block(side)),
                Node::Allocate(buffer) => self.private.push((*buffer, self.around.len())),
                Node::Statement(statement) => {
                    for instruction in statement.body.iter() {
                        if let Op::Store(access, value) = instruction.op {
                            self.found.extend(self.in_store(statement, &statement.accesses[access], value));
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn in_store(&self, statement: &'a Statement, result: &'a Access, value: Value) -> Option<Contraction<'a>> {
        let (kind, factors) = update(statement, result, value).filter(|_| result.is_exact())?;
        let [left, right] = factors.map(|factor| loads(statement, factor));
        let [mut batch, mut rows, mut columns, mut reduced] = [const { Vec::new() }; 4];
        for (depth, var) in self.around.iter().enumerate() {
            let changes = |access: &&Access| {
                access.subscripts.iter().any(|subscript| subscript.as_affine().is_none_or(|index| index.uses(*var)))
                    || self.private.iter().any(|(buffer, loops)| *buffer == access.buffer && depth < *loops)
            };
            match (changes(&result), left.iter().any(changes), right.iter().any(changes)) {
                (false, ..) => reduced.push(*var),
                (true, true, false) => rows.push(*var),
                (true, false, true) => columns.push(*var),
                (true, ..) => batch.push(*var),
            }
        }
        Some(Contraction { statement, kind, result, left, right, batch, rows, columns, reduced })
    }
}

/// How a stored value combines the element's old value with a product, and the product's factors.
fn update(statement: &Statement, result: &Access, value: Value) -> Option<(BinaryOp, [Value; 2])> {
    let is_old = |value| {
        let Op::Load(access) = statement.op(value) else { return false };
        let access = &statement.accesses[access];
        access.buffer == result.buffer && access.subscripts == result.subscripts
    };
    let factors = |mut product| {
        while let Op::Cast(_, narrow) = statement.op(product) {
            product = narrow;
        }
        match statement.op(product) {
            Op::Binary(BinaryOp::MulF | BinaryOp::MulI | BinaryOp::And, left, right) => Some([left, right]),
            _ => None,
        }
    };
    match statement.op(value) {
        Op::Fma(left, right, old) if is_old(old) => Some((BinaryOp::AddF, [left, right])),
        Op::Binary(kind, old, product) if is_old(old) && (kind.is_reduction() || kind == BinaryOp::SubF) => {
            Some((kind, factors(product)?))
        }
        Op::Binary(kind, product, old) if is_old(old) && kind.is_reduction() => Some((kind, factors(product)?)),
        _ => None,
    }
}

/// The loads that a value is computed from.
fn loads(statement: &Statement, value: Value) -> Vec<&Access> {
    let mut is_needed = vec![false; value.0 as usize + 1];
    is_needed[value.0 as usize] = true;
    let mut loads = Vec::new();
    for (position, instruction) in statement.body[..is_needed.len()].iter().enumerate().rev() {
        match instruction.op {
            _ if !is_needed[position] => {}
            Op::Load(access) => loads.push(&statement.accesses[access]),
            op => op.operands().for_each(|operand| is_needed[operand.0 as usize] = true),
        }
    }
    loads.reverse();
    loads
}
