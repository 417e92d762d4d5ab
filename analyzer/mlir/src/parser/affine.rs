//! Affine expressions, maps and sets.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Error, Parsed, Parser};
use crate::lexer::Kind;
use crate::{AffineExpr, AffineMap, AffineOp, Attribute, Constraint, IntegerSet, NESTING_LIMIT, ValueId};

/// The inputs of a map: declared names, or the values that its expressions name.
#[derive(Default)]
pub(super) struct Inputs<'a> {
    names: FxHashMap<&'a str, AffineExpr>,
    is_declared: bool,
    dims: Vec<ValueId>,
    symbols: Vec<ValueId>,
}

impl Inputs<'_> {
    /// The map over the values that were named, and its operands.
    pub(super) fn into_map(mut self, results: Vec<AffineExpr>) -> (Attribute, Vec<ValueId>) {
        let map = AffineMap { dims: self.dims.len(), symbols: self.symbols.len(), results };
        self.dims.append(&mut self.symbols);
        (Attribute::Map(Arc::new(map)), self.dims)
    }
}

/// An expression and the height of its tree, which is limited so that no later walk overflows the stack.
struct Measured(AffineExpr, usize);

impl Measured {
    fn join(self, op: AffineOp, right: Self) -> Self {
        Self(AffineExpr::binary(op, self.0, right.0), self.1.max(right.1) + 1)
    }

    fn negated(self) -> Self {
        match self.0 {
            AffineExpr::Constant(value) if value != i64::MIN => Self(AffineExpr::Constant(-value), 0),
            _ => self.join(AffineOp::Mul, Self(AffineExpr::Constant(-1), 0)),
        }
    }

    /// A long sum is not nested as it is written, so it is halved to keep its tree low.
    fn sum(mut terms: Vec<Self>) -> Self {
        if terms.len() > 32 {
            let later = terms.split_off(terms.len() / 2);
            return Self::sum(terms).join(AffineOp::Add, Self::sum(later));
        }
        terms.into_iter().reduce(|sum, term| sum.join(AffineOp::Add, term)).unwrap_or(Self(AffineExpr::Constant(0), 0))
    }
}

impl<'a> Parser<'a> {
    pub(super) fn map_or_set(&mut self) -> Parsed<Attribute> {
        let start = self.token.start;
        let spelling = self.short_spelling().unwrap_or_default();
        if let Some(known) = self.known_maps.get(spelling).cloned() {
            self.seek(start + spelling.len());
            return Ok(known);
        }
        let is_map = self.advance().text == "affine_map";
        self.expect("<")?;
        let attribute = if is_map { self.map_body()? } else { self.set_body()? };
        self.expect(">")?;
        if self.previous_end == start + spelling.len() {
            self.known_maps.insert(spelling, attribute.clone());
        }
        Ok(attribute)
    }

    /// `(i, j)[n] -> (j + n, i)`
    pub(super) fn map_body(&mut self) -> Parsed<Attribute> {
        let (mut inputs, dims, symbols) = self.declared_inputs()?;
        self.expect("->")?;
        let results = self.list("()", |parser| parser.affine_expr(&mut inputs))?;
        Ok(Attribute::Map(Arc::new(AffineMap { dims, symbols, results })))
    }

    fn set_body(&mut self) -> Parsed<Attribute> {
        let (mut inputs, dims, symbols) = self.declared_inputs()?;
        self.expect(":")?;
        let constraints = self.list("()", |parser| parser.constraint(&mut inputs))?;
        Ok(Attribute::Set(Arc::new(IntegerSet { dims, symbols, constraints })))
    }

    fn declared_inputs(&mut self) -> Parsed<(Inputs<'a>, usize, usize)> {
        let name = |parser: &mut Self| parser.take(Kind::Word, "a name");
        let dims = self.list("()", name)?;
        let symbols = if self.at("[") { self.list("[]", name)? } else { Vec::new() };
        let mut inputs = Inputs { is_declared: true, ..Inputs::default() };
        let meanings = (0..dims.len()).map(AffineExpr::Dim).chain((0..).map(AffineExpr::Symbol));
        for (name, meaning) in dims.iter().chain(&symbols).zip(meanings) {
            if inputs.names.insert(name.text, meaning).is_some() {
                return Err(Error::new(name.span(), format!("`{}` is already an input", name.text)));
            }
        }
        Ok((inputs, dims.len(), symbols.len()))
    }

