//! The grammars that hold a reply to a JSON schema, and a tool call to the tools on offer.

use kinglet_model::{ModelError, ToolDeclaration};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::sampling::LlamaSampler;
use serde_json::{Value, json};

/// A vocabulary may have one token for the last `"}` and the line break after it. A model that is denied that token
/// stays inside its string, so each grammar allows some text after the value.
const REPLY_RULE: &str = r"whole ::= root [ \n]{0,2}";
/// A call follows its opening mark after a little white space, and some families put it in a list. The reply is ended
/// as soon as the call is whole, so any text may follow.
const CALL_RULE: &str = r"whole ::= [ \n\[]{0,3} root .*";

/// Makes a grammar for the values that follow `schema`.
pub fn for_schema(model: &LlamaModel, schema: &Value) -> Result<LlamaSampler, ModelError> {
    compile(model, schema, REPLY_RULE)
}

/// Makes a grammar for one call of any of `tools`.
pub fn for_call<'t>(
    model: &LlamaModel,
    tools: impl Iterator<Item = &'t ToolDeclaration>,
) -> Result<LlamaSampler, ModelError> {
    let schema = json!({"anyOf": tools.map(call_schema).collect::<Value>()});
    compile(model, &schema, CALL_RULE)
}

/// Compiles the rule `whole`, in which `root` stands for a value that follows `schema`.
fn compile(model: &LlamaModel, schema: &Value, whole: &str) -> Result<LlamaSampler, ModelError> {
    let rules = format!("{}\n{whole}\n", rules_for(schema)?);
    LlamaSampler::grammar(model, &rules, "whole").map_err(unusable_schema)
}

/// An MCP server's tool may have a schema that no grammar can follow, and then takes any object.
fn call_schema(tool: &ToolDeclaration) -> Value {
    let with_arguments = |arguments: &Value| {
        let properties = json!({"name": {"const": tool.name}, "arguments": arguments});
        json!({"type": "object", "properties": properties, "required": ["name", "arguments"]})
    };
    let exact = with_arguments(&tool.parameters);
    if rules_for(&exact).is_ok() { exact } else { with_arguments(&json!({"type": "object"})) }
}

fn rules_for(schema: &Value) -> Result<String, ModelError> {
    llama_cpp_2::json_schema_to_grammar(&schema.to_string()).map_err(unusable_schema)
}

/// Makes the error for a schema that llama.cpp rejects, or that the reply has already broken.
pub fn unusable_schema(cause: impl std::fmt::Display) -> ModelError {
    ModelError::unsupported(format!("the JSON schema cannot be followed ({cause})"), "simplify it")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::worker::vocabulary::{Vocabulary, with_vocabulary};

    fn accepts(mut grammar: LlamaSampler, vocabulary: &Vocabulary, text: &str) -> bool {
        vocabulary.text_tokens(text).into_iter().all(|token| grammar.try_accept(token).is_ok())
    }

    #[test]
    fn a_value_may_end_inside_a_token() {
        let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
        let tools = [ToolDeclaration { name: "read".to_owned(), description: String::new(), parameters }];
        with_vocabulary("smollm3", |vocabulary| {
            for (text, expected) in [
                ("\n{\"name\": \"read\", \"arguments\": {\"path\": \"a\"}}\n", true),
                ("[{\"name\": \"read\", \"arguments\": {\"path\": \"a\"}}]</", true),
                ("\n{\"name\": \"read\", \"arguments\": {}}\n", false),
                ("\n{\"name\": \"reap\"", false),
            ] {
                let grammar = for_call(vocabulary.model, tools.iter()).unwrap();
                assert_eq!(accepts(grammar, vocabulary, text), expected, "{text}");
            }
            let grammar = for_schema(vocabulary.model, &tools[0].parameters).unwrap();
            assert!(accepts(grammar, vocabulary, "{\"path\": \"a\"}\n"));
        });
    }
}
