//! Colours a unified diff, and highlights the words that changed.

use ratatui::style::{Color, Style};
use ratatui::text::Span;
use similar::{ChangeTag, TextDiff};
use std::time::Duration;
use unicode_segmentation::UnicodeSegmentation;

use super::{ACCENT, BOLD, PLAIN, Spans, printable};

const REMOVED: Style = PLAIN.fg(Color::Red);
const ADDED: Style = PLAIN.fg(Color::Green);
/// A file's header is a `---` line and a `+++` line.
const FILE_HEADER_LINES: usize = 2;
/// In a replacement of more lines than this, highlighted words would only be noise.
const MAX_WORD_DIFF_LINES: usize = 20;
/// In a replacement whose sides are less alike than this, highlighted words would only be noise.
const MIN_WORD_DIFF_SIMILARITY: f32 = 0.5;
const WORD_DIFF_TIMEOUT: Duration = Duration::from_millis(20);

/// Styles each line of a unified diff. Apart from what [`printable`] does, no character is added or lost.
pub fn diff(patch: &str) -> Vec<Spans> {
    let text = printable(patch);
    let lines: Vec<&str> = text.lines().collect();
    let mut styled = Vec::new();
    let mut rest = &lines[..];
    while !rest.is_empty() {
        let consumed = style_next_lines(rest, &mut styled);
        rest = &rest[consumed..];
    }
    styled
}

/// Styles the first few `lines` that belong together, and returns how many those were.
fn style_next_lines(lines: &[&str], styled: &mut Vec<Spans>) -> usize {
    if starts_with_file_header(lines) {
        for &line in &lines[..FILE_HEADER_LINES] {
            styled.push(vec![Span::styled(line.to_owned(), BOLD)]);
        }
        return FILE_HEADER_LINES;
    }
    let removed = run_length(lines, '-');
    let added = run_length(&lines[removed..], '+');
    if removed > 0 && added > 0 && !lines[removed - 1].starts_with("--- ") {
        styled.extend(style_replacement(&lines[..removed], &lines[removed..removed + added]));
        return removed + added;
    }
    // The last line of a longer run is left for the next call, since a `--- ` line that looks like a removal may really
    // start the next file's header.
    let run = if removed > 0 { removed } else { added };
    let count = run.saturating_sub(1).max(1);
    styled.extend(lines[..count].iter().map(|line| style_line(line)));
    count
}

fn starts_with_file_header(lines: &[&str]) -> bool {
    let [old, new, after @ ..] = lines else { return false };
    old.starts_with("--- ")
        && new.starts_with("+++ ")
        && after.first().is_none_or(|next| next.starts_with("@@") || next.starts_with("--- "))
}

/// Counts the leading `lines` that start with `sign`.
fn run_length(lines: &[&str], sign: char) -> usize {
    lines.iter().take_while(|line| line.starts_with(sign)).count()
}

/// Gives the whole line the colour of its first character.
fn style_line(line: &str) -> Spans {
    let style = match line.as_bytes() {
        [b'+', ..] => ADDED,
        [b'-', ..] => REMOVED,
        [b'@', ..] => ACCENT,
        _ => PLAIN,
    };
    vec![Span::styled(line.to_owned(), style)]
}

/// Styles removed lines and the lines that replace them, with the changed words highlighted where that helps.
fn style_replacement(old: &[&str], new: &[&str]) -> Vec<Spans> {
    let without_highlights = || old.iter().chain(new).map(|line| style_line(line)).collect();
    if old.len().max(new.len()) > MAX_WORD_DIFF_LINES {
        return without_highlights();
    }
    let old_words = split_into_words(old);
    let new_words = split_into_words(new);
    let word_diff = TextDiff::configure().timeout(WORD_DIFF_TIMEOUT).diff_slices(&old_words, &new_words);
    if word_diff.ratio() < MIN_WORD_DIFF_SIMILARITY {
        return without_highlights();
    }
    let mut lines = style_side(&word_diff, ChangeTag::Delete, "-", REMOVED);
    lines.extend(style_side(&word_diff, ChangeTag::Insert, "+", ADDED));
    lines
}

/// Rebuilds the lines of one `side` of a word diff, with the words that only it has in reverse video.
fn style_side(word_diff: &TextDiff<'_, '_, str>, side: ChangeTag, sign: &'static str, style: Style) -> Vec<Spans> {
    let new_line = || vec![Span::styled(sign, style)];
    let mut lines = Vec::new();
    let mut line = new_line();
    for change in word_diff.iter_all_changes() {
        let word_style = match change.tag() {
            ChangeTag::Equal => style,
            tag if tag == side => style.reversed(),
            _ => continue,
        };
        let word = change.value();
        if word == "\n" {
            lines.push(line);
            line = new_line();
        } else {
            push_word(&mut line, word, word_style);
        }
    }
    lines
}

/// Adds `word` to the last span if that has the same style, and else as a new span.
fn push_word(line: &mut Spans, word: &str, style: Style) {
    match line.last_mut() {
        Some(last) if last.style == style => last.content.to_mut().push_str(word),
        _ => line.push(Span::styled(word.to_owned(), style)),
    }
}

/// Splits `lines` into words, without their signs, and with a `"\n"` after each line.
fn split_into_words<'t>(lines: &[&'t str]) -> Vec<&'t str> {
    let mut words = Vec::new();
    for &line in lines {
        // Unicode's word boundaries treat `loan.title` as one word, so words are also split after each dot.
        words.extend(line[1..].split_word_bounds().flat_map(|word| word.split_inclusive('.')));
        words.push("\n");
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use ratatui::style::Modifier;
    use ratatui::text::Line;

    #[test]
    fn only_the_changed_words_are_marked_and_the_text_is_whole() {
        let patch = "--- a/é\n+++ b/é\n@@ -1,3 +1,2 @@\n same\n-get(loan.title, 0)\n+get(loan.member, 0)\n x\n-gone\n-too\n\
                     --- a/b\n+++ b/b\n@@ -1 +1 @@\n-one\n+two three\n";
        let lines = diff(patch);
        let highlights = lines.iter().flatten().filter(|span| span.style.add_modifier.contains(Modifier::REVERSED));
        let changed_words: Vec<&str> = highlights.map(|span| &*span.content).collect();
        assert_eq!(changed_words, ["title", "member"]);
        assert_eq!(lines.iter().filter(|line| line[0].style == BOLD).count(), 4);
        let text: String = lines.into_iter().map(|line| Line::from(line).to_string() + "\n").collect();
        assert_eq!(text, patch);
    }
}
