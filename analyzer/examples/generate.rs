//! Writes seeded test programs to a folder, one `SEED.mlir` each.

use std::path::Path;

use fusescope_generate::{Features, module_program, program_with, tensor_program};

const USAGE: &str = "usage: generate FOLDER FIRST_SEED COUNT [constant] [direct] [out-of-bounds] [tensors|modules]";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, first, count, modes @ ..] = &arguments[..] else { return Err(USAGE.into()) };
    let mut features = Features::default();
    let mut other: Option<fn(u64) -> String> = None;
    for mode in modes {
        match mode.as_str() {
            "constant" => features.symbols = false,
            "direct" => features.indirection = false,
            "out-of-bounds" => features.out_of_bounds = true,
            "tensors" => other = Some(tensor_program),
            "modules" => other = Some(module_program),
            _ => return Err(USAGE.into()),
        }
    }
    std::fs::create_dir_all(folder)?;
    for seed in (first.parse()?..).take(count.parse()?) {
        let text = other.map_or_else(|| program_with(seed, features), |generate| generate(seed));
        std::fs::write(Path::new(folder).join(format!("{seed}.mlir")), text)?;
    }
    Ok(())
}
