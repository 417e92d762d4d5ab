//! Reads text, within the size limit.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::Error;

/// The most bytes that one input may have.
pub const SIZE_LIMIT: u64 = 1 << 30;

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

/// A file past the limit is refused before any of it is read.
pub fn read_source(path: &Path) -> Result<String, Error> {
    let file = File::open(path)?;
    match file.metadata()?.len() {
        size if size > SIZE_LIMIT => Err(Error::TooLarge),
        size => read(file, size as usize),
    }
}

/// Reads a stream, and stops as soon as it passes the limit.
pub fn read_source_from(stream: impl Read) -> Result<String, Error> {
    read(stream, 0)
}

fn read(stream: impl Read, expected: usize) -> Result<String, Error> {
    // A vector that grows holds its old bytes and their copy at once.
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected).map_err(io::Error::other)?;
    stream.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > SIZE_LIMIT {
        return Err(Error::TooLarge);
    }
    if bytes.starts_with(BYTECODE_MAGIC) {
        return Err(Error::Bytecode);
    }
    // Text that needs no decoding is not copied.
    match encoding_rs::UTF_8.decode(&bytes).0 {
        Cow::Borrowed(text) => {
            bytes.drain(..bytes.len() - text.len());
            Ok(String::from_utf8(bytes).map_err(io::Error::other)?)
        }
        Cow::Owned(text) => Ok(text),
    }
}
