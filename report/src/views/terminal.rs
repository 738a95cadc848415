//! How text is fitted to where it is shown.

use anstyle::Style;
use std::borrow::Cow;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use wasm_tally_module::Printable;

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

    /// Returns `text` in `style`, and safe to print.
    pub(crate) fn paint(self, style: Style, text: &str) -> String {
        let style = if self.has_colour { style } else { Style::new() };
        format!("{style}{}{style:#}", Printable(text))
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

/// Breaks `text` at spaces into lines that fit in `columns`. A longer word is shortened.
pub(crate) fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split(' ').map(|word| shorten(word, columns)) {
        match lines.last_mut().filter(|line| line.width() + word.width() < columns) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.into_owned()),
        }
    }
    lines
}

/// Writes `main > parse > next`, with as many of the innermost `frames` as fit in `columns`.
pub(crate) fn join_path(frames: &[String], columns: usize) -> String {
    const LEFT_OUT: &str = "… > ";
    const LEAST_FRAME_WIDTH: usize = 20;
    let runs = frames.chunk_by(|a, b| a == b).map(|run| match run.len() {
        1 => Printable(&run[0]).to_string(),
        length => format!("{} ×{length}", Printable(&run[0])),
    });
    let mut runs: Vec<String> = runs.collect();
    if runs.join(" > ").width() <= columns {
        return runs.join(" > ");
    }
    // A long name must leave room for its callers, which are the point of a path.
    let widest = (columns / 3).max(LEAST_FRAME_WIDTH);
    let mut text = shorten(&runs.pop().unwrap_or_default(), widest).into_owned();
    for (outer, run) in runs.iter().enumerate().rev() {
        let longer = format!("{} > {text}", shorten(run, widest));
        if longer.width() + if outer > 0 { LEFT_OUT.width() } else { 0 } > columns {
            return format!("{LEFT_OUT}{text}");
        }
        text = longer;
    }
    text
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

    #[test]
    fn prose_is_broken_at_spaces() {
        assert_eq!(wrap("one two three a_very_long_name", 7), ["one two", "three", "a_v…ame"]);
    }

    #[test]
    fn a_path_loses_its_outermost_frames_first() {
        let frames = ["main", "walk", "walk", "visit"].map(String::from);
        assert_eq!(join_path(&frames, 80), "main > walk ×2 > visit");
        assert_eq!(join_path(&frames, 20), "… > walk ×2 > visit");
    }
}
