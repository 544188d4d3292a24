//! Where a model runs, as a user writes it, and how far a prompt travels to get there.
//!
//! No error repeats the text that was parsed, since it may hold a password.

use serde::Deserialize;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;
use url::Url;

const OLLAMA_PORT: u16 = 11434;
/// What follows the base of OpenAI's API in the URL that a chat is posted to.
const OPENAI_ENDPOINT: &str = "/chat/completions";
/// The endings of the full URLs that users copy from a server's documents, each with the API that it belongs to.
const ENDPOINTS: [(&str, Api); 3] =
    [(OPENAI_ENDPOINT, Api::OpenAi), ("/api/chat", Api::Ollama), ("/api/generate", Api::Ollama)];
const GEMINI_URL: &str = "https://generativelanguage.googleapis.com";

/// The place where a model runs. It is parsed from, and displayed as, the value of `--host`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Host {
    /// The model runs in the embedded engine.
    Local,
    /// The model runs behind an HTTP server.
    Server(Address),
}

/// The protocol that a server speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// The server speaks Ollama's own API.
    Ollama,
    /// The server speaks OpenAI's chat completions, as most servers do.
    OpenAi,
    /// The server speaks Google's Gemini API.
    Gemini,
}

/// The URL of a server, and the protocol to use with it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// The protocol that the server speaks.
    pub api: Api,
    /// The base of every request's URL. For OpenAI's API this includes any `/v1`.
    url: Url,
}

/// How far a prompt travels, ordered from nearest to farthest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Locality {
    /// The prompt goes to the embedded engine or to a server on the loopback interface.
    ThisMachine,
    /// The prompt goes to another machine on a local network or a VPN.
    PrivateNetwork,
    /// The prompt goes to a service on the internet.
    Hosted,
}

impl Host {
    /// Returns how far a prompt for this host travels, judged by the address alone.
    pub fn reach(&self) -> Locality {
        match self {
            Self::Local => Locality::ThisMachine,
            Self::Server(address) if address.api == Api::Gemini => Locality::Hosted,
            Self::Server(address) => reach_of_url(&address.url),
        }
    }

    /// Returns the protocol of the host's server, or `None` for the embedded engine.
    pub fn api(&self) -> Option<Api> {
        match self {
            Self::Local => None,
            Self::Server(address) => Some(address.api),
        }
    }
}

impl Address {
    /// Takes the URL of an endpoint for what it is. Any other for OpenAI's API gets `/v1`, unless it names a version.
    fn new(api: Api, mut url: Url) -> Self {
        let base_of = |(ending, api): (&str, Api)| Some((url.path().strip_suffix(ending)?.to_owned(), api));
        if let Some((base, api)) = ENDPOINTS.into_iter().filter(|_| api != Api::Gemini).find_map(base_of) {
            url.set_path(&base);
            return Self { api, url };
        }
        if api == Api::OpenAi && !url.path().split('/').any(is_version) {
            let path = format!("{}/v1", url.path().trim_end_matches('/'));
            url.set_path(&path);
        }
        Self { api, url }
    }

    /// Returns the address of Gemini. `GOOGLE_GEMINI_BASE_URL` overrides it, as in Google's own clients.
    pub fn gemini() -> Result<Self, String> {
        let custom_url = std::env::var("GOOGLE_GEMINI_BASE_URL").ok().filter(|url| !url.trim().is_empty());
        let url = parse_url(custom_url.as_deref().unwrap_or(GEMINI_URL))?;
        Ok(Self::new(Api::Gemini, url))
    }

    /// Returns the machine's name, with its port unless that is the scheme's own. Keys are filed under this.
    pub fn authority(&self) -> &str {
        self.url.authority()
    }

