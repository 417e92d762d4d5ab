//! Which statement instances touch the same memory, and in which order.

pub mod carried;
pub(crate) mod distance;
pub(crate) mod graph;
pub(crate) mod link;
pub mod pair;
pub(crate) mod paths;
pub(crate) mod reach;
pub(crate) mod shape;
pub mod site;
pub(crate) mod unit;
