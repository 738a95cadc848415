//! Amounts in both profiles.

use crate::numbers::{amount, decimal};
use crate::views::object;
use serde::{Serialize, Serializer};
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_profile::Metric;

/// The old and the new amount.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Change {
    pub old: u64,
    pub new: u64,
}

/// The change in each metric that both profiles have.
#[derive(Clone, Default)]
pub(super) struct Changes(pub BTreeMap<Metric, Change>);

impl Change {
    pub fn step(self) -> u64 {
        self.old.abs_diff(self.new)
    }

    pub fn direction(self) -> Ordering {
        self.new.cmp(&self.old)
    }

    /// Returns the old amount, the new, the difference, and that as a share.
    pub fn cells(self, metric: Metric) -> [String; 4] {
        let (sign, step) =
            (if self.new < self.old { '-' } else { '+' }, amount(metric, self.step()));
        let [change, relative] = match self {
            _ if self.step() == 0 => ["0".to_owned(), String::new()],
            Self { old: 0, .. } => [format!("+{step}"), "new".to_owned()],
            Self { new: 0, .. } => [format!("-{step}"), "gone".to_owned()],
            Self { old, new } => {
                // Only what is gone has shrunk by 100%.
                let most = if new < old { 99.9 } else { f64::MAX };
                let share = decimal((100.0 * self.step() as f64 / old as f64).min(most));
                [format!("{sign}{step}"), format!("{sign}{share}%")]
            }
        };
        [amount(metric, self.old), amount(metric, self.new), change, relative]
    }
}

impl From<[u64; 2]> for Change {
    fn from([old, new]: [u64; 2]) -> Self {
        Self { old, new }
    }
}

impl Changes {
    pub fn of(&self, metric: Metric) -> Option<Change> {
        self.0.get(&metric).copied()
    }
}

impl Serialize for Changes {
    /// The usual metrics are there even if they are null, and bytes have their parts within them.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let metrics = BTreeSet::from_iter(super::USUAL.iter().chain(self.0.keys()));
        let wholes = metrics.into_iter().filter(|metric| !Metric::Bytes.parts().contains(metric));
        let fields = wholes.map(|&metric| {
            let parts = metric.parts().iter().filter(|&&part| part != metric);
            let parts = BTreeMap::from_iter(parts.map(|&part| (part, self.of(part))));
            let field =
                |whole| object! { #[serde(flatten)] whole: whole, #[serde(flatten)] parts: parts };
            (metric, self.of(metric).map(field))
        });
        serializer.collect_map(fields)
    }
}
