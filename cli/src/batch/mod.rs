//! What `analyze` needs for many files: finding them, working on them in parallel, and judging the results.

pub mod baseline;
pub mod files;
pub mod ordered;
pub mod summary;
