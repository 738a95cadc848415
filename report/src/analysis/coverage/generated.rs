//! Tells the functions that Rust's macros make, and which have lines in the user's files all the same.

use crate::Original;

/// Parts of the names that wasm-bindgen gives them.
const MARKS: [&str; 6] = [
    "__wasm_bindgen_generated",
    "__wbindgen_describe",
    "__wbg_",
    " as wasm_bindgen::convert::traits::",
    " as wasm_bindgen::describe::",
    "wasm_bindgen::__rt::",
];
/// A function that begins at such an attribute is the macro's. Other macros wrap the user's own code.
const ATTRIBUTES: [&str; 2] = ["wasm_bindgen", "derive("];

/// Judges a function by its demangled `name`, and by the `line` of `file` at which it begins.
pub(super) fn is_generated(original: &Original<'_>, name: &str, file: &str, line: u32) -> bool {
    if !file.ends_with(".rs") {
        return false;
    }
    let is_attribute = |text: &str| {
        let is_alone = text.starts_with("#[") && text.ends_with([']', '(', ',']);
        is_alone && ATTRIBUTES.iter().any(|each| text.contains(each))
    };
    let source = original.read_source(file);
    let text = source.as_deref().and_then(|lines| lines.get((line as usize).checked_sub(1)?));
    text.is_some_and(|text| is_attribute(text.trim()))
        || MARKS.iter().any(|mark| name.contains(mark))
}
