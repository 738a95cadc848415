//! Allocations, their bytes, what is still live of them, and GC objects.

use super::counted::{Counted, Unit};
use wasm_tally_profile::PathMetric;

const fn on_paths(id: PathMetric, unit: Unit) -> Counted {
    Counted { id, unit, by_function: None }
}

pub(super) const ALLOCATIONS: Counted = on_paths(PathMetric::Allocations, Unit::Count);
pub(super) const ALLOCATED: Counted = on_paths(PathMetric::Allocated, Unit::Bytes);
pub(super) const LIVE_BLOCKS: Counted = on_paths(PathMetric::LiveBlocks, Unit::Count);
pub(super) const LIVE: Counted = on_paths(PathMetric::Live, Unit::Bytes);
pub(super) const OBJECTS: Counted = on_paths(PathMetric::Objects, Unit::Count);
