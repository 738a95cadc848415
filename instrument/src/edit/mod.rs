//! Edits to a binary's bytes that leave all else as it was.

mod body;
mod component;
mod custom;
mod sections;

pub(crate) use body::{BodyEditor, EditedBody};
pub(crate) use component::replace_modules;
pub(crate) use custom::update_custom_section;
pub(crate) use sections::{Appendix, ModuleWriter};
