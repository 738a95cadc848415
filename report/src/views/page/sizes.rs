//! The size of each function, and what keeps the unused ones. `js/page/profile/size.mjs` has the same types.

use super::parts::printable;
use super::rows::Rows;
use crate::Report;
use crate::analysis::{Group, References, Unused, body_size, is_unused};
use crate::numbers::grouped;
use serde::Serialize;
use std::cmp::Reverse;
use wasm_tally_profile::{FrameId, MethodProfile, ModuleIndex};

/// Only so many of the largest functions have a tile of their own.
const MAX_TILES: usize = 5_000;
const MAX_KEEPERS: usize = 100;

#[derive(Serialize)]
pub(super) struct Sizes {
    groups: Vec<Tiles>,
    /// The bytes, the functions, the name and the cause.
    keepers: Option<Vec<(u64, u64, String, String)>>,
}

#[derive(Serialize)]
struct Tiles {
    name: String,
    tiles: Vec<Tile>,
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
        let name = |method: &MethodProfile| {
            printable(&report.frames.name_in_path(FrameId::Function(method.id())))
        };
        let tile = |method: &&MethodProfile| {
            let (work, row) =
                (method.instructions(), rows.position(FrameId::Function(method.id())));
            (name(method), body_size(method), !is_unused(method), work.unwrap_or(0), row)
        };
        let tiles = |group: Group<'_>| {
            let large = group.functions.partition_point(|method| body_size(method) > too_small);
            let (large, small) = group.functions.split_at(large);
            let rest = [true, false].into_iter().filter_map(|ran| joined(small, ran));
            Tiles {
                name: printable(&group.name),
                tiles: large.iter().map(tile).chain(rest).collect(),
            }
        };
        let keepers = references.map(|references| {
            let keepers = report.keepers(references);
            let shown = keepers.iter().take(MAX_KEEPERS);
            shown
                .map(|each| {
                    (
                        each.bytes,
                        each.functions,
                        name(each.method),
                        printable(&report.cause_of(each)),
                    )
                })
                .collect()
        });
        Some(Self { groups: report.groups().into_iter().map(tiles).collect(), keepers })
    }
}

/// Returns one tile for those of `functions` that `ran`, or that did not.
fn joined(functions: &[&MethodProfile], ran: bool) -> Option<Tile> {
    let all: Vec<_> = functions.iter().copied().filter(|method| is_unused(method) != ran).collect();
    let work = all.iter().filter_map(|method| method.instructions()).fold(0, u64::saturating_add);
    let name = format!("({} small)", grouped(all.len() as u64));
    (!all.is_empty()).then(|| (name, all.into_iter().map(body_size).sum(), ran, work, None))
}
