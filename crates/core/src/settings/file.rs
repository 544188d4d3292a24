//! A settings file's text: reading it with errors that name a line, and editing it with its comments kept.

use kinglet_workspace::Text;
use toml::{Table, Value};
use toml_edit::{Document, DocumentMut, Item, TableLike};

use super::table::{Key, SETTINGS};
use crate::stop::Stop;
use crate::wording::nearest;

const FORMAT_VERSION: i64 = 1;

/// The settings that are in order, and a message for each that is not.
#[derive(Default)]
pub struct Parsed {
    pub table: Table,
    pub problems: Vec<String>,
}

/// Other encodings may stand in a comment; [`syntax`] refuses them in a value.
pub fn text_of(name: &str, bytes: Vec<u8>) -> Result<Text, Stop> {
    Text::new(bytes).ok_or_else(|| Stop::bad_usage(format!("{name} is not UTF-8 text; save it as UTF-8")))
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Fails for a file of which nothing can be used.
pub fn syntax(name: &str, text: &str) -> Result<Table, Stop> {
    let table: Table = toml::from_str(text).map_err(|error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        Stop::bad_usage(format!("{name}, line {line}: {}; correct or remove that line", error.message()))
    })?;
    if table.to_string().contains(char::REPLACEMENT_CHARACTER) {
        return Err(Stop::bad_usage(format!("{name} has a value that is not UTF-8; save it as UTF-8")));
    }
    if table.get("version").and_then(Value::as_integer) > Some(FORMAT_VERSION) {
        return Err(Stop::bad_usage(format!("{name} is for a later Kinglet; upgrade, or move the file away")));
    }
    Ok(table)
}

pub fn parse(name: &str, text: &str, is_personal: bool) -> Parsed {
    let mut table = match syntax(name, text) {
        Ok(table) => table,
        Err(stop) => return Parsed { problems: vec![stop.message], ..Parsed::default() },
    };
    let mut faults = Vec::new();
    weed(&mut table, &[], is_personal, &mut faults);
    let problems = faults.into_iter().map(|(path, fault)| {
        format!("{name}, line {}, {}: {fault}", line_at(text, offset_of(text, &path).unwrap_or(0)), path.join("."))
    });
    Parsed { table, problems: problems.collect() }
}

fn weed(table: &mut Table, above: &[String], is_personal: bool, faults: &mut Vec<(Vec<String>, String)>) {
    table.retain(|name, value| {
        let path = [above, &[name.to_owned()]].concat();
        let is_group = SETTINGS.iter().any(|setting| setting.path().starts_with(&path));
        let fault = match (SETTINGS.iter().find(|setting| setting.path() == path), value) {
            (Some(setting), _) if setting.is_personal && !is_personal => {
                Some("a project cannot set this; move it to your own settings".to_owned())
            }
            (Some(setting), value) => setting.kind.check(value).err(),
            (None, Value::Table(group)) if is_group => {
                weed(group, &path, is_personal, faults);
                None
            }
            (None, _) => Some(unknown(&path.join("."))),
        };
        let is_sound = fault.is_none();
        faults.extend(fault.map(|fault| (path, fault)));
        is_sound
    });
}

pub fn unknown(name: &str) -> String {
    let meant = Key::find(name).map(|key| key.setting.key).or_else(|| nearest(name, SETTINGS.iter().map(|it| it.key)));
    match meant {
        _ if name.to_lowercase().ends_with("key") => "a key is filed under its host, as `keys.HOST`".to_owned(),
        Some(key) => format!("there is no such setting; did you mean {key}?"),
        None => "there is no such setting; `/config all` lists them".to_owned(),
    }
}

fn offset_of(text: &str, path: &[String]) -> Option<usize> {
    let document = Document::parse(text).ok()?;
    let (last, groups) = path.split_last()?;
    let group = groups.iter().try_fold(document.as_item(), |item, name| item.get(name))?;
    Some(group.as_table_like()?.key(last)?.span()?.start)
}

/// `text` with each path set to its value, or removed.
pub fn edited(name: &str, text: &str, edits: &[(Vec<String>, Option<Value>)]) -> Result<String, Stop> {
    syntax(name, text)?;
    let mut document: DocumentMut = text.parse().map_err(|_| Stop::bad_usage(format!("{name} is not valid TOML")))?;
    for (path, value) in edits {
        let Some((last, groups)) = path.split_last() else { continue };
        let group = groups.iter().try_fold(document.as_table_mut() as &mut dyn TableLike, |table, name| {
            let mut group = toml_edit::Table::new();
            group.set_implicit(true);
            table.entry(name).or_insert(Item::Table(group)).as_table_like_mut()
        });
        let group = group
            .ok_or_else(|| Stop::bad_usage(format!("in {name}, {} is not a table; correct it", groups.join("."))))?;
        match value.as_ref().and_then(|value| value.to_string().parse::<toml_edit::Value>().ok()) {
            Some(mut value) => {
                let item = group.entry(last).or_insert(Item::None);
                *value.decor_mut() = item.as_value().map(|old| old.decor().clone()).unwrap_or_default();
                *item = Item::Value(value);
            }
            None => drop(group.remove(last)),
        }
    }
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_setting_is_named_with_its_line_and_the_rest_are_kept() {
        for (text, expected) in [
            ("Model = 'a'", "line 2, Model: there is no such setting; did you mean model?"),
            ("temperature = 1", "did you mean sampling.temperature?"),
            ("[fix]\nseconds = 0", "line 3, fix.seconds: it must be a whole number"),
            ("fix = 3", "line 2, fix: there is no such setting"),
            ("host = 'ftp://a'", "not a host"),
            ("[folders.'../up']\ntest = 'x'", "not a path inside the project"),
            ("sandbox.enabled = false", "a project cannot set this"),
            ("[[routes]]\nhost = 'local'", "missing field `model`"),
        ] {
            let Parsed { table, problems } = parse("file", &format!("auto = true\n{text}"), false);
            assert!(
                problems.len() == 1 && problems[0].contains(expected) && table.contains_key("auto"),
                "{problems:?}"
            );
        }
        assert!(parse("file", "\nmodel = ", true).problems[0].contains("line 2"));
        assert!(parse("file", "version = 2\nnovelty = 1", true).problems[0].contains("a later Kinglet"));
    }

    #[test]
    fn an_edit_keeps_comments() {
        let edit = |name, value: Option<Value>| (Key::known(name).path, value);
        let edits = [edit("model", Some("b".into())), edit("keys.a.example:1", Some("k".into())), edit("ctx", None)];
        let text = edited("file", "# mine\nmodel = 'a' # small\ncontext.window = 512\n", &edits).unwrap();
        assert_eq!(text, "# mine\nmodel = \"b\" # small\n\n[keys]\n\"a.example:1\" = \"k\"\n");
    }
}
