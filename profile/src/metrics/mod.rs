//! What a profile has amounts of.

mod list;

pub use list::Metric;

use crate::{Kind, MethodProfile};
use serde::{Serialize, Serializer};
use std::fmt;
use std::str::FromStr;

/// What [`CallPath::count`](crate::CallPath::count) takes.
pub type PathMetric = Metric;

/// What an amount is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// Things or events.
    Count,
    /// Nanoseconds.
    Nanoseconds,
    /// Bytes.
    Bytes,
}

type OwnCount = fn(&MethodProfile) -> Option<u64>;

/// A metric that neither functions nor paths count is sampled.
struct Definition {
    name: &'static str,
    label: &'static str,
    unit: Unit,
    in_functions: Option<(Kind, OwnCount)>,
    /// Its position among the counts of a call path. The first are in the order of a record's.
    cell: Option<usize>,
    is_of_one_instance: bool,
}

const fn labelled(name: &'static str, label: &'static str, unit: Unit) -> Definition {
    Definition { name, label, unit, in_functions: None, cell: None, is_of_one_instance: false }
}

const fn named(name: &'static str, unit: Unit) -> Definition {
    labelled(name, name, unit)
}

impl Definition {
    const fn in_functions(self, kind: Kind, own: OwnCount) -> Self {
        Self { in_functions: Some((kind, own)), ..self }
    }

    const fn on_paths(self, cell: usize) -> Self {
        Self { cell: Some(cell), ..self }
    }

    const fn of_one_instance(self) -> Self {
        Self { is_of_one_instance: true, ..self }
    }
}

impl Metric {
    const fn definition(self) -> &'static Definition {
        &Self::DEFINITIONS[self as usize]
    }

    /// Returns the name used on the command line and in files.
    pub const fn name(self) -> &'static str {
        self.definition().name
    }

    /// Returns what it is called in a sentence.
    pub fn label(self) -> &'static str {
        self.definition().label
    }

    /// Returns what its amounts are in.
    pub fn unit(self) -> Unit {
        self.definition().unit
    }

    /// Returns the kind of probe that counts it, or `None` if it is sampled.
    pub fn kind(self) -> Option<Kind> {
        let of_functions = self.definition().in_functions.map(|(kind, _)| kind);
        of_functions.or(self.cell().map(|_| Kind::Allocations))
    }

    /// Tells whether it comes from a sampler, and so is not exact.
    pub fn is_sampled(self) -> bool {
        self.kind().is_none()
    }

    /// Tells whether each function has a count of it, which needs no call paths.
    pub fn is_of_functions(self) -> bool {
        self.definition().in_functions.is_some()
    }

    /// Tells whether it is counted in an allocator, and belongs to the caller.
    pub fn is_of_caller(self) -> bool {
        self.kind() == Some(Kind::Allocations) && self != Self::Objects
    }

    /// Tells whether it is of one moment. Instances, spans and runs then do not add up: the one with the most is kept.
    pub fn is_of_one_instance(self) -> bool {
        self.definition().is_of_one_instance
    }

    /// Returns the metrics that it is the sum of, or else itself.
    pub fn parts(self) -> &'static [Self] {
        match self {
            Self::Bytes => &[Self::Copied, Self::Filled, Self::Grown],
            _ => std::slice::from_ref(&Self::ALL[self as usize]),
        }
    }

    /// Returns a function's own count, if that was collected.
    pub fn of(self, method: &MethodProfile) -> Option<u64> {
        (self.definition().in_functions?.1)(method)
    }

    pub(crate) fn cell(self) -> Option<usize> {
        self.definition().cell
    }

    /// Returns those that a call path has a count of.
    pub(crate) fn on_paths() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|metric| metric.cell().is_some())
    }
}

impl FromStr for Metric {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spell = |name: &str| name.trim().to_lowercase().replace('_', "-");
        let found = Self::ALL.iter().find(|metric| spell(metric.name()) == spell(text));
        found.copied().ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|metric| metric.name()).collect();
            format!("the metrics are {}", names.join(", "))
        })
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
