//! The client of one server, which starts it, lists its tools and calls them.

use kinglet_base::Cancel;
use kinglet_base::http::{Runtime, root_cause};
use kinglet_workspace::{OutsidePermit, Shell};
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ServiceError};
use serde_json::{Map, Value, json};
use std::time::Duration;

use crate::definition::ServerDefinition;
use crate::error::McpError;
use crate::process::ServerProcess;
use crate::tool::{ServerReply, ServerTool};
use crate::transport::{self, Connection};

/// Any tools that a server lists after this many are ignored.
const MAX_TOOLS: usize = 500;

/// A connection to one server. Dropping it stops the server, if that runs as a child process.
pub struct Client {
    connection: Connection,
    /// This is `None` for a server that is reached over HTTP, and for one that has stopped.
    process: Option<ServerProcess>,
    runtime: Runtime,
}

impl Client {
    /// Starts the server in `shell`, or connects to its URL, and makes the handshake.
    ///
    /// If the newest handshake fails, this starts afresh with the first generation's. Each may take up to `timeout`.
    pub fn start(
        definition: &ServerDefinition,
        shell: &Shell,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Self, McpError> {
        if definition.command.is_empty() == definition.url.is_empty() {
            return Err(McpError::NotStarted("it needs either `command` or `url`".to_owned()));
        }
        let newest =
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
        match Self::start_with(newest, definition, shell, timeout, cancel) {
            // Some servers of the first generation die of a request that they do not know.
            Err(McpError::NotStarted(_)) => {
                Self::start_with(ClientLifecycleMode::Initialize, definition, shell, timeout, cancel)
            }
            result => result,
        }
    }

    fn start_with(
        lifecycle: ClientLifecycleMode,
        definition: &ServerDefinition,
        shell: &Shell,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Self, McpError> {
        let runtime = Runtime::new().map_err(|error| McpError::failed_to_start(&error))?;
        let mut process = if definition.url.is_empty() { Some(ServerProcess::start(definition, shell)?) } else { None };
        let result = wait(&runtime, timeout, cancel, transport::connect(definition, process.as_mut(), lifecycle))?;
        match result {
            Ok(connection) => Ok(Self { connection, process, runtime }),
            Err(error) => Err(McpError::NotStarted(failure_reason(process, &*error))),
        }
    }

    /// Asks the server which tools it offers.
    pub fn tools(&mut self, timeout: Duration, cancel: &Cancel) -> Result<Vec<ServerTool>, McpError> {
        let result = wait(&self.runtime, timeout, cancel, self.connection.list_all_tools())?;
        let tools = result.map_err(|error| self.request_failed(error))?;
        Ok(tools.into_iter().take(MAX_TOOLS).map(ServerTool::from_protocol).collect())
    }

    /// Calls the tool `name`. The permit proves that the call was allowed, since a tool can act outside the workspace.
    pub fn call(
        &mut self,
        _permit: OutsidePermit,
        name: &str,
        arguments: Map<String, Value>,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<ServerReply, McpError> {
        let params = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        let result = wait(&self.runtime, timeout, cancel, self.connection.call_tool(params))?;
        let output = result.map_err(|error| self.request_failed(error))?;
        Ok(ServerReply::from_json(&json!(output)))
    }

    /// Translates the error of a request. Anything but a refusal means a lost connection, and stops the server.
    fn request_failed(&mut self, error: ServiceError) -> McpError {
        match error {
            ServiceError::McpError(refusal) => McpError::Refused(refusal.message.into_owned()),
            other => McpError::Stopped(failure_reason(self.process.take(), &other)),
        }
    }
}

/// Stops `process`, and returns the end of its log, or the root cause of `error` if there is no log.
fn failure_reason(process: Option<ServerProcess>, error: &dyn std::error::Error) -> String {
    process.and_then(ServerProcess::stop_and_read_log).unwrap_or_else(|| root_cause(error))
}

/// Blocks until `work` ends, times out or is cancelled.
fn wait<T>(
    runtime: &Runtime,
    timeout: Duration,
    cancel: &Cancel,
    work: impl Future<Output = T>,
) -> Result<T, McpError> {
    // The timer has to be made inside the runtime.
    let timed_work = async { tokio::time::timeout(timeout, work).await };
    let result = runtime.wait(cancel, timed_work).map_err(|_| McpError::Cancelled)?;
    result.map_err(|_| McpError::Silent(timeout.as_secs()))
}
