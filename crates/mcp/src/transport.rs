//! Opens a connection to a server, over a child's pipes or over HTTP, and makes the protocol's handshake.

use kinglet_base::http::client_builder;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use rmcp::model::{ClientConfig, Implementation};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use std::error::Error;
use tokio::process::{ChildStdin, ChildStdout};

use crate::definition::ServerDefinition;
use crate::process::ServerProcess;

/// A connection whose handshake has succeeded.
pub type Connection = RunningService<RoleClient, ClientConfig>;

/// Connects to `process` if there is one, and otherwise to the definition's URL.
pub async fn connect(
    definition: &ServerDefinition,
    process: Option<&mut ServerProcess>,
    lifecycle: ClientLifecycleMode,
) -> Result<Connection, Box<dyn Error>> {
    let kinglet = ClientConfig::new(Default::default(), Implementation::new("kinglet", env!("CARGO_PKG_VERSION")));
    if let Some(process) = process {
        let (stdout, stdin) = process.take_pipes().ok_or("its pipes are closed")?;
        let pipes = (ChildStdout::from_std(stdout)?, ChildStdin::from_std(stdin)?);
        return Ok(kinglet.serve_with_lifecycle(pipes, lifecycle).await?);
    }
    let config = StreamableHttpClientTransportConfig::with_uri(definition.url.as_str());
    let transport = StreamableHttpClientTransport::with_client(http_client(definition)?, config);
    Ok(kinglet.serve_with_lifecycle(transport, lifecycle).await?)
}

/// Builds a client that sends the definition's headers.
///
/// The headers may hold a key, which must go to no other host. So the client follows no redirect, and sends nothing
/// unencrypted through a proxy.
fn http_client(definition: &ServerDefinition) -> Result<reqwest::Client, Box<dyn Error>> {
    let mut headers = HeaderMap::new();
    for (name, value) in &definition.headers {
        headers.insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
    }
    let mut builder = client_builder().default_headers(headers).redirect(Policy::none());
    if definition.url.starts_with("http://") {
        builder = builder.no_proxy();
    }
    Ok(builder.build()?)
}
