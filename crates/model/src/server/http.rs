//! Blocking HTTP that can be cancelled, and that gives up only on silence.
//!
//! Invariant: the key goes in a header to its own host. Redirects are not followed.

use reqwest::{Client, ClientBuilder, RequestBuilder, Response};
use serde_json::Value;
use std::io;
use std::time::Duration;

use super::{Access, failure};
use crate::{Api, Cancel, Fault, Host, ModelError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Of a body that is read whole, or of one line of a stream.
const LARGEST_PIECE: usize = 16 << 20;
const LONGEST_MESSAGE: usize = 300;

pub fn client_builder() -> ClientBuilder {
    // Fails only when it has been done already.
    #[allow(deprecated, reason = "the other provider, aws-lc, is a second large C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().user_agent(concat!("kinglet/", env!("CARGO_PKG_VERSION"))).connect_timeout(CONNECT_TIMEOUT)
}

pub struct Runtime(tokio::runtime::Runtime);

impl Runtime {
    /// Its worker closes a dropped connection at once, which is how a server learns to stop.
    pub fn new() -> io::Result<Self> {
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().map(Self)
    }

    /// Unlike dropping it, does not wait for a name that is still being looked up.
    pub fn abandon(self) {
        self.0.shutdown_background();
    }

    pub fn wait<T>(&self, cancel: &Cancel, work: impl Future<Output = T>) -> Result<T, ModelError> {
        self.0.block_on(cancel.run_until_cancelled(work)).ok_or(ModelError::Cancelled)
    }
}

pub struct Http {
    pub access: Access,
    client: Client,
    runtime: Runtime,
}

impl Http {
    pub fn new(access: &Access) -> Result<Self, ModelError> {
        let mut builder = client_builder().redirect(reqwest::redirect::Policy::none());
        if !access.address.is_public() {
            builder = builder.no_proxy();
        }
        if !access.address.is_encrypted() {
            // Reading the system's certificates would be most of Kinglet's start-up time.
            builder = builder.tls_certs_only([]);
        }
        let unreachable = |error: &dyn std::error::Error| fault(access, Fault::Unreachable(root_cause(error)));
        let client = builder.build().map_err(|error| unreachable(&error))?;
        Ok(Self { access: access.clone(), client, runtime: Runtime::new().map_err(|error| unreachable(&error))? })
    }

    pub fn fault(&self, what: Fault) -> ModelError {
        fault(&self.access, what)
    }

    /// A server's words, fit to stand in an error.
    pub fn quoted(&self, text: &str) -> String {
        let text = self.access.key.iter().fold(text.to_owned(), |text, key| key.hide_in(text));
        let text = text.split_whitespace().take(LONGEST_MESSAGE).collect::<Vec<_>>().join(" ");
        text[..text.floor_char_boundary(LONGEST_MESSAGE)].to_owned()
    }

    /// A `path` that starts with `/` is from the server's root, above OpenAI's `/v1`.
    fn url(&self, path: &str) -> String {
        let base = self.access.address.base();
        match path.starts_with('/') {
            true => format!("{}{path}", base.strip_suffix("/v1").unwrap_or(base)),
            false => format!("{base}/{path}"),
        }
    }

    pub fn get(&self, path: &str, cancel: &Cancel) -> Result<Value, ModelError> {
        self.json(self.client.get(self.url(path)), self.access.silence, cancel)
    }

    pub fn post(&self, path: &str, body: &Value, cancel: &Cancel) -> Result<Value, ModelError> {
        self.post_patiently(path, body, self.access.silence, cancel)
    }

    pub fn post_patiently(
        &self,
        path: &str,
        body: &Value,
        wait: Duration,
        cancel: &Cancel,
    ) -> Result<Value, ModelError> {
        self.json(self.client.post(self.url(path)).json(body), wait, cancel)
    }

    fn json(&self, request: RequestBuilder, wait: Duration, cancel: &Cancel) -> Result<Value, ModelError> {
        let body = self.body(self.send(request, wait, cancel)?, cancel)?;
        serde_json::from_str(&body).map_err(|_| self.fault(Fault::Garbled(self.quoted(&body))))
    }

    /// Many servers send nothing while they read a prompt, so the first wait grows with its length.
    pub fn stream<'a>(
        &'a self,
        path: &str,
        body: &Value,
        prompt_tokens: usize,
        cancel: &'a Cancel,
    ) -> Result<Lines<'a>, ModelError> {
        let reading = self.access.silence.mul_f64(1.0 + prompt_tokens as f64 / 1000.0);
        let response = self.send(self.client.post(self.url(path)).json(body), reading, cancel)?;
        Ok(Lines { http: self, cancel, response: Some(response), buffer: Vec::new(), patience: reading })
    }

    fn send(&self, mut request: RequestBuilder, wait: Duration, cancel: &Cancel) -> Result<Response, ModelError> {
        request = match &self.access.key {
            Some(key) if self.access.address.api == Api::Gemini => request.header("x-goog-api-key", key.expose()),
            Some(key) => request.bearer_auth(key.expose()),
            None => request,
        };
        let response = self.within(wait, cancel, async { request.send().await })?;
        let response = response.map_err(|error| match error.is_connect() || error.is_builder() {
            true => self.fault(Fault::Unreachable(root_cause(&error.without_url()))),
            false => self.fault(Fault::Failed(root_cause(&error.without_url()))),
        })?;
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status().as_u16();
        let retry_after = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        let body = self.body(response, cancel).unwrap_or_default();
        ModelError::check(cancel)?;
        let body = serde_json::from_str(&body).unwrap_or(Value::String(body));
        Err(failure::classify(self, Some(status), retry_after.map(Duration::from_secs), &body))
    }

    fn body(&self, mut response: Response, cancel: &Cancel) -> Result<String, ModelError> {
        let mut body = Vec::new();
        while let Some(chunk) =
            self.within(self.access.silence, cancel, response.chunk())?.map_err(|_| self.fault(Fault::CutOff))?
        {
            body.extend(chunk);
            self.check_size(&body)?;
        }
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    fn check_size(&self, piece: &[u8]) -> Result<(), ModelError> {
        let too_large = || self.fault(Fault::Garbled(format!("over {} MiB in one piece", LARGEST_PIECE >> 20)));
        if piece.len() > LARGEST_PIECE { Err(too_large()) } else { Ok(()) }
    }

    fn within<T>(&self, wait: Duration, cancel: &Cancel, work: impl Future<Output = T>) -> Result<T, ModelError> {
        let done = self.runtime.wait(cancel, async { tokio::time::timeout(wait, work).await })?;
        done.map_err(|_| self.fault(Fault::Silent(wait.as_secs())))
    }
}

