//! The interpreters in a profile, and the functions of the scripts that they ran.

use crate::{External, ExternalId, FrameId, FunctionIndex, ModuleIndex, Profile, Reading};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use wasm_tally_module::scripts::{Copied, Dialect};
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::scripts::{Description, Followed, Header, Scripts};

/// A core module that runs scripts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interpreter {
    /// What people call it, such as `CPython 3.14`.
    pub name: String,
    /// Why its scripts' functions cannot be frames, if that is so.
    pub obstacle: Option<String>,
    /// The function that runs bytecode, if they were followed.
    pub eval: Option<FunctionIndex>,
}

/// What instances have copied of their scripts' functions, by the hash that a sample has.
pub(crate) type ScriptFunctions = BTreeMap<u64, Arc<ScriptFunction>>;

#[derive(Debug)]
pub(crate) struct ScriptFunction {
    pub id: ExternalId,
    pub external: External,
    dialect: Dialect,
    line_tables: Vec<Copied>,
}

impl Interpreter {
    pub(crate) fn of(module: &ModulePlan) -> Option<Self> {
        let Scripts { engine, obstacle, followed } = &**module.parts.get::<Scripts>()?;
        let eval = followed.map(|followed| followed.eval);
        Some(Self { name: engine.clone(), obstacle: obstacle.clone(), eval })
    }
}

/// Adds the functions that the instance of a whole `reading` has described.
pub(crate) fn add_described(known: &mut ScriptFunctions, module: &ModulePlan, reading: &Reading) {
    let Some((part, followed)) = module.followed_scripts().filter(|_| !reading.is_change()) else {
        return;
    };
    let (first, used) = (part.descriptions().start, reading.cell(part.header(Header::Used)));
    let mut cells = vec![0; part.descriptions().len().min(used as usize / 8)];
    for &(cell, value) in reading.within(first..first + cells.len() as u32) {
        cells[(cell - first) as usize] = value;
    }
    let mut rest = &cells[..];
    while let Some((head, copies)) = take_description(&mut rest, followed) {
        known
            .entry(head[Description::Hash as usize])
            .or_insert_with(|| Arc::new(ScriptFunction::new(head, &copies, followed.dialect)));
    }
}

/// Returns the cells before the copies, and those of each copy.
fn take_description<'a>(
    cells: &mut &'a [u64],
    followed: Followed,
) -> Option<(&'a [u64], Vec<&'a [u64]>)> {
    let head = cells.split_off(..Description::Copies as usize)?;
    let copies = (0..2 + usize::from(followed.line_tables))
        .map(|_| cells.split_off(..1 + (*cells.first()? as u32).div_ceil(8) as usize));
    Some((head, copies.collect::<Option<_>>()?))
}

impl ScriptFunction {
    fn new(head: &[u64], copies: &[&[u64]], dialect: Dialect) -> Self {
        let mut copies = Vec::from_iter(copies.iter().map(|cells| {
            let bytes = cells[1..].iter().flat_map(|cell| cell.to_le_bytes());
            Copied {
                bytes: bytes.take(cells[0] as u32 as usize).collect(),
                size: (cells[0] >> 32) as u32,
            }
        }));
        let (line_tables, line) =
            (copies.split_off(2), head[Description::FirstLine as usize] as u32);
        let (name, path) = dialect.name(&copies[0], &copies[1], line);
        let external = External {
            name: if name.is_empty() { External::ANONYMOUS.to_owned() } else { name },
            file: telling_end(&path).to_owned(),
            line: Some(line),
            wasm: None,
            script: Some(path),
        };
        Self { id: ExternalId(head[Description::Id as usize]), external, dialect, line_tables }
    }
}

/// Returns the file's name, with its folder if that is what names the module.
fn telling_end(path: &str) -> &str {
    let mut starts = path.rmatch_indices(['/', '\\']).map(|(at, _)| at + 1).chain([0]);
    let is_telling = |&start: &usize| !path[start..].starts_with("__init__.");
    let is_path = !path.starts_with(['<', '[']);
    &path[starts.find(is_telling).filter(|_| is_path).unwrap_or(0)..]
}

impl Profile {
    /// Returns the core modules that are interpreters.
    pub fn interpreters(&self) -> &BTreeMap<ModuleIndex, Interpreter> {
        &self.0.interpreters
    }

    /// Returns the functions of scripts that were seen to run.
    pub fn script_functions(&self) -> impl Iterator<Item = FrameId> {
        let of_scripts = self.0.externals.iter().filter(|(_, external)| external.script.is_some());
        of_scripts.map(|(&id, _)| FrameId::External(id))
    }

    /// Returns the frame of a sampled function of a script, and the line of its bytecode at `offset`.
    #[doc(hidden)]
    pub fn find_script_frame(
        &self,
        hash: u64,
        offset: Option<u32>,
    ) -> Option<(FrameId, Option<u32>)> {
        let ScriptFunction { id, external, dialect, line_tables } = &**self.0.scripts.get(&hash)?;
        let line = offset.and_then(|offset| dialect.find_line(line_tables, external.line?, offset));
        Some((FrameId::External(*id), line))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_is_known_by_its_folder() {
        let paths = ["/lib/json/__init__.py", "/0/app.py", "__init__.py", "[string \"a/b\"]", ""];
        let ends = ["json/__init__.py", "app.py", "__init__.py", "[string \"a/b\"]", ""];
        assert_eq!(paths.map(super::telling_end), ends);
    }
}
