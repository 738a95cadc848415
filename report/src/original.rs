//! The file that was profiled, with its debug information and its sources.

use crate::{Error, SourceFiles};
use sha2::{Digest, Sha256};
use std::borrow::Cow;
use wasm_tally_module::internal::{Binary, is_counted};
use wasm_tally_module::{DebugFiles, DebugInfo};
use wasm_tally_profile::{MethodProfile, Offset, Profile, Source};

/// The original module or component of a profile, known by its hash to be the same one.
pub struct Original<'a> {
    file: &'a [u8],
    pub(crate) binary: Binary<'a>,
    pub(crate) debug: DebugInfo<'a>,
    pub(crate) sources: SourceFiles,
}

impl<'a> Original<'a> {
    /// Checks that `files` has the binary that `profile` is of.
    ///
    /// # Errors
    ///
    /// Fails if it is another one, or if a symbol file does not fit it.
    pub fn new(
        profile: &Profile,
        files: &'a DebugFiles,
        sources: SourceFiles,
    ) -> Result<Self, Error> {
        Self::check(profile.source(), files.wasm())?;
        Ok(Self {
            file: files.wasm(),
            binary: Binary::parse(files.wasm())?,
            debug: DebugInfo::new(files)?,
            sources,
        })
    }

    /// Checks that `wasm` is the binary that `source` identifies.
    ///
    /// # Errors
    ///
    /// Fails if it is another one.
    pub fn check(source: &Source, wasm: &[u8]) -> Result<(), Error> {
        (format!("{:x}", Sha256::digest(wasm)) == source.sha256)
            .then_some(())
            .ok_or(Error::WrongModule)
    }

    /// Tells whether the operator at `offset` is `return` or `unreachable`.
    pub(crate) fn is_exit(&self, offset: Offset) -> bool {
        matches!(self.file[offset.as_usize()], 0x0f | 0x00)
    }

    /// Returns the debug information.
    pub fn debug(&self) -> &DebugInfo<'a> {
        &self.debug
    }

    /// Returns the text of a source file, if it may be read.
    pub(crate) fn read_source(&self, file: &str) -> Option<Cow<'_, str>> {
        self.debug
            .find_embedded_source(file)
            .map(Cow::from)
            .or_else(|| self.sources.read(file).map(Cow::from))
    }

    /// Returns a function's operators, and whether each counts as an instruction.
    pub(crate) fn operators(&self, method: &MethodProfile) -> Vec<(Offset, bool)> {
        let body = self.binary.modules.get(method.module().as_usize()).and_then(|module| {
            let position = module
                .bodies
                .binary_search_by_key(&method.body().start.as_usize(), |body| body.start)
                .ok()?;
            module.body(position).get_operators_reader().ok()
        });
        let operators = body
            .into_iter()
            .flat_map(|operators| operators.into_iter_with_offsets().map_while(Result::ok));
        operators.map(|(operator, offset)| (Offset::at(offset), is_counted(&operator))).collect()
    }

    /// Returns the first operator from `offset` on that has a line, which a `loop` seldom does.
    pub(crate) fn next_with_line(&self, method: &MethodProfile, offset: Offset) -> Option<Offset> {
        Some(self.debug.find_spans(offset..method.body().end).first()?.offsets.start)
    }

    /// Returns `file.c:12` for the operator at `offset`.
    pub(crate) fn short_position(&self, offset: Offset) -> Option<String> {
        let frame = self.debug.find_frames(offset).into_iter().find(|frame| frame.line > 0)?;
        Some(format!("{}:{}", frame.file.rsplit(['/', '\\']).next()?, frame.line))
    }
}
