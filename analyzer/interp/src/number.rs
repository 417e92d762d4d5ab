//! Scalars as bits: every value is a `u64` that holds its own type's bits, extended with zeros.

use half::{bf16, f16};

use fusescope_ir::{Float8, ScalarType, round_to_odd};

pub fn truncate(bits: u64, width: u32) -> u64 {
    bits & (u64::MAX >> (64 - width))
}

pub fn signed(bits: u64, width: u32) -> i64 {
    ((bits << (64 - width)) as i64) >> (64 - width)
}

/// A float type. `f64` is wide enough that `+ - * /` in it, rounded again to a narrower type, are exactly that
/// type's own.
pub trait Format: 'static {
    /// Whether library functions work in `f64`. LLVM calls the `f32` ones for every narrower type.
    const IS_DOUBLE: bool = false;
    fn decode(bits: u64) -> f64;
    fn encode(value: f64) -> u64;
}

impl Format for f64 {
    const IS_DOUBLE: bool = true;

    fn decode(bits: u64) -> f64 {
        f64::from_bits(bits)
    }

    fn encode(value: f64) -> u64 {
        value.to_bits()
    }
}

impl Format for f32 {
    fn decode(bits: u64) -> f64 {
        f32::from_bits(bits as u32).into()
    }

    fn encode(value: f64) -> u64 {
        (value as f32).to_bits().into()
    }
}

macro_rules! half_format {
    ($($half:ty),*) => {$(
        impl Format for $half {
            fn decode(bits: u64) -> f64 {
                Self::from_bits(bits as u16).to_f32().into()
            }

            fn encode(value: f64) -> u64 {
                Self::from_f32(round_to_odd(value)).to_bits().into()
            }
        }
    )*};
}

half_format!(f16, bf16);

/// The 8-bit float at this position of [`Float8::ALL`].
pub struct Byte<const POSITION: usize>;

impl<const POSITION: usize> Format for Byte<POSITION> {
    fn decode(bits: u64) -> f64 {
        Float8::ALL[POSITION].decode(bits as u8)
    }

    fn encode(value: f64) -> u64 {
        Float8::ALL[POSITION].encode(value).into()
    }
}

/// Calls a function that is generic over a [`Format`] with that of a float type.
macro_rules! in_format {
    ($ty:expr, $function:ident($($argument:expr),*)) => {
        match $ty {
            fusescope_ir::ScalarType::F8(fusescope_ir::Float8::E4M3FN) => $function::<$crate::number::Byte<0>>($($argument),*),
            fusescope_ir::ScalarType::F8(fusescope_ir::Float8::E5M2) => $function::<$crate::number::Byte<1>>($($argument),*),
            fusescope_ir::ScalarType::F16 => $function::<half::f16>($($argument),*),
            fusescope_ir::ScalarType::BF16 => $function::<half::bf16>($($argument),*),
            fusescope_ir::ScalarType::F32 => $function::<f32>($($argument),*),
            _ => $function::<f64>($($argument),*),
        }
    };
}

pub(super) use in_format;

pub fn decode_float(ty: ScalarType, bits: u64) -> f64 {
    fn decode<F: Format>(bits: u64) -> f64 {
        F::decode(bits)
    }
    in_format!(ty, decode(bits))
}

pub fn encode_float(ty: ScalarType, value: f64) -> u64 {
    fn encode<F: Format>(value: f64) -> u64 {
        F::encode(value)
    }
    in_format!(ty, encode(value))
}

pub fn value(ty: ScalarType, bits: u64) -> f64 {
    match ty {
        ScalarType::BOOL => bits as f64,
        _ if ty.is_float() => decode_float(ty, bits),
        _ => signed(bits, ty.bits()) as f64,
    }
}

pub fn text(ty: ScalarType, bits: u64) -> String {
    match ty {
        ScalarType::BOOL => (bits != 0).to_string(),
        ScalarType::F64 => format!("{:?}", f64::from_bits(bits)),
        _ if ty.is_float() => format!("{:?}", decode_float(ty, bits) as f32),
        _ => signed(bits, ty.bits()).to_string(),
    }
}

/// `None` if the text is not a value of the type. An integer may be written as signed or as unsigned.
pub fn parse(ty: ScalarType, text: &str) -> Option<u64> {
    match (ty, text.trim()) {
        (ScalarType::BOOL, "true") => Some(1),
        (ScalarType::BOOL, "false") => Some(0),
        (_, text) if ty.is_float() => Some(encode_float(ty, text.parse().ok()?)),
        (_, text) => {
            let value: i128 = text.parse().ok()?;
            (-(1 << (ty.bits() - 1))..1 << ty.bits()).contains(&value).then(|| truncate(value as u64, ty.bits()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_to_half_rounds_once() {
        let tie = 1.0 + 2f64.powi(-11);
        assert_eq!(encode_float(ScalarType::F16, tie), 0x3c00);
        assert_eq!(encode_float(ScalarType::F16, tie + 2f64.powi(-40)), 0x3c01);
        assert_eq!(encode_float(ScalarType::BF16, 1.0 + 3.0 * 2f64.powi(-8) - 2f64.powi(-40)), 0x3f81);
    }

    #[test]
    fn bytes_round_to_their_nearest_value_and_ties_to_even() {
        for (format, largest, least) in
            [(Float8::E4M3FN, 448.0, 2f64.powi(-9)), (Float8::E5M2, 57344.0, 2f64.powi(-16))]
        {
            let (ty, end) = (ScalarType::F8(format), u64::from(format.overflow()));
            assert_eq!([1, end - 1].map(|bits| decode_float(ty, bits)), [least, largest]);
            for bits in 0..end - 1 {
                let middle = decode_float(ty, bits).midpoint(decode_float(ty, bits + 1));
                let rounded = [middle.next_down(), middle, middle.next_up(), -middle.next_up()];
                assert_eq!(
                    rounded.map(|value| encode_float(ty, value)),
                    [bits, bits + bits % 2, bits + 1, bits + 0x81]
                );
            }
            assert_eq!([largest * 1.1, f64::INFINITY].map(|value| encode_float(ty, value)), [end; 2]);
            assert!(decode_float(ty, encode_float(ty, f64::NAN)).is_nan());
        }
    }

    #[test]
    fn integers_must_fit_their_type() {
        let parsed = ["-128", "255", "256", "-129", "1.5"].map(|text| parse(ScalarType::Int(8), text));
        assert_eq!(parsed, [Some(128), Some(255), None, None, None]);
    }
}
