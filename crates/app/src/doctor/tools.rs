//! Whether the model can call a tool, which decides the exit status.

use kinglet_base::{Error, Result};
use kinglet_model::{ChatRequest, ToolDeclaration};
use serde_json::{Value, json};

use super::report;
use super::trial::{Trial, side_request};

/// The model is asked to read this file, with the one tool that it is offered.
const FILE: &str = "notes.txt";
const TOOL_NAME: &str = "read_file";
/// The limit on a reply, which leaves room for a few sentences before the call.
const CALL_TOKENS: usize = 120;

/// Checks that the model can call a tool: through the server's native tool calling, or failing that, as JSON in the
/// text of its reply.
pub fn check(trial: &mut Trial) -> Result<String> {
    let env = trial.env;
    let Err(fault) = try_native_call(trial) else {
        report(env, "tools", "native calls work");
        return Ok("The model answers and calls tools.".to_owned());
    };
    trial.check_cancel()?;
    if can_call_as_text(trial) {
        report(env, "tools", format!("native calls {fault}; calls written as JSON work"));
        return Ok("The model answers, and calls tools as text.".to_owned());
    }
    report(env, "tools", format!("native calls {fault}; calls written as JSON do not work"));
    Err(Error::not_achieved(
        "the model answers, but did not call a tool; it will do for chat and repair, and a larger one for more",
    ))
}

/// Asks the model for a native tool call. An error is a phrase that completes the sentence "native calls ...".
fn try_native_call(trial: &mut Trial) -> Result<(), String> {
    if !trial.info.calls_tools {
        return Err("are not offered for this model".to_owned());
    }
    let request = ChatRequest { tools: vec![reading_tool()], ..side_request(&tool_question(), CALL_TOKENS) };
    let reply = trial.send(request).map_err(|error| format!("failed ({})", error.message))?;
    if reply.calls.iter().any(|call| is_right_call(&call.name, &json_in(&call.arguments))) {
        Ok(())
    } else {
        Err("are offered, but the model made none that was right".to_owned())
    }
}

fn can_call_as_text(trial: &mut Trial) -> bool {
    let tool = reading_tool();
    let properties = json!({"name": {"enum": [tool.name]}, "arguments": tool.parameters});
    let schema = json!({"type": "object", "properties": properties, "required": ["name", "arguments"]});
    let prompt =
        format!(include_str!("../../prompts/call_as_text.txt"), tool = json!(tool), question = tool_question());
    let request = ChatRequest { schema: Some(schema), ..side_request(&prompt, CALL_TOKENS) };
    let Ok(reply) = trial.send(request) else { return false };
    let call = json_in(&reply.text);
    is_right_call(call["name"].as_str().unwrap_or_default(), &call["arguments"])
}

fn reading_tool() -> ToolDeclaration {
    let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
    ToolDeclaration { name: TOOL_NAME.to_owned(), description: "Returns the text of a file.".to_owned(), parameters }
}

fn tool_question() -> String {
    format!("Use the tool to read the file {FILE}.")
}

fn is_right_call(name: &str, arguments: &Value) -> bool {
    name == TOOL_NAME && arguments["path"].as_str().is_some_and(|path| path.ends_with(FILE))
}

/// Parses `text` from its first brace to its last, as a server that enforces no schema may add prose.
fn json_in(text: &str) -> Value {
    let object = text.find('{').zip(text.rfind('}')).and_then(|(start, end)| text.get(start..=end));
    object.and_then(|object| serde_json::from_str(object).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_found_among_prose() {
        for (text, is_right) in [
            (r#"{"path": "notes.txt"}"#, true),
            (r#"Here it is: {"path": "./notes.txt"} Done."#, true),
            (r#"{"path": "other.txt"}"#, false),
            ("} notes.txt {", false),
        ] {
            assert_eq!(is_right_call(TOOL_NAME, &json_in(text)), is_right, "{text}");
        }
    }
}
