//! Chooses what a report shows.

use crate::call_graph::CallGraph;
use crate::heap::{self, Allocators};
use crate::inclusive::{Inclusive, describe_cuts};
use crate::timing::{Consumer, Timing};
use crate::{Original, Terminal};
use std::cell::OnceCell;
use std::cmp::Reverse;
use std::path::Path;
use wasm_tally_profile::{Endings, FunctionId, Kind, MethodProfile, Offset, Profile, Samples};

/// How many calls away an import may be, and still say something about a function.
const IMPORT_DISTANCE: usize = 3;
const IMPORTS_SHOWN: usize = 3;

/// What functions are ordered by. Counts go from the largest down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sort {
    /// Instructions executed.
    Instructions,
    /// Times entered.
    Entries,
    /// Loop repetitions.
    Backedges,
    /// Sampled self time.
    Time,
    /// The name, alphabetically.
    Name,
    /// Bytes copied, filled and grown.
    Bytes,
    /// Instructions with those of the callees, which takes call paths.
    Inclusive,
}

impl Sort {
    /// Returns the kind of counter that this order needs, if any.
    #[doc(hidden)]
    pub fn needs(self) -> Option<Kind> {
        match self {
            Self::Instructions => Some(Kind::Edge),
            Self::Entries => Some(Kind::Entry),
            Self::Backedges => Some(Kind::Backedge),
            Self::Bytes => Some(Kind::Bytes),
            Self::Inclusive => Some(Kind::Paths),
            Self::Time | Self::Name => None,
        }
    }
}

/// A view of a profile: the functions that ran, filtered, ordered and cut off.
#[derive(Clone)]
pub struct Report<'a> {
    pub(crate) profile: &'a Profile,
    pub(crate) top: Option<usize>,
    pub(crate) filter: Option<String>,
    pub(crate) original: Option<&'a Original<'a>>,
    pub(crate) timing: Timing<'a>,
    pub(crate) terminal: Terminal,
    pub(crate) sort: Sort,
    call_graph: OnceCell<CallGraph>,
    inclusive: OnceCell<Option<Inclusive>>,
    allocators: OnceCell<Option<Allocators>>,
}

/// A function with its name for people, which is slow to work out.
pub(crate) struct Named<'a> {
    pub name: String,
    pub method: &'a MethodProfile,
}

impl Named<'_> {
    pub fn id(&self) -> FunctionId {
        self.method.id()
    }
}

