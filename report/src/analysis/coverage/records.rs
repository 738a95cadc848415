//! A file's coverage as it is reported.

use super::{Coverage, FileCoverage};
use wasm_tally_module::demangle;
use wasm_tally_profile::Counts;

/// How many of some things ran.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hits {
    pub hit: u64,
    pub found: u64,
}

impl Hits {
    pub fn among<'a>(counts: impl Iterator<Item = &'a u64>) -> Self {
        counts.fold(Self::default(), |Self { hit, found }, &count| Self {
            hit: hit + u64::from(count > 0),
            found: found + 1,
        })
    }
}

impl Coverage {
    /// Returns each file that has code, once all profiles are in.
    pub(crate) fn records(&self) -> impl Iterator<Item = FileCoverage> {
        self.files.values().map(FileCoverage::completed).filter(|file| !file.lines.is_empty())
    }
}

impl FileCoverage {
    /// Returns the hits among its lines, functions and branches.
    pub fn hits(&self) -> [Hits; 3] {
        let arms = self.branches.values().flatten();
        [Hits::among(self.lines.values()), Hits::among(self.functions.values()), Hits::among(arms)]
    }

    pub(super) fn completed(&self) -> Self {
        let mut file = Self { dropped: Vec::new(), ..self.clone() };
        for (key, entries) in std::mem::take(&mut file.inlined) {
            file.functions
                .entry(self.aliases.get(&key.1).cloned().unwrap_or(key))
                .or_default()
                .accumulate(&entries);
        }
        // One whose lines have code was inlined, or is in another module, or has another instance.
        let is_gone = |extent| self.lines.range(extent).next().is_none();
        for function in self.dropped.iter().filter(|function| is_gone(function.extent.clone())) {
            let name = demangle(&function.symbol).into_owned();
            file.functions.entry((function.extent.start, name)).or_default();
            function.lines.iter().for_each(|&line| _ = file.lines.entry(line).or_default());
        }
        // A line may have no instruction that runs, and still begin a function or hold a branch that does.
        let entries = file.functions.iter().map(|((line, _), count)| (*line, *count));
        let arms = file
            .branches
            .iter()
            .flat_map(|((line, _), arms)| arms.iter().map(|count| (*line, *count)));
        for (line, count) in entries.chain(arms) {
            let runs = file.lines.entry(line).or_default();
            *runs = if *runs == 0 { count } else { *runs };
        }
        file
    }
}
