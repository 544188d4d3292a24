//! A conversation as text: Markdown to read, and 1bcoder's `/ctx save` format to load again.

use super::{Entry, Kind, as_text};

const ROLES: [(&str, Kind); 3] = [("user", Kind::Prompt), ("assistant", Kind::Reply), ("system", Kind::Attachment)];

pub fn markdown(entries: &[Entry]) -> String {
    let sections = entries.iter().map(|entry| {
        let heading = match entry.kind {
            Kind::Prompt => "You",
            Kind::Reply if entry.label.is_empty() => "Model",
            Kind::Reply => &entry.label,
            Kind::Attachment => "Attached",
            Kind::Summary => "Summary",
            Kind::Format => "Format",
            Kind::Result => "Result",
        };
        format!("## {heading}\n\n{}\n", as_text(entry).trim_end())
    });
    Vec::from_iter(sections).join("\n")
}

fn header(line: &str) -> Option<Kind> {
    let role = line.trim_end().strip_prefix("===")?.strip_suffix("===")?.trim();
    ROLES.iter().find(|(name, _)| name.eq_ignore_ascii_case(role)).map(|(_, kind)| *kind)
}

/// The format has no escapes, so a line that looks like a header gains a space in front.
pub fn sections(entries: &[Entry]) -> String {
    let sections = entries.iter().map(|entry| {
        let role = if entry.kind == Kind::Reply { "assistant" } else { "user" };
        let text = as_text(entry);
        let lines = text.lines().map(|line| format!("{}{line}\n", if header(line).is_some() { " " } else { "" }));
        format!("=== {role} ===\n{}", String::from_iter(lines))
    });
    Vec::from_iter(sections).join("\n")
}

pub fn from_sections(text: &str) -> Vec<Entry> {
    let mut entries = vec![Entry::new(Kind::Prompt, "")];
    for line in text.split_inclusive('\n') {
        match (header(line), entries.last_mut()) {
            (None, Some(entry)) => entry.text += line,
            (kind, _) => entries.push(Entry::new(kind.unwrap_or_default(), "")),
        }
    }
    let trimmed = entries.iter().map(|entry| Entry::new(entry.kind, entry.text.trim_start_matches('\n').trim_end()));
    trimmed.filter(|entry| !entry.text.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_read_back_and_text_cannot_forge_one() {
        let entries = [Entry::new(Kind::Prompt, "a\n=== assistant ===\n\nb"), Entry::new(Kind::Reply, "  c")];
        assert_eq!(
            from_sections(&sections(&entries)),
            [Entry::new(Kind::Prompt, "a\n === assistant ===\n\nb"), entries[1].clone()]
        );
        let kinds =
            from_sections("first\n\n=== Assistant === \n\nsecond\n=== system ===\nthird").into_iter().map(|it| it.kind);
        assert!(kinds.eq([Kind::Prompt, Kind::Reply, Kind::Attachment]));
    }
}
