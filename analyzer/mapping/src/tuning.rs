//! The numbers that fit kernels to a device.

use serde::{Deserialize, Serialize};

/// A launch shape. Every shape gives right results on every device that accepts its work-group size.
///
/// It prints and parses as `threads=256,vector=16,strip=1,tile=128x128x16,registers=8x8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Tuning {
    /// Threads that share a row or a tile. With 1, nothing needs a barrier, which suits CPUs.
    pub(crate) threads: i64,
    /// Bytes in a vector.
    pub(crate) vector: i64,
    /// Vectors in the run of neighbouring points that one thread takes.
    pub(crate) strip: i64,
    /// The rows, columns and depth of a contraction's tile.
    pub(crate) tile: [i64; 3],
    /// The rows and columns of it that a thread sums at once.
    pub(crate) registers: [i64; 2],
}

impl Tuning {
    /// For graphics cards.
    pub const CARD: Self = Self { threads: 256, vector: 16, strip: 1, tile: [128, 128, 16], registers: [8, 8] };

    /// For OpenCL on a CPU.
    pub const CPU: Self = Self { threads: 1, vector: 64, strip: 256, tile: [256, 128, 256], registers: [6, 16] };

    /// The same for a CPU with 32 registers of 64 bytes.
    pub(crate) const WIDE_CPU: Self = Self { registers: [6, 64], ..Self::CPU };

    /// This shape for a device that has, or does best with, at most so many threads in a work-group.
    pub(crate) fn within(self, threads: u64) -> Self {
        let most = 1 << threads.clamp(1, 1024).ilog2();
        if most >= self.threads { self } else { Self { threads: most, tile: [64, 64, 16], ..self } }
    }

    pub(crate) fn is_serial(&self) -> bool {
        self.threads == 1
    }

    /// With a tile of one point, no threads work together on a contraction or a row.
    pub(crate) fn is_plain(&self) -> bool {
        self.tile == [1; 3]
    }

    /// The shapes that `--tune` tries, this one first.
    pub(crate) fn neighbours(self) -> Vec<Self> {
        let others = if self.is_serial() {
            [
                Self { vector: 32, strip: 512, ..self },
                Self { strip: 32, tile: [128, 64, 512], ..self },
                Self { strip: 2048, tile: [192, 256, 128], ..self },
                Self { vector: 16, strip: 1024, registers: [4, 8], ..self },
                Self { tile: [128, 128, 64], registers: [8, 32], ..self },
            ]
        } else {
            [
                Self { threads: 128, tile: [64, 128, 16], ..self },
                Self { threads: 64, tile: [64, 64, 16], ..self },
                Self { threads: 512, tile: [128, 128, 16], registers: [4, 8], ..self },
                Self { strip: 2, tile: [64, 64, 32], registers: [4, 4], ..self },
                Self { vector: 4, tile: [128, 128, 8], ..self },
            ]
        };
        std::iter::once(self).chain(others).collect()
    }

    fn set(&mut self, setting: &str) -> Result<(), String> {
        let (name, value) = setting
            .split_once('=')
            .ok_or_else(|| format!("`{setting}` is not card, cpu, or a setting such as threads=128"))?;
        let (slots, most, power_of_two): (&mut [i64], _, _) = match name.trim() {
            "threads" => (std::slice::from_mut(&mut self.threads), 1024, true),
            "vector" => (std::slice::from_mut(&mut self.vector), 64, true),
            "strip" => (std::slice::from_mut(&mut self.strip), 65_536, false),
            "tile" => (&mut self.tile, 512, false),
            "registers" => (&mut self.registers, 64, false),
            _ => return Err(format!("`{name}` is not threads, vector, strip, tile or registers")),
        };
        let numbers: Vec<i64> = value.split('x').map(|number| number.trim().parse().unwrap_or(0)).collect();
        let fits = |number: &i64| (1..=most).contains(number) && (!power_of_two || number.count_ones() == 1);
        if numbers.len() != slots.len() || !numbers.iter().all(fits) {
            let kind = if power_of_two { "a power of two".to_owned() } else { vec!["N"; slots.len()].join("x") };
            return Err(format!("`{name}` takes {kind}, from 1 to {most}"));
        }
        slots.copy_from_slice(&numbers);
        Ok(())
    }
}

impl std::fmt::Display for Tuning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { threads, vector, strip, tile: [m, n, k], registers: [rows, columns] } = self;
        write!(f, "threads={threads},vector={vector},strip={strip},tile={m}x{n}x{k},registers={rows}x{columns}")
    }
}

/// Reads a list of `card`, `cpu` and `NAME=VALUE`. Each entry changes what stands before it, starting from `card`.
impl std::str::FromStr for Tuning {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut tuning = Self::CARD;
        for entry in text.split(',').map(str::trim) {
            match entry {
                "card" => tuning = Self::CARD,
                "cpu" => tuning = Self::CPU,
                _ => tuning.set(entry)?,
            }
        }
        Ok(tuning)
    }
}

impl From<Tuning> for String {
    fn from(tuning: Tuning) -> Self {
        tuning.to_string()
    }
}

impl TryFrom<String> for Tuning {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_survive_printing() {
        for shape in [Tuning::CARD, Tuning::CPU].into_iter().flat_map(Tuning::neighbours) {
            assert_eq!(shape.to_string().parse(), Ok(shape));
        }
        assert_eq!("cpu, strip=4".parse(), Ok(Tuning { strip: 4, ..Tuning::CPU }));
    }

    #[test]
    fn bad_shapes_name_their_fault() {
        let fault = |text: &str| text.parse::<Tuning>().unwrap_err();
        assert_eq!(fault("threads=48"), "`threads` takes a power of two, from 1 to 1024");
        assert_eq!(fault("tile=8x8"), "`tile` takes NxNxN, from 1 to 512");
        assert_eq!(fault("fast"), "`fast` is not card, cpu, or a setting such as threads=128");
    }
}
