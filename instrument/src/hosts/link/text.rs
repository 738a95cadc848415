//! The wasm that writes a dump as lines of text. See `docs/instrumented-modules.md` for their format.

use super::Linker;
use super::memory::{GuestMemory, SCRATCH};
use wasm_encoder::{BlockType::Empty, InstructionSink, ValType};
use wasm_tally_plan::exports;
use wasm_tally_plan::parts::own_dump::{DIGIT_BITS, DIGITS, MARKER, VERSION};
use wasm_tally_plan::parts::paths::{Header, Paths};
use wasmparser::ValType::{I32, I64};

/// Where the digits lie among the borrowed bytes, and after them the line.
const DIGITS_AT: i32 = SCRATCH + 16;
const LINE_AT: i32 = DIGITS_AT + DIGITS.len() as i32;
/// A line then fits a message of syslog, and a pipe keeps it in one piece.
const BORROWED: i32 = 1024;
/// Room for one more cell, and the end of the line.
const RESERVE: i32 = 32;

/// What a host has for writing a dump.
pub(in crate::hosts) struct Outlet {
    /// An `(address: i32, length: i32) -> ()` that takes one line, with its newline. It may use [`SCRATCH`].
    pub send: u32,
    /// A `() -> i64` that gives a random number.
    pub random: Option<u32>,
    /// A `() -> i64` that gives the nanoseconds since 1970.
    pub clock: Option<u32>,
}

/// The functions that write a dump.
#[derive(Clone, Copy)]
pub(in crate::hosts) struct TextWriter {
    /// An `(occasion: i32, code: i32) -> ()` that begins a new dump.
    pub begin: u32,
    /// A `() -> ()` that sends its lines. Until the guest runs again, they are the same each time.
    pub send_lines: u32,
}

/// The `i64` globals that describe the latest dump.
#[derive(Clone, Copy)]
struct Description {
    instance: u32,
    sequence: u32,
    digest: u32,
    /// The occasion, the exit code, the calls that did not end, the start and the duration.
    facts: [u32; 5],
}

