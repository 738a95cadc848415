//! What probes of every kind are built from: additions to a module, cells and temporary variables.

mod additions;
mod cells;
mod globals;
mod helper;
mod locals;
mod path_tree;
mod records;
mod window;

pub(crate) use additions::{Additions, FIRST_HOOKED_FUNCTION, MAX_MEMORIES};
pub(crate) use cells::{CELL_SIZE_LOG2, Cells, Incrementer, cell_in};
pub(crate) use helper::{Helper, Term};
pub(crate) use locals::{Locals, Variable};
pub(crate) use path_tree::PathTree;
pub(crate) use records::{PathFrame, Records};
pub(crate) use window::Window;
