//! Counts the bytes of `memory.copy`, `memory.init`, `memory.fill` and `memory.grow`.
//!
//! The length is the last operand of each. It is kept before the instruction and added after it,
//! so one that traps adds nothing.

use super::contract::{Findings, Function, FunctionProbe, Module, Probe, Watched, Writer, place};
use crate::emit::{Additions, Cells, Locals, Variable};
use crate::error::Error;
use std::ops::Range;
use wasm_encoder::{InstructionSink, ValType};
use wasm_tally_module::Offset;
use wasm_tally_plan::parts::bytes::{ByteOperation, Bytes};
use wasm_tally_plan::{Kind, Layout, Parts, Placed};
use wasmparser::{MemoryType, Operator};

const DEFAULT_PAGE_SIZE_LOG2: u32 = 16;

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    let types = module.types.as_ref();
    module.options.kinds.contains(Kind::Bytes).then(|| {
        Box::new(ByteProbe {
            memories: (0..types.memory_count()).map(|memory| types.memory_at(memory)).collect(),
            sites: Findings::new(module),
            part: Placed::default(),
            wide_words: None,
        }) as _
    })
}

#[inline]
pub(super) fn watches(operator: &Operator<'_>) -> bool {
    use Operator::{MemoryCopy, MemoryFill, MemoryGrow, MemoryInit};
    matches!(
        operator,
        MemoryCopy { .. } | MemoryInit { .. } | MemoryFill { .. } | MemoryGrow { .. }
    )
}

#[derive(Clone, Copy)]
struct Site {
    offset: Offset,
    operation: ByteOperation,
    /// Whether its length is an `i64`.
    is_wide: bool,
    /// The size of the unit that its length is in.
    unit_log2: u32,
}

struct ByteProbe {
    memories: Vec<MemoryType>,
    sites: Findings<Vec<Site>>,
    part: Placed<Bytes>,
    /// Two `i64` globals, which stand in for the words at wide sites.
    wide_words: Option<[Variable; 2]>,
}

impl ByteProbe {
    fn site(&self, (offset, operator): &Watched<'_>) -> Option<Site> {
        let memory = |index: u32| self.memories[index as usize];
        let (operation, is_wide, unit_log2) = match *operator {
            Operator::MemoryCopy { dst_mem, src_mem } => {
                (ByteOperation::Copied, memory(dst_mem).memory64 && memory(src_mem).memory64, 0)
            }
            Operator::MemoryInit { .. } => (ByteOperation::Copied, false, 0),
            Operator::MemoryFill { mem } => (ByteOperation::Filled, memory(mem).memory64, 0),
            Operator::MemoryGrow { mem } => {
                let page_size_log2 = memory(mem).page_size_log2.unwrap_or(DEFAULT_PAGE_SIZE_LOG2);
                (ByteOperation::Grown, memory(mem).memory64, page_size_log2)
            }
            _ => return None,
        };
        Some(Site { offset: *offset, operation, is_wide, unit_log2 })
    }
}

impl Probe for ByteProbe {
    fn survey(&self, function: &Function<'_>, watched: &[Watched<'_>]) {
        let blocks = &function.graph.blocks;
        let is_reachable = |site: &Site| {
            let block = blocks.get(blocks.partition_point(|block| block.last < site.offset));
            block.is_some_and(|block| block.start <= site.offset)
        };
        let sites = watched.iter().filter_map(|each| self.site(each)).filter(is_reachable);
        self.sites.set(function, sites.collect());
    }

    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error> {
        let sites = self.sites.all().flatten().map(|site| (site.offset, site.operation)).collect();
        let counters = self.sites.all().map(|sites| sites.len() as u32).collect();
        self.part = place(Bytes { sites, counters }, layout)?;
        Ok(())
    }

    fn append(&mut self, additions: &mut Additions<'_>, _: Cells) {
        self.wide_words = (self.sites.all().flatten().any(|site| site.is_wide))
            .then(|| [(); 2].map(|()| Variable::Global(additions.variable(ValType::I64))));
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        locals: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        let sites = self.sites.of(function);
        if sites.is_empty() {
            return Ok(None);
        }
        locals.use_words();
        let cell = self.part.first_cell + self.part.counters.of(function.position).start;
        Ok(Some(Box::new(Lengths { sites, cell, wide_words: self.wide_words })))
    }

    fn finish(self: Box<Self>, parts: &mut Parts) {
        parts.push(self.part);
    }
}

/// The sites of one function that are still to come, and the cell of the first.
struct Lengths<'a> {
    sites: &'a [Site],
    cell: u32,
    wide_words: Option<[Variable; 2]>,
}

impl Lengths<'_> {
    /// Returns the site at `at`, with the variables for its length and its result.
    fn site_at(&self, writer: &Writer<'_>, at: usize) -> Option<(Site, [Variable; 2])> {
        let site = *self.sites.first().filter(|site| site.offset.as_usize() == at)?;
        Some((site, self.wide_words.filter(|_| site.is_wide).unwrap_or(writer.words)))
    }
}

impl FunctionProbe for Lengths<'_> {
    fn before_operator(&mut self, writer: &mut Writer<'_>, at: usize) {
        if let Some((_, [length, _])) = self.site_at(writer, at) {
            writer.editor.insert(at, |code| length.tee(code));
        }
    }

    fn after_operator(&mut self, writer: &mut Writer<'_>, span: Range<usize>) {
        let Some((site, variables @ [_, result])) = self.site_at(writer, span.start) else {
            return;
        };
        writer.editor.insert(span.end, |code| {
            if site.operation == ByteOperation::Grown {
                result.tee(code);
            }
            writer
                .incrementer
                .cells
                .add_value(code, self.cell, |code| push_bytes(code, site, variables));
            if let Some(frame) = writer.frame {
                frame.add(code, site.operation.field(), |code| push_bytes(code, site, variables));
            }
        });
        (self.sites, self.cell) = (&self.sites[1..], self.cell + 1);
    }
}

fn push_bytes(code: &mut InstructionSink<'_>, site: Site, [length, result]: [Variable; 2]) {
    length.get(code);
    if !site.is_wide {
        code.i64_extend_i32_u();
    }
    if site.operation == ByteOperation::Grown {
        // A grow that fails returns -1.
        result.get(code.i64_const(site.unit_log2.into()).i64_shl().i64_const(0));
        if site.is_wide { code.i64_const(-1).i64_ne() } else { code.i32_const(-1).i32_ne() }
            .select();
    }
}
