//! Which statement instances touch the same memory, and in which order.

pub mod carried;
pub mod pair;
pub mod site;
