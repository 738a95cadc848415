//! Chooses what a report shows, and keeps what has been worked out for it.

use crate::analysis::{
    Allocators, Breakdown, CallGraph, CallTree, Detail, Frames, GoCode, Inclusive, ScriptFrames,
    ShortNames, ShownTimeline, Timing, script_calls,
};
use crate::views::Layout;
use crate::{Error, Framing, LibraryFrames, Original, Sort, Terminal};
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use wasm_tally_profile::{FrameId, Metric, Profile};

/// A view of a profile: the functions that ran, filtered, ordered and cut off.
pub struct Report<'a> {
    pub(crate) profile: &'a Profile,
    pub(crate) original: Option<&'a Original<'a>>,
    pub(crate) frames: Frames<'a>,
    pub(crate) go: GoCode<'a>,
    pub(crate) layout: Layout,
    pub(crate) filter: Option<String>,
    pub(crate) sort: Sort,
    pub(crate) metric: Option<Metric>,
    cache: Cache<'a>,
}

/// What is worked out once, when it is first needed.
#[derive(Default)]
struct Cache<'a> {
    by_wasm_function: OnceCell<Box<Report<'a>>>,
    without_scripts: OnceCell<Box<Report<'a>>>,
    script_calls: OnceCell<BTreeMap<FrameId, u64>>,
    timing: OnceCell<Timing>,
    timeline: OnceCell<Option<ShownTimeline<'a>>>,
    call_graph: OnceCell<Rc<CallGraph>>,
    allocators: OnceCell<Allocators>,
    breakdown: OnceCell<Breakdown>,
    short_names: OnceCell<ShortNames>,
    stacks: [OnceCell<CallTree>; Metric::ALL.len()],
    inclusive: [OnceCell<Inclusive>; Metric::ALL.len()],
}

impl<'a> Report<'a> {
    /// Reports on every function that ran, the most instructions first.
    pub fn new(profile: &'a Profile) -> Self {
        Self::framed(profile, None, Framing::default())
    }

    /// Does the same with the source positions and inlined functions of the `original`, and with
    /// `framing` for what counts as a function.
    pub fn framed(
        profile: &'a Profile,
        original: Option<&'a Original<'a>>,
        framing: Framing,
    ) -> Self {
        Self {
            profile,
            original,
            frames: Frames::new(profile, original, framing),
            go: GoCode::new(profile, original),
            layout: Layout::default(),
            filter: None,
            sort: Sort::By(Metric::Instructions.into()),
            metric: None,
            cache: Cache::default(),
        }
    }

    /// Shows at most `rows` rows in each list.
    #[must_use]
    pub fn top(mut self, rows: usize) -> Self {
        self.layout.top = Some(rows);
        self
    }

    /// Fits text to a `terminal`.
    #[must_use]
    pub fn terminal(mut self, terminal: Terminal) -> Self {
        self.layout.terminal = terminal;
        self
    }

    /// Keeps the functions whose name or symbol contains `text`, in any letter case.
    #[must_use]
    pub fn filter(self, text: &str) -> Self {
        Self { filter: Some(text.to_owned()), ..self }
    }

    /// Orders the functions by `sort`.
    ///
    /// # Errors
    ///
    /// Fails if the profile lacks what that takes.
    pub fn sort(self, sort: Sort) -> Result<Self, Error> {
        if let Sort::By(measure) = sort {
            self.check_measure(measure)?;
        }
        Ok(Self { sort, ..self })
    }

    /// Has exports weigh stacks by `metric` alone, the page open at it, and a [`Diff`](crate::Diff) go by it.
    ///
    /// # Errors
    ///
    /// Fails if the profile lacks it.
    pub fn metric(self, metric: Metric) -> Result<Self, Error> {
        self.check_measure(metric.into())?;
        Ok(Self { metric: Some(metric), ..self })
    }

