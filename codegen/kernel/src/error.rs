//! Why there is no kernel, or no result.

use fusescope_ir::source::Location;

/// A failure to emit or run. Kernels that run and give other values than the interpreter are no error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The MLIR text has errors, or the options do not pick exactly one of its functions.
    #[error("{0}")]
    Input(String),
    /// Nothing here can run the backend. The text says what to install.
    #[error("{0}")]
    NoDevice(String),
    /// The program, or its inputs, ask for what the backend or the device cannot do.
    #[error("{message}")]
    Refused {
        /// The cause, without the position.
        message: String,
        /// The operation at fault.
        at: Position,
    },
    /// The device's compiler or driver failed.
    #[error("{0}")]
    Device(String),
    /// The progress callback asked to stop.
    #[error("the run was cancelled")]
    Cancelled,
}

/// A place in the MLIR text, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// From the top of the file.
    pub line: u32,
    /// Where the operation's name starts.
    pub column: u32,
}

pub fn refused(at: Location, message: impl Into<String>) -> Error {
    Error::Refused { message: message.into(), at: Position { line: at.line, column: at.column } }
}
