//! A call's arguments, under whichever names and types the model gave them.

use kinglet_model::reading;
use serde_json::{Map, Value};

use super::Failure;

/// Folded, like the keys that they are compared with.
const SYNONYMS: [(&str, &str); 15] = [
    ("path", "filepath file filename targetfile absolutepath directory dir dirpath folder"),
    ("old_text", "oldstring oldstr old search find oldcontent original"),
    ("new_text", "newstring newstr new replace replacement newcontent"),
    ("content", "contents text filetext filecontent code data body"),
    ("command", "cmd script"),
    ("pattern", "query namepattern regex search glob name"),
    ("glob", "include filepattern"),
    ("offset", "startline start line"),
    ("limit", "count maxresults"),
    ("replace_all", "all global"),
    ("prompt", "task description query"),
    ("query", "q question topic search"),
    ("url", "address link uri"),
    ("note", "fact text content"),
    ("name", "symbol query branch"),
];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Arguments(pub Map<String, Value>);

pub fn folded(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

impl Arguments {
    fn get(&self, key: &str) -> Option<&Value> {
        let synonyms = SYNONYMS.iter().filter(|(own, _)| *own == key).flat_map(|(_, others)| others.split(' '));
        let given = |name: &str| self.0.iter().find(|(key, value)| folded(key) == name && !value.is_null());
        given(&folded(key)).or_else(|| synonyms.filter_map(given).next()).map(|(_, value)| value)
    }

    /// A list of texts is their lines. An object is its JSON, as for a JSON file's content.
    pub fn text(&self, key: &str) -> Option<String> {
        Some(match self.get(key)? {
            Value::String(text) => text.clone(),
            Value::Array(items) if items.iter().all(Value::is_string) && !self.is_for_json(key) => {
                Vec::from_iter(items.iter().filter_map(Value::as_str)).join("\n")
            }
            whole @ (Value::Object(_) | Value::Array(_)) => format!("{whole:#}\n"),
            other => other.to_string(),
        })
    }

    fn is_for_json(&self, key: &str) -> bool {
        key == "content" && self.get("path").and_then(Value::as_str).is_some_and(|path| path.ends_with(".json"))
    }

    pub fn required(&self, key: &str) -> Result<String, Failure> {
        self.text(key).ok_or_else(|| Failure::Advice(format!("the argument {key} is missing; call again with it")))
    }

    /// A blank is the same as none.
    pub fn word(&self, key: &str) -> Option<String> {
        self.text(key).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Zero is the same as none.
    pub fn number(&self, key: &str) -> Option<usize> {
        self.word(key)?.parse::<f64>().ok().map(|number| number.min(1e9) as usize).filter(|&number| number > 0)
    }

    pub fn flag(&self, key: &str) -> bool {
        self.word(key).is_some_and(|word| ["true", "yes", "1"].contains(&word.to_lowercase().as_str()))
    }

    /// A list of words, or one text with spaces between them.
    pub fn words(&self, key: &str) -> Vec<String> {
        match self.get(key) {
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            _ => self.text(key).unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
        }
    }

    /// A list of objects, any level of which may have been put inside a string. `None` if one cannot be read.
    pub fn objects(&self, key: &str) -> Option<Vec<Self>> {
        fn flattened(value: Value, depth: usize) -> Option<Vec<Arguments>> {
            match value {
                Value::Object(members) => Some(vec![Arguments(members)]),
                Value::Array(items) => {
                    Some(items.into_iter().map(|item| flattened(item, depth)).collect::<Option<Vec<_>>>()?.concat())
                }
                Value::String(text) if depth < 3 => flattened(reading::value(&text)?, depth + 1),
                _ => None,
            }
        }
        self.get(key).map_or(Some(Vec::new()), |value| flattened(value.clone(), 0))
    }
}
