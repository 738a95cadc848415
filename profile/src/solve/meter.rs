//! Finds what an instance has counted since it was last looked at.

use super::Reading;
use super::paths::{is_heap_record, live_at};
use std::ops::Range;
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::paths::{Field, Header, HeapField, HeapState, Key, Paths, Step};
use wasm_tally_plan::parts::values::Values;

/// So many cells are compared at once.
const CHUNK: usize = 32;

/// A copy of one instance's cells.
#[derive(Debug)]
pub struct Meter {
    /// Up to the records of paths. Pages that stay zero take no memory.
    cells: Vec<[u8; 8]>,
    records: Vec<u64>,
}

impl Meter {
    /// Begins at a whole `reading` of an instance of `plan`.
    pub fn new(plan: &ModulePlan, reading: &Reading) -> Self {
        let mut cells = vec![[0; 8]; Reading::plain_cells(plan) as usize];
        reading.counts.iter().for_each(|&(cell, value)| cells[cell as usize] = value.to_le_bytes());
        Self { cells, records: reading.records.clone() }
    }

    /// Returns by how much `cells` have changed, which are zero outside the `written` ranges, and moves on to them.
    /// For that to have a peak, [clear the high](crate::exports::CLEAR_HIGH) after each reading.
    pub fn advance(
        &mut self,
        plan: &ModulePlan,
        cells: &[[u8; 8]],
        written: impl IntoIterator<Item = Range<u32>>,
    ) -> Reading {
        let read =
            |cell: u32| cells.get(cell as usize).map_or(0, |&bytes| u64::from_le_bytes(bytes));
        let mut changes = self.compare(cells, written);
        let mut rows = Vec::new();
        if let Some(values) = plan.parts.get::<Values>() {
            let [start, end] = [values.first_cell, values.confirmation_cell()]
                .map(|bound| changes.partition_point(|&(cell, _)| cell < bound));
            for row in changes[start..end].chunk_by(|a, b| a.0 / 2 == b.0 / 2) {
                let (key, count) = (row[0].0 & !1, row[0].0 | 1);
                let change = |cell| row.iter().find(|each| each.0 == cell).map_or(0, |each| each.1);
                if change(key) == 0 {
                    rows.push((count, read(key), change(count)));
                } else {
                    // Another target has taken the row.
                    let [old_key, old_count] =
                        [key, count].map(|cell| read(cell).wrapping_sub(change(cell)));
                    rows.extend([
                        (count, read(key), read(count)),
                        (count, old_key, old_count.wrapping_neg()),
                    ]);
                }
            }
            changes.drain(start..end);
        }
        let now = Vec::from_iter((Reading::plain_cells(plan)..plan.used_cells(read)).map(read));
        let before = std::mem::replace(&mut self.records, now);
        let record_changes = (0..).zip(&self.records).filter_map(|(position, &now): (usize, _)| {
            let change = now.wrapping_sub(before.get(position).copied().unwrap_or(0));
            (change != 0).then_some((position, change))
        });
        let peak = plan.parts.get::<Paths>().filter(|paths| paths.has_heap()).and_then(|paths| {
            let (cell, size) = (paths.state(HeapState::HighAt), paths.record_size() as usize);
            changes.binary_search_by_key(&cell, |each| each.0).ok()?;
            Some(self.added_at_high(&before, size, read(cell)))
        });
        let records = (&self.records[..], record_changes);
        Reading::of_changes(plan, changes, rows, records, peak.unwrap_or_default())
    }

    /// Returns the position of each heap record's live bytes, and how far they were above those `before` at the `moment` of the high.
    fn added_at_high(&self, before: &[u64], size: usize, moment: u64) -> Vec<(usize, u64)> {
        let records =
            (HeapField::Live as usize..).step_by(size).zip(self.records.chunks_exact(size));
        let added = records.filter(|each| is_heap_record(each.1)).map(|(position, record)| {
            let then = live_at(record, moment, HeapField::AtHigh);
            (position, then.wrapping_sub(before.get(position).copied().unwrap_or(0)))
        });
        added.filter(|each| each.1 != 0).collect()
    }

    fn compare(
        &mut self,
        cells: &[[u8; 8]],
        written: impl IntoIterator<Item = Range<u32>>,
    ) -> Vec<(u32, u64)> {
        let (mut changes, end) = (Vec::new(), self.cells.len().min(cells.len()));
        for range in written {
            let (first, range) =
                (range.start, (range.start as usize).min(end)..(range.end as usize).min(end));
            let chunks =
                cells[range.clone()].chunks(CHUNK).zip(self.cells[range].chunks_mut(CHUNK));
            for (first, (now, before)) in
                (first..).step_by(CHUNK).zip(chunks).filter(|(_, both)| both.0 != both.1)
            {
                // Which cells have changed cannot be predicted, so each is stored, and then perhaps overwritten.
                let (mut found, mut count) = ([(0, 0); CHUNK], 0);
                for (cell, (&now, before)) in (first..).zip(now.iter().zip(before)) {
                    let change = u64::from_le_bytes(now).wrapping_sub(u64::from_le_bytes(*before));
                    (found[count % CHUNK], *before) = ((cell, change), now);
                    count += usize::from(change != 0);
                }
                changes.extend_from_slice(&found[..count]);
            }
        }
        changes
    }
}

impl Reading {
    /// Makes the difference of two readings, from the change of each plain cell in order, that of each row
    /// of targets by its count's cell and its key, and the later records with the changes in them.
    /// `peak` has the changes of the heap records' live bytes at the moment when their sum was highest.
    pub(crate) fn of_changes(
        plan: &ModulePlan,
        mut counts: Vec<(u32, u64)>,
        rows: Vec<(u32, u64, u64)>,
        (records, record_changes): (&[u64], impl IntoIterator<Item = (usize, u64)>),
        mut peak: Vec<(usize, u64)>,
    ) -> Self {
        let (mut records, values) = (records.to_vec(), plan.parts.get::<Values>());
        if let Some(paths) = plan.parts.get::<Paths>() {
            let (size, first_count) = (paths.record_size() as usize, Field::Calls as usize);
            for record in records.chunks_exact_mut(size) {
                let is_of_script =
                    matches!(Key::of(record), Some(Key { step: Step::Script(_), .. }));
                record[first_count..if is_of_script { Field::SCRIPT as usize } else { size }]
                    .fill(0);
            }
            for (position, change) in
                record_changes.into_iter().filter(|each| each.0 % size >= first_count)
            {
                records.get_mut(position).into_iter().for_each(|count| *count = change);
            }
            let (live, at_peak) = (HeapField::Live as usize, HeapField::AtPeak as usize);
            let heap_records =
                records.chunks_exact_mut(size).filter(|record| is_heap_record(record));
            heap_records.for_each(|record| record[at_peak] = 0);
            peak.retain(|&(position, _)| position % size == live && position < records.len());
            let sum = peak.iter().fold(0_u64, |sum, each| sum.wrapping_add(each.1));
            let cell = paths.header(Header::Peak);
            counts.retain(|each| each.0 != cell);
            if sum.cast_signed() > 0 {
                peak.into_iter()
                    .for_each(|(position, added)| records[position - live + at_peak] = added);
                counts.insert(counts.partition_point(|each| each.0 < cell), (cell, sum));
            }
        }
        let rows = rows
            .into_iter()
            .filter_map(|(cell, key, change)| Some((values?.row_of(cell, key)?, change)));
        Self {
            module: plan.position.0,
            counts,
            records,
            blocks: Vec::new(),
            row_changes: Some(rows.collect()),
        }
    }
}
