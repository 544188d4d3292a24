//! A model hub on loopback, with the listing, ranges and refusals of the real one.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use tiny_http::{Request, Response, Server};

/// What the hub serves, how it misbehaves, and what has been downloaded from it.
#[derive(Default)]
pub struct State {
    /// Each file has a repository, a name and its content. Any other repository is refused.
    pub files: Vec<(&'static str, &'static str, Vec<u8>)>,
    /// No byte from this offset on is sent.
    pub breaks_at: Option<usize>,
    /// Whether the lowest bit of each downloaded byte is flipped.
    pub garbles: bool,
    /// Whether a request for a range gets the whole file.
    pub ignores_ranges: bool,
    /// The size that a listing gives for every file, in place of the real one.
    pub claimed_size: Option<u64>,
    /// The bearer token that every request must carry.
    pub token: Option<&'static str>,
    /// The file name and starting offset of each download so far.
    pub downloads: Vec<(String, usize)>,
}

/// A running hub, whose state a test may change between requests.
pub struct Hub {
    pub state: Arc<Mutex<State>>,
    pub address: String,
}

/// Returns the URL of a port on loopback where nothing listens.
pub fn dead_address() -> String {
    format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

impl Hub {
    /// Starts a hub on a free port.
    pub fn start(state: State) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let hub = Self { address: format!("http://{}", server.server_addr()), state: Arc::new(Mutex::new(state)) };
        let state = hub.state.clone();
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let authorization = header(&request, "Authorization");
                let range = header(&request, "Range");
                let (status, body) = state.lock().unwrap().answer(request.url(), authorization, range);
                let _ = request.respond(Response::from_data(body).with_status_code(status));
            }
        });
        hub
    }
}

fn header<'r>(request: &'r Request, name: &'static str) -> Option<&'r str> {
    request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
}

/// Returns the offset in a header of the form `bytes=OFFSET-`.
fn range_start(range: &str) -> usize {
    range["bytes=".len()..range.len() - 1].parse().unwrap()
}

impl State {
    /// Returns the status and body of the response to a request.
    fn answer(&mut self, url: &str, authorization: Option<&str>, range: Option<&str>) -> (u16, Vec<u8>) {
        if self.token.is_some_and(|token| authorization != Some(&format!("Bearer {token}"))) {
            return (401, Vec::new());
        }
        let listing = self.listing(url);
        if !listing.is_empty() {
            return (200, json!(listing).to_string().into());
        }
        self.download(url, range)
    }

    /// Describes the files of the repository whose listing is at `url`, if there is one.
    fn listing(&self, url: &str) -> Vec<Value> {
        let listed = self.files.iter().filter(|(repository, ..)| url == format!("/api/models/{repository}/tree/main"));
        let entries = listed.map(|(_, name, bytes)| {
            let size = self.claimed_size.unwrap_or(bytes.len() as u64);
            json!({"type": "file", "path": name, "size": size, "lfs": {"oid": hex::encode(Sha256::digest(bytes))}})
        });
        entries.collect()
    }

    fn download(&mut self, url: &str, range: Option<&str>) -> (u16, Vec<u8>) {
        let file = self.files.iter().find(|(repository, name, _)| url == format!("/{repository}/resolve/main/{name}"));
        let Some((_, name, bytes)) = file else { return (403, Vec::new()) };
        let range = range.filter(|_| !self.ignores_ranges);
        let start = range.map_or(0, range_start);
        let end = self.breaks_at.unwrap_or(bytes.len());
        self.downloads.push(((*name).to_owned(), start));
        let status = if range.is_some() { 206 } else { 200 };
        let body = bytes[start..end].iter().map(|byte| byte ^ u8::from(self.garbles)).collect();
        (status, body)
    }
}
