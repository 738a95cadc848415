//! The first pass over a function: validate it, and show it to each kind of probe.

use super::landings::handler_block_types;
use crate::emit::Incrementer;
use crate::error::Error;
use crate::probes::{self, Function, Probe, Watched};
use wasm_tally_module::internal::{FlowBuilder, is_plain};
use wasm_tally_module::{CoreModule, FunctionIndex, Offset, Terminator};
use wasm_tally_plan::FunctionPlan;
use wasmparser::{
    FuncToValidate, FuncType, FuncValidatorAllocations, OperatorsReader, ValidatorResources,
};

/// A function's plan, and what it needs from the module whatever its probes are.
pub(super) struct Survey {
    pub plan: FunctionPlan,
    /// Its parameters and locals.
    pub locals: u32,
    pub has_tail_calls: bool,
    /// Whether its loops nest too deeply for inline increments.
    pub has_deep_loops: bool,
    /// The block types that probing its handlers takes.
    pub block_types: Vec<FuncType>,
}

pub(super) fn survey(
    module: &CoreModule<'_>,
    position: usize,
    function: FuncToValidate<ValidatorResources>,
    probes: &[Box<dyn Probe + '_>],
    allocations: &mut FuncValidatorAllocations,
) -> Result<Survey, Error> {
    let (body, index) = (module.body(position), FunctionIndex(function.index));
    let mut reader = body.get_binary_reader();
    let mut validator = function.into_validator(std::mem::take(allocations));
    validator.read_locals(&mut reader)?;

    let mut operators = OperatorsReader::new(reader);
    let mut builder = FlowBuilder::new(Offset::at(operators.original_position()));
    let mut watched: Vec<Watched<'_>> = Vec::new();
    while !operators.eof() {
        let at = operators.original_position();
        if is_plain(module.file[at]) {
            operators.visit_operator(&mut validator.visitor(at))??;
            builder.push_plain();
            continue;
        }
        let operator = operators.read()?;
        validator.op(at, &operator)?;
        builder.push(&operator, Offset::at(at), Offset::at(operators.original_position()))?;
        if probes::is_watched(&operator) {
            watched.push((Offset::at(at), operator));
        }
    }
    operators.finish()?;
    let locals = validator.len_locals();
    *allocations = validator.into_allocations();

    let has_deep_loops = builder.deepest_loop() > Incrementer::MAX_INLINE_LOOP_DEPTH;
    let graph = builder.finish();
    let function = Function { position, index, graph: &graph };
    probes.iter().for_each(|probe| probe.survey(&function, &watched));
    let is_probed = |edge| probes.iter().any(|probe| probe.is_on_edge(&function, edge));
    let range = (Offset::at(body.range().start), Offset::at(body.range().end));
    Ok(Survey {
        plan: FunctionPlan::new(range, &graph),
        locals,
        has_deep_loops,
        has_tail_calls: graph
            .blocks
            .iter()
            .any(|block| matches!(block.terminator, Terminator::TailCall(_))),
        block_types: handler_block_types(module, &graph, is_probed)?,
    })
}
