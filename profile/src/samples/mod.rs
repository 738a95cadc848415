//! Where the time went: samples by call stack and by machine address.

mod code;
mod cursor;
mod flow;
mod javascript;
mod stacks;
mod stored;

pub(crate) use code::Image;
pub use code::{CodeSpan, CompiledFunction, ImageId, NativeOffset};
pub use cursor::MetricCursor;
pub use javascript::{JavaScriptTime, Side};
pub use stacks::{Activity, Amount, SampleRow, SampleTable, SampledStacks, Shortening, Spot};

use crate::{Counts, Metric, Offset, total};
use std::collections::BTreeMap;

/// What a sampler saw.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples {
    /// The metrics that were recorded, even those with no sample.
    pub(crate) metrics: Vec<Metric>,
    /// There are several if runs with different machine code were merged.
    pub(crate) images: BTreeMap<ImageId, Image>,
    pub(crate) by_site: SampledStacks,
    /// A recursion has far more stacks of call sites than of functions. If only the former had to be
    /// shortened, these are the latter.
    pub(crate) by_function: Option<SampledStacks>,
    pub(crate) javascript: Option<JavaScriptTime>,
    /// The operator of each spot in a stretch, which was found while the profile had its counts.
    pub(crate) operators: BTreeMap<Spot, Option<Offset>>,
}

impl Samples {
    /// Takes the stacks with their call sites, and perhaps the same without.
    pub fn new(
        metrics: impl IntoIterator<Item = Metric>,
        by_site: SampledStacks,
        by_function: Option<SampledStacks>,
    ) -> Self {
        let mut samples =
            Self { metrics: Vec::from_iter(metrics), by_site, by_function, ..Self::default() };
        samples.normalize();
        samples
    }

    /// Makes equal samples compare equal.
    pub(crate) fn normalize(&mut self) {
        self.metrics.sort_unstable();
        self.metrics.dedup();
        self.by_function.take_if(|stacks| stacks.shortening >= self.by_site.shortening);
        self.tables_mut().for_each(SampledStacks::sort);
    }

    pub(crate) fn tables_mut(&mut self) -> impl Iterator<Item = &mut SampledStacks> {
        [&mut self.by_site].into_iter().chain(&mut self.by_function)
    }

    /// Keeps the machine code of a `function` that has samples.
    pub fn add_function(&mut self, image: ImageId, architecture: &str, function: CompiledFunction) {
        let new = || Image { architecture: architecture.to_owned(), functions: BTreeMap::new() };
        self.images.entry(image).or_insert_with(new).functions.insert(function.start, function);
    }

    /// Returns the metrics that were recorded.
    pub fn metrics(&self) -> &[Metric] {
        &self.metrics
    }

    /// Tells whether `metric` was recorded. [`Metric::Probes`] comes with time.
    pub fn has(&self, metric: Metric) -> bool {
        self.metrics.contains(&if metric == Metric::Probes { Metric::Time } else { metric })
    }

    /// Returns the time around the module, if V8 took the samples. Its samples have no addresses.
    pub fn javascript(&self) -> Option<&JavaScriptTime> {
        self.javascript.as_ref()
    }

    /// Returns the stacks that are most complete for a reader who `needs_sites` or does not.
    pub fn stacks(&self, needs_sites: bool) -> &SampledStacks {
        self.by_function.as_ref().filter(|_| !needs_sites).unwrap_or(&self.by_site)
    }

    /// Returns all samples, with their stacks in `self.stacks(false)`.
    pub fn rows(&self) -> impl Iterator<Item = SampleRow> {
        self.stacks(false).rows()
    }

    /// Returns the whole of a metric.
    pub fn total(&self, metric: Metric) -> Amount {
        total(self.rows().filter(|row| row.metric == metric).map(|row| row.amount))
    }

    /// Returns a spot's own operator, if it has one, and those that must run after it.
    pub(crate) fn operators_from(&self, spot: Spot) -> impl Iterator<Item = Offset> {
        let operators = spot.address.and_then(|(image, address)| {
            let image = self.images.get(&image)?;
            let (_, function) = image.functions.range(..=address).next_back()?;
            Some(flow::operators_from(function, &image.architecture, address))
        });
        operators.into_iter().flatten()
    }
}

impl Counts for Samples {
    fn accumulate(&mut self, other: &Self) {
        if self.by_function.is_some() || other.by_function.is_some() {
            self.by_function
                .get_or_insert_with(|| self.by_site.clone())
                .accumulate(other.stacks(false));
        }
        self.by_site.accumulate(&other.by_site);
        self.javascript.accumulate(&other.javascript);
        self.metrics.extend(&other.metrics);
        for (&id, image) in &other.images {
            for function in image.functions.values() {
                self.add_function(id, &image.architecture, function.clone());
            }
        }
        self.normalize();
    }
    fn scale(&mut self, weight: u64) {
        self.javascript.scale(weight);
        self.tables_mut().for_each(|stacks| stacks.scale(weight));
    }
}
