//! How text is fitted to where it is shown.

use anstyle::Style;
use std::borrow::Cow;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Where text goes. The default is a file: lines of any length, and no colour.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terminal {
    pub(crate) columns: Option<usize>,
    has_colour: bool,
}

impl Terminal {
    /// Shortens names so that each row of a table fits in `columns`.
    #[must_use]
    pub fn columns(self, columns: usize) -> Self {
        Self { columns: Some(columns), ..self }
    }

    /// Turns colour on or off.
    #[must_use]
    pub fn colour(self, has_colour: bool) -> Self {
        Self { has_colour, ..self }
    }

    pub(crate) fn paint(self, style: Style, text: &str) -> String {
        let style = if self.has_colour { style } else { Style::new() };
        format!("{style}{text}{style:#}")
    }
}

pub(crate) mod style {
    use anstyle::{AnsiColor, Style};

    pub const PLAIN: Style = Style::new();
    pub const TITLE: Style = Style::new().bold();
    pub const ASIDE: Style = Style::new().dimmed();
    pub const GOOD: Style = AnsiColor::Green.on_default();
    pub const WARM: Style = AnsiColor::Yellow.on_default();
    pub const BAD: Style = AnsiColor::Red.on_default();
}

/// Cuts the middle out of `text` until it fits in `columns`, since both ends of a name tell most.
pub(crate) fn shorten(text: &str, columns: usize) -> Cow<'_, str> {
    if text.width() <= columns {
        return text.into();
    }
    let bytes_within = |mut room: usize, characters: &mut dyn Iterator<Item = char>| {
        let fitting = characters.map_while(|character| {
            room = room.checked_sub(character.width().unwrap_or(1))?;
            Some(character.len_utf8())
        });
        fitting.sum::<usize>()
    };
    let room = columns.saturating_sub(1);
    let head = bytes_within(room / 2, &mut text.chars());
    let tail = bytes_within(room - room / 2, &mut text[head..].chars().rev());
    format!("{}…{}", &text[..head], &text[text.len() - tail..]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_in_the_middle_by_its_width_on_screen() {
        assert_eq!(shorten("abcdefgh", 8), "abcdefgh");
        assert_eq!(shorten("abcdefgh", 6), "ab…fgh");
        assert_eq!(shorten("日本語の名前", 7), "日…前");
    }
}
