//! Arrays of scalars, as runs take and give them.

use fusescope_ir::ScalarType;

use super::number;

/// Dense and row-major. Each element takes [`ScalarType::bytes`] bytes, little-endian.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    pub element: ScalarType,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl Array {
    /// An array of the values with these bits.
    pub fn from_bits(element: ScalarType, shape: Vec<usize>, values: impl Iterator<Item = u64>) -> Self {
        let width = element.bytes();
        let mut bytes = Vec::with_capacity(shape.iter().product::<usize>() * width);
        values.for_each(|bits| bytes.extend_from_slice(&bits.to_le_bytes()[..width]));
        Self { element, shape, bytes }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.element.bytes()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The bits of the element at a row-major position, extended with zeros.
    pub fn bits(&self, position: usize) -> u64 {
        let width = self.element.bytes();
        let bytes = self.bytes[position * width..][..width].iter();
        number::truncate(bytes.rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte)), self.element.bits())
    }

    /// The element as a number. Integers count as signed, but for `i1`.
    pub fn value(&self, position: usize) -> f64 {
        number::value(self.element, self.bits(position))
    }

    /// The element in the fewest digits that identify it.
    pub fn text(&self, position: usize) -> String {
        number::text(self.element, self.bits(position))
    }

    /// The subscripts of the element at a row-major position.
    pub fn subscripts(&self, mut position: usize) -> Vec<usize> {
        let mut subscripts = vec![0; self.shape.len()];
        for (subscript, extent) in subscripts.iter_mut().zip(&self.shape).rev() {
            (*subscript, position) = (position % extent, position / extent);
        }
        subscripts
    }
}

/// Such as `4x8xf32`.
pub fn type_text(element: ScalarType, shape: &[usize]) -> String {
    shape.iter().map(|extent| format!("{extent}x")).chain([element.to_string()]).collect()
}
