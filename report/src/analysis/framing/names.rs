//! What frames are called: in full, and in tables.

use super::Frames;
use crate::analysis::SourceLine;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use wasm_tally_module::{is_shown_as, module_tag, short_name, stable_name};
use wasm_tally_profile::{External, FrameId};

impl Frames<'_> {
    pub fn name(&self, id: FrameId) -> String {
        match id {
            FrameId::Function((module, function)) => self.profile.name(module, function),
            FrameId::Inlined(id) => {
                self.source.map(|original| original.inlined(id).name.clone()).unwrap_or_default()
            }
            FrameId::Runtime => "(engine: bulk memory, growth, GC)".to_owned(),
            FrameId::External(id) => match self.profile.external(id) {
                Some(External { name, file, line: Some(0), script: Some(_), .. }) => {
                    match file.is_empty() {
                        true => name.clone(),
                        false => format!("{name} ({file})"),
                    }
                }
                Some(External { name, file, line: Some(line), .. }) => {
                    format!("{name} ({file}:{line})")
                }
                Some(External { name, .. }) => name.clone(),
                None => "(unknown)".to_owned(),
            },
            FrameId::Compiling => "(compiling: estimated)".to_owned(),
            FrameId::Cut => "(cut: too many paths)".to_owned(),
            FrameId::Object(module, ty) => {
                let name = self.profile.heap().and_then(|heap| heap.type_name(module, ty));
                format!("(new {})", name.unwrap_or("object"))
            }
            _ => "(host)".to_owned(),
        }
    }

    pub fn external(&self, id: FrameId) -> Option<&External> {
        if let FrameId::External(id) = id { self.profile.external(id) } else { None }
    }

    pub fn is_javascript(&self, id: FrameId) -> bool {
        self.external(id)
            .is_some_and(|external| external.line.is_some() && external.script.is_none())
    }

    pub fn symbol(&self, id: FrameId) -> Option<String> {
        match id {
            FrameId::Inlined(id) => Some(self.source?.inlined(id).symbol.clone()),
            _ if id.is_script(self.profile) => Some(self.external(id)?.name.clone()),
            _ => id.method(self.profile)?.symbol().map(str::to_owned),
        }
    }

    /// Returns its name, with its core module if that is not the first.
    pub fn label(&self, id: FrameId) -> String {
        self.name(id) + &self.module_tag(id)
    }

    /// Returns its name without generic arguments, parameters and hashes. Others may have the same.
    pub fn short_name(&self, id: FrameId) -> Rc<str> {
        let known = self.known.borrow().short_names.get(&id).cloned();
        known.unwrap_or_else(|| {
            let name = self.name(id);
            let name: Rc<str> = if self.external(id).is_some_and(|each| each.line.is_some()) {
                name
            } else {
                short_name(&stable_name(&name))
            }
            .into();
            self.known.borrow_mut().short_names.insert(id, name.clone());
            name
        })
    }

    /// Returns what tells it from another function of the same name.
    pub fn tag_of(&self, id: FrameId) -> Option<String> {
        Some(match id {
            FrameId::Function((_, index)) => format!(" [func {index}]"),
            FrameId::External(_) => format!(" [{}]", self.external(id)?.script.as_ref()?),
            _ => format!(" [{}]", self.source?.short_line(self.home_of(id)?)),
        })
    }

    /// Returns its name in a call path, where its neighbours tell it apart.
    pub fn name_in_path(&self, id: FrameId) -> String {
        if self.framing.has_full_names { self.name(id) } else { self.short_name(id).to_string() }
    }

    fn module_tag(&self, id: FrameId) -> String {
        match id {
            FrameId::Function((module, _)) => module_tag(module, self.profile.module_name(module)),
            _ => self
                .external(id)
                .filter(|each| each.line.is_none())
                .map(|each| format!(" [{}]", each.file))
                .unwrap_or_default(),
        }
    }

    /// Returns a line with the path by which another tool finds its file.
    pub fn exported(&self, line: SourceLine) -> Option<(String, u32)> {
        let original = self.source?;
        Some((original.exported_path(&original.path(line.file)), line.number))
    }

    /// Returns the same for where a function begins.
    pub fn exported_home(&self, id: FrameId) -> Option<(String, u32)> {
        match self.external(id) {
            Some(external) => {
                Some((external.script.as_ref().unwrap_or(&external.file).clone(), external.line?))
            }
            None => self.exported(self.home_of(id)?),
        }
    }

    /// Tells whether a table may show it as `typed`.
    pub fn is_shown_as(&self, id: FrameId, typed: &str) -> bool {
        let has_tags = typed.ends_with([']', ')']);
        let tags = has_tags.then(|| {
            let inlined = if id.is_inlined() { " (inlined)" } else { "" };
            [self.module_tag(id), self.tag_of(id).unwrap_or_default(), inlined.to_owned()]
        });
        is_shown_as(typed, &self.name(id), &tags.unwrap_or_default().each_ref().map(String::as_str))
    }
}

/// The names in tables: the short one, or as much more as tells two functions apart.
pub(crate) struct ShortNames(HashMap<FrameId, String>);

impl ShortNames {
    pub fn new(frames: &Frames<'_>, ids: BTreeSet<FrameId>) -> Self {
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for id in ids {
            namesakes.entry((id.is_inlined(), Self::alone(frames, id))).or_default().push(id);
        }
        let mut names = HashMap::new();
        for ((_, short), group) in namesakes.into_iter().filter(|(_, group)| group.len() > 1) {
            let mut by_full_name = HashMap::<_, Vec<_>>::new();
            group
                .into_iter()
                .for_each(|each| by_full_name.entry(frames.label(each)).or_default().push(each));
            let full_names_differ = by_full_name.len() > 1;
            for (full, twins) in by_full_name {
                let name = if full_names_differ { &full } else { &short };
                let tell_apart = |&each: &FrameId| {
                    (
                        each,
                        name.clone()
                            + &frames.tag_of(each).filter(|_| twins.len() > 1).unwrap_or_default(),
                    )
                };
                names.extend(twins.iter().map(tell_apart));
            }
        }
        Self(names)
    }

    pub fn of(&self, frames: &Frames<'_>, id: FrameId) -> String {
        self.0.get(&id).cloned().unwrap_or_else(|| Self::alone(frames, id))
    }

    fn alone(frames: &Frames<'_>, id: FrameId) -> String {
        frames.name_in_path(id) + &frames.module_tag(id)
    }
}
