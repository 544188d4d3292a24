//! Follows a chart's links from file to file, for `/map trace`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

use super::text::format_used_names;
use super::{Chart, NameAtLine, UsedNames, join_names};

/// Where a trace begins or ends: a name and the file that defines it, or a whole file.
#[derive(Debug, Clone)]
pub struct TraceEndpoint<'c> {
    /// The path of the file, as the chart has it.
    pub path: &'c str,
    definition: Option<&'c NameAtLine>,
}

impl fmt::Display for TraceEndpoint<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.definition {
            Some(definition) => write!(formatter, "{}  [defines {definition}]", self.path),
            None => formatter.write_str(self.path),
        }
    }
}

/// Which way links are followed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LinkDirection {
    /// From a file to the files that use it.
    Dependents,
    /// From a file to the files that it uses.
    Dependencies,
}

/// Each file's neighbours in one direction, with the names that link them.
type Neighbours<'c> = BTreeMap<&'c str, Vec<(&'c str, &'c UsedNames)>>;

/// The link by which a search first reached the file `to`.
#[derive(Clone)]
struct Hop<'c> {
    from: &'c str,
    to: &'c str,
    names: UsedNames,
}

impl Chart {
    /// Finds what `word` may mean: the definitions with that name, failing that those with it in any letter case,
    /// and failing that the files whose path holds it.
    pub fn starts(&self, word: &str) -> Vec<TraceEndpoint<'_>> {
        let exact = self.definitions_where(|name| name == word);
        if !exact.is_empty() {
            return exact;
        }
        let in_any_case = self.definitions_where(|name| name.eq_ignore_ascii_case(word));
        if !in_any_case.is_empty() {
            return in_any_case;
        }
        let part = word.to_lowercase().replace('\\', "/");
        let paths = self.0.keys().filter(|path| path.to_lowercase().contains(&part));
        paths.map(|path| TraceEndpoint { path, definition: None }).collect()
    }

    /// Iterates over the names that the files define, which may repeat from file to file.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.values().flat_map(|summary| &summary.defines).map(|definition| definition.name.as_str())
    }

    /// Draws a tree, up to `depth` links deep, of what depends on `start` if `backwards` is set, and otherwise of what
    /// `start` depends on.
    pub fn tree(&self, start: &TraceEndpoint, backwards: bool, depth: usize) -> String {
        let direction = if backwards { LinkDirection::Dependents } else { LinkDirection::Dependencies };
        let hops = self.search(start, direction, depth, |_, _| false);
        let mut text = start.to_string();
        if hops.is_empty() {
            text += if backwards { "\n  no other file uses it" } else { "\n  uses no other file" };
            return text;
        }
        let arrow = if backwards { "←" } else { "→" };
        let mut stack = Vec::new();
        push_children(&mut stack, &hops, start.path, 1);
        while let Some((hop, level)) = stack.pop() {
            text += &format!("\n{}{arrow} {}  {}", "  ".repeat(level), format_used_names(&hop.names), hop.to);
            push_children(&mut stack, &hops, hop.to, level + 1);
        }
        text
    }

    /// Lists the files that `start` depends on, within `depth` links, and that depend on nothing more.
    pub fn leaves(&self, start: &TraceEndpoint, depth: usize) -> String {
        let mut text = format!("deps (leaves): {start}");
        for hop in self.search(start, LinkDirection::Dependencies, depth, |_, _| false) {
            if self.0.get(hop.to).is_none_or(|summary| summary.links.is_empty()) {
                text += &format!("\n  {}  [{}]", hop.to, join_names(hop.names.keys()));
            }
        }
        text
    }

    /// Draws paths of up to `depth` links from `start` to any of `ends`, through dependents or else dependencies.
    /// The shortest comes first, and each later one avoids the files that the earlier ones passed through.
    pub fn paths<'c>(
        &'c self,
        start: &'c TraceEndpoint<'c>,
        ends: &'c [TraceEndpoint<'c>],
        depth: usize,
    ) -> impl Iterator<Item = String> + 'c {
        let mut passed_through: BTreeSet<&'c str> = BTreeSet::new();
        // A path of one link passes through no file, so the link itself has to be barred.
        let mut reached_directly: BTreeSet<&'c str> = BTreeSet::new();
        std::iter::from_fn(move || {
            let is_barred = |from: &str, to: &str| {
                passed_through.contains(to) || (from == start.path && reached_directly.contains(to))
            };
            let (direction, path) =
                [LinkDirection::Dependents, LinkDirection::Dependencies].into_iter().find_map(|direction| {
                    let hops = self.search(start, direction, depth, is_barred);
                    Some((direction, shortest_path(&hops, ends)?))
                })?;
            let (last, earlier) = path.split_last()?;
            if earlier.is_empty() {
                reached_directly.insert(last.to);
            }
            passed_through.extend(earlier.iter().map(|hop| hop.to));
            Some(format_path(start, &path, direction))
        })
    }

    /// Finds, in each file, the first definition whose name `is_wanted` accepts.
    fn definitions_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<TraceEndpoint<'_>> {
        let mut starts = Vec::new();
        for (path, summary) in &self.0 {
            if let Some(definition) = summary.defines.iter().find(|definition| is_wanted(&definition.name)) {
                starts.push(TraceEndpoint { path, definition: Some(definition) });
            }
        }
        starts
    }

    fn neighbours(&self, direction: LinkDirection) -> Neighbours<'_> {
        let mut neighbours = Neighbours::new();
        for (path, summary) in &self.0 {
            for (target, names) in &summary.links {
                let (from, to) = match direction {
                    LinkDirection::Dependents => (target, path),
                    LinkDirection::Dependencies => (path, target),
                };
                neighbours.entry(from.as_str()).or_default().push((to.as_str(), names));
            }
        }
        neighbours
    }

    /// Searches breadth first, and returns one hop for each file reached. It takes no link from one file to another
    /// that `is_barred` refuses.
    fn search<'c>(
        &'c self,
        start: &TraceEndpoint<'c>,
        direction: LinkDirection,
        depth: usize,
        is_barred: impl Fn(&str, &str) -> bool,
    ) -> Vec<Hop<'c>> {
        let neighbours = self.neighbours(direction);
        let mut hops = Vec::new();
        let mut seen = BTreeSet::from([start.path]);
        let mut queue = VecDeque::from([(start.path, 0)]);
        while let Some((from, level)) = queue.pop_front() {
            for &(to, names) in neighbours.get(from).into_iter().flatten() {
                if level >= depth || is_barred(from, to) {
                    continue;
                }
                let mut names = names.clone();
                // A file that uses only other names of the start's file does not depend on the start.
                if let Some(definition) = start.definition
                    && direction == LinkDirection::Dependents
                    && level == 0
                {
                    names.retain(|name, _| *name == definition.name);
                }
                if !names.is_empty() && seen.insert(to) {
                    hops.push(Hop { from, to, names });
                    queue.push_back((to, level + 1));
                }
            }
        }
        hops
    }
}

