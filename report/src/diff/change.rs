//! Amounts in both profiles.

use serde::Serialize;
use wasm_tally_profile::ByteCounts;

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Change {
    pub old: u64,
    pub new: u64,
}

/// What functions are compared by: the first of these that both profiles have.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Measure {
    Instructions,
    Entries,
    Time,
    Bytes,
}

/// A measure that either profile lacks is `None`.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Changes {
    pub instructions: Option<Change>,
    pub entries: Option<Change>,
    pub time: Option<Change>,
    pub bytes: Option<ByteChanges>,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct ByteChanges {
    #[serde(flatten)]
    pub total: Change,
    pub copied: Change,
    pub filled: Change,
    pub grown: Change,
}

/// Instructions, entries, time, and the bytes in all, copied, filled and grown, where collected.
pub(super) type Costs = [Option<u64>; 7];

pub(super) fn costs(
    instructions: Option<u64>,
    entries: Option<u64>,
    time: Option<u64>,
    bytes: Option<ByteCounts>,
) -> Costs {
    let bytes =
        bytes.map(|bytes| [bytes.total(), bytes.copied, bytes.filled, bytes.grown].map(Some));
    let [all, copied, filled, grown] = bytes.unwrap_or_default();
    [instructions, entries, time, all, copied, filled, grown]
}

impl Changes {
    pub fn between(old: Costs, new: Costs) -> Self {
        let [instructions, entries, time, total, copied, filled, grown] =
            std::array::from_fn(|each| Some(Change { old: old[each]?, new: new[each]? }));
        let bytes =
            || Some(ByteChanges { total: total?, copied: copied?, filled: filled?, grown: grown? });
        Self { instructions, entries, time, bytes: bytes() }
    }

    pub fn of(&self, measure: Measure) -> Option<Change> {
        match measure {
            Measure::Instructions => self.instructions,
            Measure::Entries => self.entries,
            Measure::Time => self.time,
            Measure::Bytes => Some(self.bytes?.total),
        }
    }
}

pub(super) fn zeroed(costs: Costs) -> Costs {
    costs.map(|cost| cost.and(Some(0)))
}

/// Adds the kinds that `sums` has.
pub(super) fn add(sums: &mut Costs, costs: Costs) {
    for (sum, part) in sums.iter_mut().zip(costs) {
        *sum = sum.map(|sum| sum.saturating_add(part.unwrap_or(0)));
    }
}

impl Change {
    pub fn step(self) -> u64 {
        self.old.abs_diff(self.new)
    }
}
