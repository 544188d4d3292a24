//! Builds the JSON schemas that shape a model's reply, and reads the text in such a reply.

use serde_json::{Map, Value, json};
use std::fmt::Display;

/// The schema of a string that is not empty and has at most `longest` characters.
pub fn text_schema(longest: usize) -> Value {
    json!({"type": "string", "minLength": 1, "maxLength": longest})
}

/// The schema of an array of between `least` and `most` items.
pub fn list_schema(item: Value, least: usize, most: usize) -> Value {
    json!({"type": "array", "items": item, "minItems": least, "maxItems": most})
}

/// The schema of an object that has all of `members` and nothing else.
pub fn object_schema<'n>(members: impl IntoIterator<Item = (&'n str, Value)>) -> Value {
    let members: Map<String, Value> = members.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    let required: Vec<&String> = members.keys().collect();
    json!({"type": "object", "properties": members, "required": required, "additionalProperties": false})
}

/// Returns a blank value with the shape of `schema`, to show in a prompt. The model needs it because servers do not
/// show the schema to the model, and some do not enforce it either.
pub fn example_of(schema: &Value) -> Value {
    if let Some(members) = schema["properties"].as_object() {
        return Value::Object(members.iter().map(|(name, member)| (name.clone(), example_of(member))).collect());
    }
    match schema["type"].as_str() {
        Some("array") => json!([example_of(&schema["items"])]),
        Some("integer") => 1.into(),
        Some("boolean") => false.into(),
        _ => "".into(),
    }
}

/// Numbers `lines` from 1 for a prompt, so that a reply can name them. Each ends with a line break.
pub fn numbered_lines(lines: impl Iterator<Item = impl Display>) -> Vec<String> {
    lines.enumerate().map(|(index, line)| format!("{}. {line}\n", index + 1)).collect()
}

/// `text` with each run of whitespace turned into one space.
pub fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The string in `value`, on one line. It is `None` unless there is a letter or a digit in it.
pub fn line_of(value: &Value) -> Option<String> {
    let line = on_one_line(value.as_str()?);
    line.contains(char::is_alphanumeric).then_some(line)
}

/// The strings in the array `value`, each on one line, without blanks and repeats.
pub fn lines_of(value: &Value) -> Vec<String> {
    let Some(items) = value.as_array() else { return Vec::new() };
    let mut lines: Vec<String> = Vec::new();
    for line in items.iter().filter_map(line_of) {
        if !lines.iter().any(|known| known.eq_ignore_ascii_case(&line)) {
            lines.push(line);
        }
    }
    lines
}

/// Turns a number that counts from 1 into an index of a list with `length` items, if it names one of them.
pub fn index_in(number: &Value, length: usize) -> Option<usize> {
    (number.as_u64()? as usize).checked_sub(1).filter(|index| *index < length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_has_the_shape_of_its_schema() {
        let change = object_schema([("line", json!({"type": "integer"})), ("text", text_schema(9))]);
        let schema = object_schema([("changes", list_schema(change, 0, 2)), ("sure", json!({"type": "boolean"}))]);
        assert_eq!(example_of(&schema), json!({"changes": [{"line": 1, "text": ""}], "sure": false}));
    }

    #[test]
    fn lines_are_tidied_and_each_comes_once() {
        for (case, value, expected) in [
            ("whitespace", json!([" add\n a  test "]), vec!["add a test"]),
            ("repeats", json!(["Add", "add", "Drop"]), vec!["Add", "Drop"]),
            ("no words", json!(["", "...", 3, null]), vec![]),
            ("no array", json!("Add"), vec![]),
        ] {
            assert_eq!(lines_of(&value), expected, "{case}");
        }
    }
}
