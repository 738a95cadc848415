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

/// Linkers demangle the name section themselves, but leave `::h` and 16 hex digits on Rust names.
fn without_rust_hash(name: &str) -> &str {
    match name.rsplit_once("::h") {
        Some((path, hash)) if hash.len() == 16 && hash.bytes().all(|b| b.is_ascii_hexdigit()) => {
            path
        }
        _ => name,
    }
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
    fn control_characters_are_escaped() {
        assert_eq!(Printable("a\u{1b}[2J\né").to_string(), "a\\u{1b}[2J\\né");
    }
}
