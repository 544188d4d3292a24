//! Tells by their names which files and variables hold secrets.

use std::path::Path;

const KEY_FILE_STARTS: [&str; 7] = [".env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "credentials", "secrets."];
const KEY_FILE_ENDS: [&str; 11] =
    [".env", ".pem", ".key", ".p12", ".pfx", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".tfvars"];
/// Examples, public keys and code are named alike, and hold no secret.
const HARMLESS_ENDS: [&str; 28] = [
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
const SECRET_NAME_ENDS: [&str; 10] =
    ["token", "secret", "password", "passwd", "passphrase", "credentials", "apikey", "_key", "_pass", "_pat"];
/// A shorter value is a switch or a placeholder.
const SHORTEST_SECRET: usize = 8;

/// Whether, by its name, a file holds secrets.
pub fn is_key_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_named_so = KEY_FILE_STARTS.iter().any(|start| name.starts_with(start)) || ends_with(&KEY_FILE_ENDS);
    is_named_so && !ends_with(&HARMLESS_ENDS)
}

/// The names and values of those of Kinglet's own variables that seem to hold secrets.
pub fn secret_variables() -> impl Iterator<Item = (String, String)> {
    let text = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    text.filter(|(name, value)| is_secret(name, value))
}

fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    let is_named_so = SECRET_NAME_ENDS.iter().any(|ending| name.ends_with(ending)) || name.contains("secret_");
    is_named_so && value.len() >= SHORTEST_SECRET && !Path::new(value).exists()
}

/// A value of the same form that says nothing, for code that only needs the variable to be set and well formed.
pub(crate) fn decoy(secret: &str) -> String {
    let plain = |character: char| match character {
        'a'..='z' => 'a',
        'A'..='Z' => 'A',
        '0'..='9' => '0',
        other => other,
    };
    secret.chars().map(plain).collect()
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
