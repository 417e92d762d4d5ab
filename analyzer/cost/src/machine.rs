//! The machines that plans are priced for.

use std::num::NonZeroU64;

use fusescope_mapping::{Backend, Target, Tuning};
use serde::{Deserialize, Serialize};

/// A machine to price plans for. It parses from `cpu`, `h100`, `a100`, `rtx4090` or `mi300x`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Machine(Source);

/// Sessions store this, so the names of its variants must never change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Source {
    Cpu,
    H100,
    A100,
    Rtx4090,
    Mi300x,
    Measured(Box<Hardware>),
}

const BUILT_IN: [Source; 5] = [Source::Cpu, Source::H100, Source::A100, Source::Rtx4090, Source::Mi300x];

/// What the model knows of a machine. Rates are for all of it, and per second.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hardware {
    pub name: String,
    pub is_cpu: bool,
    /// The language and the launch shape of its kernels.
    pub backend: Backend,
    pub shape: Tuning,
    /// Cores, or multiprocessors.
    pub units: NonZeroU64,
    pub launch_nanoseconds: u64,
    pub memory_bandwidth: NonZeroU64,
    /// The last level.
    pub cache_bytes: NonZeroU64,
    pub cache_bandwidth: NonZeroU64,
    /// What one unit keeps to itself: a core's second level, or a work-group's shared memory.
    pub near_bytes: NonZeroU64,
    /// What one instruction of one thread computes on.
    pub vector_bytes: NonZeroU64,
    /// A fused multiply-add counts as two.
    pub f32_operations: NonZeroU64,
    pub f64_operations: NonZeroU64,
    /// Those of its tensor cores, on dense 16-bit floats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tensor_operations: Option<NonZeroU64>,
    pub functions: Functions,
}

/// How many multiply-adds take as long as each function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Functions {
    pub divide: u32,
    pub exp: u32,
    pub log: u32,
    pub erf: u32,
    pub tanh: u32,
    /// Stands for the rest, too.
    pub sin: u32,
}

impl Hardware {
    pub fn of(machine: &Machine) -> Self {
        let with_tensor_cores = |card: Self, rate| Self { tensor_operations: Some(giga(rate)), ..card };
        match &machine.0 {
            Source::Measured(hardware) => (**hardware).clone(),
            Source::Cpu => Self::cpu(),
            Source::H100 => with_tensor_cores(Self::card("h100", 132, [3_350, 5_500], 50, [67_000, 34_000]), 989_000),
            Source::A100 => with_tensor_cores(Self::card("a100", 108, [2_039, 4_000], 40, [19_500, 9_700]), 312_000),
            Source::Rtx4090 => {
                with_tensor_cores(Self::card("rtx4090", 128, [1_008, 5_000], 72, [82_600, 1_290]), 165_000)
            }
            Source::Mi300x => {
                let card = Self::card("mi300x", 304, [5_300, 17_000], 256, [163_400, 81_700]);
                with_tensor_cores(Self { backend: Backend::OpenCl, ..card }, 1_307_000)
            }
        }
    }

    /// A desktop processor: eight cores at 3 GHz, each with two pipes of 256 bits.
    pub fn cpu() -> Self {
        Self {
            name: "cpu".to_owned(),
            is_cpu: true,
            backend: Backend::OpenCl,
            shape: Tuning::CPU,
            units: positive(8),
            launch_nanoseconds: 10_000,
            memory_bandwidth: giga(50),
            cache_bytes: positive(32 << 20),
            cache_bandwidth: giga(200),
            near_bytes: positive(1 << 20),
            vector_bytes: positive(32),
            f32_operations: giga(768),
            f64_operations: giga(384),
            tensor_operations: None,
            functions: Functions { divide: 8, exp: 24, log: 32, erf: 64, tanh: 64, sin: 64 },
        }
    }

    /// Rates in billions: bytes from memory and from the cache, and operations in f32 and f64 without tensor cores.
    /// They are the data sheet's, but for the cache's, which is an estimate.
    pub fn card(name: &str, units: u64, bandwidths: [u64; 2], cache_mib: u64, operations: [u64; 2]) -> Self {
        Self {
            name: name.to_owned(),
            is_cpu: false,
            backend: Backend::Cuda,
            shape: Tuning::CARD,
            units: positive(units),
            launch_nanoseconds: 3_000,
            memory_bandwidth: giga(bandwidths[0]),
            cache_bytes: positive(cache_mib << 20),
            cache_bandwidth: giga(bandwidths[1]),
            near_bytes: positive(32 << 10),
            vector_bytes: positive(4),
            f32_operations: giga(operations[0]),
            f64_operations: giga(operations[1]),
            tensor_operations: None,
            functions: Functions { divide: 10, exp: 10, log: 24, erf: 24, tanh: 20, sin: 32 },
        }
    }

    /// The kernels that it runs unless the user asks for others.
    pub fn target(&self) -> Target {
        Target::new(self.backend, self.shape)
    }

    /// Data of this size is not fetched twice by one kernel.
    pub fn reuse_bytes(&self) -> f64 {
        if self.is_cpu { self.near_bytes.get() as f64 } else { self.cache_bytes.get() as f64 / 2.0 }
    }

    /// The operations of its tensor cores. Where they were not measured, they are taken as eight times those of `f32`.
    pub(crate) fn tensor_rate(&self) -> f64 {
        self.tensor_operations.map_or(8.0 * self.f32_operations.get() as f64, |rate| rate.get() as f64)
    }

    /// The arithmetic instructions that one unit issues in a second, over all its threads.
    pub(crate) fn issue_rate(&self) -> f64 {
        let operations_each = 2.0 * self.vector_bytes.get() as f64 / 4.0;
        self.f32_operations.get() as f64 / operations_each / self.units.get() as f64
    }
}

pub fn positive(count: u64) -> NonZeroU64 {
    NonZeroU64::new(count).unwrap_or(NonZeroU64::MIN)
}

fn giga(count: u64) -> NonZeroU64 {
    positive(count * 1_000_000_000)
}

impl From<Hardware> for Machine {
    fn from(hardware: Hardware) -> Self {
        Self(Source::Measured(Box::new(hardware)))
    }
}

/// What a plan is priced for if the user names no machine.
pub fn default_machine(is_card: bool) -> Machine {
    Machine(if is_card { Source::H100 } else { Source::Cpu })
}

/// Every machine that has a name.
pub fn built_in() -> [Machine; 5] {
    BUILT_IN.map(Machine)
}

impl std::fmt::Display for Machine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&Hardware::of(self).name)
    }
}

impl std::str::FromStr for Machine {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = built_in().into_iter().find(|machine| machine.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| format!("`{name}` is none of {}", built_in().map(|it| it.to_string()).join(", ")))
    }
}