    /// Returns the port that the server listens on, even if the URL leaves it to the scheme.
    pub fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or_default()
    }

    /// Returns what else the user may have meant by this address, likeliest first. All are on the same host and port.
    pub(crate) fn other_readings(&self) -> Vec<Self> {
        let at = |api, path: &str| {
            let mut url = self.url.clone();
            url.set_path(path);
            Self { api, url }
        };
        let path = self.url.path().trim_end_matches('/');
        let mut readings = Vec::new();
        match self.api {
            Api::Gemini => {}
            Api::OpenAi => readings.extend(path.strip_suffix("/v1").map(|base| at(Api::OpenAi, base))),
            Api::Ollama => {
                readings.extend(path.strip_suffix("/api").map(|root| at(Api::Ollama, root)));
                readings.extend([Self::new(Api::OpenAi, self.url.clone()), at(Api::OpenAi, path)]);
                readings.extend(path.is_empty().then(|| at(Api::OpenAi, "/api")));
            }
        }
        readings.dedup();
        readings
    }

    /// Returns the URL without a trailing slash, ready for a path to be appended.
    pub(crate) fn base(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    pub(crate) fn is_public(&self) -> bool {
        reach_of_url(&self.url) == Locality::Hosted
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        self.url.scheme() == "https"
    }
}

/// Whether a segment of a path names the version of an API, as `v1` and `v1beta` do.
fn is_version(segment: &str) -> bool {
    segment.strip_prefix('v').is_some_and(|number| number.starts_with(|first: char| first.is_ascii_digit()))
}

fn reach_of_url(url: &Url) -> Locality {
    let name = url.host_str().unwrap_or_default();
    match name.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(ip) => reach_of_ip(ip),
        Err(_) => reach_of_domain(name),
    }
}

fn reach_of_ip(ip: IpAddr) -> Locality {
    if ip.is_loopback() {
        return Locality::ThisMachine;
    }
    let is_private = match ip {
        IpAddr::V4(ip) => ip.is_private() || ip.is_link_local() || is_mesh_vpn(ip),
        IpAddr::V6(ip) => ip.is_unique_local() || ip.is_unicast_link_local(),
    };
    if is_private { Locality::PrivateNetwork } else { Locality::Hosted }
}

/// Whether `ip` is in 100.64.0.0/10, which is where mesh VPNs put their machines.
fn is_mesh_vpn(ip: Ipv4Addr) -> bool {
    matches!(ip.octets(), [100, 64..=127, _, _])
}

fn reach_of_domain(name: &str) -> Locality {
    let last_label = name.rsplit('.').next().unwrap_or(name);
    match last_label {
        "localhost" => Locality::ThisMachine,
        "local" | "lan" | "internal" | "home" | "arpa" => Locality::PrivateNetwork,
        _ if !name.contains('.') => Locality::PrivateNetwork,
        _ => Locality::Hosted,
    }
}

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().trim_end_matches('/');
        let (scheme, location) = text.split_once("://").unwrap_or(("", text));
        let implied_api = if location.ends_with("/v1") { Api::OpenAi } else { Api::Ollama };
        let address = match (scheme.to_lowercase().as_str(), location.to_lowercase().as_str()) {
            ("", "local") => return Ok(Self::Local),
            ("", "gemini") => Address::gemini()?,
            ("", _) => Address::new(implied_api, ollama_url(location)?),
            ("ollama", _) => Address::new(Api::Ollama, ollama_url(location)?),
            ("openai", _) => Address::new(Api::OpenAi, openai_url(location)?),
            ("http" | "https", _) => Address::new(implied_api, parse_url(text)?),
            _ => return Err(not_a_host("unknown scheme")),
        };
        Ok(Self::Server(address))
    }
}

/// Makes a plain HTTP URL of `location`, with Ollama's port unless it names another.
fn ollama_url(location: &str) -> Result<Url, String> {
    let mut url = parse_url(&format!("http://{location}"))?;
    // Parsing drops a port of 80, which is HTTP's own.
    let authority = location.split('/').next().unwrap_or(location);
    if url.port().is_none() && !authority.ends_with(":80") {
        let _ = url.set_port(Some(OLLAMA_PORT));
    }
    Ok(url)
}

/// Makes a URL of `location`, with HTTPS if the machine is on the internet and plain HTTP if it is nearer.
fn openai_url(location: &str) -> Result<Url, String> {
    let plain = parse_url(&format!("http://{location}"))?;
    if reach_of_url(&plain) == Locality::Hosted { parse_url(&format!("https://{location}")) } else { Ok(plain) }
}