fn fault(access: &Access, fault: Fault) -> ModelError {
    ModelError::Server { host: Host::Server(access.address.clone()).to_string(), fault }
}

pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// A streamed body. Bytes are split before they are decoded, as a read may end inside a character.
pub struct Lines<'a> {
    http: &'a Http,
    cancel: &'a Cancel,
    response: Option<Response>,
    buffer: Vec<u8>,
    pub patience: Duration,
}

impl Lines<'_> {
    /// A broken connection is an end like any other: the caller knows whether the reply was whole.
    pub fn next(&mut self) -> Result<Option<String>, ModelError> {
        let mut searched = 0;
        loop {
            ModelError::check(self.cancel)?;
            let end = self.buffer[searched..].iter().position(|&byte| byte == b'\n').map(|at| searched + at + 1);
            searched = self.buffer.len();
            let (None, Some(response)) = (end, &mut self.response) else {
                let line: Vec<_> = self.buffer.drain(..end.unwrap_or(searched)).collect();
                return Ok((!line.is_empty()).then(|| String::from_utf8_lossy(&line).into_owned()));
            };
            match self.http.within(self.patience, self.cancel, response.chunk())? {
                Ok(Some(chunk)) => self.buffer.extend(chunk),
                Ok(None) | Err(_) => self.response = None,
            }
            self.http.check_size(&self.buffer)?;
        }
    }
}
