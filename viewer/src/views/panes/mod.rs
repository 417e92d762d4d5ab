//! The source and the code that is made from it, side by side.

mod generated;
mod listing;
mod source;

pub use generated::GeneratedPane;
pub use listing::kernel_error;
pub use source::SourcePane;
