//! The sites that moved the most bytes.

use super::places::ranked;
use crate::Report;
use crate::numbers::{grouped, optional};
use crate::report::Named;
use crate::table::Table;
use std::io::{self, Write};

impl Report<'_> {
    pub(super) fn write_byte_sites(
        &self,
        out: &mut dyn Write,
        functions: &[Named<'_>],
    ) -> io::Result<()> {
        let sites =
            ranked(functions, |method| method.byte_sites().unwrap_or_default(), |site| site.bytes);
        let mut table = Table::new(["bytes", "how", "runs", "site"]);
        for &(function, site) in self.cut(&sites) {
            let runs = optional(function.method.edges().map(|edges| edges.count_at(site.offset)));
            table.add([
                grouped(site.bytes),
                site.operation.name().to_owned(),
                runs,
                self.place(function, site.offset),
            ]);
        }
        let explanation = "each run is one instruction, whatever its length";
        self.write_section(out, "Bytes", explanation, sites.len(), &table)
    }
}
