//! Which statement instances touch the same memory, and in which order.
