//! One line of a dump that a module wrote itself. See `docs/instrumented-modules.md`.

use crate::Error;
use wasm_tally_plan::parts::own_dump::{DIGIT_BITS, DIGITS, MARKER, VERSION};

/// What the lines of one dump have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct DumpKey {
    pub module: u64,
    pub instance: u64,
    /// Which of the instance's dumps it is, from 1.
    pub sequence: u64,
    /// A hash of its contents.
    pub digest: u64,
}

pub(super) enum Line {
    Whole {
        key: DumpKey,
        position: u64,
        numbers: Vec<u64>,
        is_last: bool,
    },
    /// With the key that it seems to have.
    Damaged(Option<DumpKey>),
}

/// Returns the lines of dumps in `text`, wherever they begin. Those of a later release are errors.
pub(super) fn find_all(text: &str) -> impl Iterator<Item = Result<Line, Error>> {
    text.split(MARKER).skip(1).map(parse)
}

/// Reads what follows a marker.
fn parse(text: &str) -> Result<Line, Error> {
    let Some((version, rest)) = text.split_once(':') else { return Ok(Line::Damaged(None)) };
    let mut rest = rest.as_bytes();
    let numbers = Vec::from_iter(std::iter::from_fn(|| take_number(&mut rest)));
    let [module, instance, sequence, digest, ref contents @ ..] = numbers[..] else {
        return Ok(Line::Damaged(None));
    };
    let key = DumpKey { module, instance, sequence, digest };
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(MARKER.as_bytes());
    checksum.update(&text.as_bytes()[..text.len() - rest.len()]);
    let stated = rest.strip_prefix(b":").and_then(|mut rest| take_number(&mut rest));
    let is_intact = stated == Some(checksum.finalize().into());
    Ok(match (version.parse(), contents) {
        (Ok(found), _) if is_intact && found > VERSION => {
            return Err(Error::newer("dump", found, VERSION));
        }
        (Ok(VERSION), &[position, ref numbers @ .., last]) if is_intact => {
            Line::Whole { key, position, numbers: numbers.to_vec(), is_last: last != 0 }
        }
        _ => Line::Damaged(Some(key)),
    })
}

/// Takes a number from the front of `text`, if one is there.
fn take_number(text: &mut &[u8]) -> Option<u64> {
    const MORE: u8 = 1 << DIGIT_BITS;
    const VALUES: [Option<u8>; 256] = {
        let (mut values, mut value) = ([None; 256], 0);
        while value < DIGITS.len() {
            values[DIGITS[value] as usize] = Some(value as u8);
            value += 1;
        }
        values
    };
    let mut number = 0;
    for (place, &byte) in (0..).zip(*text) {
        let digit = VALUES[usize::from(byte)]?;
        number |= u64::from(digit % MORE).checked_shl(place * DIGIT_BITS)?;
        if digit < MORE {
            *text = &text[place as usize + 1..];
            return Some(number);
        }
    }
    None
}
