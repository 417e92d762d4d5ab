//! Recognises matrix products and convolutions, however the source spelled them.

use crate::{Access, BinaryOp, BufferId, Index, Loop, Node, Op, Statement, Value, VarId};

/// A statement `result = kind(result, left · right)`, and the role of each loop around it, outermost first.
///
/// Each factor is any expression of loads.
#[derive(Clone, Debug, PartialEq)]
pub struct Contraction<'a> {
    pub statement: &'a Statement,
    pub kind: BinaryOp,
    /// The write of the result.
    pub result: &'a Access,
    pub factors: [Value; 2],
    /// `None` if the product is converted to another type before it is added.
    pub multiply: Option<BinaryOp>,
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
        let (kind, multiply, factors) = update(statement, result, value).filter(|_| result.is_exact())?;
        let [left, right] = factors.map(|factor| Inputs::of(statement, factor));
        let stored = Inputs { accesses: vec![result], indices: Vec::new() };
        let [mut batch, mut rows, mut columns, mut reduced] = [const { Vec::new() }; 4];
        for (depth, var) in self.around.iter().enumerate() {
            let is_private = |it: &&Access| self.private.iter().any(|(own, loops)| *own == it.buffer && depth < *loops);
            let changes = |inputs: &Inputs| inputs.uses(*var) || inputs.accesses.iter().any(is_private);
            match (changes(&stored), changes(&left), changes(&right)) {
                (false, ..) => reduced.push(*var),
                (true, true, false) => rows.push(*var),
                (true, false, true) => columns.push(*var),
                (true, ..) => batch.push(*var),
            }
        }
        let (left, right) = (left.accesses, right.accesses);
        Some(Contraction { statement, kind, result, factors, multiply, left, right, batch, rows, columns, reduced })
    }
}

/// How a stored value combines the element's old value with a product, and the product's operation and factors.
fn update(statement: &Statement, result: &Access, value: Value) -> Option<(BinaryOp, Option<BinaryOp>, [Value; 2])> {
    let is_old = |value| {
        let Op::Load(access) = statement.op(value) else { return false };
        let access = &statement.accesses[access];
        access.buffer == result.buffer && access.subscripts == result.subscripts
    };
    let term = |kind, term| {
        let mut product = term;
        while let Op::Cast(_, narrow) = statement.op(product) {
            product = narrow;
        }
        match statement.op(product) {
            Op::Binary(multiply @ (BinaryOp::MulF | BinaryOp::MulI | BinaryOp::And), left, right) => {
                Some((kind, (product == term).then_some(multiply), [left, right]))
            }
            _ => None,
        }
    };
    match statement.op(value) {
        Op::Fma(left, right, old) if is_old(old) => Some((BinaryOp::AddF, Some(BinaryOp::MulF), [left, right])),
        Op::Binary(kind, old, new) if is_old(old) && (kind.is_reduction() || kind == BinaryOp::SubF) => term(kind, new),
        Op::Binary(kind, new, old) if is_old(old) && kind.is_reduction() => term(kind, new),
        _ => None,
    }
}

/// The loads and indices that a value is computed from.
struct Inputs<'a> {
    accesses: Vec<&'a Access>,
    indices: Vec<&'a Index>,
}

impl<'a> Inputs<'a> {
    fn of(statement: &'a Statement, value: Value) -> Self {
        let mut is_needed = vec![false; value.0 as usize + 1];
        is_needed[value.0 as usize] = true;
        let mut inputs = Self { accesses: Vec::new(), indices: Vec::new() };
        for (position, instruction) in statement.body[..is_needed.len()].iter().enumerate().rev() {
            match instruction.op {
                _ if !is_needed[position] => continue,
                Op::Load(access) => inputs.accesses.push(&statement.accesses[access]),
                Op::Index(index) => inputs.indices.push(&statement.indices[index]),
                _ => {}
            }
            statement.operands(instruction.op).for_each(|operand| is_needed[operand.0 as usize] = true);
        }
        inputs.accesses.reverse();
        inputs
    }

    fn uses(&self, var: VarId) -> bool {
        let subscripts = self.accesses.iter().flat_map(|access| &access.subscripts).filter_map(|it| it.as_affine());
        subscripts.chain(self.indices.iter().copied()).any(|index| index.uses(var))
    }
}
