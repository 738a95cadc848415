//! The flags that lead from a profile back to its module, its symbols and its sources.

use crate::console::warn_about;
use crate::files::{self, About, Output};
use anyhow::{Context, Result, anyhow};
use clap::Args;
use std::path::{Path, PathBuf};
use wasm_tally_module::{DebugFiles, DebugInfo};
use wasm_tally_profile::Profile;
use wasm_tally_report::{Original, SourceFiles};

#[derive(Args, Clone, Default)]
pub struct SymbolArgs {
    /// Take names and lines from an unstripped twin, a DWARF file (.dwo and .dwp too), a source map, or Emscripten's symbol map or glue
    #[arg(long, value_name = "FILE")]
    pub symbols: Vec<PathBuf>,
}

impl SymbolArgs {
    /// Gathers all that describes `wasm`, the binary form of the file at `path`.
    pub fn debug_files(&self, path: &Path, wasm: Vec<u8>) -> Result<DebugFiles> {
        let mut files = DebugFiles::new(wasm);
        files.follow_links(path.parent().unwrap_or(Path::new(".")));
        self.symbols.iter().try_for_each(|symbols| files.add(symbols)).about(path)?;
        Ok(files)
    }
}

/// Passes on what was found wrong with the debug information of the file at `path`.
pub fn warn_of_damage(path: &Path, debug: &DebugInfo<'_>) {
    warn_about(path, &debug.warnings());
}

#[derive(Args, Default)]
#[command(next_help_heading = "The original and its sources")]
pub struct OriginalArgs {
    /// The original module, if it is no longer where it was profiled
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

/// The original's path and files, or why there are none.
pub type Found = Result<(PathBuf, DebugFiles)>;

impl OriginalArgs {
    pub fn new(module: Option<PathBuf>, symbols: Vec<PathBuf>, sources: SourceArgs) -> Self {
        Self { module, symbols: SymbolArgs { symbols }, sources }
    }

    /// Checks an `output`, which must replace none of the `profiles` and nothing that they lead to.
    pub fn check_output<'a>(
        &self,
        output: Option<&Path>,
        profiles: impl IntoIterator<Item = (&'a Path, &'a Profile)>,
    ) -> Result<Option<Output>> {
        let mut inputs = self.symbols.symbols.clone();
        for (path, profile) in profiles {
            inputs.extend(self.candidates(path, profile).into_iter().chain([path.to_owned()]));
        }
        Output::check_optional(output, &inputs.iter().map(PathBuf::as_path).collect::<Vec<_>>())
    }

    /// Calls `work` with the profile from `path` and its original. A flag that asks for the original
    /// makes the `need` absolute.
    pub fn with<R>(
        &self,
        path: &Path,
        profile: Profile,
        need: Need,
        work: impl for<'a> FnOnce(&'a Profile, Option<&'a Original<'a>>) -> Result<R>,
    ) -> Result<R> {
        self.with_all(vec![(path, profile)], need, |all| work(all[0].1, all[0].2))
    }

    /// Does what [`Self::with`] does, for the profiles of several modules at once.
    pub fn with_all<R>(
        &self,
        mut profiles: Vec<(&Path, Profile)>,
        need: Need,
        work: impl for<'a> FnOnce(&[(&'a Path, &'a Profile, Option<&'a Original<'a>>)]) -> Result<R>,
    ) -> Result<R> {
        let found = profiles.iter().map(|(path, profile)| self.look_for(path, profile, need));
        let found: Vec<_> = found.collect::<Result<_>>()?;
        let originals =
            found.iter().zip(&mut profiles).map(|(found, (_, profile))| self.open(found, profile));
        let originals: Vec<_> = originals.collect::<Result<_>>()?;
        let all = profiles
            .iter()
            .zip(&originals)
            .map(|((path, profile), original)| (*path, profile, original.as_ref()));
        let result = work(&all.collect::<Vec<_>>());
        for (found, original) in found.iter().zip(&originals) {
            match found {
                Ok((module, _)) => {
                    original.iter().for_each(|original| warn_of_damage(module, original.debug()))
                }
                Err(error) if need == Need::Strong && result.is_ok() => {
                    crate::say("warning", &format!("lines and listings are left out: {error:#}"));
                }
                Err(_) => {}
            }
        }
        result
    }

    /// Reads the files of the original. It fails only if that is needed.
    pub fn look_for(&self, path: &Path, profile: &Profile, need: Need) -> Result<Found> {
        let is_needed =
            need == Need::Absolute || self.module.is_some() || !self.symbols.symbols.is_empty();
        match self.find(path, profile) {
            Ok((module, wasm)) => {
                self.symbols.debug_files(&module, wasm).map(|files| Ok((module, files)))
            }
            Err(error) if is_needed => Err(error),
            Err(error) => Ok(Err(error)),
        }
    }

    /// Parses what was `found`, and names the functions of `profile` by it.
    pub fn open<'a>(
        &self,
        found: &'a Found,
        profile: &mut Profile,
    ) -> Result<Option<Original<'a>>> {
        let sources = self.sources()?;
        let Ok((module, files)) = found else { return Ok(None) };
        let original = Original::new(profile, files, sources).about(module)?;
        // An earlier release could not name the functions of a stripped Go module.
        if !self.symbols.symbols.is_empty()
            || profile.methods().any(|method| method.symbol().is_none())
        {
            profile.set_symbols(|module, function| original.debug().find_symbol(module, function));
        }
        Ok(Some(original))
    }

    /// Returns what `--module` says, or else the files where the module was, beside the profile and in its recording.
    fn candidates(&self, path: &Path, profile: &Profile) -> Vec<PathBuf> {
        if let Some(module) = &self.module {
            return vec![module.clone()];
        }
        let recorded = profile.source().path.as_ref().map(PathBuf::from);
        let beside =
            recorded.as_ref().and_then(|recorded| Some(path.with_file_name(recorded.file_name()?)));
        let kept = crate::profile_folder::kept_original(path, profile);
        recorded
            .into_iter()
            .chain(beside)
            .chain([kept])
            .filter(|candidate| candidate.is_file())
            .collect()
    }

    fn find(&self, path: &Path, profile: &Profile) -> Result<(PathBuf, Vec<u8>)> {
        let read = |module: PathBuf| {
            let wasm = files::read_wasm(&module)?;
            Original::check(profile.source(), &wasm).about(&module)?;
            Ok((module, wasm))
        };
        self.candidates(path, profile)
            .into_iter()
            .map(read)
            .reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))
            .unwrap_or_else(|| {
                let module = profile.source().path.as_deref().unwrap_or("its module");
                Err(anyhow!(
                    "{}: cannot find {module}; pass the original with --module",
                    path.display()
                ))
            })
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
