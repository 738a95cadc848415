//! The hottest indirect calls, with their targets.

use super::places::ranked;
use crate::Report;
use crate::consumer::Consumer;
use crate::go::is_resumer;
use crate::numbers::{counted, grouped, percent};
use crate::report::Named;
use crate::table::Table;
use std::io::{self, Write};
use wasm_tally_profile::{CallSite, Kind};

/// The targets that are listed for one call site.
const TARGETS_SHOWN: usize = 5;

impl Report<'_> {
    pub(super) fn write_call_sites(
        &self,
        out: &mut dyn Write,
        functions: &[Named<'_>],
    ) -> io::Result<()> {
        let sites = ranked(
            functions,
            |method| method.call_sites().filter(|_| !is_resumer(method)).unwrap_or_default(),
            |site| site.count(),
        );
        if sites.is_empty() && self.profile.kinds().contains(Kind::Value) && !functions.is_empty() {
            let scope = if self.filter.is_some() { " in these functions" } else { "" };
            return writeln!(out, "\nNo indirect call ran{scope}.");
        }
        let mut table = Table::new(["calls", "share", "call site, and its targets"]);
        for &(function, site) in self.cut(&sites) {
            table.add([
                grouped(site.count()),
                String::new(),
                format!("{}: {}", self.place(function, site.offset()), shape(site)),
            ]);
            let mut add = |count, what: String| {
                table.add([grouped(count), percent(count, site.count()), format!("  -> {what}")])
            };
            // One more target takes no more room than a line to say that it is there.
            let shown = if site.targets().len() > TARGETS_SHOWN + 1 {
                TARGETS_SHOWN
            } else {
                site.targets().len()
            };
            let (listed, others) = site.targets().split_at(shown);
            for target in listed {
                add(
                    target.count,
                    self.short_name(Consumer::Function((
                        function.method.module(),
                        target.function,
                    ))),
                );
            }
            if !others.is_empty() {
                add(
                    others.iter().fold(0, |sum, target| target.count.saturating_add(sum)),
                    format!("({} more targets)", others.len()),
                );
            }
            if site.not_recorded() > 0 {
                add(
                    site.not_recorded(),
                    "(not recorded: outside the module, or the table was full)".to_owned(),
                );
            }
        }
        self.write_section(
            out,
            "Indirect calls",
            "through a table or a reference",
            sites.len(),
            &table,
        )
    }
}

fn shape(site: &CallSite) -> String {
    match site.morphism() {
        Some(morphism) => format!(
            "{}, {}",
            morphism.name(),
            counted(site.targets().len() as u64, "target", "targets")
        ),
        None => "no target recorded".to_owned(),
    }
}
