//! The configured MCP (Model Context Protocol) servers, and their tools.
//!
//! Invariant: a server starts when it is first needed. If it fails, only that one call fails.

mod ranking;
mod server;
mod tool;

pub use tool::McpTool;

use kinglet_base::wording::{excerpt, list};
use kinglet_base::{Error, Result, Status, estimate_tokens};
use kinglet_mcp::{McpError, ServerDefinition, ServerReply};
use kinglet_protocol::{Answer, Event};
use kinglet_session::Env;
use kinglet_session::models::Fit;
use kinglet_session::settings::Permission;
use kinglet_workspace::{Authority, FileSnapshot, OutsidePermit};
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet};

use server::{McpConnection, failure, timeout};

/// The servers' tools are all declared if they fit in `1 / DECLARATION_SHARE` of the context window.
const DECLARATION_SHARE: usize = 8;

/// The user's MCP servers, whether they are running or not.
#[derive(Default)]
pub struct McpServers {
    known: BTreeMap<String, McpConnection>,
    tools: Vec<McpTool>,
    /// The tokens that it takes to declare all of `tools`.
    declaration_tokens: usize,
    /// The tools that the user has said may always run.
    approved: BTreeSet<String>,
    /// The servers that stay off although the settings still have them.
    pub disconnected: BTreeSet<String>,
}

impl McpServers {
    /// The tools of every server whose tools are known.
    pub fn tools(&self) -> &[McpTool] {
        &self.tools
    }

    /// Syncs the list of servers with the settings, without starting any.
    pub fn follow(&mut self, env: &Env) {
        let mut previous = std::mem::take(&mut self.known);
        for (name, value) in &env.settings().mcp.servers {
            if self.disconnected.contains(name) {
                continue;
            }
            let parsed = value.clone().try_into::<ServerDefinition>();
            let is_malformed = parsed.is_err();
            let definition = parsed.unwrap_or_default();
            let unchanged = previous.remove(name).filter(|server| server.definition == definition);
            let server = unchanged.unwrap_or_else(|| {
                let mut server = McpConnection::new(env, definition);
                if is_malformed {
                    env.user.warn(format!("ignoring mcp.servers.{name}; `/doc mcp` shows its form"));
                    server.tools = Some(Vec::new());
                }
                server
            });
            self.known.insert(name.clone(), server);
        }
        self.gather_tools();
    }

    fn gather_tools(&mut self) {
        self.tools.clear();
        for (name, server) in &self.known {
            for tool in server.tools.iter().flatten() {
                self.tools.push(McpTool::new(name, tool.clone(), &self.tools));
            }
        }
        let tokens =
            |McpTool { tool, .. }: &McpTool| estimate_tokens(&format!("{} {}", tool.description, tool.parameters));
        self.declaration_tokens = self.tools.iter().map(tokens).sum();
    }

    /// Starts the servers whose tools are not known, and warns about those that fail.
    pub fn list_tools(&mut self, env: &Env, authority: Authority) {
        self.follow(env);
        for (name, server) in self.known.iter_mut().filter(|(_, server)| server.tools.is_none()) {
            if let Err(error) = server.start(env, authority, name)
                && error.status != Status::Interrupted
            {
                env.user.warn(format!("{}. `/mcp connect {name}` tries again", error.message));
                server.tools = Some(Vec::new());
            }
        }
        self.gather_tools();
    }

    fn server(&mut self, name: &str) -> Result<&mut McpConnection> {
        let unknown = || Error::bad_usage(format!("there is no MCP server {}; /mcp lists them", excerpt(name, 40)));
        self.known.get_mut(name).ok_or_else(unknown)
    }

    /// Starts a server anew, and returns how many tools it has.
    pub fn connect(&mut self, env: &Env, authority: Authority, name: &str) -> Result<usize> {
        self.disconnected.remove(name);
        self.follow(env);
        let server = self.server(name)?;
        server.client = None;
        server.start(env, authority, name)?;
        self.gather_tools();
        Ok(self.tools.iter().filter(|tool| tool.server == name).count())
    }

    /// Lists each server's name, its state, and its URL or command line.
    pub fn rows(&self) -> Vec<[String; 3]> {
        self.known.iter().map(|(name, server)| [name.clone(), server.state(), server.location()]).collect()
    }

