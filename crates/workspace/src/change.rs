use similar::TextDiff;
use std::time::Duration;

use crate::{ProjectPath, Text};

/// `None` is a file that does not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub path: ProjectPath,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ChangeSet(pub Vec<FileChange>);

impl FileChange {
    /// Its text before and after; empty where it is absent or binary.
    pub fn views(&self) -> [String; 2] {
        [&self.before, &self.after]
            .map(|bytes| bytes.clone().and_then(Text::new).map_or(String::new(), |text| text.view().to_owned()))
    }
}

impl ChangeSet {
    pub fn paths(&self) -> impl Iterator<Item = &ProjectPath> {
        self.0.iter().map(|change| &change.path)
    }

    pub fn reversed(&self) -> Self {
        let swapped =
            |it: &FileChange| FileChange { path: it.path.clone(), before: it.after.clone(), after: it.before.clone() };
        Self(self.0.iter().map(swapped).collect())
    }

    /// A unified diff of the exact bytes, which `git apply` accepts.
    pub fn patch(&self) -> Vec<u8> {
        let mut patch = Vec::new();
        for FileChange { path, before, after } in &self.0 {
            // A tab tells `patch` where a name with spaces ends.
            let end = if path.as_str().contains(' ') { "\t" } else { "" };
            let name = |side: &str, bytes: &Option<_>| match bytes {
                Some(_) => format!("{side}/{path}{end}"),
                None => "/dev/null".to_owned(),
            };
            patch.extend(format!("--- {}\n+++ {}\n", name("a", before), name("b", after)).bytes());
            // To git, only `\n` ends a line.
            let [before, after] = [before, after]
                .map(|bytes| Vec::from_iter(bytes.iter().flat_map(|it| it.split_inclusive(|&byte| byte == b'\n'))));
            let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&before, &after);
            for hunk in diff.unified_diff().iter_hunks() {
                patch.extend(format!("{}\n", hunk.header()).bytes());
                for line in hunk.iter_changes() {
                    patch.extend(line.tag().to_string().bytes().chain(line.value().iter().copied()));
                    if !line.value().ends_with(b"\n") {
                        patch.extend(b"\n\\ No newline at end of file\n");
                    }
                }
            }
        }
        patch
    }
}
