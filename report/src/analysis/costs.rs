//! What each function cost, by itself and with its callees, and the order of a table's rows.

use super::metrics::Basis;
use super::operators::is_divisible;
use super::stacks::CallTree;
use crate::Report;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;
use wasm_tally_profile::{FrameId, FunctionId, MethodProfile, Metric, add_up, total};

/// A metric, of a function alone or with its callees. It parses from the metric's name, which may
/// follow `inclusive_`; `inclusive` alone is of instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measure {
    /// What is measured.
    pub metric: Metric,
    /// Whether callees are included, which takes call paths or samples.
    pub is_inclusive: bool,
}

/// What functions are ordered by. It parses from `name` or as a [`Measure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sort {
    /// An amount, from the largest down.
    By(Measure),
    /// The name, alphabetically.
    Name,
}

impl From<Metric> for Measure {
    fn from(metric: Metric) -> Self {
        Self { metric, is_inclusive: false }
    }
}

impl FromStr for Measure {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let (name, is_inclusive) = match text.strip_prefix("inclusive") {
            Some("") => ("instructions", true),
            Some(rest) => (rest.trim_start_matches(['_', '-']), true),
            None => (&*text, false),
        };
        let metric = name.parse().map_err(|all| format!("{all}; inclusive_METRIC adds callees"))?;
        Ok(Self { metric, is_inclusive })
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_inclusive { "inclusive " } else { "" }, self.metric.label())
    }
}

impl FromStr for Sort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("name") {
            Ok(Self::Name)
        } else {
            text.parse().map(Self::By)
        }
    }
}

/// The amounts of a tree with those of the callees. Recursion counts once.
pub(crate) struct Inclusive {
    pub functions: BTreeMap<FrameId, u64>,
    /// By caller and callee. Only the outermost call of a recursive function has its amount, so a
    /// callee's callers add up to its total.
    pub calls: BTreeMap<(FrameId, FrameId), u64>,
}

impl Inclusive {
    pub fn new(tree: &CallTree) -> Self {
        let outermost = tree.outermost(|frame| frame.id);
        let calls = outermost.iter().filter_map(|&(node, total)| {
            Some(((tree[node.parent?].frame.id, node.frame.id), total))
        });
        Self {
            functions: add_up(outermost.iter().map(|&(node, total)| (node.frame.id, total))),
            calls: add_up(calls),
        }
    }
}

impl<'a> Report<'a> {
    /// Returns a function's own amount, without that of the functions which are shown inlined in it.
    /// It is `None` if that was not collected, or does not apply.
    pub(crate) fn own(&self, metric: Metric, id: FrameId) -> Option<u64> {
        let method = id.method(self.profile);
        match metric {
            _ if !self.has(metric) => None,
            _ if metric.is_sampled() => Some(self.timing().cost(id, metric).own.value),
            _ if !metric.is_of_functions() => Some(self.allocators()?.of(metric, id)),
            Metric::Backedges => self.go.backedges(method?),
            _ if id.is_script(self.profile) => {
                self.profile.paths()?;
                Some(match is_divisible(metric) {
                    true => self.breakdown().of(id).get(metric),
                    false => self.script_calls().get(&id).copied().unwrap_or(0),
                })
            }
            _ if self.frames.is_plain() || !is_divisible(metric) => metric.of(method?),
            _ => (id.is_inlined() || method?.has(metric.kind()?))
                .then(|| self.breakdown().of(id).get(metric)),
        }
    }

    /// Returns what was spent while a function was on the stack, unless that could only be estimated.
    pub(crate) fn inclusive(&self, metric: Metric, id: FrameId) -> Option<u64> {
        if self.basis(metric) == Basis::Estimated {
            return None;
        }
        // Folding library code hides some functions, and changes nothing for the others.
        let report = match id {
            _ if id.is_script(self.profile) => self,
            _ if self.frames.folds_calls() && !id.is_inlined() => self.by_wasm_function(),
            _ => self.without_scripts(),
        };
        let on_stacks = report.inclusive_totals(metric).functions.get(&id).copied();
        // Where paths were cut, a function's own count may say more.
        Some(
            on_stacks
                .max(id.method(self.profile).and_then(|method| metric.of(method)))
                .unwrap_or(0),
        )
    }

