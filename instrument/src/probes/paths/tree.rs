//! The helpers that search and grow the tree of call paths.

use super::buckets::Buckets;
use crate::emit::{Additions, Records};
use wasm_encoder::{BlockType::Empty, ExportKind, Function, InstructionSink, ValType};
use wasm_tally_plan::parts::paths::state::{CUT, IN_ALLOCATOR, IS_FIRST, REPEAT};
use wasm_tally_plan::parts::paths::{Field, Header, INVITED, Key, Paths, Step, UNFOLDED_REPEATS};
use wasm_tally_plan::{Placed, exports};
use wasmparser::ValType::{I32, I64};

/// Bits that a function adds to its step, for the helper that finds its record.
pub(super) const IS_OPEN: i32 = Step::MASK.cast_signed() + 1;
pub(super) const IS_ALLOCATOR: i32 = IS_OPEN << 1;
/// Of a script's function, and of the interpreter right below it.
pub(crate) const IS_OF_SCRIPT: i32 = IS_OPEN << 2;

/// Once the tree is crowded, a path has no more frames of the interpreter below a script's function.
const DEPTH_BELOW_SCRIPT: i32 = 7;

const NEXT: u32 = Field::Next as u32;
const KEY: u32 = Field::Key as u32;
const TARGET: u32 = Field::Target as u32;

/// The first two parameters of each helper that takes a key.
const CALLER: u32 = 0;
const STEP: u32 = 1;

/// The helpers that find and make records.
#[derive(Clone, Copy)]
pub(super) struct Makers {
    pub find: u32,
    pub make: u32,
    pub cut: u32,
}

/// Adds all helpers but `enter`, and also returns `add` and `take_back`.
pub(super) fn append(
    additions: &mut Additions<'_>,
    records: Records,
    part: &Placed<Paths>,
) -> (Makers, [u32; 2]) {
    let tree = Tree { records, part };
    let extent = additions.function(&[], &[I32], &tree.extent());
    additions.export(exports::EXTENT, ExportKind::Func, extent);
    let adder = additions.function(&[I32, I32, I64], &[], &tree.add());
    let take_back = additions.function(&[I32; 2], &[], &tree.take_back());
    let find = additions.function(&[I32; 2], &[I32], &tree.find());
    let make = additions.function(&[I32; 3], &[I32], &tree.make());
    let cut = additions.function(&[I32; 2], &[I32], &Tree::cut(find, make));
    (Makers { find, make, cut }, [adder, take_back])
}

/// Adds `enter`, which must be the last helper.
pub(super) fn append_enter(
    additions: &mut Additions<'_>,
    records: Records,
    part: &Placed<Paths>,
    Makers { find, make, cut }: Makers,
    has_scripts: bool,
) {
    let tree = Tree { records, part };
    let extend = additions.function(&[I32; 3], &[I32], &tree.extend(make, has_scripts));
    additions.function(&[I32; 3], &[I32], &tree.enter(find, cut, extend, has_scripts));
}

struct Tree<'a> {
    records: Records,
    part: &'a Placed<Paths>,
}

