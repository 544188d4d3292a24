//! The `tojson` filter of `transformers`, which is Python's `json.dumps`.
//!
//! minijinja's own filter escapes HTML and takes other arguments, so a model would see tools as it never did in
//! training.

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs, from_args};
use minijinja::{Error, Value};

use super::invalid;

/// How deep a value may nest. It keeps a template from overflowing the stack.
const MAX_DEPTH: usize = 128;

/// Writes `value` as JSON. Each option may be given by position or by name.
pub fn tojson(value: &Value, arguments: Rest<ValueOrKwargs>) -> Result<String, Error> {
    let arguments = arguments.into_values();
    let (ensure_ascii, indent, separators, sort_keys, named): (_, _, _, _, Kwargs) = from_args(&arguments)?;
    let option = |positional: Option<Value>, name| Ok::<_, Error>(positional.or(named.get(name)?));
    let ensure_ascii = option(ensure_ascii, "ensure_ascii")?.is_some_and(|flag| flag.is_true());
    let sort_keys = option(sort_keys, "sort_keys")?.is_some_and(|flag| flag.is_true());
    let indent = option(indent, "indent")?.map(indent_text).transpose()?;
    let (comma, colon) = match option(separators, "separators")? {
        Some(pair) => separator_pair(&pair)?,
        None if indent.is_some() => (",".to_owned(), ": ".to_owned()),
        None => (", ".to_owned(), ": ".to_owned()),
    };
    named.assert_all_used()?;
    Style { ensure_ascii, sort_keys, indent, comma, colon }.value(value, 0)
}

/// Reads `indent`, which is either the text of one level or a number of spaces.
fn indent_text(indent: Value) -> Result<String, Error> {
    match indent.as_str() {
        Some(text) => Ok(text.to_owned()),
        None => Ok(" ".repeat(u8::try_from(indent)?.into())),
    }
}

fn separator_pair(pair: &Value) -> Result<(String, String), Error> {
    match &pair.try_iter()?.collect::<Vec<_>>()[..] {
        [comma, colon] => Ok((comma.to_string(), colon.to_string())),
        _ => Err(invalid("tojson: separators must be two strings")),
    }
}

/// The options of one call.
struct Style {
    ensure_ascii: bool,
    sort_keys: bool,
    indent: Option<String>,
    comma: String,
    colon: String,
}

impl Style {
    fn value(&self, value: &Value, depth: usize) -> Result<String, Error> {
        if depth > MAX_DEPTH {
            return Err(invalid("tojson: the value is nested too deeply"));
        }
        match value.kind() {
            ValueKind::None => Ok("null".to_owned()),
            ValueKind::Bool => Ok(value.is_true().to_string()),
            ValueKind::Number if value.is_integer() => Ok(value.to_string()),
            ValueKind::Number => Ok(float(f64::try_from(value.clone())?)),
            ValueKind::String => Ok(self.string(&value.to_string())),
            ValueKind::Seq | ValueKind::Iterable => self.array(value, depth),
            ValueKind::Map => self.object(value, depth),
            kind => Err(invalid(format!("tojson: {kind} has no JSON form"))),
        }
    }

    fn array(&self, array: &Value, depth: usize) -> Result<String, Error> {
        let items: Vec<_> = array.try_iter()?.map(|item| self.value(&item, depth + 1)).collect::<Result<_, _>>()?;
        Ok(format!("[{}]", self.join(&items, depth)))
    }

    fn object(&self, object: &Value, depth: usize) -> Result<String, Error> {
        let mut keys: Vec<_> = object.try_iter()?.collect();
        if self.sort_keys {
            keys.sort();
        }
        let mut members = Vec::new();
        for key in keys {
            let name = match key.as_str() {
                Some(name) => self.string(name),
                None => self.string(&self.value(&key, depth + 1)?),
            };
            let value = self.value(&object.get_item(&key)?, depth + 1)?;
            members.push(name + &self.colon + &value);
        }
        Ok(format!("{{{}}}", self.join(&members, depth)))
    }

    /// Returns what stands between the brackets of an array or object that is at `depth`.
    fn join(&self, items: &[String], depth: usize) -> String {
        match &self.indent {
            Some(indent) if !items.is_empty() => {
                let outer = format!("\n{}", indent.repeat(depth));
                let inner = format!("{outer}{indent}");
                format!("{inner}{}{outer}", items.join(&format!("{}{inner}", self.comma)))
            }
            _ => items.join(&self.comma),
        }
    }

    fn string(&self, text: &str) -> String {
        let quoted = serde_json::Value::from(text).to_string();
        if !self.ensure_ascii {
            return quoted;
        }
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        quoted.encode_utf16().map(escape).collect()
    }
}

/// Writes a float as Python does, which differs from Rust in giving an exponent a sign and at least two digits.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text.replace("inf", "Infinity"),
    }
}
