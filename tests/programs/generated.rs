//! Two closures on one line, and functions that macros make.

#[derive(Clone, Debug, PartialEq)]
struct Point(u32);

#[unsafe(no_mangle)]
pub extern "C" fn go(x: u32) -> u32 {
    Point(x).clone().0.checked_sub(1).map_or_else(|| 7, |rest| rest / 2)
}

/// Named as wasm-bindgen names the shim of an export.
#[unsafe(no_mangle)]
pub extern "C" fn __wasm_bindgen_generated_go(x: u32) -> u32 {
    go(x) + 1
}
