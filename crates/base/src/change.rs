//! Changes to files, held as their whole bytes before and after, and their form as a patch.
//!
//! Keeping the old bytes lets a write notice that a file has changed in the meantime, and lets a change be reversed.

use similar::{DiffOp, TextDiff};
use std::time::Duration;

use crate::{ProjectPath, Text};

/// The folders that hold settings or hooks. A model needs the user's consent for each change to them.
///
/// `.1bcoder` is the settings folder of 1bcoder, a tool that Kinglet replaces.
pub const PROTECTED_FOLDERS: [&str; 3] = [".git", ".kinglet", ".1bcoder"];

/// How long the diff of one file may search for the smallest difference.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// A hunk has this many unchanged lines on each side, as in a patch.
const CONTEXT_LINES: usize = 3;

/// The creation, edit or removal of one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    /// Where the file is in the project.
    pub path: ProjectPath,
    /// The file's bytes before the change, or `None` if the change creates it.
    pub before: Option<Vec<u8>>,
    /// The file's bytes after the change, or `None` if the change removes it.
    pub after: Option<Vec<u8>>,
}

/// Changes to several files, which are written together or not at all.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ChangeSet(pub Vec<FileChange>);

impl FileChange {
    /// Returns the file's text before and after. A side is empty where the file is absent or binary.
    pub fn views(&self) -> [String; 2] {
        [text_view(self.before.as_deref()), text_view(self.after.as_deref())]
    }

    /// Counts the parts that can be applied separately. A creation or a removal is one.
    pub fn hunk_count(&self) -> usize {
        self.hunks().len().max(1)
    }

    /// Returns the change with only the hunks at `indices`, of which there must be some.
    pub fn with_hunks(&self, indices: &[usize]) -> Self {
        let hunks = self.hunks();
        if hunks.len() <= 1 {
            return self.clone();
        }
        let after = git_lines(self.after.as_deref());
        let mut lines = git_lines(self.before.as_deref());
        // Going backwards leaves the numbers of the earlier lines as they are.
        for (_, hunk) in hunks.iter().enumerate().rev().filter(|(index, _)| indices.contains(index)) {
            for run in hunk.iter().rev() {
                lines.splice(run.old_range(), after[run.new_range()].iter().copied());
            }
        }
        Self { after: Some(lines.concat()), ..self.clone() }
    }

    fn hunks(&self) -> Vec<Vec<DiffOp>> {
        let before = git_lines(self.before.as_deref());
        let after = git_lines(self.after.as_deref());
        TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&before, &after).grouped_ops(CONTEXT_LINES)
    }

    fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }

    /// Whether it creates or removes an empty file. That has no hunk, so only git's own header can express it.
    fn is_of_empty_file(&self) -> bool {
        self.before != self.after && [&self.before, &self.after].into_iter().flatten().all(Vec::is_empty)
    }

    /// Returns the lines with which git opens a file's part of a patch.
    fn git_header(&self) -> String {
        let path = &self.path;
        let fate = match (&self.before, &self.after) {
            (None, _) => "new file mode 100644\n",
            (_, None) => "deleted file mode 100644\n",
            _ => "",
        };
        format!("diff --git a/{path} b/{path}\n{fate}")
    }

    /// Returns the `---` and `+++` lines that open this file's part of a patch.
    fn patch_header(&self) -> String {
        let path = &self.path;
        // A tab tells `patch` where a name with spaces ends.
        let terminator = if path.as_str().contains(' ') { "\t" } else { "" };
        let name = |side: &str, exists: bool| {
            if exists { format!("{side}/{path}{terminator}") } else { "/dev/null".to_owned() }
        };
        format!("--- {}\n+++ {}\n", name("a", self.before.is_some()), name("b", self.after.is_some()))
    }

    fn append_hunks(&self, patch: &mut Vec<u8>) {
        let before = git_lines(self.before.as_deref());
        let after = git_lines(self.after.as_deref());
        let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&before, &after);
        for hunk in diff.unified_diff().iter_hunks() {
            patch.extend(format!("{}\n", hunk.header()).bytes());
            for line in hunk.iter_changes() {
                patch.extend(line.tag().to_string().bytes());
                patch.extend_from_slice(line.value());
                if !line.value().ends_with(b"\n") {
                    patch.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
    }
}

impl ChangeSet {
    /// Whether any of the changes is to settings or hooks, such as those in `.git`.
    pub fn is_protected(&self) -> bool {
        self.paths()
            .flat_map(|path| path.as_str().split('/'))
            .any(|part| PROTECTED_FOLDERS.contains(&part.to_lowercase().as_str()))
    }

    /// Yields the path of each changed file, in the order of the changes.
    pub fn paths(&self) -> impl Iterator<Item = &ProjectPath> {
        self.0.iter().map(|change| &change.path)
    }

    /// Returns the change set that takes this one back.
    pub fn reversed(&self) -> Self {
        Self(self.0.iter().map(FileChange::reversed).collect())
    }

    /// Returns a unified diff of the exact bytes, which `git apply` accepts.
    pub fn patch(&self) -> Vec<u8> {
        let mut patch = Vec::new();
        // After one such header, git would take the next file's plain one for a part of it.
        let needs_git_headers = self.0.iter().any(FileChange::is_of_empty_file);
        for change in &self.0 {
            if needs_git_headers {
                patch.extend(change.git_header().bytes());
            }
            if !change.is_of_empty_file() {
                patch.extend(change.patch_header().bytes());
                change.append_hunks(&mut patch);
            }
        }
        patch
    }
}

fn text_view(bytes: Option<&[u8]>) -> String {
    let text = bytes.and_then(|bytes| Text::new(bytes.to_vec()));
    text.map(|text| text.view().to_owned()).unwrap_or_default()
}

/// Splits a file into lines as git does, at `\n` only. An absent file has no lines.
fn git_lines(bytes: Option<&[u8]>) -> Vec<&[u8]> {
    bytes.unwrap_or_default().split_inclusive(|&byte| byte == b'\n').collect()
}
