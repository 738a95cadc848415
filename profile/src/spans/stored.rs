//! Spans as a profile file holds them. See `docs/profile-format.md`.

use super::{Distribution, Named, Part, SingleSpan, SpanKind, SpanSummary, Spans};
use crate::{Caveat, Kinds};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    summary: Cow<'a, SpanSummary>,
    sum: Option<Cow<'a, Part>>,
    /// `None` stands for the sum, so that a name with one span takes half the room.
    kept: Vec<(SingleSpan, Option<Cow<'a, Part>>)>,
}

impl Serialize for Spans<Part> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, Named { summary, parts })| {
            let sum = parts.get(&None);
            let kept = parts.iter().filter_map(|(span, part)| {
                Some(((*span)?, (Some(part) != sum).then_some(Cow::Borrowed(part))))
            });
            (
                name,
                Stored {
                    summary: Cow::Borrowed(summary),
                    sum: sum.map(Cow::Borrowed),
                    kept: kept.collect(),
                },
            )
        }))
    }
}

impl<'de> Deserialize<'de> for Spans<Part> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = |(name, Stored { mut summary, sum, kept }): (String, Stored<'_>)| {
            // A damaged file may list any number.
            let listed = std::mem::take(&mut summary.to_mut().kept);
            listed.chunks(1).for_each(|span| summary.to_mut().offer(span));
            let kept = kept.into_iter().filter(|(span, _)| summary.kept.contains(span));
            let kept = BTreeMap::from_iter(kept).into_iter();
            let mut parts = BTreeMap::from_iter(kept.filter_map(|(span, part)| {
                Some((Some(span), part.or_else(|| sum.clone())?.into_owned()))
            }));
            parts.extend(sum.map(|sum| (None, sum.into_owned())));
            (name, Named { summary: summary.into_owned(), parts })
        };
        Ok(Self(
            BTreeMap::<String, Stored<'_>>::deserialize(deserializer)?
                .into_iter()
                .map(read)
                .collect(),
        ))
    }
}

/// What a server's profile had in place of spans, up to version 2.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct OldRequests {
    /// By method and route.
    routes: BTreeMap<(String, String), OldRoute>,
}

#[derive(Clone, Debug, Deserialize)]
struct OldRoute {
    requests: u64,
    failed: u64,
    instructions: Option<Distribution>,
}

impl From<OldRequests> for Spans<Part> {
    fn from(old: OldRequests) -> Self {
        let reason = "an earlier release did not count each route by itself".to_owned();
        let part = Part {
            caveats: [Caveat { kinds: Kinds::AVAILABLE, reason }].into(),
            ..Part::default()
        };
        let migrate = |((method, route), OldRoute { requests: count, failed, instructions })| {
            let summary =
                SpanSummary { count, failed, instructions, ..SpanSummary::new(SpanKind::Request) };
            (format!("{method} {route}"), Named { summary, parts: [(None, part.clone())].into() })
        };
        Self(old.routes.into_iter().map(migrate).collect())
    }
}
