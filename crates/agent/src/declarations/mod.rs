//! What a model is told about Kinglet's own tools, and which of them it is told about.
//!
//! Invariant: every prompt for a given model declares the same tools, so that its prompt cache stays valid. A tool that
//! only some requests need is announced in a note before such a request.

mod parameters;

pub use parameters::{NoParameters, Parameter, ParameterType, Words, parameters_of};

use kinglet_model::ToolDeclaration;
use kinglet_protocol::ToolKind;
use kinglet_session::models::Fit;
use serde_json::{Map, json};

/// In a context window of at least this many tokens, declaring every tool takes only a small share.
pub const ROOMY_WINDOW: usize = 32_000;

/// A tool's metadata: everything about it except its implementation.
pub struct ToolSpec {
    pub name: &'static str,
    /// Other agents' names for the tool.
    pub aliases: &'static [&'static str],
    /// The tool's name in the hooks of aicoder (a tool that Kinglet replaces), if that differs from `name`.
    pub hook_name: Option<&'static str>,
    pub description: &'static str,
    /// Lists the fields of the struct that its arguments are read into.
    pub parameters: fn() -> Vec<Parameter>,
    pub offered: Offered,
    /// Tells front ends how to show a call, and how to abridge its result.
    pub kind: ToolKind,
    /// Whether a call spells out a change to files, so that repeating the call is pointless.
    pub is_edit: bool,
}

/// When a model is told about a tool. It may call any tool, whether it was told or not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Offered {
    Always,
    /// Always if the window is at least [`ROOMY_WINDOW`], and otherwise when a request has one of these words.
    IfRoomOrCued(&'static [&'static str]),
    /// Only when a request has one of these words, since few users have a use for it.
    IfCued(&'static [&'static str]),
    Never,
}

impl ToolSpec {
    /// Default values for the fields that a tool's definition leaves out.
    pub const BASIC: Self = Self {
        name: "",
        aliases: &[],
        hook_name: None,
        description: "",
        parameters: parameters_of::<NoParameters>,
        offered: Offered::Always,
        kind: ToolKind::Other,
        is_edit: false,
    };

    /// The tool's own name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    pub fn advertised_parameters(&self) -> impl Iterator<Item = Parameter> + use<> {
        (self.parameters)().into_iter().filter(|parameter| parameter.is_advertised)
    }

    /// Writes the tool as `read(path, offset?)`.
    pub fn signature(&self) -> String {
        let written = |parameter: Parameter| {
            if parameter.is_required { parameter.name } else { format!("{}?", parameter.name) }
        };
        let parameters: Vec<_> = self.advertised_parameters().map(written).collect();
        format!("{}({})", self.name, parameters.join(", "))
    }

    /// The line that declares the tool to a model whose calls are text.
    pub fn summary(&self) -> String {
        format!("{}: {}", self.signature(), self.description)
    }

    /// Declares the tool to a model server. Parameters get no descriptions, since those would cost tokens in every
    /// request.
    pub fn declaration(&self) -> ToolDeclaration {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for parameter in self.advertised_parameters() {
            if parameter.is_required {
                required.push(parameter.name.clone());
            }
            properties.insert(parameter.name, json!({"type": parameter.value_type.json_name()}));
        }
        let mut parameters = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            parameters["required"] = required.into();
        }
        ToolDeclaration { name: self.name.to_owned(), description: self.description.to_owned(), parameters }
    }
}

/// The summaries of `tools`, one a line.
pub fn summaries<'s>(tools: impl Iterator<Item = &'s ToolSpec>) -> String {
    tools.map(ToolSpec::summary).collect::<Vec<_>>().join("\n")
}

/// Kinglet's own tools, in the order in which they are declared.
pub struct ToolSpecs(pub Vec<&'static ToolSpec>);

impl ToolSpecs {
    /// The tools that the prompt declares.
    pub fn advertised(&self, fit: Fit) -> impl Iterator<Item = &'static ToolSpec> {
        self.0.iter().copied().filter(move |tool| match tool.offered {
            Offered::Always => true,
            Offered::IfRoomOrCued(_) => fit.window >= ROOMY_WINDOW,
            Offered::IfCued(_) | Offered::Never => false,
        })
    }

    /// The tools that the prompt does not declare, but whose cue words appear in `request`.
    pub fn late(&self, fit: Fit, request: &str) -> Vec<&'static ToolSpec> {
        let words: Vec<_> = request.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect();
        let is_cued = |cues: &[&str]| words.iter().any(|word| cues.contains(&word.as_str()));
        let is_late = |tool: &&ToolSpec| match tool.offered {
            Offered::IfRoomOrCued(cues) => fit.window < ROOMY_WINDOW && is_cued(cues),
            Offered::IfCued(cues) => is_cued(cues),
            Offered::Always | Offered::Never => false,
        };
        self.0.iter().copied().filter(is_late).collect()
    }
}
