//! Finds the cells that an instance may have written, without looking at the rest.
//!
//! A large module has megabytes of counters, of which one request uses a few pages. A page that was
//! never touched is neither in memory nor in swap, and Linux says which those are.

use std::ops::Range;

/// For fewer, asking costs more than reading them all.
const LEAST_CELLS: u32 = 8192;
/// The cells of a cache line.
const LINE: usize = 8;

/// Returns rising ranges, outside which the first `cells` cells of the memory at `start` are zero.
pub(crate) fn touched_cells(start: *const u8, cells: u32) -> Vec<Range<u32>> {
    let found = (cells >= LEAST_CELLS).then(|| ask_the_kernel(start.addr(), cells)).flatten();
    found.unwrap_or_else(|| std::iter::once(0..cells).collect())
}

/// Narrows a `range` of `cells` down to the cache lines that are not all zeros.
pub(crate) fn lines_in_use(
    cells: &[[u8; 8]],
    range: Range<u32>,
) -> impl Iterator<Item = Range<u32>> {
    let (lines, rest) = cells[range.start as usize..range.end as usize].as_chunks::<LINE>();
    let is_used = |line: &[[u8; 8]; LINE]| {
        line.iter().fold(0, |any, &cell| any | u64::from_ne_bytes(cell)) != 0
    };
    let used = (range.start..).step_by(LINE).zip(lines).filter(move |(_, line)| is_used(line));
    used.map(|(first, _)| first..first + LINE as u32)
        .chain(std::iter::once(range.end - rest.len() as u32..range.end))
}

/// See "Examining Process Page Tables" in the kernel's guide.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn ask_the_kernel(start: usize, cells: u32) -> Option<Vec<Range<u32>>> {
    use std::fs::File;
    use std::os::unix::fs::FileExt;
    use std::sync::LazyLock;

    const PRESENT_OR_SWAPPED: u64 = 0b11 << 62;
    static PAGEMAP: LazyLock<Option<(File, u32)>> =
        LazyLock::new(|| Some((File::open("/proc/self/pagemap").ok()?, std::process::id())));

    // After a fork, the file still describes the parent.
    let (pagemap, _) = PAGEMAP.as_ref().filter(|(_, owner)| *owner == std::process::id())?;
    // SAFETY: it only reads a constant of the system.
    let page = usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok()?;
    let per_page = Some(page as u32 / 8).filter(|_| start.is_multiple_of(page))?;
    let mut entries = vec![[0; 8]; cells.div_ceil(per_page) as usize];
    pagemap.read_exact_at(entries.as_flattened_mut(), (start / page * 8) as u64).ok()?;
    let pages = (0..).step_by(per_page as usize).zip(entries);
    let touched = pages.filter(|&(_, entry)| u64::from_ne_bytes(entry) & PRESENT_OR_SWAPPED != 0);
    Some(touched.map(|(first, _)| first..cells.min(first + per_page)).collect())
}

#[cfg(not(target_os = "linux"))]
fn ask_the_kernel(_: usize, _: u32) -> Option<Vec<Range<u32>>> {
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use wasmtime::{Memory, MemoryType, Store};

    #[test]
    fn untouched_pages_are_left_out_and_written_ones_are_not() {
        let mut store = Store::<()>::default();
        let memory = Memory::new(&mut store, MemoryType::new(1024, None)).unwrap();
        let (cells, written) = (8_000_000, [0, 4_000_001, 7_999_999]);
        written.iter().for_each(|&cell| memory.data_mut(&mut store)[cell as usize * 8] = 1);

        let touched = touched_cells(memory.data_ptr(&store), cells);
        assert!(written.iter().all(|cell| touched.iter().any(|range| range.contains(cell))));
        // Each write may bring in a huge page.
        assert!(touched.iter().map(Range::len).sum::<usize>() <= 3 << 18);
    }
}
