//! Edits to a binary's bytes that leave all else as it was.

mod body;
mod component;
mod custom;
pub(crate) mod metadata;
mod sections;

pub(crate) use body::{BodyEditor, EditedBody};
pub(crate) use component::replace_modules;
#[cfg(feature = "restructure")]
pub(crate) use custom::is_stale_once_code_moves;
pub(crate) use custom::{branch_hints, update_custom_section};
pub(crate) use sections::{Appendix, ModuleWriter};
