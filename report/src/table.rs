//! Columns of figures, followed by one of text.

use std::io::{self, Write};
use wasm_tally_module::Printable;

/// All columns but the last are right-aligned. The last may hold text from a module.
pub(crate) struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        Self { rows: vec![headings.into_iter().map(str::to_owned).collect()] }
    }

    pub fn add(&mut self, row: impl IntoIterator<Item = String>) {
        self.rows.push(row.into_iter().collect());
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let width_of =
            |column: usize| self.rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.rows[0].len() - 1).map(width_of).collect();
        for row in &self.rows {
            for (cell, width) in row.iter().zip(&widths) {
                write!(out, "  {cell:>width$}")?;
            }
            writeln!(out, "  {}", Printable(row[widths.len()].trim_end()))?;
        }
        Ok(())
    }
}
