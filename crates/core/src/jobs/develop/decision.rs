//! A decision's text: its statements, its digest, and its place in a phase's file.

use std::ops::Range;

use crate::wording::opening;

const HEADING: &str = "## Decision";
const DECIDED: &str = "_Decided: ";
const DISCUSSION: &str = "<details><summary>Discussion</summary>";
const SHORTEST_STATEMENT: usize = 70;

/// Its lines, other than headings and rules.
pub fn statements(decision: &str) -> Vec<&str> {
    decision
        .lines()
        .map(str::trim)
        .filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with('#'))
        .collect()
}

/// What leads a statement, such as `- **Storage**: `, and the rest.
pub fn split(statement: &str) -> (&str, &str) {
    let bullet = statement.len() - statement.strip_prefix("- ").unwrap_or(statement).len();
    statement.split_at(statement.find("**: ").map_or(bullet, |at| at + "**: ".len()))
}

/// `decision` with `text` after the lead of `statement`. `None` if that is none of its lines.
pub fn restated(decision: &str, statement: &str, text: &str) -> Option<String> {
    let mut lines = Vec::from_iter(decision.split_inclusive('\n').map(str::to_owned));
    let line = lines.iter_mut().find(|line| line.trim() == statement)?;
    *line = line.replacen(statement, &format!("{}{text}", split(statement).0), 1);
    Some(lines.concat())
}

pub fn item(label: &str, text: &str) -> String {
    format!("- **{label}**: {text}\n")
}

/// About `bytes` long, with each statement shortened alike. It follows the text, so a hand edit shows in it.
pub fn digest(decision: &str, bytes: usize) -> String {
    let statements = Vec::from_iter(statements(decision).into_iter().map(|it| it.replace("**", "")));
    let mut each = bytes;
    while each > SHORTEST_STATEMENT && statements.iter().map(|it| it.len().min(each)).sum::<usize>() > bytes {
        each = each * 9 / 10;
    }
    let mut digest = String::new();
    for statement in statements {
        if digest.len() > bytes {
            return digest + "...\n";
        }
        digest += &format!("{}\n", opening(&statement, each));
    }
    digest
}

/// What the user wrote above the heading of the `old` file stays.
pub fn file_text(title: &str, old: &str, decision: &str, transcript: &str) -> String {
    let is_generated = |line: &str| line.trim() == format!("# {title}") || line.starts_with(DECIDED);
    let above = &old[..heading(old).map_or(0, |heading| heading.start)];
    let notes = String::from_iter(above.split_inclusive('\n').filter(|line| !is_generated(line)));
    let notes = if notes.trim().is_empty() { String::new() } else { format!("{}\n\n", notes.trim()) };
    let discussion = if transcript.is_empty() {
        String::new()
    } else {
        format!("\n---\n\n{DISCUSSION}\n\n{}\n\n</details>\n", transcript.trim())
    };
    format!("# {title}\n\n{DECIDED}{}_\n\n{notes}{HEADING}\n\n{}\n{discussion}", now(), decision.trim())
}

pub fn now() -> String {
    jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M").to_string()
}

/// The decision and the transcript. A file without the heading is all decision.
pub fn in_file(text: &str) -> (&str, &str) {
    let (body, transcript) = text.split_once(DISCUSSION).unwrap_or((text, ""));
    let decision = body[heading(text).map_or(0, |heading| heading.end)..].trim();
    (decision.strip_suffix("---").unwrap_or(decision).trim(), transcript.trim().trim_end_matches("</details>").trim())
}

/// One in the discussion does not count.
fn heading(text: &str) -> Option<Range<usize>> {
    let mut lines = text.split(DISCUSSION).next()?.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some(*end - line.len()..*end)
    });
    lines.find(|line| text[line.clone()].trim().eq_ignore_ascii_case(HEADING))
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
