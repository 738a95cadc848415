//! The helpers that keep the stack of entries in step with the interpreter's frames.

use super::code::{Code, Context, address_of};
use super::describe;
use crate::emit::{Additions, PathTree};
use crate::probes::paths::IS_OF_SCRIPT;
use wasm_encoder::{BlockType::Empty, Function};
use wasm_tally_plan::parts::paths::{Field, Key, Step, state};
use wasm_tally_plan::parts::scripts::{Description, Entry, Header, Scripts};
use wasmparser::ValType::I32;

pub(super) const ENTRY_SIZE: i32 = Scripts::ENTRY_SIZE.cast_signed();

#[derive(Clone, Copy)]
pub(super) struct Helpers {
    /// That of the cells.
    pub memory: u32,
    pub begin: u32,
    pub switch: u32,
    /// The global that holds the running path.
    pub path: Option<u32>,
}

pub(super) fn append(additions: &mut Additions<'_>, context: Context<'_>) -> Helpers {
    let (describe, tree) = (describe::append(additions, context), additions.path_tree);
    let flags = additions.paths.as_ref().map_or(0, |paths| paths.flags());
    let begin = additions.function(&[I32], &[I32], &begin(context));
    let switch =
        additions.function(&[I32; 3], &[I32], &Switch { context, describe, tree, flags }.body());
    Helpers { memory: context.memory, begin, switch, path: tree.map(|tree| tree.current) }
}

fn last_entry(context: Context<'_>) -> i32 {
    address_of(context.part.entries().end).cast_signed() - ENTRY_SIZE
}

/// `begin(stack pointer) -> base`
fn begin(context: Context<'_>) -> Function {
    let [pointer, top, base] = [0, 1, 2];
    let (first, entry) = (address_of(context.part.entries().start), |word| context.entry(word));
    context.helper([1, 2], |code| {
        code.i32_const(0).i32_load(context.header(Header::Top)).local_tee(top);
        code.i32_const(first.cast_signed()).local_get(top).select().local_set(top);
        if context.layout.stack_pointer.is_some() {
            // A call that had no more of the guest's stack left than this one has ended, by an error.
            code.loop_(Empty)
                .local_get(top)
                .i32_load(entry(Entry::Base))
                .local_tee(base)
                .if_(Empty);
            code.local_get(base).i32_load(entry(Entry::StackPointer)).local_get(pointer).i32_le_u();
            code.if_(Empty).local_get(base).i32_const(ENTRY_SIZE).i32_sub().local_set(top).br(2);
            code.end().end().end();
        }
        let highest = last_entry(context) - 2 * ENTRY_SIZE;
        code.local_get(top).i32_const(highest).i32_gt_u().if_(Empty);
        code.count(Header::TooDeep).i32_const(highest).local_set(top).end();
        code.local_get(top).i32_const(ENTRY_SIZE).i32_add().local_tee(base);
        // This also clears the description.
        code.local_get(top).i64_load32_u(entry(Entry::Frame)).i64_store(entry(Entry::Frame));
        code.local_get(base).local_get(base).i32_store(entry(Entry::Base));
        code.local_get(base).local_get(pointer).i32_store(entry(Entry::StackPointer));
        code.i32_const(0).local_get(base).i32_store(context.header(Header::Top)).local_get(base);
    })
}

/// `switch(argument, top, is a call) -> top`, for the frame that now runs. Its caller publishes the result.
struct Switch<'a> {
    context: Context<'a>,
    describe: u32,
    tree: Option<PathTree>,
    /// The bits that a path has besides the address of its record.
    flags: u32,
}

const TOP: u32 = 1;
const IS_CALL: u32 = 2;
/// The frame that runs.
const RUNNING: u32 = 3;
/// The entries that hold frames which have yet to be pushed: the one before the next, and the last.
const NOTED: u32 = 4;
const LAST_NOTED: u32 = 5;
const SLOT: u32 = 6;
const DESCRIPTION: u32 = 7;
const PATH: u32 = 8;
const RECORD: u32 = 9;

