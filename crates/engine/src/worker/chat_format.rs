//! Writes a conversation as the text that one model was trained on.
//!
//! Templates differ in what they accept, and drop in silence what they do not know. So each is first tried on a few
//! small conversations, and what it would lose is then written into the messages' text.

use kinglet_model::families::{CallSyntax, FAMILIES, ThoughtSyntax};
use kinglet_model::{Message, Role, ToolCall, ToolDeclaration};
use serde_json::{Map, Value, json};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::template::Template;

/// A template supports something if this word, put there, comes out.
const PROBE: &str = "kinglet_probe";
/// Mistral's templates refuse the identifier of a call unless it has this many characters.
const CALL_ID_LENGTH: usize = 9;

/// One model's chat template, with what has been found out about it.
pub struct ChatFormat {
    template: Template,
    /// The texts of the tokens that begin and end a sequence, by the names that templates know.
    special_tokens: Map<String, Value>,
    /// How the model marks its thoughts, if it thinks.
    pub thoughts: Option<&'static ThoughtSyntax>,
    /// How the model marks its calls, if the template tells it of tools.
    pub calls: Option<&'static CallSyntax>,
    has_system_role: bool,
    writes_calls: bool,
}

impl ChatFormat {
    /// Compiles the template in `source`. `bos` and `eos` are the texts of the tokens that begin and end a sequence.
    pub fn new(source: &str, bos: &str, eos: &str) -> Result<Self, minijinja::Error> {
        let special_tokens = Map::from_iter([("bos_token".into(), bos.into()), ("eos_token".into(), eos.into())]);
        let mut format = Self {
            template: Template::new(source)?,
            special_tokens,
            thoughts: None,
            calls: None,
            has_system_role: true,
            writes_calls: true,
        };
        format.has_system_role = format.shows_probe(&[Message::new(Role::System, PROBE), greeting()], &[]);
        format.writes_calls = format.shows_probe(&call_and_result(PROBE), &[tool_named("other")]);
        format.calls = FAMILIES.call_syntax(source).filter(|_| format.shows_probe(&[greeting()], &[tool_named(PROBE)]));
        format.thoughts = FAMILIES.thought_syntax(source).filter(|syntax| format.really_thinks(syntax));
        Ok(format)
    }

    /// Writes the conversation and the opening of the assistant's turn.
    ///
    /// If the model thinks and `is_thinking` is set, the text ends inside a thought. Otherwise the answer comes next.
    pub fn render(
        &self,
        messages: &[Message],
        tools: &[ToolDeclaration],
        is_thinking: bool,
    ) -> Result<String, minijinja::Error> {
        let mut text = self.apply_template(messages, tools, is_thinking)?;
        let Some(syntax) = self.thoughts else { return Ok(text) };
        if (is_thinking || syntax.has_no_switch) && !ends_in_thought(&text, syntax) {
            text += &syntax.opening;
            text += &syntax.padding;
        }
        if !is_thinking && ends_in_thought(&text, syntax) {
            text += &syntax.ending();
        }
        Ok(text)
    }

    fn shows_probe(&self, messages: &[Message], tools: &[ToolDeclaration]) -> bool {
        self.apply_template(messages, tools, false).is_ok_and(|text| text.contains(PROBE))
    }

    /// Tells a model that thinks from one whose template only takes thoughts out of earlier replies.
    fn really_thinks(&self, syntax: &ThoughtSyntax) -> bool {
        let opening = |is_thinking| self.apply_template(&[greeting()], &[], is_thinking).unwrap_or_default();
        syntax.has_no_switch || opening(true) != opening(false) || ends_in_thought(&opening(false), syntax)
    }

    fn apply_template(
        &self,
        messages: &[Message],
        tools: &[ToolDeclaration],
        is_thinking: bool,
    ) -> Result<String, minijinja::Error> {
        let mut variables = self.special_tokens.clone();
        variables.extend(FAMILIES.thinking_switch(is_thinking).clone());
        variables.insert("add_generation_prompt".into(), true.into());
        variables.insert("messages".into(), self.encode_messages(messages));
        let tools: Vec<_> = tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
        // Transformers passes `None` for no tools, and some templates take an empty list for some.
        variables.insert("tools".into(), if tools.is_empty() { Value::Null } else { tools.into() });
        self.template.render(&variables.into())
    }

    fn encode_messages(&self, messages: &[Message]) -> Value {
        match messages {
            [system, first, rest @ ..] if system.role == Role::System && !self.has_system_role => {
                let merged = Message::new(first.role, format!("{}\n\n{}", system.content, first.content));
                [&merged].into_iter().chain(rest).map(|message| self.encode_message(message)).collect()
            }
            _ => messages.iter().map(|message| self.encode_message(message)).collect(),
        }
    }

