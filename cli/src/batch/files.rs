//! Finds the inputs that paths name.

use std::path::PathBuf;

use fusescope_analysis::session::is_mlir_path;
use walkdir::WalkDir;

use crate::input::is_standard_input;

pub struct Entry {
    pub path: PathBuf,
    /// Why there is nothing to read at `path`.
    pub problem: Option<String>,
}

/// Each input once, in the byte order of the paths, which is also that of `LC_ALL=C sort`.
pub fn find(paths: &[PathBuf]) -> Vec<Entry> {
    let mut entries = Vec::new();
    for path in paths {
        if is_standard_input(path) || !path.is_dir() {
            entries.push(Entry { path: path.clone(), problem: None });
            continue;
        }
        let before = entries.len();
        entries.extend(WalkDir::new(path).follow_links(true).into_iter().filter_map(entry_of));
        if entries.len() == before {
            entries.push(Entry { path: path.clone(), problem: Some("there is no .mlir file in this folder".into()) });
        }
    }
    entries.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    entries.dedup_by(|a, b| a.path == b.path);
    entries
}

fn entry_of(found: walkdir::Result<walkdir::DirEntry>) -> Option<Entry> {
    match found {
        Ok(entry) => (entry.file_type().is_file() && is_mlir_path(entry.path()))
            .then(|| Entry { path: entry.into_path(), problem: None }),
        // A link back to a folder above, or a broken link to something else, hides no input.
        Err(error) => {
            let (path, cause) = (error.path()?, error.io_error()?);
            (is_mlir_path(path) || path.is_dir())
                .then(|| Entry { path: path.to_owned(), problem: Some(cause.to_string()) })
        }
    }
}
