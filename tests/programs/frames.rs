//! Recurs with a frame that it writes all of.

use std::hint::black_box;

#[unsafe(no_mangle)]
extern "C" fn run(_: u32, depth: u32) -> u32 {
    let bytes = black_box([1_u8; 2000]);
    u32::from(black_box(&bytes)[7]) + if depth > 0 { black_box(run(0, depth - 1)) } else { 0 }
}
