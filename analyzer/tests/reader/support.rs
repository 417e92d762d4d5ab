//! The shared files and the outside tools, where they are present.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn shared() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared")
}

/// The name and text of each MLIR file under a folder.
pub fn files(folder: &Path) -> Vec<(String, String)> {
    let Ok(entries) = folder.read_dir() else {
        eprintln!("skipped: {} is absent", folder.display());
        return Vec::new();
    };
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: PathBuf| match path.extension() {
        Some(extension) if extension == "mlir" => vec![(path.display().to_string(), std::fs::read_to_string(path).unwrap())],
        _ if path.is_dir() => files(&path),
        _ => Vec::new(),
    };
    paths.into_iter().flat_map(read).collect()
}

pub fn saved(text: &str) -> tempfile::NamedTempFile {
    let mut file = tempfile::Builder::new().suffix(".mlir").tempfile().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

/// What `mlir-opt-22` prints, or its errors. `None` if it is not installed.
pub fn mlir_opt(text: &str, flags: &[&str]) -> Option<Result<String, String>> {
    let file = saved(text);
    let mut command = Command::new("mlir-opt-22");
    let output = command.args(["--split-input-file", "--allow-unregistered-dialect"]).args(flags).arg(file.path()).output();
    let output = output.inspect_err(|_| eprintln!("skipped: mlir-opt-22 is absent")).ok()?;
    let printed = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Some(if output.status.success() { Ok(printed(&output.stdout)) } else { Err(printed(&output.stderr)) })
}
