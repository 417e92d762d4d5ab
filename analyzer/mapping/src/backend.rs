//! The languages that kernels are written in.

use serde::{Deserialize, Serialize};

/// A kernel language, with the runtime that launches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// CUDA C++, for NVIDIA cards.
    Cuda,
    /// OpenCL C 1.2.
    OpenCl,
    /// The WebGPU shading language.
    Wgsl,
    /// A Python module of Triton kernels, for NVIDIA and AMD cards. PyTorch launches it, and fusescope does not.
    Triton,
}

impl Backend {
    /// Every backend that fusescope can launch, the fastest first.
    pub const ALL: [Self; 3] = [Self::Cuda, Self::OpenCl, Self::Wgsl];

    /// As `--target` and the manifest spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
            Self::Wgsl => "wgsl",
            Self::Triton => "triton",
        }
    }

    /// The extension of its source files.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Cuda => "cu",
            Self::OpenCl => "cl",
            Self::Wgsl => "wgsl",
            Self::Triton => "py",
        }
    }
}

/// Every backend that kernels can be written for.
pub const WRITTEN: [Backend; 4] = [Backend::Cuda, Backend::OpenCl, Backend::Wgsl, Backend::Triton];

/// A `match` for other crates, in which the compiler could not tell that one is complete. Triton goes with CUDA.
pub fn per_backend<T>(backend: Backend, [cuda, opencl, wgsl]: [T; 3]) -> T {
    match backend {
        Backend::Cuda | Backend::Triton => cuda,
        Backend::OpenCl => opencl,
        Backend::Wgsl => wgsl,
    }
}

impl std::fmt::Display for Backend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

impl std::str::FromStr for Backend {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = WRITTEN.into_iter().find(|backend| backend.name() == name);
        found.ok_or_else(|| format!("`{name}` is not cuda, opencl, wgsl or triton"))
    }
}
