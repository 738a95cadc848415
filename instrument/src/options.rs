use crate::allocator::Allocator;
use crate::hosts::Host;
use crate::marks::PhaseMark;
use crate::matching::Symbols;
use crate::shortcuts::Shortcut;
use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;
use std::time::Duration;
use wasm_tally_module::DebugFiles;
use wasm_tally_plan::parts::thresholds::Limits;
use wasm_tally_profile::{FunctionIndex, Kinds, ModuleIndex, Placement, Profile, Storage};

/// What instrumenting adds to a module's exports. A component's own exports never change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exports {
    /// Globals, the counters' memory and a table, which a host can use without running wasm.
    /// Envoy takes that memory for the guest's, and some loaders refuse such exports.
    Objects,
    /// Only functions, which disturb no host.
    #[default]
    Functions,
}

/// What to count, and how. The default is all four kinds, off a spanning tree, in a memory.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) kinds: Kinds,
    pub(crate) placement: Placement,
    pub(crate) guide: Option<Arc<Profile>>,
    pub(crate) storage: Storage,
    pub(crate) exports: Exports,
    pub(crate) host: Option<Host>,
    pub(crate) dump_exports: Vec<String>,
    pub(crate) dump_period: Duration,
    pub(crate) thresholds: Option<Limits>,
    pub(crate) direct_hotness: bool,
    pub(crate) source_path: Option<String>,
    pub(crate) symbols: Arc<Symbols>,
    pub(crate) debug_files: Option<Arc<DebugFiles>>,
    max_paths: Option<NonZeroU32>,
    pub(crate) links_paths: bool,

    pub(crate) allocators: Vec<Allocator>,
    pub(crate) phase_marks: Vec<PhaseMark>,
    pub(crate) spans: Vec<String>,
    pub(crate) are_spans_optional: bool,
    pub(crate) is_for_javascript: bool,
    pub(crate) without: Vec<Shortcut>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            kinds: Kinds::ON_FLOW_GRAPH,
            placement: Placement::default(),
            guide: None,
            storage: Storage::default(),
            exports: Exports::default(),
            host: None,
            dump_exports: Vec::new(),
            dump_period: Duration::from_secs(10),
            thresholds: None,
            direct_hotness: false,
            source_path: None,
            symbols: Arc::default(),
            debug_files: None,
            max_paths: None,
            links_paths: false,
            allocators: Vec::new(),
            phase_marks: Vec::new(),
            spans: Vec::new(),
            are_spans_optional: false,
            is_for_javascript: false,
            without: Vec::new(),
        }
    }
}

impl Options {
    /// Returns the default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the kinds to count. Those that they are built on are counted too.
    #[must_use]
    pub fn kinds(self, kinds: impl Into<Kinds>) -> Self {
        Self { kinds: kinds.into().with_prerequisites(), ..self }
    }

    /// Sets how many call paths an instance has room for. The default is a million, or 5,000 with
    /// [`Storage::Globals`]. Later ones are charged to their longest known prefix, and marked as cut.
    #[must_use]
    pub fn max_paths(self, paths: NonZeroU32) -> Self {
        Self { max_paths: Some(paths), ..self }
    }

    /// Lets call paths go on from other instances into a core module, in a host that links them. That adds two
    /// tables. The modules of a component always can.
    #[must_use]
    pub fn link_paths(self) -> Self {
        Self { links_paths: true, ..self }
    }

    /// Watches a further function, if [`Kind::Allocations`](crate::Kind::Allocations) are counted.
    #[must_use]
    pub fn allocator(mut self, allocator: Allocator) -> Self {
        self.allocators.push(allocator);
        self
    }

    /// Has the guest report `mark` to the bundled host.
    #[must_use]
    pub fn phase_mark(mut self, mark: PhaseMark) -> Self {
        self.phase_marks.push(mark);
        self
    }

    /// Makes each outermost call of a `function` a span of its name. It may be a pattern, in which `*` stands for a
    /// part of a name, or `tests` for the tests of Rust's libtest and of wasm-bindgen-test.
    #[must_use]
    pub fn span(mut self, function: impl Into<String>) -> Self {
        self.spans.push(function.into());
        self
    }

