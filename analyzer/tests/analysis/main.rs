//! The library as its users call it: text in, reports and explanations out.

mod decisions;
mod exactness;
mod explanations;
mod findings;
mod formats;
mod page;
mod released;
mod rescaling;
mod splitting;
mod summary;
mod support;
mod time;
