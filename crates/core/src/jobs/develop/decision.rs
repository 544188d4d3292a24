//! A decision's text: its statements, its digest, and its place in a phase's file.

use crate::wording::opening;

const HEADING: &str = "## Decision";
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

pub fn file_text(title: &str, decision: &str, transcript: &str) -> String {
    let discussion = if transcript.is_empty() {
        String::new()
    } else {
        format!("\n---\n\n{DISCUSSION}\n\n{}\n\n</details>\n", transcript.trim())
    };
    format!("# {title}\n\n_Decided: {}_\n\n{HEADING}\n\n{}\n{discussion}", now(), decision.trim())
}

pub fn now() -> String {
    jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M").to_string()
}

/// The decision and the transcript. A file without the heading is all decision.
pub fn in_file(text: &str) -> (&str, &str) {
    let (body, transcript) = text.split_once(DISCUSSION).unwrap_or((text, ""));
    let mut lines = body.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end, line))
    });
    let start = lines.find(|(_, line)| line.trim().eq_ignore_ascii_case(HEADING)).map_or(0, |(end, _)| end);
    let decision = body[start..].trim();
    (decision.strip_suffix("---").unwrap_or(decision).trim(), transcript.trim().trim_end_matches("</details>").trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decision_comes_back_whole_even_with_a_rule_inside_it() {
        let decision = "First.\n\n---\n\n## Part\nSecond.";
        assert_eq!(in_file(&file_text("T", decision, "**You:** hi\n---")), (decision, "**You:** hi\n---"));
        assert_eq!(in_file(&file_text("T", decision, "")), (decision, ""));
        assert_eq!(in_file("Use tabs.\n"), ("Use tabs.", ""));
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
