//! How things look. Nothing here knows what is being shown.

pub mod camera;
pub mod drawing;
pub mod format;
pub mod legend;
mod svg;
pub mod table;
pub mod theme;
pub mod widgets;
