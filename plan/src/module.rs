//! The plan of one core module.

use crate::function::FunctionPlan;
use crate::kinds::Kinds;
use crate::part::{Parts, Placed};
use crate::parts::paths::Paths;
use crate::parts::scripts::{Followed, Scripts};
use crate::source::Source;
use serde::{Deserialize, Serialize};
use wasm_tally_module::{FunctionIndex, ModuleIndex};

/// Where an instrumented module keeps its counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Storage {
    /// In a memory of their own. Unless the module has no other, this needs multi-memory.
    #[default]
    Memory,
    /// In globals, which every engine has, at the price of slower compiling.
    Globals,
}

/// All that it takes to turn one core module's cells into counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModulePlan {
    /// The value of the module's [`ID`](crate::exports::ID) export.
    pub id: u64,
    /// The [`code_checksum`](crate::code_checksum) of the instrumented module.
    pub code_checksum: u32,
    /// The original file.
    pub source: Source,
    /// Which of how many core modules this is.
    pub position: (ModuleIndex, u32),
    /// The kinds that are counted.
    pub kinds: Kinds,
    /// Where the cells live.
    pub storage: Storage,
    /// The number of cells.
    pub cells: u32,
    /// Whether a frame may be missing from a backtrace because of a tail call.
    pub has_tail_calls: bool,
    /// The names of the imported functions.
    pub imports: Vec<String>,
    /// The original module's defined functions. Any that follow them are helpers.
    pub functions: Vec<FunctionPlan>,
    /// What the cells mean. They are stored after the rest.
    #[serde(skip)]
    pub parts: Parts,
}

impl ModulePlan {
    /// Returns a function's position among those that the original module defines.
    pub fn position_of(&self, function: FunctionIndex) -> Option<usize> {
        let position = function.as_usize().checked_sub(self.imports.len())?;
        (position < self.functions.len()).then_some(position)
    }

    /// Returns the plan of a function that the original module defines.
    pub fn function(&self, function: FunctionIndex) -> Option<&FunctionPlan> {
        Some(&self.functions[self.position_of(function)?])
    }

    /// Returns how many of an instance's cells the solver needs, given a way to read one.
    pub fn used_cells(&self, read: impl FnOnce(u32) -> u64) -> u32 {
        self.parts.get::<Paths>().map_or(self.cells, |paths| paths.used_cells(read))
    }

    /// Returns the part for scripts, if the module is an interpreter whose scripts are followed.
    pub fn followed_scripts(&self) -> Option<(&Placed<Scripts>, Followed)> {
        self.parts.get::<Scripts>().and_then(|part| Some((part, part.followed?)))
    }

    /// Returns each defined function with its index.
    pub fn indexed_functions(&self) -> impl Iterator<Item = (FunctionIndex, &FunctionPlan)> {
        (self.imports.len() as u32..).map(FunctionIndex).zip(&self.functions)
    }
}
