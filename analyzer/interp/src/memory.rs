//! The buffers of a run.

use std::borrow::Cow;

use fusescope_ir::{BufferId, BufferKind, Id, Index, Output, Program};

use super::number::truncate;
use super::{Argument, Array, Inputs, RunError, RunErrorKind, host};

pub struct Memory<'a> {
    program: &'a Program,
    inputs: &'a Inputs,
    stores: Vec<Store<'a>>,
}

#[derive(Clone, Default)]
pub struct Store<'a> {
    pub shape: Vec<usize>,
    /// A buffer made inside a batched loop has a copy of each element for each lane, side by side.
    pub copies: usize,
    bits: u32,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Memory<'a> {
    pub fn new(program: &'a Program, inputs: &'a Inputs) -> Self {
        Self { program, inputs, stores: vec![Store::default(); program.buffers.len()] }
    }

    pub fn store(&mut self, buffer: BufferId) -> &mut Store<'a> {
        &mut self.stores[buffer.position()]
    }

    /// Gives a buffer its initial contents.
    pub fn create(&mut self, id: BufferId, values: &[i64]) -> Result<(), RunError> {
        let buffer = &self.program.buffers[id];
        let lacking = |kind, why: &str| RunError::new(kind, buffer.at, format!("cannot read {}: {why}", buffer.name));
        let bytes = match &buffer.kind {
            BufferKind::Local | BufferKind::Register => return self.allocate(id, 1, values),
            BufferKind::Foreign => return Err(lacking(RunErrorKind::Opaque, "an opaque operation makes it")),
            _ if let Some(seeded) = buffer.elided().and_then(|name| self.inputs.constants.get(name)) => {
                Cow::Borrowed(&seeded.bytes[..])
            }
            BufferKind::Initialized(contents) => {
                Cow::Owned(contents.decode().map_err(|why| lacking(RunErrorKind::Input, &why))?)
            }
            BufferKind::Argument(position) => match &self.inputs.arguments[*position] {
                Argument::Array(array) => Cow::Borrowed(&array.bytes[..]),
                _ => return Err(lacking(RunErrorKind::Input, "it has no data")),
            },
        };
        let shape = extents(self.program, id, &buffer.shape, values).collect::<Result<Vec<_>, _>>()?;
        if bytes.len() as u128 != host::bytes(buffer.element, shape.iter().copied()) {
            return Err(lacking(RunErrorKind::Input, "its data does not fit its shape"));
        }
        *self.store(id) = Store { shape, copies: 1, bits: buffer.element.bits(), bytes };
        Ok(())
    }

    /// Makes a buffer anew, with every cell unwritten.
    pub fn allocate(&mut self, id: BufferId, copies: usize, values: &[i64]) -> Result<(), RunError> {
        let buffer = &self.program.buffers[id];
        let store = &mut self.stores[id.position()];
        store.shape.clear();
        for extent in extents(self.program, id, &buffer.shape, values) {
            store.shape.push(extent?);
        }
        let size = host::bytes(buffer.element, store.shape.iter().copied().chain([copies]));
        let bytes = store.bytes.to_mut();
        if size > bytes.capacity() as u128 {
            host::require(size, buffer.at)?;
        }
        bytes.clear();
        bytes.resize(size as usize, self.inputs.unwritten);
        (store.copies, store.bits) = (copies, buffer.element.bits());
        Ok(())
    }

    pub fn free(&mut self, buffer: BufferId) {
        *self.store(buffer) = Store::default();
    }

    pub fn copy(&self, result: &Output, values: &[i64]) -> Result<Array, RunError> {
        Ok(Array {
            element: self.program.buffers[result.buffer].element,
            shape: extents(self.program, result.buffer, &result.shape, values).collect::<Result<_, _>>()?,
            bytes: self.stores[result.buffer.position()].bytes.to_vec(),
        })
    }

    pub fn take(&mut self, buffer: BufferId) -> Array {
        let Store { shape, bytes, .. } = std::mem::take(self.store(buffer));
        Array { element: self.program.buffers[buffer].element, shape, bytes: bytes.into_owned() }
    }
}

fn extents(
    program: &Program,
    buffer: BufferId,
    shape: &[Index],
    values: &[i64],
) -> impl Iterator<Item = Result<usize, RunError>> {
    shape.iter().map(move |extent| {
        let value = extent.evaluate(&|var| Some(values[var.position()]));
        value.and_then(|value| value.try_into().ok()).ok_or_else(|| {
            let buffer = &program.buffers[buffer];
            let value = value.map_or("too large".to_owned(), |value| value.to_string());
            let message = format!("the extent {} of {} is {value}", program.index_text(extent), buffer.name);
            RunError::new(RunErrorKind::Undefined, buffer.at, message)
        })
    })
}

impl Store<'_> {
    /// Reads the cells at `first`, `first + stride`, and so on.
    pub fn read(&self, first: usize, stride: isize, values: &mut [u64]) {
        match self.bits {
            64 => read::<8>(&self.bytes, first, stride, values),
            32 => read::<4>(&self.bytes, first, stride, values),
            bits => {
                match bits {
                    ..=8 => read::<1>(&self.bytes, first, stride, values),
                    9..=16 => read::<2>(&self.bytes, first, stride, values),
                    17..=32 => read::<4>(&self.bytes, first, stride, values),
                    _ => read::<8>(&self.bytes, first, stride, values),
                }
                values.iter_mut().for_each(|value| *value = truncate(*value, bits));
            }
        }
    }

    pub fn write(&mut self, first: usize, stride: isize, values: &[u64]) {
        let bytes = self.bytes.to_mut();
        match self.bits {
            ..=8 => write::<1>(bytes, first, stride, values),
            9..=16 => write::<2>(bytes, first, stride, values),
            17..=32 => write::<4>(bytes, first, stride, values),
            _ => write::<8>(bytes, first, stride, values),
        }
    }
}

fn read<const N: usize>(bytes: &[u8], first: usize, stride: isize, values: &mut [u64]) {
    let (cells, _) = bytes.as_chunks::<N>();
    let widen = |cell: &[u8; N]| {
        let mut wide = [0; 8];
        wide[..N].copy_from_slice(cell);
        u64::from_le_bytes(wide)
    };
    match stride {
        0 => values.fill(widen(&cells[first])),
        1 => values.iter_mut().zip(&cells[first..]).for_each(|(value, cell)| *value = widen(cell)),
        _ => {
            for (lane, value) in values.iter_mut().enumerate() {
                *value = widen(&cells[first.wrapping_add_signed(lane as isize * stride)]);
            }
        }
    }
}

fn write<const N: usize>(bytes: &mut [u8], first: usize, stride: isize, values: &[u64]) {
    let (cells, _) = bytes.as_chunks_mut::<N>();
    let narrow = |cell: &mut [u8; N], value: &u64| cell.copy_from_slice(&value.to_le_bytes()[..N]);
    if stride == 1 {
        return cells[first..].iter_mut().zip(values).for_each(|(cell, value)| narrow(cell, value));
    }
    for (lane, value) in values.iter().enumerate() {
        narrow(&mut cells[first.wrapping_add_signed(lane as isize * stride)], value);
    }
}