/// Pushes the hops that leave `parent`, with their `level` in the tree, so that they are popped in order.
fn push_children<'h, 'c>(stack: &mut Vec<(&'h Hop<'c>, usize)>, hops: &'h [Hop<'c>], parent: &str, level: usize) {
    stack.extend(hops.iter().rev().filter(|hop| hop.from == parent).map(|hop| (hop, level)));
}

/// Picks out, from the `hops` of a breadth-first search, those that lead from its start to the nearest of `ends`.
fn shortest_path<'c>(hops: &[Hop<'c>], ends: &[TraceEndpoint]) -> Option<Vec<Hop<'c>>> {
    let mut current = hops.iter().find(|hop| ends.iter().any(|end| end.path == hop.to))?;
    let mut path = vec![current.clone()];
    while let Some(previous) = hops.iter().find(|hop| hop.to == current.from) {
        path.push(previous.clone());
        current = previous;
    }
    path.reverse();
    Some(path)
}

fn format_path(start: &TraceEndpoint, path: &[Hop], direction: LinkDirection) -> String {
    let arrow = match direction {
        LinkDirection::Dependents => "↓",
        LinkDirection::Dependencies => "↑",
    };
    let mut text = format!("  {}", start.path);
    for hop in path {
        text += &format!("\n    {arrow} {}\n  {}", format_used_names(&hop.names), hop.to);
    }
    text
}
