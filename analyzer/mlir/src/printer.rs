//! Spells types, attributes and affine maps.

use std::fmt::{Display, Formatter, Result};

use super::{
    AffineExpr, AffineMap, AffineOp, Attribute, Container, ElementsData, FunctionType, IntegerSet, Layout, Number,
    Shaped, Signedness, Type,
};

/// The items, with commas between them.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn quoted(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// A symbol's name or a dictionary's key, in quotes if it needs them.
pub fn identifier(name: &str) -> String {
    let is_bare = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_$.".contains(letter));
    if is_bare { name.to_owned() } else { quoted(name) }
}

fn extent(value: &Option<i64>) -> String {
    value.map_or("?".to_owned(), |value| value.to_string())
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Index => f.write_str("index"),
            Self::Integer(bits, Signedness::Signless) => write!(f, "i{bits}"),
            Self::Integer(bits, Signedness::Signed) => write!(f, "si{bits}"),
            Self::Integer(bits, Signedness::Unsigned) => write!(f, "ui{bits}"),
            Self::Float(keyword) => f.write_str(keyword),
            Self::Shaped(shaped) => shaped.fmt(f),
            Self::Function(function) => function.fmt(f),
            Self::Other(text) => f.write_str(text),
            Self::Unknown => f.write_str("none"),
        }
    }
}

impl Display for Shaped {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self.container {
            Container::MemRef => "memref<",
            Container::Tensor => "tensor<",
            Container::Vector => "vector<",
        })?;
        if self.shape.is_none() {
            f.write_str("*x")?;
        }
        for (dimension, size) in self.shape.iter().flatten().map(extent).enumerate() {
            if self.scalable.contains(&dimension) { write!(f, "[{size}]x") } else { write!(f, "{size}x") }?;
        }
        self.element.fmt(f)?;
        match &self.layout {
            Layout::Identity => {}
            Layout::Strided { strides, offset: Some(0) } => {
                write!(f, ", strided<[{}]>", list(strides.iter().map(extent)))?;
            }
            Layout::Strided { strides, offset } => {
                write!(f, ", strided<[{}], offset: {}>", list(strides.iter().map(extent)), extent(offset))?;
            }
            Layout::Map(map) => write!(f, ", affine_map<{map}>")?,
        }
        self.space.iter().try_for_each(|space| write!(f, ", {space}"))?;
        f.write_str(">")
    }
}

impl Display for FunctionType {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match &self.results[..] {
            [one] if !matches!(one, Type::Function(_)) => write!(f, "({}) -> {one}", list(&self.inputs)),
            results => write!(f, "({}) -> ({})", list(&self.inputs), list(results)),
        }
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            // MLIR wants a point in every float.
            Self::Float(value) => match format!("{value:?}") {
                text if text.contains('.') => f.write_str(&text),
                text => f.write_str(&text.replace('e', ".0e")),
            },
        }
    }
}

fn literal(number: Number, ty: &Type) -> String {
    match (number, ty) {
        (Number::Integer(bits), Type::Float(_)) => format!("0x{bits:X}"),
        (Number::Integer(value), &Type::BOOL) => (value != 0).to_string(),
        _ => number.to_string(),
    }
}

/// The elements of a constant that is not a splat are left out.
impl Display for Attribute {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Unit => f.write_str("unit"),
            Self::Number(number, ty) if *ty == Type::BOOL => f.write_str(&literal(*number, ty)),
            Self::Number(number, ty) => write!(f, "{} : {ty}", literal(*number, ty)),
            Self::String(text) => f.write_str(&quoted(text)),
            Self::Symbol(path) => {
                write!(f, "@{}", path.iter().map(|name| identifier(name)).collect::<Vec<_>>().join("::@"))
            }
            Self::Type(ty) => ty.fmt(f),
            Self::Array(entries) => write!(f, "[{}]", list(entries.iter())),
            Self::Integers(ty, values) if values.is_empty() => write!(f, "array<{ty}>"),
            Self::Integers(ty, values) => {
                write!(f, "array<{ty}: {}>", list(values.iter().map(|value| literal(Number::Integer(*value), ty))))
            }
            Self::Dictionary(entries) => {
                write!(f, "{{{}}}", list(entries.iter().map(|(key, value)| format!("{} = {value}", identifier(key)))))
            }
            Self::Map(map) => write!(f, "affine_map<{map}>"),
            Self::Set(set) => write!(f, "affine_set<{set}>"),
            Self::Elements(elements) => match &elements.data {
                ElementsData::Splat(one) => {
                    write!(f, "dense<{}> : {}", literal(*one, elements.ty.element()), elements.ty)
                }
                ElementsData::Resource(name) => write!(f, "dense_resource<{}> : {}", identifier(name), elements.ty),
                _ => write!(f, "dense_resource<__elided__> : {}", elements.ty),
            },
            Self::Other(text) => f.write_str(text),
        }
    }
}

impl Display for AffineExpr {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let factor = |expr: &Self| match expr {
            Self::Binary(..) => format!("({expr})"),
            _ => expr.to_string(),
        };
        match self {
            Self::Dim(position) => write!(f, "d{position}"),
            Self::Symbol(position) => write!(f, "s{position}"),
            Self::Constant(value) => write!(f, "{value}"),
            Self::Binary(AffineOp::Add, left, right) => match **right {
                Self::Binary(AffineOp::Add, ..) => write!(f, "{left} + ({right})"),
                _ => write!(f, "{left} + {right}"),
            },
            Self::Binary(AffineOp::Mul, left, right) => write!(f, "{} * {}", factor(left), factor(right)),
            Self::Binary(AffineOp::Mod, left, right) => write!(f, "{} mod {}", factor(left), factor(right)),
            Self::Binary(AffineOp::FloorDiv, left, right) => write!(f, "{} floordiv {}", factor(left), factor(right)),
            Self::Binary(AffineOp::CeilDiv, left, right) => write!(f, "{} ceildiv {}", factor(left), factor(right)),
        }
    }
}

/// `(d0, d1)[s0]`.
pub fn inputs(dims: usize, symbols: usize) -> String {
    let dims = list((0..dims).map(AffineExpr::Dim));
    if symbols == 0 { format!("({dims})") } else { format!("({dims})[{}]", list((0..symbols).map(AffineExpr::Symbol))) }
}

impl Display for AffineMap {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{} -> ({})", inputs(self.dims, self.symbols), list(&self.results))
    }
}

impl Display for IntegerSet {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let constraints = self
            .constraints
            .iter()
            .map(|constraint| format!("{} {} 0", constraint.expr, if constraint.is_equality { "==" } else { ">=" }));
        write!(f, "{} : ({})", inputs(self.dims, self.symbols), list(constraints))
    }
}
