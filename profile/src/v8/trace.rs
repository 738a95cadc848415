//! The trace that DevTools saves for a page, in which each thread's profile comes in chunks.

use super::file::{CpuProfile, Node};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Trace<'a> {
    #[serde(borrow)]
    trace_events: Vec<Event<'a>>,
}

/// Other kinds of event use these fields in their own ways.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(default)]
    name: String,
    #[serde(borrow)]
    pid: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    args: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Arguments {
    data: Chunk,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Chunk {
    start_time: f64,
    cpu_profile: Additions,
    time_deltas: Vec<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Additions {
    nodes: Vec<Node>,
    samples: Vec<u64>,
}

impl CpuProfile {
    /// Reads the profile of each thread in a trace.
    ///
    /// # Errors
    ///
    /// Fails if `json` is not one.
    pub fn parse_trace(json: &[u8]) -> Result<Vec<Self>, serde_json::Error> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let events = match json.trim_ascii_start().first() {
            Some(b'[') => serde_json::from_slice(json)?,
            _ => serde_json::from_slice::<Trace<'_>>(json)?.trace_events,
        };
        let mut profiles = BTreeMap::<_, Self>::new();
        for event in
            events.iter().filter(|event| ["Profile", "ProfileChunk"].contains(&&*event.name))
        {
            let chunk =
                serde_json::from_str::<Arguments>(event.args.map_or("", RawValue::get))?.data;
            let profile = profiles
                .entry([event.pid, event.id].map(|key| key.map(RawValue::get)))
                .or_default();
            profile.start_time = profile.start_time.max(chunk.start_time);
            profile.nodes.extend(chunk.cpu_profile.nodes);
            profile.samples.extend(chunk.cpu_profile.samples);
            profile.time_deltas.extend(chunk.time_deltas);
        }
        Ok(profiles.into_values().filter(|profile| !profile.nodes.is_empty()).collect())
    }
}
