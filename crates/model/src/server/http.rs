//! Blocking HTTP that can be cancelled, and that times out only on silence.
//!
//! Invariant: the key goes in a header to its own host. Redirects are not followed, since one could take it elsewhere.

use kinglet_base::Cancel;
use kinglet_base::http::{Runtime, client_builder, root_cause};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use std::error::Error;
use std::time::Duration;

use super::{ServerConfig, failure};
use crate::{Api, Host, ModelError, ServerError};

const MEBIBYTE: usize = 1 << 20;
/// The most that is held in memory of a body that is read whole, or of one line of a stream.
const MAX_BUFFER_BYTES: usize = 16 * MEBIBYTE;
/// The most of a server's own words that an error repeats.
const MAX_EXCERPT_BYTES: usize = 300;
/// A server gets one more timeout's worth of time to read each this many tokens of a prompt. A 7B model on two cores
/// reads about 750 in the default timeout.
const PROMPT_TOKENS_PER_TIMEOUT: f64 = 500.0;

/// A client that exchanges JSON with one model server.
pub struct Http {
    pub access: ServerConfig,
    client: Client,
    runtime: Runtime,
}

impl Http {
    pub fn new(access: &ServerConfig) -> Result<Self, ModelError> {
        let mut builder = client_builder().redirect(reqwest::redirect::Policy::none());
        if !access.address.is_public() {
            builder = builder.no_proxy();
        }
        if !access.address.is_encrypted() {
            // Reading the system's certificates would be most of Kinglet's start-up time.
            builder = builder.tls_certs_only([]);
        }
        let unreachable = |error: &dyn Error| server_error(access, ServerError::Unreachable(root_cause(error)));
        let client = builder.build().map_err(|error| unreachable(&error))?;
        let runtime = Runtime::new().map_err(|error| unreachable(&error))?;
        Ok(Self { access: access.clone(), client, runtime })
    }

    /// Makes an error that names this server.
    pub fn error(&self, fault: ServerError) -> ModelError {
        server_error(&self.access, fault)
    }

    /// Makes a server's words fit to stand in an error: short, on one line, and without the key.
    pub fn excerpt(&self, text: &str) -> String {
        let mut text = text.to_owned();
        if let Some(key) = &self.access.key {
            text = key.hide_in(text);
        }
        // Each word has at least one byte, so no more than this many can be needed.
        let words: Vec<&str> = text.split_whitespace().take(MAX_EXCERPT_BYTES).collect();
        let line = words.join(" ");
        line[..line.floor_char_boundary(MAX_EXCERPT_BYTES)].to_owned()
    }

    pub fn get(&self, path: &str, cancel: &Cancel) -> Result<Value, ModelError> {
        self.fetch_json(self.client.get(self.url(path)), self.access.silence, cancel)
    }

    pub fn post(&self, path: &str, body: &Value, cancel: &Cancel) -> Result<Value, ModelError> {
        self.post_with_timeout(path, body, self.access.silence, cancel)
    }

