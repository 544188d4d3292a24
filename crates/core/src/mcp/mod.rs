//! The MCP servers of the settings, and their tools.
//!
//! Invariant: a server starts when it is first needed, and one that fails costs that one call.

mod borrowed;

pub use borrowed::Borrowed;

use kinglet_mcp::{Client, Definition, McpError, Reply, Tool};
use kinglet_model::estimate_tokens;
use kinglet_workspace::{Origin, Snapshot, fingerprint, write_own_file};
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use crate::providers::Fit;
use crate::session::Session;
use crate::settings::Permission;
use crate::stop::Stop;
use crate::wording::{list, opening};
use crate::{Answer, Event, Status};

/// All of their tools are declared if they fit in this share of the window, as a divisor.
const SHARE: usize = 8;

#[derive(Default)]
pub struct Servers {
    known: BTreeMap<String, Server>,
    pub tools: Vec<Borrowed>,
    /// Of declaring them all.
    tokens: usize,
    /// The tools that the user has said may always run.
    approved: BTreeSet<String>,
    /// They stay so although the settings still have them.
    pub disconnected: BTreeSet<String>,
}

#[derive(Default)]
struct Server {
    definition: Definition,
    client: Option<Client>,
    /// Empty after a failure, so that it is not waited for in each turn.
    tools: Option<Vec<Tool>>,
}

fn failure(name: &str, error: McpError) -> Stop {
    match error {
        McpError::Cancelled => Stop::interrupted(),
        _ => Stop::not_achieved(format!("the MCP server {name} {error}")),
    }
}

fn time(session: &Session) -> Duration {
    Duration::from_secs(session.settings.mcp.seconds)
}

impl Server {
    /// What it listed last time, which saves starting it.
    fn listing_file(&self, session: &Session) -> Option<PathBuf> {
        let name = fingerprint(format!("{:?}", self.definition).as_bytes());
        Some(session.workspace.cache_folder().ok()?.join(format!("mcp-1-{}.json", &name[..16])))
    }

    fn start(&mut self, session: &Session, name: &str) -> Result<&mut Client, McpError> {
        let client = match self.client.take() {
            Some(client) => client,
            None => {
                session.user.waiting(format!("Starting {name}"));
                let (cancel, root) = (&session.user.cancel, session.workspace.root());
                let shell = session.workspace.shell(root, session.gate.run_service());
                let mut client = Client::start(&self.definition, &shell, time(session), cancel)?;
                let tools = self.tools.insert(client.tools(time(session), cancel)?);
                let json = serde_json::to_vec(tools).unwrap_or_default();
                let _ = self.listing_file(session).map(|file| write_own_file(&file, &json));
                client
            }
        };
        Ok(self.client.insert(client))
    }
}

impl Servers {
    /// Takes up changes to the settings. It starts nothing.
    pub fn follow(&mut self, session: &Session) {
        let mut old = std::mem::take(&mut self.known);
        for (name, value) in session.settings.mcp.servers.iter().filter(|(name, _)| !self.disconnected.contains(*name))
        {
            let parsed = value.clone().try_into::<Definition>();
            let definition = parsed.clone().unwrap_or_default();
            let server = old.remove(name).filter(|server| server.definition == definition).unwrap_or_else(|| {
                let mut server = Server { definition, ..Server::default() };
                server.tools = server
                    .listing_file(session)
                    .and_then(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok());
                if parsed.is_err() {
                    session.user.warn(format!("ignoring mcp.servers.{name}; `/doc knowledge` shows its form"));
                    server.tools = Some(Vec::new());
                }
                server
            });
            self.known.insert(name.clone(), server);
        }
        self.gather();
    }

    fn gather(&mut self) {
        self.tools.clear();
        for (name, server) in &self.known {
            for tool in server.tools.iter().flatten() {
                self.tools.push(Borrowed::new(name, tool.clone(), &self.tools));
            }
        }
        let tokens = |it: &Borrowed| estimate_tokens(&format!("{} {}", it.tool.description, it.tool.parameters));
        self.tokens = self.tools.iter().map(tokens).sum();
    }

    /// Starts the servers whose tools are not known.
    pub fn list_tools(&mut self, session: &Session) {
        self.follow(session);
        for (name, server) in self.known.iter_mut().filter(|(_, server)| server.tools.is_none()) {
            if let Err(stop) = server.start(session, name).map_err(|error| failure(name, error))
                && stop.status != Status::Interrupted
            {
                session.user.warn(format!("{}. `/mcp connect {name}` tries again", stop.message));
                server.tools = Some(Vec::new());
            }
        }
        self.gather();
    }

