//! Fetches web pages, and searches for them.
//!
//! Invariant: a request reaches this machine or a private network only if its host is allowed by name. That is checked
//! again at each redirect, because a public page can redirect anywhere.

mod addresses;
mod engines;
mod http;

pub use crate::search_results::SearchResult;
pub use addresses::{address, is_allowed};
pub use engines::SearchEngine;
pub use url::Url;

use kinglet_base::Cancel;
use kinglet_workspace::OutsidePermit;
use std::path::Path;
use std::time::Duration;

use crate::KnowledgeResult;
use crate::documents::{Document, Format, Reader};
use http::host_error;

/// Access to the web, with the permission and the limits that apply to it.
pub struct Web<'w> {
    /// The proof that the gate has allowed something to leave the machine.
    pub permit: OutsidePermit,
    /// Parses what is fetched, in a child process.
    pub reader: &'w Reader,
    /// Each `HOST` or `HOST:PORT` that may be reached although it is not public.
    pub allowed_hosts: Vec<String>,
    /// The timeout for fetching one page, with its redirects.
    pub time: Duration,
    /// Stops a fetch, or the parsing of what it has brought.
    pub cancel: &'w Cancel,
}

impl Web<'_> {
    /// Fetches the page or document at `url`, and returns its text.
    pub fn page(&self, url: &Url) -> KnowledgeResult<Document> {
        let response = self.get(url)?;
        if !response.status.is_success() {
            return Err(host_error(&response.url, format!("answered {}; check the address", response.status)));
        }
        let Some(format) = document_format(&response.media_type, &response.url) else {
            let problem = format!("sent {}, which is no document; give a page", response.media_type);
            return Err(host_error(&response.url, problem));
        };
        self.reader.document(url.as_str(), format, &response.body, self.cancel)
    }
}

/// Chooses a parser by the response's media type, and by the extension in `url` where that type says too little.
fn document_format(media_type: &str, url: &Url) -> Option<Format> {
    let by_extension = Format::of(Path::new(url.path()));
    let is_text = media_type.starts_with("text/") || media_type.ends_with("json") || media_type.ends_with("/xml");
    match media_type {
        "application/pdf" => Some(Format::Pdf),
        "text/html" | "application/xhtml+xml" => Some(Format::Html),
        "" => by_extension.or(Some(Format::Html)),
        _ if is_text => by_extension.filter(|format| format.is_text()).or(Some(Format::Plain)),
        _ => by_extension,
    }
}
