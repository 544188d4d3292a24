//! A model hub on loopback, with the listing, ranges and refusals of the real one.

use serde_json::json;
use sha2::{Digest, Sha256};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use tiny_http::{Response, Server};

#[derive(Default)]
pub struct State {
    /// Repository, file name and content. Any other repository is refused.
    pub files: Vec<(&'static str, &'static str, Vec<u8>)>,
    /// No byte from this offset on is sent.
    pub breaks_at: Option<usize>,
    pub garbles: bool,
    pub ignores_ranges: bool,
    pub claimed_size: Option<u64>,
    pub token: Option<&'static str>,
    /// Each download's file name and first byte.
    pub downloads: Vec<(String, usize)>,
}

pub struct Hub {
    pub state: Arc<Mutex<State>>,
    pub address: String,
}

/// Where nothing listens.
pub fn dead_address() -> String {
    format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

impl Hub {
    pub fn start(state: State) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let hub = Self { address: format!("http://{}", server.server_addr()), state: Arc::new(Mutex::new(state)) };
        let state = hub.state.clone();
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let header = |name| request.headers().iter().find(|h| h.field.equiv(name)).map(|h| h.value.as_str());
                let (status, body) =
                    state.lock().unwrap().answer(request.url(), header("Authorization"), header("Range"));
                let _ = request.respond(Response::from_data(body).with_status_code(status));
            }
        });
        hub
    }
}

impl State {
    fn answer(&mut self, url: &str, authorization: Option<&str>, range: Option<&str>) -> (u16, Vec<u8>) {
        if self.token.is_some_and(|token| authorization != Some(&format!("Bearer {token}"))) {
            return (401, Vec::new());
        }
        let listed = self.files.iter().filter(|(repository, ..)| url == format!("/api/models/{repository}/tree/main"));
        let listing = listed.map(|(_, name, bytes)| {
            let size = self.claimed_size.unwrap_or(bytes.len() as u64);
            json!({"type": "file", "path": name, "size": size, "lfs": {"oid": hex::encode(Sha256::digest(bytes))}})
        });
        let listing: Vec<_> = listing.collect();
        if !listing.is_empty() {
            return (200, json!(listing).to_string().into());
        }
        let file = self.files.iter().find(|(repository, name, _)| url == format!("/{repository}/resolve/main/{name}"));
        let Some((_, name, bytes)) = file else { return (403, Vec::new()) };
        let start = range.filter(|_| !self.ignores_ranges).map(|range| range[6..range.len() - 1].parse().unwrap());
        self.downloads.push(((*name).to_owned(), start.unwrap_or(0)));
        let body = &bytes[start.unwrap_or(0)..self.breaks_at.unwrap_or(bytes.len())];
        (if start.is_some() { 206 } else { 200 }, body.iter().map(|byte| byte ^ u8::from(self.garbles)).collect())
    }
}
