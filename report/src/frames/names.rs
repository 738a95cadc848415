//! What frames are called: in full, and in tables.

use super::Frames;
use crate::consumer::Consumer;
use std::collections::HashMap;
use std::rc::Rc;
use wasm_tally_module::{is_shown_as, module_tag, short_name, stable_name};

impl Frames<'_> {
    pub fn name(&self, consumer: Consumer) -> String {
        match consumer {
            Consumer::Function((module, function)) => self.profile.name(module, function),
            Consumer::Inlined(id) => {
                self.source.map(|original| original.inlined(id).name.clone()).unwrap_or_default()
            }
            Consumer::Runtime => "(engine: bulk memory, growth, GC)".to_owned(),
            Consumer::Host => "(host)".to_owned(),
            Consumer::Compiling => "(compiling: estimated)".to_owned(),
            Consumer::Cut => "(cut: too many paths)".to_owned(),
            Consumer::Object(module, ty) => {
                let name = self.profile.heap().and_then(|heap| heap.type_name(module, ty));
                format!("(new {})", name.unwrap_or("object"))
            }
        }
    }

    pub fn symbol(&self, consumer: Consumer) -> Option<String> {
        match consumer {
            Consumer::Inlined(id) => Some(self.source?.inlined(id).symbol.clone()),
            _ => consumer.method(self.profile)?.symbol().map(str::to_owned),
        }
    }

    /// Returns its name, with its core module if that is not the first.
    pub fn label(&self, consumer: Consumer) -> String {
        self.name(consumer) + &self.module_tag(consumer)
    }

    /// Returns its name without generic arguments, parameters and hashes. Others may have the same.
    pub fn short_name(&self, consumer: Consumer) -> Rc<str> {
        let known = self.known.borrow().short_names.get(&consumer).cloned();
        known.unwrap_or_else(|| {
            let name = Rc::<str>::from(short_name(&stable_name(&self.name(consumer))));
            self.known.borrow_mut().short_names.insert(consumer, name.clone());
            name
        })
    }

    /// Returns what tells it from another function of the same name.
    pub fn tag_of(&self, consumer: Consumer) -> Option<String> {
        Some(match consumer {
            Consumer::Function((_, index)) => format!(" [func {index}]"),
            _ => format!(" [{}]", self.source?.short_line(self.home_of(consumer)?)),
        })
    }

    /// Returns its name in a call path, where its neighbours tell it apart.
    pub fn name_in_path(&self, consumer: Consumer) -> String {
        if self.framing.has_full_names {
            self.name(consumer)
        } else {
            self.short_name(consumer).to_string()
        }
    }

    fn module_tag(&self, consumer: Consumer) -> String {
        match consumer {
            Consumer::Function((module, _)) => module_tag(module, self.profile.module_name(module)),
            _ => String::new(),
        }
    }

    /// Tells whether a table may show it as `typed`.
    pub fn is_shown_as(&self, consumer: Consumer, typed: &str) -> bool {
        let has_tags = typed.ends_with([']', ')']);
        let tags = has_tags.then(|| {
            let inlined = if consumer.is_inlined() { " (inlined)" } else { "" };
            [
                self.module_tag(consumer),
                self.tag_of(consumer).unwrap_or_default(),
                inlined.to_owned(),
            ]
        });
        is_shown_as(
            typed,
            &self.name(consumer),
            &tags.unwrap_or_default().each_ref().map(String::as_str),
        )
    }
}

/// The names in tables: the short one, or as much more as tells two functions apart.
#[derive(Clone)]
pub(crate) struct ShortNames(HashMap<Consumer, String>);

impl ShortNames {
    /// Tells apart the `consumers`, of which none is there twice.
    pub fn new(frames: &Frames<'_>, consumers: Vec<Consumer>) -> Self {
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for consumer in consumers {
            namesakes
                .entry((consumer.is_inlined(), Self::alone(frames, consumer)))
                .or_default()
                .push(consumer);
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
                let tell_apart = |&each: &Consumer| {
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

    pub fn of(&self, frames: &Frames<'_>, consumer: Consumer) -> String {
        self.0.get(&consumer).cloned().unwrap_or_else(|| Self::alone(frames, consumer))
    }

    fn alone(frames: &Frames<'_>, consumer: Consumer) -> String {
        frames.name_in_path(consumer) + &frames.module_tag(consumer)
    }
}
