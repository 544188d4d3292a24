//! Where a model runs, as a user writes it.

use serde::Deserialize;
use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;
use url::Url;

const OLLAMA_PORT: u16 = 11434;
const GEMINI: &str = "https://generativelanguage.googleapis.com";

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Host {
    /// The embedded engine.
    Local,
    Server(Address),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Ollama,
    OpenAi,
    Gemini,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub api: Api,
    /// For OpenAI's API this includes `/v1`.
    url: Url,
}

/// How far a prompt travels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    ThisMachine,
    PrivateNetwork,
    Hosted,
}

impl Host {
    pub fn reach(&self) -> Reach {
        match self {
            Self::Local => Reach::ThisMachine,
            Self::Server(address) if address.api == Api::Gemini => Reach::Hosted,
            Self::Server(address) => reach_of(&address.url),
        }
    }

    pub fn api(&self) -> Option<Api> {
        match self {
            Self::Local => None,
            Self::Server(address) => Some(address.api),
        }
    }
}

impl Address {
    /// `GOOGLE_GEMINI_BASE_URL` moves it, as in Google's own clients.
    pub fn gemini() -> Result<Self, String> {
        let moved = std::env::var("GOOGLE_GEMINI_BASE_URL").ok().filter(|url| !url.trim().is_empty());
        Ok(Self { api: Api::Gemini, url: parse_url(moved.as_deref().unwrap_or(GEMINI))? })
    }

    /// The machine, with its port unless that is the scheme's own. Keys are filed under this.
    pub fn authority(&self) -> &str {
        self.url.authority()
    }

    pub fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or_default()
    }

    pub(crate) fn base(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    pub(crate) fn is_public(&self) -> bool {
        reach_of(&self.url) == Reach::Hosted
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        self.url.scheme() == "https"
    }
}

fn reach_of(url: &Url) -> Reach {
    let name = url.host_str().unwrap_or_default();
    match name.trim_matches(['[', ']']).parse() {
        Ok::<IpAddr, _>(ip) if ip.is_loopback() => Reach::ThisMachine,
        // 100.64.0.0/10 is where mesh VPNs put their machines.
        Ok(IpAddr::V4(ip)) if ip.is_private() || ip.is_link_local() || ip.to_bits() >> 22 == 0x191 => {
            Reach::PrivateNetwork
        }
        Ok(IpAddr::V6(ip)) if ip.is_unique_local() || ip.is_unicast_link_local() => Reach::PrivateNetwork,
        Ok(_) => Reach::Hosted,
        Err(_) => match name.rsplit_once('.').map_or(name, |(_, last)| last) {
            "localhost" => Reach::ThisMachine,
            "local" | "lan" | "internal" | "home" | "arpa" => Reach::PrivateNetwork,
            last if last == name => Reach::PrivateNetwork,
            _ => Reach::Hosted,
        },
    }
}

/// The error does not repeat the text, which may hold a password.
fn parse_url(text: &str) -> Result<Url, String> {
    let mut url = Url::parse(text.trim()).map_err(|error| not_a_host(&error.to_string()))?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
        return Err("a host takes no password or query; put its key in KINGLET_API_KEY".to_owned());
    }
    // Where a server listens on every address, this is one of them.
    if matches!(url.host_str(), Some("0.0.0.0" | "[::]")) {
        let _ = url.set_host(Some("127.0.0.1"));
    }
    Ok(url)
}

fn not_a_host(cause: &str) -> String {
    format!("that is not a host ({cause}); give local, gemini, ollama://HOST, openai://HOST or an http(s) URL")
}

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().trim_end_matches('/');
        let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
        let scheme = scheme.to_lowercase();
        let (api, mut url) = match (scheme.as_str(), rest.to_lowercase().as_str()) {
            ("", "local") => return Ok(Self::Local),
            ("", "gemini") => return Address::gemini().map(Self::Server),
            ("" | "ollama", _) => {
                let mut url = parse_url(&format!("http://{rest}"))?;
                if url.port().is_none() && !rest.contains(":80") {
                    let _ = url.set_port(Some(OLLAMA_PORT));
                }
                (if scheme.is_empty() && rest.ends_with("/v1") { Api::OpenAi } else { Api::Ollama }, url)
            }
            ("openai", _) => {
                let plain = parse_url(&format!("http://{rest}"))?;
                let is_public = reach_of(&plain) == Reach::Hosted;
                (Api::OpenAi, if is_public { parse_url(&format!("https://{rest}"))? } else { plain })
            }
            ("http" | "https", _) => (if rest.ends_with("/v1") { Api::OpenAi } else { Api::Ollama }, parse_url(text)?),
            _ => return Err(not_a_host("unknown scheme")),
        };
        let is_version =
            |part: &str| part.strip_prefix('v').is_some_and(|n| n.starts_with(|c: char| c.is_ascii_digit()));
        if api == Api::OpenAi && !url.path().split('/').any(is_version) {
            url.set_path(&format!("{}/v1", url.path().trim_end_matches('/')));
        }
        Ok(Self::Server(Address { api, url }))
    }
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// The shortest spelling that reads back as the same host.
impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self::Server(address) = self else { return formatter.write_str("local") };
        let (base, rest) = (address.base(), address.base().split_once("://").unwrap_or_default().1);
        let short = match address.api {
            Api::Gemini => return formatter.write_str("gemini"),
            Api::Ollama => format!("ollama://{rest}"),
            Api::OpenAi => format!("openai://{}", rest.trim_end_matches("/v1")),
        };
        formatter.write_str(if short.parse().as_ref() == Ok(self) { &short } else { base })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use {Api::*, Reach::*};

    #[test]
    fn each_spelling_gives_its_api_address_and_reach_and_reads_back() {
        for (text, api, base, reach) in [
            ("localhost:11435", Ollama, "http://localhost:11435", ThisMachine),
            (" OLLAMA://Box/ ", Ollama, "http://box:11434", PrivateNetwork),
            ("box:80", Ollama, "http://box", PrivateNetwork),
            ("0.0.0.0", Ollama, "http://127.0.0.1:11434", ThisMachine),
            ("[::1]:9", Ollama, "http://[::1]:9", ThisMachine),
            ("https://llm.example.com/ollama", Ollama, "https://llm.example.com/ollama", Hosted),
            ("http://10.0.0.2:8000/v1/", OpenAi, "http://10.0.0.2:8000/v1", PrivateNetwork),
            ("http://example.com/v1", OpenAi, "http://example.com/v1", Hosted),
            ("localhost:8080/v1", OpenAi, "http://localhost:8080/v1", ThisMachine),
            ("openai://100.100.1.1:1234", OpenAi, "http://100.100.1.1:1234/v1", PrivateNetwork),
            ("openai://example.com/api", OpenAi, "https://example.com/api/v1", Hosted),
            ("openai://example.com/v1beta/openai", OpenAi, "https://example.com/v1beta/openai", Hosted),
            ("openai://localhost.example.com", OpenAi, "https://localhost.example.com/v1", Hosted),
        ] {
            let host: Host = text.parse().unwrap();
            let Host::Server(address) = &host else { panic!("{text}") };
            assert_eq!((address.api, address.base(), host.reach()), (api, base, reach), "{text}");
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
