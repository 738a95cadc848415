//! Coverage as an lcov tracefile.

use super::{Coverage, FileCoverage};
use crate::Error;
use std::collections::HashSet;
use std::io::{self, Write};
use wasm_tally_module::internal::Printable;

impl Coverage {
    /// Writes function, branch and line records, for `genhtml` and coverage services.
    ///
    /// # Errors
    ///
    /// Fails if no file is left to report on, or if `out` fails.
    pub fn write_lcov(&self, out: &mut dyn Write) -> Result<(), Error> {
        self.check_has_files()?;
        for file in self.files.values().filter(|file| !file.lines.is_empty()) {
            writeln!(out, "TN:\nSF:{}", Printable(&file.exported_path.to_string_lossy()))?;
            write_records(out, file)?;
        }
        Ok(())
    }
}

fn write_records(out: &mut dyn Write, file: &FileCoverage) -> io::Result<()> {
    let [lines, functions, branches] = file.hits();
    let (mut taken, mut entries) = (HashSet::new(), Vec::new());
    for ((line, name), count) in &file.functions {
        // Readers know a function by its name alone, and end the name at a comma.
        let mut name = Printable(name).to_string().replace(',', ";");
        while name.is_empty() || !taken.insert(name.clone()) {
            name += &format!("@{line}");
        }
        writeln!(out, "FN:{line},{name}")?;
        entries.push((count, name));
    }
    entries.iter().try_for_each(|(count, name)| writeln!(out, "FNDA:{count},{name}"))?;
    writeln!(out, "FNF:{}\nFNH:{}", functions.found, functions.hit)?;

    for ((line, branch), arms) in &file.branches {
        let has_run = arms.iter().any(|&count| count > 0);
        for (arm, count) in arms.iter().enumerate() {
            let count = if has_run { count.to_string() } else { "-".to_owned() };
            writeln!(out, "BRDA:{line},{branch},{arm},{count}")?;
        }
    }
    writeln!(out, "BRF:{}\nBRH:{}", branches.found, branches.hit)?;

    file.lines.iter().try_for_each(|(line, count)| writeln!(out, "DA:{line},{count}"))?;
    writeln!(out, "LF:{}\nLH:{}\nend_of_record", lines.found, lines.hit)
}