    fn constraint(&mut self, inputs: &mut Inputs<'a>) -> Parsed<Constraint> {
        let left = self.sum(inputs)?;
        if ![">", "<", "="].contains(&self.token.text) {
            return Err(self.expected("`>=`, `<=` or `==`"));
        }
        let relation = self.advance().text;
        self.expect("=")?;
        let right = self.sum(inputs)?;
        let (larger, smaller) = if relation == "<" { (right, left) } else { (left, right) };
        let is_zero = smaller.0 == AffineExpr::Constant(0);
        let difference = if is_zero { larger } else { larger.join(AffineOp::Add, smaller.negated()) };
        Ok(Constraint { expr: difference.0, is_equality: relation == "=" })
    }

    pub(super) fn affine_expr(&mut self, inputs: &mut Inputs<'a>) -> Parsed<AffineExpr> {
        Ok(self.sum(inputs)?.0)
    }

    fn sum(&mut self, inputs: &mut Inputs<'a>) -> Parsed<Measured> {
        let first = self.product(inputs)?;
        if !self.at("+") && !self.at("-") {
            return Ok(first);
        }
        let mut terms = vec![first];
        while self.at("+") || self.at("-") {
            let is_negative = self.advance().text == "-";
            let term = self.product(inputs)?;
            terms.push(if is_negative { term.negated() } else { term });
        }
        self.low_enough(Measured::sum(terms))
    }

    fn low_enough(&mut self, expr: Measured) -> Parsed<Measured> {
        if expr.1 > NESTING_LIMIT { Err(self.too_deep(self.token.span())) } else { Ok(expr) }
    }

    fn product(&mut self, inputs: &mut Inputs<'a>) -> Parsed<Measured> {
        let mut product = self.factor(inputs)?;
        loop {
            product = self.low_enough(product)?;
            let op = match self.token.text {
                "*" => AffineOp::Mul,
                "mod" => AffineOp::Mod,
                "floordiv" => AffineOp::FloorDiv,
                "ceildiv" => AffineOp::CeilDiv,
                _ => return Ok(product),
            };
            self.advance();
            product = product.join(op, self.factor(inputs)?);
        }
    }

    fn factor(&mut self, inputs: &mut Inputs<'a>) -> Parsed<Measured> {
        match self.token.text {
            "(" => self.nested(|parser| {
                parser.advance();
                let inner = parser.sum(inputs)?;
                parser.expect(")").map(|()| inner)
            }),
            "-" if self.peek().kind != Kind::Integer => self.nested(|parser| {
                parser.advance();
                parser.factor(inputs).map(Measured::negated)
            }),
            _ => Ok(Measured(self.leaf(inputs)?, 0)),
        }
    }

    fn leaf(&mut self, inputs: &mut Inputs<'a>) -> Parsed<AffineExpr> {
        if self.token.kind == Kind::Integer || self.at("-") {
            return self.integer().map(AffineExpr::Constant);
        }
        if inputs.is_declared {
            let name = self.take(Kind::Word, "an affine expression")?;
            let meaning = inputs.names.get(name.text).cloned();
            return meaning.ok_or_else(|| Error::new(name.span(), format!("`{}` is not an input", name.text)));
        }
        let is_symbol = self.eat("symbol");
        if is_symbol {
            self.expect("(")?;
        }
        let value = self.index_operand()?;
        if is_symbol {
            self.expect(")")?;
        }
        let values = if is_symbol { &mut inputs.symbols } else { &mut inputs.dims };
        let position = values.iter().position(|known| *known == value).unwrap_or_else(|| {
            values.push(value);
            values.len() - 1
        });
        if position > NESTING_LIMIT {
            return Err(self.too_deep(self.token.span()));
        }
        Ok(if is_symbol { AffineExpr::Symbol(position) } else { AffineExpr::Dim(position) })
    }
}
