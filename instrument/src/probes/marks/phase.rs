//! The code at the ends of a phase.

use crate::emit::Additions;
use crate::marks::PhaseEnd;
use crate::probes::Module;
use crate::probes::thresholds::append_announce;
use wasm_encoder::{BlockType, InstructionSink, ValType};
use wasm_tally_module::FunctionIndex;

pub(super) struct Phase<'a> {
    module: &'a Module<'a>,
    announce: u32,
    /// A global, so that the function at the start costs no more once the phase is under way.
    has_started: u32,
}

impl<'a> Phase<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        Self { module, announce: 0, has_started: 0 }
    }

    pub fn append(&mut self, additions: &mut Additions<'_>) {
        if !self.module.marks.phase.is_empty() {
            (self.announce, self.has_started) =
                (append_announce(additions), additions.variable(ValType::I32));
        }
    }

    /// Writes nothing unless that `end` is at this place.
    pub fn write(
        &self,
        code: &mut InstructionSink<'_>,
        function: FunctionIndex,
        end: PhaseEnd,
        is_at_return: bool,
    ) {
        let mut marks = self.module.marks.phase.iter();
        if !marks
            .any(|&(own, mark)| (own, mark.end, mark.is_at_return) == (function, end, is_at_return))
        {
            return;
        }
        let announce = |code: &mut InstructionSink<'_>| {
            code.i32_const(function.0.cast_signed()).i32_const(end as i32).call(self.announce);
        };
        if end == PhaseEnd::Stop {
            announce(code);
            code.drop();
        } else {
            announce(code.global_get(self.has_started).i32_eqz().if_(BlockType::Empty));
            code.global_set(self.has_started).end();
        }
    }
}
