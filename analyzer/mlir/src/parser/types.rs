//! Types.

use std::sync::Arc;

use super::{Error, Parsed, Parser};
use crate::lexer::Kind;
use crate::{AffineMap, Attribute, Container, FunctionType, Layout, Shaped, Signedness, Type};

#[rustfmt::skip]
const FLOATS: [&str; 18] = [
    "f32", "f64", "f16", "bf16", "tf32", "f80", "f128", "f8E5M2", "f8E4M3", "f8E4M3FN", "f8E5M2FNUZ", "f8E4M3FNUZ",
    "f8E4M3B11FNUZ", "f8E3M4", "f8E8M0FNU", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN",
];

pub(super) fn scalar_type(word: &str) -> Option<Type> {
    if word == "index" {
        return Some(Type::Index);
    }
    if let Some(keyword) = FLOATS.into_iter().find(|keyword| *keyword == word) {
        return Some(Type::Float(keyword));
    }
    let (prefix, bits) = word.split_once('i')?;
    let signedness = match prefix {
        "" => Signedness::Signless,
        "s" => Signedness::Signed,
        "u" => Signedness::Unsigned,
        _ => return None,
    };
    Some(Type::Integer(bits.parse().ok()?, signedness))
}

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Parsed<Type> {
        self.aliases.count_node();
        match self.token.text {
            "memref" => self.shaped_type(Container::MemRef),
            "tensor" => self.shaped_type(Container::Tensor),
            "vector" => self.shaped_type(Container::Vector),
            "(" => Ok(Type::Function(Arc::new(self.function_type()?))),
            _ => self.simple_type(),
        }
    }

    fn simple_type(&mut self) -> Parsed<Type> {
        if self.token.kind == Kind::Bang || matches!(self.token.text, "complex" | "tuple" | "none") {
            let name = self.advance();
            if name.kind == Kind::Bang && !name.text.contains('.') && !self.at_attached_angle() {
                return Ok(self.alias(name)?.as_type().cloned().unwrap_or(Type::Unknown));
            }
            if self.at("<") {
                self.skip_brackets()?;
            }
            let spelling = self.text_since(name.start);
            return Ok(super::dialects::fir::memory_type(spelling).unwrap_or_else(|| Type::Other(self.name(spelling))));
        }
        let ty = scalar_type(self.token.text).ok_or_else(|| self.expected("a type"))?;
        self.advance();
        Ok(ty)
    }

    pub(super) fn types(&mut self) -> Parsed<Vec<Type>> {
        self.separated(Self::ty)
    }

    /// What follows an arrow: one type, or several in parentheses.
    pub(super) fn result_types(&mut self) -> Parsed<Vec<Type>> {
        if self.at("(") { self.list("()", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    pub(super) fn function_type(&mut self) -> Parsed<FunctionType> {
        self.nested(|parser| {
            let inputs = parser.list("()", Self::ty)?;
            parser.expect("->")?;
            Ok(FunctionType { inputs, results: parser.result_types()? })
        })
    }

    fn shaped_type(&mut self, container: Container) -> Parsed<Type> {
        let start = self.token.start;
        let spelling = self.short_spelling().unwrap_or_default();
        if let Some(ty) = self.known_types.get(spelling).cloned() {
            self.seek(start + spelling.len());
            return Ok(ty);
        }
        self.advance();
        let ty = Type::from(self.nested(|parser| parser.shaped_body(container))?);
        if self.previous_end == start + spelling.len() && !spelling.contains(['#', '!']) {
            self.known_types.insert(spelling, ty.clone());
        }
        Ok(ty)
    }

    fn shaped_body(&mut self, container: Container) -> Parsed<Shaped> {
        self.expect("<")?;
        let mut shaped = Shaped::new(container, Vec::new(), Type::Unknown);
        self.dimensions(&mut shaped)?;
        shaped.element = self.ty()?;
        while self.eat(",") {
            self.layout_or_space(&mut shaped)?;
        }
        self.expect(">")?;
        Ok(shaped)
    }

    /// `4x?x[8]x`, which does not fall into tokens: `0x4` is two extents here.
    fn dimensions(&mut self, shaped: &mut Shaped) -> Parsed {
        if self.eat("*") {
            shaped.shape = None;
            return self.times();
        }
        let mut shape = Vec::new();
        while self.token.kind == Kind::Integer || self.at("?") || self.at("[") {
            let is_scalable = self.eat("[");
            if self.token.text.starts_with("0x") {
                self.seek(self.token.start + 1);
                shape.push(Some(0));
            } else {
                shape.push(self.extent()?);
            }
            if is_scalable {
                shaped.scalable.push(shape.len() - 1);
                self.expect("]")?;
            }
            self.times()?;
            if shape.len() > crate::NESTING_LIMIT {
                return Err(self.too_deep(self.token.span()));
            }
        }
        shaped.shape = Some(shape);
        Ok(())
    }

    fn times(&mut self) -> Parsed {
        if !self.token.text.starts_with('x') {
            return Err(self.expected("`x`"));
        }
        self.seek(self.token.start + 1);
        Ok(())
    }

    fn extent(&mut self) -> Parsed<Option<i64>> {
        if self.eat("?") { Ok(None) } else { self.integer().map(Some) }
    }

    /// `strided<[8, 1], offset: ?>`
    pub(super) fn strided_layout(&mut self) -> Parsed<Layout> {
        self.advance();
        self.expect("<")?;
        let strides = self.list("[]", Self::extent)?;
        let offset = if self.eat(",") { self.offset()? } else { Some(0) };
        self.expect(">")?;
        Ok(Layout::Strided { strides, offset })
    }

    fn offset(&mut self) -> Parsed<Option<i64>> {
        self.expect("offset")?;
        self.expect(":")?;
        self.extent()
    }

    /// `offset: ?, strides: [8, 1]`
    fn old_strided_layout(&mut self) -> Parsed<Layout> {
        let start = self.token.start;
        let offset = self.offset()?;
        let offset_text = self.text_since(start);
        [",", "strides", ":"].into_iter().try_for_each(|word| self.expect(word))?;
        let list_start = self.token.start;
        let strides = self.list("[]", Self::extent)?;
        self.update(self.since(start), format!("strided<{}, {offset_text}>", self.text_since(list_start)));
        Ok(Layout::Strided { strides, offset })
    }

    fn layout_or_space(&mut self, shaped: &mut Shaped) -> Parsed {
        let start = self.token.start;
        let is_memref = shaped.container == Container::MemRef;
        let layout = match self.token.text {
            "offset" if is_memref => self.old_strided_layout()?,
            _ => match self.attribute()? {
                Attribute::Map(map) if is_memref => Layout::Map(map),
                Attribute::Other(text) if is_memref && self.aliases.layouts.contains_key(&text) => {
                    self.aliases.layouts[&text].clone()
                }
                space => {
                    shaped.space = Some(space).filter(|space| !is_memref || space.as_integer() != Some(0));
                    return Ok(());
                }
            },
        };
        self.set_layout(shaped, layout, start)
    }

    fn set_layout(&self, shaped: &mut Shaped, layout: Layout, start: usize) -> Parsed {
        let rank = match &layout {
            Layout::Strided { strides, .. } => Some(strides.len()),
            Layout::Map(map) => Some(map.dims),
            Layout::Identity => None,
        };
        if rank != shaped.shape.as_ref().map(Vec::len) {
            return Err(Error::new(self.since(start), "this layout does not have the rank of its memref"));
        }
        if !matches!(&layout, Layout::Map(map) if **map == AffineMap::identity(map.dims)) {
            shaped.layout = layout;
        }
        Ok(())
    }
}
