//! Makes values. Equal ones are one, and each stands as far out as its operands allow.

use fusescope_interp::{decode_float, encode_float};
use fusescope_mapping::tile_form::Dimensions;

use super::Lowering;
use crate::code::{Definition, Op, Stmt, Type, Value};

impl Lowering<'_> {
    pub(super) fn ty(&self, value: Value) -> Type {
        self.kernel.values[value].ty
    }

    pub(super) fn op(&self, value: Value) -> &Op {
        &self.kernel.values[value].op
    }

    pub(super) fn dimensions(&self, value: Value) -> Dimensions {
        self.kernel.values[value].dimensions
    }

    pub(super) fn as_literal(&self, value: Value) -> Option<u64> {
        if let Op::Literal(bits) = self.op(value) { Some(*bits) } else { None }
    }

    pub(super) fn as_float(&self, value: Value) -> Option<f64> {
        if let Type::Float(ty) = self.ty(value) { Some(decode_float(ty, self.as_literal(value)?)) } else { None }
    }

    /// A value that equals no other, in the block at this depth.
    pub(super) fn define_at(&mut self, depth: usize, op: Op, ty: Type, dimensions: Dimensions) -> Value {
        let is_leaf = op.is_leaf();
        let value = self.kernel.values.push(Definition { op, ty, dimensions, depth, label: None, line: None });
        self.blocks[depth].extend((!is_leaf).then_some(Stmt::Let(value)));
        value
    }

    /// The same in the block that is being written.
    pub(super) fn define(&mut self, op: Op, ty: Type, dimensions: Dimensions) -> Value {
        self.define_at(self.blocks.len() - 1, op, ty, dimensions)
    }

    pub(super) fn shaped(&mut self, op: Op, ty: Type, dimensions: Dimensions) -> Value {
        let key = (op, ty, dimensions);
        self.known.get(&key).copied().unwrap_or_else(|| {
            let depth = key.0.operands().into_iter().map(|it| self.kernel.values[it].depth).max().unwrap_or(0);
            let value = self.define_at(depth, key.0.clone(), ty, dimensions);
            self.known.insert(key, value);
            value
        })
    }

    /// An operation on each element.
    pub(super) fn add(&mut self, op: Op, ty: Type) -> Value {
        let dimensions = op.operands().into_iter().fold(0, |all, it| all | self.dimensions(it));
        self.shaped(op, ty, dimensions)
    }

    pub(super) fn push(&mut self, statement: Stmt) {
        self.blocks.last_mut().expect("a block is open").push(statement);
    }

    /// What `write` writes, as a block of its own.
    pub(super) fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        self.blocks.push(Vec::new());
        write(self);
        let (block, depth) = (self.blocks.pop().expect("it was opened"), self.blocks.len());
        for statement in &block {
            if let Stmt::Let(value) = statement {
                let Definition { op, ty, dimensions, .. } = self.kernel.values[*value].clone();
                debug_assert_eq!(self.kernel.values[*value].depth, depth);
                self.known.remove(&(op, ty, dimensions));
            }
        }
        block
    }

    /// Gives a value a name, unless it has one.
    pub(super) fn label(&mut self, value: Value, label: &str) -> Value {
        self.kernel.values[value].label.get_or_insert_with(|| label.to_owned());
        value
    }

    /// A whole number, of any type.
    pub(super) fn number(&mut self, ty: Type, number: i64) -> Value {
        let bits = match ty {
            Type::Float(ty) => encode_float(ty, number as f64),
            Type::Bool => number as u64 & 1,
            Type::Signed(bits) => (number << (64 - bits) >> (64 - bits)) as u64,
            Type::Unsigned(bits) => number as u64 & u64::MAX >> (64 - bits),
        };
        self.add(Op::Literal(bits), ty)
    }

    /// Of operands of one type.
    pub(super) fn operate(&mut self, operator: &'static str, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        let whole = |value| self.as_literal(value).filter(|_| !matches!(ty, Type::Float(_))).map(|bits| bits as i64);
        let is_comparison = matches!(operator, "<" | "<=" | ">" | ">=" | "==" | "!=");
        match (operator, whole(left), whole(right)) {
            ("+", Some(a), Some(b)) => self.number(ty, a.wrapping_add(b)),
            ("-", Some(a), Some(b)) => self.number(ty, a.wrapping_sub(b)),
            ("*", Some(a), Some(b)) => self.number(ty, a.wrapping_mul(b)),
            ("+" | "-" | "|" | "^", _, Some(0)) | ("*" | "//", _, Some(1)) | ("*" | "&", Some(0), _) => left,
            ("+" | "|" | "^", Some(0), _) | ("*", Some(1), _) | ("*" | "&", _, Some(0)) => right,
            ("&", _, Some(1)) | ("|", Some(1), _) if ty == Type::Bool => left,
            ("&", Some(1), _) | ("|", _, Some(1)) if ty == Type::Bool => right,
            ("^", _, Some(1)) if ty == Type::Bool => self.not(left),
            _ => {
                let all = self.dimensions(left) | self.dimensions(right);
                let [left, right] = [left, right].map(|it| self.spreadable(it, all));
                self.add(Op::Operator(operator, left, right), if is_comparison { Type::Bool } else { ty })
            }
        }
    }

    /// Triton's interpreter spreads a scalar comparison over a tensor in the type of its operands, unless it is chosen.
    pub(super) fn spreadable(&mut self, value: Value, over: Dimensions) -> Value {
        if self.ty(value) != Type::Bool || self.dimensions(value) != 0 || over == 0 {
            return value;
        }
        let [no, yes] = [0, 1].map(|truth| self.number(Type::Bool, truth));
        self.select(value, yes, no)
    }

    pub(super) fn operate_with(&mut self, operator: &'static str, left: Value, number: i64) -> Value {
        let right = self.number(self.ty(left), number);
        self.operate(operator, left, right)
    }

    pub(super) fn not(&mut self, test: Value) -> Value {
        const OPPOSITES: [[&str; 2]; 3] = [["<", ">="], [">", "<="], ["==", "!="]];
        match *self.op(test) {
            Op::Literal(bits) => self.number(Type::Bool, 1 - bits as i64),
            Op::Operator(operator, left, right)
                if !matches!(self.ty(left), Type::Float(_))
                    && let Some(pair) = OPPOSITES.iter().find(|pair| pair.contains(&operator)) =>
            {
                self.operate(pair[usize::from(pair[0] == operator)], left, right)
            }
            _ => self.operate_with("==", test, 0),
        }
    }

    pub(super) fn all(&mut self, tests: impl IntoIterator<Item = Value>) -> Option<Value> {
        tests.into_iter().reduce(|all, next| self.operate("&", all, next))
    }

    pub(super) fn select(&mut self, test: Value, yes: Value, no: Value) -> Value {
        match self.as_literal(test) {
            _ if yes == no => yes,
            Some(truth) => [no, yes][truth as usize],
            None => {
                let all = self.dimensions(test) | self.dimensions(yes) | self.dimensions(no);
                let [yes, no] = [yes, no].map(|it| self.spreadable(it, all));
                self.add(Op::Select(test, yes, no), self.ty(yes))
            }
        }
    }

    pub(super) fn call(&mut self, function: &'static str, operands: &[Value]) -> Value {
        self.add(Op::Call(function, operands.to_vec()), self.ty(operands[0]))
    }

    pub(super) fn convert(&mut self, value: Value, ty: Type) -> Value {
        match (self.op(value).clone(), self.ty(value), ty) {
            (_, from, _) if from == ty => value,
            (Op::Literal(bits), Type::Float(from), Type::Float(to)) => {
                self.add(Op::Literal(encode_float(to, decode_float(from, bits))), ty)
            }
            (
                Op::Literal(bits),
                Type::Bool | Type::Signed(_) | Type::Unsigned(_),
                Type::Signed(_) | Type::Unsigned(_),
            ) => self.number(ty, bits as i64),
            // There and back again through a type that lost nothing.
            (Op::Convert(inner), wide, _)
                if self.ty(inner) == ty
                    && !self.kernel.is_plain(inner)
                    && wide.bits() >= ty.bits() + u32::from(matches!(ty, Type::Float(_)))
                    && matches!(wide, Type::Float(_)) == matches!(ty, Type::Float(_)) =>
            {
                inner
            }
            _ => self.add(Op::Convert(value), ty),
        }
    }

    /// The same, but never a number of Python's, whose arithmetic would not wrap or round as its type does.
    pub(super) fn typed(&mut self, value: Value, ty: Type) -> Value {
        let is_untyped = self.kernel.is_plain(value) && self.as_literal(value).is_none();
        if is_untyped { self.add(Op::Convert(value), ty) } else { self.convert(value, ty) }
    }

    pub(super) fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.add(Op::Bitcast(value), ty) }
    }

    /// With these dimensions too.
    pub(super) fn broadcast(&mut self, value: Value, dimensions: Dimensions) -> Value {
        let all = self.dimensions(value) | dimensions;
        let value = self.spreadable(value, all);
        if all == self.dimensions(value) { value } else { self.shaped(Op::Broadcast(value), self.ty(value), all) }
    }
}
