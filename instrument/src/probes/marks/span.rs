//! The code by which a function's calls become spans. See [`exports::SPAN`](wasm_tally_plan::exports::SPAN).

use super::is_catch;
use crate::emit::{Additions, Locals};
use crate::probes::contract::{Findings, Function, Module};
use crate::probes::resumptions::Scheme;
use std::collections::{BTreeMap, HashMap};
use wasm_encoder::{BlockType, InstructionSink, ValType};
use wasm_tally_module::{Callee, FunctionIndex, Terminator};
use wasm_tally_plan::exports::{
    HOT_HOOK, SPAN_BEGINS, SPAN_DEPTH_SHIFT, SPAN_ENDS, SPAN_IS_OUTERMOST, SPANS_UNWOUND,
};
use wasmparser::ValType::{I32, I64};
use wasmparser::{FuncType, HeapType, RefType, UnpackedIndex};

pub(super) struct Spans<'a> {
    module: &'a Module<'a>,
    marks: BTreeMap<FunctionIndex, u32>,
    scheme: Option<Scheme<'a>>,
    /// The tail calls of each marked function.
    tail_calls: Findings<Vec<Callee>>,
    /// For each of those, a helper that makes it and then ends the span, and the type of a block with its operands.
    finishers: HashMap<(FunctionIndex, Callee), (u32, u32)>,
    /// For each marked function of Go, a global that counts the calls which are to begin again.
    restarts: HashMap<FunctionIndex, u32>,
    hook: Hook,
    global: u32,
}

/// Calls the host with no frame in between, in which the stack could overflow.
#[derive(Clone, Copy, Default)]
struct Hook {
    table: u32,
    ty: u32,
}

/// A function that is marked, or that catches.
pub(super) struct SpanFrame<'a> {
    spans: &'a Spans<'a>,
    function: FunctionIndex,
    /// Its mark, and a local that says whether this call was reported.
    mark: Option<(u32, u32)>,
    /// How it knows that it is unwound and resumed, if it can be. Its locals do not last through that.
    scheme: Option<Scheme<'a>>,
    /// A local with the value that the global has in its own code.
    inside: Option<u32>,
}

impl Hook {
    /// `what` pushes the first argument.
    fn call(
        self,
        code: &mut InstructionSink<'_>,
        event: u32,
        what: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        let slot = HOT_HOOK.cast_signed();
        what(
            code.i32_const(slot)
                .table_get(self.table)
                .ref_is_null()
                .i32_eqz()
                .if_(BlockType::Empty),
        );
        code.i32_const(event.cast_signed())
            .i32_const(slot)
            .call_indirect(self.table, self.ty)
            .end();
    }

    fn report(self, code: &mut InstructionSink<'_>, event: u32, mark: u32) {
        self.call(code, event, |code| _ = code.i32_const(mark.cast_signed()));
    }
}

impl<'a> Spans<'a> {
    pub fn new(module: &'a Module<'a>) -> Option<Self> {
        let marks = (0..).zip(&module.marks.spans);
        let marks = marks.flat_map(|(number, mark)| {
            mark.functions.iter().map(move |&function| (function, number))
        });
        (!module.marks.spans.is_empty()).then(|| Self {
            module,
            marks: marks.collect(),
            scheme: Scheme::of(module),
            tail_calls: Findings::new(module),
            finishers: HashMap::new(),
            restarts: HashMap::new(),
            hook: Hook::default(),
            global: 0,
        })
    }

    pub fn survey(&self, function: &Function<'_>) {
        let blocks =
            function.graph.blocks.iter().filter(|_| self.marks.contains_key(&function.index));
        let callees = blocks.filter_map(|block| match block.terminator {
            Terminator::TailCall(callee) => Some(callee),
            _ => None,
        });
        self.tail_calls.set(function, callees.collect());
    }

    pub fn append(&mut self, additions: &mut Additions<'_>) {
        self.hook = Hook {
            table: additions.add_hooks([]),
            ty: additions.signature(&FuncType::new([I32, I32], [])),
        };
        self.global = additions.variable(ValType::I32);
        additions.span = Some(self.global);
        for (&function, &mark) in &self.marks {
            if let Some(Scheme::Go(_)) = self.scheme {
                self.restarts.insert(function, additions.variable(ValType::I32));
            }
            let position = (function.0 - self.module.core.imported_function_count()) as usize;
            for &callee in self.tail_calls.at(position) {
                if !self.finishers.contains_key(&(function, callee)) {
                    self.finishers
                        .insert((function, callee), self.append_finisher(additions, callee, mark));
                }
            }
        }
    }

