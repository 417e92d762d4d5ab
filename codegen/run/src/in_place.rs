//! Runs OpenCL kernels on the host's processor, over memory that the caller owns.

use std::collections::HashMap;
use std::ffi::c_void;

use fusescope_cost::{Hardware, positive};
use fusescope_kernel::Error;
use fusescope_manifest::{BufferOrigin, Formula, Manifest, ScalarOrigin, Step, scalar_type};

use crate::device::opencl::OpenCl;
use crate::device::{Device, Launch, host_vector_bytes};
use crate::session::extended;

type Memory = <OpenCl as Device>::Buffer;

/// An OpenCL device that works on the host's memory. All that it runs share its temporaries.
pub struct Processor {
    device: OpenCl,
    /// Kept between calls, so that none pays for fresh pages.
    idle: Vec<Held>,
}

/// One function's kernels, compiled for a [`Processor`].
pub struct Loaded {
    manifest: Manifest,
    module: <OpenCl as Device>::Module,
    /// The position of each buffer and kernel in the manifest.
    positions: HashMap<String, usize>,
    /// For each buffer. The caller's stay wrapped, since most have the same address in the next call.
    buffers: Vec<Option<Held>>,
}

struct Held {
    memory: Memory,
    /// 0 for a temporary.
    address: usize,
    bytes: usize,
}

impl Processor {
    /// The first device that is a processor, and is seen to write the host's memory without a copy.
    pub fn open() -> Result<Self, Error> {
        for (position, _) in OpenCl::list()?.iter().enumerate().filter(|(_, info)| info.is_cpu) {
            let mut device = OpenCl::open(position)?;
            if device.works_in_place()? {
                return Ok(Self { device, idle: Vec::new() });
            }
        }
        let advice =
            "no OpenCL device works on the processor's memory in place: install PoCL (Debian: pocl-opencl-icd)";
        Err(Error::NoDevice(advice.to_owned()))
    }

    /// The usual processor, with this one's cores, vectors and cache. Nothing is measured, so plans are repeatable.
    pub fn hardware(&self) -> Hardware {
        let (usual, limits) = (Hardware::cpu(), self.device.limits());
        let (units, vector_bytes) = (limits.units.map_or(usual.units, positive), positive(host_vector_bytes()));
        let for_units = |rate: u64| rate / usual.units.get() * units.get();
        let for_lanes = |rate: u64| positive(for_units(rate) / usual.vector_bytes.get() * vector_bytes.get());
        let cache_bandwidth = positive(for_units(usual.cache_bandwidth.get()));
        Hardware {
            name: self.device.info().name.clone(),
            shape: self.device.target().shape,
            units,
            vector_bytes,
            cache_bytes: limits.cache_bytes.filter(|bytes| *bytes > 0).map_or(usual.cache_bytes, positive),
            cache_bandwidth,
            memory_bandwidth: usual.memory_bandwidth.min(positive(cache_bandwidth.get() / 2)),
            f32_operations: for_lanes(usual.f32_operations.get()),
            f64_operations: for_lanes(usual.f64_operations.get()),
            ..usual
        }
    }

    /// `functions` names, for each kernel of the manifest, the one in `source` that does its work.
    pub fn load(&self, manifest: Manifest, source: &str, functions: &[String]) -> Result<Loaded, Error> {
        crate::limits::check(&self.device, &manifest, &|_| None).map_err(Error::Device)?;
        let mut renamed = manifest.clone();
        renamed.kernels.iter_mut().zip(functions).for_each(|(kernel, name)| kernel.name.clone_from(name));
        let module = self.device.compile(&renamed, source)?;
        let buffers = manifest.buffers.iter().map(|it| it.name.clone()).zip(0..);
        let positions = buffers.chain(manifest.kernels.iter().map(|it| it.name.clone()).zip(0..)).collect();
        Ok(Loaded { buffers: manifest.buffers.iter().map(|_| None).collect(), manifest, module, positions })
    }

    /// Runs the kernels and waits for them. In the manifest's order, `addresses` are those of the buffers that are no
    /// temporaries, and `scalars` the bits of those that no step sets.
    ///
    /// # Safety
    ///
    /// Each address must be that of as many bytes as its buffer has, and a result's must be aligned to 64. Nothing else
    /// may use a written buffer meanwhile. Subscripts that depend on data or on sizes must be in range.
    pub unsafe fn run(&mut self, loaded: &mut Loaded, addresses: &[usize], scalars: &[i64]) -> Result<(), Error> {
        let Loaded { manifest, module, positions, buffers } = loaded;
        let given = manifest.scalars.iter().filter(|it| it.origin != ScalarOrigin::Step).map(|it| &it.name[..]);
        let owned = manifest.buffers.iter().filter(|it| it.origin != BufferOrigin::Temporary);
        if given.clone().count() != scalars.len() || owned.count() != addresses.len() {
            return Err(Error::Device("the arguments are not those of the manifest".to_owned()));
        }
        let scalars = given.zip(scalars.iter().copied()).collect();
        let mut call = Call { processor: self, manifest, module, positions, buffers, scalars };
        // SAFETY: the caller's promise.
        let outcome = unsafe { call.wrap(addresses) }.and_then(|()| call.steps(&manifest.steps));
        // Also after a failure, since the caller is about to free what queued kernels use.
        let waited = self.device.wait_eagerly();
        self.idle.extend(buffers.iter_mut().filter_map(|buffer| buffer.take_if(|it| it.address == 0)));
        outcome.and(waited)
    }

