//! DWARF 4 and 5, whose addresses count from the start of the code section's contents.

use super::declaration::Declarations;
use super::dropped::{self, DroppedFunction};
use super::fit::{self, Claim, Fit};
use super::sections::{self, Reader};
use super::split::SplitDwarf;
use super::{Declaration, InlinedInstance, Place, SourceFrame, SourceSpan};
use crate::Offset;
use crate::core_module::CoreModule;
use addr2line::{FrameIter, LookupContinuation, LookupResult};
use gimli::{Result, Section};
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

/// An address as DWARF gives it.
#[derive(Clone, Copy)]
struct DwarfAddress(u64);

pub(super) struct Dwarf<'a> {
    sections: Arc<gimli::Dwarf<Reader<'a>>>,
    context: addr2line::Context<Reader<'a>>,
    split: SplitDwarf<'a>,
    declarations: Declarations<'a>,
    code_start: u64,
    contested: Vec<Contested<'a>>,
}

/// A body that an overridden function's unit claims, the unit that is right, and that one's DWARF.
type Contested<'a> = (Range<Offset>, Option<Range<usize>>, OnceCell<Option<Box<Dwarf<'a>>>>);

impl<'a> Dwarf<'a> {
    /// Reads the DWARF in `holder`, if it has any, for code that begins at `code_start`. The
    /// units that it only has skeletons of are looked for in `split_files`.
    pub fn of(
        holder: &CoreModule<'a>,
        split_files: &[CoreModule<'a>],
        code_start: usize,
    ) -> Option<Result<Self>> {
        Some(Self::from_sections(Arc::new(sections::load(holder)?), split_files, code_start as u64))
    }

    fn from_sections(
        sections: Arc<gimli::Dwarf<Reader<'a>>>,
        split_files: &[CoreModule<'a>],
        code_start: u64,
    ) -> Result<Self> {
        Ok(Self {
            context: addr2line::Context::from_arc_dwarf(sections.clone())?,
            split: SplitDwarf::link(&sections, split_files)?,
            sections,
            declarations: Declarations::default(),
            code_start,
            contested: Vec::new(),
        })
    }

    /// Returns the names of the `.dwo` files that it refers to, and that were not found.
    pub fn missing_files(&self) -> &[String] {
        &self.split.missing
    }

    /// Compares the code that its units claim with the functions of `module`, and sets aside the
    /// claims of weak functions that others have overridden.
    pub fn fit(&mut self, module: &CoreModule<'_>) -> Result<Fit> {
        // Tools that remove a function move it to address 0 or 1, or else to a tombstone.
        const LIVE: Range<u64> = 2..dropped::TOMBSTONE;
        let (mut claims, mut headers) = (Vec::new(), self.sections.units());
        while let Some(header) = headers.next()? {
            let unit = header.offset().0..header.offset().0 + header.length_including_self();
            let mut ranges = self.sections.unit_ranges(&self.sections.unit(header)?)?;
            while let Some(gimli::Range { begin, end }) = ranges.next()? {
                let code = self.offset(DwarfAddress(begin))..self.offset(DwarfAddress(end));
                let claim = Claim { code, unit: unit.clone() };
                claims.extend((LIVE.contains(&begin) && begin < end).then_some(claim));
            }
        }
        for (body, unit) in fit::remove_overridden(module, &mut claims) {
            self.contested.push((body, unit, OnceCell::new()));
        }
        Ok(fit::of_ranges(module, claims.into_iter().map(|claim| claim.code).collect()))
    }

    /// Returns the DWARF that describes `offset`: all of it, unless a unit that lost its function
    /// claims that place too.
    pub fn part_at(&self, offset: Offset) -> Option<&Self> {
        let next = self.contested.get(self.contested.partition_point(|each| each.0.end <= offset));
        match next.filter(|each| each.0.contains(&offset)) {
            Some((_, unit, part)) => part.get_or_init(|| self.only(unit.clone()?)).as_deref(),
            None => Some(self),
        }
    }

    /// Returns the DWARF of the one unit that takes up these bytes of `.debug_info`.
    fn only(&self, unit: Range<usize>) -> Option<Box<Self>> {
        #[expect(deprecated, reason = "nothing else copies loaded sections")]
        let mut sections = self.sections.borrow(|section| *section);
        sections.debug_info = sections.debug_info.reader().range(unit).into();
        sections.debug_aranges = sections.debug_info.reader().range(0..0).into();
        Self::from_sections(Arc::new(sections), &[], self.code_start).ok().map(Box::new)
    }

    pub fn dropped_functions(&self) -> Result<Vec<DroppedFunction>> {
        dropped::find(&self.sections, &self.split)
    }

    pub fn find_frames(&self, offset: Offset) -> Result<Vec<SourceFrame>> {
        let mut frames = Vec::new();
        let mut found = self.look_up(offset)?;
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
        let mut found = self.look_up(offset)?;
        while let Some(frame) = found.next()? {
            outermost = frame.function;
        }
        Ok(outermost.map(|function| function.name.to_string_lossy().into_owned()))
    }

    pub fn find_place(&self, offset: Offset) -> Result<Option<Place<'_>>> {
        Ok(self.look_up(offset)?.next()?.map(|frame| {
            let (file, line) = position_of(&frame).unwrap_or_default();
            Place { scope: scope_of(&frame), file, line }
        }))
    }

    /// Returns the calls that were inlined at `offset`, outermost first.
    pub fn find_inlined(&self, offset: Offset) -> Result<Vec<InlinedInstance<'_>>> {
        let (mut instances, mut found) = (Vec::new(), self.look_up(offset)?);
        let mut inner = found.next()?;
        while let Some(outer) = found.next()? {
            let called_from = position_of(&outer);
            instances.extend(inner.replace(outer).map(|inner| {
                InlinedInstance {
                    scope: scope_of(&inner),
                    symbol: inner
                        .function
                        .map_or("(unnamed)".into(), |function| function.name.to_string_lossy()),
                    called_from,
                }
            }));
        }
        instances.reverse();
        Ok(instances)
    }

