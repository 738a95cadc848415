//! Coverage as an lcov tracefile, which lcov 1 reads and lcov 2 finds consistent.

use crate::analysis::{FileCoverage, Hits};
use crate::numbers::counted;
use crate::{Coverage, Error};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{self, Write};
use wasm_tally_module::Printable;

impl Coverage {
    /// Writes function, branch and line records, for `genhtml` and coverage services. The lines that spans ran
    /// stand under their names, as those of tests.
    ///
    /// `genhtml` copies each file that is named, and the names come from a module. So a file that exists
    /// outside the folders of [`SourceFiles`](crate::SourceFiles) and their repositories is left out.
    ///
    /// # Errors
    ///
    /// Fails if no file is left to report on, or if `out` fails.
    pub fn write_lcov(&self, out: &mut dyn Write) -> Result<(), Error> {
        self.check_has_files()?;
        if self.files.values().all(|file| file.is_foreign) {
            return Err(Error::Missing(self.describe_withheld().unwrap_or_default()));
        }
        let mut tests = TestNames::default();
        for file in self.records().filter(|file| !file.is_foreign) {
            let (path, mut rest) = (file.exported_path.to_string_lossy(), file.lines.clone());
            for (name, lines) in share_out(&file, &mut rest) {
                writeln!(out, "TN:{}\nSF:{}", tests.of(name), Printable(&path))?;
                write_lines(out, &lines)?;
            }
            writeln!(out, "TN:\nSF:{}", Printable(&path))?;
            write_functions(out, &file)?;
            write_branches(out, &file)?;
            write_lines(out, &rest)?;
        }
        Ok(())
    }

    /// Says which files [`Self::write_lcov`] leaves out, if any.
    pub fn describe_withheld(&self) -> Option<String> {
        let withheld: Vec<_> = self.files.values().filter(|file| file.is_foreign).collect();
        let example = withheld.first()?.exported_path.display();
        Some(format!(
            "{} outside the repository and left out, such as {example}; to keep sources there, name their folder with --source-dir",
            counted(withheld.len() as u64, "file is", "files are")
        ))
    }
}

/// lcov allows only letters, digits and underscores, so names that differ otherwise get a number.
#[derive(Default)]
struct TestNames {
    of_span: HashMap<String, String>,
    taken: HashSet<String>,
}

impl TestNames {
    fn of(&mut self, span: &str) -> &str {
        self.of_span.entry(span.to_owned()).or_insert_with(|| {
            let mut name = span.replace(|each: char| !each.is_ascii_alphanumeric(), "_");
            while name.is_empty() || !self.taken.insert(name.clone()) {
                name += &format!("_{}", self.taken.len());
            }
            name
        })
    }
}

/// Returns the runs to list under each span, and takes them from `rest`, since readers add a file's records up.
/// Spans that nest have the same runs, so they get one each, and their share of the others.
fn share_out<'a>(
    file: &'a FileCoverage,
    rest: &mut BTreeMap<u32, u64>,
) -> BTreeMap<&'a str, BTreeMap<u32, u64>> {
    let mut listed = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (line, spans) in file.spans_by_line() {
        let Some(left) = rest.get_mut(&line) else { continue };
        let further = |runs: u64| u128::from(runs.saturating_sub(1));
        let wanted: u128 = spans.iter().map(|each| further(each.1)).sum();
        let granted = wanted.min(left.saturating_sub(spans.len() as u64).into());
        for (name, runs) in spans {
            let share = 1 + (further(runs) * granted / wanted.max(1)) as u64;
            *left = left.saturating_sub(share);
            listed.entry(name).or_default().insert(line, share);
        }
    }
    listed
}

fn write_lines(out: &mut dyn Write, lines: &BTreeMap<u32, u64>) -> io::Result<()> {
    lines.iter().try_for_each(|(line, count)| writeln!(out, "DA:{line},{count}"))?;
    let Hits { hit, found } = Hits::among(lines.values());
    writeln!(out, "LF:{found}\nLH:{hit}\nend_of_record")
}

fn write_functions(out: &mut dyn Write, file: &FileCoverage) -> io::Result<()> {
    let (places, mut taken, mut entries) = (place_functions(file), HashSet::new(), Vec::new());
    for ((line, name), count) in &file.functions {
        let Some(place) = places.get(line) else { continue };
        // Readers know a function by its name alone, and end the name at a comma.
        let mut name = Printable(name).to_string().replace(',', ";");
        if place != line {
            name += &format!("@{line}");
        }
        while name.is_empty() || !taken.insert(name.clone()) {
            name += &format!("@{line}");
        }
        writeln!(out, "FN:{place},{name}")?;
        entries.push((count, name));
    }
    entries.iter().try_for_each(|(count, name)| writeln!(out, "FNDA:{count},{name}"))?;
    let Hits { hit, found } = Hits::among(entries.iter().map(|(count, _)| *count));
    writeln!(out, "FNF:{found}\nFNH:{hit}")
}

/// Returns the line at which to list the functions that begin at each line.
///
/// lcov 2 takes a function to reach up to the next, and refuses one that never ran if a line there
/// did, as happens after a closure. Functions that share a line count as one that ran if any did.
/// So such a function is listed at the line of the nearest that ran, if there is one.
fn place_functions(file: &FileCoverage) -> BTreeMap<u32, u32> {
    let starts: BTreeSet<u32> = file.functions.keys().map(|&(line, _)| line).collect();
    let entered = file.functions.iter().filter(|&(_, &count)| count > 0);
    let entered: BTreeSet<u32> = entered.map(|(&(line, _), _)| line).collect();
    let ran: BTreeSet<u32> =
        file.lines.iter().filter(|&(_, &count)| count > 0).map(|(&line, _)| line).collect();
    let (mut places, mut next) = (BTreeMap::new(), u32::MAX);
    for &line in starts.iter().rev() {
        if entered.contains(&line) || ran.range(line..next).next().is_none() {
            places.insert(line, line);
            next = line;
        } else if let Some(&place) = entered.range(..line).next_back().or(entered.first()) {
            places.insert(line, place);
        }
    }
    places
}

/// lcov 2 refuses a line that ran if none of its branches did, even with counts of 0. That happens
/// where a closure or a later operand on the line never ran, and those branches are left out.
fn write_branches(out: &mut dyn Write, file: &FileCoverage) -> io::Result<()> {
    let has_run = |arms: &[u64]| arms.iter().any(|&count| count > 0);
    let evaluated: HashSet<u32> = file
        .branches
        .iter()
        .filter(|(_, arms)| has_run(arms))
        .map(|(&(line, _), _)| line)
        .collect();
    let listed = || {
        file.branches
            .iter()
            .filter(|((line, _), _)| evaluated.contains(line) || file.lines[line] == 0)
    };
    for ((line, branch), arms) in listed() {
        let has_run = has_run(arms);
        for (arm, count) in arms.iter().enumerate() {
            let count = if has_run { count.to_string() } else { "-".to_owned() };
            writeln!(out, "BRDA:{line},{branch},{arm},{count}")?;
        }
    }
    let Hits { hit, found } = Hits::among(listed().flat_map(|(_, arms)| arms));
    writeln!(out, "BRF:{found}\nBRH:{hit}")
}
