//! The instances that call paths may pass through.

use crate::{Plan, Reading};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use wasm_tally_plan::parts::links::Links;
use wasm_tally_plan::parts::paths::{Key, Paths, Step};
use wasm_tally_plan::{ModulePlan, Placed};

/// A reading of each instance in one store or thread, by the number that the host gave it. See
/// [`Tally::among`](crate::Tally::among).
#[derive(Clone, Debug, Default)]
pub struct LinkedInstances(Arc<BTreeMap<u32, (Plan, Arc<Reading>)>>);

/// An instance whose records are looked up.
#[derive(Clone, Copy)]
pub(super) struct Instance<'a> {
    pub plan: &'a Plan,
    pub module: &'a ModulePlan,
    pub part: &'a Placed<Paths>,
    pub records: &'a [u64],
}

impl FromIterator<(u32, (Plan, Arc<Reading>))> for LinkedInstances {
    fn from_iter<I: IntoIterator<Item = (u32, (Plan, Arc<Reading>))>>(instances: I) -> Self {
        Self(Arc::new(instances.into_iter().collect()))
    }
}

impl LinkedInstances {
    pub(super) fn get(&self, number: u32) -> Option<Instance<'_>> {
        let (plan, reading) = self.0.get(&number)?;
        Instance::of(plan, reading)
    }

    /// Returns the hashes of the other binaries that instances of `plan` called, if all instances link their paths.
    pub(crate) fn callees_of(&self, plan: &Plan) -> Option<BTreeSet<String>> {
        let (own, mut callees) = (&plan.source().sha256, BTreeSet::new());
        for &number in self.0.keys() {
            let instance = self.get(number)?;
            instance.module.parts.get::<Links>()?;
            let hash = &instance.plan.source().sha256;
            let is_own =
                |number| self.0.get(&number).is_some_and(|each| each.0.source().sha256 == *own);
            if hash != own && instance.callers().any(is_own) {
                callees.insert(hash.clone());
            }
        }
        Some(callees)
    }
}

impl<'a> Instance<'a> {
    /// Returns nothing if the module does not count paths.
    pub fn of(plan: &'a Plan, reading: &'a Reading) -> Option<Self> {
        let module = plan.module(reading.module)?;
        Some(Self { plan, module, part: module.parts.get()?, records: &reading.records })
    }

    pub fn records(self) -> std::slice::ChunksExact<'a, u64> {
        self.records.chunks_exact(self.part.record_size() as usize)
    }

    pub fn record(self, address: u32) -> Option<&'a [u64]> {
        self.records().nth(self.part.number_of(address)?)
    }

    /// Returns the numbers of the instances that called it.
    fn callers(self) -> impl Iterator<Item = u32> {
        self.records().filter_map(|record| match Key::of(record)?.step {
            Step::Foreign(number) => Some(number),
            _ => None,
        })
    }
}
