use clap::Args;
use fusescope_codegen::{Availability, DeviceInfo};
use fusescope_words::{bytes, printable};

use super::TextOrJson;
use crate::console;
use crate::failure::Result;

/// List the devices that can run kernels, and what to install for the rest
#[derive(Args)]
#[command(after_help = "Example:\n  fusescope devices")]
pub struct Devices {
    /// How to print each target's devices
    #[arg(long, default_value = "text")]
    format: TextOrJson,
}

impl Devices {
    pub fn execute(self) -> Result {
        fusescope_codegen::devices().iter().try_for_each(|found| {
            console::print(&match self.format {
                TextOrJson::Text => text(found),
                TextOrJson::Json => console::json_line(found),
            })
        })
    }
}

fn text(found: &Availability) -> String {
    let lines = found.devices.iter().enumerate().map(|(number, device)| format!("{number}: {}", describe(device)));
    let lines = lines.chain(found.advice.iter().map(|advice| format!("none: {advice}")));
    lines.map(|line| format!("{:<8}{line}\n", found.target)).collect()
}

fn describe(device: &DeviceInfo) -> String {
    let kind = if device.is_cpu { "CPU" } else { "GPU" };
    let memory = device.memory.map(|size| format!(", {}", bytes(size))).unwrap_or_default();
    format!("{} ({kind}{memory})", printable(&device.name))
}
