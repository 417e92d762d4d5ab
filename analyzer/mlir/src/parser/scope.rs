//! Resolves the names of values, and holds their uses to their types.

use fusescope_ir::source::{OpId, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Error, Parsed, Parser};
use crate::lexer::{Kind, Token};
use crate::{Definition, Layout, Syntax, Type, Value, ValueId};

/// A name and a result number.
type Key<'a> = (&'a str, u32);

#[derive(Default)]
pub(super) struct Scope<'a> {
    visible: FxHashMap<Key<'a>, ValueId>,
    /// Each definition in an open region, with the one that it hides.
    defined: Vec<(Key<'a>, Option<ValueId>)>,
    /// Names that were used before any definition.
    awaited: FxHashMap<Key<'a>, (ValueId, usize)>,
    early_uses: Vec<(ValueId, OpId, Span)>,
    /// Values whose type was read from unknown syntax. Their first use knows better.
    pub(super) guessed: FxHashSet<ValueId>,
    pub(super) frame: Frame,
    /// The operation that is being read.
    pub(super) user: OpId,
}

/// The rules of the innermost region.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    /// Earlier values lie outside the function.
    first_visible: u32,
    /// The names of earlier values may be used again.
    first_reserved: u32,
    /// Uses from this position on may come before their definition, as they may in later blocks and in graphs.
    pub(super) early_uses_from: Option<usize>,
}

/// How a region is cut off from what stands around it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Isolation {
    #[default]
    None,
    /// That of a function.
    Full,
    /// That of an unknown operation, which may be a graph, and may lend its dialect to the names inside.
    Unknown,
}

/// What to restore at the end of a region.
pub(super) struct Outer {
    frame: Frame,
    user: OpId,
    defined: usize,
    early_uses: Option<usize>,
}

/// Whether two spellings may mean one type. Only the parts that the parser understands in full are compared.
fn may_be_equal(left: &Type, right: &Type) -> bool {
    match (left, right) {
        (Type::Shaped(left), Type::Shaped(right)) => {
            let has_map = matches!(left.layout, Layout::Map(_)) || matches!(right.layout, Layout::Map(_));
            std::sync::Arc::ptr_eq(left, right)
                || (left.container, &left.shape) == (right.container, &right.shape)
                    && may_be_equal(&left.element, &right.element)
                    && (has_map || left.layout == right.layout)
                    && left.space.is_some() == right.space.is_some()
        }
        (Type::Other(_), Type::Other(_)) | (Type::Function(_), Type::Function(_)) | (_, Type::Unknown) => true,
        _ => left == right,
    }
}

impl<'a> Parser<'a> {
    pub(super) fn enter_region(&mut self, isolation: Isolation) -> Outer {
        let Scope { frame, user, defined, early_uses, .. } = &mut self.scope;
        let early_uses = (isolation == Isolation::Full).then_some(early_uses.len());
        let outer = Outer { frame: *frame, user: *user, defined: defined.len(), early_uses };
        let next = self.tree.values.len() as u32;
        frame.early_uses_from = (isolation == Isolation::Unknown).then_some(self.token.start);
        if isolation != Isolation::None {
            frame.first_reserved = next;
        }
        if isolation == Isolation::Full {
            frame.first_visible = next;
        }
        outer
    }

    pub(super) fn leave_region(&mut self, outer: Outer) {
        for (key, hidden) in self.scope.defined.drain(outer.defined..).rev() {
            match hidden {
                Some(value) => self.scope.visible.insert(key, value),
                None => self.scope.visible.remove(&key),
            };
        }
        (self.scope.frame, self.scope.user) = (outer.frame, outer.user);
        if let Some(first) = outer.early_uses {
            self.report_missing_values(first);
        }
    }

    /// Reports the early uses, from this one on, that no definition followed.
    pub(super) fn report_missing_values(&mut self, first: usize) {
        let mut reported = FxHashSet::default();
        for (value, user, at) in self.scope.early_uses.split_off(first) {
            if self.tree[value].definition != Definition::Missing {
                continue;
            }
            let was = std::mem::replace(&mut self.tree.operations[user.0 as usize].syntax, Syntax::Broken);
            if was != Syntax::Broken && reported.insert(value) {
                self.report(Error::new(at, format!("`{}` is not defined here", self.tree[value].name)));
            }
        }
    }