    pub fn find_declaration(&self, offset: Offset, scope: u64) -> Option<Declaration> {
        let unit = self.load(self.context.find_dwarf_and_unit(self.address(offset).0))?;
        self.declarations.find(&self.sections, unit, gimli::UnitOffset(scope as usize))
    }

    /// Returns the unmangled name of the inlined function with this `scope`, or else of the outermost.
    pub fn find_own_name(&self, offset: Offset, scope: Option<u64>) -> Option<String> {
        let mut frames = self.look_up(offset).ok()?;
        let outermost = std::iter::from_fn(|| frames.next().ok()?).last()?;
        let scope = scope.unwrap_or(scope_of(&outermost));
        let unit = self.load(self.context.find_dwarf_and_unit(self.address(offset).0))?;
        let name = dropped::inherited(unit, gimli::UnitOffset(scope as usize), gimli::DW_AT_name)?;
        Some(unit.attr_string(name).ok()?.to_string_lossy().into_owned())
    }

    fn look_up(&self, offset: Offset) -> Result<FrameIter<'_, Reader<'a>>> {
        self.load(self.context.find_frames(self.address(offset).0))
    }

    /// Gives a lookup the split DWARF that it asks for.
    fn load<L: LookupContinuation<Buf = Reader<'a>>>(
        &self,
        mut lookup: LookupResult<L>,
    ) -> L::Output {
        loop {
            match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    lookup = continuation.resume(self.split.find(load.dwo_id));
                }
            }
        }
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

fn scope_of(frame: &addr2line::Frame<'_, Reader<'_>>) -> u64 {
    frame.dw_die_offset.map_or(0, |entry| entry.0 as u64)
}

fn position_of<'c>(frame: &addr2line::Frame<'c, Reader<'_>>) -> Option<(&'c str, u32)> {
    let location = frame.location.as_ref()?;
    Some((location.file?, location.line.unwrap_or(0)))
}
