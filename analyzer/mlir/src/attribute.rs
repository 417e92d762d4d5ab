//! MLIR's attributes.

use std::sync::Arc;

use fusescope_ir::source::Span;

use super::{AffineMap, IntegerSet, Name, Type};

/// In `static_offsets` and its like, an entry that an operand gives.
pub const DYNAMIC: i64 = i64::MIN;

/// The cases of enumerations that are kept as integers, in the order of their values.
pub const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
pub const FLOAT_PREDICATES: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"];
pub const ATOMIC_KINDS: [&str; 16] = [
    "addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu", "minimumf", "minnumf", "mins", "minu",
    "mulf", "muli", "ori", "xori",
];

/// Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Unit,
    /// `true` and `false` are 1 and 0 of type `i1`.
    Number(Number, Type),
    String(Name),
    /// `@a::@b`, without the `@`.
    Symbol(Arc<[Name]>),
    Type(Type),
    Array(Arc<[Attribute]>),
    /// `array<i64: 1, 2>`, of integers.
    Integers(Type, Arc<[i64]>),
    Dictionary(Arc<[(Name, Attribute)]>),
    Map(Arc<AffineMap>),
    Set(Arc<IntegerSet>),
    Elements(Arc<Elements>),
    /// Any other attribute, as it is spelled, such as `#vector.kind<add>`.
    Other(Name),
}

/// A literal. With a float type, an integer is the float's bit pattern.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// One above `i64::MAX` wraps.
    Integer(i64),
    Float(f64),
}

/// A constant tensor or vector. [`Tree::contents`](super::Tree::contents) decodes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Elements {
    pub ty: Type,
    pub data: ElementsData,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ElementsData {
    /// Every element is this.
    Splat(Number),
    /// Nested lists of at most a few integers, flattened.
    Few(Vec<i64>),
    /// The text of nested lists.
    List(Span),
    /// The digits of `"0x…"`.
    Hex(Span),
    Resource(Name),
    /// Sparse, opaque or not made of numbers.
    Undecodable,
}

impl Attribute {
    pub fn integer(value: i64, ty: Type) -> Self {
        Self::Number(Number::Integer(value), ty)
    }

    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Number(Number::Integer(value), ty) if !matches!(ty, Type::Float(_)) => Some(*value),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The last name of a symbol reference.
    pub fn as_symbol(&self) -> Option<&str> {
        match self {
            Self::Symbol(path) => path.last().map(|name| &**name),
            _ => None,
        }
    }

    pub fn as_type(&self) -> Option<&Type> {
        match self {
            Self::Type(ty) => Some(ty),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&[Attribute]> {
        match self {
            Self::Array(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&AffineMap> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn as_set(&self) -> Option<&IntegerSet> {
        match self {
            Self::Set(set) => Some(set),
            _ => None,
        }
    }

    pub fn as_elements(&self) -> Option<&Elements> {
        match self {
            Self::Elements(elements) => Some(elements),
            _ => None,
        }
    }

    /// A short list of integers or booleans, however it is spelled.
    pub fn integers(&self) -> Option<Vec<i64>> {
        match self {
            Self::Integers(_, values) => Some(values.to_vec()),
            Self::Array(entries) => entries.iter().map(Self::as_integer).collect(),
            Self::Elements(elements) => elements.few_integers(),
            _ => None,
        }
    }

    /// The case of an enumeration: `add` for `"add"`, `#vector.kind<add>` and `#gpu<dim add>`.
    pub fn keyword(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            Self::Other(text) => text.strip_suffix('>')?.trim_end().rsplit(['<', ' ']).next(),
            _ => None,
        }
    }
}
