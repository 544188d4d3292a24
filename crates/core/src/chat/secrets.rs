//! Tells what may hold secrets, by its name or its content.

pub use kinglet_workspace::is_key_file;

use lazy_regex::regex;
use regex::Regex;
use std::sync::LazyLock;

/// Such as `DB_PASSWORD=hunter2`, also behind what a diff, a listing or grep puts before it.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^[+\- ]?|^ *\d+\s+|: ?|export )[A-Z0-9_]*(?:KEY|TOKEN|SECRET|PASSWORD)[A-Z0-9_]*=[^\s=]|PRIVATE KEY-----")
        .expect("the pattern is valid")
});

pub fn are_in(text: &str) -> bool {
    // A search names the file before each line that it has found.
    let mut found_in = regex!(r"(?m)^([^\s:]*[./][^\s:]*?)(?::|-\d+-)\S").captures_iter(text);
    SETTING.is_match(text) || found_in.any(|found| is_key_file(found[1].as_ref()))
}

pub fn are_in_diff(diff: &str) -> bool {
    let mut named = diff.lines().filter_map(|line| line.strip_prefix("+++ b/").or(line.strip_prefix("--- a/")));
    are_in(diff) || named.any(|name| is_key_file(name.trim().as_ref()))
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
