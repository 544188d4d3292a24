//! Puts tool calls together from the fragments in which OpenAI's API streams them.
//!
//! Neither the id nor the index is enough to tell which call a fragment belongs to: servers leave out one or the other,
//! number every call 0, and send a call again once it is whole.

use serde_json::Value;

use super::json::LenientJson;
use crate::ToolCall;

/// The calls of one reply, so far.
#[derive(Default)]
pub struct StreamedCalls(Vec<StreamedCall>);

#[derive(Default)]
struct StreamedCall {
    call: ToolCall,
    /// The number that the server gave the call.
    index: Value,
    /// The position of the last call with the same id or number, which this one may merely repeat.
    follows: Option<usize>,
}

impl StreamedCalls {
    /// Adds a fragment to the call that it continues, or starts a new call with it.
    pub fn add(&mut self, fragment: &Value) {
        let id = fragment["id"].text();
        let index = &fragment["index"];
        let name = fragment["function"]["name"].text();
        let arguments = match &fragment["function"]["arguments"] {
            whole @ Value::Object(_) => whole.to_string(),
            part => part.text().to_owned(),
        };
        let last_alike = self.0.iter().rposition(|earlier| match id {
            "" => index.is_null() || earlier.index == *index,
            id => earlier.call.id == id,
        });
        if let Some(position) = last_alike {
            let call = &mut self.0[position].call;
            // Some servers open a call with an empty object, and send the real arguments after it.
            if call.arguments == "{}" && name.is_empty() && !arguments.trim().is_empty() {
                call.arguments.clear();
            }
            if is_continued_by(call, name, &arguments) {
                if call.name.is_empty() {
                    call.name = name.to_owned();
                }
                call.arguments += &arguments;
                return;
            }
        }
        let inherited = last_alike.filter(|_| name.is_empty()).map(|position| self.0[position].call.name.as_str());
        let call = ToolCall { id: id.to_owned(), name: inherited.unwrap_or(name).to_owned(), arguments };
        self.0.push(StreamedCall { call, index: index.clone(), follows: last_alike });
    }

    /// Returns every call that has been begun, even if it repeats another.
    pub fn begun(&self) -> impl Iterator<Item = &ToolCall> {
        self.0.iter().map(|streamed| &streamed.call)
    }

    /// Returns each call once. One that was given the id of another is left without an id.
    pub fn finish(self) -> Vec<ToolCall> {
        let mut calls = Vec::new();
        for StreamedCall { call, follows, .. } in &self.0 {
            match follows {
                Some(earlier) if repeats(call, &self.0[*earlier].call) => {}
                Some(_) => calls.push(ToolCall { id: String::new(), ..call.clone() }),
                None => calls.push(call.clone()),
            }
        }
        calls
    }
}

/// Whether a fragment with this name and these arguments can be more of `call`.
fn is_continued_by(call: &ToolCall, name: &str, arguments: &str) -> bool {
    let names_another = !name.is_empty() && !call.name.is_empty() && name != call.name;
    let starts_over = arguments.trim_start().starts_with('{') && whole_arguments(call).is_some();
    !names_another && !starts_over
}

fn whole_arguments(call: &ToolCall) -> Option<Value> {
    call.arguments.parse().ok().filter(Value::is_object)
}

fn repeats(call: &ToolCall, earlier: &ToolCall) -> bool {
    call.name == earlier.name && whole_arguments(call) == whole_arguments(earlier)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    const A: &str = r#"{"a":1}"#;
    const B: &str = r#"{"b":{}}"#;

    /// A fragment's index, id, name and arguments.
    type Fragment = (Option<u32>, &'static str, &'static str, &'static str);

    fn assembled(fragments: &[Fragment]) -> Vec<ToolCall> {
        let mut calls = StreamedCalls::default();
        for (index, id, name, arguments) in fragments {
            calls.add(&json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}}));
        }
        calls.finish()
    }

    #[test]
    fn each_call_comes_out_once_however_it_is_numbered() {
        let zero = Some(0);
        let one = Some(1);
        let both = r#"f{"a":1} g{"b":{}}"#;
        let only = r#"f{"a":1}"#;
        let cases: [(&str, &[Fragment], &str); 14] = [
            ("interleaved", &[(zero, "", "f", "{\"a\""), (one, "", "g", B), (zero, "", "", ":1}")], both),
            ("all zero", &[(zero, "a", "f", "{\"a\""), (zero, "", "", ":1}"), (zero, "b", "g", B)], both),
            ("no index", &[(None, "a", "f", A), (None, "b", "g", "{\"b\":"), (None, "", "", "{}}")], both),
            ("name in each", &[(zero, "a", "f", "{\"a\""), (zero, "a", "f", ":1}"), (zero, "a", "f", "")], only),
            ("whole, no ids", &[(zero, "", "f", A), (zero, "", "g", B)], both),
            ("one tool", &[(zero, "", "f", A), (zero, "", "f", B)], r#"f{"a":1} f{"b":{}}"#),
            ("no arguments", &[(zero, "", "g", ""), (zero, "", "f", A)], r#"g f{"a":1}"#),
            ("twice", &[(zero, "a", "f", A), (zero, "a", "f", A)], only),
            ("twice, no ids", &[(zero, "", "f", A), (zero, "", "f", "{\"a\": "), (zero, "", "", "1}")], only),
            ("summed up", &[(zero, "a", "f", "{\"a\""), (zero, "", "", ":1}"), (zero, "", "", A)], only),
            ("both twice", &[(zero, "", "f", A), (one, "", "g", B), (zero, "", "f", A), (one, "", "g", B)], both),
            ("placeholder", &[(zero, "a", "f", "{}"), (zero, "", "", A)], only),
            ("meant twice", &[(zero, "", "f", A), (one, "", "f", A)], r#"f{"a":1} f{"a":1}"#),
            ("again later", &[(zero, "", "f", A), (zero, "", "g", ""), (zero, "", "f", A)], r#"f{"a":1} g f{"a":1}"#),
        ];
        for (case, fragments, expected) in cases {
            let calls: Vec<_> = assembled(fragments).into_iter().map(|call| call.name + &call.arguments).collect();
            assert_eq!(calls.join(" "), expected, "{case}");
        }
    }

    #[test]
    fn two_calls_do_not_keep_one_id() {
        let calls = assembled(&[(None, "a", "f", A), (None, "a", "g", B)]);
        assert_eq!([&calls[0].id, &calls[1].id], ["a", ""]);
    }
}
