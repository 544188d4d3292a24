//! How families of models differ, as `data/families.toml` describes them.

use serde::Deserialize;
use serde_json::{Map, Value};
use std::sync::LazyLock;

/// The contents of `data/families.toml`.
pub static FAMILIES: LazyLock<Families> =
    LazyLock::new(|| toml::from_str(include_str!("../data/families.toml")).expect("the table of families is valid"));

/// All that is known of the conventions which a chat template does not state by itself.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Families {
    infill_names: Vec<String>,
    thinking: ThinkingSwitch,
    thoughts: Vec<ThoughtSyntax>,
    calls: Vec<CallSyntax>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ThinkingSwitch {
    on: Map<String, Value>,
    off: Map<String, Value>,
}

/// The marks around the thought with which a reply begins.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ThoughtSyntax {
    /// The text before the thought.
    pub opening: String,
    /// The text after the thought.
    pub closing: String,
    /// The white space that stands once on each side of the thought, and twice before the answer.
    pub padding: String,
    /// Whether the model thinks whatever its template is told.
    pub has_no_switch: bool,
}

/// The marks around a tool call.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CallSyntax {
    /// The text before the call's JSON.
    pub opening: String,
    /// The text after it, if there is any.
    pub closing: String,
    /// A template that has this text uses the same opening for another syntax.
    unless: Option<String>,
}

impl Families {
    /// Returns whether the model with this name is trained to fill in the middle.
    pub fn is_trained_to_infill(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.infill_names.iter().any(|part| name.contains(part))
    }

    /// Returns the variables that tell any template whether the model is to think.
    pub fn thinking_switch(&self, is_on: bool) -> &Map<String, Value> {
        if is_on { &self.thinking.on } else { &self.thinking.off }
    }

    /// Returns how the model that has this chat template marks its thoughts.
    pub fn thought_syntax(&self, template: &str) -> Option<&ThoughtSyntax> {
        self.thoughts.iter().find(|syntax| template.contains(syntax.opening.trim_end()))
    }

    /// Returns how the model that has this chat template marks its calls.
    pub fn call_syntax(&self, template: &str) -> Option<&CallSyntax> {
        let is_ruled_out = |syntax: &CallSyntax| syntax.unless.as_ref().is_some_and(|sign| template.contains(sign));
        self.calls.iter().find(|syntax| template.contains(&syntax.opening) && !is_ruled_out(syntax))
    }
}

impl ThoughtSyntax {
    /// Returns the text that stands between a thought's closing mark and the answer.
    pub fn gap(&self) -> String {
        self.padding.repeat(2)
    }

    /// Returns the text that breaks a thought off, so that the answer comes next.
    pub fn ending(&self) -> String {
        format!("{}{}{}", self.padding, self.closing, self.gap())
    }
}
