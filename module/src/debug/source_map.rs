//! Source maps, which for wasm have one line, whose columns are offsets in the file.

use super::{Place, SourceFrame, SourceSpan, fit};
use crate::Offset;
use crate::core_module::CoreModule;
use std::ops::Range;
use std::path::Path;
use url::Url;

pub(super) struct SourceMap {
    map: sourcemap::SourceMap,
    /// The offset of each token. The map's own `seek` may pass over one.
    starts: Vec<u32>,
    /// The path of each source.
    files: Vec<String>,
}

pub(super) fn is_source_map(contents: &[u8]) -> bool {
    without_mark(contents).trim_ascii_start().starts_with(b"{")
}

fn without_mark(contents: &[u8]) -> &[u8] {
    contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents)
}

/// A source is a URL, relative to the map. One that leads to no file is kept as it is written:
/// some compilers write paths from the project's root, and some write names of their own.
fn resolve(source: &str, map: &Path) -> String {
    let resolved = || {
        let map = Url::from_file_path(std::path::absolute(map).ok()?).ok()?;
        let file = map.join(source).ok()?;
        let file =
            file.to_file_path().ok().filter(|path| file.scheme() == "file" && path.is_file());
        Some(file?.display().to_string())
    };
    resolved().unwrap_or_else(|| source.to_owned())
}

impl SourceMap {
    /// Reads the `contents` of the file at `path`, which must be a map of `module`.
    pub fn parse(
        contents: &[u8],
        path: &Path,
        module: Option<&CoreModule<'_>>,
    ) -> Result<Self, String> {
        let map = sourcemap::SourceMap::from_slice(without_mark(contents))
            .map_err(|error| format!("it is not a source map ({error})"))?;
        let on_first_line = map.tokens().take_while(|token| token.get_dst_line() == 0);
        let starts: Vec<_> = on_first_line.map(|token| token.get_dst_col()).collect();
        if module.is_some_and(|module| !fit::are_operators(module, &starts)) {
            return Err("it does not match the code, so it is stale or of another build".to_owned());
        }
        Ok(Self { starts, files: map.sources().map(|source| resolve(source, path)).collect(), map })
    }

    fn file_of(&self, token: &sourcemap::Token<'_>) -> Option<&str> {
        self.files.get(token.get_src_id() as usize).map(String::as_str)
    }

    /// Returns the mapping of `offset`, unless the nearest is from before its function.
    fn token_at(&self, offset: Offset, body_start: Offset) -> Option<sourcemap::Token<'_>> {
        self.map.lookup_token(0, offset.0).filter(|token| token.get_dst_col() >= body_start.0)
    }

    pub fn find_frame(&self, offset: Offset, body_start: Offset) -> Option<SourceFrame> {
        let token = self.token_at(offset, body_start)?;
        let (line, column) =
            (token.get_src_line().saturating_add(1), token.get_src_col().saturating_add(1));
        Some(SourceFrame { function: None, file: self.file_of(&token)?.to_owned(), line, column })
    }

    pub fn find_place(&self, offset: Offset, body_start: Offset) -> Option<Place<'_>> {
        let token = self.token_at(offset, body_start)?;
        Some(Place {
            scope: 0,
            file: self.file_of(&token)?,
            line: token.get_src_line().saturating_add(1),
        })
    }

    pub fn find_spans(&self, body: Range<Offset>) -> Vec<SourceSpan<'_>> {
        let [first, end] = [body.start, body.end]
            .map(|bound| self.starts.partition_point(|&start| start < bound.0));
        let tokens: Vec<_> = (first..end).filter_map(|token| self.map.get_token(token)).collect();
        let ends = tokens.iter().skip(1).map(|token| Offset(token.get_dst_col())).chain([body.end]);
        let span = |(token, end): (&sourcemap::Token<'_>, Offset)| {
            let file = self.file_of(token)?;
            Some(SourceSpan {
                offsets: Offset(token.get_dst_col())..end,
                file,
                line: token.get_src_line().saturating_add(1),
            })
        };
        tokens.iter().zip(ends).filter_map(span).collect()
    }

    pub fn find_contents(&self, file: &str) -> Option<&str> {
        self.map.get_source_contents(self.files.iter().position(|source| source == file)? as u32)
    }
}
