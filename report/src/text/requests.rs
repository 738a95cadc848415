//! The part of the text report about a server's requests.

use crate::Report;
use crate::numbers::{ABSENT, counted, grouped, optional, percent};
use crate::requests::{Cost, Requests, Route};
use crate::table::Table;
use std::io::{self, Write};

impl Report<'_> {
    pub(super) fn write_request_totals(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(Requests { all, .. }) = self.requests() else { return Ok(()) };
        let failed = if all.failed == 0 {
            String::new()
        } else {
            format!(", of which {} failed", grouped(all.failed))
        };
        writeln!(out, "  {}{failed}", counted(all.count, "request", "requests"))
    }

    pub(super) fn write_routes(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(Requests { all, routes }) = self.requests() else { return Ok(()) };
        let mut table =
            Table::new(["requests", "failed", "share", "median", "99th", "worst", "route"]);
        let shown = self.cut(&routes);
        for Route { method, route, cost: Cost { count, failed, instructions } } in shown {
            let share = instructions
                .zip(all.instructions)
                .map(|(part, whole)| percent(part.total, whole.total));
            table.add([
                grouped(*count),
                grouped(*failed),
                share.unwrap_or_else(|| ABSENT.to_owned()),
                optional(instructions.map(|each| each.median)),
                optional(instructions.map(|each| each.p99)),
                optional(instructions.map(|each| each.worst)),
                format!("{method} {route}"),
            ]);
        }
        let is_rounded =
            shown.iter().flat_map(|route| route.cost.instructions).any(|each| each.rounded);
        let note = format!(
            "instructions of each request{}",
            if is_rounded { "; percentiles are rounded down" } else { "" }
        );
        self.write_section(out, "Routes", &note, routes.len(), &table)
    }
}
