//! Makes untrusted text safe to show on a terminal, and short enough to fit.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Returns whether a terminal would act on `character` rather than show it.
///
/// Control characters could move the cursor, and bidirectional ones could reorder what the user approves.
pub fn is_terminal_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Returns whether `character` must be escaped before it is shown. Line feeds and tabs are laid out instead.
pub fn needs_escaping(character: char) -> bool {
    is_terminal_control(character) && !matches!(character, '\n' | '\t')
}

/// Spells out every control character but line feeds and tabs, such as `\u{1b}`. A CRLF becomes a line feed.
pub fn printable(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.replace("\r\n", "\n").chars() {
        if needs_escaping(character) {
            escaped.extend(character.escape_unicode());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Makes `text` [`printable`], and turns its line feeds and tabs into spaces.
pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// Shortens `text` to at most `width` columns, and ends it with an ellipsis if anything was cut off.
pub fn truncate(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut kept = String::new();
    let mut used = 0;
    for glyph in text.graphemes(true) {
        used += glyph.width();
        if used >= width {
            break;
        }
        kept += glyph;
    }
    if width > 0 {
        kept.push('…');
    }
    kept
}

/// Counts the spaces at the start of `text`.
pub fn leading_spaces(text: &str) -> usize {
    text.len() - text.trim_start_matches(' ').len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_drive_the_terminal() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202E}\rb\r\n\té"), "a\\u{1b}[2J\\u{9b}\\u{202e}\\u{d}b\n\té");
    }
}