    /// Returns the profile that it is of.
    pub fn profile(&self) -> &'a Profile {
        self.profile
    }

    /// Returns the same report with other frames.
    pub(crate) fn reframed(&self, original: Option<&'a Original<'a>>, framing: Framing) -> Self {
        let cache = Cache { call_graph: self.cache.call_graph.clone(), ..Cache::default() };
        let frames = Frames::new(self.profile, original, framing);
        Self { original, frames, go: self.go.clone(), filter: self.filter.clone(), cache, ..*self }
    }

    /// Returns both without their lines, unless both have them.
    pub(crate) fn comparable(both: [&Self; 2]) -> [Self; 2] {
        let have_lines = both.iter().all(|report| report.frames.source.is_some());
        both.map(|each| each.reframed(each.original.filter(|_| have_lines), each.frames.framing))
    }

    /// Returns the figures with a frame for each wasm function, and no others.
    pub(crate) fn by_wasm_function(&self) -> &Self {
        if self.frames.is_plain() {
            return self;
        }
        if self.frames.shows_scripts() {
            return self.without_scripts().by_wasm_function();
        }
        let framing = self.frames.framing.inlined(false).library_frames(LibraryFrames::Called);
        self.cache.by_wasm_function.get_or_init(|| self.reframed(self.original, framing).into())
    }

    /// Returns the figures of an interpreter as of any other program.
    pub(crate) fn without_scripts(&self) -> &Self {
        if !self.frames.shows_scripts() {
            return self;
        }
        let framing = self.frames.framing.scripts(ScriptFrames::Hidden);
        self.cache.without_scripts.get_or_init(|| self.reframed(self.original, framing).into())
    }

    pub(crate) fn script_calls(&self) -> &BTreeMap<FrameId, u64> {
        self.cache.script_calls.get_or_init(|| script_calls(self.profile))
    }

    pub(crate) fn timing(&self) -> &Timing {
        self.cache.timing.get_or_init(|| Timing::new(&self.frames))
    }

    pub(crate) fn timeline(&self) -> Option<&ShownTimeline<'a>> {
        self.cache.timeline.get_or_init(|| ShownTimeline::new(&self.frames)).as_ref()
    }

    pub(crate) fn call_graph(&self) -> &CallGraph {
        self.cache.call_graph.get_or_init(|| CallGraph::new(self.profile).into())
    }

    /// Returns nothing unless there were allocations to count.
    pub(crate) fn allocators(&self) -> Option<&Allocators> {
        self.has(Metric::Allocations)
            .then(|| self.cache.allocators.get_or_init(|| Allocators::new(self)))
    }

    pub(crate) fn breakdown(&self) -> &Breakdown {
        self.cache.breakdown.get_or_init(|| Breakdown::new(self))
    }

    /// Returns the tree of functions.
    pub(crate) fn stacks(&self, metric: Metric) -> &CallTree {
        self.cache.stacks[metric as usize].get_or_init(|| self.tree(metric, Detail::Functions))
    }

    pub(crate) fn inclusive_totals(&self, metric: Metric) -> &Inclusive {
        self.cache.inclusive[metric as usize].get_or_init(|| Inclusive::new(self.stacks(metric)))
    }

    /// Returns a function's name in a table.
    pub(crate) fn short_name(&self, id: FrameId) -> String {
        let names = || ShortNames::new(&self.frames, self.frame_ids());
        self.cache.short_names.get_or_init(names).of(&self.frames, id)
    }

    /// Tells whether a function, inlined or not, passes the filter.
    pub(crate) fn shows(&self, id: FrameId) -> bool {
        let Some(typed) = &self.filter else { return true };
        let names = [
            Some(self.frames.name(id)),
            self.frames.symbol(id),
            Some(self.frames.short_name(id).to_string()),
        ];
        names.iter().flatten().any(|name| self.passes(name)) || self.frames.is_shown_as(id, typed)
    }

    /// Tells whether a `name` passes the filter.
    pub(crate) fn passes(&self, name: &str) -> bool {
        self.filter.as_ref().is_none_or(|text| name.to_lowercase().contains(&text.to_lowercase()))
    }
}
