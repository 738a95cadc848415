//! A module's memory as its data segments leave it.

use crate::constants::constant;
use crate::core_module::CoreModule;
use crate::error::MAX_FILE_SIZE;
use std::ops::Range;
use wasmparser::DataKind;

/// The first memory.
pub struct Image {
    bytes: Vec<u8>,
    /// What the segments cover. The linker leaves out runs of zeros.
    filled: Vec<Range<usize>>,
}

impl Image {
    /// Returns nothing if its segments are not at constant addresses, or it has none.
    pub fn of(module: &CoreModule<'_>) -> Option<Self> {
        let mut segments = Vec::new();
        for segment in module.data_segments() {
            if let DataKind::Active { memory_index: 0, offset_expr } = &segment.kind {
                let start = usize::try_from(constant(offset_expr)?).ok()?;
                segments.push((start..start.checked_add(segment.data.len())?, segment.data));
            }
        }
        let end = segments
            .iter()
            .map(|(range, _)| range.end)
            .max()
            .filter(|&end| end as u64 <= MAX_FILE_SIZE)?;
        // The last word may end in zeros that no segment has.
        let mut bytes = vec![0; end + 8];
        segments.iter().for_each(|(range, data)| bytes[range.clone()].copy_from_slice(data));
        Some(Self { bytes, filled: segments.into_iter().map(|(range, _)| range).collect() })
    }

    /// Returns the addresses that the segments cover, in steps of `size`, to which they are aligned.
    pub fn addresses(&self, size: usize) -> impl Iterator<Item = usize> {
        self.filled
            .iter()
            .flat_map(move |range| (range.start / size * size..range.end).step_by(size))
    }

    /// Returns the aligned addresses at which a word that is not zero has this `value`.
    pub fn find_words(&self, value: u64) -> impl Iterator<Item = usize> {
        self.addresses(8)
            .filter(move |&address| self.array(address).map(u64::from_le_bytes) == Some(value))
    }

    /// Returns the bytes from `address` on.
    pub fn from(&self, address: usize) -> Option<&[u8]> {
        self.bytes.get(address..)
    }

    /// Reads 32 bits.
    pub fn u32(&self, address: usize) -> Option<u32> {
        self.array(address).map(u32::from_le_bytes)
    }

    /// Reads a pointer or a length. Go gives them 64 bits, of which a memory needs 32.
    pub fn word(&self, address: usize) -> Option<usize> {
        u32::try_from(u64::from_le_bytes(self.array(address)?)).ok().map(|word| word as usize)
    }

    /// Reads text that ends in a zero.
    pub fn text(&self, address: usize) -> Option<&str> {
        std::ffi::CStr::from_bytes_until_nul(self.from(address)?).ok()?.to_str().ok()
    }

    fn array<const N: usize>(&self, address: usize) -> Option<[u8; N]> {
        self.from(address)?.first_chunk().copied()
    }
}
