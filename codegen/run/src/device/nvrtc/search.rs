//! Where NVRTC 12 and 13 may lie: on the library path, in a CUDA toolkit, or among pip's packages.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Names one library, in place of the search.
pub const VARIABLE: &str = "FUSESCOPE_NVRTC";

/// A bare `libnvrtc.so` is never asked for: it may be of any version.
const NAMES: [&str; 2] =
    if cfg!(windows) { ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"] } else { ["libnvrtc.so.13", "libnvrtc.so.12"] };

/// Of two with the same major version, the earlier one is used.
pub fn candidates() -> Vec<PathBuf> {
    if let Some(path) = env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        return vec![path.into()];
    }
    let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let toolkits = named.chain(["/opt/cuda".into()]).chain(matching(Path::new("/usr/local"), "cuda*"));
    let packages =
        python_path().into_iter().flat_map(|it| ["cu13", "cuda_nvrtc"].map(|own| it.join("nvidia").join(own)));
    let inner: &[_] = if cfg!(windows) { &["bin", "bin/x64", "bin/x86_64"] } else { &["lib64", "lib"] };
    let folders = toolkits.chain(packages).flat_map(|root| inner.iter().map(move |it| root.join(it)));
    let files = folders.flat_map(|folder| NAMES.map(|name| folder.join(name)));
    NAMES.map(PathBuf::from).into_iter().chain(files.filter(|file| file.is_absolute() && file.exists())).collect()
}

/// NVRTC opens these by name alone, which finds them outside the library path only if they are loaded already.
pub fn companions(library: &Path) -> Vec<PathBuf> {
    let pattern = if cfg!(windows) { "nvrtc-builtins64_*.dll" } else { "libnvrtc-builtins.so.*" };
    library.parent().filter(|_| library.is_absolute()).map_or(Vec::new(), |folder| matching(folder, pattern))
}

fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    glob::glob(&format!("{folder}/{pattern}")).into_iter().flatten().flatten().collect()
}

/// The folders in which the user's Python looks for packages.
fn python_path() -> Vec<PathBuf> {
    let mut python = Command::new(if cfg!(windows) { "python" } else { "python3" });
    let output = python.args(["-X", "utf8", "-c", "import sys; print(*sys.path, sep='\\n')"]).output();
    output.map_or(Vec::new(), |output| String::from_utf8_lossy(&output.stdout).lines().map(PathBuf::from).collect())
}
