//! Counts, for each call path, what allocators hand out and which GC objects are made.

mod blocks;
mod heap;
mod history;
mod insides;
mod live;
mod returns;

use super::contract::{Findings, Function, FunctionProbe, Module, Probe, Watched, Writer, place};
use crate::allocator::Role;
use crate::emit::{Additions, Cells, Incrementer, Locals, PathTree, Records};
use crate::error::Error;
use heap::{Heap, HeapHelpers};
use returns::Returns;
use std::ops::Range;
use wasm_encoder::InstructionSink;
use wasm_tally_module::{Callee, FunctionIndex, Offset, Terminator, type_names};
use wasm_tally_plan::parts::allocations::{Allocations, Blocks, Insides};
use wasm_tally_plan::parts::paths::{Field, Step};
use wasm_tally_plan::{Kind, Layout, Parts, Placed, Storage};
use wasmparser::{MemoryType, Operator, ValType};

/// The least room for live blocks in a memory, however few paths there are.
const LEAST_BLOCKS: u32 = 100_000;

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    module.options.kinds.contains(Kind::Allocations).then(|| {
        Box::new(AllocationProbe {
            module,
            findings: Findings::new(module),
            part: Placed::default(),
            table: None,
            insides: None,
            helpers: HeapHelpers::default(),
            count_object: 0,
        }) as _
    })
}

#[inline]
pub(super) fn watches(operator: &Operator<'_>) -> bool {
    made_type(operator).is_some() || matches!(operator, Operator::MemoryGrow { .. })
}

#[inline]
fn made_type(operator: &Operator<'_>) -> Option<u32> {
    use Operator as Op;
    match *operator {
        Op::StructNew { struct_type_index: ty }
        | Op::StructNewDefault { struct_type_index: ty }
        | Op::StructNewDesc { struct_type_index: ty }
        | Op::StructNewDefaultDesc { struct_type_index: ty }
        | Op::ArrayNew { array_type_index: ty }
        | Op::ArrayNewDefault { array_type_index: ty }
        | Op::ArrayNewFixed { array_type_index: ty, .. }
        | Op::ArrayNewData { array_type_index: ty, .. }
        | Op::ArrayNewElem { array_type_index: ty, .. } => Some(ty),
        _ => None,
    }
}

struct AllocationProbe<'a> {
    module: &'a Module<'a>,
    findings: Findings<Finding>,
    part: Placed<Allocations>,
    table: Option<Placed<Blocks>>,
    insides: Option<Placed<Insides>>,
    helpers: HeapHelpers,
    /// The helper that counts an object.
    count_object: u32,
}

struct Finding {
    /// Where the function makes an object, and of which type.
    objects: Vec<(Offset, u32)>,
    /// Where it grows the first memory, if the module has an allocator.
    growths: Vec<Offset>,
    /// Whether it is an allocator that can hand its work to a function which is not watched.
    escapes: bool,
    calls: insides::Calls,
}

