//! Which addresses a fetch may go to.

use std::net::{IpAddr, Ipv4Addr};
use url::Url;

use crate::{KnowledgeError, Known};

const LONGEST_ADDRESS: usize = 2000;

/// Without a scheme it is `https`. What follows `#` is dropped.
pub fn address(text: &str) -> Known<Url> {
    let text = text.trim().trim_matches(['<', '>']);
    let parsed = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("https://{text}") });
    let is_plain =
        |url: &Url| ["http", "https"].contains(&url.scheme()) && url.username().is_empty() && url.password().is_none();
    let fault =
        format!("that is no web address; give http(s)://HOST/PATH, with no password, in {LONGEST_ADDRESS} bytes");
    let mut url =
        parsed.ok().filter(|url| is_plain(url) && text.len() <= LONGEST_ADDRESS).ok_or(KnowledgeError::Web(fault))?;
    url.set_fragment(None);
    Ok(url)
}

pub fn is_allowed(url: &Url, hosts: &[String]) -> bool {
    let host = url.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    hosts.iter().any(|allowed| [host, &with_port].iter().any(|own| own.eq_ignore_ascii_case(allowed.trim())))
}

pub fn is_public(address: IpAddr) -> bool {
    let six = match address.to_canonical() {
        IpAddr::V4(four) => {
            return !matches!(
                four.octets(),
                [0 | 10 | 127 | 224.., ..]
                    | [100, 64..=127, ..]
                    | [169, 254, ..]
                    | [172, 16..=31, ..]
                    | [192, 168, ..]
                    | [192, 0, 0, _]
                    | [198, 18 | 19, ..]
            );
        }
        IpAddr::V6(six) => six.segments(),
    };
    let inner = |high: u16, low: u16| is_public(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into());
    match six {
        // NAT64 and 6to4 carry an IPv4 address, and Teredo hides one.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => inner(high, low),
        [0x2001, 0, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing is looked up or connected to.
    fn is_open(text: &str) -> bool {
        is_public(address(text).unwrap().host_str().unwrap().trim_matches(['[', ']']).parse().unwrap())
    }

    #[test]
    fn no_spelling_of_a_private_address_is_public() {
        let private = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 \
            100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 [::1] [::] [::ffff:10.0.0.1] [::127.0.0.1] [fe80::1] [fd00::1] \
            [64:ff9b::a00:1] [2002:7f00:1::] [ff02::1]";
        for host in private.split(' ') {
            assert!(!is_open(host), "{host}");
        }
        for host in ["203.0.113.7", "172.32.0.1", "[2001:db8::1]", "[::ffff:203.0.113.7]"] {
            assert!(is_open(host), "{host}");
        }
    }

    #[test]
    fn only_plain_web_addresses_pass_and_a_host_is_allowed_exactly() {
        assert!(
            ["file:///etc/hosts", "ftp://a", "http://me:pw@a", "http://a@b", "", "a b"]
                .iter()
                .all(|it| address(it).is_err())
        );
        let hosts = ["Wiki".to_owned(), "box:8000".to_owned()];
        let allowed = ["http://wiki:81", "http://box:8000/a", "http://box:8001", "http://wiki.example", "http://box"];
        assert_eq!(allowed.map(|it| is_allowed(&address(it).unwrap(), &hosts)), [true, true, false, false, false]);
    }
}
