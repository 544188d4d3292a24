//! Calls an MCP server's tool for a model.
//!
//! Invariant: no known secret is sent to the server, and its output is labelled as data rather than instructions.

use kinglet_base::Error;
use kinglet_knowledge::images::from_base64;
use kinglet_model::Image;
use serde_json::Value;

use super::{Arguments, ToolContext, ToolOutput, advice};
use crate::hooks::ToolUse;
use crate::knowledge::OUTSIDE;
use crate::mcp::McpTool;
use crate::vision;

const MAX_IMAGES: usize = 4;

pub fn call_mcp(context: &mut ToolContext, tool: &McpTool, arguments: &Arguments) -> ToolOutput {
    let arguments = tool.typed(arguments.0.clone());
    let json = Value::from(arguments.clone());
    if context.turn.env.user.has_secret_in(&json.to_string()) {
        return advice("that holds one of the user's secrets, so it was not sent");
    }
    let joined_name = format!("{}__{}", tool.server, tool.tool.name);
    let prefixed_name = format!("mcp_{}_{}", tool.server, tool.tool.name);
    let tool_use = ToolUse { names: vec![&joined_name, &prefixed_name, &tool.name], arguments: json };
    context.between_hooks(&[tool_use], |context| {
        let turn = &mut context.turn;
        let reply = turn.tools.mcp.call(turn.env, turn.authority.for_model(), tool, arguments);
        let mut reply = context.unless_refused(reply, &tool.name)?;
        if !reply.images.is_empty() {
            let about_images = pass_on_images(context, &tool.name, &reply.images)
                .unwrap_or_else(|error| format!("[An image is left out: {}.]", error.message));
            reply.text += &format!("\n{about_images}");
        }
        if reply.is_error { advice(reply.text) } else { Ok(format!("{OUTSIDE}\n{}", reply.text)) }
    })
}

/// Passes `images` on to the model, and returns the text that stands for them in the tool's result.
fn pass_on_images(context: &mut ToolContext, name: &str, images: &[Image]) -> Result<String, Error> {
    let images = images.iter().take(MAX_IMAGES).map(|image| from_base64("the image", &image.base64));
    let images = images.collect::<Result<_, _>>()?;
    let turn = &mut context.turn;
    let knowledge = &mut turn.tools.knowledge;
    let entry = vision::of_images(turn.env, turn.authority, turn.models, knowledge, name, images, &context.request)?;
    Ok(context.with_images(entry))
}
