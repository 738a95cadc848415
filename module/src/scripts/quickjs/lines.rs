//! Reads `pc2line_buf`, as `find_line_num` in `quickjs.c` does.

use crate::scripts::Value;
use wasmparser::BinaryReader;

/// Plans store it by position.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    /// The table begins with the function's line and column, and has columns. QuickJS since 2025.
    Headed,
    /// It has only lines. QuickJS before that.
    Lines,
    /// It has columns. quickjs-ng.
    Columns,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Headed, Self::Lines, Self::Columns];

    /// Returns how far the table's length lies after the file's name.
    pub fn table_offset(self) -> i32 {
        8 + 4 * self as i32
    }
}

/// Reads the line at the head of a `table`: up to three bytes of LEB128, counting from 0.
pub(super) fn first_line(table: &Value) -> Value {
    let number = (0..3).rev().fold(Value::from(0), |higher, at| {
        (table.byte(at) & 127) + (table.byte(at) & 128).choose(higher * 128, 0)
    });
    number + 1
}

/// Returns the line of the instruction at `offset`.
pub(super) fn find(format: Format, table: &[u8], first_line: u32, offset: u32) -> Option<u32> {
    let (mut reader, mut line, mut start) = (BinaryReader::new(table, 0), first_line, 0_u32);
    if format == Format::Headed {
        reader.read_var_u32().and(reader.read_var_u32()).ok()?;
    }
    while let Ok(code) = reader.read_u8() {
        let (bytes, lines) = match code.checked_sub(1) {
            Some(both) => (u32::from(both / 5), i32::from(both % 5) - 1),
            None => (reader.read_var_u32().ok()?, zigzag(reader.read_var_u32().ok()?)),
        };
        if format != Format::Lines {
            reader.read_var_u32().ok()?;
        }
        start = start.checked_add(bytes)?;
        if offset < start {
            break;
        }
        line = line.checked_add_signed(lines)?;
    }
    Some(line).filter(|&line| line > 0)
}

fn zigzag(bits: u32) -> i32 {
    (bits >> 1).cast_signed() ^ -(bits & 1).cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_the_same_lines() {
        // Two lines on after 3 bytes, and 9 back after 200 more.
        let tables: [&[u8]; 3] =
            [&[19, 0, 19, 4, 0, 200, 1, 17, 3], &[19, 0, 200, 1, 17], &[19, 4, 0, 200, 1, 17, 3]];
        for (format, table) in Format::ALL.into_iter().zip(tables) {
            let lines = [2, 3, 202, 203].map(|offset| find(format, table, 20, offset));
            assert_eq!(lines, [20, 22, 22, 13].map(Some));
        }
    }
}
