//! The request that the conversation makes in the mode in force.

use kinglet_model::{ChatRequest, estimate_request};

use super::Instructions;
use crate::conversation::{Conversation, Entry, messages};
use crate::mcp::{Borrowed, Servers};
use crate::providers::Fit;
use crate::session::Session;
use crate::settings::Mode;
use crate::tools;

pub struct Prompter<'p, 'a> {
    pub session: &'p Session<'a>,
    pub conversation: &'p Conversation,
    pub instructions: &'p Instructions,
    pub mcp: &'p Servers,
}

impl Prompter<'_, '_> {
    /// With its length in tokens.
    pub fn request(&self, entries: &[Entry], fit: Fit) -> (ChatRequest, usize) {
        let is_agent = self.session.mode() == Mode::Agent;
        let own =
            if is_agent { include_str!("../../prompts/agent.txt") } else { include_str!("../../prompts/chat.txt") };
        let mut first = self.conversation.role().unwrap_or(own.trim_end()).to_owned();
        let is_native = is_agent && fit.takes_tools;
        if is_agent && !is_native {
            let borrowed = self.mcp.declared(fit).iter().map(|tool| format!("\n{}", tool.summary()));
            let tools = tools::signatures(tools::advertised(fit)) + &String::from_iter(borrowed);
            first += format!(include_str!("../../prompts/tools.txt"), tools = tools).trim_end();
        }
        if is_agent && fit.window >= tools::ROOMY_WINDOW {
            first += include_str!("../../prompts/requests.txt").trim_end();
        }
        let mut request =
            self.session.settings.request(messages(&self.instructions.after(&first, fit.window), entries, is_native));
        request.is_grounded = self.session.settings.search.grounding;
        if !fit.sees {
            request.messages.iter_mut().for_each(|message| message.images.clear());
        }
        if is_native {
            request.tools = tools::advertised(fit).map(tools::Tool::declaration).collect();
            request.tools.extend(self.mcp.declared(fit).iter().map(Borrowed::declaration));
        } else if is_agent {
            // An edit repeats much of what was read.
            request.draft_from = Some(String::new());
            request.stop.push("\n<tool_response>".to_owned());
        }
        let tokens = self.conversation.tokens(estimate_request(&request));
        (request, tokens)
    }
}
