//! Reads `co_linetable`, as CPython's `InternalDocs/code_objects.md` describes it.

/// Returns the line of the instruction at `offset`, in bytes.
pub(super) fn find(table: &[u8], first_line: u32, offset: u32) -> Option<u32> {
    const NO_LOCATION: u8 = 15;
    let (mut line, mut end) = (first_line, 0);
    // Only the first byte of an entry has its top bit set.
    for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
        let form = (entry[0] >> 3) & 15;
        line = line.checked_add_signed(match form {
            10..=12 => i32::from(form) - 10,
            13 | 14 => signed(&entry[1..]),
            _ => 0,
        })?;
        end += 2 * (u32::from(entry[0] & 7) + 1);
        if offset < end {
            return (form != NO_LOCATION).then_some(line);
        }
    }
    None
}

/// Six bits to a byte, the lowest first. The lowest of all is the sign.
fn signed(bytes: &[u8]) -> i32 {
    let length = 1 + bytes.iter().take_while(|&&byte| byte & 64 != 0).count();
    let bits =
        bytes.iter().take(length).rev().fold(0_u32, |bits, &byte| bits << 6 | u32::from(byte & 63));
    (bits >> 1).cast_signed() * if bits & 1 == 0 { 1 } else { -1 }
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_go_back_and_forth_and_may_be_missing() {
        // The same line, two on, 100 on, none, and 3 back.
        let table = [0x81, 0x00, 0xe0, 4, 9, 0xe8, 0x48, 0x03, 0xf8, 0xf0, 0x07, 0, 1, 1];
        let lines = [0, 2, 4, 6, 8, 10, 12].map(|offset| super::find(&table, 5, offset));
        assert_eq!(lines, [Some(5), Some(5), Some(7), Some(107), None, Some(104), None]);
    }
}
