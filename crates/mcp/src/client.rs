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
/// A server gets this long to receive the cancellation of a request, and to act on it.
const CANCELLATION_TIME: Duration = Duration::from_millis(500);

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
        let result = self.request(timeout, cancel, self.connection.list_all_tools())?;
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
        let result = self.request(timeout, cancel, self.connection.call_tool(params))?;
        let output = result.map_err(|error| self.request_failed(error))?;
        Ok(ServerReply::from_json(&json!(output)))
    }

    /// Waits for the answer to a request, and tells the server if it is given up.
    fn request<T>(&self, timeout: Duration, cancel: &Cancel, answer: impl Future<Output = T>) -> Result<T, McpError> {
        // Dropping `answer` only queues `notifications/cancelled`, and the caller may drop the client next.
        wait(&self.runtime, timeout, cancel, answer).inspect_err(|_| std::thread::sleep(CANCELLATION_TIME))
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

#[cfg(unix)]
#[cfg(test)]
#[allow(clippy::disallowed_methods, reason = "a test stands in for the user")]
mod tests {
    use super::*;
    use kinglet_workspace::{Authority, Gate, Places, Workspace};
    use std::fs;

    /// A server that logs all that it reads, and never answers the method that is its argument.
    const SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    with open("log", "a") as log:
        log.write(line)
    message = json.loads(line)
    if "id" not in message or message["method"] == sys.argv[1]:
        continue
    reply = {"error": {"code": -32601, "message": "Method not found"}}
    if message["method"] == "initialize":
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"#;
    const BRIEF: Duration = Duration::from_millis(50);
    const PATIENT: Duration = Duration::from_secs(60);

    /// Sends `method` to a server that ignores it, and drops the client as soon as it has given up.
    fn give_up(shell: &Shell, method: &str, timeout: Duration, cancel: &Cancel) -> Result<(), McpError> {
        let args = ["-c", SERVER, method].map(str::to_owned).into();
        let definition = ServerDefinition { command: "python3".to_owned(), args, ..Default::default() };
        let mut client = Client::start(&definition, shell, PATIENT, cancel)?;
        if method == "tools/list" {
            return client.tools(timeout, cancel).map(drop);
        }
        let permit = Gate::default().act_outside(Authority::of_user(), false, || true).unwrap();
        client.call(permit, "hang", Map::new(), timeout, cancel).map(drop)
    }

    #[test]
    fn a_server_is_told_of_each_request_that_is_given_up_but_the_handshake() {
        for (method, timeout, is_told) in [
            ("tools/call", BRIEF, true),
            ("tools/call", PATIENT, true),
            ("tools/list", BRIEF, true),
            ("initialize", PATIENT, false),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let workspace = Workspace::open(folder.path(), Places::inside(&folder.path().join("home"))).unwrap();
            let shell = workspace.shell(folder.path(), Gate::default().run_service(Authority::of_user()).unwrap());
            let log = || fs::read_to_string(folder.path().join("log")).unwrap_or_default();
            let cancel = Cancel::new();
            let error = std::thread::scope(|scope| {
                scope.spawn(|| {
                    while timeout == PATIENT && !cancel.is_cancelled() {
                        std::thread::sleep(BRIEF);
                        if log().contains(method) {
                            cancel.cancel();
                        }
                    }
                });
                let result = give_up(&shell, method, timeout, &cancel);
                cancel.cancel();
                result.unwrap_err()
            });
            assert!(matches!(error, McpError::Silent(_) | McpError::Cancelled), "{method}: {error}");

            let messages: Vec<Value> = log().lines().map(|line| line.parse().unwrap()).collect();
            let find = |method: &str| messages.iter().find(|message| message["method"] == method);
            let cancelled = find("notifications/cancelled").map(|notice| &notice["params"]["requestId"]);
            assert_eq!(cancelled, is_told.then_some(&find(method).unwrap()["id"]), "{method}: {messages:?}");
        }
    }
}
