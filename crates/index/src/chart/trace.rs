//! Follows links from file to file.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{Chart, Uses, described};

/// Where a trace begins: a name and the file that defines it, or a whole file.
#[derive(Debug, Clone)]
pub struct Start<'c> {
    pub path: &'c str,
    defined: Option<&'c (String, usize)>,
}

impl std::fmt::Display for Start<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.defined {
            Some((name, line)) => write!(formatter, "{}  [defines {name}(ln:{line})]", self.path),
            None => formatter.write_str(self.path),
        }
    }
}

/// Each file's neighbours in one direction, with the names that link them.
type Edges<'c> = BTreeMap<&'c str, Vec<(&'c str, &'c Uses)>>;

/// Each file that was reached, with the one before it.
type Reached<'c> = Vec<(&'c str, &'c str, Uses)>;

impl Chart {
    /// The definitions of `word`, failing that in any letter case, failing that the files whose path holds it.
    pub fn starts(&self, word: &str) -> Vec<Start<'_>> {
        let defining = |is_it: &dyn Fn(&str) -> bool| {
            let found = self.0.iter().filter_map(|(path, block)| {
                Some(Start { path, defined: Some(block.defines.iter().find(|it| is_it(&it.0))?) })
            });
            Vec::from_iter(found)
        };
        let part = word.to_lowercase().replace('\\', "/");
        let files =
            self.0.keys().filter(|path| path.to_lowercase().contains(&part)).map(|path| Start { path, defined: None });
        let readings =
            [defining(&|name| name == word), defining(&|name| name.eq_ignore_ascii_case(word)), files.collect()];
        readings.into_iter().find(|starts| !starts.is_empty()).unwrap_or_default()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.values().flat_map(|block| &block.defines).map(|(name, _)| name.as_str())
    }

    fn edges(&self, backwards: bool) -> Edges<'_> {
        let mut edges = Edges::new();
        for (path, block) in &self.0 {
            for (target, uses) in &block.links {
                let (from, to) = if backwards { (target, path) } else { (path, target) };
                edges.entry(from).or_default().push((to, uses));
            }
        }
        edges
    }

    /// Breadth first. Going backwards, the first step follows only the start's own name.
    fn reach<'c>(
        &'c self,
        start: &Start<'c>,
        backwards: bool,
        depth: usize,
        is_barred: impl Fn(&str, &str) -> bool,
    ) -> Reached<'c> {
        let (edges, mut reached) = (self.edges(backwards), Reached::new());
        let (mut seen, mut waiting) = (BTreeSet::from([start.path]), VecDeque::from([(start.path, 0)]));
        while let Some((path, level)) = waiting.pop_front() {
            let only = start.defined.filter(|_| backwards && level == 0).map(|(name, _)| name);
            for (next, uses) in
                edges.get(path).into_iter().flatten().filter(|(next, _)| level < depth && !is_barred(path, next))
            {
                let uses = Uses::from_iter(
                    (*uses).clone().into_iter().filter(|(name, _)| only.is_none_or(|only| only == name)),
                );
                if !uses.is_empty() && seen.insert(next) {
                    reached.push((next, path, uses));
                    waiting.push_back((next, level + 1));
                }
            }
        }
        reached
    }

    /// What depends on `start` or, not `backwards`, what it depends on, as a tree.
    pub fn tree(&self, start: &Start, backwards: bool, depth: usize) -> String {
        let (reached, mut text) = (self.reach(start, backwards, depth, |_, _| false), start.to_string());
        let below = |parent: &str, level: usize| {
            Vec::from_iter(reached.iter().rev().filter(|it| it.1 == parent).map(|it| (it, level)))
        };
        let mut waiting = below(start.path, 1);
        while let Some(((path, _, uses), level)) = waiting.pop() {
            text +=
                &format!("\n{}{} {}  {path}", "  ".repeat(level), if backwards { "←" } else { "→" }, described(uses));
            waiting.extend(below(path, level + 1));
        }
        if reached.is_empty() {
            text + if backwards { "\n  no other file uses it" } else { "\n  uses no other file" }
        } else {
            text
        }
    }

    /// Of what `start` depends on, the files that depend on nothing more.
    pub fn leaves(&self, start: &Start, depth: usize) -> String {
        let reached = self.reach(start, false, depth, |_, _| false);
        let leaves = reached.iter().filter(|(path, ..)| self.0.get(*path).is_none_or(|block| block.links.is_empty()));
        let lines =
            leaves.map(|(path, _, uses)| format!("\n  {path}  [{}]", Vec::from_iter(uses.keys().cloned()).join(", ")));
        format!("deps (leaves): {start}{}", String::from_iter(lines))
    }

    /// The shortest path, through dependants or else dependencies, then others that avoid the files between the ends so far.
    pub fn paths<'c>(
        &'c self,
        start: &'c Start<'c>,
        ends: &'c [Start<'c>],
        depth: usize,
    ) -> impl Iterator<Item = String> + 'c {
        let (mut between, mut joined) = (BTreeSet::new(), BTreeSet::new());
        std::iter::from_fn(move || {
            let is_barred = |from: &str, to: &str| between.contains(to) || (from == start.path && joined.contains(to));
            let (backwards, reached, last) = [true, false].into_iter().find_map(|backwards| {
                let reached = self.reach(start, backwards, depth, is_barred);
                let last = reached.iter().position(|(path, ..)| ends.iter().any(|end| end.path == *path))?;
                Some((backwards, reached, last))
            })?;
            let mut steps = Vec::from_iter(std::iter::successors(Some(&reached[last]), |step| {
                reached.iter().find(|it| it.0 == step.1)
            }));
            between.extend(steps.iter().skip(1).map(|step| step.0));
            joined.extend((steps.len() == 1).then_some(steps[0].0));
            steps.reverse();
            let lines = steps.iter().map(|(path, _, uses)| {
                format!("\n    {} {}\n  {path}", if backwards { "↓" } else { "↑" }, described(uses))
            });
            Some(format!("  {}{}", start.path, String::from_iter(lines)))
        })
    }
}
