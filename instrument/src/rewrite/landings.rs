//! The blocks that probed `try_table` clauses land in.

use wasm_tally_module::{CoreModule, EdgeKind, FlowGraph};
use wasmparser::{
    BinaryReader, BlockType, Catch, FuncType, Operator, OperatorsReader, RefType, ValType,
};

/// Returns the type of the block that each probed clause will land in.
pub(super) fn handler_block_types(
    module: &CoreModule<'_>,
    graph: &FlowGraph,
    is_probed: impl Fn(usize) -> bool,
) -> wasmparser::Result<Vec<FuncType>> {
    const TRY_TABLE: u8 = 0x1f;
    let edges = graph.edges.iter().enumerate();
    let clauses: Vec<(usize, usize)> = edges
        .filter_map(|(number, edge)| match edge.kind {
            EdgeKind::Catch { offset, clause }
                if is_probed(number) && module.file[offset.as_usize()] == TRY_TABLE =>
            {
                Some((offset.as_usize(), clause as usize))
            }
            _ => None,
        })
        .collect();
    let mut types = Vec::new();
    for clauses in clauses.chunk_by(|a, b| a.0 == b.0) {
        let at = clauses[0].0;
        if let Operator::TryTable { try_table } =
            OperatorsReader::new(BinaryReader::new(&module.file[at..], at)).read()?
        {
            types.extend(
                clauses.iter().map(|&(_, clause)| {
                    landing_type(module, try_table.ty, try_table.catches[clause])
                }),
            );
        }
    }
    Ok(types)
}

/// The block takes the `try_table`'s parameters, and yields what the clause delivers.
pub(super) fn landing_type(module: &CoreModule<'_>, try_type: BlockType, catch: Catch) -> FuncType {
    let params_of = |ty: u32| module.signature(ty).into_iter().flat_map(FuncType::params).copied();
    let (tag, has_exception) = match catch {
        Catch::One { tag, .. } => (Some(tag), false),
        Catch::OneRef { tag, .. } => (Some(tag), true),
        Catch::All { .. } => (None, false),
        Catch::AllRef { .. } => (None, true),
    };
    let params = if let BlockType::FuncType(ty) = try_type { Some(ty) } else { None };
    let payload = tag.into_iter().flat_map(|tag| params_of(module.tag_types[tag as usize]));
    FuncType::new(
        params.into_iter().flat_map(params_of),
        payload.chain(has_exception.then_some(ValType::Ref(RefType::EXN))),
    )
}
