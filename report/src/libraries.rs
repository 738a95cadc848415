//! Where standard libraries and dependencies keep their sources, and what their functions are called.

use globset::{GlobBuilder, GlobSet};
use std::path::Path;
use std::sync::LazyLock;

/// Where toolchains keep the sources of their standard libraries.
pub(crate) const STANDARD: &[&str] = &[
    // Rust
    "/rustc",
    "/rust/deps",
    "lib/rustlib",
    // C and C++
    "/usr/{include,lib,local/include,local/lib}",
    "{wasi-libc,wasi-sdk,wasi-sysroot,wasisdk:}*",
    "sysroot/include",
    "libc-{top,bottom}-half",
    "dlmalloc/src",
    "{compiler-rt,libcxx,libcxxabi,libunwind}",
    "lib/clang",
    "emsdk",
    "emscripten/{system,cache}",
    // Others
    "~lib",
    "org-dartlang-sdk:",
    "lib/zig",
];

/// Where package managers keep theirs.
pub(crate) const DEPENDENCIES: &[&str] =
    &["registry/src", "git/checkouts", "node_modules", ".pub-cache", "pkg/mod"];

/// What programs in all languages take from the C library, which often comes without debug information.
const C_FUNCTIONS: &str = "_start malloc calloc realloc free aligned_alloc posix_memalign sbrk dlmalloc \
    dlcalloc dlrealloc dlfree dispose_chunk memchr memcmp memcpy memmove memset strcmp strlen";

static STANDARD_FILES: LazyLock<GlobSet> = LazyLock::new(|| {
    let glob = |folder: &&str| {
        let start = if folder.starts_with('/') { "" } else { "**/" };
        GlobBuilder::new(&format!("{start}{folder}/**"))
            .literal_separator(true)
            .build()
            .expect("it is valid")
    };
    GlobSet::new(STANDARD.iter().map(glob)).expect("they are valid")
});

pub(crate) fn is_standard_file(path: &Path) -> bool {
    STANDARD_FILES.is_match(path)
}

/// Tells whether a function without a source file is of the C library or of a compiler's own.
pub(crate) fn is_c_library_name(name: &str) -> bool {
    // Clang renames a program's `main` to one of several such names.
    (name.starts_with("__")
        && !matches!(name, "__original_main" | "__main_argc_argv" | "__main_void"))
        || C_FUNCTIONS.split(' ').any(|each| each == name)
}
