//! A Markdown table with a row for each program.

use std::fmt;

#[derive(Clone, Copy)]
pub enum Cell {
    Ratio(f64),
    Seconds(f64),
    Milliseconds(f64),
    Nanoseconds(f64),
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

    /// Returns the geometric mean of a column's ratios, with its standard error over the programs.
    fn mean(&self, column: usize) -> Option<String> {
        let logarithm = |(_, cells): &(_, Vec<Cell>)| match cells[column] {
            Cell::Ratio(ratio) => Some(ratio.ln()),
            _ => None,
        };
        let all: Vec<_> = self.rows.iter().filter_map(logarithm).collect();
        let count = all.len() as f64;
        let mean = all.iter().copied().reduce(|a, b| a + b)? / count;
        let variance =
            all.iter().map(|each| (each - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
        Some(format!("{:.3} ± {:.3}", mean.exp(), mean.exp() * (variance / count).sqrt()))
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
            Self::Milliseconds(time) => write!(f, "{time:.0} ms"),
            Self::Nanoseconds(time) => write!(f, "{time:.1} ns"),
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
        if means.iter().any(Option::is_some) {
            let means: Vec<_> = means.iter().map(|mean| mean.as_deref().unwrap_or("-")).collect();
            writeln!(f, "{}", row("geometric mean", &means))?;
        }
        Ok(())
    }
}
