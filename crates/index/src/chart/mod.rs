//! The map file by file, as 1bcoder's `map.txt` has it, and the questions that its commands ask.

mod diff;
mod find;
mod keywords;
mod trace;

pub use find::Filter;
pub use keywords::{Extraction, Keywords};
pub use trace::Start;

use kinglet_model::Cancel;
use kinglet_workspace::{ProjectPath, WorkspaceError};
use std::collections::{BTreeMap, BTreeSet};

use crate::{Map, MapError};
use kinglet_lang::{Kind, Usage};

/// Names with their lines.
type Names = Vec<(String, usize)>;
/// The names used, each with how.
type Uses = BTreeMap<String, BTreeSet<Usage>>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Block {
    pub defines: Names,
    /// By the file that defines the names.
    pub links: BTreeMap<String, Uses>,
    pub variables: Names,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Chart(pub BTreeMap<String, Block>);

impl Map {
    /// Of the files that `is_wanted`.
    pub fn chart(
        &self,
        is_wanted: impl Fn(&ProjectPath) -> bool,
        has_variables: bool,
        cancel: &Cancel,
    ) -> Result<Chart, MapError> {
        let mut chart = Chart::default();
        for path in self.files().iter().filter(|path| is_wanted(path)) {
            if cancel.is_cancelled() {
                return Err(WorkspaceError::Cancelled.into());
            }
            let (file, mut block, mut seen) = (self.file(path)?, Block::default(), BTreeSet::new());
            for row in file.rows.iter().filter(|row| row.region.kind != Kind::Prose) {
                let region = &row.region;
                let is_route = region.kind == Kind::Other && region.name.starts_with('/');
                if (region.is_symbol() || is_route)
                    && !region.name.contains([',', '('])
                    && seen.insert(region.name.as_str())
                {
                    block.defines.push((region.name.clone(), region.heading));
                }
                for link in self.links_from(region)?.into_iter().filter(|link| link.to.path != *path) {
                    block
                        .links
                        .entry(link.to.path.to_string())
                        .or_default()
                        .entry(link.to.name)
                        .or_default()
                        .insert(link.usage);
                }
            }
            let variables = file.rows.iter().filter(|_| has_variables).flat_map(|row| row.variables.split(' '));
            let variables = variables
                .filter_map(|it| it.split_once(':'))
                .filter(|(name, _)| name.len() > 2 && *name != "self" && seen.insert(name));
            block.variables = variables.map(|(name, line)| (name.to_owned(), line.parse().unwrap_or(0))).collect();
            if file.rows.iter().any(|row| row.region.kind != Kind::Prose) {
                chart.0.insert(path.to_string(), block);
            }
        }
        Ok(chart)
    }
}

fn listed(names: &Names) -> String {
    Vec::from_iter(names.iter().map(|(name, line)| format!("{name}(ln:{line})"))).join(", ")
}

fn described(uses: &Uses) -> String {
    let item = |(name, usages): (&String, &BTreeSet<Usage>)| {
        format!("{}:{name}", Vec::from_iter(usages.iter().map(|it| it.name())).join(","))
    };
    Vec::from_iter(uses.iter().map(item)).join(", ")
}

impl Block {
    /// The lines under the file's name.
    fn lines(&self) -> Vec<String> {
        let named = |label: &str, names: &Names| (!names.is_empty()).then(|| format!("  {label}: {}", listed(names)));
        let links = self.links.iter().map(|(target, uses)| format!("  links  → {target} ({})", described(uses)));
        named("defines ", &self.defines).into_iter().chain(links).chain(named("vars    ", &self.variables)).collect()
    }

    fn read_line(&mut self, line: &str) -> Option<()> {
        let names = |list: &str| -> Names {
            let items = list.trim_start_matches([' ', ':']).split(", ").filter_map(|item| item.rsplit_once("(ln:"));
            items.map(|(name, line)| (name.to_owned(), line.trim_end_matches(')').parse().unwrap_or(0))).collect()
        };
        match line.trim().split_once(' ')? {
            ("defines", list) => self.defines = names(list),
            ("vars", list) => self.variables = names(list),
            (_, link) => {
                let (target, items) = link.split_once('→')?.1.trim().strip_suffix(')')?.rsplit_once(" (")?;
                let uses = items.split(", ").filter_map(|item| item.split_once(':')).map(|(usages, name)| {
                    (
                        name.to_owned(),
                        Usage::ALL.into_iter().filter(|it| usages.split(',').any(|given| given == it.name())).collect(),
                    )
                });
                self.links.insert(target.replace('\\', "/"), uses.collect());
            }
        }
        Some(())
    }
}

impl Chart {
    /// Lines that it does not know are passed over.
    pub fn read(text: &str) -> Self {
        let (mut chart, mut path) = (Self::default(), String::new());
        for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("# ")) {
            if !line.starts_with([' ', '\t']) {
                path = line.trim_end().replace('\\', "/");
                chart.0.entry(path.clone()).or_default();
            } else if let Some(block) = chart.0.get_mut(&path) {
                block.read_line(line);
            }
        }
        chart
    }

    pub fn text(&self, root: &str, depth: usize) -> String {
        let blocks = self.0.iter().map(|(path, block)| {
            format!("\n{path}\n{}", String::from_iter(block.lines().into_iter().map(|line| line + "\n")))
        });
        format!("# project map — {root}  depth:{depth}\n{}", String::from_iter(blocks))
    }
}
