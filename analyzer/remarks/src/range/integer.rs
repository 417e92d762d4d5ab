//! What is known of a fixed-width integer, read as unsigned and as signed.

use std::ops::RangeInclusive;

/// The value lies in both ranges. Each may be tighter than the other implies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntegerRange {
    /// From 1 to 64.
    pub bits: u32,
    pub umin: i128,
    pub umax: i128,
    pub smin: i128,
    pub smax: i128,
}

impl IntegerRange {
    pub fn full(bits: u32) -> Self {
        Self { bits, umin: 0, umax: (1 << bits) - 1, smin: -(1 << (bits - 1)), smax: (1 << (bits - 1)) - 1 }
    }

    pub fn constant(bits: u32, value: i128) -> Self {
        Self::wrapped(bits, value, value)
    }

    /// The integers from `min` to `max`, cut to `bits` bits. A reading in which they wrap around knows nothing.
    pub fn wrapped(bits: u32, min: i128, max: i128) -> Self {
        let full = Self::full(bits);
        let reading = |least: i128, most: i128| {
            let lap = |value: i128| value.saturating_sub(least) >> bits;
            if lap(min) == lap(max) { (min - (lap(min) << bits), max - (lap(min) << bits)) } else { (least, most) }
        };
        let ((umin, umax), (smin, smax)) = (reading(0, full.umax), reading(full.smin, full.smax));
        Self { bits, umin, umax, smin, smax }
    }

    /// The hull of unsigned values. Nothing is known if one is missing or does not fit.
    pub fn unsigned(bits: u32, values: impl IntoIterator<Item = Option<i128>>) -> Self {
        Self::hull(bits, 0..=Self::full(bits).umax, values)
    }

    /// The hull of signed values. Nothing is known if one is missing or does not fit.
    pub fn signed(bits: u32, values: impl IntoIterator<Item = Option<i128>>) -> Self {
        let full = Self::full(bits);
        Self::hull(bits, full.smin..=full.smax, values)
    }

    fn hull(bits: u32, fitting: RangeInclusive<i128>, values: impl IntoIterator<Item = Option<i128>>) -> Self {
        let ends = values.into_iter().try_fold((i128::MAX, i128::MIN), |(min, max), value| {
            value.filter(|value| fitting.contains(value)).map(|value| (min.min(value), max.max(value)))
        });
        ends.filter(|(min, max)| min <= max).map_or(Self::full(bits), |(min, max)| Self::wrapped(bits, min, max))
    }

    pub fn unsigned_ends(self) -> [i128; 2] {
        [self.umin, self.umax]
    }

    pub fn signed_ends(self) -> [i128; 2] {
        [self.smin, self.smax]
    }

    /// As an unsigned number.
    pub fn as_constant(self) -> Option<i128> {
        let from_signed = (self.smin == self.smax).then(|| self.smin.rem_euclid(1 << self.bits));
        (self.umin == self.umax).then_some(self.umin).or(from_signed)
    }

    pub fn intersection(self, other: Self) -> Self {
        self.combine(other, i128::max, i128::min)
    }

    pub fn union(self, other: Self) -> Self {
        self.combine(other, i128::min, i128::max)
    }

    fn combine(self, other: Self, low: fn(i128, i128) -> i128, high: fn(i128, i128) -> i128) -> Self {
        Self {
            bits: self.bits,
            umin: low(self.umin, other.umin),
            umax: high(self.umax, other.umax),
            smin: low(self.smin, other.smin),
            smax: high(self.smax, other.smax),
        }
    }
}

impl std::fmt::Display for IntegerRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "umin = {} umax = {} smin = {} smax = {}", self.umin, self.umax, self.smin, self.smax)
    }
}
