//! Finds the secrets in a text: by their form, by the name that they are given, or by their place in a URL.

use lazy_regex::regex;
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

static RULES: LazyLock<RuleTable> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/gitleaks.toml")).expect("the table of rules is valid"));

#[derive(Deserialize)]
struct RuleTable {
    rules: Vec<SecretRule>,
}

/// A rule from the secret scanner gitleaks, which recognises one service's secrets by their format.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SecretRule {
    regex: String,
    /// The group that is the secret. Without it, the secret is the first group, or else the whole match.
    secret_group: Option<usize>,
    /// The rule applies only to a text that contains one of these words, so most regexes are never compiled.
    keywords: Vec<String>,
    #[serde(skip)]
    compiled: OnceLock<Option<Regex>>,
}

impl SecretRule {
    fn applies_to(&self, lowercase_text: &str) -> bool {
        self.keywords.is_empty() || self.keywords.iter().any(|word| lowercase_text.contains(word))
    }

    /// Compiles the regex on first use. The rules are written for Go, where character classes are ASCII-only and
    /// literal braces need no escape.
    fn regex(&self) -> Option<&Regex> {
        let compile = || RegexBuilder::new(&self.regex.replace("{{", r"\{\{")).unicode(false).build().ok();
        self.compiled.get_or_init(compile).as_ref()
    }

    fn secrets_in(&self, text: &str) -> Vec<Range<usize>> {
        let Some(regex) = self.regex() else { return Vec::new() };
        let secrets = regex.captures_iter(text.as_bytes()).map(|found| {
            let only_group = found.get(1).filter(|_| found.len() == 2);
            self.secret_group.and_then(|group| found.get(group)).or(only_group).unwrap_or(found.get_match()).range()
        });
        secrets.collect()
    }
}

/// Returns where the secrets are, in order and without overlaps.
pub fn secrets_in(text: &str) -> Vec<Range<usize>> {
    let lowercase = text.to_lowercase();
    let rules = RULES.rules.iter().filter(|rule| rule.applies_to(&lowercase));
    let mut found: Vec<_> = rules.flat_map(|rule| rule.secrets_in(text)).collect();
    found.extend(passwords_in_urls(text).chain(named_values(text)));
    found.retain(|span| text.get(span.clone()).is_some_and(|secret| !is_placeholder(secret)));
    merge_overlaps(found)
}

fn merge_overlaps(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    spans
}

fn passwords_in_urls(text: &str) -> impl Iterator<Item = Range<usize>> {
    let url = regex!(r#"[a-z]://[^\s:/@"']*:([^\s/"']+)@"#);
    url.captures_iter(text).filter_map(|found| Some(found.get(1)?.range()))
}

/// Finds values assigned to names that suggest a secret. Each pattern's first group captures the value.
fn named_values(text: &str) -> impl Iterator<Item = Range<usize>> {
    let patterns = [
        // As in `api_key = "..."` or `"password": "..."`.
        regex!(
            r#"(?i-u:secret|passw(?:or)?d|passphrase|(?:api|access|auth|secret|private)[_-]?(?:key|token)|[_-]token)\\?["']?\]? *(?:: *str *)?(?:=>|:=|[:=]) *b?\\?["']([^\s"'\\]{4,})\\?["']"#
        ),
        // Names such as `token` and `sort_key` are common in ordinary code, so their values must contain a digit.
        regex!(
            r#"(?i-u:token|pass|pwd|[_-]key)\\?["']?\]? *(?:=>|:=|[:=]) *\\?["']([^\s"'\\]{3,}[0-9][^\s"'\\]*|[0-9][^\s"'\\]{7,})\\?["']"#
        ),
        // As in `DB_PASSWORD=...`.
        regex!(r#"(?m)(?:_KEY|_PASS|TOKEN|SECRET|PASSWORD)[A-Z0-9_]*(?:=|: )([^\s"'=(),\\][^\s"'(),\\]{3,}) *$"#),
        // As in YAML, INI and Java's properties. With spaces around `=`, only a digit tells a value from a variable.
        regex!(r#"(?m)^[ +-]*[-a-z_.]*(?:password|secret|secret_access_key)(?:=|: )([^\s"'(),.;_\[\\]{6,}) *$"#),
        regex!(
            r#"(?m)^[ +-]*[-a-z_.]*(?:password|secret|secret_access_key) *[:=] *([^\s"'(),.\[\\]*[0-9][^\s"'(),\[\\]*) *$"#
        ),
        regex!(r"<(?:password|passphrase)>([^<\s]+)</"),
    ];
    patterns.into_iter().flat_map(|regex| regex.captures_iter(text)).filter_map(|found| Some(found.get(1)?.range()))
}

/// Whether a match is only a placeholder for a secret: a variable, a type name, a template field or a mask.
fn is_placeholder(secret: &str) -> bool {
    regex!(r"\A(?:\$\{.*\}|\$[A-Z_]+|\{.*\}|<.*>|%s|%\(.*|\[key\]|\[secret-.*|\**|(?i:string|password|secret\w+))\z")
        .is_match(secret)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_compiles() {
        let broken: Vec<_> = RULES.rules.iter().filter(|rule| rule.regex().is_none()).map(|rule| &rule.regex).collect();
        assert_eq!(broken, [""; 0]);
    }

    #[test]
    fn secrets_are_found_and_ordinary_code_is_left_alone() {
        let github = format!("ghp_{}", "a1B2".repeat(9));
        let amazon = format!("AKIA{}", "Q7".repeat(8));
        for (text, expected) in [
            (format!("CLIENT = Client('{github}')"), Some(github.as_str())),
            (format!("id: {amazon}\n"), Some(&amazon)),
            ("DB = 'postgres://u:p@h/db'".to_owned(), Some("p")),
            ("SECRET_KEY = 'django-insecure-x'".to_owned(), Some("django-insecure-x")),
            (r#"{"password": "swordfish"}"#.to_owned(), Some("swordfish")),
            ("./.env:3:DB_PASSWORD=hunter2".to_owned(), Some("hunter2")),
            ("aws_secret_access_key = wJal/K7MD\n".to_owned(), Some("wJal/K7MD")),
            ("TOKEN = '9f8e7d6c5b4a'".to_owned(), Some("9f8e7d6c5b4a")),
            ("DB_PASS = 'hunter2'".to_owned(), Some("hunter2")),
            ("spring.datasource.password=swordfish".to_owned(), Some("swordfish")),
            ("  password: string\n  password=password\n".to_owned(), None),
            ("url = f'postgres://{user}:{password}@h'".to_owned(), None),
            ("password = form['password']\ntoken = 'name'\nAPI_KEY=os.getenv('K')".to_owned(), None),
            ("see https://example.com:8080/a@b".to_owned(), None),
        ] {
            let found: Vec<_> = secrets_in(&text).into_iter().map(|span| &text[span]).collect();
            assert_eq!(found, expected.as_slice(), "{text}");
        }
    }
}