    pub(super) fn new_value(&mut self, name: &str, ty: Type, definition: Definition) -> ValueId {
        self.tree.values.push(Value { name: name.into(), ty, definition });
        ValueId(self.tree.values.len() as u32 - 1)
    }

    /// Defines a name; with `number`, one result of a group.
    pub(super) fn define(&mut self, name: Token<'a>, number: Option<u32>, ty: Type, definition: Definition) -> ValueId {
        let key = (name.text, number.unwrap_or(0));
        let awaited = if self.scope.awaited.is_empty() { None } else { self.scope.awaited.remove(&key) };
        let value = match (awaited, self.scope.frame.early_uses_from, number) {
            (Some((value, used_at)), Some(from), _) if used_at >= from => {
                let entry = &mut self.tree.values[value.0 as usize];
                (entry.ty, entry.definition) = (ty, definition);
                value
            }
            (.., Some(number)) => self.new_value(&format!("{}#{number}", name.text), ty, definition),
            _ => self.new_value(name.text, ty, definition),
        };
        let hidden = self.scope.visible.insert(key, value);
        if hidden.is_some_and(|hidden| hidden.0 >= self.scope.frame.first_reserved) {
            self.report(Error::new(name.span(), format!("`{}` is already defined", name.text)));
        }
        self.scope.defined.push((key, hidden));
        value
    }

    fn find(&self, key: Key) -> Option<ValueId> {
        self.scope.visible.get(&key).copied().filter(|value| value.0 >= self.scope.frame.first_visible)
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.find((name, 0)).is_some()
    }

    pub(super) fn operand(&mut self) -> Parsed<ValueId> {
        let name = self.take(Kind::Value, "a value")?;
        let is_numbered = self.token.kind == Kind::Hash && self.token.start == name.end();
        let number = is_numbered.then(|| self.token.text[1..].parse().ok()).flatten();
        if number.is_some() {
            self.advance();
        }
        Ok(self.resolve(name, number.unwrap_or(0), self.since(name.start)))
    }

    pub(super) fn resolve(&mut self, name: Token<'a>, number: u32, at: Span) -> ValueId {
        let key = (name.text, number);
        if let Some(value) = self.find(key) {
            return value;
        }
        let value = match self.scope.awaited.get(&key) {
            Some((value, _)) if value.0 >= self.scope.frame.first_visible => *value,
            _ => {
                let value = self.new_value(&self.source[at.range()], Type::Unknown, Definition::Missing);
                self.scope.awaited.insert(key, (value, name.start));
                value
            }
        };
        self.scope.early_uses.push((value, self.scope.user, at));
        value
    }

    pub(super) fn index_operand(&mut self) -> Parsed<ValueId> {
        let start = self.token.start;
        let value = self.operand()?;
        self.check_type(value, &Type::Index, start).map(|()| value)
    }

    /// Holds a value to the type that the text from `start` on gives it.
    pub(super) fn check_type(&mut self, value: ValueId, ty: &Type, start: usize) -> Parsed {
        let is_guess = !self.scope.guessed.is_empty() && self.scope.guessed.remove(&value);
        let entry = &mut self.tree.values[value.0 as usize];
        if is_guess || matches!(entry.ty, Type::Unknown) {
            entry.ty = ty.clone();
        } else if entry.definition != Definition::Missing && !may_be_equal(&entry.ty, ty) {
            let message = format!("`{}` has type `{}`, but is used as `{ty}`", entry.name, entry.ty);
            return Err(Error::new(self.since(start), message));
        }
        Ok(())
    }

    pub(super) fn check_types(&mut self, values: &[ValueId], types: &[Type], start: usize) -> Parsed {
        if values.len() != types.len() {
            let message = format!("expected one type for each of {} values, found {}", values.len(), types.len());
            return Err(Error::new(self.since(start), message));
        }
        values.iter().zip(types).try_for_each(|(value, ty)| self.check_type(*value, ty, start))
    }
}
