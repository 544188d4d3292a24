//! Settings from each source, kept apart so that a value can say where it came from.

use kinglet_model::Host;
use std::collections::BTreeMap;
use std::fmt;
use toml::{Table, Value};

use super::key::SettingKey;
use super::table::SETTINGS;

/// The settings that `/config save` saves. If a file has `auto = false`, these are not applied until `/config load`.
pub const STATE: [&str; 8] = ["host", "model", "routes", "context.window", "sampling", "params", "vars", "procs"];

/// Where a setting's value comes from. A later source wins over an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SettingSource {
    /// The setting's declaration.
    Default,
    /// The user's own settings file.
    User,
    /// The project's `config.yml`, in the format of 1bcoder, a tool that Kinglet replaces.
    Legacy,
    /// The project's settings file.
    Project,
    /// A variable such as `KINGLET_HOST`.
    Environment,
    /// The command line.
    Flag,
    /// A command that was given since Kinglet started.
    Typed,
}

impl fmt::Display for SettingSource {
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

/// What each source says about the settings. It begins with the defaults alone.
#[derive(Clone)]
pub struct Layers(BTreeMap<SettingSource, Table>);

impl Default for Layers {
    fn default() -> Self {
        let with_default = SETTINGS.iter().filter(|setting| !setting.default.is_empty());
        let text: String = with_default.map(|setting| format!("{} = {}\n", setting.key, setting.default)).collect();
        Self([(SettingSource::Default, text.parse().expect("the defaults are valid"))].into())
    }
}

impl Layers {
    /// Replaces a layer with a file's settings. If the file has `auto = false`, those in [`STATE`] are left out.
    pub fn set_file(&mut self, source: SettingSource, mut table: Table) {
        if table.get("auto") == Some(&false.into()) {
            for name in STATE {
                remove(&mut table, &path_of(name));
            }
        }
        self.0.insert(source, table);
    }

    /// Merges already validated settings into a layer.
    pub fn add(&mut self, source: SettingSource, table: Table) {
        overlay(self.0.entry(source).or_default(), table);
    }

    /// Checks a value and puts it into a layer. The error begins with the setting's name.
    pub fn set(&mut self, source: SettingSource, key: &SettingKey, value: Value) -> Result<(), String> {
        let within_setting = &key.path[key.setting.path().len()..];
        let whole = nested(within_setting, value.clone());
        key.setting.kind.check(&whole).map_err(|fault| format!("{}: {fault}", key.name()))?;
        self.put(source, &key.path, value);
        Ok(())
    }

    fn put(&mut self, source: SettingSource, path: &[String], value: Value) {
        if let Value::Table(table) = nested(path, value) {
            self.add(source, table);
        }
    }

    /// Takes a value out of one layer.
    pub fn unset(&mut self, source: SettingSource, path: &[String]) {
        remove(self.0.entry(source).or_default(), path);
    }

    /// Resets the value at `path` in the [`SettingSource::Typed`] layer to its state in `earlier`.
    pub fn restore(&mut self, earlier: &Self, path: &[String]) {
        self.unset(SettingSource::Typed, path);
        if let Some(value) = earlier.0.get(&SettingSource::Typed).and_then(|typed| lookup(typed, path)) {
            self.put(SettingSource::Typed, path, value.clone());
        }
    }

    /// Returns the highest layer that has a value at `path`.
    pub fn source(&self, path: &[String]) -> Option<SettingSource> {
        self.0.iter().rev().find(|(_, table)| lookup(table, path).is_some()).map(|(source, _)| *source)
    }

