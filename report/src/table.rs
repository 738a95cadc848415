//! Columns of figures, followed by one of text.

use crate::Terminal;
use crate::numbers::grouped;
use crate::terminal::{join_path, shorten, style};
use anstyle::Style;
use std::collections::HashMap;
use std::io::{self, Write};
use wasm_tally_module::Printable;

/// In a terminal that leaves less for the text, rows wrap instead.
const LEAST_TEXT_WIDTH: usize = 16;

/// All columns but the last are right-aligned. The last may hold text from a module.
pub(crate) struct Table {
    rows: Vec<(Style, Vec<String>)>,
    /// The frames of each row that ends in a call path, by its position.
    paths: HashMap<usize, Vec<String>>,
}

impl Table {
    pub fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        let headings = headings.into_iter().map(|heading| Printable(heading).to_string());
        Self { rows: vec![(style::ASIDE, headings.collect())], paths: HashMap::new() }
    }

    pub fn add(&mut self, row: impl IntoIterator<Item = String>) {
        self.add_styled(style::PLAIN, row);
    }

    pub fn add_styled(&mut self, style: Style, row: impl IntoIterator<Item = String>) {
        self.rows.push((style, row.into_iter().collect()));
    }

    /// Adds a row that ends in a call path, whose `frames` are outermost first.
    pub fn add_path(&mut self, figures: impl IntoIterator<Item = String>, frames: Vec<String>) {
        self.paths.insert(self.rows.len(), frames);
        self.add(figures.into_iter().chain([String::new()]));
    }

    pub fn write(&self, out: &mut dyn Write, terminal: Terminal) -> io::Result<()> {
        let width_of =
            |column: usize| self.rows.iter().map(|row| row.1[column].len()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.rows[0].1.len() - 1).map(width_of).collect();
        let taken = widths.iter().map(|width| width + 2).sum::<usize>() + 2;
        let room =
            terminal.columns.unwrap_or(usize::MAX).saturating_sub(taken).max(LEAST_TEXT_WIDTH);
        for (position, (style, row)) in self.rows.iter().enumerate() {
            let figures: String =
                row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:>width$}")).collect();
            let text = match self.paths.get(&position) {
                Some(frames) => join_path(frames, room),
                None => Printable(row[widths.len()].trim_end()).to_string(),
            };
            let line = format!("{figures}  {}", shorten(&text, room));
            writeln!(out, "{}", terminal.paint(*style, &line))?;
        }
        Ok(())
    }
}

/// A heading for the first `top` of some `rows`.
pub(crate) struct Section<'a> {
    pub title: &'a str,
    pub note: &'a str,
    pub rows: usize,
    pub top: Option<usize>,
}

impl Section<'_> {
    /// Writes the heading and `table`, unless it has no rows.
    pub fn write(&self, out: &mut dyn Write, terminal: Terminal, table: &Table) -> io::Result<()> {
        let rows = grouped(self.rows as u64);
        let extent = match self.top {
            _ if self.rows == 0 => return Ok(()),
            Some(0) => return Ok(()),
            Some(top) if top < self.rows => format!("{top} of {rows}"),
            _ => format!("all {rows}"),
        };
        let note = terminal.paint(style::ASIDE, &format!("({extent}; {})", self.note));
        writeln!(out, "\n{} {note}", terminal.paint(style::TITLE, self.title))?;
        table.write(out, terminal)
    }
}
