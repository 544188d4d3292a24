//! Reads a unified diff, and recovers each file's old text from its new one.

use kinglet_base::{ChangeSet, FileChange, ProjectPath, Text};
use lazy_regex::regex_captures;

/// A line is shown only up to this many bytes.
const MAX_SHOWN_BYTES: usize = 100;

/// A unified diff, as git or [`ChangeSet::patch`] writes it.
#[derive(Debug, Default)]
pub struct Diff {
    pub(super) files: Vec<FileDiff>,
}

/// One file's part of a diff.
#[derive(Debug, Default)]
pub(super) struct FileDiff {
    pub path: ProjectPath,
    pub status: FileStatus,
    pub lines: Vec<Line>,
    /// What git shows after each hunk's numbers, which is usually the heading of the enclosing definition.
    pub headings: String,
    /// The whole file before and after, if that is known.
    pub contents: Option<FileChange>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) enum FileStatus {
    #[default]
    Edited,
    Added,
    Removed,
    MovedFrom(ProjectPath),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Kept,
    Added,
    Removed,
}

/// A line of a hunk.
#[derive(Debug)]
pub(super) struct Line {
    pub sign: Sign,
    /// The line's number in the new file. A removed line has that of the line which took its place.
    pub number: usize,
    /// The line with its line break, if it has one.
    pub text: String,
}

/// What is left to read of a hunk.
#[derive(Default)]
struct Hunk {
    next_number: usize,
    old_lines: usize,
    new_lines: usize,
}

impl Diff {
    /// Reads `text`, and skips whatever in it is no part of a diff.
    pub fn parse(text: &str) -> Self {
        let mut files: Vec<FileDiff> = Vec::new();
        let mut hunk = Hunk::default();
        let mut lines = text.lines().peekable();
        while let Some(line) = lines.next() {
            if let Some(file) = files.last_mut()
                && file.read_hunk_line(line, &mut hunk)
            {
                continue;
            }
            let next = lines.peek().copied().unwrap_or_default();
            let is_announced = || files.last().is_some_and(|file| file.is_named_by(line, next));
            if line.starts_with("diff --git ") || (line.starts_with("--- ") && !is_announced()) {
                files.push(FileDiff::default());
            }
            if let Some(file) = files.last_mut() {
                file.read_header_line(line);
            }
        }
        Self { files }
    }

    /// Adds the whole text of each file. `read` gives a file's bytes as they are with the change.
    pub fn with_contents(mut self, read: impl Fn(&ProjectPath) -> Option<Vec<u8>>) -> Self {
        for file in &mut self.files {
            let after = if file.status == FileStatus::Removed { Some(Vec::new()) } else { read(&file.path) };
            file.contents = after.and_then(|after| file.whole_change(after));
        }
        self
    }

    /// Yields the path of each file in the diff.
    pub fn paths(&self) -> impl Iterator<Item = &ProjectPath> {
        self.files.iter().map(|file| &file.path)
    }

    /// Returns the files that [`Self::changes`] leaves out, such as binary ones.
    pub fn unread(&self) -> Vec<&ProjectPath> {
        self.files.iter().filter(|file| file.contents.is_none()).map(|file| &file.path).collect()
    }

    /// Returns the changes to the files whose whole text is known.
    pub fn changes(&self) -> ChangeSet {
        let mut changes = Vec::new();
        for file in &self.files {
            let Some(mut change) = file.contents.clone() else { continue };
            if let FileStatus::MovedFrom(path) = &file.status {
                changes.push(FileChange { path: path.clone(), before: change.before.take(), after: None });
            }
            changes.push(change);
        }
        ChangeSet(changes)
    }

    /// Returns up to `max_lines` added and removed lines, which the files share evenly.
    pub fn excerpt(&self, max_lines: usize) -> String {
        let share = (max_lines / self.files.len().max(1)).max(1);
        let lines = self.files.iter().flat_map(|file| file.changed_lines().take(share));
        lines.take(max_lines).map(Line::shown).collect::<Vec<_>>().join("\n")
    }
}