impl Probe for AllocationProbe<'_> {
    fn survey(&self, function: &Function<'_>, watched: &[Watched<'_>]) {
        let is_watched = |index: FunctionIndex| self.module.allocators.role_of(index).is_some();
        let escapes = |end: Terminator| match end {
            Terminator::TailCall(Callee::Direct(callee)) => !is_watched(callee),
            end => matches!(end, Terminator::TailCall(_)),
        };
        let live =
            watched.iter().filter(|(offset, _)| function.graph.find_block(*offset).is_some());
        let callees = function.graph.blocks.iter().filter_map(|block| match block.terminator {
            Terminator::Call(Callee::Direct(callee))
            | Terminator::TailCall(Callee::Direct(callee)) => Some(callee),
            _ => None,
        });
        let grows_memory =
            live.clone().any(|(_, each)| matches!(each, Operator::MemoryGrow { .. }));
        let has_indirect = function
            .graph
            .blocks
            .iter()
            .any(|block| matches!(block.terminator, Terminator::Call(Callee::Table { .. })));
        let has_heap = self.module.allocators.functions().next().is_some();
        let growths =
            live.clone().filter(|each| has_heap && each.1 == Operator::MemoryGrow { mem: 0 });
        let finding = Finding {
            growths: growths.map(|each| each.0).collect(),
            calls: insides::Calls { callees: callees.collect(), grows_memory, has_indirect },
            objects: live
                .filter_map(|(offset, operator)| Some((*offset, made_type(operator)?)))
                .collect(),
            escapes: is_watched(function.index)
                && function.graph.blocks.iter().any(|block| escapes(block.terminator)),
        };
        self.findings.set(function, finding);
    }

    fn is_on_edge(&self, function: &Function<'_>, edge: usize) -> bool {
        self.module.allocators.role_of(function.index).is_some()
            && function.is_return(self.module, edge)
    }

    fn is_sparse(&self) -> bool {
        true
    }

    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error> {
        let Module { core, allocators, options, storage, .. } = *self.module;
        let names = type_names(core);
        let name = |ty: u32| names.get(&ty).cloned().unwrap_or_else(|| format!("type[{ty}]"));
        let objects = self.findings.all().flat_map(|finding| &finding.objects);
        let mut part = Allocations {
            allocators: allocators.with_role(|role| !role.only_frees()),
            deallocators: allocators.with_role(Role::only_frees),
            types: objects.map(|&(_, ty)| (ty, name(ty))).collect(),
            why_no_live: self.why_no_live().map(str::to_owned),
            doubt: self.doubt().map(str::to_owned),
            ..Allocations::default()
        };
        if !part.allocators.is_empty() && part.why_no_live.is_none() {
            let least = if storage == Storage::Globals { 0 } else { LEAST_BLOCKS };
            part.blocks = options.path_limit(storage).saturating_mul(4).max(least);
            let is_shared = self.memory().is_some_and(|memory| memory.shared);
            let table = place(Blocks { room: part.blocks, is_shared }, layout);
            self.table = Some(table.map_err(|_| Error::TooManyPaths)?);
        }
        if !part.allocators.is_empty() {
            let calls = self.findings.all().map(|finding| &finding.calls);
            self.insides = Some(place(Insides(insides::find(self.module, calls)), layout)?);
        }
        self.part = place(part, layout).map_err(|_| Error::TooManyPaths)?;
        Ok(())
    }

    fn append(&mut self, additions: &mut Additions<'_>, cells: Cells) {
        let first = additions.function_count();
        let tree = additions.path_tree.expect("paths come first");
        if let Some(paths) = additions.paths.clone().filter(|paths| paths.has_heap()) {
            let heap = Heap { records: Records(cells), paths: &paths, memory: self.memory() };
            self.helpers = heap.append(additions, self.table.as_ref());
        }
        self.count_object = append_object_counter(additions, Records(cells), tree);
        self.part.helpers = first..additions.function_count();
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        locals: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        let record = locals.frame.expect("paths come first").record;
        let (role, Finding { objects, growths, .. }) =
            (self.module.allocators.role_of(function.index), self.findings.of(function));
        let HeapHelpers { note, after_grow } = self.helpers;
        Ok((role.is_some() || !objects.is_empty() || !growths.is_empty()).then(|| {
            Box::new(Sites {
                returns: role.map(|role| Returns::new(self.module, function, role, note, locals)),
                record,
                objects,
                growths,
                after_grow,
                count_object: self.count_object,
            }) as _
        }))
    }

    fn finish(self: Box<Self>, parts: &mut Parts) {
        parts.push(self.part);
        self.table.into_iter().for_each(|table| parts.push(table));
        self.insides.into_iter().for_each(|insides| parts.push(insides));
    }
}

