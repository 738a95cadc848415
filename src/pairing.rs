//! Finds each module's counterpart in another recording.

use std::path::Path;
use wasm_tally_profile::Profile;

/// A profile with its path.
pub type Stored<'a> = (&'a Path, Profile);

pub struct Pairing<'a> {
    pub pairs: Vec<[Stored<'a>; 2]>,
    /// Those of the old side and of the new that have no counterpart.
    pub single: [Vec<Stored<'a>>; 2],
}

/// Pairs modules by their contents, then by their file's name, then by the first word of that.
/// If each side has only one, those are a pair.
pub fn pair([old, new]: [Vec<Stored<'_>>; 2]) -> Pairing<'_> {
    let keys: [fn(&Profile) -> String; 4] = [
        |profile| profile.source().sha256.clone(),
        file_name,
        // Bundlers put a hash in the name.
        |profile| file_name(profile).split(['-', '.', '#']).next().unwrap_or_default().to_owned(),
        |_| String::new(),
    ];
    let is_one_each = old.len() == 1 && new.len() == 1;
    let mut pairing = Pairing { pairs: Vec::new(), single: [old, new] };
    for key in &keys[..keys.len() - usize::from(!is_one_each)] {
        for wanted in pairing.single[1].iter().map(|each| key(&each.1)).collect::<Vec<_>>() {
            let places = pairing.single.each_ref().map(|side| {
                (0..side.len()).filter(|&at| key(&side[at].1) == wanted).collect::<Vec<_>>()
            });
            if places.iter().all(|side| side.len() == 1) {
                pairing.pairs.push([0, 1].map(|side| pairing.single[side].remove(places[side][0])));
            }
        }
    }
    pairing.pairs.sort_by_key(|[_, new]| std::cmp::Reverse(new.1.instructions()));
    pairing
}

fn file_name(profile: &Profile) -> String {
    let path = Path::new(profile.source().path.as_deref().unwrap_or_default());
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
