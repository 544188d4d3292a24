//! Fetching pages, and searching for them.

mod engines;
mod reach;

pub(crate) use engines::duckduckgo_results;
pub use engines::{Engine, Found};
pub use reach::{address, is_allowed};
pub use url::Url;

use kinglet_model::server::{Runtime, client_builder, root_cause};
use kinglet_model::{Cancel, ModelError};
use kinglet_workspace::OutsidePermit;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Client, RequestBuilder, StatusCode};
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use crate::documents::{Document, Format, Reader};
use crate::{KnowledgeError, Known};

const LARGEST_PAGE: usize = 10_000_000;
const MOST_REDIRECTS: usize = 5;

pub struct Web<'w> {
    pub permit: OutsidePermit,
    pub reader: &'w Reader,
    /// Each `HOST` or `HOST:PORT` that may be reached although it is not public.
    pub allowed_hosts: Vec<String>,
    /// For one page, with its redirects.
    pub time: Duration,
    pub cancel: &'w Cancel,
}

struct Answer {
    status: StatusCode,
    media_type: String,
    /// After any redirects.
    url: Url,
    body: Vec<u8>,
}

fn failure(url: &Url, what: impl std::fmt::Display) -> KnowledgeError {
    KnowledgeError::Web(format!("{} {what}", url.authority()))
}

fn unreachable(url: &Url, error: &dyn std::error::Error) -> KnowledgeError {
    failure(url, format!("cannot be reached ({}); check the address and the network", root_cause(error)))
}

impl Web<'_> {
    pub fn page(&self, url: &Url) -> Known<Document> {
        let Answer { status, media_type, url: last, body } = self.request(url, &|client, url| client.get(url))?;
        let named = Format::of(Path::new(last.path()));
        let format = match media_type.as_str() {
            _ if !status.is_success() => return Err(failure(&last, format!("answered {status}; check the address"))),
            "application/pdf" => Some(Format::Pdf),
            "text/html" | "application/xhtml+xml" => Some(Format::Html),
            "" => named.or(Some(Format::Html)),
            kind if kind.starts_with("text/") || kind.ends_with("json") || kind.ends_with("/xml") => {
                named.filter(|format| format.is_text()).or(Some(Format::Plain))
            }
            _ => named,
        };
        let format =
            format.ok_or_else(|| failure(&last, format!("sent {media_type}, which is no document; give a page")))?;
        self.reader.document(url.as_str(), format, &body, self.cancel)
    }

    /// `first` makes the first request. A redirect is a GET.
    fn request(&self, url: &Url, first: &dyn Fn(&Client, Url) -> RequestBuilder) -> Known<Answer> {
        let runtime = Runtime::new().map_err(|error| unreachable(url, &error))?;
        let answer =
            runtime.wait(self.cancel, async { tokio::time::timeout(self.time, self.follow(url, first)).await });
        runtime.abandon();
        let slow =
            format!("did not answer in {} s; the setting search.timeout_seconds allows more", self.time.as_secs());
        answer.map_err(|_| ModelError::Cancelled)?.map_err(|_| failure(url, slow))?
    }

    async fn follow(&self, start: &Url, first: &dyn Fn(&Client, Url) -> RequestBuilder) -> Known<Answer> {
        let mut url = start.clone();
        for hop in 0..=MOST_REDIRECTS {
            let client = self.client(&url).await?;
            let request = if hop == 0 { first(&client, url.clone()) } else { client.get(url.clone()) };
            let mut response = request.send().await.map_err(|error| unreachable(&url, &error))?;
            let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
            let (status, media_type) = (response.status(), header(CONTENT_TYPE).unwrap_or_default().to_lowercase());
            if let Some(next) = header(LOCATION).filter(|_| status.is_redirection()) {
                url = address(url.join(&next).map_or(next, String::from).as_str())?;
                continue;
            }
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(|error| unreachable(&url, &error))? {
                body.extend(chunk);
                if body.len() > LARGEST_PAGE {
                    let most = LARGEST_PAGE / 1_000_000;
                    return Err(failure(&url, format!("sent over {most} MB; download it, and read it as a document")));
                }
            }
            let media_type = media_type.split(';').next().unwrap_or_default().trim().to_owned();
            return Ok(Answer { status, media_type, url, body });
        }
        Err(failure(start, format!("redirects more than {MOST_REDIRECTS} times; give the last address")))
    }

    /// It connects only to the addresses that were checked, whatever the name means a moment later.
    async fn client(&self, url: &Url) -> Known<Client> {
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
        let addresses: Vec<SocketAddr> = found.map_err(|error| unreachable(url, &error))?.collect();
        let mut builder =
            client_builder().redirect(reqwest::redirect::Policy::none()).resolve_to_addrs(host, &addresses);
        if !addresses.iter().all(|address| reach::is_public(address.ip())) {
            if !is_allowed(url, &self.allowed_hosts) {
                let remedy = "the user can allow it in the setting web.allowed_hosts";
                return Err(failure(
                    url,
                    format!("is on this machine or a private network, so it was not fetched; {remedy}"),
                ));
            }
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| unreachable(url, &error))
    }
}
