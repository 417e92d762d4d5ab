//! Prints the CUDA of a file's one function: `cargo run -p fusescope-codegen --example emit samples/blur.mlir`.

use fusescope_analyzer::Options;
use fusescope_codegen::{Backend, EmitOptions, kernels};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name an MLIR file")?;
    let text = std::fs::read_to_string(path)?;
    let bundle = kernels(&text, &Options::default(), Backend::Cuda, &EmitOptions::default())?;
    print!("{}", bundle.source());
    Ok(())
}
