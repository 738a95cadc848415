//! Which source lines, functions and branches ran, over any number of modules.

mod filter;
mod lcov;
mod records;
mod summary;

pub use filter::PathFilter;

use crate::line_counts::lines_of;
use crate::report::{abnormal_endings, file_name};
use crate::{Error, Original, SourceFiles};
use filter::Spelling;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use wasm_tally_module::{DroppedFunction, EdgeKind, FlowGraph};
use wasm_tally_profile::{Kind, MethodProfile, Profile};

/// Counts by source line, code that never ran included. Profiles of different modules add up where
/// they share a source file.
pub struct Coverage {
    filter: PathFilter,
    files: BTreeMap<PathBuf, FileCoverage>,
    hidden: BTreeSet<PathBuf>,
    caveats: BTreeSet<String>,
    endings: BTreeSet<String>,
}

#[derive(Clone, Default)]
struct FileCoverage {
    /// The path from the folder that holds it.
    short_path: PathBuf,
    exported_path: PathBuf,
    lines: BTreeMap<u32, u64>,
    /// Entries, by line and name.
    functions: BTreeMap<(u32, String), u64>,
    /// The count of each way on, by line and by position among that line's branches.
    branches: BTreeMap<(u32, u32), Vec<u64>>,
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
    /// Fails if the profile has no edge counts, or the module no source lines.
    pub fn add(&mut self, profile: &Profile, original: &Original<'_>) -> Result<(), Error> {
        let missing = |why: &str| Err(Error::Missing(why.to_owned()));
        if !profile.kinds().contains(Kind::Edge) {
            return missing("coverage needs edge counts; record it again with them");
        }
        if !original.debug.has_lines() {
            return missing(
                "its module has neither DWARF nor a source map that fits it; build with -g, or pass --symbols",
            );
        }
        original.validate()?;
        let caveats = profile.caveats().iter().filter(|caveat| caveat.kinds.contains(Kind::Edge));
        self.caveats.extend(caveats.map(ToString::to_string));

        self.endings.extend(
            abnormal_endings(profile).map(|endings| format!("{}: {endings}", file_name(profile))),
        );
        let mut adder = Adder { coverage: self, original, paths: HashMap::new() };
        for function in original.debug.dropped_functions() {
            adder
                .file(&function.file)
                .into_iter()
                .for_each(|file| file.dropped.push(function.clone()));
        }
        let mut counted = profile.methods().filter(|method| method.has(Kind::Edge));
        counted.try_for_each(|method| adder.add(method))
    }

    /// Returns why some counts are not exact.
    pub fn caveats(&self) -> impl Iterator<Item = &str> {
        self.caveats.iter().map(String::as_str)
    }

    /// Says which modules had runs that trapped, were stopped, or exited with an error.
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
        } else {
            "functions that the linker dropped count as not run if DWARF lists them, but a compiler leaves out unused ones that are not exported; to count those, compile C and C++ with -femit-all-decls"
        }
    }

    /// An empty report would pass for full coverage.
    fn check_has_files(&self) -> Result<(), Error> {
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
    fn admit(&mut self, file: &str, sources: &SourceFiles) -> Option<PathBuf> {
        let path = sources.locate(file);
        let short_path = sources.shown(file);
        let is_found = sources.find(file).is_some();
        if !self.filter.keeps(&Spelling { full: &path, short: &short_path, is_found }) {
            self.hidden.insert(path);
            return None;
        }
        let admitted = self.files.entry(path.clone()).or_default();
        (admitted.short_path, admitted.exported_path) = (short_path, sources.exported(file));
        Some(path)
    }
}

struct Adder<'a, 'o> {
    coverage: &'a mut Coverage,
    original: &'a Original<'o>,
    /// What [`Coverage::admit`] said, which asks the file system.
    paths: HashMap<String, Option<PathBuf>>,
}

impl Adder<'_, '_> {
    fn add(&mut self, method: &MethodProfile) -> Result<(), Error> {
        let original = self.original;
        let mut files = lines_of(original, method);
        files.retain(|file, _| self.file(file).is_some());
        let Some(body) = original.body(method).filter(|_| !files.is_empty()) else { return Ok(()) };
        // The profile has no graph for a function that never ran.
        let graph = FlowGraph::of(&body)?;
        let mut counts: Vec<u64> =
            method.edges().iter().flat_map(|edges| edges.edges()).map(|edge| edge.1).collect();
        counts.resize(graph.edges.len(), 0);

        for (file, lines) in files {
            let Some(file) = self.file(file) else { continue };
            for (line, code) in lines {
                let can_run = code.operators.iter().any(|&at| graph.find_block(at).is_some());
                if let Some(count) = code.count.filter(|_| can_run) {
                    add(file.lines.entry(line).or_default(), count);
                }
            }
        }
        if let Some(home) = original.home_of(method)
            && let Some(file) = self.file(&home.file)
        {
            add(file.functions.entry((home.line, method.name())).or_default(), counts[0]);
        }
        self.add_branches(&graph, &counts);
        Ok(())
    }

    /// Numbers a line's branches afresh in each inlined copy of it, so that the copies add up.
    fn add_branches(&mut self, graph: &FlowGraph, mut counts: &[u64]) {
        let mut seen = HashMap::<_, u32>::new();
        for edges in graph.edges.chunk_by(|a, b| a.from == b.from) {
            let taken = counts.split_off(..edges.len()).unwrap_or_default();
            let is_choice = matches!(edges[0].kind, EdgeKind::Taken | EdgeKind::Case { .. });
            let Some(block) = edges[0].from.filter(|_| is_choice && edges.len() > 1) else {
                continue;
            };
            let frames = self.original.debug.find_frames(graph.blocks[block as usize].last);
            let Some((frame, inlined_at)) = frames.split_first() else { continue };
            let Some(file) = self.file(&frame.file).filter(|_| frame.line > 0) else { continue };
            let next =
                seen.entry((frame.file.clone(), frame.line, inlined_at.to_vec())).or_default();
            let arms = file.branches.entry((frame.line, *next)).or_default();
            *next += 1;
            arms.resize(arms.len().max(taken.len()), 0);
            arms.iter_mut().zip(taken).for_each(|(sum, &count)| add(sum, count));
        }
    }

    fn file(&mut self, file: &str) -> Option<&mut FileCoverage> {
        if !self.paths.contains_key(file) {
            self.paths.insert(file.to_owned(), self.coverage.admit(file, &self.original.sources));
        }
        self.coverage.files.get_mut(self.paths[file].as_ref()?)
    }
}

fn add(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}
