//! The source and the code that is made from it, side by side.

mod generated;
mod listing;
mod source;

pub use generated::GeneratedPane;
pub use listing::{emitted, printed};
pub use source::SourcePane;
