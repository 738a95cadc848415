//! The bundles that `npm run build` makes of `runtime/` and `page/`. They are committed, so that building
//! wasm-tally needs no Node.

/// The ES module that collects counters in JavaScript hosts.
pub const RUNTIME: &str = include_str!("dist/wasm-tally.mjs");
/// The script that `wasm-tally record` loads into Node, Deno and Bun.
pub const NODE_RECORDER: &str = include_str!("dist/record-node.js");
/// The script that `wasm-tally record` runs in each page and worker.
pub const BROWSER_RECORDER: &str = include_str!("dist/record-browser.js");
/// The script that `wasm-tally record` adds to each Worker in workerd.
pub const WORKERD_RECORDER: &str = include_str!("dist/record-workerd.js");
/// The script of a profile's page.
pub const PROFILE_PAGE: &str = include_str!("dist/profile.mjs");
/// The script of a comparison's page.
pub const DIFF_PAGE: &str = include_str!("dist/diff.mjs");
/// The style of both pages.
pub const PAGE_STYLE: &str = concat!(
    include_str!("page/style/page.css"),
    include_str!("page/style/tables.css"),
    include_str!("page/style/drawings.css"),
    include_str!("page/style/timeline.css")
);
