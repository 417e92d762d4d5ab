//! How things look. Nothing here knows what is being shown.

pub mod camera;
pub mod drawing;
pub mod format;
mod svg;
pub mod theme;
pub mod widgets;
