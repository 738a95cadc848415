//! A Markdown table with a row for each program.

use std::fmt;

#[derive(Clone, Copy)]
pub enum Cell {
    Ratio(f64),
    Seconds(f64),
    Millions(u64),
    Megabytes(u64),
    Rate(f64),
    Missing,
}

pub struct Table {
    title: &'static str,
    columns: Vec<String>,
    rows: Vec<(String, Vec<Cell>)>,
}

impl Table {
    pub fn new(title: &'static str, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { title, columns: columns.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Adds a row, and shows it on standard error as a sign of progress.
    pub fn add(&mut self, program: &str, cells: impl IntoIterator<Item = Cell>) {
        let cells: Vec<_> = cells.into_iter().collect();
        eprintln!("{}: {}", self.title, row(program, &cells));
        self.rows.push((program.to_owned(), cells));
    }

    /// Returns the geometric mean of a column's ratios.
    fn mean(&self, column: usize) -> Cell {
        let logarithm = |(_, cells): &(_, Vec<Cell>)| match cells[column] {
            Cell::Ratio(ratio) => Some(ratio.ln()),
            _ => None,
        };
        match &self.rows.iter().filter_map(logarithm).collect::<Vec<_>>()[..] {
            [] => Cell::Missing,
            all => Cell::Ratio((all.iter().sum::<f64>() / all.len() as f64).exp()),
        }
    }
}

fn row(first: &str, cells: &[impl fmt::Display]) -> String {
    cells.iter().fold(format!("| {first} |"), |row, cell| format!("{row} {cell} |"))
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Ratio(ratio) => write!(f, "{ratio:.3}"),
            Self::Seconds(seconds) => write!(f, "{seconds:.2} s"),
            Self::Millions(count) => write!(f, "{:.0} M", count as f64 / 1e6),
            Self::Megabytes(bytes) => write!(f, "{:.1} MB", bytes as f64 / 1e6),
            Self::Rate(rate) => write!(f, "{rate:.0}"),
            Self::Missing => f.write_str("-"),
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n\n{}", self.title, row("program", &self.columns))?;
        writeln!(f, "{}", row("---", &vec!["---"; self.columns.len()]))?;
        self.rows.iter().try_for_each(|(program, cells)| writeln!(f, "{}", row(program, cells)))?;
        let means: Vec<_> = (0..self.columns.len()).map(|column| self.mean(column)).collect();
        if means.iter().any(|mean| matches!(mean, Cell::Ratio(_))) {
            writeln!(f, "{}", row("geometric mean", &means))?;
        }
        Ok(())
    }
}