fn path_in(name: &str, prefix: &str) -> ProjectPath {
    let name = name.trim_end_matches('\t').replace('"', "");
    ProjectPath::new(name.strip_prefix(prefix).unwrap_or(&name)).unwrap_or_default()
}

impl FileDiff {
    /// Yields the added and removed lines that are not blank.
    pub fn changed_lines(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| line.sign != Sign::Kept && !line.text.trim().is_empty())
    }

    /// Returns all that a reader of this part of the diff sees.
    pub fn visible_text(&self) -> String {
        let lines: Vec<_> = self.lines.iter().map(|line| line.text.trim()).collect();
        format!("{}\n{}\n{}", self.path, self.headings, lines.join("\n"))
    }

    /// Whether a `---` line and the `+++` line after it are about this file, which git's own header has opened.
    fn is_named_by(&self, old: &str, new: &str) -> bool {
        self.lines.is_empty() && (path_in(old, "--- a/") == self.path || path_in(new, "+++ b/") == self.path)
    }

    fn read_header_line(&mut self, line: &str) {
        if line == "--- /dev/null" || line.starts_with("new file mode") {
            self.status = FileStatus::Added;
        } else if line == "+++ /dev/null" || line.starts_with("deleted file mode") {
            self.status = FileStatus::Removed;
        } else if let Some(name) = line.strip_prefix("rename from ") {
            self.status = FileStatus::MovedFrom(path_in(name, ""));
        } else if let Some(name) = line.strip_prefix("rename to ") {
            self.path = path_in(name, "");
        } else if let Some(name) = line.strip_prefix("--- ") {
            self.path = path_in(name, "a/");
        } else if let Some(name) = line.strip_prefix("+++ ") {
            self.path = path_in(name, "b/");
        } else if let Some((_, name)) = regex_captures!(r#"^diff --git .* "?b/(.*)$"#, line) {
            self.path = path_in(name, "");
        }
    }

    /// Takes `line` if it opens a hunk or is in one, and says whether it did.
    fn read_hunk_line(&mut self, line: &str, hunk: &mut Hunk) -> bool {
        if let Some((_, old, start, new, heading)) = regex_captures!(r"^@@ -\d+,?(\d*) \+(\d+),?(\d*) @@(.*)", line) {
            let [old_lines, start, new_lines] = [old, start, new].map(|number| number.parse::<usize>().unwrap_or(1));
            // A hunk that leaves no lines gives the number of the line above it.
            *hunk = Hunk { next_number: start.saturating_add(usize::from(new_lines == 0)), old_lines, new_lines };
            self.headings += heading;
            return true;
        }
        if line.starts_with("\\ ")
            && let Some(last) = self.lines.last_mut()
        {
            last.text.pop();
            return true;
        }
        let sign = match line.chars().next() {
            Some('+') if hunk.new_lines > 0 => Sign::Added,
            Some('-') if hunk.old_lines > 0 => Sign::Removed,
            Some(' ') | None if hunk.old_lines > 0 && hunk.new_lines > 0 => Sign::Kept,
            _ => return false,
        };
        let text = line.get(1..).unwrap_or_default().trim_start_matches('\u{feff}');
        self.lines.push(Line { sign, number: hunk.next_number, text: format!("{text}\n") });
        hunk.old_lines -= usize::from(sign != Sign::Added);
        hunk.new_lines -= usize::from(sign != Sign::Removed);
        hunk.next_number = hunk.next_number.saturating_add(usize::from(sign != Sign::Removed));
        true
    }

    /// Returns `None` if the file is binary, or is not what the diff says that it is.
    fn whole_change(&self, after: Vec<u8>) -> Option<FileChange> {
        let text = Text::new(after.clone())?;
        let before = text.edited(&self.reverted(text.view())?)?;
        Some(FileChange {
            path: self.path.clone(),
            before: (self.status != FileStatus::Added).then_some(before),
            after: (self.status != FileStatus::Removed).then_some(after),
        })
    }

    fn reverted(&self, after: &str) -> Option<String> {
        let new_lines: Vec<_> = after.split_inclusive('\n').collect();
        let mut before = String::new();
        let mut next = 0;
        for line in &self.lines {
            let index = line.number.checked_sub(1)?;
            before += &new_lines.get(next..index)?.concat();
            next = index;
            if line.sign != Sign::Removed {
                new_lines.get(index).filter(|found| found.trim_end() == line.text.trim_end())?;
                next += 1;
            }
            if line.sign != Sign::Added {
                before += &line.text;
            }
        }
        Some(before + &new_lines[next..].concat())
    }
}

