//! The allocators of the usual toolchains.

use super::role::Role;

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
        .or_else(in_dlmalloc)
        .or_else(in_bindgen)
        .or_else(elsewhere)
}

/// Tells whether this is a method of Rust's default allocator on `wasm32-unknown-unknown`.
pub(super) fn is_rust_dlmalloc(name: &str) -> bool {
    name.trim_start_matches('<').starts_with("dlmalloc::dlmalloc::Dlmalloc")
}
