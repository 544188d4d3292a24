//! Lists a tool's parameters from the JSON schema of the struct that holds them.
//!
//! A field is required unless it is an `Option` or has `#[serde(default)]`. A field with
//! `#[schemars(extend("advertised" = false))]` is understood, since models trained on other agents send it, but is
//! never declared.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;
use std::borrow::Cow;

/// Marks the schema of [`Words`].
const WORDS_FORMAT: &str = "words";

pub struct Parameter {
    pub name: String,
    pub value_type: ParameterType,
    pub is_required: bool,
    pub is_advertised: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ParameterType {
    Text,
    Words,
    Number,
    Flag,
}

impl ParameterType {
    fn of(schema: &Value) -> Self {
        // An `Option` has its own type first, and then "null".
        let name = schema["type"].as_str().or(schema["type"][0].as_str());
        match name {
            Some("integer") => Self::Number,
            Some("boolean") => Self::Flag,
            _ if schema["format"] == WORDS_FORMAT => Self::Words,
            _ => Self::Text,
        }
    }

    pub fn json_name(self) -> &'static str {
        match self {
            Self::Text | Self::Words => "string",
            Self::Number => "integer",
            Self::Flag => "boolean",
        }
    }
}

/// The parameters of a tool that has none.
#[derive(JsonSchema)]
pub struct NoParameters {}

/// A parameter that is declared as a text, and read as a list of words.
#[derive(Deserialize)]
pub struct Words(pub Vec<String>);

impl JsonSchema for Words {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Words".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": WORDS_FORMAT})
    }
}

/// Lists the fields of `P` in the order in which they are written.
pub fn parameters_of<P: JsonSchema>() -> Vec<Parameter> {
    let schema = P::json_schema(&mut SchemaGenerator::default()).to_value();
    let required = schema["required"].as_array().map(Vec::as_slice).unwrap_or_default();
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties
        .map(|(name, property)| Parameter {
            name: name.clone(),
            value_type: ParameterType::of(property),
            is_required: required.iter().any(|required| required == name),
            is_advertised: property["advertised"].as_bool().unwrap_or(true),
        })
        .collect()
}
