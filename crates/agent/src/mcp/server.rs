//! One MCP server: its process or connection, and the tools that it has listed.

use kinglet_base::wording::count;
use kinglet_base::{Error, Result, fingerprint};
use kinglet_mcp::{Client, McpError, ServerDefinition, ServerTool};
use kinglet_session::Env;
use kinglet_workspace::{Authority, StatePath};
use std::time::Duration;

#[derive(Default)]
pub struct McpConnection {
    pub definition: ServerDefinition,
    pub client: Option<Client>,
    /// `None` until the tools are known. It is empty after a failed start, so that later turns do not wait for the
    /// server.
    pub tools: Option<Vec<ServerTool>>,
}

pub fn failure(server: &str, error: McpError) -> Error {
    match error {
        McpError::Cancelled => Error::interrupted(),
        _ => Error::not_achieved(format!("the MCP server {server} {error}")),
    }
}

pub fn timeout(env: &Env) -> Duration {
    Duration::from_secs(env.settings().mcp.seconds)
}

impl McpConnection {
    /// Makes a connection without starting the server. The tool list comes from the last run's cache, if there is one.
    pub fn new(env: &Env, definition: ServerDefinition) -> Self {
        let mut server = Self { definition, ..Self::default() };
        let cached = server.listing_cache(env).and_then(|file| std::fs::read(file).ok());
        server.tools = cached.and_then(|json| serde_json::from_slice(&json).ok());
        server
    }

    fn listing_cache(&self, env: &Env) -> Option<StatePath> {
        let hash = fingerprint(format!("{:?}", self.definition).as_bytes());
        env.workspace.cache_path(&format!("mcp-1-{}.json", &hash[..16])).ok()
    }

    /// Starts the server and has it list its tools, unless it is running.
    pub fn start(&mut self, env: &Env, authority: Authority, name: &str) -> Result<()> {
        if self.client.is_some() {
            return Ok(());
        }
        env.user.waiting(format!("Starting {name}"));
        let cancel = &env.user.cancel;
        let permit = env.gate().run_service(authority.for_trusted_setup())?;
        let shell = env.workspace.shell(env.workspace.root(), permit);
        let mut client =
            Client::start(&self.definition, &shell, timeout(env), cancel).map_err(|error| failure(name, error))?;
        let tools = client.tools(timeout(env), cancel).map_err(|error| failure(name, error))?;
        if let Some(cache) = self.listing_cache(env) {
            // A failed write is harmless: the next run just has to start the server to list its tools.
            let _ = cache.write(&serde_json::to_vec(&tools).unwrap_or_default());
        }
        self.tools = Some(tools);
        self.client = Some(client);
        Ok(())
    }

    /// Whether the server still lists `tool` with the same properties on which its approval was based.
    pub fn still_lists(&self, tool: &ServerTool) -> bool {
        let is_same = |listed: &ServerTool| {
            listed.name == tool.name && listed.only_reads == tool.only_reads && listed.reaches_out == tool.reaches_out
        };
        self.tools.iter().flatten().any(is_same)
    }

    pub fn state(&self) -> String {
        let state = if self.client.is_some() { "running" } else { "not started" };
        match &self.tools {
            Some(tools) => format!("{state}, {}", count(tools.len(), "tool")),
            None => state.to_owned(),
        }
    }

    /// The server's URL or command line.
    pub fn location(&self) -> String {
        if self.definition.url.is_empty() { self.definition.line() } else { self.definition.url.clone() }
    }
}
