//! Draws the project's files as a tree.

use std::collections::BTreeMap;

use kinglet_base::{Error, Result};
use kinglet_session::Env;
use kinglet_session::files::locate;

use super::take_value;
use crate::commands::table::usage;

const DEFAULT_DEPTH: usize = 4;
const MAX_LINES: usize = 2000;

/// Draws the folder named in `words` (by default the current one), down to the depth given with `-d`.
pub fn draw(env: &Env, mut words: Vec<&str>) -> Result<String> {
    let depth = take_value(&mut words, "-d").map_or(Ok(DEFAULT_DEPTH), str::parse).map_err(|_| usage("tree"))?;
    let name = match words[..] {
        [] => ".",
        [name] => name,
        _ => return Err(usage("tree")),
    };
    let folder = locate(env, name);
    let Some(start) = env.workspace.relative(&folder).filter(|_| folder.is_dir()) else {
        return Err(Error::bad_usage(format!("{name} is not a folder of the project; check the path")));
    };
    let files: Vec<_> = env.workspace.files()?.iter().filter_map(|file| file.within(&start)).collect();

    let mut lines = vec![format!("{start}/")];
    TreeNode::of(files.iter().map(|file| file.as_str())).draw("", depth, &mut lines);
    if lines.len() > MAX_LINES {
        let more = lines.split_off(MAX_LINES).len();
        lines.push(format!("… and {more} more; name a folder, or lower -d"));
    }
    Ok(lines.join("\n"))
}

/// A folder, or a file if it has no children.
#[derive(Default)]
struct TreeNode<'p> {
    children: BTreeMap<&'p str, TreeNode<'p>>,
}

impl<'p> TreeNode<'p> {
    fn of(paths: impl IntoIterator<Item = &'p str>) -> Self {
        let mut root = Self::default();
        for path in paths {
            let mut node = &mut root;
            for part in path.split('/') {
                node = node.children.entry(part).or_default();
            }
        }
        root
    }

    /// Adds a line for each child, folders first.
    fn draw(&self, margin: &str, depth: usize, lines: &mut Vec<String>) {
        let mut children: Vec<_> = self.children.iter().collect();
        children.sort_by_key(|(name, child)| (child.children.is_empty(), name.to_lowercase()));
        for (index, (name, child)) in children.iter().enumerate() {
            let is_last = index + 1 == children.len();
            let branch = if is_last { "└── " } else { "├── " };
            lines.push(match child.children.len() {
                0 => format!("{margin}{branch}{name}"),
                _ if depth > 1 => format!("{margin}{branch}{name}/"),
                1 => format!("{margin}{branch}{name}/ … (1 entry)"),
                entries => format!("{margin}{branch}{name}/ … ({entries} entries)"),
            });
            if depth > 1 {
                let trunk = if is_last { "    " } else { "│   " };
                child.draw(&format!("{margin}{trunk}"), depth - 1, lines);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_come_first_and_deep_ones_are_counted() {
        let mut lines = Vec::new();
        TreeNode::of(["a.py", "src/b.py", "src/deep/c.py"]).draw("", 2, &mut lines);
        assert_eq!(lines, ["├── src/", "│   ├── deep/ … (1 entry)", "│   └── b.py", "└── a.py"]);
    }
}
