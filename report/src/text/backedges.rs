//! The hottest loops.

use super::places::ranked;
use crate::Report;
use crate::numbers::{ABSENT, decimal, grouped};
use crate::report::Named;
use crate::table::Table;
use std::io::{self, Write};

impl Report<'_> {
    pub(super) fn write_loops(
        &self,
        out: &mut dyn Write,
        functions: &[Named<'_>],
    ) -> io::Result<()> {
        let loops = ranked(
            functions,
            |method| self.go.loops(method).unwrap_or_default().into_owned(),
            |each| each.iterations(),
        );
        let mut table = Table::new(["iterations", "entered", "mean trips", "loop"]);
        for (function, each) in self.cut(&loops) {
            let trips = each.mean_trip_count().map_or_else(|| ABSENT.to_owned(), decimal);
            table.add([
                grouped(each.iterations()),
                grouped(each.entries),
                trips,
                self.place_of_loop(function, each.offset),
            ]);
        }
        self.write_section(out, "Loops", "a trip is one pass through the body", loops.len(), &table)
    }
}