impl Line {
    /// Writes an added or removed line with its sign, and without its indentation.
    pub fn shown(&self) -> String {
        let sign = if self.sign == Sign::Removed { '-' } else { '+' };
        let text = self.text.trim();
        if text.len() <= MAX_SHOWN_BYTES {
            return format!("{sign} {text}");
        }
        // A word is shown whole or not at all, since a part of a secret would not be masked.
        let start = text[..text.floor_char_boundary(MAX_SHOWN_BYTES)].trim_end_matches(|c: char| !c.is_whitespace());
        format!("{sign} {start}...")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::diff_of;

    #[test]
    fn the_old_text_is_recovered_byte_for_byte() {
        let long = "line\n".repeat(20);
        for (before, after) in [
            ("a\nb\n", "a\nc\n"),
            ("a\nb", "a\nb\nc"),
            ("a\r\nb\r\n", "a\r\né\r\n"),
            ("\u{feff}a\nb\n", "\u{feff}c\nb\n"),
            ("-- a\n", "++ b\n"),
            ("", "new\n"),
            ("old\n", ""),
            (&format!("a\n{long}b\n{long}"), &format!("{long}c\nd\n{long}")),
        ] {
            let changes = diff_of(&[("my file.txt", before, after), ("z", "1\n", "2\n")]).changes();
            assert_eq!(changes.paths().map(ProjectPath::as_str).collect::<Vec<_>>(), ["my file.txt", "z"]);
            assert_eq!(changes.0[0].before.clone().unwrap_or_default(), before.as_bytes(), "{after}");
            assert_eq!(changes.0[0].after.is_none(), after.is_empty());
        }
    }

    #[test]
    fn an_excerpt_has_something_of_each_file_and_cuts_no_word() {
        let long = format!("x = '{}'\n", "é".repeat(80));
        let diff = diff_of(&[("a", "  1\n", "2\n3\n4\n"), ("b", "", &long)]);
        assert_eq!(diff.excerpt(4), "- 1\n+ 2\n+ x = ...");
    }

    #[test]
    fn reads_moved_binary_and_untracked_files() {
        let text = "diff --git a/a.py b/b.py\nsimilarity index 60%\nrename from a.py\nrename to b.py\n\
            --- a/a.py\n+++ b/b.py\n@@ -1 +1 @@\n-old\n+new\n\
            diff --git a/stale b/stale\n--- a/stale\n+++ b/stale\n@@ -1 +1 @@\n-old\n+other\n\
            diff --git a/i.png b/i.png\nnew file mode 100644\nBinary files /dev/null and b/i.png differ\n\
            --- /dev/null\n+++ b/c.py\n@@ -0,0 +1 @@\n+new\n";
        let read = |path: &ProjectPath| Some(if path.extension() == "png" { vec![0] } else { b"new\n".to_vec() });
        let diff = Diff::parse(text).with_contents(read);
        assert_eq!(diff.unread().iter().map(|path| path.as_str()).collect::<Vec<_>>(), ["stale", "i.png"]);
        let changes = diff.changes();
        let sides = changes.0.iter().map(|change| format!("{} {:?}", change.path, change.views()));
        assert_eq!(
            sides.collect::<Vec<_>>(),
            [r#"a.py ["old\n", ""]"#, r#"b.py ["", "new\n"]"#, r#"c.py ["", "new\n"]"#]
        );
    }
}
