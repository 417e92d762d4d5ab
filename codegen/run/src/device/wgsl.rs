//! WebGPU adapters, through `wgpu`.

use std::sync::{Arc, Mutex};

use fusescope_kernel::Error;
use fusescope_manifest::{Feature, Kernel, Manifest};
use fusescope_mapping::{Backend, NARROW_REACH, Target, Tuning, WGSL_GROUPS};
use pollster::block_on;
use wgpu::{BufferUsages, Features};

use super::{Device, DeviceInfo, Launch, Limits, failed, pick};

const ADVICE: &str =
    "no WebGPU adapter: install your card's driver, or lavapipe for the CPU (Debian: mesa-vulkan-drivers)";

/// Launches that are submitted together.
const BATCH: usize = 256;

/// Buffers are whole vectors of words.
const GRAIN: usize = 16;

pub struct Wgsl {
    info: DeviceInfo,
    limits: Limits,
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// What has yet to be submitted, and how many launches that is.
    encoder: Option<wgpu::CommandEncoder>,
    batched: usize,
    /// The first error, which `wgpu` reports by a callback.
    error: Arc<Mutex<Option<String>>>,
    clock: Option<Clock>,
}

/// The timestamps of the first and the last pass of some work. Metal stamps only passes that dispatch something.
struct Clock {
    queries: wgpu::QuerySet,
    has_started: bool,
}

/// A dispatch that changes nothing, but keeps its place before or after a copy to its buffer.
const MARKER: &str = "@group(0) @binding(0) var<storage, read_write> words: array<atomic<u32>>;
@compute @workgroup_size(1) fn main() { atomicOr(&words[0], 0u); }";

fn fault(cause: impl std::fmt::Display) -> Error {
    failed(Backend::Wgsl, cause)
}

fn found() -> Result<Vec<(wgpu::Adapter, DeviceInfo)>, Error> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let mut adapters = block_on(wgpu::Instance::new(descriptor).enumerate_adapters(wgpu::Backends::PRIMARY));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::Cpu => 2,
        _ => 1,
    });
    let describe = |adapter: wgpu::Adapter| {
        let wgpu::AdapterInfo { name, device_type, .. } = adapter.get_info();
        (adapter, DeviceInfo { name, is_cpu: device_type == wgpu::DeviceType::Cpu, memory: None })
    };
    if adapters.is_empty() {
        Err(Error::NoDevice(ADVICE.to_owned()))
    } else {
        Ok(adapters.into_iter().map(describe).collect())
    }
}

impl Wgsl {
    fn checked<T>(&self, value: T) -> Result<T, Error> {
        self.error.lock().map_err(fault)?.take().map_or(Ok(value), |cause| Err(fault(cause)))
    }

    fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()))
    }

    fn buffer(&self, bytes: usize, usage: BufferUsages) -> Result<wgpu::Buffer, Error> {
        let size = bytes.max(1).next_multiple_of(GRAIN) as u64;
        self.checked(self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        }))
    }

    fn upload(&self, buffer: &wgpu::Buffer, bytes: &[u8]) {
        let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
        self.queue.write_buffer(buffer, 0, words);
        if !rest.is_empty() {
            self.queue.write_buffer(buffer, words.len() as u64, &[rest, &[0; 4][rest.len()..]].concat());
        }
    }

    fn pipeline(&self, module: &wgpu::ShaderModule, kernel: &Kernel) -> wgpu::ComputePipeline {
        let buffers = kernel.buffers.iter().map(|it| wgpu::BufferBindingType::Storage { read_only: !it.written });
        let scalars = (!kernel.scalars.is_empty()).then_some(wgpu::BufferBindingType::Uniform);
        let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
            count: None,
        };
        let entries: Vec<_> = (0..).zip(buffers.chain(scalars)).map(entry).collect();
        let group =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let layout =
            wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &[Some(&group)], immediate_size: 0 };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&kernel.name),
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            module,
            entry_point: Some(&kernel.name),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        })
    }

    fn queue_copy(&mut self, from: &wgpu::Buffer, to: &wgpu::Buffer, bytes: usize) {
        self.encoder().copy_buffer_to_buffer(from, 0, to, 0, bytes.next_multiple_of(4) as u64);
    }

    fn dispatch(&mut self, pipeline: &wgpu::ComputePipeline, buffers: &[&wgpu::Buffer], [x, y]: [u32; 2]) {
        let entry =
            |(binding, buffer)| wgpu::BindGroupEntry { binding, resource: wgpu::Buffer::as_entire_binding(buffer) };
        let entries: Vec<_> = (0..).zip(buffers.iter().copied()).map(entry).collect();
        let layout = &pipeline.get_bind_group_layout(0);
        let group =
            self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        let clock = self.clock.as_mut().map(|it| (it.queries.clone(), std::mem::replace(&mut it.has_started, true)));
        let timestamp_writes = clock.as_ref().map(|(query_set, has_started)| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: (!has_started).then_some(0),
            end_of_pass_write_index: Some(1),
        });
        let mut pass =
            self.encoder().begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(x, y, 1);
    }

    fn marker(&self) -> wgpu::ComputePipeline {
        let source = wgpu::ShaderSource::Wgsl(MARKER.into());
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        })
    }
}

impl Device for Wgsl {
    type Buffer = wgpu::Buffer;
    type Module = Vec<wgpu::ComputePipeline>;

    fn list() -> Result<Vec<DeviceInfo>, Error> {
        Ok(found()?.into_iter().map(|(_, info)| info).collect())
    }

