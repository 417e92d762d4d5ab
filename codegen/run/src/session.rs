//! Launches kernels from their manifest alone.

use std::borrow::Cow;
use std::collections::HashMap;

use fusescope_emit::{Constant, Emitted};
use fusescope_interp::{Argument, Array, Inputs, Outputs};
use fusescope_ir::ScalarType;
use fusescope_ir::source::Location;
use fusescope_kernel::{Error, refused};
use fusescope_manifest::{Buffer, BufferOrigin, Formula, Kernel, Manifest, Names, ScalarOrigin, Step, scalar_type};
use fusescope_words::joined;

use crate::device::{Device, Launch};

/// One function's kernels on a device, with their buffers.
pub struct Session<'a, D: Device> {
    emitted: &'a Emitted,
    names: Names<'a>,
    /// By their files.
    constants: HashMap<&'a str, &'a Constant>,
    inputs: &'a Inputs,
    /// The function, for what no one operation is to blame for.
    at: Location,
    module: D::Module,
    /// The bits of each. An integer has its sign extended.
    scalars: HashMap<&'a str, u64>,
    /// With their sizes.
    buffers: HashMap<&'a str, (D::Buffer, usize)>,
}

/// Stands between a session and its device, and makes each launch.
pub type Launcher<'a, D> =
    &'a mut dyn FnMut(&mut D, &<D as Device>::Module, &Launch<<D as Device>::Buffer>) -> Result<(), Error>;

impl<'a, D: Device> Session<'a, D> {
    pub fn new(device: &mut D, emitted: &'a Emitted, inputs: &'a Inputs, at: Location) -> Result<Self, Error> {
        let manifest = &emitted.manifest;
        check_limits(device, emitted, inputs, at)?;
        let scalars = given_scalars(manifest, inputs);
        let module = device.compile(manifest, &emitted.source())?;
        let constants = emitted.constants.iter().map(|it| (&it.file[..], it)).collect();
        let mut session =
            Self { emitted, names: manifest.names(), constants, inputs, at, module, scalars, buffers: HashMap::new() };
        for buffer in &manifest.buffers {
            if let Some(contents) = session.contents(buffer)? {
                // One elided name may stand for constants of different sizes, and a kernel would leave the smaller.
                if buffer.bytes.as_number().is_some_and(|bytes| bytes as usize != contents.len()) {
                    return Err(refused(at, format!("the data of {} does not fit its shape", joined(&buffer.holds))));
                }
                let mut memory = device.allocate(contents.len(), 0)?;
                device.write(&mut memory, &contents)?;
                session.buffers.insert(&buffer.name, (memory, contents.len()));
            }
        }
        Ok(session)
    }

