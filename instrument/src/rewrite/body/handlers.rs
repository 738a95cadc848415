//! Probes the clauses of a `try_table`, by wrapping it:
//!
//! ```text
//! block $done
//!   block $caught
//!     try_table (catch $tag $caught) … end
//!     br $done
//!   end
//!   probe
//!   br $original_label
//! end
//! ```

use super::Rewriter;
use super::labels::{ProbedHandler, wrapping};
use crate::rewrite::landings::landing_type;
use std::ops::Range;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasmparser::{Catch, TryTable};

impl Rewriter<'_> {
    pub(super) fn try_table(&mut self, try_table: &TryTable, span: Range<usize>) {
        let mut edges = self.take_handlers(span.start);
        let probed: Vec<Option<usize>> =
            try_table.catches.iter().map(|_| self.probes.probed(edges.next()?)).collect();
        let blocks = wrapping(probed.iter().flatten().count());

        let (mut handlers, mut landings) = (Vec::new(), Vec::new());
        let mut catches = try_table.catches.clone();
        for (catch, edge) in catches.iter_mut().zip(probed) {
            landings.extend(edge.map(|_| {
                self.context.block_types[&landing_type(self.context.module, try_table.ty, *catch)]
            }));
            let (Catch::One { label, .. }
            | Catch::OneRef { label, .. }
            | Catch::All { label }
            | Catch::AllRef { label }) = catch;
            *label = match edge {
                Some(edge) => {
                    handlers.push(ProbedHandler { edge, label: *label });
                    handlers.len() as u32 - 1
                }
                None => blocks + self.labels.translate(*label),
            };
        }

        let ty =
            RoundtripReencoder.block_type(try_table.ty).expect("its indices are the module's own");
        if blocks > 0 {
            self.writer.editor.insert(span.start, |code| {
                code.block(ty);
                landings.iter().rev().for_each(|&landing| {
                    _ = code.block(wasm_encoder::BlockType::FunctionType(landing))
                });
            });
        }
        if catches != try_table.catches {
            let catches = catches
                .into_iter()
                .map(|catch| RoundtripReencoder.catch(catch).expect("it has only indices"));
            self.writer.editor.replace(span, |code| _ = code.try_table(ty, catches));
        }
        self.labels.push_wrapped(try_table.ty, handlers);
    }

    /// Closes the blocks around a `try_table` that has just ended.
    pub(super) fn close_handlers(&mut self, handlers: &[ProbedHandler], at: usize) {
        if handlers.is_empty() {
            return;
        }
        self.writer.editor.insert(at, |code| {
            code.br(handlers.len() as u32);
            for (still_open, handler) in (1..=handlers.len() as u32).rev().zip(handlers) {
                self.probes.write_edge(code.end(), handler.edge, 1);
                code.br(still_open + self.labels.translate(handler.label));
            }
            code.end();
        });
    }
}
