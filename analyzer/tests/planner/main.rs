//! What the planner makes of programs whose best plan is known.

mod growth;
mod hosts;
mod splitting;
mod storage;
mod strategies;
mod support;
mod traps;
