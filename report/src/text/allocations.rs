//! The functions that allocate the most, what is still live, and the GC objects of each type.

use crate::Report;
use crate::heap::{Allocated, Allocators};
use crate::numbers::{grouped, percent};
use crate::table::Table;
use crate::terminal::style;
use std::collections::HashSet;
use std::io::{self, Write};
use wasm_tally_module::{Printable, short_name};
use wasm_tally_profile::PathMetric;

impl Report<'_> {
    pub(super) fn write_allocations(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some((allocators, paths)) = self.allocators().zip(self.profile.paths()) else {
            return Ok(());
        };
        let by_bytes = allocators.total.bytes > Some(0);
        let weight: fn(&Allocated) -> Option<u64> =
            if by_bytes { |each| each.bytes.max(each.count) } else { |each| each.count };
        let mut functions = allocators.ranked(weight);
        functions.retain(|(function, _)| self.shows(*function));

        let columns = |each: Allocated| {
            [("allocations", each.count), ("bytes", each.bytes), ("live", each.live)]
        };
        let collected = |each| {
            columns(each).into_iter().filter_map(|(heading, amount)| Some((heading, amount?)))
        };
        let mut table =
            Table::new(collected(allocators.total).map(|column| column.0).chain(["function"]));
        for &(function, allocated) in self.cut(&functions) {
            table.add(
                collected(allocated)
                    .map(|column| grouped(column.1))
                    .chain([self.introduce(function)]),
            );
        }
        let note = "by the nearest caller outside the allocator and the standard library";
        self.write_section(out, "Allocations", note, functions.len(), &table)?;
        if !functions.is_empty() && self.top != Some(0) {
            self.write_watched(out)?;
        }
        self.write_objects(out, allocators)?;

        let section = match self.profile.heap().and_then(|heap| heap.peak()) {
            Some(_) => ("Live", "allocated, and not freed when the profile was taken"),
            None => ("Live", "how much more each path has live than at the reset"),
        };
        self.write_heaviest(
            out,
            paths,
            [PathMetric::Live, PathMetric::LiveBlocks],
            ["bytes", "share", "blocks", "path"],
            section,
        )
    }

    /// A reader who knows the program can tell from this if an allocator was missed.
    fn write_watched(&self, out: &mut dyn Write) -> io::Result<()> {
        let watched = self
            .profile
            .heap()
            .into_iter()
            .flat_map(|heap| heap.allocators().chain(heap.deallocators()));
        let names =
            watched.map(|(module, function)| short_name(&self.profile.name(module, function)));
        // Overloads share a name, and Go numbers dozens of variants.
        let family = |name: String| match name.trim_end_matches(char::is_numeric) {
            stem if stem.len() < name.len() && stem.starts_with("runtime.") => format!("{stem}*"),
            _ => name,
        };
        let mut seen = HashSet::new();
        let names: Vec<_> = names.map(family).filter(|name| seen.insert(name.clone())).collect();
        if names.is_empty() {
            return Ok(());
        }
        let line = format!("  Watched: {}", Printable(&names.join(", ")));
        writeln!(out, "{}", self.terminal.paint(style::ASIDE, &line))
    }

    fn write_objects(&self, out: &mut dyn Write, allocators: &Allocators) -> io::Result<()> {
        let total = allocators.objects.iter().map(|each| each.1).fold(0, u64::saturating_add);
        let mut table = Table::new(["objects", "share", "type"]);
        let types: Vec<_> = allocators.objects.iter().filter(|each| self.shows(each.0)).collect();
        for &&(ty, count) in self.cut(&types) {
            table.add([grouped(count), percent(count, total), self.frames.name(ty)]);
        }
        self.write_section(out, "Objects", "structs and arrays that were made", types.len(), &table)
    }
}