    pub fn manifest(&self) -> &'a Manifest {
        &self.emitted.manifest
    }

    /// What a buffer holds before the function starts, if anything.
    fn contents(&self, buffer: &Buffer) -> Result<Option<Cow<'a, [u8]>>, Error> {
        let given = match &buffer.origin {
            BufferOrigin::Argument { argument, .. } => match self.inputs.arguments.get(*argument) {
                Some(Argument::Array(array)) => Some(array),
                _ => None,
            },
            BufferOrigin::Constant { file } if let Some(name) = self.emitted.elided.get(file) => {
                self.inputs.constants.get(name)
            }
            BufferOrigin::Constant { file } => {
                return self.constants.get(&file[..]).map(|it| Ok(it.decoded()?.contents.into())).transpose();
            }
            BufferOrigin::Result | BufferOrigin::Temporary => None,
        };
        Ok(given.map(|array| Cow::from(&array.bytes[..])))
    }

    /// Undoes what a run has changed of the data that the next one reads.
    pub fn restore(&mut self, device: &mut D) -> Result<(), Error> {
        for buffer in self.manifest().buffers.iter().filter(|buffer| buffer.read && buffer.written) {
            if let Some((contents, (memory, _))) = self.contents(buffer)?.zip(self.buffers.get_mut(&buffer.name[..])) {
                device.write(memory, &contents)?;
            }
        }
        Ok(())
    }

    pub fn run(&mut self, device: &mut D) -> Result<(), Error> {
        self.run_through(device, &mut |device, module, launch| device.launch(module, launch))
    }

    pub fn run_through(&mut self, device: &mut D, launcher: Launcher<D>) -> Result<(), Error> {
        self.steps(device, &self.manifest().steps, launcher)
    }

    fn evaluate(&self, formula: &Formula) -> Result<i64, Error> {
        let value = formula.evaluate(&|name| self.scalars.get(name).map(|bits| *bits as i64));
        value.ok_or_else(|| refused(self.at, "a size does not fit in 64 bits"))
    }

    fn steps(&mut self, device: &mut D, steps: &'a [Step], launcher: Launcher<D>) -> Result<(), Error> {
        steps.iter().try_for_each(|step| self.step(device, step, launcher))
    }

    fn step(&mut self, device: &mut D, step: &'a Step, launcher: Launcher<D>) -> Result<(), Error> {
        match step {
            Step::Allocate { buffer } => {
                let bytes = self.evaluate(&self.names.buffer(buffer).bytes)?.max(0) as usize;
                if self.buffers.get(&buffer[..]).is_none_or(|(_, size)| *size < bytes) {
                    self.buffers.insert(buffer, (device.allocate(bytes, self.inputs.unwritten)?, bytes));
                }
            }
            Step::Launch { kernel, groups } => {
                if let groups @ 1.. = self.evaluate(groups)? {
                    launcher(device, &self.module, &self.launch(kernel, groups as u64)?)?;
                }
            }
            Step::Loop { scalar, count, steps } => {
                for value in 0..self.evaluate(count)? {
                    self.scalars.insert(scalar, value as u64);
                    self.steps(device, steps, launcher)?;
                }
            }
            Step::If { test, then, otherwise } => {
                self.steps(device, if self.evaluate(test)? >= 0 { then } else { otherwise }, launcher)?
            }
            Step::Read { scalar, buffer } => {
                let array = self.read(device, self.names.buffer(buffer), &[])?;
                self.scalars.insert(scalar, extended(array.element, array.bits(0)));
            }
        }
        Ok(())
    }

    fn launch(&self, name: &str, groups: u64) -> Result<Launch<'_, D::Buffer>, Error> {
        let kernel = self.names.position_of_kernel(name);
        let Kernel { threads, buffers, scalars, .. } = self.names.kernel(name);
        let scalars = scalars.iter().map(|argument| {
            let bits = self.scalars[&argument.name[..]];
            if argument.bytes == 4
                && self.names.scalar(&argument.name).ty == "index"
                && i32::try_from(bits as i64).is_err()
            {
                let message = format!("{} is {}, and this target's indices have 32 bits", argument.name, bits as i64);
                return Err(refused(self.at, message));
            }
            Ok((bits, argument.bytes))
        });
        let buffers = buffers.iter().map(|binding| &self.buffers[&binding.name[..]].0).collect();
        Ok(Launch { kernel, groups, threads: *threads, buffers, scalars: scalars.collect::<Result<_, _>>()? })
    }

    fn read(&self, device: &mut D, buffer: &Buffer, shape: &[Formula]) -> Result<Array, Error> {
        let shape =
            shape.iter().map(|extent| Ok(self.evaluate(extent)?.max(0) as usize)).collect::<Result<Vec<_>, _>>()?;
        let element = scalar_type(&buffer.element);
        let bytes =
            device.read(&self.buffers[&buffer.name[..]].0, shape.iter().product::<usize>() * element.bytes())?;
        Ok(Array { element, shape, bytes })
    }

    pub fn outputs(&self, device: &mut D) -> Result<Outputs, Error> {
        let manifest = self.manifest();
        let mut arguments = vec![None; self.inputs.arguments.len()];
        for buffer in &manifest.buffers {
            if let BufferOrigin::Argument { argument, memref: true } = buffer.origin {
                arguments[argument] = Some(self.read(device, buffer, &buffer.shape)?);
            }
        }
        let results =
            manifest.results.iter().map(|result| self.read(device, self.names.buffer(&result.buffer), &result.shape));
        Ok(Outputs { arguments, results: results.collect::<Result<_, _>>()?, ..Outputs::default() })
    }

    /// The bytes of every input that is read and every output that is written.
    pub fn least_traffic(&self) -> u64 {
        let visible = self.manifest().buffers.iter().filter(|buffer| buffer.origin != BufferOrigin::Temporary);
        let traffic = visible.map(|buffer| {
            let is_input = buffer.read && buffer.origin != BufferOrigin::Result;
            let bytes = self.buffers.get(&buffer.name[..]).map_or(0, |(_, bytes)| *bytes as u64);
            bytes * (u64::from(is_input) + u64::from(buffer.written))
        });
        traffic.sum()
    }
}

/// Fails if the device lacks something that the kernels need for these inputs.
pub fn check_limits(device: &impl Device, emitted: &Emitted, inputs: &Inputs, at: Location) -> Result<(), Error> {
    let scalars = given_scalars(&emitted.manifest, inputs);
    let value_of = |name: &str| scalars.get(name).map(|bits| *bits as i64);
    super::limits::check(device, &emitted.manifest, &value_of).map_err(|message| refused(at, message))
}

fn given_scalars<'a>(manifest: &'a Manifest, inputs: &Inputs) -> HashMap<&'a str, u64> {
    let scalars = manifest.scalars.iter().filter_map(|scalar| {
        let bits = match (scalar.origin, scalar.origin.argument().and_then(|it| inputs.arguments.get(it))?) {
            (ScalarOrigin::Extent { dimension, .. }, Argument::Array(array)) => *array.shape.get(dimension)? as u64,
            (_, Argument::Scalar(bits)) => extended(scalar_type(&scalar.ty), *bits),
            _ => return None,
        };
        Some((&scalar.name[..], bits))
    });
    scalars.collect()
}

pub fn extended(ty: ScalarType, bits: u64) -> u64 {
    let spare = if ty.is_float() { 0 } else { 64 - ty.bits() };
    ((bits << spare) as i64 >> spare) as u64
}
