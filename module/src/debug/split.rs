//! Split DWARF. The module keeps the line table and a skeleton of each unit. Functions, and what
//! was inlined into them, are in a `.dwo` file for each unit, or in one `.dwp` package of them.

use super::sections::{Reader, section};
use crate::core_module::CoreModule;
use gimli::{Dwarf, DwarfPackage, DwoId, Result, SectionId};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// A unit whose contents are elsewhere.
pub(super) struct Skeleton {
    id: DwoId,
    /// The folder that it was compiled in.
    pub folder: PathBuf,
    /// The `.dwo` file, from that folder.
    pub file: PathBuf,
}

/// The contents of a module's skeleton units.
pub(super) struct SplitDwarf<'a> {
    units: HashMap<DwoId, Arc<Dwarf<Reader<'a>>>>,
    /// The files of the units that were not found.
    pub missing: Vec<String>,
}

/// Tells whether `file` is a `.dwo`, a `.dwp`, or an object file made with `-gsplit-dwarf=single`.
pub(super) fn is_split_file(file: &CoreModule<'_>) -> bool {
    let has = |name| file.custom_section(name).is_some();
    has(".debug_info.dwo") && (!has(".debug_info") || has("linking"))
}

pub(super) fn skeletons(dwarf: &Dwarf<Reader<'_>>) -> Result<Vec<Skeleton>> {
    let path = |text: Option<Reader<'_>>| {
        text.map(|text| PathBuf::from(&*text.to_string_lossy())).unwrap_or_default()
    };
    let (mut skeletons, mut headers) = (Vec::new(), dwarf.units());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let Some(id) = unit.dwo_id else { continue };
        let file = unit.dwo_name()?.map(|name| dwarf.attr_string(&unit, name)).transpose()?;
        skeletons.push(Skeleton { id, folder: path(unit.comp_dir), file: path(file) });
    }
    Ok(skeletons)
}

impl<'a> SplitDwarf<'a> {
    /// Finds each skeleton of `parent` among `files`, by its id, so none of another build is used.
    pub fn link(parent: &Dwarf<Reader<'a>>, files: &[CoreModule<'a>]) -> Result<Self> {
        let (mut packages, mut loose) = (Vec::new(), HashMap::new());
        for file in files {
            let read = |id: SectionId| Ok::<_, gimli::Error>(section(file, id.dwo_name()));
            if file.custom_section(".debug_cu_index").is_some() {
                packages.push(DwarfPackage::load(read, section(file, None))?);
                continue;
            }
            let mut dwarf = Dwarf::load(read)?;
            dwarf.make_dwo(parent);
            let unit = dwarf.units().next()?.map(|header| dwarf.unit(header)).transpose()?;
            loose.extend(unit.and_then(|unit| unit.dwo_id).map(|id| (id, Arc::new(dwarf))));
        }
        let mut split = Self { units: loose, missing: Vec::new() };
        for Skeleton { id, file, .. } in skeletons(parent)? {
            for package in &packages {
                split.units.extend(package.find_cu(id, parent)?.map(|unit| (id, Arc::new(unit))));
            }
            split.missing.extend(split.find(id).is_none().then(|| file.display().to_string()));
        }
        Ok(split)
    }

    pub fn find(&self, id: DwoId) -> Option<Arc<Dwarf<Reader<'a>>>> {
        self.units.get(&id).cloned()
    }
}
