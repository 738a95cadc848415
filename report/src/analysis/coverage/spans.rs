//! Which spans, such as tests, ran a line.

use super::{Coverage, FileCoverage};
use crate::Error;
use std::collections::BTreeMap;
use std::path::Path;

impl FileCoverage {
    /// Returns, for each line that any span ran, the names of those with its runs in each.
    pub fn spans_by_line(&self) -> BTreeMap<u32, Vec<(&str, u64)>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (name, lines) in &self.spans {
            lines
                .iter()
                .for_each(|(&line, &runs)| all.entry(line).or_default().push((&**name, runs)));
        }
        all
    }
}

impl Coverage {
    /// Returns the runs of a `line` in all, and those in the spans of each name that ran it. `file` may be the end of a path.
    ///
    /// # Errors
    ///
    /// Fails if that is not one file, or if the line has no code.
    pub fn covered_by(&self, file: &Path, line: u32) -> Result<(u64, Vec<(String, u64)>), Error> {
        let whole = std::path::absolute(file).ok();
        let mut files =
            Vec::from_iter(self.files.iter().filter(|(path, _)| Some(*path) == whole.as_ref()));
        if files.is_empty() {
            files.extend(self.files.iter().filter(|(path, _)| path.ends_with(file)));
        }
        let (shown, hidden) = (file.display(), self.describe_hidden().unwrap_or_default());
        let found = match files[..] {
            [(_, found)] => found.completed(),
            [] => {
                return Err(Error::Missing(
                    format!("no code is of a file {shown}. {hidden}").trim_end().to_owned(),
                ));
            }
            [(first, _), (second, _), ..] => {
                let [first, second] = [first, second].map(|path| path.display());
                return Err(Error::Missing(format!(
                    "{shown} fits both {first} and {second}; give more of its path"
                )));
            }
        };
        let Some(&runs) = found.lines.get(&line) else {
            let nearest = found.lines.keys().min_by_key(|other| other.abs_diff(line));
            let hint = nearest
                .map(|other| format!("; the nearest that has is {other}"))
                .unwrap_or_default();
            return Err(Error::Missing(format!("line {line} of {shown} has no code{hint}")));
        };
        Ok((
            runs,
            found
                .spans
                .into_iter()
                .filter_map(|(name, lines)| Some((name, *lines.get(&line)?)))
                .collect(),
        ))
    }
}
