//! The flags that `instrument`, `run` and `record` share.

use crate::console::with_progress;
use crate::files::{self, About};
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wasm_tally_instrument::{Allocator, Error, Kind, Kinds, Options, Placement, instrument};
use wasm_tally_module::{DebugFiles, DebugInfo};

#[derive(Args)]
#[command(next_help_heading = "Counters")]
pub struct CounterArgs {
    /// What to count: some of entry,backedge,edge,value,bytes, or none [default: all]
    #[arg(long, value_name = "LIST")]
    pub counters: Option<Kinds>,

    /// Also count calls, instructions and bytes for each call path
    #[arg(long)]
    paths: bool,

    /// Also count each path's allocations, who held the peak, and what leaks; implies --paths and --stack
    #[arg(long)]
    allocations: bool,

    /// Also watch the stack in linear memory: its peak, the frames there, and any overflow
    #[arg(long)]
    stack: bool,

    /// How many paths an instance has room for; implies --paths [default: 1,000,000; in globals 5,000]
    #[arg(long, value_name = "N", value_parser = parse_limit)]
    max_paths: Option<NonZeroU32>,

    /// Watch a further allocator, by name or index; implies --allocations. Roles: malloc, calloc, realloc, memalign, posix_memalign, free, collected; malloc:N, realloc:N and free:N pass over N arguments
    #[arg(long, value_name = "ROLE=FUNCTION", value_parser = parse_allocator)]
    allocator: Vec<(String, Allocator)>,

    /// Make each outermost call of this function a span, with its own counts and duration. It may be repeated, be a pattern such as 'bench_*', or be `tests`
    #[arg(long, value_name = "FUNCTION")]
    pub span: Vec<String>,

    /// Which edges get a counter [default: tree]
    #[arg(long, value_enum, ignore_case = true)]
    placement: Option<PlacementArg>,

    /// Keep counters off the edges that were hot in this earlier profile
    #[arg(long, value_name = "PROFILE")]
    pub guide: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum PlacementArg {
    /// Those off a spanning tree; the rest are solved for
    Tree,
    /// All of them: slower, for hosts that cannot tell where a trap happened
    Direct,
}

/// Keeps the text, to pass it on.
fn parse_allocator(text: &str) -> Result<(String, Allocator), Error> {
    Ok((text.to_owned(), text.parse()?))
}

fn parse_limit(text: &str) -> Result<NonZeroU32, String> {
    let count = crate::args::parse_count(text)?.try_into().unwrap_or(u32::MAX);
    NonZeroU32::new(count).ok_or_else(|| "give at least 1".to_owned())
}

impl CounterArgs {
    pub fn options(&self) -> Result<Options> {
        let allocators = self.allocator.iter().map(|each| each.1.clone());
        let options = allocators.fold(self.options_for_any_module(), Options::allocator);
        let options = self.span.iter().fold(options, Options::span);
        let Some(guide) = &self.guide else { return Ok(options) };
        ensure!(
            self.kinds().contains(Kind::Edge) && self.placement() == Placement::Tree,
            "--guide needs edge among --counters, and does not go with --placement direct"
        );
        Ok(options.guide(files::read_profile(guide)?))
    }

    /// Returns those that name no function and no profile.
    pub fn options_for_any_module(&self) -> Options {
        let options = Options::new().kinds(self.kinds()).placement(self.placement());
        self.max_paths.into_iter().fold(options, Options::max_paths)
    }

    pub fn has_test_spans(&self) -> bool {
        self.span.iter().any(|function| function.trim().eq_ignore_ascii_case("tests"))
    }

    /// Tells whether any flag says where counters go.
    pub fn is_placed(&self) -> bool {
        self.placement.is_some() || self.guide.is_some()
    }

    fn placement(&self) -> Placement {
        match self.placement {
            None | Some(PlacementArg::Tree) => Placement::Tree,
            Some(PlacementArg::Direct) => Placement::Direct,
        }
    }

    /// Returns flags that tell `instrument` the same, in any folder.
    pub fn to_flags(&self) -> Vec<String> {
        let counters = self.counters.map(|kinds| {
            let names: Vec<_> = kinds.iter().map(Kind::name).collect();
            format!(
                "--counters={}",
                if names.is_empty() { "none".to_owned() } else { names.join(",") }
            )
        });
        let flags = [
            counters,
            self.paths.then(|| "--paths".to_owned()),
            self.allocations.then(|| "--allocations".to_owned()),
            self.stack.then(|| "--stack".to_owned()),
            self.max_paths.map(|limit| format!("--max-paths={limit}")),
            matches!(self.placement, Some(PlacementArg::Direct))
                .then(|| "--placement=direct".to_owned()),
            self.guide.as_deref().map(|guide| format!("--guide={}", files::recorded_path(guide))),
        ];
        let allocators = self.allocator.iter().map(|(text, _)| format!("--allocator={text}"));
        let spans = self.span.iter().map(|function| format!("--span={function}"));
        flags.into_iter().flatten().chain(allocators).chain(spans).collect()
    }

    fn kinds(&self) -> Kinds {
        self.further_kinds()
            .fold(self.counters.unwrap_or(Kinds::CHEAP), Kinds::with)
            .with_prerequisites()
    }

    /// Returns those that have flags of their own.
    fn further_kinds(&self) -> impl Iterator<Item = Kind> {
        let paths = (self.paths || self.max_paths.is_some()).then_some(Kind::Paths);
        let allocations =
            (self.allocations || !self.allocator.is_empty()).then_some(Kind::Allocations);
        paths.into_iter().chain(allocations).chain(self.stack.then_some(Kind::Stack))
    }

    /// Tells whether any of the flags was given.
    pub fn any_given(&self) -> bool {
        self.counters.is_some()
            || self.placement.is_some()
            || self.guide.is_some()
            || !self.span.is_empty()
            || self.further_kinds().next().is_some()
    }

    /// Instruments the file at `path`, with its functions named by all that `files` knows.
    /// Returns the binary and any warnings.
    pub fn instrument(
        &self,
        path: &Path,
        files: &Arc<DebugFiles>,
        options: Options,
    ) -> Result<(Vec<u8>, Vec<String>)> {
        let debug = DebugInfo::new(files).about(path)?;
        let rewrite = || {
            instrument(files.wasm(), &options.symbols(debug.symbols()).debug_files(files.clone()))
        };
        let result = with_progress("instrumenting", path, files.wasm().len(), rewrite);
        let guide = self.guide.as_deref().filter(|_| matches!(result, Err(Error::UnfitProfile(_))));
        let instrumented = result.about(guide.unwrap_or(path))?;
        let warnings = [&debug.warnings(), instrumented.warnings()].concat();
        Ok((instrumented.into_wasm(), warnings))
    }
}
