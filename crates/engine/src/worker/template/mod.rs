//! Renders a chat template as Hugging Face's `transformers` does, which is what templates are written for.

mod json;

use lazy_regex::regex_replace_all;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, ValueKind};
use minijinja::{Environment, Error, ErrorKind, Value};

/// What error messages call the template. It has no extension, so nothing is escaped as HTML.
const NAME: &str = "template";

/// A compiled chat template.
pub struct Template {
    jinja: Environment<'static>,
}

impl Template {
    /// Compiles `source`, or says where its syntax is wrong.
    pub fn new(source: &str) -> Result<Self, Error> {
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", raise_exception);
        jinja.add_function("strftime_now", strftime_now);
        jinja.add_filter("tojson", json::tojson);
        jinja.add_test("iterable", is_collection);
        jinja.add_test("sequence", is_collection);
        jinja.add_template_owned(NAME, portable_source(source))?;
        Ok(Self { jinja })
    }

    /// Renders the template. `variables` is an object with keys such as `messages`, `tools` and `bos_token`.
    pub fn render(&self, variables: &serde_json::Value) -> Result<String, Error> {
        self.jinja.get_template(NAME)?.render(Value::from(Serde(variables)))
    }
}

/// Rewrites what Python's Jinja reads differently from minijinja.
///
/// Jinja reads every line ending as `\n`. A `generation` block marks text for training, and otherwise only opens a
/// scope, as `with` does.
fn portable_source(source: &str) -> String {
    let source = regex_replace_all!(r"\r\n?", source, "\n");
    let source = regex_replace_all!(r"(\{%[-+]?\s*(?:end)?)generation(\s*[-+]?%\})", &source, "${1}with${2}");
    source.into_owned()
}

fn raise_exception(message: String) -> Result<Value, Error> {
    Err(invalid(message))
}

fn strftime_now(format: &str) -> Result<String, Error> {
    jiff::fmt::strtime::format(format, &jiff::ZonedDateTime::now())
        .map_err(|error| invalid(format!("strftime_now: {error}")))
}

/// Tells whether Python could loop over `value`. Unlike minijinja, it counts strings and mappings as sequences, and
/// does not count `None` as iterable.
fn is_collection(value: &Value) -> bool {
    use ValueKind::{Iterable, Map, Seq, String, Undefined};
    matches!(value.kind(), Iterable | Map | Seq | String | Undefined)
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn render(source: &str) -> Result<String, Error> {
        let variables = json!({
            "messages": [{"role": "user", "content": " hi <b> "}, {"role": "assistant", "content": null}],
            "call": {"name": "é<'&'>😀", "arguments": {"z": [1, true, null], "a": {}}},
            "numbers": [1.0, 0.25, 1e-7, 1e16, -1.5e300],
            "tools": null,
            "enable_thinking": false,
        });
        Template::new(source)?.render(&variables)
    }

    /// The expected texts are what Jinja 3.1 renders when it is set up as `transformers` sets it up.
    #[test]
    fn each_construct_renders_as_in_python() {
        let cases = [
            ("{% for m in messages %}\n  {% if m.content %}\n{{ m.role }}\n  {% endif %}\n{% endfor %}\n", "user\n"),
            ("a\r\n{% if true %}\r\n{{ 'b\r\nc' }}{% endif %}\r\n", "a\nb\nc"),
            ("{% for m in messages %}{{ m.role }}{% break %}{% endfor %}", "user"),
            (
                "{% for m in messages %}{% if loop.first %}{% continue %}{% endif %}{{ m.role }}{% endfor %}",
                "assistant",
            ),
            ("a\n  {% generation %}\nb\n  {% endgeneration %}\nc", "a\nb\nc"),
            ("a {%- generation -%} b {%-endgeneration-%} generation", "abgeneration"),
            ("{% set x = 1 %}{% generation %}{% set x = 2 %}{% endgeneration %}{{ x }}", "1"),
            ("{{ messages[0].content.strip().split(' ')[-1] }} {{ messages[0].get('name', 'x') }}", "<b> x"),
            ("{{ enable_thinking is false }} {{ messages[1].content }} {{ missing }}.", "True None ."),
            ("{{ call.arguments }}", "{'z': [1, True, None], 'a': {}}"),
            ("{{ [call.name, 'a\\nb'] | string }}", r#"["é<'&'>😀", 'a\nb']"#),
            ("{{ tools is iterable }} {{ 1 is iterable }} {{ 'a' is iterable }}", "False False True"),
            ("{{ 'a' is sequence }} {{ call is sequence }} {{ ([1] + [2]) is sequence }}", "True True True"),
            ("{{ call | tojson }}", r#"{"name": "é<'&'>😀", "arguments": {"z": [1, true, null], "a": {}}}"#),
            ("{{ call.name | tojson(ensure_ascii=true) }}", r#""\u00e9<'&'>\ud83d\ude00""#),
            ("{{ '<' + 'a\"\\n' | tojson(ensure_ascii=False) }}", r#"<"a\"\n""#),
            ("{{ call.arguments | tojson(separators=(',', ':'), sort_keys=true) }}", r#"{"a":{},"z":[1,true,null]}"#),
            ("{{ {'a': [1, []]} | tojson(indent=2) }}", "{\n  \"a\": [\n    1,\n    []\n  ]\n}"),
            ("{{ [1, 2] | tojson(false, '\t') }}", "[\n\t1,\n\t2\n]"),
            ("{{ {1: 2, none: 3} | tojson(indent=none) }}", r#"{"1": 2, "null": 3}"#),
            ("{{ numbers | tojson }}", "[1.0, 0.25, 1e-07, 1e+16, -1.5e+300]"),
        ];
        for (source, expected) in cases {
            assert_eq!(render(source).unwrap(), expected, "{source}");
        }
    }

    #[test]
    fn a_template_may_ask_for_the_date() {
        let today = || jiff::ZonedDateTime::now().date().to_string();
        let before = today();
        let rendered = render("{{ strftime_now('%Y-%m-%d') }}").unwrap();
        assert!([before, today()].contains(&rendered), "{rendered}");
    }

    #[test]
    fn a_template_that_refuses_or_is_broken_says_why() {
        let cases = [
            ("{{ raise_exception('roles must alternate') }}", "roles must alternate"),
            ("{% generation %}", "syntax error"),
            ("{{ strftime_now('%') }}", "strftime_now"),
            ("{{ missing | tojson }}", "undefined has no JSON form"),
            ("{{ 1 | tojson(colour=true) }}", "colour"),
            ("{{ [1] | tojson(indent=1000000000000) }}", "cannot convert"),
            ("{{ [1] | tojson(separators=[',']) }}", "two strings"),
            (
                "{% set n = namespace(v=1) %}{% for _ in range(200) %}{% set n.v = [n.v] %}{% endfor %}{{ n.v | tojson }}",
                "too deep",
            ),
        ];
        for (source, expected) in cases {
            let error = render(source).unwrap_err().to_string();
            assert!(error.contains(expected), "{source}: {error}");
        }
    }
}