/// Parses a URL, and refuses one that could carry a key.
fn parse_url(text: &str) -> Result<Url, String> {
    let mut url = Url::parse(text.trim()).map_err(|error| not_a_host(&error.to_string()))?;
    let has_credentials = !url.username().is_empty() || url.password().is_some();
    if has_credentials || url.query().is_some() || url.fragment().is_some() {
        return Err("a host takes no password or query; put its key in KINGLET_API_KEY".to_owned());
    }
    // A server that listens on every address can be reached on the loopback one.
    if matches!(url.host_str(), Some("0.0.0.0" | "[::]")) {
        let _ = url.set_host(Some("127.0.0.1"));
    }
    Ok(url)
}

fn not_a_host(cause: &str) -> String {
    format!("that is not a host ({cause}); give local, gemini, ollama://HOST, openai://HOST or an http(s) URL")
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// Writes the shortest spelling that reads back as the same host.
impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self::Server(address) = self else { return formatter.write_str("local") };
        let full = address.base();
        let (_scheme, location) = full.split_once("://").unwrap_or_default();
        let short = match address.api {
            Api::Gemini => return formatter.write_str("gemini"),
            Api::Ollama => format!("ollama://{location}"),
            Api::OpenAi => format!("openai://{}", location.trim_end_matches("/v1")),
        };
        let endpoint = if address.api == Api::OpenAi { OPENAI_ENDPOINT } else { "/api/chat" };
        let reads_back = |spelling: &&str| spelling.parse::<Self>().is_ok_and(|host| host == *self);
        match [short.as_str(), full].into_iter().find(reads_back) {
            Some(spelling) => formatter.write_str(spelling),
            None => write!(formatter, "{full}{endpoint}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use {Api::*, Locality::*};

    #[test]
    fn each_spelling_gives_its_api_address_and_reach_and_reads_back() {
        for (text, api, base, reach) in [
            ("localhost:11435", Ollama, "http://localhost:11435", ThisMachine),
            (" OLLAMA://Box/ ", Ollama, "http://box:11434", PrivateNetwork),
            ("box:80", Ollama, "http://box", PrivateNetwork),
            ("[fd00::80]", Ollama, "http://[fd00::80]:11434", PrivateNetwork),
            ("0.0.0.0", Ollama, "http://127.0.0.1:11434", ThisMachine),
            ("[::1]:9", Ollama, "http://[::1]:9", ThisMachine),
            ("https://llm.example.com/ollama", Ollama, "https://llm.example.com/ollama", Hosted),
            ("http://10.0.0.2:8000/v1/", OpenAi, "http://10.0.0.2:8000/v1", PrivateNetwork),
            ("http://example.com/v1", OpenAi, "http://example.com/v1", Hosted),
            ("localhost:8080/v1", OpenAi, "http://localhost:8080/v1", ThisMachine),
            ("openai://100.100.1.1:1234", OpenAi, "http://100.100.1.1:1234/v1", PrivateNetwork),
            ("openai://example.com/api", OpenAi, "https://example.com/api/v1", Hosted),
            ("openai://example.com/v1beta/openai", OpenAi, "https://example.com/v1beta/openai", Hosted),
            ("http://box:8000/v1/chat/completions", OpenAi, "http://box:8000/v1", PrivateNetwork),
            ("https://example.com/api/chat/completions/", OpenAi, "https://example.com/api", Hosted),
            ("openai://box:3000/chat/completions", OpenAi, "http://box:3000", PrivateNetwork),
            ("http://box:11434/api/chat", Ollama, "http://box:11434", PrivateNetwork),
            ("openai://localhost.example.com", OpenAi, "https://localhost.example.com/v1", Hosted),
        ] {
            let host: Host = text.parse().unwrap();
            let Host::Server(address) = &host else { panic!("{text}") };
            assert_eq!(address.api, api, "{text}");
            assert_eq!(address.base(), base, "{text}");
            assert_eq!(host.reach(), reach, "{text}");
            assert_eq!(host.to_string().parse(), Ok(host));
        }
    }

    #[test]
    fn a_bad_host_is_refused_without_being_repeated() {
        for text in ["", "ftp://a", "a b", "a:99999", "openai://me:hunter2@a", "https://a/v1?key=hunter2"] {
            assert!(!text.parse::<Host>().unwrap_err().contains("hunter2"), "{text}");
        }
    }
}
