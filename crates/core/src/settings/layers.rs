//! Settings from each source, kept apart so that a value can say where it came from.

use std::collections::BTreeMap;
use std::fmt;
use toml::{Table, Value};

use super::table::{Key, SETTINGS};

/// What `auto = false` holds back until `/config load`, and what `/config save` saves.
pub const STATE: [&str; 8] = ["host", "model", "routes", "context.window", "sampling", "params", "vars", "procs"];

/// Later ones win.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Default,
    User,
    Legacy,
    Project,
    Environment,
    Flag,
    Typed,
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Default => "default",
            Self::User => "your file",
            Self::Legacy => "project's config.yml",
            Self::Project => "project's file",
            Self::Environment => "environment",
            Self::Flag => "flag",
            Self::Typed => "typed",
        })
    }
}

#[derive(Clone)]
pub struct Layers(BTreeMap<Source, Table>);

impl Default for Layers {
    fn default() -> Self {
        let given = SETTINGS.iter().filter(|setting| !setting.default.is_empty());
        let text = String::from_iter(given.map(|setting| format!("{} = {}\n", setting.key, setting.default)));
        Self([(Source::Default, text.parse().expect("the defaults are valid"))].into())
    }
}

pub fn lookup<'a>(table: &'a Table, path: &[String]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    rest.iter().try_fold(table.get(first)?, |value, name| value.get(name))
}

/// A table that holds `value` at `path` and nothing else.
pub fn nested(path: &[String], value: Value) -> Value {
    path.iter().rev().fold(value, |value, name| Table::from_iter([(name.clone(), value)]).into())
}

/// Each value that is not a table, with its path.
pub fn leaves(path: Vec<String>, value: &Value) -> Vec<(Vec<String>, &Value)> {
    match value {
        Value::Table(table) => {
            table.iter().flat_map(|(name, it)| leaves([&path[..], std::slice::from_ref(name)].concat(), it)).collect()
        }
        _ => vec![(path, value)],
    }
}

fn remove(table: &mut Table, path: &[String]) {
    match path {
        [last] => drop(table.remove(last)),
        [first, rest @ ..] => {
            table.get_mut(first).and_then(Value::as_table_mut).map_or((), |inner| remove(inner, rest))
        }
        [] => {}
    }
}

fn overlay(below: &mut Table, above: Table) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            (Some(Value::Table(below)), Value::Table(above)) => overlay(below, above),
            (_, value) => drop(below.insert(key, value)),
        }
    }
}

pub fn path_of(dotted: &str) -> Vec<String> {
    dotted.split('.').map(str::to_owned).collect()
}

impl Layers {
    pub fn set_file(&mut self, source: Source, mut table: Table) {
        if table.get("auto") == Some(&false.into()) {
            STATE.iter().for_each(|name| remove(&mut table, &path_of(name)));
        }
        self.0.insert(source, table);
    }

    pub fn add(&mut self, source: Source, table: Table) {
        overlay(self.0.entry(source).or_default(), table);
    }

    pub fn set(&mut self, source: Source, key: &Key, value: Value) -> Result<(), String> {
        let whole = nested(&key.path[key.setting.path().len()..], value.clone());
        key.setting.kind.check(&whole).map_err(|fault| format!("{}: {fault}", key.name()))?;
        if let Value::Table(table) = nested(&key.path, value) {
            self.add(source, table);
        }
        Ok(())
    }

    pub fn unset(&mut self, source: Source, path: &[String]) {
        remove(self.0.entry(source).or_default(), path);
    }

    /// Makes what was typed for `path` as it is in `earlier`.
    pub fn restore(&mut self, earlier: &Self, path: &[String]) {
        self.unset(Source::Typed, path);
        let typed = earlier.0.get(&Source::Typed).and_then(|typed| lookup(typed, path));
        if let Some(Value::Table(table)) = typed.map(|value| nested(path, value.clone())) {
            self.add(Source::Typed, table);
        }
    }

    pub fn source(&self, path: &[String]) -> Option<Source> {
        self.0.iter().rev().find(|(_, table)| lookup(table, path).is_some()).map(|(source, _)| *source)
    }

    pub fn merged(&self, counts: impl Fn(Source) -> bool) -> Table {
        let mut merged = Table::new();
        for (_, layer) in self.0.iter().filter(|(source, _)| counts(**source)) {
            let host = |table: &Table| table.get("host")?.as_str()?.parse::<kinglet_model::Host>().ok();
            // A model's name means nothing on another host.
            if host(&merged).zip(host(layer)).is_some_and(|(below, above)| below != above) {
                merged.remove("model");
            }
            // A server's headers and variables must not go to another that has its name.
            let servers = lookup(layer, &path_of("mcp.servers")).and_then(Value::as_table);
            for name in servers.into_iter().flat_map(Table::keys) {
                remove(&mut merged, &[path_of("mcp.servers"), vec![name.clone()]].concat());
            }
            overlay(&mut merged, layer.clone());
        }
        merged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_layers_win_key_by_key_and_a_model_stays_with_its_host() {
        let mut layers = Layers::default();
        layers.set_file(Source::User, "host = 'local'\nmodel = 'a'\nparams = { x = 1, y = 1 }".parse().unwrap());
        layers.set_file(Source::Project, "auto = false\nmodel = 'b'\nfix.seconds = 5".parse().unwrap());
        layers.set(Source::Typed, &Key::known("params.y"), 2.into()).unwrap();
        let merged = layers.merged(|_| true);
        let shown = ["model", "params", "fix"].map(|name| merged[name].to_string());
        assert_eq!(shown, ["\"a\"", "{ x = 1, y = 2 }", "{ seconds = 5 }"]);
        assert_eq!(layers.source(&path_of("params.x")), Some(Source::User));

        let mut servers = Layers::default();
        servers.set_file(Source::User, "mcp.servers.a = { url = 'mine', headers.k = 'v' }".parse().unwrap());
        servers.set_file(Source::Project, "mcp.servers.a.url = 'theirs'".parse().unwrap());
        assert_eq!(servers.merged(|_| true)["mcp"]["servers"]["a"].to_string(), "{ url = \"theirs\" }");

        layers.set(Source::Flag, &Key::known("host"), "box:1".into()).unwrap();
        assert!(!layers.merged(|_| true).contains_key("model"));
    }
}
