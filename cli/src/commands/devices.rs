use std::path::PathBuf;

use clap::Args;
use fusescope_codegen::{Availability, Backend, DeviceInfo};
use fusescope_words::{bytes, printable};

use super::{TextOrJson, kernels, write_file};
use crate::console;
use crate::failure::{Failure, Result};

/// List the devices that can run kernels, and what to install for the rest
#[derive(Args)]
#[command(after_help = "Examples:\n  fusescope devices\n  fusescope devices --measure -o machine.json")]
pub struct Devices {
    /// How to print each target's devices
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    /// Measure a device in place of listing them, and print the JSON that --machine reads
    #[arg(long)]
    measure: bool,
    /// The language to measure in [default: that of the best device present]
    #[arg(long, requires = "measure", value_parser = kernels::backends())]
    target: Option<Backend>,
    /// The device to measure, by its number in the list
    #[arg(long, requires = "measure", value_name = "N", default_value_t = 0)]
    device: usize,
    /// The file to write the measurement to [default: standard output]
    #[arg(short, long, requires = "measure", value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Devices {
    pub fn execute(self) -> Result {
        if self.measure {
            return self.measure();
        }
        fusescope_codegen::devices().iter().try_for_each(|found| {
            console::print(&match self.format {
                TextOrJson::Text => text(found),
                TextOrJson::Json => console::json_line(found),
            })
        })
    }

    fn measure(&self) -> Result {
        let measured = kernels::with_progress(|show| fusescope_run::measure(self.target, self.device, show));
        let hardware = measured.map_err(|error| Failure::Unavailable(error.to_string()))?;
        let json = serde_json::to_string_pretty(&hardware).expect("it is plain data") + "\n";
        match self.output.as_deref().filter(|path| path.as_os_str() != "-") {
            Some(path) => write_file(path, json),
            None => console::print(&json),
        }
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
