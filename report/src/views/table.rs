//! Columns of figures, followed by one of text.

use super::terminal::{Terminal, join_path, shorten, style};
use crate::numbers::grouped;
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
            writeln!(
                out,
                "{}",
                terminal.paint(*style, if text.is_empty() { &figures } else { &line })
            )?;
        }
        Ok(())
    }
}

/// How many rows a list has room for, and how wide they may be.
#[derive(Clone, Copy, Default)]
pub(crate) struct Layout {
    pub top: Option<usize>,
    pub terminal: Terminal,
}

impl Layout {
    /// Returns the first of `rows`.
    pub fn cut<T>(self, rows: &[T]) -> &[T] {
        &rows[..self.top.map_or(rows.len(), |top| top.min(rows.len()))]
    }

    /// Writes a title with a note, and a table to which `add` adds each of the first `rows`, if there is any.
    pub fn write_list<'h, T>(
        self,
        out: &mut dyn Write,
        [title, note]: [&str; 2],
        headings: impl IntoIterator<Item = &'h str>,
        rows: &[T],
        mut add: impl FnMut(&mut Table, &T),
    ) -> io::Result<()> {
        let (all, mut table) = (grouped(rows.len() as u64), Table::new(headings));
        let extent = match self.cut(rows).len() {
            0 => return Ok(()),
            shown if shown < rows.len() => format!("{shown} of {all}"),
            _ => format!("all {all}"),
        };
        self.cut(rows).iter().for_each(|row| add(&mut table, row));
        let note = self.terminal.paint(style::ASIDE, &format!("({extent}; {note})"));
        writeln!(out, "\n{} {note}", self.terminal.paint(style::TITLE, title))?;
        table.write(out, self.terminal)
    }
}