impl<'a> Report<'a> {
    /// Reports on every function that ran, the most instructions first.
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            top: None,
            filter: None,
            original: None,
            timing: Timing::new(profile),
            terminal: Terminal::default(),
            sort: Sort::Instructions,
            call_graph: OnceCell::new(),
            inclusive: OnceCell::new(),
            allocators: OnceCell::new(),
        }
    }

    /// Adds source positions from the `original`.
    #[must_use]
    pub fn original(self, original: &'a Original<'a>) -> Self {
        Self { original: Some(original), ..self }
    }

    /// Shows at most `rows` rows in each list.
    #[must_use]
    pub fn top(self, rows: usize) -> Self {
        Self { top: Some(rows), ..self }
    }

    /// Orders the functions by `sort`.
    #[must_use]
    pub fn sort(self, sort: Sort) -> Self {
        Self { sort, ..self }
    }

    /// Keeps the functions whose name or symbol contains `text`, in any letter case.
    #[must_use]
    pub fn filter(self, text: &str) -> Self {
        Self { filter: Some(text.to_lowercase()), ..self }
    }

    /// Fits text to a `terminal`.
    #[must_use]
    pub fn terminal(self, terminal: Terminal) -> Self {
        Self { terminal, ..self }
    }

    pub(crate) fn call_graph(&self) -> &CallGraph {
        self.call_graph.get_or_init(|| CallGraph::new(self.profile))
    }

    pub(crate) fn inclusive(&self) -> Option<&Inclusive> {
        self.inclusive.get_or_init(|| Inclusive::new(self.profile)).as_ref()
    }

    pub(crate) fn allocators(&self) -> Option<&Allocators> {
        self.allocators.get_or_init(|| Allocators::new(self.profile)).as_ref()
    }

    /// Returns the last part of the module's path.
    pub(crate) fn file_name(&self) -> String {
        file_name(self.profile)
    }

    /// Returns the module's file name, with a warning if the counts are not exact or a run failed.
    pub(crate) fn title(&self) -> String {
        let ending = abnormal_endings(self.profile).map(|endings| format!(" ({endings})"));
        self.file_name()
            + if self.profile.is_exact() { "" } else { " (NOT EXACT)" }
            + &ending.unwrap_or_default()
    }

    /// Returns what a reader must know, for a format that has no place for it: counts that are not
    /// exact, runs that did not end normally, stacks that were shortened or cut, and allocators
    /// that were not found.
    pub fn warnings(&self) -> Vec<String> {
        let caveats = self.profile.caveats().iter().map(ToString::to_string);
        let shortening = self.profile.samples().and_then(Samples::shortening);
        caveats
            .chain(abnormal_endings(self.profile))
            .chain(shortening.map(|each| each.to_string()))
            .chain(describe_cuts(self.profile))
            .chain(heap::warning(self.profile))
            .collect()
    }

    /// Returns the warnings, and how the runs ended even if that was normally.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let normal = self.profile.endings().filter(Endings::are_normal);
        self.warnings().into_iter().chain(normal.map(|endings| endings.to_string())).collect()
    }

    /// Returns the source file and line where a function begins.
    pub(crate) fn home_of(&self, consumer: Consumer) -> Option<(String, u32)> {
        let original = self.original?;
        let frame = original.home_of(consumer.method(self.profile)?)?;
        Some((original.exported_path(&frame.file), frame.line))
    }

    /// Returns the source file and line of an operator. Inlined code goes to where it was inlined.
    pub(crate) fn position_in_function(&self, operator: Offset) -> Option<(String, u32)> {
        let original = self.original?;
        let frame = original.debug.find_frames(operator).pop().filter(|frame| frame.line > 0)?;
        Some((original.exported_path(&frame.file), frame.line))
    }

    /// Says which imports a function without a name calls, which is often all that tells what it does.
    pub(crate) fn describe_unnamed(&self, consumer: Consumer) -> Option<String> {
        let method = consumer.method(self.profile).filter(|method| method.symbol().is_none())?;
        let (distance, imports) =
            self.call_graph().nearest_imports(self.profile, method.id(), IMPORT_DISTANCE)?;
        let names = imports.iter().take(IMPORTS_SHOWN).map(|&(module, import)| {
            let name = self.profile.name(module, import);
            name.strip_prefix("wasi_snapshot_preview1.").unwrap_or(&name).to_owned()
        });
        let more = (imports.len() > IMPORTS_SHOWN).then(|| "…".to_owned());
        let verb = if distance == 1 { "calls" } else { "leads to" };
        Some(format!("{verb} {}", names.chain(more).collect::<Vec<_>>().join(", ")))
    }

    /// Returns the functions that ran and pass the filter, in order. Ties, and kinds that were not
    /// collected, fall to the next count.
    pub(crate) fn functions(&self) -> Vec<Named<'a>> {
        let consumer = |method: &MethodProfile| Consumer::Function(method.id());
        let ran = self
            .profile
            .methods()
            .filter(|method| method.ran() || self.timing.has(consumer(method)));
        let named = ran.map(|method| Named { name: method.name(), method });
        let mut functions: Vec<_> = named
            .filter(|function| self.passes(&function.name, function.method.symbol()))
            .collect();
        functions.sort_by_cached_key(|Named { method, .. }| {
            let time = self.timing.cost(consumer(method), Samples::TIME).own.value;
            let bytes = method.bytes().map(|bytes| bytes.total());
            let first = match self.sort {
                Sort::Backedges => method.backedges(),
                Sort::Entries => method.entries(),
                Sort::Bytes => bytes,
                Sort::Inclusive => self.inclusive().map(|inclusive| inclusive.of(method.id())),
                Sort::Time => Some(time),
                Sort::Instructions | Sort::Name => None,
            };
            // Time differs from run to run, so it breaks ties only where nothing was counted.
            let last = self.profile.kinds().is_empty().then_some(time);
            Reverse((
                first,
                method.instructions(),
                method.entries(),
                method.backedges(),
                bytes,
                last,
            ))
        });
        if self.sort == Sort::Name {
            functions.sort_by(|a, b| a.name.cmp(&b.name));
        }
        functions
    }

    /// Tells whether a function's name or symbol passes the filter.
    pub(crate) fn passes(&self, name: &str, symbol: Option<&str>) -> bool {
        let mut names = [Some(name), symbol].into_iter().flatten();
        self.filter.as_ref().is_none_or(|text| names.any(|name| name.to_lowercase().contains(text)))
    }

    /// Returns the rows that `top` leaves of `rows`.
    pub(crate) fn cut<'r, T>(&self, rows: &'r [T]) -> &'r [T] {
        &rows[..self.top.map_or(rows.len(), |top| top.min(rows.len()))]
    }
}

/// Returns the last part of the path of a profile's module.
pub(crate) fn file_name(profile: &Profile) -> String {
    let name = profile.source().path.as_ref().and_then(|path| Path::new(path).file_name());
    name.map_or_else(|| "profile".to_owned(), |name| name.to_string_lossy().into_owned())
}

/// Says how a profile's runs ended, unless all ended normally.
pub(crate) fn abnormal_endings(profile: &Profile) -> Option<String> {
    profile.endings().filter(|endings| !endings.are_normal()).map(|endings| endings.to_string())
}
