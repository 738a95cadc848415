//! Counts the entries that only resume a function, after Go or Asyncify has unwound the stack.

mod asyncify;

use super::contract::{Findings, Function, FunctionProbe, Module, Probe, Watched, Writer, place};
use crate::emit::{Additions, Cells, Incrementer, Locals, PathFrame};
use crate::error::Error;
use wasm_encoder::{BlockType, InstructionSink};
use wasm_tally_module::go::GoProgram;
use wasm_tally_module::{Callee, FunctionIndex};
use wasm_tally_plan::parts::resumptions::Resumptions;
use wasm_tally_plan::{Kind, Layout, Parts, Placed};
use wasmparser::ValType::I32;

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    module.options.kinds.contains(Kind::Entry).then_some(())?;
    let scheme = Scheme::of(module)?;
    Some(Box::new(ResumptionProbe {
        module,
        scheme,
        is_resumable: Findings::new(module),
        part: Placed::default(),
        take_back: 0,
    }))
}

/// How a function knows that it is being resumed.
#[derive(Clone, Copy)]
pub(super) enum Scheme<'a> {
    /// Its parameter is not zero.
    Go(&'a GoProgram),
    /// This global says so.
    Asyncify(u32),
}

impl<'a> Scheme<'a> {
    pub fn of(module: &Module<'a>) -> Option<Self> {
        module.go.map(Self::Go).or_else(|| asyncify::find_state(module.core).map(Self::Asyncify))
    }

    pub fn can_resume(self, module: &Module<'_>, function: &Function<'_>) -> bool {
        let core = module.core;
        let has_calls =
            function.graph.blocks.iter().any(|block| block.terminator.callee().is_some());
        has_calls
            && match self {
                // An exported function takes the host's arguments.
                Self::Go(_) => {
                    let signature = core.signature(core.function_types[function.index.as_usize()]);
                    let is_exported = |export: &wasmparser::Export<'_>| {
                        (export.kind, export.index)
                            == (wasmparser::ExternalKind::Func, function.index.0)
                    };
                    signature.is_some_and(|ty| ty.params() == [I32] && ty.results() == [I32])
                        && !self.restarts(function.index)
                        && !core.exports.iter().any(is_exported)
                }
                Self::Asyncify(state) => asyncify::reads(core, function.position, state),
            }
    }

    /// At a function's entry, pushes whether it is being resumed.
    pub fn push_is_resumed(self, code: &mut InstructionSink<'_>) {
        match self {
            Self::Go(_) => code.local_get(0),
            Self::Asyncify(state) => code.global_get(state).i32_const(asyncify::REWINDING).i32_eq(),
        };
    }

    /// Above a function's results, pushes whether it leaves only to be resumed. It may use the `spare` local.
    pub fn push_is_unwinding(self, code: &mut InstructionSink<'_>, spare: u32) {
        match self {
            Self::Go(_) => code.local_tee(spare).local_get(spare),
            Self::Asyncify(state) => code.global_get(state).i32_const(asyncify::UNWINDING).i32_eq(),
        };
    }

    /// Tells whether `function` grows a goroutine's stack, and then has its caller begin again.
    pub fn restarts(self, function: FunctionIndex) -> bool {
        matches!(self, Self::Go(go) if matches!(go.name(function), Some("runtime.morestack" | "runtime.morestack_noctxt")))
    }
}

struct ResumptionProbe<'a> {
    module: &'a Module<'a>,
    scheme: Scheme<'a>,
    is_resumable: Findings<bool>,
    part: Placed<Resumptions>,
    take_back: u32,
}

impl Probe for ResumptionProbe<'_> {
    fn survey(&self, function: &Function<'_>, _: &[Watched<'_>]) {
        self.is_resumable.set(function, self.scheme.can_resume(self.module, function));
    }

    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error> {
        let counters =
            self.is_resumable.all().map(|&is_resumable| u32::from(is_resumable)).collect();
        self.part = place(Resumptions { counters }, layout)?;
        Ok(())
    }

    fn append(&mut self, additions: &mut Additions<'_>, _: Cells) {
        self.take_back = additions.path_tree.map_or(0, |tree| tree.take_back);
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        locals: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        Ok(self.part.counters.of(function.position).next().map(|counter| {
            Box::new(Resumable {
                probe: self,
                cell: self.part.first_cell + counter,
                frame: locals.frame,
            }) as _
        }))
    }

    fn finish(self: Box<Self>, parts: &mut Parts) {
        parts.push(self.part);
    }
}

struct Resumable<'a> {
    probe: &'a ResumptionProbe<'a>,
    cell: u32,
    frame: Option<PathFrame>,
}

impl Resumable<'_> {
    fn count(&self, code: &mut InstructionSink<'_>, incrementer: Incrementer) {
        incrementer.add(code, self.cell, 1);
        if let Some(PathFrame { record, per_call, .. }) = self.frame {
            code.local_get(record).i32_const(per_call).call(self.probe.take_back);
        }
    }
}

impl FunctionProbe for Resumable<'_> {
    fn at_entry(&mut self, writer: &mut Writer<'_>, at: usize) {
        writer.editor.insert(at, |code| {
            self.probe.scheme.push_is_resumed(code);
            self.count(code.if_(BlockType::Empty), writer.incrementer);
            code.end();
        });
    }

    fn before_call(&mut self, writer: &mut Writer<'_>, at: usize, callee: Callee, _: bool) {
        if matches!(callee, Callee::Direct(callee) if self.probe.scheme.restarts(callee)) {
            writer.editor.insert(at, |code| self.count(code, writer.incrementer));
        }
    }
}
