//! The one way in which files are written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// Replaces a file's content, so that a crash or a full disk leaves either all of the old or all of the new.
///
/// The file keeps its permissions, and a symbolic link to it stays a link. A device or a pipe is written in place.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_pieces_atomically(path, &[bytes])
}

pub fn write_pieces_atomically(path: &Path, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let fill = |file: &mut File| pieces.iter().try_for_each(|piece| file.write_all(piece.as_ref()));
    let permissions = match fs::metadata(path) {
        Ok(existing) if !existing.is_file() => return fill(&mut File::create(path)?),
        Ok(existing) if existing.permissions().readonly() => {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
        }
        Ok(existing) => Some(existing.permissions()),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = follow_links(std::path::absolute(path)?);
    let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
    // `create_new` obeys the umask, which tempfile's own private files would not.
    let mut draft = tempfile::Builder::new().prefix(".fusescope-").make_in(folder, |path| File::create_new(path))?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    fill(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    // The new content is in place by now, and not every file system can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet. `metadata` has ruled out a cycle.
fn follow_links(mut path: PathBuf) -> PathBuf {
    while let Ok(next) = fs::read_link(&path) {
        path.pop();
        path.push(next);
    }
    path
}
