//! The code by which an allocator reports each call as it returns.
//!
//! Its body is wrapped in a block, which takes the place of the function's own label. So every way
//! out but `return` and a tail call passes the end of that block, with the result on the stack.

use super::heap::push_pages;
use crate::allocator::Role;
use crate::emit::{Locals, PathFrame};
use crate::probes::contract::{Function, Module};
use wasm_encoder::{BlockType, InstructionSink, MemArg, ValType};
use wasmparser::{FuncType, MemoryType};

pub(super) struct Returns<'a> {
    role: Role,
    signature: &'a FuncType,
    memory: Option<MemoryType>,
    frame: PathFrame,
    /// The helper to report to.
    note: u32,
    /// The arguments that the role reads, as `i64`s, since the body may overwrite its own.
    arguments: [u32; 2],
    /// The size of the memory when it was called, which tells whether it has grown that.
    pages: u32,
    result: Option<(u32, ValType)>,
}

impl<'a> Returns<'a> {
    pub fn new(
        module: &'a Module<'a>,
        function: &Function<'_>,
        role: Role,
        note: u32,
        locals: &mut Locals,
    ) -> Self {
        let (core, types) = (module.core, module.types.as_ref());
        let signature = core
            .signature(core.function_types[function.index.as_usize()])
            .expect("the module is valid");
        Self {
            role,
            signature,
            memory: (types.memory_count() > 0).then(|| types.memory_at(0)),
            frame: locals.frame.expect("paths come first"),
            note,
            arguments: [(); 2].map(|()| locals.add(ValType::I64)),
            pages: locals.add(ValType::I64),
            result: signature.results().first().map(|&ty| (locals.add(integer(ty)), integer(ty))),
        }
    }

    /// Keeps the arguments, and opens the block.
    pub fn open(&self, code: &mut InstructionSink<'_>) {
        for (position, copy) in self.role.arguments().into_iter().zip(self.arguments) {
            push_wide(code, position, integer(self.signature.params()[position as usize]));
            code.local_set(copy);
        }
        push_pages(code, self.memory);
        code.local_set(self.pages)
            .block(self.result.map_or(BlockType::Empty, |(_, ty)| BlockType::Result(ty)));
    }

    /// Reports the address that was given up, the one that was handed out, and its size.
    pub fn note(&self, code: &mut InstructionSink<'_>) {
        let [first, second] = self.arguments;
        self.result.inspect(|&(result, _)| _ = code.local_tee(result));
        let result = |code: &mut InstructionSink<'_>| {
            self.result.into_iter().for_each(|(result, ty)| push_wide(code, result, ty))
        };
        code.local_get(self.frame.caller).local_get(self.frame.record);
        match self.role {
            Role::Malloc { .. } | Role::Collected => {
                result(code.i64_const(0));
                code.local_get(first)
            }
            Role::Calloc => {
                result(code.i64_const(0));
                code.local_get(first).local_get(second).i64_mul()
            }
            Role::Realloc { .. } => {
                result(code.local_get(first));
                code.local_get(second)
            }
            Role::Free { .. } => code.local_get(first).i64_const(0).i64_const(0),
            Role::PosixMemalign => {
                result(code.i64_const(0));
                self.load_if(code.i64_eqz(), first, integer(self.signature.params()[0]));
                code.local_get(second)
            }
            // It returns 1 to unwind for another goroutine, and 0 when it is done. By then it has
            // popped its return address, so its first argument is at the stack pointer. A size of
            // zero allocates nothing, so the size can stand for the address too.
            Role::Go => {
                result(code.global_get(0).i64_extend_i32_u().local_set(first).i64_const(0));
                self.load_if(code.i64_eqz(), first, ValType::I64);
                code.local_tee(second).local_get(second)
            }
        }
        .local_get(self.pages)
        .call(self.note);
    }

    /// Takes a condition, and pushes the guest's integer at `address`, or else 0. A probe must not trap.
    fn load_if(&self, code: &mut InstructionSink<'_>, address: u32, ty: ValType) {
        let memory = self.memory.expect("the role needs one");
        let width = if ty == ValType::I64 { 8 } else { 4 };
        code.local_get(address).i64_const(width - 1).i64_add();
        code.i64_const(memory.page_size_log2.unwrap_or(16).into()).i64_shr_u().memory_size(0);
        if !memory.memory64 {
            code.i64_extend_i32_u();
        }
        code.i64_lt_u().i32_and().local_get(address).i64_const(0).i64_ge_s().i32_and();
        code.if_(BlockType::Result(ValType::I64)).local_get(address);
        if !memory.memory64 {
            code.i32_wrap_i64();
        }
        let access = MemArg { offset: 0, align: 0, memory_index: 0 };
        if ty == ValType::I64 {
            code.i64_load(access)
        } else {
            code.i64_load32_u(access)
        };
        code.else_().i64_const(0).end();
    }
}

fn integer(ty: wasmparser::ValType) -> ValType {
    if ty == wasmparser::ValType::I64 { ValType::I64 } else { ValType::I32 }
}

fn push_wide(code: &mut InstructionSink<'_>, local: u32, ty: ValType) {
    code.local_get(local);
    if ty == ValType::I32 {
        code.i64_extend_i32_u();
    }
}
