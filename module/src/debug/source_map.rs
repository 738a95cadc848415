//! Source maps, which for wasm have one line, whose columns are offsets in the file.

use super::{SourceFrame, SourceSpan};
use crate::Offset;
use std::ops::Range;

pub(super) struct SourceMap {
    map: sourcemap::SourceMap,
    /// The offset of each token. The map's own `seek` may pass over one.
    starts: Vec<u32>,
}

pub(super) fn is_source_map(contents: &[u8]) -> bool {
    without_mark(contents).trim_ascii_start().starts_with(b"{")
}

fn without_mark(contents: &[u8]) -> &[u8] {
    contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents)
}

impl SourceMap {
    pub fn parse(contents: &[u8]) -> Result<Self, String> {
        let map = sourcemap::SourceMap::from_slice(without_mark(contents))
            .map_err(|error| format!("it is not a source map ({error})"))?;
        let on_first_line = map.tokens().take_while(|token| token.get_dst_line() == 0);
        Ok(Self { starts: on_first_line.map(|token| token.get_dst_col()).collect(), map })
    }

    /// Returns the position of `offset`, unless the nearest mapping is from before its function.
    pub fn find_frame(&self, offset: Offset, body_start: Offset) -> Option<SourceFrame> {
        let token = self
            .map
            .lookup_token(0, offset.0)
            .filter(|token| token.get_dst_col() >= body_start.0)?;
        let (line, column) =
            (token.get_src_line().saturating_add(1), token.get_src_col().saturating_add(1));
        Some(SourceFrame { function: None, file: token.get_source()?.to_owned(), line, column })
    }

    pub fn find_spans(&self, body: Range<Offset>) -> Vec<SourceSpan<'_>> {
        let [first, end] = [body.start, body.end]
            .map(|bound| self.starts.partition_point(|&start| start < bound.0));
        let tokens: Vec<_> = (first..end).filter_map(|token| self.map.get_token(token)).collect();
        let ends = tokens.iter().skip(1).map(|token| Offset(token.get_dst_col())).chain([body.end]);
        let span = |(token, end): (&sourcemap::Token<'_>, Offset)| {
            let file = self.map.get_source(token.get_src_id())?;
            Some(SourceSpan {
                offsets: Offset(token.get_dst_col())..end,
                file,
                line: token.get_src_line().saturating_add(1),
            })
        };
        tokens.iter().zip(ends).filter_map(span).collect()
    }

    pub fn find_contents(&self, file: &str) -> Option<&str> {
        self.map.get_source_contents(self.map.sources().position(|source| source == file)? as u32)
    }
}
