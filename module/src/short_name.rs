//! Takes demangled Rust and C++ names apart.

use crate::symbol::{Printable, stable_name};

/// The first parts of the names of standard libraries.
const LIBRARY_PREFIXES: &[&str] = &[
    // Rust, and C++'s `std`
    "core::",
    "alloc::",
    "std::",
    "hashbrown::",
    "dlmalloc::",
    "compiler_builtins::",
    "__rustc::",
    // C++
    "operator new",
    "operator delete",
    "operator_new_",
    "__gnu_cxx::",
    // AssemblyScript
    "~lib/",
];

/// The folders of Go's standard library, which TinyGo shares.
const GO_LIBRARY: &str = "archive bufio bytes cmp compress container context crypto database debug \
    embed encoding errors expvar flag fmt go hash html image index internal io iter log maps math \
    mime net os path plugin reflect regexp runtime slices sort strconv strings structs sync syscall \
    testing text time unicode unique unsafe vendor weak";

/// Returns a demangled `name` without its generic arguments, parameters and return type. A Rust
/// method is named by its type, so `<a::B<T> as c::D>::f` becomes `a::B::f`.
pub fn short_name(name: &str) -> String {
    // An early wit-bindgen exported functions with their types.
    if let Some((function, _)) = name.split_once(": func(") {
        return function.to_owned();
    }
    let Some((ty, method)) = split_qualified(name) else { return strip_arguments(name) };
    let (ty, of_trait) = split_at_as(ty);
    let ty = ty.trim_start_matches('&').trim_start_matches("mut ").trim_start_matches("dyn ");
    // A primitive or a type parameter says less than the trait does.
    let owner = of_trait.filter(|_| !strip_arguments(ty).contains("::")).unwrap_or(ty);
    match strip_arguments(owner) {
        owner if owner.is_empty() => name.to_owned(),
        owner => owner + &strip_arguments(method),
    }
}

/// Tells whether `typed` is one of the ways in which tables show a function with this demangled
/// `name`: in full or short, with any of its `tags` in their order, and perhaps cut in the middle.
pub fn is_shown_as(typed: &str, name: &str, tags: &[&str]) -> bool {
    let typed =
        tags.iter().rev().fold(typed.trim(), |rest, tag| rest.strip_suffix(tag).unwrap_or(rest));
    let fits = |form: &str| {
        let shown = Printable(form).to_string();
        let is_cut = |(head, tail)| {
            shown.strip_prefix(head).is_some_and(|rest: &str| rest.ends_with::<&str>(tail))
        };
        typed == form || typed == shown || typed.split_once('…').is_some_and(is_cut)
    };
    fits(name) || fits(&short_name(&stable_name(name)))
}

/// Tells whether `typed` is `name`, or that without some of its namespaces, its package or its interface.
pub fn is_tail_of(name: &str, typed: &str) -> bool {
    name.strip_suffix(typed)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '.', '/', '#']))
}

/// Tells by its demangled `name` whether a function is of its language's standard library.
pub fn is_library_name(name: &str) -> bool {
    let name = short_name(name);
    // A linker tells C functions of one name apart by a number after a dot.
    let go_package =
        name.split_once(['.', '/']).filter(|(_, rest)| !rest.starts_with(char::is_numeric));
    LIBRARY_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || go_package.is_some_and(|(top, _)| is_go_library(top))
}

/// Tells whether the packages in a top-level `folder` are of Go's standard library.
pub(crate) fn is_go_library(folder: &str) -> bool {
    GO_LIBRARY.split(' ').any(|each| each == folder)
}

/// Splits `<A as B>::f` into `A as B` and `::f`.
fn split_qualified(name: &str) -> Option<(&str, &str)> {
    let end = name.starts_with('<').then(|| end_of_group(name))??;
    Some((&name[1..end - 1], &name[end..])).filter(|(_, method)| method.starts_with("::"))
}

fn split_at_as(text: &str) -> (&str, Option<&str>) {
    let mut at = 0;
    while let Some(next) = text[at..].chars().next() {
        if let Some(of_trait) = text[at..].strip_prefix(" as ") {
            return (&text[..at], Some(of_trait));
        }
        at += if next == '<' { end_of_group(&text[at..]).unwrap_or(1) } else { next.len_utf8() };
    }
    (text, None)
}

