//! Makes a module's text fit to be shown.

use crate::FunctionIndex;
use cpp_demangle::DemangleOptions;
use std::borrow::Cow;
use std::fmt::{self, Write};

/// A symbol can refer back to its own parts, so each few bytes of it can double its name.
const MAX_DEMANGLED_SIZE: usize = 16 << 10;

/// Demangles a Rust or C++ symbol, without Rust's hash suffix. Any other name stays as it is, and
/// so does one that would grow past 16 KiB.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    // Emscripten exports a function with an `i64` twice, and gives this prefix to the real one.
    let symbol = symbol.strip_prefix("orig$").filter(|rest| !rest.is_empty()).unwrap_or(symbol);
    let symbol = without_unique_suffix(symbol);
    let name = match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => {
            let mut name = Capped(String::new());
            write!(name, "{rust:#}").ok().map(|()| name.0)
        }
        // Without the prefix test, a function called `f` or `i` would be read as a C++ type.
        Err(_) if symbol.starts_with("_Z") => match cpp_demangle::Symbol::new(symbol) {
            Ok(cpp) => write_cpp(&cpp, DemangleOptions::new()),
            Err(_) => demangle_cpp_start(symbol),
        },
        Err(_) => None,
    };
    name.map_or_else(|| without_rust_hash(symbol).into(), Cow::Owned)
}

fn write_cpp(symbol: &cpp_demangle::Symbol<&str>, options: DemangleOptions) -> Option<String> {
    let mut name = Capped(String::new());
    symbol.structured_demangle(&mut name, &options).ok().map(|()| name.0)
}

/// Names a function by the longest start of its symbol that can be read. What the demangler lacks,
/// such as C++20's concepts, lies in template arguments (`I`) and constraints (`Q`), which come after the name.
fn demangle_cpp_start(symbol: &str) -> Option<String> {
    const MAX_CUTS: usize = 64;
    let outer =
        symbol.strip_prefix("_ZZ").map(|rest| format!("_Z{}", rest.trim_start_matches('Z')));
    let (symbol, rest) =
        outer.as_deref().map_or((symbol, "(…)"), |outer| (outer, "(…)::{local}"));
    let cuts: Vec<_> = symbol.match_indices(['I', 'Q', 'u']).take(MAX_CUTS).collect();
    let starts =
        cuts.into_iter().rev().flat_map(|(at, _)| ["", "E"].map(|end| [&symbol[..at], end]));
    starts.map(|parts| parts.concat()).find_map(|start| {
        let options = DemangleOptions::new().no_params().no_return_type();
        Some(write_cpp(&cpp_demangle::Symbol::new(&*start).ok()?, options)? + rest)
    })
}

/// Clang's `-funique-internal-linkage-names` adds a hash of the source's path, which linkers put in brackets.
fn without_unique_suffix(symbol: &str) -> &str {
    symbol.split_once(".__uniq.").map_or(symbol, |(name, _)| name.trim_end_matches(" ("))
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
        assert_eq!(demangle("orig$_ZN3app4workEx"), "app::work(long long)");
    }

    #[test]
    fn a_symbol_that_cannot_be_read_whole_keeps_its_name() {
        assert_eq!(demangle("_ZN3app4halfITkNS_6NumberEiEET_S2_"), "app::half(…)");
        assert_eq!(demangle("_ZZ4halfITk6NumberiET_S1_ENKUlvE_clEv"), "half(…)::{local}");
    }

    #[test]
    fn a_stable_name_has_no_hash_in_any_spelling() {
        for symbol in [
            "_ZN4core3fmt5write17h0123456789abcdefE.llvm.123",
            "core::fmt::write::h0123456789abcdef (.llvm.123)",
            "core::fmt::write::h0123456789abcdef.7",
            "core[a1b2c3d4e5f60718]::fmt::write",
            "core::fmt::write.llvm.123",
            "core::fmt::write (.__uniq.123)",
            "_ZN4core3fmt5writeE.__uniq.123.llvm.4",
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
