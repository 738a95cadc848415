//! Writes the loops that are [unrolled](crate::shortcuts::unrolling):
//!
//! ```text
//! loop block
//!   BODY i32.eqz if (count 1) br 1 end
//!   …and so for 2 and 3
//!   (count 4) BODY br_if 1
//! end end
//! ```

use super::Rewriter;
use crate::shortcuts::unrolling::{TURNS, body_of};
use std::ops::Range;
use wasm_encoder::BlockType;

impl Rewriter<'_> {
    /// Writes the copies of the block that begins, if it gets any. Returns how many runs its own probes stand for.
    pub(super) fn unroll(&mut self) -> i64 {
        let (block, is_inline) = (self.block, self.writer.incrementer.adder.is_none());
        let body = (self.context.unrolls && is_inline)
            .then(|| body_of(self.context.module.file, self.graph, block));
        let body = body.flatten().filter(|body| !body.contains(&self.stop));
        // Its backedge comes next, which must leave the counting to the block.
        let Some(body) = body.filter(|_| self.probes.probed(self.edge).is_none()) else {
            return 1;
        };
        let at = body.start;
        self.writer.editor.insert(at, |code| _ = code.block(BlockType::Empty));
        for turns in 1..TURNS {
            self.writer.editor.repeat(body.clone());
            self.writer.editor.insert(at, |code| _ = code.i32_eqz());
            self.writer.editor.insert_hinted_if(at, false);
            self.each_probe(|probe, writer| probe.at_block(writer, at, block, turns));
            self.writer.editor.insert(at, |code| _ = code.br(1).end());
        }
        self.is_unrolled = true;
        TURNS
    }

    /// Writes the `br_if` that ends it.
    pub(super) fn close_unrolled(&mut self, span: Range<usize>, exits: Range<usize>) {
        let [_, not_taken] = self.probed_ways(exits);
        self.writer.editor.replace(span.clone(), |code| _ = code.br_if(1));
        self.writer.editor.insert(span.end, |code| _ = code.end());
        self.pass(span.end, not_taken);
        self.is_unrolled = false;
    }
}
