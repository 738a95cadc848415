//! The helpers that count an allocation, and remember which path each live block is charged to.

use crate::emit::{Additions, CELL_SIZE_LOG2, PathTree, Records};
use wasm_encoder::{BlockType::Empty, Function, InstructionSink, ValType};
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::allocations::{Allocations, Block};
use wasm_tally_plan::parts::paths::{Field, Header, INVITED, state};
use wasmparser::ValType::{I32, I64};

const NEXT: u32 = Block::Next as u32;
/// Allocators align their blocks to this or to half of it, so neighbours get neighbouring buckets.
const GRAIN_LOG2: i64 = 4;
/// The first parameter of the helpers that take one.
const ADDRESS: u32 = 0;

/// Adds the helpers, and returns the one that allocators call.
pub(super) fn append(
    additions: &mut Additions<'_>,
    records: Records,
    tree: PathTree,
    part: &Placed<Allocations>,
) -> u32 {
    let blocks = Blocks { records, tree, part };
    let tracking = (part.blocks > 0).then(|| {
        let release = additions.function(&[I64], &[I32], &blocks.release());
        (release, additions.function(&[I64, I64, I32], &[], &blocks.track(release)))
    });
    additions.function(&[I32, I32, I64, I64, I64], &[], &blocks.note(tracking))
}

struct Blocks<'a> {
    records: Records,
    tree: PathTree,
    part: &'a Placed<Allocations>,
}

impl Blocks<'_> {
    /// `note(caller, record, old address, new address, size)`
    fn note(&self, tracking: Option<(u32, u32)>) -> Function {
        let [caller, record, old, new, size] = [0, 1, 2, 3, 4];
        let (records, mut body) = (self.records, Function::new([]));
        let code = &mut body.instructions();
        code.local_get(caller).i32_const(INVITED.cast_signed()).i32_and().if_(Empty);
        code.local_get(caller)
            .i32_const(!self.tree.flags.cast_signed())
            .i32_and()
            .local_set(caller);
        records
            .get_high(code, caller, Field::Target as u32)
            .i32_const(state::IN_ALLOCATOR)
            .i32_and()
            .br_if(1)
            .end();

        if let Some((release, _)) = tracking {
            // A `realloc` that fails leaves its block alone.
            code.local_get(new).i64_const(0).i64_ne().local_get(size).i64_eqz().i32_or();
            code.local_get(old).i64_const(0).i64_ne().i32_and().if_(Empty);
            code.local_get(old).call(release).drop().end();
        }
        code.local_get(new).i64_eqz().br_if(0);
        records.add(code, record, Field::Allocations as u32, |code| _ = code.i64_const(1));
        records.add(code, record, Field::Allocated as u32, |code| _ = code.local_get(size));
        if let Some((_, track)) = tracking {
            // Empty blocks may all have one address.
            code.local_get(size).i64_eqz().br_if(0);
            code.local_get(new).local_get(size).local_get(record).call(track);
        }
        code.end();
        body
    }

    /// `release(address) -> whether it was live`
    fn release(&self) -> Function {
        let [previous, block, record, size] = [1, 2, 3, 4];
        let (records, mut body) =
            (self.records, Function::new([(3, ValType::I32), (1, ValType::I64)]));
        let code = &mut body.instructions();
        self.push_bucket(code).local_set(block).loop_(Empty).local_get(block).local_set(previous);
        records.get_low(code, previous, NEXT).local_tee(block).i32_eqz();
        code.if_(Empty).i32_const(0).return_().end();
        records.get(code, block, Block::Address as u32).local_get(ADDRESS).i64_ne().br_if(0).end();

        let free = self.tree.header(Header::FreeBlock);
        records.set(code, previous, NEXT, |code| _ = records.get(code, block, NEXT));
        records.set(code, block, NEXT, |code| records.0.get(code, free));
        records.0.set(code, free, |code| _ = code.local_get(block).i64_extend_i32_u());
        records.get_low(code, block, Block::Record as u32).local_set(record).i64_const(0);
        records.get(code, block, Block::Size as u32).i64_sub().local_set(size);
        self.add_live(code, record, size, -1);
        code.i32_const(1).end();
        body
    }

    /// `track(address, size, record)`
    fn track(&self, release: u32) -> Function {
        let [size, record, block, bucket] = [1, 2, 3, 4];
        let (records, mut body) = (self.records, Function::new([(2, ValType::I32)]));
        let (cells, code) = (records.0, &mut body.instructions());
        let [free, used, live, peak] =
            [Header::FreeBlock, Header::BlocksUsed, Header::Live, Header::Peak]
                .map(|cell| self.tree.header(cell));
        code.local_get(ADDRESS).call(release).if_(Empty);
        cells.add(code, self.tree.header(Header::MissedFrees), 1);

        cells.get(code.end(), free);
        code.i32_wrap_i64().local_tee(block).if_(Empty);
        cells.set(code, free, |code| _ = records.get(code, block, NEXT));
        cells.get(code.else_(), used);
        code.i64_const(i64::from(self.part.blocks) * i64::from(Block::SIZE)).i64_eq().if_(Empty);
        cells.add(code, self.tree.header(Header::Untracked), 1);
        records.take(code.return_().end(), block, self.part.first_block(), used, Block::SIZE);
        code.end();

        self.push_bucket(code).local_set(bucket);
        records.set(code, block, NEXT, |code| _ = records.get(code, bucket, NEXT));
        records.link(code, bucket, NEXT, block);
        records.set(code, block, Block::Address as u32, |code| _ = code.local_get(ADDRESS));
        records.set(code, block, Block::Size as u32, |code| _ = code.local_get(size));
        records.link(code, block, Block::Record as u32, record);
        self.add_live(code, record, size, 1);
        cells.get(code, live);
        cells.get(code, peak);
        cells.set(code.i64_gt_u().if_(Empty), peak, |code| cells.get(code, live));
        code.end().end();
        body
    }

    fn add_live(&self, code: &mut InstructionSink<'_>, record: u32, size: u32, blocks: i64) {
        self.records.add(code, record, Field::Live as u32, |code| _ = code.local_get(size));
        self.records.add(code, record, Field::LiveBlocks as u32, |code| _ = code.i64_const(blocks));
        self.records
            .0
            .add_value(code, self.tree.header(Header::Live), |code| _ = code.local_get(size));
    }

    /// Pushes the address of a block's bucket, whose only cell is where an entry has its next one.
    fn push_bucket<'c, 's>(
        &self,
        code: &'c mut InstructionSink<'s>,
    ) -> &'c mut InstructionSink<'s> {
        let buckets = self.part.buckets();
        // The higher bits keep blocks that are aligned to pages from sharing a few buckets.
        code.local_get(ADDRESS).i64_const(GRAIN_LOG2).i64_shr_u();
        code.local_get(ADDRESS)
            .i64_const(GRAIN_LOG2 + i64::from(buckets.ilog2()))
            .i64_shr_u()
            .i64_add();
        code.i32_wrap_i64().i32_const((buckets - 1).cast_signed()).i32_and();
        code.i32_const(self.part.first_cell.cast_signed())
            .i32_add()
            .i32_const(CELL_SIZE_LOG2)
            .i32_shl()
    }
}
