//! Follows Go's own stack, for call paths and for the sampler. See `docs/design.md`.

mod lookup;
mod walk;

use super::contract::{Function, FunctionProbe, Module, Probe, Writer, place};
use crate::emit::{Additions, Cells, Locals};
use crate::error::Error;
use wasm_tally_module::Callee;
use wasm_tally_module::go::{GoProgram, RESUMERS};
use wasm_tally_plan::parts::go_stack::GoStack;
use wasm_tally_plan::parts::paths::INVITED;
use wasm_tally_plan::{Kind, Layout, Parts, Placed, Storage};

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    // A sampler cannot read globals.
    let is_of_use = module.storage == Storage::Memory || module.options.kinds.contains(Kind::Paths);
    let go = module.go.filter(|_| is_of_use && super::has_plain_memory(module.types))?;
    Some(Box::new(GoStackProbe { go, part: Placed::default(), resume: 0, path: None }))
}

struct GoStackProbe<'a> {
    go: &'a GoProgram,
    part: Placed<GoStack>,
    /// The helper that finds the callers of the frame that is about to be resumed.
    resume: u32,
    /// The global that holds the running path.
    path: Option<u32>,
}

impl Probe for GoStackProbe<'_> {
    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error> {
        let functions = self.go.frames().map(|(function, _)| function);
        let resumers = functions
            .filter(|&each| self.go.name(each).is_some_and(|name| RESUMERS.contains(&name)));
        self.part = place(GoStack { resumers: resumers.collect() }, layout)?;
        Ok(())
    }

    fn append(&mut self, additions: &mut Additions<'_>, cells: Cells) {
        self.resume = walk::append(additions, cells, self.go, &self.part);
        self.path = additions.path_tree.map(|tree| tree.current);
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        locals: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        let path = self.path.zip(locals.frame.map(|frame| frame.record));
        Ok(self
            .part
            .resumers
            .contains(&function.index)
            .then(|| Box::new(Resumer { resume: self.resume, path }) as _))
    }

    fn finish(self: Box<Self>, parts: &mut Parts) {
        parts.push(self.part);
    }
}

struct Resumer {
    resume: u32,
    /// The global that holds the running path, and the local with the resumer's own.
    path: Option<(u32, u32)>,
}

impl FunctionProbe for Resumer {
    fn before_call(&mut self, writer: &mut Writer<'_>, at: usize, _: Callee, _: bool) {
        writer.editor.insert(at, |code| {
            match self.path {
                Some((global, record)) => code
                    .local_get(record)
                    .call(self.resume)
                    .i32_const(INVITED.cast_signed())
                    .i32_or()
                    .global_set(global),
                None => code.i32_const(0).call(self.resume).drop(),
            };
        });
    }
}
