//! Decides which addresses a fetch may go to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use url::Url;

use crate::{KnowledgeError, KnowledgeResult};

const MAX_ADDRESS_BYTES: usize = 2000;

/// Parses an `http` or `https` address that has no user name or password. Without a scheme it is `https`, and what
/// follows `#` is dropped.
pub fn address(text: &str) -> KnowledgeResult<Url> {
    let text = text.trim().trim_matches(['<', '>']);
    let with_scheme = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
    match Url::parse(&with_scheme) {
        Ok(mut url) if is_plain_web_url(&url) && text.len() <= MAX_ADDRESS_BYTES => {
            url.set_fragment(None);
            Ok(url)
        }
        _ => Err(KnowledgeError::Web(format!(
            "that is no web address; give http(s)://HOST/PATH, with no password, in {MAX_ADDRESS_BYTES} bytes"
        ))),
    }
}

fn is_plain_web_url(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
}

/// Tells whether `hosts` lists the host of `url`, as `HOST` or as `HOST:PORT`, in any letter case.
pub fn is_allowed(url: &Url, hosts: &[String]) -> bool {
    let host = url.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let mut allowed = hosts.iter().map(|allowed| allowed.trim());
    allowed.any(|allowed| host.eq_ignore_ascii_case(allowed) || with_port.eq_ignore_ascii_case(allowed))
}

/// Tells whether `address` is on the public internet, and so not this machine, a private network or a reserved range.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_ipv4(address),
        IpAddr::V6(address) => is_public_ipv6(address),
    }
}

fn is_public_ipv4(address: Ipv4Addr) -> bool {
    let octets = address.octets();
    let is_this_machine = matches!(octets, [0 | 127, ..]);
    let is_private = matches!(octets, [10, ..] | [172, 16..=31, ..] | [192, 168, ..]);
    let is_carrier_nat = matches!(octets, [100, 64..=127, ..]);
    let is_link_local = matches!(octets, [169, 254, ..]);
    // These ranges are for protocols, benchmarks, multicast and future use.
    let is_reserved = matches!(octets, [192, 0, 0, _] | [198, 18 | 19, ..] | [224..=255, ..]);
    !(is_this_machine || is_private || is_carrier_nat || is_link_local || is_reserved)
}

fn is_public_ipv6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 carry an IPv4 address.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_ipv4(Ipv4Addr::from_bits((u32::from(high) << 16) | u32::from(low)))
        }
        // Teredo hides one.
        [0x2001, 0, ..] => false,
        // Only `2000::/3` is for global unicast.
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Judges a host that is written as a number. Nothing is looked up or connected to.
    fn is_public_host(text: &str) -> bool {
        let url = address(text).unwrap();
        is_public(url.host_str().unwrap().trim_matches(['[', ']']).parse().unwrap())
    }

    #[test]
    fn no_spelling_of_a_private_address_is_public() {
        let private = [
            "127.0.0.1",
            "127.1",
            "2130706433",
            "0x7f.1",
            "0177.0.0.1",
            "0.0.0.0",
            "10.1.2.3",
            "172.31.0.1",
            "192.168.0.1",
            "169.254.1.1",
            "100.64.0.1",
            "198.18.0.1",
            "224.0.0.1",
            "255.255.255.255",
            "[::1]",
            "[::]",
            "[::ffff:10.0.0.1]",
            "[::127.0.0.1]",
            "[fe80::1]",
            "[fd00::1]",
            "[64:ff9b::a00:1]",
            "[2002:7f00:1::]",
            "[ff02::1]",
        ];
        for host in private {
            assert!(!is_public_host(host), "{host}");
        }
        for host in ["203.0.113.7", "172.32.0.1", "[2001:db8::1]", "[::ffff:203.0.113.7]"] {
            assert!(is_public_host(host), "{host}");
        }
    }

    #[test]
    fn only_plain_web_addresses_pass() {
        for text in ["file:///etc/hosts", "ftp://a", "http://me:pw@a", "http://a@b", "", "a b"] {
            assert!(address(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_host_is_allowed_exactly() {
        let hosts = ["Wiki".to_owned(), "box:8000".to_owned()];
        for (text, expected) in [
            ("http://wiki:81", true),
            ("http://box:8000/a", true),
            ("http://box:8001", false),
            ("http://wiki.example", false),
            ("http://box", false),
        ] {
            assert_eq!(is_allowed(&address(text).unwrap(), &hosts), expected, "{text}");
        }
    }
}