    /// Posts `body`, and waits for `timeout` instead of the usual time for the response to begin.
    pub fn post_with_timeout(
        &self,
        path: &str,
        body: &Value,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Value, ModelError> {
        self.fetch_json(self.client.post(self.url(path)).json(body), timeout, cancel)
    }

    /// Posts `body`, and returns the response line by line as it arrives.
    ///
    /// Many servers send nothing while they read a prompt, so the first timeout grows with its length.
    pub fn stream<'a>(
        &'a self,
        path: &str,
        body: &Value,
        prompt_tokens: usize,
        cancel: &'a Cancel,
    ) -> Result<LineStream<'a>, ModelError> {
        let timeout = self.access.silence.mul_f64(1.0 + prompt_tokens as f64 / PROMPT_TOKENS_PER_TIMEOUT);
        let response = self.send(self.client.post(self.url(path)).json(body), timeout, cancel)?;
        Ok(LineStream { http: self, cancel, response: Some(response), buffer: Vec::new(), timeout })
    }

    /// A `path` that starts with `/` is from the server's root, above OpenAI's `/v1`.
    fn url(&self, path: &str) -> String {
        let base = self.access.address.base();
        if path.starts_with('/') {
            let root = base.strip_suffix("/v1").unwrap_or(base);
            format!("{root}{path}")
        } else {
            format!("{base}/{path}")
        }
    }

    fn fetch_json(&self, request: RequestBuilder, timeout: Duration, cancel: &Cancel) -> Result<Value, ModelError> {
        let response = self.send(request, timeout, cancel)?;
        let body = self.read_body(response, cancel)?;
        serde_json::from_str(&body).map_err(|_| self.error(ServerError::Garbled(self.excerpt(&body))))
    }

    /// Sends `request`, and returns the response only if its status is a success.
    fn send(&self, request: RequestBuilder, timeout: Duration, cancel: &Cancel) -> Result<Response, ModelError> {
        let request = self.authorise(request);
        let sent = self.wait(timeout, cancel, async { request.send().await })?;
        let response = sent.map_err(|error| self.transport_error(error))?;
        if response.status().is_success() { Ok(response) } else { Err(self.status_error(response, cancel)) }
    }

    fn authorise(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.access.key {
            Some(key) if self.access.address.api == Api::Gemini => request.header("x-goog-api-key", key.expose()),
            Some(key) => request.bearer_auth(key.expose()),
            None => request,
        }
    }

    /// Makes the error for a request that got no response.
    fn transport_error(&self, error: reqwest::Error) -> ModelError {
        let never_connected = error.is_connect() || error.is_builder();
        let cause = root_cause(&error.without_url());
        self.error(if never_connected { ServerError::Unreachable(cause) } else { ServerError::Failed(cause) })
    }

    /// Makes the error for a response whose status is not a success.
    fn status_error(&self, response: Response, cancel: &Cancel) -> ModelError {
        let status = response.status().as_u16();
        let retry_after = retry_after_header(&response);
        let text = self.read_body(response, cancel).unwrap_or_default();
        if cancel.is_cancelled() {
            return ModelError::Cancelled;
        }
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        failure::classify(self, Some(status), retry_after, &body)
    }

    fn read_body(&self, mut response: Response, cancel: &Cancel) -> Result<String, ModelError> {
        let mut body = Vec::new();
        loop {
            match self.wait(self.access.silence, cancel, response.chunk())? {
                Ok(Some(chunk)) => body.extend(chunk),
                Ok(None) => break,
                Err(_) => return Err(self.error(ServerError::CutOff)),
            }
            self.check_size(&body)?;
        }
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    fn check_size(&self, buffer: &[u8]) -> Result<(), ModelError> {
        if buffer.len() > MAX_BUFFER_BYTES {
            let problem = format!("over {} MiB in one piece", MAX_BUFFER_BYTES / MEBIBYTE);
            return Err(self.error(ServerError::Garbled(problem)));
        }
        Ok(())
    }

    /// Blocks until `work` is done, `timeout` has passed or `cancel` fires.
    fn wait<T>(&self, timeout: Duration, cancel: &Cancel, work: impl Future<Output = T>) -> Result<T, ModelError> {
        // The timer has to be made inside the runtime, which the `async` block sees to.
        let result = self.runtime.wait(cancel, async { tokio::time::timeout(timeout, work).await })?;
        result.map_err(|_| self.error(ServerError::Silent(timeout.as_secs())))
    }
}

fn server_error(access: &ServerConfig, fault: ServerError) -> ModelError {
    ModelError::Server { host: Host::Server(access.address.clone()).to_string(), fault }
}

fn retry_after_header(response: &Response) -> Option<Duration> {
    let seconds: u64 = response.headers().get("retry-after")?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds))
}

/// The lines of a streamed body. Bytes are split before they are decoded, as a read may end inside a character.
pub struct LineStream<'a> {
    http: &'a Http,
    cancel: &'a Cancel,
    /// The response, until its body has ended.
    response: Option<Response>,
    /// The bytes that have arrived and have not yet been returned.
    buffer: Vec<u8>,
    /// How long the server may send nothing.
    pub timeout: Duration,
}

impl LineStream<'_> {
    /// Returns the next line with its line break, which the last one may lack, or `None` at the end of the body.
    ///
    /// A broken connection is an end like any other: the caller knows whether the reply was whole.
    pub fn next_line(&mut self) -> Result<Option<String>, ModelError> {
        let mut searched = 0;
        loop {
            ModelError::check(self.cancel)?;
            if let Some(offset) = self.buffer[searched..].iter().position(|&byte| byte == b'\n') {
                return Ok(self.take_line(searched + offset + 1));
            }
            searched = self.buffer.len();
            let Some(response) = &mut self.response else { return Ok(self.take_line(searched)) };
            match self.http.wait(self.timeout, self.cancel, response.chunk())? {
                Ok(Some(chunk)) => self.buffer.extend(chunk),
                Ok(None) | Err(_) => self.response = None,
            }
            self.http.check_size(&self.buffer)?;
        }
    }

    /// Removes and decodes the first `length` bytes of the buffer, unless that is none.
    fn take_line(&mut self, length: usize) -> Option<String> {
        if length == 0 {
            return None;
        }
        let line: Vec<u8> = self.buffer.drain(..length).collect();
        Some(String::from_utf8_lossy(&line).into_owned())
    }
}
