//! Sizes the regions of the cell array.

use super::survey::Survey;
use super::targets::{Exposure, Targets};
use crate::{Error, Options};
use wasm_tally_profile::Storage;
use wasm_tally_profile::internal::Layout;

pub(super) fn lay_out(
    surveys: &[Survey],
    targets: &Targets,
    options: &Options,
    storage: Storage,
) -> Result<Layout, Error> {
    let sites: u32 = surveys.iter().map(|survey| survey.plan.sites).sum();
    // A memory's untouched pages cost nothing, but every global does.
    let (ways, most_rows) = match storage {
        Storage::Globals => (1, 1 << 13),
        _ if sites <= 1 << 13 => (16, 1 << 20),
        _ => (8, 1 << 20),
    };
    let table_for = |entries: u64| (2 * entries).next_power_of_two().min(most_rows) as u32;

    // Every pair of site and target gets a row if that is cheap, and otherwise a few for each.
    let (site_count, candidates) = (u64::from(sites), targets.most_candidates() as u64);
    let pairs =
        (site_count * (candidates + 16)).min((4 * site_count + 4 * candidates).max(1 << 13));
    let layout = Layout {
        counters: surveys.iter().fold(0, |sum, survey| sum.saturating_add(survey.plan.counters)),
        watched_functions: if options.thresholds.is_some() { surveys.len() as u32 } else { 0 },
        sites,
        ways,
        evicted_rows: if sites == 0 { 0 } else { table_for(pairs) },
        confirmations: if targets.exposure == Exposure::Closed {
            0
        } else {
            table_for(targets.map.arrivals.len() as u64)
        },
    };
    layout.fits().then_some(layout).ok_or_else(|| Error::Limit("2 GiB of counters".to_owned()))
}