    /// Accepts [spans](Self::span) that name nothing in the module, which is one of several.
    #[must_use]
    pub fn optional_spans(self) -> Self {
        Self { are_spans_optional: true, ..self }
    }

    /// Adds to a core module what the JavaScript runtime needs to count spans, about a byte for each counter.
    #[must_use]
    pub fn for_javascript(self) -> Self {
        Self { is_for_javascript: true, ..self }
    }

    /// Turns a shortcut off. The counts are the same.
    #[doc(hidden)]
    #[must_use]
    pub fn without(mut self, shortcut: Shortcut) -> Self {
        self.without.push(shortcut);
        self
    }

    pub(crate) fn path_limit(&self, storage: Storage) -> u32 {
        let usual = if storage == Storage::Globals { 5_000 } else { 1_000_000 };
        self.max_paths.map_or(usual, NonZeroU32::get)
    }

    /// Sets which edges get a counter.
    #[must_use]
    pub fn placement(self, placement: Placement) -> Self {
        Self { placement, ..self }
    }

    /// Keeps counters off the edges that were hot in `profile`, which may be of an earlier build.
    /// A wrong one costs speed, never exactness. Only edge counters off a tree are placed by it.
    #[must_use]
    pub fn guide(self, profile: impl Into<Arc<Profile>>) -> Self {
        Self { guide: Some(profile.into()), ..self }
    }

    /// Sets where the counters live.
    #[must_use]
    pub fn storage(self, storage: Storage) -> Self {
        Self { storage, ..self }
    }

    /// Sets what is exported for the host to read the counters by.
    #[must_use]
    pub fn exports(self, exports: Exports) -> Self {
        Self { exports, ..self }
    }

    /// Has a core module write its own dump, through what `host` offers. That adds imports, and
    /// takes the place of the [exports](Self::exports).
    #[must_use]
    pub fn host(self, host: Host) -> Self {
        Self { host: Some(host), ..self }
    }

    /// For [`Host::Wasi`], also writes a dump each time that `export` returns.
    #[must_use]
    pub fn dump_at(mut self, export: impl Into<String>) -> Self {
        self.dump_exports.push(export.into());
        self
    }

    /// For [`Host::ProxyWasm`], sets the least time between two dumps of a worker. The default is ten seconds.
    #[must_use]
    pub fn dump_every(self, dump_period: Duration) -> Self {
        Self { dump_period, ..self }
    }

    /// Makes each instance call [`HOT_HOOK`](wasm_tally_profile::exports::HOT_HOOK) at the very
    /// moment that a function's entries or backedges reach these counts.
    #[must_use]
    pub fn thresholds(self, entries: NonZeroU64, backedges: NonZeroU64) -> Self {
        Self { thresholds: Some(Limits { entries, backedges }), ..self }
    }

    /// Places counters so that another thread can read entries and backedges without solving.
    #[must_use]
    pub fn direct_hotness(self, direct_hotness: bool) -> Self {
        Self { direct_hotness, ..self }
    }

    /// Names functions by these symbols, as those from
    /// [`DebugInfo::symbols`](wasm_tally_module::DebugInfo::symbols), rather than as the module does.
    #[must_use]
    pub fn symbols(
        self,
        symbols: impl IntoIterator<Item = ((ModuleIndex, FunctionIndex), String)>,
    ) -> Self {
        Self { symbols: Arc::new(symbols.into_iter().collect()), ..self }
    }

    /// Lets call paths tell inlined callers apart by DWARF that is not in the module itself. `files`
    /// must be of the binary that is instrumented.
    #[must_use]
    pub fn debug_files(self, files: impl Into<Arc<DebugFiles>>) -> Self {
        Self { debug_files: Some(files.into()), ..self }
    }

    /// Records in the module where the original is, so that listings can find it again.
    #[must_use]
    pub fn source_path(self, path: impl Into<String>) -> Self {
        Self { source_path: Some(path.into()), ..self }
    }
}
