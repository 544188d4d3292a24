//! The setup that all of Kinglet's HTTP clients share: TLS, and an async runtime that synchronous code can wait on.

use reqwest::{Client, ClientBuilder};
use std::error::Error;
use std::io;
use std::time::Duration;

use crate::{Cancel, Cancelled};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Starts an HTTP client with Kinglet's TLS provider, user agent and timeout for connecting.
pub fn client_builder() -> ClientBuilder {
    // Installing the provider fails only when it has been done already.
    #[allow(deprecated, reason = "the other provider, aws-lc, is a second large C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().user_agent(concat!("kinglet/", env!("CARGO_PKG_VERSION"))).connect_timeout(CONNECT_TIMEOUT)
}

/// Returns the message of the innermost source of `error`, which is the one that says what really went wrong.
pub fn root_cause(error: &dyn Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        None => error.to_string(),
    }
}

/// Lets synchronous code wait for network requests, and cancel them.
pub struct Runtime(tokio::runtime::Runtime);

impl Runtime {
    /// Starts a runtime with one worker thread.
    ///
    /// The worker thread closes a dropped connection immediately, which tells the server to stop working on the
    /// request.
    pub fn new() -> io::Result<Self> {
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().map(Self)
    }

    /// Shuts the runtime down. Unlike dropping it, this does not wait for pending DNS lookups.
    pub fn abandon(self) {
        self.0.shutdown_background();
    }

    /// Blocks until `work` is done, or fails with [`Cancelled`] as soon as `cancel` fires.
    pub fn wait<T>(&self, cancel: &Cancel, work: impl Future<Output = T>) -> Result<T, Cancelled> {
        self.0.block_on(cancel.run_until_cancelled(work)).ok_or(Cancelled)
    }
}
