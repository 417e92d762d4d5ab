//! A code pane that lays out only what is on screen, however long the text or its lines.

mod caret;
mod find;
mod highlight;
mod keys;
mod pane;
mod rows;

pub use find::Quest;
pub use highlight::Language;
pub use pane::{CodePane, Content};
pub use rows::{Band, Decorations, Remark};
