//! The flags that lead from a profile back to its module, its symbols and its sources.

use crate::console::{say, warn_about};
use crate::files::{self, About, Output};
use anyhow::{Context, Result};
use clap::Args;
use std::path::{Path, PathBuf};
use wasm_tally_module::DebugFiles;
use wasm_tally_profile::{Profile, Recording};
use wasm_tally_report::{Original, OriginalSearch, SourceFiles};

#[derive(Args, Clone, Default)]
pub struct SymbolArgs {
    /// Take names and lines from an unstripped twin, a DWARF file (.dwo and .dwp too), a source map, or Emscripten's symbol map or glue
    #[arg(long, value_name = "FILE")]
    pub symbols: Vec<PathBuf>,
}

impl SymbolArgs {
    pub fn search(&self, module: Option<PathBuf>) -> OriginalSearch {
        OriginalSearch { module, symbols: self.symbols.clone() }
    }

    /// Reads the module at `path`, and all that describes it.
    pub fn read(&self, path: &Path) -> Result<DebugFiles> {
        Ok(self.search(None).debug_files(path, files::read_wasm(path)?)?)
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "The original and its sources")]
pub struct OriginalArgs {
    /// The original module, if it is no longer where it was profiled; of several, the one that --symbols is for
    #[arg(long, value_name = "FILE")]
    module: Option<PathBuf>,

    #[command(flatten)]
    symbols: SymbolArgs,

    #[command(flatten)]
    sources: SourceArgs,
}

#[derive(Args, Clone, Default)]
pub struct SourceArgs {
    /// Read sources from under this folder too, not only from under the current one
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,

    /// Look under NEW for sources that were built under OLD
    #[arg(long, value_name = "OLD=NEW")]
    remap: Vec<String>,
}

/// How much an output depends on the original.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// It only adds positions, so its absence goes unsaid.
    Slight,
    /// Its absence costs lines and listings, and a warning.
    Strong,
    Absolute,
}

/// The originals of a recording.
#[derive(Default)]
pub struct Found {
    files: Vec<(PathBuf, DebugFiles)>,
    /// Why there are none of the other binaries, if that is worth a warning.
    missing: Vec<wasm_tally_report::Error>,
}

impl Found {
    /// Passes on what was found wrong with the debug information.
    pub fn warn(&self, original: Option<&Original<'_>>) {
        for ((module, _), debug) in
            self.files.iter().zip(original.into_iter().flat_map(Original::debug))
        {
            warn_about(module, &debug.warnings());
        }
    }
}

impl OriginalArgs {
    pub fn new(module: Option<PathBuf>, symbols: Vec<PathBuf>, sources: SourceArgs) -> Self {
        Self { module, symbols: SymbolArgs { symbols }, sources }
    }

    /// Checks an `output`, which must replace no profile of `recording` and nothing that they lead to.
    pub fn check_output(
        &self,
        output: Option<&Path>,
        recording: &Recording,
    ) -> Result<Option<Output>> {
        let (search, mut inputs) =
            (self.symbols.search(self.module.clone()), self.symbols.symbols.clone());
        for (path, profile) in recording.profiles() {
            let originals =
                profile.binaries().flat_map(|(source, _)| search.candidates(path, source));
            inputs.extend(originals.chain([path.clone()]));
        }
        Output::check_optional(output, &Vec::from_iter(inputs.iter().map(PathBuf::as_path)))
    }

    /// Calls `work` with the whole of `recording`, and its originals.
    pub fn with<R>(
        &self,
        recording: Recording,
        need: Need,
        work: impl for<'a> FnOnce(&'a Profile, Option<&'a Original<'a>>) -> Result<R>,
    ) -> Result<R> {
        let (mut profile, found) = self.find(recording, need)?;
        let original = self.open(&found, &mut profile)?;
        let result = work(&profile, original.as_ref());
        found.warn(original.as_ref());
        for why in found.missing.iter().filter(|_| result.is_ok()) {
            say("warning", &format!("lines and listings are left out: {why}"));
        }
        result
    }

    /// Returns the whole of `recording`, and reads its originals. It fails only if one is needed, as it is if a
    /// flag asks for it.
    pub fn find(&self, recording: Recording, need: Need) -> Result<(Profile, Found)> {
        recording.warnings().iter().for_each(|warning| say("warning", warning));
        let binaries = recording.profiles().iter().flat_map(|(path, profile)| {
            profile.binaries().map(move |(source, _)| (path, source, source == profile.source()))
        });
        let (mut binaries, mut found) = (Vec::from_iter(binaries), Found::default());
        // The flags are for the binary that --module is, or else for all but the preloaded ones.
        let flagged = self.symbols.search(self.module.clone());
        if self.module.is_some() && binaries.len() > 1 {
            binaries.sort_by_cached_key(|(path, source, _)| flagged.find(path, source).is_err());
            binaries.iter_mut().enumerate().for_each(|(position, binary)| binary.2 = position == 0);
        }
        for (path, source, takes_flags) in binaries {
            let search = if takes_flags { flagged.clone() } else { OriginalSearch::default() };
            let is_needed =
                need == Need::Absolute || search.module.is_some() || !search.symbols.is_empty();
            match search.find(path, source) {
                Ok((module, wasm)) => {
                    found.files.push((module.clone(), search.debug_files(&module, wasm)?))
                }
                Err(error) if is_needed => return Err(error.into()),
                Err(error) => found.missing.extend((need == Need::Strong).then_some(error)),
            }
        }
        Ok((recording.into_profile().context("there is no profile")?, found))
    }

    /// Parses what was `found`, and names the functions of `profile` by it.
    pub fn open<'a>(
        &self,
        found: &'a Found,
        profile: &mut Profile,
    ) -> Result<Option<Original<'a>>> {
        let sources = self.sources()?;
        let Some((first, _)) = found.files.first() else { return Ok(None) };
        let original =
            Original::new(profile, found.files.iter().map(|each| &each.1), sources).about(first)?;
        // An earlier release could not name the functions of a stripped Go module.
        if !self.symbols.symbols.is_empty()
            || profile.methods().any(|method| method.symbol().is_none())
        {
            original.name_functions(profile);
        }
        Ok(Some(original))
    }

    fn sources(&self) -> Result<SourceFiles> {
        let mut sources = SourceFiles::new();
        for folder in
            [Path::new(".")].into_iter().chain(self.sources.source_dir.iter().map(PathBuf::as_path))
        {
            sources.allow(folder).about(folder)?;
        }
        for remapping in &self.sources.remap {
            let (old, new) = remapping
                .split_once('=')
                .with_context(|| format!("--remap {remapping}: write it as OLD=NEW"))?;
            sources.remap(old, new);
            // Coverage may be remapped to a folder on another machine.
            _ = sources.allow(Path::new(new));
        }
        Ok(sources)
    }
}
