//! Records the pages, frames and workers of a browser. `js/runtime/browser.mjs` runs in each.

mod connection;
mod holds;
mod launch;
mod protocol;
mod questions;
mod relay;
mod session;
mod targets;
mod threads;
mod transfers;
mod uncaught;
mod websocket;

pub use launch::BrowserOptions;
pub use relay::relay;

use super::error::RecordError;
use super::folder::Folder;
use crate::SignalGuard;
use launch::Browser;
use serde_json::json;
use session::Session;
use std::time::{Duration, Instant};
use wasm_tally_profile::Ending;

/// How long a browser may take to open the page. A short `--duration` lowers that as far as the second.
const START_TIMEOUT: Duration = Duration::from_secs(60);
const LEAST_START_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn run(
    options: &BrowserOptions,
    folder: &Folder,
    signals: &SignalGuard,
) -> Result<Ending, RecordError> {
    let mut browser = Browser::start(options, folder.interval() > 0)?;
    let mut session = Session::new(folder, &mut browser.connection, options.is_headless);
    let (started, url) = (Instant::now(), options.url());
    let start_timeout =
        options.duration.unwrap_or(Duration::MAX).clamp(LEAST_START_TIMEOUT, START_TIMEOUT);
    // The id of the command that opened the page, and when it was sent.
    let mut opening: Option<(u64, Instant)> = None;
    while session.step()? && !signals.take_ending() {
        match (session.reply.take(), &session.first_page, opening) {
            // The next renderer inherits only what this one has confirmed.
            (Some((id, _)), Some((page, last)), _) if id == *last => {
                let id = session.browser.send(page, "Page.navigate", json!({"url": url}));
                opening = Some((id, Instant::now()));
            }
            // A page that leaves at once for another aborts its own loading.
            (Some((id, Some(why))), _, Some((opener, _)))
                if id == opener && why != "net::ERR_ABORTED" =>
            {
                let message = format!("cannot open {url}: {why}; check that its server runs");
                return Err(RecordError::Browser(message));
            }
            _ => {}
        }
        let is_over = match opening {
            None => started.elapsed() > start_timeout,
            Some((_, opened)) => {
                options.duration.is_some_and(|duration| opened.elapsed() >= duration)
                    || !session.targets.has_page()
                    || options.is_headless && session.threads.is_stopped
            }
        };
        if is_over {
            break;
        }
    }
    if opening.is_none() {
        return Err(browser.explain_silence());
    }
    session.save()?;
    Ok(session.ending())
}
