//! Probes the edges of `br_if`, `br_table` and `br_on_*`, which have no place of their own.

use super::Rewriter;
use crate::Error;
use std::ops::Range;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{BlockType, Encode, InstructionSink};
use wasm_tally_module::EdgeKind;
use wasmparser::{BrTable, Operator};

impl Rewriter<'_> {
    /// Writes the operator again if its label has moved.
    pub(super) fn relabel(
        &mut self,
        span: Range<usize>,
        depth: u32,
        write: impl FnOnce(&mut InstructionSink<'_>, u32),
    ) {
        let moved = self.labels.translate(depth);
        if moved != depth {
            self.writer.editor.replace(span, |code| write(code, moved));
        }
    }

    pub(super) fn br_if(&mut self, depth: u32, span: Range<usize>, exits: Range<usize>) {
        let [taken, not_taken] = self.probed_ways(exits);
        if taken.is_some() && !self.labels.carries_values(depth) {
            let target = self.labels.translate(depth) + 1;
            self.writer.editor.replace(span.clone(), |code| _ = code.if_(BlockType::Empty));
            self.pass(span.end, taken);
            self.writer.editor.insert(span.end, |code| _ = code.br(target).end());
        } else {
            // Operands cannot enter a block without a type for them, so test the condition twice.
            if taken.is_some() {
                let [condition, _] = self.writer.words;
                self.writer.editor.insert(span.start, |code| {
                    condition.tee(code);
                    condition.get(code);
                    code.if_(BlockType::Empty);
                });
                self.pass(span.start, taken);
                self.writer.editor.insert(span.start, |code| _ = code.end());
            }
            self.relabel(span.clone(), depth, |code, depth| _ = code.br_if(depth));
        }
        self.pass(span.end, not_taken);
    }

    /// A `br_on_*` cannot be repeated or wrapped without knowing its operands' types. So its taken
    /// edge is counted beforehand, and taken back if control falls through.
    pub(super) fn br_on(
        &mut self,
        operator: &Operator<'_>,
        span: Range<usize>,
        exits: Range<usize>,
    ) {
        use Operator as Op;
        let [taken, not_taken] = self.probed_ways(exits);
        self.pass(span.start, taken);

        let mut moved = operator.clone();
        if let Op::BrOnNull { relative_depth }
        | Op::BrOnNonNull { relative_depth }
        | Op::BrOnCast { relative_depth, .. }
        | Op::BrOnCastFail { relative_depth, .. }
        | Op::BrOnCastDescEq { relative_depth, .. }
        | Op::BrOnCastDescEqFail { relative_depth, .. } = &mut moved
        {
            *relative_depth = self.labels.translate(*relative_depth);
        }
        if moved != *operator {
            let moved =
                RoundtripReencoder.instruction(moved).expect("its indices are the module's own");
            self.writer.editor.splice(span.clone(), |code| moved.encode(code));
        }
        self.add_passes(span.end, taken, -1);
        self.pass(span.end, not_taken);
    }

    /// Sends each counted label's cases through a block that ends in its probe.
    pub(super) fn br_table(
        &mut self,
        table: &BrTable<'_>,
        span: Range<usize>,
        exits: Range<usize>,
    ) -> Result<(), Error> {
        let counted: Vec<(u32, usize)> = exits
            .filter_map(|edge| match self.graph.edges[edge].kind {
                EdgeKind::Case { label } => Some((label, self.probes.probed(edge)?)),
                _ => None,
            })
            .collect();
        let arms = counted.len() as u32;
        let arm_of = |label| {
            counted.binary_search_by_key(&label, |&(label, _)| label).ok().map(|arm| arm as u32)
        };
        let cases = table.targets().collect::<Result<Vec<_>, _>>()?;
        let switch = |code: &mut InstructionSink<'_>, target: &dyn Fn(u32) -> u32| {
            code.br_table(cases.iter().map(|&label| target(label)), target(table.default()));
        };
        let (labels, probes, [index, _]) = (&self.labels, &self.probes, self.writer.words);
        let open_blocks = |code: &mut InstructionSink<'_>, count| {
            index.set(code);
            (0..count).for_each(|_| _ = code.block(BlockType::Empty));
            index.get(code);
        };
        let close_arms = |code: &mut InstructionSink<'_>, target: &dyn Fn(u32) -> u32| {
            for (still_open, &(label, edge)) in (0..arms).rev().zip(&counted) {
                probes.write_edge(code.end(), edge, 1);
                code.br(still_open + target(label));
            }
        };

        if arms > 0 && !labels.carries_values(table.default()) {
            self.writer.editor.insert(span.start, |code| open_blocks(code, arms));
            self.writer.editor.replace(span.clone(), |code| {
                switch(code, &|label| arm_of(label).unwrap_or(arms + labels.translate(label)))
            });
            self.writer
                .editor
                .insert(span.end, |code| close_arms(code, &|label| labels.translate(label)));
            return Ok(());
        }
        // Operands cannot enter the blocks, so a switch of our own does the counting first.
        if arms > 0 {
            self.writer.editor.insert(span.start, |code| {
                open_blocks(code, arms + 1);
                switch(code, &|label| arm_of(label).unwrap_or(arms));
                close_arms(code, &|_| 0);
                index.get(code.end());
            });
        }
        if cases.iter().chain([&table.default()]).any(|&label| labels.translate(label) != label) {
            self.writer.editor.replace(span, |code| switch(code, &|label| labels.translate(label)));
        }
        Ok(())
    }
}
