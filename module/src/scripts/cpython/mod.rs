//! CPython 3.12 to 3.14. The offsets are those of its headers `pycore_frame.h`, `code.h` and `unicodeobject.h`, for 32 bits.

mod lines;

use super::trace::{Base, Store, Term, Trace, commonest};
use super::{
    Copied, Dialect, Engine, Interpreter, Items, Layout, UNKNOWN_BUILD, UNKNOWN_VERSION, Value,
    after_each, has_text,
};
use crate::{CoreModule, Offset};
use wasmparser::ValType::I32;

const LEAST_OPCODES: u32 = 150;
/// It begins the suffix of extension modules and compiled files.
const TAG: &str = "cpython-3";

/// Of `PyThreadState`. In 3.12 the frame is behind a `_PyCFrame`.
const CFRAME: i32 = 40;
const CURRENT_FRAME: i32 = 52;

/// Of `_PyInterpreterFrame`.
const PREVIOUS: i32 = 4;
const INSTRUCTION: i32 = 28;
const OWNER: i32 = 38;
/// From this owner on, a frame only marks where C called the interpreter.
const OWNED_BY_C: i32 = 3;

/// Of `PyCodeObject`.
const FIRST_LINE: i32 = 44;
const VERSION: i32 = 68;
const FILE: i32 = 80;
const NAME: i32 = 84;
const QUALIFIED_NAME: i32 = 88;
const LINE_TABLE: i32 = 92;

pub(super) struct CPython;

impl Interpreter for CPython {
    fn recognise(&self, module: &CoreModule<'_>) -> Option<Engine> {
        let trace = Trace::of_dispatcher(module, (&[I32; 3], &[I32]), LEAST_OPCODES)?;
        if !has_text(module, "_PyEval_EvalFrameDefault") && !has_text(module, TAG) {
            return None;
        }
        // A snapshot moves the data to another module of the component.
        let minors = after_each(module.file, TAG).filter_map(|rest| {
            let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            str::from_utf8(&rest[..digits]).ok()?.parse::<u8>().ok()
        });
        let minor = commonest(minors).map(|(minor, _)| minor);
        Some(Engine {
            name: minor.map_or("CPython".to_owned(), |minor| format!("CPython 3.{minor}")),
            layout: match minor {
                Some(minor @ 12..=14) => layout(&trace, minor).ok_or(UNKNOWN_BUILD),
                _ => Err(UNKNOWN_VERSION),
            },
        })
    }

    fn find_line(&self, _: Dialect, tables: &[Copied], first: u32, offset: u32) -> Option<u32> {
        lines::find(&tables.first()?.bytes, first, offset)
    }
}

fn layout(trace: &Trace<'_>, minor: u8) -> Option<Layout> {
    use Value::{Argument, Code, Frame};
    let thread = Term::from(Base::Parameter(0));
    let (slot, current) = if minor == 12 {
        let is_link = |store: &&Store| {
            store.address == thread.plus(CFRAME) && matches!(store.value.base, Base::Global(_))
        };
        (trace.stores.iter().find(is_link)?.value, Argument.word(CFRAME).word(0))
    } else {
        (thread.plus(CURRENT_FRAME), Argument.word(CURRENT_FRAME))
    };
    let sites = trace.stores.iter().filter(|store| store.address == slot);
    let switches = trace.switches(sites.map(|store| (store.at, false)));
    let positions = Vec::from_iter(trace.stores.iter().filter_map(|store| {
        let is_other = matches!(store.address.base, Base::Parameter(0) | Base::Global(_));
        (store.address.offset == INSTRUCTION && !is_other).then_some(Offset::at(store.at))
    }));
    // Calls, returns and yields change the frame, and nearly every instruction notes its position.
    if switches.len() < 5 || positions.len() < LEAST_OPCODES as usize / 2 {
        return None;
    }

    let code = Frame.word(0) & !1;
    // It runs between a class's `__init__` and the caller.
    let is_shim = code.word(FIRST_LINE).is(0) & code.word(FILE).is(code.word(NAME));
    let bytecode = Code + if minor == 14 { 128 } else { 124 };
    let first_instruction = bytecode.clone() + if minor == 12 { -2 } else { 0 };
    let table = Code.word(LINE_TABLE);
    Some(Layout {
        dialect: Dialect::default(),
        eval: trace.function(),
        stack_pointer: trace.stack_pointer,
        switches,
        positions,
        is_left_by_jumps: false,
        current,
        caller: Some(Frame.word(PREVIOUS)),
        is_hidden: Some(Frame.byte(OWNER).below(OWNED_BY_C).choose(is_shim, 1)),
        is_starting: Frame.word(INSTRUCTION).is(first_instruction),
        code,
        stamp: Code.word(VERSION),
        searches: Vec::new(),
        is_valid: is_a(&Code, b"code")
            & is_a(&Code.word(QUALIFIED_NAME), b"str\0")
            & is_a(&table, b"byte"),
        name: text(&Code.word(QUALIFIED_NAME)),
        file: text(&Code.word(FILE)),
        first_line: Code.word(FIRST_LINE),
        bytecode,
        line_tables: vec![Items::bytes(table.clone() + 16, table.word(8))],
    })
}

/// Tells whether the name of an object's type begins so.
fn is_a(object: &Value, name: &[u8; 4]) -> Value {
    object.word(4).word(12).points_to(name)
}

/// Returns the characters of a `str`.
fn text(string: &Value) -> Items {
    let state = string.byte(16);
    let (is_compact, is_ascii) = (state.clone() & 32, state.clone() & 64);
    Items {
        address: is_compact.choose(string.clone() + is_ascii.choose(20, 28), string.word(28)),
        count: string.word(8),
        size: (state >> 2) & 7,
    }
}
