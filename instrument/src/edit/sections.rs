//! Writes a module again, with entries appended to its sections.

use super::metadata::{BRANCH_HINT, read_sized};
use std::ops::Range;
use wasm_encoder::{Encode, Section, SectionId};
use wasm_tally_module::CoreModule;
use wasmparser::{BinaryReader, CustomSectionReader};

const PADDED_SIZE: usize = 5;

/// The order of sections in a module, which is not that of their ids.
const ORDER: [SectionId; 13] = {
    use SectionId::*;
    [
        Type, Import, Function, Table, Memory, Tag, Global, Export, Start, Element, DataCount,
        Code, Data,
    ]
};

fn rank(id: u8) -> usize {
    ORDER
        .iter()
        .position(|&known| known as u8 == id)
        .expect("a valid module has only known sections")
}

/// Entries for the end of each section.
#[derive(Default)]
pub(crate) struct Appendix {
    /// By [`rank`].
    entries: [(u32, Vec<u8>); ORDER.len()],
    /// Contents that take the place of the module's own, by [`rank`].
    replacements: [Option<Vec<u8>>; ORDER.len()],
    /// Whether the element segments go before the module's own instead.
    pub elements_lead: bool,
}

impl Appendix {
    /// Takes the entries of `section`.
    pub fn add(&mut self, section: &impl Section) {
        let mut encoded = Vec::new();
        section.encode(&mut encoded);
        let mut reader = BinaryReader::new(&encoded, 0);
        let count = reader
            .read_var_u32()
            .and_then(|_size| reader.read_var_u32())
            .expect("a section has a size and a count");
        self.entries[rank(section.id())] = (count, encoded[reader.current_position()..].to_vec());
    }

    /// Takes `section` in place of the module's own. The entries come after it.
    pub fn replace(&mut self, section: &impl Section) {
        let mut encoded = Vec::new();
        section.encode(&mut encoded);
        let contents = read_sized(&mut BinaryReader::new(&encoded, 0));
        self.replacements[rank(section.id())] = contents.map(<[u8]>::to_vec);
    }
}

/// A module's new bytes.
pub(crate) struct ModuleWriter {
    bytes: Vec<u8>,
    /// The contents of each section that is not a custom one.
    contents: Vec<Range<usize>>,
}

impl ModuleWriter {
    /// Writes `module` with new `bodies`, an `appendix` and `branch_hints`, and each custom section
    /// as `custom` returns it, if it does.
    pub fn write(
        module: &CoreModule<'_>,
        bodies: &[&[u8]],
        appendix: &Appendix,
        branch_hints: Option<&[u8]>,
        custom: impl Fn(&CustomSectionReader<'_>) -> Option<Vec<u8>>,
    ) -> wasmparser::Result<Self> {
        let mut writer =
            Self { bytes: wasm_encoder::Module::HEADER.to_vec(), contents: Vec::new() };
        let last_known = module.sections.iter().rposition(|section| section.custom.is_none());
        let mut next_rank = 0;
        for (position, section) in module.sections.iter().enumerate() {
            if let Some(old) = &section.custom {
                custom(old).inspect(|data| writer.add_custom(old.name(), data));
                continue;
            }
            let rank = rank(section.id);
            writer.add_missing(next_rank..rank, appendix);
            if let Some(hints) = branch_hints.filter(|_| ORDER[rank] == SectionId::Code) {
                writer.add_custom(BRANCH_HINT, hints);
            }
            writer.add_existing(&module.file[section.contents.clone()], rank, bodies, appendix)?;
            next_rank = rank + 1;
            // Some custom sections, such as the names, must stay behind all others.
            if Some(position) == last_known {
                writer.add_missing(
                    std::mem::replace(&mut next_rank, ORDER.len())..ORDER.len(),
                    appendix,
                );
            }
        }
        writer.add_missing(next_rank..ORDER.len(), appendix);
        Ok(writer)
    }

    /// Returns the contents of each section that is not a custom one.
    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.contents.iter().map(|range| &self.bytes[range.clone()])
    }

    /// Ends the module with a custom section, whose data `append` writes in place: it may be as
    /// large as the original module.
    pub fn finish_with(self, name: &str, append: impl FnOnce(Vec<u8>) -> Vec<u8>) -> Vec<u8> {
        let mut bytes = self.bytes;
        bytes.push(SectionId::Custom as u8);
        let size_field = bytes.len()..bytes.len() + PADDED_SIZE;
        bytes.resize(size_field.end, 0);
        name.encode(&mut bytes);
        let mut bytes = append(bytes);
        let size = padded(bytes.len() - size_field.end);
        bytes[size_field].copy_from_slice(&size);
        bytes
    }

    fn add_custom(&mut self, name: &str, data: &[u8]) {
        self.add(SectionId::Custom, &[&encoded(name), data]);
    }

    fn add_existing(
        &mut self,
        old: &[u8],
        rank: usize,
        bodies: &[&[u8]],
        appendix: &Appendix,
    ) -> wasmparser::Result<()> {
        let (id, (added, entries)) = (ORDER[rank], &appendix.entries[rank]);
        let old = appendix.replacements[rank].as_deref().unwrap_or(old);
        let mut reader = BinaryReader::new(old, 0);
        let count = encoded(reader.read_var_u32()? + added);
        if id == SectionId::Code {
            let sizes: Vec<_> = bodies.iter().map(|body| encoded(body.len())).collect();
            let bodies = sizes.iter().zip(bodies).flat_map(|(size, &body)| [size.as_slice(), body]);
            self.add(
                id,
                &[count.as_slice()]
                    .into_iter()
                    .chain(bodies)
                    .chain([entries.as_slice()])
                    .collect::<Vec<_>>(),
            );
        } else if *added == 0 {
            self.add(id, &[old]);
        } else if id == SectionId::Element && appendix.elements_lead {
            self.add(id, &[&count, entries, &old[reader.current_position()..]]);
        } else {
            self.add(id, &[&count, &old[reader.current_position()..], entries]);
        }
        Ok(())
    }

    fn add_missing(&mut self, ranks: Range<usize>, appendix: &Appendix) {
        for rank in ranks {
            if let (count @ 1.., entries) = &appendix.entries[rank] {
                self.add(ORDER[rank], &[&encoded(count), entries]);
            }
        }
    }

    fn add(&mut self, id: SectionId, parts: &[&[u8]]) {
        let size: usize = parts.iter().map(|part| part.len()).sum();
        self.bytes.push(id as u8);
        (size as u64).encode(&mut self.bytes);
        self.bytes.reserve(size);
        if id != SectionId::Custom {
            self.contents.push(self.bytes.len()..self.bytes.len() + size);
        }
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
    }
}

fn encoded(value: impl Encode) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(&mut bytes);
    bytes
}

/// Encodes a size in LEB128 at its full width, for which room can be left before it is known.
fn padded(size: usize) -> [u8; PADDED_SIZE] {
    std::array::from_fn(|place| {
        (size >> (7 * place)) as u8 & 0x7f | u8::from(place + 1 < PADDED_SIZE) << 7
    })
}
