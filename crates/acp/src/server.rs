//! Routes the editor's requests and notifications to its sessions.

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, Client, on_receive_notification, on_receive_request};
use std::sync::Arc;

use crate::session::{OpenRequest, Sessions};
use crate::setup::ServerSetup;
use crate::transport;

/// Serves an editor on standard input and output until it disconnects.
///
/// Work in progress is then interrupted, and waited for. An error is a message for the user.
pub fn serve(setup: ServerSetup) -> Result<(), String> {
    let sessions = &Arc::new(Sessions::new(setup));
    let agent = Agent
        .v1()
        .on_receive_request(
            async |request: InitializeRequest, responder: Responder<InitializeResponse>, _| {
                sessions.set_file_capabilities(request.client_capabilities.fs);
                responder.respond(describe_agent())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: NewSessionRequest, responder, connection: ConnectionTo<Client>| {
                sessions.start(OpenRequest::New(responder), request.cwd, request.mcp_servers, connection);
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: LoadSessionRequest, responder, connection: ConnectionTo<Client>| {
                let load = OpenRequest::Load(request.session_id, responder);
                sessions.start(load, request.cwd, request.mcp_servers, connection);
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, responder, _| {
                sessions.enqueue(&request.session_id, request.prompt, responder)
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: SetSessionModeRequest, responder: Responder<SetSessionModeResponse>, _| {
                responder.respond_with_result(sessions.set_mode(&request.session_id, &request.mode_id))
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
    let ended = futures::executor::block_on(agent.connect_to(transport::stdio()));
    sessions.close();
    ended.map_err(|error| format!("the connection to the editor broke: {error}"))
}

/// Tells the editor who Kinglet is and what it can do.
fn describe_agent() -> InitializeResponse {
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true));
    let kinglet = Implementation::new("kinglet", env!("CARGO_PKG_VERSION"));
    InitializeResponse::new(ProtocolVersion::V1).agent_capabilities(capabilities).agent_info(kinglet)
}
