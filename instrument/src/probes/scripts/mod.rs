//! Follows the frames of an interpreter's script, for call paths and for the sampler. See `docs/design.md`.

mod code;
mod describe;
mod eval;
mod stack;

use super::contract::{Function, FunctionProbe, Module, Probe, place};
use crate::emit::{Additions, Cells, Locals};
use crate::error::Error;
use crate::{Exports, Options};
use code::Context;
use eval::Eval;
use stack::Helpers;
use wasm_tally_module::CoreModule;
use wasm_tally_module::EdgeKind;
use wasm_tally_module::scripts::{self, Engine};
use wasm_tally_plan::parts::scripts::{Followed, Scripts};
use wasm_tally_plan::{Kind, Layout, Parts, Placed, Storage};
use wasmparser::types::Types;

/// Returns the interpreter that `core` is, without a layout if its probes could not work.
pub(crate) fn find_engine(
    core: &CoreModule<'_>,
    types: &Types,
    options: &Options,
) -> Option<Engine> {
    let mut engine = Engine::of(core).filter(|_| options.follows_scripts)?;
    if !super::has_plain_memory(types) {
        engine.layout = engine.layout.and(Err("its memory is not an ordinary one"));
    } else if options.storage != Storage::Memory || core.memory_count >= crate::emit::MAX_MEMORIES {
        engine.layout = engine.layout.and(Err("the counters are kept in globals"));
    }
    Some(engine)
}

/// Returns the layout of `engine`, if anything would read its frames.
pub(crate) fn followed<'a>(
    engine: Option<&'a Engine>,
    options: &Options,
) -> Option<&'a scripts::Layout> {
    engine?
        .layout
        .as_ref()
        .ok()
        .filter(|_| is_sampled(options) || options.kinds.contains(Kind::Paths))
}

/// Only wasmtime's sampler reads cells.
fn is_sampled(options: &Options) -> bool {
    options.exports == Exports::Objects && !options.is_for_javascript && options.host.is_none()
}

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    let (engine, layout) = (module.engine?, followed(module.engine, module.options));
    Some(Box::new(ScriptProbe { module, engine, layout, part: Placed::default(), helpers: None }))
}

struct ScriptProbe<'a> {
    module: &'a Module<'a>,
    engine: &'a Engine,
    layout: Option<&'a scripts::Layout>,
    part: Placed<Scripts>,
    helpers: Option<Helpers>,
}

impl Probe for ScriptProbe<'_> {
    fn is_on_edge(&self, function: &Function<'_>, edge: usize) -> bool {
        let edge = function.graph.edges[edge];
        self.layout.is_some_and(|layout| layout.eval == function.index)
            && edge.to.is_none()
            && edge.kind != EdgeKind::Unwind
    }

    fn lay_out(&mut self, cells: &mut Layout) -> Result<(), Error> {
        let followed = self.layout.map(|layout| Followed {
            eval: layout.eval,
            dialect: layout.dialect,
            line_tables: if is_sampled(self.module.options) {
                layout.line_tables.len() as u8
            } else {
                0
            },
        });
        let obstacle = self.engine.layout.as_ref().err().map(|&why| why.to_owned());
        self.part = place(Scripts { engine: self.engine.name.clone(), obstacle, followed }, cells)?;
        Ok(())
    }

    fn append(&mut self, additions: &mut Additions<'_>, cells: Cells) {
        if let (Some(layout), Cells::Memory { memory }) = (self.layout, cells) {
            let context = Context { layout, part: &self.part, memory };
            self.helpers = Some(stack::append(additions, context));
        }
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        locals: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        let layout = self.layout.filter(|layout| layout.eval == function.index);
        Ok(layout.zip(self.helpers).map(|(layout, helpers)| {
            let context = Context { layout, part: &self.part, memory: helpers.memory };
            let is_sampled = is_sampled(self.module.options);
            Box::new(Eval::new((self.module, function), context, helpers, is_sampled, locals)) as _
        }))
    }

    fn finish(self: Box<Self>, parts: &mut Parts) {
        parts.push(self.part);
    }
}
