//! Advises on a file and fuses it: `cargo run -p fusescope-analyzer --example advise samples/blur.mlir`.

use fusescope_analyzer::{Options, analyze, fuse};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name an MLIR file")?;
    let text = std::fs::read_to_string(&path)?;
    let options = Options::default();

    let report = analyze(&path, &text, &options);
    for diagnostic in &report.diagnostics {
        eprintln!("{}", diagnostic.render(&path, &text, false));
    }
    for function in &report.functions {
        for it in &function.candidates {
            let why = it.reason.as_deref().unwrap_or("nothing has to change");
            println!("{} -> {} at depth {} is {}: {why}", it.source, it.destination, it.depth, it.verdict);
        }
    }

    print!("{}", fuse(&text, &options).text.ok_or("the file has errors")?);
    Ok(())
}
