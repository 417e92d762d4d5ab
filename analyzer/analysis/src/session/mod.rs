//! Sessions, and the reading and writing of files: the only part of this crate that touches the disk.

mod atomic;
mod input;
mod numbering;
mod stored;

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

pub use atomic::{write_atomically, write_pieces_atomically};
pub use input::{SIZE_LIMIT, read_source, read_source_from};
pub use stored::VERSION;

use crate::Options;
use numbering::Renumbering;
use stored::Stored;

/// The inputs and decisions of one piece of work. Results are never stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    /// The file that `source` came from. It need not exist.
    pub path: Option<PathBuf>,
    pub source: String,
    pub options: Options,
    pub view: View,
    /// The text in the session file, if [`Session::load`] found that `path` has changed since and read that instead.
    pub superseded: Option<String>,
}

/// What the viewer was showing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    /// The function's position in the file.
    pub function: usize,
    pub tab: String,
    /// Which generated code is shown.
    pub code: String,
    pub nest: Option<usize>,
    /// Source, destination and depth.
    pub candidate: Option<(usize, usize, usize)>,
    /// Whether the candidate's iterations are drawn after its repair; `None` to follow the plan.
    pub repaired: Option<bool>,
    pub filter: String,
    /// Groups that were folded or unfolded by hand, each by its last nest.
    pub flipped_groups: Vec<usize>,
    /// The graph's x, y and zoom.
    pub camera: Option<(f32, f32, f32)>,
    /// The selected group, by one of its nests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<usize>,
    /// Whether the graph draws repeated layers once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folds_repeats: Option<bool>,
}

/// Why a file could not be read or written. The message leaves it to the caller to name the file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "the input is larger than the limit of 1 GiB; `mlir-opt --mlir-elide-elementsattrs-if-larger=16` drops weights"
    )]
    TooLarge,
    #[error("this is MLIR bytecode, not text; `mlir-opt FILE -o text.mlir` turns it into text")]
    Bytecode,
    #[error("the session has format version {0}, and this fusescope reads up to version {VERSION}; upgrade fusescope")]
    Newer(u64),
    #[error("the session is damaged at line {line}, column {column}: {cause}")]
    Damaged { line: usize, column: usize, cause: String },
    #[error("not overwritten, because {0}")]
    Protected(Box<Error>),
}

impl Session {
    pub fn new(path: Option<PathBuf>, source: String, options: Options) -> Self {
        Self { path, source, options, view: View::default(), superseded: None }
    }

    /// Opens a saved session, or starts one on an MLIR file.
    ///
    /// A saved session follows its source file where that has changed, unless it holds edits of its own.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let text = read_source(path)?;
        if !is_session_path(path) {
            return Ok(Self::new(Some(path.to_owned()), text, Options::default()));
        }
        let stored = Stored::parse(&text)?;
        let source_path = stored.path.map(|source| path.parent().unwrap_or(path).join(source));
        let current = source_path.as_deref().filter(|_| !stored.edited).and_then(text_on_disk);
        let mut session = Self::new(source_path, stored.source.join("\n"), stored.options);
        session.view = stored.view;
        if stored.numbering.is_none_or(|numbering| numbering < numbering::CURRENT)
            && let Some(renumbering) = session.renumbering()
        {
            renumbering.apply(&mut session.options, &mut session.view);
        }
        if let Some(current) = current.filter(|current| *current != session.source) {
            session.superseded = Some(std::mem::replace(&mut session.source, current));
        }
        Ok(session)
    }

    fn renumbering(&self) -> Option<Renumbering> {
        Renumbering::new(&self.source, &self.options, &self.view)
    }

    /// Saves atomically. Only a session that this version can read is ever replaced.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        if fs::metadata(path).is_ok_and(|existing| existing.is_file() && existing.len() > 0) {
            read_source(path).and_then(|text| Stored::parse(&text)).map_err(|why| Error::Protected(Box::new(why)))?;
        }
        let text = Stored {
            version: VERSION,
            path: self.path.as_deref().map(|source| portable_path(source, path)).transpose()?,
            edited: self.path.as_deref().and_then(text_on_disk).is_some_and(|current| current != self.source),
            numbering: self.renumbering().map(|_| numbering::CURRENT),
            options: self.options.clone(),
            view: self.view.clone(),
            source: self.source.split('\n').map(str::to_owned).collect(),
        }
        .print()?;
        if text.len() as u64 > SIZE_LIMIT {
            return Err(Error::TooLarge);
        }
        Ok(write_atomically(path, text.as_bytes())?)
    }
}

/// Whether a path names a saved session and not MLIR text.
pub fn is_session_path(path: &Path) -> bool {
    has_extension(path, "ron")
}

/// Whether a path names MLIR text by its extension.
pub fn is_mlir_path(path: &Path) -> bool {
    has_extension(path, "mlir")
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Someone else's session may name a pipe, or a private file that a save would then copy into it.
fn text_on_disk(path: &Path) -> Option<String> {
    (is_mlir_path(path) && path.is_file()).then(|| read_source(path).ok())?
}

/// Relative to the session's folder if the source is under it, so that the two can move together.
fn portable_path(source: &Path, session: &Path) -> io::Result<String> {
    let (source, session) = (std::path::absolute(source)?, std::path::absolute(session)?);
    let inside = session.parent().and_then(|folder| source.strip_prefix(folder).ok());
    Ok(inside.unwrap_or(&source).to_string_lossy().into_owned())
}