impl Tree<'_> {
    /// `extent() -> cell`
    fn extent(&self) -> Function {
        let mut body = Function::new([]);
        body.instructions().i32_const(self.part.header(Header::Used).cast_signed()).end();
        body
    }

    /// `add(record, offset, amount)`
    fn add(&self) -> Function {
        let mut body = Function::new([]);
        let code = &mut body.instructions();
        code.local_get(0).local_get(1).i32_add().local_set(0);
        self.records.add(code, 0, 0, |code| _ = code.local_get(2));
        code.end();
        body
    }

    /// `take_back(record, per_call)` makes an entry no call, and leaves it its instructions.
    fn take_back(&self) -> Function {
        let (records, mut body) = (self.records, Function::new([]));
        let code = &mut body.instructions();
        records.add(code, 0, Field::Calls as u32, |code| _ = code.i64_const(-1));
        // A cut has been given them already.
        records.get_high(code, 0, TARGET).i32_const(CUT).i32_and().br_if(0);
        records.add(code, 0, Field::Instructions as u32, |code| {
            _ = code.local_get(1).i64_extend_i32_s()
        });
        code.end();
        body
    }

    /// `find(caller, step) -> record or 0`. It moves the record to the front of its bucket, which
    /// is the only place where a function looks by itself.
    fn find(&self) -> Function {
        let [bucket, previous, record] = [2, 3, 4];
        let (records, mut body) = (self.records, Function::new([(3, ValType::I32)]));
        let code = &mut body.instructions();
        self.find_bucket(code, bucket);
        code.local_get(bucket).local_set(record);
        code.loop_(Empty).local_get(record).local_set(previous);
        records.get_low(code, previous, NEXT).local_tee(record).i32_eqz();
        code.if_(Empty).i32_const(0).return_().end();
        push_key(records.get(code, record, KEY));
        code.i64_ne().br_if(0).end();

        records.set_low(code, previous, NEXT, |code| _ = records.get_low(code, record, NEXT));
        self.put_first(code, bucket, record);
        code.local_get(record).end();
        body
    }

    /// `make(caller, step, state) -> record`
    fn make(&self) -> Function {
        let [state, bucket, record] = [2, 3, 4];
        let (records, mut body) = (self.records, Function::new([(2, ValType::I32)]));
        let code = &mut body.instructions();
        let part = self.part;
        records.take(
            code,
            record,
            part.first_record(),
            part.header(Header::Used),
            part.record_size(),
        );
        records.set(code, record, TARGET, |code| {
            code.local_get(state).i64_extend_i32_u().i64_const(32).i64_shl();
            code.local_get(record).i64_extend_i32_u().i64_or();
        });
        records.set(code, record, KEY, push_key);
        self.find_bucket(code, bucket);
        self.put_first(code, bucket, record);
        code.local_get(record).end();
        body
    }

    /// `cut(parent, state) -> record`
    fn cut(find: u32, make: u32) -> Function {
        let [parent, state, record] = [0, 1, 2];
        let (step, mut body) = (Step::Cut.code().cast_signed(), Function::new([(1, ValType::I32)]));
        let code = &mut body.instructions();
        code.local_get(parent)
            .i32_const(step)
            .call(find)
            .local_tee(record)
            .local_get(record)
            .br_if(0)
            .drop();
        code.local_get(parent)
            .i32_const(step)
            .local_get(state)
            .i32_const(CUT)
            .i32_or()
            .call(make)
            .end();
        body
    }

    /// `extend(caller, step, state) -> record to charge`, for a step that has no record yet.
    ///
    /// Deep recursion is folded into an earlier frame of the function, but never past the first
    /// frame of another. So the same functions are on the path, and inclusive counts stay exact.
    fn extend(&self, make: u32, has_scripts: bool) -> Function {
        let [state, frame, passed, record, step] = [2, 3, 4, 5, 6];
        let (records, mut body) = (self.records, Function::new([(4, ValType::I32)]));
        let code = &mut body.instructions();
        records.0.add(code, self.part.header(Header::Paths), 1);
        code.local_get(CALLER).local_set(frame).loop_(Empty);
        code.local_get(frame)
            .i32_const(!self.part.flags().cast_signed())
            .i32_and()
            .local_tee(frame)
            .i32_eqz()
            .if_(Empty);
        code.local_get(CALLER)
            .local_get(STEP)
            .local_get(state)
            .i32_const(IS_FIRST)
            .i32_or()
            .call(make)
            .return_()
            .end();
        records.get_high(code, frame, KEY).i32_const(Step::MASK.cast_signed()).i32_and();
        code.local_tee(step).local_get(STEP).i32_ne().if_(Empty);
        records.get_high(code, frame, TARGET).local_get(passed).i32_or().local_set(passed);
        if has_scripts {
            // An earlier frame of the interpreter works for another of the script's functions.
            let scripts = Step::SCRIPTS.start.cast_signed();
            code.local_get(step).i32_const(scripts).i32_ge_u();
            code.local_get(STEP).i32_const(scripts).i32_lt_u().i32_and();
            code.i32_const(IS_FIRST).i32_mul().local_get(passed).i32_or().local_set(passed);
        }
        // The frames above one of another instance are not in these cells.
        records.get_low(code, frame, KEY).i32_const(0);
        code.local_get(step).i32_const(Step::Foreign(0).code().cast_signed()).i32_lt_u().select();
        code.local_set(frame).br(1).end().end();

        code.local_get(CALLER).local_get(STEP).local_get(state).i32_const(REPEAT).i32_add();
        code.call(make).local_tee(record);
        code.local_get(passed).i32_const(IS_FIRST).i32_and().br_if(0);
        records
            .get_high(code, frame, TARGET)
            .i32_const(UNFOLDED_REPEATS.cast_signed() * REPEAT)
            .i32_lt_u();
        records.0.get(code, self.part.header(Header::Paths));
        code.i64_const(self.part.crowded_from().into()).i64_lt_u().i32_and().br_if(0).drop();
        records.link(code, record, TARGET, frame);
        code.local_get(frame).end();
        body
    }

    /// `enter(caller, step and its bits, per_call) -> record to charge`
    fn enter(&self, find: u32, cut: u32, extend: u32, has_scripts: bool) -> Function {
        let [per_call, bits, record, state, found, is_of_script, depth] = [2, 3, 4, 5, 6, 7, 8];
        let locals = if has_scripts { 6 } else { 4 };
        let (records, mut body) = (self.records, Function::new([(locals, ValType::I32)]));
        let code = &mut body.instructions();
        let lacks = |code: &mut InstructionSink<'_>, local, bit| {
            _ = code.local_get(local).i32_const(bit).i32_and().i32_eqz()
        };
        code.local_get(STEP)
            .local_tee(bits)
            .i32_const(Step::MASK.cast_signed())
            .i32_and()
            .local_set(STEP);
        // What a trap or an exception has left behind is not the path of a caller.
        lacks(code, CALLER, INVITED.cast_signed());
        code.i32_const(0).local_get(bits).i32_const(IS_OPEN).i32_and().i32_ne().i32_and();
        code.if_(Empty).i32_const(0).local_set(CALLER).end();

        code.local_get(CALLER)
            .i32_const(!self.part.flags().cast_signed())
            .i32_and()
            .local_tee(record)
            .if_(Empty);
        records
            .get_high(code, record, TARGET)
            .i32_const(!IS_FIRST)
            .i32_and()
            .local_set(state)
            .end();
        // No path goes on from a cut, so a search would only walk a whole chain, on each call.
        lacks(code, state, CUT);
        code.if_(Empty).local_get(CALLER).local_get(STEP).call(find).local_tee(found).if_(Empty);
        records.get_low(code, found, TARGET).return_().end().end();

        if has_scripts {
            code.local_get(bits).i32_const(IS_OF_SCRIPT).i32_and().local_set(is_of_script);
        }
        code.i32_const(IN_ALLOCATOR)
            .i32_const(0)
            .local_get(bits)
            .i32_const(IS_ALLOCATOR)
            .i32_and()
            .select()
            .local_set(bits);
        records.0.get(code, self.part.header(Header::Paths));
        if has_scripts {
            self.push_limit_with_scripts(code, [record, state, is_of_script, depth]);
        } else {
            code.i64_const(self.part.recursion_limit().into()).i64_const(self.part.limit.into());
            code.local_get(state).i32_const(REPEAT).i32_ge_u().select();
        }
        code.i64_lt_u().if_(Empty);
        code.local_get(CALLER)
            .local_get(STEP)
            .local_get(state)
            .local_get(bits)
            .i32_or()
            .call(extend);
        if has_scripts {
            code.local_get(CALLER).local_get(STEP).call(find).local_set(found);
            records.set_high(code, found, NEXT, |code| {
                code.local_get(depth).local_get(depth).i32_const(0).i32_ne().i32_add();
            });
        }
        code.return_().end();

        lacks(code, state, CUT);
        code.if_(Empty).local_get(record).local_get(state).call(cut).local_set(record).end();
        // An allocator gets a cut of its own, by which those that it calls know that they are nested.
        code.local_get(state).i32_const(-1).i32_xor().local_get(bits).i32_and().if_(Empty);
        code.local_get(record).i32_const(IN_ALLOCATOR).call(cut).local_set(record).end();
        // The solver cannot add this, since a cut does not say which functions were called.
        records.add(code, record, Field::Instructions as u32, |code| {
            _ = code.local_get(per_call).i64_extend_i32_s()
        });
        code.local_get(record).end();
        body
    }

    /// Pushes the limit for a step from `record`, and sets that one's `depth` below a script's function. An interpreter has endless paths
    /// of its own, in its parser above all, which must leave room for the script's.
    fn push_limit_with_scripts(&self, code: &mut InstructionSink<'_>, locals: [u32; 4]) {
        let [record, state, is_of_script, depth] = locals;
        code.local_get(record).i32_const(0).local_get(is_of_script).i32_eqz().select().if_(Empty);
        self.records.get_high(code, record, NEXT).local_set(depth).end();
        code.i64_const(0).i64_const(self.part.limit.into());
        code.i64_const(self.part.recursion_limit().into());
        code.i64_const(self.part.crowded_from().min(self.part.recursion_limit()).into());
        code.local_get(depth).i32_const(DEPTH_BELOW_SCRIPT).i32_lt_u().select();
        code.local_get(is_of_script).select();
        code.local_get(state).i32_const(CUT).i32_and().select();
    }

    fn find_bucket(&self, code: &mut InstructionSink<'_>, bucket: u32) {
        Buckets::new(self.part, self.records.0).push_address(code, CALLER, STEP);
        code.local_set(bucket);
    }

    fn put_first(&self, code: &mut InstructionSink<'_>, bucket: u32, record: u32) {
        self.records
            .set_low(code, record, NEXT, |code| _ = self.records.get_low(code, bucket, NEXT));
        self.records.set_low(code, bucket, NEXT, |code| _ = code.local_get(record));
    }
}

fn push_key(code: &mut InstructionSink<'_>) {
    code.local_get(STEP).i64_extend_i32_u().i64_const(32).i64_shl();
    code.local_get(CALLER).i64_extend_i32_u().i64_or().i64_const(Key::MARK.cast_signed()).i64_or();
}
