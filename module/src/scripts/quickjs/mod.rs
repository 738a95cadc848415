//! QuickJS and quickjs-ng. Their structs change with most versions, so the offsets come from the code of
//! `JS_CallInternal` and of `find_line_num`, and those of atoms from a search at run time.

mod lines;

use super::trace::{Base, Load, Term, Trace};
use super::{
    Copied, Dialect, Engine, Interpreter, Items, Layout, Search, UNKNOWN_BUILD, Value, has_text,
};
use crate::CoreModule;
use lines::Format;
use wasmparser::ValType::{I32, I64};

const LEAST_OPCODES: u32 = 200;
/// Of `JSStackFrame`. `cur_pc` is at one of two places.
const FUNCTION: i32 = 8;
const PROGRAM_COUNTERS: [i32; 2] = [28, 32];
const STRING_TAG: i32 = -7;

pub(super) struct QuickJs;

impl Interpreter for QuickJs {
    fn recognise(&self, module: &CoreModule<'_>) -> Option<Engine> {
        let signature = (&[I32, I64, I64, I64, I32, I32, I32][..], &[I64][..]);
        let trace = Trace::of_dispatcher(module, signature, LEAST_OPCODES)?;
        let layout = Offsets::find(module, &trace).map(|offsets| offsets.layout(&trace));
        (layout.is_some() || has_text(module, "invalid opcode: pc="))
            .then(|| Engine { name: "QuickJS".to_owned(), layout: layout.ok_or(UNKNOWN_BUILD) })
    }

    fn find_line(&self, dialect: Dialect, tables: &[Copied], first: u32, at: u32) -> Option<u32> {
        lines::find(
            *Format::ALL.get(usize::from(dialect.format))?,
            &tables.first()?.bytes,
            first,
            at,
        )
    }
}

struct Offsets {
    /// `rt` in a context, and `current_stack_frame` in that.
    runtime: i32,
    frame: i32,
    /// `function_bytecode` in an object.
    code: i32,
    /// In that: `byte_code_buf`, `realm`, `filename` and `pc2line_len`.
    bytecode: i32,
    realm: i32,
    file: i32,
    table: i32,
    format: Format,
}

impl Offsets {
    fn find(module: &CoreModule<'_>, trace: &Trace<'_>) -> Option<Self> {
        // A call links a frame on the C stack into the runtime.
        let (runtime, frame) = trace.stores.iter().find_map(|store| {
            let source = trace.source_of(store.address)?;
            (source.base == Base::Parameter(0) && matches!(store.value.base, Base::Global(_)))
                .then_some((source.offset, store.address.offset))
        })?;
        // It sizes that by 16-bit counts, of which `arg_count` is the first.
        let counts = trace.loads.iter().filter(|load| load.size == 2).filter_map(|load| {
            let source = trace.source_of(load.address)?;
            (source.base == Base::Parameter(1)).then_some((source.offset, load.address.offset))
        });
        let (code, arguments) = counts.take(3).min()?;
        let bytecode = arguments - 20;
        let is_realm = |load: &&Load| {
            trace.source_of(load.address).is_some_and(|source| source.offset == code)
                && load.size == 4
                && [32, 36].contains(&(load.address.offset - bytecode))
        };
        let realm = trace.loads.iter().find(is_realm)?.address.offset;
        // The two counts of constants and variables stand before the realm, or after it.
        let file = realm + if realm - bytecode == 36 { 8 } else { 16 };
        let format = find_format(module, file)?;
        let table = file + format.table_offset();
        Some(Self { runtime, frame, code, bytecode, realm, file, table, format })
    }

