//! DWARF 4 and 5, whose addresses count from the start of the code section's contents.

use super::{SourceFrame, SourceSpan};
use crate::Offset;
use crate::core_module::CoreModule;
use gimli::{EndianSlice, LittleEndian, Result};
use std::ops::Range;

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// An address as DWARF gives it.
#[derive(Clone, Copy)]
struct DwarfAddress(u64);

pub(super) struct Dwarf<'a> {
    context: addr2line::Context<Reader<'a>>,
    code_start: u64,
}

impl<'a> Dwarf<'a> {
    /// Reads the DWARF in `holder`, if it has any, for code that begins at `code_start`.
    pub fn of(holder: &CoreModule<'a>, code_start: usize) -> Option<Result<Self>> {
        holder.custom_section(".debug_info")?;
        let section = |id: gimli::SectionId| {
            Ok(Reader::new(
                holder.custom_section(id.name()).map_or(&[], |section| section.data()),
                LittleEndian,
            ))
        };
        let context = gimli::Dwarf::load(section).and_then(addr2line::Context::from_dwarf);
        Some(context.map(|context| Self { context, code_start: code_start as u64 }))
    }

    pub fn find_frames(&self, offset: Offset) -> Result<Vec<SourceFrame>> {
        let mut frames = Vec::new();
        let mut found = self.context.find_frames(self.address(offset).0).skip_all_loads()?;
        while let Some(frame) = found.next()? {
            let Some(addr2line::Location { file: Some(file), line, column }) = frame.location
            else {
                continue;
            };
            let function =
                frame.function.map(|function| function.name.to_string_lossy().into_owned());
            frames.push(SourceFrame {
                function,
                file: file.to_owned(),
                line: line.unwrap_or(0),
                column: column.unwrap_or(0),
            });
        }
        Ok(frames)
    }

    /// Returns the symbol of the function, not an inlined one, that holds `offset`.
    pub fn find_symbol(&self, offset: Offset) -> Result<Option<String>> {
        let mut outermost = None;
        let mut found = self.context.find_frames(self.address(offset).0).skip_all_loads()?;
        while let Some(frame) = found.next()? {
            outermost = frame.function;
        }
        Ok(outermost.map(|function| function.name.to_string_lossy().into_owned()))
    }

    pub fn find_spans(&self, body: Range<Offset>) -> Result<Vec<SourceSpan<'_>>> {
        let rows = self
            .context
            .find_location_range(self.address(body.start).0, self.address(body.end).0)?;
        let offset = |address: u64| self.offset(DwarfAddress(address)).clamp(body.start, body.end);
        let mut spans: Vec<_> = rows
            .filter_map(|(start, length, location)| {
                Some(SourceSpan {
                    offsets: offset(start)..offset(start.saturating_add(length)),
                    file: location.file?,
                    line: location.line?,
                })
            })
            .filter(|span| !span.offsets.is_empty())
            .collect();
        spans.sort_by_key(|span| span.offsets.start);
        Ok(spans)
    }

    fn address(&self, offset: Offset) -> DwarfAddress {
        DwarfAddress(u64::from(offset.0).saturating_sub(self.code_start))
    }

    fn offset(&self, address: DwarfAddress) -> Offset {
        Offset(address.0.saturating_add(self.code_start).try_into().unwrap_or(u32::MAX))
    }
}
