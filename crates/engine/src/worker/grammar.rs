//! The grammars that hold a reply to a JSON schema, and a tool call to the tools on offer.

use kinglet_model::{ModelError, ToolDeclaration};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::sampling::LlamaSampler;
use serde_json::{Value, json};

/// A call follows its opening mark after a little white space, and some families put it in a list.
const CALL_RULE: &str = r#"tool-call ::= [ \n\[]{0,3} root "]"?"#;

/// Makes a grammar for the values that follow `schema`.
pub fn for_schema(model: &LlamaModel, schema: &Value) -> Result<LlamaSampler, ModelError> {
    LlamaSampler::grammar(model, &rules_for(schema)?, "root").map_err(unusable_schema)
}

/// Makes a grammar for one call of any of `tools`.
pub fn for_call<'t>(
    model: &LlamaModel,
    tools: impl Iterator<Item = &'t ToolDeclaration>,
) -> Result<LlamaSampler, ModelError> {
    let schema = json!({"anyOf": tools.map(call_schema).collect::<Value>()});
    let rules = format!("{}\n{CALL_RULE}\n", rules_for(&schema)?);
    LlamaSampler::grammar(model, &rules, "tool-call").map_err(unusable_schema)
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
