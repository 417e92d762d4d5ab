//! Reads text, within the size limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::Error;

/// The most bytes that one input may have.
pub const SIZE_LIMIT: u64 = 1 << 30;

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

/// A file past the limit is refused before any of it is read.
pub fn read_source(path: &Path) -> Result<String, Error> {
    let file = File::open(path)?;
    if file.metadata()?.len() > SIZE_LIMIT {
        return Err(Error::TooLarge);
    }
    read_source_from(file)
}

/// Reads a stream, and stops as soon as it passes the limit.
pub fn read_source_from(stream: impl Read) -> Result<String, Error> {
    let mut bytes = Vec::new();
    stream.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > SIZE_LIMIT {
        return Err(Error::TooLarge);
    }
    if bytes.starts_with(BYTECODE_MAGIC) {
        return Err(Error::Bytecode);
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
