//! Detects text that may hold secrets, by its content or by the names of key files (such as `.env`) in it.

use kinglet_workspace::is_key_file;
use lazy_regex::regex;

use crate::masks::Masks;
use crate::settings::Keys;

/// Whether `text` sets a secret, or has lines that a search found in a key file.
pub fn are_in(text: &str) -> bool {
    sets_secret(text) || quotes_key_file(text)
}

/// Whether a unified diff holds a secret or touches a key file.
pub fn are_in_diff(diff: &str) -> bool {
    let mut names = diff.lines().filter_map(|line| line.strip_prefix("+++ b/").or(line.strip_prefix("--- a/")));
    are_in(diff) || names.any(|name| is_key_file(name.trim().as_ref()))
}

/// Redacts API keys and masks other secrets in `text`. The masks are not remembered, so they cannot be reversed.
pub fn conceal(keys: &Keys, text: &str) -> String {
    Masks::default().conceal(&keys.hide(text))
}

/// Whether a line looks like `DB_PASSWORD=hunter2`, even after a diff marker, a line number or grep's file name.
fn sets_secret(text: &str) -> bool {
    regex!(
        r"(?m)(?:^[+\- ]?|^ *\d+\s+|: ?|export )[A-Z0-9_]*(?:KEY|TOKEN|SECRET|PASSWORD)[A-Z0-9_]*=[^\s=]|PRIVATE KEY-----"
    )
    .is_match(text)
}

/// Whether `text` has grep-style output from a key file, recognised by the file name at the start of a line.
fn quotes_key_file(text: &str) -> bool {
    let mut found_lines = regex!(r"(?m)^([^\s:]*[./][^\s:]*?)(?::|-\d+-)\S").captures_iter(text);
    found_lines.any(|found| is_key_file(found[1].as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn their_lines_are_known_however_a_program_prints_them() {
        for text in
            ["A=1\nDB_PASSWORD=x", "./.env:3:API_KEY=x", "+export TOKEN=x", "     2\tSECRET=x", "./.env:3:PIN=4"]
        {
            assert!(are_in(text), "{text}");
        }
        for text in ["API_KEY=\n", "KEY = read()", "if KEY==1:"] {
            assert!(!are_in(text), "{text}");
        }
    }
}