    /// Returns the instructions of `callee` whose outermost call came from `caller`. It is `None` if no
    /// path has the two together, as when the one tail-calls the other.
    pub(crate) fn instructions_of_call(
        &self,
        caller: FunctionId,
        callee: FunctionId,
    ) -> Option<u64> {
        self.profile.paths()?;
        let calls = &self.by_wasm_function().inclusive_totals(Metric::Instructions).calls;
        let is_on_path = || self.call_graph().on_paths.contains_key(&(caller, callee));
        calls.get(&(caller.into(), callee.into())).copied().or_else(|| is_on_path().then_some(0))
    }

    pub(crate) fn measure(
        &self,
        Measure { metric, is_inclusive }: Measure,
        id: FrameId,
    ) -> Option<u64> {
        if is_inclusive { self.inclusive(metric, id) } else { self.own(metric, id) }
    }

    /// Returns the own amounts of the functions of each binary, by its file's name.
    pub(crate) fn by_binary(&self, metric: Metric) -> Vec<(&'a str, u64)> {
        let whole = self.by_wasm_function();
        let amounts = whole.frame_ids().into_iter().filter_map(|id| {
            let own = id.method(self.profile).and_then(|method| metric.of(method));
            Some((id.function()?.0, own.or_else(|| whole.own(metric, id))?))
        });
        let by_module = add_up(amounts);
        let binaries = self.profile.binaries();
        binaries
            .map(|(source, modules)| {
                (source.file_name(), total(by_module.range(modules).map(|each| *each.1)))
            })
            .collect()
    }

    /// Returns all functions, inlined or not, that ran or are on a sample's stack.
    pub(crate) fn frame_ids(&self) -> BTreeSet<FrameId> {
        let ran =
            self.profile.methods().filter(|method| method.ran()).map(|method| method.id().into());
        let mut ids: BTreeSet<_> = ran.chain(self.timing().frame_ids()).collect();
        ids.extend(self.script_calls().keys().filter(|_| self.frames.shows_scripts()));
        if self.frames.shows_inlined() {
            let on_paths =
                self.profile.paths().map(|_| self.inclusive_totals(Metric::Instructions));
            let callers = on_paths.into_iter().flat_map(|all| all.functions.keys().copied());
            ids.extend(self.breakdown().frame_ids().chain(callers).filter(|id| id.is_inlined()));
        }
        ids
    }

    /// Returns the functions, inlined or not, that pass the filter, in order.
    pub(crate) fn rows(&self) -> Vec<FrameId> {
        let may_be_folded = |id: FrameId| {
            (self.frames.folds_calls() && self.frames.is_library(id))
                || (self.frames.folds_counts()
                    && self.frames.folds_interpreter()
                    && (id.is_inlined() || self.frames.is_of_interpreter(id)))
        };
        let is_uncounted = |id: FrameId| match id.is_script(self.profile) {
            true => self.profile.paths().is_none(),
            false => may_be_folded(id) && self.breakdown().hosts(id).next().is_none(),
        };
        let shown =
            |&id: &FrameId| id.is_defined(self.profile) && self.shows(id) && !is_uncounted(id);
        self.in_order(self.sort, self.frame_ids().into_iter().filter(shown))
    }

    /// Returns the wasm functions that ran and are `wanted`, in order. Each has its inlined code.
    pub(crate) fn functions(&self, is_wanted: impl Fn(FrameId) -> bool) -> Vec<&'a MethodProfile> {
        let whole = self.by_wasm_function();
        let wanted = whole.frame_ids().into_iter().filter(|&id| is_wanted(id));
        whole
            .in_order(self.sort, wanted)
            .into_iter()
            .filter_map(|id| id.method(self.profile))
            .collect()
    }

    /// Ties, and kinds that were not collected, fall to the next count.
    pub(super) fn in_order(&self, sort: Sort, ids: impl Iterator<Item = FrameId>) -> Vec<FrameId> {
        let mut ids: Vec<_> = ids.collect();
        // Time differs from run to run, so it breaks ties only where nothing was counted.
        let last = if self.profile.kinds().is_empty() { Metric::Time } else { Metric::Bytes };
        ids.sort_by_cached_key(|&id| {
            let counts = [Metric::Instructions, Metric::Calls, Metric::Backedges, last]
                .map(|each| self.own(each, id));
            match sort {
                Sort::By(measure) => (String::new(), Reverse((self.measure(measure, id), counts))),
                Sort::Name => (self.short_name(id), Reverse((None, counts))),
            }
        });
        ids
    }
}