    fn layout(&self, trace: &Trace<'_>) -> Layout {
        use Value::{Argument, Code, Found, Frame};
        let runtime = Term { base: Base::Parameter(0), offset: self.runtime };
        let links = trace.stores.iter().filter(|store| {
            store.address.offset == self.frame
                && trace.source_of(store.address) == Some(runtime)
                && !matches!(store.value.base, Base::Loaded(_))
        });
        // The frame of a generator or an async function is on the heap.
        let sites = links.map(|store| (store.at, matches!(store.value.base, Base::Global(_))));

        // One search tries each place of `atom_array` with each of a string's characters, and one its length.
        let atoms = (Code.word(self.realm).word(self.runtime) + (Found(0) >> 3) * 4).word(0);
        let atom = |number: Value| (atoms.clone() + number * 4).word(0);
        let characters = |string: Value| string + (Found(0) & 7) * 4 + 12;
        let header = |string: Value| string + Found(1) * 4;
        let text = |string: Value| {
            let length = header(string.clone()).word(0);
            let size = (length.clone() >> 31) + 1;
            Items { address: characters(string), count: length & i32::MAX, size }
        };
        let (null, no) = (atom(1.into()), atom(2.into()));
        let searches = vec![
            Search {
                // The array comes before the frame.
                count: 2 * self.frame.clamp(0, 1 << 16).cast_unsigned(),
                test: characters(null.clone()).points_to(b"null")
                    & characters(no.clone()).points_to(b"fals"),
            },
            Search { count: 2, test: header(null).word(0).is(4) & header(no).word(0).is(5) },
        ];

        // Methods and arrow functions get their name as a property, which is the second.
        let (function, own_name) = (Frame.word(FUNCTION), Code.word(self.bytecode + 8));
        let given_name = [8, 12].into_iter().fold(atom(0.into()), |otherwise, before| {
            let properties = function.word(self.code - before);
            properties.word(12).is(STRING_TAG).choose(properties.word(8), otherwise)
        });
        let has_lines = match self.format {
            Format::Columns => 1.into(),
            _ => Code.byte(self.bytecode - 2) & 4,
        };
        let if_known = |value: Value| has_lines.clone().choose(value, 0);
        let (table, bytecode) = (Code.word(self.table + 4), Code.word(self.bytecode));
        let first_line = if_known(match self.format {
            Format::Headed => lines::first_line(&table),
            _ => Code.word(self.file + 4),
        });
        // One bytecode may have several given names, which need not be atoms, and so may have no hash.
        let Items { address, count, size } = text(given_name.clone());
        let ends = [address.word(0), (address.clone() + count * size).word(-4)];
        let given_hash = header(given_name.clone()).word(4).mixed_with(ends);
        let name_hash = own_name.clone().choose(header(atom(own_name.clone())).word(4), given_hash);
        let is_at_start = PROGRAM_COUNTERS.map(|at| Frame.word(at).is(bytecode.clone()));
        Layout {
            dialect: Dialect { format: self.format as u8, ..Dialect::default() },
            eval: trace.function(),
            stack_pointer: trace.stack_pointer,
            switches: trace.switches(sites),
            positions: trace.opcode_loads(LEAST_OPCODES),
            is_left_by_jumps: false,
            current: Argument.word(self.runtime).word(self.frame),
            caller: None,
            is_hidden: None,
            is_starting: is_at_start.into_iter().fold(0.into(), |any, each| any | each),
            code: function.word(self.code),
            stamp: name_hash.mixed_with([
                Code.word(self.bytecode + 4),
                if_known(Code.word(self.file)),
                first_line.clone(),
            ]),
            searches,
            // The bytecode lies in the same block.
            is_valid: Code.below(bytecode.clone()) & own_name.clone().below(1 << 30),
            name: text(own_name.clone().choose(atom(own_name), given_name)),
            file: text(atom(if_known(Code.word(self.file)))),
            first_line,
            bytecode,
            line_tables: vec![Items::bytes(table, if_known(Code.word(self.table)))],
        }
    }
}

/// Finds the function that reads line tables, by its division by 5, and sees where it takes one from.
fn find_format(module: &CoreModule<'_>, file: i32) -> Option<Format> {
    let divides = |position: &usize| {
        let body = &module.file[module.bodies[*position].clone()];
        body.windows(3).any(|code| matches!(code, [0x41, 5, 0x6d | 0x6e]))
    };
    (0..module.bodies.len()).filter(divides).find_map(|position| {
        let loads = Trace::of(module, position).loads;
        Format::ALL.into_iter().rev().find(|format| {
            let mut lengths =
                loads.iter().filter(|load| load.address.offset == file + format.table_offset());
            lengths.any(|length| loads.iter().any(|load| load.address == length.address.plus(4)))
        })
    })
}
