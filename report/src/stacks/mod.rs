//! Weighted call stacks: sampled for time and events, and estimated for what is counted.

mod acyclic;
mod estimate;
mod tree;

pub(crate) use estimate::{apportion, estimate};
pub(crate) use tree::{CallTree, stack_of};

/// What the outermost frame of every estimated stack is called, so that any viewer shows it.
pub(crate) const ESTIMATED: &str = "(stacks estimated from call counts)";

/// What stands for the middle of a stack that is too deep to write out.
pub(crate) const LEFT_OUT: &str = "(frames left out)";
