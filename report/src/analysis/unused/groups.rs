//! Sorts functions by crate, namespace, package or source folder.

use super::{body_size, is_unused};
use crate::Report;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use wasm_tally_profile::{FrameId, MethodProfile, add_up};

/// The parts of a folder's path that are shown.
const FOLDER_DEPTH: usize = 2;

pub(crate) struct Group<'a> {
    pub name: String,
    pub bytes: u64,
    pub unused_bytes: u64,
    /// The largest first.
    pub functions: Vec<&'a MethodProfile>,
}

enum Home {
    Namespace(String),
    File { folder: String, name: String },
}

impl<'a> Report<'a> {
    /// Returns the groups of all functions, those with the most unused code first.
    pub(crate) fn groups(&self) -> Vec<Group<'a>> {
        let homes: Vec<_> = self.profile.methods().map(|each| (each, self.home(each))).collect();
        let folders = add_up(homes.iter().filter_map(|(method, home)| match home {
            Home::File { folder, .. } => Some((folder.as_str(), body_size(method))),
            Home::Namespace(_) => None,
        }));
        let half = self.profile.methods().map(body_size).sum::<u64>() / 2;
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for (method, home) in &homes {
            let name = match home {
                Home::Namespace(name) => name.clone(),
                // A folder with most of the code would tell nothing.
                Home::File { folder, name } if folders[folder.as_str()] > half => name.clone(),
                Home::File { folder, .. } => format!("{folder}/"),
            };
            members.entry(name).or_default().push(*method);
        }
        let mut groups: Vec<_> = members.into_iter().map(Group::new).collect();
        groups.sort_by_key(|group| Reverse(group.unused_bytes));
        groups
    }

    fn home(&self, method: &MethodProfile) -> Home {
        let name = self.frames.short_name(FrameId::Function(method.id()));
        if let Some(namespace) = namespace_of(&name, self.go.has(method)) {
            return Home::Namespace(namespace.to_owned());
        }
        let spans = self.original.and_then(|original| {
            Some(original.debug_of(method.module())?.find_spans(method.body()))
        });
        let Some(span) = spans.as_ref().and_then(|spans| spans.first()) else {
            let name = if method.symbol().is_some() { "(no namespace)" } else { "(no name)" };
            return Home::Namespace(name.to_owned());
        };
        let parts: Vec<_> = span.file.split(['/', '\\']).filter(|&part| part != ".").collect();
        let (name, folders) = parts.split_last().unwrap_or((&"", &[]));
        let folder = folders[folders.len().saturating_sub(FOLDER_DEPTH)..].join("/");
        Home::File { folder, name: (*name).to_owned() }
    }
}

impl<'a> Group<'a> {
    fn new((name, mut functions): (String, Vec<&'a MethodProfile>)) -> Self {
        functions.sort_by_key(|method| Reverse(body_size(method)));
        let unused = functions.iter().copied().filter(|method| is_unused(method));
        Self {
            name,
            bytes: functions.iter().copied().map(body_size).sum(),
            unused_bytes: unused.map(body_size).sum(),
            functions,
        }
    }
}

/// Returns the crate, outermost namespace, package or file in a function's short `name`.
fn namespace_of(name: &str, is_go: bool) -> Option<&str> {
    if let Some((outermost, _)) = name.split_once("::") {
        return Some(outermost).filter(|each| !each.is_empty() && !each.starts_with(['(', '{']));
    }
    let last = name.rfind('/').map_or(0, |slash| slash + 1);
    match name[last..].split_once('.') {
        // A linker tells C functions of one name apart by a number after a dot.
        Some((package, rest)) if is_go || (last == 0 && !rest.starts_with(char::is_numeric)) => {
            Some(&name[..last + package.len()])
        }
        _ => name[..last].strip_suffix('/').filter(|folder| !folder.ends_with("operator")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_has_its_namespace() {
        for (name, is_go, expected) in [
            ("usvg::Tree::from_str", false, Some("usvg")),
            ("(anonymous namespace)::parse", false, None),
            ("golang.org/x/sys/unix.(*Stat).Size", true, Some("golang.org/x/sys/unix")),
            ("runtime.alloc", false, Some("runtime")),
            ("~lib/rt/itcms/__new", false, Some("~lib/rt/itcms")),
            ("parse.12", false, None),
            ("operator/", false, None),
        ] {
            assert_eq!(namespace_of(name, is_go), expected, "{name}");
        }
    }
}
