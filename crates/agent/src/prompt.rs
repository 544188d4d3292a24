//! Builds the model request for the conversation in the current mode, and estimates its length.

use kinglet_model::{ChatRequest, ToolDeclaration, estimate_request};
use kinglet_session::conversation::{Entry, messages};
use kinglet_session::models::Fit;
use kinglet_session::settings::Mode;
use kinglet_session::{Env, Thread};

use crate::context::TurnContext;
use crate::declarations::{ROOMY_WINDOW, ToolSpec, summaries};
use crate::entries::weight;
use crate::mcp::McpTool;
use crate::toolbox::Toolbox;

/// The tokens that are left free for the question that follows an attachment.
const QUESTION_TOKENS: usize = 120;

pub(crate) struct PromptBuilder<'p, 'a> {
    pub env: &'p Env<'a>,
    pub mode: Mode,
    pub thread: &'p Thread,
    pub tools: &'p Toolbox,
}

impl PromptBuilder<'_, '_> {
    /// Returns the request that has `entries` as its messages, and its length in tokens.
    pub fn request(&self, entries: &[Entry], fit: Fit) -> (ChatRequest, usize) {
        let settings = self.env.settings();
        let is_agent = self.mode == Mode::Agent;
        let has_native_calls = is_agent && fit.takes_tools;
        let system = self.thread.instructions.after(&self.opening(fit), fit.window);
        let mut request = settings.request(messages(&system, entries, has_native_calls));
        // An agent's instructions and tools take a CPU many seconds to read, and are the same for every first request.
        if let [system, _request] = &mut request.messages[..] {
            system.is_fixed = is_agent;
        }
        request.is_grounded = settings.search.grounding;
        if !fit.sees {
            for message in &mut request.messages {
                message.images.clear();
            }
        }
        // An edit repeats much of the code that was read, so speculative drafting from the prompt pays off.
        request.draft_from = is_agent.then(String::new);
        if has_native_calls {
            request.tools = self.tools.built_in.advertised(fit).map(ToolSpec::declaration).collect();
            request.tools.extend(self.tools.mcp.declared(fit).iter().map(McpTool::declaration));
            request.late_tools = self.late_tools(entries);
        } else if is_agent {
            request.stop.push("\n<tool_response>".to_owned());
        }
        let tokens = self.thread.conversation.tokens(estimate_request(&request));
        (request, tokens)
    }

    /// The part of the system prompt that comes before the user's instructions.
    fn opening(&self, fit: Fit) -> String {
        let is_agent = self.mode == Mode::Agent;
        let usual = if is_agent { include_str!("../prompts/agent.txt") } else { include_str!("../prompts/chat.txt") };
        let mut opening = self.thread.conversation.role().unwrap_or(usual.trim_end()).to_owned();
        if is_agent && !fit.takes_tools {
            opening += format!(include_str!("../prompts/tools.txt"), tools = self.tools_as_text(fit)).trim_end();
        }
        if is_agent && fit.window >= ROOMY_WINDOW {
            opening += include_str!("../prompts/requests.txt").trim_end();
        }
        if is_agent {
            opening += &self.thread.instructions.skills_for_prompt(fit.window);
        }
        opening
    }

    /// Finds the tools that notes among `entries` have declared.
    fn late_tools(&self, entries: &[Entry]) -> Vec<ToolDeclaration> {
        let is_noted = |summary: String| entries.iter().any(|entry| entry.is_note() && entry.text.contains(&summary));
        let built_in = self.tools.built_in.0.iter().filter(|tool| is_noted(tool.summary()));
        let of_servers = self.tools.mcp.tools().iter().filter(|tool| is_noted(tool.summary()));
        built_in.map(|tool| tool.declaration()).chain(of_servers.map(McpTool::declaration)).collect()
    }

    fn tools_as_text(&self, fit: Fit) -> String {
        let mut lines = vec![summaries(self.tools.built_in.advertised(fit))];
        lines.extend(self.tools.mcp.declared(fit).iter().map(McpTool::summary));
        lines.join("\n")
    }
}

/// Estimates the length of a request with `entries`.
pub(crate) fn tokens(turn: &TurnContext, entries: &[Entry], fit: Fit) -> usize {
    let builder = PromptBuilder { env: turn.env, mode: turn.mode(), thread: turn.thread, tools: turn.tools };
    builder.request(entries, fit).1
}

/// Returns the conversation's length in tokens, and the window. It may connect to the model.
pub fn fill(turn: &mut TurnContext) -> (usize, usize) {
    let fit = turn.models.fit(turn.env);
    (tokens(turn, turn.entries(), fit), fit.window)
}

/// The tokens that are left for attachments, once everything answered has been compacted.
pub(crate) fn room_for_attachments(turn: &TurnContext, window: usize) -> usize {
    let system = tokens(turn, &[], Fit { window, ..turn.models.known_fit(turn.env) });
    let unanswered = weight(turn.thread.conversation.unanswered());
    (window * 3 / 4).saturating_sub(system + unanswered + QUESTION_TOKENS)
}
