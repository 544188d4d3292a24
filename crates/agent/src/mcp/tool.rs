//! An MCP server's tool, as the model is shown it.

use kinglet_base::wording::excerpt;
use kinglet_mcp::ServerTool;
use kinglet_model::ToolDeclaration;
use serde_json::{Map, Value};

/// OpenAI's limit of 64 bytes on a tool's name, less room for a suffix such as `_2` that makes the name unique.
const MAX_NAME_BYTES: usize = 60;
const MAX_PARAMETER_LIST_BYTES: usize = 200;
const MAX_GIST_BYTES: usize = 160;

/// A tool of one of the user's MCP servers.
#[derive(Clone)]
pub struct McpTool {
    /// A name that every model's server accepts, and that no other tool has.
    pub name: String,
    /// The name of its server in the settings.
    pub server: String,
    /// The tool as its server listed it.
    pub tool: ServerTool,
}

/// Lowers the case, and turns all but ASCII letters and digits into underscores.
fn plain(text: &str) -> String {
    text.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' }).collect()
}

impl McpTool {
    pub(super) fn new(server: &str, tool: ServerTool, others: &[Self]) -> Self {
        let start = if server.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
        let mut stem = plain(&format!("{start}{server}__{}", tool.name));
        stem.truncate(MAX_NAME_BYTES);
        let mut name = stem.clone();
        let mut number = 1;
        while others.iter().any(|other| other.name == name) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        Self { name, server: server.to_owned(), tool }
    }

    /// Whether `name` refers to this tool as 1bcoder, aicoder or verysmolcode would spell it. Kinglet replaces those
    /// tools.
    pub(super) fn answers_to(&self, name: &str) -> bool {
        let bare = |text: &str| plain(text).replace('_', "");
        let own = bare(&format!("{}{}", self.server, self.tool.name));
        let name = bare(name);
        name == own || name == format!("mcp{own}")
    }

    /// Writes the tool as `server__tool(required, optional?)`.
    pub fn signature(&self) -> String {
        let schema = &self.tool.parameters;
        let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let names = schema["properties"].as_object().into_iter().flat_map(Map::keys);
        let written: Vec<_> =
            names.map(|name| if is_required(name) { name.clone() } else { format!("{name}?") }).collect();
        format!("{}({})", self.name, excerpt(&written.join(", "), MAX_PARAMETER_LIST_BYTES))
    }

    /// The first sentence of the tool's description.
    pub fn gist(&self) -> String {
        excerpt(self.tool.description.split(". ").next().unwrap_or_default(), MAX_GIST_BYTES)
    }

    /// The line that declares the tool to a model whose calls are text.
    pub(crate) fn summary(&self) -> String {
        format!("{}: {}", self.signature(), self.gist())
    }

    pub(crate) fn declaration(&self) -> ToolDeclaration {
        ToolDeclaration {
            name: self.name.clone(),
            description: self.tool.description.clone(),
            parameters: self.tool.parameters.clone(),
        }
    }

    /// Parses the strings in `arguments` that the tool wants as other types. Small models write every value as a string.
    pub fn typed(&self, mut arguments: Map<String, Value>) -> Map<String, Value> {
        for (name, value) in &mut arguments {
            let wanted = self.tool.parameters["properties"][name]["type"].as_str();
            if wanted.is_some_and(|wanted| wanted != "string")
                && let Some(parsed) = value.as_str().and_then(|text| text.parse::<Value>().ok())
            {
                *value = parsed;
            }
        }
        arguments
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn listed(name: &str, description: &str) -> ServerTool {
        ServerTool {
            name: name.to_owned(),
            description: description.to_owned(),
            parameters: Value::Null,
            only_reads: false,
            reaches_out: false,
        }
    }

    #[test]
    fn names_are_plain_short_and_distinct() {
        let mut tools = Vec::new();
        for name in ["get.Sum", "get-sum", &"é".repeat(128)] {
            tools.push(McpTool::new("1up", listed(name, ""), &tools));
        }
        assert_eq!([&tools[0].name, &tools[1].name], ["_1up__get_sum", "_1up__get_sum_2"]);
        assert!(tools[2].name.len() <= 64);
        assert!(tools[0].answers_to("mcp_1up_get.Sum"));
        assert!(tools[0].answers_to("1up/get.Sum"));
    }
}
