//! The checks by which lcov 2 refuses a tracefile as inconsistent, as its `lcovutil.pm` has them.

use std::collections::{BTreeMap, HashMap};

#[track_caller]
pub fn assert_consistent(lcov: &str) {
    assert!(lcov.contains("end_of_record"));
    // It checks the sum of a file's records.
    let mut files = BTreeMap::<_, String>::new();
    for record in lcov.split_terminator("end_of_record\n") {
        let file = record.lines().find(|line| line.starts_with("SF:")).unwrap();
        *files.entry(file).or_default() += record;
    }
    for (file, records) in &files {
        let rows = |tag: &'static str| {
            records.lines().filter_map(move |line| line.strip_prefix(tag)?.split_once(','))
        };
        let mut lines = BTreeMap::<u32, bool>::new();
        for (line, runs) in rows("DA:") {
            *lines.entry(line.parse().unwrap()).or_default() |= runs != "0";
        }

        let mut branches = BTreeMap::<u32, bool>::new();
        for (line, rest) in rows("BRDA:") {
            *branches.entry(line.parse().unwrap()).or_default() |=
                !(rest.ends_with(",-") || rest.ends_with(",0"));
        }
        for (line, is_taken) in branches {
            assert_eq!(lines.get(&line), Some(&is_taken), "{file}:{line} and its branches");
        }

        // Functions at one line are one function, which reaches up to the next.
        let entries: HashMap<_, _> =
            rows("FNDA:").map(|(count, name)| (name, count != "0")).collect();
        assert_eq!(entries.len(), rows("FN:").count(), "{file} has a name twice");
        let mut functions = BTreeMap::<u32, bool>::new();
        for (line, name) in rows("FN:") {
            *functions.entry(line.parse().unwrap()).or_default() |= entries[name];
        }
        let ends = functions.keys().skip(1).chain(&[u32::MAX]);
        for ((&start, &is_entered), &end) in functions.iter().zip(ends) {
            let has_run = lines.range(start..end).map(|(_, &has_run)| has_run).max();
            assert_eq!(has_run, Some(is_entered), "{file}: the function at line {start}");
        }
    }
}
