//! The first pass over a function: validate it, and decide what to count.

use super::cells::Incrementer;
use super::{body, frequency, placement};
use crate::tables::written_table;
use crate::{Error, Options};
use wasm_tally_module::internal::FlowBuilder;
use wasm_tally_module::{Callee, CoreModule, Offset, Terminator};
use wasm_tally_profile::internal::FunctionPlan;
use wasm_tally_profile::{EdgeProfile, Kind};
use wasmparser::{
    FuncToValidate, FuncType, FuncValidatorAllocations, OperatorsReader, ValidatorResources,
};

/// A function's plan, and what it needs from the module.
pub(super) struct Survey {
    pub plan: FunctionPlan,
    /// Its parameters and locals.
    pub locals: u32,
    /// The tables that it changes.
    pub written_tables: Vec<u32>,
    /// What its calls with value counters name, without repeats in a row.
    pub indirect_callees: Vec<Callee>,
    pub has_tail_calls: bool,
    /// Whether its loops nest too deeply for inline increments.
    pub has_deep_loops: bool,
    /// The block types that counting its handlers takes.
    pub block_types: Vec<FuncType>,
}

pub(super) fn survey(
    module: &CoreModule<'_>,
    position: usize,
    function: FuncToValidate<ValidatorResources>,
    (options, earlier): (&Options, Option<&EdgeProfile>),
    allocations: &mut FuncValidatorAllocations,
) -> Result<Survey, Error> {
    let body = module.body(position);
    let mut reader = body.get_binary_reader();
    let mut validator = function.into_validator(std::mem::take(allocations));
    validator.read_locals(&mut reader)?;

    let mut operators = OperatorsReader::new(reader);
    let mut builder = FlowBuilder::new(Offset::at(operators.original_position()));
    let mut written_tables = Vec::new();
    while !operators.eof() {
        let (operator, at) = operators.read_with_offset()?;
        validator.op(at, &operator)?;
        builder.push(&operator, Offset::at(at), Offset::at(operators.original_position()))?;
        written_tables.extend(written_table(&operator));
    }
    operators.finish()?;
    let locals = validator.len_locals();
    *allocations = validator.into_allocations();

    let has_deep_loops = builder.deepest_loop() > Incrementer::MAX_INLINE_LOOP_DEPTH;
    let graph = builder.finish();
    let counted = placement::choose(&graph, options, || {
        let estimate = frequency::estimate(&graph, module.file);
        earlier.into_iter().fold(estimate, frequency::observed)
    });
    let terminators = || graph.blocks.iter().map(|block| block.terminator);
    let mut indirect_callees = Vec::new();
    if options.kinds.contains(Kind::Value) {
        indirect_callees.extend(terminators().filter_map(Terminator::indirect_callee));
    }
    let range = (Offset::at(body.range().start), Offset::at(body.range().end));
    let plan = FunctionPlan::new(range, &graph, &counted, indirect_callees.len() as u32);
    indirect_callees.dedup();
    Ok(Survey {
        plan,
        locals,
        written_tables,
        indirect_callees,
        has_deep_loops,
        has_tail_calls: terminators()
            .any(|terminator| matches!(terminator, Terminator::TailCall(_))),
        block_types: body::handler_block_types(module, &graph, &counted)?,
    })
}
