//! The file that was profiled, with its debug information and its sources.

mod inlining;

pub(crate) use inlining::{InlinedId, Instance, SourceLine};

use crate::{Error, SourceFiles};
use inlining::Inlining;
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use wasm_tally_module::internal::{features, is_counted};
use wasm_tally_module::{Binary, CoreModule, DebugFiles, DebugInfo, SourceFrame};
use wasm_tally_plan::sha256;
use wasm_tally_profile::{MethodProfile, Offset, Profile, Source};
use wasmparser::{FunctionBody, Validator};

/// The original module or component of a profile, known by its hash to be the same one.
pub struct Original<'a> {
    pub(crate) file: &'a [u8],
    pub(crate) binary: Binary<'a>,
    pub(crate) debug: DebugInfo<'a>,
    pub(crate) sources: SourceFiles,
    texts: RefCell<HashMap<String, Option<Arc<[String]>>>>,
    exported_paths: RefCell<HashMap<String, String>>,
    inlining: RefCell<Inlining>,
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
            texts: RefCell::default(),
            exported_paths: RefCell::default(),
            inlining: RefCell::default(),
        })
    }

    /// Checks that `wasm` is the binary that `source` identifies.
    ///
    /// # Errors
    ///
    /// Fails if it is another one.
    #[doc(hidden)]
    pub fn check(source: &Source, wasm: &[u8]) -> Result<(), Error> {
        (sha256(wasm) == source.sha256).then_some(()).ok_or(Error::WrongModule)
    }

    /// The hash vouches only for a profile that we wrote, and flow graphs need valid code.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let checked = Validator::new_with_features(features()).validate_all(self.file);
        checked.map(drop).map_err(|error| Error::Module(error.into()))
    }

    /// Tells whether the operator at `offset` is `return` or `unreachable`.
    pub(crate) fn is_exit(&self, offset: Offset) -> bool {
        matches!(self.file[offset.as_usize()], 0x0f | 0x00)
    }

    /// Says how a module without lines can get them.
    pub(crate) fn how_to_get_lines(&self) -> &'static str {
        let is_of_bindgen = |module: &CoreModule<'_>| {
            let producers = module.custom_section("producers").map(|section| section.data());
            String::from_utf8_lossy(producers.unwrap_or_default()).contains("wasm-bindgen")
                || module.imports.iter().any(|import| {
                    import.name.starts_with("__wbindgen_") || import.name.starts_with("__wbg_")
                })
        };
        match self.binary.modules.iter().any(is_of_bindgen) {
            true => {
                "build with debug information, and give wasm-bindgen --keep-debug, without which it drops that (for wasm-pack, set dwarf-debug-info = true)"
            }
            false => "build with -g, or pass --symbols",
        }
    }

    /// Returns the debug information.
    pub fn debug(&self) -> &DebugInfo<'a> {
        &self.debug
    }

    /// Returns the lines of a source file, if it may be read.
    pub(crate) fn read_source(&self, file: &str) -> Option<Arc<[String]>> {
        let read = || {
            let embedded = self.debug.find_embedded_source(file).map(Cow::from);
            let text = embedded.or_else(|| self.sources.read(file).map(Cow::from))?;
            Some(text.lines().map(|line| line.replace('\t', "    ")).collect())
        };
        self.texts.borrow_mut().entry(file.to_owned()).or_insert_with(read).clone()
    }

    /// Returns the path by which another tool finds a source file.
    pub(crate) fn exported_path(&self, file: &str) -> String {
        let find = || self.sources.exported(file).display().to_string();
        self.exported_paths.borrow_mut().entry(file.to_owned()).or_insert_with(find).clone()
    }

    pub(crate) fn body(&self, method: &MethodProfile) -> Option<FunctionBody<'a>> {
        let module = self.binary.modules.get(method.module().as_usize())?;
        let start = method.body().start.as_usize();
        Some(module.body(module.bodies.binary_search_by_key(&start, |body| body.start).ok()?))
    }

    /// Returns where in the source a function begins.
    pub(crate) fn home_of(&self, method: &MethodProfile) -> Option<SourceFrame> {
        let spans = self.debug.find_spans(method.body());
        // The first row may begin before the function's own range does.
        let frames = spans.iter().filter_map(|span| {
            self.debug.find_frames(Offset(span.offsets.end.0.saturating_sub(1))).pop()
        });
        { frames }.find(|frame| frame.line > 0)
    }

    /// Returns a function's operators, and whether each counts as an instruction.
    pub(crate) fn operators(&self, method: &MethodProfile) -> Vec<(Offset, bool)> {
        let body = self.body(method).and_then(|body| body.get_operators_reader().ok());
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
