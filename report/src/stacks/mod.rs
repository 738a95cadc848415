//! Weighted call stacks: sampled for time and events. For what is counted they are the call paths, or
//! else estimated.

mod acyclic;
mod builder;
mod divide;
mod estimate;
mod steps;
mod tree;

pub(crate) use builder::{Detail, TreeBuilder};
pub(crate) use divide::apportion;
pub(crate) use estimate::estimate;
pub(crate) use steps::steps_of;
pub(crate) use tree::{CallTree, add_up};

/// What the outermost frame of every estimated stack is called, so that any viewer shows it.
pub(crate) const ESTIMATED: &str = "(stacks estimated from call counts, exact with --paths)";

/// What stands for the middle of a stack that is too deep to write out.
pub(crate) const LEFT_OUT: &str = "(frames left out)";
