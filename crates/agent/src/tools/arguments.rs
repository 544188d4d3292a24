//! Reads a call's arguments, under whichever names and types the model gave them.
//!
//! Invariant: reading is lenient about form, and never invents a value.

use kinglet_model::reading;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::ToolError;
use crate::declarations::{Parameter, ParameterType, parameters_of};

const MAX_NUMBER: f64 = 1e9;
/// JSON inside a string is unpacked down to this depth.
const DEEPEST_QUOTING: usize = 3;

/// Other agents' names for each parameter, in the form that [`folded`] returns.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("path", &["filepath", "file", "filename", "targetfile", "absolutepath", "directory", "dir", "dirpath", "folder"]),
    ("old_text", &["oldstring", "oldstr", "old", "search", "find", "oldcontent", "original"]),
    ("new_text", &["newstring", "newstr", "new", "replace", "replacement", "newcontent"]),
    ("content", &["contents", "text", "filetext", "filecontent", "code", "data", "body"]),
    ("command", &["cmd", "script"]),
    ("pattern", &["query", "namepattern", "regex", "search", "glob", "name"]),
    ("glob", &["include", "filepattern"]),
    ("offset", &["startline", "start", "line"]),
    ("limit", &["count", "maxresults"]),
    ("replace_all", &["all", "global"]),
    ("prompt", &["task", "description", "query"]),
    ("query", &["q", "question", "topic", "search"]),
    ("url", &["address", "link", "uri"]),
    ("note", &["fact", "text", "content"]),
    ("name", &["symbol", "query", "branch"]),
];

/// A call's arguments as the model gave them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Arguments(pub Map<String, Value>);

/// Normalises a name for comparison, by lower-casing it and removing `_` and `-`.
pub fn folded(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

pub fn missing_argument(name: &str) -> ToolError {
    ToolError::Advice(format!("the argument {name} is missing; call again with it"))
}

impl Arguments {
    /// Fills in a tool's parameters. The error names the first required one that is missing.
    pub fn read<P: DeserializeOwned + JsonSchema>(&self) -> Result<P, ToolError> {
        let mut fields = Map::new();
        for parameter in parameters_of::<P>() {
            if let Some(value) = self.value_of(&parameter) {
                fields.insert(parameter.name, value);
            } else if parameter.is_required {
                return Err(missing_argument(&parameter.name));
            }
        }
        serde_json::from_value(fields.into()).map_err(|error| ToolError::Advice(error.to_string()))
    }

    /// A required text is taken exactly as it is. An optional one is trimmed, and counts as missing if it is blank.
    fn value_of(&self, parameter: &Parameter) -> Option<Value> {
        let name = &parameter.name;
        match parameter.value_type {
            ParameterType::Text if parameter.is_required => self.text(name).map(Value::from),
            ParameterType::Text => self.word(name).map(Value::from),
            ParameterType::Words => Some(self.words(name).into()),
            ParameterType::Number => self.number(name).map(Value::from),
            ParameterType::Flag => self.flag(name).map(Value::from),
        }
    }

    fn get(&self, name: &str) -> Option<&Value> {
        let given = |spelling: &str| self.0.iter().find(|(key, value)| folded(key) == spelling && !value.is_null());
        let mut synonyms = SYNONYMS.iter().filter(|(own, _)| *own == name).flat_map(|(_, others)| others.iter());
        let (_, value) = given(&folded(name)).or_else(|| synonyms.find_map(|synonym| given(synonym)))?;
        Some(value)
    }

    /// Returns the argument as text. A list of strings is joined as lines, unless it is the content of a `.json` file.
    /// Objects and other lists are written as JSON.
    pub fn text(&self, name: &str) -> Option<String> {
        Some(match self.get(name)? {
            Value::String(text) => text.clone(),
            Value::Array(items) if items.iter().all(Value::is_string) && !self.is_json_content(name) => {
                items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
            }
            whole @ (Value::Object(_) | Value::Array(_)) => format!("{whole:#}\n"),
            other => other.to_string(),
        })
    }

    fn is_json_content(&self, name: &str) -> bool {
        name == "content" && self.get("path").and_then(Value::as_str).is_some_and(|path| path.ends_with(".json"))
    }

    /// Returns the argument as trimmed text, or `None` if it is blank.
    pub fn word(&self, name: &str) -> Option<String> {
        self.text(name).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Returns the argument as a positive integer. Zero counts as missing.
    fn number(&self, name: &str) -> Option<usize> {
        let number = self.word(name)?.parse::<f64>().ok()?.min(MAX_NUMBER) as usize;
        (number > 0).then_some(number)
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.word(name).map(|word| ["true", "yes", "1"].contains(&word.to_lowercase().as_str()))
    }

    /// Takes a list of words, or one text with spaces between them.
    pub fn words(&self, name: &str) -> Vec<String> {
        match self.get(name) {
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            _ => self.text(name).unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
        }
    }

    /// Returns the argument as a list of objects, any level of which may be JSON inside a string. Returns `None` if an
    /// item cannot be read.
    pub fn objects(&self, name: &str) -> Option<Vec<Self>> {
        self.get(name).map_or(Some(Vec::new()), |value| objects_in(value.clone(), 0))
    }
}

fn objects_in(value: Value, depth: usize) -> Option<Vec<Arguments>> {
    match value {
        Value::Object(members) => Some(vec![Arguments(members)]),
        Value::Array(items) => {
            let lists: Vec<_> = items.into_iter().map(|item| objects_in(item, depth)).collect::<Option<_>>()?;
            Some(lists.concat())
        }
        Value::String(text) if depth < DEEPEST_QUOTING => objects_in(reading::value(&text)?, depth + 1),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde::Deserialize;
    use serde_json::json;

    #[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
    struct Sample {
        content: String,
        path: Option<String>,
        offset: Option<usize>,
        #[serde(default)]
        #[schemars(extend("advertised" = false))]
        replace_all: bool,
    }

    fn read(given: Value) -> Result<Sample, ToolError> {
        Arguments(given.as_object().unwrap().clone()).read()
    }

    #[test]
    fn reads_arguments_in_whatever_form_they_come() {
        let with_content = |content: &str| Sample { content: content.to_owned(), ..Sample::default() };
        for (case, given, expected) in [
            ("a synonym in another case", json!({"File-Text": " a "}), with_content(" a ")),
            ("the own name first", json!({"text": "b", "content": "a"}), with_content("a")),
            ("lines as a list", json!({"content": ["a", "b"]}), with_content("a\nb")),
            ("blanks and zeros", json!({"content": "", "path": " ", "offset": 0}), with_content("")),
            ("no number", json!({"content": "", "offset": "top"}), with_content("")),
            (
                "a number as a string",
                json!({"content": 1, "line": "12"}),
                Sample { offset: Some(12), ..with_content("1") },
            ),
            (
                "a flag as a string",
                json!({"content": "", "all": "Yes"}),
                Sample { replace_all: true, ..with_content("") },
            ),
        ] {
            assert_eq!(read(given), Ok(expected), "{case}");
        }
    }

    #[test]
    fn a_missing_argument_is_asked_for() {
        let advice = "the argument content is missing; call again with it".to_owned();
        assert_eq!(read(json!({"content": null, "path": "a"})), Err(ToolError::Advice(advice)));
    }
}