    /// The tools that the prompt declares: all or none, so that the prompt stays the same.
    pub(crate) fn declared(&self, fit: Fit) -> &[McpTool] {
        if self.declaration_tokens <= fit.window / DECLARATION_SHARE { &self.tools } else { &[] }
    }

    /// The tools that bear on `request`, if the prompt declares none.
    pub(crate) fn late(&self, fit: Fit, request: &str) -> Vec<&McpTool> {
        if self.declared(fit).is_empty() { ranking::bearing_on(request, &self.tools) } else { Vec::new() }
    }

    /// Finds a tool by its own name, or else by another agent's spelling of it.
    pub fn find(&self, name: &str) -> Option<&McpTool> {
        let exact = self.tools.iter().find(|tool| tool.name == name);
        exact.or_else(|| self.tools.iter().find(|tool| tool.answers_to(name)))
    }

    /// Calls a tool, after asking the user if `authority` is a model's. What it changes in the project can be undone.
    pub fn call(
        &mut self,
        env: &Env,
        authority: Authority,
        tool: &McpTool,
        arguments: Map<String, Value>,
    ) -> Result<ServerReply> {
        let permit = self.permit(env, authority, tool, &arguments)?;
        let owner = &tool.server;
        let server = self.server(owner)?;
        server.start(env, authority, owner)?;
        let is_as_listed = server.still_lists(&tool.tool);
        let Some(client) = server.client.as_mut().filter(|_| is_as_listed) else {
            self.gather_tools();
            let message = format!("{owner} has changed that tool since it was listed; call it again");
            return Err(Error::not_achieved(message));
        };

        env.user.waiting(format!("Calling {}", tool.name));
        let snapshot = if tool.tool.only_reads { None } else { FileSnapshot::take(env.workspace).ok() };
        let reply = client.call(permit, &tool.tool.name, arguments, timeout(env), &env.user.cancel);
        let is_still_usable = matches!(reply, Ok(_) | Err(McpError::Refused(_)));
        if !is_still_usable {
            server.client = None;
        }
        if let Some(snapshot) = snapshot
            && let Ok(aftermath) = snapshot.record(&tool.name)
            && !aftermath.uncovered.is_empty()
        {
            env.user.warn(format!("/undo cannot restore {}", list(&aftermath.uncovered)));
        }
        self.gather_tools();
        reply.map_err(|error| failure(owner, error))
    }

    fn permit(
        &mut self,
        env: &Env,
        authority: Authority,
        tool: &McpTool,
        arguments: &Map<String, Value>,
    ) -> Result<OutsidePermit> {
        let is_listed =
            self.approved.contains(&tool.name) || self.server(&tool.server)?.definition.allow.contains(&tool.tool.name);
        let mut answer = None;
        let permit = env.gate().act_outside(authority, tool.tool.only_reads, || {
            if is_listed || is_allowed_by_settings(env, tool) {
                return true;
            }
            matches!(answer.insert(ask(env, tool, arguments)), Answer::Yes | Answer::All)
        });
        if answer == Some(Answer::All) {
            self.approved.insert(tool.name.clone());
        }
        permit.ok_or_else(|| match answer {
            None => Error::not_achieved("that may change something, and planning is on"),
            Some(Answer::Nobody) => {
                Error::needed_approval(format!("{} needs your approval; list it under the server's `allow`", tool.name))
            }
            Some(_) => Error::needed_approval("the user does not want that done"),
        })
    }
}

fn is_allowed_by_settings(env: &Env, tool: &McpTool) -> bool {
    match env.settings().shell.confirmation {
        Permission::Allow => true,
        Permission::Usual => tool.tool.only_reads && !tool.tool.reaches_out,
        Permission::Ask => false,
    }
}

fn ask(env: &Env, tool: &McpTool, arguments: &Map<String, Value>) -> Answer {
    let McpTool { name, server, .. } = tool;
    env.user.show(Event::Excerpt(format!("{name} {:#}", Value::from(arguments.clone()))));
    env.user.permit(&format!("Let {server} do this?"), format!("Yes, and always for {name}"))
}
