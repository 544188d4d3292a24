//! The macOS sandbox, through `sandbox-exec`.

use std::path::PathBuf;

use super::Policy;

#[cfg(target_os = "macos")]
const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// A way to confine a program, which on macOS is always `sandbox-exec`.
#[cfg(target_os = "macos")]
#[derive(Debug, Clone)]
pub struct Sandbox(());

#[cfg(target_os = "macos")]
impl Sandbox {
    /// Yields the sandbox if it starts on this machine. Inside another sandbox it does not, since they do not nest.
    pub fn available() -> impl Iterator<Item = Self> {
        let trial =
            std::process::Command::new(PROGRAM).args(["-p", "(version 1)(allow default)", "/usr/bin/true"]).output();
        trial.is_ok_and(|trial| trial.status.success()).then_some(Self(())).into_iter()
    }

    /// Whether the machine's services are out of reach. They never are, since loopback is the machine's own.
    pub fn hides_local_services(&self) -> bool {
        false
    }

    /// Prepares a process that runs `line` in the sandbox, with the network only if `network` is set.
    pub(crate) fn shell_command(
        &self,
        line: &str,
        policy: &Policy,
        network: bool,
    ) -> std::io::Result<std::process::Command> {
        let mut command = std::process::Command::new(PROGRAM);
        // Java's loopback is otherwise an IPv4 address inside IPv6, which the profile's `localhost` does not match.
        let java_options = std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
        command.env("JAVA_TOOL_OPTIONS", format!("{java_options} -Djava.net.preferIPv4Stack=true"));
        command.args(arguments(policy, network)).args(["/bin/sh", "-c", line]);
        Ok(command)
    }
}

/// Returns the arguments of `sandbox-exec` that enforce `policy`.
///
/// Paths go in as parameters, so that no name can add a rule.
fn arguments(policy: &Policy, network: bool) -> Vec<String> {
    let mut profile = base_profile(network);
    let mut arguments = Vec::new();
    for (index, (rule, path)) in path_rules(policy).into_iter().enumerate() {
        profile += &format!(r#"({rule} (subpath (param "P{index}")))"#);
        arguments.extend(["-D".to_owned(), format!("P{index}={}", path.display())]);
    }
    // Test runners list the folders above a project.
    profile += "(allow file-read-data (vnode-type DIRECTORY))";
    arguments.extend(["-p".to_owned(), profile]);
    arguments
}

/// Begins a profile that forbids writing to all but a few devices and, unless `network` is set, all but loopback.
fn base_profile(network: bool) -> String {
    let mut profile = "(version 1)(allow default)(deny file-write*)".to_owned();
    profile += r#"(allow file-write* (regex #"^/dev/(null|zero|dtracehelper|ptmx|ttys[0-9]+|fd/[0-9]+)$"))"#;
    if !network {
        profile += r#"(deny network*)(allow network-bind network-inbound (local ip "localhost:*"))"#;
        profile += r#"(allow network-outbound (remote ip "localhost:*"))"#;
    }
    profile
}

/// Pairs each path of `policy` with its rule. The last matching rule wins, so the exceptions come last.
fn path_rules(policy: &Policy) -> Vec<(&'static str, &PathBuf)> {
    let mut rules = Vec::new();
    if let Some(home) = &policy.home {
        rules.push(("deny file-read-data", home));
    }
    rules.extend(policy.readable.iter().map(|path| ("allow file-read-data", path)));
    rules.extend(policy.writable.iter().map(|path| ("allow file-read-data file-write* network*", path)));
    rules.extend(policy.read_only.iter().map(|path| ("deny file-write*", path)));
    rules.extend(policy.hidden.iter().map(|path| ("deny file-read* file-write*", path)));
    rules
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_add_a_rule() {
        let policy = Policy {
            writable: vec![r#"/a"))(allow network*"#.into()],
            hidden: vec!["/key".into()],
            ..Policy::default()
        };
        let arguments = arguments(&policy, false);
        assert_eq!(arguments[..5], ["-D", r#"P0=/a"))(allow network*"#, "-D", "P1=/key", "-p"]);
        assert!(arguments[5].contains("(deny network*)") && !arguments[5].contains("/a\""));
        assert!(arguments[5].contains(r#"(deny file-read* file-write* (subpath (param "P1")))"#));
    }
}
