//! What people read: text, listings, JSON and the page.

mod json;
mod listing;
pub(crate) mod page;
mod table;
mod terminal;
mod text;

pub use listing::{Annotator, View};
pub use terminal::Terminal;
pub(crate) use {
    json::{endings, object},
    table::{Layout, Table},
    terminal::{join_path, shorten, style},
};
