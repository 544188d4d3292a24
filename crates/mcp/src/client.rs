use kinglet_model::server::{Runtime, client_builder, root_cause};
use kinglet_model::{Cancel, Image};
use kinglet_workspace::{OutsidePermit, Service, Shell};
use rmcp::model::{CallToolRequestParams, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService, ServiceError};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::error::Error;
use std::io::Read;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::{Definition, McpError};

const KEPT_LOG: usize = 400;
const MOST_TOOLS: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
    /// These two are the server's own word.
    pub only_reads: bool,
    pub reaches_out: bool,
}

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
}

type Connection = RunningService<RoleClient, ClientConfig>;

pub struct Client {
    connection: Connection,
    process: Option<Process>,
    runtime: Runtime,
}

struct Process {
    service: Service,
    /// The end of its standard error, once that has closed.
    log: Receiver<String>,
}

impl Process {
    fn start(definition: &Definition, shell: &Shell) -> Result<Self, McpError> {
        let mut service = shell.serve(&definition.line(), &definition.env).map_err(|error| not_started(&error))?;
        let ((sender, log), errors) = (mpsc::channel(), service.child.stderr.take());
        std::thread::spawn(move || {
            let (mut errors, mut kept, mut buffer) = (errors?, Vec::new(), [0; 4096]);
            while let Ok(count @ 1..) = errors.read(&mut buffer) {
                kept.extend(&buffer[..count]);
                kept.drain(..kept.len().saturating_sub(KEPT_LOG));
            }
            sender.send(Vec::from_iter(String::from_utf8_lossy(&kept).split_whitespace()).join(" ")).ok()
        });
        Ok(Self { service, log })
    }

    fn last_words(self) -> Option<String> {
        drop(self.service);
        self.log.recv_timeout(Duration::from_millis(500)).ok().filter(|words| !words.is_empty())
    }
}

fn not_started(error: &dyn Error) -> McpError {
    McpError::NotStarted(root_cause(error))
}

fn within<T>(runtime: &Runtime, time: Duration, cancel: &Cancel, work: impl Future<Output = T>) -> Result<T, McpError> {
    let done = runtime.wait(cancel, async { tokio::time::timeout(time, work).await });
    done.map_err(|_| McpError::Cancelled)?.map_err(|_| McpError::Silent(time.as_secs()))
}

async fn connect(
    definition: &Definition,
    process: Option<&mut Process>,
    lifecycle: ClientLifecycleMode,
) -> Result<Connection, Box<dyn Error>> {
    let own = ClientConfig::new(Default::default(), Implementation::new("kinglet", env!("CARGO_PKG_VERSION")));
    if let Some(Process { service: Service { child, .. }, .. }) = process {
        let (output, input) = child.stdout.take().zip(child.stdin.take()).ok_or("its pipes are closed")?;
        let pipes = (tokio::process::ChildStdout::from_std(output)?, tokio::process::ChildStdin::from_std(input)?);
        return Ok(own.serve_with_lifecycle(pipes, lifecycle).await?);
    }
    let mut headers = reqwest::header::HeaderMap::new();
    for (name, value) in &definition.headers {
        headers.insert(reqwest::header::HeaderName::try_from(name)?, value.try_into()?);
    }
    // Its headers may hold a key, which goes to no other host.
    let mut client = client_builder().default_headers(headers).redirect(reqwest::redirect::Policy::none());
    if definition.url.starts_with("http://") {
        client = client.no_proxy();
    }
    let config = StreamableHttpClientTransportConfig::with_uri(definition.url.as_str());
    Ok(own.serve_with_lifecycle(StreamableHttpClientTransport::with_client(client.build()?, config), lifecycle).await?)
}

impl Client {
    pub fn start(definition: &Definition, shell: &Shell, time: Duration, cancel: &Cancel) -> Result<Self, McpError> {
        if definition.command.is_empty() == definition.url.is_empty() {
            return Err(McpError::NotStarted("it needs either `command` or `url`".to_owned()));
        }
        let start = |lifecycle| {
            let runtime = Runtime::new().map_err(|error| not_started(&error))?;
            let mut process = definition.url.is_empty().then(|| Process::start(definition, shell)).transpose()?;
            match within(&runtime, time, cancel, connect(definition, process.as_mut(), lifecycle))? {
                Ok(connection) => Ok(Self { connection, process, runtime }),
                Err(error) => {
                    Err(process.and_then(Process::last_words).map_or(not_started(&*error), McpError::NotStarted))
                }
            }
        };
        match start(ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        }) {
            // Some servers of the first generation die of a request that they do not know.
            Err(McpError::NotStarted(_)) => start(ClientLifecycleMode::Initialize),
            started => started,
        }
    }

    fn settled<T>(&mut self, result: Result<T, ServiceError>) -> Result<T, McpError> {
        result.map_err(|error| match error {
            ServiceError::McpError(refusal) => McpError::Refused(refusal.message.into_owned()),
            other => McpError::Stopped(self.process.take().and_then(Process::last_words).unwrap_or(root_cause(&other))),
        })
    }

    pub fn tools(&mut self, time: Duration, cancel: &Cancel) -> Result<Vec<Tool>, McpError> {
        let listed = within(&self.runtime, time, cancel, self.connection.list_all_tools())?;
        let tools = self.settled(listed)?.into_iter().take(MOST_TOOLS).map(|tool| Tool {
            name: tool.name.into_owned(),
            description: tool.description.unwrap_or_default().into_owned(),
            parameters: Value::Object((*tool.input_schema).clone()),
            only_reads: tool.annotations.as_ref().and_then(|it| it.read_only_hint).unwrap_or(false),
            reaches_out: tool.annotations.as_ref().and_then(|it| it.open_world_hint).unwrap_or(true),
        });
        Ok(tools.collect())
    }

    pub fn call(
        &mut self,
        _: OutsidePermit,
        name: &str,
        arguments: Map<String, Value>,
        time: Duration,
        cancel: &Cancel,
    ) -> Result<Reply, McpError> {
        let call = self.connection.call_tool(CallToolRequestParams::new(name.to_owned()).with_arguments(arguments));
        let result = within(&self.runtime, time, cancel, call)?;
        Ok(reply(&json!(self.settled(result)?)))
    }
}

fn reply(result: &Value) -> Reply {
    let (mut parts, mut images) = (Vec::new(), Vec::new());
    for content in result["content"].as_array().into_iter().flatten() {
        let field = |path| content.pointer(path).and_then(Value::as_str).map(str::to_owned);
        match (field("/text").or(field("/resource/text")), field("/data").filter(|_| content["type"] == "image")) {
            (Some(text), _) => parts.push(text),
            (_, Some(base64)) => images.push(Image { media_type: field("/mimeType").unwrap_or_default(), base64 }),
            _ => {
                let known = ["/type", "/name", "/uri", "/resource/uri", "/mimeType"].into_iter().filter_map(field);
                parts.push(format!("[{}]", Vec::from_iter(known).join(" ")));
            }
        }
    }
    parts.extend(result.get("structuredContent").filter(|_| parts.is_empty()).map(Value::to_string));
    Reply { text: parts.join("\n"), images, is_error: result["isError"] == true }
}
