//! Who holds the memory, how that came about, and the stack in it.

use crate::Report;
use crate::analysis::ShownHistory;
use crate::numbers::{ABSENT, grouped, percent};
use crate::views::Layout;
use std::cmp::Reverse;
use std::io::{self, Write};
use wasm_tally_profile::{Heap, Kind, Metric, StackDepth};

/// So many points of the history are shown, unless all rows are asked for.
const POINTS: usize = 8;

impl Report<'_> {
    /// Writes what the summary has.
    pub(super) fn write_memory(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(overflow) = self.profile.stack().and_then(|stack| stack.overflow.as_ref()) {
            self.write_frames(out, "Stack at its first overflow", overflow)?;
        } else if !self.profile.kinds().contains(Kind::Allocations) {
            self.write_deepest_frames(out)?;
        }
        let heap = self.profile.heap();
        let is_whole = heap.is_some_and(|heap| {
            !heap.is_of_spans() && (heap.peak().is_some() || heap.has_handovers())
        });
        let [of_peak, of_live] = match is_whole {
            true => {
                ["live when the most was", "allocated, and not freed when the profile was taken"]
            }
            false => [
                "added by the span that added the most",
                "how much more each path has live than before",
            ],
        };
        self.write_heaviest(
            out,
            [Metric::Peak, Metric::Live],
            ["bytes", "live now"],
            ["Peak", of_peak],
        )?;
        let title =
            ["Holes", "between blocks when the heap reached furthest, by the blocks beside them"];
        self.write_heaviest(out, [Metric::Pinned, Metric::Live], ["bytes", "live now"], title)?;
        self.write_heaviest(
            out,
            [Metric::Live, Metric::LiveBlocks],
            ["bytes", "blocks"],
            ["Live", of_live],
        )?;
        let title = ["Live, by JavaScript caller", "~ marks an estimate from a share of the calls"];
        self.layout.write_list(
            out,
            title,
            ["bytes", "path"],
            &self.leaking_callers(),
            |table, (path, live, is_estimated)| {
                table.add_path(
                    [format!("{}{}", if *is_estimated { "~" } else { "" }, grouped(*live))],
                    path.clone(),
                );
            },
        )?;
        self.write_allocations(out)
    }

    /// Writes what only the whole report has.
    pub(super) fn write_memory_details(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_sizes(out)?;
        if self.filter.is_some() {
            return Ok(());
        }
        let (parts, memory) = (
            self.memory_parts(),
            self.profile.heap().and_then(Heap::layout).map_or(0, |all| all.memory),
        );
        let title = ["Memory", "when the heap reached furthest"];
        self.uncut().write_list(
            out,
            title,
            ["bytes", "share", "part"],
            &parts,
            |table, &(bytes, name)| {
                table.add([grouped(bytes), percent(bytes, memory), name.to_owned()]);
            },
        )?;
        if let Some(history) = self.heap_history() {
            self.write_points(out, &history)?;
            self.write_growths(out, &history)?;
        }
        let has_overflow = self.profile.stack().is_some_and(|stack| stack.overflow.is_some());
        if has_overflow || self.profile.kinds().contains(Kind::Allocations) {
            self.write_deepest_frames(out)?;
        }
        Ok(())
    }

    fn write_deepest_frames(&self, out: &mut dyn Write) -> io::Result<()> {
        self.profile
            .stack()
            .map_or(Ok(()), |stack| self.write_frames(out, "Stack at its peak", &stack.peak))
    }

    /// If there is no room for all, it has the largest, in their order.
    fn write_frames(&self, out: &mut dyn Write, title: &str, depth: &StackDepth) -> io::Result<()> {
        let mut rows = Vec::from_iter(depth.frames.iter().enumerate());
        rows.sort_by_key(|(_, run)| Reverse(run.bytes));
        let shown = self.layout.cut(&rows).len();
        rows[..shown].sort_by_key(|each| each.0);
        let title = [title, "outermost first; a function that needs no memory has no frame"];
        self.layout.write_list(
            out,
            title,
            ["bytes", "share", "frames", "function"],
            &rows,
            |table, (_, run)| {
                let count = run.function.map_or(ABSENT.to_owned(), |_| grouped(run.count));
                table.add([
                    grouped(run.bytes),
                    percent(run.bytes, depth.bytes),
                    count,
                    self.name_of_frames(run),
                ]);
            },
        )
    }

    fn write_points(&self, out: &mut dyn Write, shown: &ShownHistory<'_>) -> io::Result<()> {
        let points = &shown.history.points;
        let step = if self.layout.top.is_some() { points.len().div_ceil(POINTS) } else { 1 };
        let rows = Vec::from_iter(points.chunks(step.max(1)).filter(|_| self.has(Metric::Live)));
        let title =
            ["History", "live bytes after so many allocations, and the most since the row before"];
        let headings = ["allocations", "live", "most", "memory", "held by"];
        self.uncut().write_list(out, title, headings, &rows, |table, stretch| {
            let (Some(last), Some(most)) =
                (stretch.last(), stretch.iter().map(|point| point.most).max())
            else {
                return;
            };
            let holders = shown.holders(last).into_iter().take(2);
            let holders = holders.map(|(id, bytes)| {
                format!("{} {}", self.frames.name_in_path(id), percent(bytes, last.live))
            });
            let figures = [last.allocations, last.live, most, last.memory].map(grouped);
            table.add(figures.into_iter().chain([Vec::from_iter(holders).join(", ")]));
        })
    }

    fn write_growths(&self, out: &mut dyn Write, shown: &ShownHistory<'_>) -> io::Result<()> {
        let (title, rows) = (["Growth", "what the memory grew by"], shown.growth_by_path(self));
        self.layout.write_list(
            out,
            title,
            ["bytes", "times", "path"],
            &rows,
            |table, (path, sums)| {
                table.add_path(sums.map(grouped), path.clone());
            },
        )
    }

    /// Returns the layout for a list that is of no use in part.
    fn uncut(&self) -> Layout {
        Layout { top: self.layout.top.filter(|&top| top == 0), ..self.layout }
    }
}
