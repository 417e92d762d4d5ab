//! NVIDIA cards, through the driver's API.

use std::sync::Arc;

use cudarc::driver::sys::{self, CUevent_flags, CUresult};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DevicePtrMut, DriverError, LaunchConfig, PushKernelArg, result,
};
use cudarc::nvrtc::Ptx;
use fusescope_kernel::Error;
use fusescope_manifest::{Feature, Manifest};
use fusescope_mapping::{Backend, Target, Tuning};
use fusescope_words::printable;

use super::nvrtc::{self, Compiled};
use super::{Device, DeviceInfo, Launch, Limits, failed, pick};

const ADVICE: &str = "no CUDA device: it takes an NVIDIA card, its driver, and NVRTC 12 or 13";

/// More than any card's last cache.
const FLUSH_BYTES: usize = 256 << 20;

pub struct Cuda {
    info: DeviceInfo,
    limits: Limits,
    context: Arc<CudaContext>,
    stream: Arc<CudaStream>,
    /// Cleared before each timed run.
    flush: Option<CudaSlice<u8>>,
}

fn fault(error: DriverError) -> Error {
    failed(Backend::Cuda, in_words(error))
}

fn in_words(error: DriverError) -> String {
    format!("{} ({:?})", error.error_string().unwrap_or_default().to_string_lossy(), error.0)
}

/// The cards that the driver has, whether or not there is a compiler for them.
pub fn cards() -> Result<Vec<DeviceInfo>, Error> {
    // SAFETY: this loads NVIDIA's library, whose initialisers need nothing of us.
    let count = match unsafe { sys::is_culib_present() }.then(CudaContext::device_count) {
        None | Some(Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE))) => Err(ADVICE.to_owned()),
        Some(count) => count.map_err(|error| format!("NVIDIA's driver does not start: {}", in_words(error))),
    };
    let describe = |ordinal| {
        let device = result::device::get(ordinal)?;
        // SAFETY: the driver has just named this device.
        let memory = unsafe { result::device::total_mem(device) }? as u64;
        Ok(DeviceInfo { name: result::device::get_name(device)?, is_cpu: false, memory: Some(memory) })
    };
    (0..count.map_err(Error::NoDevice)?).map(describe).collect::<Result<_, _>>().map_err(fault)
}

/// The latest major version of CUDA that the driver serves. It must have been loaded.
fn driver_version() -> Result<i32, Error> {
    let mut version = 0;
    // SAFETY: it writes one integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(fault)?;
    Ok(version / 1000)
}

impl Device for Cuda {
    type Buffer = CudaSlice<u8>;
    type Module = Vec<CudaFunction>;

    fn list() -> Result<Vec<DeviceInfo>, Error> {
        let cards = cards()?;
        let idle = |cause| Error::NoDevice(format!("{} cannot run CUDA: {cause}", printable(&cards[0].name)));
        nvrtc::require(driver_version()?).map_err(idle)?;
        Ok(cards)
    }

    fn open(position: usize) -> Result<Self, Error> {
        let info = pick(Backend::Cuda, Self::list()?, position)?;
        let context = CudaContext::new(position).map_err(fault)?;
        // SAFETY: there is one stream, so no event has to order anything.
        unsafe { context.disable_event_tracking() };
        let (buffer_bytes, features) = (info.memory.unwrap_or(u64::MAX), vec![Feature::F64, Feature::I64]);
        let attribute = |attribute| context.attribute(attribute).ok().and_then(|value| value.try_into().ok());
        let units = attribute(cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        let cache_bytes = attribute(cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
        let limits = Limits {
            units,
            cache_bytes,
            threads: 1024,
            shared_bytes: 48 << 10,
            buffer_bytes,
            bindings: 4096 / 8,
            features,
        };
        Ok(Self { info, limits, stream: context.default_stream(), context, flush: None })
    }

    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn target(&self) -> Target {
        Target::new(Backend::Cuda, Tuning::CARD)
    }

    fn compile(&self, manifest: &Manifest, source: &str) -> Result<Self::Module, Error> {
        if manifest.kernels.is_empty() {
            return Ok(Vec::new());
        }
        let (major, minor) = self.context.compute_capability().map_err(fault)?;
        let Compiled { cubin, ptx, .. } = nvrtc::compile_cuda(source, major * 10 + minor, driver_version()?)?;
        let image = if cubin.is_empty() { Ptx::from_src(ptx) } else { Ptx::from_binary(cubin) };
        let module = self.context.load_module(image).map_err(fault)?;
        manifest.kernels.iter().map(|kernel| module.load_function(&kernel.name).map_err(fault)).collect()
    }

    fn allocate(&mut self, bytes: usize, fill: u8) -> Result<Self::Buffer, Error> {
        let size = bytes.max(1);
        // SAFETY: the fill covers exactly the new buffer, before anything reads it.
        unsafe {
            let mut buffer = self.stream.alloc::<u8>(size).map_err(fault)?;
            let address = buffer.device_ptr_mut(&self.stream).0;
            result::memset_d8_async(address, fill, size, self.stream.cu_stream()).map_err(fault)?;
            Ok(buffer)
        }
    }

    fn write(&mut self, buffer: &mut Self::Buffer, bytes: &[u8]) -> Result<(), Error> {
        if !bytes.is_empty() {
            self.stream.memcpy_htod(bytes, buffer).map_err(fault)?;
        }
        self.wait()
    }

    fn wait(&mut self) -> Result<(), Error> {
        self.stream.synchronize().map_err(fault)
    }

    fn read(&mut self, buffer: &Self::Buffer, bytes: usize) -> Result<Vec<u8>, Error> {
        let mut data = vec![0; bytes];
        if bytes > 0 {
            self.stream.memcpy_dtoh(&buffer.slice(..bytes), &mut data[..]).map_err(fault)?;
        }
        self.wait()?;
        Ok(data)
    }

    fn launch(&mut self, module: &Self::Module, launch: &Launch<Self::Buffer>) -> Result<(), Error> {
        let groups =
            i32::try_from(launch.groups).map_err(|_| failed(Backend::Cuda, "a launch has 2^31 work-groups or more"))?;
        let mut builder = self.stream.launch_builder(&module[launch.kernel]);
        launch.buffers.iter().for_each(|buffer| _ = builder.arg(*buffer));
        // The driver reads as many bytes as the kernel declares, and hosts of CUDA are little-endian.
        launch.scalars.iter().for_each(|(bits, _)| _ = builder.arg(bits));
        let config =
            LaunchConfig { grid_dim: (groups as u32, 1, 1), block_dim: (launch.threads, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: the arguments are those that the kernel was written for.
        unsafe { builder.launch(config) }.map(drop).map_err(fault)
    }

    fn copy(&mut self, from: &Self::Buffer, to: &mut Self::Buffer, bytes: usize) -> Result<(), Error> {
        self.stream.memcpy_dtod(&from.slice(..bytes), to).map_err(fault)
    }

    fn time(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<f64, Error> {
        // This empties the cache, and keeps the card busy while the host queues the work.
        match &mut self.flush {
            Some(flush) => self.stream.memset_zeros(flush).map_err(fault)?,
            None => self.flush = Some(self.allocate(FLUSH_BYTES, 0)?),
        }
        let start = self.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT)).map_err(fault)?;
        work(self)?;
        let end = self.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT)).map_err(fault)?;
        end.synchronize().map_err(fault)?;
        start.elapsed_ms(&end).map(f64::from).map_err(fault)
    }
}
