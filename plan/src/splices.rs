//! The map between a function's original bytes and its instrumented ones.

use wasm_tally_module::Offset;

/// The edits that turned a body into its instrumented form, by rising offset.
///
/// An edit inserts probe code, replaces one operator by another that stands for it, or inserts a copy of the code that follows.
/// Positions in the instrumented body count from its locals declaration.
#[derive(Clone, Debug)]
pub struct SpliceMap {
    body_start: Offset,
    splices: Vec<Splice>,
}

#[derive(Clone, Copy, Debug)]
struct Splice {
    original: Offset,
    /// Zero for a probe.
    removed: u32,
    position: u32,
    inserted: u32,
    is_copy: bool,
}

/// What a packed edit has for the bytes removed, if it is a copy.
const COPY: u32 = u32::MAX;

/// What a position in an instrumented body stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The original operator; for a probe, the one that it precedes.
    pub offset: Offset,
    /// Whether the code there is a probe.
    pub in_probe: bool,
    /// In a copy of a loop's body, which it is, from 1. Otherwise 0.
    pub copy: u32,
}

impl SpliceMap {
    /// Begins the map of the body at `body_start`, with no edits.
    pub fn new(body_start: Offset) -> Self {
        Self { body_start, splices: Vec::new() }
    }

    /// Records that `removed` bytes at `original` became `inserted` bytes, after all earlier edits.
    pub fn push(&mut self, original: Offset, removed: u32, inserted: u32) {
        let (is_copy, removed) = if removed == COPY { (true, 0) } else { (false, removed) };
        match self.splices.last_mut() {
            Some(last)
                if (last.original, last.removed, removed) == (original, 0, 0)
                    && !is_copy
                    && !last.is_copy =>
            {
                last.inserted += inserted
            }
            _ => {
                let (offset, position) = self.resumption(self.splices.len());
                let position = position + (original.0 - offset.0);
                self.splices.push(Splice { original, removed, position, inserted, is_copy });
            }
        }
    }

    /// Records that the `length` bytes at `original` were also inserted there.
    pub fn push_copy(&mut self, original: Offset, length: u32) {
        self.push(original, COPY, length);
    }

    /// Returns what the instrumented code at `position` stands for.
    pub fn place(&self, position: u32) -> Place {
        let passed =
            self.splices.partition_point(|splice| splice.position + splice.inserted <= position);
        let (offset, resumed, copy) = match self
            .splices
            .get(passed)
            .filter(|splice| splice.position <= position)
        {
            Some(copy) if copy.is_copy => {
                let here = self.splices[..=passed]
                    .iter()
                    .rev()
                    .take_while(|each| each.original == copy.original);
                (copy.original, copy.position, here.filter(|each| each.is_copy).count() as u32)
            }
            Some(splice) => {
                return Place { offset: splice.original, in_probe: splice.removed == 0, copy: 0 };
            }
            None => {
                let (offset, resumed) = self.resumption(passed);
                (offset, resumed, 0)
            }
        };
        Place { offset: Offset(offset.0.saturating_add(position - resumed)), in_probe: false, copy }
    }

    /// Tells whether the operator at `position` replaces an original one.
    pub fn is_replacement(&self, position: u32) -> bool {
        let passed =
            self.splices.partition_point(|splice| splice.position + splice.inserted <= position);
        self.splices
            .get(passed)
            .is_some_and(|splice| splice.position == position && splice.removed > 0)
    }

    /// Returns the position that the original operator at `offset` has moved to.
    pub fn position(&self, offset: Offset) -> u32 {
        let passed =
            self.splices.partition_point(|splice| splice.original.0 + splice.removed <= offset.0);
        let (resumed, position) = self.resumption(passed);
        position + (offset.0 - resumed.0)
    }

    /// Returns where both bodies go on after the first `count` edits.
    fn resumption(&self, count: usize) -> (Offset, u32) {
        self.splices[..count].last().map_or((self.body_start, 0), |splice| {
            (Offset(splice.original.0 + splice.removed), splice.position + splice.inserted)
        })
    }

    /// Encodes each edit as the bytes kept since the last one, removed, and inserted.
    pub fn pack(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (passed, splice) in self.splices.iter().enumerate() {
            let removed = if splice.is_copy { COPY } else { splice.removed };
            let edit = (splice.original.0 - self.resumption(passed).0.0, removed, splice.inserted);
            bytes = postcard::to_extend(&edit, bytes).expect("writing to memory cannot fail");
        }
        bytes.shrink_to_fit();
        bytes
    }

    /// Reads what [`Self::pack`] wrote, unless it is damaged.
    pub fn unpack(body_start: Offset, mut bytes: &[u8]) -> Option<Self> {
        let mut map = Self::new(body_start);
        while !bytes.is_empty() {
            let ((kept, removed, inserted), rest) =
                postcard::take_from_bytes::<(u32, u32, u32)>(bytes).ok()?;
            let (offset, position) = map.resumption(map.splices.len());
            offset.0.checked_add(kept)?.checked_add(if removed == COPY { 0 } else { removed })?;
            position.checked_add(kept)?.checked_add(inserted)?;
            map.push(Offset(offset.0 + kept), removed, inserted);
            bytes = rest;
        }
        Some(map)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_and_places_agree_around_a_probe_and_a_replacement() {
        let mut map = SpliceMap::new(Offset(100));
        map.push(Offset(104), 0, 10);
        map.push(Offset(104), 2, 3);
        let map = SpliceMap::unpack(Offset(100), &map.pack()).unwrap();

        let place = |offset, in_probe| Place { offset: Offset(offset), in_probe, copy: 0 };
        assert_eq!(
            [3, 4, 13].map(|at| map.place(at)),
            [place(103, false), place(104, true), place(104, true)]
        );
        assert_eq!([14, 17].map(|at| map.place(at)), [place(104, false), place(106, false)]);
        assert_eq!([103, 104, 106].map(|offset| map.position(Offset(offset))), [3, 14, 17]);
    }
}
