//! Whether nests can share their loops. Nothing here knows a machine, a cost or a plan.
//!
//! A [`Schedule`] says when each iteration of some nests runs, and [`Dependences::check`] whether that keeps their
//! order. [`join`] finds the shift, reversal and strips that bring two loops into one: the planner calls it for each
//! merge that it weighs, and `search` for each dimension of a repair. The [`Engine`] gives the verdicts that reports
//! show and pins apply.

pub mod between;
mod dependences;
mod engine;
pub mod frame;
pub mod join;
pub mod judge;
mod lineup;
mod memory;
mod open;
pub mod recompute;
mod schedule;
mod search;
pub mod slice;
mod violation;

pub use dependences::{Dependences, Legality, Standing};
pub use engine::{Engine, Siblings, Verdict};
pub use schedule::{Dimension, LoopChoice, Schedule};
pub use violation::ViolatedDependence;
