//! OpenCL devices.

use std::ffi::c_void;
use std::ptr;
use std::time::{Duration, Instant};

use fusescope_kernel::Error;
use fusescope_manifest::{Feature, Manifest};
use fusescope_mapping::{Backend, Target, Tuning};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{self, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT};
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::{Device, DeviceInfo, Launch, Limits, failed, host_vector_bytes, pick};

const ADVICE: &str = "no OpenCL device: install your card's driver, or PoCL for the CPU (Debian: pocl-opencl-icd)";

/// The host waits after so many launches, so that a long loop does not fill memory with queued ones.
const QUEUE_LENGTH: usize = 1024;

const EAGERNESS: Duration = Duration::from_micros(100);

pub struct OpenCl {
    info: DeviceInfo,
    limits: Limits,
    rounds_correctly: bool,
    queue: CommandQueue,
    context: Context,
    queued: usize,
    /// Of the first and the last command since the clock was started.
    events: Vec<Event>,
}

fn fault(error: ClError) -> Error {
    failed(Backend::OpenCl, error)
}

fn found() -> Result<Vec<(device::Device, DeviceInfo)>, Error> {
    // Drivers are not all safe to start from two threads at once.
    static STARTING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _alone = STARTING.lock();
    let platforms = opencl3::platform::get_platforms().unwrap_or_default();
    let ids = platforms.iter().flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default());
    let describe = |device: device::Device| {
        let is_cpu = device.dev_type().ok()? & CL_DEVICE_TYPE_CPU != 0;
        Some((device, DeviceInfo { name: device.name().ok()?, is_cpu, memory: device.global_mem_size().ok() }))
    };
    let mut all: Vec<_> = ids.map(device::Device::new).filter_map(describe).collect();
    // An integrated GPU counts the host's memory as its own, which may be more than a card has.
    let is_integrated = |device: &device::Device| device.host_unified_memory().unwrap_or(false);
    all.sort_by_key(|(device, info)| (info.is_cpu, is_integrated(device), std::cmp::Reverse(info.memory)));
    if all.is_empty() { Err(Error::NoDevice(ADVICE.to_owned())) } else { Ok(all) }
}

impl OpenCl {
    fn queued(&mut self, event: Result<Event, ClError>) -> Result<(), Error> {
        self.events.truncate(1);
        self.events.push(event.map_err(fault)?);
        self.queued += 1;
        if self.queued.is_multiple_of(QUEUE_LENGTH) { self.wait() } else { Ok(()) }
    }

    /// Watches for a moment before it sleeps, since waking up takes longer than a short kernel does.
    pub fn wait_eagerly(&mut self) -> Result<(), Error> {
        self.queue.flush().map_err(fault)?;
        let start = Instant::now();
        let is_running = |last: &Event| last.command_execution_status().is_ok_and(|status| status.0 > CL_COMPLETE);
        while start.elapsed() < EAGERNESS && self.events.last().is_some_and(is_running) {
            std::thread::yield_now();
        }
        self.wait()
    }

    /// A buffer over the host's memory, which must be valid whenever a command uses it.
    pub unsafe fn wrap(&self, address: *mut c_void, bytes: usize) -> Result<Buffer<u8>, Error> {
        // SAFETY: the caller's promise.
        unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, address) }.map_err(fault)
    }

    /// OpenCL lets a driver work on a copy of wrapped memory, as some do where it is not aligned to a page.
    pub fn works_in_place(&mut self) -> Result<bool, Error> {
        let mut words = Box::new([0u64; 2]);
        let address = (&raw mut words[1]).cast::<u8>().wrapping_add(4);
        // SAFETY: the four bytes lie in `words`, which outlives the buffer and the wait.
        unsafe {
            let mut buffer = self.wrap(address.cast(), 4)?;
            self.queue.enqueue_fill_buffer(&mut buffer, &[1], 0, 4, &[]).map_err(fault)?;
            self.wait()?;
            Ok(address.read_volatile() == 1)
        }
    }
}

impl Device for OpenCl {
    type Buffer = Buffer<u8>;
    type Module = Vec<Kernel>;

    fn list() -> Result<Vec<DeviceInfo>, Error> {
        Ok(found()?.into_iter().map(|(_, info)| info).collect())
    }

