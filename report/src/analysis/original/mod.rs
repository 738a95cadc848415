//! The file that was profiled, with its debug information and its sources.

mod inlining;
mod search;
mod source_files;

pub(crate) use inlining::{Instance, SourceLine};
pub use search::OriginalSearch;
pub use source_files::SourceFiles;

use crate::Error;
use inlining::Inlining;
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use wasm_tally_module::internal::{features, is_counted};
use wasm_tally_module::{Binary, CoreModule, DebugFiles, DebugInfo, SourceFrame};
use wasm_tally_plan::sha256;
use wasm_tally_profile::{MethodProfile, ModuleIndex, Offset, Profile};
use wasmparser::{FunctionBody, Validator};

/// The original modules or components of a profile, known by their hashes to be the same ones.
pub struct Original<'a> {
    /// Of a whole recording, some may be missing.
    pub(crate) files: Vec<OriginalFile<'a>>,
    pub(crate) sources: SourceFiles,
    texts: RefCell<HashMap<String, Option<Arc<[String]>>>>,
    exported_paths: RefCell<HashMap<String, String>>,
    inlining: RefCell<Inlining>,
    /// Parts of the profile that were reported on with this, which must live as long.
    pub(crate) parts: typed_arena::Arena<Profile>,
}

/// One binary.
pub(crate) struct OriginalFile<'a> {
    bytes: &'a [u8],
    pub binary: Binary<'a>,
    pub debug: DebugInfo<'a>,
    /// Its core modules, as the profile numbers them.
    pub modules: Range<ModuleIndex>,
}

impl OriginalFile<'_> {
    /// The hash vouches only for a profile that we wrote, and flow graphs need valid code.
    pub fn validate(&self) -> Result<(), Error> {
        let checked = Validator::new_with_features(features()).validate_all(self.bytes);
        checked.map(drop).map_err(|error| Error::Module(error.into()))
    }

    /// Says how a module without lines can get them.
    pub fn how_to_get_lines(&self) -> &'static str {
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
}

impl<'a> Original<'a> {
    /// Checks that each of `files` has a binary that `profile` is of.
    ///
    /// # Errors
    ///
    /// Fails if it has another one, or if a symbol file does not fit it.
    pub fn new(
        profile: &Profile,
        files: impl IntoIterator<Item = &'a DebugFiles>,
        sources: SourceFiles,
    ) -> Result<Self, Error> {
        let open = |files: &'a DebugFiles| {
            let (bytes, hash) = (files.wasm(), sha256(files.wasm()));
            let (_, modules) =
                profile.binaries().find(|each| each.0.sha256 == hash).ok_or(Error::WrongModule)?;
            Ok(OriginalFile {
                bytes,
                binary: Binary::parse(bytes)?,
                debug: DebugInfo::new(files)?,
                modules,
            })
        };
        let files = files.into_iter().map(open).collect::<Result<_, Error>>()?;
        let (texts, exported_paths, inlining, parts) = Default::default();
        Ok(Self { files, sources, texts, exported_paths, inlining, parts })
    }

    /// Returns the debug information of each binary, in the order in which they were given.
    pub fn debug(&self) -> impl Iterator<Item = &DebugInfo<'a>> {
        self.files.iter().map(|file| &file.debug)
    }

    /// Tells whether any has source lines.
    pub fn has_lines(&self) -> bool {
        self.debug().any(DebugInfo::has_lines)
    }

    /// Renames each function of `profile` for which the debug information has a name.
    pub fn name_functions(&self, profile: &mut Profile) {
        profile.set_symbols(|module, function| {
            let file = self.file(module)?;
            file.debug.find_symbol(ModuleIndex(module.0 - file.modules.start.0), function)
        });
    }

    pub(crate) fn file(&self, module: ModuleIndex) -> Option<&OriginalFile<'a>> {
        self.files.iter().find(|file| file.modules.contains(&module))
    }

    pub(crate) fn debug_of(&self, module: ModuleIndex) -> Option<&DebugInfo<'a>> {
        Some(&self.file(module)?.debug)
    }

    pub(crate) fn core_modules(&self) -> Vec<(ModuleIndex, &CoreModule<'a>)> {
        self.files
            .iter()
            .flat_map(|file| (file.modules.start.0..).map(ModuleIndex).zip(&file.binary.modules))
            .collect()
    }

    pub(crate) fn is_go_library_file(&self, path: &str) -> bool {
        self.debug().any(|debug| debug.is_go_library_file(path))
    }

    /// Tells whether the operator at `offset` is `return` or `unreachable`.
    pub(crate) fn is_exit(&self, module: ModuleIndex, offset: Offset) -> bool {
        self.file(module).is_some_and(|file| matches!(file.bytes[offset.as_usize()], 0x0f | 0x00))
    }

    /// Returns the lines of a source file, if it may be read.
    pub(crate) fn read_source(&self, file: &str) -> Option<Arc<[String]>> {
        let read = || {
            let embedded =
                self.debug().find_map(|debug| debug.find_embedded_source(file)).map(Cow::from);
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
        let file = self.file(method.module())?;
        let module =
            file.binary.modules.get((method.module().0 - file.modules.start.0) as usize)?;
        let start = method.body().start.as_usize();
        Some(module.body(module.bodies.binary_search_by_key(&start, |body| body.start).ok()?))
    }

    /// Returns where in the source a function begins.
    pub(crate) fn home_of(&self, method: &MethodProfile) -> Option<SourceFrame> {
        let debug = self.debug_of(method.module())?;
        let spans = debug.find_spans(method.body());
        // The first row may begin before the function's own range does.
        let frames = spans.iter().filter_map(|span| {
            debug.find_frames(Offset(span.offsets.end.0.saturating_sub(1))).pop()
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
        Some(
            self.debug_of(method.module())?
                .find_spans(offset..method.body().end)
                .first()?
                .offsets
                .start,
        )
    }

    /// Returns `file.c:12` for the operator at `offset`.
    pub(crate) fn short_position(&self, module: ModuleIndex, offset: Offset) -> Option<String> {
        let frame =
            self.debug_of(module)?.find_frames(offset).into_iter().find(|frame| frame.line > 0)?;
        Some(format!("{}:{}", frame.file.rsplit(['/', '\\']).next()?, frame.line))
    }
}
