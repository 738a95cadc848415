//! Lua 5.4. The offsets are those of its headers `lstate.h` and `lobject.h`, for 32 bits.

use super::trace::Trace;
use super::{
    Copied, Dialect, Engine, Interpreter, Items, Layout, UNKNOWN_BUILD, UNKNOWN_VERSION, Value,
    after_each,
};
use crate::CoreModule;
use wasmparser::ValType::I32;

const LEAST_OPCODES: u32 = 70;

/// Of `lua_State`.
const CALL: i32 = 20;
/// Of `CallInfo`.
const PREVIOUS: i32 = 8;
const SAVED_PC: i32 = 16;
const STATUS: i32 = 34;
const IS_C: i32 = 2;
/// Of `LClosure`.
const PROTOTYPE: i32 = 12;
/// Of every object, with its values for a prototype and for strings.
const TAG: i32 = 4;
const PROTOTYPE_TAG: i32 = 10;
const SHORT_STRING: i32 = 4;
/// Of `Proto`.
const CODE_SIZE: i32 = 20;
const LINE_STEPS: [i32; 2] = [64, 24];
const ABSOLUTE_LINES: [i32; 2] = [68, 36];
const FIRST_LINE: i32 = 40;
const CONSTANTS: i32 = 48;
const BYTECODE: i32 = 52;
const SOURCE: i32 = 76;

pub(super) struct Lua;

impl Interpreter for Lua {
    fn recognise(&self, module: &CoreModule<'_>) -> Option<Engine> {
        let trace = Trace::of_dispatcher(module, (&[I32; 2], &[]), LEAST_OPCODES)?;
        let minor = after_each(&module.file[module.range.clone()], "Lua 5.")
            .find_map(|rest| char::from(*rest.first()?).to_digit(10))?;
        let layout =
            if minor == 4 { layout(&trace).ok_or(UNKNOWN_BUILD) } else { Err(UNKNOWN_VERSION) };
        Some(Engine { name: format!("Lua 5.{minor}"), layout })
    }

    /// A Lua function is a value without a name, so Lua's own tracebacks often have only its place.
    fn name(&self, _: &Copied, source: &Copied, first_line: u32) -> (String, String) {
        const SHOWN: usize = 24;
        let source = String::from_utf8_lossy(&source.bytes);
        let file = source.strip_prefix(['@', '=']).map(str::to_owned).unwrap_or_else(|| {
            let start = source.trim_start().lines().next().unwrap_or_default().chars().take(SHOWN);
            format!("[string {:?}]", String::from_iter(start))
        });
        (if first_line == 0 { "main chunk" } else { "function" }.to_owned(), file)
    }

    /// Each instruction has a step from the line before, or else the next of the absolute lines.
    fn find_line(&self, _: Dialect, tables: &[Copied], first: u32, offset: u32) -> Option<u32> {
        let [steps, absolute] = tables else { return None };
        let mut absolute = absolute.bytes.as_chunks().0.iter().skip(1).step_by(2);
        steps.bytes.get(..=offset as usize / 4)?.iter().try_fold(first, |line, step| {
            match step.cast_signed() {
                i8::MIN => absolute.next().copied().map(u32::from_le_bytes),
                step => line.checked_add_signed(step.into()),
            }
        })
    }
}

fn layout(trace: &Trace<'_>) -> Option<Layout> {
    use Value::{Argument, Code, Frame};
    // Whenever another frame runs, the interpreter fetches its constants.
    let sites = trace.loads.iter().filter(|load| {
        let source = trace.source_of(load.address);
        load.address.offset == CONSTANTS && source.is_some_and(|from| from.offset == PROTOTYPE)
    });
    let switches = trace.switches(sites.map(|load| (load.at, false)));
    let source = Code.word(SOURCE);
    let length = source.byte(TAG).is(SHORT_STRING).choose(source.byte(7), source.word(12));
    // Stripped bytecode has no source.
    let length = source.clone().choose(length, 0);
    // A long string may have no hash yet. A chunk is shown by its start, and a file by its end.
    let start = [16, 20, 24, 28, 32, 36, 40].map(|at| source.word(at));
    let end = [8, 12].map(|at| (source.clone() + source.word(12)).word(at));
    let of_long = source.word(12).mixed_with(start).mixed_with(end);
    let source_hash = source.byte(TAG).is(SHORT_STRING).choose(source.word(8), of_long);
    let table = |[address, count]: [i32; 2], size: i32| Items {
        address: Code.word(address),
        count: Code.word(count),
        size: size.into(),
    };
    (!switches.is_empty()).then(|| Layout {
        dialect: Dialect::default(),
        eval: trace.function(),
        stack_pointer: trace.stack_pointer,
        switches,
        positions: trace.opcode_loads(LEAST_OPCODES),
        is_left_by_jumps: true,
        current: Argument.word(CALL),
        caller: Some(Frame.word(PREVIOUS)),
        is_hidden: Some(Frame.byte(STATUS) & IS_C),
        is_starting: Frame.word(SAVED_PC).is(Code.word(BYTECODE)),
        code: Frame.word(0).word(0).word(PROTOTYPE),
        stamp: source_hash.mixed_with([Code.word(FIRST_LINE), Code.word(CODE_SIZE)]),
        searches: Vec::new(),
        is_valid: Code.byte(TAG).is(PROTOTYPE_TAG)
            & source.clone().choose((source.byte(TAG) & 15).is(SHORT_STRING), 1),
        name: Items::bytes(0.into(), 0.into()),
        file: Items::bytes(source + 16, length),
        first_line: Code.word(FIRST_LINE),
        bytecode: Code.word(BYTECODE),
        line_tables: vec![table(LINE_STEPS, 1), table(ABSOLUTE_LINES, 8)],
    })
}