    fn open(position: usize) -> Result<Self, Error> {
        let (device, info) = pick(Backend::OpenCl, found()?, position)?;
        let has_doubles = device.double_fp_config().is_ok_and(|config| config != 0);
        let limits = Limits {
            units: device.max_compute_units().ok().map(u64::from),
            cache_bytes: device.global_mem_cache_size().ok(),
            threads: device.max_work_group_size().map_err(fault)? as u64,
            shared_bytes: device.local_mem_size().map_err(fault)?,
            buffer_bytes: device.max_mem_alloc_size().map_err(fault)?,
            bindings: device.max_parameter_size().map_err(fault)? / 8,
            features: std::iter::once(Feature::I64).chain(has_doubles.then_some(Feature::F64)).collect(),
        };
        let rounds_correctly = device.single_fp_config().map_err(fault)? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
        let context = Context::from_device(&device).map_err(fault)?;
        let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE).map_err(fault)?;
        Ok(Self { info, limits, rounds_correctly, queue, context, queued: 0, events: Vec::new() })
    }

    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn target(&self) -> Target {
        let card = Target::new(Backend::OpenCl, Tuning::CARD);
        (if self.info.is_cpu { Target::of_processor(host_vector_bytes()) } else { card }).within(self.limits.threads)
    }

    fn compile(&self, manifest: &Manifest, source: &str) -> Result<Self::Module, Error> {
        let rounding =
            if manifest.exact && self.rounds_correctly { " -cl-fp32-correctly-rounded-divide-sqrt" } else { "" };
        let program = Program::create_and_build_from_source(&self.context, source, &format!("-w{rounding}"));
        let program = program.map_err(|log| failed(Backend::OpenCl, log))?;
        let create = |fusescope_manifest::Kernel { name, threads, .. }: &fusescope_manifest::Kernel| {
            let kernel = Kernel::create(&program, name).map_err(fault)?;
            // One that takes many registers gets fewer threads than the device's most.
            match kernel.get_work_group_size(self.context.default_device()).map_err(fault)? {
                most if most < *threads as usize => Err(failed(
                    Backend::OpenCl,
                    format!("{name} needs {threads} threads in a work-group, and may have {most}; try --tune"),
                )),
                _ => Ok(kernel),
            }
        };
        manifest.kernels.iter().map(create).collect()
    }

    fn allocate(&mut self, bytes: usize, fill: u8) -> Result<Self::Buffer, Error> {
        let size = bytes.max(1).next_multiple_of(4);
        // SAFETY: no host memory is given, and the fill covers exactly the new buffer.
        unsafe {
            let mut buffer = Buffer::create(&self.context, CL_MEM_READ_WRITE, size, ptr::null_mut()).map_err(fault)?;
            self.queue.enqueue_fill_buffer(&mut buffer, &[fill; 4], 0, size, &[]).map_err(fault)?;
            Ok(buffer)
        }
    }

    fn write(&mut self, buffer: &mut Self::Buffer, bytes: &[u8]) -> Result<(), Error> {
        if !bytes.is_empty() {
            // SAFETY: the write blocks, and OpenCL checks its size against the buffer's.
            unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }.map_err(fault)?;
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<(), Error> {
        self.queue.finish().map_err(fault)
    }

    fn read(&mut self, buffer: &Self::Buffer, bytes: usize) -> Result<Vec<u8>, Error> {
        let mut data = vec![0; bytes];
        if bytes > 0 {
            // SAFETY: as for a write.
            unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut data, &[]) }.map_err(fault)?;
        }
        Ok(data)
    }

    fn launch(&mut self, module: &Self::Module, launch: &Launch<Self::Buffer>) -> Result<(), Error> {
        let kernel = &module[launch.kernel];
        let (local, global) = (launch.threads as usize, launch.groups as usize * launch.threads as usize);
        // SAFETY: the arguments are those that the kernel was written for, and OpenCL copies each.
        let event = unsafe {
            for (position, buffer) in (0..).zip(&launch.buffers) {
                kernel.set_arg(position, &buffer.get()).map_err(fault)?;
            }
            for (position, (bits, bytes)) in (launch.buffers.len() as u32..).zip(&launch.scalars) {
                if *bytes == 4 { kernel.set_arg(position, &(*bits as u32)) } else { kernel.set_arg(position, bits) }
                    .map_err(fault)?;
            }
            self.queue.enqueue_nd_range_kernel(kernel.get(), 1, ptr::null(), &global, &local, &[])
        };
        self.queued(event)
    }

    fn copy(&mut self, from: &Self::Buffer, to: &mut Self::Buffer, bytes: usize) -> Result<(), Error> {
        // SAFETY: OpenCL checks the size against both buffers.
        let event = unsafe { self.queue.enqueue_copy_buffer(from, to, 0, 0, bytes, &[]) };
        self.queued(event)
    }

    fn time(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<f64, Error> {
        self.events.clear();
        work(self)?;
        self.wait()?;
        let Some((first, last)) = self.events.first().zip(self.events.last()) else { return Ok(0.0) };
        let (start, end) =
            (first.profiling_command_start().map_err(fault)?, last.profiling_command_end().map_err(fault)?);
        Ok(end.saturating_sub(start) as f64 / 1e6)
    }
}

impl Drop for OpenCl {
    fn drop(&mut self) {
        // A driver's threads must not be at work when the process ends.
        let _ = self.queue.finish();
    }
}
