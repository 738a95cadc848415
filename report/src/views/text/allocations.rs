//! The functions that allocate the most, the sizes that they ask for, and the GC objects of each type.

use crate::Report;
use crate::analysis::typical_sizes;
use crate::numbers::{ABSENT, decimal, grouped, optional, percent};
use crate::views::style;
use std::collections::HashSet;
use std::io::{self, Write};
use wasm_tally_module::short_name;
use wasm_tally_profile::Metric;

impl Report<'_> {
    pub(super) fn write_allocations(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(allocators) = self.allocators() else { return Ok(()) };
        let mut functions = allocators.ranked();
        functions.retain(|&id| self.shows(id));
        let columns = [
            ("allocations", Metric::Allocations),
            ("bytes", Metric::Allocated),
            ("live", Metric::Live),
            ("peak", Metric::Peak),
            ("temporary", Metric::Temporary),
        ];
        let (headings, metrics): (Vec<_>, Vec<_>) =
            columns.into_iter().filter(|column| self.has(column.1)).unzip();
        let title =
            ["Allocations", "by the nearest caller outside the allocator and the standard library"];
        self.layout.write_list(
            out,
            title,
            [&headings[..], &["function"]].concat(),
            &functions,
            |table, &id| {
                table.add(
                    metrics
                        .iter()
                        .map(|&metric| grouped(allocators.of(metric, id)))
                        .chain([self.introduce(id)]),
                );
            },
        )?;
        if !functions.is_empty() && self.layout.top != Some(0) {
            self.write_watched(out)?;
        }
        self.write_objects(out)
    }

    pub(super) fn write_sizes(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut rows = self.block_counts();
        rows.retain(|each| self.shows(each.0));
        let title = ["Sizes", "a chain is the times that one block was resized"];
        let headings =
            ["median", "largest", "reallocations", "mean chain", "bytes moved", "function"];
        self.layout.write_list(out, title, headings, &rows, |table, (id, own)| {
            let chain =
                (own.chains > 0).then(|| decimal(own.reallocations as f64 / own.chains as f64));
            let [median, largest] = typical_sizes(own);
            let moved = optional(self.has(Metric::Live).then_some(own.moved));
            table.add([
                median,
                largest,
                grouped(own.reallocations),
                chain.unwrap_or(ABSENT.to_owned()),
                moved,
                self.introduce(*id),
            ]);
        })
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
        let line = format!("  Watched: {}", names.join(", "));
        writeln!(out, "{}", self.layout.terminal.paint(style::ASIDE, &line))
    }

    fn write_objects(&self, out: &mut dyn Write) -> io::Result<()> {
        let (mut types, all) = (self.objects(), self.whole(Metric::Objects));
        types.retain(|each| self.shows(each.0));
        let title = ["Objects", "structs and arrays that were made"];
        self.layout.write_list(
            out,
            title,
            ["objects", "share", "type"],
            &types,
            |table, &(ty, count)| {
                table.add([grouped(count), percent(count, all), self.frames.name(ty)])
            },
        )
    }
}
