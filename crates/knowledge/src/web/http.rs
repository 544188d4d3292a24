//! Makes HTTP requests within limits of time and size. It follows redirects itself, so as to check each host.

use kinglet_base::http::{Runtime, client_builder, root_cause};
use kinglet_model::ModelError;
use reqwest::header::{CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Client, Response, StatusCode};
use std::net::SocketAddr;
use url::Url;

use super::Web;
use super::addresses::{address, is_allowed, is_public};
use crate::error::BYTES_PER_MEGABYTE;
use crate::{KnowledgeError, KnowledgeResult};

const MAX_BODY_BYTES: usize = 10_000_000;
const MAX_REDIRECTS: usize = 5;

/// The names and values in a form that is posted.
type FormFields<'f> = [(&'f str, &'f str)];

/// The last response to a request, read to its end.
pub(super) struct HttpResponse {
    pub status: StatusCode,
    /// The content type in lower case, without its parameters. It is empty if the server gave none.
    pub media_type: String,
    /// The address that answered, after any redirects.
    pub url: Url,
    pub body: Vec<u8>,
}

impl Web<'_> {
    pub(super) fn get(&self, url: &Url) -> KnowledgeResult<HttpResponse> {
        self.request(url, None)
    }

    pub(super) fn post_form(&self, url: &Url, form: &FormFields<'_>) -> KnowledgeResult<HttpResponse> {
        self.request(url, Some(form))
    }

    /// Blocks until the request is answered, times out or is cancelled. It is a POST if it has a `form`.
    fn request(&self, url: &Url, form: Option<&FormFields<'_>>) -> KnowledgeResult<HttpResponse> {
        let runtime = Runtime::new().map_err(|error| connection_error(url, &error))?;
        let outcome = runtime
            .wait(self.cancel, async { tokio::time::timeout(self.time, self.follow_redirects(url, form)).await });
        runtime.abandon();
        match outcome {
            Ok(Ok(response)) => response,
            Ok(Err(_elapsed)) => {
                let seconds = self.time.as_secs();
                Err(host_error(
                    url,
                    format!("did not answer in {seconds} s; the setting search.timeout_seconds allows more"),
                ))
            }
            Err(_) => Err(ModelError::Cancelled.into()),
        }
    }

    /// Only the first request posts the `form`. A redirect is always followed with a GET.
    async fn follow_redirects(&self, start: &Url, form: Option<&FormFields<'_>>) -> KnowledgeResult<HttpResponse> {
        let mut url = start.clone();
        for redirects in 0..=MAX_REDIRECTS {
            let client = self.client_for(&url).await?;
            let request = match form {
                Some(form) if redirects == 0 => client.post(url.clone()).form(form),
                _ => client.get(url.clone()),
            };
            let response = request.send().await.map_err(|error| connection_error(&url, &error))?;
            match header(&response, LOCATION) {
                Some(location) if response.status().is_redirection() => {
                    let absolute = url.join(&location).map_or(location, String::from);
                    url = address(&absolute)?;
                }
                _ => return read_response(response, url).await,
            }
        }
        Err(host_error(start, format!("redirects more than {MAX_REDIRECTS} times; give the last address")))
    }

    /// Looks up the host of `url` and checks that it may be reached. The client connects only to the addresses that
    /// were checked, whatever the name means a moment later.
    async fn client_for(&self, url: &Url) -> KnowledgeResult<Client> {
        let host = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or_default();
        let resolved = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
        let addresses: Vec<SocketAddr> = resolved.map_err(|error| connection_error(url, &error))?.collect();
        let mut builder = client_builder().redirect(Policy::none()).resolve_to_addrs(host, &addresses);
        if !addresses.iter().all(|address| is_public(address.ip())) {
            if !is_allowed(url, &self.allowed_hosts) {
                let problem = "is on this machine or a private network, so it was not fetched; \
                    the user can allow it in the setting web.allowed_hosts";
                return Err(host_error(url, problem));
            }
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| connection_error(url, &error))
    }
}

/// Reads the body of the `response` from `url`, unless it is too large.
async fn read_response(mut response: Response, url: Url) -> KnowledgeResult<HttpResponse> {
    let status = response.status();
    let content_type = header(&response, CONTENT_TYPE).unwrap_or_default().to_lowercase();
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_owned();
    let mut body: Vec<u8> = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| connection_error(&url, &error))? {
        body.extend(chunk);
        if body.len() > MAX_BODY_BYTES {
            let megabytes = MAX_BODY_BYTES / BYTES_PER_MEGABYTE;
            let problem = format!("sent over {megabytes} MB; download it, and read it as a document");
            return Err(host_error(&url, problem));
        }
    }
    Ok(HttpResponse { status, media_type, url, body })
}

fn header(response: &Response, name: HeaderName) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

/// Makes an error that names the host of `url`, and reads on with the `problem`.
pub(super) fn host_error(url: &Url, problem: impl std::fmt::Display) -> KnowledgeError {
    KnowledgeError::Web(format!("{} {problem}", url.authority()))
}

fn connection_error(url: &Url, error: &dyn std::error::Error) -> KnowledgeError {
    host_error(url, format!("cannot be reached ({}); check the address and the network", root_cause(error)))
}
