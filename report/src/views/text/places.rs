//! The hottest places within functions: loops, branches, indirect calls and bulk operations.

use crate::Report;
use crate::analysis::is_resumer;
use crate::numbers::{ABSENT, counted, decimal, grouped, optional, percent};
use crate::views::Table;
use std::cmp::Reverse;
use std::io::{self, Write};
use wasm_tally_profile::{Branch, CallSite, EdgeProfile, Kind, Loop, MethodProfile, Offset, total};

/// The targets that are listed for one call site.
const TARGETS_SHOWN: usize = 5;

type Functions<'a> = [&'a MethodProfile];

impl Report<'_> {
    pub(super) fn write_loops(
        &self,
        out: &mut dyn Write,
        functions: &Functions<'_>,
    ) -> io::Result<()> {
        let loops = ranked(
            functions,
            |method| self.go.loops(method).unwrap_or_default().into_owned(),
            Loop::iterations,
        );
        let title = ["Loops", "a trip is one pass through the body"];
        let headings = ["iterations", "entered", "mean trips", "loop"];
        self.layout.write_list(out, title, headings, &loops, |table, (method, each)| {
            let trips = each.mean_trip_count().map_or_else(|| ABSENT.to_owned(), decimal);
            let body =
                self.original.and_then(|original| original.next_with_line(method, each.offset));
            table.add([
                grouped(each.iterations()),
                grouped(each.entries),
                trips,
                self.place(method, each.offset, body),
            ]);
        })
    }

    pub(super) fn write_branches(
        &self,
        out: &mut dyn Write,
        functions: &Functions<'_>,
    ) -> io::Result<()> {
        let of_source = |method: &MethodProfile| {
            let (left_out, all) = (
                self.go.conventions_of(method),
                method.edges().into_iter().flat_map(EdgeProfile::branches),
            );
            Vec::from_iter(all.filter(|branch| !left_out.contains(&branch.offset)))
        };
        let branches = ranked(functions, of_source, Branch::count);
        let title = ["Branches", "taken means that the condition held"];
        self.layout.write_list(
            out,
            title,
            ["runs", "taken", "branch"],
            &branches,
            |table, (method, each)| {
                let place = self.place(method, each.offset, Some(each.offset));
                table.add([grouped(each.count()), percent(each.taken, each.count()), place]);
            },
        )
    }

    pub(super) fn write_call_sites(
        &self,
        out: &mut dyn Write,
        functions: &Functions<'_>,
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
        let title = ["Indirect calls", "through a table or a reference"];
        let headings = ["calls", "share", "call site, and its targets"];
        self.layout.write_list(out, title, headings, &sites, |table, (method, site)| {
            self.add_call_site(table, method, site)
        })
    }

    fn add_call_site(&self, table: &mut Table, method: &MethodProfile, site: &CallSite) {
        let targets = counted(site.targets().len() as u64, "target", "targets");
        let shape = site
            .morphism()
            .map_or("no target recorded".to_owned(), |each| format!("{}, {targets}", each.name()));
        let place = self.place(method, site.offset(), Some(site.offset()));
        table.add([grouped(site.count()), String::new(), format!("{place}: {shape}")]);
        let mut add = |count, what: &str| {
            table.add([grouped(count), percent(count, site.count()), format!("  -> {what}")])
        };
        // One more target takes no more room than a line to say that it is there.
        let shown = Some(site.targets().len()).filter(|&all| all <= TARGETS_SHOWN + 1);
        let (listed, others) = site.targets().split_at(shown.unwrap_or(TARGETS_SHOWN));
        for target in listed {
            add(target.count, &self.short_name((method.module(), target.function).into()));
        }
        if !others.is_empty() {
            add(
                total(others.iter().map(|each| each.count)),
                &format!("({} more targets)", others.len()),
            );
        }
        if site.not_recorded() > 0 {
            add(site.not_recorded(), "(not recorded: outside the module, or the table was full)");
        }
    }

    pub(super) fn write_byte_sites(
        &self,
        out: &mut dyn Write,
        functions: &Functions<'_>,
    ) -> io::Result<()> {
        let sites =
            ranked(functions, |method| method.byte_sites().unwrap_or_default(), |site| site.bytes);
        let title = ["Bytes", "each run is one instruction, whatever its length"];
        self.layout.write_list(
            out,
            title,
            ["bytes", "how", "runs", "site"],
            &sites,
            |table, (method, site)| {
                let runs = optional(method.edges().map(|edges| edges.count_at(site.offset)));
                let place = self.place(method, site.offset, Some(site.offset));
                table.add([grouped(site.bytes), site.operation.name().to_owned(), runs, place]);
            },
        )
    }

    /// Names the place at `offset`, with the source line of `operator`.
    fn place(&self, method: &MethodProfile, offset: Offset, operator: Option<Offset>) -> String {
        let frame =
            self.frames.at(method.id(), operator).into_iter().rfind(|frame| frame.line.is_some());
        let position = self.original.zip(frame).and_then(|(original, frame)| {
            let inlined = frame
                .id
                .is_inlined()
                .then(|| format!(" in {}", self.frames.name_in_path(frame.id)));
            Some(format!(" ({}{})", original.short_line(frame.line?), inlined.unwrap_or_default()))
        });
        format!(
            "{} @ {offset}{}",
            self.short_name(method.id().into()),
            position.unwrap_or_default()
        )
    }
}

/// Returns those `items` of all functions whose `count` is not zero, the largest first.
fn ranked<'a, I: IntoIterator>(
    functions: &Functions<'a>,
    items: impl Fn(&'a MethodProfile) -> I,
    count: impl Fn(&I::Item) -> u64,
) -> Vec<(&'a MethodProfile, I::Item)> {
    let all = functions
        .iter()
        .flat_map(|&method| items(method).into_iter().map(move |item| (method, item)));
    let mut rows: Vec<_> = all.filter(|(_, item)| count(item) > 0).collect();
    rows.sort_by_key(|(_, item)| Reverse(count(item)));
    rows
}
