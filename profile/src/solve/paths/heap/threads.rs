//! Matches the frees of each thread with the allocations of the others.
//!
//! A thread takes a block that it allocated to be live, until it frees or allocates that address itself. Over all
//! threads, an address has one more allocation than frees if it is in use, and the latest is then the live one.

use super::InstanceHeap;
use crate::{Metric, PathTable, StackId};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::allocations::{Block, Blocks};
use wasm_tally_plan::parts::paths::{Header, HeapState};

#[derive(Clone, Debug, Default)]
pub(super) struct SharedBlocks {
    /// By process and address.
    addresses: BTreeMap<(u64, u64), Uses>,
    pub has_handovers: bool,
    /// Whether a host has left out some thread's table.
    pub is_incomplete: bool,
}

#[derive(Clone, Debug, Default)]
struct Uses {
    /// Allocations less frees.
    balance: i64,
    /// The block that each thread takes to be live there.
    claims: Vec<Claim>,
}

#[derive(Clone, Copy, Debug)]
struct Claim {
    /// The bits of a positive `f64`, which are in its order; 0 if the host has no clock.
    time: u64,
    stack: Option<StackId>,
    size: u64,
}

impl SharedBlocks {
    pub fn add(&mut self, heap: &InstanceHeap<'_>, table: &Placed<Blocks>, process: u64) {
        let entries = heap.entries(table);
        self.has_handovers |= heap.state(HeapState::Handovers) > 0;
        self.is_incomplete |= entries.is_none() && heap.header(Header::BlocksUsed) > 0;
        for (_, entry) in entries.unwrap_or_default() {
            let [address, size, record, balance, time] =
                [Block::Address, Block::Size, Block::Record, Block::Balance, Block::Time]
                    .map(|cell| entry[cell as usize]);
            if balance != 0 || record != 0 {
                let uses = self.addresses.entry((process, address)).or_default();
                uses.balance = uses.balance.wrapping_add(balance.cast_signed());
                uses.claims.extend((record != 0).then(|| Claim {
                    time,
                    stack: heap.stack_at(record as u32),
                    size,
                }));
            }
        }
    }

    /// The stacks of `other` are now at these `places`.
    pub fn add_sums(&mut self, other: &Self, places: &[StackId]) {
        self.has_handovers |= other.has_handovers;
        self.is_incomplete |= other.is_incomplete;
        for (&address, more) in &other.addresses {
            let uses = self.addresses.entry(address).or_default();
            uses.balance = uses.balance.wrapping_add(more.balance);
            let moved = |claim: &Claim| Claim {
                stack: claim.stack.map(|stack| places[stack.0 as usize]),
                ..*claim
            };
            uses.claims.extend(more.claims.iter().map(moved));
        }
    }

    /// Takes the blocks that another thread has freed off their paths. Returns why the result is not exact, if it is not.
    pub fn settle(&self, tree: &mut PathTable) -> Option<&'static str> {
        let mut doubt = None;
        for Uses { balance, claims } in self.addresses.values() {
            let (mut claims, in_use) = (claims.clone(), usize::try_from(*balance).unwrap_or(0));
            claims.sort_by_key(|claim| Reverse(claim.time));
            let (live, freed) = claims.split_at(in_use.min(claims.len()));
            let is_guess = |(kept, dropped): (&Claim, &Claim)| {
                kept.time == dropped.time
                    && (kept.stack, kept.size) != (dropped.stack, dropped.size)
            };
            if *balance < 0 || in_use > claims.len() {
                doubt = Some(
                    "the threads' allocations and frees do not match, so a thread or an allocator went unseen",
                );
            } else if live.last().zip(freed.first()).is_some_and(is_guess) {
                doubt = doubt.or(Some("the host's clock does not tell which thread was the last to allocate a block that is live"));
            }
            for (stack, size) in freed.iter().filter_map(|claim| Some((claim.stack?, claim.size))) {
                let own = &mut tree[stack].own;
                own[Metric::Live] = own[Metric::Live].saturating_sub(size);
                own[Metric::LiveBlocks] = own[Metric::LiveBlocks].saturating_sub(1);
                own[Metric::Rising] = own[Metric::Rising].min(own[Metric::Live]);
            }
        }
        doubt
    }
}
