//! The 8-bit floats of the OCP standard. A program only moves, selects and converts them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Float8 {
    /// It has no infinity: what overflows becomes a NaN.
    E4M3FN,
    E5M2,
}

impl Float8 {
    pub const ALL: [Self; 2] = [Self::E4M3FN, Self::E5M2];

    /// The bits of a NaN, without its sign.
    pub const NAN: u8 = 0x7f;

    pub fn name(self) -> &'static str {
        match self {
            Self::E4M3FN => "f8E4M3FN",
            Self::E5M2 => "f8E5M2",
        }
    }

    pub fn mantissa_bits(self) -> i32 {
        match self {
            Self::E4M3FN => 3,
            Self::E5M2 => 2,
        }
    }

    pub fn bias(self) -> i32 {
        (1 << (6 - self.mantissa_bits())) - 1
    }

    /// The bits that follow those of the largest finite number.
    pub fn overflow(self) -> u8 {
        match self {
            Self::E4M3FN => Self::NAN,
            Self::E5M2 => 0x7c,
        }
    }

    pub fn decode(self, bits: u8) -> f64 {
        let (magnitude, width) = (bits & 0x7f, self.mantissa_bits());
        let exponent = (i32::from(magnitude) >> width).max(1);
        let value = match magnitude {
            _ if magnitude < self.overflow() => {
                f64::from(i32::from(magnitude) - ((exponent - 1) << width)) * 2f64.powi(exponent - self.bias() - width)
            }
            0x7c => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits == magnitude { value } else { -value }
    }

    /// Rounds to the nearest, and ties to even.
    pub fn encode(self, value: f64) -> u8 {
        let width = self.mantissa_bits();
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023 + self.bias()).clamp(1, 32);
        let steps = (value.abs() * 2f64.powi(self.bias() + width - exponent)).round_ties_even();
        let magnitude = (f64::from((exponent - 1) << width) + steps).min(self.overflow().into());
        (if value.is_nan() { Self::NAN } else { magnitude as u8 }) | u8::from(value.is_sign_negative()) << 7
    }
}
