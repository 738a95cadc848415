//! Self and total amounts, from the samples' stacks.

use std::collections::BTreeMap;
use wasm_tally_profile::{
    Activity, Amount, FunctionId, MethodProfile, ModuleIndex, PathStep, Profile, SampleRow, Samples,
};

/// Something that time is spent in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Consumer {
    /// A defined function or an import.
    Function(FunctionId),
    Runtime,
    Host,
    /// The call paths that an instance had no room for.
    Cut,
    /// A type of struct or array, by its module and index.
    Object(ModuleIndex, u32),
}

impl From<PathStep> for Consumer {
    fn from(step: PathStep) -> Self {
        match step {
            PathStep::Function(function) => Self::Function(function),
            PathStep::Object(module, ty) => Self::Object(module, ty),
            _ => Self::Cut,
        }
    }
}

impl Consumer {
    /// Returns what was running in a sample.
    pub fn of(row: &SampleRow<'_>) -> Self {
        match (row.spot.activity, row.stack.last()) {
            (Activity::Code | Activity::Probe, Some(&function)) => Self::Function(function),
            (Activity::Import(import), Some(&(module, _))) => Self::Function((module, import)),
            (Activity::Runtime, _) => Self::Runtime,
            _ => Self::Host,
        }
    }

    /// Returns its profile, if it is wasm code of the profiled file.
    pub fn method(self, profile: &Profile) -> Option<&MethodProfile> {
        let Self::Function((module, function)) = self else { return None };
        profile.method(module, function)
    }

    pub fn is_defined(self, profile: &Profile) -> bool {
        self.method(profile).is_some()
    }

    /// Returns its name, with its core module if that is not the first.
    pub fn label(self, profile: &Profile) -> String {
        match self {
            Self::Function((module, _)) if module.0 > 0 => {
                format!("{} [module {module}]", self.name(profile))
            }
            _ => self.name(profile),
        }
    }

    pub fn name(self, profile: &Profile) -> String {
        match self {
            Self::Function((module, function)) => profile.name(module, function),
            Self::Runtime => "(engine: bulk memory, growth, GC)".to_owned(),
            Self::Host => "(host)".to_owned(),
            Self::Cut => "(cut: too many paths)".to_owned(),
            Self::Object(module, ty) => {
                let name = profile.heap().and_then(|heap| heap.type_name(module, ty));
                format!("(new {})", name.unwrap_or("object"))
            }
        }
    }
}

/// One consumer's part of one metric.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    /// In its own code, probes included.
    pub own: Amount,
    pub probes: Amount,
    /// With all that it called. A recursive function counts once in a sample.
    pub total: Amount,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Timing<'a> {
    costs: BTreeMap<(Consumer, &'a str), Cost>,
}

impl<'a> Timing<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let mut costs = BTreeMap::<_, Cost>::new();
        for row in profile.samples().into_iter().flat_map(Samples::rows) {
            let running = Consumer::of(&row);
            let cost = costs.entry((running, row.metric)).or_default();
            cost.own += row.amount;
            if row.spot.activity == Activity::Probe {
                cost.probes += row.amount;
            }
            let mut on_stack: Vec<_> =
                row.stack.iter().copied().map(Consumer::Function).chain([running]).collect();
            on_stack.sort_unstable();
            on_stack.dedup();
            on_stack.into_iter().for_each(|consumer| {
                costs.entry((consumer, row.metric)).or_default().total += row.amount
            });
        }
        Self { costs }
    }

    pub fn cost(&self, consumer: Consumer, metric: &str) -> Cost {
        self.costs.get(&(consumer, metric)).copied().unwrap_or_default()
    }

    /// Returns all that is on any sample's stack, in a fixed order.
    pub fn consumers(&self) -> Vec<Consumer> {
        let mut consumers: Vec<_> = self.costs.keys().map(|&(consumer, _)| consumer).collect();
        consumers.dedup();
        consumers
    }

    pub fn has(&self, consumer: Consumer) -> bool {
        self.costs.range((consumer, "")..).next().is_some_and(|((found, _), _)| *found == consumer)
    }

    /// Returns the time in our counters' code, and that outside wasm code.
    pub fn probes_and_host(&self, profile: &Profile) -> (u64, u64) {
        let probes = self.sum(Samples::TIME, |_| true, |cost| cost.probes);
        let host = self.sum(Samples::TIME, |each| !each.is_defined(profile), |cost| cost.own);
        (probes.value, host.value)
    }

    /// Adds up a `part` of the cost of the consumers that pass `filter`.
    pub fn sum(
        &self,
        metric: &str,
        filter: impl Fn(Consumer) -> bool,
        part: impl Fn(&Cost) -> Amount,
    ) -> Amount {
        self.costs
            .iter()
            .filter(|&(&(consumer, name), _)| name == metric && filter(consumer))
            .map(|(_, cost)| part(cost))
            .sum()
    }
}
