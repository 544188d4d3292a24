//! The tools that a model can be offered, and the state that they keep from turn to turn.

use crate::declarations::ToolSpecs;
use crate::knowledge::Knowledge;
use crate::mcp::McpServers;

/// What the tools keep until Kinglet ends. [`crate::tools::toolbox`] makes one.
pub struct Toolbox {
    /// The MCP servers of the settings, with their tools.
    pub mcp: McpServers,
    /// The embedding model, and the passages and images that the model was last shown.
    pub knowledge: Knowledge,
    /// Explains one of Kinglet's own commands or settings, for the help tool.
    pub help: fn(&str) -> String,
    /// What a prompt says about Kinglet's own tools.
    pub(crate) built_in: ToolSpecs,
}