    fn open(position: usize) -> Result<Self, Error> {
        let (adapter, info) = pick(Backend::Wgsl, found()?, position)?;
        let required_features =
            adapter.features() & (Features::SHADER_F64 | Features::SHADER_INT64 | Features::TIMESTAMP_QUERY);
        let offered = adapter.limits();
        let features = [(Features::SHADER_F64, Feature::F64), (Features::SHADER_INT64, Feature::I64)];
        let limits = Limits {
            units: None,
            cache_bytes: None,
            threads: offered.max_compute_invocations_per_workgroup.min(offered.max_compute_workgroup_size_x).into(),
            shared_bytes: offered.max_compute_workgroup_storage_size.into(),
            // No kernel can index more.
            buffer_bytes: offered.max_storage_buffer_binding_size.min(offered.max_buffer_size).min(NARROW_REACH as u64),
            bindings: offered.max_storage_buffers_per_shader_stage as usize,
            features: features.iter().filter(|it| required_features.contains(it.0)).map(|it| it.1).collect(),
        };
        let descriptor = wgpu::DeviceDescriptor { required_features, required_limits: offered, ..Default::default() };
        let (device, queue) = block_on(adapter.request_device(&descriptor)).map_err(fault)?;
        let error = Arc::new(Mutex::new(None));
        let sink = Arc::clone(&error);
        device.on_uncaptured_error(Arc::new(move |cause: wgpu::Error| {
            sink.lock().into_iter().for_each(|mut first| _ = first.get_or_insert(cause.to_string()));
        }));
        Ok(Self { info, limits, device, queue, encoder: None, batched: 0, error, clock: None })
    }

    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn target(&self) -> Target {
        Target::new(Backend::Wgsl, Tuning::CARD).within(if self.info.is_cpu { 64 } else { self.limits.threads })
    }

    fn compile(&self, manifest: &Manifest, source: &str) -> Result<Self::Module, Error> {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module =
            self.checked(self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }))?;
        self.checked(manifest.kernels.iter().map(|kernel| self.pipeline(&module, kernel)).collect())
    }

    fn allocate(&mut self, bytes: usize, fill: u8) -> Result<Self::Buffer, Error> {
        let buffer = self.buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)?;
        if fill != 0 {
            self.upload(&buffer, &vec![fill; bytes]);
        }
        self.checked(buffer)
    }

    fn write(&mut self, buffer: &mut Self::Buffer, bytes: &[u8]) -> Result<(), Error> {
        self.wait()?;
        self.upload(buffer, bytes);
        self.wait()
    }

    fn wait(&mut self) -> Result<(), Error> {
        self.batched = 0;
        self.queue.submit(self.encoder.take().map(wgpu::CommandEncoder::finish));
        self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(fault)?;
        self.checked(())
    }

    fn read(&mut self, buffer: &Self::Buffer, bytes: usize) -> Result<Vec<u8>, Error> {
        let staging = self.buffer(bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        self.queue_copy(buffer, &staging, bytes);
        self.wait()?;
        // A failure to map shows when the range is asked for.
        staging.map_async(wgpu::MapMode::Read, .., drop);
        self.wait()?;
        Ok(staging.get_mapped_range(..).map_err(fault)?[..bytes].to_vec())
    }

    fn launch(&mut self, module: &Self::Module, launch: &Launch<Self::Buffer>) -> Result<(), Error> {
        let mut scalars = Vec::new();
        for (bits, bytes) in &launch.scalars {
            scalars.resize(scalars.len().next_multiple_of(*bytes), 0);
            scalars.extend(&bits.to_le_bytes()[..*bytes]);
        }
        let uniform =
            (!scalars.is_empty()).then(|| self.buffer(scalars.len(), BufferUsages::UNIFORM | BufferUsages::COPY_DST));
        let uniform = uniform.transpose()?;
        uniform.iter().for_each(|uniform| self.upload(uniform, &scalars));
        let buffers: Vec<_> = launch.buffers.iter().copied().chain(&uniform).collect();
        let rows = launch.groups.div_ceil(WGSL_GROUPS as u64);
        let groups = [launch.groups.div_ceil(rows) as u32, rows.try_into().map_err(fault)?];
        self.dispatch(&module[launch.kernel], &buffers, groups);
        self.batched += 1;
        if self.batched == BATCH { self.wait() } else { self.checked(()) }
    }

    fn copy(&mut self, from: &Self::Buffer, to: &mut Self::Buffer, bytes: usize) -> Result<(), Error> {
        // Only passes have timestamps.
        let marker = self.clock.is_some().then(|| self.marker());
        marker.iter().for_each(|marker| self.dispatch(marker, &[to], [1, 1]));
        self.queue_copy(from, to, bytes);
        marker.iter().for_each(|marker| self.dispatch(marker, &[to], [1, 1]));
        self.checked(())
    }

    fn time(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<f64, Error> {
        if !self.device.features().contains(Features::TIMESTAMP_QUERY) {
            return Err(fault("it has no timestamps, so it cannot time kernels"));
        }
        let queries = self.device.create_query_set(&wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2,
        });
        let stamps = self.buffer(16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?;
        self.wait()?;
        self.clock = Some(Clock { queries, has_started: false });
        let outcome = work(self);
        let clock = self.clock.take().filter(|clock| clock.has_started);
        // Metal resolves zeros in the submission that writes the stamps.
        outcome.and_then(|()| self.wait())?;
        let Some(Clock { queries, .. }) = clock else { return Ok(0.0) };
        self.encoder().resolve_query_set(&queries, 0..2, &stamps, 0);
        match bytemuck::pod_read_unaligned::<[u64; 2]>(&self.read(&stamps, 16)?) {
            [start, end] if start < end => {
                Ok((end - start) as f64 * f64::from(self.queue.get_timestamp_period()) / 1e6)
            }
            _ => Err(fault("its timestamps give a time of 0, so it cannot time kernels")),
        }
    }
}
