//! Chooses what a report shows.

use crate::breakdown::Breakdown;
use crate::call_graph::CallGraph;
use crate::consumer::Consumer;
use crate::figures::{Figures, Sort};
use crate::frames::{Frames, Framing, ShortNames};
use crate::go::GoCode;
use crate::heap::{self, Allocators};
use crate::inclusive::{Inclusive, describe_cuts};
use crate::metrics::Metric;
use crate::original::SourceLine;
use crate::stacks::{CallTree, Detail};
use crate::timing::Timing;
use crate::{Original, Terminal};
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;
use wasm_tally_profile::{Endings, FunctionId, Kind, MethodProfile, PathMetric, Profile, Samples};

/// How many calls away an import may be, and still say something about a function.
const IMPORT_DISTANCE: usize = 3;
const IMPORTS_SHOWN: usize = 3;

/// A view of a profile: the functions that ran, filtered, ordered and cut off.
#[derive(Clone)]
pub struct Report<'a> {
    pub(crate) profile: &'a Profile,
    pub(crate) top: Option<usize>,
    pub(crate) filter: Option<String>,
    /// The same, in its own letter case.
    typed_filter: String,
    pub(crate) original: Option<&'a Original<'a>>,
    pub(crate) frames: Frames<'a>,
    pub(crate) go: GoCode<'a>,
    pub(crate) terminal: Terminal,
    pub(crate) sort: Sort,
    derived: Derived<'a>,
}

