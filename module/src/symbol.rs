//! Makes a module's text fit to be shown.

use crate::FunctionIndex;
use std::borrow::Cow;
use std::fmt::{self, Write};

/// A symbol can refer back to its own parts, so each few bytes of it can double its name.
const MAX_DEMANGLED_SIZE: usize = 16 << 10;

/// Demangles a Rust or C++ symbol, without Rust's hash suffix. Any other name stays as it is, and
/// so does one that would grow past 16 KiB.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    let mut name = Capped(String::new());
    let written = match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => write!(name, "{rust:#}"),
        // Without the prefix test, a function called `f` or `i` would be read as a C++ type.
        Err(_) if symbol.starts_with("_Z") => cpp_demangle::Symbol::new(symbol)
            .map_err(|_| fmt::Error)
            .and_then(|cpp| cpp.structured_demangle(&mut name, &Default::default())),
        Err(_) => Err(fmt::Error),
    };
    written.map_or_else(|_| without_rust_hash(symbol).into(), |()| name.0.into())
}

/// Text that fails to grow past [`MAX_DEMANGLED_SIZE`], which stops the demangler.
struct Capped(String);

impl Write for Capped {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = self.0.len() + text.len() <= MAX_DEMANGLED_SIZE;
        fits.then(|| self.0.push_str(text)).ok_or(fmt::Error)
    }
}

/// Returns a function's name for people: demangled, or `func[INDEX]` if it has none.
pub fn display_name(symbol: Option<&str>, index: FunctionIndex) -> String {
    symbol.map_or_else(|| format!("func[{index}]"), |symbol| demangle(symbol).into_owned())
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
