//! What families of models do in ways of their own: calling tools, thinking, and filling in the middle.
//!
//! The models have random weights, so whatever is right in a reply is the engine's doing.

use kinglet_base::Cancel;
use kinglet_model::*;
use serde_json::{Value, json};

use crate::engine::{alone, asking};
use crate::servers::chat;
use crate::tiny_models::load_tiny;

fn tool(name: &str, properties: Value) -> ToolDeclaration {
    let parameters = json!({"type": "object", "properties": properties, "required": ["colour"]});
    ToolDeclaration { name: name.to_owned(), description: "Paints".to_owned(), parameters }
}

#[test]
fn a_call_names_a_real_tool_and_follows_its_schema_and_can_be_answered() {
    let _turn = alone();
    for family in ["qwen2", "qwen3", "smollm3", "granite"] {
        let mut model = load_tiny(family);
        assert!(model.info().calls_tools, "{family}");
        let tools = vec![tool("paint", json!({"colour": {"enum": ["teal", "mauve"]}}))];
        let mut request = ChatRequest { tools, must_call: true, max_tokens: 200, ..asking("Paint it.") };
        let Reply { text, calls, usage, .. } = chat(&mut *model, &request);
        let arguments: Value = serde_json::from_str(&calls[0].arguments).unwrap();
        assert_eq!((text.as_str(), calls[0].name.as_str()), ("", "paint"), "{family}");
        assert!(arguments == json!({"colour": "teal"}) || arguments == json!({"colour": "mauve"}), "{arguments}");

        request.messages.push(Message { calls: calls.clone(), ..Message::new(Role::Assistant, "") });
        request.messages.push(Message { calls: calls.clone(), ..Message::new(Role::Tool, "Painted.") });
        let next = chat(&mut *model, &request);
        assert!(next.calls[0].id != calls[0].id && next.usage.prompt_tokens > usage.prompt_tokens + 15, "{family}");
    }
}

#[test]
fn a_tool_that_only_a_message_declares_can_be_called() {
    let _turn = alone();
    let mut model = load_tiny("qwen2");
    let [paint, dye] = ["paint", "dye"].map(|name| vec![tool(name, json!({"colour": {"const": "teal"}}))]);
    let request = ChatRequest {
        tools: paint,
        late_tools: dye,
        must_call: true,
        max_tokens: 200,
        temperature: 9.0,
        ..asking("Go")
    };
    let mut calls = (0..30).flat_map(|seed| chat(&mut *model, &ChatRequest { seed, ..request.clone() }).calls);
    assert!(calls.any(|call| call.name == "dye"));
}

#[test]
fn a_call_that_is_cut_off_comes_as_text() {
    let _turn = alone();
    let tools = vec![tool("paint", json!({"colour": {"$ref": "#/nowhere"}}))];
    let reply =
        chat(&mut *load_tiny("qwen2"), &ChatRequest { tools, must_call: true, max_tokens: 8, ..asking("Paint it.") });
    assert!(reply.calls.is_empty() && reply.text.starts_with("<tool_call>"), "{reply:?}");
    assert_eq!(reply.finish, kinglet_base::Finish::Length);
}

#[test]
fn a_thought_is_kept_to_its_budget_and_leaves_the_answer_its_own() {
    let _turn = alone();
    for family in ["qwen3", "smollm3"] {
        let mut model = load_tiny(family);
        let mut thought = String::new();
        let request = ChatRequest { thinking: Thinking::Budget(3), max_tokens: 2, ..asking("Why?") };
        let reply = model.chat(&request, &Cancel::new(), &mut |event| {
            if let ChatEvent::Thinking(text) = event {
                thought += &text;
            }
        });
        let usage = reply.unwrap().usage;
        assert!(!thought.is_empty() && (4..10).contains(&usage.thinking_tokens), "{family}: {usage:?}");
        assert!((1..=2).contains(&(usage.reply_tokens - usage.thinking_tokens)), "{family}: {usage:?}");

        let prefilled = ChatRequest { prefill: "Because".to_owned(), ..request };
        for request in [prefilled, asking("Why?")] {
            assert_eq!(chat(&mut *model, &request).usage.thinking_tokens, 0, "{family}");
        }
    }
}

#[test]
fn only_a_model_that_is_trained_for_it_fills_in_the_middle() {
    let _turn = alone();
    let infill = Some(Infill { prefix: "def f(x):".to_owned(), suffix: "\n\nprint(f(1))\n".to_owned() });
    let plain = ChatRequest { prefill: "```python\ndef f(x):".to_owned(), ..asking("Write a function.") };
    for (family, fills) in [("qwen2", true), ("qwen3", false), ("smollm3", false)] {
        let mut model = load_tiny(family);
        let with_gap = chat(&mut *model, &ChatRequest { infill: infill.clone(), ..plain.clone() });
        let is_same_prompt = with_gap.usage.prompt_tokens == chat(&mut *model, &plain).usage.prompt_tokens;
        assert_eq!(is_same_prompt, !fills, "{family}");
    }
}

#[test]
fn a_reply_can_come_with_the_probability_of_each_token() {
    let _turn = alone();
    let reply = chat(&mut *load_tiny("qwen2"), &ChatRequest { wants_logprobs: true, ..asking("Hello") });
    let first = &reply.tokens[0];
    assert!(first.span.start == 0 && first.logprob < 0.0 && first.logprob >= first.alternatives[0].logprob);
}
