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

/// Tells whether a function, by its short name, allocates, frees or collects memory.
pub(crate) fn is_allocator_name(name: &str) -> bool {
    const OF_C: &str = "malloc calloc realloc free aligned_alloc posix_memalign";
    const PREFIXES: [&str; 5] = ["", "dl", "mi_", "emmalloc_", "emscripten_builtin_"];
    // Of C++, Rust, Go, TinyGo and AssemblyScript.
    const FAMILIES: &str = "operator new,operator_new_,operator delete,dlmalloc::,__rust_alloc,__rust_dealloc,__rust_realloc,\
        __rustc::__rust_alloc,__rustc::__rust_dealloc,__rustc::__rust_realloc,runtime.mallocgc,runtime.gcBgMarkWorker,\
        runtime.gcDrain,runtime.bgsweep,runtime.runGC,~lib/rt/";
    let mut stems = PREFIXES.iter().filter_map(|prefix| name.strip_prefix(prefix));
    stems.any(|stem| OF_C.split(' ').any(|each| each == stem))
        || FAMILIES.split(',').any(|family| name.starts_with(family))
        || name == "runtime.alloc"
}

/// Tells whether it copies or fills memory.
pub(crate) fn is_copier_name(name: &str) -> bool {
    let last = name.rsplit([':', '.']).next().unwrap_or(name);
    matches!(last.trim_start_matches('_'), "memcpy" | "memmove" | "memset")
}
