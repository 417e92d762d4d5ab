//! What the window shows, apart from how it is drawn.

pub mod caption;
pub mod disk;
pub mod draft;
pub mod job;
pub mod memo;
pub mod model;
pub mod pairs;
pub mod runs;
pub mod text;
pub mod view;
pub mod workspace;
