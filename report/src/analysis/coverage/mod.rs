//! Which source lines, functions and branches ran, over any number of modules.

mod adder;
mod filter;
mod generated;
mod records;
mod spans;

pub use filter::PathFilter;
pub(crate) use records::Hits;

use super::go::GoCode;
use super::original::{Original, OriginalFile};
use super::remarks::{abnormal_endings, file_name, parts_counted};
use crate::Error;
use crate::numbers::counted;
use adder::Adder;
use filter::Spelling;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use wasm_tally_module::{DroppedFunction, demangle};
use wasm_tally_profile::{Kind, Profile};

/// Counts by source line, code that never ran included. Profiles of different modules add up where
/// they share a source file.
pub struct Coverage {
    filter: PathFilter,
    pub(crate) files: BTreeMap<PathBuf, FileCoverage>,
    hidden: BTreeSet<PathBuf>,
    caveats: BTreeSet<String>,
    endings: BTreeSet<String>,
}

#[derive(Clone, Default)]
pub(crate) struct FileCoverage {
    /// As a module has it.
    pub recorded_path: String,
    /// The path from the folder that holds it.
    pub short_path: PathBuf,
    pub exported_path: PathBuf,
    /// Whether a tool that opens that would read a file which is none of the project's.
    pub is_foreign: bool,
    pub lines: BTreeMap<u32, u64>,
    /// Entries, by line and name.
    pub functions: BTreeMap<(u32, String), u64>,
    /// The same for the inlined copies of functions.
    inlined: BTreeMap<(u32, String), u64>,
    /// For each name that debug information gives one of `functions`, which that is.
    aliases: HashMap<String, (u32, String)>,
    /// The count of each way on, by line and by position among that line's branches.
    pub branches: BTreeMap<(u32, u32), Vec<u64>>,
    /// The lines that the spans of each name ran, with their runs.
    pub spans: BTreeMap<String, BTreeMap<u32, u64>>,
    /// What linkers dropped. Another module may still have it.
    dropped: Vec<DroppedFunction>,
}

impl Coverage {
    /// Begins with no profile, and keeps the files that pass `filter`.
    pub fn new(filter: PathFilter) -> Self {
        Self {
            filter,
            files: BTreeMap::new(),
            hidden: BTreeSet::new(),
            caveats: BTreeSet::new(),
            endings: BTreeSet::new(),
        }
    }

    /// Adds the counts of `profile`, which is of `original`.
    ///
    /// # Errors
    ///
    /// Fails if the profile has no edge counts, or the first original no source lines. The others are still added.
    pub fn add(&mut self, profile: &Profile, original: &Original<'_>) -> Result<(), Error> {
        if !profile.kinds().contains(Kind::Edge) {
            return Err(Error::missing("coverage needs edge counts; record it again with them"));
        }
        let files = original
            .files
            .iter()
            .enumerate()
            .filter(|(position, file)| *position == 0 || file.debug.has_lines());
        let added = files.map(|(_, file)| self.add_file(profile, original, file));
        added.fold(Ok(()), Result::and)
    }

