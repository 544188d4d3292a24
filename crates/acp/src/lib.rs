//! The front end for editors: the Agent Client Protocol, on standard input and output.
//!
//! Invariant: the thread that reads the editor never waits for core. Each conversation has a thread of its own.

mod editor;
mod prompt;
mod session;
mod transport;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, Client, on_receive_notification, on_receive_request};
use kinglet_core::Flags;
use kinglet_model::ModelStore;
use kinglet_workspace::Places;
use std::sync::Arc;

use session::{Job, Sessions, Start};

pub struct Setup {
    pub places: Places,
    pub flags: Flags,
    pub open_store: fn(&mut Places) -> Option<Box<dyn ModelStore>>,
}

/// Until the editor goes. Work in hand is then interrupted, and waited for.
pub fn serve(setup: Setup) -> Result<(), String> {
    let sessions = &Arc::new(Sessions::new(setup));
    let agent = Agent
        .v1()
        .on_receive_request(
            async |request: InitializeRequest, responder: Responder<InitializeResponse>, _| {
                sessions.offer(request.client_capabilities.fs);
                let capabilities = AgentCapabilities::new()
                    .load_session(true)
                    .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
                    .mcp_capabilities(McpCapabilities::new().http(true));
                let kinglet = Implementation::new("kinglet", env!("CARGO_PKG_VERSION"));
                responder.respond(
                    InitializeResponse::new(ProtocolVersion::V1).agent_capabilities(capabilities).agent_info(kinglet),
                )
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: NewSessionRequest, responder, connection: ConnectionTo<Client>| {
                sessions.start(Start::New(responder), request.cwd, request.mcp_servers, connection);
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: LoadSessionRequest, responder, connection: ConnectionTo<Client>| {
                sessions.start(
                    Start::Load(request.session_id, responder),
                    request.cwd,
                    request.mcp_servers,
                    connection,
                );
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, responder, _| {
                sessions.give(&request.session_id, Job::Prompt(request.prompt, responder))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: SetSessionModeRequest, responder, _| {
                sessions.give(&request.session_id, Job::Mode(request.mode_id, responder))
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |notification: CancelNotification, _| {
                sessions.cancel(&notification.session_id);
                Ok(())
            },
            on_receive_notification!(),
        );
    let ended = futures::executor::block_on(agent.connect_to(transport::standard()));
    sessions.close();
    ended.map_err(|error| format!("the connection to the editor broke: {error}"))
}
