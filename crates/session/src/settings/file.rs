//! A settings file's text: reading it with errors that name a line, and editing it with its comments kept.

use kinglet_base::wording::nearest;
use kinglet_base::{Error, Result, Text};
use toml::{Table, Value};
use toml_edit::{Document, DocumentMut, Item, TableLike};

use super::key::SettingKey;
use super::layers::child_path;
use super::table::SETTINGS;

const FORMAT_VERSION: i64 = 1;

/// The result of parsing a settings file.
#[derive(Default)]
pub struct ParsedSettings {
    /// The valid settings.
    pub table: Table,
    /// A message for each invalid setting.
    pub problems: Vec<String>,
}

impl ParsedSettings {
    /// Stands for a file of which nothing can be used.
    pub(crate) fn unusable(error: Error) -> Self {
        Self { table: Table::new(), problems: vec![error.message] }
    }
}

struct BadSetting {
    path: Vec<String>,
    fault: String,
}

/// Decodes the file called `name`. Invalid UTF-8 is tolerated in comments, but [`syntax`] rejects it in values.
pub fn text_of(name: &str, bytes: Vec<u8>) -> Result<Text> {
    Text::new(bytes).ok_or_else(|| Error::bad_usage(format!("{name} is not UTF-8 text; save it as UTF-8")))
}

/// Parses a file without checking its settings. It fails only for a file of which nothing can be used.
pub fn syntax(name: &str, text: &str) -> Result<Table> {
    let table: Table = toml::from_str(text).map_err(|error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        Error::bad_usage(format!("{name}, line {line}: {}; correct or remove that line", error.message()))
    })?;
    if table.to_string().contains(char::REPLACEMENT_CHARACTER) {
        return Err(Error::bad_usage(format!("{name} has a value that is not UTF-8; save it as UTF-8")));
    }
    if table.get("version").and_then(Value::as_integer) > Some(FORMAT_VERSION) {
        return Err(Error::bad_usage(format!("{name} is for a later Kinglet; upgrade, or move the file away")));
    }
    Ok(table)
}

/// Parses a file and checks each setting. Settings that grant authority are accepted only if `is_personal`, which means
/// that this is the user's own file.
pub fn parse(name: &str, text: &str, is_personal: bool) -> ParsedSettings {
    let mut table = match syntax(name, text) {
        Ok(table) => table,
        Err(error) => return ParsedSettings::unusable(error),
    };
    let mut removed = Vec::new();
    remove_bad_settings(&mut table, &[], is_personal, &mut removed);
    let problems = removed.into_iter().map(|BadSetting { path, fault }| {
        let line = line_at(text, offset_of(text, &path).unwrap_or(0));
        format!("{name}, line {line}, {}: {fault}", path.join("."))
    });
    ParsedSettings { table, problems: problems.collect() }
}

fn remove_bad_settings(table: &mut Table, parent: &[String], is_personal: bool, removed: &mut Vec<BadSetting>) {
    table.retain(|name, value| {
        let path = child_path(parent, name);
        let is_group = SETTINGS.iter().any(|setting| setting.path().starts_with(&path));
        let checked = match (SETTINGS.iter().find(|setting| setting.path() == path), value) {
            (Some(setting), _) if setting.is_personal && !is_personal => {
                Err("a project cannot set this; move it to your own settings".to_owned())
            }
            (Some(setting), value) => setting.kind.check(value),
            (None, Value::Table(group)) if is_group => {
                remove_bad_settings(group, &path, is_personal, removed);
                Ok(())
            }
            (None, _) => Err(unknown(&path.join("."))),
        };
        let Err(fault) = checked else { return true };
        removed.push(BadSetting { path, fault });
        false
    });
}

/// Says that there is no setting called `name`, and which may have been meant.
pub fn unknown(name: &str) -> String {
    if name.to_lowercase().ends_with("key") {
        return "a key is filed under its host, as `keys.HOST`".to_owned();
    }
    let by_alias = SettingKey::find(name).map(|key| key.setting.key);
    match by_alias.or_else(|| nearest(name, SETTINGS.iter().map(|setting| setting.key))) {
        Some(key) => format!("there is no such setting; did you mean {key}?"),
        None => "there is no such setting; `/config all` lists them".to_owned(),
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

fn offset_of(text: &str, path: &[String]) -> Option<usize> {
    let document = Document::parse(text).ok()?;
    let (last, groups) = path.split_last()?;
    let group = groups.iter().try_fold(document.as_item(), |item, name| item.get(name))?;
    Some(group.as_table_like()?.key(last)?.span()?.start)
}

/// Returns `text` with each path set to its value, or removed if it has none.
pub fn edited(name: &str, text: &str, edits: &[(Vec<String>, Option<Value>)]) -> Result<String> {
    syntax(name, text)?;
    let mut document: DocumentMut = text.parse().map_err(|_| Error::bad_usage(format!("{name} is not valid TOML")))?;
    for (path, value) in edits {
        let Some((last, groups)) = path.split_last() else { continue };
        let group = group_at(&mut document, groups)
            .ok_or_else(|| Error::bad_usage(format!("in {name}, {} is not a table; correct it", groups.join("."))))?;
        if let Some(value) = value.as_ref().and_then(|value| value.to_string().parse().ok()) {
            set_keeping_comments(group.entry(last).or_insert(Item::None), value);
        } else {
            group.remove(last);
        }
    }
    Ok(document.to_string())
}

/// Returns the table at `path`, which is made if it is missing, or `None` if another value is in its way.
fn group_at<'d>(document: &'d mut DocumentMut, path: &[String]) -> Option<&'d mut dyn TableLike> {
    path.iter().try_fold(document.as_table_mut() as &mut dyn TableLike, |table, name| {
        let mut group = toml_edit::Table::new();
        group.set_implicit(true);
        table.entry(name).or_insert(Item::Table(group)).as_table_like_mut()
    })
}

fn set_keeping_comments(item: &mut Item, mut value: toml_edit::Value) {
    *value.decor_mut() = item.as_value().map(|old| old.decor().clone()).unwrap_or_default();
    *item = Item::Value(value);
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
            let ParsedSettings { table, problems } = parse("file", &format!("auto = true\n{text}"), false);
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
        let edit = |name, value: Option<Value>| (SettingKey::known(name).path, value);
        let edits = [edit("model", Some("b".into())), edit("keys.a.example:1", Some("k".into())), edit("ctx", None)];
        let text = edited("file", "# mine\nmodel = 'a' # small\ncontext.window = 512\n", &edits).unwrap();
        assert_eq!(text, "# mine\nmodel = \"b\" # small\n\n[keys]\n\"a.example:1\" = \"k\"\n");
    }
}
