//! Recognises the interpreters of scripts, and says where they keep their frames. Each has a folder, behind
//! `Interpreter`. See `docs/design.md`.

mod cpython;
mod lua;
mod quickjs;
mod spidermonkey;
mod trace;
mod value;

pub use value::{Operation, Value};

use crate::{CoreModule, FunctionIndex, Offset};
use serde::{Deserialize, Serialize};

/// What there is to know of one interpreter.
trait Interpreter: Sync {
    /// Returns what `module` is, if it is this interpreter.
    fn recognise(&self, module: &CoreModule<'_>) -> Option<Engine>;

    /// Makes sense of the name and the file that were copied from the guest.
    fn name(&self, name: &Copied, file: &Copied, _first_line: u32) -> (String, String) {
        (name.text(), file.text())
    }

    /// Returns the line of the bytecode at `offset`, given the copies of [`Layout::line_tables`].
    fn find_line(&self, _: Dialect, _tables: &[Copied], _first: u32, _offset: u32) -> Option<u32> {
        None
    }
}

/// Plans store an interpreter by its position here: add new ones last.
const INTERPRETERS: [&dyn Interpreter; 4] =
    [&cpython::CPython, &quickjs::QuickJs, &lua::Lua, &spidermonkey::SpiderMonkey];

/// An interpreter in a module.
pub struct Engine {
    /// What people call it.
    pub name: String,
    /// Where its frames are, or why that is not known.
    pub layout: Result<Layout, &'static str>,
}

/// Says how to read what was copied from an interpreter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    interpreter: u8,
    /// One of that interpreter's formats of line tables.
    format: u8,
}

/// How to follow an interpreter. Each value is of the [frame](Value::Frame), unless it says otherwise.
pub struct Layout {
    /// How to read what is copied.
    pub dialect: Dialect,
    /// The function that runs bytecode.
    pub eval: FunctionIndex,
    /// The global that it lowers on entry.
    pub stack_pointer: Option<u32>,
    /// The places in it where another frame may have begun to run, in order.
    pub switches: Vec<Switch>,
    /// Its operators whose last operand is the address of the running bytecode, in order.
    pub positions: Vec<Offset>,
    /// Whether errors jump out of it, rather than return.
    pub is_left_by_jumps: bool,
    /// The running frame, given its [first argument](Value::Argument).
    pub current: Value,
    /// The calling frame, if one call of it runs several.
    pub caller: Option<Value>,
    /// Whether the frame is the interpreter's own.
    pub is_hidden: Option<Value>,
    /// Whether the frame has yet to run its first instruction.
    pub is_starting: Value,
    /// The object that all frames of a function share: [`Value::Code`].
    pub code: Value,
    /// It differs if another function has taken the address of a freed one.
    pub stamp: Value,
    /// The offsets that are only found at run time.
    pub searches: Vec<Search>,
    /// Whether the code looks as it should. It may use the searches.
    pub is_valid: Value,
    /// The function's name.
    pub name: Items,
    /// Its file.
    pub file: Items,
    /// The line where it begins.
    pub first_line: Value,
    /// The address of its bytecode.
    pub bytecode: Value,
    /// What leads from its bytecode to lines.
    pub line_tables: Vec<Items>,
}

/// A place in the interpreter: after one [plain](crate::internal::is_plain) operator.
#[derive(Clone, PartialEq, Eq)]
pub struct Switch {
    /// The operator's bytes.
    pub after: std::ops::Range<usize>,
    /// Whether a frame that is new here is always called, and never resumed.
    pub is_call: bool,
}

/// Tries each number below `count` as [`Value::Found`], until `test` holds.
pub struct Search {
    /// How many there are to try.
    pub count: u32,
    /// It may use the earlier searches too.
    pub test: Value,
}

/// An array in the guest's memory.
pub struct Items {
    /// Where it begins.
    pub address: Value,
    /// How many items it has.
    pub count: Value,
    /// The bytes of each.
    pub size: Value,
}

/// A copy of some [`Items`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Copied {
    /// All their bytes.
    pub bytes: Vec<u8>,
    /// The bytes of each.
    pub size: u32,
}

impl Engine {
    /// Returns the interpreter that `module` is, if any.
    pub fn of(module: &CoreModule<'_>) -> Option<Self> {
        let (interpreter, mut engine) = (0..)
            .zip(INTERPRETERS)
            .find_map(|(position, each)| Some((position, each.recognise(module)?)))?;
        // Rewinding a stack skips the places where frames begin.
        if module.exports.iter().any(|export| export.name == "asyncify_start_rewind") {
            engine.layout = Err("it was built with Asyncify");
        }
        engine.layout.iter_mut().for_each(|layout| layout.dialect.interpreter = interpreter);
        Some(engine)
    }
}

/// Why there is no layout, in a module whose version is known.
const UNKNOWN_BUILD: &str = "this build of it is not known";
const UNKNOWN_VERSION: &str = "this version of it is not known";

impl Dialect {
    fn interpreter(self) -> Option<&'static dyn Interpreter> {
        INTERPRETERS.get(usize::from(self.interpreter)).copied()
    }

    /// Returns a function's name, which may be empty, and the path of its file.
    pub fn name(self, name: &Copied, file: &Copied, first_line: u32) -> (String, String) {
        self.interpreter().map(|each| each.name(name, file, first_line)).unwrap_or_default()
    }

    /// Returns the line of the bytecode at `offset`.
    pub fn find_line(self, tables: &[Copied], first_line: u32, offset: u32) -> Option<u32> {
        self.interpreter()?.find_line(self, tables, first_line, offset)
    }
}

impl Items {
    fn bytes(address: Value, count: Value) -> Self {
        Self { address, count, size: 1.into() }
    }
}

impl Copied {
    /// Reads Latin-1, UTF-16 or UTF-32, by the size of the items.
    fn text(&self) -> String {
        match self.size {
            2 => {
                let units = self.bytes.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit));
                String::from_utf16_lossy(&Vec::from_iter(units))
            }
            4 => (self.bytes.as_chunks().0.iter())
                .map(|&unit| char::from_u32(u32::from_le_bytes(unit)))
                .map(|each| each.unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect(),
            _ => self.bytes.iter().copied().map(char::from).collect(),
        }
    }
}

/// Returns what follows each place where `bytes` has `text`.
fn after_each<'a>(bytes: &'a [u8], text: &'a str) -> impl Iterator<Item = &'a [u8]> {
    memchr::memmem::find_iter(bytes, text).map(move |at| &bytes[at + text.len()..])
}

fn has_text(module: &CoreModule<'_>, text: &str) -> bool {
    after_each(&module.file[module.range.clone()], text).next().is_some()
}

#[cfg(test)]
mod tests {
    use super::Copied;

    #[test]
    fn text_is_read_in_each_width() {
        let text = |size, bytes: &[u8]| Copied { bytes: bytes.to_vec(), size }.text();
        assert_eq!(text(1, b"caf\xe9"), "café");
        assert_eq!(text(2, &[0x08, 0x54, 0x3d, 0xd8, 0x00, 0xde, 0x00, 0xd8]), "合😀\u{fffd}");
        assert_eq!(text(4, &[0x00, 0xf6, 0x01, 0x00, 0xff, 0xff, 0xff, 0xff]), "😀\u{fffd}");
    }
}
