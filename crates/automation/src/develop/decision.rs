//! Parses and formats a decision: its statements (one per line), its digest (a shortened copy for prompts), and the
//! Markdown file that holds it.

use kinglet_base::wording::excerpt;
use std::ops::Range;

const HEADING: &str = "## Decision";
const DECIDED: &str = "_Decided: ";
const DISCUSSION: &str = "<details><summary>Discussion</summary>";
/// What ends the label of a statement.
const LABEL_END: &str = "**: ";
/// A digest stops shortening its statements at about this many bytes, and drops the last ones instead.
const MIN_STATEMENT_BYTES: usize = 70;

/// The lines of a decision, other than headings and rules.
pub(super) fn statements(decision: &str) -> Vec<&str> {
    decision
        .lines()
        .map(str::trim)
        .filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with('#'))
        .collect()
}

/// Splits a statement into its lead, such as `- **Storage**: `, and the rest.
pub fn split(statement: &str) -> (&str, &str) {
    let lead_length = match statement.find(LABEL_END) {
        Some(start) => start + LABEL_END.len(),
        None if statement.starts_with("- ") => "- ".len(),
        None => 0,
    };
    statement.split_at(lead_length)
}

/// Returns `decision` with `statement` reworded to `text`, keeping the statement's lead (see [`split`]). Returns `None`
/// if `statement` is not a line of `decision`.
pub(super) fn restated(decision: &str, statement: &str, text: &str) -> Option<String> {
    let mut lines: Vec<String> = decision.split_inclusive('\n').map(str::to_owned).collect();
    let line = lines.iter_mut().find(|line| line.trim() == statement)?;
    let (lead, _) = split(statement);
    *line = line.replacen(statement, &format!("{lead}{text}"), 1);
    Some(lines.concat())
}

/// A statement with a label, as a line of a Markdown list.
pub(super) fn item(label: &str, text: &str) -> String {
    format!("- **{label}**: {text}\n")
}

/// Shortens a decision to about `bytes`, by cutting every statement to the same maximum length. The digest is computed
/// from the text alone, so it reflects any edits that the user has made to the file.
pub fn digest(decision: &str, bytes: usize) -> String {
    let statements: Vec<String> = statements(decision).iter().map(|statement| statement.replace("**", "")).collect();
    let length_when_cut_to = |limit: usize| -> usize { statements.iter().map(|line| line.len().min(limit)).sum() };
    let mut limit = bytes;
    while limit > MIN_STATEMENT_BYTES && length_when_cut_to(limit) > bytes {
        limit = limit * 9 / 10;
    }
    let mut digest = String::new();
    for statement in &statements {
        if digest.len() > bytes {
            return digest + "...\n";
        }
        digest += &format!("{}\n", excerpt(statement, limit));
    }
    digest
}

/// The text of a phase's file. What the user wrote above the heading of the `old` file stays.
pub(super) fn file_text(title: &str, old: &str, decision: &str, transcript: &str) -> String {
    let notes = notes_above_heading(title, old);
    let discussion = if transcript.is_empty() {
        String::new()
    } else {
        format!("\n---\n\n{DISCUSSION}\n\n{}\n\n</details>\n", transcript.trim())
    };
    format!("# {title}\n\n{DECIDED}{}_\n\n{notes}{HEADING}\n\n{}\n{discussion}", now(), decision.trim())
}

/// The user's own lines above the heading, as a paragraph, or nothing.
fn notes_above_heading(title: &str, text: &str) -> String {
    let is_generated = |line: &str| line.trim() == format!("# {title}") || line.starts_with(DECIDED);
    let above = &text[..heading(text).map_or(0, |heading| heading.start)];
    let notes: String = above.split_inclusive('\n').filter(|line| !is_generated(line)).collect();
    if notes.trim().is_empty() { String::new() } else { format!("{}\n\n", notes.trim()) }
}

/// The local date and time, as the design's Markdown files show it.
pub(super) fn now() -> String {
    jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M").to_string()
}

/// Finds the decision and the transcript in a phase's file. A file without the heading is all decision.
pub fn in_file(text: &str) -> (&str, &str) {
    let (body, transcript) = text.split_once(DISCUSSION).unwrap_or((text, ""));
    let start = heading(text).map_or(0, |heading| heading.end);
    let decision = body[start..].trim();
    let decision = decision.strip_suffix("---").unwrap_or(decision).trim();
    (decision, transcript.trim().trim_end_matches("</details>").trim())
}

/// Where the decision's heading is. One in the discussion does not count.
fn heading(text: &str) -> Option<Range<usize>> {
    let body = text.split(DISCUSSION).next()?;
    let mut start = 0;
    for line in body.split_inclusive('\n') {
        let end = start + line.len();
        if line.trim().eq_ignore_ascii_case(HEADING) {
            return Some(start..end);
        }
        start = end;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decision_comes_back_whole_even_with_a_rule_inside_it() {
        let decision = "First.\n\n---\n\n## Part\nSecond.";
        assert_eq!(in_file(&file_text("T", "", decision, "**You:** hi\n---")), (decision, "**You:** hi\n---"));
        assert_eq!(in_file(&file_text("T", "", decision, "")), (decision, ""));
        assert_eq!(in_file("Use tabs.\n"), ("Use tabs.", ""));
    }

    #[test]
    fn notes_above_the_heading_outlast_a_new_decision() {
        let old = file_text("T", "", "Old.", "").replace(HEADING, "Ask legal first.\n\n## decision");
        let new = file_text("T", &file_text("T", &old, "New.", ""), "Newer.", "");
        assert!(new.ends_with("_\n\nAsk legal first.\n\n## Decision\n\nNewer.\n"), "{new}");
        assert_eq!((new.matches("# T").count(), new.matches(DECIDED).count()), (1, 1));
    }

    #[test]
    fn only_a_whole_line_is_restated() {
        let decision = "- Log in by SSO\n  - Log in\n";
        assert_eq!(restated(decision, "- Log in", "Log out").as_deref(), Some("- Log in by SSO\n  - Log out\n"));
        assert_eq!(restated(decision, "- Log", "Log out"), None);
    }

    #[test]
    fn a_digest_keeps_short_statements_and_stays_near_its_size() {
        let short = digest(&format!("- **A**: {}\n- **B**: SQLite", "long ".repeat(200)), 300);
        assert!(short.len() < 320 && short.ends_with("...\n- B: SQLite\n"), "{short}");
        assert!(digest(&"a line\n".repeat(5000), 300).len() < 320);
    }
}
