//! The size of each function, and what keeps the unused ones. `js/page/profile/size.mjs` has the same types.

use super::parts::printable;
use super::rows::Rows;
use crate::Report;
use crate::analysis::{Group, Keeper, References, Unused, body_size, is_unused};
use crate::numbers::grouped;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_profile::{FrameId, MethodProfile, ModuleIndex};

/// Only so many of the largest functions have a tile of their own.
const MAX_TILES: usize = 5_000;
const MAX_KEEPERS: usize = 50;

#[derive(Serialize)]
pub(super) struct Sizes {
    groups: Vec<Tiles>,
    /// None without the original.
    keepers: Option<Vec<KeeperRow>>,
}

#[derive(Serialize)]
struct Tiles {
    name: String,
    tiles: Vec<Tile>,
    /// Each with only what it keeps of this group.
    keepers: Option<Vec<KeeperRow>>,
}

/// The bytes, the functions, the name and the cause. A last row without a cause has all that have none of their own.
type KeeperRow = (u64, u64, String, Option<String>);

/// What one keeper holds of some code.
struct Hold<'k> {
    keeper: &'k Keeper<'k>,
    bytes: u64,
    functions: u64,
}

/// The name, the bytes, whether it ran, its instructions, and its row.
type Tile = (String, u64, bool, u64, Option<usize>);

impl Sizes {
    /// Returns nothing unless entries were counted.
    pub fn new(
        report: &Report<'_>,
        rows: &Rows,
        references: Option<Vec<(ModuleIndex, References)>>,
    ) -> Option<Self> {
        Unused::of(report.profile)?;
        let mut sizes: Vec<_> = report.profile.methods().map(body_size).collect();
        sizes.sort_unstable_by_key(|&size| Reverse(size));
        let too_small = sizes.get(MAX_TILES).copied().unwrap_or(0);
        let tile = |method: &&MethodProfile| {
            let (work, row) =
                (method.instructions(), rows.position(FrameId::Function(method.id())));
            (name_of(report, method), body_size(method), !is_unused(method), work.unwrap_or(0), row)
        };
        let keepers = references.map(|references| report.keepers(references));
        let keeper_of: HashMap<_, _> = (keepers.iter().flatten().enumerate())
            .flat_map(|(position, keeper)| {
                keeper.kept.iter().map(move |kept| (kept.id(), position))
            })
            .collect();
        let keepers_of = |functions: &[&MethodProfile]| {
            let (keepers, mut holds) = (keepers.as_ref()?, BTreeMap::new());
            for method in functions {
                let Some(&position) = keeper_of.get(&method.id()) else { continue };
                let empty = Hold { keeper: &keepers[position], bytes: 0, functions: 0 };
                let hold = holds.entry(position).or_insert(empty);
                hold.bytes += body_size(method);
                hold.functions += 1;
            }
            Some(keeper_rows(report, holds.into_values().collect()))
        };
        let tiles = |group: Group<'_>| {
            let large = group.functions.partition_point(|method| body_size(method) > too_small);
            let (large, small) = group.functions.split_at(large);
            let rest = [true, false].into_iter().filter_map(|ran| joined(small, ran));
            Tiles {
                name: printable(&group.name),
                tiles: large.iter().map(tile).chain(rest).collect(),
                keepers: keepers_of(&group.functions),
            }
        };
        Some(Self {
            groups: report.groups().into_iter().map(tiles).collect(),
            keepers: keepers_of(&Vec::from_iter(report.profile.methods())),
        })
    }
}

fn name_of(report: &Report<'_>, method: &MethodProfile) -> String {
    printable(&report.frames.name_in_path(FrameId::Function(method.id())))
}

fn keeper_rows(report: &Report<'_>, mut holds: Vec<Hold<'_>>) -> Vec<KeeperRow> {
    holds.sort_by_key(|hold| Reverse(hold.bytes));
    let (listed, others) = holds.split_at(holds.len().min(MAX_KEEPERS));
    let row = |&Hold { keeper, bytes, functions }: &Hold<'_>| {
        let cause = printable(&report.cause_of(keeper));
        (bytes, functions, name_of(report, keeper.method), Some(cause))
    };
    let mut rows = Vec::from_iter(listed.iter().map(row));
    if !others.is_empty() {
        let bytes = others.iter().map(|hold| hold.bytes).sum();
        let functions = others.iter().map(|hold| hold.functions).sum();
        rows.push((bytes, functions, format!("({} more)", grouped(others.len() as u64)), None));
    }
    rows
}

/// Returns one tile for those of `functions` that `ran`, or that did not.
fn joined(functions: &[&MethodProfile], ran: bool) -> Option<Tile> {
    let all: Vec<_> = functions.iter().copied().filter(|method| is_unused(method) != ran).collect();
    let work = all.iter().filter_map(|method| method.instructions()).fold(0, u64::saturating_add);
    let name = format!("({} small)", grouped(all.len() as u64));
    (!all.is_empty()).then(|| (name, all.into_iter().map(body_size).sum(), ran, work, None))
}
