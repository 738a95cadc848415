//! The allocators of the usual toolchains.

use super::role::Role;
use wasmparser::FuncType;

/// What C libraries, and last Zig's, put before the standard names.
const C_PREFIXES: [&str; 7] =
    ["", "dl", "__libc_", "emscripten_builtin_", "emmalloc_", "mi_", "c.malloc."];
/// Rust's entry points, and those of its default allocator and of a `#[global_allocator]`.
const RUST_PREFIXES: [&str; 3] = ["__rust_", "__rdl_", "__rg_"];
pub(super) const BINDGEN_PREFIX: &str = "__wbindgen_";

/// Returns the role of the function with this demangled `name`, which has so many parameters.
pub(super) fn role_of(name: &str, parameters: usize) -> Option<Role> {
    let last = name.rsplit("::").next().unwrap_or(name);
    let in_c = |prefix| match (name.strip_prefix(prefix)?, parameters) {
        ("malloc", 1) => Some(Role::MALLOC),
        ("calloc", 2) => Some(Role::Calloc),
        ("realloc", 2) => Some(Role::realloc(1)),
        ("memalign" | "aligned_alloc", 2) => Some(Role::MEMALIGN),
        ("posix_memalign", 3) => Some(Role::PosixMemalign),
        ("free", 1) => Some(Role::FREE),
        // C23's, and mimalloc's.
        ("free_sized" | "free_size" | "free_aligned", 2)
        | ("free_aligned_sized" | "free_size_aligned", 3) => Some(Role::FREE),
        ("zalloc" | "new" | "new_nothrow" | "malloc_small", 1)
        | ("malloc_aligned" | "zalloc_aligned" | "new_aligned", 2)
            if prefix == "mi_" =>
        {
            Some(Role::MALLOC)
        }
        ("realloc_aligned", 3) if prefix == "mi_" => Some(Role::realloc(1)),
        _ => None,
    };
    // An allocator may replace these without calling `malloc`. The forms that take a place allocate nothing.
    let in_cpp = || {
        let (function, arguments) = name.split_once('(')?;
        let is_usual = |argument: &str| match argument.trim().trim_end_matches(')') {
            "std::nothrow_t const&" | "std::align_val_t" => true,
            "unsigned long" | "unsigned int" => function.starts_with("operator delete"),
            _ => false,
        };
        arguments.split(',').skip(1).all(is_usual).then_some(())?;
        match function.trim_end_matches("[]") {
            "operator new" | "operator_new_impl" => Some(Role::MALLOC),
            "operator delete" => Some(Role::FREE),
            _ => None,
        }
    };
    // The optimiser drops arguments that are not used, `self` first of all, and the size comes last.
    let in_global_alloc = || match (is_global_alloc(name).then_some(last)?, parameters as u32) {
        ("alloc" | "alloc_zeroed", count @ 1..) => Some(Role::Malloc { size: count - 1 }),
        ("realloc", 5) => Some(Role::Realloc { address: 1, size: 4 }),
        ("realloc", count @ 2..5) => Some(Role::Realloc { address: 0, size: count - 1 }),
        ("dealloc", 4) => Some(Role::Free { address: 1 }),
        ("dealloc", _) => Some(Role::FREE),
        _ => None,
    };
    let in_rust = |prefix| match (last.strip_prefix(prefix)?, parameters) {
        ("alloc" | "alloc_zeroed", 2) => Some(Role::MALLOC),
        ("realloc", 4) => Some(Role::realloc(3)),
        ("dealloc", _) => Some(Role::FREE),
        _ => None,
    };
    // These are what is left where the entry points were inlined. The optimiser may drop `self`.
    let in_dlmalloc = || {
        let end = (parameters as u32).checked_sub(1).filter(|_| is_rust_dlmalloc(name))?;
        match last {
            "malloc" | "memalign" => Some(Role::Malloc { size: end }),
            "realloc" => Some(Role::Realloc { address: end.checked_sub(1)?, size: end }),
            "free" => Some(Role::Free { address: end }),
            _ => None,
        }
    };
    let in_bindgen = || match name.strip_prefix(BINDGEN_PREFIX)? {
        "malloc" => Some(Role::MALLOC),
        "realloc" => Some(Role::realloc(2)),
        "free" => Some(Role::FREE),
        _ => None,
    };
    let elsewhere = || match name {
        "runtime.mallocgc" => Some(Role::Go),
        // One for each size, which the compiler calls directly from Go 1.27 on.
        _ if name.starts_with("runtime.mallocgc") && name.ends_with(char::is_numeric) => {
            Some(Role::Go)
        }
        "runtime.alloc" | "__new" | "~lib/rt/itcms/__new" | "~lib/rt/tcms/__new" => {
            Some(Role::Collected)
        }
        "~lib/rt/tlsf/__alloc" | "~lib/rt/stub/__new" | "~lib/rt/stub/__alloc" => {
            Some(Role::MALLOC)
        }
        "~lib/rt/tlsf/__realloc" | "~lib/rt/stub/__realloc" => Some(Role::realloc(1)),
        "~lib/rt/tlsf/__free" | "~lib/rt/stub/__free" => Some(Role::FREE),
        _ => None,
    };
    (C_PREFIXES.into_iter().find_map(in_c))
        .or_else(|| RUST_PREFIXES.into_iter().find_map(in_rust))
        .or_else(in_cpp)
        .or_else(in_global_alloc)
        .or_else(in_dlmalloc)
        .or_else(in_bindgen)
        .or_else(elsewhere)
}

/// Tells whether this is a method of Rust's default allocator on `wasm32-unknown-unknown`.
pub(super) fn is_rust_dlmalloc(name: &str) -> bool {
    name.trim_start_matches('<').starts_with("dlmalloc::dlmalloc::Dlmalloc")
}

pub(super) fn is_global_alloc(name: &str) -> bool {
    name.contains("GlobalAlloc>::") || name.contains("GlobalAlloc for ")
}

/// Tells whether this is one of the functions through which Rust calls any allocator.
pub(super) fn is_rust_shim(name: &str) -> bool {
    let last = name.rsplit("::").next().unwrap_or(name);
    ["__rust_", "__rg_"].iter().any(|prefix| last.starts_with(prefix))
}

/// Returns the role that one of wasm-bindgen's numbered exports has, if it is of the allocator. Those
/// for closures may have the same type, but call through a table.
pub(super) fn role_of_numbered_export(name: &str, signature: &FuncType) -> Option<Role> {
    let number = name.strip_prefix(BINDGEN_PREFIX)?.strip_prefix("export")?;
    number.trim_start_matches('_').chars().all(|each| each.is_ascii_digit()).then_some(())?;
    match (signature.params().len(), signature.results().len()) {
        (2, 1) => Some(Role::MALLOC),
        (4, 1) => Some(Role::realloc(2)),
        (3, 0) => Some(Role::FREE),
        _ => None,
    }
}
