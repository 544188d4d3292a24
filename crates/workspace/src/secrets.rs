//! Tells by their names which files and variables hold secrets.

use std::path::Path;

/// How the names of files that hold secrets begin, in lower case.
const KEY_FILE_PREFIXES: [&str; 7] = [".env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "credentials", "secrets."];
/// How the names of files that hold secrets end, in lower case.
const KEY_FILE_SUFFIXES: [&str; 11] =
    [".env", ".pem", ".key", ".p12", ".pfx", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".tfvars"];
/// Marks examples, public keys and code, which are named like key files but hold no secret.
const HARMLESS_SUFFIXES: [&str; 28] = [
    ".example",
    ".sample",
    ".template",
    ".dist",
    ".pub",
    ".md",
    ".rst",
    ".html",
    ".css",
    ".py",
    ".pyi",
    ".js",
    ".jsx",
    ".mjs",
    ".cjs",
    ".ts",
    ".tsx",
    ".vue",
    ".rs",
    ".go",
    ".java",
    ".kt",
    ".rb",
    ".cs",
    ".swift",
    ".c",
    ".h",
    ".cpp",
];
/// How the names of variables that hold secrets end, in lower case.
const SECRET_NAME_SUFFIXES: [&str; 10] =
    ["token", "secret", "password", "passwd", "passphrase", "credentials", "apikey", "_key", "_pass", "_pat"];
/// The fewest bytes that a secret has. A shorter value is a switch or a placeholder.
const MIN_SECRET_LENGTH: usize = 8;

/// Whether, by its name, a file holds secrets.
pub fn is_key_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let ends_with = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    let has_secret_name =
        KEY_FILE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) || ends_with(&KEY_FILE_SUFFIXES);
    has_secret_name && !ends_with(&HARMLESS_SUFFIXES)
}

/// Yields the name and value of each variable in Kinglet's own environment that seems to hold a secret.
pub fn secret_variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .filter(|(name, value)| is_secret(name, value))
}

fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    let has_secret_name = SECRET_NAME_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) || name.contains("secret_");
    has_secret_name && value.len() >= MIN_SECRET_LENGTH && !Path::new(value).exists()
}

/// Makes a value of the same form that reveals nothing, for code that only needs it to be set and well formed.
pub(crate) fn decoy(secret: &str) -> String {
    let mask = |character: char| match character {
        'a'..='z' => 'a',
        'A'..='Z' => 'A',
        '0'..='9' => '0',
        other => other,
    };
    secret.chars().map(mask).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_files_are_known_by_name() {
        for name in [".env", "app/.ENV.local", "prod.env", "id_rsa", "tls.KEY", ".aws/credentials", "secrets.yaml"] {
            assert!(is_key_file(Path::new(name)), "{name}");
        }
        for name in [".env.example", "id_rsa.pub", "credentials.py", "environment.yml", "monkey"] {
            assert!(!is_key_file(Path::new(name)), "{name}");
        }
    }

    #[test]
    fn a_variable_is_secret_by_its_name_unless_it_holds_a_switch_or_a_path() {
        for (name, value, expected) in [
            ("GITHUB_TOKEN", "0123456789", true),
            ("AWS_SECRET_ACCESS_KEY", "abc/def+ghi", true),
            ("PGPASSWORD", "swordfish", true),
            ("TOKENIZERS_PARALLELISM", "false-as-ever", false),
            ("USE_TOKEN", "true", false),
            ("GOOGLE_APPLICATION_CREDENTIALS", env!("CARGO_MANIFEST_DIR"), false),
        ] {
            assert_eq!(is_secret(name, value), expected, "{name}");
        }
    }
}
