//! Writes seeded test programs to a folder, one `SEED.mlir` each.

use std::path::Path;

use fusescope_generate::{Features, program_with, tensor_program};

const USAGE: &str = "usage: generate FOLDER FIRST_SEED COUNT [constant] [direct] [out-of-bounds] [tensors]";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, first, count, modes @ ..] = &arguments[..] else { return Err(USAGE.into()) };
    let (mut features, mut on_tensors) = (Features::default(), false);
    for mode in modes {
        match mode.as_str() {
            "constant" => features.symbols = false,
            "direct" => features.indirection = false,
            "out-of-bounds" => features.out_of_bounds = true,
            "tensors" => on_tensors = true,
            _ => return Err(USAGE.into()),
        }
    }
    std::fs::create_dir_all(folder)?;
    for seed in (first.parse()?..).take(count.parse()?) {
        let text = if on_tensors { tensor_program(seed) } else { program_with(seed, features) };
        std::fs::write(Path::new(folder).join(format!("{seed}.mlir")), text)?;
    }
    Ok(())
}
