//! What a counted metric must provide to reach every export and the page.

use crate::consumer::Consumer;
use crate::frames::Frames;
use crate::original::Original;
use wasm_tally_profile::{Kind, MethodProfile, Offset, PathMetric};

/// What an amount is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Count,
    Nanoseconds,
    Bytes,
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Nanoseconds => "nanoseconds",
            Self::Bytes => "bytes",
        }
    }
}

/// A metric that probes count exactly.
#[derive(Debug)]
pub(crate) struct Counted {
    /// What call paths know it as, which is also its name.
    pub id: PathMetric,
    pub unit: Unit,
    /// How functions count it, unless only call paths do. Stacks can be estimated from that.
    pub by_function: Option<ByFunction>,
}

#[derive(Debug)]
pub(crate) struct ByFunction {
    pub kind: Kind,
    /// Returns a function's own amount, if it was collected.
    pub own: fn(&MethodProfile) -> Option<u64>,
    /// Returns the same amount by operator.
    pub by_operator: fn(&MethodProfile, Option<&Original<'_>>) -> Amounts,
}

pub(crate) type Amounts = Vec<(Offset, u64)>;

impl Counted {
    /// Returns the amount of those operators of `methods` that lie in any of `subjects`.
    pub fn within<'m>(
        &self,
        frames: &Frames<'_>,
        methods: impl Iterator<Item = &'m MethodProfile>,
        subjects: &[Consumer],
    ) -> u64 {
        let Some(by) = &self.by_function else { return 0 };
        let has_inlined = subjects.iter().any(|subject| subject.is_inlined());
        let part_of = |method: &MethodProfile| match (by.own)(method).unwrap_or(0) {
            whole if whole == 0 || subjects.contains(&Consumer::Function(method.id())) => whole,
            _ if !has_inlined => 0,
            _ => {
                let amounts = (by.by_operator)(method, frames.source).into_iter();
                let within =
                    amounts.filter(|&(offset, _)| frames.is_within(method.id(), offset, subjects));
                within.fold(0, |sum, (_, amount)| amount.saturating_add(sum))
            }
        };
        methods.map(part_of).fold(0, u64::saturating_add)
    }
}

impl PartialEq for Counted {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
