//! The helpers that copy what is known of a script's function when it is first seen, since the guest may free it.

use super::code::{Code, Context, address_of};
use crate::emit::Additions;
use wasm_encoder::{BlockType::Empty, Function};
use wasm_tally_module::scripts::Items;
use wasm_tally_plan::parts::scripts::{Description, Header, Scripts};
use wasmparser::ValType::{I32, I64};

/// Adds `describe(frame) -> description`, which gives 0 if the frame does not look right or there is no room.
pub(super) fn append(additions: &mut Additions<'_>, context: Context<'_>) -> u32 {
    let copy = additions.function(&[I32; 4], &[I32], &copy(context));
    let hash = additions.function(&[I32; 2], &[I64], &hash(context));
    additions.function(&[I32], &[I32], &describe(context, copy, hash))
}

/// `copy(to, from, bytes, item size) -> end`. What is not within the guest's memory is left out.
fn copy(context: Context<'_>) -> Function {
    let [to, from, bytes, size, end] = [0, 1, 2, 3, 4];
    context.helper([4, 1], |code| {
        let limit = code.limit;
        code.find_limit();
        code.local_get(from);
        code.at_most(|code| _ = code.local_get(limit)).local_set(from);
        code.local_get(bytes).i32_const(0);
        code.local_get(bytes).local_get(limit).local_get(from).i32_sub().i32_le_u();
        code.select().local_set(bytes);
        code.local_get(bytes).i32_const(7).i32_add().i32_const(!7).i32_and();
        code.local_get(to).i32_add().local_tee(end).i64_const(0).i64_store(context.word(0));
        code.local_get(to).local_get(bytes).i32_store(context.word(0));
        code.local_get(to).local_get(size).i32_store(context.word(4));
        code.local_get(to).i32_const(8).i32_add().local_get(from).local_get(bytes);
        code.memory_copy(context.memory, 0).local_get(end).i32_const(8).i32_add();
    })
}

/// `hash(description, end) -> hash` of its cells from the line on. It has 53 bits, so JavaScript can hold it.
fn hash(context: Context<'_>) -> Function {
    const ODD: i64 = 0x2545_f491_4f6c_dd1d;
    let [cell, end, hash] = [0, 1, 2];
    context.helper([2, 0], |code| {
        code.local_get(cell).i32_const(offset(Description::FirstLine).cast_signed()).i32_add();
        code.local_set(cell).i64_const(ODD).local_set(hash).loop_(Empty);
        code.local_get(hash).local_get(cell).i64_load(context.word(0)).i64_xor();
        code.i64_const(ODD).i64_mul().local_tee(hash);
        code.local_get(hash).i64_const(29).i64_shr_u().i64_xor().local_set(hash);
        code.local_get(cell).i32_const(8).i32_add().local_tee(cell).local_get(end).i32_lt_u();
        code.br_if(0).end();
        code.local_get(hash).i64_const(ODD).i64_mul().i64_const(12).i64_shr_u();
        code.i64_const(1 << 52).i64_or();
    })
}

fn offset(cell: Description) -> u32 {
    address_of(cell as u32)
}

fn describe(context: Context<'_>, copy: u32, hash: u32) -> Function {
    let [new, end, bucket, known, digest] = [1, 2, 3, 4, 5];
    let Context { layout, part, .. } = context;
    let (cell, first) = (|cell| context.word(offset(cell)), address_of(part.descriptions().start));
    let append = |code: &mut Code<'_>, items: &Items, is_text: bool| {
        code.local_get(end);
        code.push(&items.address);
        if is_text {
            code.push(&items.count)
                .at_most(|code| _ = code.i32_const(Scripts::MAX_TEXT.cast_signed()));
            code.push(&items.size).at_most(|code| _ = code.i32_const(4)).i32_mul();
        } else {
            // A part of a table would give wrong lines.
            code.push(&items.count).push(&items.size).i32_mul().local_tee(known).i32_const(0);
            code.local_get(known).i32_const(Scripts::MAX_TABLE.cast_signed()).i32_le_u().select();
        }
        code.push(&items.size).call(copy).local_set(end);
    };
    context.helper([1, 4], |code| {
        let frame = code.frame;
        code.local_get(0).local_set(frame).block(Empty);
        code.find_limit();
        code.find_object();
        search(code, context);
        code.push(&layout.is_valid).i32_eqz().br_if(0);

        code.i32_const(0).i32_load(context.header(Header::Used));
        code.i32_const(first.cast_signed()).i32_add().local_tee(new);
        code.push(&layout.first_line).i64_extend_i32_u().i64_store(cell(Description::FirstLine));
        code.local_get(new).i32_const(offset(Description::Copies).cast_signed()).i32_add();
        code.local_set(end);
        append(code, &layout.name, true);
        append(code, &layout.file, true);
        code.local_get(new)
            .local_get(new)
            .local_get(end)
            .call(hash)
            .i64_store(cell(Description::Id));
        let tables = part.followed.map_or(0, |followed| followed.line_tables.into());
        layout.line_tables.iter().take(tables).for_each(|table| append(code, table, false));
        code.local_get(new).local_get(new).local_get(end).call(hash).local_tee(digest);
        code.i64_store(cell(Description::Hash));

        // A bucket is addressed as if it were the link of a description.
        let buckets = address_of(part.first_bucket()) - offset(Description::Link);
        code.local_get(digest).i32_wrap_i64().i32_const(4 * (Scripts::BUCKETS.cast_signed() - 1));
        code.i32_and()
            .i32_const(buckets.cast_signed())
            .i32_add()
            .local_tee(bucket)
            .local_set(known);
        code.loop_(Empty).local_get(known).i32_load(cell(Description::Link)).local_tee(known);
        code.if_(Empty).local_get(known).i64_load(cell(Description::Hash));
        code.local_get(digest).i64_ne().br_if(1).local_get(known).return_().end().end();

        code.local_get(end).i32_const((first + Scripts::ROOM).cast_signed()).i32_gt_u().br_if(0);
        code.local_get(new).local_get(bucket).i32_load(cell(Description::Link));
        code.i32_store(cell(Description::Link));
        code.local_get(bucket).local_get(new).i32_store(cell(Description::Link));
        code.i32_const(0).local_get(end).i32_const(first.cast_signed()).i32_sub();
        code.i32_store(context.header(Header::Used)).local_get(new).return_().end();
        code.count(Header::Unread).i32_const(0);
    })
}

/// Makes the layout's searches unless they have succeeded, and leaves the enclosing block if one fails.
fn search(code: &mut Code<'_>, context: Context<'_>) {
    let is_searched = context.header(Header::IsSearched);
    code.i32_const(0).i32_load(is_searched).i32_eqz().if_(Empty);
    for (number, search) in (0..).zip(&context.layout.searches) {
        let found = code.found(number);
        code.i32_const(0).i32_const(-1).i32_store(found).loop_(Empty);
        code.i32_const(0).i32_const(0).i32_load(found).i32_const(1).i32_add().i32_store(found);
        code.i32_const(0).i32_load(found).i32_const(search.count.cast_signed()).i32_eq().br_if(2);
        code.push(&search.test).i32_eqz().br_if(0).end();
    }
    code.i32_const(0).i32_const(1).i32_store(is_searched).end();
}