    /// Merges the layers whose source `counts`, key by key.
    pub fn merged(&self, counts: impl Fn(SettingSource) -> bool) -> Table {
        let mut merged = Table::new();
        for (_, layer) in self.0.iter().filter(|(source, _)| counts(**source)) {
            drop_model_of_other_host(&mut merged, layer);
            drop_namesake_servers(&mut merged, layer);
            overlay(&mut merged, layer.clone());
        }
        merged
    }
}

/// Drops the lower layer's model if the higher layer sets another host, since a model's name is specific to its host.
fn drop_model_of_other_host(below: &mut Table, above: &Table) {
    let host_in = |table: &Table| table.get("host")?.as_str()?.parse::<Host>().ok();
    if host_in(below).zip(host_in(above)).is_some_and(|(lower, higher)| lower != higher) {
        below.remove("model");
    }
}

/// Drops the lower layer's MCP servers that the higher layer redefines. Merging them key by key could send one server's
/// headers and environment variables to a different server of the same name.
fn drop_namesake_servers(below: &mut Table, above: &Table) {
    let path = path_of("mcp.servers");
    let Some(servers) = lookup(above, &path).and_then(Value::as_table) else { return };
    for name in servers.keys() {
        remove(below, &child_path(&path, name));
    }
}

/// Splits a name such as `think.budget.fast` at its dots.
pub fn path_of(dotted: &str) -> Vec<String> {
    dotted.split('.').map(str::to_owned).collect()
}

pub(super) fn child_path(parent: &[String], name: &str) -> Vec<String> {
    let mut path = parent.to_vec();
    path.push(name.to_owned());
    path
}

/// Returns the value at `path`, through nested tables.
pub fn lookup<'a>(table: &'a Table, path: &[String]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    rest.iter().try_fold(table.get(first)?, |value, name| value.get(name))
}

/// Returns a table that holds `value` at `path` and nothing else.
pub fn nested(path: &[String], value: Value) -> Value {
    path.iter().rev().fold(value, |inner, name| {
        let mut table = Table::new();
        table.insert(name.clone(), inner);
        table.into()
    })
}

/// Returns each value that is not a table, with its path. `path` is that of `value` itself.
pub fn leaves(path: Vec<String>, value: &Value) -> Vec<(Vec<String>, &Value)> {
    match value {
        Value::Table(table) => table.iter().flat_map(|(name, inner)| leaves(child_path(&path, name), inner)).collect(),
        _ => vec![(path, value)],
    }
}

fn remove(table: &mut Table, path: &[String]) {
    let Some((first, rest)) = path.split_first() else { return };
    if rest.is_empty() {
        table.remove(first);
    } else if let Some(inner) = table.get_mut(first).and_then(Value::as_table_mut) {
        remove(inner, rest);
    }
}

fn overlay(below: &mut Table, above: Table) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            (Some(Value::Table(below)), Value::Table(above)) => overlay(below, above),
            (_, value) => {
                below.insert(key, value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(text: &str) -> Table {
        text.parse().unwrap()
    }

    #[test]
    fn later_layers_win_key_by_key_and_a_model_stays_with_its_host() {
        let mut layers = Layers::default();
        layers.set_file(SettingSource::User, table("host = 'local'\nmodel = 'a'\nparams = { x = 1, y = 1 }"));
        layers.set_file(SettingSource::Project, table("auto = false\nmodel = 'b'\nfix.seconds = 5"));
        layers.set(SettingSource::Typed, &SettingKey::known("params.y"), 2.into()).unwrap();
        let merged = layers.merged(|_| true);
        let shown = ["model", "params", "fix"].map(|name| merged[name].to_string());
        assert_eq!(shown, ["\"a\"", "{ x = 1, y = 2 }", "{ seconds = 5 }"]);
        assert_eq!(layers.source(&path_of("params.x")), Some(SettingSource::User));

        layers.set(SettingSource::Flag, &SettingKey::known("host"), "box:1".into()).unwrap();
        assert!(!layers.merged(|_| true).contains_key("model"));
    }

    #[test]
    fn a_server_inherits_nothing_from_its_namesake() {
        let mut layers = Layers::default();
        layers.set_file(SettingSource::User, table("mcp.servers.a = { url = 'mine', headers.k = 'v' }"));
        layers.set_file(SettingSource::Project, table("mcp.servers.a.url = 'theirs'"));
        assert_eq!(layers.merged(|_| true)["mcp"]["servers"]["a"].to_string(), "{ url = \"theirs\" }");
    }
}
