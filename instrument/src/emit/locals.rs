//! Temporary variables for probes.

use super::Context;
use crate::counters::additions::MAX_LOCALS;
use crate::counters::survey::Survey;
use crate::counters::targets::Exposure;
use crate::edit::BodyEditor;
use wasm_encoder::{Encode, HeapType, InstructionSink, RefType, ValType};
use wasm_tally_module::{Callee, EdgeKind, FlowGraph};
use wasm_tally_profile::internal::CounterMap;
use wasmparser::FunctionBody;

#[derive(Clone, Copy)]
pub(super) enum Variable {
    Local(u32),
    /// For a function at the limit on locals. No original code runs while one is in use.
    Global(u32),
}

impl Variable {
    pub fn get(self, code: &mut InstructionSink<'_>) {
        match self {
            Self::Local(index) => code.local_get(index),
            Self::Global(index) => code.global_get(index),
        };
    }

    pub fn set(self, code: &mut InstructionSink<'_>) {
        match self {
            Self::Local(index) => code.local_set(index),
            Self::Global(index) => code.global_set(index),
        };
    }

    pub fn tee(self, code: &mut InstructionSink<'_>) {
        match self {
            Self::Local(index) => code.local_tee(index),
            Self::Global(index) => code.global_set(index).global_get(index),
        };
    }
}

pub(super) struct Scratch {
    /// Two `i32`s.
    pub words: [Variable; 2],
    /// The types of the references that `call_ref`s must show their callees, sorted.
    reference_types: Vec<u32>,
    first_reference: u32,
}

impl Scratch {
    /// Adds the locals that the function's probes need, unless there is no room for them.
    pub fn declare(
        context: &Context<'_>,
        survey: &Survey,
        graph: &FlowGraph,
        counters: &CounterMap,
        body: &FunctionBody<'_>,
        editor: &mut BodyEditor<'_>,
    ) -> wasmparser::Result<Option<Self>> {
        let mut reference_types: Vec<u32> = (survey.indirect_callees.iter())
            .filter_map(|callee| match callee {
                Callee::Reference { ty } if context.targets.exposure != Exposure::Closed => {
                    Some(*ty)
                }
                _ => None,
            })
            .collect();
        reference_types.sort_unstable();
        reference_types.dedup();
        let mut groups: Vec<(u32, ValType)> = reference_types
            .iter()
            .map(|&ty| {
                (1, ValType::Ref(RefType { nullable: true, heap_type: HeapType::Concrete(ty) }))
            })
            .collect();

        let first_word = survey.locals + groups.len() as u32;
        let mut words = [0, 1].map(|word| Variable::Local(first_word + word));
        let mut edges = graph.edges.iter().zip(&counters[graph.blocks.len()..]);
        let needs_words = survey.plan.sites > 0
            || edges.any(|(edge, counter)| {
                counter.is_some() && matches!(edge.kind, EdgeKind::Taken | EdgeKind::Case { .. })
            });
        match context.support.scratch_globals {
            _ if first_word + 2 <= MAX_LOCALS => {
                groups.extend(needs_words.then_some((2, ValType::I32)))
            }
            Some(first) if first_word <= MAX_LOCALS => {
                words = [0, 1].map(|word| Variable::Global(first + word))
            }
            _ => return Ok(None),
        }

        if !groups.is_empty() {
            let declarations = body.get_locals_reader()?;
            let count = declarations.get_count() + groups.len() as u32;
            editor.splice(body.range().start..declarations.original_position(), |code| {
                count.encode(code)
            });
            let end = body.get_operators_reader()?.original_position();
            editor.splice(end..end, |code| {
                for (count, ty) in groups {
                    count.encode(code);
                    ty.encode(code);
                }
            });
        }
        Ok(Some(Self { words, reference_types, first_reference: survey.locals }))
    }

    /// Returns the local for a reference to a function of type `ty`.
    pub fn reference(&self, ty: u32) -> u32 {
        self.first_reference
            + self.reference_types.binary_search(&ty).expect("the survey lists every call_ref")
                as u32
    }
}
