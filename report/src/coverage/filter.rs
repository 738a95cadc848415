//! Chooses the source files that coverage is about.

use crate::Error;
use globset::{GlobBuilder, GlobMatcher};
use std::path::Path;

/// Where toolchains and package managers keep their sources.
const LIBRARIES: &[&str] = &[
    // Rust
    "/rustc",
    "/rust/deps",
    "lib/rustlib",
    "registry/src",
    "git/checkouts",
    // C and C++
    "/usr/{include,lib,local/include,local/lib}",
    "{wasi-libc,wasi-sdk,wasi-sysroot,wasisdk:}*",
    "libc-{top,bottom}-half",
    "dlmalloc/src",
    "{compiler-rt,libcxx,libcxxabi,libunwind}",
    "lib/clang",
    "emsdk",
    "emscripten/{system,cache}",
    // Others
    "node_modules",
    "~lib",
    "org-dartlang-sdk:",
    ".pub-cache",
    "pkg/mod",
    "lib/zig",
];

/// Says which files to keep. A pattern is a file or a folder, in which `*` stands for any part of a
/// name and `**` for any folders. Unless it begins with `/`, it may match at any depth.
#[derive(Clone, Debug)]
pub struct PathFilter {
    libraries: Vec<Pattern>,
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

impl Default for PathFilter {
    /// Keeps all but standard libraries and dependencies.
    fn default() -> Self {
        let libraries =
            LIBRARIES.iter().map(|text| Pattern::new(text).expect("it is valid")).collect();
        Self { libraries, included: Vec::new(), excluded: Vec::new() }
    }
}

impl PathFilter {
    /// Keeps standard libraries and dependencies too.
    pub fn keep_libraries(&mut self) {
        self.libraries.clear();
    }

    /// Keeps only the files that match this or another included pattern.
    ///
    /// # Errors
    ///
    /// Fails if the pattern is malformed.
    pub fn include(&mut self, pattern: &str) -> Result<(), Error> {
        self.included.push(Pattern::new(pattern)?);
        Ok(())
    }

    /// Drops the files that match `pattern`.
    ///
    /// # Errors
    ///
    /// Fails if the pattern is malformed.
    pub fn exclude(&mut self, pattern: &str) -> Result<(), Error> {
        self.excluded.push(Pattern::new(pattern)?);
        Ok(())
    }

    pub(super) fn keeps(&self, full: &Path, short: &Path) -> bool {
        let matches = |patterns: &[Pattern]| patterns.iter().any(|each| each.matches(full, short));
        !matches(&self.libraries)
            && (self.included.is_empty() || matches(&self.included))
            && !matches(&self.excluded)
    }
}

#[derive(Clone, Debug)]
struct Pattern {
    glob: GlobMatcher,
    is_absolute: bool,
}

impl Pattern {
    fn new(text: &str) -> Result<Self, Error> {
        let text = text.trim().trim_start_matches("./").trim_end_matches('/');
        let is_absolute = text.starts_with('/');
        let glob = format!("{}{text}", if is_absolute { "" } else { "**/" });
        let glob = GlobBuilder::new(&glob).literal_separator(true).build();
        let glob = glob.map_err(|error| Error::Pattern(format!("{text}: {}", error.kind())))?;
        Ok(Self { glob: glob.compile_matcher(), is_absolute })
    }

    /// A relative pattern sees only the `short` path, so the folders above a project play no part.
    fn matches(&self, full: &Path, short: &Path) -> bool {
        let path = if self.is_absolute { full } else { short };
        path.ancestors().any(|path| self.glob.is_match(path))
    }
}
