//! DWARF's sections, which are custom sections of a module.

use crate::core_module::CoreModule;
use gimli::{EndianSlice, LittleEndian};

pub(super) type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// Returns the custom section called `name`, which is empty if there is none.
pub(super) fn section<'a>(holder: &CoreModule<'a>, name: Option<&str>) -> Reader<'a> {
    let section = name.and_then(|name| holder.custom_section(name));
    Reader::new(section.map_or(&[], |section| section.data()), LittleEndian)
}

/// Reads the DWARF sections of `holder`, if it has any.
pub(super) fn load<'a>(holder: &CoreModule<'a>) -> Option<gimli::Dwarf<Reader<'a>>> {
    holder.custom_section(".debug_info")?;
    gimli::Dwarf::load(|id| Ok::<_, ()>(section(holder, Some(id.name())))).ok()
}
