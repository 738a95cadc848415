//! Finds each binary's counterpart in another recording.

use crate::Source;

/// Returns the positions of each pair among the `binaries` of two recordings.
///
/// They are paired by their contents, then by their file's name, then by the first word of that.
/// If each side has only one, those are a pair.
pub fn pair_binaries(binaries: [Vec<&Source>; 2]) -> Vec<[usize; 2]> {
    if binaries.iter().all(|side| side.len() == 1) {
        return vec![[0, 0]];
    }
    let keys: [fn(&Source) -> &str; 3] = [
        |source| &source.sha256,
        Source::file_name,
        // Bundlers put a hash in the name.
        |source| source.file_name().split(['-', '.', '#']).next().unwrap_or_default(),
    ];
    let mut pairs = Vec::<[usize; 2]>::new();
    for key in keys {
        for wanted in binaries[1].iter().map(|source| key(source)) {
            let [old, new] = [0, 1].map(|side| {
                let free = (0..binaries[side].len())
                    .filter(|&at| pairs.iter().all(|pair| pair[side] != at));
                free.filter(|&at| key(binaries[side][at]) == wanted).collect::<Vec<_>>()
            });
            if let ([old], [new]) = (&old[..], &new[..]) {
                pairs.push([*old, *new]);
            }
        }
    }
    pairs
}
