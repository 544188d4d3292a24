//! 1bcoder's `config.yml`, as settings. It looks like YAML, but a value is the raw rest of its line.

use toml::{Table, Value};

use super::library::{self, File};
use crate::session::Session;
use crate::settings::layers::{Layers, Source};
use crate::settings::table::Key;
use crate::stop::Stop;

pub const FILE: &str = "config.yml";

pub fn of_project(session: &Session) -> Option<File> {
    library::every(session, FILE).into_iter().find(|file| matches!(file, File::Project(_)))
}

/// With `auto` set only if the file turns it on.
pub fn parse(file: &File, text: &str) -> Result<Table, Stop> {
    let (mut layers, mut group, mut processors) = (Layers::default(), "", Vec::<Value>::new());
    for (number, line) in library::lines(text) {
        let fault = |what: &str| file.fault(number, what);
        if let Some(call) = line.trim().strip_prefix("- ").filter(|_| group == "procs") {
            processors.push(call.trim().into());
            continue;
        }
        let (name, text) = line.split_once(':').ok_or_else(|| fault("write `name: value`"))?;
        let (is_child, name, text) = (line.starts_with([' ', '\t']), name.trim(), text.trim());
        let groups = ["params", "vars", "hooks", "procs"];
        if !is_child {
            group = groups.into_iter().find(|it| it.eq_ignore_ascii_case(name)).unwrap_or_default();
        }
        let key = match (is_child, group, name.to_lowercase().as_str()) {
            (false, "", key @ ("auto" | "host" | "model" | "ctx")) => Key::known(key),
            (false, "", _) => return Err(fault("the keys are auto, host, model, ctx, params, vars, hooks and procs")),
            (false, ..) => continue,
            (true, "params", _) if !name.is_empty() => Key::of_parameter(name),
            (true, "vars" | "hooks", _) if super::variables::is_name(name) => Key::known(&format!("{group}.{name}")),
            (true, ..) => {
                return Err(fault("this is not a named entry of params, vars or hooks; correct or remove it"));
            }
        };
        let value = match key.setting.key {
            "auto" => ["true", "1", "yes"].contains(&text.to_lowercase().as_str()).into(),
            "vars" | "hooks" | "host" | "model" => text.into(),
            _ if ["true", "false"].contains(&text.to_lowercase().as_str()) => text.eq_ignore_ascii_case("true").into(),
            _ => key.setting.kind.read(text),
        };
        layers.set(Source::Legacy, &key, value).map_err(|what| fault(&what))?;
    }
    let mut table = layers.merged(|source| source == Source::Legacy);
    table.extend((!processors.is_empty()).then(|| ("procs".to_owned(), processors.into())));
    Ok(table)
}

/// What applies at the start.
pub fn settings(session: &Session) -> Result<Table, Stop> {
    let Some(file) = of_project(session) else { return Ok(Table::new()) };
    let table = parse(&file, &file.text(session)?)?;
    if table.get("auto") != Some(&true.into()) {
        return Ok(Table::new());
    }
    file.require_trust(session).map(|()| table)
}