    fn add_file<'o>(
        &mut self,
        profile: &Profile,
        original: &Original<'o>,
        file: &OriginalFile<'o>,
    ) -> Result<(), Error> {
        if !file.debug.has_lines() {
            let cure = file.how_to_get_lines();
            return Err(Error::Missing(format!(
                "its module has neither DWARF nor a source map that fits it; {cure}"
            )));
        }
        let caveats = profile.caveats().iter().filter(|caveat| caveat.kinds.contains(Kind::Edge));
        self.caveats.extend(caveats.map(ToString::to_string));

        let remarks = abnormal_endings(profile).into_iter().chain(parts_counted(profile));
        self.endings.extend(remarks.map(|remark| format!("{}: {remark}", file_name(profile))));
        let mut dropped = file.debug.dropped_functions();
        dropped.retain(|each| {
            self.filter.keeps_libraries()
                || !generated::is_generated(
                    original,
                    &demangle(&each.symbol),
                    &each.file,
                    each.extent.start,
                )
        });
        let mut adder = Adder {
            coverage: self,
            original,
            binary: file,
            paths: HashMap::new(),
            is_validated: false,
            of_span: None,
            go: GoCode::new(profile, None),
        };
        for function in dropped {
            adder
                .file(&function.file)
                .into_iter()
                .for_each(|file| file.dropped.push(function.clone()));
        }
        let mut kept = HashSet::new();
        for method in profile
            .methods()
            .filter(|method| method.has(Kind::Edge) && file.modules.contains(&method.module()))
        {
            kept.extend(adder.add(method)?.then_some(method.id()));
        }
        profile
            .methods_by_span(|id| kept.contains(&id))
            .try_for_each(|(name, methods)| adder.add_span(name, &methods))
    }

    /// Returns why some counts are not exact.
    pub fn caveats(&self) -> impl Iterator<Item = &str> {
        self.caveats.iter().map(String::as_str)
    }

    /// Says which modules had runs that trapped, were stopped, exited with an error, or were counted in part.
    pub fn abnormal_endings(&self) -> impl Iterator<Item = &str> {
        self.endings.iter().map(String::as_str)
    }

    /// Says what coverage cannot see, and how to build so that it can.
    pub fn advice(&self) -> &'static str {
        let has = |extension: &str| {
            self.files.keys().any(|file| file.extension().is_some_and(|found| found == extension))
        };
        if has("rs") {
            "functions that the linker dropped count as not run, but rustc compiles no private function that nothing calls; to count those, build with RUSTFLAGS='-C link-dead-code'"
        } else if has("go") {
            "Go's linker drops the functions that nothing calls, and its tables have one line for each basic block, so other lines are not listed"
        } else {
            "functions that the linker dropped count as not run if DWARF lists them, but a compiler leaves out unused ones that are not exported; to count those, compile C and C++ with -femit-all-decls"
        }
    }

    /// Checks that at least `percent` of the lines ran.
    ///
    /// # Errors
    ///
    /// Fails if fewer did, or if no file is left to report on.
    pub fn check_lines(&self, percent: f64) -> Result<(), Error> {
        self.check_has_files()?;
        let lines = self.records().map(|file| file.hits()[0]);
        let (hit, found) =
            lines.fold((0, 0), |(hit, found), each| (hit + each.hit, found + each.found));
        if found > 0 && 100.0 * hit as f64 >= percent * found as f64 {
            return Ok(());
        }
        // Rounded down, so that it never reads as enough.
        let share = (10_000 * hit).checked_div(found).unwrap_or(0) as f64 / 100.0;
        Err(Error::Gate(format!(
            "{hit} of {found} lines ran, or {share}%, which is under {percent}%"
        )))
    }

    pub(crate) fn describe_hidden(&self) -> Option<String> {
        let hidden = counted(self.hidden.len() as u64, "file is", "files are");
        (!self.hidden.is_empty())
            .then(|| format!("{hidden} filtered out; see --include, --exclude and --all-files."))
    }

    /// An empty report would pass for full coverage.
    pub(crate) fn check_has_files(&self) -> Result<(), Error> {
        let why = match self.hidden.first() {
            _ if !self.files.is_empty() => return Ok(()),
            Some(example) => format!(
                "all source files, such as {}, are filtered out; see --include, --exclude and --all-files",
                example.display()
            ),
            None => "no code has a source line; build with -g, or pass --symbols".to_owned(),
        };
        Err(Error::Missing(why))
    }

    /// Returns the key of a module's `file`, unless it is filtered out.
    fn admit(&mut self, file: &str, original: &Original<'_>) -> Option<PathBuf> {
        let (sources, is_of_go) = (&original.sources, original.is_go_library_file(file));
        let path = sources.locate(file);
        let short_path = sources.shown(file);
        let is_found = sources.find(file).is_some();
        if !self.filter.keeps(&Spelling { full: &path, short: &short_path, is_found, is_of_go }) {
            self.hidden.insert(path);
            return None;
        }
        let admitted = self.files.entry(path.clone()).or_default();
        (admitted.short_path, admitted.exported_path) = (short_path, sources.exported(file));
        admitted.is_foreign = sources.is_foreign(&admitted.exported_path);
        file.clone_into(&mut admitted.recorded_path);
        Some(path)
    }
}