    /// The smallest idle temporary that has room. A new one replaces the largest, so growing sizes pile up nothing.
    fn temporary(&mut self, bytes: usize) -> Result<Held, Error> {
        self.idle.sort_by_key(|it| it.bytes);
        match self.idle.iter().position(|it| it.bytes >= bytes) {
            Some(position) => Ok(self.idle.remove(position)),
            None => {
                self.idle.pop();
                Ok(Held { memory: self.device.allocate(bytes, 0)?, address: 0, bytes })
            }
        }
    }
}

struct Call<'a> {
    processor: &'a mut Processor,
    manifest: &'a Manifest,
    module: &'a <OpenCl as Device>::Module,
    positions: &'a HashMap<String, usize>,
    buffers: &'a mut [Option<Held>],
    scalars: HashMap<&'a str, i64>,
}

impl<'a> Call<'a> {
    unsafe fn wrap(&mut self, addresses: &[usize]) -> Result<(), Error> {
        let owned = self.manifest.buffers.iter().enumerate().filter(|(_, it)| it.origin != BufferOrigin::Temporary);
        for ((position, buffer), &address) in owned.zip(addresses) {
            let bytes = self.evaluate(&buffer.bytes)?.max(0) as usize;
            if bytes == 0 {
                self.buffers[position] = Some(self.processor.temporary(0)?);
            } else if address == 0 {
                return Err(Error::Device(format!("{} has no memory", buffer.name)));
            } else if self.buffers[position].as_ref().is_none_or(|it| (it.address, it.bytes) != (address, bytes)) {
                // SAFETY: the memory is valid in this call, and a later one uses the wrapper only if it is again.
                let memory = unsafe { self.processor.device.wrap(address as *mut c_void, bytes) }?;
                self.buffers[position] = Some(Held { memory, address, bytes });
            }
        }
        Ok(())
    }

    fn evaluate(&self, formula: &Formula) -> Result<i64, Error> {
        let value = formula.evaluate(&|name| self.scalars.get(name).copied());
        value.ok_or_else(|| Error::Device("a size does not fit in 64 bits".to_owned()))
    }

    fn steps(&mut self, steps: &'a [Step]) -> Result<(), Error> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &'a Step) -> Result<(), Error> {
        match step {
            Step::Allocate { buffer } => {
                let position = self.positions[buffer];
                let bytes = self.evaluate(&self.manifest.buffers[position].bytes)?.max(0) as usize;
                if self.buffers[position].as_ref().is_none_or(|it| it.bytes < bytes) {
                    self.buffers[position] = Some(self.processor.temporary(bytes)?);
                }
            }
            Step::Launch { kernel, groups } => {
                if let groups @ 1.. = self.evaluate(groups)? {
                    self.launch(self.positions[kernel], groups as u64)?;
                }
            }
            Step::Loop { scalar, count, steps } => {
                for value in 0..self.evaluate(count)? {
                    self.scalars.insert(scalar, value);
                    self.steps(steps)?;
                }
            }
            Step::If { test, then, otherwise } => {
                self.steps(if self.evaluate(test)? >= 0 { then } else { otherwise })?
            }
            Step::Read { scalar, buffer } => {
                let position = self.positions[buffer];
                let element = scalar_type(&self.manifest.buffers[position].element);
                let mut bytes = [0; 8];
                let read = self.processor.device.read(memory(self.buffers, position), element.bytes())?;
                bytes[..read.len()].copy_from_slice(&read);
                self.scalars.insert(scalar, extended(element, u64::from_le_bytes(bytes)) as i64);
            }
        }
        Ok(())
    }

    fn launch(&mut self, kernel: usize, groups: u64) -> Result<(), Error> {
        let declared = &self.manifest.kernels[kernel];
        let buffers = declared.buffers.iter().map(|it| memory(self.buffers, self.positions[&it.name])).collect();
        let scalars = declared.scalars.iter().map(|it| (self.scalars[&it.name[..]] as u64, it.bytes)).collect();
        self.processor
            .device
            .launch(self.module, &Launch { kernel, groups, threads: declared.threads, buffers, scalars })
    }
}

fn memory(buffers: &[Option<Held>], position: usize) -> &Memory {
    &buffers[position].as_ref().expect("a buffer is allocated before its use").memory
}
