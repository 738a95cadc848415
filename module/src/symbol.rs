//! Makes a module's text fit to be shown.

use std::borrow::Cow;
use std::fmt::{self, Write};

/// Demangles a Rust or C++ symbol, without Rust's hash suffix. Any other name stays as it is.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}").into();
    }
    // Without the prefix test, a function called `f` or `i` would be read as a C++ type.
    if symbol.starts_with("_Z")
        && let Ok(Ok(cpp)) = cpp_demangle::Symbol::new(symbol).map(|parsed| parsed.demangle())
    {
        return cpp.into();
    }
    without_rust_hash(symbol).into()
}

/// Returns what a function is called in every build: demangled, and without any hash.
pub fn stable_name(symbol: &str) -> String {
    let name = demangle(symbol);
    let name = name.split(" (.llvm.").next().and_then(|name| name.split(".llvm.").next());
    // Some tools demangle Rust's newer symbols as `core[0123456789abcdef]::fmt`.
    let mut parts = name.unwrap_or_default().split('[');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |name, part| match part.split_once("]::") {
        Some((hash, rest)) if hash.len() >= 12 && is_hex(hash) => name + "::" + rest,
        _ => name + "[" + part,
    })
}

/// Linkers demangle the name section themselves, but leave `::h` and 16 hex digits on Rust names,
/// and after them any suffix that tells copies apart.
fn without_rust_hash(name: &str) -> &str {
    let is_suffix = |text: &str| text.is_empty() || text.starts_with([' ', '.', '_']);
    match name.rsplit_once("::h").and_then(|(path, end)| Some((path, end.split_at_checked(16)?))) {
        Some((path, (hash, suffix))) if is_hex(hash) && is_suffix(suffix) => path,
        _ => name,
    }
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Displays text on one line, with every character that could steer a terminal escaped.
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for c in self.0.chars() {
            let reorders_or_breaks = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || reorders_or_breaks {
                write!(f, "{}", c.escape_default())?;
            } else {
                f.write_char(c)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demangles_rust_and_cpp_and_leaves_c_alone() {
        assert_eq!(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
        assert_eq!(demangle("_RNvCs1234_7mycrate3foo"), "mycrate::foo");
        assert_eq!(demangle("core::fmt::write::h0123456789abcdef"), "core::fmt::write");
        assert_eq!(demangle("_ZN5Shape4areaEi"), "Shape::area(int)");
        assert_eq!(demangle("f"), "f");
    }

    #[test]
    fn a_stable_name_has_no_hash_in_any_spelling() {
        for symbol in [
            "_ZN4core3fmt5write17h0123456789abcdefE.llvm.123",
            "core::fmt::write::h0123456789abcdef (.llvm.123)",
            "core::fmt::write::h0123456789abcdef.7",
            "core[a1b2c3d4e5f60718]::fmt::write",
            "core::fmt::write.llvm.123",
        ] {
            assert_eq!(stable_name(symbol), "core::fmt::write");
        }
        assert_eq!(stable_name("<[f64]>::len"), "<[f64]>::len");
    }

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(Printable("a\u{1b}[2J\né").to_string(), "a\\u{1b}[2J\\né");
    }
}
