//! Finds the call path that a trap cut short, and gives it the instructions that it had yet to add.

use super::stops::Found;
use super::{Trap, weights};
use crate::solve::paths::PathSums;
use crate::{LinkedInstances, Plan};
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::paths::{Field, INVITED, Key, Paths, Step};

impl Trap {
    /// Says which call path trapped. `path` is what the instance's [`exports::PATH`](crate::exports::PATH)
    /// held after the trap, and `cell` reads one of its cells.
    ///
    /// Without this, paths are only exact if the function that trapped has but one.
    #[must_use]
    pub fn on_path(self, plan: &Plan, path: u32, mut cell: impl FnMut(u32) -> u64) -> Self {
        let original = self.frames.iter().find_map(|frame| {
            let module = plan.module(frame.module)?;
            module.function(frame.function)?;
            Some((module.parts.get::<Paths>()?, Step::Function(frame.function)))
        });
        let keys =
            original.and_then(|(part, step)| Records { part, cell: &mut cell }.keys(path, step));
        Self { path: keys, ..self }
    }

    /// Tells whether [`Self::on_path`] found the path.
    pub fn has_path(&self) -> bool {
        self.path.is_some()
    }
}

struct Records<'a> {
    part: &'a Placed<Paths>,
    cell: &'a mut dyn FnMut(u32) -> u64,
}

impl Records<'_> {
    /// Returns the path of a frame that takes `step`, given the value of the path global.
    fn keys(&mut self, current: u32, step: Step) -> Option<Vec<Key>> {
        let mut record = current & !self.part.flags();
        // A function that calls nothing leaves its caller's path in the global.
        if ![step, Step::Cut].contains(&self.key(record)?.step) {
            let own = self.find(Key { caller: current & !INVITED, step });
            record = own.or_else(|| self.find(Key { caller: record, step: Step::Cut }))?;
        }
        let mut keys = Vec::new();
        while record != 0 {
            let key = self.key(record)?;
            let parent = if let Step::Foreign(_) = key.step { 0 } else { self.part.parent_of(key) };
            keys.push(key);
            record = (parent < record).then_some(parent)?;
        }
        keys.reverse();
        Some(keys)
    }

    /// A record is made after its parent. Releases hash keys differently, so the buckets are of no use.
    fn find(&mut self, key: Key) -> Option<u32> {
        let first = self.part.first_record().max(self.part.parent_of(key) / 8);
        let cells = first..self.part.used_cells(&mut *self.cell);
        let mut records = cells.step_by(self.part.record_size() as usize).map(|cell| cell * 8);
        records.find(|&record| self.field(record, Field::Key) == Some(key.encode()))
    }

    fn key(&mut self, record: u32) -> Option<Key> {
        Key::read(|field| self.field(record, field))
    }

    fn field(&mut self, record: u32, field: Field) -> Option<u64> {
        self.part.number_of(record).map(|_| (self.cell)(record / 8 + field as u32))
    }
}

/// Corrects for `count` times that `trap` had the effect that was `found`.
pub(super) fn correct(
    plan: &Plan,
    sums: &mut PathSums,
    others: Option<&LinkedInstances>,
    trap: &Trap,
    found: Found,
    count: u64,
) {
    let Some(module) = plan.module(found.frame.module) else { return };
    let Some(paths) = module.parts.get::<Paths>() else { return };
    match (&trap.path, weights::owed(plan, found, |position| paths.per_call[position], |_| 0)) {
        (_, Some(0)) => {}
        (Some(keys), Some(owed)) => sums.add_instructions(
            (plan, module),
            keys,
            others,
            owed.cast_unsigned().wrapping_mul(count),
        ),
        _ => _ = sums.unplaced.insert(found.frame.function),
    }
}
