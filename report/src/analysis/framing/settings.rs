//! The choice of what counts as a function.

/// Which functions of a standard library are shown. The cost of the others goes to the line that called them.
/// An interpreter's, where a script's function has called them, are shown only with [`Self::All`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LibraryFrames {
    /// All of them. Inlined closures are shown too.
    All,
    /// Those that were not inlined.
    #[default]
    Called,
    /// Only those that none of the program's own code has called.
    None,
}

/// What becomes of a script's functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScriptFrames {
    Hidden,
    /// They are shown with the interpreter's.
    Beside,
    /// They take the place of the interpreter's.
    Instead,
}

/// What a report takes for a function. By default that includes those of the program's own that were
/// inlined, if the [`Original`](crate::Original) has debug information.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    pub(crate) shows_inlined: bool,
    pub(crate) library: LibraryFrames,
    pub(crate) scripts: ScriptFrames,
    pub(crate) has_full_names: bool,
}

impl Default for Framing {
    fn default() -> Self {
        Self {
            shows_inlined: true,
            library: LibraryFrames::default(),
            scripts: ScriptFrames::Instead,
            has_full_names: false,
        }
    }
}

impl Framing {
    /// Sets whether inlined functions are shown, rather than charged to the function that holds them.
    #[must_use]
    pub fn inlined(self, shows_inlined: bool) -> Self {
        Self { shows_inlined, ..self }
    }

    /// Sets which functions of a standard library are shown.
    #[must_use]
    pub fn library_frames(self, library: LibraryFrames) -> Self {
        Self { library, ..self }
    }

    pub(crate) fn scripts(self, scripts: ScriptFrames) -> Self {
        Self { scripts, ..self }
    }

    /// Sets whether names in tables keep their generic arguments and parameters.
    #[must_use]
    pub fn full_names(self, has_full_names: bool) -> Self {
        Self { has_full_names, ..self }
    }
}
