//! The hottest branches.

use super::places::ranked;
use crate::Report;
use crate::numbers::{grouped, percent};
use crate::report::Named;
use crate::table::Table;
use std::io::{self, Write};

impl Report<'_> {
    pub(super) fn write_branches(
        &self,
        out: &mut dyn Write,
        functions: &[Named<'_>],
    ) -> io::Result<()> {
        let branches = ranked(
            functions,
            |method| {
                let left_out = self.go.conventions_of(method);
                method
                    .edges()
                    .into_iter()
                    .flat_map(|edges| edges.branches())
                    .filter(move |branch| !left_out.contains(&branch.offset))
            },
            |branch| branch.count(),
        );
        let mut table = Table::new(["runs", "taken", "branch"]);
        for (function, branch) in self.cut(&branches) {
            table.add([
                grouped(branch.count()),
                percent(branch.taken, branch.count()),
                self.place(function, branch.offset),
            ]);
        }
        self.write_section(
            out,
            "Branches",
            "taken means that the condition held",
            branches.len(),
            &table,
        )
    }
}