/// What is worked out once, when it is first needed.
#[derive(Clone, Default)]
struct Derived<'a> {
    timing: OnceCell<Timing<'a>>,
    call_graph: OnceCell<CallGraph>,
    inclusive: OnceCell<Option<Inclusive>>,
    inclusive_of_frames: OnceCell<BTreeMap<Consumer, u64>>,
    allocators: OnceCell<Option<Allocators>>,
    breakdown: OnceCell<Breakdown>,
    short_names: OnceCell<ShortNames>,
    /// By the name of the metric.
    stacks: RefCell<HashMap<String, Rc<CallTree>>>,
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
            typed_filter: String::new(),
            original: None,
            frames: Frames::plain(profile),
            go: GoCode::new(profile, None),
            terminal: Terminal::default(),
            sort: Sort::Instructions,
            derived: Derived::default(),
        }
    }

    /// Adds source positions and inlined functions from the `original`.
    #[must_use]
    pub fn original(self, original: &'a Original<'a>) -> Self {
        let (framing, go) = (self.frames.framing, GoCode::new(self.profile, Some(original)));
        Self { original: Some(original), go, ..self }.framing(framing)
    }

    /// Sets what counts as a function.
    #[must_use]
    pub fn framing(self, framing: Framing) -> Self {
        Self {
            frames: Frames::new(self.profile, self.original, framing),
            derived: Derived::default(),
            ..self
        }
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
        Self { filter: Some(text.to_lowercase()), typed_filter: text.to_owned(), ..self }
    }

    /// Fits text to a `terminal`.
    #[must_use]
    pub fn terminal(self, terminal: Terminal) -> Self {
        Self { terminal, ..self }
    }

    /// Returns the same report with a frame for each wasm function, and no others.
    pub(crate) fn by_wasm_function(&self) -> Self {
        self.clone().framing(
            Framing::default().inlined(false).full_names(self.frames.framing.has_full_names),
        )
    }

    pub(crate) fn timing(&self) -> &Timing<'a> {
        self.derived.timing.get_or_init(|| Timing::new(&self.frames))
    }

    pub(crate) fn call_graph(&self) -> &CallGraph {
        self.derived.call_graph.get_or_init(|| CallGraph::new(self.profile))
    }

    pub(crate) fn inclusive(&self) -> Option<&Inclusive> {
        self.derived.inclusive.get_or_init(|| Inclusive::new(self.profile)).as_ref()
    }

    pub(crate) fn allocators(&self) -> Option<&Allocators> {
        self.derived.allocators.get_or_init(|| Allocators::new(&self.frames)).as_ref()
    }

    pub(crate) fn breakdown(&self) -> &Breakdown {
        self.derived.breakdown.get_or_init(|| Breakdown::new(&self.frames, self.call_graph()))
    }

    pub(crate) fn tree(&self, metric: Metric<'_>, detail: Detail) -> CallTree {
        metric.tree(&self.frames, self.call_graph(), detail)
    }

    /// Returns the tree of functions, which is kept for the next caller.
    pub(crate) fn stacks(&self, metric: Metric<'_>) -> Rc<CallTree> {
        let mut known = self.derived.stacks.borrow_mut();
        known
            .entry(metric.name().to_owned())
            .or_insert_with(|| self.tree(metric, Detail::Functions).into())
            .clone()
    }

    /// Returns all functions, inlined or not, that ran or are on a sample's stack.
    pub(crate) fn consumers(&self) -> BTreeSet<Consumer> {
        let ran = self
            .profile
            .methods()
            .filter(|method| method.ran())
            .map(|method| Consumer::Function(method.id()));
        let callers =
            self.frames.shows_inlined().then(|| self.inclusive_of_frames().keys().copied());
        let inlined = self
            .breakdown()
            .consumers()
            .chain(callers.into_iter().flatten())
            .filter(|each| each.is_inlined());
        ran.chain(inlined).chain(self.timing().consumers()).collect()
    }

    fn inclusive_of_frames(&self) -> &BTreeMap<Consumer, u64> {
        self.derived.inclusive_of_frames.get_or_init(|| {
            let metric = Metric::of(self.profile, PathMetric::Instructions)
                .filter(|metric| !metric.is_estimated());
            metric.map(|metric| self.stacks(metric).inclusive_totals()).unwrap_or_default()
        })
    }

    /// Returns the figures of a function, without the code that was inlined into it.
    pub(crate) fn figures(&self, consumer: Consumer) -> Figures {
        let (part, method) = (self.breakdown().of(consumer), consumer.method(self.profile));
        let has = |kind: Kind| {
            method.map_or(consumer.is_inlined() && self.profile.kinds().contains(kind), |method| {
                method.has(kind)
            })
        };
        let inclusive = |inclusive: &Inclusive| match method {
            Some(method) => Some(inclusive.of(method.id())),
            None => {
                self.inclusive_of_frames().get(&consumer).filter(|_| consumer.is_inlined()).copied()
            }
        };
        Figures {
            instructions: has(Kind::Edge).then_some(part.instructions),
            inclusive: self.inclusive().and_then(inclusive),
            calls: method.and_then(MethodProfile::calls),
            backedges: method.and_then(|method| self.go.backedges(method)),
            bytes: has(Kind::Bytes).then(|| part.bytes.total()),
            time: self.timing().cost(consumer, Samples::TIME).own.value,
        }
    }

    /// Returns a function's name in a table.
    pub(crate) fn short_name(&self, consumer: Consumer) -> String {
        let names = self
            .derived
            .short_names
            .get_or_init(|| ShortNames::new(&self.frames, self.consumers().into_iter().collect()));
        names.of(&self.frames, consumer)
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
            + if describe_cuts(self.profile).is_some() { " (some call paths are cut)" } else { "" }
            + &ending.unwrap_or_default()
    }

    /// Returns what a reader must know, for a format that has no place for it: counts that are not
    /// exact, runs that did not end normally or were counted in part, stacks that were shortened or
    /// cut, and allocators that were not found.
    pub fn warnings(&self) -> Vec<String> {
        let caveats = self.profile.caveats().iter().map(ToString::to_string);
        let shortening = self.frames.shortening();
        caveats
            .chain(abnormal_endings(self.profile))
            .chain(phases(self.profile))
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
        self.exported(self.frames.home_of(consumer)?)
    }

    /// Returns a line with the path by which another tool finds its file.
    pub(crate) fn exported(&self, line: SourceLine) -> Option<(String, u32)> {
        let original = self.original?;
        Some((original.exported_path(&original.path(line.file)), line.number))
    }

    /// Says what a reader needs besides a function's name: where it was inlined, or what it calls.
    pub(crate) fn describe(&self, consumer: Consumer) -> Option<String> {
        if !consumer.is_inlined() {
            return self.describe_unnamed(consumer);
        }
        Some(match self.breakdown().hosts(consumer).collect::<Vec<_>>()[..] {
            [] => "inlined".to_owned(),
            [(host, _)] => {
                format!("inlined into {}", self.frames.name_in_path(Consumer::Function(host)))
            }
            ref hosts => format!("inlined into {} functions", hosts.len()),
        })
    }

    /// Says which imports a function without a name calls, which is often all that tells what it does.
    fn describe_unnamed(&self, consumer: Consumer) -> Option<String> {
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

    /// Returns the wasm functions that ran and pass the filter, in order. Each has its inlined code.
    pub(crate) fn functions(&self) -> Vec<Named<'a>> {
        self.functions_where(|function| self.shows(Consumer::Function(function.method.id())))
    }

    pub(crate) fn functions_where(&self, is_wanted: impl Fn(&Named<'_>) -> bool) -> Vec<Named<'a>> {
        let consumer = |method: &MethodProfile| Consumer::Function(method.id());
        let timing = Timing::new(&Frames::plain(self.profile));
        let ran =
            self.profile.methods().filter(|method| method.ran() || timing.has(consumer(method)));
        let mut functions: Vec<_> =
            ran.map(|method| Named { name: method.name(), method }).filter(is_wanted).collect();
        functions.sort_by_cached_key(|Named { method, .. }| {
            let inclusive = (self.sort == Sort::Inclusive).then(|| self.inclusive()).flatten();
            let figures = Figures {
                instructions: method.instructions(),
                inclusive: inclusive.map(|inclusive| inclusive.of(method.id())),
                calls: method.entries(),
                backedges: method.backedges(),
                bytes: method.bytes().map(|bytes| bytes.total()),
                time: timing.cost(consumer(method), Samples::TIME).own.value,
            };
            figures.rank(self.sort, !self.profile.kinds().is_empty())
        });
        if self.sort == Sort::Name {
            functions.sort_by(|a, b| a.name.cmp(&b.name));
        }
        functions
    }

    /// Tells whether a function, inlined or not, passes the filter.
    pub(crate) fn shows(&self, consumer: Consumer) -> bool {
        self.filter.is_none()
            || self.passes(&self.frames.name(consumer), self.frames.symbol(consumer).as_deref())
            || self.passes(&self.frames.short_name(consumer), None)
            || self.frames.is_shown_as(consumer, &self.typed_filter)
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

/// Says which stretches of its runs a profile is of, unless it is of whole runs.
pub(crate) fn phases(profile: &Profile) -> impl Iterator<Item = String> {
    profile.phases().map(|phase| format!("counted {phase}"))
}