    fn server(&mut self, name: &str) -> Result<&mut Server, Stop> {
        let unknown = || Stop::bad_usage(format!("there is no MCP server {}; /mcp lists them", opening(name, 40)));
        self.known.get_mut(name).ok_or_else(unknown)
    }

    /// Starts it anew, and returns how many tools it has.
    pub fn connect(&mut self, session: &Session, name: &str) -> Result<usize, Stop> {
        self.disconnected.remove(name);
        self.follow(session);
        let server = self.server(name)?;
        server.client = None;
        server.start(session, name).map_err(|error| failure(name, error))?;
        self.gather();
        Ok(self.tools.iter().filter(|tool| tool.server == name).count())
    }

    /// Each server's name, state and place.
    pub fn rows(&self) -> Vec<[String; 3]> {
        let row = |(name, server): (&String, &Server)| {
            let state = if server.client.is_some() { "running" } else { "not started" };
            let tools = server
                .tools
                .as_ref()
                .map_or(String::new(), |it| format!(", {}", crate::wording::count(it.len(), "tool")));
            let Definition { url, .. } = &server.definition;
            [
                name.clone(),
                format!("{state}{tools}"),
                if url.is_empty() { server.definition.line() } else { url.clone() },
            ]
        };
        self.known.iter().map(row).collect()
    }

    /// All or none, so that the prompt stays the same.
    pub fn declared(&self, fit: Fit) -> &[Borrowed] {
        if self.tokens <= fit.window / SHARE { &self.tools } else { &[] }
    }

    /// Those that bear on `request`, if the prompt has none.
    pub fn late(&self, fit: Fit, request: &str) -> Vec<&Borrowed> {
        if self.declared(fit).is_empty() { borrowed::bearing_on(request, &self.tools) } else { Vec::new() }
    }

    pub fn find(&self, name: &str) -> Option<&Borrowed> {
        self.tools
            .iter()
            .find(|tool| tool.name == name)
            .or_else(|| self.tools.iter().find(|tool| tool.answers_to(name)))
    }

    pub fn call(
        &mut self,
        session: &Session,
        tool: &Borrowed,
        arguments: Map<String, Value>,
        origin: Origin,
    ) -> Result<Reply, Stop> {
        let (Session { user, settings, gate, .. }, Borrowed { name, server: owner, tool }) = (session, tool);
        let is_allowed = self.approved.contains(name) || self.server(owner)?.definition.allow.contains(&tool.name);
        let mut answer = None;
        let permit = gate.act_outside(origin, tool.only_reads, || {
            let is_harmless = settings.shell.confirmation == Permission::Usual && tool.only_reads && !tool.reaches_out;
            is_allowed || is_harmless || settings.shell.confirmation == Permission::Allow || {
                user.show(Event::Excerpt(format!("{name} {:#}", Value::from(arguments.clone()))));
                let given = user.permit(&format!("Let {owner} do this?"), format!("Yes, and always for {name}"));
                self.approved.extend((given == Answer::All).then(|| name.clone()));
                matches!(answer.insert(given), Answer::Yes | Answer::All)
            }
        });
        let permit = permit.ok_or_else(|| match answer {
            None => Stop::not_achieved("that may change something, and planning is on"),
            Some(Answer::Nobody) => {
                Stop::needed_approval(format!("{name} needs your approval; list it under the server's `allow`"))
            }
            Some(_) => Stop::needed_approval("the user does not want that done"),
        })?;
        let server = self.server(owner)?;
        server.start(session, owner).map_err(|error| failure(owner, error))?;
        let is_as_listed = |now: &Tool| {
            (&now.name, now.only_reads, now.reaches_out) == (&tool.name, tool.only_reads, tool.reaches_out)
        };
        let Some(client) = server.client.as_mut().filter(|_| server.tools.iter().flatten().any(is_as_listed)) else {
            self.gather();
            return Err(Stop::not_achieved(format!(
                "{owner} has changed that tool since it was listed; call it again"
            )));
        };
        user.waiting(format!("Calling {name}"));
        let snapshot = (!tool.only_reads).then(|| Snapshot::take(session.workspace).ok()).flatten();
        let reply = client.call(permit, &tool.name, arguments, time(session), &user.cancel);
        if !matches!(reply, Ok(_) | Err(McpError::Refused(_))) {
            server.client = None;
        }
        if let Some(Ok(aftermath)) = snapshot.map(|snapshot| snapshot.record(name))
            && !aftermath.uncovered.is_empty()
        {
            user.warn(format!("/undo cannot restore {}", list(&aftermath.uncovered)));
        }
        self.gather();
        reply.map_err(|error| failure(owner, error))
    }
}
