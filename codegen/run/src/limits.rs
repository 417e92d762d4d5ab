//! Holds a manifest against what a device has, before anything is compiled or allocated.

use fusescope_manifest::{Feature, Manifest};
use fusescope_words as words;

use crate::device::Device;

/// Sizes that only the run can tell count as nothing.
pub fn check(device: &impl Device, manifest: &Manifest, value_of: &impl Fn(&str) -> Option<i64>) -> Result<(), String> {
    let (name, limits) = (&device.info().name, device.limits());
    if let Some(feature) = manifest.features.iter().find(|feature| !limits.features.contains(feature)) {
        let what = if *feature == Feature::F64 { "f64" } else { "64-bit integers" };
        return Err(format!("the kernels need {what}, which {name} lacks"));
    }
    for kernel in &manifest.kernels {
        let demands = [
            (u64::from(kernel.threads), limits.threads, "threads in a work-group"),
            (kernel.shared_bytes, limits.shared_bytes, "bytes of shared memory"),
            (kernel.buffers.len() as u64, limits.bindings as u64, "buffers"),
        ];
        if let Some((needs, has, what)) = demands.iter().find(|(needs, has, _)| needs > has) {
            let line = kernel.lines.first().unwrap_or(&0);
            return Err(format!("the kernel from line {line} needs {needs} {what}, and {name} allows {has}"));
        }
    }
    let mut total = 0u64;
    for buffer in &manifest.buffers {
        let bytes = buffer.bytes.evaluate(value_of).unwrap_or(0).max(0) as u64;
        if bytes > limits.buffer_bytes {
            let (held, needs, has) =
                (words::joined(&buffer.holds), words::bytes(bytes), words::bytes(limits.buffer_bytes));
            return Err(format!("{held} needs {needs}, and {name} allows {has} in one buffer"));
        }
        total = total.saturating_add(bytes);
    }
    match device.info().memory.filter(|memory| total > *memory) {
        Some(has) => {
            Err(format!("the run needs {} of memory, and {name} has {}", words::bytes(total), words::bytes(has)))
        }
        None => Ok(()),
    }
}
