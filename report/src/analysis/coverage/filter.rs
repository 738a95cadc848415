//! Chooses the source files that coverage is about.

use crate::Error;
use crate::analysis::libraries::{DEPENDENCIES, STANDARD};
use globset::{GlobBuilder, GlobMatcher};
use std::path::Path;

/// Says which files to keep. A pattern is a file or a folder, in which `*` stands for any part of a
/// name and `**` for any folders. Unless it begins with `/` or `./`, it may match at any depth.
/// One that begins with `./` matches only files that are really there, in a folder of [`crate::SourceFiles`].
#[derive(Clone, Debug)]
pub struct PathFilter {
    libraries: Vec<Pattern>,
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

impl Default for PathFilter {
    /// Keeps all but standard libraries and dependencies.
    fn default() -> Self {
        let libraries = STANDARD
            .iter()
            .chain(DEPENDENCIES)
            .map(|text| Pattern::new(text).expect("it is valid"))
            .collect();
        Self { libraries, included: Vec::new(), excluded: Vec::new() }
    }
}

impl PathFilter {
    /// Keeps standard libraries, dependencies and generated functions too.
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

    pub(super) fn keeps_libraries(&self) -> bool {
        self.libraries.is_empty()
    }

    pub(super) fn keeps(&self, file: &Spelling<'_>) -> bool {
        let matches = |patterns: &[Pattern]| patterns.iter().any(|each| each.matches(file));
        (self.keeps_libraries() || !(file.is_of_go || matches(&self.libraries)))
            && (self.included.is_empty() || matches(&self.included))
            && !matches(&self.excluded)
    }
}

/// A file's paths.
pub(super) struct Spelling<'a> {
    pub full: &'a Path,
    /// From the folder that holds it, so that the folders above a project play no part.
    pub short: &'a Path,
    pub is_found: bool,
    /// Whether it is of Go's standard library.
    pub is_of_go: bool,
}

#[derive(Clone, Debug)]
struct Pattern {
    glob: GlobMatcher,
    anchor: Anchor,
}

#[derive(Clone, Copy, Debug)]
enum Anchor {
    Root,
    Project,
    Nowhere,
}

impl Pattern {
    fn new(text: &str) -> Result<Self, Error> {
        let text = text.trim().trim_end_matches('/');
        let (anchor, glob) = match text.strip_prefix("./") {
            Some(rest) => (Anchor::Project, rest.to_owned()),
            None if text == "." => (Anchor::Project, "**".to_owned()),
            None if text.starts_with('/') => (Anchor::Root, text.to_owned()),
            None => (Anchor::Nowhere, format!("**/{text}")),
        };
        let glob = GlobBuilder::new(&glob).literal_separator(true).build();
        let glob = glob.map_err(|error| Error::Pattern(format!("{text}: {}", error.kind())))?;
        Ok(Self { glob: glob.compile_matcher(), anchor })
    }

    fn matches(&self, file: &Spelling<'_>) -> bool {
        let path = match self.anchor {
            Anchor::Root => file.full,
            Anchor::Project if !file.is_found => return false,
            Anchor::Project | Anchor::Nowhere => file.short,
        };
        path.ancestors().any(|path| self.glob.is_match(path))
    }
}
