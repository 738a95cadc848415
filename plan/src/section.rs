//! The custom section that holds a plan. See `docs/instrumented-modules.md`.

use crate::error::Error;
use crate::layout::Layout;
use crate::module::ModulePlan;
use crate::part::StoredPart;
use crate::parts::own_dump::OwnDump;
use crate::parts::paths::Paths;
use crate::{parts, version1};
use wasm_tally_module::CoreModule;

/// The name of the custom section.
pub const PLAN_SECTION: &str = "wasm-tally.plan";
/// A new part needs a new version only if a reader that passed over it would miscount.
const VERSION: u32 = 3;

/// Sums up the contents of a module's sections, given in order and without the custom ones.
pub fn code_checksum<'a>(sections: impl Iterator<Item = &'a [u8]>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    sections.for_each(|contents| hasher.update(contents));
    hasher.finalize()
}

impl ModulePlan {
    /// Appends the data of the custom section: the version, a CRC-32 of the rest, and the plan.
    pub fn encode_onto(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        bytes.extend([VERSION.to_le_bytes(), [0; 4]].concat());
        let start = bytes.len();
        let mut bytes = postcard::to_extend(&(self, self.parts.store()), bytes)
            .expect("writing to memory cannot fail");
        let checksum = crc32fast::hash(&bytes[start..]);
        bytes[start - 4..start].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    /// Reads the plan in `data`, and checks it against the `module` that holds it.
    pub(crate) fn decode(data: &[u8], module: &CoreModule<'_>) -> Result<Self, Error> {
        let damaged = |fault: &str| Error::DamagedPlan(fault.to_owned());
        let (version, rest) = data.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        let (checksum, body) =
            rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        let found = u32::from_le_bytes(*version);
        if found > VERSION {
            return Err(Error::newer("counter plan", found, VERSION));
        }
        if found == 0 || crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
            return Err(damaged("its checksum does not match"));
        }
        let plan = if found == 1 { version1::migrate(body) } else { Self::load(body) };
        let plan = plan.map_err(|error| damaged(&error.to_string()))?;

        let sections = module.sections.iter().filter(|section| section.custom.is_none());
        if code_checksum(sections.map(|section| &module.file[section.contents.clone()]))
            != plan.code_checksum
        {
            return Err(Error::ChangedAfterInstrumenting);
        }
        plan.is_plausible_for(module)
            .then_some(plan)
            .ok_or_else(|| damaged("it does not fit the module"))
    }

    fn load(body: &[u8]) -> postcard::Result<Self> {
        let (mut plan, stored): (Self, Vec<StoredPart>) = postcard::from_bytes(body)?;
        for part in &stored {
            parts::KNOWN.iter().try_for_each(|load| load(&mut plan.parts, part))?;
        }
        Ok(plan)
    }

    /// Bounds every size by the module's own, since sizes decide what is allocated. The room for
    /// call paths is the user's choice, and only what is used of it is read.
    fn is_plausible_for(&self, module: &CoreModule<'_>) -> bool {
        const CELLS_OF_TABLES: usize = 1 << 22;
        const CELLS_PER_BYTE: usize = 128;
        let fixed = self.parts.get::<Paths>().map_or(self.cells, |paths| paths.first_cell);
        let added_imports = self.parts.get::<OwnDump>().map_or(0, |part| part.added_imports);
        self.cells <= Layout::MAX_CELLS
            && (fixed as usize).saturating_sub(CELLS_OF_TABLES) / CELLS_PER_BYTE
                <= module.range.len()
            && self.parts.fit(self.functions.len(), self.cells)
            && self.functions.len() <= module.bodies.len()
            && self.imports.len() + added_imports as usize == module.function_imports().count()
    }
}
