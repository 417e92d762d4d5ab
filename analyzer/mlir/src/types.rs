//! MLIR's types.

use std::sync::Arc;

use fusescope_ir::{Float8, ScalarType};

use super::{AffineMap, Attribute, Name};

/// Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Index,
    Integer(u32, Signedness),
    /// By its keyword, such as `f32` or `f8E4M3FN`.
    Float(&'static str),
    Shaped(Arc<Shaped>),
    Function(Arc<FunctionType>),
    /// Any other type, as it is spelled.
    Other(Name),
    /// The text does not say, or says it in a syntax that the parser does not know.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signedness {
    Signless,
    Signed,
    Unsigned,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shaped {
    pub container: Container,
    /// `None` if unranked. An extent is `None` for `?`.
    pub shape: Option<Vec<Option<i64>>>,
    pub element: Type,
    pub layout: Layout,
    /// A memref's memory space, or a tensor's encoding.
    pub space: Option<Attribute>,
    /// The dimensions of a vector that are scalable.
    pub scalable: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    MemRef,
    Tensor,
    Vector,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    Identity,
    /// `None` stands for `?`.
    Strided {
        strides: Vec<Option<i64>>,
        offset: Option<i64>,
    },
    /// Never the identity.
    Map(Arc<AffineMap>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FunctionType {
    pub inputs: Vec<Type>,
    pub results: Vec<Type>,
}

impl Type {
    pub const BOOL: Self = Self::int(1);

    pub const fn int(bits: u32) -> Self {
        Self::Integer(bits, Signedness::Signless)
    }

    pub fn as_shaped(&self) -> Option<&Shaped> {
        match self {
            Self::Shaped(shaped) => Some(shaped),
            _ => None,
        }
    }

    pub fn container(&self) -> Option<Container> {
        self.as_shaped().map(|shaped| shaped.container)
    }

    /// The extents of a ranked memref, tensor or vector.
    pub fn shape(&self) -> Option<&[Option<i64>]> {
        self.as_shaped()?.shape.as_deref()
    }

    /// The type of its elements, or itself if it has none.
    pub fn element(&self) -> &Type {
        self.as_shaped().map_or(self, |shaped| &shaped.element)
    }

    /// The same shape, if it has one, around another element type.
    pub fn with_element(&self, element: Type) -> Type {
        match self.as_shaped() {
            Some(shaped) => Shaped { element, ..shaped.clone() }.into(),
            None => element,
        }
    }

    /// Its counterpart in a program, which has no signedness.
    pub fn scalar(&self) -> Option<ScalarType> {
        match *self {
            Self::Index => Some(ScalarType::Index),
            Self::Integer(bits @ 1..=64, _) => Some(ScalarType::Int(bits as u8)),
            Self::Float("f16") => Some(ScalarType::F16),
            Self::Float("bf16") => Some(ScalarType::BF16),
            Self::Float("f32") => Some(ScalarType::F32),
            Self::Float("f64") => Some(ScalarType::F64),
            Self::Float(name) => Float8::ALL.into_iter().find(|format| format.name() == name).map(ScalarType::F8),
            _ => None,
        }
    }
}

impl Shaped {
    pub fn new(container: Container, shape: Vec<Option<i64>>, element: Type) -> Self {
        Self { container, shape: Some(shape), element, layout: Layout::Identity, space: None, scalable: Vec::new() }
    }

    /// The offset and then each stride, with `None` for `?`. A map has none.
    fn offset_and_strides(&self) -> Option<Vec<Option<i64>>> {
        match &self.layout {
            Layout::Identity => {
                let shape = self.shape.as_ref()?;
                let stride =
                    |inner: usize| shape[inner..].iter().try_fold(1i64, |all, extent| all.checked_mul((*extent)?));
                Some([Some(0)].into_iter().chain((1..=shape.len()).map(stride)).collect())
            }
            Layout::Strided { strides, offset } => Some([offset].into_iter().chain(strides).copied().collect()),
            Layout::Map(_) => None,
        }
    }

    /// Whether `memref.cast` accepts the shapes, layouts and memory spaces of the two memrefs.
    pub fn can_be_cast_to(&self, other: &Self) -> bool {
        let agree = |first: &[Option<i64>], second: &[Option<i64>]| {
            first.len() == second.len() && first.iter().zip(second).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b))
        };
        let Some((ours, theirs)) = self.shape.as_ref().zip(other.shape.as_ref()) else {
            return self.space == other.space;
        };
        let layouts = self.offset_and_strides().zip(other.offset_and_strides());
        self.space == other.space
            && agree(ours, theirs)
            && (self.layout == other.layout || layouts.is_some_and(|(ours, theirs)| agree(&ours, &theirs)))
    }
}

impl From<Shaped> for Type {
    fn from(shaped: Shaped) -> Self {
        Self::Shaped(Arc::new(shaped))
    }
}

impl From<ScalarType> for Type {
    fn from(scalar: ScalarType) -> Self {
        match scalar {
            ScalarType::F8(format) => Self::Float(format.name()),
            ScalarType::F16 => Self::Float("f16"),
            ScalarType::BF16 => Self::Float("bf16"),
            ScalarType::F32 => Self::Float("f32"),
            ScalarType::F64 => Self::Float("f64"),
            ScalarType::Int(bits) => Self::int(bits.into()),
            ScalarType::Index => Self::Index,
        }
    }
}
