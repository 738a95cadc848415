//! The points between which a run is counted.

use crate::error::Error;
use crate::lookup::{Candidate, candidates};
use crate::matching::Symbols;
use wasm_tally_module::{CoreModule, FunctionIndex, ModuleIndex, Printable};

/// What clang calls a C program's `main`.
const RENAMED_MAINS: [&str; 3] = ["__main_argc_argv", "__original_main", "__main_void"];

/// Where a phase starts or stops. It is told to the host through the hook for thresholds.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhaseEnd {
    /// Counting starts.
    Start = 2,
    /// Counting stops.
    Stop = 3,
}

impl PhaseEnd {
    /// Reads the second argument of the hook.
    pub fn from_code(code: u32) -> Option<Self> {
        [Self::Start, Self::Stop].into_iter().find(|&end| end as u32 == code)
    }
}

/// A place in a function that the guest reports to the host.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct PhaseMark {
    /// What it means.
    pub end: PhaseEnd,
    /// A name, an export, `INDEX` or `MODULE:INDEX`.
    pub function: String,
    /// Whether it is where the function returns, and not where it is entered.
    pub is_at_return: bool,
}

/// A mark, and a function that it names.
pub(crate) type FoundMark<'a> = ((ModuleIndex, FunctionIndex), &'a PhaseMark);

/// Returns the functions that `marks` name. The instances of a generic function share a name.
pub(crate) fn find<'a>(
    modules: &[CoreModule<'_>],
    symbols: &Symbols,
    marks: &'a [PhaseMark],
) -> Result<Vec<FoundMark<'a>>, Error> {
    let mut all = Vec::new();
    for (number, module) in (0..).map(ModuleIndex).zip(modules).filter(|_| !marks.is_empty()) {
        all.extend(candidates(module, number, symbols).into_iter().map(|each| (number, each)));
    }
    let mut found = Vec::new();
    for mark in marks {
        let wanted = mark.function.trim();
        let mut named: Vec<_> =
            all.iter().filter(|(number, each)| each.is_called(wanted, *number)).collect();
        if named.is_empty() && wanted == "main" {
            // The first that is there is the program's own, and the others wrap it.
            let find = |name| all.iter().find(|(number, each)| each.is_called(name, *number));
            named.extend(RENAMED_MAINS.into_iter().find_map(find));
        }
        if named.is_empty() {
            named.extend(all.iter().filter(|(_, each)| each.is_shown_as(wanted)));
        }
        if named.is_empty() {
            named.extend(
                all.iter()
                    .filter(|(_, each)| short_names(each).any(|name| is_tail_of(name, wanted))),
            );
            let mut names: Vec<_> =
                named.iter().filter_map(|(_, each)| short_names(each).next()).collect();
            names.sort_unstable();
            names.dedup();
            if names.len() > 1 {
                let names = names[..names.len().min(8)].join(", ");
                return Err(unfit(
                    wanted,
                    &format!("fits several functions; give one in full, such as {names}"),
                ));
            }
        }
        if named.is_empty() {
            let why = "is no function that the module defines; give a name, an export or an index, of one that was not inlined";
            return Err(unfit(wanted, why));
        }
        found.extend(named.iter().map(|(number, each)| ((*number, each.index), mark)));
    }
    Ok(found)
}

/// Returns its names without any parameters of C++.
fn short_names<'a>(candidate: &'a Candidate<'_>) -> impl Iterator<Item = &'a str> {
    candidate.names.iter().filter_map(|name| name.split('(').next())
}

/// Tells whether `wanted` is `name` without its namespaces, package or interface.
fn is_tail_of(name: &str, wanted: &str) -> bool {
    name.strip_suffix(wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '.', '#']))
}

fn unfit(wanted: &str, why: &str) -> Error {
    Error::UnfitPhase(Printable(&format!("`{wanted}` {why}")).to_string())
}