impl AllocationProbe<'_> {
    fn memory(&self) -> Option<MemoryType> {
        let types = self.module.types.as_ref();
        (types.memory_count() > 0).then(|| types.memory_at(0))
    }

    fn why_no_live(&self) -> Option<&'static str> {
        let allocators = self.module.allocators;
        if allocators.functions().next().is_none() {
            None
        } else if !allocators
            .with_role(|role| matches!(role, Role::Collected | Role::Go))
            .is_empty()
        {
            Some("a collector frees the blocks")
        } else if allocators.are_only_glue {
            Some("the module's own code frees blocks without the functions that it exports")
        } else {
            None
        }
    }

    fn doubt(&self) -> Option<&'static str> {
        if self.module.allocators.are_only_glue {
            Some(
                "only those that JavaScript makes are seen, since the allocator itself has no name; keep the names, or pass --allocator",
            )
        } else if self.module.allocators.are_inlined {
            Some(
                "this Rust program has an allocator of its own, and calls of it that were inlined go unseen; mark its methods #[inline(never)], or name what they call with --allocator",
            )
        } else if self.module.allocators.lack_nameless_realloc {
            Some(
                "only the exports of the allocator have names, so blocks that `realloc` resizes in place go unseen; keep the names, or name it with --allocator realloc=INDEX",
            )
        } else if self.module.allocators.lack_inlined_realloc {
            Some(
                "`realloc` is not among the functions, so if it was inlined, blocks that grow in place go unseen; build without `lto = \"fat\"`",
            )
        } else if self.module.allocators.lack_named_free
            && !self.module.allocators.with_role(Role::only_frees).is_empty()
        {
            Some(
                "an allocator was named without its own function that frees, so `free` of an arena releases only its first block; name that function, or use the role `collected`",
            )
        } else if self.findings.all().any(|finding| finding.escapes) {
            Some(
                "an allocator ends in a tail call of a function that is not watched; name that one with --allocator",
            )
        } else {
            None
        }
    }
}

/// Adds `count_object(record, step)`.
fn append_object_counter(additions: &mut Additions<'_>, records: Records, tree: PathTree) -> u32 {
    let mut body = wasm_encoder::Function::new([]);
    let code = &mut body.instructions();
    code.local_get(0).local_get(1).i32_const(0).call(tree.enter).local_set(0);
    records.add(code, 0, Field::Objects as u32, |code| _ = code.i64_const(1));
    code.end();
    additions.function(&[ValType::I32; 2], &[], &body)
}

/// The probes of one function.
struct Sites<'a> {
    returns: Option<Returns<'a>>,
    /// The local that holds the path's record.
    record: u32,
    /// Those that are still to come.
    objects: &'a [(Offset, u32)],
    growths: &'a [Offset],
    count_object: u32,
    after_grow: u32,
}

impl FunctionProbe for Sites<'_> {
    fn at_entry(&mut self, writer: &mut Writer<'_>, at: usize) {
        self.returns.iter().for_each(|returns| writer.editor.insert(at, |code| returns.open(code)));
    }

    fn on_edge(&self, code: &mut InstructionSink<'_>, _: Incrementer, _: usize, _: i64) {
        self.returns.iter().for_each(|returns| returns.note(code));
    }

    fn after_operator(&mut self, writer: &mut Writer<'_>, span: Range<usize>) {
        if self.growths.first() == Some(&Offset::at(span.start)) {
            writer
                .editor
                .insert(span.end, |code| _ = code.local_get(self.record).call(self.after_grow));
            self.growths = &self.growths[1..];
        }
        let [(offset, ty), rest @ ..] = self.objects else { return };
        if offset.as_usize() == span.start {
            writer.editor.insert(span.end, |code| {
                let step = Step::Object(*ty).code().cast_signed();
                code.local_get(self.record).i32_const(step).call(self.count_object);
            });
            self.objects = rest;
        }
    }

    fn at_end(&mut self, writer: &mut Writer<'_>, at: usize) {
        self.returns
            .iter()
            .for_each(|returns| writer.editor.insert(at, |code| returns.note(code.end())));
    }
}
