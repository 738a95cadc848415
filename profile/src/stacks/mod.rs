//! The table that holds every kind of stack: sampled, counted, estimated or compared.

mod stored;
mod table;

pub(crate) use stored::{Step, StoredStacks};
pub use table::{StackId, StackNode, StackTable};
