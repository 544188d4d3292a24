//! The checkers of Rust and Go, and the commands that list what keeps a project from building.

use lazy_regex::regex_replace_all;

use super::{Checker, CheckerKind};
use crate::runners::{CommandLine, go};

/// Makes Go's compiler go on after ten errors, and `go test` build the tests without running any.
const GO_BUILD_ONLY: &str = "-vet=off -gcflags=-e -run=NONE";

pub const CLIPPY: Checker = Checker {
    name: "clippy",
    kind: CheckerKind::Lint,
    words: &["cargo", "clippy"],
    extensions: &["rs"],
    codes: r"^(?:clippy::\w+|[a-z_]*)$",
    is_configured: |folder| folder.has("Cargo.toml"),
    command: |_, codes| {
        let lints: String = codes.iter().filter(|code| !code.is_empty()).map(|code| format!(" -W {code}")).collect();
        if codes.is_empty() { "cargo clippy -q".to_owned() } else { format!("cargo clippy -q --all-targets --{lints}") }
    },
    structured: with_json_messages,
};

pub const CARGO_CHECK: Checker = Checker {
    name: "rustc",
    kind: CheckerKind::Types,
    words: &["cargo", "check"],
    extensions: &["rs"],
    codes: r"^E\d+$",
    // Clippy reports all that the compiler does.
    is_configured: |_| false,
    command: |_, _| "cargo check --all-targets".to_owned(),
    structured: with_json_messages,
};

pub const GO_VET: Checker = Checker {
    name: "vet",
    kind: CheckerKind::Lint,
    words: &["go", "vet"],
    extensions: &["go"],
    codes: "^$",
    is_configured: |folder| folder.has_any(&["go.mod", "go.work"]),
    command: |folder, _| format!("go vet {}", go::packages(folder)),
    structured: str::to_owned,
};

/// The quickest command that lists all that keeps the command `test` from building its tests.
pub fn build_check(test: &str) -> String {
    match CommandLine::new(test) {
        Some(command) if command.has("cargo") => "cargo check --all-targets".to_owned(),
        Some(command) if command.has("go") && command.has("test") => format!("{test} {GO_BUILD_ONLY}"),
        _ => test.to_owned(),
    }
}

/// What follows a bare `--` is for the compiler, so Cargo's own option goes before all long options.
fn with_json_messages(line: &str) -> String {
    let line = regex_replace_all!(r" --(?:message-format[= ]\S+|fix\b)", line, "");
    match line.split_once(" --") {
        Some((before, after)) => format!("{before} --message-format json --{after}"),
        None => format!("{line} --message-format json"),
    }
}
