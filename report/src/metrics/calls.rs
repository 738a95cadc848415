//! Calls, which are a function's entries, less its resumptions.

use super::counted::{ByFunction, Counted, Unit};
use wasm_tally_profile::{Kind, MethodProfile, PathMetric};

pub(super) const CALLS: Counted = Counted {
    id: PathMetric::Calls,
    unit: Unit::Count,
    by_function: Some(ByFunction {
        kind: Kind::Entry,
        own: MethodProfile::calls,
        by_operator: |method, _| {
            Vec::from_iter(method.calls().map(|count| (method.body().start, count)))
        },
    }),
};