impl Linker<'_> {
    pub fn text_writer(&mut self, outlet: Outlet) -> TextWriter {
        let mut variable = || self.additions.variable(ValType::I64);
        let dump = Description {
            instance: variable(),
            sequence: variable(),
            digest: variable(),
            facts: [(); 5].map(|()| variable()),
        };
        self.has_random_ids = outlet.random.is_some();
        TextWriter {
            begin: self.begin(dump, &outlet),
            send_lines: self.send_lines(dump, outlet.send),
        }
    }

    fn begin(&mut self, dump: Description, outlet: &Outlet) -> u32 {
        const ODD_MULTIPLIER: i64 = 0x9e37_79b9_7f4a_7c15_u64.cast_signed();
        let Description { instance, sequence, digest, facts } = dump;
        let [occasion, exit_code, unfinished, started, duration] = facts;
        self.before_calls = outlet.clock.map(|clock| {
            self.function((&[], &[]), &[], |code| {
                code.global_get(started).i64_eqz().if_(Empty).call(clock).global_set(started).end();
            })
        });
        let mix = self.function((&[I64], &[]), &[], |code| {
            code.global_get(digest).local_get(0).i64_xor().i64_const(ODD_MULTIPLIER).i64_mul();
            code.local_tee(0).local_get(0).i64_const(32).i64_shr_u().i64_xor().global_set(digest);
        });
        let mix_cells = self.each_cell(|code| {
            code.local_get(0).i64_extend_i32_u().call(mix).local_get(1).call(mix);
        });
        let (open_calls, note_start) = (self.open_calls, self.before_calls);
        self.function((&[I32, I32], &[]), &[], |code| {
            code.local_get(0).i64_extend_i32_u().global_set(occasion);
            code.local_get(1).i64_extend_i32_u().global_set(exit_code);
            code.global_get(open_calls).i32_const(0).i32_gt_s().i64_extend_i32_u();
            code.global_set(unfinished);
            if let Some((clock, note_start)) = outlet.clock.zip(note_start) {
                // A start function may end the guest before any call.
                code.call(note_start)
                    .call(clock)
                    .global_get(started)
                    .i64_sub()
                    .global_set(duration);
            }
            code.i64_const(1).global_set(digest);
            facts.iter().for_each(|&fact| _ = code.global_get(fact).call(mix));
            code.call(mix_cells);
            // The first digest tells instances apart where there are no random numbers, or seeded ones.
            code.global_get(sequence).i64_eqz().if_(Empty).global_get(digest);
            outlet.random.map(|random| code.call(random).i64_xor());
            code.global_set(instance).end();
            code.global_get(sequence).i64_const(1).i64_add().global_set(sequence);
        })
    }

    fn send_lines(&mut self, dump: Description, send: u32) -> u32 {
        let (memory, id) = (self.memory, self.plan.id.cast_signed());
        let [end, previous_cell] = [(); 2].map(|()| self.additions.variable(ValType::I32));
        let line = self.additions.variable(ValType::I64);
        let marker = format!("{MARKER}{VERSION}:");
        let put_byte = self.function((&[I32], &[]), &[], |code| {
            code.global_get(end).local_get(0).i32_store8(memory.at(0));
            code.global_get(end).i32_const(1).i32_add().global_set(end);
        });
        let put = self.put_number(put_byte);
        let checksum = self.checksum(end);
        let open_line = self.function((&[], &[]), &[], |code| {
            code.i32_const(LINE_AT + marker.len() as i32).global_set(end).i64_const(id).call(put);
            for number in [dump.instance, dump.sequence, dump.digest, line] {
                code.global_get(number).call(put);
            }
        });
        // Its argument says whether the line is the last.
        let close_line = self.function((&[I64], &[]), &[], |code| {
            code.local_get(0).call(put);
            code.call(checksum).i32_const(b':'.into()).call(put_byte).i64_extend_i32_u().call(put);
            code.i32_const(b'\n'.into()).call(put_byte);
            code.i32_const(LINE_AT).global_get(end).i32_const(LINE_AT).i32_sub().call(send);
            code.global_get(line).i64_const(1).i64_add().global_set(line);
        });
        let put_cells = self.each_cell(|code| {
            code.global_get(end).i32_const(BORROWED - RESERVE).i32_gt_u().if_(Empty);
            code.i64_const(0).call(close_line).call(open_line).end();
            code.local_get(0).global_get(previous_cell).i32_sub().i64_extend_i32_u().call(put);
            code.local_get(0).global_set(previous_cell).local_get(1).call(put);
        });
        self.borrowing(BORROWED, |code| {
            store_text(code, memory, DIGITS_AT, &[&DIGITS[..], marker.as_bytes()].concat());
            code.i64_const(0).global_set(line).i32_const(0).global_set(previous_cell);
            code.call(open_line);
            dump.facts.iter().for_each(|&fact| _ = code.global_get(fact).call(put));
            code.call(put_cells).i64_const(1).call(close_line);
        })
    }

    /// Adds an `(i64) -> ()` that appends a number to the line.
    fn put_number(&mut self, put_byte: u32) -> u32 {
        const MORE: i32 = 1 << DIGIT_BITS;
        let digits = self.memory.at(DIGITS_AT);
        self.function((&[I64], &[]), &[], |code| {
            code.loop_(Empty).local_get(0).i32_wrap_i64().i32_const(MORE - 1).i32_and();
            code.i32_const(0).i32_const(MORE);
            code.local_get(0).i64_const(DIGIT_BITS.into()).i64_shr_u().local_tee(0).i64_eqz();
            code.select().i32_or().i32_load8_u(digits).call(put_byte);
            code.local_get(0).i64_const(0).i64_ne().br_if(0).end();
        })
    }

    /// Adds a `() -> i32` that returns the CRC-32 of the line, up to the address in the global `end`.
    fn checksum(&mut self, end: u32) -> u32 {
        const POLYNOMIAL: i32 = 0xedb8_8320_u32.cast_signed();
        let (byte, [address, sum]) = (self.memory.at(0), [0, 1]);
        self.function((&[], &[I32]), &[(2, ValType::I32)], |code| {
            code.i32_const(LINE_AT).local_set(address).i32_const(-1).local_set(sum).loop_(Empty);
            code.local_get(sum).local_get(address).i32_load8_u(byte).i32_xor().local_set(sum);
            for _ in 0..u8::BITS {
                code.local_get(sum).i32_const(1).i32_and().i32_const(POLYNOMIAL).i32_mul();
                code.local_get(sum).i32_const(1).i32_shr_u().i32_xor().local_set(sum);
            }
            code.local_get(address).i32_const(1).i32_add().local_tee(address);
            code.global_get(end).i32_lt_u().br_if(0).end();
            code.local_get(sum).i32_const(-1).i32_xor();
        })
    }

    /// Adds a `() -> ()` that runs `visit` for each cell that the solver needs and that is not zero, in
    /// order. The cell's index is in local 0, and its value in local 1.
    fn each_cell(&mut self, visit: impl FnOnce(&mut InstructionSink<'_>)) -> u32 {
        let read = self.helper(exports::READ).expect("only functions are exported");
        let visit = self.function((&[I32, I64], &[]), &[], visit);
        let [cell, count, value] = [0, 1, 2];
        let visit_range = self.function((&[I32, I32], &[]), &[(1, ValType::I64)], |code| {
            code.loop_(Empty).local_get(count).i32_eqz().br_if(1);
            code.local_get(cell).call(read).local_tee(value).i64_const(0).i64_ne().if_(Empty);
            code.local_get(cell).local_get(value).call(visit).end();
            code.local_get(cell).i32_const(1).i32_add().local_set(cell);
            code.local_get(count).i32_const(1).i32_sub().local_set(count).br(0).end();
        });
        let plan = self.plan;
        self.function((&[], &[]), &[], |code| {
            let paths = plan.parts.get::<Paths>();
            let dense = paths.map_or(plan.cells, |paths| paths.first_bucket());
            code.i32_const(0).i32_const(dense.cast_signed()).call(visit_range);
            let Some(paths) = paths else { return };
            let header = |code: &mut InstructionSink<'_>, cell| {
                code.i32_const(paths.header(cell).cast_signed()).call(read).i32_wrap_i64();
            };
            let [log, records] = [paths.first_point(), paths.first_record()].map(u32::cast_signed);
            header(code.i32_const(log).i32_const(records - log), Header::Used);
            header(code.i32_add().call(visit_range), Header::SavedBlocks);
            header(code.if_(Empty), Header::SavedBlocks);
            header(code, Header::BlocksUsed);
            code.call(visit_range).end();
        })
    }
}

/// Writes `text` to `address`, and zeros up to the next multiple of eight bytes.
fn store_text(code: &mut InstructionSink<'_>, memory: GuestMemory, address: i32, text: &[u8]) {
    for (address, bytes) in (address..).step_by(8).zip(text.chunks(8)) {
        let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | i64::from(byte));
        code.i32_const(0).i64_const(word).i64_store(memory.at(address));
    }
}
