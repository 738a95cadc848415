//! The allocators of the usual toolchains.

use super::role::Role;

/// What C libraries put before the standard names.
const C_PREFIXES: [&str; 7] =
    ["", "dl", "__libc_", "emscripten_builtin_", "emmalloc_", "mi_", "dlmalloc_"];
/// Rust's entry points, and those of its default allocator and of a `#[global_allocator]`.
const RUST_PREFIXES: [&str; 3] = ["__rust_", "__rdl_", "__rg_"];
pub(super) const BINDGEN_PREFIX: &str = "__wbindgen_";

/// Returns the role of the function with this demangled `name`, which has so many parameters.
pub(super) fn role_of(name: &str, parameters: usize) -> Option<Role> {
    let last = name.rsplit("::").next().unwrap_or(name);
    let in_c = |prefix| match (name.strip_prefix(prefix)?, parameters) {
        ("malloc", 1) => Some(Role::Malloc),
        ("calloc", 2) => Some(Role::Calloc),
        ("realloc", 2) => Some(Role::Realloc { size: 1 }),
        ("memalign" | "aligned_alloc", 2) => Some(Role::Memalign),
        ("posix_memalign", 3) => Some(Role::PosixMemalign),
        ("free", 1) => Some(Role::Free),
        _ => None,
    };
    // Link-time optimisation drops unused parameters, which are the last except in `realloc`.
    let in_rust = |prefix| match (last.strip_prefix(prefix)?, parameters) {
        ("alloc" | "alloc_zeroed", 2) => Some(Role::Malloc),
        ("realloc", 4) => Some(Role::Realloc { size: 3 }),
        ("dealloc", _) => Some(Role::Free),
        _ => None,
    };
    let in_bindgen = || match name.strip_prefix(BINDGEN_PREFIX)? {
        "malloc" => Some(Role::Malloc),
        "realloc" => Some(Role::Realloc { size: 2 }),
        "free" => Some(Role::Free),
        _ => None,
    };
    let elsewhere = || match name {
        "runtime.mallocgc" => Some(Role::Go),
        "runtime.alloc" | "__new" | "~lib/rt/itcms/__new" | "~lib/rt/tcms/__new" => {
            Some(Role::Collected)
        }
        "~lib/rt/tlsf/__alloc" | "~lib/rt/stub/__new" | "~lib/rt/stub/__alloc" => {
            Some(Role::Malloc)
        }
        "~lib/rt/tlsf/__realloc" | "~lib/rt/stub/__realloc" => Some(Role::Realloc { size: 1 }),
        "~lib/rt/tlsf/__free" | "~lib/rt/stub/__free" => Some(Role::Free),
        _ => None,
    };
    (C_PREFIXES.into_iter().find_map(in_c))
        .or_else(|| RUST_PREFIXES.into_iter().find_map(in_rust))
        .or_else(in_bindgen)
        .or_else(elsewhere)
}
