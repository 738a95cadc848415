//! Finds where DWARF says that a function is declared.

use super::Declaration;
use super::sections::Reader;
use gimli::{AttributeValue, DebugInfoOffset, Unit, UnitHeader, UnitOffset, UnitRef};
use std::cell::OnceCell;

/// How many declarations may lie between a function and its name.
pub(super) const MAX_LINKS: usize = 4;
pub(super) const LINKS: [gimli::DwAt; 2] =
    [gimli::DW_AT_specification, gimli::DW_AT_abstract_origin];

type LazyUnit<'a> = (UnitHeader<Reader<'a>>, OnceCell<Option<Unit<Reader<'a>>>>);

/// The units that others refer to, as they do after link-time optimisation. Each is parsed once.
#[derive(Default)]
pub(super) struct Declarations<'a>(OnceCell<Vec<LazyUnit<'a>>>);

impl<'a> Declarations<'a> {
    /// Describes the function that the entry at `offset` stands for. `whole` has all units.
    pub fn find<'u>(
        &'u self,
        whole: &'u gimli::Dwarf<Reader<'a>>,
        mut unit: UnitRef<'u, Reader<'a>>,
        mut offset: UnitOffset,
    ) -> Option<Declaration> {
        let mut line = None;
        for _ in 0..MAX_LINKS {
            let entry = unit.entry(offset).ok()?;
            line = line.or_else(|| entry.attr_value(gimli::DW_AT_decl_line)?.udata_value());
            if let Some(AttributeValue::FileIndex(file)) = entry.attr_value(gimli::DW_AT_decl_file)
            {
                // A split unit numbers its files as its skeleton does.
                let skeleton = unit.dwo_id.and_then(|id| {
                    self.units(whole)
                        .iter()
                        .filter_map(|each| parsed(whole, each))
                        .find(|each| each.dwo_id == Some(id))
                });
                return Some(Declaration::At(
                    file_path(skeleton.map_or(unit, |each| each.unit_ref(whole)), file)?,
                    line? as u32,
                ));
            }
            let Some(link) = LINKS.into_iter().find_map(|link| entry.attr_value(link)) else {
                let unit = unit.dwo_id.map_or(unit.header.offset().0 as u64, |id| id.0);
                return Some(Declaration::Entry(unit.wrapping_add(offset.0 as u64)));
            };
            match link {
                AttributeValue::UnitRef(target) => offset = target,
                AttributeValue::DebugInfoRef(target) if unit.dwo_id.is_none() => {
                    unit = self.unit_at(whole, target)?.unit_ref(whole);
                    offset = target.to_unit_offset(&unit.header)?;
                }
                _ => return None,
            }
        }
        None
    }

    fn unit_at(
        &self,
        whole: &gimli::Dwarf<Reader<'a>>,
        target: DebugInfoOffset,
    ) -> Option<&Unit<Reader<'a>>> {
        let units = self.units(whole);
        parsed(
            whole,
            units[..units.partition_point(|(header, _)| header.offset().0 <= target.0)].last()?,
        )
    }

    fn units(&self, whole: &gimli::Dwarf<Reader<'a>>) -> &[LazyUnit<'a>] {
        self.0.get_or_init(|| {
            let mut headers = whole.units();
            std::iter::from_fn(|| Some((headers.next().ok()??, OnceCell::new()))).collect()
        })
    }
}

fn parsed<'u, 'a>(
    whole: &gimli::Dwarf<Reader<'a>>,
    (header, unit): &'u LazyUnit<'a>,
) -> Option<&'u Unit<Reader<'a>>> {
    unit.get_or_init(|| whole.unit(*header).ok()).as_ref()
}

pub(super) fn file_path(unit: UnitRef<'_, Reader<'_>>, number: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(number)?;
    // Folder 0 is the unit's own.
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let parts = folder.into_iter().chain([file.path_name()]);
    let parts =
        unit.comp_dir.into_iter().chain(parts.filter_map(|part| unit.attr_string(part).ok()));
    parts.map(|part| part.to_string_lossy().into_owned()).reduce(|folder, part| {
        // The module may have been built on another system than this one.
        let is_absolute = part.starts_with(['/', '\\'])
            || part.get(1..3).is_some_and(|root| matches!(root, ":\\" | ":/"));
        match is_absolute || folder.is_empty() {
            true => part,
            false => format!("{}/{part}", folder.trim_end_matches('/')),
        }
    })
}
