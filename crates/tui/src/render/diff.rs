//! Colours a unified diff, and marks the words that changed.

use ratatui::style::{Color, Style};
use ratatui::text::Span;
use similar::{ChangeTag, TextDiff};
use std::time::Duration;
use unicode_segmentation::UnicodeSegmentation;

use super::{ACCENT, BOLD, PLAIN, Spans, printable};

const REMOVED: Style = PLAIN.fg(Color::Red);
const ADDED: Style = PLAIN.fg(Color::Green);
/// Marks in a rewrite that is longer, or less alike, would only be noise.
const MOST_MARKED_LINES: usize = 20;
const LEAST_LIKENESS: f32 = 0.5;
const PATIENCE: Duration = Duration::from_millis(20);

/// Its lines, with no character added or lost.
pub fn diff(patch: &str) -> Vec<Spans> {
    let text = printable(patch);
    let (lines, mut shown) = (Vec::from_iter(text.lines()), Vec::new());
    let mut rest = &lines[..];
    while !rest.is_empty() {
        let run = |lines: &[&str], sign| lines.iter().take_while(|line| line.starts_with(sign)).count();
        let removed = run(rest, '-');
        let added = run(&rest[removed..], '+');
        if let [old, new, after @ ..] = rest
            && old.starts_with("--- ")
            && new.starts_with("+++ ")
            && after.first().is_none_or(|next| next.starts_with("@@") || next.starts_with("--- "))
        {
            shown.extend([old, new].map(|name| vec![Span::styled((*name).to_owned(), BOLD)]));
            rest = after;
        } else if removed > 0 && added > 0 && !rest[removed - 1].starts_with("--- ") {
            shown.extend(marked(&rest[..removed], &rest[removed..removed + added]));
            rest = &rest[removed + added..];
        } else {
            // The last of a run may be the next file's heading.
            let alike = if removed > 0 { removed } else { added }.saturating_sub(1).max(1);
            shown.extend(rest[..alike].iter().map(|line| whole(line)));
            rest = &rest[alike..];
        }
    }
    shown
}

fn whole(line: &str) -> Spans {
    let style = match line.as_bytes() {
        [b'+', ..] => ADDED,
        [b'-', ..] => REMOVED,
        [b'@', ..] => ACCENT,
        _ => PLAIN,
    };
    vec![Span::styled(line.to_owned(), style)]
}

fn marked(old: &[&str], new: &[&str]) -> Vec<Spans> {
    let plainly = || old.iter().chain(new).map(|line| whole(line)).collect();
    if old.len().max(new.len()) > MOST_MARKED_LINES {
        return plainly();
    }
    let (old_words, new_words) = (words(old), words(new));
    let difference = TextDiff::configure().timeout(PATIENCE).diff_slices(&old_words, &new_words);
    if difference.ratio() < LEAST_LIKENESS {
        return plainly();
    }
    let mut lines = Vec::new();
    for (sign, style, side) in [("-", REMOVED, ChangeTag::Delete), ("+", ADDED, ChangeTag::Insert)] {
        let mut line = vec![Span::styled(sign, style)];
        for change in difference.iter_all_changes().filter(|it| it.tag() == side || it.tag() == ChangeTag::Equal) {
            let (word, wanted) = (change.value(), if change.tag() == side { style.reversed() } else { style });
            match line.last_mut() {
                _ if word == "\n" => lines.push(std::mem::replace(&mut line, vec![Span::styled(sign, style)])),
                Some(last) if last.style == wanted => last.content.to_mut().push_str(word),
                _ => line.push(Span::styled(word.to_owned(), wanted)),
            }
        }
    }
    lines
}

/// To Unicode, `loan.title` is one word.
fn words<'t>(lines: &[&'t str]) -> Vec<&'t str> {
    let of_line =
        |line: &'t str| line[1..].split_word_bounds().flat_map(|word| word.split_inclusive('.')).chain(["\n"]);
    lines.iter().flat_map(|line| of_line(line)).collect()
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
        let marks = lines.iter().flatten().filter(|span| span.style.add_modifier.contains(Modifier::REVERSED));
        assert_eq!(Vec::from_iter(marks.map(|span| &*span.content)), ["title", "member"]);
        assert_eq!(lines.iter().filter(|line| line[0].style == BOLD).count(), 4);
        assert_eq!(String::from_iter(lines.into_iter().map(|line| format!("{}\n", Line::from(line)))), patch);
    }
}