    fn append_finisher(
        &self,
        additions: &mut Additions<'_>,
        callee: Callee,
        mark: u32,
    ) -> (u32, u32) {
        let core = self.module.core;
        let (ty, last) = match callee {
            Callee::Direct(function) => (core.function_types[function.as_usize()], None),
            Callee::Table { table, ty } => {
                (ty, Some(if core.table_types[table as usize].table64 { I64 } else { I32 }))
            }
            Callee::Reference { ty } => (
                ty,
                RefType::new(true, HeapType::Concrete(UnpackedIndex::Module(ty))).map(Into::into),
            ),
        };
        let signature = core.signature(ty).expect("the module is valid");
        let operands = Vec::from_iter(signature.params().iter().copied().chain(last));
        let mut body = wasm_encoder::Function::new([]);
        let code = &mut body.instructions();
        (0..operands.len() as u32).for_each(|operand| _ = code.local_get(operand));
        match callee {
            Callee::Direct(function) => code.call(function.0),
            Callee::Table { table, ty } => code.call_indirect(table, ty),
            Callee::Reference { ty } => code.call_ref(ty),
        };
        self.hook.report(code, SPAN_ENDS, mark);
        code.end();
        let block = additions.signature(&FuncType::new(operands.clone(), operands.clone()));
        (additions.function(&operands, signature.results(), &body), block)
    }

    pub fn begin(&'a self, function: &Function<'_>, locals: &mut Locals) -> Option<SpanFrame<'a>> {
        let mark = self.marks.get(&function.index).map(|&mark| (mark, locals.add(ValType::I32)));
        let catches = (0..function.graph.edges.len()).any(|edge| is_catch(function, edge));
        let scheme =
            self.scheme.filter(|scheme| mark.is_some() && scheme.can_resume(self.module, function));
        let inside = catches.then(|| locals.add(ValType::I32));
        (mark.is_some() || catches).then_some(SpanFrame {
            spans: self,
            function: function.index,
            mark,
            scheme,
            inside,
        })
    }
}

impl SpanFrame<'_> {
    pub fn enter(&self, code: &mut InstructionSink<'_>) {
        let Spans { hook, global, .. } = *self.spans;
        if let Some((mark, is_reported)) = self.mark {
            match self.scheme {
                Some(scheme) => {
                    scheme.push_is_resumed(code);
                    code.i32_eqz()
                }
                // A function that calls itself need not tell the host.
                None => {
                    code.global_get(global)
                        .i32_const(SPAN_IS_OUTERMOST.cast_signed() - 1)
                        .i32_and();
                    code.i32_const(mark.cast_signed() + 1).i32_ne().local_tee(is_reported)
                }
            };
            code.if_(BlockType::Empty);
            if let Some(restarts) = self.restarts() {
                code.global_get(restarts).if_(BlockType::Empty);
                code.global_get(restarts).i32_const(1).i32_sub().global_set(restarts).br(1).end();
            }
            hook.report(code, SPAN_BEGINS, mark);
            code.end();
        }
        self.inside.map(|inside| code.global_get(global).local_set(inside));
    }

    /// The function's results are on the stack.
    pub fn leave(&self, code: &mut InstructionSink<'_>) {
        let Some((mark, local)) = self.mark else { return };
        match self.scheme {
            Some(scheme) => {
                scheme.push_is_unwinding(code, local);
                code.i32_eqz()
            }
            None => code.local_get(local),
        };
        self.spans.hook.report(code.if_(BlockType::Empty), SPAN_ENDS, mark);
        code.end();
    }

    /// No code runs between a throw and its catch, so the spans in between may end here.
    pub fn catch(&self, code: &mut InstructionSink<'_>) {
        let Some(inside) = self.inside else { return };
        code.global_get(self.spans.global).local_get(inside).i32_ne().if_(BlockType::Empty);
        self.spans.hook.call(code, SPANS_UNWOUND, |code| {
            code.local_get(inside).i32_const(SPAN_DEPTH_SHIFT.cast_signed()).i32_shr_u();
        });
        code.end();
    }

    pub fn has_code_before(&self, callee: Callee, is_tail: bool) -> bool {
        let restarts = |callee| self.scheme.is_some_and(|scheme| scheme.restarts(callee));
        self.mark.is_some()
            && (is_tail || matches!(callee, Callee::Direct(callee) if restarts(callee)))
    }

    /// A tail call is a part of the span, which costs one frame for each name however many follow.
    pub fn before_call(&self, code: &mut InstructionSink<'_>, callee: Callee, is_tail: bool) {
        if let (Some((mark, is_reported)), true) = (self.mark, is_tail) {
            let (finisher, operands) = self.spans.finishers[&(self.function, callee)];
            code.local_get(is_reported).if_(BlockType::FunctionType(operands));
            code.global_get(self.spans.global).i32_const(SPAN_IS_OUTERMOST.cast_signed()).i32_and();
            code.if_(BlockType::FunctionType(operands)).return_call(finisher).end();
            self.spans.hook.report(code, SPAN_ENDS, mark);
            code.end();
        } else if let Some(restarts) = self.restarts() {
            code.global_get(restarts).i32_const(1).i32_add().global_set(restarts);
        }
    }

    fn restarts(&self) -> Option<u32> {
        self.scheme.and(self.spans.restarts.get(&self.function).copied())
    }
}