impl Switch<'_> {
    fn body(&self) -> Function {
        let Context { layout, .. } = self.context;
        self.context.helper([3, 7], |code| {
            let frame = code.frame;
            code.find_limit();
            code.push(&layout.current).local_set(frame);
            if layout.caller.is_none() {
                self.load(code, TOP, Entry::Base).local_set(TOP);
                self.push(code);
            } else {
                self.pop_or_push(code);
            }
            code.local_get(TOP);
        })
    }

    fn pop_or_push(&self, code: &mut Code<'_>) {
        let (Context { layout, .. }, frame) = (self.context, code.frame);
        self.return_if_below(code);
        self.skip_hidden(code, |code| self.return_if_below(code));
        code.local_get(frame).local_tee(RUNNING).i32_eqz().if_(Empty);
        self.load(code, TOP, Entry::Base).return_().end();

        code.block(Empty);
        self.load(code, TOP, Entry::Frame).local_get(frame).i32_eq().if_(Empty);
        // Only a tail call starts a frame again.
        code.find_object();
        code.local_get(TOP);
        code.push(&layout.is_starting).i32_eqz();
        self.load(code, TOP, Entry::Description).i32_eqz().i32_or().br_if(2).drop();
        self.step(code, TOP, -1).br(1).end();
        code.local_get(TOP).i32_const(last_entry(self.context)).i32_eq().if_(Empty);
        code.count(Header::TooDeep);
        self.step(code, TOP, -1).br(1).end();
        self.go_to_caller(code);
        self.load(code, TOP, Entry::Frame).local_get(frame).i32_ne().if_(Empty);
        self.push_callers(code);
        code.end().end();
        code.local_get(RUNNING).local_set(frame);
        self.push(code);
    }

    /// Returns the entry below the top, if that is of the frame.
    fn return_if_below(&self, code: &mut Code<'_>) {
        let frame = code.frame;
        code.local_get(TOP).i32_const(ENTRY_SIZE).i32_sub().local_tee(NOTED);
        code.i32_load(self.context.entry(Entry::Frame)).local_get(frame).i32_eq().if_(Empty);
        self.load(code, TOP, Entry::Description).if_(Empty).local_get(NOTED).return_().end().end();
    }

    /// Moves on from a frame that is hidden, and does `then` at each that it comes to.
    fn skip_hidden(&self, code: &mut Code<'_>, then: impl Fn(&mut Code<'_>)) {
        let (Context { layout, .. }, frame) = (self.context, code.frame);
        let (Some(is_hidden), Some(caller)) = (&layout.is_hidden, &layout.caller) else { return };
        // The frames may lead in a circle, if they are none.
        code.i32_const(Scripts::DEPTH.cast_signed()).local_set(SLOT);
        code.block(Empty).loop_(Empty).local_get(frame).i32_eqz().br_if(1);
        code.push(is_hidden).i32_eqz().br_if(1);
        code.push(caller).local_set(frame);
        then(code);
        code.local_get(SLOT).i32_const(1).i32_sub().local_tee(SLOT).br_if(0).end().end();
    }

    fn go_to_caller(&self, code: &mut Code<'_>) {
        let (Context { layout, .. }, frame) = (self.context, code.frame);
        layout.caller.iter().for_each(|caller| _ = code.push(caller).local_tee(frame));
        self.load(code, TOP, Entry::Frame).i32_ne().if_(Empty);
        self.skip_hidden(code, |_| {});
        code.end();
    }

    /// Pushes the frame and those of its callers that have no entry, as when a coroutine is resumed. They are counted, noted in
    /// their entries from the innermost down, and then pushed from the outermost up.
    fn push_callers(&self, code: &mut Code<'_>) {
        let (frame, entry) = (code.frame, |word| self.context.entry(word));
        let (count, innermost) = (LAST_NOTED, RECORD);
        code.local_get(frame).local_set(innermost).i32_const(0).local_set(count);
        code.block(Empty).block(Empty).loop_(Empty).local_get(frame).i32_eqz().br_if(1);
        self.load(code, TOP, Entry::Frame).local_get(frame).i32_eq().br_if(2);
        self.load(code, TOP, Entry::Base).i32_load(entry(Entry::Frame));
        code.local_get(frame).i32_eq().br_if(1);
        self.go_to_caller(code);
        self.step(code, count, 1).local_get(count);
        code.i32_const(Scripts::DEPTH.cast_signed() * ENTRY_SIZE).i32_lt_u().br_if(0).end().end();
        self.load(code, TOP, Entry::Base).local_set(TOP).end();

        // The last entry is left for the frame that runs.
        let highest = last_entry(self.context) - ENTRY_SIZE;
        code.local_get(TOP).local_get(count).i32_add().local_tee(LAST_NOTED);
        code.i32_const(highest).i32_gt_u().if_(Empty);
        code.count(Header::TooDeep).i32_const(highest).local_set(LAST_NOTED).end();
        code.local_get(LAST_NOTED).local_tee(NOTED).local_get(TOP).i32_gt_u().if_(Empty);
        code.i32_const(0).local_get(TOP).i32_store(self.context.header(Header::Top));
        code.local_get(innermost).local_set(frame).loop_(Empty);
        code.local_get(NOTED).local_get(frame).i32_store(entry(Entry::Frame));
        self.go_to_caller(code);
        self.step(code, NOTED, -1).local_get(NOTED).local_get(TOP).i32_gt_u().br_if(0).end();
        code.loop_(Empty);
        self.step(code, NOTED, 1);
        self.load(code, NOTED, Entry::Frame).local_set(frame);
        self.push(code);
        code.local_get(NOTED).local_get(LAST_NOTED).i32_lt_u().br_if(0).end().end();
    }

    /// Gives the frame an entry above the top, if it can be described.
    fn push(&self, code: &mut Code<'_>) {
        let (Context { layout, part, .. }, frame, object) = (self.context, code.frame, code.object);
        let slot = |word: u32| self.context.word(address_of(part.first_slot()) + 4 * word);
        let above = |word: Entry| self.context.word(Scripts::ENTRY_SIZE + word as u32);
        code.find_object();
        code.local_get(object).i32_const(0x9e37_79b1_u32.cast_signed()).i32_mul();
        code.i32_const(32 - Scripts::SLOTS.ilog2().cast_signed()).i32_shr_u();
        code.i32_const(4).i32_shl().local_tee(SLOT).i32_load(slot(2)).local_set(DESCRIPTION);
        code.local_get(SLOT).i32_load(slot(0)).local_get(object).i32_ne();
        code.local_get(SLOT).i32_load(slot(1));
        code.push(&layout.stamp).i32_ne().i32_or().if_(Empty);
        code.local_get(SLOT).local_get(frame).call(self.describe).local_tee(DESCRIPTION);
        code.i32_store(slot(2))
            .local_get(SLOT)
            .local_get(object)
            .i32_store(slot(0))
            .local_get(SLOT);
        code.push(&layout.stamp).i32_store(slot(1)).end();

        code.local_get(DESCRIPTION).if_(Empty);
        code.local_get(TOP).local_get(frame).i32_store(above(Entry::Frame));
        code.local_get(TOP).local_get(DESCRIPTION).i32_store(above(Entry::Description));
        code.local_get(TOP);
        self.load(code, TOP, Entry::Base).i32_store(above(Entry::Base));
        if part.followed.is_some_and(|followed| followed.line_tables > 0) {
            code.local_get(TOP);
            code.push(&layout.bytecode).local_tee(SLOT).i32_store(above(Entry::Bytecode));
            code.local_get(TOP).local_get(SLOT).i32_store(above(Entry::Position));
        }
        if let Some(tree) = self.tree {
            self.extend_path(code, tree);
            code.local_get(TOP).local_get(PATH).i32_store(above(Entry::Path));
            code.local_get(TOP).local_get(RECORD).i32_store(above(Entry::Record));
        }
        self.step(code, TOP, 1).end();
    }

    /// Finds the record of the frame, and that of the interpreter below it, and counts a call.
    fn extend_path(&self, code: &mut Code<'_>, tree: PathTree) {
        let Context { layout, part, .. } = self.context;
        let field = |field: Field, skip| self.context.word(address_of(field as u32) + skip);
        // A script's function goes on from what is known of a path that was cut.
        self.load(code, TOP, Entry::Path).local_set(PATH).loop_(Empty);
        code.local_get(PATH).i32_const(!self.flags.cast_signed()).i32_and().local_tee(RECORD);
        let cut = Key { caller: 0, step: Step::Cut }.encode() >> 32;
        code.i32_load(field(Field::Key, 4))
            .i32_const((cut as u32).cast_signed())
            .i32_eq()
            .if_(Empty);
        code.local_get(RECORD).i32_load(field(Field::Key, 0)).local_set(PATH).br(1).end().end();

        code.local_get(PATH).local_get(DESCRIPTION).i32_const(3).i32_shr_u();
        let first = Step::SCRIPTS.start.cast_signed() | IS_OF_SCRIPT;
        code.i32_const(first - part.descriptions().start.cast_signed());
        code.i32_add().i32_const(0).call(tree.enter).local_tee(PATH).local_tee(RECORD);
        code.i32_load(field(Field::Target, 4)).i32_const(state::CUT).i32_and().i32_eqz().if_(Empty);

        code.local_get(PATH).i32_load(field(Field::Next, 4)).local_tee(RECORD).i32_eqz().if_(Empty);
        code.local_get(PATH).local_get(DESCRIPTION);
        code.i64_load(self.context.word(address_of(Description::Id as u32)));
        code.i64_store(field(Field::SCRIPT, 0)).local_get(PATH).local_get(PATH);
        code.i32_const(Step::Function(layout.eval).code().cast_signed() | IS_OF_SCRIPT)
            .i32_const(0);
        code.call(tree.enter).local_tee(RECORD).i32_store(field(Field::Next, 4));
        code.local_get(RECORD).i32_const(1).i32_store(field(Field::Next, 4)).end();

        code.local_get(PATH).local_get(PATH).i64_load(field(Field::Calls, 0));
        code.push(&layout.is_starting).local_get(IS_CALL).i32_or().i64_extend_i32_u().i64_add();
        code.i64_store(field(Field::Calls, 0)).else_();
        code.count(Header::Unread).end();
    }

    fn load<'c, 'a>(&self, code: &'c mut Code<'a>, entry: u32, word: Entry) -> &'c mut Code<'a> {
        code.local_get(entry).i32_load(self.context.entry(word));
        code
    }

    /// Moves a local by so many entries.
    fn step<'c, 'a>(&self, code: &'c mut Code<'a>, local: u32, entries: i32) -> &'c mut Code<'a> {
        code.local_get(local).i32_const(entries * ENTRY_SIZE).i32_add().local_set(local);
        code
    }
}
