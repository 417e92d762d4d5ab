//! The devices that run kernels.

use serde::Serialize;

use crate::Backend;

/// A device that can run kernels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// As its driver names it.
    pub name: String,
    /// It runs on the host's processor.
    pub is_cpu: bool,
    /// Bytes of memory, where the driver tells.
    pub memory: Option<u64>,
}

/// What one backend can run on here.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Availability {
    /// The backend.
    pub target: Backend,
    /// The best first. A run takes the first.
    pub devices: Vec<DeviceInfo>,
    /// If there is none: why, and what to install.
    pub advice: Option<String>,
}

/// Looks for the devices of every backend.
pub fn devices() -> Vec<Availability> {
    Vec::new()
}