/// Returns the length of the bracketed group that `text` begins with.
fn end_of_group(text: &str) -> Option<usize> {
    let (mut depth, mut previous) = (0_usize, ' ');
    for (at, character) in text.char_indices() {
        match character {
            '<' | '(' | '[' => depth += 1,
            '>' if previous == '-' => {}
            '>' | ')' | ']' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return Some(at + 1);
        }
        previous = character;
    }
    None
}

fn strip_arguments(name: &str) -> String {
    const KEPT: [&str; 2] = ["(anonymous namespace)", "operator()"];
    // Other languages put brackets in the middle of a name, as in Go's `main.(*T).f`.
    let is_cpp_function = name.trim_end_matches(" const").ends_with(')') && !name.starts_with('(');
    if !name.contains("::") && !is_cpp_function {
        return name.to_owned();
    }
    let (mut short, mut rest) = (String::new(), name);
    while let Some(next) = rest.chars().next() {
        let whole = KEPT
            .into_iter()
            .find(|kept| rest.starts_with(kept))
            .map(str::len)
            .or_else(|| operator_length(rest));
        let group = matches!(next, '<' | '(' | '[').then(|| end_of_group(rest)).flatten();
        let length = whole.or(group).unwrap_or(next.len_utf8());
        match next {
            _ if whole.is_some() => short.push_str(&rest[..length]),
            '<' if group.is_some() => short.truncate(short.trim_end_matches("::").trim_end().len()),
            _ if group.is_some() => {}
            // What came before a space was a return type, and what comes last is a qualifier.
            ' ' if matches!(rest.trim(), "const" | "&" | "&&" | "const &" | "const &&") => break,
            ' ' if rest.starts_with(" (") || rest.starts_with(" <") || rest.starts_with(" [") => {}
            ' ' if !short.ends_with("operator") => short.clear(),
            _ => short.push(next),
        }
        rest = &rest[length..];
    }
    if short.is_empty() { name.to_owned() } else { short }
}

/// Returns the length of the name of a C++ operator at the start of `text`, which may have brackets.
fn operator_length(text: &str) -> Option<usize> {
    let symbols = text.strip_prefix("operator")?;
    let word =
        [" new[]", " delete[]"].into_iter().find(|word| symbols.starts_with(word)).map(str::len);
    let length = word.unwrap_or_else(|| {
        symbols.len() - symbols.trim_start_matches(|c| "<>=!+-*/%&|^~[]".contains(c)).len()
    });
    (length > 0).then_some("operator".len() + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_arguments() {
        let cases = [
            ("<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "alloc::vec::Vec::drop"),
            ("<u32 as core::fmt::Display>::fmt", "core::fmt::Display::fmt"),
            ("<&mut a::B<fn() -> u8>>::f::<u8>::{closure#0}", "a::B::f::{closure#0}"),
            ("core::ptr::drop_in_place<alloc::vec::Vec<u8>>", "core::ptr::drop_in_place"),
            ("core::slice::<impl [T]>::iter", "core::slice::iter"),
            (
                "int* std::__2::vector<int, A<int> >::push[abi:ne1]<int>(int&&)",
                "std::__2::vector::push",
            ),
            ("Shape::area(int) const", "Shape::area"),
            ("bool a::operator< <int>(int, int)", "a::operator<"),
            (
                "(anonymous namespace)::F::operator()(int) const",
                "(anonymous namespace)::F::operator()",
            ),
            ("operator new[](unsigned long)", "operator new[]"),
            ("operator new(unsigned long)", "operator new"),
            ("area(int)", "area"),
            ("start: func(n: u32) -> ()", "start"),
        ];
        cases.into_iter().for_each(|(name, short)| assert_eq!(short_name(name), short));
        for name in ["main.(*T).f", "func[3]", "(host)", "a b", "<", "~lib/array/Array<i32>#push"] {
            assert_eq!(short_name(name), name);
        }
    }
}