    fn encode_message(&self, message: &Message) -> Value {
        let Message { role, content, calls, .. } = message;
        let Some(first_call) = calls.first() else { return json!({"role": role, "content": content}) };
        if *role == Role::Tool {
            return json!({"role": role, "content": content, "name": first_call.name, "tool_call_id": id_of(first_call)});
        }
        match self.calls {
            Some(CallSyntax { opening, closing, .. }) if !self.writes_calls => {
                let calls: String =
                    calls.iter().map(|call| format!("\n{opening}\n{}\n{closing}", as_text(call))).collect();
                json!({"role": role, "content": format!("{content}{calls}").trim_start()})
            }
            _ => {
                json!({"role": role, "content": content, "tool_calls": calls.iter().map(encode_call).collect::<Value>()})
            }
        }
    }
}

fn ends_in_thought(text: &str, syntax: &ThoughtSyntax) -> bool {
    text.trim_end().ends_with(syntax.opening.trim_end())
}

fn encode_call(call: &ToolCall) -> Value {
    let arguments = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!({}));
    json!({"id": id_of(call), "type": "function", "function": {"name": call.name, "arguments": arguments}})
}

fn as_text(call: &ToolCall) -> String {
    format!(r#"{{"name": {}, "arguments": {}}}"#, json!(call.name), call.arguments)
}

/// Returns an identifier that every template accepts, whichever host made the call's own.
fn id_of(call: &ToolCall) -> String {
    let mut hasher = DefaultHasher::new();
    call.id.hash(&mut hasher);
    format!("{:016x}", hasher.finish())[..CALL_ID_LENGTH].to_owned()
}

fn greeting() -> Message {
    Message::new(Role::User, "Hello")
}

fn tool_named(name: &str) -> ToolDeclaration {
    let properties = json!({"path": {"type": "string", "description": "A file"}});
    let parameters = json!({"type": "object", "properties": properties, "required": ["path"]});
    ToolDeclaration { name: name.to_owned(), description: "Reads".to_owned(), parameters }
}

/// Makes a conversation in which the assistant has called a tool on `path`.
fn call_and_result(path: &str) -> [Message; 3] {
    let call = ToolCall { id: "1".to_owned(), name: "other".to_owned(), arguments: json!({"path": path}).to_string() };
    let calling = Message { calls: vec![call.clone()], ..Message::new(Role::Assistant, "") };
    let result = Message { calls: vec![call], ..Message::new(Role::Tool, "Done") };
    [greeting(), calling, result]
}

#[cfg(test)]
mod tests {
    use super::*;

    const TURNS: &str = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}[assistant]";
    const LISTS_TOOLS: &str = "{% for t in tools or [] %}{{ t.function.name }} in <tool_call>.{% endfor %}";

    fn format(source: &str) -> ChatFormat {
        ChatFormat::new(source, "", "").unwrap()
    }

    #[test]
    fn the_answer_comes_next_unless_a_model_that_thinks_is_to() {
        let switch = "{% if not enable_thinking %}<think></think>{% endif %}";
        for (case, ending, off, on) in [
            ("a switch", switch, "<think></think>", "<think>\n"),
            ("always open", "<think>{{ '\n' }}", "<think>\n\n</think>\n\n", "<think>\n"),
            ("no switch", "{# [THINK] #}", "[THINK][/THINK]", "[THINK]"),
            ("only strips old thoughts", "{# <think> #}", "", ""),
        ] {
            let format = format(&format!("{TURNS}{ending}"));
            for (is_thinking, expected) in [(false, off), (true, on)] {
                let text = format.render(&[greeting()], &[], is_thinking).unwrap();
                assert_eq!(text, format!("[user]Hello[assistant]{expected}"), "{case}");
            }
        }
    }

    #[test]
    fn instructions_reach_a_model_that_has_no_system_role() {
        let refuses = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}";
        let drops = "{% set messages = messages | rejectattr('role', 'eq', 'system') %}";
        for start in [refuses, drops] {
            let messages = [Message::new(Role::System, "Be brief."), greeting()];
            let text = format(&format!("{start}{TURNS}")).render(&messages, &[], false).unwrap();
            assert_eq!(text, "[user]Be brief.\n\nHello[assistant]");
        }
    }

    #[test]
    fn calls_are_native_only_if_the_template_lists_tools_in_a_known_syntax() {
        for (start, expected) in
            [(LISTS_TOOLS, true), ("{# <tool_call> #}", false), (&format!("{LISTS_TOOLS}<function="), false)]
        {
            assert_eq!(format(&format!("{start}{TURNS}")).calls.is_some(), expected, "{start}");
        }
    }

    #[test]
    fn earlier_calls_are_written_out_for_a_template_that_would_drop_them() {
        let text = format(&format!("{LISTS_TOOLS}{TURNS}")).render(&call_and_result("a.py"), &[], false).unwrap();
        let call = "<tool_call>\n{\"name\": \"other\", \"arguments\": {\"path\":\"a.py\"}}\n</tool_call>";
        assert_eq!(text, format!("[user]Hello[assistant]{call}[tool]Done[assistant]"));
    }
}
