//! The devices that run kernels.

pub mod cuda;
pub mod nvrtc;
pub mod opencl;
pub mod wgsl;

use fusescope_kernel::Error;
use fusescope_manifest::{Feature, Manifest};
use fusescope_mapping::{Backend, Target, per_backend};
use fusescope_words::counted;
use serde::Serialize;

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
    /// The best first. A run takes the first, unless it is given another's position.
    pub devices: Vec<DeviceInfo>,
    /// If there is none: why, and what to install.
    pub advice: Option<String>,
    /// Cards that are present, but lack what `advice` names.
    pub unusable: Vec<DeviceInfo>,
}

/// Looks for the devices of every backend.
pub fn devices() -> Vec<Availability> {
    Backend::ALL.into_iter().map(availability).collect()
}

fn availability(target: Backend) -> Availability {
    match per_backend(target, [cuda::Cuda::list, opencl::OpenCl::list, wgsl::Wgsl::list])() {
        Ok(devices) => Availability { target, devices, advice: None, unusable: Vec::new() },
        Err(error) => {
            let unusable = if target == Backend::Cuda { cuda::cards().unwrap_or_default() } else { Vec::new() };
            Availability { target, devices: Vec::new(), advice: Some(error.to_string()), unusable }
        }
    }
}

/// Why [`best_backend`] passes over a card that CUDA could use, if it does.
pub fn passed_over_card() -> Option<String> {
    let found = availability(Backend::Cuda);
    found.advice.filter(|_| !found.unusable.is_empty())
}

/// The first backend that has a card, or else the first that has any device.
pub fn best_backend() -> Result<Backend, Error> {
    let mut all = Vec::new();
    for found in Backend::ALL.into_iter().map(availability) {
        if found.devices.first().is_some_and(|device| !device.is_cpu) {
            return Ok(found.target);
        }
        all.push(found);
    }
    all.iter().find(|found| !found.devices.is_empty()).map(|found| found.target).ok_or_else(|| {
        let advice: Vec<_> = all.iter().filter_map(|found| found.advice.as_deref()).collect();
        Error::NoDevice(format!("no device can run kernels:\n  {}", advice.join("\n  ")))
    })
}

/// Work that any kind of device can do.
pub trait Job {
    type Output;

    fn run<D: Device>(self, device: &mut D) -> Result<Self::Output, Error>;
}

/// Does a job on the device at this position among a backend's.
pub fn on_device<J: Job>(backend: Backend, position: usize, job: J) -> Result<J::Output, Error> {
    fn on<D: Device, J: Job>(position: usize, job: J) -> Result<J::Output, Error> {
        job.run(&mut D::open(position)?)
    }
    per_backend(backend, [on::<cuda::Cuda, J>, on::<opencl::OpenCl, J>, on::<wgsl::Wgsl, J>])(position, job)
}

fn pick<T>(backend: Backend, devices: Vec<T>, position: usize) -> Result<T, Error> {
    let count = counted(devices.len(), "device");
    let absent = || format!("there is no device {position}: {backend} has {count}, and they are numbered from 0");
    devices.into_iter().nth(position).ok_or_else(|| Error::NoDevice(absent()))
}

/// What a device has, and what a kernel may ask of it.
#[derive(Clone, Debug)]
pub struct Limits {
    pub threads: u64,
    pub shared_bytes: u64,
    pub buffer_bytes: u64,
    /// Buffers that one kernel can take.
    pub bindings: usize,
    pub features: Vec<Feature>,
    /// Its cores or multiprocessors, and the size of its last cache, where the driver tells.
    pub units: Option<u64>,
    pub cache_bytes: Option<u64>,
}

/// One kernel, with its arguments.
pub struct Launch<'a, B> {
    /// Its position in the manifest.
    pub kernel: usize,
    pub groups: u64,
    pub threads: u32,
    pub buffers: Vec<&'a B>,
    /// The bits of each, and how many of their bytes to pass.
    pub scalars: Vec<(u64, usize)>,
}

/// A device with one queue, which runs what it is given in order.
pub trait Device: Sized {
    type Buffer;
    type Module;

    /// The best first, and never none.
    fn list() -> Result<Vec<DeviceInfo>, Error>;
    /// Opens the one at this position of the list.
    fn open(position: usize) -> Result<Self, Error>;
    fn info(&self) -> &DeviceInfo;
    fn limits(&self) -> &Limits;
    /// Its language, with the launch shape that suits it.
    fn target(&self) -> Target;
    fn compile(&self, manifest: &Manifest, source: &str) -> Result<Self::Module, Error>;
    /// Memory with this value in every byte.
    fn allocate(&mut self, bytes: usize, fill: u8) -> Result<Self::Buffer, Error>;
    fn write(&mut self, buffer: &mut Self::Buffer, bytes: &[u8]) -> Result<(), Error>;
    /// Returns when the queue is empty.
    fn wait(&mut self) -> Result<(), Error>;
    /// Waits for the queue.
    fn read(&mut self, buffer: &Self::Buffer, bytes: usize) -> Result<Vec<u8>, Error>;
    /// The kernel must have been written for these buffers and scalars, and stay inside them.
    fn launch(&mut self, module: &Self::Module, launch: &Launch<Self::Buffer>) -> Result<(), Error>;
    /// The driver's own copy.
    fn copy(&mut self, from: &Self::Buffer, to: &mut Self::Buffer, bytes: usize) -> Result<(), Error>;
    /// The milliseconds that the device spends on the launches and copies that `work` queues.
    fn time(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<f64, Error>;
}

fn failed(backend: Backend, cause: impl std::fmt::Display) -> Error {
    Error::Device(format!("the {backend} device failed: {cause}"))
}

/// What a register of this processor holds.
pub fn host_vector_bytes() -> u64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        return if is_x86_feature_detected!("avx512f") { 64 } else { 32 };
    }
    16
}
